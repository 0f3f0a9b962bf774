//! Commands that are known to leave a project's files alone.

use std::path::Path;

use checkrein_base::paths::HARNESS;
use checkrein_base::text::listed;
use checkrein_shell::{Access, Invocation, Options};

const LOOKERS: &[&str] = &[
    "true", "false", ":", "echo", "printf", "cat", "head", "tail", "less", "wc", "grep", "rg",
    "ls", "pwd", "cd", "pushd", "popd", "date", "sleep", "test", "[", "[[", "set", "export",
    "exit", "diff", "cmp", "stat", "file", "which", "tr", "cut", "nl", "jq", "tree", "du", "df",
    "ps",
];
const OUR_LOOKERS: &[&str] = &["evidence", "status", "log", "--json", "--markdown"];
const GIT_LOOKERS: &[&str] = &[
    "status", "diff", "log", "show", "branch", "rev-parse", "ls-files", "blame", "grep", "add",
    "commit", "push", "fetch", "tag",
];
const GIT_MOVERS: &[&str] = &[
    "checkout", "switch", "pull", "merge", "rebase", "reset", "stash", "cherry-pick", "revert",
    "worktree", "clone",
];
const CHECKERS: &[&str] = &[
    "pytest", "mypy", "pyright", "flake8", "pylint", "shellcheck", "eslint", "jest", "vitest",
    "timeout", "time",
];

pub(super) fn only_looks(call: &Invocation) -> bool {
    !writes_a_file(call) && is_a_looker(call)
}

/// A test run, a linter or a build: long enough for the person to edit the plan meanwhile.
pub(super) fn is_a_check(call: &Invocation) -> bool {
    let has = |options| call.arguments().iter().any(|it| listed(options, it));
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
        path.iter().any(|part| part == HARNESS) || name.ends_with(".log")
    };
    let files = match call.program().as_str() {
        "tee" => Some(Options::parse(call.arguments(), &[]).operands),
        "sed" => {
            let options = Options::parse(call.arguments(), &["-e", "-f"]);
            let operands = options.operands.iter().copied().filter(|it| !it.is_empty());
            Some(
                operands
                    .skip(usize::from(!options.has(&["-e", "-f"])))
                    .collect(),
            )
        }
        _ => None,
    };
    written(call).all(is_aside)
        && (is_a_looker(call)
            || is_a_check(call)
            || files.is_some_and(|it| it.into_iter().all(is_aside)))
}

/// Such a command brings in a plan as someone else left it.
pub(super) fn moves_history(call: &Invocation) -> bool {
    git_verb(call).is_some_and(|verb| listed(GIT_MOVERS, verb))
}

pub(super) fn commits(call: &Invocation) -> bool {
    git_verb(call) == Some("commit")
}

pub(super) fn writes_a_file(call: &Invocation) -> bool {
    written(call).next().is_some()
}

fn written(call: &Invocation) -> impl Iterator<Item = &str> {
    let outputs = call
        .redirections
        .iter()
        .filter(|it| it.access != Access::Read);
    outputs
        .map(|it| it.target.as_str())
        .filter(|target| !target.starts_with("/dev/"))
}

fn is_a_looker(call: &Invocation) -> bool {
    let options = || Options::parse(call.arguments(), &[]);
    call.words.is_empty()
        || listed(LOOKERS, &call.program())
        || call.program() == "checkrein"
            && call.arguments().iter().all(|it| listed(OUR_LOOKERS, it))
        || call.program() == "sed" && !options().has(&["-i", "-I", "--in-place"])
        || git_verb(call).is_some_and(|verb| listed(GIT_LOOKERS, verb))
}

fn git_verb(call: &Invocation) -> Option<&str> {
    let (_, rest) = Options::leading(call.arguments(), &["-C", "-c"]);
    rest.first()
        .map(String::as_str)
        .filter(|_| call.program() == "git")
}
