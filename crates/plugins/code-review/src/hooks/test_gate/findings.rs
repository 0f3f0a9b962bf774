//! What the tests showed, in words for the model and for the person.

use checkrein_base::text;

use super::excerpt::excerpt;
use super::untested::Untested;
use crate::ledger::Run;

const OUTPUT_LIMIT: usize = 6_000;
const ON_OLD_FAILURES: &str = "If mending that is part of what you were asked, do so. If not, change nothing more and tell the user.";
const ON_NEW_FAILURES: &str = "Fix the cause. The tests run again when you finish.";
const ON_A_COMMIT: &str = "If committing is part of what you were asked, commit what is missing. \
    If not, change nothing more and tell the user that the commit fails without it.";

#[derive(Default)]
pub struct Findings {
    pub red: Vec<Red>,
    /// Those that the agent has yet to hear of.
    pub red_commits: Vec<RedCommit>,
    pub passed: Vec<String>,
    /// In words for the person.
    pub trouble: Vec<String>,
    pub untested: Untested,
}

pub struct Red {
    /// The command, and where it ran.
    pub name: String,
    /// `None` when the agent has been shown this very run.
    pub output: Option<String>,
    pub run: Run,
    /// The same tests on the files from before the turn, if they are known.
    pub before: Option<Run>,
}

pub struct RedCommit {
    pub red: Red,
    /// The files whose changes it lacks.
    pub left_out: String,
}

impl Findings {
    /// The reasons to send the agent back.
    pub fn for_model(&self) -> Vec<String> {
        let has_news = self.red.iter().any(|red| red.output.is_some());
        let mut reasons = Vec::from_iter(has_news.then(|| self.on_the_files()));
        for RedCommit { red, left_out } in &self.red_commits {
            let mut parts = vec![format!(
                "What this turn committed fails the tests. The changes to {left_out} are not committed."
            )];
            parts.extend(red.details(OUTPUT_LIMIT / self.red_commits.len()));
            parts.push(ON_A_COMMIT.into());
            reasons.push(parts.join("\n\n"));
        }
        reasons
    }

    fn on_the_files(&self) -> String {
        let limit = OUTPUT_LIMIT / self.red.len().max(1);
        let mut parts = vec!["This turn changed the files, and the tests fail.".to_owned()];
        parts.extend(self.red.iter().flat_map(|red| red.details(limit)));
        let are_all_old = self.red.iter().all(Red::is_all_old);
        parts.push(
            if are_all_old {
                ON_OLD_FAILURES
            } else {
                ON_NEW_FAILURES
            }
            .into(),
        );
        parts.join("\n\n")
    }

    /// One line for each suite and commit.
    pub fn for_user(&self) -> impl Iterator<Item = String> {
        let line = |red: &Red| format!("the tests are still red. {}", red.summary().join(" "));
        let commits = self.untested.commits.iter();
        let commits =
            commits.map(|commit| format!("the tests are red in a commit: {}", commit.cause));
        self.red.iter().map(line).chain(commits)
    }
}

impl Red {
    /// Whether everything that fails is shown to have failed before the turn, in the same way.
    pub fn is_all_old(&self) -> bool {
        let (now, Some(before)) = (&self.run, &self.before) else {
            return false;
        };
        let mut names = now.failures.iter().chain(&now.broken).peekable();
        let failed = |run: &Run| run.counts.map(|counts| counts.failed);
        self.reads_the_same()
            || names.peek().is_some()
                && names.all(|name| self.is_old(name))
                && failed(now) <= failed(before)
    }

    fn reads_the_same(&self) -> bool {
        let cause = &self.run.whole_cause;
        !cause.is_empty()
            && self
                .before
                .as_ref()
                .is_some_and(|before| before.whole_cause == *cause)
    }

