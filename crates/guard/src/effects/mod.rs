//! What each program would do, by its manual. Whether that loses anything is for the judge to say.

mod code;
pub(crate) mod copies;
mod databases;
mod disks;
mod edits;
mod escapes;
mod files;
pub(crate) mod git;
mod hooks;
pub(crate) mod interpreters;
pub(crate) mod kills;
mod local_programs;
mod outputs;
mod outward;
mod permissions;
mod scaffolders;
mod services;
mod sql;
mod test_stores;
pub(crate) mod tools;
mod windows;

use std::fmt;

use checkrein_shell::{Access, Invocation, Stream, hole};
pub use git::{Action, Git};
pub use hooks::of_host;

use crate::rules::{self, Rule};

/// Starts a path that code builds from the home directory. No real path holds a NUL.
pub(crate) const HOME: &str = "\0~";

#[derive(Debug, Clone)]
pub enum Effect {
    /// The path is as the program gets it: perhaps relative, perhaps with holes.
    File(String, Change),
    Git(Git),
    /// Empties the database in this file, by this statement.
    Empty(String, String),
    /// Writes a new project over what is in this folder.
    Scaffold(String),
    /// Puts new scheduled jobs in place of the user's.
    ReplaceCrontab,
    /// Breaks a rule whatever the state. The text says more, or is empty.
    Breach(&'static Rule, String),
    /// Ends the processes that the commands before it have listed.
    KillListed,
    /// Hands source text to a shell in a way that only this program's manual tells.
    Shell(String),
    /// Code shows this, or sends it to another machine. Whether it is secret is for [`crate::secrets`] to say.
    Print(Content),
    Send(Content),
}

/// Something that code has read.
#[derive(Debug, Clone)]
pub enum Content {
    File(String),
    /// A file that has been parsed into keys and values.
    Settings(String),
    Variable(String),
    Environment,
    /// What this line prints in a shell.
    Output(String),
}

#[derive(Debug, Clone)]
pub enum Change {
    Delete,
    DeleteTree,
    /// The old content is gone. With the new, where that can be told.
    Replace(Option<Stream>),
    /// Rewritten in place.
    Edit,
    Append(Option<Stream>),
    /// Makes a file or directory if there is none.
    Create,
    MoveTo(String),
    /// Becomes a symbolic link to this.
    LinkTo(String),
    /// Gets the content of this directory, or of an archive, on top of its own.
    Fill(Option<String>),
    Permissions {
        recursive: bool,
        strength: Strength,
    },
}

impl Change {
    /// Whether the path is gone afterwards.
    pub fn removes(&self) -> bool {
        matches!(self, Self::Delete | Self::DeleteTree | Self::MoveTo(_))
    }

    /// Whether it acts on a symbolic link itself, and not on the file behind it.
    pub fn acts_on_link(&self) -> bool {
        self.removes() || matches!(self, Self::LinkTo(_))
    }
}

/// How much a change of owner or mode can break.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Only lets the owner do more, or others read or run.
    Mild,
    /// Such as 644 or 755: right for a project's files, wrong for a system's.
    Ordinary,
    /// Locks the owner out, or lets everyone write.
    Extreme,
}

pub fn of(call: &Invocation) -> Vec<Effect> {
    let mut effects = Vec::new();
    for redirection in &call.redirections {
        let change = match redirection.access {
            Access::Read => continue,
            Access::Truncate => Change::Replace(redirection.content.clone()),
            Access::Append => Change::Append(redirection.content.clone()),
        };
        effects.push(Effect::File(redirection.target.clone(), change));
    }
    let Some(word) = call.words.first() else {
        return effects;
    };
    let program = call.program();
    if word.starts_with(hole::is_hole) && !word.contains('/') {
        effects.extend(unknown_program(word, call));
    } else if crate::listed(&["git", "hub", "bfg"], &program) || program.starts_with("git-") {
        effects.extend(git::effects(&program, call));
    } else if !asks_for_help(call.arguments()) {
        // Many programs start git.
        effects.extend(git::settings::in_environment(call, "GIT_"));
        for family in [
            files::effects,
            copies::effects,
            disks::effects,
            databases::effects,
            services::effects,
            outward::effects,
            interpreters::effects,
            escapes::effects,
            scaffolders::effects,
            outputs::effects,
            windows::effects,
            hooks::effects,
        ] {
            effects.extend(family(&program, call));
        }
    }
    effects
}

