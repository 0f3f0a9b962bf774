use std::process::ExitCode;

use checkrein_developer_workflows::HARNESS_CONTEXT;
use checkrein_developer_workflows::hooks::harness_context;

fn main() -> ExitCode {
    checkrein_runtime::run(&HARNESS_CONTEXT, harness_context::decide)
}
