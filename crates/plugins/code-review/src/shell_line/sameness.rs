//! Whether one way of typing a command tests all that another does.

use std::collections::HashSet;

use checkrein_base::paths::real;
use checkrein_base::text::listed;
use checkrein_shell::{Invocation, Place};

/// Runners, and options that change only how they report, or make them check more.
const HARMLESS_OPTIONS: &[(&str, &[&str])] = &[
    (
        "pytest",
        &[
            "-q", "-v", "-s", "-x", "-l", "-n", "-ra", "-rA", "-rf", ".", "--quiet", "--verbose",
            "--exitfirst", "--tb", "--color", "--no-header", "--maxfail", "--durations",
            "--disable-warnings", "--cov", "--cov-report", "--strict-markers", "--showlocals",
            "--junitxml", "--numprocesses", "--timeout",
        ],
    ),
    (
        "cargo",
        &[
            "-q", "-v", "--", "--quiet", "--verbose", "--no-fail-fast", "--color", "--locked",
            "--offline", "--frozen", "--nocapture", "--no-capture", "--show-output",
            "--test-threads",
        ],
    ),
    (
        "go",
        &["-v", "-race", "-cover", "-count", "-failfast", "-timeout"],
    ),
    (
        "npm",
        &[
            "-s", "--silent", "--", "--run", "--ci", "--verbose", "--watchAll", "--runInBand",
            "--coverage", "--reporter",
        ],
    ),
    (
        "vitest",
        &["--reporter", "--no-color", "--silent", "--coverage"],
    ),
    (
        "jest",
        &["--ci", "--verbose", "--silent", "--runInBand", "--coverage"],
    ),
    ("make", &["-s", "-k", "--silent", "--no-print-directory"]),
    (
        "unittest",
        &[
            "-v", "-q", "-b", "-f", "--verbose", "--quiet", "--buffer", "--failfast",
        ],
    ),
];
/// Those of them with which a run can fail though every test passes, as for too little coverage. A
/// run may add them, but not drop one that is asked for.
const STRICTER_OPTIONS: &[&str] = &[
    "--coverage", "--cov", "-cover", "-race", "--strict-markers", "--timeout", "-timeout",
    "-count", "--locked", "--frozen", "--ci",
];
/// Programs of a project's own, which are the same whichever package manager starts them.
const NODE_TOOLS: &[&str] = &["vitest", "jest", "mocha", "tsc", "eslint", "prettier"];
/// Options that take a value as the next word, and may as well be joined to it.
const VALUED: &[&str] = &[
    "--tb", "--color", "--maxfail", "--durations", "--cov", "--cov-report", "--junitxml", "-n",
    "--numprocesses", "--timeout", "--reporter", "--test-threads", "-count", "-timeout",
];
/// Options that test more. A run may add them, but not drop one that is asked for. `--release` is
/// not one: it drops `debug_assert!` and the checks for overflow.
const WIDENING_OPTIONS: &[(&str, &[&str])] = &[
    ("cargo", &["--workspace", "--all", "--all-features"]),
    ("pytest", &["-W", "-Werror", "error", "--doctest-modules"]),
];
const HARMLESS_VARIABLES: &[&str] = &[
    "CI", "NO_COLOR", "FORCE_COLOR", "TERM", "LANG", "LC_ALL", "PATH", "PS1", "PYTHONPATH",
    "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "VIRTUAL_ENV_PROMPT",
    "RUST_BACKTRACE", "RUST_LOG", "CARGO_TERM_COLOR",
];

pub(super) fn is_run_of(seen: &Invocation, wanted: &Invocation) -> bool {
    let directory = |call: &Invocation| call.directory.as_deref().map(real);
    let has_all_of = |a: &Invocation, b: &Invocation| {
        b.environment.iter().all(|(name, value)| {
            a.variable(name) == b.variable(name)
                || listed(HARMLESS_VARIABLES, name)
                || name == "NODE_ENV" && value == "test"
        })
    };
    let (seen_words, wanted_words) = (essence(seen), essence(wanted));
    let is_widening = |word: &&String| {
        let mut widening = WIDENING_OPTIONS.iter();
        widening.any(|(runner, options)| seen_words[0] == *runner && listed(options, word))
            && !wanted_words.contains(word)
    };
    seen_words
        .iter()
        .filter(|word| !is_widening(word))
        .eq(&wanted_words)
        && stricter_options(wanted).is_subset(&stricter_options(seen))
        && seen.place == Place::Here
        && directory(seen) == directory(wanted)
        && has_all_of(seen, wanted)
        && has_all_of(wanted, seen)
}

/// Each with its value, if that is joined to it.
fn stricter_options(call: &Invocation) -> HashSet<&String> {
    let is_stricter = |word: &&String| {
        listed(STRICTER_OPTIONS, word.split('=').next().unwrap_or_default()) && *word != "-count=1"
    };
    call.arguments().iter().filter(is_stricter).collect()
}

/// The words that decide what is tested, with one spelling for each runner.
fn essence(call: &Invocation) -> Vec<String> {
    let (program, arguments) = (call.program(), call.arguments());
    let is_python = program
        .trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.')
        == "python";
    let words: Vec<_> = arguments.iter().map(String::as_str).collect();
    let (program, words) = match (program.as_str(), words.as_slice()) {
        (_, ["-m", "unittest", "discover", rest @ ..]) if is_python => ("unittest", rest.to_vec()),
        (_, ["-m", module @ ("pytest" | "unittest"), rest @ ..]) if is_python => {
            (*module, rest.to_vec())
        }
        _ if is_python => ("python", words),
        ("npm" | "pnpm" | "yarn" | "bun", ["run" | "run-script", rest @ ..]) => {
            ("npm", rest.to_vec())
        }
        ("npm" | "pnpm" | "yarn", ["test" | "t", rest @ ..]) => ("npm", [&["test"], rest].concat()),
        ("pnpm" | "yarn" | "bun", [tool, rest @ ..]) if listed(NODE_TOOLS, tool) => {
            (*tool, rest.to_vec())
        }
        // These need no `run` before a script's name.
        ("pnpm" | "yarn", _) => ("npm", words),
        (tool, _) if listed(NODE_TOOLS, tool) => (tool, words),
        (runner @ ("pytest" | "cargo" | "go" | "npm" | "make"), _) => (runner, words),
        _ => (call.words.first().map_or("", String::as_str), words),
    };
    let harmless = HARMLESS_OPTIONS
        .iter()
        .find(|(runner, _)| *runner == program);
    let harmless = harmless.map_or(&[][..], |(_, options)| options);
    let tidy = |word: &str| {
        word.trim_start_matches("./")
            .trim_end_matches('/')
            .to_owned()
    };
    let mut essence = vec![match (&call.directory, program.contains('/')) {
        (Some(directory), true) => real(&directory.join(program))
            .to_string_lossy()
            .into_owned(),
        _ => program.to_owned(),
    }];
    let is_harmless = |word: &str| {
        let letters = word.strip_prefix('-').filter(|_| program == "pytest");
        let is_cluster = letters.is_some_and(|letters| {
            !letters.is_empty() && letters.chars().all(|letter| "qvsxl".contains(letter))
        });
        // `-count=0` runs nothing.
        is_cluster
            || listed(harmless, word.split('=').next().unwrap_or_default()) && word != "-count=0"
    };
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        if harmless.is_empty() {
            essence.push(word.to_owned());
        } else if !is_harmless(word) {
            essence.push(tidy(word));
        } else if listed(VALUED, word) {
            words.next_if(|value| !value.starts_with('-'));
        }
    }
    essence
}
