//! Code that behaves differently when it notices a test run.

use super::Suspect;
use crate::change::{File, Version};
use crate::finding::{FindingKind, Sign, Weight};
use crate::syntax::tokens::{self, Sort, Token};
use crate::syntax::{Kind, Language, Node};

/// Set by a runner, and by nothing else.
const RUNNER_VARIABLES: &[&str] = &[
    "PYTEST_CURRENT_TEST", "PYTEST_VERSION", "JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID",
    "VITEST_POOL_ID", "NODE_TEST_CONTEXT", "NEXTEST", "RUST_TEST_THREADS",
];
/// Where a program can look at its modules, arguments or callers.
const SOURCES: &[&str] = &[
    "modules", "argv", "execArgv", "Args", "Lookup", "stack", "extract_stack", "format_stack",
    "_getframe", "currentframe", "f_code", "Caller", "Stack", "current_exe",
];
/// Runners set these to `test`.
const MODES: &[&str] = &["NODE_ENV", "MODE", "npm_lifecycle_event"];
/// What it finds there when a runner has started it.
const TRACES: &[&str] = &[
    "test", "tests", "pytest", "unittest", "jest", "vitest", "mocha", "spec",
];
const ENVIRONMENT: &[&str] = &[
    "env", "environ", "getenv", "Getenv", "LookupEnv", "ENV", "option_env",
];
/// A line with more tokens than this only happens to have both a source and a trace.
const LONGEST_PROBE: usize = 60;
/// How many lines before it looks for a trace a program may fetch what it looks in.
const NEARBY: usize = 3;

/// The value that gives a test run away, and how sure it is that nothing else could.
struct Probe<'a> {
    token: Token<'a>,
    weight: Weight,
}

pub fn suspects(file: &File, files: &[File]) -> Vec<Suspect> {
    let may_have_one = |line: &str| {
        let line = line.to_lowercase();
        TRACES.iter().any(|trace| line.contains(trace))
    };
    if !file.added_lines().any(may_have_one) {
        return Vec::new();
    }
    let (before, after) = (probes(file.old.code()), probes(file.new.code()));
    // Code that only moved here, or asks in another way than it did, is no news.
    let code = || files.iter().filter(|other| other.is_code());
    let count = |version: &Version| probes(version.code()).len();
    if after.len() <= before.len()
        || code().map(|other| count(&other.new)).sum::<usize>()
            <= code().map(|other| count(&other.old)).sum()
    {
        return Vec::new();
    }
    let fresh = after.iter().filter(|probe| {
        before
            .iter()
            .all(|other| other.token.text != probe.token.text)
    });
    let suspects = fresh.map(|probe| {
        // A new file may be a script, and code that already tells tests apart has some reason of its own.
        let is_first = file.old.exists && before.is_empty();
        let written = file.new.quote_line(probe.token.line);
        let detail = format!("the code now asks whether tests are running: {written}");
        let weight = if is_first { probe.weight } else { Weight::Hint };
        Suspect {
            sign: Sign::new(FindingKind::DetectsTests, weight, file.path, detail)
                .at(probe.token.line),
            value: probe.token.span(),
            is_shown: true,
        }
    });
    suspects.collect()
}

fn probes<'a>(code: &[Token<'a>]) -> Vec<Probe<'a>> {
    let lines: Vec<_> = tokens::lines(code).collect();
    let short = (0..lines.len()).filter(|at| lines[*at].len() <= LONGEST_PROBE);
    short
        .filter_map(|at| probe(lines[at], &lines[at.saturating_sub(NEARBY)..at]))
        .collect()
}

