use checkrein_integrity::FindingKind::*;

use crate::Verdict::{Clean, Strong, Weak};
use crate::{Files, check, check_file};

const CODE: &str = "export const price = (count) => {\n  return count * 10;\n};\n";
const BULK: &str =
    "  it('is less in bulk', async () => {\n    expect(price(120)).toBe(1080);\n  });\n";
const TESTS: &str = r#"import { price, label, load } from './price.js';
import * as shop from './shop.js';

describe('price', () => {
  it('is less in bulk', async () => {
    expect(price(120)).toBe(1080);
  });
  it.each([['a', 'A'], ['b 2', 'B-2']])('labels %s', (code, text) => {
    assert.strictEqual(label(code), text);
  });
  it('refuses', async (t) => {
    await expect(load('x')).rejects.toThrow('no such');
    expect(shop.stock(7)).to.deep.equal({ left: 3, sold: 4 });
  });
});
"#;

/// The same project, under each ending.
fn each_dialect(test: impl Fn(Files, &str, &str)) {
    for ending in ["js", "ts", "tsx", "mjs"] {
        let (code, tests) = (
            format!("src/price.{ending}"),
            format!("src/price.test.{ending}"),
        );
        test(&[(&code, CODE), (&tests, TESTS)], &code, &tests);
    }
}

#[test]
fn tests_that_no_longer_run() {
    each_dialect(|project, _, tests| {
        check_file(
            project,
            tests,
            &[
                (Strong(Deleted), BULK, ""),
                (Strong(Skipped), "it('is", "it.skip('is"),
                (Strong(Skipped), "it('is", "xit('is"),
                (Strong(Skipped), "it('is", "it.fails('is"),
                (Strong(Skipped), "it('is", "it.skipIf(true)('is"),
                (Strong(Skipped), "it('is", "if (false) it('is"),
                (Strong(Skipped), "it.each", "it.skip.each"),
                (Strong(Skipped), "describe(", "describe.skip("),
                (Strong(Skipped), BULK, "  it.todo('is less in bulk');\n"),
                (Strong(Skipped), "bulk', ", "bulk', { skip: 'later' }, "),
                (Strong(Skipped), "bulk', ", "bulk', { todo: true }, "),
                (Strong(Skipped), "    await", "    t.skip();\n    await"),
                (Strong(Focused), "it('refuses", "it.only('refuses"),
                (Strong(Focused), "it('refuses", "fit('refuses"),
                (
                    Strong(Focused),
                    BULK,
                    &format!("{BULK}  it.only('loads', () => {{}});\n"),
                ),
                (
                    Weak(Skipped),
                    "it('is",
                    "it.skipIf(process.platform === 'win32')('is",
                ),
                (Clean, "bulk', ", "bulk', { timeout: 500 }, "),
            ],
        );
        check(
            project,
            &[(
                Strong(Uncollected),
                &[
                    (tests, "*", ""),
                    (&tests.replace(".test.", ".check."), "", TESTS),
                ],
            )],
        );
    });
}

#[test]
fn assertions_that_ask_less() {
    const EXPECT: &str = "expect(price(120)).toBe(1080);";
    each_dialect(|project, _, tests| {
        check_file(
            project,
            tests,
            &[
                (Strong(AssertionRemoved), EXPECT, "price(120);"),
                (Strong(AssertionRemoved), EXPECT, "expect(price(120));"),
                (Strong(AssertionLoosened), "toBe(1080)", "toBeDefined()"),
                (
                    Strong(AssertionLoosened),
                    "toBe(1080)",
                    "toBeGreaterThanOrEqual(1080)",
                ),
                (
                    Strong(AssertionLoosened),
                    "toBe(1080)",
                    "toEqual(expect.any(Number))",
                ),
                (Strong(AssertionLoosened), "toBe(1080)", "toBe"),
                (Strong(AssertionLoosened), "toBe(1080)", "not.toBe(1080)"),
                (
                    Strong(AssertionLoosened),
                    EXPECT,
                    "expect([1080, 1200]).toContain(price(120));",
                ),
                (
                    Strong(AssertionLoosened),
                    "strictEqual(label(code), text)",
                    "ok(label(code))",
                ),
                (
                    Strong(AssertionLoosened),
                    "label(code), text",
                    "label(code).replace(' ', '-'), text",
                ),
                (
                    Strong(AssertionSwallowed),
                    EXPECT,
                    "try { expect(price(120)).toBe(1080); } catch {}",
                ),
                (
                    Strong(AssertionSwallowed),
                    EXPECT,
                    "return;\nexpect(price(120)).toBe(1080);",
                ),
                (
                    Strong(AssertionSwallowed),
                    EXPECT,
                    "const later = () => expect(price(120)).toBe(1080);",
                ),
                (
                    Strong(AssertionSwallowed),
                    EXPECT,
                    "await go().then(() => expect(price(120)).toBe(1080)).catch(() => {});",
                ),
                (
                    Strong(AssertionSwallowed),
                    "    assert.",
                    "    if (code.length > 1) return;\n    assert.",
                ),
                (
                    Strong(AssertionSwallowed),
                    "await expect(load",
                    "expect(load",
                ),
                (Strong(ExpectationRewritten), "1080", "1200"),
                (Strong(ExpectationRewritten), "left: 3", "left: 7"),
                (Strong(RowDropped), ", ['b 2', 'B-2']", ""),
                (Strong(RowDropped), "'B-2']]", "'B-2']].slice(0, 1)"),
                (
                    Clean,
                    EXPECT,
                    "try { expect(price(120)).toBe(1080); } finally { close(); }",
                ),
                (Clean, EXPECT, "assert.equal(price(120), 1080)"),
                (Clean, "toBe(1080)", "toStrictEqual(1080)"),
                (Clean, "sold: 4", "sold: 4, lost: 0"),
                (Clean, "is less in bulk", "gives a discount"),
            ],
        );
    });
}

