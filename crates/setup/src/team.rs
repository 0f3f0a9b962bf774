//! The project settings with which Claude Code offers the plugins to everyone who clones.

use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::jsonc::Document;
use checkrein_git::Project;
use checkrein_runtime::hosts::claude_code::team;

const MARKETPLACE: &str = "checkrein";
/// It is for people who write hooks, not for everyone in a team.
const LEFT_OUT: &str = "hook-authoring";

/// `source` is where teammates get the marketplace. Without one, it is where this user got it.
pub fn share(project: &Project, source: Option<&str>) -> Result<PathBuf> {
    let plugins = checkrein_marketplace::PLUGINS
        .iter()
        .map(|plugin| plugin.name);
    let plugins: Vec<_> = plugins.filter(|name| *name != LEFT_OUT).collect();
    let root = project.own_root();
    let file = root.join(team::SETTINGS);
    // The edit reports a file that cannot be read.
    let present = Document::read(&file).map(|document| document.value);
    let entries = team::entries(MARKETPLACE, source, &present.unwrap_or_default(), &plugins)?;
    let keys: Vec<_> = entries
        .iter()
        .map(|(section, key, _)| [*section, key.as_str()])
        .collect();
    let values: Vec<_> = keys
        .iter()
        .zip(&entries)
        .map(|(keys, (.., value))| (&keys[..], value.clone()))
        .collect();
    crate::edit::set(root, &file, &values)
}
