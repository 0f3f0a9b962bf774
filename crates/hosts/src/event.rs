//! What happened, in words that belong to no host.

use std::path::PathBuf;

use crate::{AnsweredCall, Call, Moment, SlowOutput, Status, Tool, ToolResult};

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
    /// The id of the host's own process.
    pub host_process: Option<u32>,
    /// When the session was made, where its id says so.
    pub session_start: Option<std::time::SystemTime>,
    /// Whether the agent can type into a running command without any hook hearing of it.
    pub hides_typed_input: bool,
    /// Set before a shell call.
    pub slow_output: SlowOutput,
    pub what: What,
}

#[derive(Debug, Clone)]
pub struct Agent {
    pub id: String,
    pub kind: String,
}

#[derive(Debug, Clone, Default)]
#[allow(clippy::large_enum_variant, reason = "a process has one event")]
pub enum What {
    SessionStart(SessionSource),
    Prompt {
        text: String,
        /// False when a background task, another agent or a hook woke the agent.
        from_person: bool,
        /// The background call that this prompt says has run to its end. A server that was stopped has not.
        finished_call: Option<String>,
    },
    BeforeModel,
    BeforeTool(Call),
    /// Both [`Moment::AfterTool`] and [`Moment::ToolFailed`].
    AfterTool(Call, ToolResult),
    /// Every call of one reply is over, refused ones too.
    BatchEnd {
        /// Their ids.
        calls: Vec<String>,
        /// The calls with their results.
        answered: Vec<AnsweredCall>,
    },
    /// The host is about to wait for the person's answer.
    Question {
        /// `None` when the host only says that it is still waiting.
        subject: Option<String>,
        /// False in a run with no screen, where the host or a program answers.
        waits: bool,
    },
    TurnEnd {
        /// A hook has already kept this turn going.
        continued: bool,
        /// What is still running.
        background: Vec<BackgroundTask>,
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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BackgroundTask {
    pub id: String,
    pub kind: TaskKind,
    pub description: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskKind {
    /// A command, which may never end, as a server does.
    Shell,
    Subagent,
    /// Another kind, or the host does not say.
    Other,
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
            What::BatchEnd { .. } => Moment::BatchEnd,
            What::Question { .. } => Moment::Question,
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
