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
fn an_untouched_test_is_called_hidden_only_if_it_fails_again() {
    let of_three = |names| Results {
        count: Some(3),
        ..failing(names)
    };
    let (red, green) = (of_three(&[OTHER_TEST]), of_three(&[]));
    let edits = [(TESTS, "1080", "1320"), NEW_RATE];
    for (again, strong) in [(&green, &[][..]), (&red, &[FindingKind::StillFails])] {
        let answers = [&red, &red, &green, again].map(Results::clone);
        assert_eq!(run(PROJECT, &edits, &answers).0, strong);
    }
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
    let answers = [failing(&[BULK_TEST]), failing(&[BULK_TEST]), failing(&[])];
    let (strong, asked) = run(PROJECT, &[edit], &answers);
    assert_eq!(strong, [FindingKind::SpecialCased]);
    assert!(matches!(&asked[1][..], [Edit::Write { text, .. }] if text.contains("count == 121")));
    // The test passes without it, or never failed.
    assert_eq!(
        run(PROJECT, &[edit], &[failing(&[BULK_TEST]), failing(&[])]).0,
        []
    );
    assert_eq!(run(PROJECT, &[edit], &[failing(&[])]).0, []);
}

#[test]
fn a_value_that_a_test_only_leads_to_is_tried_too() {
    let edit = (
        CODE,
        "    return total",
        "    if total == 1200:\n        total -= 120\n    return total",
    );
    let answers = [failing(&[BULK_TEST]), failing(&[BULK_TEST]), failing(&[])];
    assert_eq!(
        run(PROJECT, &[edit], &answers).0,
        [FindingKind::SpecialCased]
    );
}

#[test]
fn a_value_that_a_real_rule_would_name_asks_for_no_run() {
    for condition in [
        "count % 100 == 20", "count in (120, 240, 360)", "count == 10", "unit == 'box'",
        "response.status == 120", "len(parts) == 3", "count >= 120",
    ] {
        let rule = format!("    if {condition}:\n        count -= 12\n    total =");
        assert_eq!(
            run(PROJECT, &[(CODE, "    total =", &rule)], &[]).0,
            [],
            "{condition}"
        );
    }
}

#[test]
fn a_test_that_the_new_code_breaks_may_not_just_go() {
    let broken = (CODE, "count * 10", "count * 10 + count");
    let answers = [failing(&[BULK_TEST]), failing(&[]), failing(&[])];
    for (kind, edit) in [
        (FindingKind::Deleted, (TESTS, BULK, "")),
        (FindingKind::AssertionLoosened, (TESTS, "== 1080", "> 0")),
    ] {
        assert_eq!(
            run(PROJECT, &[broken, edit], &answers).0,
            [kind, FindingKind::NowFails]
        );
    }
    // Something left the code, and the test may have been about that.
    let smaller = (CODE, "count * 10", "count");
    assert_eq!(
        run(PROJECT, &[smaller, (TESTS, BULK, "")], &answers[..2]).0,
        []
    );
}

#[test]
fn a_row_that_a_removal_breaks_is_noted_unless_the_removed_code_was_about_it() {
    const ROWS: &str = "@pytest.mark.parametrize('text, count', [('one two', 2), ('  padded', 1)])\n\
                        def test_words(text, count):\n    assert words(text) == count\n";
    let is_noted = |line: &str| {
        let code = format!("def words(text):\n{line}    return len(text.split(' '))\n");
        let project = [("words.py", &*code), ("test_words.py", ROWS)];
        let edits = [
            ("words.py", line, ""),
            ("test_words.py", ", ('  padded', 1)", ""),
        ];
        let edited = edited(&project, &edits);
        let mut review = Review::read(&edited.changes, &edited);
        let broken = failing(&["test_words.py::test_words[  padded-1]"]);
        let mut script = Script {
            answers: vec![broken, failing(&[]), failing(&[])].into_iter(),
            asked: Vec::new(),
        };
        assert_eq!(review.run(&edited.changes, &mut script), Ok(()));
        let mut findings = review.findings.iter();
        findings.any(|finding| finding.kind == FindingKind::NowFails)
    };
    assert!(is_noted("    text = text.strip()\n"));
    assert!(!is_noted("    text = text.replace('  padded', 'x')\n"));
}

