//! What each hook decides. Its binary hands that to the runtime.

pub mod compact_nudge_resume;
pub mod harness_context;
pub mod notify;
pub mod read_advisor;
pub mod session_journal;
pub mod worktree_sweep;
