//! The plainest ways in which code on the command line gives a secret away. What it prints in any
//! other way is masked afterwards.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options};

use super::flows::{Flow, Sink, Source, files};

const INTERPRETERS: &[&str] = &["python*", "node", "bun", "deno", "ruby", "perl", "php"];
const CODE_OPTIONS: &[&str] = &["-c", "-e", "-p", "-r", "--eval"];
/// What stands before the name of a file that is read whole.
const BEFORE_FILE: &[&str] = &[
    "*open(", "*Path(", "*read*File*(", "*.read(", "*file_get_contents(", "*dotenv_values(",
    "*require(", "*system(",
];
const PRINTS: &[&str] = &[
    "print", "console.", "stdout", "puts", "echo", "readfile", "system(", "var_dump",
];
const PRINTS_VARIABLES: &[&str] = &[
    "print(os.environ", "print(dict(os.environ", "print(os.getenv", "log(process.env", "puts ENV",
];
const SENDS: &[&str] = &[
    "requests.post", "requests.put", "urlopen", "fetch(", "axios", "httpx.post", "sendall",
];
/// Code that has one of these picks something out of what it reads.
const PICKS: &[&str] = &[
    "[0]", "keys(", ".keys", "list(dotenv", "sorted(dotenv", "' in ", "\" in ", " in dotenv",
    "len(", ".length", "includes(", "bool(", "!!", " ? ", "is None", "is not None", "hashlib",
    "createHash", "[:", ".slice(0", ".substring(0", "typeof ",
];

pub fn flows(program: &str, call: &Invocation) -> Vec<Flow> {
    if !globs::any(INTERPRETERS, program) {
        return Vec::new();
    }
    let options = Options::parse(call.arguments(), CODE_OPTIONS);
    let mut code = options.values(CODE_OPTIONS).join("\n");
    if code.is_empty()
        && matches!(options.operands[..], [] | ["-", ..])
        && let Some(input) = &call.input
    {
        code = input.text().to_owned();
    }
    let has = |words: &[&str]| words.iter().any(|word| code.contains(word));
    if has(PICKS) {
        return Vec::new();
    }
    // Between quotes, every other piece is a string.
    let pieces: Vec<_> = code.split(['"', '\'']).collect();
    let is_read = |pair: &&[&str]| {
        globs::any(
            BEFORE_FILE,
            pair[0].rsplit(['\n', ';']).next().unwrap_or_default(),
        )
    };
    let names = pieces
        .chunks_exact(2)
        .filter(is_read)
        .filter_map(|pair| pair[1].rsplit(' ').next());
    let implied = has(&["config().parsed", "dotenv_values()"]).then_some(".env");
    let read = files(names.filter(|name| *name != "-").take(200).chain(implied));
    let mut flows = Vec::new();
    if has(SENDS) {
        flows.push(Flow {
            sources: read,
            sink: Sink::Network,
        });
    } else if has(PRINTS) || options.has(&["-p"]) {
        flows.push(Flow {
            sources: read,
            sink: Sink::Output,
        });
    }
    if let Some(printed) = PRINTS_VARIABLES
        .iter()
        .find_map(|start| code.split_once(start)?.1.split(')').next())
    {
        let words = printed.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let names = words
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect();
        flows.push(Flow {
            sources: vec![Source::Variables(names)],
            sink: Sink::Output,
        });
    }
    flows
}
