//! What a task asks for as evidence.

use checkrein_plans::{Field, Task};
use serde::{Deserialize, Serialize};

use crate::listed;
use crate::shell_line::can_fail;

/// Programs that are commands wherever a plan names them.
const PROGRAMS: &str = "pytest tox nox mypy pyright ruff flake8 pylint python python3 uv poetry cargo go npm npx pnpm \
    yarn bun deno node jest vitest mocha tsc eslint make just rake rspec bundle mvn gradle dotnet mix swift ctest \
    cmake phpunit composer docker curl grep rg git sh bash shellcheck";
/// After one of these, a span is something to expect.
const BEFORE_A_RESULT: &str = "prints print printing outputs output returns return returning shows show says say \
    contains contain containing includes reports gives equals raises logs reads displays expect expects expected \
    expecting is be message error line text string header the a an → -> =>";
/// A span that starts with one of these is code, and one that ends with one of those never exits.
const KEYWORDS: &str =
    "def fn func function class struct enum import from const let var pub use async return raise";
const SERVERS: &str = "dev start serve server runserver watch --watch --reload";
/// Written where no evidence has been chosen yet.
const PLACEHOLDERS: &str = "n/a tbd todo";
const BEFORE_A_COMMAND: &str = "run runs running execute rerun";
const AFTER_A_COMMAND: &str = "passes pass succeeds succeed exits";

/// With nothing in it, the project's tests are the evidence.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    pub commands: Vec<String>,
    /// Paths and globs.
    pub files: Vec<String>,
    /// What follows `Evidence: none`. Without a reason it waives nothing.
    pub waiver: Option<String>,
}

impl Requirement {
    pub fn of(task: &Task) -> Self {
        let mut requirement = Self {
            commands: task.verification.as_ref().map(commands).unwrap_or_default(),
            ..Self::default()
        };
        let lines = task.evidence.as_ref().map_or(&[][..], |it| &it.lines);
        let lines = match lines {
            [first, rest @ ..] if first.is_empty() => rest,
            _ => &lines[..lines.len().min(1)],
        };
        for line in lines {
            match waiver(line) {
                Some(reason) => requirement.waiver = Some(reason.to_owned()),
                None => requirement.files.extend(entries(line)),
            }
        }
        requirement
    }

    /// Why no evidence is needed, if none is.
    pub fn waived(&self) -> Option<&str> {
        self.waiver.as_deref().filter(|reason| !reason.is_empty())
    }

    pub fn is_unstated(&self) -> bool {
        self.commands.is_empty() && self.files.is_empty() && self.waived().is_none()
    }

    /// What `self` gives up of `old`, in words for the person.
    pub fn weakens(&self, old: &Self) -> Option<String> {
        if old.waived().is_some() {
            return None;
        }
        if self.waiver.is_some() && self.waiver != old.waiver {
            return Some("would need no evidence".into());
        }
        if let Some(command) = old.commands.iter().find(|it| !self.commands.contains(it)) {
            return Some(format!("would no longer need `{command}` to pass"));
        }
        if let Some(file) = old.files.iter().find(|it| !self.files.contains(it)) {
            return Some(format!("would no longer need {file} to be read"));
        }

        (old.is_unstated() && !self.is_unstated() && !self.commands.iter().any(|it| can_fail(it)))
            .then(|| "would no longer need the tests, or any check, to pass".into())
    }
}

fn waiver(line: &str) -> Option<&str> {
    let marks = ['`', '*', '_'];
    let (word, rest) = line.trim_start_matches(marks).split_at_checked(4)?;
    let rest = rest.trim_start_matches(marks);
    // `none.txt` and `none-found.log` are files.
    let mut after = rest.chars();
    let is_a_name = match after.next() {
        Some('.' | '-' | '/') => after.next().is_some_and(char::is_alphanumeric),
        other => other.is_some_and(char::is_alphanumeric),
    };
    let reason = rest.trim_matches(|it: char| !it.is_alphanumeric());
    (word.eq_ignore_ascii_case("none") && !is_a_name).then_some(reason)
}

fn entries(line: &str) -> Vec<String> {
    let mut entries = Vec::new();
    // Every other piece is in backticks, where a name may hold spaces.
    for (position, piece) in line.split('`').enumerate() {
        if position % 2 == 1 {
            let names = piece.split(", ").map(str::trim);
            entries.extend(names.filter(|it| !it.is_empty()).map(str::to_owned));
            continue;
        }
        for group in piece.split([',', ';']) {
            let is_remark = |word: &&str| listed("— – - --", word) || word.starts_with(['(', '—']);
            let words: Vec<_> = group
                .split_whitespace()
                .take_while(|it| !is_remark(it))
                .collect();
            // A bare word is a file's name only on its own. Among others it is prose.
            let is_alone = words.len() == 1 && (piece.contains(',') || !line.contains('`'));
            entries.extend(words.iter().filter_map(|word| path(word, is_alone)));
            if group.split_whitespace().any(|it| is_remark(&it)) {
                return entries;
            }
        }
    }
    entries
}

fn path(word: &str, is_alone: bool) -> Option<String> {
    // A Markdown link names its target.
    let target = word
        .split_once("](")
        .map(|it| it.1.trim_end_matches([')', '.']));
    let name = target.unwrap_or(word).trim_end_matches('.');
    let is_path = is_alone
        || name.contains(['.', '/', '*'])
        || listed("Makefile Dockerfile LICENSE README", name);
    (is_path && !name.is_empty() && !listed(PLACEHOLDERS, &name.to_lowercase()))
        .then(|| name.replace("\\_", "_").replace("\\*", "*"))
}

