//! The budgets, each as a ratio between commands that take turns in one run. See `scripts/bench`.

#![allow(clippy::print_stdout, reason = "this is a report")]

mod build;
mod context;
mod events;
mod guard;
mod host;
mod idle;
mod real;
mod rules;
mod scale;
mod timeline;
mod timing;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use checkrein_tests::{Ran, Sandbox, eventually, repository};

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
        let is_met = measured <= budget;
        self.misses += usize::from(!is_met);
        let verdict = if is_met { "met" } else { "MISSED" };
        println!("| {what} | {measured:.2} {unit} | {budget} | {verdict} |");
    }

    /// A row for the ratio of two times, which are in seconds.
    fn timed(&mut self, what: &str, time: f64, baseline: f64, budget: Option<f64>, unit: &str) {
        let (of_time, of_baseline) = (milliseconds(time), milliseconds(baseline));
        let unit = format!("{unit} ({of_time} ms against {of_baseline})");
        match budget {
            Some(budget) => self.budget(what, time / baseline, budget, &unit),
            None => self.figure(what, &format!("{:.2} {unit}", time / baseline)),
        }
    }

    fn figure(&self, what: &str, measured: &str) {
        println!("| {what} | {measured} | | |");
    }
}

/// With more decimals for a shorter time.
fn milliseconds(seconds: f64) -> String {
    let decimals = match seconds {
        ..0.001 => 2,
        ..0.1 => 1,
        _ => 0,
    };
    format!("{:.decimals$}", seconds * 1e3)
}

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if let [first, repositories @ ..] = wanted.as_slice()
        && first == "on"
    {
        real::measure(repositories);
        return ExitCode::SUCCESS;
    }
    let is_section = |asked: &&String| SECTIONS.iter().any(|(name, _)| name == *asked);
    if let Some(unknown) = wanted.iter().find(|asked| !is_section(asked)) {
        println!("There is no section {unknown}. The top of scripts/bench lists them.");
        return ExitCode::from(2);
    }
    let mut report = Report::default();
    println!("| What | Measured | Budget | |\n| --- | --- | --- | --- |");
    for (name, measure) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|asked| asked == name) {
            measure(&mut report);
        }
    }
    ExitCode::from(u8::from(report.misses > 0))
}

fn checkrein(sandbox: &Sandbox) -> Command {
    sandbox.command(built("timeline").with_file_name("checkrein"))
}

/// Waits for the copies that the timeline takes in the background.
fn settle(sandbox: &Sandbox) {
    let mut upkeep = checkrein(sandbox);
    Ran::of(upkeep.arg("upkeep").arg(&sandbox.project), b"").success();
    let is_free = "flock -n ~/.local/state/checkrein/timeline/upkeep.lock echo free || true";
    eventually("the upkeep ends", || sandbox.sh(is_free) == "free");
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
