//! Follows the plans through a session, to catch changes that no edit tool announced.
//!
//! The hook does not run before a shell call, so it tells the agent's changes from the person's
//! afterwards: by what the command could do, and by whether the file changed while it ran.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrein_base::files::Lock;
use checkrein_base::{os, text};
use checkrein_git::Checkout;
use checkrein_plans::{Plan, PlanFile};
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Call, Context, Result};
use serde::{Deserialize, Serialize};

use super::judge::Judge;
use crate::changes::{self, Item};

pub const RECORD: Record<Known> = Record::new("evidence-plans");
/// The time between a command's end and this hook's look.
const DELAY: Duration = Duration::from_secs(2);
/// The same on a machine that is very busy, for a command that names the plan.
const LONG_DELAY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Agent,
    /// An edit that was judged before it was made.
    Approved,
    /// The person, unless the agent has left something running that writes to a plan.
    Unknown,
}

/// A plan that is not as it was last seen.
pub struct Touched<'a> {
    pub plan: &'a Path,
    is_new: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Known {
    plans: BTreeMap<PathBuf, Seen>,
    /// How tasks stood before the agent changed them unasked, under their present titles.
    owed: Vec<Item>,
    /// Those of them that the agent added, and so may take out again.
    added: HashSet<(PathBuf, String)>,
    /// The inputs of edits that were judged, as digests.
    judged: Vec<String>,
    late_change_expected: bool,
    /// The states of the plans on which this prompt's turn was held.
    holds: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Seen {
    digest: String,
    items: Vec<Item>,
}

pub struct Watch {
    session: Folder,
    known: Known,
    /// The plans that differ from `known`. `None` for one that is gone.
    unseen: BTreeMap<PathBuf, Option<Seen>>,
    is_dirty: bool,
    _lock: Lock,
}

impl Touched<'_> {
    /// Whose change this is, after a call that `took` so long.
    pub fn during(&self, took: Duration, could_edit: bool, named: bool) -> Author {
        // A plan that comes into view with a worktree or a `cd` was not written just now.
        let could_edit = could_edit && (named || !self.is_new);
        let delay = if named { LONG_DELAY } else { DELAY };
        let changed =
            os::since_changed(self.plan).or_else(|| os::since_changed(self.plan.parent()?));
        if could_edit && changed.is_none_or(|age| age <= took + delay) {
            Author::Agent
        } else {
            Author::Unknown
        }
    }
}

impl Seen {
    fn of(plan: &Path, text: &str) -> Self {
        Self {
            digest: text::digest(text),
            items: Item::all(plan, &Plan::parse(text)),
        }
    }
}

impl Watch {
    pub fn open(context: &Context, mut plans: Vec<PlanFile>) -> Result<Self> {
        let session = context.session()?;
        let _lock = session.lock_within(RECORD.name(), Duration::from_secs(60))?;
        let known: Known = session.read(&RECORD)?;
        plans.extend(known.plans.keys().filter_map(|path| PlanFile::at(path)));
        let mut unseen = BTreeMap::new();
        for (path, plan) in BTreeMap::from_iter(plans.iter().map(|it| (&it.path, it))) {
            let seen = known.plans.get(path);
            match plan.text().map(|text| (text::digest(&text), text)) {
                Ok((digest, _)) if seen.is_some_and(|seen| seen.digest == digest) => {}
                Ok((_, text)) => unseen.extend([(path.clone(), Some(Seen::of(path, &text)))]),
                Err(error) if path.exists() => {
                    context.notify_once(format!("evidence-tracker skips a plan: {error:#}"))
                }
                Err(_) => unseen.extend(seen.map(|_| (path.clone(), None))),
            }
        }
        Ok(Self {
            session,
            known,
            unseen,
            is_dirty: false,
            _lock,
        })
    }

    pub fn save(self) -> Result<()> {
        if self.is_dirty {
            self.session.write(&RECORD, &self.known)
        } else {
            Ok(())
        }
    }

