//! Carries out what each host needs done.

use std::path::Path;

use anyhow::{Context, Result, bail};
use checkrein_base::scratch::Scratch;
use checkrein_hosts::registration::Step;
use checkrein_hosts::{Dialect, installs};
use checkrein_marketplace::MARKETPLACE;

use crate::{Installed, tree};

/// Installs or updates every plugin in `host`, and returns those that it then has.
pub fn add(host: Dialect, installed: &Installed) -> Result<Vec<&'static str>> {
    let root = installed
        .root
        .to_str()
        .context("checkrein's path is not UTF-8")?;
    let scratch = Scratch::new("install")?;
    for step in host.steps_to_install(MARKETPLACE, root)? {
        take(host, step, scratch.path())?;
    }
    Ok(plugins_in(host, scratch.path()))
}

/// Takes every plugin out of `host`, and returns whether it had any.
pub fn remove(host: Dialect) -> Result<bool> {
    let scratch = Scratch::new("install")?;
    let has_plugins = || !plugins_in(host, scratch.path()).is_empty();
    let (had_plugins, program) = (has_plugins(), host.program());
    if !host.is_present() {
        if had_plugins {
            bail!("it has the plugins, and only it can remove them; put {program} on the PATH");
        }
        return Ok(false);
    }
    let mut complaint = None;
    for step in host.steps_to_uninstall(MARKETPLACE) {
        complaint = take(host, step, scratch.path())?.or(complaint);
    }
    if has_plugins() {
        let still = format!("it still has the plugins; `{program} plugin list` shows them");
        return Err(complaint.map_or(anyhow::anyhow!(still.clone()), |why| why.context(still)));
    }
    Ok(had_plugins)
}

fn plugins_in(host: Dialect, directory: &Path) -> Vec<&'static str> {
    let installs = host.installs(MARKETPLACE, directory).all;
    installs.iter().map(|install| install.plugin.name).collect()
}

/// Returns why a command failed, if it was one that may. `directory` is no project, because a host
/// would change a project's settings too.
fn take(host: Dialect, step: Step, directory: &Path) -> Result<Option<anyhow::Error>> {
    let run = |mut words: Vec<String>| {
        words.insert(0, host.program().into());
        installs::run(&words, directory).with_context(|| format!("`{}` failed", words.join(" ")))
    };
    match step {
        Step::Run(arguments) => drop(run(arguments)?),
        Step::Try(arguments) => return Ok(run(arguments).err()),
        Step::Copy { from, to, without } => tree::write(&to, &tree::read(&from, without)?)?,
        Step::Remove(path) => tree::remove(&path)?,
    }
    Ok(None)
}
