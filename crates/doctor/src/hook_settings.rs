//! The settings that decide which hooks run: the hosts' and our own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::jsonc::Document;
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_code_review::gate_settings::Gate;
use checkrein_developer_workflows::WORKFLOW_RULES;
use checkrein_developer_workflows::rules::RuleSet;
use checkrein_git::Project;
use checkrein_hook_authoring::{Finding, codes, hooks_file, lint};
use checkrein_hosts::installs::{Installs, Problem};
use checkrein_project_checks::config::Config;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Role, settings, trust};

const RECORD: Record<Option<BTreeMap<PathBuf, String>>> = Record::new("doctor");

pub(crate) fn check(project: &Project, hosts: &[Installs]) -> Vec<Problem> {
    let hosts_files = || hosts.iter().flat_map(|host| &host.settings);
    let mut problems = Vec::new();
    for (file, _) in hosts_files() {
        let findings = lint::lint(&hooks_file::find(file, None).unwrap_or_default());
        // That one is reported with the other switches, for the file whose value holds.
        let is_due =
            |finding: &Finding| finding.is_error() && finding.code != codes::HOOKS_DISABLED.name;
        for finding in findings.into_iter().filter(is_due) {
            let place = finding
                .place
                .map(|place| format!("{}:{}: ", place.file, place.line));
            problems.push(Problem::new(
                finding.code,
                place.unwrap_or_default() + &finding.message,
                finding.fix,
            ));
        }
    }
    problems.extend(our_own(project));

    let ours = own_files(project).filter_map(|file| Some((text::read(&file, 1 << 20).ok()?, file)));
    let digests = hosts_files()
        .cloned()
        .chain(ours.map(|(content, file)| (file, content)))
        .filter(|(_, content)| !content.is_empty())
        .map(|(file, content)| (real(&file), text::digest(content)));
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
    let mut problems = Vec::new();
    for hook in checkrein_marketplace::hooks().filter(|hook| hook.role == Role::Gate) {
        if settings::load(hook, project).enabled == Some(false) {
            problems.push(Problem::new(
                "HOOK_SWITCHED_OFF",
                format!("{} is switched off", hook.name),
                format!(
                    "Remove \"enabled\": false from {} in config.json.",
                    hook.name
                ),
            ));
        }
    }
    for mistake in mistakes_in_settings(project) {
        problems.push(if mistake.contains("checkrein trust") {
            let remedy = "Read the file, and if you agree with it, run `checkrein trust`.";
            Problem::new("UNTRUSTED_SETTINGS", mistake, remedy)
        } else {
            Problem::new("BAD_SETTINGS", mistake, "Mend the file at that place.")
        });
    }
    problems
}

/// What the hooks ignore in checkrein's own settings files, and why.
pub fn mistakes_in_settings(project: &Project) -> Vec<String> {
    let mut complaints = unknown_hooks(project);
    for hook in checkrein_marketplace::hooks() {
        let loaded = settings::load(hook, project);
        if hook.name == WORKFLOW_RULES.name {
            let rules = loaded.parse().and_then(RuleSet::new);
            complaints.extend(rules.map_or_else(
                |error| vec![format!("{error:#}")],
                |rules| rules.problems(project),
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
    complaints
}

/// Each hook reports a near miss of its own name. Only the marketplace knows all the names.
fn unknown_hooks(project: &Project) -> Vec<String> {
    let mut complaints = Vec::new();
    for document in own_files(project).flat_map(|file| Document::read(&file)) {
        for (key, _) in document.value.as_object().into_iter().flatten() {
            if key != "$schema" && checkrein_marketplace::hooks().all(|hook| hook.name != key) {
                complaints.push(
                    document.complaint(&[key.as_str().into()], "not one of checkrein's hooks"),
                );
            }
        }
    }
    complaints
}

fn own_files(project: &Project) -> impl Iterator<Item = PathBuf> {
    settings::user_file()
        .into_iter()
        .chain(settings::project_files(project))
}

/// Compares with the last look at this project, and remembers this one.
fn changed_files(project: &Project, now: BTreeMap<PathBuf, String>) -> Result<Vec<PathBuf>> {
    let before = Folder::project(project.root())?
        .update(&RECORD, |last: &mut Option<_>| last.replace(now.clone()))?;
    let Some(before) = before else {
        return Ok(Vec::new());
    };
    let gone = before.keys().filter(|file| !now.contains_key(*file));
    let changed = now
        .keys()
        .filter(|file| before.get(*file) != now.get(*file));
    Ok(changed.chain(gone).cloned().collect())
}
