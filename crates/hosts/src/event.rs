//! What happened, in words that belong to no host.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::{Moment, ToolKind};

#[derive(Debug, Clone, Default)]
pub struct Event {
    pub session: String,
    /// Set inside a subagent, and when one starts or ends.
    pub agent: Option<Agent>,
    /// The directories that the host named, the agent's own first.
    pub places: Vec<PathBuf>,
    pub transcript: Option<PathBuf>,
    pub prompt_id: Option<String>,
    pub model: Option<String>,
    /// In tokens.
    pub context_window: Option<u64>,
    /// Whether a person is there, and the host would put a question to them.
    pub attended: bool,
    pub what: What,
}

#[derive(Debug, Clone)]
pub struct Agent {
    pub id: String,
    pub kind: String,
}

#[derive(Debug, Clone, Default)]
pub enum What {
    SessionStart(SessionSource),
    Prompt {
        text: String,
        /// False when a background task woke the agent.
        from_person: bool,
    },
    BeforeModel,
    BeforeTool(Call),
    /// Both [`Moment::AfterTool`] and [`Moment::ToolFailed`].
    AfterTool(Call, ToolResult),
    TurnEnd {
        /// A hook has already kept this turn going.
        continued: bool,
        background_work: bool,
        last_message: String,
    },
    TurnFailed {
        error: String,
    },
    SubagentStart,
    SubagentEnd {
        continued: bool,
    },
    BeforeCompaction,
    SessionEnd {
        reason: String,
    },
    #[default]
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SessionSource {
    Startup,
    Resume,
    Clear,
    Compaction,
}

#[derive(Debug, Clone)]
pub struct Call {
    pub id: String,
    /// The host's name for the tool, for messages and for users' own rules.
    pub name: String,
    /// The host's arguments, for the same purposes.
    pub input: Value,
    pub tool: Tool,
}

/// Paths are absolute whenever the host named a directory to resolve them against.
#[derive(Debug, Clone)]
pub enum Tool {
    Shell {
        command: String,
        /// What the command would be if the host did not encode it twice, where that is unclear.
        other_reading: Option<String>,
        background: bool,
    },
    Read {
        path: PathBuf,
    },
    Write {
        path: PathBuf,
        content: String,
        append: bool,
    },
    Edit {
        path: PathBuf,
        /// Empty when the change is not a replacement of text, as in a notebook.
        replacements: Vec<Replacement>,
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

/// What a call leaves as it was is `None`.
#[derive(Debug, Clone)]
pub struct ListedTask {
    /// A new item's is empty until the call has returned.
    pub id: String,
    pub title: Option<String>,
    pub in_progress: Option<bool>,
}

#[derive(Debug, Clone)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub all: bool,
}

#[derive(Debug, Clone, Default)]
pub struct ToolResult {
    pub status: Status,
    pub output: String,
    pub duration: Option<Duration>,
    pub lines_read: Option<LinesRead>,
    /// The subagent that an [`Tool::Agent`] call started.
    pub agent_id: Option<String>,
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

impl Event {
    pub fn moment(&self) -> Option<Moment> {
        Some(match &self.what {
            What::SessionStart(_) => Moment::SessionStart,
            What::Prompt { .. } => Moment::Prompt,
            What::BeforeModel => Moment::BeforeModel,
            What::BeforeTool(_) => Moment::BeforeTool,
            What::AfterTool(_, result) if result.status == Status::Failed => Moment::ToolFailed,
            What::AfterTool(..) => Moment::AfterTool,
            What::TurnEnd { .. } => Moment::TurnEnd,
            What::TurnFailed { .. } => Moment::TurnFailed,
            What::SubagentStart => Moment::SubagentStart,
            What::SubagentEnd { .. } => Moment::SubagentEnd,
            What::BeforeCompaction => Moment::BeforeCompaction,
            What::SessionEnd { .. } => Moment::SessionEnd,
            What::Unknown => return None,
        })
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.what {
            What::BeforeTool(call) | What::AfterTool(call, _) => Some(call),
            _ => None,
        }
    }

    pub fn tool(&self) -> Option<&Tool> {
        self.call().map(|call| &call.tool)
    }
}

impl Tool {
    pub fn kind(&self) -> ToolKind {
        match self {
            Self::Shell { .. } => ToolKind::Shell,
            Self::Read { .. } => ToolKind::Read,
            Self::Write { .. } => ToolKind::Write,
            Self::Edit { .. } => ToolKind::Edit,
            Self::Agent { .. } => ToolKind::Agent,
            Self::Skill { .. } => ToolKind::Skill,
            Self::TaskList { .. } => ToolKind::TaskList,
            Self::Other => ToolKind::Other,
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Read { path } => Some(path),
            _ => self.changed_path(),
        }
    }

    pub fn changed_path(&self) -> Option<&Path> {
        match self {
            Self::Write { path, .. } | Self::Edit { path, .. } => Some(path),
            _ => None,
        }
    }

    /// What a file that holds `before` would hold after this call. `None` when that cannot be
    /// told: the tool is no text edit, or the text to replace is not there.
    pub fn applied_to(&self, before: &str) -> Option<String> {
        match self {
            Self::Write {
                content, append, ..
            } => Some(format!("{}{content}", if *append { before } else { "" })),
            Self::Edit { replacements, .. } if !replacements.is_empty() => {
                // Hosts match an edit against the file whatever line endings either has.
                let unix = |text: &str| text.replace("\r\n", "\n");
                replacements.iter().try_fold(unix(before), |text, edit| {
                    let (old, new) = (unix(&edit.old), unix(&edit.new));
                    let count = if edit.all && !old.is_empty() {
                        usize::MAX
                    } else {
                        1
                    };
                    text.contains(&old)
                        .then(|| text.replacen(&old, &new, count))
                })
            }
            _ => None,
        }
    }
}
