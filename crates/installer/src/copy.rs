//! The installed copy of the marketplace.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::files::Lock;
use checkrein_base::paths::real;
use checkrein_base::{dirs, text};
use checkrein_hosts::claude_code::CATALOGUE;
use checkrein_hosts::registration::{self, FOR_WINDOWS};
use checkrein_hosts::{Plugin, VERSION};
use checkrein_marketplace::{PLUGINS, build};

use crate::tree::{self, Content, Tree};

const LOCK: &str = "install.lock";
/// What the installer and the launcher make in the data directory. The user's settings and state
/// are there too, if the XDG variables all name one place.
const OURS: &[&str] = &[
    "marketplace", "antigravity", "told", "[0-9]*.[0-9]*.[0-9]*", LOCK,
];
const GET_IT: &str = "run scripts/install in a clone or an unpacked release";

pub struct Installed {
    pub root: PathBuf,
}

/// Keeps two installs from writing the same files.
pub fn lock() -> Result<Lock> {
    let data = dirs::data()?;
    fs_err::create_dir_all(&data)?;
    Lock::acquire(&data.join(LOCK), Duration::from_secs(300))
}

impl Installed {
    /// Copies the built marketplace at `source`, or else the one that this program is part of.
    pub fn copy_from(source: Option<&Path>) -> Result<Self> {
        let root = dirs::marketplace()?;
        let source = source.map_or_else(own_marketplace, |source| Ok(real(source)))?;
        let tree = read(&source)?;
        if source != real(&root) {
            tree::write(&root, &tree)?;
        }
        Ok(Self { root })
    }

    /// Removes it, with any binaries that the launcher fetched or built.
    pub fn remove() -> Result<()> {
        let data = dirs::data()?;
        for entry in fs_err::read_dir(&data).into_iter().flatten() {
            let entry = entry?;
            if OURS
                .iter()
                .any(|glob| tree::matches(glob, entry.file_name().as_ref()))
            {
                tree::remove(&entry.path())?;
            }
        }
        // This fails if it holds anything else.
        let _ = fs_err::remove_dir(data);
        Ok(())
    }

    /// The plugin whose copy of the command goes on the PATH.
    pub(crate) fn first_plugin(&self) -> PathBuf {
        self.root.join(folder_of(&PLUGINS[0]))
    }
}

fn own_marketplace() -> Result<PathBuf> {
    let program = real(&std::env::current_exe()?);
    let around = program.ancestors().nth(5).map(Path::to_owned);
    let mut places = around.into_iter().chain([real(&dirs::marketplace()?)]);
    places.find(|root| root.join(CATALOGUE).is_file()).context(
        Failure::request("this checkrein came with one plugin, so it has no others to install")
            .hint(GET_IT),
    )
}

fn folder_of(plugin: &Plugin) -> PathBuf {
    Path::new("plugins").join(plugin.name)
}

fn binary(plugin: &Plugin, name: &str) -> PathBuf {
    let binaries = folder_of(plugin).join("libexec").join(build(plugin));
    binaries.join(format!("{name}{EXE_SUFFIX}"))
}

/// Everything that the installed copy is to hold. It fails before anything is changed if a hook
/// would be missing.
fn read(source: &Path) -> Result<Tree> {
    let present = |inside: &Path| {
        let file = source.join(inside);
        let message = format!(
            "{} is not a built checkrein {VERSION}: it has no {}",
            text::path(source),
            inside.display()
        );
        ensure!(file.is_file(), Failure::request(message).hint(GET_IT));
        Ok(Content::CopyOf(file))
    };
    let mut tree = Tree::from([(CATALOGUE.into(), present(CATALOGUE.as_ref())?)]);
    for plugin in PLUGINS {
        let folder = folder_of(plugin);
        for hook in plugin.hooks {
            present(&binary(plugin, hook.name))?;
        }
        let mut files = tree::read(&source.join(&folder), &[])?;
        if cfg!(windows) {
            name_the_launcher_for_windows(&mut files)?;
        }
        tree.extend(
            files
                .into_iter()
                .map(|(path, content)| (folder.join(path), content)),
        );
        // An npm package cannot hold links, so there only the first plugin has these.
        let command = present(&binary(&PLUGINS[0], "checkrein"))?;
        tree.insert(binary(plugin, "checkrein"), command);
        if cfg!(windows) {
            let launcher = present(&registration::launcher(&folder_of(&PLUGINS[0])))?;
            tree.insert(registration::launcher(&folder), launcher);
        }
    }
    Ok(tree)
}

fn name_the_launcher_for_windows(plugin: &mut Tree) -> Result<()> {
    for (path, content) in plugin {
        let mut changes = FOR_WINDOWS.to_vec();
        changes.retain(|(glob, ..)| tree::matches(glob, path));
        if let (false, Content::CopyOf(file)) = (changes.is_empty(), &*content) {
            let mut manifest = fs_err::read_to_string(file)?;
            for (_, old, new) in changes {
                manifest = manifest.replace(old, new);
            }
            *content = Content::Text(manifest);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_windows_no_manifest_has_a_host_start_the_script() {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let rewritten = |plugin, file: &str| {
            let mut files =
                tree::read(&repository.join("plugins").join(plugin), &["libexec"]).unwrap();
            name_the_launcher_for_windows(&mut files).unwrap();
            let Content::Text(text) = &files[Path::new(file)] else {
                panic!("{file} is as it was");
            };
            serde_json::from_str::<serde_json::Value>(text).unwrap()
        };
        let program = "${CLAUDE_PLUGIN_ROOT}/scripts/launch.exe";
        let claude = rewritten("developer-safety", "hooks/hooks.json");
        assert_eq!(
            claude["hooks"]["PreToolUse"][0]["hooks"][0]["command"],
            program
        );
        let servers = rewritten("hook-authoring", ".mcp.json");
        assert_eq!(servers["mcpServers"]["checkrein"]["command"], program);
        assert_eq!(
            rewritten("developer-safety", "hooks.json")["steer"]["Stop"][0]["command"],
            r"scripts\launch.exe steer antigravity Stop"
        );
    }
}
