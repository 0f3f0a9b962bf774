//! Refused calls that the person may let through once, each by its short code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::{secrets, text};
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

const RECORD: Record<Vec<Refusal>> = Record::new("guard-refusals");
const CODE_LENGTH: usize = 6;
const MOST_KEPT: usize = 100;
/// A yes is for the state of things in which it was given.
pub const MINUTES_VALID: i64 = 60;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Refusal {
    digest: String,
    pub code: String,
    /// For the person to read, with secrets masked.
    pub call: String,
    pub directory: PathBuf,
    pub time: DateTime<Utc>,
    allowed_until: Option<DateTime<Utc>>,
    /// The hooks that have let it through since. Both guards may object to one call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    used_by: Vec<String>,
}

/// One exact call in one directory.
pub struct Key(String);

impl Key {
    pub fn new(call: &str, directory: &Path) -> Self {
        Self(text::digest(format!("{}\0{call}", directory.display())))
    }
}

/// Remembers a refused call, and returns its code.
pub fn offer(key: &Key, shown: &str, directory: &Path) -> Result<String> {
    let call = text::shorten(&secrets::mask(&text::shorten(shown, 20_000)), 2_000);
    Folder::user()?.update(&RECORD, |refusals: &mut Vec<Refusal>| {
        if let Some(known) = refusals.iter_mut().find(|refusal| refusal.digest == key.0) {
            known.time = Utc::now();
            return known.code.clone();
        }
        // A code never comes to mean another call.
        let mut prefixes = (CODE_LENGTH..key.0.len()).map(|length| &key.0[..length]);
        let code = prefixes
            .find(|code| refusals.iter().all(|other| other.code != *code))
            .unwrap_or(&key.0)
            .to_owned();
        refusals.drain(..refusals.len().saturating_sub(MOST_KEPT - 1));
        refusals.push(Refusal {
            digest: key.0.clone(),
            code: code.clone(),
            call,
            directory: directory.to_owned(),
            time: Utc::now(),
            allowed_until: None,
            used_by: Vec::new(),
        });
        code
    })
}

/// The refusal that has the code, now allowed.
pub fn grant(code: &str) -> Result<Option<Refusal>> {
    Folder::user()?.update(&RECORD, |refusals: &mut Vec<Refusal>| {
        let refusal = refusals
            .iter_mut()
            .find(|refusal| refusal.code.eq_ignore_ascii_case(code))?;
        refusal.allowed_until = Some(Utc::now() + TimeDelta::minutes(MINUTES_VALID));
        refusal.used_by.clear();
        Some(refusal.clone())
    })
}

/// Uses up the call's allowance. True exactly once for each hook.
pub fn take(key: &Key, hook: &str) -> Result<bool> {
    let folder = Folder::user()?;
    if !folder.has(&RECORD) {
        return Ok(false);
    }
    folder.update(&RECORD, |refusals: &mut Vec<Refusal>| {
        let refusal = refusals.iter_mut().find(|refusal| refusal.digest == key.0);
        let is_open = |refusal: &&mut Refusal| {
            refusal.allowed_until > Some(Utc::now())
                && refusal.used_by.iter().all(|user| user != hook)
        };
        refusal
            .filter(is_open)
            .map(|refusal| refusal.used_by.push(hook.to_owned()))
            .is_some()
    })
}

/// The oldest first.
pub fn list() -> Result<Vec<Refusal>> {
    let mut refusals: Vec<Refusal> = Folder::user()?.read(&RECORD)?;
    refusals.sort_by_key(|refusal| refusal.time);
    Ok(refusals)
}
