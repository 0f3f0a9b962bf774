//! Where each program would take the content of files, by its manual. A program that is not here only uses them.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, listed};

use super::{filters, inline_code, network};
use crate::effects::{self, Change, Effect};
use crate::pattern::{self, Table};

#[derive(Debug)]
pub struct Flow {
    pub sources: Vec<Source>,
    pub sink: Sink,
}

#[derive(Debug, Clone)]
pub enum Source {
    /// `-` is standard input.
    File(String),
    /// A file, or all below a folder whose name the selection takes.
    Tree(String, Selection),
    /// A file, unless git ignores it.
    Tracked(String),
    Filtered(Box<Source>, filters::Filter),
    /// Text on the command line.
    Text(String),
    /// The body or the address of a request, where one key is being used and a whole file is not.
    Request(String),
    /// What goes into a header or a login, where a whole file is being used if it holds one key.
    Header(Box<Source>),
    /// The variables of these names, or else all.
    Variables(Vec<String>),
    /// A credential that the program itself keeps.
    Stored,
}

/// Which names a program takes from a folder.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub included: Vec<String>,
    pub excluded: Vec<String>,
    pub skips_hidden: bool,
    pub skips_ignored: bool,
}

#[derive(Debug, Clone)]
pub enum Sink {
    /// Standard output, wherever that leads.
    Output,
    File(String),
    Network,
    /// Nothing flows, but the program's code has a shell run this line.
    Shell(String),
}

/// Programs that print what they read, in some form.
const PRINTERS: &[&str] = &[
    "cat", "gcat", "bat", "batcat", "tac", "nl", "less", "more", "most", "pr", "fold", "fmt",
    "expand", "column", "sort", "uniq", "shuf", "rev", "paste", "join", "comm", "diff", "sdiff",
    "colordiff", "delta", "look", "strings", "od", "xxd", "hexdump", "hd", "base32", "base64",
    "basenc", "uuencode", "iconv", "zcat", "zless", "pv", "envsubst", "pygmentize", "view",
    "json.tool",
];

/// Commands that print a credential which is kept elsewhere.
static STORES: Table = Table::new(&[
    "gh auth token",
    "gh auth status -t|--show-token",
    "glab auth status -t|--show-token",
    "git credential fill",
    "git credential-* get",
    "git-credential-*|docker-credential-* get",
    "gcloud auth ... print-access-token|print-identity-token",
    "gcloud secrets versions access !--out-file",
    "aws configure get *secret*|*token*",
    "aws configure export-credentials",
    "aws secretsmanager get-secret-value !--query=ARN !--query=Name !--query=Version* !--query=CreatedDate",
    "aws ssm get-parameter* --with-decryption",
    "aws ecr get-login-password",
    "aws sts get-session-token|get-federation-token|assume-role*",
    "az account get-access-token",
    "az keyvault secret show",
    "security find-*-password -w|-g",
    "security dump-keychain -d",
    "secret-tool lookup",
    "pass show",
    "op read !-o !--out-file",
    "op item get --reveal",
    "op item get --fields=*password*|--fields=*credential*",
    "vault kv get",
    "vault read secret/*|*/creds/*",
    "terraform|tofu state pull",
    "vault print token",
    "doppler secrets !set !delete !upload !download !substitute !notes !--only-names",
    "doppler secrets download --no-file",
    "heroku auth:token",
    "heroku config",
    "heroku config:get *key|*secret*|*token|*password|database_url",
    "railway variables !--set !set !delete",
    "netlify env:list --plain|--json",
    "netlify env:get *key|*secret*|*token|*password",
    "supabase projects api-keys",
    "firebase functions:secrets:access",
    "infisical export",
    "bw get password|item|notes",
    "lpass show",
    "keyring get",
    "aws iam create-access-key",
    "az storage account keys list",
    "az ... credential show",
    "fly|flyctl auth token",
    "kubectl|oc config view --raw|--flatten",
    "kubectl|oc get secret|secrets|secret/* ... yaml|json|jsonpath*data*|go-template*data* !*.metadata*",
    "rails credentials:show",
    "dotnet user-secrets list",
    "ansible-vault view",
    "sops -d|--decrypt !-i",
    "sops decrypt !-i",
    "gpg --export-secret-keys",
]);

