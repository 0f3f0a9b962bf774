//! Whether each hook would act in this project, now.

use checkrein_base::text;
use checkrein_git::Project;
use checkrein_hook_authoring::Dialect;
use checkrein_runtime::{Hook, State, settings};

use super::installs::Installs;
use crate::style;

/// A hook's state, in the hosts where it is the same.
pub struct Protection {
    pub hook: &'static Hook,
    pub state: State,
    pub hosts: Vec<&'static str>,
}

pub fn of_each_hook(project: &Project, installs: &Installs) -> Vec<Protection> {
    let in_use = |dialect: &Dialect| installs.all.iter().any(|plugin| plugin.dialect == *dialect);
    let mut dialects: Vec<_> = Dialect::ALL.into_iter().filter(in_use).collect();
    if dialects.is_empty() {
        dialects.push(Dialect::ClaudeCode);
    }
    let mut all: Vec<Protection> = Vec::new();
    for hook in checkrein_marketplace::hooks() {
        let own = own_state(hook, project);
        for &dialect in &dialects {
            let state = installs
                .obstacle(hook, dialect)
                .unwrap_or_else(|| own.clone());
            let is_same = |row: &&mut Protection| row.hook.name == hook.name && row.state == state;
            match all.iter_mut().find(is_same) {
                Some(row) => row.hosts.push(dialect.title()),
                None => all.push(Protection {
                    hook,
                    state,
                    hosts: vec![dialect.title()],
                }),
            }
        }
    }
    all
}

fn own_state(hook: &Hook, project: &Project) -> State {
    if settings::load(hook, project).enabled == Some(false) {
        return State::Off("remove \"enabled\": false from its settings".into());
    }
    (hook.state)(&project.dir)
}

pub fn table(protections: &[Protection]) -> Vec<String> {
    let mut rows = vec![["Hook", "Host", "Here"].map(String::from).to_vec()];
    for Protection { hook, state, hosts } in protections {
        let state = match state {
            State::On => style::good("on"),
            State::Off(how) => format!("{}: {}", style::warning("off"), text::one_line(how)),
            State::Broken(why) => format!("{}: {}", style::bad("broken"), text::one_line(why)),
        };
        rows.push(vec![hook.name.into(), hosts.join(", "), state]);
    }
    style::columns(&rows)
}

/// The table for a project, from files alone.
pub fn table_for(project: &Project) -> Vec<String> {
    table(&of_each_hook(project, &Installs::read(project)))
}
