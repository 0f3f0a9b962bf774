//! Which processes Claude Code started to run the agent's commands.

use checkrein_base::env::{self, Variable};

use crate::Owner;

/// Hooks and MCP servers have the session's id too, but only they are told the project's directory.
pub fn owner(variable: &dyn Fn(Variable) -> Option<String>) -> Option<Owner> {
    if variable(env::CLAUDE_PROJECT_DIR).is_some() {
        return None;
    }
    Some(Owner {
        session: variable(env::CLAUDE_CODE_SESSION_ID)?,
        host_process: variable(env::CLAUDE_PID)?.parse().ok(),
    })
}
