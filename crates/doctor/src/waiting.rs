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
use checkrein_runtime::{settings, trust};

/// Each file that lacks the consent it needs, with the hooks that ignore it, or a part of it.
pub(crate) struct Waiting(BTreeMap<PathBuf, Vec<&'static str>>);

impl Waiting {
    pub fn in_project(project: &Project, hooks: impl Iterator<Item = &'static Hook>) -> Self {
        let mut shared = settings::project_files(project);
        shared.retain(|file| !trust::has_consent(file));
        let mut waiting: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for hook in hooks {
            let mut files = shared.clone();
            files.retain(|file| {
                settings::load(hook, project)
                    .problems
                    .contains(&trust::remedy(file))
            });
            files.extend(
                own_files(hook, project)
                    .into_iter()
                    .filter(|file| !trust::has_consent(file)),
            );
            for file in files {
                waiting.entry(file).or_default().push(hook.name);
            }
        }
        Self(waiting)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    pub fn message(&self, project: &Project) -> Option<String> {
        let describe = |(file, hooks): (&PathBuf, &Vec<&str>)| {
            let file = file.strip_prefix(project.root()).unwrap_or(file);
            format!("{} (for {})", text::path(file), hooks.join(", "))
        };
        let files: Vec<_> = self.0.iter().map(describe).collect();
        let outermost = self
            .files()
            .filter_map(|file| file.ancestors().nth(2))
            .min()?;
        let command = command();
        Some(format!(
            "these settings are waiting for your trust: {}. They may have come with a clone or a download, \
             so they cannot run commands or loosen a hook yet. Read them, and if you agree with them, \
             run `{command} trust` in {}",
            files.join(", "),
            text::path(outermost),
        ))
    }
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
