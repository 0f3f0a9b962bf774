//! The commands that a task says to check it with, and what it expects of each.

mod commands;
mod expectation;
mod prose;
mod reason;
mod verdicts;

use std::fmt;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use self::commands::{acts, names_a_program};
use self::prose::Span;
pub use self::reason::Reason;
use crate::marks::Label;

/// For one task. The rest are reported as unread.
const MOST_CHECKS: usize = 50;
/// A title with one of these is about running something.
const RUNNING_WORDS: &[&str] = &["run", "verify", "confirm", "validate", "check"];
const UNMARKED: &str = "it has no backticks to show where it ends";

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    pub commands: Vec<Check>,
    /// What the task names that could not be read as a check, each with the reason.
    pub unread: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    pub command: String,
    pub ending: Ending,
    pub outputs: Vec<Output>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    #[default]
    Succeeds,
    /// When the work is done, with this exit status if one is given.
    Fails(Option<u8>),
    /// Before the work is done, as a test does that is written first.
    FailsAtFirst,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Output {
    Has(String),
    Lacks(String),
    Nothing,
    /// Why it fails at first.
    Error(Reason),
}

/// A label with its value. Text under no label has [`Label::Other`].
pub(crate) struct Passage {
    pub label: Label,
    /// As typed, without bullets. The first is the rest of the label's own line.
    pub lines: Vec<String>,
    /// One in another language than a shell's is empty.
    pub blocks: Vec<String>,
}

impl Passage {
    pub fn new(label: Label, line: &str) -> Self {
        Self {
            label,
            lines: vec![line.to_owned()],
            blocks: Vec::new(),
        }
    }
}

pub(crate) fn read(title: &str, passages: &[Passage]) -> Checks {
    let mut checks = read_marked(title, passages);
    verdicts::expect_or_skip(&mut checks);
    if checks.commands.is_empty()
        && let Some(command) = commands::bare_in_title(title)
    {
        checks.skip(command, UNMARKED);
    }
    checks
}

/// The checks for a whole plan. They mix commands with things to try by hand, such as starting a server.
pub(crate) fn read_overall(passages: &[Passage]) -> Checks {
    let mut checks = read("", passages);
    for check in std::mem::take(&mut checks.commands) {
        if commands::is_a_check(&check.command) || commands::only_looks(&check.command) {
            checks.commands.push(check);
        } else {
            checks.skip(&check.command, "it does not read as a check");
        }
    }
    checks
}

fn read_marked(title: &str, passages: &[Passage]) -> Checks {
    let mut checks = Checks::default();
    if passages.is_empty() && !title.contains('`') {
        return checks;
    }
    let is_about_running = prose::words(title).any(|word| RUNNING_WORDS.contains(&&*word));
    checks.read_text(title, Label::Other);
    // The checks that the next `Expected:` speaks of start here.
    let mut first = 0;
    for (position, passage) in passages.iter().enumerate() {
        let before = checks.commands.len();
        if passage.label == Label::Expected {
            expectation::apply_stated(passage, title, &mut checks, first);
            first = before;
            checks.read_text(&passage.lines[1..].join("\n"), Label::Other);
            continue;
        }
        let next = passages.get(position + 1);
        let is_followed = next.is_some_and(|next| next.label == Label::Expected);
        let label = match passage.label {
            Label::Other if is_followed && !passage.blocks.is_empty() => Label::Run,
            label => label,
        };
        checks.read_text(&passage.lines.join("\n"), label);
        if label != Label::Other || is_about_running {
            for block in &passage.blocks {
                checks.read_block(block, label);
            }
        }
        if label != Label::Other {
            first = before;
        }
        if label != Label::Verification && !is_followed && expectation::is_red(title) == Some(true)
        {
            for check in &mut checks.commands[before..] {
                check.ending = Ending::FailsAtFirst;
            }
        }
    }
    checks
}

impl Checks {
    /// These, and those of the task around.
    pub(crate) fn with(self, inherited: Option<Rc<Self>>) -> Option<Rc<Self>> {
        if self.commands.is_empty() && self.unread.is_empty() {
            return inherited;
        }
        let mut all = inherited.as_deref().cloned().unwrap_or_default();
        for check in self.commands {
            if !all.commands.contains(&check) {
                all.commands.push(check);
            }
        }
        all.unread.extend(self.unread);
        Some(Rc::new(all))
    }

