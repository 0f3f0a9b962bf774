//! What every other crate needs, and that knows nothing of git, hosts or hooks.

pub mod classes;
pub mod dirs;
pub mod env;
pub mod failure;
pub mod files;
pub mod globs;
pub mod jsonc;
mod language;
pub mod markdown;
pub mod os;
pub mod paths;
pub mod process;
pub mod scratch;
pub mod secrets;
pub mod text;

pub use language::Language;
