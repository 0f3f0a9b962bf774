//! The files that failed their checks when a turn ended, as the journal has them for the report.

use std::path::{Path, PathBuf};

use checkrein_base::text;
use checkrein_runtime::Details;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct StillFailing {
    /// Each with the digest of the text that failed.
    pub(crate) files: Vec<(PathBuf, String)>,
}

impl Details for StillFailing {
    const HOOK: &str = crate::PROJECT_CHECKS.name;
}

impl StillFailing {
    /// Those that have not changed since.
    pub fn unchanged(&self) -> impl Iterator<Item = &Path> {
        let is_same = |(path, digest): &&(PathBuf, String)| {
            fs_err::read(path).is_ok_and(|content| text::digest(content) == *digest)
        };
        self.files
            .iter()
            .filter(is_same)
            .map(|(path, _)| path.as_path())
    }
}
