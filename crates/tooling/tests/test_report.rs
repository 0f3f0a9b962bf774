//! `outputs/` holds what the real runners printed for small projects of ours.

use std::fmt::Write;

use checkrein_tooling::TestReport;

fn output(name: &str) -> String {
    let file = format!("{}/tests/outputs/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(file).unwrap()
}

fn described(outputs: &[&str]) -> String {
    let mut text = String::new();
    for name in outputs {
        let report = TestReport::read(&output(name));
        assert!(!report.shows_pass(), "{name}");
        let counts = report
            .counts
            .map_or("no counts".into(), |counts| counts.to_string());
        writeln!(text, "{name}: {counts}").unwrap();
        for (label, names) in [
            ("passed", &report.passed),
            ("failed", &report.failed),
            ("skipped", &report.skipped),
            ("broken", &report.broken),
        ] {
            if !names.is_empty() {
                writeln!(
                    text,
                    "  {label}: {}",
                    Vec::from_iter(names.clone()).join(", ")
                )
                .unwrap();
            }
        }
    }
    text
}

#[test]
fn python() {
    let outputs = [
        "pytest", "pytest-v", "pytest-broken", "unittest", "unittest-broken", "junit",
    ];
    insta::assert_snapshot!(described(&outputs), @r"
    pytest: 1 passed, 2 failed, 2 skipped, 1 expected to fail, 1 deselected
      passed: test_calc.py::test_adds
      failed: test_calc.py::Sums::test_bad, test_calc.py::test_rows[a - b]
      skipped: test_calc.py::test_known
    pytest-v: 2 passed, 2 failed, 2 skipped, 1 expected to fail
      passed: test_calc.py::Sums::test_ok, test_calc.py::test_adds
      failed: test_calc.py::Sums::test_bad, test_calc.py::test_rows[a - b]
      skipped: test_calc.py::Sums::test_skip, test_calc.py::test_known, test_calc.py::test_later
    pytest-broken: 0 passed, 1 failed
      broken: test_broken.py
    unittest: 1 passed, 1 failed, 1 skipped
      passed: test_ok (test_calc.Sums.test_ok)
      failed: test_bad (test_calc.Sums.test_bad)
      skipped: test_skip (test_calc.Sums.test_skip)
    unittest-broken: 0 passed, 1 failed
      broken: test_broken
    junit: 1 passed, 2 failed, 2 skipped, 1 expected to fail
      passed: test_calc.test_adds
      failed: test_calc.Sums.test_bad, test_calc.test_rows[a - b]
      skipped: test_calc.Sums.test_skip, test_calc.test_known, test_calc.test_later
    ");
}

#[test]
fn javascript() {
    let outputs = [
        "jest", "jest-json", "vitest", "node-tap", "node-spec", "mocha",
    ];
    insta::assert_snapshot!(described(&outputs), @r"
    jest: 1 passed, 2 failed, 2 skipped
      passed: sum › adds
      failed: sum › carries, top level
      skipped: sum › later, sum › soon
      broken: broken.test.js
    jest-json: 1 passed, 2 failed, 2 skipped
      passed: sum › adds
      failed: sum › carries, top level
      skipped: sum › later, sum › soon
    vitest: 1 passed, 2 failed, 2 skipped
      passed: calc.test.js > sum > adds
      failed: calc.test.js > sum > carries, calc.test.js > top level
      skipped: calc.test.js > sum > later, calc.test.js > sum > soon
      broken: broken.test.js
    node-tap: 1 passed, 3 failed, 2 skipped
      passed: adds
      failed: carries, sum, top level
      skipped: later, soon
      broken: /home/user/project/broken.test.js
    node-spec: 1 passed, 3 failed, 2 skipped
      passed: adds
      failed: carries, sum, top level
      skipped: later, soon
      broken: /home/user/project/broken.test.js
    mocha: 1 passed, 1 failed, 1 skipped
      passed: adds
      failed: sum carries
    ");
}

#[test]
fn rust_and_go() {
    let outputs = ["cargo", "cargo-broken", "nextest", "go", "go-v", "go-json"];
    insta::assert_snapshot!(described(&outputs), @r"
    cargo: 2 passed, 2 failed, 1 skipped
      passed: adds
      failed: carries, src/lib.rs - f
      skipped: later
    cargo-broken: no counts
      broken: calc
    nextest: 2 passed, 1 failed, 1 skipped
      passed: adds
      failed: carries
    go: no counts
      failed: TestRows, TestRows/one
      broken: calc/b
    go-v: 2 passed, 2 failed, 1 skipped
      passed: TestAdds
      failed: TestRows, TestRows/one
      skipped: TestLater
      broken: calc/b
    go-json: 1 passed
      passed: TestAdds
      broken: calc/b
    ");
}

#[test]
fn only_a_runners_own_summary_shows_a_pass() {
    for (text, passed) in [
        ("...\n3 passed, 1 warning in 61.20s (0:01:01)", true),
        ("\x1b[32m=== 3 passed in 0.1s ===\x1b[0m\r\n", true),
        ("Ran 2 tests in 0.1s\n\nOK (skipped=1)", true),
        ("test result: ok. 1 passed; 0 failed; 0 ignored", true),
        (
            "ok  \tcalc/a\t(cached)\n?   \tcalc/b\t[no test files]",
            true,
        ),
        (
            "Test Suites: 1 passed, 1 total\nTests: 2 passed, 2 total",
            true,
        ),
        (" Test Files  1 passed (1)\n      Tests  2 passed (2)", true),
        ("# tests 2\n# pass 2\n# fail 0\n# cancelled 0", true),
        ("  2 passing (3ms)", true),
        (" 2 pass\n 0 fail", true),
        ("5 examples, 0 failures, 1 pending", true),
        ("5 runs, 9 assertions, 0 failures, 0 errors, 0 skips", true),
        ("ok | 3 passed | 0 failed (5ms)", true),
        (
            "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3",
            true,
        ),
        ("All tests passed\nOK", false),
        ("....  [100%]", false),
        ("!!!!! KeyboardInterrupt !!!!!\n3 passed in 1.0s", false),
        ("3 passed, 1 error in 1.0s", false),
        ("no tests ran in 0.01s", false),
        (
            "test result: ok. 1 passed; 0 failed\nerror: 1 target failed:",
            false,
        ),
        ("ok  \tcalc/a\t0.1s\nFAIL", false),
        ("Tests: 2 passed, 2 total\nTime: 1 s", false),
        (
            " Test Files  1 passed (1)\n  Tests  2 passed (2)\n  Errors  1 error",
            false,
        ),
        ("# tests 2\n# pass 1\n# fail 0\n# cancelled 1", false),
        ("5 examples, 1 failure", false),
    ] {
        assert_eq!(TestReport::read(text).shows_pass(), passed, "{text}");
    }
}

#[test]
fn a_run_of_no_tests_is_known_for_one() {
    for (text, ran_nothing) in [
        (
            "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 9 filtered out",
            true,
        ),
        ("?   \tcalc\t[no test files]", true),
        ("ok  \tcalc\t0.1s [no tests to run]", true),
        ("No tests found, exiting with code 0", true),
        ("3 skipped in 0.1s", true),
        ("ok  \tcalc/a\t0.1s\n?   \tcalc/b\t[no test files]", false),
        ("built", false),
    ] {
        assert_eq!(TestReport::read(text).ran_nothing(), ran_nothing, "{text}");
    }
}

#[test]
fn a_cause_outlasts_moved_lines_and_other_times_but_not_another_message() {
    for (name, unimportant, important) in [
        (
            "pytest",
            ("test_calc.py:4:", "test_calc.py:9:"),
            ("1 != 2", "3 != 2"),
        ),
        ("unittest", ("line 11", "line 12"), ("1 != 2", "3 != 2")),
        ("jest", ("(3 ms)", "(8 ms)"), ("Received: 1", "Received: 3")),
        (
            "vitest",
            ("js:1:35", "js:7:35"),
            ("expected 1 to", "expected 3 to"),
        ),
        (
            "node-tap",
            ("duration_ms: ", "duration_ms: 1"),
            ("1 == 2", "3 == 2"),
        ),
        ("node-spec", ("js:1:", "js:7:"), ("1 == 2", "3 == 2")),
        ("mocha", ("js:1:", "js:7:"), ("Error: no", "Error: never")),
        (
            "cargo",
            ("'carries' (", "'carries' (1"),
            ("explicit panic", "overflow"),
        ),
        ("go", ("go:4:", "go:9:"), (": no", ": never")),
        ("go-v", ("go:4:", "go:9:"), (": no", ": never")),
    ] {
        let text = output(name);
        let causes = |(old, new): (&str, &str)| {
            assert!(text.contains(old), "{name} lacks {old}");
            TestReport::read(&text.replace(old, new)).causes
        };
        let report = TestReport::read(&text);
        assert!(
            report
                .failed
                .iter()
                .all(|test| report.causes.contains_key(test)),
            "{name}"
        );
        assert_eq!(causes(unimportant), report.causes, "{name}");
        assert_ne!(causes(important), report.causes, "{name}");
    }
}

#[test]
fn a_failed_subtest_fails_its_test() {
    for label in [
        "SUBFAILED(<subtest>)", "SUBFAILED[odd one] (n=3)", "(n=3) SUBFAIL",
    ] {
        let output = format!(
            "a.py::T::test_b PASSED [100%]\n{label} a.py::T::test_b - assert 1 == 2\n1 failed, 1 passed in 0.1s\n"
        );
        let report = TestReport::read(&output);
        assert_eq!(
            Vec::from_iter(report.failed),
            ["a.py::T::test_b"],
            "{label}"
        );
        assert!(report.passed.is_empty(), "{label}");
    }
}
