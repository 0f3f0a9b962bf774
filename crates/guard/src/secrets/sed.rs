//! What a simple script for `sed` prints: `s`, `p` and `d`, each for all lines, some by number, or those that match.

use std::ops::RangeInclusive;

use regex_lite::Regex;

use super::filters::from_basic;

#[derive(Debug, Clone)]
pub struct Script {
    steps: Vec<(Lines, Action)>,
    /// `-n`
    is_quiet: bool,
}

#[derive(Debug, Clone)]
enum Lines {
    Numbered(RangeInclusive<usize>),
    Matching(Regex),
    NotMatching(Regex),
}

#[derive(Debug, Clone)]
enum Action {
    Print,
    Delete,
    Substitute {
        pattern: Regex,
        new: String,
        flags: String,
    },
}

impl Script {
    /// `None` if it does anything else.
    pub fn parse(scripts: &[String], is_extended: bool, is_quiet: bool) -> Option<Self> {
        let regex = |pattern: &str| {
            if is_extended {
                Regex::new(pattern).ok()
            } else {
                Regex::new(&from_basic(pattern)).ok()
            }
        };
        let step = |command: &str| {
            let (lines, action) = match command.strip_prefix('/') {
                Some(rest) => {
                    let (pattern, action) = rest.split_once('/')?;
                    match action.strip_prefix('!') {
                        Some(action) => (Lines::NotMatching(regex(pattern)?), action),
                        None => (Lines::Matching(regex(pattern)?), action),
                    }
                }
                None => {
                    let (range, action) = command.split_at(command.find(char::is_alphabetic)?);
                    (Lines::Numbered(numbers(range)?), action)
                }
            };
            let action = match action.trim() {
                "p" => Action::Print,
                "d" => Action::Delete,
                action => {
                    let rest = action.strip_prefix('s')?;
                    let parts: Vec<_> = rest.split(rest.chars().next()?).collect();
                    let ["", pattern, new, flags] = parts[..] else {
                        return None;
                    };
                    Action::Substitute {
                        pattern: regex(pattern)?,
                        new: replacement(new),
                        flags: flags.to_owned(),
                    }
                }
            };
            Some((lines, action))
        };
        let commands = scripts.iter().flat_map(|script| script.split(';'));
        let commands = commands
            .map(str::trim)
            .filter(|command| !command.is_empty());
        let steps = commands.map(step).collect::<Option<Vec<_>>>()?;
        (!steps.is_empty()).then_some(Self { steps, is_quiet })
    }

    pub fn result(&self, text: &str) -> Vec<String> {
        let mut printed = Vec::new();
        'lines: for (number, line) in (1..).zip(text.lines()) {
            let mut line = line.to_owned();
            for (lines, action) in &self.steps {
                let applies = match lines {
                    Lines::Numbered(range) => range.contains(&number),
                    Lines::Matching(regex) => regex.is_match(&line),
                    Lines::NotMatching(regex) => !regex.is_match(&line),
                };
                match action {
                    _ if !applies => {}
                    Action::Print => printed.push(line.clone()),
                    Action::Delete => continue 'lines,
                    Action::Substitute {
                        pattern,
                        new,
                        flags,
                    } if pattern.is_match(&line) => {
                        let most = usize::from(!flags.contains('g'));
                        line = pattern.replacen(&line, most, new).into_owned();
                        printed.extend(flags.contains('p').then(|| line.clone()));
                    }
                    Action::Substitute { .. } => {}
                }
            }
            printed.extend((!self.is_quiet).then_some(line));
        }
        printed
    }
}

/// `3`, `3,5` or `3,$`. With none, it is all lines.
fn numbers(range: &str) -> Option<RangeInclusive<usize>> {
    match range.trim().split_once(',').unwrap_or((range, range)) {
        ("", "") => Some(1..=usize::MAX),
        (first, "$") => Some(first.parse().ok()?..=usize::MAX),
        (first, last) => Some(first.parse().ok()?..=last.parse().ok()?),
    }
}

/// With `&` and `\1` as the regex library writes them.
fn replacement(new: &str) -> String {
    (1..10).fold(new.replace('&', "${0}"), |new, group| {
        new.replace(&format!("\\{group}"), &format!("${{{group}}}"))
    })
}
