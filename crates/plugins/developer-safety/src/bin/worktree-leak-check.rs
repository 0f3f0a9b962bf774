use std::process::ExitCode;

use checkrein_developer_safety::WORKTREE_LEAK_CHECK;
use checkrein_developer_safety::hooks::worktree_leak_check;

fn main() -> ExitCode {
    checkrein_runtime::run(&WORKTREE_LEAK_CHECK, worktree_leak_check::decide)
}
