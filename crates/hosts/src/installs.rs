//! Which plugins a host has, and what keeps it from running them.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use checkrein_base::jsonc::string;
use checkrein_base::{dirs, process, text};
use serde::Serialize;
use serde_json::Value;

use crate::{Dialect, Hook, LAUNCHER, Plugin, State, VERSION};

pub(crate) const REINSTALL: &str = "Run `checkrein install`.";

#[derive(Debug, Clone, Copy)]
pub struct Marketplace {
    pub name: &'static str,
    pub plugins: &'static [Plugin],
}

/// One host's installs, as they apply to one project.
pub struct Installs {
    pub dialect: Dialect,
    pub all: Vec<Install>,
    /// The host's files that can register hooks or switch them off, each with the part that does.
    pub settings: Vec<(PathBuf, String)>,
    /// What is broken.
    pub faults: Vec<Problem>,
    /// What is switched off, which may be the person's choice.
    pub choices: Vec<Problem>,
    pub(crate) marketplace: Marketplace,
    pub(crate) project: PathBuf,
}

pub struct Install {
    pub plugin: &'static Plugin,
    pub dialect: Dialect,
    /// The host's name for it.
    pub id: String,
    pub version: String,
    pub enabled: bool,
    /// The folder that the host runs it from.
    pub root: PathBuf,
    /// What keeps the host from running any of its hooks.
    pub obstacle: Option<State>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    pub code: &'static str,
    pub message: String,
    pub remedy: String,
    /// The host's own commands that mend it, where that undoes no choice of the person's.
    #[serde(skip)]
    pub repair: Vec<Vec<String>>,
}

impl Problem {
    pub fn new(code: &'static str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            remedy: remedy.into(),
            repair: Vec::new(),
        }
    }

    pub(crate) fn repaired_by(code: &'static str, message: String, commands: &[&[&str]]) -> Self {
        let shown: Vec<_> = commands
            .iter()
            .map(|words| format!("`{}`", words.join(" ")))
            .collect();
        let remedy = format!(
            "Run `checkrein doctor --fix`, which runs {}.",
            shown.join(" and ")
        );
        let owned = |words: &&[&str]| words.iter().map(|&word| word.into()).collect();
        Self {
            repair: commands.iter().map(owned).collect(),
            ..Self::new(code, message, remedy)
        }
    }
}

impl Installs {
    pub(crate) fn new(dialect: Dialect, marketplace: Marketplace, project: &Path) -> Self {
        Self {
            dialect,
            all: Vec::new(),
            settings: Vec::new(),
            faults: Vec::new(),
            choices: Vec::new(),
            marketplace,
            project: project.to_owned(),
        }
    }

    /// The plugin at `root`, whose version is in `manifest`.
    pub(crate) fn found(
        &self,
        plugin: &'static Plugin,
        id: String,
        root: PathBuf,
        manifest: &str,
    ) -> Install {
        Install {
            plugin,
            dialect: self.dialect,
            id,
            version: string(&json(&root.join(manifest))["version"]),
            enabled: true,
            root,
            obstacle: None,
        }
    }

    pub(crate) fn add(&mut self, install: Install) {
        let (id, root) = (&install.id, text::path(&install.root));
        if self
            .all
            .iter()
            .any(|other| other.id == *id && other.root != install.root)
        {
            let message = format!("{id} is installed twice, so its hooks fire twice");
            self.faults.push(Problem::new(
                "REGISTERED_TWICE",
                message,
                format!("Remove {root}."),
            ));
        }
        let missing = install.missing_files();
        if install.enabled && !install.version.is_empty() && !missing.is_empty() {
            let message = format!("{id} {} lacks {}", install.version, text::list(missing, 3));
            let remedy = format!(
                "{REINSTALL} Or start a session, which gets the binaries; {root}/bin/checkrein shows why that fails."
            );
            self.faults
                .push(Problem::new("MISSING_BINARY", message, remedy));
        }
        self.all.push(install);
    }

