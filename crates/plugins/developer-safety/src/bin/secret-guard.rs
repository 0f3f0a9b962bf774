use std::process::ExitCode;

use checkrein_developer_safety::SECRET_GUARD;
use checkrein_developer_safety::hooks::secret_guard;

fn main() -> ExitCode {
    checkrein_runtime::run(&SECRET_GUARD, secret_guard::decide)
}
