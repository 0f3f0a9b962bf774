//! `checkrein away`: nobody is there to answer, and the project's agents share one set of limits.

use std::path::Path;

use anyhow::Result;
use checkrein_git::Project;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::state::{Folder, Record};

const PRESENT: Record<Option<Away>> = Record::new("away");
const LAST: Record<Option<Away>> = Record::new("last-away");

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Away {
    pub since: DateTime<Utc>,
    /// When the person came back.
    pub ended: Option<DateTime<Utc>>,
    pub max_seconds: Option<u64>,
    pub max_tokens: Option<u64>,
    pub max_calls: Option<u64>,
    /// What all sessions have used since.
    pub tokens: u64,
    pub calls: u64,
    /// The limit that has stopped an agent, in words for the person.
    pub reached: Option<String>,
}

/// The absence that covers `project`. It may have been declared in a folder above.
pub fn find(project: &Project) -> Result<Option<Away>> {
    holder(project, &PRESENT).map_or(Ok(None), |folder| folder.read(&PRESENT))
}

/// The present absence, or else the last one.
pub fn latest(project: &Project) -> Result<Option<Away>> {
    match find(project)? {
        Some(away) => Ok(Some(away)),
        None => holder(project, &LAST).map_or(Ok(None), |folder| folder.read(&LAST)),
    }
}

/// Declares an absence for `root`, or edits the one that stands.
pub fn begin(root: &Path, edit: impl FnOnce(&mut Away)) -> Result<Away> {
    Folder::project(root)?.update(&PRESENT, |away| {
        let away = away.get_or_insert_with(|| Away {
            since: Utc::now(),
            ..Away::default()
        });
        edit(away);
        away.clone()
    })
}

/// Edits the absence that covers `project`, if there is one, and returns it.
pub fn update(project: &Project, edit: impl FnOnce(&mut Away)) -> Result<Option<Away>> {
    let Some(folder) = holder(project, &PRESENT) else {
        return Ok(None);
    };
    let away = folder.update(&PRESENT, |away| {
        away.as_mut().map(edit);
        away.clone()
    })?;
    if away.is_none() {
        // The person came back in between, and an empty record must not hide one further up.
        folder.remove(&PRESENT)?;
    }
    Ok(away)
}

/// Ends the absence that covers `project`, and returns it.
pub fn end(project: &Project) -> Result<Option<Away>> {
    let Some(folder) = holder(project, &PRESENT) else {
        return Ok(None);
    };
    let _lock = folder.lock(PRESENT.name())?;
    let away = folder.read(&PRESENT)?.map(|away| Away {
        ended: Some(Utc::now()),
        ..away
    });
    folder.remove(&PRESENT)?;
    folder.write(&LAST, &away)?;
    Ok(away)
}

fn holder(project: &Project, record: &Record<Option<Away>>) -> Option<Folder> {
    let mut folders = project
        .homes()
        .iter()
        .flat_map(|home| Folder::project(home));
    folders.find(|folder| folder.has(record))
}
