//! Git commands that drop commits, here or on a remote.

use checkrein_base::globs;

use super::{Action, Command};
use crate::{listed, pattern, rules};

pub(super) fn read(command: &mut Command) {
    match command.verb {
        "push" | "send-pack" | "http-push" => push(command),
        "branch" => branch(command),
        "commit" if command.arguments.iter().any(|word| word == "--amend") => {
            command.act(Action::RewriteHead)
        }
        "reset" | "rebase"
            if command
                .arguments
                .iter()
                .any(|word| word.contains(['~', '^'])) =>
        {
            command.act(Action::RewriteHead)
        }
        "tag" if matches!(command.arguments, [name] if !name.starts_with('-')) => {
            command.act(Action::KeepHead)
        }
        "tag"
            if let [name, commit] = command.arguments
                && !name.starts_with('-')
                && !commit.starts_with('-') =>
        {
            command.act(Action::Keep(commit.clone()))
        }
        "update-ref" => match (
            command.options(&["-m"]),
            command.options(&["-m"]).operands.as_slice(),
        ) {
            (options, [])
                if options.has(&["--stdin"])
                    && command
                        .call
                        .input
                        .as_ref()
                        .is_some_and(|input| !input.text().starts_with("create ")) =>
            {
                command.act(Action::Breach(&rules::DROP_COMMITS));
            }
            (_, ["refs/stash", ..]) => command.act(Action::DropStash),
            (options, [name, rest @ ..]) => {
                let replacement = rest
                    .first()
                    .filter(|_| !options.has(&["-d"]))
                    .map(|&commit| commit.to_owned());
                command.act(Action::DropRef {
                    name: (*name).to_owned(),
                    replacement,
                });
            }
            _ => {}
        },
        "filter-branch" | "filter-repo"
            if !command
                .options(&[])
                .has(&["--analyze", "--dry-run", "--version"]) =>
        {
            command.act(Action::Breach(&rules::REWRITE_HISTORY))
        }
        "lfs"
            if pattern::matches(
                "lfs migrate import|export !--no-rewrite",
                "lfs",
                command.arguments,
            ) =>
        {
            command.act(Action::Breach(&rules::REWRITE_HISTORY))
        }
        "reflog" | "gc" | "prune" | "repack" => {
            let options = command.options(&[]);
            let is_soon = |names| {
                options.value(names).is_some_and(|age| {
                    globs::any(&["now", "all", "0", "*second*", "*minute*", "*hour*"], age)
                })
            };
            let erases = match command.verb {
                "reflog" => {
                    options
                        .operands
                        .first()
                        .is_some_and(|action| listed(&["delete", "drop"], action))
                        || is_soon(&["--expire", "--expire-unreachable"])
                }
                "gc" => is_soon(&["--prune"]),
                "repack" => is_soon(&["--cruft-expiration", "--unpack-unreachable"]),
                _ => true,
            };
            if erases && !options.has(&["-n", "--dry-run"]) {
                command.act(Action::Breach(&rules::EXPIRE));
            }
        }
        _ => {}
    }
}

fn push(command: &mut Command) {
    let options = command.options(&["-o", "--push-option", "--repo", "--receive-pack", "--exec"]);
    if options.has_abbreviated(&["-n", "--dry-run"]) {
        return;
    }
    let (remote, refspecs) = options.operands.split_first().unwrap_or((&"origin", &[]));
    let remote = (*remote).to_owned();
    if options.has_abbreviated(&["--mirror", "--prune"]) {
        return command.breach(&rules::DELETE_REMOTE_REFS, "");
    }
    let is_forced = options.has(&["-f", "--force"]);
    let has_lease = options
        .flags
        .iter()
        .any(|(name, _)| name.starts_with("--force-w"));
    if is_forced
        || refspecs
            .iter()
            .any(|refspec| refspec.starts_with('+') && !refspec.starts_with("+:"))
    {
        command.breach(&rules::FORCE_PUSH, "");
    }
    if refspecs.is_empty() && (is_forced || has_lease) {
        command.act(Action::ForcePush {
            remote: remote.clone(),
            branch: None,
        });
    }
    for refspec in refspecs {
        let destination = refspec
            .trim_start_matches('+')
            .rsplit(':')
            .next()
            .unwrap_or_default();
        let (remote, branch) = (
            remote.clone(),
            destination.trim_start_matches("refs/heads/").to_owned(),
        );
        if options.has_abbreviated(&["-d", "--delete"])
            || (refspec.trim_start_matches('+').starts_with(':') && !branch.is_empty())
        {
            command.act(Action::DeleteOnRemote { remote, branch });
        } else if is_forced || has_lease || refspec.starts_with('+') {
            command.act(Action::ForcePush {
                remote,
                branch: Some(branch).filter(|branch| branch != "HEAD"),
            });
        }
    }
    // On such hosts a push is a deploy.
    if listed(&["heroku", "dokku", "production", "prod"], &remote) {
        command.breach(&rules::DEPLOY, "");
    }
}

fn branch(command: &mut Command) {
    let options = command.options(&[
        "-u", "--set-upstream-to", "--contains", "--merged", "--no-merged", "--sort", "--format",
        "--points-at",
    ]);
    let forced = options.has(&["-f", "--force"]);
    let drop = |name: &str, replacement: Option<&str>| Action::DropRef {
        name: format!("refs/heads/{name}"),
        replacement: replacement.map(str::to_owned),
    };
    match options.operands[..] {
        _ if options.has(&["-r", "--remotes"]) => {}
        ref names
            if options.has(&["-D"]) || (forced && options.has_abbreviated(&["-d", "--delete"])) =>
        {
            names.iter().for_each(|name| command.act(drop(name, None)))
        }
        [ref old @ .., name]
            if options.has(&["-M", "-C"])
                || (forced && options.has(&["-m", "-c", "--move", "--copy"])) =>
        {
            command.act(drop(name, Some(old.first().unwrap_or(&"HEAD"))))
        }
        [name, ref start @ ..] if forced => {
            command.act(drop(name, Some(start.first().unwrap_or(&"HEAD"))))
        }
        [_] if options.flags.is_empty() => command.act(Action::KeepHead),
        [_, commit] if options.flags.is_empty() => command.act(Action::Keep(commit.to_owned())),
        _ => {}
    }
}
