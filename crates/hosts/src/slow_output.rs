//! Some hosts hand the model the output of a command that they have left running, and tell no hook.

use std::path::Path;

use anyhow::Result;

use crate::Event;

/// What a shell's masker reads when the command is over. A server that the command started may keep the pipe open.
pub const END_OF_OUTPUT: &str = "\u{4}checkrein\u{4}";

/// What can be done about that, at one shell call.
#[derive(Debug, Clone, Default)]
pub enum SlowOutput {
    /// Nothing is needed.
    #[default]
    Heard,
    /// The host can be told to wait for the command's end, by [`Outcome::awaits_end`](crate::Outcome::awaits_end).
    Awaitable,
    /// The shells of this session can be made to send their output through a program.
    Filterable {
        /// Takes the program and its arguments, and tells whether this call's output is heard then.
        filter: fn(&Event, &Path, &[&str]) -> Result<Self>,
    },
    /// Only another call would do, which this says how to make.
    Unheard { advice: &'static str },
    /// The call waits for a command that was left running, stops it, or asks after it.
    Attends,
    /// Such a call has found that the command is over.
    Over,
}
