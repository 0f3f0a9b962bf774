//! Turns words into arguments: tilde, parameters, substitutions, splitting and patterns.

use glob::Pattern;

use super::scope::{Frame, Scope};
use super::{Walker, braces};
use crate::patterns::Matching;
use crate::syntax::{Part, Word};
use crate::{Cause, Channel, Place, Selection, hole, paths, patterns};

/// A stretch of an expanded word.
enum Piece {
    Quoted(String),
    /// Wildcards count.
    Bare(String),
    /// White space splits it, and wildcards count.
    Split(String),
    /// Between the elements of `"$@"`.
    Break,
}

#[derive(Default)]
struct Expansion {
    pieces: Vec<Piece>,
    selection: Selection,
}

#[derive(Default)]
struct Field {
    text: String,
    /// The byte ranges of `text` in which wildcards count.
    unquoted: Vec<std::ops::Range<usize>>,
    present: bool,
}

impl Field {
    fn push(&mut self, text: &str, quoted: bool) {
        let is_pattern = text.contains(['*', '?', '[', '(']);
        if !quoted && (is_pattern || !self.unquoted.is_empty()) {
            self.unquoted
                .push(self.text.len()..self.text.len() + text.len());
        }
        self.text.push_str(text);
        self.present |= quoted || !text.is_empty();
    }

    fn pattern(&self, escape: fn(&str) -> String) -> String {
        let (mut pattern, mut done) = (String::new(), 0);
        for range in &self.unquoted {
            pattern += &escape(&self.text[done..range.start]);
            pattern += &self.text[range.clone()];
            done = range.end;
        }
        pattern + &escape(&self.text[done..])
    }
}

