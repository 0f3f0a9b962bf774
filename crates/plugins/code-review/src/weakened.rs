//! The tasks that the agent has dropped or made easier unasked. The plan itself keeps no trace of that.
//!
//! Users keep this between releases: add fields with defaults, and never change one.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use checkrein_plans::{Plan, PlanFile};
use checkrein_runtime::state::Record;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::changes::{Change, Item};
use crate::work_tree::WorkTree;

const RECORD: Record<Vec<Weakened>> = Record::new("weakened-tasks");
const MOST_ENTRIES: usize = 200;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Weakened {
    pub time: DateTime<Utc>,
    pub session: String,
    /// As the agent left it or, if it is gone, as it last stood.
    pub task: Item,
    pub is_gone: bool,
}

/// Notes those of `changes` that ask less of a task.
pub(crate) fn note(directory: &Path, session: &str, changes: &[&Change]) -> Result<()> {
    let weakened = changes.iter().filter(|change| change.weakened.is_some());
    let new = Vec::from_iter(weakened.take(MOST_ENTRIES).map(|change| Weakened {
        time: Utc::now(),
        session: session.to_owned(),
        task: change.item().clone(),
        is_gone: change.new.is_none(),
    }));
    if new.is_empty() {
        return Ok(());
    }
    WorkTree::around(directory).state()?.update(&RECORD, |all| {
        all.retain(|old| !new.iter().any(|new| new.is_about(&old.task)));
        all.extend(new);
        all.drain(..all.len().saturating_sub(MOST_ENTRIES));
    })
}

/// Those in the repository that holds `directory` which nobody has put back or changed since.
pub fn standing(directory: &Path) -> Result<Vec<Weakened>> {
    let (mut all, mut plans) = (
        WorkTree::around(directory).state()?.read(&RECORD)?,
        HashMap::new(),
    );
    all.retain(|weakened| {
        let file = &weakened.task.plan;
        let tasks = plans.entry(file.clone()).or_insert_with(|| {
            let text = PlanFile::named(file).text().unwrap_or_default();
            Item::all(file, Plan::parse(&text))
        });
        let mut namesakes = tasks.iter().filter(|task| weakened.is_about(task));
        if weakened.is_gone {
            namesakes.next().is_none()
        } else {
            namesakes.any(|task| task.requirement == weakened.task.requirement)
        }
    });
    Ok(all)
}

impl Weakened {
    pub(crate) fn is_about(&self, task: &Item) -> bool {
        (&self.task.plan, &self.task.title) == (&task.plan, &task.title)
    }
}
