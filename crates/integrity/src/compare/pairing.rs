//! Works out which test became which.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::Located;
use crate::change::{File, Version};
use crate::suite::Placed;

/// The share of their words that two tests need in common to count as one, renamed.
const LEAST_LIKENESS: f64 = 0.6;
/// Past this many pairs to weigh, tests that were both renamed and changed count as gone and new.
const MOST_CANDIDATES: usize = 250_000;

#[derive(Default)]
pub struct Pairing<'a> {
    pub kept: Vec<(Located<'a>, Located<'a>)>,
    pub gone: Vec<Located<'a>>,
    pub added: Vec<Located<'a>>,
}

pub fn pair<'a>(files: &[&'a File<'a>]) -> Pairing<'a> {
    let units = |version: &'a Version<'a>| {
        version
            .suite()
            .units
            .iter()
            .map(move |unit| Located { version, unit })
    };
    let mut pairing = Pairing {
        kept: Vec::new(),
        gone: files.iter().flat_map(|file| units(&file.old)).collect(),
        added: files.iter().flat_map(|file| units(&file.new)).collect(),
    };
    pairing.by(|test| (test.version.path, &test.unit.name, test.unit.digest));
    pairing.by(|test| (&test.unit.name, test.unit.digest));
    pairing.by(|test| (test.unit.own_name(), test.unit.digest));
    pairing.by(|test| (test.version.path, &test.unit.name));
    pairing.by(|test| test.unit.digest);
    pairing.by(|test| test.unit.function.body().digest);
    pairing.by(|test| &test.unit.name);
    pairing.by_likeness();
    pairing.by_inputs();
    pairing
}

impl<'a> Pairing<'a> {
    fn by<Key: Hash + Eq>(&mut self, key: impl Fn(Located<'a>) -> Key) {
        let mut waiting = HashMap::<_, VecDeque<usize>>::new();
        for (index, new) in self.added.iter().enumerate() {
            waiting
                .entry((new.unit.is_test, key(*new)))
                .or_default()
                .push_back(index);
        }
        let pairs = self.gone.iter().enumerate().filter_map(|(index, old)| {
            Some((
                index,
                waiting
                    .get_mut(&(old.unit.is_test, key(*old)))?
                    .pop_front()?,
            ))
        });
        self.join(pairs.collect());
    }

    fn by_likeness(&mut self) {
        if self.gone.is_empty() || self.gone.len() * self.added.len() > MOST_CANDIDATES {
            return;
        }
        let words = |test: &Located| -> HashSet<u64> {
            let leaves = test
                .unit
                .function
                .body()
                .walk()
                .filter(|node| node.children.is_empty());
            leaves
                .filter(|_| test.unit.is_test)
                .map(|leaf| leaf.digest)
                .collect()
        };
        let new_words: Vec<_> = self.added.iter().map(words).collect();
        let mut candidates = Vec::new();
        for (old, old_words) in self.gone.iter().map(words).enumerate() {
            for (new, new_words) in new_words.iter().enumerate() {
                let shared = old_words.intersection(new_words).count();
                let likeness =
                    shared as f64 / (old_words.len() + new_words.len() - shared).max(1) as f64;
                if likeness >= LEAST_LIKENESS {
                    candidates.push((likeness, old, new));
                }
            }
        }
        candidates.sort_by(|left, right| right.0.total_cmp(&left.0));
        self.join(
            candidates
                .into_iter()
                .map(|(_, old, new)| (old, new))
                .collect(),
        );
    }

    /// A test that got a new title along with new expectations still puts the same values in.
    fn by_inputs(&mut self) {
        if self.gone.is_empty() || self.added.is_empty() {
            return;
        }
        self.by(|test| {
            let inputs = test.body().live_checks().flat_map(Placed::inputs);
            let inputs: BTreeSet<_> = inputs.map(|value| value.digest).collect();
            // One value says too little, so such a test equals no other.
            let own = (inputs.len() < 2).then_some(std::ptr::from_ref(test.unit));
            (test.version.path, inputs, own)
        });
    }

    /// Takes the pairs of indices in order, leaving out any with a side that is already taken.
    fn join(&mut self, pairs: Vec<(usize, usize)>) {
        let mut gone: Vec<_> = self.gone.drain(..).map(Some).collect();
        let mut added: Vec<_> = self.added.drain(..).map(Some).collect();
        for (old, new) in pairs {
            if let (Some(before), Some(after)) = (gone[old], added[new]) {
                self.kept.push((before, after));
                (gone[old], added[new]) = (None, None);
            }
        }
        self.gone.extend(gone.into_iter().flatten());
        self.added.extend(added.into_iter().flatten());
    }
}
