//! The real formatters and test runners, which `scripts/test` fetches.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use crate::{binaries, skip};

/// A search path with the fetched tools, our binaries, and a cargo that needs no home directory.
pub fn path() -> OsString {
    let fetched = env::var_os("CHECKREIN_TOOLS").unwrap_or_default();
    let inherited = env::var_os("PATH").unwrap();
    let own = [Path::new(env!("CARGO")).parent().unwrap(), binaries()].map(Path::to_owned);
    let folders = env::split_paths(&fetched)
        .chain(own)
        .chain(env::split_paths(&inherited));
    env::join_paths(folders.filter(|folder| folder.is_absolute())).unwrap()
}

/// The same, or `None` if one of `programs` was not fetched and the test must be skipped.
pub fn with(programs: &[&str]) -> Option<OsString> {
    programs
        .iter()
        .all(|program| fetched(program).is_some())
        .then(path)
}

pub fn fetched(program: &str) -> Option<std::path::PathBuf> {
    let found = which::which_in(program, env::var_os("CHECKREIN_TOOLS"), "/").ok();
    if found.is_none() {
        skip(&format!(
            "{program} is not fetched; scripts/test does that, with npm and python3"
        ));
    }
    found
}
