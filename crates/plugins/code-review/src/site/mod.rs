//! Where a plan's commands run, and what its tasks need there.

mod reading;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use checkrein_git::Project;
use checkrein_plans::{Ending, Output, PlanFile};
use checkrein_runtime::Result;
use checkrein_tooling::quote;

use crate::changes::Item;
use crate::files::Files;
use crate::gate_settings::Gate;
use crate::ledger::{self, Ledger};
use crate::proof::{Kind, Proof, State};
use crate::requirement::as_written;
use crate::shell_line::Line;
use crate::suites::{self, Suite};
use crate::work_tree::WorkTree;

/// Where a plan's commands and paths start, for an agent that works in a given place.
pub struct Site {
    pub directory: PathBuf,
    pub tree: WorkTree,
    project: Project,
    gate: OnceCell<Gate>,
    due: OnceCell<Vec<Suite>>,
}

/// A command that some task is waiting for.
pub struct Wanted {
    pub subject: String,
    pub command: String,
    pub directory: PathBuf,
    /// What tasks expect it to print.
    pub outputs: Vec<Output>,
    /// Each task that names it asks that it fail, also once the work is done.
    pub must_fail: bool,
}

impl Site {
    /// A linked worktree that goes by the main work tree's plan is judged on its own files.
    pub fn of(plan: &Path, project: &Project) -> Self {
        let home = real(PlanFile::named(plan).home());
        let own = project.checkout.as_ref().and_then(|checkout| {
            let main = checkout.main_root()?;
            let inside = home.strip_prefix(main).ok();
            let inside = inside.filter(|_| main == WorkTree::around(&home).root)?;
            Some(checkout.root.join(inside).components().collect())
        });
        Self::at(own.unwrap_or(home))
    }

    pub fn at(directory: PathBuf) -> Self {
        Self {
            tree: WorkTree::around(&directory),
            project: Project::locate(std::slice::from_ref(&directory)),
            directory,
            gate: OnceCell::new(),
            due: OnceCell::new(),
        }
    }

    pub fn ledger(&self) -> Result<Ledger> {
        Ledger::open(Files::look(&self.directory)?)
    }

    pub fn gate(&self) -> &Gate {
        self.gate
            .get_or_init(|| Gate::load(&self.project).unwrap_or_default())
    }

    /// The project's own tests, and those of any other language or package with uncommitted changes.
    pub fn due(&self) -> &[Suite] {
        self.due.get_or_init(|| {
            let mut due = suites::of_project(&self.tree, &self.directory, self.gate());
            for suite in suites::for_changes(&self.tree, &self.tree.uncommitted(), self.gate()) {
                if suite.directory.starts_with(&self.directory) && !due.contains(&suite) {
                    due.push(suite);
                }
            }
            due
        })
    }

    /// Whether `subject` is that of the tests here.
    pub fn has_suite(&self, subject: &str) -> bool {
        let suites = suites::of_project(&self.tree, &self.directory, self.gate());
        suites
            .iter()
            .any(|suite| suite.subject(&self.tree) == subject)
    }

    /// The checks of these tasks, each command once.
    pub fn checks<'a>(&self, items: impl Iterator<Item = &'a Item>) -> Vec<Wanted> {
        let mut commands = BTreeMap::new();
        for check in items.flat_map(|item| &item.requirement.checks) {
            let wanted = commands.entry(&check.command).or_insert_with(|| Wanted {
                subject: ledger::command_subject(&self.tree, &self.directory, &check.command),
                command: self.localize(&check.command),
                directory: self.directory.clone(),
                outputs: Vec::new(),
                must_fail: true,
            });
            wanted.must_fail &= matches!(check.ending, Ending::Fails(_));
            for output in &check.outputs {
                if !wanted.outputs.contains(output) {
                    wanted.outputs.push(output.clone());
                }
            }
        }
        commands.into_values().collect()
    }

    /// The checks of these tasks, and the tests that `line` may have run.
    pub fn wanted<'a>(&self, items: impl Iterator<Item = &'a Item>, line: &Line) -> Vec<Wanted> {
        let mut suites = suites::of_project(&self.tree, &self.directory, self.gate());
        let directories = line.directories().into_iter();
        for directory in directories.filter(|directory| directory.starts_with(&self.tree.root)) {
            for suite in suites::starting_in(&self.tree, &directory) {
                if !suites.contains(&suite) {
                    suites.push(suite);
                }
            }
        }
        let mut wanted = self.checks(items);
        for suite in suites {
            let subject = suite.subject(&self.tree);
            // A task may name the suite's own command, and expect something of it.
            let same = wanted.iter().find(|check| check.subject == subject);
            let outputs = same.map(|check| check.outputs.clone()).unwrap_or_default();
            wanted.extend(suite.forms(line.text()).into_iter().map(|command| Wanted {
                subject: subject.clone(),
                command,
                directory: suite.directory.clone(),
                outputs: outputs.clone(),
                must_fail: false,
            }));
        }
        wanted
    }

    pub fn task_subject(&self, plan_name: &str, item: &Item) -> String {
        let title = item.written.as_ref().unwrap_or(&item.title);
        ledger::task_subject(&self.tree, &self.directory, plan_name, title)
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
        for check in &requirement.checks {
            let subject = ledger::command_subject(&self.tree, here, &check.command);
            let command = self.localize(&check.command);
            proofs.push(Proof::of_check(ledger, &subject, check, &command, here)?);
        }
        for entry in &requirement.files {
            proofs.extend(self.of_entry(ledger, entry, session));
        }
        if proofs.is_empty() && requirement.is_covered {
            return Ok(vec![Proof::new(Kind::OtherStep, "", here, State::Holds)]);
        }
        if proofs.is_empty() {
            for suite in self.due() {
                let (subject, command) = (suite.subject(&self.tree), &suite.command);
                proofs.push(Proof::of_run(
                    ledger,
                    &subject,
                    Kind::Tests,
                    command,
                    &suite.directory,
                )?);
            }
            // A suite with no tests in it is no suite.
            proofs.retain(|proof| proof.state != State::NoTests);
        }
        if proofs.is_empty() {
            proofs.push(Proof::of_run(
                ledger,
                &self.task_subject(&item.plan_name(), item),
                Kind::Check,
                "",
                here,
            )?);
        }
        Ok(proofs)
    }

    /// Plans often begin a command with `cd` to the project's path on their author's machine. Here
    /// that is another work tree, or nothing at all.
    fn localize(&self, command: &str) -> String {
        let written = as_written(command);
        let parts = written
            .strip_prefix("cd /")
            .and_then(|rest| rest.split_once(" && "));
        let Some((path, rest)) = parts.filter(|(path, _)| !path.contains([' ', '$'])) else {
            return command.to_owned();
        };
        let path = Path::new("/").join(path);
        let place = if path.exists() {
            self.tree.same_place(&real(&path))
        } else {
            let parts: Vec<_> = path.iter().skip(1).collect();
            let mut endings = (0..=parts.len())
                .map(|start| self.directory.join(PathBuf::from_iter(&parts[start..])));
            endings.find(|folder| folder.is_dir())
        };
        let start = &command[..command.len() - written.len()];
        match place
            .as_ref()
            .and_then(|place| place.strip_prefix(&self.directory).ok())
        {
            Some(inside) if inside == Path::new("") => format!("{start}{rest}"),
            Some(inside) => format!("{start}cd {} && {rest}", quote(&inside.to_string_lossy())),
            None => command.to_owned(),
        }
    }
}
