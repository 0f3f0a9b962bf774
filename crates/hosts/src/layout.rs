//! Where each host keeps things. A host cannot be written without this table, so none has its
//! settings left unprotected.

use std::path::{Path, PathBuf};

use checkrein_base::env::Variable;
use checkrein_base::paths::real;

use crate::contract::Names;

/// checkrein's own switches that lie in a host's folder.
const OUR_PROJECT_SETTINGS: Names = &[
    ".claude/project-checks.json", ".claude/test-gate.json", ".claude/skip-test-gate",
];

/// Gives the value of an environment variable, as the agent's shell would see it.
pub type Environment<'a> = &'a dyn Fn(&'static str) -> Option<String>;

#[derive(Debug)]
pub struct Layout {
    /// The host's commands. The first is the usual one.
    pub programs: Names,
    /// Any of these is set in what the host starts.
    pub markers: &'static [Variable],
    pub commands: Option<CommandMarks>,
    /// Its own folder, below the home directory.
    pub folder: &'static str,
    /// The variable that moves that folder.
    pub folder_variable: Option<Variable>,
    /// What decides which hooks run: in a project, in its own folder, and for the whole machine.
    pub project_settings: Names,
    pub user_settings: Names,
    pub managed_settings: Names,
    /// Its commands that switch hooks off, or start it without them, as the guard's patterns.
    pub hooks_off: Names,
    /// The files that hold its login, from the home directory.
    pub account_files: Names,
    /// Where, in its own folder, it has the agent keep plans, memories and drafts.
    pub notes: Names,
    /// Temporary folders that it gives the agent, each a variable and a path below its value.
    pub scratch: &'static [(Variable, &'static str)],
    pub worktrees: Option<Worktrees>,
}

/// The variables that tell the agent's commands from the host's other children, such as hooks.
#[derive(Debug)]
pub struct CommandMarks {
    pub session: Variable,
    pub host_process: Option<Variable>,
    /// Set in the other children that have the session's id too.
    pub not_in: Option<Variable>,
    /// Missing in the other children that have the session's id too, such as MCP servers.
    pub only_in: Option<Variable>,
    /// The argument with which the host's program runs the sessions of any number of projects.
    pub as_a_server: Option<&'static str>,
}

/// The worktrees that a host makes for itself.
#[derive(Debug)]
pub struct Worktrees {
    /// From the root of the main checkout.
    pub folder: &'static str,
    /// How the reason of its locks starts.
    pub lock: &'static str,
    /// The process that such a reason names.
    pub process_in_lock: fn(&str) -> Option<u32>,
    /// How the names of their branches start.
    pub branch: &'static str,
}

impl Layout {
    /// The host's own folder, for this process.
    pub fn own_folder(&self) -> Option<PathBuf> {
        let moved = self.folder_variable.and_then(Variable::get);
        moved
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(self.folder)))
    }

    pub(crate) fn is_own_folder(&self, folder: &Path) -> bool {
        self.own_folder()
            .is_some_and(|own| real(&own) == real(folder))
    }

    /// The folder of its settings in a project.
    pub fn project_folder(&self) -> &'static str {
        self.project_settings[0]
            .split('/')
            .next()
            .unwrap_or_default()
    }

    /// The usual folder counts even when it is moved, since another session may use it.
    fn in_own_folders(&self, names: Names, home: &Path, variable: Environment) -> Vec<PathBuf> {
        let moved = self
            .folder_variable
            .and_then(|name| variable(name.0))
            .map(PathBuf::from);
        let folders = moved.into_iter().chain([home.join(self.folder)]);
        folders
            .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
            .collect()
    }
}

/// This process's [`Environment`].
pub fn process_variable(name: &'static str) -> Option<String> {
    Variable(name).text()
}

fn layouts() -> impl Iterator<Item = &'static Layout> {
    crate::all().map(|host| host.layout())
}

pub fn programs() -> impl Iterator<Item = &'static str> {
    layouts().flat_map(|layout| layout.programs).copied()
}

