use std::process::ExitCode;

use checkrein_developer_workflows::SESSION_JOURNAL;
use checkrein_developer_workflows::hooks::session_journal;

fn main() -> ExitCode {
    checkrein_runtime::run(&SESSION_JOURNAL, session_journal::decide)
}
