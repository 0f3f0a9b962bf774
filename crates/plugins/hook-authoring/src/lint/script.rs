//! Why a script that a hook names would not start.

use std::path::{Path, PathBuf};

use crate::{Finding, codes};

pub(super) const SIZE_LIMIT: u64 = 256 << 10;

pub(super) fn not_found(file: &Path) -> Finding {
    let shown: PathBuf = file.components().collect();
    let finding = codes::SCRIPT_NOT_FOUND.found(format!("{} does not exist", shown.display()));
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let beside = file
        .parent()
        .and_then(|folder| folder.read_dir().ok())
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    let beside: Vec<_> = beside.collect();
    finding.suggest(&name, beside.iter().map(String::as_str))
}

/// With `is_program`, the file is started itself, and not given to an interpreter.
pub(super) fn cannot_start(file: &Path, is_program: bool) -> Option<Finding> {
    let shown: PathBuf = file.components().collect();
    let because =
        |cause: &str| codes::SCRIPT_NOT_EXECUTABLE.found(format!("{} {cause}", shown.display()));
    if cfg!(windows) {
        return None;
    }
    if is_program && which::which(file).is_err() {
        return Some(because("is not executable"));
    }
    // As the system sees it, so not decoded.
    file.metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() <= SIZE_LIMIT)?;
    let source = fs_err::read_to_string(file).ok()?;
    let first = source.split('\n').next()?;
    let is_shell = file.extension().is_some_and(|extension| extension == "sh");
    let interpreter = first.strip_prefix("#!").filter(|_| is_program);
    if first.ends_with('\r') && (is_shell || interpreter.is_some()) {
        Some(because("has Windows line ends").fix("Save it with LF line ends."))
    } else if is_program && first.starts_with("\u{feff}#!") {
        Some(because("has a byte-order mark before its #! line").fix("Save it without one."))
    } else {
        // The options of `env` may take values.
        let mut words = interpreter?
            .split_whitespace()
            .take_while(|word| !word.starts_with('-'));
        let needed = words.find(|word| !word.ends_with("/env") && !word.contains('='))?;
        let finding = because(&format!("needs {needed}, which is not there"));
        which::which(needed)
            .err()
            .map(|_| finding.fix("Install it, or mend the #! line."))
    }
}
