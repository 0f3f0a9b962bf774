//! Replacing and removing files that hooks may be running from.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::text;
use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

/// What a folder is to hold, by paths inside it.
pub type Tree = BTreeMap<PathBuf, Content>;

#[derive(Clone)]
pub enum Content {
    CopyOf(PathBuf),
    Text(String),
}

/// The files in `folder`, through any links, less what matches the globs in `without`.
pub fn read(folder: &Path, without: &[&str]) -> Result<Tree> {
    let mut tree = Tree::new();
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry?;
        let inside = entry.path().strip_prefix(folder)?;
        let is_left_out = |path: &Path| without.iter().any(|glob| matches(glob, path));
        if entry.file_type().is_file() && !inside.ancestors().any(is_left_out) {
            tree.insert(inside.into(), Content::CopyOf(entry.path().into()));
        }
    }
    Ok(tree)
}

pub fn matches(glob: &str, path: &Path) -> bool {
    let options = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    Pattern::new(glob).is_ok_and(|pattern| pattern.matches_path_with(path, options))
}

/// Makes `folder` hold `tree` and nothing else. Each file is replaced whole, and binaries come
/// before the launcher that names them, so a session that is running never finds a hook missing.
pub fn write(folder: &Path, tree: &Tree) -> Result<()> {
    let (binaries, others): (Vec<_>, Vec<_>) = tree
        .iter()
        .partition(|(path, _)| path.iter().any(|name| name == "libexec"));
    let mut copies: BTreeMap<&Path, PathBuf> = BTreeMap::new();
    for (inside, content) in binaries.into_iter().chain(others) {
        let file = folder.join(inside);
        replace(&file, |draft| match content {
            Content::Text(text) => fs_err::write(draft, text),
            Content::CopyOf(source) => {
                // Every plugin has the command, which is stored once where links are possible.
                let first = copies.entry(source).or_insert_with(|| file.clone());
                if *first != file && fs_err::hard_link(first, draft).is_ok() {
                    return Ok(());
                }
                fs_err::copy(source, draft).map(drop)
            }
        })?;
    }
    remove_from(folder, |inside| !tree.contains_key(inside))
}

/// Puts what `make` writes in the place of `file`, in one step.
pub fn replace(file: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    fs_err::create_dir_all(file.parent().context("a file needs a folder")?)?;
    let draft = file.with_added_extension("new");
    discard(&draft)?;
    let placed =
        make(&draft)
            .map_err(Into::into)
            .and_then(|()| match fs_err::rename(&draft, file) {
                Err(_) if cfg!(windows) => {
                    discard(file).and_then(|()| Ok(fs_err::rename(&draft, file)?))
                }
                renamed => Ok(renamed?),
            });
    discard(&draft)?;
    placed
}

/// Removes a folder or a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        remove_from(path, |_| true)
    } else {
        discard(path)
    }
}

/// Removes the files that are `unwanted`, by their paths inside `folder`, and the folders left empty.
fn remove_from(folder: &Path, unwanted: impl Fn(&Path) -> bool) -> Result<()> {
    for entry in WalkDir::new(folder).contents_first(true) {
        let entry = entry?;
        if entry.path().is_dir() && (entry.depth() == 0 || !entry.path_is_symlink()) {
            // This fails for one that holds something.
            let _ = fs_err::remove_dir(entry.path());
        } else if unwanted(entry.path().strip_prefix(folder)?) {
            discard(entry.path())?;
        }
    }
    Ok(())
}

fn discard(file: &Path) -> Result<()> {
    match fs_err::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        // Windows does not delete a running program, but lets it move.
        Err(error) if cfg!(windows) => {
            let aside = tempfile::Builder::new()
                .prefix("checkrein-replaced")
                .tempdir()?;
            let moved = fs_err::rename(file, aside.keep().join("program"));
            moved.with_context(|| format!("{} is in use ({error})", text::path(file)))
        }
        removed => Ok(removed?),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_comes_to_hold_the_tree_and_nothing_else() {
        let scratch = tempfile::tempdir().unwrap();
        let (from, to) = (scratch.path().join("from"), scratch.path().join("to"));
        let files = [
            "from/kept", "from/hooks/left.json", "from/hooks/a/kept.json", "from/left/b",
            "to/kept", "to/old/c",
        ];
        for file in files {
            replace(&scratch.path().join(file), |draft| {
                fs_err::write(draft, file)
            })
            .unwrap();
        }
        write(&to, &read(&from, &["hooks/*.json", "left"]).unwrap()).unwrap();
        let held: Vec<_> = read(&to, &[]).unwrap().into_keys().collect();
        assert_eq!(held, ["hooks/a/kept.json", "kept"].map(PathBuf::from));
        assert_eq!(
            fs_err::read_to_string(to.join("kept")).unwrap(),
            "from/kept"
        );
        assert!(!to.join("old").exists());
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_draft() {
        let scratch = tempfile::tempdir().unwrap();
        let file = scratch.path().join("hook");
        fs_err::write(&file, "old").unwrap();
        let half =
            |draft: &Path| fs_err::write(draft, "ne").and(Err(ErrorKind::StorageFull.into()));
        assert!(replace(&file, half).is_err());
        assert_eq!(fs_err::read_to_string(&file).unwrap(), "old");
        assert_eq!(read(scratch.path(), &[]).unwrap().len(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn removing_follows_no_link() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path| scratch.path().join(path);
        replace(&at("theirs/file"), |draft| fs_err::write(draft, "")).unwrap();
        for link in ["ours/link", "link"] {
            replace(&at(link), |draft| {
                checkrein_base::os::link(&at("theirs"), draft)
            })
            .unwrap();
        }
        remove(&at("ours")).and(remove(&at("link"))).unwrap();
        assert!(at("theirs/file").exists() && !at("ours").exists() && !at("link").exists());
    }
}
