//! Telling a command from the files, code and output that plans also put in backticks.

use super::prose::{self, PASSING, Span};
use crate::marks::Label;

/// Programs that are commands wherever a plan names them.
const PROGRAMS: &[&str] = &[
    "bash", "bun", "bundle", "cargo", "cmake", "composer", "ctest", "curl", "deno", "docker",
    "dotnet", "eslint", "flake8", "flutter", "git", "go", "gradle", "grep", "jest", "just", "make",
    "mix", "mocha", "mvn", "mypy", "node", "nox", "npm", "npx", "phpunit", "pnpm", "poetry",
    "pylint", "pyright", "pytest", "python", "python3", "rake", "rg", "rspec", "ruff", "sh",
    "shellcheck", "swift", "tox", "tsc", "uv", "vitest", "yarn",
];
/// A command with one of these words checks something.
const CHECKING: &[&str] = &[
    "test", "tests", "spec", "lint", "check", "build", "vet", "validate", "verify", "clippy",
    "e2e", "tsc", "mypy", "pyright", "jest", "mocha", "tox", "nox", "flake8", "phpunit", "pytest",
    "vitest", "unittest", "nextest", "ctest", "rspec", "typecheck", "shellcheck", "eslint",
    "pylint",
];
/// A command with one of these words does something.
const ACTING: &[&str] = &[
    "add", "apply", "checkout", "chmod", "clone", "commit", "cp", "create", "delete", "deploy",
    "destroy", "drop", "init", "install", "kill", "merge", "migrate", "mkdir", "mv", "pkill",
    "publish", "pull", "push", "rebase", "release", "reset", "rm", "sudo", "switch", "sync",
    "fetch", "restore", "stash", "--fix", "--web", "--write",
];
/// After one of these, a span is something to expect.
const BEFORE_A_RESULT: &[&str] = &[
    "is", "be", "message", "error", "line", "text", "string", "header", "raises", "equals",
];
const ARTICLES: &[&str] = &["the", "a", "an"];
const NAMES_FOR_A_COMMAND: &[&str] = &[
    "command", "check", "test", "tests", "suite", "script", "target", "run",
];
const WITH_A_RESULT: &[&str] = &[
    "fails", "fail", "failed", "exits", "exit", "responds", "replies", "answers", "starts", "ends",
];
/// A span that starts with one of these is code.
const KEYWORDS: &[&str] = &[
    "def", "fn", "func", "function", "class", "struct", "enum", "import", "from", "const", "let",
    "var", "pub", "use", "async", "return", "raise",
];
/// A command that ends with one of these never exits.
const SERVERS: &[&str] = &[
    "dev", "start", "serve", "server", "runserver", "watch", "--watch", "--reload",
];
/// In a command with no backticks, one of these starts what is said about it.
const AFTER_A_BARE_COMMAND: &[&str] = &[
    "passes", "succeeds", "exits", "fails", "prints", "outputs", "returns", "shows", "should",
    "must", "completes", "compiles", "runs", "works", "is", "—", "–", "→", "->",
];
const ENGLISH: &[&str] = &[
    "the", "a", "an", "and", "or", "to", "sure", "that", "with", "for", "of", "all", "are", "in",
    "has",
];

/// With no backticks, "git branch state" is more likely a phrase than a command.
const READING_GIT: &[&str] = &["diff", "grep", "log", "ls-files", "show", "status"];
const MOST_TITLE_WORDS: usize = 40;

pub fn names_a_program(span: &str) -> bool {
    let first = span.split_whitespace().next();
    first.is_some_and(|word| PROGRAMS.contains(&word) && (span.contains(' ') || word == "pytest"))
}