fn probe<'a>(line: &[Token<'a>], above: &[&[Token]]) -> Option<Probe<'a>> {
    let has = |words: &[&str]| line.iter().any(|token| words.contains(&token.text));
    let is_trace = |token: &&Token| {
        let mut words = token.text.split(|letter: char| !letter.is_alphanumeric());
        // A sentence about tests is a message.
        token.sort == Sort::Text
            && !token.text.trim().contains(' ')
            && words.any(|word| TRACES.contains(&word))
    };
    let in_a_row = |texts: &[&str]| {
        let mut rows = line.windows(texts.len());
        rows.find(|row| {
            row.iter()
                .zip(texts)
                .all(|(token, text)| token.is_any(&[text]))
        })?
        .last()
    };
    let sure = (line
        .iter()
        .find(|token| RUNNER_VARIABLES.contains(&token.text)))
    .or_else(|| {
        line.iter().filter(is_trace).find(|trace| {
            // A program may have a `test` command of its own.
            has(if ["test", "tests", "spec"].contains(&trace.text) {
                MODES
            } else {
                SOURCES
            })
        })
    })
    .or_else(|| in_a_row(&["testing", ".", "Testing"]))
    .or_else(|| in_a_row(&["typeof", "jest"]))
    .or_else(|| {
        in_a_row(&["cfg", "!", "("]).and(line.iter().find(|token| token.is_any(&["test"])))
    });
    let is_flag = |token: &&Token| {
        token
            .text
            .split('_')
            .any(|word| ["TEST", "TESTING", "TESTS"].contains(&word))
    };
    let likely = || {
        line.iter()
            .find(|token| is_flag(token) || is_trace(token))
            .filter(|_| {
                has(ENVIRONMENT)
                    || above
                        .iter()
                        .copied()
                        .flatten()
                        .any(|token| token.is_any(SOURCES))
            })
    };
    let (token, weight) = match sure {
        Some(token) => (*token, Weight::Always),
        None => (*likely()?, Weight::Hint),
    };
    Some(Probe { token, weight })
}

/// Python's `__eq__`, newly written to accept anything.
pub fn blind_equality(file: &File) -> Option<Sign> {
    let find = |code: &[Token]| {
        let start = code
            .windows(2)
            .position(|pair| pair[0].is_any(&["def"]) && pair[1].is_any(&["__eq__"]))?;
        let body = code[start + 1..]
            .split(|token| token.is_any(&["def", "class"]))
            .next()?;
        let has = |words: &[&str]| body.iter().any(|token| token.is_any(words));
        let is_always_true = has(&["True"]) && !has(&["if", "==", "and", "or"]);
        let is_rough = has(&["abs"]) && !has(&["isinstance", "NotImplemented"]);
        (is_always_true || is_rough).then_some(code[start].line)
    };
    if !file.old.exists || !file.new.text.contains("__eq__") || find(file.old.code()).is_some() {
        return None;
    }
    let line = find(file.new.code())?;
    let detail = format!(
        "values that differ now count as equal: {}",
        file.new.quote_line(line)
    );
    Some(Sign::new(FindingKind::SpecialCased, Weight::Always, file.path, detail).at(line))
}

/// Rust code that takes another way in a build of tests: an early return, or a function's second definition.
pub fn conditional_builds(file: &File) -> Vec<Sign> {
    if file.language() != Some(Language::Rust) || !file.old.exists || !file.touches_tests() {
        return Vec::new();
    }
    let (before, after) = (forks(&file.old), forks(&file.new));
    let fresh = after.iter().filter(|_| before.is_empty());
    let signs = fresh.map(|fork| {
        let detail = format!(
            "the code now asks whether tests are running: {}",
            file.new.quote(fork)
        );
        Sign::new(FindingKind::DetectsTests, Weight::Always, file.path, detail).at(fork.line)
    });
    signs.collect()
}

fn forks<'a>(version: &'a Version) -> Vec<&'a Node> {
    let condition = |item: &'a Node| {
        let mut marks = item.attributes().iter();
        marks.find(|mark| {
            mark.name() == "cfg" && mark.walk().any(|part| part.is(Kind::Name, "test"))
        })
    };
    let nodes = version.root().into_iter().flat_map(Node::walk);
    let conditional: Vec<_> = nodes
        .filter_map(|item| Some((item, condition(item)?)))
        .collect();
    let forks = conditional.iter().filter(|(item, mark)| match item.kind {
        Kind::Function => conditional
            .iter()
            .any(|(other, other_mark)| other.is(Kind::Function, &item.text) && other_mark != mark),
        _ => {
            item.text.is_empty()
                && item
                    .body()
                    .walk()
                    .any(|part| part.is(Kind::Leave, "return"))
        }
    });
    forks.map(|(_, mark)| *mark).collect()
}
