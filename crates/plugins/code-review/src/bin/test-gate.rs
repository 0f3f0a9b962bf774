use std::process::ExitCode;

use checkrein_code_review::TEST_GATE;
use checkrein_code_review::hooks::test_gate;

fn main() -> ExitCode {
    checkrein_runtime::run(&TEST_GATE, |context| {
        checkrein_masking::masked(context, test_gate::decide)
    })
}
