//! What tests need and git does not hold, such as `node_modules`, `.venv` and generated code.
//!
//! A copy of the tree gets copies of these too. Through a link, a package manager would point the
//! real ones at the copy.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use checkrein_base::os;
use checkrein_base::text::listed;
use checkrein_git::Checkout;
use checkrein_runtime::Result;

const MOST_FILES: usize = 100_000;
const MOST_BYTES: u64 = 1 << 30;
const UNNEEDED: &[&str] = &[".git", ".claude", ".harness", "__pycache__"];

/// Fails, before it copies anything, if there is too much.
pub fn copy(checkout: &Checkout, destination: &Path) -> Result<()> {
    let root = &checkout.root;
    for file in files(checkout)? {
        let (from, to) = (root.join(&file), destination.join(&file));
        if to.symlink_metadata().is_ok() {
            continue;
        }
        fs_err::create_dir_all(to.parent().unwrap_or(destination))?;
        match from.read_link() {
            Ok(target) => {
                let inside = target.strip_prefix(root).map(|it| destination.join(it));
                os::link(inside.as_ref().unwrap_or(&target), &to)?;
            }
            Err(_) => drop(fs_err::copy(from, to)?),
        }
    }
    Ok(())
}

fn files(checkout: &Checkout) -> Result<Vec<PathBuf>> {
    let mut open = checkrein_git::status::read(checkout)?.ignored;
    let (mut files, mut bytes) = (Vec::new(), 0);
    while let Some(path) = open.pop() {
        let full = checkout.root.join(&path);
        let metadata = fs_err::symlink_metadata(&full)?;
        if metadata.is_dir() && is_needed(&full) {
            for entry in fs_err::read_dir(full)? {
                open.push(path.join(entry?.file_name()));
            }
        } else if metadata.is_file() || metadata.is_symlink() {
            bytes += metadata.len();
            files.push(path);
        }
        ensure!(
            files.len() <= MOST_FILES && bytes <= MOST_BYTES,
            "the ignored files are too many to copy"
        );
    }
    Ok(files)
}

/// A virtual environment may be marked as a cache, but no test run makes it again.
fn is_needed(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    has("pyvenv.cfg") || !(listed(UNNEEDED, &name) || has("CACHEDIR.TAG") || has(".git"))
}
