//! The declarations of the `code-review` plugin, and what its hooks share with the command line.

pub mod changes;
pub mod gate_settings;
pub mod ledger;
pub mod proof;
pub mod requirement;
pub mod shell_line;
pub mod suites;
pub mod tree;
pub mod turn;

use checkrein_runtime::Effect::{KeepGoing, Refuse};
use checkrein_runtime::ToolKind::{Edit, TaskList, Write};
use checkrein_runtime::settings::Shape;
use checkrein_runtime::{Fact, Hook, Moment, On, Plugin, Role};

const NAME: &str = "code-review";

pub const PLUGIN: Plugin = Plugin {
    name: NAME,
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[&EVIDENCE_TRACKER, &TEST_GATE],
};

pub const EVIDENCE_TRACKER: Hook = Hook {
    summary: "A task in the plan cannot be ticked until evidence for it is recorded",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::BeforeTool)
            .tools(&[Write, Edit])
            .needs(&[Refuse]),
        On::new(Moment::AfterTool),
        On::new(Moment::ToolFailed),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
    ],
    // At the end of a turn it waits for the tests.
    timeout_seconds: TEST_GATE.timeout_seconds,
    facts: &[Fact::ToolResults],
    after: &["project-checks", "test-gate"],
    ..Hook::new(NAME, "evidence-tracker")
};

pub const TEST_GATE: Hook = Hook {
    summary: "When a turn changed the tree, the tests must pass before it ends",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::BeforeTool).tools(&[Write, Edit]),
        On::new(Moment::AfterTool).tools(&[TaskList]),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
        On::new(Moment::SubagentEnd).needs(&[KeepGoing]),
    ],
    timeout_seconds: gate_settings::MOST_SECONDS + 60,
    role: Role::OptIn,
    after: &["project-checks"],
    settings: Shape::of::<gate_settings::GateSettings>(),
    ..Hook::new(NAME, "test-gate")
};
