//! A host's events, by the names that people type.

use anyhow::{Context, Result};

use super::finding::nearest;
use crate::{Dialect, HostEvent};

pub fn event(dialect: Dialect, name: &str) -> Result<&'static HostEvent> {
    let (host, found) = (dialect.title(), dialect.contract().event(name));
    found.with_context(|| format!("{host} has no event {name:?}. {}", advice(dialect, name)))
}

pub(crate) fn advice(dialect: Dialect, unknown: &str) -> String {
    match nearest(
        unknown,
        dialect.contract().events.iter().map(|event| event.name),
    ) {
        Some(name) => format!("Did you mean {name:?}?"),
        None => "`checkrein recall events` lists the events.".into(),
    }
}
