//! The runtime that every checkrein hook is built on.
//!
//! A hook is a function from an [`Event`] to an [`Outcome`]. It never prints, exits or names a
//! host: [`run`] reads the host's payload, finds the project and its settings, calls the function,
//! journals the result and answers in the host's own dialect.
//!
//! ```no_run
#![doc = include_str!("../examples/deploy-freeze.rs")]
//! ```

pub mod checkout;
pub mod classes;
pub mod compatibility;
mod context;
mod declaration;
pub mod dirs;
mod event;
pub mod globs;
pub mod halt;
pub mod hosts;
pub mod journal;
pub mod jsonc;
mod order;
pub mod os;
mod outcome;
pub mod process;
pub mod project;
mod run;
pub mod scratch;
pub mod secrets;
pub mod settings;
pub mod state;
pub mod text;
pub mod trust;

pub use anyhow::{Error, Result};
pub use context::Context;
pub use declaration::{Effect, Fact, Hook, Mode, Moment, On, Plugin, Role, State, ToolKind};
pub use event::{
    Agent, Call, Event, LinesRead, ListedTask, Replacement, SessionSource, Status, Tool,
    ToolResult, What,
};
pub use outcome::{Outcome, Verdict};
pub use run::run;

/// The version of the runtime, and of every plugin in the marketplace.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
