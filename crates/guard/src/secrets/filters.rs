//! Programs that print some of what they read: searches, stream editors and inline code.

use checkrein_base::{globs, secrets};
use checkrein_shell::{Invocation, Options, hole, listed};
use regex_lite::{Regex, RegexBuilder};

use super::flows::{Selection, Source, files, trees};

/// Scripts for `sed`, `awk` and `jq` that leave the values out.
const KEYS_ONLY: &[&str] = &[
    "*s/=.\u{2217}/*", "*s/=.+/*", "*s/=..\u{2217}/*", "*s/:.\u{2217}/*", "*s/(=).\u{2217}/*",
    "*s/\\(=\\).\u{2217}/*", "*s|=.\u{2217}|*", "*s/*[^=]*=.\u{2217}/*", "*keys", "*keys[]",
    "*keys_unsorted*", "*length", "has(*)", "*paths*", "empty", "type",
];
/// What follows a key in JSON or YAML, if its value is neither a list nor an object.
const SCALAR: &str = r#""?: *("[^"]*"|[^\s\[{].*)"#;
const INTERPRETERS: &[&str] = &["python*", "node", "bun", "deno", "ruby", "perl", "php"];
const READS: &[&str] = &[
    "open(", "read_text", "readFile", "readTextFile", ".read", "file_get_contents", "readfile",
    "dotenv_values", "require(", "cat ",
];
const PRINTS: &[&str] = &[
    "print", "console.", "stdout", "puts", "echo", "readfile", "system(", "var_dump",
];
const SENDS: &[&str] = &[
    "requests.post", "requests.put", "urlopen", "fetch(", "axios", "httpx.post", "sendall",
];
/// Code that has one of these picks something out of the file.
const PICKS: &[&str] = &[
    "[0]", "keys(", ".keys", " in open", " in f", " in d", "len(", ".length", "includes(", "bool(",
    "!!", "hashlib", "createHash",
];

/// What `grep` and its like look for.
#[derive(Debug, Clone)]
pub struct Search {
    /// `None` if it cannot be told which lines are printed.
    regex: Option<Regex>,
    inverted: bool,
    only_matching: bool,
}

impl Search {
    /// Whether finding nothing in a secret file is no reason to let it pass, because it is after a secret.
    pub fn must_find(&self) -> bool {
        let pattern = self.regex.as_ref().map_or("", Regex::as_str);
        let names_secret = secrets::is_secret_name(pattern) || globs::wildcard("*key*", pattern);
        pattern.ends_with(SCALAR) || (names_secret && !self.only_matching)
    }

    /// What would be printed of `text`.
    pub fn result(&self, text: &str) -> Option<String> {
        let regex = self.regex.as_ref()?;
        let lines = text
            .lines()
            .filter(|line| regex.is_match(line) != self.inverted);
        let printed: Vec<_> = if self.only_matching {
            lines
                .flat_map(|line| regex.find_iter(line))
                .map(|found| found.as_str())
                .collect()
        } else {
            lines.collect()
        };
        Some(printed.join("\n"))
    }
}

pub fn printed(program: &str, call: &Invocation) -> Vec<Source> {
    let parse = |valued: &[&str]| Options::parse(call.arguments(), valued);
    match program {
        "grep" | "egrep" | "fgrep" | "ggrep" | "zgrep" | "rg" | "ag" | "ack" | "select-string"
        | "findstr" => search(program, call.arguments()),
        "cut" => {
            let options = parse(&["-d", "-f", "-c", "-b"]);
            let first_field = options.value(&["-f", "--fields"]) == Some("1")
                && matches!(options.value(&["-d", "--delimiter"]), Some("=" | ":"));
            if first_field {
                Vec::new()
            } else {
                files_or_input(&options.operands)
            }
        }
        "sed" | "gsed" | "awk" | "gawk" | "mawk" | "jq" | "yq" | "dasel" => {
            script(program, &parse(&["-e", "-F", "-v", "-f"]))
        }
        "perl" | "ruby" if parse(&["-e"]).has(&["-n", "-p"]) => script("sed", &parse(&["-e"])),
        _ if globs::any(INTERPRETERS, program) => code(call, PRINTS),
        _ => Vec::new(),
    }
}

