//! Commands that are known to leave a project's files alone.

use std::path::Path;

use checkrein_base::paths::HARNESS;
use checkrein_base::text::listed;
use checkrein_shell::{Invocation, Options};

/// These change git's records, and no file of the project's.
const GIT_RECORDERS: &[&str] = &["add", "commit", "push", "fetch", "tag", "branch"];
const GIT_MOVERS: &[&str] = &[
    "checkout", "switch", "pull", "merge", "rebase", "reset", "stash", "cherry-pick", "revert",
    "worktree", "clone",
];
const CHECKERS: &[&str] = &[
    "pytest", "mypy", "pyright", "flake8", "pylint", "shellcheck", "eslint", "jest", "vitest",
    "timeout", "time",
];
const CLIENTS: &[&str] = &[
    "curl", "wget", "http", "ssh", "psql", "mysql", "mongosh", "redis-cli", "gh", "glab", "aws",
    "gcloud", "az", "kubectl", "helm", "terraform",
];

pub(super) fn calls_a_server(call: &Invocation) -> bool {
    listed(CLIENTS, &call.program())
}

pub(super) fn only_looks(call: &Invocation) -> bool {
    !writes_a_file(call) && is_a_looker(call)
}

/// A test run, a linter or a build.
pub(super) fn is_a_check(call: &Invocation) -> bool {
    let has = |options| call.arguments().iter().any(|word| listed(options, word));
    let (program, verb) = (
        call.program(),
        call.arguments().first().map_or("", String::as_str),
    );
    let checks = listed(CHECKERS, &program)
        || listed(&["cargo", "go", "ruff"], &program)
            && listed(&["test", "check", "clippy", "build", "vet"], verb)
        || program.starts_with("python") && verb == "-m" && has(&["pytest", "unittest", "mypy"])
        || listed(&["npm", "pnpm", "yarn", "bun"], &program) && has(&["test", "lint", "typecheck"])
        || has(&["--check", "--noEmit"]);
    checks
        && !has(&[
            "--fix", "--write", "-u", "--update", "--updateSnapshot", "--snapshot-update",
        ])
}

/// It changes nothing that evidence is tied to. Plans and logs are not.
pub(super) fn spares_the_tree(call: &Invocation) -> bool {
    let is_aside = |name: &str| {
        let path = call
            .directory
            .as_deref()
            .unwrap_or(Path::new(""))
            .join(name);
        let is_elsewhere = name.starts_with("/tmp/")
            && call
                .directory
                .as_ref()
                .is_some_and(|here| !path.starts_with(here));
        path.iter().any(|part| part == HARNESS)
            || name.ends_with(".log")
            || name.ends_with("tasks.md")
            || is_elsewhere
    };
    let files = match call.program().as_str() {
        "tee" => Some(Options::parse(call.arguments(), &[]).operands),
        "sed" => {
            let options = Options::parse(call.arguments(), &["-e", "-f"]);
            let operands = options
                .operands
                .iter()
                .copied()
                .filter(|operand| !operand.is_empty());
            Some(
                operands
                    .skip(usize::from(!options.has(&["-e", "-f"])))
                    .collect(),
            )
        }
        _ => None,
    };
    call.files_written().all(is_aside)
        && (is_a_looker(call)
            || is_a_check(call)
            || files.is_some_and(|files| files.into_iter().all(is_aside)))
}

/// Such a command brings in a plan as someone else left it.
pub(super) fn moves_history(call: &Invocation) -> bool {
    git_verb(call).is_some_and(|verb| listed(GIT_MOVERS, verb))
}

pub(super) fn commits(call: &Invocation) -> bool {
    git_verb(call) == Some("commit")
}

pub(super) fn writes_a_file(call: &Invocation) -> bool {
    call.files_written().next().is_some()
}

/// Apart from its redirections.
fn is_a_looker(call: &Invocation) -> bool {
    let bare = Invocation {
        redirections: Vec::new(),
        ..call.clone()
    };
    checkrein_observer::only_reads(&bare)
        || git_verb(call).is_some_and(|verb| GIT_RECORDERS.contains(&verb))
}

fn git_verb(call: &Invocation) -> Option<&str> {
    let (_, rest) = Options::leading(call.arguments(), &["-C", "-c"]);
    rest.first()
        .map(String::as_str)
        .filter(|_| call.program() == "git")
}
