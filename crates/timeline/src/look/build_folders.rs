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
/// Of a build's batch, a few other files may have been written by a script that ran just then. More are the build's.
const MANY: usize = 12;
/// Results and notes.
const RECORDS: &[&str] = &[
    "log", "csv", "tsv", "jsonl", "xlsx", "ods", "parquet", "ipynb", "md", "docx", "odt", "pptx",
    "db", "sqlite", "sqlite3", "pkl", "npy", "npz", "pt", "ckpt", "safetensors", "h5",
];
/// What builds write, and people do too.
const CODE: &[&str] = &["js", "mjs", "cjs", "ts", "css", "html", "py"];

type Dated = (SystemTime, PathBuf);

/// Those in `build`. What was written at one time is a batch.
pub(super) fn own_files(build: &Path) -> Vec<PathBuf> {
    let mut files = files_in(build);
    files.sort();
    let batches = Vec::from_iter(files.chunk_by(|one, next| next.0 <= one.0 + PAUSE));
    let made_in = |batch: &[Dated]| {
        batch
            .iter()
            .filter(|(_, file)| is_code(file) || is_a_tools(file))
            .count()
    };
    let largest = batches
        .iter()
        .map(|batch| made_in(batch))
        .enumerate()
        .max_by_key(|(_, made)| *made);
    let mut own = Vec::new();
    for (at, batch) in batches.iter().enumerate() {
        let made = made_in(batch);
        // A few scripts in Python are no build, even with nothing else there.
        let is_output =
            |(_, file): &Dated| is_a_tools(file) || is_code(file) && !has_ending(file, &["py"]);
        let is_the_largest = largest.is_some_and(|(main, _)| main == at);
        let is_a_build = made > HANDFUL || is_the_largest && batch.iter().any(is_output);
        let may_be_own = |file: &&PathBuf| match (is_a_build, batch.len() > MANY) {
            _ if is_a_tools(file) => false,
            (false, _) => true,
            (true, false) => !is_code(file),
            (true, true) => is_a_record(file) && file.parent() == Some(build),
        };
        own.extend(
            batch
                .iter()
                .map(|(_, file)| file)
                .filter(may_be_own)
                .cloned(),
        );
    }
    own
}

/// The shallowest, if there are very many.
fn files_in(build: &Path) -> Vec<Dated> {
    let (mut files, mut entries) = (Vec::new(), 0);
    let mut folders = VecDeque::from([build.to_owned()]);
    while let Some(folder) = folders.pop_front() {
        // Cargo's folders for its profiles are vast, and hold nothing else.
        if folder.join(".fingerprint").exists() {
            continue;
        }
        let room = MOST_ENTRIES - entries;
        for entry in folder.read_dir().into_iter().flatten().flatten().take(room) {
            entries += 1;
            let Ok(metadata) = entry.metadata() else {
                continue;
            };
            if classes::by_product(&entry.file_name(), metadata.is_dir()) == ByProduct::Always {
                continue;
            }
            if metadata.is_dir() {
                folders.push_back(entry.path());
            } else if metadata.is_file() {
                files.extend(metadata.modified().map(|time| (time, entry.path())));
            }
        }
        if entries == MOST_ENTRIES {
            break;
        }
    }
    files
}

fn is_code(file: &Path) -> bool {
    has_ending(file, CODE)
}

fn is_a_tools(file: &Path) -> bool {
    classes::is_compiled(file)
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
