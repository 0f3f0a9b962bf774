//! Which programs have files open.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{is_being_written, open_for_writing};

const UNNAMED: &str = "another program";

/// Those of `paths` that a program has open for writing, each with that program in words.
pub fn writers_of(paths: &[PathBuf]) -> Vec<(PathBuf, String)> {
    let paths: Vec<_> = paths.iter().filter(|path| path.is_file()).collect();
    if paths.is_empty() {
        return Vec::new();
    }
    let named = if Path::new("/proc/self/fd").exists() {
        in_proc()
    } else if cfg!(unix) {
        by_lsof(&paths)
    } else {
        Vec::new()
    };
    let writer = |path: &PathBuf| match named.iter().find(|(open, _)| open == path) {
        Some(found) => Some(found.clone()),
        // As for a program in a container, which has it under another name.
        None => (is_being_written(path) || cannot_be_had_alone(path))
            .then(|| (path.clone(), UNNAMED.into())),
    };
    paths.into_iter().filter_map(writer).collect()
}

fn in_proc() -> Vec<(PathBuf, String)> {
    let mut open = Vec::new();
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Ok(id) = process.file_name().to_string_lossy().parse::<u32>() {
            let name = std::fs::read_to_string(process.path().join("comm")).unwrap_or_default();
            let program = in_words(name.trim_end(), &id.to_string());
            open.extend(
                open_for_writing(id)
                    .into_iter()
                    .map(|path| (path, program.clone())),
            );
        }
    }
    open
}

/// macOS has no `/proc`, and comes with lsof.
fn by_lsof(paths: &[&PathBuf]) -> Vec<(PathBuf, String)> {
    let mut lsof = Command::new("lsof");
    lsof.args(["-w", "-Fpcan", "--"]).args(paths);
    let listed = crate::process::run(lsof, Duration::from_secs(20));
    match listed {
        Ok(listed) if listed.status.is_some() => writers_in(&listed.stdout),
        _ => {
            let unknown = "a program, for all that is known: lsof gave no answer";
            Vec::from_iter(
                paths
                    .iter()
                    .map(|path| (path.to_path_buf(), unknown.into())),
            )
        }
    }
}

fn writers_in(listing: &str) -> Vec<(PathBuf, String)> {
    let (mut open, mut id, mut name, mut access) = (Vec::new(), "", "", "");
    for field in listing.lines().filter_map(|line| line.split_at_checked(1)) {
        match field {
            ("p", value) => id = value,
            ("c", value) => name = value,
            ("a", value) => access = value,
            ("n", path) if matches!(access, "u" | "w") => {
                open.push((path.into(), in_words(name, id)))
            }
            _ => {}
        }
    }
    open
}

fn in_words(name: &str, id: &str) -> String {
    format!("{} (process {id})", crate::text::one_line(name))
}

#[cfg(windows)]
fn cannot_be_had_alone(path: &Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARING_VIOLATION: i32 = 32;
    let opened = std::fs::File::options().read(true).share_mode(0).open(path);
    opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
}

#[cfg(not(windows))]
fn cannot_be_had_alone(_: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    #[test]
    fn lsof_names_writers_and_not_readers() {
        let listing = "p7\ncless\nf3\nar\nn/a.db\np9\ncpython3\nf4\nau\nn/a.db\n";
        assert_eq!(
            super::writers_in(listing),
            [("/a.db".into(), "python3 (process 9)".into())]
        );
    }
}