pub fn of(call: &Invocation) -> Vec<Flow> {
    let (program, arguments) = (call.program(), call.arguments());
    let program = program.as_str();
    let operands = |valued: &[&str]| Options::parse(arguments, valued).operands;
    let printed = match program {
        _ if effects::asks_for_help(arguments) => return Vec::new(),
        _ if program.starts_with("python")
            && let Some(at) = arguments.iter().take(3).position(|word| word == "-m") =>
        {
            return of(&Invocation {
                words: arguments[at + 1..].to_vec(),
                ..call.clone()
            });
        }
        "echo" | "printf" | "print" | "write-output" | "write-host"
            if arguments.first().is_none_or(|first| first != "-v") =>
        {
            vec![Source::Text(arguments.join(" "))]
        }
        "env" | "printenv" | "set" | "declare" => variables(program, call),
        "diff" if Options::parse(arguments, &[]).has(&["-q", "--brief"]) => Vec::new(),
        _ if listed(PRINTERS, program) => {
            let options =
                Options::parse(arguments, &["-n", "-w", "-k", "-t", "-o", "-f", "--output"]);
            let sink = options
                .value(&["-o", "--output"])
                .filter(|_| listed(&["sort", "base64", "iconv"], program));
            // A short option that takes a value in one program takes none in another, so every word is tried.
            let words = arguments
                .iter()
                .map(String::as_str)
                .filter(|word| Some(*word) != sink);
            let mut sources = files(words);
            if operands(&["-n", "-c", "-w", "-k", "-t"]).is_empty() {
                sources.push(Source::input());
            }
            return vec![Flow {
                sources,
                sink: Sink::file_or_output(sink),
            }];
        }
        "tr" => vec![Source::input()],
        "tee" => {
            let sinks = operands(&[])
                .into_iter()
                .map(|file| Sink::File(file.to_owned()));
            return sinks
                .chain([Sink::Output])
                .map(|sink| Flow {
                    sources: vec![Source::input()],
                    sink,
                })
                .collect();
        }
        "dd" => {
            let value = |key| arguments.iter().find_map(|word| word.strip_prefix(key));
            return vec![Flow {
                sources: files(value("if=").or(Some("-"))),
                sink: Sink::file_or_output(value("of=")),
            }];
        }
        "cp" | "mv" | "ln" | "install" | "rsync" | "scp" => {
            return [copies(call), network::flows(program, call)]
                .into_iter()
                .flatten()
                .collect();
        }
        "tar" | "gtar" | "bsdtar" | "zip" | "7z" | "gzip" | "xz" | "zstd" | "bzip2" => {
            return archive(program, arguments).into_iter().collect();
        }
        "openssl" => return openssl(arguments).into_iter().collect(),
        "git" => git(call),
        "docker" | "docker-compose" | "podman" => compose(call),
        "dotenv" | "dotenvx" => dotenv(arguments),
        _ => filters::printed(program, call),
    };
    let mut flows = network::flows(program, call);
    flows.extend(inline_code::flows(program, call));
    flows.push(Flow {
        sources: printed,
        sink: Sink::Output,
    });
    // `-o yaml` and `-oyaml` are the same.
    let spelled_out: Vec<_> = arguments
        .iter()
        .map(|word| {
            word.trim_start_matches("--output=")
                .trim_start_matches("-o=")
                .replace("-oyaml", "yaml")
                .replace("-ojson", "json")
        })
        .collect();
    if STORES.matches(program, &spelled_out) {
        flows.push(Flow {
            sources: vec![Source::Stored],
            sink: Sink::Output,
        });
    }
    flows
}

impl Source {
    pub fn input() -> Self {
        Self::File("-".to_owned())
    }
}

impl Sink {
    fn file_or_output(file: Option<&str>) -> Self {
        file.filter(|file| *file != "-")
            .map_or(Self::Output, |file| Self::File(file.to_owned()))
    }
}

impl Selection {
    pub fn excluding(patterns: Vec<&str>) -> Self {
        Self {
            excluded: patterns.into_iter().map(str::to_owned).collect(),
            ..Self::default()
        }
    }
}

pub fn files<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<Source> {
    words
        .into_iter()
        .map(|word| Source::File(word.to_owned()))
        .collect()
}

pub fn trees(words: &[&str], selection: &Selection) -> Vec<Source> {
    words
        .iter()
        .map(|word| Source::Tree((*word).to_owned(), selection.clone()))
        .collect()
}

/// Without a command to run, these list variables.
fn variables(program: &str, call: &Invocation) -> Vec<Source> {
    let options = Options::parse(call.arguments(), &["-u", "--unset"]);
    let lists = match program {
        "printenv" => true,
        // Its other options choose functions, arrays and the like.
        "declare" => options
            .flags
            .iter()
            .all(|(flag, _)| listed(&["-p", "-x"], flag)),
        "env" => options.operands.is_empty() && !options.has(&["-i", "-S"]),
        _ => call.arguments().is_empty(),
    };
    let names = options.operands;
    let names = names.into_iter().map(str::to_owned).collect();
    lists
        .then_some(Source::Variables(names))
        .into_iter()
        .collect()
}

fn copies(call: &Invocation) -> Vec<Flow> {
    let options = Options::parse(call.arguments(), &["-t", "-m", "-e", "-i", "--exclude"]);
    let selection = Selection::excluding(options.values(&["--exclude"]));
    let sources = &options.operands[..options
        .operands
        .len()
        .saturating_sub(usize::from(!options.has(&["-t"])))];
    let is_written = |effect| match effect {
        Effect::File(path, Change::Replace(_) | Change::Create | Change::Fill(_)) => Some(path),
        _ => None,
    };
    let written = effects::copies::effects(&call.program(), call)
        .into_iter()
        .filter_map(is_written);
    let flow = |(source, path)| Flow {
        sources: trees(&[source], &selection),
        sink: Sink::File(path),
    };
    sources.iter().copied().zip(written).map(flow).collect()
}