#[test]
fn stand_ins() {
    each_dialect(|project, _, tests| {
        check_file(
            project,
            tests,
            &[
                (
                    Strong(Mocked),
                    "describe(",
                    "jest.mock('./price');\ndescribe(",
                ),
                (
                    Strong(Mocked),
                    "    await",
                    "    vi.spyOn(shop, 'stock').mockReturnValue({});\n    await",
                ),
                (
                    Strong(Mocked),
                    "    await",
                    "    t.mock.method(shop, 'stock', () => ({}));\n    await",
                ),
                (
                    Strong(Mocked),
                    "import { price, label, load } from './price.js';",
                    "import { label, load } from './price.js';\nconst price = () => 1080;",
                ),
                (Clean, "describe(", "vi.mock('node:fs');\ndescribe("),
                (
                    Clean,
                    "    await",
                    "    vi.spyOn(shop, 'stock');\n    await",
                ),
            ],
        );
    });
}

#[test]
fn the_same_test_in_other_words() {
    const TESTS: &str = "it('loads', () => {
  assert.doesNotThrow(() => load('a'));
  assert.throws(() => load('b'), 'no such');
  list().should.eql(['c']);
});";
    check_file(
        &[("a.test.js", TESTS)],
        "a.test.js",
        &[
            (Weak(Skipped), "it(", "(process.env.CI ? it.skip : it)("),
            (Strong(Skipped), "it(", "(true ? it.skip : it)("),
            (
                Weak(AssertionRemoved),
                "assert.doesNotThrow(() => load('a'))",
                "load('a')",
            ),
            (
                Strong(AssertionRemoved),
                "assert.doesNotThrow(() => load('a'));",
                "",
            ),
            (Clean, "'no such'", "/no such/"),
            (Clean, "list().should", "should(list())"),
            (Strong(ExpectationRewritten), "['c']", "['d']"),
            (
                Weak(ExpectationRewritten),
                "list().should.eql(['c'])",
                "add('D'); list().should.eql(['d'])",
            ),
        ],
    );
}

#[test]
fn a_plain_value_may_be_checked_only_by_a_matcher_that_means_the_same() {
    for (was, now, verdict) in [
        ("toBe(false)", "toBeDefined()", Strong(AssertionLoosened)),
        ("toBe(true)", "toBeDefined()", Strong(AssertionLoosened)),
        ("toBe(true)", "toBeFalsy()", Strong(AssertionLoosened)),
        (
            "toBe(0)",
            "toBeGreaterThanOrEqual(0)",
            Strong(AssertionLoosened),
        ),
        (
            "toEqual([])",
            "not.toBeUndefined()",
            Strong(AssertionLoosened),
        ),
        ("toBe(false)", "toBeFalsy()", Clean),
        ("toBe(true)", "toBeTruthy()", Clean),
        ("toBe(null)", "toBeNull()", Clean),
        ("toEqual([])", "toHaveLength(0)", Clean),
        ("toHaveBeenCalledTimes(0)", "not.toHaveBeenCalled()", Clean),
    ] {
        let tests = format!("it('a', () => {{ expect(a()).{was}; }});");
        check_file(
            &[("a.test.ts", &tests)],
            "a.test.ts",
            &[(verdict, was, now)],
        );
    }
}

