//! Whether each hook would act in this project, now.

use checkrein_git::Project;
use checkrein_hosts::installs::Installs;
use checkrein_hosts::{Dialect, Hook, LAUNCHER, State};
use checkrein_runtime::settings;
use serde::{Serialize, Serializer};

/// A hook's state, in the hosts where it is the same.
#[derive(Serialize)]
pub struct Protection {
    #[serde(rename = "name", serialize_with = "name")]
    pub hook: &'static Hook,
    pub hosts: Vec<Dialect>,
    #[serde(flatten)]
    pub state: State,
}

/// Why none of the hooks that are meant is on in any host. `None` if one is.
pub fn why_off(protections: &[Protection], is_meant: impl Fn(&Hook) -> bool) -> Option<&str> {
    let meant = protections.iter().filter(|row| is_meant(row.hook));
    let reasons = meant.map(|row| match &row.state {
        State::On => None,
        State::Off(why) | State::Broken(why) => Some(why.as_str()),
    });
    reasons.collect::<Option<Vec<_>>>()?.first().copied()
}

pub(crate) fn of_each_hook(project: &Project, hosts: &[Installs]) -> Vec<Protection> {
    let mut in_use: Vec<_> = hosts.iter().filter(|host| !host.all.is_empty()).collect();
    if in_use.is_empty() {
        in_use.extend(hosts.first());
    }
    let mut all: Vec<Protection> = Vec::new();
    for hook in checkrein_marketplace::hooks() {
        let own = own_state(hook, project);
        for installs in &in_use {
            let state = obstacle(hook, installs).unwrap_or_else(|| own.clone());
            let is_same = |row: &&mut Protection| row.hook.name == hook.name && row.state == state;
            match all.iter_mut().find(is_same) {
                Some(row) => row.hosts.push(installs.dialect),
                None => all.push(Protection {
                    hook,
                    hosts: vec![installs.dialect],
                    state,
                }),
            }
        }
    }
    all
}

/// What keeps the host from running `hook` at all.
fn obstacle(hook: &Hook, installs: &Installs) -> Option<State> {
    if checkrein_hosts::registrations(installs.dialect.host(), hook).is_empty() {
        return Some(State::Off("this host cannot run it".into()));
    }
    let mut plugins = installs.all.iter();
    let Some(install) = plugins.find(|install| install.plugin.name == hook.plugin) else {
        return Some(State::Off(format!("install the {} plugin", hook.plugin)));
    };
    if install.obstacle.is_some() {
        return install.obstacle.clone();
    }
    let missing = install.missing_files();
    if missing.contains(&hook.name) || missing.contains(&LAUNCHER) {
        return Some(State::Broken(
            "its files are missing; run `checkrein doctor`".into(),
        ));
    }
    let is_included = install.root.join("hooks").join(hook.name).is_dir();
    (!is_included).then(|| State::Off(format!("update the {} plugin", hook.plugin)))
}

fn own_state(hook: &Hook, project: &Project) -> State {
    if settings::load(hook, project).enabled == Some(false) {
        return State::Off("remove \"enabled\": false from its settings".into());
    }
    (hook.state)(&project.dir)
}

fn name<S: Serializer>(hook: &&Hook, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(hook.name)
}
