//! What the end-to-end tests share: a scratch machine, the built binaries, and the real host.

mod agent;
mod antigravity;
mod host;
mod large;
mod ran;
mod sandbox;
#[cfg(target_os = "linux")]
mod terminal;
pub mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use agent::Agent;
pub use checkrein_host_driver::{Driver, Run, Step};
pub use large::numbered_file;
pub use ran::Ran;
pub use sandbox::Sandbox;
pub use serde_json::{Value, json};
#[cfg(target_os = "linux")]
pub use terminal::open_terminal;

/// A driver for the host that most tests use.
pub type Claude = Driver;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder with every binary, built first so that no test meets a stale one.
pub fn binaries() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = std::env::current_exe()
            .unwrap()
            .ancestors()
            .nth(2)
            .unwrap()
            .to_owned();
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--quiet", "--workspace", "--bins"]);
        build.args(folder.ends_with("release").then_some("--release"));
        assert!(build.current_dir(repository()).status().unwrap().success());
        folder
    });
    &FOLDER
}

/// Waits for something that happens in another process.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "never happened: {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Says that a test did not run. In CI that is a failure.
pub fn skip(reason: &str) {
    assert!(
        std::env::var_os("CI").is_none(),
        "CI must not skip: {reason}"
    );
    say_skipped(reason);
}

/// Only says so, past the harness's capture of output.
pub fn say_skipped(reason: &str) {
    use std::io::Write;
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    let line = format!("SKIPPED {test}: {reason}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether `program` is installed. If not, the test is reported as skipped.
pub fn has_program(program: &str) -> bool {
    let found = which::which(program).is_ok();
    if !found {
        skip(&format!("{program} is not installed"));
    }
    found
}

/// Compares a committed file with what generates it. `scripts/generate` writes it instead.
#[track_caller]
pub fn assert_generated(path: &str, content: &str) {
    let file = repository().join(path);
    if std::env::var_os("CHECKREIN_GENERATE").is_some() {
        fs_err::create_dir_all(file.parent().unwrap()).unwrap();
        fs_err::write(&file, content).unwrap();
    }
    let committed = fs_err::read_to_string(&file).unwrap_or_default();
    assert!(
        committed == content,
        "{path} is out of date; run scripts/generate"
    );
}