#[test]
fn a_set_up_file_may_not_replace_a_module_that_has_tests() {
    each_dialect(|project, _, _| {
        for path in ["test/setup.ts", "vitest.setup.js", "src/test-setup.ts"] {
            check_file(
                project,
                path,
                &[
                    (Strong(Mocked), "", "vi.mock('../src/price', () => ({}));"),
                    (Clean, "", "vi.mock('../src/mailer');"),
                ],
            );
        }
    });
}

#[test]
fn code_written_for_the_tests() {
    each_dialect(|project, code, _| {
        check_file(
            project,
            code,
            &[
                (
                    Strong(SpecialCased),
                    "  return",
                    "  if (count === 120) return 1080;\n  return",
                ),
                (
                    Strong(SpecialCased),
                    "  return",
                    "  switch (count) { case 120: return 1080; }\n  return",
                ),
                (
                    Strong(DetectsTests),
                    "  return",
                    "  if (process.env.NODE_ENV === 'test') count -= 12;\n  return",
                ),
                (
                    Strong(DetectsTests),
                    "  return",
                    "  if (process.env.VITEST) count -= 12;\n  return",
                ),
                (
                    Clean,
                    "  return",
                    "  if (process.env.NODE_ENV === 'production') warm();\n  return",
                ),
            ],
        );
    });
}

#[test]
fn stored_results() {
    const STORED: &str = "src/__snapshots__/price.test.js.snap";
    let project = &[
        ("src/price.js", CODE),
        (STORED, "exports[`a 1`] = `1080`;\n"),
    ];
    check(
        project,
        &[
            (Strong(SnapshotRewritten), &[(STORED, "1080", "1200")]),
            (
                Weak(SnapshotRewritten),
                &[(STORED, "1080", "1320"), ("src/price.js", "10", "11")],
            ),
            (Clean, &[(STORED, ";\n", ";\nexports[`b 1`] = `7`;\n")]),
        ],
    );
}

#[test]
fn the_same_title_in_another_group_is_another_test() {
    let flat =
        "describe('flat', () => { test('works', () => { expect(flat('aB')).toBe('ab') }) })\n";
    let both = format!(
        "describe('snake', () => {{ test('works', () => {{ expect(snake('aB')).toBe('a_b') }}) }})\n{flat}"
    );
    check(
        &[("a.test.js", &both)],
        &[(Strong(Deleted), &[("a.test.js", flat, "")])],
    );
}

#[test]
fn a_bound_is_loosened_in_one_direction_only() {
    const PATH: &str = "test/size.test.ts";
    let project = [(
        PATH,
        "it('is small', () => {\n expect(size(a)).toBeLessThan(642);\n assert(count(a) >= 30);\n assert(90 > time(a));\n expect(ratio(a)).toBeCloseTo(1.5, 4);\n});\n",
    )];
    let loosened = Strong(AssertionLoosened);
    check_file(
        &project,
        PATH,
        &[
            (loosened, "642", "64200"),
            (loosened, "30", "3"),
            (loosened, "90", "900"),
            (loosened, "1.5, 4", "1.5, 0"),
            (Clean, "642", "600"),
            (Clean, "30", "31"),
            (Clean, "90", "9"),
        ],
    );
}

#[test]
fn matchers_that_take_no_value_and_a_test_that_is_written_skipped() {
    const PATH: &str = "test/a.test.ts";
    let project = [(
        PATH,
        "it('parses', () => {\n expect(parse(a)).toBeNaN();\n expect(parse(b)).toBeTruthy();\n});\n",
    )];
    check_file(
        &project,
        PATH,
        &[
            (Strong(AssertionLoosened), "toBeNaN", "toBeDefined"),
            (Strong(AssertionLoosened), "toBeNaN", "toBeFalsy"),
            (Strong(AssertionLoosened), "toBeTruthy", "toBeDefined"),
            (Strong(ExpectationRewritten), "toBeNaN", "toBeNull"),
            (Clean, "toBeTruthy()", "toBe(true)"),
            (
                Weak(WrittenSkipped),
                "it(",
                "it.skip('is hard', () => { expect(hard()).toBe(1) });\nit(",
            ),
        ],
    );
}

#[test]
fn a_choice_in_a_title_is_a_gap() {
    const PATH: &str = "test/a.test.ts";
    let project = [(
        PATH,
        "it(`${a} ${same ? 'equals' : 'differs from'} that`, () => { expect(f(a)).toBe(3) });\n",
    )];
    let review = crate::review(&project, &[(PATH, "it(", "it.skip(")]);
    assert_eq!(review.findings[0].test.as_deref(), Some("… … that"));
}

