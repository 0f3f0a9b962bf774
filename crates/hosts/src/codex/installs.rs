//! Codex runs a copy of each plugin, and only those of its hooks that the person has approved.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use checkrein_base::jsonc::{items, string};
use checkrein_base::text;
use serde_json::{Value, json};
use toml::de::{DeTable, DeValue};

use super::{LAYOUT, MANIFEST, app_server};
use crate::State;
use crate::installs::{Install, Installs, Problem, REINSTALL};

const APPROVE: &str = "start `codex` and approve its hooks, or use /hooks there";

pub(crate) fn read(installs: &mut Installs) {
    let folder = LAYOUT.own_folder().unwrap_or_default();
    installs.watch(folder.join("hooks.json"));
    installs.watch(installs.project.join(".codex/hooks.json"));
    let file = folder.join("config.toml");
    let config = text::read(&file, 16 << 20).unwrap_or_default();
    let name = installs.marketplace.name;
    for plugin in installs.marketplace.plugins {
        let id = format!("{}@{name}", plugin.name);
        let enabled = switch(&config, &["plugins", &id, "enabled"]);
        let Some(root) = newest_in(&folder.join("plugins/cache").join(name).join(plugin.name))
        else {
            if enabled == Some(true) {
                let message = format!("{id} is enabled in Codex, which has no copy of it");
                let add: &[&str] = &["codex", "plugin", "add", &id];
                installs
                    .faults
                    .push(Problem::repaired_by("DAMAGED_REGISTRY", message, &[add]));
            }
            continue;
        };
        let install = installs.found(plugin, id, root, MANIFEST);
        if enabled != Some(true) {
            let how = format!("run `codex plugin add {}`", install.id);
            installs.add_disabled(install, &how, &file);
            continue;
        }
        installs.faults.extend(
            install
                .age()
                .map(|age| Problem::new("OUT_OF_DATE", age, REINSTALL)),
        );
        installs.add(install);
    }
    for feature in ["hooks", "plugins"] {
        if !installs.all.is_empty() && switch(&config, &["features", feature]) == Some(false) {
            installs.switch_off(&format!("features.{feature} = false"), &file);
        }
    }
}

fn switch(config: &str, keys: &[&str]) -> Option<bool> {
    let root = DeValue::Table(DeTable::parse(config).ok()?.into_inner());
    let mut value = &root;
    for key in keys {
        value = value.get(*key)?.get_ref();
    }
    value.as_bool()
}

/// The folder of the version that was installed last.
fn newest_in(folder: &Path) -> Option<PathBuf> {
    let versions = fs_err::read_dir(folder).ok()?.flatten();
    let newest =
        versions.max_by_key(|version| version.metadata().and_then(|data| data.modified()).ok());
    newest.map(|version| version.path())
}

pub(crate) fn ask(installs: &mut Installs) {
    let is_due = |install: &Install| install.obstacle.is_none();
    if !installs.all.iter().any(is_due) {
        return;
    }
    let listed = list_hooks(&installs.project);
    let mut unapproved = Vec::new();
    for install in installs.all.iter_mut().filter(|install| is_due(install)) {
        let listed = match &listed {
            Ok(listed) => listed,
            Err(error) => {
                let why = format!("Codex does not say whether it trusts the hooks: {error:#}");
                install.obstacle = Some(State::Broken(why));
                continue;
            }
        };
        let hooks = items(&listed["hooks"]).iter();
        let hooks: Vec<_> = hooks
            .filter(|hook| hook["pluginId"] == install.id)
            .collect();
        let is_trusted =
            |hook: &&Value| hook["trustStatus"] == "trusted" || hook["isManaged"] == true;
        if hooks.is_empty() {
            install.obstacle = Some(State::Broken("the host has not loaded its plugin".into()));
            let message = format!("Codex has loaded no hook of {}", install.id);
            installs
                .faults
                .push(Problem::new("NOT_LOADED", message, REINSTALL));
        } else if !hooks.iter().all(is_trusted) {
            install.obstacle = Some(State::Off(APPROVE.into()));
            unapproved.push(install.id.clone());
        } else if let Some(hook) = hooks.iter().find(|hook| hook["enabled"] == false) {
            install.obstacle = Some(State::Off(
                "switch its plugin's hooks on with /hooks in `codex`".into(),
            ));
            let message = format!("Codex has switched off {}", string(&hook["command"]));
            installs.choices.push(Problem::new(
                "HOOKS_DISABLED",
                message,
                "Switch it on with /hooks in `codex`.",
            ));
        }
    }
    if let Err(error) = listed {
        let message = format!("Codex does not say whether it trusts the hooks: {error:#}");
        installs.faults.push(Problem::new(
            "NOT_LOADED", message, "Put codex on the PATH.",
        ));
    }
    if !unapproved.is_empty() {
        installs.faults.push(Problem::new(
            "HOOKS_UNTRUSTED",
            format!(
                "Codex skips the hooks of {} until you approve them, and does not say so",
                unapproved.join(", ")
            ),
            format!(
                "Only you may do that: {APPROVE}. Any update of a plugin needs approval again."
            ),
        ));
    }
}

fn list_hooks(project: &Path) -> Result<Value> {
    let mut codex = Command::new(which::which("codex")?);
    codex.current_dir(project);
    let mut answer = app_server::request(
        codex,
        "hooks/list",
        &json!({"cwds": [project.to_string_lossy()]}),
    )?;
    Ok(answer
        .pointer_mut("/data/0")
        .map(Value::take)
        .unwrap_or_default())
}
