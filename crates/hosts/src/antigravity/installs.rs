//! Antigravity's plugins are folders, which its `config.json` can switch off.

use super::{LAYOUT, MANIFEST};
use crate::installs::{Installs, Problem, REINSTALL, json};

pub(crate) fn read(installs: &mut Installs) {
    let own = LAYOUT.own_folder().unwrap_or_default().join("config");
    let file = own.join("config.json");
    let config = json(&file);
    for folder in [own, installs.project.join(".agents")] {
        installs.watch(folder.join("hooks.json"));
        for plugin in installs.marketplace.plugins {
            let root = folder.join("plugins").join(plugin.name);
            if !root.join("bin/checkrein").exists() {
                continue;
            }
            let install = installs.found(plugin, plugin.name.into(), root, MANIFEST);
            let age = install.age();
            if config["plugins"][plugin.name]["enabled"] == false {
                let how = format!("run `agy plugin enable {}`", plugin.name);
                installs.add_disabled(install, &how, &file);
            } else {
                installs.add(install);
            }
            installs
                .faults
                .extend(age.map(|age| Problem::new("OUT_OF_DATE", age, REINSTALL)));
        }
    }
}
