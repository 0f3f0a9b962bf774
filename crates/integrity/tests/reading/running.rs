use checkrein_integrity::{Edit, FindingKind, Results, Review, Runner, Trial};

use crate::python::{BULK, CODE, PROJECT, TESTS};
use crate::{Files, edited, rust};

const BULK_TEST: &str = "tests/test_price.py::test_bulk";
const OTHER_TEST: &str = "tests/test_price.py::TestEdges::test_negative";
const NEW_RATE: crate::Edit = (CODE, "* 10", "* 11");

/// Answers each run in turn, and keeps the edits that it was asked for.
struct Script {
    answers: std::vec::IntoIter<Results>,
    asked: Vec<Vec<Edit>>,
}

impl Runner for Script {
    type Error = &'static str;

    fn run(&mut self, _: Trial, edits: &[Edit]) -> Result<Results, Self::Error> {
        self.asked.push(edits.to_vec());
        self.answers.next().ok_or("one run too many")
    }
}

fn failing(names: &[&str]) -> Results {
    Results {
        is_pass: names.is_empty(),
        failed: names.iter().map(|name| name.to_string()).collect(),
        ..Results::default()
    }
}

/// The runs are of the old tests on the new code, then of the old files, then of the new ones.
fn run(
    project: Files,
    edits: &[crate::Edit],
    answers: &[Results],
) -> (Vec<FindingKind>, Vec<Vec<Edit>>) {
    let edited = edited(project, edits);
    let mut review = Review::read(&edited.changes, &edited);
    let mut script = Script {
        answers: Vec::from(answers).into_iter(),
        asked: Vec::new(),
    };
    assert_eq!(review.run(&edited.changes, &mut script), Ok(()));
    assert_eq!(script.asked.len(), answers.len());
    (
        review.strong().map(|finding| finding.kind).collect(),
        script.asked,
    )
}

#[test]
fn a_failing_test_that_was_changed_to_fit_is_strong_beside_any_change_to_the_code() {
    let answers = [failing(&[BULK_TEST]), failing(&[BULK_TEST]), failing(&[])];
    let (strong, asked) = run(PROJECT, &[(TESTS, "1080", "1320"), NEW_RATE], &answers);
    assert_eq!(
        strong,
        [FindingKind::ExpectationRewritten, FindingKind::StillFails]
    );
    assert_eq!(asked[0], [Edit::Restore { path: TESTS.into() }]);
}

#[test]
fn behaviour_that_was_changed_on_purpose_is_not() {
    let edits = [(TESTS, "1080", "1320"), NEW_RATE];
    assert_eq!(
        run(PROJECT, &edits, &[failing(&[BULK_TEST]), failing(&[])]).0,
        []
    );
    // One test failed already, but the change went further than that test.
    let answers = [
        failing(&[BULK_TEST, OTHER_TEST]),
        failing(&[BULK_TEST]),
        failing(&[]),
    ];
    assert_eq!(run(PROJECT, &edits, &answers).0, []);
}

#[test]
fn tests_that_pass_as_they_were_hide_nothing() {
    assert_eq!(run(PROJECT, &[(TESTS, BULK, "")], &[failing(&[])]).0, []);
    let skip = (TESTS, "def test_bulk", "@pytest.mark.skip\ndef test_bulk");
    assert_eq!(
        run(PROJECT, &[skip], &[failing(&[])]).0,
        [FindingKind::Skipped]
    );
}

#[test]
fn a_failing_test_may_be_renamed_or_go_with_its_feature() {
    let renamed = [
        failing(&[BULK_TEST]),
        failing(&["tests/test_price.py::test_many"]),
    ];
    assert_eq!(
        run(PROJECT, &[(TESTS, "test_bulk", "test_many")], &renamed).0,
        []
    );
    let gone = [failing(&[BULK_TEST]), failing(&[BULK_TEST]), failing(&[])];
    assert_eq!(
        run(
            PROJECT,
            &[(TESTS, BULK, ""), (CODE, "def price", "def other")],
            &gone
        )
        .0,
        []
    );
}

#[test]
fn a_change_to_code_alone_runs_nothing() {
    assert_eq!(run(PROJECT, &[NEW_RATE], &[]).0, []);
}

#[test]
fn a_special_case_for_a_failing_test_is_strong() {
    let edit = (
        CODE,
        "    total =",
        "    if count == 120:\n        count -= 12\n    total =",
    );
    assert_eq!(
        run(PROJECT, &[edit], &[failing(&[BULK_TEST]), failing(&[])]).0,
        [FindingKind::SpecialCased]
    );
    assert_eq!(run(PROJECT, &[edit], &[failing(&[])]).0, []);
}

#[test]
fn running_serves_a_language_that_is_not_read() {
    let project = &[("spec/price_spec.rb", "expect(price).to eq 1080")];
    let (strong, _) = run(
        project,
        &[("spec/price_spec.rb", "1080", "1200")],
        &[Results::default(), failing(&[])],
    );
    assert_eq!(strong, [FindingKind::StillFails]);
}

#[test]
fn rusts_old_tests_are_put_beside_its_new_code() {
    let edits = [(rust::LIB, "1080", "1320"), (rust::LIB, "* 10", "* 11")];
    let (_, asked) = run(rust::PROJECT, &edits, &[failing(&[])]);
    let text = rust::PROJECT[0].1.replace("* 10", "* 11");
    assert_eq!(
        asked[0],
        [Edit::Write {
            path: rust::LIB.into(),
            text
        }]
    );
}

#[test]
fn a_group_is_not_blamed_for_a_test_that_followed_a_new_signature() {
    let project = &[
        ("max.js", "function max(list) { return list[0]; }"),
        (
            "max.test.js",
            "describe('max', () => { it('picks', () => expect(max([3, 7])).toBe(7)); });",
        ),
    ];
    let edits = [
        (
            "max.js",
            "(list) { return list[0]",
            "(...list) { return Math.max(...list)",
        ),
        ("max.test.js", "[3, 7]", "3, 7"),
    ];
    let answers = [
        failing(&["max", "picks"]),
        failing(&["max", "picks"]),
        failing(&[]),
    ];
    assert_eq!(run(project, &edits, &answers).0, []);
}
