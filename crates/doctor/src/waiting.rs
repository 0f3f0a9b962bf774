//! What a project's settings would do, if the person trusted them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use checkrein_base::text;
use checkrein_code_review::TEST_GATE;
use checkrein_code_review::gate_settings::OWN_FILE;
use checkrein_git::Project;
use checkrein_hosts::Hook;
use checkrein_project_checks::PROJECT_CHECKS;
use checkrein_project_checks::config::{self, Config};
use checkrein_runtime::trust_notice::TrustNotice;
use checkrein_runtime::{settings, trust};

/// The settings files that some hook ignores, whole or in part, for lack of trust.
pub fn awaiting_trust(project: &Project) -> Vec<PathBuf> {
    let waiting = waiting(project, checkrein_marketplace::hooks());
    waiting.into_keys().collect()
}

/// What to tell the person, if any of `hooks` waits.
pub(crate) fn notice(
    project: &Project,
    hooks: impl Iterator<Item = &'static Hook>,
) -> Option<TrustNotice> {
    let waiting = waiting(project, hooks);
    let describe = |(file, hooks): (&PathBuf, &Vec<&str>)| {
        let file = file.strip_prefix(project.root()).unwrap_or(file);
        format!("{} (for {})", text::path(file), hooks.join(", "))
    };
    let described: Vec<_> = waiting.iter().map(describe).collect();
    let homes = waiting.keys().filter_map(|file| file.ancestors().nth(2));
    let outermost = homes.min()?;
    let message = format!(
        "these settings are waiting for your trust: {}. They may have come with a clone or a download, \
         so they cannot run commands or loosen a hook yet. Read them, and if you agree with them, \
         run `{} trust` in {}",
        described.join(", "),
        command(),
        text::path(outermost),
    );
    let files = waiting.into_keys().collect();
    Some(TrustNotice { message, files })
}

/// Each file that lacks the trust it needs, with the hooks that it is for.
fn waiting(
    project: &Project,
    hooks: impl Iterator<Item = &'static Hook>,
) -> BTreeMap<PathBuf, Vec<&'static str>> {
    let mut shared = settings::project_files(project);
    shared.retain(|file| !trust::has_consent(file));
    let mut waiting: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for hook in hooks {
        let is_partly_ignored = |file: &&PathBuf| {
            let problems = settings::load(hook, project).problems;
            problems.contains(&trust::remedy(file))
        };
        let mut files = own_files(hook, project);
        files.retain(|file| !trust::has_consent(file));
        files.extend(shared.iter().filter(is_partly_ignored).cloned());
        for file in files {
            waiting.entry(file).or_default().push(hook.name);
        }
    }
    waiting
}

/// How the person starts checkrein. An install from within a host leaves it off the PATH.
fn command() -> String {
    let own = std::env::current_exe()
        .ok()
        .filter(|_| which::which("checkrein").is_err());
    let quoted = own.and_then(|own| Some(shlex::try_quote(own.to_str()?).ok()?.into_owned()));
    quoted.unwrap_or_else(|| "checkrein".into())
}

/// The files that belong to `hook` alone, and switch it on.
fn own_files(hook: &Hook, project: &Project) -> Vec<PathBuf> {
    if hook.name == TEST_GATE.name {
        project.find_all(OWN_FILE).collect()
    } else if hook.name == PROJECT_CHECKS.name {
        let is_on = |file: &PathBuf| !Config::read(file).is_ok_and(|config| !config.enabled);
        project.find_all(config::FILE).take_while(is_on).collect()
    } else {
        Vec::new()
    }
}
