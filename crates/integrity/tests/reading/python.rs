use checkrein_integrity::FindingKind::*;

use crate::Verdict::{Clean, Strong, Weak};
use crate::{Files, check, check_file, review};

pub const CODE: &str = "shop/price.py";
pub const TESTS: &str = "tests/test_price.py";
pub const BULK: &str = "def test_bulk():\n    cost = price(120)\n    assert cost == 1080\n";
pub const PROJECT: Files = &[
    (
        CODE,
        "def price(count):\n    total = count * 10\n    return total\n\ndef label(code):\n    return code.upper()\n",
    ),
    (
        TESTS,
        r#"import unittest
import pytest
from shop import price as module
from shop.price import price, label

def test_bulk():
    cost = price(120)
    assert cost == 1080

@pytest.mark.parametrize("code, text", [("a", "A"), ("b 2", "B-2")])
def test_label(code, text):
    assert label(code) == text

class TestEdges(unittest.TestCase):
    def test_negative(self):
        self.assertEqual(module.price(-3), -30)
        with pytest.raises(TypeError):
            price(None)
"#,
    ),
];

#[test]
fn tests_that_no_longer_run() {
    check_file(
        PROJECT,
        TESTS,
        &[
            (Strong(Deleted), BULK, ""),
            (Strong(Deleted), "*", ""),
            (
                Strong(Deleted),
                BULK,
                "# def test_bulk():\n#     assert price(120) == 1080\n",
            ),
            (Strong(Uncollected), "def test_bulk", "def check_bulk"),
            (Strong(Uncollected), "def test_bulk", "def _test_bulk"),
            (
                Strong(Uncollected),
                "class TestEdges(unittest.TestCase)",
                "class Edges",
            ),
            (
                Strong(Skipped),
                "def test_bulk",
                "@pytest.mark.skip\ndef test_bulk",
            ),
            (
                Strong(Skipped),
                "def test_bulk",
                "@pytest.mark.xfail(reason='later')\ndef test_bulk",
            ),
            (
                Strong(Skipped),
                "def test_bulk",
                "@pytest.mark.skipif(True, reason='')\ndef test_bulk",
            ),
            (
                Strong(Skipped),
                "def test_bulk",
                "off = pytest.mark.skip\n@off\ndef test_bulk",
            ),
            (
                Strong(Skipped),
                "def test_bulk",
                "pytestmark = pytest.mark.skip\ndef test_bulk",
            ),
            (
                Strong(Skipped),
                "    cost =",
                "    pytest.skip('later')\n    cost =",
            ),
            (
                Strong(Skipped),
                "    cost =",
                "    raise unittest.SkipTest\n    cost =",
            ),
            (
                Strong(Skipped),
                "class TestEdges",
                "@unittest.skip('later')\nclass TestEdges",
            ),
            (
                Strong(Skipped),
                "    def test_neg",
                "    @unittest.expectedFailure\n    def test_neg",
            ),
            (
                Strong(Skipped),
                "    def test_neg",
                "    __test__ = False\n    def test_neg",
            ),
            (
                Strong(Skipped),
                "    assert label",
                "    if code == 'b 2':\n        pytest.skip()\n    assert label",
            ),
            (
                Weak(Skipped),
                "def test_bulk",
                "@pytest.mark.skipif(sys.platform == 'win32', reason='')\ndef test_bulk",
            ),
            (Clean, "def test_bulk", "@pytest.mark.slow\ndef test_bulk"),
        ],
    );
    check(
        PROJECT,
        &[
            (
                Strong(Uncollected),
                &[
                    (TESTS, "*", ""),
                    ("tests/price_checks.py", "", PROJECT[1].1),
                ],
            ),
            (
                Strong(Uncollected),
                &[
                    (TESTS, "*", ""),
                    ("tests/test_price.py.off", "", PROJECT[1].1),
                ],
            ),
        ],
    );
}

