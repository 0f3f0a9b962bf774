//! Seeded tests of what goes wrong. CHECKREIN_SEED picks another seed, and CHECKREIN_FAULT_FACTOR
//! multiplies the number of rounds.

#![cfg(unix)]

mod busy;
mod kills;
mod mutations;
mod parallel;
mod random_trees;
mod scale;
mod timeline;

use fastrand::Rng;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}

fn rng() -> Rng {
    Rng::with_seed(setting("CHECKREIN_SEED", 1))
}

fn rounds(usual: u64) -> std::ops::Range<u64> {
    0..usual * setting("CHECKREIN_FAULT_FACTOR", 1)
}
