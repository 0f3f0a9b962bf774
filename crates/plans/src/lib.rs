//! A project's plans: where they are, and what their tasks say.
//!
//! ```
//! let plan = checkrein_plans::Plan::parse("- [x] Parse\n- [ ] Print\n");
//! assert_eq!((plan.done(), plan.total()), (1, 2));
//! assert_eq!(plan.next_open().unwrap().title, "Print");
//! ```

mod files;
mod markdown;
mod marks;

pub use files::{PlanFile, find, find_all, progress_files};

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

/// A `### N. Title` section, or an item of a checklist.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Task {
    /// A heading's number as written: `4`, `2.1`.
    pub number: Option<String>,
    pub title: String,
    /// Counted from 1.
    pub line: usize,
    pub done: bool,
    /// A checkbox inside a section that has its own Status line. Totals leave it out.
    pub is_step: bool,
    /// A task with neither this nor `evidence` has those of the task or section around it.
    pub verification: Option<Field>,
    pub evidence: Option<Field>,
}

/// What follows a label such as `**Verification:**`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Field {
    /// As typed, since Markdown would take the stars of two globs for emphasis. Bullets are
    /// dropped. The first is the rest of the label's own line, and may be empty.
    pub lines: Vec<String>,
    /// Each backticked span.
    pub spans: Vec<String>,
    /// Each code block. One in another language than a shell's is empty.
    pub blocks: Vec<String>,
}

impl Plan {
    pub fn parse(text: &str) -> Self {
        // Text pasted from a page or a terminal looks the same as typed text, so it reads the same.
        let text = checkrein_base::text::printable(text.trim_start_matches('\u{feff}'));
        let text = text.replace('\u{a0}', " ");
        // With no blank line after these tags, Markdown takes the list that follows for HTML.
        let is_fold = |line: &str| FOLDS.iter().any(|it| line.trim_start().starts_with(it));
        let lines: Vec<_> = text
            .split('\n')
            .map(|it| if is_fold(it) { "" } else { it })
            .collect();
        markdown::parse(&lines.join("\n"))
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
        self.tasks.iter().filter(|task| !task.is_step)
    }
}

impl Task {
    /// "4. Retry failed uploads", on one line and safe to print.
    pub fn name(&self) -> String {
        let title = checkrein_base::text::one_line(&self.title);
        match &self.number {
            Some(number) => format!("{number}. {title}"),
            None => title,
        }
    }
}
