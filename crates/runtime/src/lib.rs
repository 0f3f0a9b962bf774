//! The runtime that every checkrein hook is built on.
//!
//! A hook is a function from an [`Event`] to an [`Outcome`]. It never prints, exits or names a
//! host: [`run`] reads the host's payload, finds the project and its settings, calls the function,
//! journals the result and answers in the host's own dialect.
//!
//! ```no_run
#![doc = include_str!("../examples/deploy-freeze.rs")]
//! ```

pub mod away;
mod context;
pub mod halt;
pub mod journal;
mod order;
mod quit;
mod relay;
mod run;
pub mod settings;
pub mod state;
pub mod trust;
pub mod trust_notice;

pub use anyhow::{Error, Result};
pub use checkrein_git::Project;
pub use checkrein_hosts as hosts;
pub use checkrein_hosts::{
    Action, Agent, AnsweredCall, BackgroundTask, Call, Deed, Details, Effect, Event, Fact,
    FileChange, Hook, Language, LinesRead, ListedTask, Mode, Moment, On, Outcome, Plugin,
    Replacement, Role, SessionSource, State, Status, TaskKind, Tool, ToolKind, ToolResult, VERSION,
    Verdict, What,
};
pub use context::Context;
pub use order::is_ending_turn;
pub use run::run;
