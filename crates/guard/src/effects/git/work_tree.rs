//! Git commands that overwrite or delete files.

use checkrein_shell::hole;

use super::{Action, Command, owned};
use crate::effects::{Change, Effect, copies, each, edits};
use crate::listed;

pub(super) fn read(command: &mut Command) {
    let everything = || Action::Restore {
        paths: Vec::new(),
        source: Some("HEAD".to_owned()),
    };
    match command.verb {
        "reset" => {
            let options = command.options(&[]);
            if options.has_abbreviated(&["--hard"]) {
                command.act(everything());
            }
            if let Some(commit) = options
                .operands
                .first()
                .filter(|_| options.has_abbreviated(&["--hard", "--keep", "--merge"]))
            {
                command.act(Action::Reset((*commit).to_owned()));
            }
        }
        "checkout" | "switch" => checkout(command),
        // `git show HEAD:file > file` is a restore by another name.
        "show" | "cat-file" if let Some(restore) = shown_over_itself(command) => {
            command.act(restore)
        }
        "restore" => {
            let options = command.options(&["-s", "--source"]);
            let staged = options.has_abbreviated(&["-S", "--staged"]);
            if (!staged || options.has_abbreviated(&["-W", "--worktree"]))
                && !asks(command, &["-p", "--patch"])
            {
                let source = options
                    .value(&["-s", "--source"])
                    .or(staged.then_some("HEAD"))
                    .map(str::to_owned);
                command.act(Action::Restore {
                    paths: owned(&options.operands),
                    source,
                });
            }
        }
        "read-tree"
            if command.options(&[]).has(&["-u"]) && command.options(&[]).has(&["--reset"]) =>
        {
            command.act(everything())
        }
        "checkout-index" => {
            let options = command.options(&["--prefix"]);
            if options.has(&["-f", "--force"]) && !options.has(&["--prefix"]) {
                command.act(Action::Restore {
                    paths: owned(&options.operands),
                    source: None,
                });
            }
        }
        "clean" => {
            let options = command.options(&["-e", "--exclude"]);
            if !options.has_abbreviated(&["-n", "--dry-run"])
                && !asks(command, &["-i", "--interactive"])
            {
                let paths = if options.operands.is_empty() {
                    vec![".".to_owned()]
                } else {
                    owned(&options.operands)
                };
                let excluded = owned(&options.values(&["-e", "--exclude"]));
                command.act(Action::Clean {
                    paths,
                    excluded,
                    untracked: !options.has(&["-X"]),
                    ignored: options.has(&["-x", "-X"]),
                });
            }
        }
        "stash" => stash(command),
        "add" => {
            let options = command.options(&[]);
            let is_whole = |(flag, _): &(String, Option<&str>)| {
                listed(&["-A", "--all", "-f", "--force", "-v"], flag)
            };
            if options.flags.iter().all(is_whole)
                && (options.has(&["-A", "--all"]) || !options.operands.is_empty())
            {
                command.act(Action::Stage(owned(&options.operands)));
            }
        }
        "commit" => {
            let options = command.options(&[
                "-m", "-F", "-C", "-c", "--message", "--file", "--author", "--date",
            ]);
            if options.operands.is_empty() && !options.has(&["--dry-run"]) {
                command.act(Action::Commit {
                    all: options.has(&["-a", "--all"]),
                });
            }
        }
        "revert" => command.act(Action::Revert(owned(
            &command
                .options(&["-m", "-X", "--mainline", "--strategy"])
                .operands,
        ))),
        "rm" => {
            let options = command.options(&[]);
            if !options.has(&["--cached", "-n", "--dry-run"]) {
                // Without force, git keeps any file that has changes.
                if options.has(&["-f", "--force"]) {
                    command.act(Action::Restore {
                        paths: owned(&options.operands),
                        source: Some("HEAD".to_owned()),
                    });
                }
                command.files(each(options.operands, Change::MoveTo(hole::unknown())));
            }
        }
        "mv" if !command.options(&[]).has(&["-n", "--dry-run"]) => {
            let words = [&["mv".to_owned()], command.arguments].concat();
            command.files(copies::transfer(
                "mv",
                &checkrein_shell::Invocation {
                    words,
                    ..command.call.clone()
                },
            ));
        }
        "apply" | "am" => {
            let options = command.options(&["-p", "--directory", "--exclude", "--include"]);
            if !options.has(&["--cached", "--check", "--stat", "--numstat", "--summary"]) {
                command.files(edits::patched_files(command.call, &options.operands));
                if options.has(&["-R", "--reverse"]) {
                    command
                        .effects
                        .push(Effect::File(hole::unknown(), Change::Edit));
                }
            }
        }
        "worktree" => {
            let options = command.options(&["-b", "-B", "--reason"]);
            if let ["remove", paths @ ..] = &options.operands[..] {
                let forced = options.has(&["-f", "--force"]);
                for path in owned(paths) {
                    command.act(Action::RemoveWorktree { path, forced });
                }
            }
        }
        "submodule" => {
            let options = command.options(&[]);
            if options.has(&["-f", "--force"])
                && options
                    .operands
                    .first()
                    .is_some_and(|action| listed(&["deinit", "update"], action))
            {
                command.act(Action::Restore {
                    paths: owned(&options.operands[1..]),
                    source: Some("HEAD".to_owned()),
                });
            }
            if let Some(at) = command.arguments.iter().position(|word| word == "foreach") {
                let words = command.arguments[at + 1..]
                    .iter()
                    .skip_while(|word| word.starts_with("--"));
                command
                    .effects
                    .push(Effect::Shell(words.cloned().collect::<Vec<_>>().join(" ")));
            }
        }
        "rebase" => command.effects.extend(
            command
                .options(&["-x", "--exec"])
                .values(&["-x", "--exec"])
                .into_iter()
                .map(|line| Effect::Shell(line.to_owned())),
        ),
        "bisect"
            if command
                .arguments
                .first()
                .is_some_and(|action| action == "run")
                && command.arguments.iter().all(|word| !word.contains(' ')) =>
        {
            command
                .effects
                .push(Effect::Shell(command.arguments[1..].join(" ")));
        }
        "clone" | "init" => {
            let options = command.options(&[
                "-b", "-c", "-o", "-u", "--branch", "--config", "--depth", "--origin",
                "--template", "--reference",
            ]);
            let named = options
                .operands
                .get(usize::from(command.verb == "clone"))
                .copied();
            let from_address = options
                .operands
                .first()
                .and_then(|address| address.trim_end_matches('/').rsplit('/').next());
            command.files(each(
                named.or(from_address.map(|name| name.trim_end_matches(".git"))),
                Change::Create,
            ));
        }
        "diff" | "log" | "show" | "archive" => {
            let names: &[&str] = if command.verb == "archive" {
                &["-o", "--output"]
            } else {
                &["--output"]
            };
            command.files(each(
                command.options(names).values(names),
                Change::Replace(None),
            ));
        }
        _ => {}
    }
}