impl Walker<'_> {
    pub(super) fn expand_words(
        &mut self,
        words: &[Word],
        scope: &mut Scope,
    ) -> (Vec<String>, Selection) {
        let mut arguments = Vec::new();
        let mut selection = Selection::Named;
        for word in words {
            let variants = braces::has_braces(word).then(|| braces::expand(word));
            if let Some(None) = variants {
                self.gap(Cause::TooMuchWork, scope);
            }
            for variant in variants
                .flatten()
                .as_deref()
                .unwrap_or(std::slice::from_ref(word))
            {
                let expansion = self.expansion(variant, scope);
                selection = selection.max(expansion.selection);
                for field in self.split(expansion.pieces, scope) {
                    if field.unquoted.is_empty() || field.text == "[" {
                        arguments.push(field.text);
                        continue;
                    }
                    selection = selection.max(Selection::Pattern);
                    let found =
                        self.matches(&field.pattern(patterns::escape), scope.matching, scope);
                    arguments.extend(if found.is_empty() {
                        vec![field.text]
                    } else {
                        found
                    });
                }
            }
        }
        (arguments, selection)
    }

    /// Expands without splitting or matching, as for an assignment.
    pub(super) fn expand_text(&mut self, word: &Word, scope: &mut Scope) -> String {
        self.expand_value(word, scope).0
    }

    pub(super) fn expand_value(&mut self, word: &Word, scope: &mut Scope) -> (String, Selection) {
        let expansion = self.expansion(word, scope);
        (unsplit(expansion.pieces).text, expansion.selection)
    }

    pub(super) fn expand_pattern(&mut self, word: &Word, scope: &mut Scope) -> String {
        unsplit(self.expansion(word, scope).pieces).pattern(Pattern::escape)
    }

    /// What the pattern finds. Nothing, where the files cannot be looked at.
    pub(super) fn matches(
        &mut self,
        pattern: &str,
        matching: Matching,
        scope: &Scope,
    ) -> Vec<String> {
        let directory = scope
            .directory
            .as_ref()
            .filter(|_| scope.place == Place::Here && hole::is_known(pattern));
        // Reading a directory costs about as much as expanding this much text.
        let cost = if pattern.contains("**") {
            1 << 20
        } else {
            4096
        };
        let Some(directory) = directory.filter(|_| self.spend(cost, scope)) else {
            return Vec::new();
        };
        let found = patterns::expand(pattern, directory, matching);
        self.spend(found.iter().map(|path| path.len() + 64).sum(), scope);
        found
    }

    fn split(&self, pieces: Vec<Piece>, scope: &Scope) -> Vec<Field> {
        let custom = scope
            .variables
            .get("IFS")
            .and_then(|variable| variable.values.first());
        let separators = custom.map_or(" \t\n", String::as_str);
        let mut fields = Vec::new();
        let mut field = Field::default();
        for piece in pieces {
            match piece {
                Piece::Quoted(text) => field.push(&text, true),
                Piece::Bare(text) => {
                    // zsh's `^name` is a pattern with no wildcard in it.
                    if scope.matching.extended && text.contains('^') {
                        field.unquoted.push(field.text.len()..field.text.len());
                    }
                    field.push(&text, false);
                }
                Piece::Break => fields.push(std::mem::take(&mut field)),
                Piece::Split(text) => {
                    for (index, stretch) in text
                        .split(|character| separators.contains(character))
                        .enumerate()
                    {
                        if index > 0 {
                            fields.push(std::mem::take(&mut field));
                        }
                        field.push(stretch, false);
                    }
                }
            }
        }
        fields.push(field);
        fields.retain(|field| field.present);
        fields
    }

    fn expansion(&mut self, word: &Word, scope: &mut Scope) -> Expansion {
        let mut expansion = Expansion::default();
        for (position, part) in word.iter().enumerate() {
            let values = match part {
                Part::Bare(text) => {
                    let (expanded, rest) = self.tilde(text, position == 0, word.len() == 1, scope);
                    expansion
                        .pieces
                        .extend(expanded.into_iter().map(Piece::Quoted));
                    expansion.pieces.push(Piece::Bare(rest.to_owned()));
                    continue;
                }
                Part::Quoted(text) => vec![text.clone()],
                Part::Parameter {
                    name,
                    index,
                    operation,
                    ..
                } => {
                    let selection = scope.variables.get(name).map(|variable| variable.selection);
                    expansion.selection = expansion.selection.max(selection.unwrap_or_default());
                    self.parameter(name, *index, operation, scope)
                }
                Part::Output { body, quoted } => {
                    if !quoted {
                        expansion.selection = Selection::Search;
                    }
                    let inner = Scope {
                        output: Channel::Captured,
                        ..scope.clone()
                    };
                    let output = self.subshell(body, &inner, &Frame::default()).output;
                    vec![output.text().trim_end_matches('\n').to_owned()]
                }
                Part::Process { body, readable } => {
                    let input = (!readable).then(crate::Stream::unknown);
                    self.commands += 1;
                    let name = format!("/dev/fd/{}", 63 + self.commands);
                    let mut inner = scope.clone();
                    if *readable {
                        inner.output = Channel::File(name.clone());
                    }
                    let output = self
                        .subshell(
                            body,
                            &inner,
                            &Frame {
                                input,
                                ..Frame::default()
                            },
                        )
                        .output;
                    self.files.insert(name.clone().into(), output);
                    vec![name]
                }
                Part::Opaque(substitutions) => {
                    vec![hole::derived_from(&self.expand_text(substitutions, scope))]
                }
            };
            let splits = matches!(
                part,
                Part::Parameter { quoted: false, .. } | Part::Output { quoted: false, .. }
            );
            for (index, value) in values.into_iter().enumerate() {
                if index > 0 {
                    expansion.pieces.push(Piece::Break);
                }
                let value = if self.spend(value.len() + 16, scope) {
                    value
                } else {
                    hole::unknown()
                };
                expansion.pieces.push(if splits {
                    Piece::Split(value)
                } else {
                    Piece::Quoted(value)
                });
            }
        }
        expansion
    }

    /// Splits off a leading `~`, `~user` or `name=~`, expanded.
    fn tilde<'t>(
        &self,
        text: &'t str,
        starts_word: bool,
        ends_word: bool,
        scope: &Scope,
    ) -> (Option<String>, &'t str) {
        let start = match text.split_once("=~") {
            Some((name, _))
                if !name.is_empty()
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') =>
            {
                name.len() + 1
            }
            _ => 0,
        };
        let Some(after) = text[start..].strip_prefix('~').filter(|_| starts_word) else {
            return (None, text);
        };
        let Some(end) = after.find(['/', ':']).or(ends_word.then_some(after.len())) else {
            return (None, text);
        };
        let first = |name| {
            self.lookup(name, scope)
                .and_then(|values| values.into_iter().next())
                .unwrap_or_else(hole::unknown)
        };
        let directory = match &after[..end] {
            "" => first("HOME"),
            "+" => first("PWD"),
            "-" => first("OLDPWD"),
            "root" => "/root".to_owned(),
            user if user.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                paths::to_word(&self.context.home.with_file_name(user))
            }
            _ => return (None, text),
        };
        (
            Some(format!("{}{directory}", &text[..start])),
            &after[end..],
        )
    }
}

fn unsplit(pieces: Vec<Piece>) -> Field {
    let mut field = Field::default();
    for piece in pieces {
        match piece {
            Piece::Quoted(text) => field.push(&text, true),
            Piece::Bare(text) | Piece::Split(text) => field.push(&text, false),
            Piece::Break => field.push(" ", true),
        }
    }
    field
}
