//! Puts the plugins in their lasting place and in each host, and takes them out again.
//!
//! Whatever they come from, a clone, a release or npx's cache, is copied to the user's data
//! directory. Hosts run them from there, so the source may move or go.

pub mod command;
mod copy;
pub mod hosts;
mod tree;
mod trial;

pub use self::copy::{Installed, lock};
