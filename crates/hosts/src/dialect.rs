//! The list of hosts. Code that must treat each host in its own way matches on [`Dialect`], so it
//! does not compile until it knows a new one.

use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Serialize, Serializer};

use crate::authoring::Authoring;
use crate::installs::{Installs, Marketplace};
use crate::{Contract, Host, antigravity, claude_code, codex, copilot, transcript};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    ClaudeCode,
    Codex,
    Copilot,
    Antigravity,
}

impl Dialect {
    /// The first is assumed when a hook is started with no arguments.
    pub const ALL: [Self; 4] = [
        Self::ClaudeCode,
        Self::Codex,
        Self::Copilot,
        Self::Antigravity,
    ];

    pub fn host(self) -> &'static dyn Host {
        match self {
            Self::ClaudeCode => &claude_code::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Copilot => &copilot::Copilot,
            Self::Antigravity => &antigravity::Antigravity,
        }
    }

    /// How the host reads anyone's hooks. This is not part of [`Host`], so that no other hook links it.
    pub fn authoring(self) -> &'static dyn Authoring {
        match self {
            Self::ClaudeCode => &claude_code::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Copilot => &copilot::Copilot,
            Self::Antigravity => &antigravity::Antigravity,
        }
    }

    /// The shell functions with which the launcher answers the host while it has no binaries.
    pub fn launcher_functions(self) -> &'static str {
        match self {
            Self::ClaudeCode => include_str!("claude_code/provision.sh"),
            Self::Codex => include_str!("codex/provision.sh"),
            Self::Copilot => include_str!("copilot/provision.sh"),
            Self::Antigravity => include_str!("antigravity/provision.sh"),
        }
    }

    pub(crate) fn transcripts(self) -> Option<&'static transcript::Format> {
        match self {
            Self::ClaudeCode => Some(&claude_code::transcript::FORMAT),
            Self::Codex => Some(&codex::transcript::FORMAT),
            Self::Copilot => Some(&copilot::transcript::FORMAT),
            Self::Antigravity => None,
        }
    }

    /// Which of the marketplace's plugins the host has for `project`, by its files. This is not part
    /// of [`Host`], so that no hook links it.
    pub fn installs(self, marketplace: Marketplace, project: &Path) -> Installs {
        let mut installs = Installs::new(self, marketplace, project);
        match self {
            Self::ClaudeCode => claude_code::installs::read(&mut installs),
            Self::Codex => codex::installs::read(&mut installs),
            Self::Copilot => copilot::installs::read(&mut installs),
            Self::Antigravity => antigravity::installs::read(&mut installs),
        }
        installs
    }

    /// Adds what only the host's program can say, such as the files that it skips.
    pub fn ask_about(self, installs: &mut Installs) {
        match self {
            Self::ClaudeCode => claude_code::installs::ask(installs),
            Self::Codex => codex::installs::ask(installs),
            Self::Copilot => copilot::installs::ask(installs),
            Self::Antigravity => {}
        }
    }

    pub fn title(self) -> &'static str {
        self.contract().title
    }

    pub fn contract(self) -> &'static Contract {
        self.host().contract()
    }

    pub fn tools(self) -> impl Iterator<Item = &'static str> + Clone {
        self.contract().tools.iter().map(|(name, _)| *name)
    }
}

impl Serialize for Dialect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.host().id())
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|dialect| dialect.host().id() == id);
        found.with_context(|| {
            let ids = Self::ALL.map(|dialect| dialect.host().id());
            format!("the hosts are {}", ids.join(", "))
        })
    }
}
