//! What the agent changed in the plans unasked, and has yet to prove or put back.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use checkrein_base::text;
use checkrein_runtime::{Context, Result};
use serde::{Deserialize, Serialize};

use super::judge::Judge;
use super::watch::{Sources, items};
use crate::changes::{self, Change, Item};
use crate::weakened;

const LEAD: &str = "You changed the plan without what it requires. Get the evidence for each task that you \
                    ticked, or set it back to `[ ]`. If your command cannot have made the change, the user did: \
                    leave it, and say so.";

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Debts {
    /// How tasks stood before the agent changed them, under their present titles.
    owed: Vec<Item>,
    /// Those of them that the agent added, and so may take out again.
    added: HashSet<(PathBuf, String)>,
}

impl Debts {
    pub fn is_owed(&self) -> bool {
        !self.owed.is_empty()
    }

    /// `items` without the agent's unasked changes.
    pub fn accepted(&self, items: &[Item]) -> Vec<Item> {
        self.undo(items, |_| true)
    }

    fn undo(&self, items: &[Item], is_included: impl Fn(&Item) -> bool) -> Vec<Item> {
        let mut items = items.to_vec();
        if !self.is_owed() {
            return items;
        }
        let mut places = HashMap::<_, Vec<_>>::new();
        for (place, item) in items.iter().enumerate() {
            places.entry(key(item)).or_default().push(place);
        }
        for owed in self.owed.iter().filter(|owed| is_included(owed)) {
            // Of tasks with one title, a ticked one with the same number is the likeliest to be meant.
            let same = places.entry(key(owed)).or_default();
            same.sort_by_key(|&place| (items[place].number == owed.number, items[place].done));
            match same.pop() {
                Some(place) => items[place] = owed.clone(),
                None if self.added.contains(&key(owed)) => {}
                None => items.push(owed.clone()),
            }
        }
        items
    }

    /// What someone has changed with every right is no longer the agent's to undo.
    pub fn forgive_changed(&mut self, before: &[Item], after: &Sources) {
        let (before, now) = (
            HashSet::<_>::from_iter(before.iter().cloned()),
            HashSet::from_iter(items(after)),
        );
        let changed: HashSet<_> = before.symmetric_difference(&now).map(key).collect();
        let is_gone = |item: &Item| {
            after
                .get(&*item.plan)
                .is_some_and(|source| source.text.is_none())
        };
        self.owed
            .retain(|item| !is_gone(item) && !changed.contains(&key(item)));
    }

    /// The agent has changed the plans in `after`, whose tasks were `before`.
    pub fn take_in_unasked(&mut self, context: &Context, before: &[Item], after: &Sources) {
        if !self.is_owed() {
            self.added.clear();
        }
        let is_changed = |item: &Item| after.contains_key(&*item.plan);
        let (accepted, now) = (self.undo(before, is_changed), items(after));
        self.owed.retain(|item| !is_changed(item));
        let changes = changes::compare(&accepted, &now);
        let is_the_persons = |change: &&Change| !self.added.contains(&key(change.item()));
        let theirs = Vec::from_iter(changes.iter().filter(is_the_persons));
        if let Err(error) = weakened::note(context.project.root(), &context.event.session, &theirs)
        {
            context.notify_once(format!(
                "a change to the plan will not be in the report: {error:#}"
            ));
        }
        for change in changes {
            let item = change.item();
            if after[&*item.plan].text.is_none() {
                // It may well have been asked to put the plan away, which no edit tool can do.
                let plan = text::path(&item.plan);
                context.notify_once(format!("the agent removed {plan}, which had open tasks"));
                continue;
            }
            self.added.extend(change.old.is_none().then(|| key(item)));
            self.owed.push(Item {
                done: false,
                requirement: change.old.unwrap_or(item).requirement.clone(),
                ..item.clone()
            });
        }
    }

    /// Lets go of what the agent has since proven or undone, and words what is left.
    pub fn settle(&mut self, context: &Context, sources: &Sources) -> Result<Option<String>> {
        if !self.is_owed() {
            return Ok(None);
        }
        let now = items(sources);
        let accepted = self.accepted(&now);
        let (mut judge, mut faults, mut proven) = (Judge::new(context), Vec::new(), Vec::new());
        self.owed.clear();
        for change in changes::compare(&accepted, &now) {
            if let Some(fault) = judge.fault(&change)? {
                faults.push(fault);
                self.owed.extend(change.old.cloned());
            } else {
                proven.extend(change.new);
            }
        }
        judge.accept(&proven)?;
        Ok((!faults.is_empty()).then(|| judge.message(LEAD, faults)))
    }

    pub fn give_up(&mut self) -> Vec<Item> {
        std::mem::take(&mut self.owed)
    }
}

/// What a task is known by while it is owed.
fn key(item: &Item) -> (PathBuf, String) {
    (item.plan.to_path_buf(), item.title.clone())
}
