//! What a task asks for as evidence.

mod evidence;
mod verification;

use checkrein_plans::Task;
use serde::{Deserialize, Serialize};

use self::evidence::{entries, waiver};
use self::verification::commands;
use crate::shell_line::can_fail;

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
            // A list that was wrapped goes on after a comma.
            _ => {
                let wrapped = lines.iter().take_while(|it| it.ends_with(',')).count();
                &lines[..lines.len().min(wrapped + 1)]
            }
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
                "`grep -q new a.py` succeeds with no output",
                &["grep -q new a.py"],
            ),
            ("`grep new a.py` matches, no duplicates", &["grep new a.py"]),
            ("`rg old` should not return any matches", &["! rg old"]),
            ("`rg old` → 0 hits", &["! rg old"]),
            ("`grep -c TODO a.py` returns 0", &["! grep -c TODO a.py"]),
            ("`python a.py --bad` exits with code 2", &[]),
            (
                "`make a` exits 0, and `make b` fails with a usage error",
                &["make a"],
            ),
            ("\n```Bash title=run\nmake e2e\n```", &["make e2e"]),
            ("the command is `make check`", &["make check"]),
            (
                "`pytest` fails with `connection refused` at first",
                &["pytest"],
            ),
            ("`grep -r old src` returns nothing", &["! grep -r old src"]),
            ("\n```python\nassert a.x == 1\n```", &[]),
            (
                "\n- **Unit:** `pytest`\n- **Whole:** `make e2e`",
                &["pytest", "make e2e"],
            ),
            ("`pytest`\n- **Notes:** not `make e2e`", &["pytest"]),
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
            (
                "CI/CD is green on Node.js v1.2.3, see https://example.com/a.html",
                &[],
            ),
            (
                "a.py,\ntests/test_a.py\nnot.this",
                &["a.py", "tests/test_a.py"],
            ),
            ("`pytest -q` passes", &[]),
            ("12/12 passed in 0.01s, clean, e.g. in CI", &[]),
            ("None of logs/*.txt shows errors", &["logs/*.txt"]),
        ] {
            assert_eq!(of(&format!("**Evidence:** {text}")).files, files, "{text}");
        }
        for text in [
            "none — only prose", "`None` (only prose)", "NONE: only prose.",
        ] {
            assert_eq!(
                of(&format!("**Evidence:** {text}")).waived(),
                Some("only prose")
            );
        }
        for text in ["none.", "none yet", "None (TBD)", "none so far"] {
            assert!(of(&format!("**Evidence:** {text}")).is_unstated(), "{text}");
        }
        for text in [
            "**Evidence:** `npm run dev` shows it",
            "**Evidence** suggests src/a.py",
        ] {
            assert!(of(text).is_unstated(), "{text}");
        }
        assert_eq!(of("**Verification** `make a`").commands, ["make a"]);
    }
}
