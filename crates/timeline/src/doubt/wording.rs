//! What the text of a call shows that it set out to change.

use std::path::Path;
use std::time::{Duration, SystemTime};

use checkrein_base::os;

use crate::calls::mentions;

/// A command writes the files that it names at once. Later on, it may only be reading or testing them.
const AT_ONCE: Duration = Duration::from_secs(2);
const WRITES: &[&str] = &[
    "cp", "mv", "rm", "sed", "perl", "tee", "touch", "patch", "write", "fix", "format", "fmt",
    "checkout", "restore",
];
/// With these alone, git changes nothing.
const GIT_LOOKS: &[&str] = &[
    "blame", "diff", "grep", "log", "ls", "rev", "show", "status",
];

/// Whether the call, which began at `start`, names `path` and has plainly written it.
pub(super) fn writes(call: &str, path: &Path, start: SystemTime) -> bool {
    let redirects = call
        .replace("2>&1", "")
        .replace("/dev/null", "&")
        .split('>')
        .skip(1)
        .any(|rest| !rest.trim_start().starts_with('&'));
    mentions(call, path)
        && (redirects || call.contains("<<") || runs(call, WRITES))
        && os::last_written(path).is_none_or(|time| time < start + AT_ONCE)
}

/// Whether it has git do more than look.
pub(crate) fn moves_git(call: &str) -> bool {
    let mut commands = call.split(['&', '|', ';', '\n']);
    commands.any(|command| {
        let after_git = words(command).skip_while(|word| !["git", "gh"].contains(word));
        let mut verbs = after_git
            .skip(1)
            .filter(|word| !["no", "pager"].contains(word));
        verbs.next().is_some_and(|verb| !GIT_LOOKS.contains(&verb))
    })
}

pub(super) fn runs(call: &str, programs: &[&str]) -> bool {
    words(call).any(|word| programs.contains(&word))
}

fn words(call: &str) -> impl Iterator<Item = &str> {
    let words = call.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looking_and_testing_change_nothing() {
        for (call, is_written, is_moved) in [
            (
                "pytest a.py 2>&1 >/dev/null && git --no-pager diff --stat",
                false,
                false,
            ),
            ("git status; git commit -m status", false, true),
            ("echo x > a.py", true, false),
            ("prettier --write a.py", true, false),
            ("prettier --write .", false, false),
        ] {
            let found = (
                writes(call, Path::new("a.py"), SystemTime::now()),
                moves_git(call),
            );
            assert_eq!(found, (is_written, is_moved), "{call}");
        }
    }
}
