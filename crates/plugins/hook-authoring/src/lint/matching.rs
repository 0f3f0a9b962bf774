//! Whether a matcher can ever match.

use checkrein_hosts::HostEvent;
use checkrein_hosts::contract::Matches;

use crate::codes::{
    IF_NEVER_MATCHES, INVALID_REGEX, MATCHER_IGNORED, MATCHER_MATCHES_NOTHING, Severity,
};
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

/// Whether no call that `matcher` lets through can match the permission rule of an `if`.
pub(super) fn check_if(rule: &str, matcher: &str) -> Option<Finding> {
    let dialect = Dialect::ClaudeCode;
    let tool = rule.split('(').next().unwrap_or_default();
    let covered: &[&str] = match tool {
        "Agent" | "Task" => &["Agent", "Task"],
        _ => &[tool],
    };
    let mut later = rule
        .split(')')
        .skip(1)
        .map(|piece| piece.trim_start_matches([' ', '|', ',']));
    let is_a_rule = |text: &str| {
        dialect
            .tools()
            .any(|name| text.starts_with(&format!("{name}(")))
    };
    let is_excluded = |matcher: Matcher| !covered.iter().any(|name| matcher.matches(name));
    let (cause, fix) = if rule.is_empty()
        || tool.contains('*') && !tool.contains([' ', '.', '/'])
        || tool.starts_with("mcp__")
    {
        return None;
    } else if dialect.tools().all(|name| name != tool) {
        ("names no tool", "Write a rule such as Bash(git *).")
    } else if later.any(is_a_rule) {
        (
            "is more than one rule",
            "Give each rule a handler of its own.",
        )
    } else if Matcher::new(dialect, matcher).is_ok_and(is_excluded) {
        (
            "is for a tool that the matcher leaves out",
            "Make the two agree.",
        )
    } else {
        return None;
    };
    let finding = IF_NEVER_MATCHES.found(format!("{rule:?} {cause}"));
    Some(finding.fix(fix))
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
