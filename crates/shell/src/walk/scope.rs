//! What one shell process remembers.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::patterns::Matching;
use crate::syntax::Statement;
use crate::{Channel, Place, Script, Selection, Stream, hole};

const MAX_CHOICES: usize = 4;

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: Rc<BTreeMap<String, Variable>>,
    pub functions: Rc<BTreeMap<String, Rc<Statement>>>,
    pub aliases: Rc<BTreeMap<String, String>>,
    /// `$0`
    pub name: String,
    /// `$1` and on.
    pub parameters: Rc<Vec<String>>,
    pub directory: Option<PathBuf>,
    /// Where the shell still is if a `cd` to a missing directory failed, and nothing stopped at that.
    pub directory_if_cd_fails: Option<PathBuf>,
    /// The same, while it is not yet clear whether anything stops.
    pub directory_before_doubtful_cd: Option<PathBuf>,
    pub directory_stack: Vec<Option<PathBuf>>,
    pub traps: Vec<String>,
    pub errexit: bool,
    pub pipefail: bool,
    pub matching: Matching,
    /// The shell may have ended already, with success.
    pub may_have_ended: bool,
    pub piped: bool,
    pub input_from: Channel,
    pub output: Channel,
    pub place: Place,
    pub via: Vec<String>,
    /// How the arguments of the program that started this shell were chosen.
    pub selection: Selection,
    pub script: Option<Script>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Variable {
    pub values: Rc<[String]>,
    pub exported: bool,
    pub selection: Selection,
    /// After branches that disagree, the few values that it may have. `values` then stands for them all.
    pub choices: Vec<String>,
}

/// What a command gets from the commands around it.
#[derive(Clone, Default)]
pub struct Frame {
    pub input: Option<Stream>,
    /// The line succeeds only if this command does.
    pub decisive: bool,
    /// The line succeeds only if this shell does, and nothing around the command suspends `set -e`.
    pub shell_decisive: bool,
    /// In a pipeline or in the background.
    pub parallel: bool,
}

impl Frame {
    /// For a command whose failure the line survives.
    pub fn indecisive(&self) -> Self {
        Self {
            decisive: false,
            shell_decisive: false,
            ..self.clone()
        }
    }
}

impl Scope {
    pub fn set(&mut self, name: &str, values: Vec<String>, selection: Selection) {
        let variable = Rc::make_mut(&mut self.variables)
            .entry(name.to_owned())
            .or_default();
        variable.values = values.into();
        variable.selection = selection;
        variable.choices.clear();
    }

    pub fn export(&mut self, name: &str, value: String) {
        let variable = Variable {
            values: [value].into(),
            exported: true,
            ..Variable::default()
        };
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), variable);
    }

    pub fn exported(&self) -> Vec<(String, String)> {
        let exported = self
            .variables
            .iter()
            .filter(|(_, variable)| variable.exported);
        exported
            .map(|(name, variable)| {
                (
                    name.clone(),
                    variable.values.first().cloned().unwrap_or_default(),
                )
            })
            .collect()
    }

    /// Takes in another way that the script may have gone. A variable that the two disagree on becomes unknown.
    pub fn merge(&mut self, other: &Self) {
        self.may_have_ended |= other.may_have_ended;
        if Rc::ptr_eq(&self.variables, &other.variables) {
            return;
        }
        for (name, theirs) in other.variables.iter() {
            let is_blank = |variable: &Variable| variable.values.iter().all(String::is_empty);
            match self.variables.get(name) {
                Some(ours) if ours == theirs || is_blank(theirs) => {}
                Some(ours) if !is_blank(ours) => {
                    let possible = |variable: &Variable| {
                        if variable.choices.is_empty() {
                            variable.values.to_vec()
                        } else {
                            variable.choices.clone()
                        }
                    };
                    let mut both = [possible(ours), possible(theirs)].concat();
                    both.sort();
                    both.dedup();
                    self.set(
                        name,
                        vec![generalize(&both)],
                        ours.selection.max(theirs.selection),
                    );
                    if both.len() <= MAX_CHOICES {
                        Rc::make_mut(&mut self.variables)
                            .entry(name.clone())
                            .or_default()
                            .choices = both;
                    }
                }
                _ => drop(Rc::make_mut(&mut self.variables).insert(name.clone(), theirs.clone())),
            }
        }
    }
}

/// One text that stands for all: their common start and end, with a hole between.
pub fn generalize(texts: &[String]) -> String {
    let Some(first) = texts.first() else {
        return String::new();
    };
    if texts.iter().all(|text| text == first) {
        return first.clone();
    }
    fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b)
            .take_while(|(x, y)| x == y)
            .map(|(x, _)| x.len_utf8())
            .sum()
    }
    let start = texts
        .iter()
        .map(|text| shared(first.chars(), text.chars()))
        .min()
        .unwrap_or(0);
    let end = texts
        .iter()
        .map(|text| shared(first[start..].chars().rev(), text[start..].chars().rev()))
        .min()
        .unwrap_or(0);
    let crosses_directories = start > 0
        && texts
            .iter()
            .any(|text| text[start..text.len() - end].contains('/'));
    let middle = match first[..start].rfind('/') {
        Some(slash) if crosses_directories => format!("{}{}/", &first[..=slash], hole::ANY_DEPTH),
        _ => first[..start].to_owned(),
    };
    let origin = texts
        .iter()
        .map(|text| hole::derived_from(text))
        .max()
        .unwrap_or_default();
    format!("{middle}{origin}{}", &first[first.len() - end..])
}
