//! The settings that decide which hooks run: the hosts' and our own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_code_review::gate_settings::Gate;
use checkrein_developer_workflows::WORKFLOW_RULES;
use checkrein_developer_workflows::rules::RuleSet;
use checkrein_git::Project;
use checkrein_hook_authoring::{Finding, codes, hooks_file, lint};
use checkrein_project_checks::config::Config;
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Role, settings, trust};
use serde_json::{Value, json};

use super::Problem;
use super::installs::Installs;
use crate::status;

const RECORD: Record<Option<BTreeMap<PathBuf, String>>> = Record::new("doctor");
const WATCHED_KEYS: [&str; 4] = [
    "hooks", "disableAllHooks", "allowManagedHooksOnly", "enabledPlugins",
];

pub fn check(project: &Project, installs: &Installs) -> Vec<Problem> {
    let global = std::env::home_dir().map(|home| home.join(".gemini/config/hooks.json"));
    let antigravitys = global
        .into_iter()
        .chain([project.root().join(".agents/hooks.json")]);
    let antigravitys: Vec<_> = antigravitys.filter(|it| it.is_file()).collect();

    let mut problems = Vec::new();
    for file in installs
        .settings
        .iter()
        .map(|(file, _)| file)
        .chain(&antigravitys)
    {
        let findings = lint::lint(&hooks_file::find(file, None).unwrap_or_default());
        // That one is reported with the other switches, for the file whose value holds.
        let is_due = |it: &Finding| it.is_error() && it.code != codes::HOOKS_DISABLED.name;
        for finding in findings.into_iter().filter(is_due) {
            let place = finding.place.map(|it| format!("{}:{}: ", it.file, it.line));
            problems.push(Problem::new(
                finding.code,
                place.unwrap_or_default() + &finding.message,
                finding.fix,
            ));
        }
    }
    problems.extend(our_own(project));

    let watched = installs.settings.iter().map(|(file, settings)| {
        (
            real(file),
            WATCHED_KEYS
                .map(|key| &settings[key])
                .map(Value::to_string)
                .concat(),
        )
    });
    let ours = settings::user_file()
        .into_iter()
        .chain(settings::project_files(project));
    let whole = antigravitys
        .into_iter()
        .chain(ours)
        .filter_map(|file| Some((real(&file), text::read(&file, 1 << 20).ok()?)));
    let unset = json!(null).to_string().repeat(WATCHED_KEYS.len());
    let digests = watched
        .filter(|(_, it)| *it != unset)
        .chain(whole)
        .map(|(file, content)| (file, text::digest(content)));
    match changed_files(project, digests.collect()) {
        Ok(files) => problems.extend(files.iter().map(|file| {
            let message = format!("the hook settings in {} changed since doctor last looked", text::path(file));
            Problem::new("SETTINGS_CHANGED", message, "If you made the change, there is nothing to do; it is reported once. If not, read the file.")
        })),
        Err(error) => problems.push(Problem::new("STATE_UNUSABLE", format!("{error:#}"), "Make that folder writable, or set XDG_STATE_HOME.")),
    }
    problems
}

fn our_own(project: &Project) -> Vec<Problem> {
    let (mut complaints, mut problems) = (status::unknown_hooks(project), Vec::new());
    for hook in checkrein_marketplace::hooks() {
        let loaded = settings::load(hook, project);
        if loaded.enabled == Some(false) && hook.role == Role::Gate {
            let remedy = format!(
                "Remove \"enabled\": false from {} in config.json.",
                hook.name
            );
            problems.push(Problem::new(
                "HOOK_SWITCHED_OFF",
                format!("{} is switched off", hook.name),
                remedy,
            ));
        }
        if hook.name == WORKFLOW_RULES.name {
            let rules = loaded.parse().and_then(RuleSet::new);
            complaints.extend(rules.map_or_else(
                |error| vec![format!("{error:#}")],
                |it| it.problems(project),
            ));
        }
        complaints.extend(loaded.problems);
    }
    complaints.extend(
        Gate::load(project)
            .into_iter()
            .flat_map(|gate| gate.problems),
    );
    for file in project.find_all(checkrein_project_checks::config::FILE) {
        match Config::read(&file) {
            Err(error) => complaints.push(format!("{error:#}")),
            Ok(config) if config.enabled && !trust::has_consent(&file) => {
                complaints.push(trust::remedy(&file))
            }
            Ok(config) => complaints.extend(config.problems),
        }
    }
    complaints.sort();
    complaints.dedup();
    problems.extend(complaints.into_iter().map(|complaint| {
        if complaint.contains("checkrein trust") {
            Problem::new(
                "UNTRUSTED_SETTINGS",
                complaint,
                "Read the file, and if you agree with it, run `checkrein trust`.",
            )
        } else {
            Problem::new("BAD_SETTINGS", complaint, "Mend the file at that place.")
        }
    }));
    problems
}

/// Compares with the last look at this project, and remembers this one.
fn changed_files(project: &Project, now: BTreeMap<PathBuf, String>) -> Result<Vec<PathBuf>> {
    let before = Folder::project(project.root())?
        .update(&RECORD, |it: &mut Option<_>| it.replace(now.clone()))?;
    let Some(before) = before else {
        return Ok(Vec::new());
    };
    let gone = before.keys().filter(|file| !now.contains_key(*file));
    let changed = now
        .keys()
        .filter(|file| before.get(*file) != now.get(*file));
    Ok(changed.chain(gone).cloned().collect())
}
