//! What git-crypt or transcrypt encrypts in a repository is held encrypted too.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use checkrein_base::os;
use checkrein_git::Checkout;

use super::copier::{Copier, KEYS};
use super::mirror::Mirror;
use crate::look::PROJECT;
use crate::{Fact, Timeline};

/// How the names of their filters start.
const FILTERS: &[&str] = &["git-crypt", "crypt"];

impl Timeline {
    /// Copies git-crypt's keys for the length of a call, which may remove `.git` and the only key with it.
    pub(crate) fn hold_keys(&self, checkout: &Checkout) -> Result<()> {
        let keys = checkout.git_dir.join(KEYS);
        if keys.is_dir() {
            let mirror = self.mirror(&self.mirror_name(checkout)?.to_string());
            Copier::unlimited().mirror(&keys, &keys_in(&mirror)?, false)?;
        }
        Ok(())
    }

    /// Once no call runs, erases the copies for the repositories that are whole. Otherwise
    /// `git-crypt lock` would leave the key beside the encrypted files.
    pub(crate) fn release_keys(&self) -> Result<()> {
        for mirror in self.mirrors() {
            let Some(keys) = keys_in(&mirror).ok().filter(|keys| keys.exists()) else {
                continue;
            };
            let is_needed = self
                .open_calls()?
                .iter()
                .any(|open| open.is_running() || open.is_background);
            let is_whole = self
                .repositories(PROJECT, &self.root)?
                .values()
                .any(|state| {
                    let name = state.facts.get(&Fact::Repository);
                    name.is_some_and(|name| mirror.folder.ends_with(name))
                        && !state.facts.contains_key(&Fact::Damaged)
                });
            if is_whole && !is_needed {
                fs_err::remove_dir_all(keys)?;
            }
        }
        Ok(())
    }
}

fn keys_in(mirror: &Mirror) -> Result<PathBuf> {
    Ok(mirror.own_part(&mirror.origin()?)?.join(KEYS))
}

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
    let name = os::path_from_bytes(&checkout.name_of(path));
    Ok((checkout, name))
}
