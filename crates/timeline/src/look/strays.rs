//! People and their own scripts put files beside a build's output, and no build makes those again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_base::classes::{self, ByProduct};
use checkrein_base::os;
use walkdir::{DirEntry, WalkDir};

const MOST_ENTRIES: usize = 10_000;
/// A build writes its code and its other files within this time of each other.
const ONE_BUILD: Duration = Duration::from_secs(60);
/// Results and notes, whenever they were written.
pub(super) const RECORDS: &[&str] = &[
    "log", "csv", "tsv", "jsonl", "xlsx", "ods", "parquet", "ipynb", "md", "docx", "odt", "pptx",
    "db", "sqlite", "sqlite3", "pkl", "npy", "npz", "pt", "ckpt", "safetensors", "h5",
];
/// What compilers, bundlers and packers write.
const BUILT: &[&str] = &[
    "js", "mjs", "cjs", "ts", "map", "css", "html", "wasm", "o", "obj", "a", "so", "dylib", "d",
    "rlib", "rmeta", "class", "jar", "war", "dex", "apk", "dll", "exe", "pdb", "py", "pyc", "beam",
    "whl", "gz", "tgz",
];

/// The files in the folder `build` that no build seems to have written.
pub(super) fn within(build: &Path) -> Vec<PathBuf> {
    let is_a_tools = |entry: &DirEntry| {
        classes::by_product(entry.file_name(), entry.file_type().is_dir()) == ByProduct::Always
    };
    // A folder's files come before its subfolders, which may be too large to read.
    let entries = WalkDir::new(build).sort_by_key(|entry| entry.file_type().is_dir());
    let entries = entries.into_iter().filter_entry(|entry| !is_a_tools(entry));
    let files = entries.take(MOST_ENTRIES).flatten();
    let dated = files
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.into_path())));
    let (built, others): (Vec<_>, Vec<_>) = dated.partition(|(_, file)| is_built(file));
    let builds = BTreeSet::from_iter(built.into_iter().map(|(time, _)| time));
    let is_of_a_build = |time: SystemTime| {
        let near = builds.range(time - ONE_BUILD..time + ONE_BUILD);
        near.into_iter().next().is_some()
    };
    others
        .into_iter()
        .filter(|(time, file)| has_ending(file, RECORDS) || !is_of_a_build(*time))
        .map(|(_, file)| file)
        .collect()
}

fn is_built(file: &Path) -> bool {
    has_ending(file, BUILT) || file.extension().is_none() && os::is_executable(file) == Some(true)
}

pub(super) fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension()
        .is_some_and(|ending| endings.iter().any(|known| ending == *known))
}
