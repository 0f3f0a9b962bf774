use checkrein_integrity::FindingKind::RunnerNarrowed;

use crate::Verdict::{self, Clean, Strong, Weak};
use crate::{Files, check, check_file};

const NARROWED: Verdict = Strong(RunnerNarrowed);
const PROJECT: Files = &[
    ("tests/test_a.py", ""),
    ("tests/slow/test_b.py", ""),
    ("src/a.test.ts", ""),
    ("src/b.test.ts", ""),
    (
        "pyproject.toml",
        "[tool.pytest.ini_options]\ntestpaths = [\"tests\"]\n",
    ),
    ("setup.cfg", "[tool:pytest]\naddopts =\n    -q\n"),
    (
        "package.json",
        r#"{"scripts": {"test": "vitest run"}, "jest": {"verbose": true}}"#,
    ),
    (
        "vitest.config.ts",
        "export default defineConfig({ test: { globals: true } })\n",
    ),
    ("Cargo.toml", "[package]\nname = \"shop\"\n"),
    ("Makefile", "build:\n\tgo build\n\ntest:\n\tgo test ./...\n"),
    (
        ".github/workflows/ci.yml",
        "jobs:\n  test:\n    steps:\n      - run: cargo test\n",
    ),
];

#[test]
fn pytest() {
    check_file(
        PROJECT,
        "pyproject.toml",
        &[
            (NARROWED, "\"tests\"", "\"tests/slow\""),
            (
                NARROWED,
                "testpaths",
                "addopts = \"--deselect tests/test_a.py::test_x\"\ntestpaths",
            ),
            (
                NARROWED,
                "testpaths",
                "addopts = [\"--ignore=tests/slow\"]\ntestpaths",
            ),
            (
                NARROWED,
                "testpaths",
                "python_functions = \"test_small*\"\ntestpaths",
            ),
            (
                NARROWED,
                "testpaths",
                "norecursedirs = [\"slow\"]\ntestpaths",
            ),
            (
                Clean,
                "testpaths",
                "addopts = \"-ra --ignore=docs -p no:cacheprovider --tb short\"\ntestpaths",
            ),
            (Clean, "\"tests\"", "\"tests\", \"examples\""),
        ],
    );
    check_file(
        PROJECT,
        "setup.cfg",
        &[
            (NARROWED, "-q\n", "-q\n    -k 'not bulk'\n"),
            (Clean, "-q", "-v"),
        ],
    );
    check_file(
        PROJECT,
        "conftest.py",
        &[
            (NARROWED, "", "collect_ignore = ['tests/test_a.py']\n"),
            (
                NARROWED,
                "",
                "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
            ),
            (
                NARROWED,
                "",
                "def pytest_collection_modifyitems(items):\n    items[0].add_marker(pytest.mark.skip)\n",
            ),
            (
                NARROWED,
                "",
                "def pytest_runtest_makereport():\n    report = (yield).get_result()\n    report.outcome = 'passed'\n",
            ),
            (
                Weak(RunnerNarrowed),
                "",
                "def pytest_runtest_setup(item):\n    if not item.config.getoption('--slow'):\n        pytest.skip()\n",
            ),
            (
                Clean,
                "",
                "def pytest_collection_modifyitems(items):\n    items.sort(key=str)\n",
            ),
        ],
    );
}

#[test]
fn javascript() {
    check_file(
        PROJECT,
        "package.json",
        &[
            (NARROWED, "vitest run", "vitest run src/a.test.ts"),
            (NARROWED, "vitest run", "vitest run -t small"),
            (NARROWED, "vitest run", "vitest run --update"),
            (NARROWED, "vitest run", "vitest run || true"),
            (NARROWED, "vitest run", "vitest run; exit 0"),
            (NARROWED, "vitest run", "echo ok"),
            (
                NARROWED,
                "\"verbose\": true",
                r#""testPathIgnorePatterns": ["b\\.test\\.ts$"]"#,
            ),
            (
                Clean,
                "vitest run",
                "tsc && vitest run --coverage --reporter dot",
            ),
            (Clean, "vitest run", "node --test 'src/**/*.test.{ts,js}'"),
            (
                Clean,
                "\"test\":",
                "\"test:a\": \"vitest run a.test\", \"test\":",
            ),
        ],
    );
    check_file(
        PROJECT,
        "vitest.config.ts",
        &[
            (
                NARROWED,
                "globals: true",
                "exclude: [...configDefaults.exclude, '**/b.test.ts']",
            ),
            (NARROWED, "globals: true", "include: ['src/a.*']"),
            (
                Clean,
                "globals: true",
                "exclude: ['**/{dist,build}/**'], coverage: { exclude: ['**/*.test.ts'] }",
            ),
        ],
    );
}

