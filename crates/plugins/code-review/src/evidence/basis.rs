//! What a task's tick rests on. Only a check of its own shows that the task was done.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::proof::{Kind, Proof, State};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// Its own check holds on the files as they are.
    Proven,
    /// Its own check held on earlier files.
    Earlier,
    /// Its own check passed, but a test that the check runs was switched off or made to fit, or the agent
    /// chose that check in place of the person's.
    Doubted,
    /// It names no check. The project's tests passed, as they may have without it.
    TestsOnly,
    /// It is a step with no check, beside a step that has one.
    OtherStep,
    Waived,
    Lacking,
}

impl Basis {
    pub fn of(proofs: &[Proof]) -> Self {
        let has = |kind| proofs.iter().any(|proof| proof.kind == kind);
        let has_held = |proof: &Proof| {
            proof.holds() || proof.state == State::Stale && proof.kind != Kind::File
        };
        if !proofs.iter().all(has_held) {
            Self::Lacking
        } else if has(Kind::Waiver) {
            Self::Waived
        } else if has(Kind::OtherStep) {
            Self::OtherStep
        } else if has(Kind::Tests) {
            Self::TestsOnly
        } else if proofs.iter().all(Proof::holds) {
            Self::Proven
        } else {
            Self::Earlier
        }
    }

    /// What to say of `count` such tasks.
    pub fn clause(self, count: usize) -> String {
        let (its, check, names, is) = match count {
            1 => ("its", "check", "names", "is"),
            _ => ("their", "checks", "name", "are"),
        };
        match self {
            Self::Proven => format!("{count} proven by {its} own {check}"),
            Self::Earlier => format!("{count} passed {its} {check} before later changes"),
            Self::Doubted => format!("{count} passed {its} {check} with a test changed or off"),
            Self::TestsOnly => format!("{count} {names} no check, and only the tests passed"),
            Self::OtherStep => format!("{count} {is} left to another step's check"),
            Self::Waived => format!("{count} waived"),
            Self::Lacking => format!("{count} without proof"),
        }
    }

    /// How many there are of each, the best first.
    pub fn tally(all: impl Iterator<Item = Self>) -> BTreeMap<Self, usize> {
        let mut counts = BTreeMap::new();
        for basis in all {
            *counts.entry(basis).or_default() += 1;
        }
        counts
    }
}
