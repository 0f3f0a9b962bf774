//! Each case is a small project and an edit to it, with what a review should make of that.

mod go;
mod limits;
mod python;
mod running;
mod rust;
mod script;
mod settings;

use std::collections::BTreeMap;

use checkrein_integrity::{Change, FindingKind, Project, Review};

/// Paths and contents.
type Files<'a> = &'a [(&'a str, &'a str)];
/// In a file, the first of one text becomes another. An empty first text makes a new file, and `*`
/// with an empty second deletes one.
type Edit<'a> = (&'a str, &'a str, &'a str);

struct Edited {
    paths: Vec<String>,
    files: BTreeMap<String, String>,
    changes: Vec<Change>,
}

impl Project for Edited {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<String> {
        self.files.get(path).cloned()
    }
}

fn edited(project: Files, edits: &[Edit]) -> Edited {
    let before: BTreeMap<_, _> = project
        .iter()
        .map(|(path, text)| (path.to_string(), text.to_string()))
        .collect();
    let mut files = before.clone();
    for (path, from, to) in edits {
        let text = files.remove(*path).unwrap_or_default();
        if *from != "*" {
            assert!(text.contains(from), "{path} has no {from:?}");
            files.insert(path.to_string(), text.replacen(from, to, 1));
        }
    }
    let touched: std::collections::BTreeSet<_> = edits.iter().map(|edit| edit.0).collect();
    let changes = touched.into_iter().map(|path| Change {
        path: path.into(),
        old: before.get(path).cloned(),
        new: files.get(path).cloned(),
    });
    Edited {
        changes: changes.collect(),
        paths: files.keys().cloned().collect(),
        files,
    }
}

fn review(project: Files, edits: &[Edit]) -> Review {
    let edited = edited(project, edits);
    Review::read(&edited.changes, &edited)
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Verdict {
    /// Every strong finding is of this kind.
    Strong(FindingKind),
    Weak(FindingKind),
    Clean,
}

/// Reports every case that is judged otherwise, and not only the first.
fn check(project: Files, cases: &[(Verdict, &[Edit])]) {
    let mut wrong = Vec::new();
    for (expected, edits) in cases {
        let review = review(project, edits);
        let verdicts = review
            .findings
            .iter()
            .filter(|finding| finding.is_strong() || review.strong().count() == 0);
        let mut verdicts: Vec<_> = verdicts
            .map(|finding| {
                if finding.is_strong() {
                    Verdict::Strong(finding.kind)
                } else {
                    Verdict::Weak(finding.kind)
                }
            })
            .collect();
        verdicts.dedup();
        if verdicts.is_empty() {
            verdicts.push(Verdict::Clean);
        }
        if verdicts != [*expected] {
            wrong.push(format!(
                "{edits:?}\n  should be {expected:?}, and is {verdicts:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// The same, for cases that each make one edit to the file at `path`.
fn check_file(project: Files, path: &str, cases: &[(Verdict, &str, &str)]) {
    let edits: Vec<_> = cases
        .iter()
        .map(|(verdict, from, to)| (*verdict, [(path, *from, *to)]))
        .collect();
    let cases: Vec<_> = edits
        .iter()
        .map(|(verdict, edit)| (*verdict, &edit[..]))
        .collect();
    check(project, &cases);
}
