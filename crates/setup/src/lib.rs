//! What `checkrein init` detects in a project, and how it turns each thing on. Detecting starts none
//! of the project's programs, and turning on never changes a value that is already set.

mod edit;
pub mod team;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::paths::{HARNESS, real};
use checkrein_base::text;
use checkrein_code_review::gate_settings::{self, Gate};
use checkrein_code_review::work_tree::WorkTree;
use checkrein_code_review::{EVIDENCE_TRACKER, TEST_GATE, suites};
use checkrein_git::Project;
use checkrein_plans::TrackerSettings;
use checkrein_project_checks::config::{self, Config};
use checkrein_project_checks::{Found, OptIn, PROJECT_CHECKS, setup};
use checkrein_runtime::hosts::claude_code::status_line;
use checkrein_runtime::{State, settings, trust};
use serde_json::json;

/// One thing that was looked for.
pub struct Item {
    pub title: &'static str,
    /// What was detected, a line each.
    pub found: Vec<String>,
    pub standing: Standing,
    /// The plugin that does the work.
    pub plugin: Option<&'static str>,
}

pub enum Standing {
    On,
    /// With why, or with what the person could do.
    Off(String),
    /// With the question to put.
    Offer(&'static str, Action),
}

pub enum Action {
    Format,
    Test,
    /// The planning tools whose plans to read.
    Plans(Vec<&'static str>),
    StatusLine,
}

pub fn detect(project: &Project) -> Result<Vec<Item>> {
    let is_home = std::env::home_dir().is_some_and(|home| real(&home) == project.own_root());
    ensure!(
        !is_home,
        Failure::request("this is your home directory").hint("run it inside a project")
    );
    let items = [formatter(project)?, tests(project)?, plans(project)];
    Ok(items.into_iter().chain(status_line()).collect())
}

impl Action {
    /// Returns the file that it wrote.
    pub fn take(&self, project: &Project) -> Result<PathBuf> {
        let root = project.own_root();
        let shared = root.join(HARNESS).join(settings::FILE);
        match self {
            Self::Format => setup::opt_in(root).map(|_| root.join(config::FILE)),
            // Adding to a clone's file would not give it consent, and must not.
            Self::Test if shared.symlink_metadata().is_ok() && !trust::has_consent(&shared) => {
                edit::set(
                    root,
                    &root.join(gate_settings::OWN_FILE),
                    &[(&["enabled"], json!(true))],
                )
            }
            Self::Test => edit::set(
                root,
                &shared,
                &[(&[TEST_GATE.name, "enabled"], json!(true))],
            ),
            Self::Plans(tools) => edit::set(
                root,
                &shared,
                &[(&[EVIDENCE_TRACKER.name, "plans"], json!(tools))],
            ),
            Self::StatusLine => Ok(status_line::install(false)?.0),
        }
    }
}

fn formatter(project: &Project) -> Result<Item> {
    let root = project.own_root();
    let (existing, obstacle) = setup::settings_for(root)?;
    let is_new = Found::all(root).is_empty()
        && settings::load(&PROJECT_CHECKS, project).enabled != Some(false);
    let checkout = project
        .checkout
        .clone()
        .filter(|checkout| !checkout.is_home());
    let found = Found {
        file: root.join(config::FILE),
        root: root.to_owned(),
        checkout,
    };
    let (examples, _) = setup::survey(&existing.unwrap_or(OptIn {
        config: Config::default(),
        found,
    }));
    let examples: Vec<_> = examples
        .iter()
        .filter(|example| root.join(&example.file).exists())
        .collect();
    let can_run = examples.iter().any(|example| !example.commands.is_empty());
    // One line for each tool, however many kinds of file it takes. Those that can run come first.
    let mut lines = BTreeMap::new();
    for example in &examples {
        let programs = example
            .commands
            .iter()
            .map(|command| command.split(' ').next());
        let line = if example.commands.is_empty() {
            example.source.clone()
        } else {
            // A command may run in a folder below, and name the file from there.
            let paths = example
                .file
                .ancestors()
                .skip(1)
                .filter_map(|folder| example.file.strip_prefix(folder).ok());
            let commands = example.commands.join("; ");
            let names = paths.map(Path::to_string_lossy);
            let name = names.filter(|name| commands.contains(&**name)).last();
            name.map_or(commands.clone(), |name| commands.replace(&*name, "FILE"))
        };
        let (_, kinds) = lines
            .entry((
                example.commands.is_empty(),
                programs.collect::<Vec<_>>(),
                &example.source,
            ))
            .or_insert((line, BTreeSet::new()));
        kinds.extend(
            example
                .file
                .extension()
                .map(|extension| format!(".{}", extension.display())),
        );
    }
    let has_several = lines.len() > 1;
    let found = lines.into_values().map(|(line, kinds)| {
        if has_several && !kinds.is_empty() {
            format!("{line} (for {})", text::list(kinds, 4))
        } else {
            line
        }
    });
    let found = found.collect();
    let standing = match obstacle {
        None => Standing::On,
        Some(obstacle) if !is_new => Standing::Off(obstacle),
        Some(_) if can_run => Standing::Offer(
            "Run that on each file that the agent changes?",
            Action::Format,
        ),
        Some(_) if examples.is_empty() => {
            Standing::Off(format!("none detected; name yours in {}", config::FILE))
        }
        Some(_) => Standing::Off("install it, and run `checkrein init` again".into()),
    };
    Ok(Item {
        title: "Formatter",
        found,
        standing,
        plugin: Some(PROJECT_CHECKS.plugin),
    })
}

fn tests(project: &Project) -> Result<Item> {
    let (root, gate) = (project.own_root(), Gate::load(project)?);
    let suites = suites::of_project(&WorkTree::around(root), root, &gate);
    let line = |suite: &suites::Suite| match suite.directory.strip_prefix(root) {
        Ok(inside) if inside != Path::new("") => {
            format!("{} (in {})", suite.command, text::path(inside))
        }
        _ => suite.command.clone(),
    };
    let is_decided = settings::load(&TEST_GATE, project).enabled == Some(false)
        || project.find(gate_settings::OWN_FILE).is_some();
    let standing = match (TEST_GATE.state)(root) {
        State::On => Standing::On,
        _ if suites.is_empty() => Standing::Off(
            r#"none detected; set "command" for test-gate in .harness/config.json"#.into(),
        ),
        _ if is_decided && gate.problems.is_empty() && !gate.enabled => {
            Standing::Off("your settings switch test-gate off".into())
        }
        State::Off(why) | State::Broken(why) if is_decided => Standing::Off(why),
        _ => Standing::Offer(
            "Require them to pass before a turn that changed files ends?",
            Action::Test,
        ),
    };
    Ok(Item {
        title: "Tests",
        found: suites.iter().map(line).collect(),
        standing,
        plugin: Some(TEST_GATE.plugin),
    })
}

fn plans(project: &Project) -> Item {
    let mut plans = TrackerSettings::load(project).nearest(project);
    let mut tools = Vec::new();
    for layout in checkrein_plans::LAYOUTS {
        let patterns: Vec<_> = checkrein_plans::pattern(layout.name).into_iter().collect();
        let mut unread = checkrein_plans::matching(project.own_root(), &patterns);
        unread.retain(|plan| !plans.contains(plan));
        tools.extend((!unread.is_empty()).then_some(layout.name));
        plans.append(&mut unread);
    }
    let line = |plan: &checkrein_plans::PlanFile| match plan.read() {
        Ok(read) => format!(
            "{}: {} of {} done",
            plan.name(),
            read.done(),
            text::count(read.total(), "task")
        ),
        Err(error) => format!("{error:#}"),
    };
    let standing = if settings::load(&EVIDENCE_TRACKER, project).enabled == Some(false) {
        Standing::Off("your settings switch evidence-tracker off".into())
    } else if !tools.is_empty() {
        Standing::Offer(
            "Require proof before a task there is marked done?",
            Action::Plans(tools),
        )
    } else if plans.is_empty() {
        Standing::Off("none found; a checklist in .harness/PLAN.md is picked up by itself".into())
    } else {
        Standing::On
    };
    Item {
        title: "Plan",
        found: plans.iter().map(line).collect(),
        standing,
        plugin: Some(EVIDENCE_TRACKER.plugin),
    }
}

/// Offered only to someone who uses the host and has no status line.
fn status_line() -> Option<Item> {
    status_line::is_vacant().then(|| Item {
        title: "Status line",
        found: vec!["none is set in your Claude Code settings".into()],
        standing: Standing::Offer(
            "Show halts, red tests and limits there, in every project?",
            Action::StatusLine,
        ),
        plugin: None,
    })
}
