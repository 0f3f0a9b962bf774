//! A task's requirement, held against the ledger.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use checkrein_base::globs::{self, Glob};
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_git::Project;
use checkrein_runtime::Result;
use checkrein_shell::paths;
use checkrein_snapshots::Contents;
use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::changes::Item;
use crate::gate_settings::Gate;
use crate::ledger::{self, Ledger, Standing};
use crate::shell_line::Line;
use crate::suites::{self, Suite};
use crate::tree::Tree;

/// The most files that one Evidence entry may stand for.
const MOST_FILES: usize = 1_000;

/// One thing that a task needs, and how it stands. `checkrein evidence --json` prints these.
#[derive(Debug, Clone, Serialize)]
pub struct Proof {
    pub kind: Kind,
    /// The command to run, the file to read, or the reason for needing neither.
    pub what: String,
    /// Where a command is run, or a file's path starts.
    pub directory: PathBuf,
    pub state: State,
    pub time: Option<DateTime<Utc>>,
    /// The digest of the tree that a command was run on.
    pub tree: Option<String>,
    /// The files that have changed since, where they are known.
    pub changed: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Verification,
    Tests,
    Check,
    File,
    Waiver,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Holds,
    Stale,
    Failed,
    PartlyRead,
    Missing,
    NoSuchFile,
    TooManyFiles,
}

/// Where a plan's commands and paths start, for an agent that works in a given place.
pub struct Site {
    pub directory: PathBuf,
    pub tree: Tree,
    project: Project,
    gate: OnceCell<Gate>,
    due: OnceCell<Vec<Suite>>,
}

/// A command that some task is waiting for.
pub struct Wanted {
    pub subject: String,
    pub command: String,
    pub directory: PathBuf,
}

impl Site {
    /// A linked worktree that goes by the main work tree's plan is judged on its own files.
    pub fn of(plan: &Path, project: &Project) -> Self {
        let home = real(plan.ancestors().nth(2).unwrap_or(plan));
        let own = project.checkout.as_ref().and_then(|checkout| {
            let is_mains = checkout.main_root()? == Tree::around(&home).root;
            let inside = home
                .strip_prefix(checkout.main_root()?)
                .ok()
                .filter(|_| is_mains)?;
            Some(checkout.root.join(inside).components().collect())
        });
        Self::at(own.unwrap_or(home))
    }

    pub fn at(directory: PathBuf) -> Self {
        Self {
            tree: Tree::around(&directory),
            project: Project::locate(std::slice::from_ref(&directory)),
            directory,
            gate: OnceCell::new(),
            due: OnceCell::new(),
        }
    }

    pub fn ledger(&self) -> Result<Ledger> {
        Ledger::open(Tree::around(&self.directory))
    }

    fn gate(&self) -> &Gate {
        self.gate
            .get_or_init(|| Gate::load(&self.project).unwrap_or_default())
    }

    /// The project's own tests, and those of any other language or package with uncommitted changes.
    /// `tree` is the ledger's, whose content is read anyway.
    fn due(&self, tree: &Tree) -> &[Suite] {
        self.due.get_or_init(|| {
            let mut due = suites::of_project(&self.tree, &self.directory, self.gate());
            let uncommitted = tree.checkout.as_ref().and_then(|checkout| {
                let committed = Contents::committed_at(checkout, None).ok()?;
                tree.changed_since(&committed).ok()
            });
            let changed = uncommitted.unwrap_or_default();
            for suite in suites::for_changes(&self.tree, &changed, self.gate()) {
                if suite.directory.starts_with(&self.directory) && !due.contains(&suite) {
                    due.push(suite);
                }
            }
            due
        })
    }

