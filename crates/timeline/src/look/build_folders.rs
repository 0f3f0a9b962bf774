//! Which files in a build folder may be someone's own. People and their scripts put them beside the output.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_base::classes::{self, ByProduct, has_ending};
use checkrein_base::{globs, os};

pub(super) const LOGS: &str = "logs";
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
const MEDIA: &[&str] = &[
    "png", "jpg", "jpeg", "svg", "gif", "tif", "tiff", "psd", "pdf", "mp4", "mov", "wav", "mp3",
];
/// What builds write, and people do too.
const CODE: &[&str] = &["js", "mjs", "cjs", "ts", "css", "html", "py"];

type Dated = (SystemTime, PathBuf);

/// Those in `build`. What was written at one time is a batch.
pub(super) fn own_files(build: &Path) -> Vec<PathBuf> {
    let mut files = files_in(build);
    files.sort();
    let batches = Vec::from_iter(files.chunk_by(|one, next| next.0 <= one.0 + PAUSE));
    let made_in = |batch: &&[Dated]| {
        batch
            .iter()
            .filter(|(_, file)| is_code(file) || is_a_tools(file))
            .count()
    };
    let counts = Vec::from_iter(batches.iter().map(made_in));
    let largest = (0..counts.len()).max_by_key(|&at| counts[at]);
    let mut own = Vec::new();
    for (at, batch) in batches.iter().enumerate() {
        // A few scripts in Python are no build, even with nothing else there.
        let is_output =
            |(_, file): &Dated| is_a_tools(file) || is_code(file) && !has_ending(file, &["py"]);
        let is_a_build = counts[at] > HANDFUL || largest == Some(at) && batch.iter().any(is_output);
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

/// A log may have been turned over, as to `app.log.1.gz`.
pub(super) fn all_but_logs(folder: &Path) -> Vec<PathBuf> {
    let files = files_in(folder).into_iter().map(|(_, file)| file);
    let is_a_log = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        globs::any(&["*.log", "*.log.*", "*.log-*", "*.pid"], &name)
    };
    files.filter(|file| !is_a_log(file)).collect()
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

/// Whether it is of a kind that people keep, however large it is and however many there are.
pub(super) fn is_worth_keeping(path: &Path) -> bool {
    is_a_record(path) || has_ending(path, MEDIA)
}
