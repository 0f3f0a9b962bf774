//! What a host does with hooks: its events, tools and variables, and the output that it honours.
//! The adapters register and answer by these tables, and `checkrein lint` and `test` judge by them.

use crate::{Effect, Moment, On, ToolKind};

pub type Names = &'static [&'static str];

#[derive(Debug)]
pub struct Contract {
    pub title: &'static str,
    /// The oldest release that the hooks work on.
    pub oldest_version: &'static str,
    pub events: &'static [HostEvent],
    pub tools: &'static [(&'static str, ToolKind)],
    /// How the names end of the tools with which the agent waits for work in the background.
    pub waiting_tools: Names,
    /// How the name of an MCP server's tool starts. Empty if any name may be one.
    pub mcp_prefix: &'static str,
    /// Set for every hook.
    pub variables: Names,
    /// Set for a plugin's hooks alone: its folder first, then its data folder and other names for both.
    pub plugin_variables: Names,
    pub default_timeout_seconds: u64,
}

/// One of a host's own events.
#[derive(Debug)]
pub struct HostEvent {
    pub name: &'static str,
    pub fires: &'static str,
    pub matches: Matches,
    pub block: Block,
    /// Whether output that is not JSON reaches the model.
    pub takes_plain_text: bool,
    /// The fields of an answer that are particular to this event.
    pub outputs: Names,
    /// Empty where the runtime has no use for the event.
    pub moments: &'static [Moment],
    /// What the runtime's hooks may rely on.
    pub effects: &'static [Effect],
    /// Set when it fires for one kind of tool alone.
    pub only_for: Option<ToolKind>,
    /// Whether the oldest supported release does not know it.
    pub is_recent: bool,
}

/// What a matcher is compared with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Matches {
    /// The matcher is ignored.
    Nothing,
    Tool,
    /// A field of the payload, with all of its values if they are known.
    Field(&'static str, Names),
    Undocumented,
}

/// What a hook's "no" does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Block {
    Nothing,
    /// The action does not happen, and the model is told why.
    Refuses,
    /// The action does not happen, and the person is told why.
    Cancels,
    /// The action has happened, and the model is told of the objection.
    Objects,
    /// The agent goes back to work with the reason.
    KeepsGoing,
}

impl Contract {
    pub fn event(&self, name: &str) -> Option<&'static HostEvent> {
        self.events.iter().find(|event| event.name == name)
    }
}

impl HostEvent {
    pub(crate) const fn new(name: &'static str, fires: &'static str) -> Self {
        Self {
            name,
            fires,
            matches: Matches::Nothing,
            block: Block::Nothing,
            takes_plain_text: false,
            outputs: &[],
            moments: &[],
            effects: &[],
            only_for: None,
            is_recent: false,
        }
    }

    /// The same event by another name.
    pub(crate) const fn spelled(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub(crate) const fn matching(self, matches: Matches) -> Self {
        Self { matches, ..self }
    }

    pub(crate) const fn block(self, block: Block) -> Self {
        Self { block, ..self }
    }

    pub(crate) const fn plain_text(self) -> Self {
        Self {
            takes_plain_text: true,
            ..self
        }
    }

    pub(crate) const fn outputs(self, outputs: Names) -> Self {
        Self { outputs, ..self }
    }

    pub(crate) const fn only_for(self, tool: ToolKind) -> Self {
        Self {
            only_for: Some(tool),
            ..self
        }
    }

    pub(crate) const fn recent(self) -> Self {
        Self {
            is_recent: true,
            ..self
        }
    }

    pub(crate) const fn serving(
        self,
        moments: &'static [Moment],
        effects: &'static [Effect],
    ) -> Self {
        Self {
            moments,
            effects,
            ..self
        }
    }

    pub fn honours(&self, effect: Effect) -> bool {
        self.effects.contains(&effect)
    }

    pub fn serves(&self, on: &On) -> bool {
        self.moments.contains(&on.moment)
            && on.needs.iter().all(|&effect| self.honours(effect))
            && self.only_for.is_none_or(|tool| on.covers(tool))
    }
}
