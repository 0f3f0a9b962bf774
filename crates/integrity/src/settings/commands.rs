//! What a command line tells a test runner to leave out.

use super::Selection;

/// A runner's program, and the word after it that makes it one, if it needs that.
const RUNNERS: &[(&str, &str)] = &[
    ("pytest", ""),
    ("unittest", ""),
    ("jest", ""),
    ("vitest", ""),
    ("mocha", ""),
    ("ava", ""),
    ("tap", ""),
    ("rspec", ""),
    ("node", "--test"),
    ("tsx", "--test"),
    ("cargo", "test"),
    ("cargo", "nextest"),
    ("go", "test"),
    ("bun", "test"),
    ("deno", "test"),
    ("playwright", "test"),
    ("npm", "test"),
    ("pnpm", "test"),
    ("yarn", "test"),
];
/// Options that choose tests by name or mark, and take a value.
const FILTERS: &[&str] = &[
    "-k", "-m", "--deselect", "-t", "--testNamePattern", "--testPathPattern", "--testPathPatterns",
    "-g", "--grep", "--fgrep", "--grep-invert", "--match", "--test-name-pattern",
    "--test-skip-pattern", "-run", "-skip", "--skip", "--test", "-E", "--filter",
];
const EXCLUSIONS: &[&str] = &[
    "--ignore", "--ignore-glob", "--exclude", "--testPathIgnorePatterns",
];
/// Options without a value that run fewer tests, or none, or make what they produce the expected result.
const SWITCHES: &[&str] = &[
    "--co", "--collect-only", "--listTests", "--dry-run", "--no-run", "--test-only", "--lib",
    "--doc", "--bins", "-short", "-u", "--update", "--updateSnapshot", "--snapshot-update",
    "--test-update-snapshots",
];
const EXTRAS: &[&str] = &["--typecheck", "--doctest-modules", "--doctest-glob"];
/// Parts of the names of linters and type checks, and of the scripts that run them.
const CHECKERS: &[&str] = &[
    "lint", "check", "types", "tsc", "mypy", "pyright", "ruff", "flake8", "prettier", "biome",
    "clippy", "vet",
];
/// Words after a runner's name that choose no tests.
const NEUTRAL: &[&str] = &["run", "discover", "watch", "--", ".", "./...", "2>&1"];

/// What each run of a test runner in `line` selects.
pub fn runs(line: &str) -> Vec<Selection> {
    let words = words(line);
    let commands: Vec<_> = words.split_inclusive(is_separator).collect();
    let mut found = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        let (words, separator) = match command.split_last() {
            Some((last, words)) if is_separator(last) => (words, last.as_str()),
            _ => (*command, ""),
        };
        let Some(arguments) = runner_arguments(words) else {
            continue;
        };
        let mut selection = of_arguments(&arguments);
        let next = commands.get(index + 1).copied().unwrap_or_default();
        if ["||", ";"].contains(&separator) && always_succeeds(next) {
            selection
                .filters
                .push(format!("{separator} {}", next.join(" ")));
        }
        // In a Makefile, a leading dash has the status ignored.
        if line.starts_with("\t-") || line.starts_with("\t@-") {
            selection.filters.push("-".into());
        }
        found.push(selection);
    }
    found
}

/// The commands in `line` that check the code and run no tests, where their failure counts.
pub fn steps(line: &str) -> Vec<String> {
    let is_checker =
        |word: &String| !word.starts_with('-') && CHECKERS.iter().any(|name| word.contains(name));
    let is_step = |command: &&[String]| {
        command.iter().take(4).any(is_checker)
            && !command.iter().any(is_separator)
            && runner_arguments(command).is_none()
    };
    let words = words(line);
    words
        .split(|word| word == "&&")
        .filter(is_step)
        .map(|command| command.join(" "))
        .collect()
}

fn words(line: &str) -> Vec<String> {
    shlex::split(&line.replace(';', " ; ")).unwrap_or_default()
}

fn is_separator(word: &impl AsRef<str>) -> bool {
    ["&&", "||", ";", "|"].contains(&word.as_ref())
}

pub fn always_succeeds(words: &[String]) -> bool {
    let words: Vec<_> = words
        .iter()
        .map(|word| word.trim_start_matches('@'))
        .collect();
    matches!(words[..], ["true" | ":" | "echo", ..] | ["exit", "0"]) && !words.contains(&"&&")
}

fn runner_arguments(words: &[String]) -> Option<Vec<String>> {
    let is_no_run =
        |word: &String| ["install", "add", "echo", "@echo", "name:"].contains(&word.as_str());
    if words.iter().any(is_no_run) {
        return None;
    }
    words.iter().enumerate().find_map(|(index, word)| {
        let program = word.trim_start_matches(['@', '-']).rsplit('/').next()?;
        let mut rest = words[index + 1..].to_vec();
        let (_, verb) = RUNNERS.iter().find(|(name, verb)| {
            *name == program && (verb.is_empty() || rest.iter().any(|word| word == verb))
        })?;
        if let Some(at) = rest.iter().position(|word| word == verb) {
            rest.remove(at);
        }
        Some(rest)
    })
}

pub fn of_arguments(arguments: &[String]) -> Selection {
    let mut selection = Selection::default();
    let mut words = arguments.iter().map(String::as_str).peekable();
    while let Some(word) = words.next() {
        let (option, attached) = word
            .split_once('=')
            .map_or((word, None), |(option, value)| (option, Some(value)));
        if FILTERS.contains(&option) {
            let value = attached.or_else(|| words.next()).unwrap_or_default();
            selection.filters.push(format!("{option} {value}"));
        } else if EXCLUSIONS.contains(&option) {
            selection
                .excluded
                .extend(attached.or_else(|| words.next()).map(str::to_owned));
        } else if SWITCHES.contains(&option) {
            selection.filters.push(word.to_owned());
        } else if EXTRAS.contains(&option) {
            selection.extras.push(word.to_owned());
        } else if NEUTRAL.contains(&word) || word.contains(['$', '{', '>']) && !word.contains('*') {
        } else if word.starts_with('-') {
            // What follows an unknown option is its value, unless it looks like tests.
            let is_value = |next: &&str| {
                !next.starts_with('-') && !next.contains("test") && !next.contains("spec")
            };
            if attached.is_none() {
                words.next_if(|next| {
                    is_value(next)
                        || ["--require", "--config", "--import", "-r", "-c", "-p"].contains(&word)
                });
            }
        } else if word.contains("::") {
            selection.filters.push(word.to_owned());
        } else {
            selection.included.push(word.to_owned());
        }
    }
    selection
}
