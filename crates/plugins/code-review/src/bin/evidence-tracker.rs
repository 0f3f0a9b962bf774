use std::process::ExitCode;

use checkrein_code_review::EVIDENCE_TRACKER;
use checkrein_code_review::hooks::evidence_tracker;

fn main() -> ExitCode {
    checkrein_runtime::run(&EVIDENCE_TRACKER, |context| {
        checkrein_masking::masked(context, evidence_tracker::decide)
    })
}