/// The files that inline code would post.
pub fn sent_by_code(program: &str, call: &Invocation) -> Vec<Source> {
    if globs::any(INTERPRETERS, program) {
        code(call, SENDS)
    } else {
        Vec::new()
    }
}

fn files_or_input(operands: &[&str]) -> Vec<Source> {
    if operands.is_empty() {
        vec![Source::input()]
    } else {
        files(operands.iter().copied())
    }
}

fn script(program: &str, options: &Options) -> Vec<Source> {
    let (mut scripts, mut operands) = (options.values(&["-e"]), &options.operands[..]);
    let is_query = listed(&["jq", "yq"], program);
    if is_query {
        // Their `-e` takes no value.
        scripts.clear();
    }
    if let ([], [first, rest @ ..]) = (&scripts[..], operands)
        && !options.has(&["-f"])
        && !(is_query && options.has(&["-e"]))
    {
        (scripts, operands) = (vec![*first], rest);
    }
    let script = scripts.join(";");
    let prints_keys = if program.ends_with("awk") {
        let without_lengths = script.replace("length($2)", "").replace("($2", "");
        script.contains("print")
            && script.contains("$1")
            && options.has(&["-F"])
            && !globs::any(&["*$0*", "*$2*", "*$NF*"], &without_lengths)
    } else {
        // A star of the script's own is spelled with a look-alike, since `*` is the table's wildcard.
        globs::any(KEYS_ONLY, &script.replace('*', "\u{2217}"))
    };
    if prints_keys || options.has(&["-i", "--in-place", "--inplace"]) {
        return Vec::new();
    }
    let sources = files_or_input(operands);
    // `jq .project_id key.json` prints the value of that key.
    let key = script.rsplit('.').next().filter(|key| {
        is_query
            && !key.is_empty()
            && key
                .chars()
                .all(|letter| letter.is_alphanumeric() || letter == '_')
    });
    match key.and_then(|key| Regex::new(&format!(r"\b{key}{SCALAR}")).ok()) {
        Some(regex) => lines(
            sources,
            &Search {
                regex: Some(regex),
                inverted: false,
                only_matching: true,
            },
        ),
        None => sources,
    }
}

fn lines(sources: Vec<Source>, search: &Search) -> Vec<Source> {
    sources
        .into_iter()
        .map(|source| Source::Lines(Box::new(source), search.clone()))
        .collect()
}

fn search(program: &str, arguments: &[String]) -> Vec<Source> {
    const VALUED: &[&str] = &[
        "-e", "-f", "-m", "-A", "-B", "-C", "-g", "-t", "--regexp", "--include", "--exclude",
        "--exclude-dir", "--glob", "--type", "--max-count",
    ];
    let options = Options::parse(arguments, VALUED);
    if options.has(&[
        "-q", "-c", "-l", "-L", "--quiet", "--silent", "--count", "--files",
        "--files-with-matches", "--files-without-match",
    ]) {
        return Vec::new();
    }
    let (mut patterns, mut operands) = (options.values(&["-e", "--regexp"]), &options.operands[..]);
    if let ([], [first, rest @ ..]) = (&patterns[..], operands)
        && !options.has(&["-f"])
    {
        (patterns, operands) = (vec![*first], rest);
    }
    let is_grep = program.ends_with("grep");
    let is_fixed = program == "fgrep" || options.has(&["-F", "--fixed-strings"]);
    let is_basic = is_grep
        && program != "egrep"
        && !options.has(&["-E", "-P", "--extended-regexp", "--perl-regexp"]);
    let translate = |pattern: &&str| match (is_fixed, is_basic) {
        (true, _) => regex_lite::escape(pattern),
        (_, true) => from_basic(pattern),
        _ => (*pattern).to_owned(),
    };
    let regex = patterns.iter().map(translate).collect::<Vec<_>>().join("|");
    let regex = RegexBuilder::new(&regex)
        .case_insensitive(options.has(&["-i", "--ignore-case", "-S"]))
        .build()
        .ok();
    let is_recursive = !is_grep || options.has(&["-r", "-R", "--recursive"]);
    let has_context = options.has(&["-A", "-B", "-C", "--context"]) && !is_recursive;
    let search = Search {
        regex: regex.filter(|regex| hole::is_known(regex.as_str()) && !has_context),
        inverted: options.has(&["-v", "--invert-match"]),
        only_matching: options.has(&["-o", "--only-matching"]),
    };
    let mut sources = files_or_input(operands);
    if is_recursive {
        sources.retain(|_| operands.is_empty());
        sources.extend(trees(
            if operands.is_empty() {
                &["."]
            } else {
                operands
            },
            &selection(is_grep, &options, arguments),
        ));
    }
    lines(sources, &search)
}

