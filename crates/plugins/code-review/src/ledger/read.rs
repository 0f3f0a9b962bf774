//! What a session has read of a file.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use checkrein_base::text;
use checkrein_runtime::Result;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{MOST_ENTRIES, RECORD};
use crate::work_tree::WorkTree;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Read {
    pub path: PathBuf,
    pub session: String,
    pub time: DateTime<Utc>,
    /// The digest of the file's bytes.
    pub content: String,
    /// The first and last line of each part that was read.
    pub lines: Vec<(u64, u64)>,
    pub whole: bool,
}

impl Read {
    /// The file has `total` lines.
    fn add_lines(&mut self, lines: RangeInclusive<u64>, total: u64) {
        text::add_lines(&mut self.lines, *lines.start(), *lines.end());
        let (first, last) = self.lines[0];
        self.whole |= first <= 1 && last >= total;
    }
}

/// Adds `lines` to what `session` has read of `file`. `None` is a read that did not go by lines.
pub fn record_read(
    tree: &WorkTree,
    session: &str,
    file: &Path,
    lines: Option<RangeInclusive<u64>>,
) -> Result<()> {
    let bytes = fs_err::read(file)?;
    let content = text::digest(&bytes);
    let total = text::decode(&bytes).lines().count() as u64;
    tree.state()?.update(&RECORD, |stored| {
        let same = |read: &mut Read| read.path == file && read.session == session;
        let earlier = stored.reads.extract_if(.., same).last();
        let mut read = earlier
            .filter(|read| read.content == content)
            .unwrap_or_else(|| Read {
                path: file.to_owned(),
                session: session.to_owned(),
                content,
                ..Read::default()
            });
        read.time = Utc::now();
        match lines {
            // A host that answers "unchanged since you read it" has shown nothing more.
            None => read.whole |= read.lines.is_empty(),
            Some(lines) => read.add_lines(lines, total),
        }
        stored.reads.insert(0, read);
        stored.reads.truncate(MOST_ENTRIES);
    })
}