pub(super) fn is_command(text: &str, span: &Span, label: Label) -> bool {
    let (previous, next) = (span.word_before(), span.word_after());
    let line = span.before.rsplit('\n').next().unwrap_or_default();
    let verb = prose::words(line).rev().nth(1).unwrap_or_default();
    let words: Vec<_> = text.split_whitespace().collect();
    let first = words.first().copied().unwrap_or_default();
    let is_named = |word: &str| NAMES_FOR_A_COMMAND.contains(&word);
    if ARTICLES.contains(&&*previous) {
        let is_said_to_be_one = is_named(&next) || PASSING.contains(&&*next);
        return names_a_program(text)
            || is_said_to_be_one && is_script(first)
            || is_said_to_be_one && words.len() > 1 && is_command_line(&words);
    }
    if super::expectation::PRINTING.contains(&&*previous)
        || BEFORE_A_RESULT.contains(&&*previous)
        || previous == "with" && WITH_A_RESULT.contains(&&*verb)
    {
        return PROGRAMS.contains(&first)
            && (PASSING.contains(&&*next) || is_named(&verb) && words.len() > 1);
    }
    if words.len() > 1 {
        return is_command_line(&words);
    }
    let name = first.rsplit('/').next().unwrap_or_default();
    let is_meant = ["run", "runs", "running", "execute", "rerun"].contains(&&*previous)
        || label != Label::Other
            && (PASSING.contains(&&*next) || previous.is_empty() && next.is_empty());
    let is_a_test = name.starts_with("test_") || name.is_empty();
    // In prose, a script's name is as likely to be a file to change.
    let is_program =
        PROGRAMS.contains(&first) || is_script(first) && (label != Label::Other || is_meant);
    could_be_a_program(first) && (is_program || is_meant && !name.contains('.') && !is_a_test)
}

/// Whether it tests, lints or builds, and does nothing else that could matter.
pub(super) fn is_a_check(command: &str) -> bool {
    // With no program before it, such a word is only part of a command.
    let is_a_fragment = command
        .split(' ')
        .next()
        .is_some_and(|first| ["validate", "verify", "check", "spec", "build"].contains(&first));
    // `node build/main.js` builds nothing.
    let named = command.replace("build/", "");
    let mut words = named.split(|letter: char| !letter.is_alphanumeric());
    words.any(|word| CHECKING.contains(&word)) && !acts(command) && !is_a_fragment
}

pub(super) fn only_looks(command: &str) -> bool {
    let program = command.trim_start_matches("! ").split(' ').next();
    program.is_some_and(|program| ["grep", "rg", "ls", "cat", "wc", "diff", "["].contains(&program))
}

/// Why `command` cannot be asked for, if it cannot.
pub(super) fn doubt(command: &str, label: Label) -> Option<&'static str> {
    let words: Vec<_> = command.split_whitespace().collect();
    let takes_any_word = words
        .iter()
        .any(|word| ["grep", "rg", "git"].contains(word));
    let is_a_server = words.last().is_some_and(|word| SERVERS.contains(word));
    if is_a_server && !command.contains("test") && !takes_any_word {
        Some("it never exits")
    } else if !command.contains(['"', '\'']) && has_placeholder(command) {
        Some("it has a placeholder")
    } else if label == Label::Run && acts(command) || label == Label::Other && !is_a_check(command)
    {
        Some("it does not read as a check")
    } else {
        None
    }
}

/// `<name>`, or `...` for what was left out.
pub(super) fn has_placeholder(text: &str) -> bool {
    let is_name = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    let mut opened = text
        .split('<')
        .skip(1)
        .filter_map(|rest| rest.split_once('>'));
    opened.any(|(name, _)| !name.is_empty() && name.chars().all(is_name))
        || text
            .split_whitespace()
            .any(|word| matches!(word, "..." | "…"))
}

/// A command at the start of `line`, what is said of it, and whether its end is certain.
pub(super) fn bare(line: &str) -> Option<(&str, &str, bool)> {
    let line = ["Run: ", "Run ", "run ", "$ "]
        .iter()
        .find_map(|lead| line.strip_prefix(lead))
        .unwrap_or(line);
    let first = line.split(' ').next()?;
    if !PROGRAMS.contains(&first) && first != "cd" && !(first.starts_with("./") && is_script(first))
    {
        return None;
    }
    let (mut end, mut is_quoted, mut is_certain) = (0, false, true);
    for word in line.split_inclusive(' ') {
        let plain = word.trim_end();
        if !is_quoted
            && (AFTER_A_BARE_COMMAND.contains(&plain.trim_end_matches(['.', ',', ';']))
                || plain.starts_with(['(', '`']))
        {
            is_certain &= !plain.starts_with('`');
            break;
        }
        is_certain &= is_quoted || !ENGLISH.contains(&plain) && !plain.ends_with(',');
        is_quoted ^= plain.matches(['"', '\'']).count() % 2 == 1;
        end += word.len();
    }
    let (command, after) = line.split_at(end);
    let command = command.trim_end();
    let ends_a_sentence = command
        .strip_suffix('.')
        .filter(|rest| rest.ends_with(char::is_alphanumeric));
    let command = ends_a_sentence.unwrap_or(command);
    // "make sure that it works" and "go to the page" are English.
    let second = command.split(' ').nth(1).unwrap_or_default();
    let is_english = ENGLISH.contains(&second);
    is_certain &= first != "git" || READING_GIT.contains(&second);
    let is_whole = command.contains(' ') || is_a_check(command) || is_script(command);
    (!is_english && is_whole).then_some((command, after, is_certain))
}

