//! Which of our plugins each host has, from the host's own files. This starts no process.

use std::path::{Path, PathBuf};

use checkrein_hook_authoring::Dialect;
use checkrein_marketplace::PLUGINS;
use checkrein_runtime::jsonc::string;
use checkrein_runtime::project::Project;
use checkrein_runtime::{VERSION, text};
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
        let global = std::env::home_dir().map(|home| home.join(".gemini/config/plugins"));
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
                        enabled: true,
                        root,
                    });
                }
            }
        }
        installs
    }

    /// What the person, or a project, has switched off.
    pub fn choices(&self) -> Vec<Problem> {
        let disabled = self.all.iter().filter(|it| !it.enabled).map(|it| {
            let remedy = match self.setting(&format!("/enabledPlugins/{}", it.id)) {
                Some((file, _)) => format!(
                    "If that was not your choice, run `claude plugin enable {}`. It is set in {}.",
                    it.id,
                    text::path(file)
                ),
                None => format!(
                    "Run `claude plugin enable {}`, and check that the settings file is valid.",
                    it.id
                ),
            };
            Problem::new(
                "PLUGIN_DISABLED",
                format!("{} is installed, but disabled", it.id),
                remedy,
            )
        });
        let switches = ["disableAllHooks", "allowManagedHooksOnly"]
            .into_iter()
            .filter_map(|key| {
                let (file, _) = self
                    .setting(&format!("/{key}"))
                    .filter(|(_, value)| **value == true)?;
                let message = format!(
                    "{key} is set in {}, so none of our hooks runs",
                    text::path(file)
                );
                Some(Problem::new(
                    "HOOKS_DISABLED",
                    message,
                    format!("Remove {key} from that file."),
                ))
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
