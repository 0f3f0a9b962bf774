//! Carries a search out on the real files, or else describes what it may find.

use std::fs;
use std::path::Path;

use glob::MatchOptions;

use super::{Action, Expression, Search};
use crate::{Invocation, Place, hole, paths};

/// A search that meets more entries than this is described with holes.
const MAX_ENTRIES: usize = 30_000;

struct Entry<'a> {
    word: &'a str,
    path: &'a Path,
    kind: fs::FileType,
}

impl Search {
    /// For each action, the files that it may be given.
    pub(super) fn select(&self, call: &Invocation, start: &Path) -> Vec<Vec<String>> {
        let mut selected = vec![Vec::new(); self.actions.len()];
        for root in &self.roots {
            let path = call
                .directory
                .as_ref()
                .filter(|_| call.place == Place::Here)
                .map(|directory| paths::join(directory, root));
            let path =
                path.filter(|path| paths::normalize(path).starts_with(start) && path.exists());
            let found = path.and_then(|path| self.walk(root, &path));
            for (index, items) in selected.iter_mut().enumerate() {
                match &found {
                    Some(found) => items.extend(found[index].iter().cloned()),
                    None => items.extend(self.described(root, |_| true)),
                }
                // A file asked for by its exact name may be there by the time that the line runs.
                if found.as_ref().is_some_and(|found| found[index].is_empty())
                    && !self.names.is_empty()
                {
                    items.extend(self.described(root, |name| !name.contains(['*', '?', '['])));
                }
            }
        }
        selected
    }

    fn described(&self, root: &str, keep: impl Fn(&str) -> bool) -> Vec<String> {
        let below = if *self.depths.end() <= 1 {
            String::new()
        } else {
            format!("{}/", hole::ANY_DEPTH)
        };
        // Empty files and directories hold nothing.
        if self.only_empty {
            return Vec::new();
        }
        let any = ["*".to_owned()];
        let names = if self.names.is_empty() {
            &any[..]
        } else {
            &self.names
        }
        .iter()
        .filter(|name| keep(name));
        names
            .map(|name| {
                format!(
                    "{}/{below}{}",
                    root.trim_end_matches('/'),
                    paths::with_holes(name)
                )
            })
            .collect()
    }

    /// `None` if there is too much to look at.
    fn walk(&self, root: &str, path: &Path) -> Option<Vec<Vec<String>>> {
        let mut selected = vec![Vec::new(); self.actions.len()];
        let kind = if root.ends_with('/') {
            fs::metadata(path)
        } else {
            fs::symlink_metadata(path)
        }
        .ok()?
        .file_type();
        let mut pending = vec![(root.to_owned(), path.to_owned(), kind, 0)];
        let mut seen = 0;
        while let Some((word, path, kind, depth)) = pending.pop() {
            let mut pruned = false;
            if self.depths.contains(&depth) {
                self.evaluate(
                    &self.expression,
                    &Entry {
                        word: &word,
                        path: &path,
                        kind,
                    },
                    &mut pruned,
                    &mut selected,
                );
            }
            if kind.is_dir() && !pruned && depth < *self.depths.end() {
                for child in fs::read_dir(&path).into_iter().flatten().flatten() {
                    seen += 1;
                    let name = format!(
                        "{}/{}",
                        word.trim_end_matches('/'),
                        child.file_name().to_string_lossy()
                    );
                    pending.push((
                        name,
                        child.path(),
                        child.file_type().ok().filter(|_| seen <= MAX_ENTRIES)?,
                        depth + 1,
                    ));
                }
            }
        }
        selected.iter_mut().for_each(|items| items.sort());
        Some(selected)
    }

    /// `None` where the answer depends on something that is not looked at, such as a file's age.
    fn evaluate(
        &self,
        expression: &Expression,
        entry: &Entry,
        pruned: &mut bool,
        selected: &mut [Vec<String>],
    ) -> Option<bool> {
        let options = |case_sensitive| MatchOptions {
            case_sensitive,
            ..MatchOptions::new()
        };
        match expression {
            Expression::All(terms) | Expression::Any(terms) => {
                let decisive = matches!(expression, Expression::Any(_));
                let mut result = Some(!decisive);
                for term in terms {
                    // A doubtful `-prune` must not hide anything.
                    let mut doubtful = false;
                    match self.evaluate(
                        term,
                        entry,
                        if result.is_some() {
                            pruned
                        } else {
                            &mut doubtful
                        },
                        selected,
                    ) {
                        Some(value) if value == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Expression::Not(inner) => self
                .evaluate(inner, entry, pruned, selected)
                .map(|value| !value),
            Expression::Name(pattern, exact) => Some(pattern.matches_with(
                entry.word.trim_end_matches('/').rsplit('/').next()?,
                options(*exact),
            )),
            Expression::Path(pattern, exact) => {
                Some(pattern.matches_with(entry.word, options(*exact)))
            }
            Expression::Regex(regex) => Some(regex.is_match(entry.word)),
            Expression::Type(kinds) => Some(kinds.contains(if entry.kind.is_dir() {
                'd'
            } else if entry.kind.is_symlink() {
                'l'
            } else {
                'f'
            })),
            Expression::Empty if entry.kind.is_dir() => {
                Some(fs::read_dir(entry.path).ok()?.next().is_none())
            }
            Expression::Empty => Some(fs::symlink_metadata(entry.path).ok()?.len() == 0),
            Expression::Prune => {
                *pruned = true;
                Some(true)
            }
            Expression::Action(index) => {
                selected[*index].push(entry.word.to_owned());
                if matches!(self.actions[*index], Action::Run { batched: false, .. }) {
                    None
                } else {
                    Some(true)
                }
            }
            Expression::Constant(value) => *value,
        }
    }
}
