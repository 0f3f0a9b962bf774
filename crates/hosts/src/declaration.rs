//! What a hook says about itself, once. Manifests, the settings schema and the compatibility
//! table are all derived from this.

use std::path::Path;

use serde::Serialize;

use crate::settings::{NoSettings, Shape};

/// A set of hooks that a host installs together.
#[derive(Debug, Clone, Copy)]
pub struct Plugin {
    pub name: &'static str,
    pub summary: &'static str,
    /// In their declared order.
    pub hooks: &'static [&'static Hook],
}

/// A hook's declaration. Start from [`Hook::new`] and override what differs.
#[derive(Debug, Clone, Copy)]
pub struct Hook {
    pub plugin: &'static str,
    /// Also the name of its binary, and of its key in the settings.
    pub name: &'static str,
    pub summary: &'static str,
    pub on: &'static [On],
    pub timeout_seconds: u64,
    pub role: Role,
    /// The hook is not shipped to a host that withholds one of these.
    pub facts: &'static [Fact],
    /// Hooks whose work at the end of a turn must be over before this one's starts.
    pub after: &'static [&'static str],
    /// Not even a turn that another hook ends waits for it, as it does for hooks that save work.
    pub never_awaited: bool,
    pub settings: Shape,
    /// Whether it would act in this directory, once it is installed and its settings leave it on.
    pub state: fn(&Path) -> State,
}

/// What `checkrein status` and `doctor` say of a hook, here and now.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "state", content = "detail", rename_all = "lowercase")]
pub enum State {
    On,
    /// With how to turn it on.
    Off(String),
    /// It is meant to be on, and cannot work. With why.
    Broken(String),
}

impl State {
    /// For a hook that has work to do in any git repository, and nowhere else.
    pub fn in_repository(directory: &Path) -> Self {
        if checkrein_git::Checkout::of_project(directory).is_some() {
            Self::On
        } else {
            Self::Off("this folder is not in a git repository".into())
        }
    }
}

impl Hook {
    pub const fn new(plugin: &'static str, name: &'static str) -> Self {
        Self {
            plugin,
            name,
            summary: "",
            on: &[],
            timeout_seconds: 10,
            role: Role::Helper,
            facts: &[],
            after: &[],
            never_awaited: false,
            settings: Shape::of::<NoSettings>(),
            state: |_| State::On,
        }
    }

    pub fn listens_to(&self, moment: Moment) -> bool {
        self.on.iter().any(|on| on.moment == moment)
    }
}

/// Decides the side that a hook fails to, and who may switch it on or off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Fails closed. A project needs consent to switch it off.
    Gate,
    /// Fails open. A project needs consent to switch it off.
    Safety,
    /// Fails open. Any project may switch it off.
    Helper,
    /// Fails open, and runs the project's commands, so it is called whatever the settings omit and
    /// asks `Context::opted_in`. A project needs consent to set `enabled`.
    OptIn,
}

/// One moment that a hook listens to.
#[derive(Debug, Clone, Copy)]
pub struct On {
    pub moment: Moment,
    /// Empty means every tool.
    pub tools: &'static [ToolKind],
    /// The hook is registered only at those of a host's events that honour all of these.
    pub needs: &'static [Effect],
    /// The hook does its job without this moment, where a host does not honour `needs`.
    pub is_optional: bool,
    /// It is registered only on a host that has no event for this other moment.
    pub instead_of: Option<Moment>,
    pub mode: Mode,
}

impl On {
    pub const fn new(moment: Moment) -> Self {
        Self {
            moment,
            tools: &[],
            needs: &[],
            is_optional: false,
            instead_of: None,
            mode: Mode::Awaited,
        }
    }

    pub const fn tools(self, tools: &'static [ToolKind]) -> Self {
        Self { tools, ..self }
    }

    pub const fn needs(self, needs: &'static [Effect]) -> Self {
        Self { needs, ..self }
    }

    /// Like [`Self::needs`], for a moment that the hook can do without.
    pub const fn where_honoured(self, needs: &'static [Effect]) -> Self {
        Self {
            needs,
            is_optional: true,
            ..self
        }
    }

    pub const fn instead_of(self, moment: Moment) -> Self {
        Self {
            instead_of: Some(moment),
            is_optional: true,
            ..self
        }
    }

    pub const fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    pub fn covers(&self, tool: ToolKind) -> bool {
        self.tools.is_empty() || self.tools.contains(&tool)
    }
}

/// Whether the agent waits for a hook. Only an awaited hook has any effect on the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Awaited,
    /// The host goes on at once where it can. The hook finishes even if the host asks it to end.
    Background,
    /// The hook carries on in a process of its own, which outlives the host.
    Detached,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    SessionStart,
    Prompt,
    BeforeModel,
    BeforeTool,
    AfterTool,
    ToolFailed,
    BatchEnd,
    Question,
    TurnEnd,
    TurnFailed,
    SubagentStart,
    SubagentEnd,
    BeforeCompaction,
    SessionEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    Read,
    /// Writes one whole file.
    Write,
    /// Any other change to files, such as a patch.
    Edit,
    RemoveWorktree,
    Agent,
    Skill,
    TaskList,
    Other,
}

/// Something that a host does at a hook's word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Refuse,
    Ask,
    Halt,
    Object,
    KeepGoing,
    TellModel,
    TellUser,
    /// Gives the model another result of a call than the tool returned.
    ReplaceOutput,
    /// Runs what a hook leaves for it in each of the agent's shells.
    PrepareShell,
    /// Exits before the model's next request, when the hook interrupts it as Ctrl-C would.
    Quit,
}

/// Something that only some hosts report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    /// Whether a command succeeded, and what it printed.
    ToolResults,
    /// All that a command prints, in time to change it, also if it fails or runs in the background.
    EveryResult,
    /// Which lines a read returned.
    LinesRead,
    /// Token counts, and the size of the context window.
    ContextUse,
    /// Which subagent an event belongs to.
    Subagents,
    /// Worktrees that the host makes and locks for itself.
    HostWorktrees,
}
