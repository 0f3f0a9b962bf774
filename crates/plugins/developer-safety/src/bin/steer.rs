use std::process::ExitCode;

use checkrein_developer_safety::STEER;
use checkrein_developer_safety::hooks::steer;

fn main() -> ExitCode {
    checkrein_runtime::run(&STEER, steer::decide)
}