pub(crate) fn asks_for_help(arguments: &[String]) -> bool {
    let mut options = arguments.iter().take_while(|argument| *argument != "--");
    options.any(|option| option == "--help" || option == "-help")
        || matches!(arguments, [only] if only == "--version")
}

fn unknown_program(word: &str, call: &Invocation) -> Vec<Effect> {
    // `eval "$(tool init)"` is how shells are set up. Unknown text that is piped into a new shell is not.
    let is_piped_script =
        call.piped_to_shell && call.words.len() == 1 && !word.contains(hole::UNREAD);
    if word.contains(hole::DOWNLOADED) {
        vec![Effect::Breach(&rules::RUN_DOWNLOAD, String::new())]
    } else if word.contains(hole::ENCODED) || is_piped_script {
        vec![Effect::Breach(&rules::RUN_HIDDEN, String::new())]
    } else if call
        .arguments()
        .first()
        .is_some_and(|option| crate::listed(&["-rf", "-fr", "-Rf", "-fR"], option))
    {
        files::effects("rm", call)
    } else if call
        .arguments()
        .first()
        .is_some_and(|verb| crate::listed(&["reset", "push", "checkout", "stash"], verb))
    {
        git::effects("git", call)
    } else {
        Vec::new()
    }
}

fn each<'a>(paths: impl IntoIterator<Item = &'a str>, change: Change) -> Vec<Effect> {
    paths
        .into_iter()
        .map(|path| Effect::File(path.to_owned(), change.clone()))
        .collect()
}

/// A pattern that a program expands by itself, as a path with holes.
fn as_search(pattern: &str) -> String {
    pattern
        .replace("**", &hole::ANY_DEPTH.to_string())
        .replace('*', &hole::EVERY.to_string())
}

fn breach(rule: &'static Rule, detail: impl Into<String>) -> Vec<Effect> {
    vec![Effect::Breach(rule, detail.into())]
}

/// What a file that a program is told to read holds: what the line wrote there, or else what is on disk.
fn read(call: &Invocation, file: &str) -> Option<String> {
    let on_disk = || {
        let directory = call
            .directory
            .as_ref()
            .filter(|_| call.place == checkrein_shell::Place::Here)?;
        checkrein_shell::paths::read_input(&directory.join(file))
    };
    call.fresh_file(file).map(str::to_owned).or_else(on_disk)
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::File(path, Change::Delete) => format!("deletes {path}"),
            Self::File(path, Change::DeleteTree) => format!("deletes {path} and all below it"),
            Self::File(path, Change::Replace(_)) => format!("overwrites {path}"),
            Self::File(path, Change::Edit) => format!("edits {path}"),
            Self::File(path, Change::Append(_)) => format!("appends to {path}"),
            Self::File(path, Change::Create) => format!("creates {path}"),
            Self::File(path, Change::MoveTo(other)) => format!("moves {path} to {other}"),
            Self::File(path, Change::LinkTo(other)) => format!("links {path} to {other}"),
            Self::File(path, Change::Fill(_)) => format!("writes files into {path}"),
            Self::File(path, Change::Permissions { .. }) => {
                format!("changes the owner or permissions of {path}")
            }
            Self::Empty(path, _) => format!("empties the database {path}"),
            Self::Scaffold(path) => format!("writes a new project over {path}"),
            Self::Git(git) => git.action.to_string(),
            Self::Breach(rule, _) => rule.loss.to_owned(),
            Self::ReplaceCrontab => "replaces the scheduled jobs".to_owned(),
            Self::KillListed => "ends the listed processes".to_owned(),
            Self::Shell(source) => format!("runs {source}"),
            Self::Print(content) => format!("prints {content}"),
            Self::Send(content) => format!("sends {content}"),
        };
        f.write_str(&hole::show(&text).replace(HOME, "~"))
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(name) | Self::Settings(name) | Self::Variable(name) => f.write_str(name),
            Self::Environment => f.write_str("all variables"),
            Self::Output(line) => write!(f, "the output of {line}"),
        }
    }
}
