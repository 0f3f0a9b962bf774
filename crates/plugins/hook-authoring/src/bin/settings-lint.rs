use std::process::ExitCode;

use checkrein_hook_authoring::SETTINGS_LINT;
use checkrein_hook_authoring::hooks::settings_lint;

fn main() -> ExitCode {
    checkrein_runtime::run(&SETTINGS_LINT, settings_lint::decide)
}
