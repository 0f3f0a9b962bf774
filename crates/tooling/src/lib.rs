//! What a project's files say about its tools, and how to start those and read their output.
//! Nothing here starts a program.

mod command;
mod excerpt;
mod installed;
pub mod manifest;
mod test_report;

pub use command::{quote, shell};
pub use excerpt::excerpt;
pub use installed::{package_manager, program_folders, upward, virtualenv_python};
pub use test_report::{Counts, TestReport};
