//! Which commands a task asks for, and what it expects of them.

use checkrein_plans::{Output, Plan, Task};

fn checks_of(task: &Task) -> String {
    let checks = task.checks.clone().unwrap_or_default();
    let commands = checks.commands.iter();
    let commands = commands.map(|check| format!("{} => {}", check.command, check.expectation()));
    let unread = checks.unread.iter().map(|note| format!("UNREAD {note}"));
    commands.chain(unread).collect::<Vec<_>>().join(" | ")
}

#[track_caller]
fn assert_read(template: &str, cases: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (text, expected) in cases {
        let plan = Plan::parse(&template.replace("{}", text));
        let read = checks_of(plan.tasks.last().unwrap());
        if read != *expected {
            wrong.push(format!("{text}\n  is read as: {read}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const VERIFICATION: &str = "### 1. A\n**Verification:** {}\n";

#[test]
fn commands_are_told_from_other_backticks() {
    assert_read(
        VERIFICATION,
        &[
            (
                "`make` and `mytool check --all`",
                "make => pass | mytool check --all => pass",
            ),
            (
                "run `scripts/check`; `retry()` returns `None`",
                "scripts/check => pass",
            ),
            ("`tests/test_a.py` passes, as does `test_b`", ""),
            ("`test_retry` passes", ""),
            ("the command is `make check`", "make check => pass"),
            ("the `make e2e` suite is green", "make e2e => pass"),
            ("the `id` field, `x == 1`, `--force` and `GET /health`", ""),
            (
                "`CI=1 npm test`, `! grep -r TODO src`",
                "CI=1 npm test => pass | ! grep -r TODO src => pass",
            ),
            ("``test `id -u` = 0``", "test `id -u` = 0 => pass"),
            ("`pytest\ntests/a.py` passes", "pytest tests/a.py => pass"),
            (
                "`go vet ./...` in `backend/`",
                "cd backend && go vet ./... => pass",
            ),
            (
                "\n- **Unit:** `pytest`\n- **Whole:** `make e2e`",
                "pytest => pass | make e2e => pass",
            ),
            ("`pytest`\n- **Notes:** not `make e2e`", "pytest => pass"),
            ("make e2e", "make e2e => pass"),
            ("npm run build succeeds.", "npm run build => pass"),
            ("make sure that the page loads", ""),
            ("\n```Bash title=run\nmake e2e\n```", "make e2e => pass"),
            ("\n```python\nassert a.x == 1\n```", ""),
            (
                "\n```sh\n# all\ncd web\nnpm \\\ntest\n```",
                "cd web && npm  test => pass",
            ),
        ],
    );
}

#[test]
fn output_is_expected_where_the_plan_gives_it() {
    assert_read(
        VERIFICATION,
        &[
            (
                "`pytest -q` prints `3 passed`",
                "pytest -q => pass and print `3 passed`",
            ),
            (
                "`./greet` prints `hello world`",
                "./greet => pass and print `hello world`",
            ),
            ("`./sum 2 2` → `4`", "./sum 2 2 => pass and print `4`"),
            ("`./sum 2 2` prints 4.", "./sum 2 2 => pass and print `4`"),
            (
                "`./greet` should print \"hello\"",
                "./greet => pass and print `hello`",
            ),
            (
                "`./a` prints `1` and `2`, and `./b` passes",
                "./a => pass and print `1` and print `2` | ./b => pass",
            ),
            (
                "`make docs` no longer prints `warning`",
                "make docs => pass and not print `warning`",
            ),
            (
                "`gofmt -l .` prints nothing",
                "gofmt -l . => pass and print nothing",
            ),
            ("`make test` returns `0`", "make test => pass"),
            (
                "`make test` passes and the page shows `Welcome`",
                "make test => pass",
            ),
            (
                "\n```\n$ make check\nall good\n```\n```json\n{\"a\": 1}\n```",
                "make check => pass and print `all good`",
            ),
            (
                "`grep -q new a.py` succeeds with no output",
                "grep -q new a.py => pass",
            ),
            (
                "`grep new a.py` matches, no duplicates",
                "grep new a.py => pass",
            ),
            ("`rg old` should not return any matches", "! rg old => pass"),
            ("`rg old` → 0 hits", "! rg old => pass"),
            (
                "`grep -c TODO a.py` returns 0",
                "! grep -c TODO a.py => pass",
            ),
            (
                "`grep -r old src` returns nothing",
                "! grep -r old src => pass",
            ),
        ],
    );
}

#[test]
fn a_check_is_never_inverted() {
    assert_read(
        VERIFICATION,
        &[
            (
                "`python a.py --bad` exits with code 2",
                "python a.py --bad => exit with status 2",
            ),
            (
                "`make a` exits 0, and `make b` fails with a usage error",
                "make a => pass | make b => fail",
            ),
            (
                "`./a -z` fails with `unknown option`",
                "./a -z => fail and print `unknown option`",
            ),
            (
                "`make e2e` fails if the retry is missing",
                "make e2e => pass",
            ),
            (
                "`pytest` fails with `connection refused` at first",
                "pytest => pass",
            ),
            ("`pytest` does not fail", "pytest => pass"),
            (
                "do not run `make deploy`; run `make e2e`",
                "make e2e => pass",
            ),
            (
                "never run `make deploy` or `make push`, only `make e2e`",
                "make e2e => pass",
            ),
            ("`make e2e`, not `make test`", "make e2e => pass"),
            ("don't forget to run `make e2e`", "make e2e => pass"),
        ],
    );
}

#[test]
fn what_cannot_be_read_with_confidence_is_named() {
    assert_read(
        VERIFICATION,
        &[
            (
                "with `npm run dev` up, `cargo test server`",
                "cargo test server => pass | UNREAD `npm run dev`: it never exits",
            ),
            (
                "`pytest <file>`",
                "UNREAD `pytest <file>`: it has a placeholder",
            ),
            (
                "`make test` or `just test`",
                "make test => pass | UNREAD `just test`: it is given as an alternative",
            ),
            (
                "if Docker is there, `make e2e`",
                "UNREAD `make e2e`: it is to be run only in some cases",
            ),
            (
                "pytest tests and the linter",
                "UNREAD `pytest tests and the linter`: it has no backticks to show where it ends",
            ),
            (
                "git branch state",
                "UNREAD `git branch state`: it has no backticks to show where it ends",
            ),
            (
                "`./i` prints `Installed N packages`",
                "./i => pass | UNREAD `Installed N packages`: this output is taken for an example",
            ),
        ],
    );
}

#[test]
fn a_command_that_always_succeeds_must_print_its_verdict_or_is_no_check() {
    assert_read(
        VERIFICATION,
        &[
            (
                "`grep -q 'a;b' c && echo \"PASS: no error\" || echo FAIL`",
                "grep -q 'a;b' c && echo \"PASS: no error\" || echo FAIL => pass and print `PASS: no error` and not print `FAIL`",
            ),
            (
                "`make a || echo 'build failed'`",
                "make a || echo 'build failed' => pass and not print `build failed`",
            ),
            (
                "`make a; echo $?` prints `0`",
                "make a; echo $? => pass and print `0`",
            ),
            (
                "`make a || true`",
                "UNREAD `make a || true`: it succeeds whatever happens",
            ),
            (
                "`echo ok`",
                "UNREAD `echo ok`: it succeeds whatever happens",
            ),
            ("`make a && echo ok`", "make a && echo ok => pass"),
            (
                "`make a || exit 1; echo done`",
                "make a || exit 1; echo done => pass",
            ),
        ],
    );
}

#[test]
fn a_check_goes_by_many_labels() {
    assert_read(
        "### 1. A\n{}\n",
        &[
            ("- **Verify:** `make e2e`", "make e2e => pass"),
            ("- **Verification steps:** `make e2e`", "make e2e => pass"),
            (
                "#### Automated Verification:\n- [ ] It runs: `make e2e`",
                "make e2e => pass",
            ),
            ("**Verification** `make e2e`", "make e2e => pass"),
            ("How to test: `make e2e`", "make e2e => pass"),
            ("- Test: `make e2e`", "make e2e => pass"),
            ("- Test: `tests/test_a.py`", ""),
        ],
    );
}

#[test]
fn a_title_asks_only_for_checks() {
    assert_read(
        "- [ ] {}\n",
        &[
            (
                "Run `make lint` and see that it is clean",
                "make lint => pass",
            ),
            (
                "T013 [P] Run `npx eslint src/` locally in `web/` and fix any failures",
                "cd web && npx eslint src/ => pass",
            ),
            (
                "3.2 Run `pnpm lint`, `pnpm build`, and `pnpm test`",
                "pnpm lint => pass | pnpm build => pass | pnpm test => pass",
            ),
            (
                "8.2 Run the whole suite (`pnpm test`) and resolve regressions",
                "pnpm test => pass",
            ),
            (
                "Run `pytest a.py` and verify that the new tests fail",
                "pytest a.py => fail at first",
            ),
            (
                "Run `go mod tidy`",
                "UNREAD `go mod tidy`: it does not read as a check",
            ),
            (
                "Run `make deploy-test`, then `make publish`",
                "make deploy-test => pass | UNREAD `make publish`: it does not read as a check",
            ),
            (
                "Run the tests from `api/` with `go test`",
                "cd api && go test => pass",
            ),
            (
                "Run `tsc` and `make build` — fix any type errors or build failures",
                "tsc => pass | make build => pass",
            ),
            (
                "T020 [US1] Verify that it passes: `uv run pytest` in backend/",
                "cd backend && uv run pytest => pass",
            ),
            (
                "Verify all targets with `make help`",
                "UNREAD `make help`: it does not read as a check",
            ),
            (
                "T041 [P] Run the backend tests (uv run pytest -k api)",
                "UNREAD `uv run pytest -k api`: it has no backticks to show where it ends",
            ),
            (
                "Verify npm run lint passes",
                "UNREAD `npm run lint`: it has no backticks to show where it ends",
            ),
            ("Run the tests to make sure that they pass", ""),
            ("Add a pytest fixture", ""),
            ("Run the pytest suite\n  - Run: `pytest`", "pytest => pass"),
            ("Ensure `openspec update` keeps files", ""),
            ("Add a job that runs `npm test`", ""),
            ("Document `tool check --all`", ""),
        ],
    );
}

#[test]
fn a_step_runs_a_command_and_expects_something() {
    assert_read(
        "### Task 1: A\n\n- [ ] **Step 1: Try it**\n\n{}\n",
        &[
            ("Run: `make test`\nExpected: PASS", "make test => pass"),
            (
                "Run: `make test`\nExpected: FAIL with \"not defined\"",
                "make test => fail at first and show `not defined`",
            ),
            (
                "Run: `make test`\nExpected: compile error",
                "make test => fail at first",
            ),
            (
                "Run: `make test`\nExpected: no failures",
                "make test => pass",
            ),
            (
                "Run: `make test`\nExpected: all pass, and would fail without it",
                "make test => pass",
            ),
            (
                "Run: `make test`\nExpected: `make test` passes",
                "make test => pass",
            ),
            (
                "Run: `grep -c a b`\nExpected: `3`",
                "grep -c a b => pass and print `3`",
            ),
            ("Run: `grep -c a b`\nExpected: `0`", "! grep -c a b => pass"),
            (
                "Run: `git diff`\nExpected: No output",
                "git diff => pass and print nothing",
            ),
            (
                "Run:\n\n```bash\ncd t\nnode a.js\n```\n\nExpected: the new test fails",
                "cd t && node a.js => fail at first",
            ),
            (
                "```bash\n./sum 2 2\n```\n\nExpected output:\n```\n4\n```",
                "./sum 2 2 => pass and print `4`",
            ),
            (
                "Run: `git push`\nExpected: it succeeds",
                "UNREAD `git push`: it does not read as a check",
            ),
            ("```bash\ngit add a\ngit commit -m test\n```", ""),
        ],
    );
}

#[test]
fn a_figure_is_not_found_inside_another() {
    let four = Output::Has("4".into());
    for output in ["4", "sum: 4.\n", "\x1b[1m4\x1b[0m", "14 and 4"] {
        assert!(four.is_met_by(output), "{output}");
    }
    for output in ["5", "14", "4.5", "0.4", "-4", "v4", ""] {
        assert!(!four.is_met_by(output), "{output}");
    }
}

#[test]
fn a_first_failure_must_show_the_error_that_the_plan_names() {
    const IMPORT: &str = "E   ImportError: cannot import name 'parse' from 'dates'";
    const SYNTAX: &str = "    assert parse(\nE   SyntaxError: '(' was never closed";
    const STATUS: &str = "E   assert 404 == 200";
    for (expected, shows, lacks) in [
        ("FAIL with \"function not defined\"", IMPORT, SYNTAX),
        (
            "FAIL with `NameError: name 'parse' is not defined`",
            IMPORT,
            "No module named 'yaml'",
        ),
        ("FAIL (ModuleNotFoundError)", IMPORT, STATUS),
        ("FAIL — “expected 200, got 404”", STATUS, IMPORT),
        (
            "FAIL with `KeyError: \"id\"` or `404 == 200`. Then `git stash`",
            STATUS,
            "KeyError: 'name'",
        ),
        (
            "`FAIL`: `undefined: Parse`",
            "./a_test.go:9:2: undefined: Parse",
            SYNTAX,
        ),
    ] {
        let text = format!("### 1. A\nRun: `make test`\nExpected: {expected}\n");
        let plan = Plan::parse(&text);
        let check = &plan.tasks[0].checks.as_ref().unwrap().commands[0];
        let verdicts = [shows, lacks].map(|output| check.outputs[0].is_met_by(output));
        assert_eq!(verdicts, [true, false], "{expected}");
    }
}

#[test]
fn a_reason_that_quotes_no_error_is_named_as_not_checked() {
    let plan = Plan::parse("### 1. A\nRun: `make test`\nExpected: FAIL because it uses `a b`\n");
    let checks = plan.tasks[0].checks.as_ref().unwrap();
    assert_eq!(checks.commands[0].expectation(), "fail at first");
    assert_eq!(
        checks.unread,
        ["`FAIL because it uses a b`: any failure counts, since this quotes no error"]
    );
}
