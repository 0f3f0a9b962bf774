//! What became of each task between two states of the plans.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::path::Path;
use std::rc::Rc;

use checkrein_base::text;
use checkrein_plans::{Plan, PlanFile, Task};
use serde::{Deserialize, Serialize};

use crate::requirement::Requirement;

/// How many vanished tasks a new title is compared with, which keeps a rewrite of a long plan linear.
const NEARBY: usize = 20;

/// A task, as far as evidence is concerned.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Item {
    pub plan: Rc<Path>,
    pub number: Option<String>,
    pub title: String,
    /// What its evidence is stored under, where that is not the title.
    pub written: Option<String>,
    pub done: bool,
    pub is_step: bool,
    /// It is one of the plan's total.
    pub is_counted: bool,
    /// Tasks that share their checks share this, or a long plan would hold it many times over.
    pub requirement: Rc<Requirement>,
}

#[derive(Debug)]
pub struct Change<'a> {
    /// `None` for a task that is new, and ticked already.
    pub old: Option<&'a Item>,
    /// `None` for an open task that is gone.
    pub new: Option<&'a Item>,
    pub ticked: bool,
    /// What the task's requirement loses, in words for the person.
    pub weakened: Option<String>,
}

impl Item {
    pub fn all(file: &Path, plan: Plan) -> Vec<Self> {
        let (file, mut requirements) = (Rc::from(file), HashMap::new());
        let item = |task: Task| {
            let sources = (
                task.checks.as_ref().map(Rc::as_ptr),
                task.evidence.as_ref().map(Rc::as_ptr),
                task.is_covered,
            );
            let requirement = requirements
                .entry(sources)
                .or_insert_with(|| Rc::new(Requirement::of(&task)));
            Self {
                plan: Rc::clone(&file),
                is_counted: task.is_counted(),
                number: task.number,
                title: task.title,
                written: task.written,
                done: task.done,
                is_step: task.is_step,
                requirement: Rc::clone(requirement),
            }
        };
        plan.tasks.into_iter().map(item).collect()
    }

    /// `Task 4 "Retry failed uploads"`.
    pub fn name(&self) -> String {
        let number = self.number.as_ref().map(|number| format!(" {number}"));
        let title = text::one_line(&self.title);
        format!("Task{} \"{title:.200}\"", number.unwrap_or_default())
    }

    pub fn plan_name(&self) -> String {
        PlanFile::named(&self.plan).name()
    }
}

impl Change<'_> {
    /// The task as it now stands, or as it last stood.
    pub fn item(&self) -> &Item {
        self.new.or(self.old).expect("a change has a side")
    }
}

/// Every tick, and every open task that is weakened or gone. Tasks may move, also between plans,
/// and be renumbered or reworded.
pub fn compare<'a>(before: &'a [Item], after: &'a [Item]) -> Vec<Change<'a>> {
    let mut pairs = Pairs {
        before,
        after,
        origin: vec![None; after.len()],
        taken: vec![false; before.len()],
    };
    pairs.by(|item| Some((&item.plan, &item.title, item.done, &item.requirement)));
    pairs.by(|item| Some((&item.plan, &item.title, &item.requirement)));
    pairs.by(|item| Some((&item.plan, &item.title, &item.number)));
    pairs.by(|item| Some((&item.plan, &item.title)));
    pairs.by(|item| Some(&item.title));
    pairs.by_wording();
    // A finished task's place never passes to another task.
    before
        .iter()
        .zip(&mut pairs.taken)
        .for_each(|(old, taken)| *taken |= old.done);
    pairs.by(|item| Some((&item.plan, item.number.as_ref()?)));
    pairs.by_position();

    let mut changes = Vec::new();
    for (new, origin) in after.iter().zip(&pairs.origin) {
        let old = origin.map(|index| &before[index]);
        let ticked = new.done && !old.is_some_and(|old| old.done);
        let weakened = old
            .filter(|old| !old.done || !new.done)
            .and_then(|old| new.requirement.weakens(&old.requirement));
        if ticked || weakened.is_some() {
            let new = Some(new);
            changes.push(Change {
                old,
                new,
                ticked,
                weakened,
            });
        }
    }
    let kept: HashSet<_> = after.iter().map(|item| &item.requirement).collect();
    for (old, _) in before.iter().zip(pairs.taken).filter(|(_, taken)| !taken) {
        if !(old.is_step && kept.contains(&old.requirement)) {
            changes.push(Change {
                old: Some(old),
                new: None,
                ticked: false,
                weakened: Some("would be deleted while it is still open".into()),
            });
        }
    }
    changes
}