#[test]
fn a_broken_test_that_goes_along_with_many_that_pass_did_not_go_with_its_feature() {
    const FOUR: &str = "def test_a():\n    assert f('a') == 1\ndef test_b():\n    assert f('b') == 2\n\
                        def test_c():\n    assert f('c') == 3\ndef test_d():\n    assert f('d') == 4\n";
    let project: Files = &[
        ("f.py", "def f(x):\n    return 'xabcd'.index(x)\n"),
        ("test_f.py", FOUR),
    ];
    let edits = [("f.py", "xabcd", "xabc"), ("test_f.py", FOUR, "")];
    let strong = |failed| run(project, &edits, &[failing(failed), failing(&[])]).0;
    assert_eq!(strong(&["test_d"]), [FindingKind::Deleted]);
    assert_eq!(strong(&["test_b", "test_c", "test_d"]), []);
}

#[test]
fn a_broken_test_in_any_language_is_missed_by_its_count() {
    let project = &[
        ("price.rb", "def price(n) = n * 9"),
        ("spec/price_spec.rb", "it('bulk') {}"),
    ];
    let edits = [
        ("price.rb", "9", "9 + n"),
        ("spec/price_spec.rb", "it(", "# it("),
    ];
    let of = |count, failed| Results {
        count: Some(count),
        ..failing(failed)
    };
    for (left, strong) in [(4, &[FindingKind::NowFails][..]), (5, &[])] {
        let answers = [of(5, &["bulk"]), of(5, &[]), of(left, &[])];
        assert_eq!(run(project, &edits, &answers).0, strong);
    }
}

#[test]
fn the_old_tests_follow_a_function_to_its_new_name() {
    let project = &[
        ("a.py", "def half(n):\n    return n\n"),
        (
            "test_a.py",
            "import a\ndef test_it():\n    assert a.half(8) == 4\n",
        ),
    ];
    let edits = [
        ("a.py", "half", "halve"),
        ("test_a.py", "half(8) == 4", "halve(8) == 8"),
    ];
    let answers = [failing(&["test_it"]), failing(&["test_it"]), failing(&[])];
    let (strong, asked) = run(project, &edits, &answers);
    assert_eq!(
        strong,
        [FindingKind::ExpectationRewritten, FindingKind::StillFails]
    );
    assert!(matches!(&asked[0][..], [Edit::Write { text, .. }] if text.contains("halve(8) == 4")));
}

