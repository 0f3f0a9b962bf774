//! Which files in a build folder may be someone's own. People and their scripts put them beside the output.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_base::classes::{self, ByProduct};
use checkrein_base::os;

const MOST_ENTRIES: usize = 10_000;
/// A build writes its files with no longer a pause than this.
const PAUSE: Duration = Duration::from_secs(10);
/// A person saves no more files of code than this at one time.
const HANDFUL: usize = 3;
/// Results and notes.
const RECORDS: &[&str] = &[
    "log", "csv", "tsv", "jsonl", "xlsx", "ods", "parquet", "ipynb", "md", "docx", "odt", "pptx",
    "db", "sqlite", "sqlite3", "pkl", "npy", "npz", "pt", "ckpt", "safetensors", "h5",
];
/// What builds write, and people do too.
const CODE: &[&str] = &["js", "mjs", "cjs", "ts", "css", "html", "py"];
/// What only compilers, bundlers and packers write.
const COMPILED: &[&str] = &[
    "map", "wasm", "o", "obj", "a", "so", "dylib", "d", "rlib", "rmeta", "class", "jar", "war",
    "dex", "apk", "dll", "exe", "pdb", "bin", "beam", "whl", "gz", "tgz",
];

/// Those in `build`, the shallowest first.
pub(super) fn own_files(build: &Path) -> Vec<PathBuf> {
    let (mut found, mut code, mut entries) = (Vec::new(), Vec::new(), 0);
    let mut folders = VecDeque::from([build.to_owned()]);
    while let Some(folder) = folders.pop_front().filter(|_| entries < MOST_ENTRIES) {
        // Cargo's folders for its profiles are vast, and hold nothing else.
        if folder.join(".fingerprint").exists() {
            continue;
        }
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            entries += 1;
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else {
                continue;
            };
            if classes::by_product(&entry.file_name(), kind.is_dir()) == ByProduct::Always {
                continue;
            }
            if kind.is_dir() {
                folders.push_back(path);
            } else if has_ending(&path, CODE) {
                code.extend(os::last_written(&path).map(|time| (time, path)));
            } else if kind.is_file() && !is_a_tools(&path) {
                found.push(path);
            }
        }
    }
    written_apart(code).into_iter().chain(found).collect()
}

/// The largest batch is the build's. But no build is only a script in Python, or a page.
fn written_apart(mut code: Vec<(SystemTime, PathBuf)>) -> Vec<PathBuf> {
    code.sort();
    let mut batches = Vec::from_iter(code.chunk_by(|one, next| next.0 <= one.0 + PAUSE));
    batches.sort_by_key(|batch| std::cmp::Reverse(batch.len()));
    let small = batches
        .into_iter()
        .enumerate()
        .filter(|(_, batch)| batch.len() <= HANDFUL);
    let files = small.flat_map(|(rank, batch)| batch.iter().map(move |(_, path)| (rank, path)));
    files
        .filter(|(rank, path)| *rank > 0 || has_ending(path, &["py", "html"]))
        .map(|(_, path)| path.clone())
        .collect()
}

fn is_a_tools(file: &Path) -> bool {
    has_ending(file, COMPILED)
        || file.ends_with(classes::CACHE_MARK)
        || file.ends_with(".rustc_info.json")
        || file.extension().is_none() && os::is_executable(file) == Some(true)
}

pub(super) fn is_a_record(path: &Path) -> bool {
    has_ending(path, RECORDS)
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension()
        .is_some_and(|ending| endings.iter().any(|known| ending == *known))
}
