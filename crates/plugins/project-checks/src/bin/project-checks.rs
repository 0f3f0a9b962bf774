use std::process::ExitCode;

use checkrein_project_checks::PROJECT_CHECKS;
use checkrein_project_checks::hooks::project_checks;

fn main() -> ExitCode {
    checkrein_runtime::run(&PROJECT_CHECKS, |context| {
        checkrein_masking::masked(context, project_checks::decide)
    })
}
