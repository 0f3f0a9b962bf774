//! What a shell call that has ended says about the commands that a plan asks for.

mod effects;
mod results;
mod sameness;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use checkrein_base::text::listed;
use checkrein_shell::{Context, Invocation, Reading, hole};

use crate::requirement::as_written;
use crate::site::Wanted;

/// Programs whose success shows nothing about the work, or only passes on another's.
const IDLE: &[&str] = &[
    "true", ":", "echo", "printf", "exit", "cd", "pwd", "ls", "cat", "head", "tail", "sleep",
    "date", "set", "export", "sh", "bash", "env", "timeout", "time",
];

pub struct Line<'a> {
    text: &'a str,
    reading: Reading,
    start: PathBuf,
}

/// Where a line holds a wanted command.
pub struct Found {
    /// Positions in the line's invocations.
    positions: Vec<usize>,
    /// The line is the command and nothing else.
    is_whole: bool,
    /// The line's status says nothing of it, as behind `| tail`.
    status_is_hidden: bool,
}

/// Whether `command` could fail because the work is wrong.
pub fn can_fail(command: &str) -> bool {
    let is_negated = command.starts_with("! ");
    checks_in(command).any(|call| call.implied_by_success || is_negated)
}

/// Whether a pipe such as `| tail` hides a failure that `strict` would show. `strict` is `command`
/// under `pipefail`.
pub fn pipe_hides_failure(command: &str, strict: &str) -> bool {
    if !can_fail(command) {
        return can_fail(strict);
    }
    let deciding = |line| {
        checks_in(line)
            .filter(|call| call.implied_by_success)
            .count()
    };
    // In `make | grep -q usage`, the search is the check, and `make` may be meant to fail.
    deciding(strict) > deciding(command) && checks_in(command).all(|call| call.input.is_none())
}

fn checks_in(command: &str) -> impl Iterator<Item = Invocation> + use<> {
    let calls = read(command, Path::new("/")).invocations.into_iter();
    calls.filter(|call| !call.words.is_empty() && !listed(IDLE, &call.program()))
}

impl<'a> Line<'a> {
    pub fn started_in(text: &'a str, start: &Path) -> Self {
        Self {
            text: text.trim(),
            reading: read(text, start),
            start: start.to_owned(),
        }
    }

    /// After a call, the host reports only the directory that the line left the shell in.
    pub fn ended_in(text: &'a str, end: &Path) -> Self {
        let line = Self::started_in(text, end);
        if !line
            .calls()
            .iter()
            .any(|call| listed(&["cd", "pushd", "popd"], &call.program()))
        {
            return line;
        }
        let probe = format!("{text}\npwd");
        let leads_to_end = |start: &PathBuf| {
            let last = read(&probe, start).invocations.pop();
            last.and_then(|call| call.directory)
                .is_some_and(|directory| real(&directory) == end)
        };
        let above = end.ancestors().map(Path::to_owned);
        let mut starts = above.chain([end.join("_"), end.join("_/_")]);
        starts
            .find(leads_to_end)
            .map_or(line, |start| Self::started_in(text, &start))
    }

    /// Whether the line runs `command` from `directory`, in a way that its status depends on.
    pub fn find(&self, command: &str, directory: &Path) -> Option<Found> {
        self.find_if(command, directory, false)
    }

    /// The same where only its output can tell how it ended.
    fn find_hidden(&self, command: &str, directory: &Path) -> Option<Found> {
        // A plan's own `pytest | tail` is a run of what comes before the pipe.
        let written = as_written(command);
        let runner = written
            .split_once(" | ")
            .filter(|(_, rest)| written != command && !rest.contains('|'));
        let runner = runner.map(|(runner, _)| runner);
        self.find_if(runner.unwrap_or(command), directory, true)
    }

    fn find_if(&self, command: &str, directory: &Path, may_be_hidden: bool) -> Option<Found> {
        let calls = self.calls();
        if !may_be_hidden && self.is_exactly(command, directory) {
            let positions = (0..calls.len()).collect();
            return Some(Found {
                positions,
                is_whole: true,
                status_is_hidden: false,
            });
        }
        // A long plan has thousands of commands, and most need not be read.
        let telling = command
            .split_whitespace()
            .rfind(|word| !word.starts_with('-'))?;
        let telling = telling.trim_matches(['"', '\'', '.', '/', ')']);
        let has_it = |call: &Invocation| call.words.iter().any(|word| word.contains(telling));
        if !self.text.contains(telling) && !calls.iter().any(has_it) {
            return None;
        }
        let wanted = read(command, directory);
        if !wanted.gaps.is_empty() || self.reading.gaps.iter().any(|gap| gap.script.is_none()) {
            return None;
        }
        let mut positions = Vec::new();
        for part in wanted.invocations.iter().filter(|call| is_outermost(call)) {
            let is_plain =
                part.input.is_none() && part.words.iter().all(|word| hole::is_known(word));
            if !part.implied_by_success || !is_plain || effects::writes_a_file(part) {
                return None;
            }
            if part.program() != "cd" {
                let from = positions.last().map_or(0, |last| last + 1);
                let is_it = |&at: &usize| {
                    (may_be_hidden || calls[at].implied_by_success)
                        && sameness::is_run_of(&calls[at], part)
                };
                positions.push((from..calls.len()).find(is_it)?);
            }
        }
        // One summary cannot speak for several commands.
        (positions.len() == 1 || !positions.is_empty() && !may_be_hidden).then_some(Found {
            positions,
            is_whole: false,
            status_is_hidden: may_be_hidden,
        })
    }

