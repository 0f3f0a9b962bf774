//! A project's plans: where they are, and what their tasks say.
//!
//! ```
//! let plan = checkrein_plans::Plan::parse("- [x] Parse\n- [ ] Print\n");
//! assert_eq!((plan.done(), plan.total()), (1, 2));
//! assert_eq!(plan.next_open().unwrap().title, "Print");
//! ```

mod checks;
mod current;
mod files;
mod markdown;
mod marks;
mod outline;
mod settings;
mod table;
mod xml;

use std::rc::Rc;

pub use checks::{Check, Checks, Ending, Output, Reason, acts, names_a_program};
pub use current::{by_relevance, current};
pub use files::{LAYOUTS, Layout, PlanFile, find, matching, pattern, progress_files};
pub use settings::{TRACKER, TrackerSettings};

const FOLDS: &[&str] = &["<details", "<summary", "</details"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Plan {
    /// The first top-level heading.
    pub title: Option<String>,
    /// The plan's own Status line, in lower case: `planning`, `in-progress` or `done`.
    pub status: Option<String>,
    /// In the order of the file, steps included.
    pub tasks: Vec<Task>,
}

/// A numbered section, an item of a checklist, a row of a table or a `<task>` element.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Task {
    /// As the plan numbers it: `4`, `2.1`, `T007`. Step 2 of task 4 is `4.2`.
    pub number: Option<String>,
    pub title: String,
    /// The title with its number and marks, for a checkbox or a heading such as `Phase 2: Ship`.
    /// It tells tasks apart that have the same title.
    pub written: Option<String>,
    /// Counted from 1.
    pub line: usize,
    pub done: bool,
    /// A checkbox inside a section that has its own Status line. Totals leave it out.
    pub is_step: bool,
    /// Marked `[ ]*`. Totals leave it out until it is done.
    pub is_optional: bool,
    /// A "Step" with no check, in a task whose other steps have one.
    pub is_covered: bool,
    /// A task that states neither checks nor evidence shares those of the task or section around it.
    pub checks: Option<Rc<Checks>>,
    /// What follows `**Evidence:**`, as typed and without bullets. The first line is the rest of the
    /// label's own, and may be empty.
    pub evidence: Option<Rc<Vec<String>>>,
}

impl Plan {
    pub fn parse(text: &str) -> Self {
        // Text pasted from a page or a terminal looks the same as typed text, so it reads the same.
        let text = checkrein_base::text::printable(text.trim_start_matches('\u{feff}'));
        let text = text
            .replace(['\u{a0}', '\u{202f}'], " ")
            .replace(['\u{200b}', '\u{feff}'], "");
        if let Some(plan) = xml::parse(&text) {
            return plan;
        }
        // With no blank line after these tags, Markdown takes the list that follows for HTML.
        let is_fold = |line: &str| FOLDS.iter().any(|tag| line.trim_start().starts_with(tag));
        let lines: Vec<_> = text
            .split('\n')
            .map(|line| if is_fold(line) { "" } else { line })
            .collect();
        markdown::parse(&lines.join("\n"))
    }

    /// With every task done, if `is_finished`.
    #[must_use]
    pub fn finished_if(mut self, is_finished: bool) -> Self {
        for task in &mut self.tasks {
            task.done |= is_finished;
        }
        self
    }

    pub fn total(&self) -> usize {
        self.counted().count()
    }

    pub fn done(&self) -> usize {
        self.counted().filter(|task| task.done).count()
    }

    pub fn next_open(&self) -> Option<&Task> {
        self.counted().find(|task| !task.done)
    }

    fn counted(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.is_counted())
    }
}

/// "4. Retry", "2.1 Retry" or "T007 Retry". `number` may be empty.
pub fn numbered(number: &str, title: &str) -> String {
    match number.parse::<u64>() {
        _ if number.is_empty() => title.to_owned(),
        Ok(_) => format!("{number}. {title}"),
        Err(_) => format!("{number} {title}"),
    }
}

impl Task {
    /// "4. Retry failed uploads", on one line and safe to print.
    pub fn name(&self) -> String {
        let title = checkrein_base::text::one_line(&self.title);
        numbered(self.number.as_deref().unwrap_or_default(), &title)
    }

    /// Whether it is one of the plan's total.
    pub fn is_counted(&self) -> bool {
        !self.is_step && (self.done || !self.is_optional)
    }
}
