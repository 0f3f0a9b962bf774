//! What a rule's match has captured, and the `{{name}}` that stands for it in a text.

use std::collections::BTreeMap;

use checkrein_base::secrets;
use checkrein_runtime::Result;

use super::values::Pattern;

/// What every rule can name. Each is empty where the event has no such thing.
pub const BUILT_IN: &[&str] = &[
    "tool", "path", "command", "prompt", "agent", "skill", "arguments", "lastMessage", "branch",
];
/// What a `file` condition adds.
pub const OF_FILES: [&str; 3] = ["file", "count", "list"];

#[derive(Debug, Clone, Default)]
pub struct Captures(pub BTreeMap<String, String>);

impl Captures {
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.to_owned(), value.into());
    }

    /// Whether `pattern` matches `text`. If so, its groups are kept, by name and by number.
    pub fn take(&mut self, pattern: &Pattern, text: &str) -> Result<bool> {
        let regex = pattern.regex()?;
        let Some(found) = regex.captures(text) else {
            return Ok(false);
        };
        for (number, name) in regex.capture_names().enumerate().skip(1) {
            let group = found.get(number).map_or("", |group| group.as_str());
            self.set(&number.to_string(), group);
            name.into_iter().for_each(|name| self.set(name, group));
        }
        Ok(true)
    }

    /// The same for a file's text. It is masked whole, since a group could part a secret from its label.
    pub fn take_masked(&mut self, pattern: &Pattern, text: &str) -> Result<bool> {
        let regex = pattern.regex()?;
        let is_match = regex.is_match(text);
        if is_match && regex.captures_len() > 1 {
            self.take(pattern, &secrets::mask(text))?;
        }
        Ok(is_match)
    }

    /// `template` with each capture put in through `escape`. What is put in is not searched again.
    pub fn fill(&self, template: &str, escape: impl Fn(&str) -> String) -> String {
        let piece = |piece| match piece {
            Piece::Text(text) => text.to_owned(),
            Piece::Name(name, offset) => {
                let value = self.0.get(name).map_or("", String::as_str);
                match (offset, value.parse::<i64>()) {
                    (Some(offset), Ok(number)) => number.saturating_add(offset).to_string(),
                    _ => escape(value),
                }
            }
        };
        pieces(template).into_iter().map(piece).collect()
    }
}

/// The names that `template` uses.
pub fn names(template: &str) -> impl Iterator<Item = &str> {
    pieces(template)
        .into_iter()
        .filter_map(|piece| match piece {
            Piece::Name(name, _) => Some(name),
            Piece::Text(_) => None,
        })
}

enum Piece<'a> {
    Text(&'a str),
    /// `{{phase}}`, or with an offset, `{{phase-1}}`.
    Name(&'a str, Option<i64>),
}

/// Braces around anything but a name, as in `{{.State}}`, are text.
fn pieces(template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once("{{") {
        pieces.push(Piece::Text(before));
        let named = after
            .split_once("}}")
            .and_then(|(inside, tail)| Some((name(inside)?, tail)));
        let (piece, tail) = named.unwrap_or((Piece::Text("{{"), after));
        pieces.push(piece);
        rest = tail;
    }
    pieces.push(Piece::Text(rest));
    pieces
}

fn name(inside: &str) -> Option<Piece<'_>> {
    let inside = inside.trim();
    let with_offset = inside
        .rfind(['+', '-'])
        .and_then(|sign| Some((&inside[..sign], Some(inside[sign..].parse().ok()?))));
    let (name, offset) = with_offset.unwrap_or((inside, None));
    let is_name = name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || "_.-".contains(character));
    is_name.then_some(Piece::Name(name, offset))
}
