//! The declarations of the `code-review` plugin, and what its hooks share with the command line.

pub mod changes;
pub mod evidence;
pub mod files;
pub mod gate_settings;
pub mod hooks;
pub mod integrity;
pub mod ledger;
mod left_open;
pub mod proof;
pub mod requirement;
pub mod shell_line;
pub mod site;
pub mod suites;
pub mod testing;
pub mod weakened;
pub mod work_tree;

use std::path::Path;

use checkrein_git::Project;
use checkrein_runtime::Effect::{KeepGoing, Refuse};
use checkrein_runtime::ToolKind::{Edit, TaskList, Write};
use checkrein_runtime::settings::Shape;
use checkrein_runtime::{Fact, Hook, Moment, On, Plugin, Role, State};

const NAME: &str = "code-review";

pub const PLUGIN: Plugin = Plugin {
    name: NAME,
    summary: env!("CARGO_PKG_DESCRIPTION"),
    hooks: &[&EVIDENCE_TRACKER, &TEST_GATE, &TEST_INTEGRITY],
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
    state: tracker_state,
    ..checkrein_plans::TRACKER
};

pub const TEST_GATE: Hook = Hook {
    summary: "When a turn changed the tree, the tests must pass before it ends",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::BeforeTool).tools(&[Write, Edit]),
        On::new(Moment::AfterTool).tools(&[TaskList]),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
        On::new(Moment::SubagentStart),
        On::new(Moment::SubagentEnd).needs(&[KeepGoing]),
    ],
    timeout_seconds: gate_settings::MOST_SECONDS + 60,
    role: Role::OptIn,
    after: &["project-checks"],
    settings: Shape::of::<gate_settings::GateSettings>(),
    state: gate_state,
    ..Hook::new(NAME, "test-gate")
};

pub const TEST_INTEGRITY: Hook = Hook {
    summary: "Notices tests that were made to pass without fixing the code",
    on: &[
        On::new(Moment::Prompt),
        On::new(Moment::TurnEnd).needs(&[KeepGoing]),
    ],
    // It waits for test-gate's run, and makes its own runs in the time that is left.
    timeout_seconds: TEST_GATE.timeout_seconds,
    after: &["project-checks", "test-gate"],
    ..Hook::new(NAME, "test-integrity")
};

fn tracker_state(directory: &Path) -> State {
    let project = Project::locate(&[directory.to_owned()]);
    let plans = checkrein_plans::TrackerSettings::load(&project).nearest(&project);
    if plans.is_empty() {
        return State::Off(
            "write a plan in .harness/PLAN.md, or name yours in its \"plans\" setting".into(),
        );
    }
    match plans.iter().find_map(|plan| plan.text().err()) {
        Some(error) => State::Broken(format!("{error:#}")),
        None => State::On,
    }
}

fn gate_state(directory: &Path) -> State {
    let project = Project::locate(&[directory.to_owned()]);
    let gate = match gate_settings::Gate::load(&project) {
        Ok(gate) => gate,
        Err(error) => return State::Broken(format!("{error:#}")),
    };
    if !gate.enabled {
        let how = "set {\"test-gate\": {\"enabled\": true}} in .harness/config.json";
        let shared = checkrein_runtime::settings::load(&TEST_GATE, &project);
        let problem = gate.problems.first().or(shared.problems.first());
        State::Off(problem.map_or(how, String::as_str).into())
    } else if !gate_settings::may_run_in(&project, directory) {
        State::Off("run `checkrein trust`, since it runs this project's tests".into())
    } else if suites::of_project(&work_tree::WorkTree::around(directory), directory, &gate)
        .is_empty()
    {
        State::Broken("it finds no tests here; set its \"command\"".into())
    } else {
        State::On
    }
}