/// Whether a host with these arguments runs sessions of any project, so that its own folder says nothing of theirs.
pub fn is_a_server(arguments: &[std::ffi::OsString]) -> bool {
    let mut marks = layouts().filter_map(|layout| layout.commands.as_ref()?.as_a_server);
    marks.any(|mark| arguments.iter().any(|argument| argument == mark))
}

pub fn hooks_off() -> impl Iterator<Item = &'static str> {
    layouts().flat_map(|layout| layout.hooks_off).copied()
}

/// The variables that hosts give to what they start.
pub fn markers() -> impl Iterator<Item = Variable> {
    layouts().flat_map(|layout| layout.markers).copied()
}

/// Whether an agent's host started this process, or the shell that it runs in.
pub fn is_under_agent() -> bool {
    markers().any(|name| name.get().is_some())
}

/// The agent whose command a process is.
#[derive(Debug, Clone)]
pub struct Owner {
    pub session: String,
    pub host_process: Option<u32>,
}

/// Whose command a process with these variables is, if it is an agent's.
pub fn owner(variable: &dyn Fn(Variable) -> Option<String>) -> Option<Owner> {
    layouts().find_map(|layout| {
        let marks = layout.commands.as_ref()?;
        if marks.not_in.is_some_and(|name| variable(name).is_some())
            || marks.only_in.is_some_and(|name| variable(name).is_none())
        {
            return None;
        }
        let host_process = match marks.host_process {
            Some(name) => Some(variable(name)?.parse().ok()?),
            None => None,
        };
        Some(Owner {
            session: variable(marks.session)?,
            host_process,
        })
    })
}

/// The files and folders that decide which hooks run, from a project's root.
pub fn project_settings() -> impl Iterator<Item = &'static str> {
    let hosts = layouts().flat_map(|layout| layout.project_settings);
    hosts.chain(OUR_PROJECT_SETTINGS).copied()
}

/// The same for the user and the machine. A file's name may be a glob.
pub fn user_settings(home: &Path, variable: Environment) -> Vec<PathBuf> {
    let mut all = Vec::new();
    for layout in layouts() {
        all.extend(layout.in_own_folders(layout.user_settings, home, variable));
        all.extend(layout.managed_settings.iter().map(PathBuf::from));
    }
    all
}

/// The files that hold the hosts' logins, from the home directory.
pub fn account_files() -> impl Iterator<Item = &'static str> {
    layouts().flat_map(|layout| layout.account_files).copied()
}

/// Folders outside the project whose files the agent writes as a matter of course.
pub fn notes(home: &Path, variable: Environment) -> Vec<PathBuf> {
    layouts()
        .flat_map(|layout| layout.in_own_folders(layout.notes, home, variable))
        .collect()
}

/// Folders outside the project whose content the agent may delete.
pub fn scratch(variable: Environment) -> Vec<PathBuf> {
    layouts()
        .flat_map(|layout| layout.scratch)
        .filter_map(|(name, below)| Some(Path::new(&variable(name.0)?).join(below)))
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// Whether it is where Claude Code collects a background task's output.
pub fn is_task_output(file: &Path) -> bool {
    file.extension()
        .is_some_and(|extension| extension == "output")
        && file
            .parent()
            .is_some_and(|folder| folder.ends_with("tasks"))
}

pub fn worktrees() -> impl Iterator<Item = &'static Worktrees> {
    layouts().filter_map(|layout| layout.worktrees.as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_host_has_settings_to_protect() {
        for layout in layouts() {
            assert!(!layout.project_settings.is_empty() && !layout.user_settings.is_empty());
        }
    }

    #[test]
    fn a_moved_folder_counts_beside_the_usual_one() {
        let moved = |name: &str| (name == "CLAUDE_CONFIG_DIR").then(|| "/moved".to_owned());
        let home = Path::new("/home/dev");
        let (settings, notes) = (user_settings(home, &moved), notes(home, &moved));
        assert!(settings.contains(&"/moved/settings.json".into()));
        assert!(settings.contains(&"/home/dev/.claude/settings.json".into()));
        assert!(notes.contains(&"/moved/plans".into()));
    }
}