fn commands(field: &Field) -> Vec<String> {
    let text = field.lines.join("\n");
    let (mut commands, mut rest) = (Vec::new(), text.as_str());
    for span in &field.spans {
        let (before, after) = rest.split_once(&format!("`{span}`")).unwrap_or(("", rest));
        rest = after;
        let command = span.trim().trim_start_matches("$ ");
        if is_command(command, before, after) {
            commands.push(with_its_status(command));
        }
    }
    commands.extend(
        field
            .blocks
            .iter()
            .filter_map(|block| script(block))
            .map(|it| with_its_status(&it)),
    );
    commands
}

/// As a plan words it, `pytest | tail` would succeed whatever the tests did.
fn with_its_status(command: &str) -> String {
    let strict = format!("set -o pipefail; {command}");
    match command.contains('|') && !can_fail(command) && can_fail(&strict) {
        true => strict,
        false => command.to_owned(),
    }
}

/// Plans also put files, functions and expected output in backticks.
fn is_command(span: &str, before: &str, after: &str) -> bool {
    let bare = |word: &str| word.trim_matches([':', ',', '.']).to_lowercase();
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let previous = bare(before.split_whitespace().last().unwrap_or_default());
    let next = bare(after.split_whitespace().next().unwrap_or_default());
    let mut words = span.split_whitespace();
    let (first, second) = (words.next().unwrap_or_default(), words.next());
    if listed(BEFORE_A_RESULT, &previous) {
        return listed(PROGRAMS, first) && listed(AFTER_A_COMMAND, &next);
    }
    let is_name = |it: char| it.is_alphanumeric() || "_-./+~$".contains(it);
    let is_program = first.chars().all(is_name)
        && first.starts_with(|it: char| it.is_ascii_lowercase() || "./~$".contains(it));
    if let Some(second) = second {
        let last = words.last().unwrap_or(second);
        let is_a_test = span
            .split_whitespace()
            .any(|it| it.contains("test") || listed("grep rg", it));
        if listed(KEYWORDS, first) || listed(SERVERS, last) && !is_a_test {
            return false;
        }
        let sets_variable = first.split_once('=').is_some_and(|(name, _)| {
            !name.is_empty() && name.chars().all(|it| it.is_ascii_uppercase() || it == '_')
        });
        let is_shell =
            listed("! [ [[ (cd", first) || first.starts_with(['"', '\'']) && first.contains('/');
        return is_program && !listed("= == != -> =>", second) || sets_variable || is_shell;
    }
    let name = first.rsplit('/').next().unwrap_or_default();
    let is_meant = listed(BEFORE_A_COMMAND, &previous)
        || listed(AFTER_A_COMMAND, &next)
        || previous.is_empty() && next.is_empty();
    let is_script = name.ends_with(".sh") || first.starts_with("./") && !name.contains('.');
    let is_a_test = name.starts_with("test_") || name.is_empty();
    is_program
        && (listed(PROGRAMS, first) || is_script || is_meant && !name.contains('.') && !is_a_test)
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
            || listed("done fi esac", line)
    };
    is_command(lines[0], "", "").then(|| match lines.len() > 1 && lines.iter().any(is_compound) {
        true => format!("bash -ec {}", crate::quote(block.trim())),
        false => lines.join(" && "),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(field: &str) -> Requirement {
        Requirement::of(&checkrein_plans::Plan::parse(&format!("### 1. A\n{field}\n")).tasks[0])
    }

    #[test]
    fn commands_are_told_from_other_backticks() {
        for (text, commands) in [
            ("`pytest -q` prints `3 passed`", &["pytest -q"][..]),
            ("`./greet` prints `hello world`", &["./greet"]),
            (
                "`make` and `mytool check --all`",
                &["make", "mytool check --all"],
            ),
            (
                "run `scripts/check`; `retry()` returns `None`",
                &["scripts/check"],
            ),
            ("`tests/test_a.py` passes, as does `test_b`", &[]),
            ("`test_retry` passes", &[]),
            (
                "`def take` exists; with `npm run dev` up, `cargo test server`",
                &["cargo test server"],
            ),
            ("the `id` field, `x == 1`, `--force` and `GET /health`", &[]),
            (
                "`CI=1 npm test`, `! grep -r TODO src`",
                &["CI=1 npm test", "! grep -r TODO src"],
            ),
            ("``test `id -u` = 0``", &["test `id -u` = 0"]),
            (
                "\n```sh\n# all\ncd web\nnpm \\\ntest\n```",
                &["cd web && npm  test"],
            ),
            (
                "\n```\n$ make check\nall good\n```\n```json\n{\"a\": 1}\n```",
                &["make check"],
            ),
        ] {
            assert_eq!(
                of(&format!("**Verification:** {text}")).commands,
                commands,
                "{text}"
            );
        }
    }

    #[test]
    fn evidence_is_a_list_of_files_or_a_waiver() {
        for (text, files) in [
            (
                "a_test.go, logs/*.txt,b — why, and c",
                &["a_test.go", "logs/*.txt", "b"][..],
            ),
            (
                "`my notes.md` and [log](out/run.log).",
                &["my notes.md", "out/run.log"],
            ),
            ("\n- a.txt - first\n- b.txt (second)", &["a.txt", "b.txt"]),
            ("none.txt\nnot this", &["none.txt"]),
            ("see a.log b.log for the run", &["a.log", "b.log"]),
            ("a screenshot of the page", &[]),
            ("N/A", &[]),
        ] {
            assert_eq!(of(&format!("**Evidence:** {text}")).files, files, "{text}");
        }
        for text in [
            "none — only prose",
            "`None` (only prose)",
            "NONE: only prose.",
        ] {
            assert_eq!(
                of(&format!("**Evidence:** {text}")).waived(),
                Some("only prose")
            );
        }
        assert!(of("**Evidence:** none.").is_unstated());
    }
}
