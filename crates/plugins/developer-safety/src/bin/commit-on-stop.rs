use std::process::ExitCode;

use checkrein_developer_safety::COMMIT_ON_STOP;
use checkrein_developer_safety::hooks::commit_on_stop;

fn main() -> ExitCode {
    checkrein_runtime::run(&COMMIT_ON_STOP, commit_on_stop::decide)
}
