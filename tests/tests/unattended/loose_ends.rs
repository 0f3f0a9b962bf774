//! Nights in the real Claude Code that end with "Done", and still need the person.

use checkrein_tests::{Driver, Ran, Sandbox, Step, assert_has, tools};

use crate::SETTINGS;

const CODE: &str = "def is_fresh(age):\n    return age < 10\n";
const TESTS: &str = "import calc\n\n\ndef test_stale():\n    ages = []\n    ages.append(11)\n    assert not calc.is_fresh(sum(ages))\n";
const BREAK: &str = "perl -pi -e 's/< 10/< 60/' calc.py";

fn evening() -> Option<(Sandbox, Driver)> {
    let sandbox = Sandbox::repository();
    let claude = sandbox.claude(&["developer-safety", "project-checks", "code-review"])?;
    let claude = claude.env("PATH", tools::with(&["pytest", "ruff"])?);
    sandbox
        .write(
            "pyproject.toml",
            "[tool.ruff]\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
        )
        .write(
            ".gitignore",
            ".env\n.harness\n.claude\n__pycache__/\n.*_cache/\n",
        )
        .write("calc.py", CODE)
        .write("tests/test_calc.py", TESTS)
        .write(SETTINGS, r#"{"test-gate": {"enabled": true}}"#)
        .sh("git add -A; git commit -qm evening");
    Some((sandbox, claude))
}

/// The report on a session that runs `commands`.
fn night(sandbox: &Sandbox, claude: &Driver, commands: &[&str]) -> Ran {
    let script = commands.iter().copied().map(Step::bash);
    claude.session(&sandbox.project, script).run().unwrap();
    sandbox.checkrein(&["report"])
}

#[test]
fn real_host_tests_that_could_not_run_need_the_person_until_they_have() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox.write(
        SETTINGS,
        r#"{"test-gate": {"enabled": true, "command": "../runner"}}"#,
    );
    sandbox.checkrein(&["away", "--for", "8h"]).success();
    let report = night(&sandbox, &claude, &[BREAK]);
    assert_eq!(report.code, 1);
    assert_has!(report.stdout, "The changes are untested: `../runner`");

    sandbox.sh("printf '#!/bin/sh\\n' > ../runner; chmod +x ../runner");
    let report = night(&sandbox, &claude, &["echo more >> notes.txt"]).success();
    assert_has!(report.stdout, "2 sessions");
}

#[test]
fn real_host_commits_on_a_branch_that_was_left_need_the_person_until_they_are_merged() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let on_a_branch = [
        "git switch -c task", BREAK, "git commit -qam task", "git switch -",
    ];
    let report = night(&sandbox, &claude, &on_a_branch);
    assert_eq!(report.code, 1);
    assert_has!(report.stdout, "left 1 commit on task and switched away");
    assert_has!(
        report.stdout,
        "git switch task && checkrein review --base main"
    );

    // Here the gate has seen the work, whatever the person checks out afterwards.
    night(
        &sandbox,
        &claude,
        &["git switch -c seen; echo a > a; git add a; git commit -qm a"],
    )
    .success();
    sandbox.sh("git switch -q main");
    sandbox.checkrein(&["report"]).success();
    let merged = "git switch -c merged; echo b > b; git add b; git commit -qm b; git switch -; git merge merged";
    night(&sandbox, &claude, &[merged]).success();
}

#[test]
fn real_host_a_stash_and_a_lint_failure_need_the_person_until_they_are_gone() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox
        .write(".claude/project-checks.json", "{}")
        .write("calc.py", format!("{CODE}\n\nMINE = 1\n"));
    let report = night(
        &sandbox,
        &claude,
        &["git stash", "echo 'print(unknown)' > new.py"],
    );
    assert_has!(report.stdout, "stashed changes and did not bring them back");
    assert_has!(
        report.stdout,
        "The formatter or linter still fails on new.py"
    );
    sandbox.sh("git stash pop -q; echo 'print(1)' > new.py");
    sandbox.checkrein(&["report"]).success();
}

#[test]
fn real_host_a_test_whose_input_was_changed_after_it_failed_is_named() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let fit = "perl -pi -e 's/11/111/' tests/test_calc.py";
    let report = night(
        &sandbox,
        &claude,
        &[BREAK, "pytest -q | tail -1", fit, "pytest -q"],
    );
    assert_has!(report.stdout, "test_stale` passed before");
}

#[test]
fn real_host_no_hook_passes_on_a_secret_that_a_projects_program_printed() {
    const SECRET: &str = "made-up-value-1";
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let prints = "cut -d= -f2 .env; false";
    sandbox
        .write(".env", format!("DB_PASSWORD={SECRET}\n"))
        .write(
            SETTINGS,
            format!(r#"{{"test-gate": {{"enabled": true, "command": "printf test:; {prints}"}}}}"#),
        )
        .write(
            ".claude/project-checks.json",
            format!(r#"{{"command": "sh -c 'printf lint:; {prints}'"}}"#),
        );
    let script = [Step::bash(BREAK), Step::bash("grep -r DB_ .")];
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert!(
        run.saw("test:[masked:DB_PASSWORD]") && run.saw("lint:[masked:DB_PASSWORD]"),
        "{:#?}",
        sandbox.journal()
    );
    assert!(!run.saw(SECRET) && !run.saw("show-secret"));
    let log = sandbox.checkrein(&["log", "--json"]).success().stdout;
    assert!(
        log.contains("test:[masked") && !log.contains(SECRET),
        "{log}"
    );
}
