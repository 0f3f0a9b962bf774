//! What git-crypt or transcrypt encrypts in a repository is held encrypted too.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::os;
use checkrein_git::Checkout;

/// How the names of their filters start.
const FILTERS: &[&str] = &["git-crypt", "crypt"];

/// Those of `paths` that their repository encrypts.
pub(crate) fn among(paths: &[&Path]) -> Result<HashSet<PathBuf>> {
    let mut encrypted = HashSet::new();
    for (checkout, positions) in super::by_checkout(paths) {
        // Both tools set their filter up in this file, so other repositories cost no process.
        let settings = fs_err::read(checkout.common_dir.join("config")).unwrap_or_default();
        let settings = String::from_utf8_lossy(&settings);
        if !FILTERS
            .iter()
            .any(|name| settings.contains(&format!("[filter \"{name}")))
        {
            continue;
        }
        let own = || positions.iter().map(|&position| paths[position]);
        for (path, filter) in own().zip(super::filters(&checkout, own())?) {
            if FILTERS.iter().any(|name| filter.starts_with(name)) {
                encrypted.insert(path.to_owned());
            }
        }
    }
    Ok(encrypted)
}

pub(crate) fn encrypt(path: &Path, content: Vec<u8>) -> Result<Vec<u8>> {
    let (checkout, name) = locate(path)?;
    let store = checkout.git([
        "-c", "core.autocrlf=false", "hash-object", "-w", "--stdin", "--path",
    ]);
    let blob = store.args([name]).input(content).text()?;
    checkout.git(["cat-file", "blob", &blob]).bytes()
}

pub(crate) fn decrypt(path: &Path, ciphertext: Vec<u8>) -> Result<Vec<u8>> {
    let (checkout, name) = locate(path)?;
    let store = checkout.git(["hash-object", "-w", "--stdin", "--no-filters"]);
    let blob = store.input(ciphertext).text()?;
    let read = checkout.git([
        "-c", "core.autocrlf=false", "cat-file", "--filters", &blob, "--path",
    ]);
    read.args([name]).bytes()
}

fn locate(path: &Path) -> Result<(Checkout, PathBuf)> {
    let checkout =
        Checkout::discover(path).context("it is held encrypted, and its repository is gone")?;
    let name = os::path_from_bytes(&super::name(&checkout, path));
    Ok((checkout, name))
}
