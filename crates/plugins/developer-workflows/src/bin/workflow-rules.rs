use std::process::ExitCode;

use checkrein_developer_workflows::{WORKFLOW_RULES, rules};

fn main() -> ExitCode {
    checkrein_runtime::run(&WORKFLOW_RULES, |context| {
        checkrein_masking::masked(context, rules::apply)
    })
}