    /// A name alone is no proof: a copy lacks things, and a test can fail there for that reason.
    fn is_old(&self, name: &String) -> bool {
        let earlier = self
            .before
            .as_ref()
            .and_then(|before| before.causes.get(name));
        self.reads_the_same() || earlier.is_some() && earlier == self.run.causes.get(name)
    }

    /// Its summary, and up to `limit` of its output.
    fn details(&self, limit: usize) -> Vec<String> {
        let mut parts = vec![self.summary().join("\n")];
        parts.extend(self.output.iter().map(|output| excerpt(output, limit)));
        parts.retain(|part| !part.is_empty());
        parts
    }

    pub fn summary(&self) -> Vec<String> {
        let counts = self.run.counts.filter(|counts| counts.failed > 0);
        let counts = counts
            .map(|counts| format!(" ({counts})"))
            .unwrap_or_default();
        let mut lines = vec![format!("{} failed{counts}.", self.name)];
        let (mut old, new): (Vec<_>, Vec<_>) =
            self.run.failures.iter().partition(|name| self.is_old(name));
        let (old_broken, broken): (Vec<_>, Vec<_>) =
            self.run.broken.iter().partition(|name| self.is_old(name));
        old.extend(old_broken);
        let failing = if old.is_empty() {
            "Failing"
        } else {
            "New in this turn"
        };
        for (label, names) in [
            (failing, &new),
            ("Does not build or load", &broken),
            ("Already failing before this turn", &old),
        ] {
            if !names.is_empty() {
                lines.push(format!(
                    "{label}: {}",
                    text::list(names.iter().map(|name| format!("{name:.120}")), 8)
                ));
            }
        }
        if old.is_empty() && self.is_all_old() {
            lines.push("It was already failing before this turn.".into());
            if self.run.counts.is_none() {
                lines.push("It shows no test results, so that failure may hide others.".into());
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use checkrein_tooling::TestReport;

    use super::*;

    fn told(before: &str, now: &str) -> String {
        let run = |output| {
            Run::new(
                String::new(),
                "",
                Path::new(""),
                false,
                &TestReport::read(output),
            )
        };
        let red = Red {
            name: "It".into(),
            output: None,
            run: run(now),
            before: Some(run(before)),
        };
        format!("{} All old: {}", red.summary().join(" "), red.is_all_old())
    }

    #[test]
    fn an_old_failure_does_not_excuse_a_new_one() {
        let go = "--- FAIL: TestOld (0.01s)\n    a_test.go:4: no\nFAIL\nFAIL\tcalc/a\t0.1s\n";
        insta::assert_snapshot!(told(go, &go.replace("0.01", "0.05")), @"It failed. Already failing before this turn: TestOld All old: true");
        insta::assert_snapshot!(told(go, &format!("FAIL\tcalc/b [build failed]\n{go}")), @"It failed. Does not build or load: calc/b Already failing before this turn: TestOld All old: false");
        let jest = "FAIL a.test.js\n  ● sum › old\n    Expected: 2\n";
        insta::assert_snapshot!(told(jest, &format!("{jest}  ● top level\n    Expected: 3\n")), @"It failed. New in this turn: top level Already failing before this turn: sum › old All old: false");
        let unparsed = "FAIL b.test.js\n  ● Test suite failed to run\n    SyntaxError\n";
        insta::assert_snapshot!(told(jest, &format!("{jest}{unparsed}")), @"It failed. Does not build or load: b.test.js Already failing before this turn: sum › old All old: false");
    }

    #[test]
    fn a_test_that_failed_for_another_reason_is_not_old() {
        let failed = |why| format!("FAILED a.py::test_a - {why}\n1 failed in 0.1s");
        insta::assert_snapshot!(told(&failed("FileNotFoundError"), &failed("assert 6 == 4")), @"It failed (0 passed, 1 failed). Failing: a.py::test_a All old: false");
        insta::assert_snapshot!(told("got 5", "got 6"), @"It failed. All old: false");
        insta::assert_snapshot!(told("", ""), @"It failed. All old: false");
    }
}
