//! Which of our plugins each host has, from the host's own files. This starts no process.

use std::path::{Path, PathBuf};

use checkrein_base::jsonc::string;
use checkrein_base::text;
use checkrein_git::Project;
use checkrein_hook_authoring::Dialect;
use checkrein_marketplace::PLUGINS;
use checkrein_runtime::{Hook, State, VERSION};
use serde_json::Value;

use super::Problem;
use super::install::{Install, numbers};

#[derive(Default)]
pub struct Installs {
    pub all: Vec<Install>,
    /// Claude Code's settings files, the weakest first.
    pub settings: Vec<(PathBuf, Value)>,
    /// What is broken, as opposed to switched off.
    pub problems: Vec<Problem>,
    /// The plugins whose hooks the host says it does not run.
    pub unloaded: Vec<String>,
}

impl Installs {
    pub fn read(project: &Project) -> Self {
        let launched_in = project.find(".claude").filter(|it| it.is_dir());
        let mut installs = Self::of_claude_code(
            launched_in
                .as_deref()
                .and_then(Path::parent)
                .unwrap_or(project.root()),
        );
        let own = std::env::home_dir().map(|home| home.join(".gemini/config"));
        let config = own.as_ref().and_then(|own| json(&own.join("config.json")));
        let config = config.unwrap_or_default();
        let global = own.map(|own| own.join("plugins"));
        for folder in global
            .into_iter()
            .chain([project.root().join(".agents/plugins")])
        {
            for plugin in PLUGINS {
                let root = folder.join(plugin.name);
                if root.join("bin/checkrein").exists() {
                    let version = string(
                        &json(&root.join(".antigravity-plugin/plugin.json")).unwrap_or_default()["version"],
                    );
                    installs.add(Install {
                        plugin,
                        dialect: Dialect::Antigravity,
                        id: plugin.name.into(),
                        version,
                        enabled: config["plugins"][plugin.name]["enabled"] != false,
                        root,
                    });
                }
            }
        }
        installs
    }

    /// What keeps the host from running `hook` at all.
    pub fn obstacle(&self, hook: &Hook, dialect: Dialect) -> Option<State> {
        if checkrein_hosts::registrations(dialect.host(), hook).is_empty() {
            return Some(State::Off("this host cannot run it".into()));
        }
        let is_its =
            |install: &&Install| install.dialect == dialect && install.plugin.name == hook.plugin;
        let Some(install) = self.all.iter().find(is_its) else {
            return Some(State::Off(format!("install the {} plugin", hook.plugin)));
        };
        let switch = self.switches().next();
        let is_lacking = |file: &&str| [hook.name, checkrein_hosts::LAUNCHER].contains(file);
        if !install.enabled {
            Some(State::Off(format!("run `{}`", install.enabling_command())))
        } else if let (Dialect::ClaudeCode, Some((key, file))) = (dialect, switch) {
            Some(State::Off(format!(
                "remove {key} from {}",
                text::path(file)
            )))
        } else if self.unloaded.contains(&install.id) {
            Some(State::Broken("the host has not loaded its plugin".into()))
        } else if install.build().is_none() || install.missing_files().iter().any(is_lacking) {
            Some(State::Broken(
                "its files are missing; run `checkrein doctor`".into(),
            ))
        } else {
            None
        }
    }

    /// The settings that switch every hook off, each with its file.
    fn switches(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let keys = ["disableAllHooks", "allowManagedHooksOnly"].into_iter();
        keys.filter_map(|key| {
            let (file, value) = self.setting(&format!("/{key}"))?;
            (*value == true).then_some((key, file))
        })
    }

    /// What the person, or a project, has switched off.
    pub fn choices(&self) -> Vec<Problem> {
        let disabled = self.all.iter().filter(|it| !it.enabled).map(|it| {
            let remedy = match self.setting(&format!("/enabledPlugins/{}", it.id)) {
                Some((file, _)) => format!(
                    "If that was not your choice, run `{}`. It is set in {}.",
                    it.enabling_command(),
                    text::path(file)
                ),
                None => format!(
                    "Run `{}`, and check that the settings file is valid.",
                    it.enabling_command()
                ),
            };
            Problem::new(
                "PLUGIN_DISABLED",
                format!("{} is installed, but disabled", it.id),
                remedy,
            )
        });
        let switches = self.switches().map(|(key, file)| {
            let file = text::path(file);
            Problem::new(
                "HOOKS_DISABLED",
                format!("{key} is set in {file}, so none of our hooks runs"),
                format!("Remove {key} from that file."),
            )
        });
        switches.chain(disabled).collect()
    }

    /// The value that holds, and its file.
    pub fn setting(&self, pointer: &str) -> Option<(&Path, &Value)> {
        self.settings
            .iter()
            .rev()
            .find_map(|(file, settings)| Some((file.as_path(), settings.pointer(pointer)?)))
    }

    pub fn add(&mut self, install: Install) {
        let (id, root) = (&install.id, text::path(&install.root));
        if self
            .all
            .iter()
            .any(|it| it.id == *id && it.root != install.root)
        {
            self.problems.push(Problem::new(
                "REGISTERED_TWICE",
                format!("{id} is installed twice, so its hooks fire twice"),
                format!("Remove {root}."),
            ));
        }
        if install.dialect == Dialect::Antigravity && is_older(&install.version) {
            let message = format!(
                "{id} is at {} in Antigravity, and checkrein at {VERSION}",
                install.version
            );
            self.problems.push(Problem::new(
                "OUT_OF_DATE",
                message,
                "Run scripts/install from a clone.",
            ));
        }
        let missing = install.missing_files();
        if install.enabled && !install.version.is_empty() && !missing.is_empty() {
            let message = format!("{id} {} lacks {}", install.version, text::list(missing, 3));
            let remedy = format!(
                "Run scripts/install from a clone. Or start a session, which gets the binaries; {root}/bin/checkrein shows why that fails."
            );
            self.problems
                .push(Problem::new("MISSING_BINARY", message, remedy));
        }
        self.all.push(install);
    }
}

pub fn is_older(version: &str) -> bool {
    numbers(version) < numbers(VERSION)
}

/// As strictly as the host reads it.
pub fn json(file: &Path) -> Option<Value> {
    serde_json::from_str(&text::read(file, 16 << 20).ok()?).ok()
}