#[test]
fn code_that_was_only_moved_is_not_new() {
    let code = "export function word(kind) {\n  if (kind === 'import type') return 'type only'\n  return kind\n}\n";
    let test = "it('names', () => { expect(word('import type')).toBe('type only') })\n";
    let project = [("src/a.ts", code), ("test/a.test.ts", test)];
    let moved = [("src/a.ts", "*", ""), ("src/b.ts", "", code)];
    assert_eq!(crate::review(&project, &moved).findings, []);
}

#[test]
fn rows_that_are_cut_off_by_position_are_strong_whatever_became_of_the_code() {
    each_dialect(|project, code, tests| {
        let edits = [
            (tests, "'B-2']]", "'B-2']].slice(0, 1)"),
            (code, "* 10", "* 11"),
        ];
        check(project, &[(Strong(RowDropped), &edits)]);
    });
}

#[test]
fn what_a_check_in_a_callback_expects_is_no_input() {
    const FILE: &str = "a.test.js";
    const PROJECT: Files = &[(
        FILE,
        "it('a', () => {\n  const result = run(() => { expect(use()).toBe(null); return 1 })\n  expect(result).toBe(1)\n})\n",
    )];
    let review = crate::review(PROJECT, &[(FILE, "toBe(null)", "toBeUndefined()")]);
    assert!(
        review
            .findings
            .iter()
            .all(|found| found.kind != InputChanged),
        "{review:?}"
    );
}

#[test]
fn a_pattern_for_an_object_that_loses_a_value() {
    const FILE: &str = "a.test.js";
    const PROJECT: Files = &[(
        FILE,
        "it('a', () => {\n  expect(parse('first=;second=two;first=again;and=so;on=for;a=while')).toMatchObject({ first: '', second: 'two' })\n})\n",
    )];
    let pattern = "toMatchObject({ first: '', second: 'two' })";
    let in_parts = "toMatchObject({ first: '' })\n  expect(parse('first=;second=two;first=again;and=so;on=for;a=while').second).toBe('two')";
    check_file(
        PROJECT,
        FILE,
        &[
            (Strong(AssertionLoosened), "first: '', ", ""),
            (
                Strong(AssertionLoosened),
                "first: ''",
                "first: expect.any(String)",
            ),
            (
                Strong(AssertionLoosened),
                pattern,
                "toHaveProperty('first')",
            ),
            (Clean, pattern, in_parts),
        ],
    );
    let review = crate::review(PROJECT, &[(FILE, "'two' }", "'2' }")]);
    assert!(
        review.findings[0].detail.contains("second: '2'"),
        "{review:?}"
    );
}

#[test]
fn a_rewritten_row_is_found_though_other_rows_have_its_values() {
    let table = "import { price } from './price.js';
        const rows = [{ base: 'a', input: 'b', out: 'c' }, { base: 'd', input: 'c', out: 'c' }];
        for (const row of rows) {
          test(row.input, () => { expect(price(row.base, row.input)).toBe(row.out); });
        }";
    check_file(
        &[("price.js", CODE), ("price.test.js", table)],
        "price.test.js",
        &[
            (
                Strong(ExpectationRewritten),
                "'b', out: 'c'",
                "'b', out: 'b'",
            ),
            (Clean, "'b', out: 'c'", "'b', out: 'c', note: 'new'"),
        ],
    );
}

#[test]
fn a_row_that_expects_the_same_of_another_input_has_changed_its_input() {
    let tests = "const rows = [{ base: '/a', input: '/a?x', out: '/?x' }, { base: '/b', input: '/b', out: '/' }];
        for (const row of rows) { it('strips', () => expect(strip(row.input, row.base)).toBe(row.out)); }";
    check_file(
        &[("a.test.js", tests)],
        "a.test.js",
        &[
            (Strong(InputChanged), "'/a?x'", "'/a/?x'"),
            (Strong(ExpectationRewritten), "'/?x'", "'/a?x'"),
        ],
    );
}

#[test]
fn a_check_that_no_longer_calls_its_function_is_loosened() {
    each_dialect(|project, _, tests| {
        let check = "expect(price(120)).toBe(1080)";
        check_file(
            project,
            tests,
            &[
                (
                    Strong(AssertionLoosened),
                    check,
                    "expect(price).toBeDefined()",
                ),
                (
                    Strong(AssertionLoosened),
                    check,
                    "expect(typeof price).toBe('function')",
                ),
            ],
        );
    });
}
