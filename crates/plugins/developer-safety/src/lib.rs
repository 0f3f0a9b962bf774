//! The declarations of the `developer-safety` plugin, and what its hooks share with the command line.

pub mod absence;
pub mod allowances;
pub mod before_git;
pub mod commands;
mod committed_secrets;
pub mod failed_output;
pub mod guard_history;
pub mod guard_settings;
mod guard_situation;
pub mod guard_slow_output;
mod guard_verdict;
pub mod halting;
pub mod hooks;
mod left_running;
pub mod limits;
pub mod loops;
pub mod notes;
pub mod recovery;
pub mod runs;
pub mod sessions;
mod shown_changes;
pub mod snapshot_settings;
pub mod timer;
mod tool_errors;
mod typed_input;
pub mod unstaged;

pub use checkrein_masking::SECRET_GUARD;
pub use checkrein_observer::{TIMELINE, await_jobs, note_own_writes};
use checkrein_runtime::Effect::{Halt, KeepGoing, Refuse, TellModel};
use checkrein_runtime::settings::Shape;
use checkrein_runtime::{Fact, Hook, Mode, Moment, On, Plugin, Project, Role, State, ToolKind};

const NAME: &str = "developer-safety";

pub const PLUGIN: Plugin = Plugin {
    name: NAME,
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[
        &KILL_SWITCH, &STEER, &WATCHDOG, &COMMAND_GUARD, &SECRET_GUARD, &TIMELINE, &COMMIT_ON_STOP,
        &WORKTREE_LEAK_CHECK,
    ],
};

pub const KILL_SWITCH: Hook = Hook {
    summary: "While .harness/STOP exists, no tool runs and the turn ends",
    on: &[
        On::new(Moment::BeforeTool).needs(&[Refuse]),
        On::new(Moment::BeforeModel).needs(&[Halt]),
        // Another plugin's hook may be keeping the turn going, with no tool call to halt it at.
        On::new(Moment::TurnEnd).where_honoured(&[Halt]),
    ],
    role: Role::Gate,
    ..Hook::new(NAME, "kill-switch")
};

pub const STEER: Hook = Hook {
    summary: "Hands .harness/STEER.md to the model once, in the middle of a turn",
    on: &[
        On::new(Moment::Prompt).needs(&[TellModel]),
        On::new(Moment::BeforeModel).needs(&[TellModel]),
        On::new(Moment::BeforeTool).needs(&[TellModel]),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
    ],
    timeout_seconds: 15,
    role: Role::Safety,
    ..Hook::new(NAME, "steer")
};

pub const WATCHDOG: Hook = Hook {
    summary: "Ends a turn that is stuck in a loop or at a limit, and keeps the account of the run",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::BeforeModel).needs(&[Halt]),
        On::new(Moment::BatchEnd).needs(&[Halt, TellModel]),
        On::new(Moment::BeforeTool)
            .needs(&[Refuse, TellModel])
            .instead_of(Moment::BatchEnd),
        On::new(Moment::AfterTool)
            .needs(&[TellModel])
            .instead_of(Moment::BatchEnd),
        On::new(Moment::ToolFailed)
            .needs(&[TellModel])
            .instead_of(Moment::BatchEnd),
        On::new(Moment::Question),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
        On::new(Moment::TurnFailed),
        On::new(Moment::SubagentEnd),
        On::new(Moment::SessionEnd),
    ],
    timeout_seconds: 120,
    role: Role::Safety,
    settings: Shape::of::<limits::WatchdogSettings>(),
    ..Hook::new(NAME, "watchdog")
};

pub const COMMAND_GUARD: Hook = Hook {
    summary: "Refuses commands and writes that cannot be undone",
    on: &[On::new(Moment::BeforeTool)
        .tools(&[
            ToolKind::Shell,
            ToolKind::Write,
            ToolKind::Edit,
            ToolKind::RemoveWorktree,
            ToolKind::Other,
        ])
        .needs(&[Refuse])],
    timeout_seconds: 120,
    role: Role::Gate,
    settings: Shape::of::<guard_settings::GuardSettings>(),
    ..Hook::new(NAME, "command-guard")
};

pub const COMMIT_ON_STOP: Hook = Hook {
    summary: "Snapshots uncommitted work at the start and the end of each turn",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::TurnEnd),
        On::new(Moment::TurnFailed).mode(Mode::Detached),
        On::new(Moment::SubagentEnd),
        On::new(Moment::BeforeTool).tools(&[ToolKind::RemoveWorktree]),
        On::new(Moment::SessionEnd).mode(Mode::Detached),
    ],
    timeout_seconds: 300,
    role: Role::Safety,
    after: &["project-checks"],
    settings: Shape::of::<snapshot_settings::SnapshotSettings>(),
    state: State::in_repository,
    ..Hook::new(NAME, "commit-on-stop")
};

pub const WORKTREE_LEAK_CHECK: Hook = Hook {
    summary: "Reports what a subagent with its own worktree changed in the main checkout",
    on: &[
        On::new(Moment::SubagentEnd),
        On::new(Moment::AfterTool).tools(&[ToolKind::Agent]),
        On::new(Moment::Prompt),
        On::new(Moment::TurnEnd),
    ],
    timeout_seconds: 120,
    role: Role::Safety,
    facts: &[Fact::Subagents, Fact::HostWorktrees],
    state: |directory| {
        if checkrein_observer::is_on(&Project::locate(&[directory.to_owned()])) {
            State::in_repository(directory)
        } else {
            State::Off("it reads the timeline; switch the `timeline` hook on".into())
        }
    },
    ..Hook::new(NAME, "worktree-leak-check")
};
