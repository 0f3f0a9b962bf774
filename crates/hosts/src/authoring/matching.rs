//! Whether a matcher can ever match.

use super::Finding;
use super::codes::{INVALID_REGEX, MATCHER_IGNORED, MATCHER_MATCHES_NOTHING, Severity};
use super::matcher::Matcher;
use crate::contract::Matches;
use crate::{Dialect, HostEvent};

/// A longer list of names is no help in a message.
const MOST_LISTED: usize = 30;

pub(crate) fn check(dialect: Dialect, event: &HostEvent, text: &str) -> Vec<Finding> {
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
        let finding = if known.len() > MOST_LISTED {
            finding
        } else {
            finding.fix(format!("Use one of {}.", known.join(", ")))
        };
        finding.suggest(name, known.iter().copied())
    };
    // Any server may be installed, so its tools cannot be listed.
    let is_tool = event.matches == Matches::Tool;
    let prefix = dialect.contract().mcp_prefix;
    let mut findings: Vec<_> = match &matcher {
        Matcher::Names(names) => names
            .iter()
            .filter(|name| !known.contains(&name.as_str()))
            .filter_map(|name| match name.strip_prefix(prefix).filter(|_| is_tool) {
                Some(rest) if rest.trim_end_matches('_').contains("__") => None,
                Some(_) => Some(nothing(name).fix(for_a_whole_server(name))),
                None => Some(nothing(name)),
            })
            .collect(),
        _ => alternatives(text)
            .into_iter()
            .filter(|part| {
                let may_be_mcp = prefix.is_empty() && part.contains('-')
                    || part.contains("mcp")
                    || part.contains("__")
                    || part.starts_with(".*");
                let is_dead = |matcher: Matcher| !known.iter().any(|name| matcher.matches(name));
                !(is_tool && may_be_mcp)
                    && Matcher::new(dialect, &format!("(?:{part})")).is_ok_and(is_dead)
            })
            .map(nothing)
            .collect(),
    };
    // A name may be there for another host, while the hook still runs for the rest.
    if known.iter().any(|name| matcher.matches(name)) {
        findings
            .iter_mut()
            .for_each(|finding| finding.severity = Severity::Warning);
    }
    findings
}

/// The branches of `A|B` or `^(A|B)$`. An expression of any other shape stays whole.
fn alternatives(text: &str) -> Vec<&str> {
    let group = text
        .strip_prefix("^(")
        .and_then(|rest| rest.strip_suffix(")$"));
    let inner = group
        .filter(|inner| !inner.contains(['(', ')']))
        .map_or(text, |inner| inner.trim_start_matches("?:"));
    let parts: Vec<_> = inner.split('|').collect();
    let is_whole = |part: &&str| {
        let count = |marks: [char; 2]| part.matches(marks).count();
        count(['(', '[']) == count([')', ']'])
    };
    if parts.iter().all(is_whole) {
        parts
    } else {
        vec![text]
    }
}

fn for_a_whole_server(name: &str) -> String {
    let server = name.trim_end_matches('_');
    format!(
        "A plain name must be the whole name. For all of a server's tools, write \"{server}__.*\"."
    )
}
