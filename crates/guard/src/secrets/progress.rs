//! What the line does to the repository before it commits or pushes, which git cannot be asked about yet.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use checkrein_base::globs::Glob;
use checkrein_git::Checkout;
use checkrein_shell::{Access, Invocation, Options, hole};

use super::late_push::LatePush;
use super::{SecretJudge, read_text};

#[derive(Debug, Default)]
pub struct Progress {
    /// Files and folders that it has taken out of the index.
    pub unstaged: Vec<PathBuf>,
    /// Those that it has deleted.
    pub removed: Vec<PathBuf>,
    /// Those that it has added, whose content in the index is then that on disk.
    pub added: Vec<PathBuf>,
    /// The commit that it has moved the branch back to.
    pub head: Option<String>,
    /// The changes of the commits after that one are still in the files.
    pub keeps_changes: bool,
    pub has_rewritten_history: bool,
    /// What it has switched to, or has started a new branch from.
    pub switched_to: Option<String>,
    /// What each branch and tag that it has made stands for.
    pub new_names: HashMap<String, String>,
    pub has_new_tag: bool,
    /// What it has merged.
    pub merged: Vec<String>,
    /// How many lines of its own it has added to the end of each file.
    pub appended: HashMap<PathBuf, usize>,
    /// The files that it has filled with what only a run would tell, and the first of them that it commits and pushes.
    pub unread: Vec<PathBuf>,
    pub committed_unread: Option<PathBuf>,
    pub pushed_unread: Option<PathBuf>,
    pub late: LatePush,
    /// The aliases of git's that are being followed.
    pub aliases: Vec<String>,
    /// The lines that it has put into the `.gitignore` of a folder, and those that it has removed.
    added_rules: Vec<(PathBuf, String)>,
    removed_rules: Vec<(PathBuf, String)>,
}

impl Progress {
    pub fn newly_ignores(&self, path: &Path) -> bool {
        self.added_rules
            .iter()
            .any(|(folder, rules)| ignores(folder, rules, path))
    }

    /// The folders in which git may now take what it used to ignore.
    pub fn uncovered_folders(&self) -> impl Iterator<Item = &Path> {
        self.removed_rules
            .iter()
            .map(|(folder, _)| folder.as_path())
    }

    pub fn used_to_ignore(&self, path: &Path) -> bool {
        self.removed_rules
            .iter()
            .any(|(folder, rules)| ignores(folder, rules, path))
    }
}

impl SecretJudge<'_> {
    pub(super) fn note_ignore_rules(&mut self, call: &Invocation) {
        let is_rules = |word: &str| word.ends_with(".gitignore");
        let (mut added, mut replaced) = (Vec::new(), Vec::new());
        for redirection in &call.redirections {
            if is_rules(&redirection.target)
                && let Some(content) = &redirection.content
            {
                added.push((&redirection.target, content.text()));
                if redirection.access == Access::Truncate && hole::is_known(content.text()) {
                    replaced.push(&redirection.target);
                }
            }
        }
        if call.program() == "rm" {
            replaced.extend(call.arguments().iter().filter(|word| is_rules(word)));
            for word in Options::parse(call.arguments(), &[]).operands {
                self.progress.removed.push(self.path(call, word));
            }
        }
        for word in replaced {
            let file = self.path(call, word);
            let rules = read_text(&file).unwrap_or_default();
            self.progress.removed_rules.push((folder_of(&file), rules));
        }
        for (word, rules) in added {
            let folder = folder_of(&self.path(call, word));
            self.progress.added_rules.push((folder, rules.to_owned()));
        }
    }

    /// For the commands that give commits a name, or bring them onto the branch.
    pub(super) fn note_names(&mut self, directory: &Path, arguments: &[String]) {
        const VALUED: &[&str] = &["-b", "-B", "-c", "-C", "--create", "-F", "--message"];
        let Some((verb, arguments)) = arguments.split_first() else {
            return;
        };
        // To `git branch`, `-m` means a move.
        let message = (verb != "branch").then_some("-m");
        let options = Options::parse(arguments, &[VALUED, message.as_slice()].concat());
        let progress = &mut self.progress;
        let present = progress.switched_to.clone().unwrap_or("HEAD".into());
        let resolved = |name: &str| {
            progress
                .new_names
                .get(name)
                .map_or(name, |old| old)
                .to_owned()
        };
        let (name, start) = match (verb.as_str(), &options.operands[..]) {
            ("checkout" | "switch", names) if options.has(&["--orphan"]) => {
                // It starts from no commit. The other branches keep theirs.
                progress.switched_to = Some(String::new());
                (names.first().copied(), String::new())
            }
            ("checkout" | "switch", [] | [_]) if options.separator.is_none() => {
                let start = options
                    .operands
                    .first()
                    .map_or(present, |start| resolved(start));
                if !is_commit(directory, &start) {
                    return;
                }
                progress.switched_to = Some(start.clone());
                (options.value(&VALUED[..5]), start)
            }
            ("merge" | "rebase", others) if !options.has(&["--squash"]) => {
                let others = Vec::from_iter(others.iter().map(|other| resolved(other)));
                return progress.merged.extend(others);
            }
            _ if options.has(&["-d", "-D", "--delete", "-l", "--list"]) => return,
            ("branch", [old, new]) if options.has(&["-m", "-M", "--move"]) => {
                (Some(*new), resolved(old))
            }
            ("branch" | "tag", [name]) => (Some(*name), present),
            ("branch" | "tag", [name, start]) => (Some(*name), resolved(start)),
            _ => return,
        };
        progress.has_new_tag |= verb == "tag";
        progress
            .new_names
            .extend(name.map(|name| (name.to_owned(), start)));
    }

    /// For git's commands other than those that add, commit or push.
    pub(super) fn note_git(&mut self, directory: &Path, options: &Options) {
        let unstaged = match options.operands[..] {
            ["filter-repo" | "filter-branch", ..] => {
                self.progress.has_rewritten_history = true;
                return;
            }
            ["rm", ref paths @ ..] => paths,
            ["restore", ref paths @ ..] if options.has(&["-S", "--staged"]) => paths,
            ["reset", commit]
                if options.separator.is_none() && !directory.join(commit).exists() =>
            {
                self.progress.head =
                    Some(commit.to_owned()).filter(|commit| is_commit(directory, commit));
                self.progress.keeps_changes = !options.has(&["--hard"]);
                if options.has(&["--soft"]) {
                    &[][..]
                } else {
                    &[":/"]
                }
            }
            ["reset"] => &[":/"],
            ["reset", ref paths @ ..] => paths,
            _ => return,
        };
        let whole = directory.ancestors().last().unwrap_or(directory);
        let path = |word: &&str| match *word {
            ":/" => whole.to_owned(),
            word => checkrein_shell::paths::normalize(&directory.join(word)),
        };
        self.progress.unstaged.extend(unstaged.iter().map(path));
    }
}

fn is_commit(directory: &Path, name: &str) -> bool {
    let exists = |checkout: Checkout| {
        checkout
            .git(["rev-parse", "-q", "--verify", "--end-of-options", name])
            .bytes()
            .is_ok()
    };
    Checkout::discover(directory).is_some_and(exists)
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

/// Whether the lines of the `.gitignore` in `folder` cover the path.
pub fn ignores(folder: &Path, rules: &str, path: &Path) -> bool {
    let Ok(inside) = path.strip_prefix(folder) else {
        return false;
    };
    let mut rules = rules.lines().map(str::trim).filter(|rule| !rule.is_empty());
    rules.any(|rule| Glob::new(rule).is_ok_and(|glob| glob.covers(inside)))
}
