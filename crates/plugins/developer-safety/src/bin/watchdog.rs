use std::process::ExitCode;

use checkrein_developer_safety::{WATCHDOG, hooks, timer};

fn main() -> ExitCode {
    match std::env::args_os().collect::<Vec<_>>().as_slice() {
        [_, flag, session] if flag == timer::FLAG => {
            ExitCode::from(u8::from(timer::run(&session.to_string_lossy()).is_err()))
        }
        _ => checkrein_runtime::run(&WATCHDOG, hooks::watchdog::decide),
    }
}