/// Whether git asks before each loss, and no pipe answers for the person.
fn asks(command: &Command, names: &[&str]) -> bool {
    command.options(&[]).has(names) && command.call.input.is_none()
}

fn checkout(command: &mut Command) {
    let creating: &[&str] = if command.verb == "switch" {
        &["-c", "-C", "--create", "--force-create", "--orphan"]
    } else {
        &["-b", "-B", "--orphan"]
    };
    let options = command.options(creating);
    if options.has(&["-m", "--merge", "--conflict"]) || asks(command, &["-p", "--patch"]) {
        return;
    }
    if options.has(&["--pathspec-from-file"]) {
        return command.act(Action::Restore {
            paths: Vec::new(),
            source: None,
        });
    }
    if let Some(name) = options.value(&["-B", "-C", "--force-create"]) {
        let replacement = Some(options.operands.first().unwrap_or(&"HEAD").to_string());
        command.act(Action::DropRef {
            name: format!("refs/heads/{name}"),
            replacement,
        });
    }
    let (revision, paths) = match (options.separator, options.operands.as_slice()) {
        (Some(count), operands) => (operands[..count].first(), &operands[count..]),
        (None, [revision, paths @ ..]) => (Some(revision), paths),
        (None, []) => (None, &[][..]),
    };
    if !paths.is_empty() {
        // With no `--`, the first word may be a path as well.
        let doubtful = revision.filter(|_| options.separator.is_none()).into_iter();
        let paths = doubtful.chain(paths).map(|&path| path.to_owned()).collect();
        return command.act(Action::Restore {
            paths,
            source: revision.map(|&revision| revision.to_owned()),
        });
    }
    if options.has_abbreviated(&["-f", "--discard-changes"]) || options.has(&["--force"]) {
        command.act(Action::Restore {
            paths: Vec::new(),
            source: Some("HEAD".to_owned()),
        });
    }
    if let Some(name) = options.value(creating) {
        // The branch that it leaves keeps what is there.
        command.act(Action::StartBranch(name.to_owned()));
    }
    if let Some(word) = revision.filter(|_| !options.has(creating)) {
        command.act(Action::Checkout((*word).to_owned()));
    }
}

fn stash(command: &mut Command) {
    let options = command.options(&["-m", "--message"]);
    let paths = match (options.operands.split_first(), options.separator) {
        (Some((&"push", paths)), _) => paths,
        (Some((&"save", _)), _) => &[],
        (None, _) | (_, Some(0)) => &options.operands,
        (Some((&("drop" | "clear"), _)), _) => return command.act(Action::DropStash),
        (Some((&("pop" | "apply"), _)), _) => return command.act(Action::Unstash),
        _ => return,
    };
    let ignored = options.has(&["-a", "--all"]);
    // These leave some changes behind, as naming paths does.
    let is_partial =
        paths.is_empty() && options.has(&["-k", "--keep-index", "-S", "--staged", "-p", "--patch"]);
    let paths = if is_partial {
        vec![":/".to_owned()]
    } else {
        owned(paths)
    };
    command.act(Action::Stash {
        paths,
        untracked: ignored || options.has(&["-u", "--include-untracked"]),
        ignored,
    });
}

fn shown_over_itself(command: &Command) -> Option<Action> {
    let mut shown = command
        .arguments
        .iter()
        .filter_map(|word| word.split_once(':'));
    let (commit, path) =
        shown.find(|(_, path)| command.call.files_written().any(|file| file == *path))?;
    Some(Action::Restore {
        paths: vec![path.to_owned()],
        source: (!commit.is_empty()).then(|| commit.to_owned()),
    })
}
