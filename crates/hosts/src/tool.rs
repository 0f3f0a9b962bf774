//! A tool call, in words that belong to no host.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use checkrein_base::Language;
use serde_json::Value;

use crate::ToolKind;

#[derive(Debug, Clone)]
pub struct Call {
    pub id: String,
    /// The host's name for the tool, for messages and for users' own rules.
    pub name: String,
    /// The host's arguments, for the same purposes.
    pub input: Value,
    pub tool: Tool,
}

/// A call, and the text that the model got back.
#[derive(Debug, Clone)]
pub struct AnsweredCall {
    /// Its input is without the model's own remarks on it.
    pub call: Call,
    pub output: String,
    /// It is one of the host's own ways to wait for background work.
    pub waits: bool,
}

impl Call {
    /// Every way in which a shell could read it. There is none unless it is a [`Tool::Shell`].
    pub fn shell_lines(&self) -> Vec<(&str, Language)> {
        let Tool::Shell {
            command,
            other_reading,
            language,
            ..
        } = &self.tool
        else {
            return Vec::new();
        };
        let lines = [command].into_iter().chain(other_reading);
        lines.map(|line| (line.as_str(), *language)).collect()
    }

    /// What the person is asked, when the host wants their permission for it.
    pub(crate) fn as_request(&self) -> String {
        if matches!(self.tool, Tool::Other) {
            return format!("Permission for: {} {}", self.name, self.input);
        }
        format!("Permission for: {}", self.summary())
    }

    /// The command, or the tool with what it is used on.
    pub fn summary(&self) -> String {
        let subject = match &self.tool {
            Tool::Shell { command, .. } => return command.clone(),
            Tool::Read { path } => path.display().to_string(),
            Tool::Files(changes) => {
                let paths = changes
                    .iter()
                    .map(|change| change.path.display().to_string());
                paths.collect::<Vec<_>>().join(" ")
            }
            Tool::Agent { kind, .. } => kind.clone(),
            Tool::Skill { name, .. } => name.clone(),
            Tool::RemoveWorktree { .. } | Tool::TaskList { .. } | Tool::Other => String::new(),
        };
        format!("{} {subject}", self.name).trim_end().to_owned()
    }
}

/// Paths are absolute whenever the host named a directory to resolve them against.
#[derive(Debug, Clone)]
pub enum Tool {
    Shell {
        command: String,
        language: Language,
        /// What the command would be if the host did not encode it twice, where that is unclear.
        other_reading: Option<String>,
        background: bool,
    },
    Read {
        path: PathBuf,
    },
    /// One call may change many files, as a patch does.
    Files(Vec<FileChange>),
    /// Removes the worktree that the call is made in, and its branch.
    RemoveWorktree {
        /// Even if it holds uncommitted files or unmerged commits.
        discards_work: bool,
    },
    Agent {
        kind: String,
        prompt: String,
        /// It gets a worktree of its own.
        isolated: bool,
    },
    Skill {
        name: String,
        arguments: String,
    },
    /// A change to the list of tasks that the host keeps for the agent.
    TaskList {
        items: Vec<ListedTask>,
        /// Any item that is not here has left the list.
        whole: bool,
    },
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: PathBuf,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    /// Makes the file, or replaces all of it.
    Write {
        content: String,
    },
    Append {
        content: String,
    },
    Edit {
        /// Empty when the change is not a replacement of text, as in a notebook.
        replacements: Vec<Replacement>,
    },
    /// Replaces any file at `to`.
    Move {
        to: PathBuf,
        replacements: Vec<Replacement>,
    },
    Delete,
}

/// What a call leaves as it was is `None`.
#[derive(Debug, Clone)]
pub struct ListedTask {
    /// A new item's is empty until the call has returned.
    pub id: String,
    pub title: Option<String>,
    pub in_progress: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
}

#[derive(Debug, Clone, Default)]
pub struct ToolResult {
    pub status: Status,
    /// Of a command that failed, where the host says it.
    pub exit_code: Option<i32>,
    pub output: String,
    /// From its start until this report, which for a slow command may come well after its end.
    pub duration: Option<Duration>,
    pub lines_read: Option<LinesRead>,
    /// The text that the model gets, from a host that does not say which lines of a file were read.
    pub shown: Option<String>,
    /// The subagent that an [`Tool::Agent`] call started.
    pub agent_id: Option<String>,
    /// The whole result in the host's own shape, where the host takes another in its place.
    pub response: Value,
}

impl ToolResult {
    pub(crate) fn of_exit(code: i32) -> Self {
        Self {
            status: if code == 0 {
                Status::Succeeded
            } else {
                Status::Failed
            },
            exit_code: (code != 0).then_some(code),
            ..Self::default()
        }
    }