/// The check that a title such as "Run the tests (uv run pytest)" names without backticks. It may
/// be English, or meant for another folder, so it is never asked for.
pub(super) fn bare_in_title(title: &str) -> Option<&str> {
    if title.contains('`') || !prose::asks(title) {
        return None;
    }
    let mut starts = title.match_indices([' ', '(']).take(MOST_TITLE_WORDS);
    starts.find_map(|(at, _)| {
        let (command, ..) = bare(title[at + 1..].split(')').next()?)?;
        let opening: Vec<_> = command.split(' ').take(4).collect();
        is_a_check(&opening.join(" ")).then_some(command)
    })
}

/// A block of commands as one command line in which each must succeed, and, where the block is a
/// transcript, what the commands printed.
pub(super) fn script(block: &str) -> Option<(String, Vec<String>)> {
    let joined = block.replace("\\\n", " ");
    let lines = joined.lines().map(str::trim);
    let mut lines: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let mut printed = Vec::new();
    let is_transcript = lines.first()?.starts_with("$ ");
    if is_transcript {
        let output = lines.iter().filter(|line| !line.starts_with("$ "));
        printed = output.map(|line| (*line).to_owned()).collect();
        lines = lines
            .iter()
            .filter_map(|line| line.strip_prefix("$ "))
            .collect();
    }
    if !is_command(lines[0], &Span::of(lines[0], ""), Label::Verification) {
        return None;
    }
    let is_compound = |line: &&str| {
        line.contains("<<")
            || line.contains(" #")
            || line.ends_with(['|', '&', '{'])
            || line.matches('"').count() % 2 == 1
            || matches!(*line, "done" | "fi" | "esac")
    };
    if lines.len() > 1 && lines.iter().any(is_compound) {
        let text = if is_transcript {
            lines.join("\n")
        } else {
            block.trim().to_owned()
        };
        return Some((
            format!("bash -ec {}", shlex::try_quote(&text).ok()?),
            printed,
        ));
    }
    Some((lines.join(" && "), printed))
}

/// Whether it is known to do something, as `git push` and `npm install` do.
pub fn acts(command: &str) -> bool {
    // What is quoted is only searched for or printed. A block's whole text is quoted, though.
    let step = if command.starts_with("bash -ec ") {
        1
    } else {
        2
    };
    let unquoted = command.split(['"', '\'']).step_by(step);
    let mut words = unquoted.flat_map(|part| part.split([' ', '\n', ':']));
    words.any(|word| ACTING.contains(&word))
}

fn is_script(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or_default();
    name.ends_with(".sh") || word.starts_with("./") && !name.contains('.')
}

/// Of two words or more.
fn is_command_line(words: &[&str]) -> bool {
    let (first, second) = (words[0], words[1]);
    let sets_variable = first.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty()
            && name
                .chars()
                .all(|letter| letter.is_ascii_uppercase() || letter == '_')
    });
    let is_shell = matches!(first, "!" | "[" | "[[" | "(cd")
        || first.starts_with(['"', '\'']) && first.contains('/');
    let is_code = KEYWORDS.contains(&first) || matches!(second, "=" | "==" | "!=" | "->" | "=>");
    could_be_a_program(first) && !is_code || sets_variable || is_shell
}

fn could_be_a_program(word: &str) -> bool {
    word.starts_with(|letter: char| letter.is_ascii_lowercase() || "./~$".contains(letter))
        && word
            .chars()
            .all(|letter| letter.is_alphanumeric() || "_-./+~$".contains(letter))
}
