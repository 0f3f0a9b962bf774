//! The commands in a Verification field.

use checkrein_base::text::listed;
use checkrein_plans::Field;
use checkrein_tooling::quote;

use crate::shell_line::can_fail;

/// Programs that are commands wherever a plan names them.
const PROGRAMS: &[&str] = &[
    "pytest", "tox", "nox", "mypy", "pyright", "ruff", "flake8", "pylint", "python", "python3",
    "uv", "poetry", "cargo", "go", "npm", "npx", "pnpm", "yarn", "bun", "deno", "node", "jest",
    "vitest", "mocha", "tsc", "eslint", "make", "just", "rake", "rspec", "bundle", "mvn", "gradle",
    "dotnet", "mix", "swift", "ctest", "cmake", "phpunit", "composer", "docker", "curl", "grep",
    "rg", "git", "sh", "bash", "shellcheck",
];
/// After one of these, a span is something to expect.
const BEFORE_A_RESULT: &[&str] = &[
    "prints", "print", "printing", "outputs", "output", "returns", "return", "returning", "shows",
    "show", "says", "say", "contains", "contain", "containing", "includes", "reports", "gives",
    "equals", "raises", "logs", "reads", "displays", "expect", "expects", "expected", "expecting",
    "is", "be", "message", "error", "line", "text", "string", "header", "the", "a", "an", "→",
    "->", "=>",
];
const WITH_A_RESULT: &[&str] = &[
    "fails", "fail", "failed", "exits", "exit", "responds", "replies", "answers", "starts", "ends",
];
/// A span that starts with one of these is code, and one that ends with one of those never exits.
const KEYWORDS: &[&str] = &[
    "def", "fn", "func", "function", "class", "struct", "enum", "import", "from", "const", "let",
    "var", "pub", "use", "async", "return", "raise",
];
const SERVERS: &[&str] = &[
    "dev", "start", "serve", "server", "runserver", "watch", "--watch", "--reload",
];
const NO_MATCH: &[&str] = &[
    " nothing", " empty", " no match", " no hit", " no result", " no output", " no line",
    " no occurrence", " not match", " not find", " not return", " 0 hit", " 0 match", " 0 result",
    " zero ",
];
const FOR_NOW: &[&str] = &[
    "before", "first", "until", "without", "now", "today", "currently", "passes", "after",
];
const BEFORE_A_COMMAND: &[&str] = &["run", "runs", "running", "execute", "rerun"];
const AFTER_A_COMMAND: &[&str] = &["passes", "pass", "succeeds", "succeed", "exits"];

pub(super) fn commands(field: &Field) -> Vec<String> {
    let text = field.lines.join("\n");
    let (mut commands, mut rest) = (Vec::new(), text.as_str());
    for span in &field.spans {
        let (before, after) = rest.split_once(&format!("`{span}`")).unwrap_or(("", rest));
        rest = after;
        let command = span.trim().trim_start_matches("$ ");
        if expects_no_match(command, after) {
            commands.push(format!("! {command}"));
        } else if is_command(command, before, after) && !expects_failure(after) {
            commands.push(with_its_status(command));
        }
    }
    let scripts = field.blocks.iter().filter_map(|block| script(block));
    commands.extend(scripts.map(|it| with_its_status(&it)));
    commands
}

pub(super) fn names_a_program(span: &str) -> bool {
    let first = span.split_whitespace().next();
    first.is_some_and(|it| listed(PROGRAMS, it) && (span.contains(' ') || it == "pytest"))
}

/// A search that finds nothing fails.
fn expects_no_match(command: &str, after: &str) -> bool {
    let is_a_search = ["grep ", "rg ", "git grep "]
        .iter()
        .any(|it| command.starts_with(it));
    let said = clause(after);
    let is_empty = NO_MATCH.iter().any(|it| said.contains(it))
        || command.contains(" -c ") && said.ends_with(" 0");
    let first = said.split_whitespace().next().unwrap_or_default();
    is_a_search && is_empty && !command.contains('|') && !listed(AFTER_A_COMMAND, first)
}