fn archive(program: &str, arguments: &[String]) -> Option<Flow> {
    let mut arguments = arguments.to_vec();
    let is_tar = program.ends_with("tar");
    if is_tar && !arguments.first()?.starts_with('-') {
        arguments[0].insert(0, '-');
    }
    let mut excluded = Vec::new();
    if program == "zip"
        && let Some(at) = arguments.iter().position(|word| word == "-x")
    {
        excluded = arguments.split_off(at);
    }
    let options = Options::parse(
        &arguments,
        if is_tar {
            &["-f", "-C", "--file", "--exclude"]
        } else {
            &[]
        },
    );
    let (packed, file) = match (program, &options.operands[..]) {
        _ if is_tar && !options.has(&["-c", "--create", "-r"]) => return None,
        (_, packed) if is_tar => (packed, options.value(&["-f", "--file"]).map(str::to_owned)),
        ("zip", [file, packed @ ..]) | ("7z", ["a", file, packed @ ..]) => {
            (packed, Some((*file).to_owned()))
        }
        ("zip" | "7z", _) => return None,
        (_, []) => (&["-"][..], None),
        (_, packed) if options.has(&["-c", "--stdout"]) => (packed, None),
        (_, packed) => (
            packed,
            Some(format!(
                "{}.{}",
                packed[0],
                program
                    .replace("gzip", "gz")
                    .replace("bzip2", "bz2")
                    .replace("zstd", "zst")
            )),
        ),
    };
    let mut selection = Selection::excluding(options.values(&["--exclude"]));
    selection.excluded.extend(excluded);
    let directory = options.value(&["-C"]).unwrap_or(".");
    let tree = |word: &&str| {
        let is_relative = *word != "-" && !word.starts_with('/');
        Source::Tree(
            if is_relative {
                format!("{directory}/{word}")
            } else {
                (*word).to_owned()
            },
            selection.clone(),
        )
    };
    Some(Flow {
        sources: packed.iter().map(tree).collect(),
        sink: Sink::file_or_output(file.as_deref()),
    })
}

fn openssl(arguments: &[String]) -> Option<Flow> {
    let options = Options::parse(arguments, &["-in", "-out"]);
    let has = |words: &[&str]| arguments.iter().any(|word| listed(words, word));
    let prints_key = has(&["rsa", "pkey", "ec", "pkcs8", "pkcs12", "enc", "base64"])
        && !has(&["-pubout", "-nokeys", "-pass", "-k", "-K", "-kfile"])
        && (!has(&["-noout"]) || has(&["-text"]));
    prints_key.then(|| Flow {
        sources: files(options.value(&["-in"]).or(Some("-"))),
        sink: Sink::file_or_output(options.value(&["-out"])),
    })
}

fn git(call: &Invocation) -> Vec<Source> {
    let (_, rest) = Options::leading(call.arguments(), &["-C", "-c"]);
    let options = Options::parse(rest, &[]);
    let only_names = options.has(&[
        "--stat", "--name-only", "--name-status", "--numstat", "--quiet", "-s", "-e", "-t",
    ]);
    match &options.operands[..] {
        _ if only_names => Vec::new(),
        ["diff", named @ ..] if options.has(&["--no-index"]) => files(named.iter().copied()),
        ["grep", ..] if options.has(&["--no-index"]) => {
            filters::search("grep", &[&rest[1..], &["-r".to_owned()]].concat())
        }
        ["diff" | "blame", named @ ..] => named
            .iter()
            .map(|word| Source::Tracked((*word).to_owned()))
            .collect(),
        // An old commit may hold what is ignored today.
        ["show" | "cat-file", named @ ..] => files(
            named
                .iter()
                .map(|word| word.rsplit(':').next().unwrap_or(word)),
        ),
        ["log", named @ ..] if options.has(&["-p", "--patch"]) => files(named.iter().copied()),
        _ => Vec::new(),
    }
}

/// `docker compose config` prints the services with the values of `.env` filled in.
fn compose(call: &Invocation) -> Vec<Source> {
    let is = |command| pattern::matches(command, &call.program(), call.arguments());
    let is_quiet = |word: &String| {
        globs::any(
            &[
                "-q", "--quiet", "--services", "--volumes", "--images", "--profiles",
                "--no-interpolate",
            ],
            word,
        )
    };
    let prints = (is("docker|podman compose config") || is("docker-compose config"))
        && !call.arguments().iter().any(is_quiet);
    files(prints.then_some(".env"))
}

fn dotenv(arguments: &[String]) -> Vec<Source> {
    const FILE: &[&str] = &["-f", "--file", "--env-file"];
    let options = Options::parse(arguments, &[FILE, &["-q", "-e", "--format"]].concat());
    let mut named = options.values(FILE);
    if named.is_empty() {
        named.push(".env");
    }
    match options.operands[..] {
        ["get", key] => {
            let pattern = format!(r"\b{} *=", regex_lite::escape(key));
            let search = ["-E", &pattern].into_iter().chain(named).map(str::to_owned);
            filters::search("grep", &search.collect::<Vec<_>>())
        }
        ["list" | "get", ..] => files(named),
        _ => Vec::new(),
    }
}
