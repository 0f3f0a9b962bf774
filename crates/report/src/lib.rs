//! What came of a run, gathered from what each plugin recorded. It runs none of the project's programs.

mod changes;
pub mod html;
mod incidents;
pub mod markdown;
mod moves;
pub mod outline;
mod proofs;
pub mod pulse;
mod risks;
mod run;
mod set_aside;
pub mod status_line;
mod swept_in;

use std::path::PathBuf;

use anyhow::Result;
use checkrein_code_review::integrity::record::Noted;
use checkrein_code_review::{TEST_GATE, TEST_INTEGRITY};
use checkrein_developer_safety::runs::Ending;
use checkrein_developer_safety::{COMMAND_GUARD, WATCHDOG};
use checkrein_git::Project;
use checkrein_observer::TIMELINE;
use checkrein_runtime::{Hook, halt, settings};
use chrono::{DateTime, Utc};
use serde::Serialize;

use self::changes::Changes;
use self::incidents::Refusal;
use self::proofs::{PlanState, TestRun};
use self::run::Run;
pub use self::run::Scope;

/// What each hook tells the report, which is unknown while it is off.
const SOURCES: &[(&Hook, &str)] = &[
    (&WATCHDOG, "How the run ended, and what it used"),
    (&TIMELINE, "Which files changed"),
    (&COMMAND_GUARD, "What would have been refused"),
    (&TEST_GATE, "Whether the tests pass"),
    (&TEST_INTEGRITY, "Whether tests were weakened"),
];

/// `checkrein report --json` prints this.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub project: PathBuf,
    /// `None` if no hook recorded it.
    pub outcome: Option<Ending>,
    pub reason: Option<String>,
    pub needs_you: Vec<Need>,
    pub sessions: Vec<String>,
    pub started: Option<DateTime<Utc>>,
    /// When an agent was last heard of.
    pub ended: Option<DateTime<Utc>>,
    pub seconds: Option<u64>,
    pub calls: Option<u64>,
    pub tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub last_words: Option<String>,
    pub tests: Vec<TestRun>,
    pub plans: Vec<PlanState>,
    pub findings: Vec<Noted>,
    pub refused: Vec<Refusal>,
    #[serde(flatten)]
    pub changes: Changes,
    /// The commands, such as servers, that the agent started and that have outlived the run.
    pub still_running: Vec<String>,
    /// What could not be known, and why.
    pub unknown: Vec<String>,
}

/// Something for the person to look at or decide.
#[derive(Debug, Serialize)]
pub struct Need {
    pub text: String,
    /// What they might run about it.
    pub command: Option<String>,
}

impl Report {
    pub fn gather(project: &Project, scope: &Scope) -> Result<Self> {
        let run = Run::find(project, scope)?;
        // Outside git, only where the agent worked tells which folder is the project.
        let top = run
            .turns
            .last()
            .filter(|turn| project.checkout.is_none() && project.dir.starts_with(&turn.root));
        let above = top.map(|turn| Project::locate(std::slice::from_ref(&turn.root)));
        let project = above.as_ref().unwrap_or(project);
        let mut report = Self {
            project: project.own_root().to_owned(),
            ..Self::default()
        };
        report.account_for(&run, halt::find(project).is_some());
        if !run.sessions.is_empty() {
            type Part = fn(&mut Report, &Project, &Run) -> Result<()>;
            let parts: [(&str, Part); 7] = [
                ("timeline", changes::add),
                ("test runs", proofs::add_tests),
                ("review of the tests", proofs::add_findings),
                ("plans", proofs::add_plans),
                // What was lost or exposed comes before what was refused, since a screen cuts the list.
                ("repository", risks::add),
                ("journal", incidents::add),
                ("list of processes", incidents::add_running),
            ];
            for (name, add) in parts {
                if let Err(error) = add(&mut report, project, &run) {
                    report.need(format!("The {name} could not be read: {error:#}"), None);
                }
            }
        }
        report.name_missing_hooks(project);
        // A bare value is stored as it was typed, since only the project's files tell that it is a secret.
        let needs = report.needs_you.iter_mut().map(|need| &mut need.text);
        let calls = report
            .refused
            .iter_mut()
            .flat_map(|refusal| &mut refusal.call);
        checkrein_masking::mask_each(project, needs.chain(calls).chain(&mut report.last_words))?;
        Ok(report)
    }

    fn need(&mut self, text: String, command: Option<&str>) {
        if self.needs_you.iter().all(|need| need.text != text) {
            self.needs_you.push(Need {
                text,
                command: command.map(str::to_owned),
            });
        }
    }

    fn name_missing_hooks(&mut self, project: &Project) {
        let protections = checkrein_doctor::protections(project);
        for (hook, subject) in SOURCES {
            // A hook may run from a place that the host does not list, so its records count for more.
            let has_spoken = match hook.name {
                "test-gate" => !self.tests.is_empty(),
                "test-integrity" => !self.findings.is_empty(),
                _ => self.calls.is_some() && settings::load(hook, project).enabled != Some(false),
            };
            if !has_spoken
                && let Some(why) =
                    checkrein_doctor::why_off(&protections, |other| other.name == hook.name)
            {
                self.unknown
                    .push(format!("{subject}: {} is off ({why})", hook.name));
            }
        }
    }
}
