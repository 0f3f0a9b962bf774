//! Paths as the file system sees them.

use std::path::{Path, PathBuf};

/// The folder in a project through which a person and the hooks talk.
pub const HARNESS: &str = ".harness";
/// The folder in a project that holds `project-checks.json` and `test-gate.json`, whatever the host.
pub const CHECK_SETTINGS: &str = ".claude";

/// `path` made absolute, with links resolved as far as it exists.
pub fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path.ancestors().find_map(|existing| {
        let mut resolved = dunce::canonicalize(existing).ok()?;
        resolved.extend(path.strip_prefix(existing).ok()?);
        Some(resolved)
    });
    resolved.unwrap_or(path)
}