    /// The commands of these tasks, and the tests that `line` may have run.
    pub fn wanted<'a>(&self, items: impl Iterator<Item = &'a Item>, line: &Line) -> Vec<Wanted> {
        let mut suites = suites::of_project(&self.tree, &self.directory, self.gate());
        for directory in line
            .directories()
            .iter()
            .filter(|it| it.starts_with(&self.tree.root))
        {
            for suite in suites::starting_in(&self.tree, directory) {
                if !suites.contains(&suite) {
                    suites.push(suite);
                }
            }
        }
        let commands = items.flat_map(|it| &it.requirement.commands);
        let commands = std::collections::BTreeSet::from_iter(commands).into_iter();
        let of_tasks = commands.map(|command| Wanted {
            subject: ledger::command_subject(&self.tree, &self.directory, command),
            command: command.clone(),
            directory: self.directory.clone(),
        });
        let of_suites = suites.iter().flat_map(|suite| {
            suite.forms(line.text()).into_iter().map(|command| Wanted {
                subject: suite.subject(&self.tree),
                command,
                directory: suite.directory.clone(),
            })
        });
        of_tasks.chain(of_suites).collect()
    }

    pub fn task_subject(&self, item: &Item) -> String {
        ledger::task_subject(&self.tree, &self.directory, &item.plan_name(), &item.title)
    }

    /// With a `session`, only its own reading counts: a new agent has seen nothing.
    pub fn proofs(
        &self,
        ledger: &Ledger,
        item: &Item,
        session: Option<&str>,
    ) -> Result<Vec<Proof>> {
        let (requirement, here) = (&item.requirement, &self.directory);
        if let Some(reason) = requirement.waived() {
            return Ok(vec![Proof::new(Kind::Waiver, reason, here, State::Holds)]);
        }
        let mut proofs = Vec::new();
        for command in &requirement.commands {
            let subject = ledger::command_subject(&self.tree, here, command);
            proofs.push(of_run(ledger, &subject, Kind::Verification, command, here)?);
        }
        // A plain word that names nothing, such as "screenshot", is prose.
        let is_prose = |entry: &&String| {
            entry.chars().all(char::is_alphabetic) && !self.literal(entry).exists()
        };
        for entry in requirement.files.iter().filter(|it| !is_prose(it)) {
            let unreadable = |state| Proof::new(Kind::File, entry, here, state);
            match self.files(entry) {
                files if files.is_empty() => proofs.push(unreadable(State::NoSuchFile)),
                files if files.len() > MOST_FILES => proofs.push(unreadable(State::TooManyFiles)),
                files => proofs.extend(files.iter().map(|it| self.of_file(ledger, it, session))),
            }
        }
        if proofs.is_empty() {
            for suite in self.due(&ledger.tree) {
                let subject = suite.subject(&self.tree);
                let (command, directory) = (&suite.command, &suite.directory);
                proofs.push(of_run(ledger, &subject, Kind::Tests, command, directory)?);
            }
        }
        if proofs.is_empty() {
            let subject = self.task_subject(item);
            proofs.push(of_run(ledger, &subject, Kind::Check, "", here)?);
        }
        Ok(proofs)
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
        let is_place = |rest: &str| rest.starts_with(|it: char| it.is_ascii_digit() || it == ':');
        let name = entry
            .split_once(':')
            .filter(|it| is_place(it.1))
            .map_or(entry, |it| it.0);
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
            .filter(|it| session.is_none_or(|session| it.session == session))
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

impl Proof {
    fn new(kind: Kind, what: &str, directory: &Path, state: State) -> Self {
        Self {
            kind,
            what: what.to_owned(),
            directory: directory.to_owned(),
            state,
            time: None,
            tree: None,
            changed: Vec::new(),
        }
    }

    pub fn holds(&self) -> bool {
        self.state == State::Holds
    }
}

fn of_run(
    ledger: &Ledger,
    subject: &str,
    kind: Kind,
    command: &str,
    directory: &Path,
) -> Result<Proof> {
    let (run, state, changed) = match ledger.standing(subject)? {
        Standing::Current(run) if run.passed => (run, State::Holds, Vec::new()),
        Standing::Current(run) => (run, State::Failed, Vec::new()),
        Standing::Stale(run, changed) => (run, State::Stale, changed),
        Standing::Missing => return Ok(Proof::new(kind, command, directory, State::Missing)),
    };
    let what = if kind == Kind::Check {
        &run.command
    } else {
        command
    };
    Ok(Proof {
        time: Some(run.time),
        tree: Some(run.tree.clone()),
        changed: changed.iter().map(|it| ledger.tree.relative(it)).collect(),
        ..Proof::new(kind, what, directory, state)
    })
}
