//! What the tests showed, in words for the model and for the person.

use checkrein_base::text;

use super::failures;

const OUTPUT_LIMIT: usize = 6_000;
const ON_OLD_FAILURES: &str = "If mending that is part of what you were asked, do so. If not, change nothing more and tell the user.";
const ON_NEW_FAILURES: &str = "Fix the cause. The tests run again when you finish.";

#[derive(Default)]
pub struct Findings {
    pub red: Vec<Red>,
    pub passed: Vec<String>,
    /// In words for the person.
    pub trouble: Vec<String>,
}

pub struct Red {
    /// The command, and where it ran.
    pub name: String,
    /// `None` when the agent has been shown this very run.
    pub output: Option<String>,
    pub failures: Vec<String>,
    /// What failed before the turn, if anything is known to have.
    pub before: Option<Vec<String>>,
}

impl Findings {
    pub fn has_news(&self) -> bool {
        self.red.iter().any(|red| red.output.is_some())
    }

    pub fn for_model(&self) -> String {
        let limit = OUTPUT_LIMIT / self.red.len().max(1);
        let mut parts = vec!["This turn changed the files, and the tests fail.".to_owned()];
        for red in &self.red {
            parts.push(red.summary());
            parts.extend(red.output.iter().map(|it| failures::excerpt(it, limit)));
        }
        parts.push(if self.red.iter().all(Red::is_all_old) {
            ON_OLD_FAILURES.into()
        } else {
            ON_NEW_FAILURES.into()
        });
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    pub fn for_user(&self) -> impl Iterator<Item = String> {
        self.red
            .iter()
            .map(|red| format!("the tests are still red. {}", red.summary()))
    }
}

impl Red {
    /// The old failures, and the new.
    fn apart(&self) -> (Vec<&String>, Vec<&String>) {
        self.failures
            .iter()
            .partition(|name| self.before.as_ref().is_some_and(|it| it.contains(name)))
    }

    fn is_all_old(&self) -> bool {
        let (old, new) = self.apart();
        new.is_empty()
            && self
                .before
                .as_ref()
                .is_some_and(|it| it.is_empty() || !old.is_empty())
    }

    fn summary(&self) -> String {
        let (old, new) = self.apart();
        let mut lines = vec![format!("{} failed.", self.name)];
        let list = |names: Vec<&String>| text::list(names.iter().map(|it| format!("{it:.120}")), 8);
        if !new.is_empty() {
            let label = if old.is_empty() {
                "Failing"
            } else {
                "New in this turn"
            };
            lines.push(format!("{label}: {}", list(new)));
        }
        if !old.is_empty() {
            lines.push(format!("Already failing before this turn: {}", list(old)));
        } else if self.is_all_old() {
            lines.push("It was already failing before this turn.".into());
        }
        lines.join("\n")
    }
}
