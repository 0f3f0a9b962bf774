//! Whether a matcher can ever match.

use checkrein_runtime::hosts::HostEvent;
use checkrein_runtime::hosts::contract::Matches;

use crate::codes::{INVALID_REGEX, MATCHER_IGNORED, MATCHER_MATCHES_NOTHING};
use crate::matcher::Matcher;
use crate::{Dialect, Finding};

pub(super) fn check(dialect: Dialect, event: &HostEvent, text: &str) -> Vec<Finding> {
    let matcher = match Matcher::new(dialect, text) {
        Ok(Matcher::Everything) => return Vec::new(),
        _ if event.matches == Matches::Nothing => {
            return vec![
                MATCHER_IGNORED.found(format!("{} ignores the matcher {text:?}", event.name)),
            ];
        }
        Ok(matcher) => matcher,
        Err(cause) => {
            return vec![INVALID_REGEX.found(format!("{text:?} does not compile: {cause}"))];
        }
    };
    let (known, what): (Vec<_>, _) = match event.matches {
        Matches::Tool => (dialect.tools().collect(), "tool"),
        Matches::Field(field, values) if !values.is_empty() => (values.to_vec(), field),
        _ => return Vec::new(),
    };
    let nothing = |name: &str| {
        let finding = MATCHER_MATCHES_NOTHING
            .found(format!("{name:?} matches no {what} of {}", dialect.title()));
        let finding = match (event.matches, dialect) {
            (Matches::Tool, Dialect::ClaudeCode) => finding,
            _ => finding.fix(format!("Use one of {}.", known.join(", "))),
        };
        finding.suggest(name, known.iter().copied())
    };
    // Any server may be installed, so its tools cannot be listed.
    let is_tool = event.matches == Matches::Tool;
    let prefix = dialect.contract().mcp_prefix;
    match &matcher {
        Matcher::Names(names) => names.iter()
            .filter(|name| !known.contains(&name.as_str()))
            .filter_map(|name| match name.strip_prefix(prefix).filter(|_| is_tool) {
                Some(rest) if rest.trim_end_matches('_').contains("__") => None,
                Some(_) => Some(nothing(name).fix(format!("A plain name must be the whole name. For all of a server's tools, write \"{}__.*\".", name.trim_end_matches('_')))),
                None => Some(nothing(name)),
            })
            .collect(),
        _ if known.iter().any(|name| matcher.matches(name)) => Vec::new(),
        _ if is_tool && (text.contains("mcp") || text.contains("__")) => Vec::new(),
        _ => vec![nothing(text)],
    }
}
