use std::process::ExitCode;

use checkrein_developer_safety::COMMAND_GUARD;
use checkrein_developer_safety::hooks::command_guard;

fn main() -> ExitCode {
    checkrein_runtime::run(&COMMAND_GUARD, command_guard::decide)
}
