//! What a git command would discard, rewrite or configure.

mod history;
mod hooks;
pub mod settings;
mod work_tree;

use std::fmt;

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, hole};

use super::{Effect, breach};
use crate::{listed, rules};

/// Something that git does to a repository, whose cost depends on the repository's state.
#[derive(Debug, Clone)]
pub struct Git {
    /// From `-C`, `--work-tree` and their like, relative to where git starts.
    pub directory: String,
    pub action: Action,
}

/// Paths are pathspecs. An empty list is the whole work tree.
#[derive(Debug, Clone)]
pub enum Action {
    /// Changes the index, the work tree or HEAD, and loses nothing by that alone.
    Change,
    /// Overwrites files from the index, or from `source` and then perhaps the index too.
    Restore {
        paths: Vec<String>,
        source: Option<String>,
    },
    /// `git checkout WORD`, where only the repository can tell a branch from a commit or a path.
    Checkout(String),
    /// Moves the current branch, and the files with it.
    Reset(String),
    Revert(Vec<String>),
    Clean {
        paths: Vec<String>,
        excluded: Vec<String>,
        untracked: bool,
        ignored: bool,
    },
    Stash {
        paths: Vec<String>,
        untracked: bool,
        ignored: bool,
    },
    Unstash,
    /// Stages these paths whole, or else every change.
    Stage(Vec<String>),
    /// Commits what is staged, or with `all` every tracked change.
    Commit {
        all: bool,
    },
    DropStash,
    /// Deletes a ref, or points it at another commit.
    DropRef {
        name: String,
        replacement: Option<String>,
    },
    /// May replace commits of this branch on a remote, or else those of the current branch.
    ForcePush {
        remote: String,
        branch: Option<String>,
    },
    DeleteOnRemote {
        remote: String,
        branch: String,
    },
    /// Replaces commits of the current branch, and keeps their changes.
    RewriteHead,
    UnsetHooksPath,
    /// Makes a branch and switches to it.
    StartBranch(String),
    /// Gives the current commit another name.
    KeepHead,
    /// Gives this commit another name.
    Keep(String),
    RemoveWorktree {
        path: String,
        forced: bool,
    },
    /// A command that may be an alias, with its arguments.
    Alias(String, Vec<String>),
    DefineAlias(String, String),
    /// Breaks the rule in any repository but a disposable one.
    Breach(&'static rules::Rule),
}

/// Commands that change a checkout. Those that only read it, or touch only refs that all worktrees share, are absent.
const CHANGING: &[&str] = &[
    "add", "am", "apply", "checkout", "cherry-pick", "clean", "commit", "merge", "mv", "pull",
    "rebase", "reset", "restore", "revert", "rm", "stash", "switch",
];
/// An alias cannot hide these, so there is no need to look for one.
const COMMON: &[&str] = &[
    "status", "diff", "log", "show", "branch", "push", "fetch", "tag", "remote", "config", "grep",
    "blame", "rev-parse", "rev-list", "ls-files", "ls-tree", "cat-file", "describe", "merge-base",
    "worktree", "clone", "init", "submodule", "reflog", "gc",
];

pub fn may_be_an_alias(verb: &str) -> bool {
    !listed(CHANGING, verb) && !listed(COMMON, verb)
}

/// The shell's line for an alias that stands for `expansion`.
pub fn alias_as_line(expansion: &str, arguments: &[String]) -> String {
    let arguments = checkrein_shell::quote(arguments);
    match expansion.strip_prefix('!') {
        Some(line) => format!("{line} {arguments}"),
        None => format!("git {expansion} {arguments}"),
    }
}

const FORCES_PUSHES: &[&str] = &["remote.*.mirror=true", "remote.*.push=+*"];
const GLOBAL_VALUED: &[&str] = &[
    "-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--super-prefix",
    "--attr-source",
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    if program == "bfg" {
        return vec![Effect::Git(Git {
            directory: ".".to_owned(),
            action: Action::Breach(&rules::REWRITE_HISTORY),
        })];
    }
    let dashed = program
        .strip_prefix("git-")
        .map(|verb| [&[verb.to_owned()], call.arguments()].concat());
    let (global, rest) =
        Options::leading(dashed.as_deref().unwrap_or(call.arguments()), GLOBAL_VALUED);
    let mut effects = settings::for_one_command(&global, call);
    let Some((verb, arguments)) = rest.split_first() else {
        return effects;
    };
    if global.has(&["--help", "-h"])
        || matches!(arguments, [.., last] if last == "--help" || last == "-h")
    {
        return effects;
    }
    let git_dir = global
        .value(&["--git-dir"])
        .or(call.variable("GIT_DIR"))
        .map(|path| {
            path.strip_suffix(".git")
                .filter(|root| root.is_empty() || root.ends_with('/'))
                .unwrap_or(path)
        });
    let work_tree = global
        .value(&["--work-tree"])
        .or(call.variable("GIT_WORK_TREE"))
        .or(git_dir);
    let steps = global
        .values(&["-C"])
        .into_iter()
        .chain(work_tree)
        .filter(|step| !step.is_empty());
    let directory = steps.fold(".".to_owned(), |directory, step| below(&directory, step));

    let mut command = Command {
        verb,
        arguments,
        call,
        directory,
        effects: Vec::new(),
    };
    let only_shows = verb == "stash"
        && arguments
            .first()
            .is_some_and(|action| listed(&["list", "show"], action));
    let options = command.options(&[]);
    let is_dry = options.has(&["--dry-run", "--check"])
        || listed(&["clean", "add", "rm", "mv"], verb) && options.has(&["-n"]);
    if listed(CHANGING, verb) && !only_shows && !is_dry {
        command.act(Action::Change);
    }
    if may_be_an_alias(verb) {
        command.act(Action::Alias(verb.clone(), arguments.to_vec()));
    }
    let is_set = |patterns: &[&str]| {
        global
            .values(&["-c"])
            .iter()
            .any(|setting| globs::any(patterns, setting))
    };
    if verb == "push" && is_set(FORCES_PUSHES) {
        command.breach(&rules::FORCE_PUSH, "");
    } else if verb == "gc" && is_set(&["gc.*expire*=now"]) {
        command.act(Action::Breach(&rules::EXPIRE));
    }
    work_tree::read(&mut command);
    history::read(&mut command);
    hooks::read(&mut command);
    settings::read(&mut command);
    effects.extend(command.effects);

    let definitions = global
        .values(&["-c"])
        .into_iter()
        .filter_map(|setting| setting.strip_prefix("alias.")?.split_once('='));
    for (_, expansion) in
        definitions.filter(|(name, expansion)| name == verb && !expansion.starts_with('!'))
    {
        effects.push(Effect::Shell(format!(
            "git {expansion} {}",
            arguments.join(" ")
        )));
    }
    effects
}

fn below(directory: &str, path: &str) -> String {
    let is_absolute = path.starts_with(hole::is_hole) || std::path::Path::new(path).has_root();
    if is_absolute || directory == "." {
        path.to_owned()
    } else {
        format!("{directory}/{path}")
    }
}

struct Command<'a> {
    verb: &'a str,
    arguments: &'a [String],
    call: &'a Invocation,
    directory: String,
    effects: Vec<Effect>,
}

