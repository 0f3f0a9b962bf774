//! A turn that a limit, a halt, an error or an interrupt ends never reaches this hook's review.

use anyhow::Result;
use checkrein_runtime::state::Folder;

use super::MEMORY;
use super::authorship::Others;
use crate::files::Files;
use crate::integrity::{self, Finding, SincePoint};

/// What such a turn did to the tests of one work tree. Nothing was run, so even a weak sign is in doubt.
pub struct Unreviewed {
    pub findings: Vec<Finding>,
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
        let others = Others::since(session, &files, point, start)?;
        let comparison = SincePoint::new(&files, point, |change| !others.made(change))?;
        let mut findings = integrity::read(&comparison)?.findings;
        // Those are in the record already.
        findings.retain(|finding| !memory.held.iter().any(|held| held.is_same_as(finding)));
        if !findings.is_empty() {
            let base = start.head.clone();
            unreviewed.push(Unreviewed { findings, base });
        }
    }
    Ok(unreviewed)
}
