//! Gives each argument to its parameter, by PowerShell's rules.

use super::signatures::{COMMON_SWITCHES, COMMON_VALUED, PARAMETER_ALIASES};
use super::values::{self, Value, Values};

/// An argument, with its value worked out.
#[derive(Clone)]
pub enum Given {
    Parameter(String, Option<Values>),
    Value(Values),
}

/// The parameters that a command takes.
#[derive(Clone, Copy, Default)]
pub struct Signature<'a> {
    /// In order. They can be named too.
    pub positional: &'a [&'a str],
    pub valued: &'a [&'a str],
    pub switches: &'a [&'a str],
}

#[derive(Default)]
pub struct Bound {
    /// By their whole names. A switch is `True` or `False`.
    pub parameters: Vec<(String, Values)>,
    /// What no parameter took.
    pub rest: Values,
    /// PowerShell would reject a parameter, or there is one that our table leaves out.
    pub has_unknown: bool,
}

impl Signature<'_> {
    /// The parameter that `given` names or abbreviates, and whether it is a switch.
    fn resolve(&self, given: &str) -> Option<(String, bool)> {
        let starts = |name: &str| {
            name.get(..given.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(given))
        };
        let alias = PARAMETER_ALIASES
            .iter()
            .find(|(alias, _)| alias.eq_ignore_ascii_case(given));
        let own = [
            (self.positional, false),
            (self.valued, false),
            (self.switches, true),
        ];
        let common = [(COMMON_VALUED, false), (COMMON_SWITCHES, true)];
        // A command's own parameters win over those that all commands have.
        [&own[..], &common[..]].into_iter().find_map(|lists| {
            let all = lists
                .iter()
                .flat_map(|(names, is_switch)| names.iter().map(|name| (*name, *is_switch)));
            let is_exact = |name: &str| {
                name.eq_ignore_ascii_case(given) || alias.is_some_and(|(_, full)| *full == name)
            };
            let mut candidates = all.clone().filter(|(name, _)| starts(name));
            match (
                all.clone().find(|(name, _)| is_exact(name)),
                candidates.next(),
                candidates.next(),
            ) {
                (Some(found), ..) | (None, Some(found), None) => {
                    Some(Some((found.0.to_owned(), found.1)))
                }
                (None, Some(_), Some(_)) => Some(None),
                (None, None, _) => None,
            }
        })?
    }

    pub fn bind(&self, arguments: &[Given]) -> Bound {
        let (mut bound, mut unnamed) = (Bound::default(), Vec::new());
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            let (name, attached) = match argument {
                Given::Value(value) => {
                    unnamed.push(value.clone());
                    continue;
                }
                Given::Parameter(name, _) if name == "-" => continue,
                Given::Parameter(name, attached) => (name, attached.clone()),
            };
            let resolved = self.resolve(name);
            bound.has_unknown |= resolved.is_none();
            let (name, is_switch) = resolved.unwrap_or_else(|| (name.clone(), false));
            let takes_next = attached.is_none() && !is_switch;
            let value =
                match arguments.next_if(|next| takes_next && matches!(next, Given::Value(_))) {
                    Some(Given::Value(value)) => value.clone(),
                    _ => attached.unwrap_or_else(|| values::of_truth(Some(true))),
                };
            bound.parameters.push((name, value));
        }
        let mut unnamed = unnamed.into_iter();
        for name in self.positional {
            let is_taken = bound.get(name).is_some()
                || (*name == "Path" && bound.get("LiteralPath").is_some());
            if !is_taken && let Some(value) = unnamed.next() {
                bound.parameters.push(((*name).to_owned(), value));
            }
        }
        bound.rest = unnamed.flatten().collect();
        bound
    }
}

impl Bound {
    pub fn get(&self, name: &str) -> Option<&[Value]> {
        let found = self
            .parameters
            .iter()
            .rfind(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|(_, value)| &value[..])
    }

    /// Whether a switch is surely or possibly on.
    pub fn has(&self, switch: &str) -> bool {
        self.get(switch)
            .is_some_and(|value| values::truth(value) != Some(false))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(values::text)
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.get(name).map(values::texts).unwrap_or_default()
    }

    /// As a person would write the arguments out in full.
    pub fn words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for (name, value) in &self.parameters {
            match &value[..] {
                [Value::Text(truth, _)] if truth == "True" => words.push(format!("-{name}")),
                [Value::Text(truth, _)] if truth == "False" => words.push(format!("-{name}:False")),
                _ => words.extend(
                    [format!("-{name}")]
                        .into_iter()
                        .chain(value.iter().map(Value::shown)),
                ),
            }
        }
        words.extend(self.rest.iter().map(Value::shown));
        words
    }
}
