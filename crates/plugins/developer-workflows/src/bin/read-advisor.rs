use std::process::ExitCode;

use checkrein_developer_workflows::READ_ADVISOR;
use checkrein_developer_workflows::hooks::read_advisor;

fn main() -> ExitCode {
    checkrein_runtime::run(&READ_ADVISOR, read_advisor::decide)
}
