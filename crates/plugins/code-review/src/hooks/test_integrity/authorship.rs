//! Which of a turn's changes are not the agent's to answer for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use checkrein_base::os;
use checkrein_git::{Checkout, records};
use checkrein_runtime::Result;
use checkrein_timeline::{By, Change, Point, Query};

use super::Start;
use crate::files::Files;

#[derive(Default)]
pub struct Others {
    /// Changed only by the person, an undo, or another session.
    edited: BTreeSet<PathBuf>,
    /// What a pull, a merge or a switch of branch brought: git's names for each file's contents.
    fetched: BTreeMap<PathBuf, Vec<String>>,
}

impl Others {
    pub fn since(session: &str, files: &Files, point: Point, start: &Start) -> Result<Self> {
        let changed = |by, session| -> Result<BTreeSet<PathBuf>> {
            let changes = files.timeline.changes(&Query {
                since: Some(point),
                by: Some(by),
                session,
                ..Query::default()
            })?;
            Ok(changes.into_iter().map(|change| change.path).collect())
        };
        let mut edited = &changed(By::Agent, None)? | &changed(By::Undo, None)?;
        let mut own = changed(By::Agent, Some(session.to_owned()))?;
        for earlier in &start.taken_over {
            own.extend(changed(By::Agent, Some(earlier.clone()))?);
        }
        // Unless some hook hears of every call, the agent's changes seem to come from outside too.
        if checkrein_observer::hears_every_call(session) {
            edited.extend(changed(By::Outside, None)?);
        } else {
            own.extend(changed(By::Outside, None)?);
        }
        let mut others = Self {
            edited: &edited - &own,
            ..Self::default()
        };
        if let (Some(checkout), Some(head)) = (&files.tree.checkout, &start.head)
            && checkout.head().is_some_and(|now| now.to_string() != *head)
        {
            others.add_fetched(checkout, head, start)?;
        }
        Ok(others)
    }

    /// Commits that are older than the turn are not its work, however HEAD came to have them.
    fn add_fetched(&mut self, checkout: &Checkout, head: &str, start: &Start) -> Result<()> {
        let since = format!("--since=@{} +0000", start.time.timestamp());
        let listed = checkout
            .git(["rev-list", "--boundary", &since, "HEAD"])
            .text()?;
        let boundary = listed.lines().filter_map(|line| line.strip_prefix('-'));
        for commit in boundary.chain(listed.is_empty().then_some("HEAD")) {
            let output = checkout
                .git(["diff-tree", "-r", "-z", "--no-renames", head, commit])
                .bytes()?;
            for entry in records(&output).collect::<Vec<_>>().chunks_exact(2) {
                let object = String::from_utf8_lossy(entry[0])
                    .split(' ')
                    .nth(3)
                    .unwrap_or_default()
                    .to_owned();
                self.fetched
                    .entry(checkout.root.join(os::path_from_bytes(entry[1])))
                    .or_default()
                    .push(object);
            }
        }
        Ok(())
    }

    pub fn made(&self, change: &Change) -> bool {
        let is_that = |object: &String| match change.after {
            Some(entry) => entry.id.to_string() == *object,
            None => object.bytes().all(|digit| digit == b'0'),
        };
        self.edited.contains(&change.path)
            || self
                .fetched
                .get(&change.path)
                .is_some_and(|objects| objects.iter().any(is_that))
    }
}
