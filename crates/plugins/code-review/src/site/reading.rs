//! The files that a task's Evidence line names, and whether they have been read.

use std::path::{Path, PathBuf};

use checkrein_base::globs::{self, Glob};
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_shell::paths;

use super::Site;
use crate::ledger::Ledger;
use crate::proof::{Kind, Proof, State};

/// The most files that one Evidence entry may stand for.
const MOST_FILES: usize = 1_000;

impl Site {
    pub(super) fn of_entry(
        &self,
        ledger: &Ledger,
        entry: &str,
        session: Option<&str>,
    ) -> Vec<Proof> {
        // A plain word that names nothing, such as "screenshot", is prose.
        if entry.chars().all(char::is_alphabetic) && !self.literal(entry).exists() {
            return Vec::new();
        }
        let unreadable = |state| vec![Proof::new(Kind::File, entry, &self.directory, state)];
        match self.files(entry) {
            files if files.is_empty() => unreadable(State::NoSuchFile),
            files if files.len() > MOST_FILES => unreadable(State::TooManyFiles),
            files => files
                .iter()
                .map(|file| self.of_file(ledger, file, session))
                .collect(),
        }
    }

    /// Whether `file`, with links resolved or not, is one that an Evidence `entry` stands for.
    pub fn includes(&self, entry: &str, file: &Path) -> bool {
        let literal = self.literal(entry);
        let is_linked = || literal.file_name() == file.file_name() && real(&literal) == real(file);
        let matches = || {
            Glob::anchored(&self.pattern(entry))
                .is_ok_and(|glob| glob.without_hidden().matches(file))
        };
        file.starts_with(&literal)
            || is_linked()
            || entry.contains(['*', '?', '[', '{']) && matches()
    }

    fn files(&self, entry: &str) -> Vec<PathBuf> {
        let literal = self.literal(entry);
        if literal.is_file() {
            return vec![literal];
        }
        let pattern = if literal.is_dir() {
            globs::escape(&paths::to_word(&literal)) + "/**/*"
        } else {
            self.pattern(entry)
        };
        let glob = Glob::anchored(&pattern).map(Glob::without_hidden);
        let found = glob.iter().flat_map(|glob| glob.find(Path::new("")));
        found
            .filter(|path| path.is_file())
            .take(MOST_FILES + 1)
            .collect()
    }

    /// Takes `src/lib.rs:12` for its file.
    fn literal(&self, entry: &str) -> PathBuf {
        let is_place =
            |rest: &str| rest.starts_with(|letter: char| letter.is_ascii_digit() || letter == ':');
        let name = entry
            .split_once(':')
            .filter(|halves| is_place(halves.1))
            .map_or(entry, |halves| halves.0);
        paths::normalize(&self.directory.join(name))
    }

    fn pattern(&self, entry: &str) -> String {
        let base = globs::escape(&paths::to_word(&self.directory));
        paths::to_word(&paths::normalize(&Path::new(&base).join(entry)))
    }

    fn of_file(&self, ledger: &Ledger, file: &Path, session: Option<&str>) -> Proof {
        let name = paths::to_word(file.strip_prefix(&self.directory).unwrap_or(file));
        let reads = ledger.reads_of(&real(file)).iter();
        let mut reads = reads
            .filter(|read| session.is_none_or(|session| read.session == session))
            .peekable();
        let content = reads
            .peek()
            .and_then(|_| fs_err::read(file).ok())
            .map(text::digest);
        let judged = reads.map(|read| {
            if Some(&read.content) != content.as_ref() {
                (State::Stale, read.time)
            } else if read.whole {
                (State::Holds, read.time)
            } else {
                (State::PartlyRead, read.time)
            }
        });
        let best = judged.min_by_key(|(state, _)| *state != State::Holds);
        let (state, time) = best.unzip();
        let state = state.unwrap_or(State::Missing);
        Proof {
            time,
            ..Proof::new(Kind::File, &name, &self.directory, state)
        }
    }
}
