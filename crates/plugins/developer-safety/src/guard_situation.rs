//! What a guard is told of this machine, its hosts and the project.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use checkrein_base::dirs;
use checkrein_git::Project;
use checkrein_guard::Situation;
use checkrein_hosts::layout;

const TEMPORARY: &[&str] = &[
    "/tmp", "/var/tmp", "/private/tmp", "/private/var/folders", "/var/folders", "/dev/shm",
];

pub fn of(project: &Project) -> Result<Situation> {
    let home = env::home_dir().context("there is no home directory")?;
    let directory = if project.dir.as_os_str().is_empty() {
        home.clone()
    } else {
        project.dir.clone()
    };
    let environment: HashMap<_, _> = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let variable = |name: &str| {
        environment
            .get(name)
            .filter(|value| !value.is_empty())
            .cloned()
    };

    let mut roots = vec![project.root().to_owned()];
    roots.extend(
        project
            .checkouts
            .iter()
            .skip(1)
            .map(|checkout| checkout.root.clone()),
    );
    roots.retain(|root| root.is_absolute());
    let mut own = vec![
        dirs::config()?,
        dirs::state()?,
        dirs::data()?,
        home.join(".local/bin/checkrein"),
    ];
    own.extend(own_plugin());
    let mut host_settings = layout::user_settings(&home, &variable);
    host_settings.extend(layout::project_settings().map(PathBuf::from));
    let mut temporary = layout::scratch(&variable);
    temporary.extend(TEMPORARY.iter().map(PathBuf::from).chain([env::temp_dir()]));
    Ok(Situation {
        roots,
        homes: project.homes().to_vec(),
        own,
        private: vec![dirs::state()?.join("timeline")],
        host_programs: layout::programs().collect(),
        host_switches: layout::hooks_off().collect(),
        host_accounts: layout::account_files().collect(),
        host_settings,
        host_notes: layout::notes(&home, &variable),
        temporary,
        shell: checkrein_guard::Context {
            directory,
            home,
            environment,
        },
        ..Situation::default()
    })
}

/// The plugin that this binary runs from, with its manifests and launcher, or else the binary alone.
fn own_plugin() -> Option<PathBuf> {
    let binary = env::current_exe().ok()?;
    let libexec = binary
        .ancestors()
        .nth(2)
        .filter(|folder| folder.ends_with("libexec"));
    Some(
        libexec
            .and_then(|folder| folder.parent())
            .unwrap_or(&binary)
            .to_owned(),
    )
}