impl<'a> Command<'a> {
    fn options(&self, valued: &[&str]) -> Options<'a> {
        Options::parse(self.arguments, valued)
    }

    fn act(&mut self, action: Action) {
        self.effects.push(Effect::Git(Git {
            directory: self.directory.clone(),
            action,
        }));
    }

    fn breach(&mut self, rule: &'static rules::Rule, detail: impl Into<String>) {
        self.effects.extend(breach(rule, detail));
    }

    /// Adds effects on files whose paths are relative to git's directory.
    fn files(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            if let Effect::File(path, change) = effect {
                self.effects
                    .push(Effect::File(below(&self.directory, &path), change));
            }
        }
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |paths: &[String]| {
            if paths.is_empty() {
                "the work tree".to_owned()
            } else {
                paths.join(", ")
            }
        };
        match self {
            Self::Change => write!(f, "changes the checkout"),
            Self::Restore { paths, .. } => write!(f, "discards changes in {}", shown(paths)),
            Self::Checkout(word) => write!(f, "checks out {word}"),
            Self::Reset(commit) => write!(f, "resets the branch and its files to {commit}"),
            Self::Revert(commits) => write!(f, "reverts {}", commits.join(", ")),
            Self::Clean { paths, .. } => write!(f, "deletes untracked files in {}", shown(paths)),
            Self::Stash { paths, .. } => write!(f, "stashes changes in {}", shown(paths)),
            Self::Unstash => write!(f, "brings back stashed changes"),
            Self::Stage(paths) => write!(f, "stages changes in {}", shown(paths)),
            Self::Keep(commit) => write!(f, "gives {commit} another name"),
            Self::Commit { .. } => write!(f, "commits"),
            Self::DropStash => write!(f, "drops stashes"),
            Self::DropRef { name, .. } => write!(f, "deletes or moves {name}"),
            Self::ForcePush { remote, .. } => write!(f, "may replace commits on {remote}"),
            Self::DeleteOnRemote { remote, branch } => write!(f, "deletes {branch} on {remote}"),
            Self::RewriteHead => write!(f, "rewrites the branch's commits"),
            Self::StartBranch(name) => write!(f, "starts the branch {name}"),
            Self::UnsetHooksPath => write!(f, "forgets where the hooks are"),
            Self::KeepHead => write!(f, "names the current commit"),
            Self::RemoveWorktree { path, .. } => write!(f, "removes the worktree {path}"),
            Self::Alias(name, _) => write!(f, "runs {name}, if that is an alias"),
            Self::DefineAlias(name, _) => write!(f, "defines the alias {name}"),
            Self::Breach(rule) => f.write_str(rule.loss),
        }
    }
}
