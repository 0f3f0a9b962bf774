use std::process::ExitCode;

use checkrein_developer_workflows::NOTIFY;
use checkrein_developer_workflows::hooks::notify;

fn main() -> ExitCode {
    checkrein_runtime::run(&NOTIFY, notify::decide)
}