    /// The tasks as they were last looked at.
    pub fn items(&self) -> Vec<Item> {
        self.known
            .plans
            .values()
            .flat_map(|it| it.items.clone())
            .collect()
    }

    pub fn items_on_disk(&self) -> Vec<Item> {
        let same = self
            .known
            .plans
            .iter()
            .filter(|(path, _)| !self.unseen.contains_key(*path));
        let all = same
            .map(|(_, seen)| seen)
            .chain(self.unseen.values().flatten());
        all.flat_map(|it| it.items.clone()).collect()
    }

    /// The tasks without the agent's unasked changes.
    pub fn accepted(&self) -> Vec<Item> {
        let mut items = self.items();
        if !self.is_owed() {
            return items;
        }
        let mut places = HashMap::<_, Vec<_>>::new();
        for (place, item) in items.iter().enumerate() {
            places.entry(key(item)).or_default().push(place);
        }
        // Of tasks with one title, a ticked one is the likeliest to be meant.
        for same in places.values_mut() {
            same.sort_by_key(|&place| items[place].done);
        }
        for owed in &self.known.owed {
            match places.get_mut(&key(owed)).and_then(Vec::pop) {
                Some(place) => items[place] = owed.clone(),
                None if self.known.added.contains(&key(owed)) => {}
                None => items.push(owed.clone()),
            }
        }
        items
    }

    pub fn is_owed(&self) -> bool {
        !self.known.owed.is_empty()
    }

    /// Takes in the plans as they are now. Returns whether the agent has changed one unasked.
    pub fn look(&mut self, context: &Context, author: impl Fn(&Touched) -> Author) -> bool {
        let (mut by_agent, mut by_others) = (Vec::new(), Vec::new());
        for (plan, seen) in std::mem::take(&mut self.unseen) {
            let is_new = !self.known.plans.contains_key(&plan);
            match author(&Touched {
                plan: &plan,
                is_new,
            }) {
                Author::Agent => by_agent.push((plan, seen)),
                Author::Unknown if self.known.late_change_expected => by_agent.push((plan, seen)),
                Author::Unknown | Author::Approved => by_others.push((plan, seen)),
            }
        }
        if !by_others.is_empty() {
            self.take_in_rightful(by_others);
        }
        let agent_changed = !by_agent.is_empty();
        if agent_changed {
            self.take_in_unasked(context, by_agent);
        }
        agent_changed
    }

    /// A plan that is first seen after the agent wrote to it may have had ticks already.
    pub fn start_new_plans_as_committed(&mut self) {
        for path in self.unseen.keys() {
            if !self.known.plans.contains_key(path)
                && let Some(text) = committed_text(path)
            {
                self.known.plans.insert(path.clone(), Seen::of(path, &text));
            }
        }
    }

    /// What someone has changed with every right is no longer the agent's to undo.
    fn take_in_rightful(&mut self, plans: Vec<(PathBuf, Option<Seen>)>) {
        if !self.is_owed() {
            return self.take_in(plans);
        }
        let before = HashSet::<_>::from_iter(self.items());
        self.take_in(plans);
        let now = HashSet::from_iter(self.items());
        let changed: HashSet<_> = before.symmetric_difference(&now).map(key).collect();
        let Known { plans, owed, .. } = &mut self.known;
        owed.retain(|it| plans.contains_key(&it.plan) && !changed.contains(&key(it)));
    }

