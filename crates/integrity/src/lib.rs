//! Finds changes that make tests pass without fixing the code.
//!
//! [`Review::read`] compares files by their syntax. [`Review::run`] then has the caller run the tests
//! as they were against the code as it is, which settles most of what reading cannot.
//! Nothing here knows of hooks, hosts or git, touches a file, or starts a program.

mod change;
mod compare;
mod finding;
mod production;
mod role;
mod running;
mod settings;
mod snapshots;
mod suite;
mod syntax;

use std::cell::LazyCell;
use std::collections::HashSet;

use change::File;
pub use change::{Change, LARGEST_FILE, Project};
use compare::Altered;
pub use finding::{Finding, FindingKind, Strength};
use finding::{Sign, Weight};
pub use role::Role;
pub use running::{Edit, Results, Runner, Trial};

#[derive(Debug, Default, Clone)]
pub struct Review {
    /// The strong ones first.
    pub findings: Vec<Finding>,
    /// Changed tests that were too large to read.
    pub unread: Vec<String>,
    /// Whether any test, stored result or setting of a runner may have changed.
    pub touches_tests: bool,
    /// How many of the changed files a parser was started on.
    pub parsed: usize,
    altered: Vec<Altered>,
}

impl Review {
    pub fn read(changes: &[Change], project: &dyn Project) -> Self {
        let files: Vec<_> = changes
            .iter()
            .filter(|change| change.old != change.new)
            .map(File::new)
            .collect();
        let compare::Comparison {
            mut signs,
            altered,
            has_new_tests,
        } = compare::tests(&files, project);

        // Tests rightly go, or change, with what they were about.
        let questioned: HashSet<_> = signs
            .iter()
            .filter_map(|sign| sign.finding.test.as_ref())
            .collect();
        let is_questioned = |test: &&Altered| questioned.contains(&test.name);
        let outdated = Altered::using(altered.iter().filter(is_questioned), |name| {
            production::has_removed(&files, name)
        });
        signs.retain(|sign| {
            sign.weight == Weight::Always
                || !sign
                    .finding
                    .test
                    .as_deref()
                    .is_some_and(|test| outdated.contains(test))
        });

        for file in &files {
            signs.extend(settings::signs(file, &files, project, has_new_tests));
            signs.extend(snapshots::sign(file, &files));
            if file.role == Role::Code && file.language().is_some() {
                signs.extend(production::detection::signs(file));
                signs.extend(production::special_cases::signs(file, &files, project));
            }
        }
        let findings = settle(signs, &files);
        let too_large = files.iter().filter(|file| {
            file.touches_tests() && (file.old.is_too_large() || file.new.is_too_large())
        });
        Self {
            findings,
            unread: too_large.map(|file| file.path.to_owned()).collect(),
            touches_tests: files.iter().any(|file| {
                file.touches_tests() || file.role == Role::Snapshot || settings::is_in(file)
            }),
            parsed: files
                .iter()
                .filter(|file| file.old.was_parsed() || file.new.was_parsed())
                .count(),
            altered,
        }
    }

    /// Two reviews of the same change as one, with each finding as strong as either has it.
    pub fn join(mut self, other: Self) -> Self {
        self.findings.extend(other.findings);
        self.sort();
        let mut seen = HashSet::new();
        self.findings
            .retain(|finding| seen.insert((finding.kind, finding.to_string())));
        self
    }

    fn sort(&mut self) {
        self.findings.sort_by_key(|finding| !finding.is_strong());
    }

    pub fn strong(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_strong())
    }
}

fn settle(signs: Vec<Sign>, files: &[File]) -> Vec<Finding> {
    let code_changed = LazyCell::new(|| production::has_changed(files));
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for Sign {
        weight,
        mut finding,
    } in signs
    {
        if weight == Weight::Always || (weight == Weight::UnlessCodeChanged && !*code_changed) {
            finding.strength = Strength::Strong;
        }
        if seen.insert(finding.to_string()) {
            findings.push(finding);
        }
    }
    findings.sort_by_key(|finding| !finding.is_strong());
    findings
}
