use std::process::ExitCode;

use checkrein_developer_safety::WATCHDOG;
use checkrein_developer_safety::hooks::watchdog;

fn main() -> ExitCode {
    checkrein_runtime::run(&WATCHDOG, watchdog::decide)
}
