//! The budgets, each as a ratio between commands that take turns in one run. See `scripts/bench`.

#![allow(clippy::print_stdout, reason = "this is a report")]

mod build;
mod context;
mod guard;
mod host;
mod idle;
mod rules;
mod scale;
mod snapshot;
mod timing;

use std::path::PathBuf;
use std::process::ExitCode;

use checkrein_runtime::VERSION;
use checkrein_tests::repository;

type Section = (&'static str, fn(&mut Report));

const SECTIONS: &[Section] = &[
    ("idle", idle::measure),
    ("guard", guard::measure),
    ("snapshot", snapshot::measure),
    ("context", context::measure),
    ("rules", rules::measure),
    ("processes", host::count_processes),
    ("host", host::measure),
    ("scale", scale::measure),
    ("build", build::measure),
];

#[derive(Default)]
struct Report {
    misses: usize,
}

impl Report {
    fn budget(&mut self, what: &str, measured: f64, budget: f64, unit: &str) {
        self.budgets(what, &[(measured, budget, unit)]);
    }

    /// One row for several figures, each with its budget and its unit.
    fn budgets(&mut self, what: &str, figures: &[(f64, f64, &str)]) {
        let is_met = figures
            .iter()
            .all(|(measured, budget, _)| measured <= budget);
        self.misses += usize::from(!is_met);
        let verdict = if is_met { "met" } else { "MISSED" };
        let (measured, budgets): (Vec<_>, Vec<_>) = figures
            .iter()
            .map(|(measured, budget, unit)| (format!("{measured:.2} {unit}"), budget.to_string()))
            .unzip();
        let (measured, budgets) = (measured.join(", "), budgets.join(", "));
        println!("| {what} | {measured} | {budgets} | {verdict} |");
    }

    fn figure(&self, what: &str, measured: &str) {
        println!("| {what} | {measured} | | |");
    }
}

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let mut report = Report::default();
    println!("| What | Measured | Budget | |\n| --- | --- | --- | --- |");
    for (name, measure) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|asked| asked == name) {
            measure(&mut report);
        }
    }
    ExitCode::from(u8::from(report.misses > 0))
}

fn plugin_of(hook: &str) -> PathBuf {
    let declared = checkrein_marketplace::hooks().find(|declared| declared.name == hook);
    repository().join("plugins").join(declared.unwrap().plugin)
}

/// The release build of a hook.
fn built(hook: &str) -> PathBuf {
    plugin_of(hook).join("libexec").join(VERSION).join(hook)
}