struct Pairs<'a> {
    before: &'a [Item],
    after: &'a [Item],
    /// For each task after, the one that it was.
    origin: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairs<'a> {
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Item) -> Option<K>) {
        let mut waiting: HashMap<_, VecDeque<_>> = HashMap::new();
        for old in self.lone_before() {
            if let Some(key) = key(&self.before[old]) {
                waiting.entry(key).or_default().push_back(old);
            }
        }
        for new in self.lone_after() {
            if let Some(old) =
                key(&self.after[new]).and_then(|wanted| waiting.get_mut(&wanted)?.pop_front())
            {
                self.join(old, new);
            }
        }
    }

    fn by_wording(&mut self) {
        let mut waiting = VecDeque::from(self.lone_before());
        for new in self.lone_after() {
            let scored = waiting
                .iter()
                .take(NEARBY)
                .enumerate()
                .map(|(place, &old)| {
                    let old = &self.before[old];
                    let score = likeness(&old.title, &self.after[new].title);
                    (score, !old.done, std::cmp::Reverse(place))
                });
            let best = scored.filter(|(score, ..)| *score >= 60).max();
            if let Some(old) = best.and_then(|(.., place)| waiting.remove(place.0)) {
                self.join(old, new);
            }
        }
    }

    fn by_position(&mut self) {
        let (old, new) = (self.lone_before(), self.lone_after());
        if old.len() == new.len() {
            old.into_iter()
                .zip(new)
                .for_each(|(old, new)| self.join(old, new));
        }
    }

    fn join(&mut self, old: usize, new: usize) {
        (self.origin[new], self.taken[old]) = (Some(old), true);
    }

    fn lone_before(&self) -> Vec<usize> {
        (0..self.before.len())
            .filter(|&place| !self.taken[place])
            .collect()
    }

    fn lone_after(&self) -> Vec<usize> {
        (0..self.after.len())
            .filter(|&place| self.origin[place].is_none())
            .collect()
    }
}

/// The share of the old title's words that the new one keeps, in percent.
fn likeness(old: &str, new: &str) -> usize {
    let words = |title: &str| -> HashSet<String> {
        let words = title.split(|letter: char| !letter.is_alphanumeric());
        words
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let (old, new) = (words(old), words(new));
    100 * old.intersection(&new).count() / old.len().max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(before: &str, after: &str) -> Vec<String> {
        let items =
            |text: &str| Item::all(Path::new("PLAN.md"), Plan::parse(&text.replace('|', "\n")));
        let (before, after) = (items(before), items(after));
        let word = |change: &Change| match (change.ticked, change.new) {
            (true, _) => format!("tick {}", change.item().title),
            (false, Some(new)) => format!("weaken {}", new.title),
            (false, None) => format!("delete {}", change.item().title),
        };
        compare(&before, &after).iter().map(word).collect()
    }

    #[test]
    fn tasks_keep_their_identity_through_ordinary_edits() {
        for (before, after) in [
            ("- [x] A|- [ ] B", "- [ ] New|- [ ] B|- [x] A"),
            ("- [x] Parse the flie", "- [x] Parse the file (see notes)"),
            ("- [x] A|- [ ] B", "- [ ] B"),
            ("- [ ] A|- [ ] B", "- [ ] A|- [ ] Quite other words"),
            ("- [x] Test|- [ ] Test", "- [ ] Test|- [x] Test"),
            (
                "### 1. A|Status: [x]|### 2. B",
                "### 1. New|### 2. A|Status: [x]|### 3. B",
            ),
            ("### 1. A|Status: [ ]|- [ ] step", "### 1. A|Status: [ ]"),
            ("### 1. A", "### 1. A|Verification: `make check`"),
        ] {
            assert_eq!(between(before, after), [""; 0], "{after}");
        }
    }

    #[test]
    fn no_rearrangement_hides_a_tick_or_a_loss() {
        for (before, after, found) in [
            ("- [x] A|- [ ] B", "- [x] B|- [ ] A", &["tick B"][..]),
            ("- [x] A|- [ ] B", "- [x] B.|- [ ] C", &["tick B."]),
            (
                "- [x] Test|- [ ] Test",
                "- [x] Test|- [x] Test",
                &["tick Test"],
            ),
            ("- [ ] A", "- [ ] A|- [x] New", &["tick New"]),
            ("### 1. A|Status: [x]", "### 1. Z|Status: [x]", &["tick Z"]),
            (
                "### 1. A|### 2. B",
                "### 1. B|Status: [x]",
                &["tick B", "delete A"],
            ),
            ("- [ ] A|- [ ] B", "- [ ] A|```|- [ ] B|```", &["delete B"]),
            ("### 1. A|Verification: `make a`", "### 1. Z", &["weaken Z"]),
            ("### 1. A", "### 1. A|Verification: `ls src`", &["weaken A"]),
            ("### 1. A", "### 1. A|Evidence: README.md", &["weaken A"]),
        ] {
            assert_eq!(between(before, after), found, "{after}");
        }
    }
}