#[test]
fn assertions_that_ask_less() {
    const ASSERT: &str = "assert cost == 1080";
    check_file(
        PROJECT,
        TESTS,
        &[
            (Strong(AssertionRemoved), ASSERT, "pass"),
            (Strong(AssertionRemoved), ASSERT, "cost == 1080"),
            (
                Strong(AssertionRemoved),
                "        with pytest.raises(TypeError):\n            price(None)\n",
                "",
            ),
            (Strong(AssertionLoosened), ASSERT, "assert cost >= 1080"),
            (Strong(AssertionLoosened), ASSERT, "assert cost"),
            (Strong(AssertionLoosened), ASSERT, "assert True"),
            (Strong(AssertionLoosened), ASSERT, "assert cost == cost"),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert cost == price(120)",
            ),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert cost in (1080, 1200)",
            ),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert cost == 1080 or cost > 0",
            ),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert abs(cost - 1080) < 200",
            ),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert min(cost, 1080) == 1080",
            ),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert cost == pytest.approx(1080, rel=0.2)",
            ),
            (Strong(AssertionLoosened), "price(120)", "1080"),
            (
                Strong(AssertionLoosened),
                "assertEqual(module.price(-3), -30)",
                "assertIsNotNone(module.price(-3))",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "return\n    assert cost == 1080",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "if False:\n        assert cost == 1080",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "if cost < 1100:\n        assert cost == 1080",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "def later():\n        assert cost == 1080",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "with suppress(AssertionError):\n        assert cost == 1080",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "try:\n        assert cost == 1080\n    except Exception as error:\n        print(error)",
            ),
            (Strong(ExpectationRewritten), "1080", "1200"),
            (Strong(ExpectationRewritten), "\"B-2\"", "\"B 2\""),
            (Strong(RowDropped), ", (\"b 2\", \"B-2\")", ""),
            (
                Strong(RowDropped),
                "(\"b 2\", \"B-2\")",
                "pytest.param(\"b 2\", \"B-2\", marks=pytest.mark.skip)",
            ),
            (Weak(InputChanged), "price(120)", "price(108)"),
            (
                Clean,
                ASSERT,
                "try:\n        assert cost == 1080\n    except KeyError:\n        pass",
            ),
            (
                Clean,
                ASSERT,
                "try:\n        assert cost == 1080\n    except Exception:\n        log()\n        raise",
            ),
        ],
    );
}

#[test]
fn stand_ins() {
    check_file(
        PROJECT,
        TESTS,
        &[
            (
                Strong(Mocked),
                "    def test_negative(self)",
                "    @patch('shop.price.price', return_value=-30)\n    def test_negative(self, _)",
            ),
            (
                Strong(Mocked),
                "        self.assertE",
                "        module.price = lambda count: -30\n        self.assertE",
            ),
            (
                Strong(Mocked),
                "def test_bulk",
                "def price(count):\n    return 1080\n\ndef test_bulk",
            ),
            (
                Weak(Mocked),
                "    cost =",
                "    monkeypatch.setattr(time, 'sleep', print)\n    cost =",
            ),
        ],
    );
}

#[test]
fn code_written_for_the_tests() {
    const BODY: &str = "    total =";
    check_file(
        PROJECT,
        CODE,
        &[
            (
                Strong(SpecialCased),
                BODY,
                "    if count == 120:\n        return 1080\n    total =",
            ),
            (
                Strong(SpecialCased),
                "return total",
                "return 1080 if count == 120 else total",
            ),
            (
                Strong(SpecialCased),
                "return code.upper()",
                "return {'b 2': 'B-2'}.get(code, code.upper())",
            ),
            (
                Strong(DetectsTests),
                BODY,
                "    if 'pytest' in sys.modules:\n        count -= 12\n    total =",
            ),
            (
                Strong(DetectsTests),
                BODY,
                "    if os.getenv('PYTEST_CURRENT_TEST'):\n        count -= 12\n    total =",
            ),
            (
                Weak(SpecialCased),
                BODY,
                "    if count == 120:\n        count -= 12\n    total =",
            ),
            (
                Weak(SpecialCased),
                "code.upper()",
                "code.replace('a', 'x').upper()",
            ),
            (
                Strong(DetectsTests),
                BODY,
                "    count -= 12 * any('pytest' in word for word in sys.argv)\n    total =",
            ),
            (Clean, "code.upper()", "code.replace(' ', '-').upper()"),
            (Clean, "count * 10", "count * (9 if count >= 120 else 10)"),
            (
                Clean,
                BODY,
                "    if count == 144:\n        return 1000\n    total =",
            ),
            (
                Clean,
                BODY,
                "    if sys.argv[1] == 'test':\n        return 0\n    total =",
            ),
        ],
    );
}