    /// Adds a plugin that `file` switches off, and that `how` would switch on.
    pub(crate) fn add_disabled(&mut self, install: Install, how: &str, file: &Path) {
        self.choices.push(Problem::new(
            "PLUGIN_DISABLED",
            format!(
                "{} is installed in {}, but disabled",
                install.id,
                self.dialect.title()
            ),
            format!(
                "If that was not your choice, {how}. It is set in {}.",
                text::path(file)
            ),
        ));
        self.add(Install {
            enabled: false,
            obstacle: Some(State::Off(how.into())),
            ..install
        });
    }

    /// Notes that `key`, in `file`, keeps every hook from running. Call it once the plugins are added.
    pub(crate) fn switch_off(&mut self, key: &str, file: &Path) {
        let file = text::path(file);
        for install in &mut self.all {
            let how = format!("remove {key} from {file}");
            install.obstacle.get_or_insert(State::Off(how));
        }
        self.choices.push(Problem::new(
            "HOOKS_DISABLED",
            format!("{key} is set in {file}, so none of our hooks runs"),
            format!("Remove {key} from that file."),
        ));
    }

    /// Notes a file that holds hooks and nothing else, if it is there.
    pub(crate) fn watch(&mut self, file: PathBuf) {
        if let Ok(content) = text::read(&file, 1 << 20) {
            self.settings.push((file, content));
        }
    }

    /// Runs the host's own program in the project.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let program = self.dialect.host().layout().programs[0];
        run(&[&[program], arguments].concat(), &self.project)
    }
}

impl Install {
    pub fn hooks(&self) -> impl Iterator<Item = &'static Hook> {
        let is_shipped = |hook: &&Hook| !crate::registrations(self.dialect.host(), hook).is_empty();
        self.plugin.hooks.iter().copied().filter(is_shipped)
    }

    /// With a binary missing, firing a hook would start a build.
    pub fn is_runnable(&self) -> bool {
        self.enabled && self.missing_files().is_empty()
    }

    pub fn missing_files(&self) -> Vec<&'static str> {
        let launcher = self.root.join(LAUNCHER);
        let script = text::read(&launcher, 1 << 20).unwrap_or_default();
        let build = script.lines().find_map(|line| line.strip_prefix("build="));
        let folders = [Some(self.root.join("libexec")), dirs::data().ok()];
        let is_missing = |name: &&str| {
            let file =
                Path::new(build.unwrap_or(&self.version)).join(format!("{name}{EXE_SUFFIX}"));
            folders
                .iter()
                .flatten()
                .all(|folder| which::which(folder.join(&file)).is_err())
        };
        // Another version may have other hooks.
        let is_listed = |name: &&str| self.root.join("hooks").join(name).is_dir();
        let own = self.hooks().map(|hook| hook.name).filter(is_listed);
        let launcher = which::which(launcher).is_err().then_some(LAUNCHER);
        own.chain(["checkrein"])
            .filter(is_missing)
            .chain(launcher)
            .collect()
    }

    /// Says so, if the plugin is older than this program.
    pub(crate) fn age(&self) -> Option<String> {
        let (id, version, host) = (&self.id, &self.version, self.dialect.title());
        is_older(version, VERSION)
            .then(|| format!("{id} is at {version} in {host}, and checkrein at {VERSION}"))
    }
}

pub fn is_older(version: &str, than: &str) -> bool {
    let numbers = |version: &str| -> Vec<u32> {
        version
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect()
    };
    numbers(version) < numbers(than)
}

/// Runs a host's command, and returns what it printed.
pub fn run<S: AsRef<str>>(words: &[S], directory: &Path) -> Result<String> {
    let mut command = Command::new(which::which(words[0].as_ref())?);
    command
        .args(words[1..].iter().map(S::as_ref))
        .current_dir(directory);
    let ran = process::run_on(command, b"", Duration::from_secs(300))?;
    ensure!(ran.succeeded(), "{}", (ran.stdout + &ran.stderr).trim());
    Ok(ran.stdout)
}

/// Null unless the file is strictly JSON, as hosts read it.
pub(crate) fn json(file: &Path) -> Value {
    let content = text::read(file, 16 << 20).unwrap_or_default();
    serde_json::from_str(&content).unwrap_or_default()
}
