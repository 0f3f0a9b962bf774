//! Keeps the halt file and steering notes out of git. Committed, a halt would stop everyone who
//! pulls, and a note may hold a secret.

use std::io::Write;
use std::path::Path;

use checkrein_base::globs;
use checkrein_git::Checkout;

const RULES: &str = "\
# checkrein's halt file and steering notes
**/.harness/STOP
**/.harness/STOP.lifted-*
**/.harness/STEER.*
";

/// Adds the rules to `info/exclude` of the repository around `harness`. That file is never
/// committed, and holds in all worktrees. A halt or a note works even if it cannot be written.
pub fn exclude(harness: &Path) {
    if let Some(checkout) = Checkout::discover(harness) {
        let _ = add_rules(&checkout.common_dir.join("info"));
    }
}

/// Rules that were added while one of the agent's commands ran go with an undo of it.
pub(crate) fn exclude_again(harness: &Path) {
    let mut names = harness.read_dir().into_iter().flatten().flatten();
    if names.any(|entry| globs::any(&["STOP*", "STEER.*"], &entry.file_name().to_string_lossy())) {
        exclude(harness);
    }
}

fn add_rules(info: &Path) -> std::io::Result<()> {
    let file = info.join("exclude");
    let present = fs_err::read(&file).unwrap_or_default();
    let present = String::from_utf8_lossy(&present);
    if RULES
        .lines()
        .all(|rule| present.lines().any(|line| line == rule))
    {
        return Ok(());
    }
    fs_err::create_dir_all(info)?;
    let mut file = fs_err::OpenOptions::new()
        .create(true)
        .append(true)
        .open(file)?;
    file.write_all(format!("\n{RULES}").as_bytes())
}
