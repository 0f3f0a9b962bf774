use std::process::Command;
use std::time::Instant;

use checkrein_tests::{Ran, repository};

use crate::Report;

/// The crates are already downloaded, and nothing is compiled.
pub fn measure(report: &mut Report) {
    let scratch = tempfile::tempdir().unwrap();
    let mut build = Command::new(repository().join("scripts/build"));
    build.arg("--into").arg(scratch.path().join("binaries"));
    build
        .env("CARGO_TARGET_DIR", scratch.path().join("target"))
        .env("CARGO_BUILD_JOBS", "2");
    let started = Instant::now();
    Ran::of(&mut build, b"").success();
    let minutes = started.elapsed().as_secs_f64() / 60.0;
    report.budget("A cold `scripts/build`, two jobs", minutes, 5.0, "minutes");
}
