//! Whether `git add`, `commit` or `push` would take a secret along.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use checkrein_base::{os, secrets};
use checkrein_git::{Checkout, Git, records};
use checkrein_shell::{Invocation, Options, hole, paths};

use super::SecretJudge;
use super::files::read_text;
use super::progress::ignores;
use crate::{listed, rules};

const VALUED: &[&str] = &[
    "-m", "-F", "-C", "-c", "-o", "-t", "--message", "--file", "--author", "--date", "--fixup",
    "--squash", "--trailer", "--reuse-message", "--push-option",
];
const TAKE_BACK: &[&str] = &["reset", "restore", "rm", "filter-repo", "filter-branch"];
const NAMING: &[&str] = &["checkout", "switch", "branch", "tag", "merge", "rebase"];
const LOG: &[&str] = &[
    "log", "--format=", "--no-show-signature", "--ignore-missing",
];
const PATCH: &[&str] = &[
    "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/",
    "--dst-prefix=b/",
];

/// What names the secret that was found, if one was. It is an error if git could not be asked.
type Leak = Result<Option<String>>;

/// The part of a work tree that a git command is about.
struct Scope {
    checkout: Checkout,
    directory: PathBuf,
    pathspecs: Vec<String>,
    /// Comparing another repository's files with its index would run its filters.
    may_compare_files: bool,
}

