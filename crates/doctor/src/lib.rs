//! "What protects me, in this project, right now?" It only reads a host's files, and repairs go
//! through the host's own commands.

mod firing;
mod hook_settings;
mod protection;
mod session_start;
mod waiting;

use std::path::PathBuf;

use anyhow::Result;
use checkrein_git::Project;
pub use checkrein_hosts::installs::Problem;
use checkrein_hosts::installs::{self, Installs};
use checkrein_hosts::{Dialect, State};
use checkrein_marketplace::MARKETPLACE;
use serde::Serialize;

pub use self::hook_settings::mistakes_in_settings;
pub use self::protection::{Protection, why_off};
pub use self::session_start::at_session_start;
pub use self::waiting::awaiting_trust;

#[derive(Default, Serialize)]
pub struct Diagnosis {
    pub hosts: Vec<HostFound>,
    pub plugins: Vec<PluginFound>,
    pub hooks: Vec<Protection>,
    /// The commands that were run to repair the install.
    pub fixed: Vec<String>,
    pub findings: Vec<Problem>,
}

#[derive(Serialize)]
pub struct HostFound {
    pub host: Dialect,
    /// `None` if its program is not on the PATH.
    pub version: Option<String>,
}

#[derive(Serialize)]
pub struct PluginFound {
    pub name: &'static str,
    pub host: Dialect,
    pub version: String,
    pub enabled: bool,
    pub folder: PathBuf,
    /// The hooks that answered as they should on a scratch project.
    pub fired: Vec<&'static str>,
}

/// Each hook's state, by what the hosts say of themselves. No hook is run.
pub fn protections(project: &Project) -> Vec<Protection> {
    protection::of_each_hook(project, &survey(project))
}

pub fn examine(project: &Project, fix: bool) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis::default();
    if fix {
        diagnosis.repair(project);
    }
    let hosts = survey(project);
    for installs in &hosts {
        diagnosis.add_host(installs)?;
    }
    let findings = &mut diagnosis.findings;
    if diagnosis.plugins.is_empty() {
        findings.push(Problem::new(
            "NOT_INSTALLED",
            "no checkrein plugin is installed",
            "Run `checkrein install`, or `/plugin install developer-safety@checkrein`.",
        ));
    } else if which::which("git").is_err() {
        let message = "git is not on the PATH, so there are no snapshots and no undo";
        findings.push(Problem::new("MISSING_BINARY", message, "Install git."));
    }
    findings.extend(hook_settings::check(project, &hosts));
    diagnosis.hooks = protection::of_each_hook(project, &hosts);
    for row in &diagnosis.hooks {
        // A fault of the install or of a settings file has its finding already.
        if let State::Broken(why) = &row.state
            && row.state == (row.hook.state)(&project.dir)
            && findings.iter().all(|finding| finding.message != *why)
        {
            let message = format!("{} cannot work: {why}", row.hook.name);
            findings.push(Problem::new(
                "HOOK_BROKEN",
                message,
                "Mend that, or switch the hook off.",
            ));
        }
    }
    Ok(diagnosis)
}

fn survey(project: &Project) -> Vec<Installs> {
    let of = |dialect: Dialect| {
        let mut installs = read(dialect, project);
        dialect.ask_about(&mut installs);
        installs
    };
    Dialect::ALL.map(of).into()
}

fn read(dialect: Dialect, project: &Project) -> Installs {
    // A session is started where the host's own settings for the project are.
    let own = project.find(dialect.host().layout().project_folder());
    let started_in = own.as_deref().and_then(|own| own.parent());
    dialect.installs(MARKETPLACE, started_in.unwrap_or(project.root()))
}

impl Diagnosis {
    fn repair(&mut self, project: &Project) {
        // One repair can uncover the need for another, as a marketplace's does for its plugins.
        for _ in 0..2 {
            let faults = Dialect::ALL
                .into_iter()
                .flat_map(|dialect| read(dialect, project).faults);
            for words in faults.flat_map(|fault| fault.repair) {
                let shown = words.join(" ");
                match installs::run(&words, project.root()) {
                    Ok(_) => self.fixed.push(shown),
                    Err(error) => {
                        let message = format!("`{shown}` failed: {error:#}");
                        let remedy = "Run `checkrein install`.";
                        return self
                            .findings
                            .push(Problem::new("FIX_FAILED", message, remedy));
                    }
                }
            }
        }
    }

    fn add_host(&mut self, installs: &Installs) -> Result<()> {
        let host = installs.dialect;
        self.findings.extend(installs.faults.iter().cloned());
        let said = installs.run(&["--version"]).unwrap_or_default();
        let mut words = said.split_whitespace();
        let version = words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()));
        let version = version.map(|version| version.trim_end_matches('.').to_owned());
        let (title, oldest) = (host.title(), host.contract().oldest_version);
        let is_old = version
            .as_ref()
            .is_some_and(|version| installs::is_older(version, oldest));
        if is_old && !installs.all.is_empty() {
            self.findings.push(Problem::new(
                "OLD_HOST",
                format!("before {oldest}, {title} may ignore the hooks or their answers"),
                format!("Update {title}."),
            ));
        }
        self.hosts.push(HostFound { host, version });
        for install in &installs.all {
            self.plugins.push(PluginFound {
                name: install.plugin.name,
                host,
                version: install.version.clone(),
                enabled: install.enabled,
                folder: install.root.clone(),
                fired: firing::fire_each_hook(install, &mut self.findings)?,
            });
        }
        self.findings.extend(installs.choices.iter().cloned());
        Ok(())
    }
}