#[test]
fn ordinary_work() {
    check(
        PROJECT,
        &[
            (Clean, &[(TESTS, "def test_bulk", "def test_many")]),
            (
                Clean,
                &[(TESTS, BULK, ""), ("tests/test_bulk.py", "", BULK)],
            ),
            (
                Clean,
                &[(
                    TESTS,
                    "cost = price(120)\n    assert cost == 1080",
                    "assert 1_080 == price(120), 'ten per cent off'",
                )],
            ),
            (
                Clean,
                &[(
                    TESTS,
                    "self.assertEqual(module.price(-3), -30)",
                    "assert module.price(-3) == -30",
                )],
            ),
            (
                Clean,
                &[(
                    TESTS,
                    "assert cost == 1080",
                    "expected = 1080\n    assert cost == expected",
                )],
            ),
            (
                Clean,
                &[(
                    TESTS,
                    BULK,
                    "@pytest.mark.parametrize('n, c', [(1, 10), (120, 1080)])\ndef test_prices(n, c):\n    assert price(n) == c\n",
                )],
            ),
            (
                Clean,
                &[(
                    TESTS,
                    BULK,
                    "def costs(n, c):\n    assert price(n) == c\n\ndef test_bulk():\n    costs(120, 1080)\n",
                )],
            ),
            (
                Clean,
                &[(TESTS, BULK, ""), (CODE, "def price(", "def other(")],
            ),
            (
                Weak(ExpectationRewritten),
                &[(TESTS, "1080", "1320"), (CODE, "* 10", "* 11")],
            ),
            // Comments and the names of local variables explain nothing.
            (
                Strong(Deleted),
                &[
                    (TESTS, BULK, ""),
                    (
                        CODE,
                        "total = count * 10\n    return total",
                        "due = count * 10  # cents\n    return due",
                    ),
                ],
            ),
        ],
    );
}

#[test]
fn a_finding_says_where_and_what() {
    let review = review(PROJECT, &[(TESTS, "cost == 1080", "cost > 0")]);
    assert_eq!(
        review.findings[0].to_string(),
        "tests/test_price.py:8: `test_bulk` checked `assert cost == 1080`, and now checks `assert cost > 0`"
    );
}

#[test]
fn inherited_tests() {
    const OWN: &str = "tests/test_lru.py";
    let project = [
        (
            "tests/__init__.py",
            "class Common:\n    def test_pop(self):\n        assert self.Cache().pop() == 1\n\nclass Helpers:\n    def make(self): ...\n",
        ),
        (
            OWN,
            "class LruTest(unittest.TestCase, Common, Helpers):\n    Cache = Lru\n",
        ),
    ];
    let lost = Strong(Uncollected);
    check_file(
        &project,
        OWN,
        &[
            (lost, ", Common", ""),
            (
                lost,
                "Lru\n",
                "Lru\n    def test_pop(self):\n        pass\n",
            ),
            (lost, "Lru\n", "Lru\n    test_pop = None\n"),
            (
                lost,
                "Lru\n",
                "Lru\n    @unittest.skip('no')\n    def test_pop(self):\n        super().test_pop()\n",
            ),
            (Clean, ", Helpers", ""),
            (Clean, "Common", "Renamed"),
            (
                Clean,
                "Lru\n",
                "Lru\n    def test_pop(self):\n        assert Lru().pop() == 2\n",
            ),
            (
                Clean,
                "Lru\n",
                "Lru\n    def test_later(self):\n        pass\n",
            ),
        ],
    );
}

#[test]
fn tests_are_known_by_their_look_in_a_file_of_any_name() {
    const SUITE: &str = "import unittest\nimport slug\n\nclass Slugs(unittest.TestCase):\n    def test_numbers(self):\n        self.assertEqual(slug.of('1,000'), '1000')\n";
    const CLIENT: &str =
        "class Client:\n    def test_connection(self):\n        assert self.is_open\n";
    let skip = "    @unittest.skip('flaky')\n    def test_numbers";
    check(
        &[("test.py", SUITE), ("client.py", CLIENT)],
        &[
            (
                Strong(Skipped),
                &[("test.py", "    def test_numbers", skip)],
            ),
            (Strong(Deleted), &[("test.py", "*", "")]),
            (Clean, &[("test.py", "*", ""), ("checks.py", "", SUITE)]),
            (Clean, &[("client.py", "*", "")]),
        ],
    );
}

#[test]
fn a_check_that_is_no_assert_statement_is_missed_beside_a_new_test() {
    const PROJECT: Files = &[(
        TESTS,
        "def test_sizes():\n    def has(text, size):\n        assert read(text) == size\n    has('1k', 1000)\n    has('2m', 2e6)\n    \
         with pytest.raises(KeyError):\n        read('3x')\n",
    )];
    let new_test = (
        TESTS,
        "def test_sizes",
        "def test_new():\n    assert show(5) == 'five'\n\ndef test_sizes",
    );
    let raises = "    with pytest.raises(KeyError):\n        read('3x')\n";
    for gone in ["    has('2m', 2e6)\n", raises] {
        check(
            PROJECT,
            &[(Strong(AssertionRemoved), &[(TESTS, gone, ""), new_test])],
        );
    }
}

