//! What differs between the hosts that can be run. Each has a file of its own here.

use anyhow::{Result, bail};
use checkrein_hosts::Dialect;
use serde_json::Value;

use crate::session::Heard;
use crate::{Driver, Session, claude_code, codex, copilot};

/// The host's own tool and input for a call that is written as Claude Code's, given the request.
pub(crate) type Translate = fn(&str, &Value, &Value) -> (String, Value);

#[derive(Debug)]
pub struct Program {
    /// Whether a headless run prints a hook's message to the person.
    pub prints_notices: bool,
    /// Whether a prompt can ask for compaction.
    pub can_compact: bool,
    /// Tokens that fill over 60% of its model's context, and too little for the host to compact it.
    pub much_context: u64,
    pub(crate) install_verb: &'static str,
    /// The variable that names the folder in which it unpacks itself.
    pub(crate) unpacks_in: Option<&'static str>,
    pub(crate) prepare: fn(Driver) -> Result<Driver>,
    pub(crate) approve_hooks: fn(&Driver) -> Result<()>,
    pub(crate) converse: fn(&Session, &str) -> Result<Heard>,
    /// Set for a host that speaks OpenAI's Responses API, and not Anthropic's.
    pub(crate) translate: Option<Translate>,
}

impl Program {
    pub fn of(dialect: Dialect) -> Result<&'static Self> {
        match dialect {
            Dialect::ClaudeCode => Ok(&claude_code::PROGRAM),
            Dialect::Codex => Ok(&codex::PROGRAM),
            Dialect::Copilot => Ok(&copilot::PROGRAM),
            _ => bail!("{} cannot be run without an account", dialect.title()),
        }
    }
}
