//! The budgets, each as a ratio between commands that take turns in one run. See `scripts/bench`.

#![allow(clippy::print_stdout, reason = "this is a report")]

mod build;
mod context;
mod events;
mod guard;
mod host;
mod idle;
mod rules;
mod scale;
mod timeline;
mod timing;

use std::path::PathBuf;
use std::process::ExitCode;

use checkrein_tests::repository;

type Section = (&'static str, fn(&mut Report));

const SECTIONS: &[Section] = &[
    ("idle", idle::measure),
    ("guard", guard::measure),
    ("timeline", timeline::measure),
    ("large", timeline::measure_at_scale),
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

    /// A row for the ratio of two times, which are in seconds.
    fn timed(&mut self, what: &str, time: f64, baseline: f64, budget: Option<f64>, unit: &str) {
        let unit = format!(
            "{unit} ({:.1} ms against {:.1})",
            time * 1e3,
            baseline * 1e3
        );
        match budget {
            Some(budget) => self.budget(what, time / baseline, budget, &unit),
            None => self.figure(what, &format!("{:.2} {unit}", time / baseline)),
        }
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
    let builds = fs_err::read_dir(plugin_of(hook).join("libexec")).unwrap();
    builds
        .map(|build| build.unwrap().path().join(hook))
        .next()
        .unwrap()
}
