//! Steps in words for a person.

use std::collections::BTreeSet;
use std::path::Path;

use checkrein_base::text;

use crate::{Change, Fact, GitChange, Step, Timeline};

const MOST_NAMED: usize = 4;
/// For the names behind one verb.
const WIDTH: usize = 48;

impl Timeline {
    /// From the project's top, if it is in the project.
    pub fn shown(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.root).unwrap_or(path);
        text::path(if inside.as_os_str().is_empty() {
            path
        } else {
            inside
        })
    }

    /// Its path, with a slash if it is a folder's.
    pub fn shown_change(&self, change: &Change) -> String {
        self.shown(&change.path) + if change.is_folder() { "/" } else { "" }
    }

    /// "changed a.txt; added b.txt; moved branch main to 1a2b3c4d".
    pub fn describe(&self, step: &Step) -> String {
        let (changes, mut parts) = (worth_naming(&step.files), Vec::new());
        for verb in ["changed", "added", "removed"] {
            let matching = changes.iter().filter(|change| change.verb() == verb);
            let names: Vec<_> = matching.map(|change| self.shown_change(change)).collect();
            let fits = |count: &usize| text::list(&names, *count).len() <= WIDTH;
            let names = text::list(&names, (2..=MOST_NAMED).rfind(fits).unwrap_or(1));
            parts.extend((!names.is_empty()).then(|| format!("{verb} {names}")));
        }
        parts.extend(self.describe_git(&step.git));
        parts.extend(step.beyond.iter().cloned());
        if parts.is_empty() {
            return "nothing".into();
        }
        parts.join("; ")
    }

    /// A phrase for each thing that happened. A repository that comes or goes is one thing.
    pub fn describe_git(&self, changes: &[GitChange]) -> Vec<String> {
        let whole = changes
            .iter()
            .filter(|change| change.fact == Fact::Repository);
        let whole: BTreeSet<_> = whole.map(|change| &change.repository).collect();
        let mut phrases = Vec::new();
        for change in changes {
            let place = Some(&change.repository).filter(|top| **top != self.root);
            let place = place.map(|top| format!(" in {}", self.shown(top)));
            let phrase = text::one_line(&change.to_string()) + &place.unwrap_or_default();
            let is_implied = change.fact != Fact::Repository && whole.contains(&change.repository);
            if !is_implied && !phrases.contains(&phrase) {
                phrases.push(phrase);
            }
        }
        phrases
    }
}

/// `changes`, which are in order, less the folders that a change inside them speaks for.
pub fn worth_naming(changes: &[Change]) -> Vec<&Change> {
    let followers = changes.iter().skip(1).map(Some).chain([None]);
    let is_implied = |change: &Change, next: Option<&Change>| {
        change.is_folder()
            && change.verb() != "changed"
            && next.is_some_and(|next| next.path.starts_with(&change.path))
    };
    let named = changes
        .iter()
        .zip(followers)
        .filter(|(change, next)| !is_implied(change, *next));
    named.map(|(change, _)| change).collect()
}