impl SecretJudge<'_> {
    pub(super) fn git(&mut self, call: &Invocation) {
        let (global, rest) = Options::leading(call.arguments(), &["-C", "-c"]);
        let options = Options::parse(rest, VALUED);
        let directory = || self.path(call, global.value(&["-C"]).unwrap_or("."));
        let (verb, operands) = match options.operands[..] {
            [verb @ ("add" | "commit" | "push"), ref operands @ ..] => (verb, operands),
            ["stage", ref operands @ ..] => ("add", operands),
            ["update-index", ref operands @ ..] if options.has(&["--add"]) => ("add", operands),
            ["repo", "create", ..] if options.has(&["--push"]) => ("push", &[][..]),
            [verb, ..] if listed(TAKE_BACK, verb) => return self.note_git(&directory(), &options),
            [verb, ..] if listed(NAMING, verb) => return self.note_names(&directory(), rest),
            _ if call.program() == "git" => {
                return self.git_alias(&directory(), &global.values(&["-c"]), rest);
            }
            _ => return,
        };
        let directory = directory();
        let is_dry =
            options.has(&["--dry-run", "--help"]) || (verb != "commit" && options.has(&["-n"]));
        if !is_dry {
            let path = self.situation.shell.environment.get("PATH");
            self.progress
                .late
                .note_git(call, verb, path.map_or("", String::as_str));
        }
        if is_dry || !directory.is_dir() {
            return;
        }
        let words = operands.iter().filter(|_| verb != "push");
        let pathspecs: Vec<_> = words.map(|word| word.replace(hole::is_hole, "*")).collect();
        let from_file = options
            .value(&["-F", "--file"])
            .and_then(|file| read_text(&directory.join(file)));
        let message = from_file.unwrap_or_else(|| options.values(&["-m", "--message"]).join("\n"));
        let in_message = (!message.is_empty()).then(|| self.known().name_in(&message));
        let leak = match (in_message.flatten(), Checkout::discover(&directory)) {
            (Some(name), _) => Ok(Some(format!("{name} in the message"))),
            (None, None) if verb == "add" => Ok(self.in_new_repository(&directory, &pathspecs)),
            (None, None) => Ok(None),
            (None, Some(checkout)) => {
                let own = Checkout::discover(&self.files.root).map(|own| own.common_dir);
                let scope = Scope {
                    may_compare_files: own.as_ref() == Some(&checkout.common_dir),
                    checkout,
                    directory,
                    pathspecs,
                };
                match verb {
                    "add" => {
                        self.progress.added.extend(scope.paths());
                        self.in_add(&scope, &options)
                    }
                    "commit" => {
                        self.note_unread(&scope, &options);
                        self.in_commit(&scope, &options)
                    }
                    _ => {
                        if call.script.is_none() {
                            self.progress.pushed_unread = self.progress.committed_unread.clone();
                        }
                        self.in_push(&scope, &options, operands)
                    }
                }
            }
        };
        match leak {
            Ok(None) => {}
            Ok(Some(leak)) if verb == "push" => self.report(&rules::PUSH_SECRET, &leak),
            Ok(Some(leak)) => self.report(&rules::COMMIT_SECRET, &leak),
            Err(error) => self.report(&rules::UNREADABLE, &format!("{error:#}")),
        }
    }

    /// What names a secret in the commits made in `checkout` since `start`. A call may commit what it has only just written.
    pub fn in_new_commits(&self, checkout: Checkout, start: SystemTime) -> Leak {
        let since = format!("--max-age={}", start.duration_since(UNIX_EPOCH)?.as_secs());
        let scope = Scope {
            directory: checkout.root.clone(),
            checkout,
            pathspecs: Vec::new(),
            may_compare_files: false,
        };
        self.in_patch(&scope, &[LOG, &[&since, "HEAD"]].concat(), &[])
    }

    fn note_unread(&mut self, scope: &Scope, options: &Options) {
        let takes_files = options.has(&["-a", "--all"]) || !scope.pathspecs.is_empty();
        let is_committed = |path: &&PathBuf| {
            let is_added = self
                .progress
                .added
                .iter()
                .any(|added| path.starts_with(added));
            (is_added && !super::is_ignored(path))
                || (takes_files
                    && scope.takes(path)
                    && super::files::committed_text(path).is_some())
        };
        if let Some(path) = self.progress.unread.iter().find(is_committed) {
            self.progress.committed_unread = Some(path.clone());
        }
    }

    /// `git init && git add .`, where there is no repository to ask yet.
    fn in_new_repository(&self, directory: &Path, pathspecs: &[String]) -> Option<String> {
        let rules = read_text(&directory.join(".gitignore")).unwrap_or_default();
        let suspects = self.files.suspects_below(directory, usize::MAX).into_iter();
        let mut taken = suspects.filter(|path| {
            is_named(path, directory, pathspecs)
                && !ignores(directory, &rules, path)
                && !self.progress.newly_ignores(path)
        });
        taken.find_map(|path| self.in_whole_file(&path))
    }

    fn in_add(&self, scope: &Scope, options: &Options) -> Leak {
        let is_forced = options.has(&["-f", "--force"]);
        let mut list = vec!["ls-files", "-z", "-t", "--full-name"];
        for (option, is_wanted) in [
            ("--modified", scope.may_compare_files),
            ("--others", !options.has(&["-u", "--update"])),
            ("--exclude-standard", !is_forced),
        ] {
            if is_wanted {
                list.push(option);
            }
        }
        // With no pathspec, `git add` takes the whole work tree, and `ls-files` only this folder.
        let whole = scope.pathspecs.is_empty().then_some(":/");
        let files = scope.git(&list).args(whole).bytes()?;
        let (mut new, mut has_suspicious_change) = (Vec::new(), false);
        for record in records(&files) {
            let (tag, name) = record.split_at_checked(2).unwrap_or_default();
            let path = scope.checkout.root.join(os::path_from_bytes(name));
            match tag {
                b"? " => new.push(path),
                b"C " => has_suspicious_change |= self.in_whole_file(&path).is_some(),
                _ => {}
            }
        }
        // Only what a file gains counts. Asking git for that is rarely needed.
        if (has_suspicious_change || (self.base().is_some() && scope.may_compare_files))
            && let Some(leak) = self.in_changes(scope)?
        {
            return Ok(Some(leak));
        }
        // The line may have taken it out of `.gitignore` first.
        let named = scope
            .pathspecs
            .iter()
            .map(|word| scope.directory.join(word));
        new.extend(named.filter(|path| self.files.is_secret(path) && super::is_ignored(path)));
        for folder in self.progress.uncovered_folders() {
            let suspects = self.files.suspects_below(folder, usize::MAX).into_iter();
            new.extend(
                suspects.filter(|path| self.progress.used_to_ignore(path) && scope.takes(path)),
            );
        }
        new.retain(|path| {
            let is_made_again = self.written.contains(path) || self.progress.unread.contains(path);
            is_made_again || !self.progress.removed.contains(path)
        });
        let is_taken =
            |copy: &&PathBuf| scope.takes(copy) && (is_forced || !super::is_ignored(copy));
        new.extend(self.copies.keys().filter(is_taken).cloned());
        new.retain(|path| is_forced || !self.progress.newly_ignores(path));
        Ok(new.iter().find_map(|path| self.in_whole_file(path)))
    }

    fn in_commit(&self, scope: &Scope, options: &Options) -> Leak {
        let takes_files = options.has(&["-a", "--all"]) || !scope.pathspecs.is_empty();
        if takes_files {
            let is_taken =
                |copy: &&PathBuf| scope.takes(copy) && super::files::committed_text(copy).is_some();
            let mut copies = self.copies.keys().filter(is_taken);
            if let Some(leak) = copies.find_map(|copy| self.in_whole_file(copy)) {
                return Ok(Some(leak));
            }
            if scope.may_compare_files
                && let Some(leak) = self.in_changes(scope)?
            {
                return Ok(Some(leak));
            }
        }
        // What the line has unstaged is still in the index here.
        let staged = [&["diff", "--cached"], self.base().as_slice()].concat();
        let (unstaged, mut added) = (&self.progress.unstaged, self.progress.added.clone());
        added.extend(scope.paths().into_iter().filter(|_| takes_files));
        let leak = self.in_patch(scope, &staged, unstaged)?;
        if leak.is_none() || added.is_empty() || !scope.may_compare_files {
            return Ok(leak);
        }
        // The agent may have taken the secret out of the file, and be adding that again.
        let on_disk = ["diff", self.base().unwrap_or("HEAD")];
        match self.in_patch(scope, &on_disk, unstaged) {
            Ok(None) => self.in_patch(scope, &staged, &[&unstaged[..], &added].concat()),
            _ => Ok(leak),
        }
    }

    /// The commit that the line has reset to, if the changes since are about to be committed again.
    fn base(&self) -> Option<&str> {
        let head = self.progress.head.as_deref();
        head.filter(|head| self.progress.keeps_changes && *head != "HEAD")
    }

    fn in_changes(&self, scope: &Scope) -> Leak {
        self.in_patch(scope, &[&["diff"], self.base().as_slice()].concat(), &[])
    }

    fn in_push(&self, scope: &Scope, options: &Options, operands: &[&str]) -> Leak {
        if options.has(&["-d", "--delete"]) || self.progress.has_rewritten_history {
            return Ok(None);
        }
        let refspecs = operands.iter().skip(1);
        let mut sources: Vec<_> = refspecs
            .filter_map(|refspec| refspec.trim_start_matches('+').split(':').next())
            .filter(|source| !source.starts_with('-'))
            .map(|source| {
                if hole::is_known(source) {
                    source
                } else {
                    "HEAD"
                }
            })
            .collect();
        if options.has(&["--all", "--branches", "--mirror"]) {
            sources.push("--branches");
        }
        if options.has(&["--tags", "--mirror"]) {
            sources.push("--tags");
        }
        if sources.is_empty() {
            sources.push("HEAD");
        }
        let progress = &self.progress;
        for source in &mut sources {
            let name = source
                .trim_start_matches("refs/heads/")
                .trim_start_matches("refs/tags/");
            let switched = progress.switched_to.as_ref().filter(|_| name == "HEAD");
            if let Some(commit) = progress.new_names.get(name).or(switched) {
                *source = commit;
            }
        }
        if sources.contains(&"--branches") || progress.has_new_tag && sources.contains(&"--tags") {
            sources.extend(progress.new_names.values().map(String::as_str));
        }
        sources.extend(progress.merged.iter().map(String::as_str));
        if let Some(head) = &progress.head {
            let branch = scope.checkout.branch();
            let is_current =
                |source: &&mut &str| **source == "HEAD" || Some(**source) == branch.as_deref();
            sources
                .iter_mut()
                .filter(is_current)
                .for_each(|source| *source = head);
        }
        // `:branch` only deletes, and no word of the line may become an option.
        let is_a_name = |source: &str| !source.is_empty() && !source.starts_with('-');
        sources.retain(|source| is_a_name(source) || ["--branches", "--tags"].contains(source));
        self.in_patch(
            scope,
            &[LOG, &sources[..], &["--not", "--remotes"]].concat(),
            &[],
        )
    }

    /// Looks at what the patch that `command` prints adds to each file that is not `left_out`.
    fn in_patch(&self, scope: &Scope, command: &[&str], left_out: &[PathBuf]) -> Leak {
        let patch = scope.git(&[command, PATCH].concat()).bytes()?;
        let mut additions: Vec<(PathBuf, String)> = Vec::new();
        for line in String::from_utf8_lossy(&patch).lines() {
            let binary = line
                .strip_prefix("Binary files /dev/null and b/")
                .and_then(|rest| rest.strip_suffix(" differ"));
            let name = line
                .strip_prefix("+++ b/")
                .or(line.strip_prefix("+++ \"b/"));
            if let Some(name) = name.or(binary) {
                let path = scope.checkout.root.join(name.trim_end_matches(['\t', '"']));
                additions.push((path, String::new()));
            } else if let (Some(added), Some((_, text))) =
                (line.strip_prefix('+'), additions.last_mut())
            {
                text.extend([added, "\n"]);
            }
        }
        additions.retain(|(path, _)| !left_out.iter().any(|other| path.starts_with(other)));
        Ok(additions
            .iter()
            .find_map(|(path, text)| self.in_addition(path, text)))
    }

    fn in_whole_file(&self, path: &Path) -> Option<String> {
        // Of a link, git stores only where it leads.
        if path.is_symlink() {
            return None;
        }
        self.in_addition(path, &read_text(path).unwrap_or_default())
    }

    fn in_addition(&self, path: &Path, text: &str) -> Option<String> {
        if self.files.is_declared_harmless(path) {
            return None;
        }
        let shown = self.show(path);
        let has_setting = || {
            super::formats::settings(text)
                .iter()
                .any(|setting| setting.secret().is_some())
        };
        let has_key = || secrets::has_token(text) || !secrets::private_keys(text).is_empty();
        let is_sample = self.files.is_sample(path);
        let is_a_secret_file = || {
            if self.files.is_suspect(path) {
                !is_sample && (has_setting() || (text.is_empty() && self.files.is_secret(path)))
            } else {
                self.files.is_secret(path)
            }
        };
        if let Some(origin) = self.copies.get(path) {
            Some(format!("{shown}, a copy of {}", origin.name))
        } else if is_a_secret_file() {
            Some(shown)
        } else if !is_sample && let Some(name) = self.secret_in_archive(path) {
            Some(format!("{name} in {shown}"))
        } else if let Some(secret) = self
            .known()
            .find_copied(text)
            .filter(|secret| secret.file.as_deref() != Some(path))
        {
            Some(format!("the value of {} in {shown}", secret.name()))
        } else if !is_sample && let Some(setting) = self.files.generated_credential(path, text) {
            Some(format!("the value of {} in {shown}", setting.name))
        } else {
            (!is_sample && has_key()).then(|| format!("a key in {shown}"))
        }
    }
}

impl Scope {
    fn paths(&self) -> Vec<PathBuf> {
        if self.pathspecs.is_empty() {
            return vec![self.checkout.root.clone()];
        }
        let path = |word: &String| paths::normalize(&self.directory.join(word));
        self.pathspecs.iter().map(path).collect()
    }

    fn takes(&self, path: &Path) -> bool {
        path.starts_with(&self.checkout.root) && is_named(path, &self.directory, &self.pathspecs)
    }

    fn git(&self, command: &[&str]) -> Git {
        let directory = paths::to_word(&self.directory);
        let git = self
            .checkout
            .git(["-c", "core.quotePath=false", "-C", &directory]);
        git.args(command).args(["--"]).args(&self.pathspecs)
    }
}

fn is_named(path: &Path, directory: &Path, pathspecs: &[String]) -> bool {
    let holds = |word: &String| path.starts_with(paths::normalize(&directory.join(word)));
    pathspecs.is_empty() || pathspecs.iter().any(holds)
}
