use std::process::ExitCode;

use checkrein_developer_workflows::COMPACT_NUDGE_RESUME;
use checkrein_developer_workflows::hooks::compact_nudge_resume;

fn main() -> ExitCode {
    checkrein_runtime::run(&COMPACT_NUDGE_RESUME, compact_nudge_resume::decide)
}