    fn take_in_unasked(&mut self, context: &Context, plans: Vec<(PathBuf, Option<Seen>)>) {
        if !self.is_owed() {
            self.known.added.clear();
        }
        let accepted = self.accepted();
        self.take_in(plans);
        let now = self.items();
        // A worktree's copy of a plan brings along the ticks that the plan already had.
        let done = accepted.iter().filter(|it| it.done);
        let done_in: HashMap<_, _> = done
            .map(|it| ((it.plan.file_name(), &it.title), &it.plan))
            .collect();
        let is_a_copy = |it: &Item| {
            done_in
                .get(&(it.plan.file_name(), &it.title))
                .is_some_and(|plan| **plan != it.plan)
        };
        self.known.owed.clear();
        for change in changes::compare(&accepted, &now) {
            let item = change.item();
            if !self.known.plans.contains_key(&item.plan) {
                // It may well have been asked to put the plan away, which no edit tool can do.
                context.notify_once(format!(
                    "the agent removed {}, which had open tasks",
                    text::path(&item.plan)
                ));
            } else if change.old.is_some() || !is_a_copy(item) {
                self.known
                    .added
                    .extend(change.old.is_none().then(|| key(item)));
                self.known.owed.push(Item {
                    done: false,
                    requirement: change.old.unwrap_or(item).requirement.clone(),
                    ..item.clone()
                });
            }
        }
    }

    /// Lets go of what the agent has since proven or undone, and words what is left.
    pub fn settle(&mut self, context: &Context) -> Result<Option<String>> {
        if !self.is_owed() {
            return Ok(None);
        }
        let (accepted, now) = (self.accepted(), self.items());
        let (mut judge, mut faults, mut owed) = (Judge::new(context), Vec::new(), Vec::new());
        for change in changes::compare(&accepted, &now) {
            if let Some(fault) = judge.fault(&change)? {
                faults.push(fault);
                owed.extend(change.old.cloned());
            }
        }
        (self.known.owed, self.is_dirty) = (owed, true);
        let lead = "You changed the plan without what it requires. Get the evidence for each task that you \
                    ticked, or set it back to `[ ]`.";
        Ok((!faults.is_empty()).then(|| judge.message(lead, faults)))
    }

    /// Whether the turn may be held again: `most` times, and never twice over the same plans.
    pub fn hold(&mut self, most: usize) -> bool {
        let state: String = self
            .known
            .plans
            .values()
            .map(|it| it.digest.as_str())
            .collect();
        let may = self.known.holds.len() < most && !self.known.holds.contains(&state);
        self.known.holds.extend(may.then_some(state));
        may
    }

    pub fn give_up(&mut self) -> Vec<Item> {
        std::mem::take(&mut self.known.owed)
    }

    pub fn begin_prompt(&mut self) {
        let known = &mut self.known;
        self.is_dirty |= known.late_change_expected || !known.holds.is_empty();
        (known.late_change_expected, known.holds) = (false, Vec::new());
    }

    pub fn expect_late_change(&mut self) {
        (self.known.late_change_expected, self.is_dirty) = (true, true);
    }

    pub fn expect_edit(&mut self, call: &Call) {
        self.known
            .judged
            .insert(0, text::digest(call.input.to_string()));
        self.known.judged.truncate(16);
        self.is_dirty = true;
    }

    pub fn was_expected(&self, call: &Call) -> bool {
        self.known
            .judged
            .contains(&text::digest(call.input.to_string()))
    }

    fn take_in(&mut self, plans: Vec<(PathBuf, Option<Seen>)>) {
        self.is_dirty = true;
        for (path, seen) in plans {
            match seen {
                Some(seen) => self.known.plans.insert(path, seen),
                None => self.known.plans.remove(&path),
            };
        }
    }
}

/// What a task is known by while it is owed.
fn key(item: &Item) -> (PathBuf, String) {
    (item.plan.clone(), item.title.clone())
}

fn committed_text(plan: &Path) -> Option<String> {
    let checkout = Checkout::of_project(plan)?;
    let repository = checkout.repository().ok()?;
    let tree = repository.head().ok()?.peel_to_tree().ok()?;
    let entry = tree
        .get_path(plan.strip_prefix(&checkout.root).ok()?)
        .ok()?;
    let blob = repository.find_blob(entry.id()).ok()?;
    Some(text::decode(blob.content()).into_owned())
}
