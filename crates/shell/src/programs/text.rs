//! Programs that turn known text into known text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex_lite::{Regex, RegexBuilder};

use crate::{MAX_COMMAND_BYTES, MAX_SCRIPT_BYTES, Options, hole};

pub fn echo(arguments: &[String]) -> String {
    let is_option = |word: &&String| {
        word.len() > 1 && word.starts_with('-') && word[1..].chars().all(|c| "neE".contains(c))
    };
    let (options, words) = arguments.split_at(arguments.iter().take_while(is_option).count());
    let has = |letter| options.iter().any(|option| option.contains(letter));
    let text = if has('e') {
        unescape(&words.join(" "))
    } else {
        words.join(" ")
    };
    text + if has('n') { "" } else { "\n" }
}

pub fn printf(arguments: &[String]) -> String {
    let arguments = arguments
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(arguments);
    let Some((format, mut values)) = arguments.split_first() else {
        return String::new();
    };
    let format = unescape(format);
    let mut text = String::new();
    loop {
        let remaining = values.len();
        let mut characters = format.chars();
        while let Some(character) = characters.next() {
            if character != '%' {
                text.push(character);
                continue;
            }
            let conversion = characters.find(|c| c.is_ascii_alphabetic() || *c == '%');
            if conversion == Some('%') {
                text.push('%');
            } else if let Some((value, rest)) = values.split_first() {
                text += &if conversion == Some('b') {
                    unescape(value)
                } else {
                    value.clone()
                };
                values = rest;
            }
        }
        if text.len() > MAX_COMMAND_BYTES {
            return hole::ENCODED.to_string();
        }
        if values.is_empty() || values.len() == remaining {
            return text;
        }
    }
}

fn unescape(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let number = |skip: usize, radix: u32, most: usize| {
            let digits = after[skip..]
                .chars()
                .take(most)
                .take_while(|c| c.is_digit(radix))
                .count();
            Some((
                char::from_u32(u32::from_str_radix(&after[skip..skip + digits], radix).ok()?)?,
                skip + digits,
            ))
        };
        let (character, length) = match after.chars().next() {
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('r') => Some(('\r', 1)),
            Some('\\') => Some(('\\', 1)),
            Some('x') => number(1, 16, 2),
            Some('u') => number(1, 16, 4),
            Some('0') => number(0, 8, 4),
            _ => number(0, 8, 3),
        }
        .unwrap_or(('\\', 0));
        plain.push(character);
        rest = &after[length..];
    }
    plain + rest
}

/// `None` where the result is not worked out.
pub fn filter(program: &str, arguments: &[String], input: &str) -> Option<String> {
    let options = Options::parse(arguments, &["-e", "-w"]);
    if hole::is_all_unknown(input) {
        return None;
    }
    let packed = || {
        input
            .chars()
            .filter(|c| !c.is_whitespace() && *c != '=')
            .collect::<String>()
    };
    let lossy = |bytes: Vec<u8>| String::from_utf8(bytes).ok();
    match (program, options.operands.as_slice()) {
        ("base64", _) if options.has(&["-d", "-D", "--decode"]) => {
            lossy(STANDARD_NO_PAD.decode(packed()).ok()?)
        }
        ("xxd", _) if options.has(&["-r"]) && options.has(&["-p"]) => {
            let digits = packed();
            let byte = |index| u8::from_str_radix(digits.get(index..index + 2)?, 16).ok();
            lossy(
                (0..digits.len())
                    .step_by(2)
                    .map(byte)
                    .collect::<Option<_>>()?,
            )
        }
        ("rev", _) => Some(
            input
                .lines()
                .map(|line| line.chars().rev().collect::<String>() + "\n")
                .collect(),
        ),
        _ if input.len() as u64 > 16 * MAX_SCRIPT_BYTES => None,
        ("tr", [set]) if options.has(&["-d"]) => Some(input.replace(&characters(set)?[..], "")),
        ("tr", [from, to]) if options.flags.is_empty() => {
            let (from, to) = (characters(from)?, characters(to)?);
            let translate = |c| {
                from.iter()
                    .position(|&f| f == c)
                    .and_then(|index| to.get(index).or(to.last()).copied())
                    .unwrap_or(c)
            };
            Some(input.chars().map(translate).collect())
        }
        ("grep" | "egrep", [pattern])
            if options
                .flags
                .iter()
                .all(|(name, _)| ["-v", "-i", "-E", "-F", "-z"].contains(&name.as_str())) =>
        {
            let pattern = if options.has(&["-F"]) {
                regex_lite::escape(pattern)
            } else {
                pattern.replace("\\|", "|")
            };
            let regex = regex(&pattern, options.has(&["-i"]))?;
            let kept = input.lines().filter(|line| {
                !hole::is_known(line) || regex.is_match(line) != options.has(&["-v"])
            });
            Some(kept.map(|line| format!("{line}\n")).collect())
        }
        ("sed", [script]) if options.flags.is_empty() => substitute(script, input),
        _ => None,
    }
}

pub fn regex(pattern: &str, ignore_case: bool) -> Option<Regex> {
    RegexBuilder::new(pattern)
        .case_insensitive(ignore_case)
        .size_limit(1 << 16)
        .build()
        .ok()
        .filter(|_| hole::is_known(pattern))
}

/// One `s` command without groups or back-references.
fn substitute(script: &str, input: &str) -> Option<String> {
    let delimiter = script
        .strip_prefix('s')?
        .chars()
        .next()
        .filter(|_| script.len() < 200)?;
    let [_, pattern, replacement, flags @ ("" | "g")] =
        script.split(delimiter).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    if pattern.contains(['(', '+', '?', '{', '|'])
        || replacement.contains(['\\', '&'])
        || input.len() as u64 > MAX_SCRIPT_BYTES
    {
        return None;
    }
    let regex = regex(pattern, false)?;
    let edit = |line| {
        regex
            .replacen(
                line,
                usize::from(flags.is_empty()),
                regex_lite::NoExpand(replacement),
            )
            .into_owned()
            + "\n"
    };
    Some(input.lines().map(edit).collect())
}

/// The characters of one of `tr`'s sets, if it has no classes.
fn characters(set: &str) -> Option<Vec<char>> {
    let written: Vec<_> = unescape(set).chars().collect();
    let mut all = Vec::new();
    let mut rest =
        Some(&written[..]).filter(|_| set.is_ascii() && set.len() < 200 && !set.contains("[:"))?;
    loop {
        rest = match rest {
            [from, '-', to, rest @ ..] => {
                all.extend((*from..=*to).take(256));
                rest
            }
            [single, rest @ ..] => {
                all.push(*single);
                rest
            }
            [] => return Some(all),
        };
    }
}
