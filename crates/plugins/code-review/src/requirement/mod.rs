//! What a task asks for as evidence.

mod evidence;

use checkrein_plans::{Check, Ending, Task};
use serde::{Deserialize, Serialize};

use self::evidence::{entries, waiver};
use crate::shell_line::{can_fail, pipe_hides_failure};

const STRICT_PIPES: &str = "set -o pipefail; ";

/// With nothing in it, the project's tests are the evidence.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    pub checks: Vec<Check>,
    /// What the task names that could not be read as a check.
    pub unread: Vec<String>,
    /// Paths and globs.
    pub files: Vec<String>,
    /// What follows `Evidence: none`. Without a reason it waives nothing.
    pub waiver: Option<String>,
    /// It is a step that another step of its task checks.
    pub is_covered: bool,
}

impl Requirement {
    pub fn of(task: &Task) -> Self {
        let stated = task.checks.as_deref().cloned().unwrap_or_default();
        let mut requirement = Self {
            checks: stated.commands.into_iter().map(with_its_status).collect(),
            unread: stated.unread,
            is_covered: task.is_covered,
            ..Self::default()
        };
        let lines = task.evidence.as_deref().map_or(&[][..], Vec::as_slice);
        let lines = match lines {
            [first, rest @ ..] if first.is_empty() => rest,
            // A list that was wrapped goes on after a comma.
            _ => {
                let wrapped = lines.iter().take_while(|line| line.ends_with(',')).count();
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
        self.checks.is_empty() && self.files.is_empty() && self.waived().is_none()
    }

    /// What `self` gives up of `old`, in words for the person.
    pub fn weakens(&self, old: &Self) -> Option<String> {
        if old.waived().is_some() {
            return None;
        }
        if self.waiver.is_some() && self.waiver != old.waiver {
            return Some("would need no evidence".into());
        }
        let is_kept = |old: &Check| {
            self.checks.iter().any(|new| {
                (&new.command, new.ending) == (&old.command, old.ending)
                    && old
                        .outputs
                        .iter()
                        .all(|output| new.outputs.contains(output))
            })
        };
        if let Some(check) = old.checks.iter().find(|check| !is_kept(check)) {
            let (command, expectation) = (&check.command, check.expectation());
            return Some(format!("would no longer need `{command}` to {expectation}"));
        }
        if let Some(file) = old.files.iter().find(|file| !self.files.contains(file)) {
            return Some(format!("would no longer need {file} to be read"));
        }

        let needs_the_tests =
            |requirement: &Self| requirement.is_unstated() && !requirement.is_covered;
        let proves = |check: &Check| check.ending == Ending::Succeeds && can_fail(&check.command);
        (needs_the_tests(old) && !needs_the_tests(self) && !self.checks.iter().any(proves))
            .then(|| "would no longer need the tests, or any check, to pass".into())
    }
}

/// As a plan words it, `pytest | tail` would succeed whatever the tests did.
fn with_its_status(mut check: Check) -> Check {
    let strict = format!("{STRICT_PIPES}{}", check.command);
    if check.command.contains('|') && pipe_hides_failure(&check.command, &strict) {
        check.command = strict;
    }
    check
}

/// A check's command as the plan has it.
pub fn as_written(command: &str) -> &str {
    command.strip_prefix(STRICT_PIPES).unwrap_or(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(field: &str) -> Requirement {
        Requirement::of(&checkrein_plans::Plan::parse(&format!("### 1. A\n{field}\n")).tasks[0])
    }

    #[test]
    fn a_pipe_never_hides_the_failure_of_a_check() {
        for (command, is_strict) in [
            ("make a | tail", true),
            ("unset A && make a 2>&1 | tail -5", true),
            ("make a | tail && make b", true),
            ("make a | grep -q usage", false),
            ("make a || make b", false),
        ] {
            let asked = &of(&format!("**Verify:** `{command}`")).checks[0].command;
            assert_eq!(asked != command, is_strict, "{asked}");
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
    }
}