fn selection(is_grep: bool, options: &Options, arguments: &[String]) -> Selection {
    let mut selection = Selection::excluding(options.values(&["--exclude", "--exclude-dir"]));
    for glob in options.values(&["--include", "-g", "--glob"]) {
        match glob.strip_prefix('!') {
            Some(glob) => selection.excluded.push(glob.to_owned()),
            None => selection.included.push(glob.to_owned()),
        }
    }
    // A glob that takes a file overrides what ripgrep would skip.
    let skips = !is_grep && selection.included.is_empty();
    selection.included.extend(
        options
            .values(&["-t", "--type"])
            .iter()
            .map(|kind| format!("*.{kind}")),
    );
    selection.skips_hidden = skips
        && !options.has(&["--hidden", "-."])
        && !arguments.iter().any(|word| word.starts_with("-uu"));
    selection.skips_ignored =
        skips && !options.has(&["-u", "--no-ignore", "--no-ignore-vcs", "--unrestricted"]);
    selection
}

/// In a basic expression `|`, `(` and their like are plain unless a backslash comes first.
fn from_basic(pattern: &str) -> String {
    let (mut extended, mut characters) = (String::new(), pattern.chars().peekable());
    let is_special = |character: &char| "|(){}+?".contains(*character);
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next_if(is_special) {
                Some(special) => extended.push(special),
                None => extended.extend(['\\'].into_iter().chain(characters.next())),
            },
            _ if is_special(&character) => extended.extend(['\\', character]),
            _ => extended.push(character),
        }
    }
    extended
}

/// The files that inline code names, if it reads files whole and has one of the `exits`. What it
/// prints in any other way is masked afterwards.
fn code(call: &Invocation, exits: &[&str]) -> Vec<Source> {
    let options = Options::parse(call.arguments(), &["-c", "-e", "-p", "-r", "--eval"]);
    let mut code = options
        .values(&["-c", "-e", "-p", "-r", "--eval"])
        .join("\n");
    if code.is_empty()
        && matches!(options.operands[..], [] | ["-", ..])
        && let Some(input) = &call.input
    {
        code = input.text().to_owned();
    }
    let has = |words: &[&str]| words.iter().any(|word| code.contains(word));
    if has(PICKS) || !(has(exits) || (exits == PRINTS && options.has(&["-p"]))) {
        return Vec::new();
    }
    let dumps_variables = has(&["load_dotenv", "dotenv').config", "dotenv/config"])
        && has(&[
            "print(os.environ", "print(dict(os.environ", "print(os.getenv", "log(process.env",
        ])
        && exits == PRINTS;
    let strings = code
        .split(['"', '\''])
        .skip(1)
        .step_by(2)
        .filter(|_| has(READS));
    let mut sources = files(
        strings
            .filter_map(|text| text.rsplit(' ').next())
            .filter(|name| *name != "-")
            .take(200),
    );
    if dumps_variables {
        // The variables that it names, or else all.
        let names = code.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let names: Vec<_> = names
            .filter(|word| word.len() > 2 && *word == word.to_uppercase())
            .collect();
        let search = Search {
            regex: Regex::new(&names.join("|")).ok(),
            inverted: false,
            only_matching: false,
        };
        sources.extend(lines(files([".env"]), &search));
    }
    sources
}