    /// The result with each of its texts passed through `rewrite`, for [`Outcome::output`](crate::Outcome::output).
    /// `None` if that changes none.
    pub fn rewritten(&self, rewrite: &dyn Fn(&str) -> Cow<str>) -> Option<Value> {
        fn walk(value: &mut Value, rewrite: &dyn Fn(&str) -> Cow<str>) -> bool {
            match value {
                Value::String(text) => match rewrite(text) {
                    Cow::Owned(new) => std::mem::replace(text, new) != *text,
                    Cow::Borrowed(_) => false,
                },
                Value::Array(items) => items
                    .iter_mut()
                    .fold(false, |changed, item| walk(item, rewrite) | changed),
                Value::Object(members) => {
                    // An image or a document is no text, whatever it seems to spell.
                    let is_encoded = ["base64", "mimeType", "media_type"]
                        .iter()
                        .any(|key| members.contains_key(*key))
                        && !members.contains_key("text");
                    !is_encoded
                        && members
                            .values_mut()
                            .fold(false, |changed, member| walk(member, rewrite) | changed)
                }
                _ => false,
            }
        }
        let mut response = self.response.clone();
        walk(&mut response, rewrite).then_some(response)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    Succeeded,
    /// The call worked, but its command exited non-zero in a way that the host excuses, as `grep` does.
    Excused,
    Failed,
    /// Still running in the background.
    Running,
    #[default]
    Unreported,
}

#[derive(Debug, Clone)]
pub struct LinesRead {
    /// Counted from 1.
    pub lines: RangeInclusive<u64>,
    pub total: u64,
}

impl Tool {
    pub(crate) fn file(path: PathBuf, action: Action) -> Self {
        Self::Files(vec![FileChange { path, action }])
    }

    pub fn kind(&self) -> ToolKind {
        match self {
            Self::Shell { .. } => ToolKind::Shell,
            Self::Read { .. } => ToolKind::Read,
            Self::Files(changes) => match changes.as_slice() {
                [only] => only.kind(),
                _ => ToolKind::Edit,
            },
            Self::RemoveWorktree { .. } => ToolKind::RemoveWorktree,
            Self::Agent { .. } => ToolKind::Agent,
            Self::Skill { .. } => ToolKind::Skill,
            Self::TaskList { .. } => ToolKind::TaskList,
            Self::Other => ToolKind::Other,
        }
    }

    /// Empty for any tool but [`Tool::Files`].
    pub fn changes(&self) -> &[FileChange] {
        match self {
            Self::Files(changes) => changes,
            _ => &[],
        }
    }

    pub fn changed_paths(&self) -> impl Iterator<Item = &Path> {
        self.changes().iter().flat_map(FileChange::paths)
    }
}

impl FileChange {
    pub fn kind(&self) -> ToolKind {
        match self.action {
            Action::Write { .. } | Action::Append { .. } => ToolKind::Write,
            Action::Edit { .. } | Action::Move { .. } | Action::Delete => ToolKind::Edit,
        }
    }

    /// Its file, and where that is moved to.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let moved = self.destination().filter(|to| *to != self.path);
        [self.path.as_path()].into_iter().chain(moved)
    }

    /// Where the file is afterwards. `None` if it is deleted.
    pub fn destination(&self) -> Option<&Path> {
        match &self.action {
            Action::Move { to, .. } => Some(to),
            Action::Delete => None,
            Action::Write { .. } | Action::Append { .. } | Action::Edit { .. } => Some(&self.path),
        }
    }

    pub fn replacements(&self) -> &[Replacement] {
        match &self.action {
            Action::Edit { replacements } | Action::Move { replacements, .. } => replacements,
            Action::Write { .. } | Action::Append { .. } | Action::Delete => &[],
        }
    }

    /// What a file that holds `before` would hold afterwards; nothing, if it is deleted. `None` when
    /// that cannot be told: the change is no text edit, or the text to replace is not there.
    pub fn applied_to(&self, before: &str) -> Option<String> {
        match &self.action {
            Action::Write { content } => Some(content.clone()),
            Action::Append { content } => Some(format!("{before}{content}")),
            Action::Delete => Some(String::new()),
            Action::Edit { replacements } if replacements.is_empty() => None,
            Action::Edit { replacements } | Action::Move { replacements, .. } => {
                // Hosts match an edit against the file whatever line endings either has.
                let unix = |text: &str| text.replace("\r\n", "\n");
                replacements.iter().try_fold(unix(before), |text, edit| {
                    let (old, new) = (unix(&edit.old), unix(&edit.new));
                    if old.is_empty() {
                        return Some(text + &new);
                    }
                    let count = if edit.all { usize::MAX } else { 1 };
                    text.contains(&old)
                        .then(|| text.replacen(&old, &new, count))
                })
            }
        }
    }
}
