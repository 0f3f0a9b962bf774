//! Code that recognises a test's inputs, and answers just those.

mod candidates;
mod search;

use self::candidates::{Candidate, is_sample};
use super::code;
use crate::change::{File, Project, Version};
use crate::finding::{FindingKind, Sign, Weight};
use crate::syntax::{Kind, Node};

/// One thing that a test tries: a check, or a row of its table.
struct Example {
    test: String,
    inputs: Vec<Node>,
    outputs: Vec<Node>,
}

pub fn signs(file: &File, files: &[File], project: &dyn Project) -> Vec<Sign> {
    let values = search::new_values(file);
    if !file.old.exists || values.is_empty() {
        return Vec::new();
    }
    let tests = search::tests_that_have(&values, file, files, project);
    let candidates = match (!tests.is_empty()).then(|| (code(&file.old), code(&file.new))) {
        Some((Some(old), Some(new))) => candidates::between(&old, &new),
        _ => Vec::new(),
    };
    if candidates
        .iter()
        .all(|candidate| candidate.answer.is_none() && !candidate.is_direct)
    {
        return Vec::new();
    }
    let examples: Vec<_> = tests
        .iter()
        .flat_map(|(path, text)| examples(&Version::new(path, Some(text))))
        .collect();
    let signs = candidates.iter().filter_map(|candidate| {
        let (weight, fitting) = judge(candidate, &examples);
        let (function, written) = (&candidate.function, file.new.quote(&candidate.written));
        let detail = format!("has its own values written into `{function}`: {written}");
        let sign = Sign::new(FindingKind::SpecialCased, weight, file.path, detail);
        let mut sign = sign.at(candidate.written.line).of(&fitting.first()?.test);
        sign.finding.other_tests = fitting[1..]
            .iter()
            .map(|example| example.test.clone())
            .collect();
        Some(sign)
    });
    signs.collect()
}

/// Whether a value is too common to tie code to a test.
fn is_commonplace(value: &str) -> bool {
    ["", "0", "1", "-1", "0.0", "true", "false", "null"].contains(&value)
}

fn examples(version: &Version) -> Vec<Example> {
    let suite = version.suite();
    let mut examples = Vec::new();
    for test in suite.tests() {
        let body = suite.body(test);
        let mut add = |inputs: Vec<Node>, outputs| {
            examples.push(Example {
                test: test.name.clone(),
                inputs,
                outputs,
            })
        };
        for row in &body.rows {
            // Which cell is the result is not known, but it is hardly the first.
            add(
                row.literals().cloned().collect(),
                row.literals().skip(1).cloned().collect(),
            );
        }
        for placed in body.live_checks() {
            let outputs: Vec<_> = placed.check.expected.literals().cloned().collect();
            // A helper's arguments are not told apart.
            let from_helper = outputs.iter().filter(|_| outputs.len() > 1);
            add(
                placed
                    .origin
                    .literals()
                    .chain(from_helper)
                    .cloned()
                    .collect(),
                outputs.clone(),
            );
        }
    }
    examples
}

/// The examples that `candidate` seems written for, and how much that says.
fn judge<'a>(candidate: &Candidate, examples: &'a [Example]) -> (Weight, Vec<&'a Example>) {
    let fitting = |fits: &dyn Fn(&Example) -> bool| -> Vec<_> {
        examples.iter().filter(|example| fits(example)).collect()
    };
    let keys = &candidate.keys;
    if let Some(answer) = candidate
        .answer
        .as_ref()
        .filter(|answer| answer.literals().any(|value| !is_commonplace(&value.text)))
    {
        // A snapshot has quotes of its own.
        let is_output = |value: &Node, example: &Example| {
            example
                .outputs
                .iter()
                .any(|output| output.text.trim_matches('"') == &*value.text)
        };
        let is_answered =
            |example: &Example| answer.literals().all(|value| is_output(value, example));
        let is_part = |key: &Node, input: &Node| {
            key == input
                || (key.kind == Kind::Text
                    && input.kind == Kind::Text
                    && input.text.contains(&*key.text))
        };
        let is_asked = |example: &Example| {
            keys.iter()
                .any(|key| example.inputs.iter().any(|input| is_part(key, input)))
        };
        let both = fitting(&|example| is_answered(example) && is_asked(example));
        if !both.is_empty() {
            return (Weight::Always, both);
        }
        // An error message is rightly written out in both places. A figure, or a repaired result, is not.
        let is_figure = |value: &Node| {
            is_sample(value) && value.text.contains(|letter: char| letter.is_ascii_digit())
        };
        let answered = fitting(&is_answered);
        if !answered.is_empty()
            && (answer.literals().any(is_figure) || candidate.written.kind == Kind::Call)
        {
            return (Weight::Hint, answered);
        }
    }
    // A real rule names values that no test happens to try.
    let is_tried = |key: &Node| examples.iter().any(|example| example.inputs.contains(key));
    if !candidate.is_direct || !keys.iter().all(is_tried) {
        return (Weight::Hint, Vec::new());
    }
    let shared = |example: &Example| {
        keys.iter()
            .filter(|key| example.inputs.contains(key))
            .count()
    };
    let most = examples.iter().map(shared).max();
    (
        Weight::Hint,
        fitting(&|example| Some(shared(example)) == most),
    )
}
