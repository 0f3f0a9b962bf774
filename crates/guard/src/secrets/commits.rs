//! Whether `git add`, `commit` or `push` would take a secret along.

use std::path::{Path, PathBuf};

use checkrein_base::secrets;
use checkrein_git::{Checkout, status};
use checkrein_shell::{Invocation, Options, hole, paths};

use super::SecretJudge;
use super::files::read_text;
use crate::rules;

const MAX_FILES_READ: usize = 2_000;
const PATCH: &[&str] = &[
    "-U0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/",
    "--dst-prefix=b/",
];

/// A file, and the text that it gains.
type Addition = (PathBuf, String);

impl SecretJudge<'_> {
    pub(super) fn git(&mut self, call: &Invocation) {
        let (global, rest) = Options::leading(call.arguments(), &["-C", "-c"]);
        let options = Options::parse(
            rest,
            &["-m", "-F", "-C", "-c", "-o", "--message", "--author"],
        );
        let Some((&verb @ ("add" | "commit" | "push"), operands)) = options.operands.split_first()
        else {
            return;
        };
        let directory = self.path(call, global.value(&["-C"]).unwrap_or("."));
        let is_dry =
            options.has(&["--dry-run", "--help"]) || (verb != "commit" && options.has(&["-n"]));
        // Reading another repository's changes would run its filters.
        let own = Checkout::discover(&self.files.root).map(|own| own.common_dir);
        let checkout = Checkout::discover(&directory)
            .filter(|checkout| Some(&checkout.common_dir) == own.as_ref());
        let Some(checkout) = checkout.filter(|_| !is_dry) else {
            return;
        };
        let pathspecs: Vec<_> = operands
            .iter()
            .map(|word| word.replace(hole::is_hole, "*"))
            .collect();
        let patch = |command: &[&str], pathspecs: &[String]| {
            additions(&checkout, &directory, command, pathspecs)
        };
        let additions = match verb {
            "add" => {
                let mut additions = patch(&["diff"], &pathspecs);
                if !options.has(&["-u", "--update"]) {
                    additions.extend(self.new_files(
                        &checkout,
                        &directory,
                        &pathspecs,
                        options.has(&["-f", "--force"]),
                    ));
                }
                Some(additions)
            }
            // What the line has unstaged is still in the index here.
            "commit" if self.has_unstaged => {
                options.has(&["-a", "--all"]).then(|| patch(&["diff"], &[]))
            }
            "commit" if options.has(&["-a", "--all"]) || !pathspecs.is_empty() => Some(
                [
                    patch(&["diff"], &pathspecs),
                    patch(&["diff", "--cached"], &pathspecs),
                ]
                .concat(),
            ),
            "commit" => Some(patch(&["diff", "--cached"], &[])),
            _ if options.has(&["-d", "--delete"]) || self.has_unstaged => None,
            _ => {
                let source = |refspec: &&'_ str| {
                    refspec
                        .trim_start_matches('+')
                        .split(':')
                        .next()
                        .unwrap_or_default()
                        .to_owned()
                };
                let mut sources: Vec<_> = operands
                    .iter()
                    .skip(1)
                    .map(source)
                    .filter(|source| hole::is_known(source))
                    .collect();
                if sources.is_empty() {
                    sources.push(
                        if options.has(&["--all", "--mirror"]) {
                            "--branches"
                        } else {
                            "HEAD"
                        }
                        .to_owned(),
                    );
                }
                let mut log = vec![
                    "log", "-200", "--format=", "--no-show-signature", "--ignore-missing",
                ];
                log.extend(
                    sources
                        .iter()
                        .map(String::as_str)
                        .filter(|source| *source == "--branches" || !source.starts_with('-')),
                );
                Some(patch(&[&log[..], &["--not", "--remotes"]].concat(), &[]))
            }
        };
        let in_message = self
            .known()
            .find_copied(&options.values(&["-m", "--message"]).join("\n"));
        let in_message = in_message.map(|secret| format!("{} in the message", secret.name()));
        let leak = in_message.or_else(|| {
            additions?
                .iter()
                .find_map(|addition| self.leak_in(addition))
        });
        if let Some(leak) = leak {
            self.report(
                if verb == "push" {
                    &rules::PUSH_SECRET
                } else {
                    &rules::COMMIT_SECRET
                },
                &leak,
            );
        }
    }

    /// The untracked files that `git add` would take, those that the line has made included.
    fn new_files(
        &self,
        checkout: &Checkout,
        directory: &Path,
        pathspecs: &[String],
        forced: bool,
    ) -> Vec<Addition> {
        let status = status::read_within(checkout, directory, pathspecs).unwrap_or_default();
        let untracked = status
            .changes
            .into_iter()
            .filter(|change| change.file.is_new());
        let mut files: Vec<_> = untracked
            .map(|change| checkout.root.join(change.path))
            .collect();
        for ignored in status
            .ignored
            .iter()
            .filter(|_| forced)
            .map(|path| checkout.root.join(path))
        {
            files.extend(self.files.suspects_below(&ignored, usize::MAX));
            files.push(ignored);
        }
        // The line may have taken it out of `.gitignore` first.
        let named = pathspecs.iter().map(|word| directory.join(word));
        files.extend(named.filter(|path| self.files.is_secret(path) && super::is_ignored(path)));
        let is_named = |path: &Path| {
            pathspecs.is_empty()
                || pathspecs
                    .iter()
                    .any(|word| path.starts_with(paths::normalize(&directory.join(word))))
        };
        files.extend(
            self.copies
                .keys()
                .filter(|path| path.starts_with(&checkout.root) && is_named(path))
                .cloned(),
        );
        let is_ignored = |path: &PathBuf| {
            !forced
                && (self.newly_ignored(path)
                    || (self.copies.contains_key(path) && super::is_ignored(path)))
        };
        files.retain(|path| !is_ignored(path));
        files.sort_by_key(|path| !self.files.is_suspect(path) && !self.copies.contains_key(path));
        let with_text = |path: PathBuf| {
            let text = read_text(&path).unwrap_or_default();
            (path, text)
        };
        files
            .into_iter()
            .take(MAX_FILES_READ)
            .map(with_text)
            .collect()
    }

    fn leak_in(&self, (path, text): &Addition) -> Option<String> {
        if self.files.is_declared_harmless(path) {
            return None;
        }
        let shown = self.show(path);
        let has_setting = || {
            super::values::settings(text)
                .iter()
                .any(|setting| setting.secret().is_some())
        };
        let has_key = || secrets::has_token(text) || !secrets::private_keys(text).is_empty();
        let is_sample = self.files.is_sample(path);
        if let Some(origin) = self.copies.get(path) {
            Some(format!("{shown}, a copy of {}", origin.name))
        } else if !is_sample
            && self.files.is_suspect(path)
            && (has_setting() || (text.is_empty() && self.files.is_secret(path)))
        {
            Some(shown)
        } else if let Some(secret) = self
            .known()
            .find_copied(text)
            .filter(|secret| secret.file.as_ref() != Some(path))
        {
            Some(format!("the value of {} in {shown}", secret.name()))
        } else {
            (!is_sample && has_key()).then(|| format!("a key in {shown}"))
        }
    }
}

/// What the patch that `command` prints adds to each file.
fn additions(
    checkout: &Checkout,
    directory: &Path,
    command: &[&str],
    pathspecs: &[String],
) -> Vec<Addition> {
    let git = checkout.git([
        "-c",
        "core.quotePath=false",
        "-C",
        &paths::to_word(directory),
    ]);
    let patch = git
        .args(command)
        .args(PATCH)
        .args(["--"])
        .args(pathspecs)
        .bytes()
        .unwrap_or_default();
    let mut additions: Vec<Addition> = Vec::new();
    for line in String::from_utf8_lossy(&patch).lines() {
        let binary = line
            .strip_prefix("Binary files /dev/null and b/")
            .and_then(|rest| rest.strip_suffix(" differ"));
        if let Some(path) = line.strip_prefix("+++ b/").or(binary) {
            additions.push((
                checkout.root.join(path.trim_end_matches('\t')),
                String::new(),
            ));
        } else if let (Some(added), Some((_, text))) =
            (line.strip_prefix('+'), additions.last_mut())
        {
            text.extend([added, "\n"]);
        }
    }
    additions
}
