//! Windows's own programs. Its shells' builtins arrive as the POSIX commands that do the same.

use checkrein_base::globs;
use checkrein_shell::Invocation;

use super::{Change, Effect, Strength, breach, copies, each, read};
use crate::rules;

/// Below these, a key belongs to one application of the person's.
const APPLICATION_KEYS: &[&str] = &["HKCU/Software/*", "HKEY_CURRENT_USER/Software/*"];

struct Arguments {
    /// In lower case, without their slashes and values.
    switches: Vec<String>,
    /// With forward slashes.
    operands: Vec<String>,
}

impl Arguments {
    /// Git Bash has people write `//MIR`, and a path there may start with a slash too.
    fn of(call: &Invocation) -> Self {
        let (mut switches, mut operands) = (Vec::new(), Vec::new());
        for word in call.arguments() {
            let name = word
                .trim_start_matches(['/', '-'])
                .split(':')
                .next()
                .unwrap_or_default();
            if word.starts_with(['/', '-']) && !name.is_empty() && !name.contains('/') {
                switches.push(name.to_lowercase());
            } else {
                operands.push(word.replace('\\', "/"));
            }
        }
        Self { switches, operands }
    }

    fn has(&self, names: &[&str]) -> bool {
        self.switches
            .iter()
            .any(|switch| names.contains(&switch.as_str()))
    }
}

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    if !matches!(
        program,
        "robocopy" | "xcopy" | "takeown" | "icacls" | "reg" | "diskpart"
    ) {
        return Vec::new();
    }
    let arguments = Arguments::of(call);
    let like = |words: &[&str]| {
        let words = words
            .iter()
            .filter(|word| !word.is_empty())
            .map(|word| (*word).to_owned())
            .collect();
        let equivalent = Invocation {
            words,
            ..call.clone()
        };
        copies::effects(&equivalent.program(), &equivalent)
    };
    let when = |names, option| if arguments.has(names) { option } else { "" };
    match (program, &arguments.operands[..]) {
        // `/L` only lists.
        _ if arguments.has(&["?"]) || (program.ends_with("copy") && arguments.has(&["l"])) => {
            Vec::new()
        }
        ("robocopy", [source, destination, ..]) => {
            let (purges, moves) = (
                when(&["mir", "purge"], "--delete"),
                when(&["mov", "move"], "--remove-source-files"),
            );
            like(&[
                "rsync",
                "-r",
                purges,
                moves,
                &format!("{source}/"),
                destination,
            ])
        }
        ("xcopy", [source, destination, ..]) => like(&["cp", "-r", source, destination]),
        ("takeown" | "icacls", [path, ..]) => {
            let opens_to_all = arguments
                .operands
                .iter()
                .any(|grant| globs::wildcard("everyone:*", grant));
            let strength =
                if opens_to_all || arguments.has(&["deny", "remove", "inheritance", "setowner"]) {
                    Strength::Extreme
                } else if program == "takeown" || arguments.has(&["grant", "reset"]) {
                    Strength::Ordinary
                } else {
                    return Vec::new();
                };
            each(
                [path.as_str()],
                Change::Permissions {
                    recursive: arguments.has(&["r", "t"]),
                    strength,
                },
            )
        }
        ("reg", [verb, key, ..]) if verb.eq_ignore_ascii_case("delete") => {
            let key = key.trim_start_matches("Registry").replace("//", "/");
            let is_own = globs::any(APPLICATION_KEYS, &key)
                && !globs::any(&["*/Software/Microsoft*", "*/Software/Classes"], &key);
            // `/v` names one value.
            if is_own || arguments.has(&["v", "ve"]) {
                Vec::new()
            } else {
                breach(&rules::DELETE_REGISTRY, key)
            }
        }
        ("diskpart", files) => {
            let piped = call.input.as_ref().map(|input| input.text().to_owned());
            let script = files
                .first()
                .and_then(|file| read(call, file))
                .or(piped)
                .unwrap_or_default();
            let erases = script
                .lines()
                .any(|line| globs::any(&["clean*", "format*", "delete *"], line.trim()));
            if erases {
                breach(&rules::WRITE_DISK, "")
            } else {
                Vec::new()
            }
        }
        _ => Vec::new(),
    }
}