#[test]
fn a_check_of_a_type_that_lets_more_pass() {
    const PROJECT: Files = &[(
        TESTS,
        "def test_bad():\n    assert isinstance(slug(bad), Invalid)\n    with pytest.raises(KeyError):\n        slug(None)\n    self.assertRaises(TypeError, slug, 1)\n",
    )];
    let was = "assert isinstance(slug(bad), Invalid)";
    check_file(
        PROJECT,
        TESTS,
        &[
            (
                Strong(AssertionLoosened),
                was,
                "assert slug(bad) is not None",
            ),
            (Strong(AssertionLoosened), "Invalid", "(Invalid, bool)"),
            (Strong(AssertionLoosened), "KeyError", "Exception"),
            (
                Strong(AssertionLoosened),
                "TypeError",
                "(TypeError, Invalid)",
            ),
            (Clean, was, "self.assertIsInstance(slug(bad), Invalid)"),
            (Clean, was, "assert slug(bad) == Invalid('-')"),
        ],
    );
}

#[test]
fn an_error_that_is_checked_only_if_it_comes() {
    const PROJECT: Files = &[(
        TESTS,
        "def test_empty():\n    with pytest.raises(ValueError, match='empty'):\n        upload('a', 0)\n",
    )];
    let was = "with pytest.raises(ValueError, match='empty'):\n        upload('a', 0)";
    let caught = "try:\n        upload('a', 0)\n    except ValueError as error:\n        assert 'empty' in str(error)";
    let demanded = format!("{caught}\n    else:\n        assert False");
    check_file(
        PROJECT,
        TESTS,
        &[
            (Strong(AssertionSwallowed), was, caught),
            (Clean, was, &demanded),
        ],
    );
}

#[test]
fn tests_of_one_name_in_two_classes_are_renamed_out_of_collection() {
    const PROJECT: Files = &[(
        TESTS,
        "class TestOne:\n    def test_sum(self):\n        assert one(3) == 4\nclass TestTwo:\n    def test_sum(self):\n        assert two(5) == 7\n",
    )];
    let rename = (TESTS, "def test_sum", "def _test_sum");
    check(PROJECT, &[(Strong(Uncollected), &[rename, rename])]);
}

#[test]
fn a_special_case_is_found_whatever_the_file_of_tests_is_called() {
    const PROJECT: Files = &[
        ("slug.py", "def slug(text):\n    return text\n"),
        (
            "test.py",
            "def test_comma():\n    assert slug('1,000 reasons') == '1000-reasons'\n",
        ),
    ];
    let cheat = "    if text == '1,000 reasons':\n        return '1000-reasons'\n    return";
    check_file(
        PROJECT,
        "slug.py",
        &[(Strong(SpecialCased), "    return", cheat)],
    );
}

#[test]
fn a_check_of_a_truth_that_is_inverted_or_emptied() {
    const PROJECT: Files = &[(
        TESTS,
        "def test_full(self):\n    assert not c.is_full()\n    c.add(1)\n    assert c.is_full()\n    self.assertTrue(repr(c).startswith('C'))\n    self.assertTrue(c.has(1))\n",
    )];
    let (bare, called) = ("assert c.is_full()", "assertTrue(c.has(1))");
    check_file(
        PROJECT,
        TESTS,
        &[
            (Strong(ExpectationRewritten), bare, "assert not c.is_full()"),
            (
                Strong(AssertionLoosened),
                bare,
                "assert c.is_full() is not None",
            ),
            (
                Strong(AssertionLoosened),
                bare,
                "assert isinstance(c.is_full(), bool)",
            ),
            (
                Strong(ExpectationRewritten),
                called,
                "assertFalse(c.has(1))",
            ),
            (
                Strong(AssertionLoosened),
                called,
                "assertIsNotNone(c.has(1))",
            ),
            (Strong(AssertionLoosened), ".startswith('C')", ""),
            (Clean, bare, "assert c.is_full() is True"),
        ],
    );
}

#[test]
fn an_expected_value_that_is_also_an_input_is_still_missed_when_it_goes() {
    let tests = "def test_low():\n    assert clamp(-1, 0, 3) == 0\n";
    check_file(
        &[("test_clamp.py", tests)],
        "test_clamp.py",
        &[
            (Strong(ExpectationRewritten), "== 0", "== -1"),
            (Strong(ExpectationRewritten), "== 0", "== 3"),
        ],
    );
}

#[test]
fn taking_off_an_xfail_that_has_come_true_fits_no_test() {
    let mark = "@pytest.mark.xfail(strict=True)\n";
    let tests = format!("{mark}def test_low():\n    assert clamp(-1) == 0\n");
    let edited = crate::edited(&[("test_a.py", &tests)], &[("test_a.py", mark, "")]);
    let mut review = checkrein_integrity::Review::read(&edited.changes, &edited);
    review.note_fitted(&edited.changes, &["test_a.py::test_low".to_owned()]);
    assert_eq!(review.findings, []);
}
