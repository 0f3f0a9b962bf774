use std::process::ExitCode;

use checkrein_developer_safety::KILL_SWITCH;
use checkrein_developer_safety::hooks::kill_switch;

fn main() -> ExitCode {
    checkrein_runtime::run(&KILL_SWITCH, kill_switch::decide)
}
