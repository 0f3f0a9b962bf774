//! The values of variables, and the operations of `${...}`.

use super::Walker;
use super::scope::Scope;
use crate::syntax::{Index, Operation};
use crate::{Place, Selection, hole, paths, patterns};

/// Trimming tries every length, so a longer value is not worked out.
const MAX_TRIMMED_BYTES: usize = 1024;

impl Walker<'_> {
    /// `None` for a variable that nothing is known about.
    pub(super) fn lookup(&self, name: &str, scope: &Scope) -> Option<Vec<String>> {
        if let Some(variable) = scope.variables.get(name) {
            return Some(variable.values.to_vec());
        }
        let inherited = self
            .context
            .environment
            .get(name)
            .filter(|_| scope.place == Place::Here)
            .cloned();
        let value = match name {
            "@" | "*" => return Some(scope.parameters.to_vec()),
            "#" => scope.parameters.len().to_string(),
            "0" | "BASH_SOURCE" => scope.name.clone(),
            "?" | "$" | "!" | "_" | "RANDOM" | "OLDPWD" => hole::unknown(),
            "IFS" => " \t\n".to_owned(),
            "HOME" => paths::to_word(&self.context.home),
            "PWD" => scope
                .directory
                .as_deref()
                .map_or_else(hole::unknown, paths::to_word),
            "TMPDIR" | "TMP" | "TEMP" | "RUNNER_TEMP" => {
                inherited.unwrap_or_else(|| "/tmp".to_owned())
            }
            _ => match name.parse::<usize>() {
                Ok(position) => {
                    return Some(
                        scope
                            .parameters
                            .get(position.saturating_sub(1))
                            .cloned()
                            .into_iter()
                            .collect(),
                    );
                }
                Err(_) => inherited?,
            },
        };
        Some(vec![value])
    }

    pub(super) fn parameter(
        &mut self,
        name: &str,
        index: Index,
        operation: &Operation,
        scope: &mut Scope,
    ) -> Vec<String> {
        let known = self.lookup(name, scope).map(|values| match index {
            Index::At(_) if values.len() == 1 && hole::is_all_unknown(&values[0]) => values,
            Index::At(position) => vec![values.into_iter().nth(position).unwrap_or_default()],
            Index::From(position) => values.into_iter().skip(position).collect(),
        });
        let is_blank = known.iter().flatten().all(String::is_empty);
        let values = known.unwrap_or_else(|| vec![hole::unknown()]);
        match operation {
            Operation::None => values,
            Operation::Default { value, assign } => {
                let default = self.expand_text(value, scope);
                if is_blank && *assign {
                    scope.set(name, vec![default.clone()], Selection::Named);
                }
                if is_blank { vec![default] } else { values }
            }
            Operation::Alternative(value) => vec![
                Some(self.expand_text(value, scope))
                    .filter(|_| !is_blank)
                    .unwrap_or_default(),
            ],
            Operation::Trim {
                pattern,
                suffix,
                longest,
            } => {
                let pattern = self.expand_pattern(pattern, scope);
                values
                    .iter()
                    .map(|value| trim(value, &pattern, *suffix, *longest))
                    .collect()
            }
            Operation::Replace {
                pattern,
                replacement,
                all,
            } => {
                let (pattern, replacement) = (
                    self.expand_text(pattern, scope),
                    self.expand_text(replacement, scope),
                );
                let is_plain = !pattern.is_empty()
                    && !pattern.contains(['*', '?', '[', '#', '%'])
                    && hole::is_known(&pattern);
                let replace = |value: &String| {
                    if is_plain && value.len().max(replacement.len()) <= MAX_TRIMMED_BYTES {
                        value.replacen(&pattern, &replacement, if *all { usize::MAX } else { 1 })
                    } else {
                        hole::derived_from(value)
                    }
                };
                values.iter().map(replace).collect()
            }
            Operation::Case { upper } => values
                .iter()
                .map(|v| {
                    if *upper {
                        v.to_uppercase()
                    } else {
                        v.to_lowercase()
                    }
                })
                .collect(),
            Operation::Indirect => values
                .first()
                .and_then(|name| self.lookup(name, scope))
                .unwrap_or_else(|| vec![hole::unknown()]),
        }
    }
}

fn trim(value: &str, pattern: &str, suffix: bool, longest: bool) -> String {
    if value.len() > MAX_TRIMMED_BYTES
        || !hole::is_known(pattern)
        || pattern.matches('*').count() > 2
    {
        return hole::derived_from(value);
    }
    let pattern = patterns::compile(pattern);
    let mut cuts: Vec<_> = value
        .char_indices()
        .map(|(index, _)| index)
        .chain([value.len()])
        .collect();
    if suffix != longest {
        cuts.reverse();
    }
    let halves = cuts.into_iter().map(|cut| value.split_at(cut));
    let mut halves = halves.map(|(head, tail)| if suffix { (tail, head) } else { (head, tail) });
    halves
        .find(|(removed, _)| pattern.matches(removed))
        .map_or(value, |(_, kept)| kept)
        .to_owned()
}
