//! A turn that a limit, a halt, an error or an interrupt ends never reaches this hook's review.

use anyhow::Result;
use checkrein_git::Project;
use checkrein_runtime::state::Folder;
use checkrein_timeline::Query;
use chrono::{DateTime, Utc};

use super::examination::Examination;
use super::{MEMORY, sightings};
use crate::files::Files;
use crate::integrity::Finding;

/// What such a turn did to the tests of one work tree. Nothing was run, so even a weak sign is in doubt.
pub struct Unreviewed {
    pub findings: Vec<Finding>,
    pub began: DateTime<Utc>,
    /// The commit that the turn began at.
    pub base: Option<String>,
}

/// Empty if the session's last turn was reviewed.
pub fn read(session: &str) -> Result<Vec<Unreviewed>> {
    let memory = Folder::session(session)?.read(&MEMORY)?;
    let mut unreviewed = Vec::new();
    for (root, start) in memory.starts.iter().filter(|_| memory.is_open) {
        let Some(point) = start.point.filter(|_| root.is_dir()) else {
            continue;
        };
        let files = Files::look(root)?;
        let its_work = Query {
            since: Some(point),
            session: Some(session.to_owned()),
            ..Query::default()
        };
        if files.timeline.is_last_undone(&its_work)? {
            continue;
        }
        let mut findings = Examination {
            session,
            project: &Project::locate(std::slice::from_ref(root)),
            call: None,
            files: &files,
            sightings: &sightings::all(session)?,
            trouble: &mut Vec::new(),
        }
        .findings(&mut start.clone())?;
        // Those are in the record already.
        findings.retain(|finding| !memory.held.iter().any(|held| held.is_same_as(finding)));
        if !findings.is_empty() {
            unreviewed.push(Unreviewed {
                findings,
                began: start.time,
                base: start.head.clone(),
            });
        }
    }
    Ok(unreviewed)
}