    /// Whether the line's result is that of `found`, on the files as they now are. `all` is
    /// everything that was found.
    fn speaks_for(&self, found: &Found, all: &[&Found], succeeded: bool) -> bool {
        let mut calls = self.calls().iter().enumerate();
        if succeeded {
            let after = found.positions.last().map_or(0, |last| last + 1);
            let mut later = calls.skip(after);
            return later
                .all(|(at, call)| self.is_part_of(all, at) || effects::spares_the_tree(call));
        }
        let never_fails =
            |call: &Invocation| listed(&["cd", "echo", "set", "export"], &call.program());
        found.is_whole || calls.all(|(at, call)| self.is_part_of(&[found], at) || never_fails(call))
    }

    pub fn only_reads(&self) -> bool {
        self.reading.gaps.is_empty() && self.calls().iter().all(effects::only_looks)
    }

    /// Whether it only checks and reads, so that no change to a file can be its purpose.
    pub fn only_checks(&self, wanted: &[Wanted]) -> bool {
        let find = |one: &Wanted| {
            self.find(&one.command, &one.directory)
                .or_else(|| self.find_hidden(&one.command, &one.directory))
        };
        let found: Vec<_> = wanted.iter().filter_map(find).collect();
        let all: Vec<_> = found.iter().collect();
        let mut calls = self.calls().iter().enumerate();
        calls.all(|(at, call)| self.is_part_of(&all, at) || effects::spares_the_tree(call))
    }

    /// Whether it brings in files as someone else left them, as a merge does.
    pub fn moves_history(&self) -> bool {
        self.calls().iter().any(effects::moves_history)
    }

    /// Whether `text` names one of the programs that it runs.
    pub fn has_a_program_in(&self, text: &str) -> bool {
        self.calls()
            .iter()
            .any(|call| text.contains(&call.program()))
    }

    pub fn calls_a_server(&self) -> bool {
        self.calls().iter().any(effects::calls_a_server)
    }

    pub fn commits(&self) -> bool {
        self.calls().iter().any(effects::commits)
    }

    /// Whether it has the name of `file`.
    pub fn names(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut words = self.calls().iter().flat_map(|call| &call.words);
        self.text.contains(&*name) || words.any(|word| word.contains(&*name))
    }

    /// The directories that it worked in, and the files that it named by a path.
    pub fn places(&self) -> Vec<PathBuf> {
        let mut places = Vec::new();
        for call in self
            .calls()
            .iter()
            .filter(|call| !effects::only_looks(call))
        {
            let Some(directory) = &call.directory else {
                continue;
            };
            let named = call.arguments().iter().chain(
                call.redirections
                    .iter()
                    .map(|redirection| &redirection.target),
            );
            let paths = named
                .filter(|word| word.contains('/') && hole::is_known(word) && !word.contains('\n'));
            places.push(directory.clone());
            places.extend(paths.take(20).map(|path| directory.join(path)));
        }
        places.dedup();
        places
    }

    /// The files among its arguments.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for call in self.calls() {
            let named = call.arguments().iter();
            files.extend(named.filter_map(|word| Some(call.directory.as_ref()?.join(word))));
        }
        files.retain(|file| file.is_file());
        files
    }

    pub fn text(&self) -> &str {
        self.text
    }

    /// Where its commands run.
    pub fn directories(&self) -> BTreeSet<PathBuf> {
        let all = self
            .calls()
            .iter()
            .filter_map(|call| call.directory.as_deref());
        BTreeSet::from_iter(all).into_iter().map(real).collect()
    }

    pub fn calls(&self) -> &[Invocation] {
        &self.reading.invocations
    }

    /// The very text, perhaps behind a `cd`. That is how pipes and conditions are matched.
    fn is_exactly(&self, command: &str, directory: &Path) -> bool {
        let Some(before) = self.text.strip_suffix(command.trim()) else {
            return false;
        };
        if before.is_empty() {
            return real(&self.start) == directory;
        }
        let probe = read(&format!("{before} pwd"), &self.start);
        let [cd, next] = &probe.invocations[..] else {
            return false;
        };
        cd.program() == "cd"
            && before.trim_end().ends_with("&&")
            && next
                .directory
                .as_ref()
                .is_some_and(|own| real(own) == directory)
    }

    /// Whether the invocation at `at` is one of those found, is started by one, or starts one.
    fn is_part_of(&self, all: &[&Found], at: usize) -> bool {
        let calls = self.calls();
        let starts = |outer: usize, inner: usize| {
            outer <= inner
                && calls[outer + 1..=inner]
                    .iter()
                    .all(|call| call.via.len() > calls[outer].via.len())
        };
        let mut positions = all.iter().flat_map(|found| &found.positions);
        positions.any(|&found| starts(found, at) || starts(at, found))
    }
}

fn is_outermost(call: &Invocation) -> bool {
    call.via.is_empty() && call.script.is_none()
}

fn read(command: &str, directory: &Path) -> Reading {
    let home = std::env::home_dir().unwrap_or_default();
    checkrein_shell::read(command, &Context::new(directory, home))
}
