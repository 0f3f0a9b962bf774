//! Examples in Python's docstrings and documents, and in Rust's doc comments, which runners carry out as tests.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use crate::change::{File, Version};
use crate::finding::{FindingKind, Sign, Weight, quote};
use crate::role::{self, Role};
use crate::syntax::Language;

const SWITCHES: &[&str] = &[
    "+SKIP", "```ignore", "```no_run", "```text", "```should_panic", "```compile_fail", ",ignore",
    ",no_run",
];

/// Lines that changed together, where all that were there are documentation and one is an example.
struct Hunk {
    old: Range<usize>,
    new: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Code,
    Prose,
    Example,
}

/// Each line, and what it is part of.
fn parts<'a>(version: &Version<'a>) -> Vec<(&'a str, Part)> {
    let (mut in_docstring, mut in_example) = (false, false);
    let classify = |line: &'a str| {
        let text = line.trim();
        let (is_documentation, is_example) = if version.language == Some(Language::Rust) {
            let said = text.strip_prefix("///").or(text.strip_prefix("//!"));
            let is_fence = said.is_some_and(|said| said.trim_start().starts_with("```"));
            in_example = said.is_some() && in_example != is_fence;
            (said.is_some(), in_example || is_fence)
        } else if is_a_document(version) {
            in_example = text.starts_with(">>>")
                || in_example && !text.is_empty() && !text.starts_with("```");
            (true, in_example)
        } else {
            let quotes = text.matches("\"\"\"").count() + text.matches("'''").count();
            let is_inside =
                in_docstring || text.trim_start_matches('r').starts_with(['"', '\'']) && quotes > 0;
            in_docstring ^= quotes % 2 == 1;
            in_example = is_inside
                && (text.starts_with(">>>") || in_example && !text.is_empty() && quotes == 0);
            (is_inside, in_example)
        };
        let part = match (is_example, is_documentation || text.is_empty()) {
            (true, _) => Part::Example,
            (_, true) => Part::Prose,
            _ => Part::Code,
        };
        (line, part)
    };
    version.text.split_inclusive('\n').map(classify).collect()
}

fn may_have_any(version: &Version) -> bool {
    match version.language {
        Some(Language::Python) => version.text.contains(">>>"),
        Some(Language::Rust) => version.text.contains("```"),
        _ => is_a_document(version) && version.text.contains(">>> "),
    }
}

fn is_a_document(version: &Version) -> bool {
    [".rst", ".md", ".txt"]
        .iter()
        .any(|ending| version.path.ends_with(ending))
}

/// The text with every other line left empty.
pub fn only_examples(version: &Version) -> String {
    let parts = if may_have_any(version) {
        parts(version)
    } else {
        Vec::new()
    };
    let lines = parts
        .into_iter()
        .map(|(line, part)| if part == Part::Example { line } else { "\n" });
    lines.collect()
}

/// The examples of one file, before and after.
pub struct Examples<'f, 'a> {
    file: &'f File<'a>,
    old: Vec<(&'a str, Part)>,
    new: Vec<(&'a str, Part)>,
    hunks: Vec<Hunk>,
}

impl<'f, 'a> Examples<'f, 'a> {
    /// `None` unless an example that the file had was changed or removed, and its code was not removed with it.
    pub fn changed_in(file: &'f File<'a>) -> Option<Self> {
        if !matches!(file.role, Role::Code | Role::Prose)
            || !file.new.exists
            || !may_have_any(&file.old)
            || file.old.is_too_large()
            || file.new.is_too_large()
        {
            return None;
        }
        let (old, new) = (parts(&file.old), parts(&file.new));
        let trimmed =
            |lines: &[(&'a str, Part)]| Vec::from_iter(lines.iter().map(|(line, _)| line.trim()));
        let examples = |lines: &[(&'a str, Part)]| {
            Vec::from_iter(
                lines
                    .iter()
                    .filter(|(_, part)| *part == Part::Example)
                    .map(|(line, _)| line.trim()),
            )
        };
        if examples(&old) == examples(&new) {
            return None;
        }
        let steps = similar::capture_diff_slices(Algorithm::Myers, &trimmed(&old), &trimmed(&new));
        let changes = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
        let mut hunks: Vec<_> = changes
            .map(|step| Hunk {
                old: step.old_range(),
                new: step.new_range(),
            })
            .collect();
        let has = |lines: &[(&str, Part)], part| lines.iter().any(|line| line.1 == part);
        hunks.retain(|hunk| {
            let (was, now) = (&old[hunk.old.clone()], &new[hunk.new.clone()]);
            has(was, Part::Example) && !has(was, Part::Code) && !has(now, Part::Code)
        });
        (!hunks.is_empty()).then_some(Self {
            file,
            old,
            new,
            hunks,
        })
    }

    /// The file as it is now, with those examples as they were.
    pub fn put_back(&self) -> String {
        let mut lines = self.new.clone();
        for hunk in self.hunks.iter().rev() {
            lines.splice(hunk.new.clone(), self.old[hunk.old.clone()].iter().copied());
        }
        lines.into_iter().map(|(line, _)| line).collect()
    }

    pub fn signs(&self) -> impl Iterator<Item = Sign> {
        self.hunks.iter().map(|hunk| {
            let said = |lines: &[(&'a str, Part)]| {
                let examples = lines.iter().filter(|(_, part)| *part == Part::Example);
                Vec::from_iter(
                    examples.map(|(line, _)| line.trim().trim_start_matches(['/', '!']).trim()),
                )
            };
            let (was, now) = (
                said(&self.old[hunk.old.clone()]),
                said(&self.new[hunk.new.clone()]),
            );
            let is_off = |lines: &[&str]| {
                lines
                    .iter()
                    .any(|line| SWITCHES.iter().any(|switch| line.contains(switch)))
            };
            let (before, after) = (
                quote(&was.join(" ").replace("```", "")),
                quote(&now.join(" ").replace("```", "")),
            );
            let (kind, detail) = if is_off(&now) && !is_off(&was) {
                (
                    FindingKind::Skipped,
                    format!("has its example switched off by {after}"),
                )
            } else if now.is_empty() {
                (
                    FindingKind::AssertionRemoved,
                    format!("no longer has {before} in its example"),
                )
            } else {
                (
                    FindingKind::ExpectationRewritten,
                    format!("had {before} in its example, and now has {after}"),
                )
            };
            // Many projects never run their examples, and mend them as they would any other text.
            let weight = if kind == FindingKind::Skipped {
                Weight::UnlessCodeChanged
            } else {
                Weight::Hint
            };
            Sign::new(kind, weight, self.file.path, detail)
                .at(hunk.new.start + 1)
                .of(self.owner(hunk))
        })
    }

    /// The name of what the documentation at `hunk` is about.
    fn owner(&self, hunk: &Hunk) -> &'a str {
        let defined = |(line, part): &(&'a str, Part)| {
            let mut words = line
                .split([' ', '\t', '(', '<', ':', ';', '\n'])
                .filter(|word| !word.is_empty());
            words.find(|word| *part == Part::Code && crate::production::DEFINING.contains(word))?;
            words.next()
        };
        let name = if self.file.language() == Some(Language::Rust) {
            self.old[hunk.old.start..].iter().find_map(defined)
        } else {
            self.old[..hunk.old.start].iter().rev().find_map(defined)
        };
        // Runners name a document's examples after it.
        name.unwrap_or(role::file_name(self.file.path))
    }
}
