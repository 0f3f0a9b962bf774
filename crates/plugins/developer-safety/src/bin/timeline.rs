use std::process::ExitCode;

use checkrein_developer_safety::TIMELINE;
use checkrein_developer_safety::hooks::timeline;

fn main() -> ExitCode {
    checkrein_runtime::run(&TIMELINE, timeline::decide)
}
