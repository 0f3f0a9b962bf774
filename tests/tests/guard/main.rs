//! `command-guard`, `secret-guard` and `worktree-leak-check`, as a host and a person meet them.

mod answers;
mod leaks;
mod real_host;
mod repositories;
mod secrets;
mod timeline;

use checkrein_tests::{Ran, Sandbox, json};

/// Hands the guard a command. It is never run.
fn judge(sandbox: &Sandbox, command: &str) -> Ran {
    sandbox.fire(
        "command-guard",
        "PreToolUse.Bash",
        json!({"tool_input": {"command": command}}),
    )
}

/// A repository with uncommitted work in `src/`.
fn at_work() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox
        .write("src/main.txt", "changed\n")
        .write("src/new.txt", "new\n");
    sandbox
}
