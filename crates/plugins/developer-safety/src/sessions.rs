//! Where the running sessions started. Outside git, or above a repository, nothing else
//! tells a command in a subdirectory which `.harness/` the agent looks at.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::os;
use checkrein_base::paths::{HARNESS, real};
use checkrein_git::Project;
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;

const RECORD: Record<Roots> = Record::new("running-sessions");
const MOST: usize = 200;

/// By the host's process id.
type Roots = BTreeMap<u32, PathBuf>;

pub fn note(process: u32, root: &Path) -> Result<()> {
    Folder::user()?.update(&RECORD, |roots: &mut Roots| {
        roots.retain(|&process, _| !os::has_ended(process));
        if roots.len() >= MOST {
            roots.pop_first();
        }
        roots.insert(process, real(root));
    })
}

pub fn running() -> Roots {
    let mut roots = Folder::user()
        .and_then(|state| state.read(&RECORD))
        .unwrap_or_default();
    roots.retain(|&process, _| !os::has_ended(process));
    roots
}

/// The project's own, unless the only agent around it works further up.
pub fn harness(project: &Project) -> PathBuf {
    let own = project.harness();
    let home = own.parent().unwrap_or(&own);
    let roots = running();
    let is_seen = roots.values().any(|root| root.starts_with(home));
    let nearest = roots.values().filter(|root| home.starts_with(root)).max();
    match nearest {
        Some(root) if !is_seen => root.join(HARNESS),
        _ => own,
    }
}
