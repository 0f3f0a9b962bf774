//! Where the last turn started. A turn that starts on a clean or unchanged tree makes no snapshot,
//! so this is noted apart, beside the repository that it points into.

use std::path::PathBuf;

use anyhow::{Context, Result};
use checkrein_base::files;
use checkrein_git::{Checkout, object_id};
use serde::{Deserialize, Serialize};

use crate::snapshots::Snapshot;
use crate::snapshots::scratch_index::private_folder;

const FILE: &str = "turn-start.v1.json";

#[derive(Serialize, Deserialize)]
struct Mark {
    name: String,
    commit: Option<String>,
    head: Option<String>,
    skipped: Vec<String>,
}

/// `None` forgets the mark, so that a turn whose snapshot failed is not undone to an earlier one.
pub fn mark_turn_start(checkout: &Checkout, present: Option<&Snapshot>) -> Result<()> {
    let lossy = |path: &PathBuf| path.display().to_string();
    let mark = present.map(|present| Mark {
        name: present.name.clone(),
        commit: present.commit.map(|id| id.to_string()),
        head: present.head.map(|id| id.to_string()),
        skipped: present.skipped.iter().map(lossy).collect(),
    });
    files::write_atomically(
        &private_folder(checkout)?.join(FILE),
        &serde_json::to_vec(&mark)?,
    )
}

pub fn turn_start_time(checkout: &Checkout) -> Option<std::time::SystemTime> {
    mark_file(checkout).metadata().ok()?.modified().ok()
}

pub fn forget_turn_start(checkout: &Checkout) -> Result<()> {
    Ok(fs_err::remove_file(mark_file(checkout))?)
}

fn mark_file(checkout: &Checkout) -> PathBuf {
    checkout.git_dir.join("checkrein").join(FILE)
}

pub fn turn_start(checkout: &Checkout) -> Result<Option<Snapshot>> {
    let file = mark_file(checkout);
    if !file.exists() {
        return Ok(None);
    }
    let Some(mark): Option<Mark> = serde_json::from_slice(&fs_err::read(&file)?)? else {
        return Ok(None);
    };
    let id = |hex: Option<String>| hex.as_deref().map(object_id).transpose();
    let snapshot = Snapshot::of_commit(&checkout.repository()?, id(mark.commit)?)
        .with_context(|| format!("the last turn started at {}, which is gone", mark.name))?;
    Ok(Some(Snapshot {
        name: mark.name,
        time: fs_err::metadata(file)?.modified()?.into(),
        head: id(mark.head)?,
        skipped: mark.skipped.into_iter().map(PathBuf::from).collect(),
        ..snapshot
    }))
}
