//! Whether an archive on disk has one of the project's secret files in it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use checkrein_base::{globs, process};
use checkrein_shell::Invocation;

use super::SecretJudge;

const PATIENCE: Duration = Duration::from_secs(10);

/// `zip` and `tar -r` add to what an archive holds.
pub(super) fn is_made_anew_by(call: &Invocation) -> bool {
    let creates = |mode: &String| mode.trim_start_matches('-').starts_with('c');
    call.program().ends_with("tar") && call.arguments().first().is_some_and(creates)
}

impl SecretJudge<'_> {
    /// The name of the first one. Whoever made the archive had the program that lists it.
    pub(super) fn secret_in_archive(&self, path: &Path) -> Option<String> {
        let name = path.file_name()?.to_string_lossy();
        let [program, option] = if globs::any(&["*.tar", "*.tar.*", "*.tgz", "*.txz"], &name) {
            ["tar", "-tf"]
        } else if globs::any(&["*.zip"], &name) {
            ["unzip", "-Z1"]
        } else {
            return None;
        };
        // What the line writes anew is followed as it is written.
        if self.repacked.iter().any(|repacked| repacked == path) {
            return None;
        }
        let mut list = Command::new(program);
        list.arg(option).arg(path);
        let listing = process::output_within(list, PATIENCE).ok()??.stdout;
        let files = self.known().all().iter();
        let files = files.filter_map(|secret| secret.file.as_deref());
        let mut inside =
            files.filter_map(|file| Some((file, file.strip_prefix(&self.files.root).ok()?)));
        let listing = String::from_utf8_lossy(&listing);
        let (file, _) = inside.find(|(file, inside)| {
            let mut entries = listing.lines().map(Path::new);
            entries.any(|entry| entry.ends_with(inside)) && self.files.is_secret(file)
        })?;
        Some(self.show(file))
    }
}