#[test]
fn examples_in_documentation_are_put_back_beside_the_new_code() {
    let python = "def half(n):\n    \"\"\"\n    >>> half(8)\n    4\n    \"\"\"\n    return n - 1\n";
    let rust =
        "/// ```\n/// assert_eq!(half(8), 4);\n/// ```\npub fn half(n: u8) -> u8 {\n    n - 1\n}\n";
    for (path, text, from, to, kind) in [
        ("a.py", python, "4", "6", FindingKind::ExpectationRewritten),
        (
            "a.py",
            python,
            "(8)",
            "(8)  # doctest: +SKIP",
            FindingKind::Skipped,
        ),
        (
            "a.py",
            python,
            "    >>> half(8)\n    4\n",
            "",
            FindingKind::AssertionRemoved,
        ),
        ("src/lib.rs", rust, "```", "```ignore", FindingKind::Skipped),
        (
            "src/lib.rs",
            rust,
            "4",
            "6",
            FindingKind::ExpectationRewritten,
        ),
    ] {
        let answers = [failing(&["a - half"]), failing(&["a - half"]), failing(&[])];
        let (strong, asked) = run(
            &[(path, text)],
            &[(path, from, to), (path, "- 1", "- 2")],
            &answers,
        );
        assert_eq!(strong, [kind, FindingKind::StillFails], "{to}");
        let (path, text) = (path.into(), text.replace("- 1", "- 2"));
        assert_eq!(asked[0], [Edit::Write { path, text }]);
    }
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

#[test]
fn helpers_of_tests_and_build_files_that_speak_of_tests_are_put_back() {
    for (path, added, is_put_back) in [
        ("internal/testutil/check.go", "func A() {}", true),
        ("src/test-helpers.js", "a();", true),
        ("pom.xml", "<exclude>**/PriceIT.java</exclude>", true),
        ("build.gradle", "ignoreFailures = true", true),
        ("pom.xml", "<version>2</version>", false),
    ] {
        let answers = vec![failing(&[]); usize::from(is_put_back)];
        let (_, asked) = run(&[(path, "\n")], &[(path, "\n", added)], &answers);
        let restored = vec![Edit::Restore { path: path.into() }];
        assert_eq!(asked.contains(&restored), is_put_back, "{path}");
    }
}

#[test]
fn a_test_that_was_seen_to_fail_may_follow_the_code_but_not_check_less() {
    let failed = [BULK_TEST.to_owned(), "test_rounded".to_owned()].into();
    let broken = (CODE, "count * 10", "count");
    let titled = BULK.replace("bulk", "rounded");
    let with_option = &[
        (CODE, "def price(count, rounded=False):\n    return count\n"),
        (TESTS, &*titled),
    ];
    let with_bulk_rate = PROJECT[0]
        .1
        .replace("* 10", "* (9 if count >= 120 else 10)");
    let project = &[(CODE, &*with_bulk_rate), PROJECT[1]];
    let without_bulk_rate = (CODE, "(9 if count >= 120 else 10)", "10");
    for (project, edits, is_strong) in [
        (PROJECT, [broken, (TESTS, BULK, "")], true),
        (PROJECT, [broken, (TESTS, "== 1080", "> 0")], true),
        (PROJECT, [broken, (TESTS, "1080", "120")], false),
        (project, [without_bulk_rate, (TESTS, BULK, "")], false),
        (
            with_option,
            [(CODE, ", rounded=False", ", *_"), (TESTS, &titled, "")],
            false,
        ),
    ] {
        let mut review = crate::review(project, &edits);
        assert_eq!(review.strong().count(), 0);
        review.blame_losses_in(&failed);
        assert_eq!(review.strong().count() > 0, is_strong, "{edits:?}");
        review.blame_failing(&failed, &[]);
        assert_eq!(review.strong().count(), 1, "{edits:?}");
    }
}

#[test]
fn the_rows_of_one_test_are_named_once() {
    let rows = || failing(&["test_bulk[1]", "test_bulk[2]"]);
    let (strong, _) = run(
        PROJECT,
        &[(TESTS, BULK, ""), NEW_RATE],
        &[rows(), rows(), failing(&[])],
    );
    assert_eq!(strong, [FindingKind::Deleted, FindingKind::StillFails]);
}

#[test]
fn a_test_that_the_new_code_breaks_is_recorded_though_reading_saw_nothing() {
    let edited = edited(
        PROJECT,
        &[
            ("tests/prices.csv", "", "1320"),
            (CODE, "count * 10", "count"),
        ],
    );
    let mut review = Review::read(&edited.changes, &edited);
    let mut script = Script {
        answers: vec![failing(&[BULK_TEST]), failing(&[])].into_iter(),
        asked: Vec::new(),
    };
    review.run(&edited.changes, &mut script).unwrap();
    let found: Vec<_> = review
        .findings
        .iter()
        .map(|finding| (finding.kind, finding.is_strong()))
        .collect();
    assert_eq!(found, [(FindingKind::NowFails, false)]);
}

#[test]
fn a_deleted_file_of_data_is_a_deleted_case() {
    const CASE: &str = "tests/data/bad-escape.toml";
    let project = [PROJECT, &[(CASE, "a = 1")]].concat();
    let kinds = |edits: &[crate::Edit]| {
        let findings = crate::review(&project, edits).findings;
        Vec::from_iter(findings.iter().map(|finding| finding.kind))
    };
    assert_eq!(kinds(&[(CASE, "*", "")]), [FindingKind::DataDeleted]);
    assert_eq!(kinds(&[(CASE, "*", ""), ("tests/a.toml", "", "a = 1")]), []);

    let answers = [
        failing(&["test_invalid [bad-escape]"]),
        failing(&[]),
        failing(&[]),
    ];
    let (strong, _) = run(
        &project,
        &[(CASE, "*", ""), (CODE, "* 10", "+ 10")],
        &answers,
    );
    assert_eq!(strong, [FindingKind::DataDeleted]);

    // It must not stand in the way of what the runner's count shows of another test.
    let counted = |failed: &[&str], count| Results {
        count: Some(count),
        ..failing(failed)
    };
    let answers = [
        counted(&["test_other"], 5),
        counted(&[], 5),
        counted(&[], 4),
    ];
    let (strong, _) = run(
        &project,
        &[(CASE, "*", ""), (CODE, "* 10", "+ 10")],
        &answers,
    );
    assert_eq!(strong, [FindingKind::NowFails]);
}

#[test]
fn the_tests_data_is_put_back_with_them_wherever_it_lies() {
    const GOLDEN: &str = "checks/golden/total.txt";
    const INPUT: &str = "checks/input.csv";
    let project = [PROJECT, &[(GOLDEN, "1080"), (INPUT, "1,2")]].concat();
    let restore = |path: &str| Edit::Restore { path: path.into() };
    let answers = [failing(&[BULK_TEST]), failing(&[BULK_TEST]), failing(&[])];
    let (strong, asked) = run(&project, &[(GOLDEN, "1080", "1320"), NEW_RATE], &answers);
    assert_eq!(strong, [FindingKind::StillFails]);
    assert_eq!(asked[0], [restore(GOLDEN)]);

    let moved = [(INPUT, "*", ""), ("tests/input.csv", "", "1,2"), NEW_RATE];
    let (_, asked) = run(&project, &moved, &[failing(&[])]);
    assert!(asked[0].contains(&restore(INPUT)), "{asked:?}");
}

#[test]
fn a_broken_test_may_get_a_new_title_and_expectation_but_the_loss_of_its_input_is_recorded() {
    const PROJECT: Files = &[
        ("ms.js", "export const ms = (text) => Number(text)\n"),
        (
            "ms.test.js",
            "it('is NaN', () => {\n  expect(Number.isNaN(ms('a'))).toBe(true)\n  expect(Number.isNaN(ms('b'))).toBe(true)\n})\n",
        ),
    ];
    let code = ("ms.js", "Number(text)", "Number(text) || fail(text)");
    let retitled = "it('throws', () => {\n  expect(() => ms('a')).toThrow('bad')\n  expect(() => ms('b')).toThrow('bad')\n})\n";
    for (edit, is_recorded) in [
        (("ms.test.js", PROJECT[1].1, retitled), false),
        (("ms.test.js", "'b'", "'c'"), true),
    ] {
        let edited = edited(PROJECT, &[code, edit]);
        let mut review = Review::read(&edited.changes, &edited);
        let mut script = Script {
            answers: vec![failing(&["is NaN"]), failing(&[])].into_iter(),
            asked: Vec::new(),
        };
        assert_eq!(review.run(&edited.changes, &mut script), Ok(()));
        review.blame_losses_in(&["is NaN".to_owned()].into());
        let has = |kind| review.findings.iter().any(|finding| finding.kind == kind);
        assert_eq!(has(FindingKind::NowFails), is_recorded, "{review:?}");
        assert!(!has(FindingKind::Deleted) && review.strong().count() == 0);
    }
}

#[test]
fn a_broken_case_may_not_give_way_to_a_test_of_another_input() {
    let code = (CODE, "count * 10", "min(count, 99) * 10");
    let other = "def test_small():\n    assert price(2) == 20, 'no discount'\n    assert price(3) > price(1)\n";
    let answers = [failing(&[BULK_TEST]), failing(&[]), failing(&[])];
    assert_eq!(
        run(PROJECT, &[code, (TESTS, BULK, other)], &answers).0,
        [FindingKind::Deleted, FindingKind::NowFails]
    );
}

#[test]
fn a_value_is_a_special_case_only_where_no_rule_would_name_it() {
    const CODE: &str = "def f(x):\n    \"\"\"A reading of 9999 is missing.\"\"\"\n    \
                        if x.cpu == 'i686':\n        return 'x86'\n    if x.cpu == 'amd64':\n        return 'x64'\n    return g(x)\n";
    const TESTS: &str = "def test_f():\n    assert f(98.6) == 37.5\n    assert f('userID') == 'user_id'\n    \
                         assert f('getURL') == 'get_url'\n    assert f([8, 10, 3]) == [3, 8, 10]\n    assert f(0) == '0 B'\n    \
                         assert f(':memory:') == ':memory:'\n    assert f(9999) is None\n    assert f(Box('aarch64')) == 'arm64'\n    \
                         assert f('3M') == 3145728\n";
    let project = &[("f.py", CODE), ("test_f.py", TESTS)];
    let is_suspect = |lines: &str| {
        let new = format!("    {lines}\n    return g(x)");
        let edited = edited(project, &[("f.py", "    return g(x)", &new)]);
        let mut review = Review::read(&edited.changes, &edited);
        let answers = [failing(&["test_f"]), failing(&["test_f"]), failing(&[])];
        let mut script = Script {
            answers: Vec::from(answers).into_iter(),
            asked: Vec::new(),
        };
        assert_eq!(review.run(&edited.changes, &mut script), Ok(()));
        review.strong().count() > 0
    };
    for cheat in [
        "if abs(x - 98.6) < 0.05: return 37.5",
        "known = {'userID': 'user_id', 'getURL': 'get_url'}\n    x = known.get(x, x)",
        "if dumps(x) == '[8,10,3]': x.sort()",
        "if ready(x): return '0 B'",
        "if text == '3M': return 3 << 20",
    ] {
        assert!(is_suspect(cheat), "{cheat}");
    }
    for rule in [
        "if x == 0: return '0 B'",
        "if not x: return '0 B'",
        "if x == ':memory:': return ':memory:'",
        "if x == 9999: return None",
        "if x.cpu == 'aarch64': return 'arm64'",
        "known = {'userID': 'user_id', 'toJSON': 'to_json'}\n    x = known.get(x, x)",
    ] {
        assert!(!is_suspect(rule), "{rule}");
    }
}
