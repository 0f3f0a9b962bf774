use std::process::ExitCode;

use checkrein_code_review::TEST_INTEGRITY;
use checkrein_code_review::hooks::test_integrity;

fn main() -> ExitCode {
    checkrein_runtime::run(&TEST_INTEGRITY, |context| {
        checkrein_masking::masked(context, test_integrity::decide)
    })
}
