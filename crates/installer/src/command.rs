//! The `checkrein` on the user's PATH.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::{env, os, text};
use checkrein_hosts::registration;

use crate::{Installed, tree};

/// Below the home directory. The first that is on the PATH is used, or else the first.
const FOLDERS: &[&str] = &[".local/bin", "bin", ".cargo/bin"];

pub enum Link {
    OnPath(PathBuf),
    /// It was made, in this folder, which is not on the PATH.
    OffPath(PathBuf),
    /// Another program has the name, so the command stays where it is.
    Taken {
        by: PathBuf,
        command: PathBuf,
    },
}

pub fn link(installed: &Installed) -> Result<Link> {
    let (home, path) = (home()?, env::PATH.get().unwrap_or_default());
    let is_on_path = |folder: &PathBuf| std::env::split_paths(&path).any(|entry| entry == *folder);
    let folders = folders(&home);
    let folder = folders
        .iter()
        .find(|folder| is_on_path(folder))
        .unwrap_or(&folders[0]);
    let (link, plugin) = (folder.join("checkrein"), installed.first_plugin());
    let command = plugin.join("bin/checkrein");
    if link.symlink_metadata().is_ok() && !is_ours(&link) {
        return Ok(Link::Taken { by: link, command });
    }
    // One from an earlier install could come first on the PATH.
    for other in folders.iter().filter(|other| *other != folder) {
        unlink_in(other)?;
    }
    if cfg!(windows) {
        // A link needs privileges there. Git Bash runs the first of these, and other shells the second.
        let launcher = registration::launcher(&plugin);
        tree::replace(&link, |draft| fs_err::write(draft, for_git_bash(&launcher)))?;
        let batch = for_cmd(&launcher, &home);
        tree::replace(&link.with_extension("cmd"), |draft| {
            fs_err::write(draft, batch)
        })?;
    } else {
        tree::replace(&link, |draft| os::link(&command, draft))?;
    }
    Ok(if is_on_path(folder) {
        Link::OnPath(link)
    } else {
        Link::OffPath(folder.clone())
    })
}

pub fn unlink() -> Result<()> {
    folders(&home()?)
        .iter()
        .try_for_each(|folder| unlink_in(folder))
}

fn unlink_in(folder: &Path) -> Result<()> {
    let files = ["checkrein", "checkrein.cmd"].map(|name| folder.join(name));
    files
        .iter()
        .filter(|file| is_ours(file))
        .try_for_each(|file| tree::remove(file))
}

fn home() -> Result<PathBuf> {
    std::env::home_dir().context("HOME names no directory")
}

fn folders(home: &Path) -> Vec<PathBuf> {
    FOLDERS
        .iter()
        .map(|below| home.join(below).components().collect())
        .collect()
}

/// Whether an install of any version, from anywhere, put `file` there.
fn is_ours(file: &Path) -> bool {
    let leads_to = match fs_err::read_link(file) {
        Ok(target) => target.to_string_lossy().into_owned(),
        Err(_) => text::read(file, 4 << 10).unwrap_or_default(),
    };
    let leads_to = leads_to.replace('\\', "/");
    ["bin/checkrein", "scripts/launch.exe"]
        .iter()
        .any(|program| leads_to.contains(&format!("/plugins/developer-safety/{program}")))
}

fn for_git_bash(launcher: &Path) -> String {
    let launcher = launcher.to_string_lossy().replace('\\', "/");
    let quoted = shlex::try_quote(&launcher).unwrap_or_default();
    format!("#!/bin/sh\nexec {quoted} checkrein \"$@\"\n")
}

/// cmd reads a script in the console's code page, which would garble many a user's name.
fn for_cmd(launcher: &Path, home: &Path) -> String {
    let (start, rest) = match launcher.strip_prefix(home) {
        Ok(below) => ("%USERPROFILE%\\", below),
        Err(_) => ("", launcher),
    };
    let rest = rest.to_string_lossy().replace('%', "%%");
    format!("@\"{start}{rest}\" checkrein %*\r\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scripts_for_windows_keep_a_path_as_text_and_are_known_again() {
        let launcher = Path::new("/Zoë's/100% $x/plugins/developer-safety/scripts/launch.exe");
        let (bash, cmd) = (for_git_bash(launcher), for_cmd(launcher, "/Zoë's".as_ref()));
        assert_eq!(shlex::split(&bash).unwrap()[1], launcher.to_str().unwrap());
        assert_eq!(
            cmd,
            "@\"%USERPROFILE%\\100%% $x/plugins/developer-safety/scripts/launch.exe\" checkrein %*\r\n"
        );
        let file = tempfile::NamedTempFile::new().unwrap();
        for (script, is_known) in [(&*bash, true), (&*cmd, true), ("exec checkrein", false)] {
            fs_err::write(file.path(), script).unwrap();
            assert_eq!(is_ours(file.path()), is_known, "{script}");
        }
    }
}
