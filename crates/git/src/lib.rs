//! Git as checkrein reads and runs it: checkouts, and the project that they belong to.

mod checkout;
mod project;
pub mod reflog;
pub mod stash;
pub mod status;
mod worktree;

pub use self::checkout::{Checkout, Git, object_id, records};
pub use self::project::Project;
pub use self::worktree::Worktree;
