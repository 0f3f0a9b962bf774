//! The files that make up one of the project's SQLite databases.

use std::io::Read;
use std::path::{Path, PathBuf};

/// How their names end: the database, the two kinds of log, and the log's index.
const PARTS: [&str; 4] = ["", "-wal", "-journal", "-shm"];

/// Whether to name `named` is to mean `path` too: it is that, or in that folder, or a part of that database.
pub fn covers(named: &Path, path: &Path) -> bool {
    path.starts_with(named) || database_of(path) == named && may_have_logs(named)
}

/// It may be gone by now.
pub(crate) fn may_have_logs(path: &Path) -> bool {
    path.extension().is_some() || is_database(path)
}

/// The database that `path` is a part of, or else `path` itself.
pub(crate) fn database_of(path: &Path) -> PathBuf {
    let name = path.to_str().unwrap_or_default();
    let database = PARTS[1..].iter().find_map(|part| name.strip_suffix(part));
    database.map_or(path.to_owned(), PathBuf::from)
}

pub(crate) fn parts_of(database: &Path) -> [PathBuf; 4] {
    PARTS.map(|part| {
        let mut name = database.as_os_str().to_owned();
        name.push(part);
        name.into()
    })
}

pub(crate) fn is_database(path: &Path) -> bool {
    let mut head = [0; 15];
    // Opening anything else, such as a named pipe, could block.
    path.is_file()
        && !path.is_symlink()
        && std::fs::File::open(path)
            .and_then(|mut file| file.read_exact(&mut head))
            .is_ok()
        && head == *b"SQLite format 3"
}
