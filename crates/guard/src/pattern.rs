//! The small language in which a rule names a command: `docker|podman volume rm|prune !--filter`.
//!
//! The first word names the program. Each later one is an operand, in order; `...` for any operands; an option that
//! must be there; or `!` and an option or a word that must not. `|` separates alternatives, and `*` is any text.

use checkrein_base::globs::wildcard;

/// How many of a program's first letters a [`Table`] goes by.
const KEY_LETTERS: usize = 4;
const KEYS: usize = 509;

/// Many patterns. Every command is held against hundreds, so the compiler works out which programs a table may name.
pub struct Table {
    pub patterns: &'static [&'static str],
    may_name: [bool; KEYS],
}

impl Table {
    pub const fn new(patterns: &'static [&'static str]) -> Self {
        let (mut may_name, mut row) = ([false; KEYS], 0);
        while row < patterns.len() {
            let (pattern, mut at) = (patterns[row].as_bytes(), 0);
            while at < pattern.len() && pattern[at] != b' ' {
                if at == 0 || pattern[at - 1] == b'|' {
                    let key = key(pattern.split_at(at).1).expect("no name starts with a wildcard");
                    may_name[key] = true;
                }
                at += 1;
            }
            row += 1;
        }
        Self { patterns, may_name }
    }

    pub fn matches(&self, program: &str, arguments: &[String]) -> bool {
        key(program.as_bytes()).is_some_and(|key| self.may_name[key])
            && self
                .patterns
                .iter()
                .any(|pattern| matches(pattern, program, arguments))
    }
}

/// A hash of the first letters of the name that `text` starts with. `None` if a wildcard is among them.
const fn key(text: &[u8]) -> Option<usize> {
    let (mut hash, mut at) = (0, 0);
    while at < KEY_LETTERS && at < text.len() && text[at] != b' ' && text[at] != b'|' {
        if text[at] == b'*' {
            return None;
        }
        hash = hash * 31 + text[at].to_ascii_lowercase() as usize;
        at += 1;
    }
    Some(hash % KEYS)
}

fn either(alternatives: &str, text: &str) -> bool {
    alternatives
        .split('|')
        .any(|pattern| wildcard(pattern, text))
}

pub fn matches(pattern: &str, program: &str, arguments: &[String]) -> bool {
    let (programs, rest) = pattern.split_at(
        pattern
            .bytes()
            .position(|byte| byte == b' ')
            .unwrap_or(pattern.len()),
    );
    if !names_program(programs, program) {
        return false;
    }
    let words = rest.split_ascii_whitespace();
    let has = |options: &str| {
        options
            .split('|')
            .any(|option| (0..arguments.len()).any(|index| gives(&arguments[index..], option)))
    };
    let (options, operands): (Vec<_>, Vec<_>) =
        words.partition(|word| word.starts_with('-') || word.starts_with('!'));
    options.iter().all(|option| {
        option
            .strip_prefix('!')
            .map_or_else(|| has(option), |forbidden| !has(forbidden))
    }) && in_order(&operands, arguments)
}

fn names_program(alternatives: &str, program: &str) -> bool {
    alternatives
        .split('|')
        .any(|name| wildcard(name.rsplit('/').next().unwrap_or(name), program))
}

/// Whether the first of the arguments is the option. `-X=GET` is also `-X GET` and `-XGET`.
fn gives(arguments: &[String], option: &str) -> bool {
    let given = &arguments[0];
    if !option.starts_with('-') {
        return wildcard(option, given);
    }
    if let Some((name, wanted)) = option.split_once('=') {
        let value = match given.strip_prefix(name) {
            Some("") => arguments.get(1).map(String::as_str),
            Some(rest) => rest.strip_prefix('=').or((name.len() == 2).then_some(rest)),
            None => None,
        };
        return value.is_some_and(|value| wildcard(wanted, value));
    }
    match (given.split_once('='), option.as_bytes()) {
        (Some((name, value)), _) => name == option && value != "false",
        // A letter in a cluster such as `-af`.
        (None, &[b'-', letter]) => {
            given.len() <= 5
                && given.starts_with('-')
                && !given.starts_with("--")
                && given.contains(char::from(letter))
        }
        (None, _) => given == option,
    }
}

/// Without knowing a program's options, the word after one may be its value or an operand. Both readings are tried.
fn in_order(wanted: &[&str], arguments: &[String]) -> bool {
    // Whether the arguments so far can match the first so many of `wanted`.
    let mut reached = vec![false; wanted.len() + 1];
    reached[0] = true;
    let mut may_be_value = false;
    for argument in arguments {
        if argument.starts_with('-') {
            may_be_value = !argument.contains('=');
            continue;
        }
        let mut next = if may_be_value {
            reached.clone()
        } else {
            vec![false; reached.len()]
        };
        next[wanted.len()] = reached[wanted.len()];
        for (index, word) in wanted.iter().enumerate() {
            if reached[index] && *word == "..." {
                (next[index], reached[index + 1]) = (true, true);
            } else if reached[index] && either(word, argument) {
                next[index + 1] = true;
            }
        }
        next[wanted.len()] |= reached[wanted.len()];
        (reached, may_be_value) = (next, false);
    }
    reached[wanted.len()] || (wanted.last() == Some(&"...") && reached[wanted.len() - 1])
}
