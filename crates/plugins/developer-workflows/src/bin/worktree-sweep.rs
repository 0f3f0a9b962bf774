use std::process::ExitCode;

use checkrein_developer_workflows::WORKTREE_SWEEP;
use checkrein_developer_workflows::hooks::worktree_sweep;

fn main() -> ExitCode {
    checkrein_runtime::run(&WORKTREE_SWEEP, worktree_sweep::decide)
}
