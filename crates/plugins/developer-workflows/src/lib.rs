//! The declarations of the `developer-workflows` plugin, and what its hooks share with the command line.

pub mod hand_off;
pub mod hooks;
pub mod notification;
pub mod rules;
pub mod settings;
pub mod standing;
pub mod sweep;
pub mod window;

use std::path::Path;

use checkrein_git::Project;
use checkrein_runtime::Effect::{KeepGoing, Refuse, TellModel, TellUser};
use checkrein_runtime::ToolKind::{Edit, Read, Write};
use checkrein_runtime::settings::Shape;
use checkrein_runtime::{Fact, Hook, Mode, Moment, On, Plugin, Role, State};

const NAME: &str = "developer-workflows";

pub const PLUGIN: Plugin = Plugin {
    name: NAME,
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[
        &HARNESS_CONTEXT, &COMPACT_NUDGE_RESUME, &SESSION_JOURNAL, &NOTIFY, &READ_ADVISOR,
        &WORKTREE_SWEEP, &WORKFLOW_RULES,
    ],
};

pub const HARNESS_CONTEXT: Hook = Hook {
    summary: "Tells the model of the plan, uncommitted changes and any hand-off when a session starts",
    on: &[
        On::new(Moment::SessionStart).needs(&[TellModel]),
        On::new(Moment::BeforeModel).needs(&[TellModel]),
    ],
    timeout_seconds: 30,
    ..Hook::new(NAME, "harness-context")
};

pub const COMPACT_NUDGE_RESUME: Hook = Hook {
    summary: "Recommends /clear once the context is 60% full",
    on: &[
        On::new(Moment::Prompt).needs(&[TellModel, TellUser]),
        On::new(Moment::TurnEnd),
    ],
    facts: &[Fact::ContextUse],
    settings: Shape::of::<settings::NudgeSettings>(),
    ..Hook::new(NAME, "compact-nudge-resume")
};

pub const SESSION_JOURNAL: Hook = Hook {
    summary: "Saves a hand-off before compaction and after an API error, and sums up each session",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::AfterTool).mode(Mode::Background),
        On::new(Moment::ToolFailed).mode(Mode::Background),
        On::new(Moment::BeforeCompaction),
        On::new(Moment::TurnFailed).mode(Mode::Detached),
        On::new(Moment::SessionEnd).mode(Mode::Detached),
    ],
    timeout_seconds: 30,
    settings: Shape::of::<settings::JournalSettings>(),
    ..Hook::new(NAME, "session-journal")
};

pub const NOTIFY: Hook = Hook {
    summary: "Tells you when the agent is halted, stuck, at a limit, failed, waiting for you, or done with a long turn",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::Question).mode(Mode::Detached),
        On::new(Moment::TurnEnd).mode(Mode::Detached),
        On::new(Moment::TurnFailed).mode(Mode::Detached),
    ],
    timeout_seconds: 600,
    // Any of these may yet send the agent back to work.
    after: &[
        "project-checks", "test-gate", "test-integrity", "evidence-tracker",
    ],
    never_awaited: true,
    settings: Shape::of::<notification::NotifySettings>(),
    ..Hook::new(NAME, "notify")
};

pub const READ_ADVISOR: Hook = Hook {
    summary: "Slows the polling of unchanged output, and notes an edit outside the lines that were read",
    on: &[
        On::new(Moment::BeforeTool)
            .tools(&[Read, Edit])
            .needs(&[Refuse, TellModel]),
        On::new(Moment::AfterTool).tools(&[Read, Write, Edit]),
    ],
    facts: &[Fact::LinesRead],
    settings: Shape::of::<settings::AdvisorSettings>(),
    ..Hook::new(NAME, "read-advisor")
};

pub const WORKTREE_SWEEP: Hook = Hook {
    summary: "Removes the host's abandoned worktrees, if nothing would be lost",
    on: &[On::new(Moment::SessionStart).needs(&[TellUser])],
    timeout_seconds: 120,
    facts: &[Fact::HostWorktrees],
    state: State::in_repository,
    ..Hook::new(NAME, "worktree-sweep")
};

pub const WORKFLOW_RULES: Hook = Hook {
    summary: "Applies the rules and rule packs in the settings",
    on: &[
        On::new(Moment::SessionStart).needs(&[TellModel]),
        On::new(Moment::Prompt).needs(&[TellModel]),
        On::new(Moment::BeforeModel).needs(&[TellModel]),
        On::new(Moment::BeforeTool).needs(&[Refuse]),
        On::new(Moment::AfterTool),
        On::new(Moment::ToolFailed),
        On::new(Moment::SubagentStart),
        On::new(Moment::SubagentEnd),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
    ],
    timeout_seconds: 600,
    // A clone must not be able to switch off the person's own refusals.
    role: Role::Safety,
    settings: Shape::of::<rules::RuleSettings>(),
    state: rules_state,
    ..Hook::new(NAME, "workflow-rules")
};

fn rules_state(directory: &Path) -> State {
    let project = Project::locate(&[directory.to_owned()]);
    let loaded = checkrein_runtime::settings::load(&WORKFLOW_RULES, &project);
    match loaded.parse().and_then(rules::RuleSet::new) {
        Err(error) => State::Broken(format!("{error:#}")),
        Ok(set) if set.shipped.is_empty() && set.own.is_empty() => {
            State::Off("add \"rules\" or \"packs\" to its settings".into())
        }
        Ok(_) => State::On,
    }
}
