//! What each hook decides. Its binary hands that to the runtime.

pub mod command_guard;
pub mod commit_on_stop;
pub mod kill_switch;
pub mod secret_guard;
pub mod steer;
pub mod timeline;
pub mod watchdog;
pub mod worktree_leak_check;