    fn read_text(&mut self, text: &str, label: Label) {
        let spans = prose::spans(text);
        let mut is_a_list = false;
        for (position, span) in spans.iter().enumerate() {
            let command = span.text.trim().trim_start_matches("$ ");
            let continues_list = is_a_list && prose::only_joins(span.before);
            is_a_list = false;
            if prose::is_forbidden(span) || !commands::is_command(command, span, label) {
                continue;
            }
            if label == Label::Other && !continues_list && !prose::is_asked_for(span) {
                continue;
            }
            is_a_list = true;
            if let Some(reason) = prose::doubt(span) {
                self.skip(command, reason);
                continue;
            }
            let command = match prose::directory(&spans, position) {
                Some(directory) => format!("cd {directory} && {command}"),
                None => command.to_owned(),
            };
            self.add_in_prose(command, &spans[position..], label);
        }
        if label != Label::Other {
            text.lines().for_each(|line| self.read_bare(line, label));
        }
    }

    /// A command with no backticks around it.
    fn read_bare(&mut self, line: &str, label: Label) {
        match commands::bare(line) {
            Some((command, after, true)) => {
                let mut spans = vec![Span::of(
                    command,
                    after.split('`').next().unwrap_or_default(),
                )];
                spans.extend(prose::spans(after));
                self.add_in_prose(command.to_owned(), &spans, label);
            }
            Some((command, ..)) => self.skip(command, UNMARKED),
            None => {}
        }
    }

    /// `spans` starts with the command's own.
    fn add_in_prose(&mut self, command: String, spans: &[Span], label: Label) {
        if self.add(command, label) {
            expectation::apply_following(spans, label, self);
        }
    }

    fn read_block(&mut self, block: &str, label: Label) {
        let Some((command, printed)) = commands::script(block) else {
            let first = block.lines().find(|line| !line.trim().is_empty());
            if let Some(line) =
                first.filter(|line| label == Label::Verification && !line.starts_with(['{', '[']))
            {
                self.skip(line.trim(), "it does not read as a command");
            }
            return;
        };
        if label == Label::Other && !commands::is_a_check(&command) {
            return;
        }
        if self.add(command, label) {
            expectation::apply_lines(&printed, self);
        }
    }

    /// Returns whether `command` is a check.
    fn add(&mut self, command: String, label: Label) -> bool {
        if label != Label::Verification && command.contains("git commit") {
            return false;
        }
        let too_many =
            (self.commands.len() >= MOST_CHECKS).then_some("the task has too many checks");
        if let Some(reason) = too_many.or_else(|| commands::doubt(&command, label)) {
            self.skip(&command, reason);
            return false;
        }
        self.commands.push(Check {
            command,
            ..Check::default()
        });
        true
    }

    fn skip(&mut self, what: &str, reason: &str) {
        if self.unread.len() < MOST_CHECKS {
            self.unread.push(format!("`{what:.200}`: {reason}"));
        }
    }
}

impl Check {
    /// "fail and print `usage`".
    pub fn expectation(&self) -> String {
        let ending = match self.ending {
            Ending::Succeeds => "pass".to_owned(),
            Ending::Fails(Some(code)) => format!("exit with status {code}"),
            Ending::Fails(None) => "fail".to_owned(),
            Ending::FailsAtFirst => "fail at first".to_owned(),
        };
        let outputs = self.outputs.iter().map(Output::to_string);
        let parts: Vec<_> = [ending].into_iter().chain(outputs).collect();
        parts.join(" and ")
    }
}

impl Output {
    pub fn is_met_by(&self, output: &str) -> bool {
        match self {
            Self::Has(text) => has_words(output, text),
            Self::Lacks(text) => !has_words(output, text),
            Self::Nothing => output.trim().is_empty(),
            Self::Error(reason) => reason.is_shown_by(output),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Has(text) => write!(formatter, "print `{text}`"),
            Self::Lacks(text) => write!(formatter, "not print `{text}`"),
            Self::Nothing => write!(formatter, "print nothing"),
            Self::Error(reason) => write!(formatter, "show {reason}"),
        }
    }
}

/// Spacing does not matter, but `4` is not found in `14`, `-4` or `4.5`.
fn has_words(output: &str, text: &str) -> bool {
    let spaced = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (output, text) = (
        spaced(&checkrein_base::text::printable(output)),
        spaced(text),
    );
    let is_digit = |letter: char| letter.is_ascii_digit();
    output.match_indices(&text).any(|(at, _)| {
        let (before, after) = (&output[..at], &output[at + text.len()..]);
        let joins = |left: &str, right: &str| {
            left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric)
        };
        let is_decimal =
            |left: &str, right: &str| left.ends_with(is_digit) && right.starts_with(is_digit);
        !(joins(before, &text)
            || joins(&text, after)
            || text.starts_with(is_digit) && (before == "-" || before.ends_with(" -"))
            || before
                .strip_suffix('.')
                .is_some_and(|whole| is_decimal(whole, &text))
            || after
                .strip_prefix('.')
                .is_some_and(|fraction| is_decimal(&text, fraction)))
    })
}