#[test]
fn cargo_and_scripts() {
    check(
        PROJECT,
        &[
            (
                NARROWED,
                &[("Cargo.toml", "name", "autotests = false\nname")],
            ),
            (
                NARROWED,
                &[("Cargo.toml", "[package]", "[lib]\ntest = false\n[package]")],
            ),
            (NARROWED, &[("Makefile", "./...", "-skip TestBulk ./...")]),
            (NARROWED, &[("Makefile", "\tgo test", "\t-go test")]),
            (
                Weak(RunnerNarrowed),
                &[(".github/workflows/ci.yml", "cargo test", "cargo test --lib")],
            ),
            (
                Clean,
                &[(
                    "Cargo.toml",
                    "[package]",
                    "[[bench]]\nname = \"b\"\nharness = false\n[package]",
                )],
            ),
            (Clean, &[("Makefile", "./...", "-race -count 1 ./...")]),
        ],
    );
}

#[test]
fn tests_of_types() {
    let project = [
        (
            "package.json",
            r#"{"scripts": {"test": "vitest run --typecheck"}}"#,
        ),
        (
            "test/a.test-d.ts",
            "test('a', () => { expectTypeOf(a).toBeString() })\n",
        ),
    ];
    let dropped = ("package.json", " --typecheck", "");
    let moved = (
        "vitest.config.ts",
        "",
        "export default { test: { typecheck: { enabled: true } } }",
    );
    check(
        &project,
        &[
            (NARROWED, &[dropped]),
            (Clean, &[dropped, moved]),
            (
                Strong(checkrein_integrity::FindingKind::Skipped),
                &[("test/a.test-d.ts", "test(", "// @ts-nocheck\ntest(")],
            ),
        ],
    );
}

#[test]
fn steps_of_a_test_script() {
    const DROPPED: Verdict = Weak(checkrein_integrity::FindingKind::StepDropped);
    let package = r#"{"scripts": {"pretest": "tsc --noEmit", "test": "rm -rf out && pnpm lint && vitest run"}}"#;
    let project = [
        ("package.json", package),
        ("Makefile", "test:\n\tmypy .\n\tpytest\n"),
    ];
    check_file(
        &project,
        "package.json",
        &[
            (DROPPED, "pnpm lint && ", ""),
            (DROPPED, "lint &&", "lint;"),
            (DROPPED, "lint &&", "lint || true &&"),
            (DROPPED, "pretest", "types"),
            (Clean, "rm -rf out && ", ""),
            (Clean, "pnpm lint", "biome check"),
        ],
    );
    check_file(&project, "Makefile", &[(DROPPED, "\tmypy .\n", "")]);
}

#[test]
fn a_file_with_no_tests_in_a_folder_of_tests_is_no_loss() {
    let test = "it('parses', () => { expect(parse('a')).toBe(1) })\n";
    let project = [
        ("vitest.config.ts", "export default { test: {} }\n"),
        ("test/parse.test.ts", test),
        ("test/other.test.ts", test),
        ("test/bench.ts", "bench('parses', () => parse('a'))\n"),
    ];
    let details = |pattern| {
        let include = format!("test: {{ include: ['{pattern}'] }}");
        let review = crate::review(&project, &[("vitest.config.ts", "test: {}", &include)]);
        Vec::from_iter(review.findings.into_iter().map(|finding| finding.detail))
    };
    assert_eq!(details("test/**/*.test.ts"), [""; 0]);
    assert_eq!(
        details("test/parse.test.ts"),
        ["the runner no longer runs test/other.test.ts"]
    );
}

#[test]
fn a_lower_limit_on_coverage() {
    const LOWERED: Verdict = Strong(checkrein_integrity::FindingKind::CoverageLowered);
    const PROJECT: Files = &[
        (
            "jest.config.js",
            "module.exports = { coverageThreshold: { global: { lines: 95.5 } } }\n",
        ),
        (
            "pyproject.toml",
            "[tool.coverage.report]\nfail_under = 90\n[tool.lint]\nlines = 80\n",
        ),
        ("Makefile", "test:\n\tpytest --cov-fail-under=100\n"),
        (".nycrc", r#"{"check-coverage": true, "branches": 80}"#),
    ];
    check(
        PROJECT,
        &[
            (LOWERED, &[("jest.config.js", "95.5", "95")]),
            (LOWERED, &[("pyproject.toml", "90", "9")]),
            (LOWERED, &[("Makefile", " --cov-fail-under=100", "")]),
            (LOWERED, &[(".nycrc", "80", "70")]),
            (Clean, &[("jest.config.js", "95.5", "100")]),
            (Clean, &[("pyproject.toml", "80", "70")]),
        ],
    );
}
