//! The hosts whose files and answers can be judged.

use std::str::FromStr;

use anyhow::{Context, Error, Result};
use checkrein_hosts::antigravity::Antigravity;
use checkrein_hosts::claude_code::ClaudeCode;
use checkrein_hosts::{Contract, Host, HostEvent};

use crate::finding::nearest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    ClaudeCode,
    Antigravity,
}

impl Dialect {
    pub const ALL: [Self; 2] = [Self::ClaudeCode, Self::Antigravity];

    pub fn host(self) -> &'static dyn Host {
        match self {
            Self::ClaudeCode => &ClaudeCode,
            Self::Antigravity => &Antigravity,
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Antigravity => "Antigravity",
        }
    }

    pub fn contract(self) -> &'static Contract {
        self.host().contract()
    }

    pub fn event(self, name: &str) -> Result<&'static HostEvent> {
        self.contract().event(name).with_context(|| {
            format!(
                "{} has no event {name:?}. {}",
                self.title(),
                self.event_advice(name)
            )
        })
    }

    pub(crate) fn event_advice(self, unknown: &str) -> String {
        match nearest(unknown, self.contract().events.iter().map(|it| it.name)) {
            Some(name) => format!("Did you mean {name:?}?"),
            None => "`checkrein recall events` lists the events.".into(),
        }
    }

    pub(crate) fn tools(self) -> impl Iterator<Item = &'static str> + Clone {
        self.contract().tools.iter().map(|(name, _)| *name)
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|it| it.host().id() == id);
        found.context("the hosts are claude-code and antigravity")
    }
}