/// No run can show that a command failed for the right reason. One that fails only until the task
/// is done must pass.
fn expects_failure(after: &str) -> bool {
    let said = clause(after);
    let words: Vec<_> = said.split_whitespace().collect();
    let has = |wanted| words.iter().any(|it| listed(wanted, it));
    let is_a_failure =
        |word: &&str| word.parse::<u8>().is_ok_and(|it| it > 0) || *word == "non-zero";
    let fails = match words[..] {
        ["fails", ..] | ["should" | "must", "fail", ..] => true,
        ["exits", ref rest @ ..] => rest.iter().take(3).any(is_a_failure),
        _ => false,
    };
    let whole_line = after.lines().next().unwrap_or_default();
    fails
        && !has(&["no", "not"])
        && !whole_line
            .split([' ', ',', '.'])
            .any(|it| listed(FOR_NOW, it))
}

/// What is said of a span, up to the next mark, in lower case.
fn clause(after: &str) -> String {
    let end = after
        .find([',', ';', '.', '`', '\n'])
        .unwrap_or(after.len());
    after[..end].trim_end().to_lowercase()
}

/// As a plan words it, `pytest | tail` would succeed whatever the tests did.
fn with_its_status(command: &str) -> String {
    let strict = format!("set -o pipefail; {command}");
    if command.contains('|') && !can_fail(command) && can_fail(&strict) {
        strict
    } else {
        command.to_owned()
    }
}

/// Plans also put files, functions and expected output in backticks.
fn is_command(span: &str, before: &str, after: &str) -> bool {
    let bare = |word: &str| word.trim_matches([':', ',', '.']).to_lowercase();
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let previous = bare(before.split_whitespace().last().unwrap_or_default());
    let next = bare(after.split_whitespace().next().unwrap_or_default());
    let words: Vec<_> = span.split_whitespace().collect();
    let first = words.first().copied().unwrap_or_default();
    let verb = bare(before.split_whitespace().rev().nth(1).unwrap_or_default());
    if listed(BEFORE_A_RESULT, &previous) || previous == "with" && listed(WITH_A_RESULT, &verb) {
        let is_named = listed(&["command", "check", "test"], &verb) && words.len() > 1;
        return listed(PROGRAMS, first) && (listed(AFTER_A_COMMAND, &next) || is_named);
    }
    if words.len() > 1 {
        return is_command_line(&words);
    }
    let name = first.rsplit('/').next().unwrap_or_default();
    let is_meant = listed(BEFORE_A_COMMAND, &previous)
        || listed(AFTER_A_COMMAND, &next)
        || previous.is_empty() && next.is_empty();
    let is_script = name.ends_with(".sh") || first.starts_with("./") && !name.contains('.');
    let is_a_test = name.starts_with("test_") || name.is_empty();
    could_be_a_program(first)
        && (listed(PROGRAMS, first) || is_script || is_meant && !name.contains('.') && !is_a_test)
}

/// Of two words or more.
fn is_command_line(words: &[&str]) -> bool {
    let (first, second, last) = (words[0], words[1], words[words.len() - 1]);
    let is_a_test = words
        .iter()
        .any(|it| it.contains("test") || listed(&["grep", "rg"], it));
    if listed(KEYWORDS, first) || listed(SERVERS, last) && !is_a_test {
        return false;
    }
    let sets_variable = first.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_uppercase() || it == '_')
    });
    let is_shell = listed(&["!", "[", "[[", "(cd"], first)
        || first.starts_with(['"', '\'']) && first.contains('/');
    could_be_a_program(first) && !listed(&["=", "==", "!=", "->", "=>"], second)
        || sets_variable
        || is_shell
}

fn could_be_a_program(word: &str) -> bool {
    word.starts_with(|it: char| it.is_ascii_lowercase() || "./~$".contains(it))
        && word
            .chars()
            .all(|it| it.is_alphanumeric() || "_-./+~$".contains(it))
}

/// A block of commands as one command line, in which each must succeed.
fn script(block: &str) -> Option<String> {
    let joined = block.replace("\r\n", "\n").replace("\\\n", " ");
    let lines = joined.lines().map(str::trim);
    let mut lines: Vec<_> = lines
        .filter(|it| !it.is_empty() && !it.starts_with('#'))
        .collect();
    if lines.first()?.starts_with("$ ") {
        lines = lines
            .iter()
            .filter_map(|it| it.strip_prefix("$ "))
            .collect();
    }
    let is_compound = |line: &&str| {
        line.contains("<<")
            || line.contains(" #")
            || line.ends_with(['|', '&', '{'])
            || listed(&["done", "fi", "esac"], line)
    };
    is_command(lines[0], "", "").then(|| {
        if lines.len() > 1 && lines.iter().any(is_compound) {
            format!("bash -ec {}", quote(block.trim()))
        } else {
            lines.join(" && ")
        }
    })
}
