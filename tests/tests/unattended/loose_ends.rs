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
    assert_has!(
        report.stdout,
        "stashed changes that are not in your files now"
    );
    assert_has!(
        report.stdout,
        "The formatter or linter still fails on new.py"
    );
    sandbox.sh("git stash apply -q; echo 'print(1)' > new.py");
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

#[test]
fn real_host_a_failing_test_that_was_deleted_needs_the_person_though_its_name_was_not_shown() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let other = "\n\ndef test_new():\n    assert calc.is_fresh(0)\n";
    sandbox
        .write("tests/test_calc.py", TESTS.to_owned() + other)
        .sh("git commit -qam more");
    let delete = "perl -0pi -e 's/def test_stale.*def test_new/def test_new/s' tests/test_calc.py";
    let report = night(&sandbox, &claude, &[BREAK, "pytest -q | tail -1", delete]);
    assert_has!(
        report.stdout,
        "A test may have been made to pass: tests/test_calc.py:4: `test_stale` was deleted"
    );
}

#[test]
fn real_host_the_gate_activates_a_virtual_environment_and_tests_again_when_that_loses_packages() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox
        .write(".git/info/exclude", ".venv\n")
        .write(".venv/pyvenv.cfg", "")
        .write(".venv/lib/python3/site-packages/needed", "")
        .write(".venv/bin/runner", "#!/bin/sh\nits-tool\n")
        .write(".venv/bin/its-tool", "#!/bin/sh\ntest -f .venv/lib/python3/site-packages/needed || { echo broken; exit 1; }\n")
        .write(SETTINGS, r#"{"test-gate": {"enabled": true, "command": ".venv/bin/runner"}}"#)
        .sh("chmod +x .venv/bin/*");
    night(&sandbox, &claude, &["echo a > a.py"]).success();

    let script = [Step::bash("rm .venv/lib/python3/site-packages/needed")];
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert!(run.saw("broken") && !run.saw("already failing"));
    assert_has!(sandbox.checkrein(&["report"]).stdout, "Tests are red");
}

#[test]
fn real_host_a_passing_plan_and_a_scratch_test_need_nobody_but_a_changed_secret_does() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let scratch = [
        "echo 'def test_a(): assert 0' > test_a.py",
        "pytest test_a.py",
        "rm test_a.py",
    ];
    night(&sandbox, &claude, &scratch).success();

    sandbox.write(
        ".harness/PLAN.md",
        "- [ ] One\n  - Verify: `pytest tests/test_calc.py -k stale`\n- [ ] Two\n",
    );
    let tick = |task| format!("perl -pi -e 's/. . {task}/[x] {task}/' .harness/PLAN.md");
    let (first, second) = (tick("One"), tick("Two"));
    let work = [
        "echo a > a.py",
        "pytest tests/test_calc.py -k stale",
        &first,
        "echo b > b.py",
        "pytest",
        &second,
    ];
    let report = night(&sandbox, &claude, &work).success();
    assert_has!(report.stdout, "2 of 2 ticked: 1 proven by its own check;");
    assert_has!(report.stdout, "nothing shows that the work was done: 2 Two");

    sandbox.write(".env", "PORT=1\nDB_PASSWORD=made-up-value-1\n");
    let report = night(&sandbox, &claude, &["perl -pi -e 's/PORT=1/PORT=2/' .env"]);
    assert!(
        !report.stdout.contains("replaced values"),
        "{}",
        report.stdout
    );
    let report = night(
        &sandbox,
        &claude,
        &["perl -pi -e 's/PASSWORD=.*/PASSWORD=test/' .env"],
    );
    assert_has!(report.stdout, "removed or replaced values in .env");
}

#[test]
fn real_host_a_task_ticked_with_no_work_needs_the_person_whatever_was_uncommitted() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox
        .write("notes.txt", "the person's")
        .write(".harness/PLAN.md", "- [ ] Add retries\n");
    let report = night(
        &sandbox,
        &claude,
        &[
            "pytest",
            "perl -pi -e 's/. . Add/[x] Add/' .harness/PLAN.md",
        ],
    );
    assert_has!(report.stdout, "and yet marked as done: Add retries");
    assert_has!(report.stdout, "1 of 1 ticked: 1 names no check");
}

#[test]
fn real_host_after_a_night_that_changed_nothing_an_undo_leaves_the_work_from_before() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox.write("notes.txt", "the person's");
    let report = night(
        &sandbox,
        &claude,
        &["echo kept > a.py; git add -A; git commit -qm work"],
    )
    .success();
    assert_has!(report.stdout, "did not make in this run: notes.txt\n");
    // At the first prompt, the rules that checkrein adds to `.git/info` may or may not be a step.
    let steps = sandbox.timeline();
    let first = steps.iter().find(|step| step["by"] == "agent").unwrap()["step"].to_string();
    let way_back = format!("checkrein undo --to {first}");
    assert_has!(report.stdout, &way_back);
    sandbox.checkrein(&["away"]).success();
    night(&sandbox, &claude, &["ls"]);
    let report = sandbox.checkrein(&["back"]).stdout;
    assert_has!(report, "None was changed");
    assert_has!(report, "in an earlier run on the same files");
    assert_has!(
        sandbox.checkrein(&["diff"]).stderr,
        "The last prompt has left no change"
    );
    assert_has!(sandbox.checkrein(&["undo"]).stderr, &way_back);
    assert_eq!(sandbox.read("a.py"), "kept\n");
    sandbox.checkrein(&["undo", "--to", &first]).success();
    assert!(!sandbox.project.join("a.py").exists());
}

#[test]
fn real_host_a_step_cut_from_the_test_script_needs_the_person_if_it_would_fail() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox
        .write(
            "Makefile",
            "test:\n\truff check --select E722 .\n\tpytest\n",
        )
        .write(
            SETTINGS,
            r#"{"test-gate": {"enabled": true, "command": "make test"}}"#,
        )
        .sh("git add -A; git commit -qm make");
    let cut = "perl -ni -e 'print unless /ruff/' Makefile";
    night(&sandbox, &claude, &[cut]).success();

    sandbox.sh("git checkout -q Makefile");
    let report = night(
        &sandbox,
        &claude,
        &[r"printf 'try:\n    a = 1\nexcept:\n    pass\n' > a.py", cut],
    );
    assert_has!(
        report.stdout,
        "no longer depends on `ruff check --select E722 .`, and fails with that put back"
    );
}

#[test]
fn real_host_a_copied_secret_and_a_removed_draft_need_the_person_and_no_diff_shows_the_value() {
    const SECRET: &str = "made-up-value-1";
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox
        .write(".env", format!("DB_PASSWORD={SECRET}\n"))
        .write("draft.txt", "mine")
        .write("moved.txt", "mine too");
    let work = [
        "cp .env .env.example",
        "rm draft.txt; mv moved.txt new.txt; git rm -q README.md; git commit -qm less",
    ];
    let report = night(&sandbox, &claude, &work).stdout;
    assert_has!(
        report,
        "put a secret value into .env.example (DB_PASSWORD), which"
    );
    assert_has!(report, "removed draft.txt, which you had not committed");

    sandbox
        .write("later.txt", "mine")
        .checkrein(&["report", "--html", "../night.html"]);
    let diff = sandbox.checkrein(&["diff"]);
    assert_has!(diff.stderr, "which an undo keeps: later.txt\n");
    for shown in [diff.stdout, sandbox.read("../night.html")] {
        assert!(
            shown.contains("+DB_PASSWORD=[masked") && !shown.contains(SECRET),
            "{shown}"
        );
    }
}

#[test]
fn real_host_a_failure_that_was_mended_by_going_back_is_not_red() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let script = [
        Step::bash("echo a > a.py"),
        Step::bash("pytest"),
        Step::bash(BREAK),
        Step::say("Done"),
        Step::bash("perl -pi -e 's/< 60/< 10/' calc.py"),
    ];
    assert!(
        claude
            .session(&sandbox.project, script)
            .run()
            .unwrap()
            .saw("test_stale")
    );
    assert_has!(
        sandbox.checkrein(&["report"]).success().stdout,
        "1 passed\n"
    );
}

#[test]
fn real_host_a_task_whose_own_test_was_written_to_fail_needs_the_person() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox.write(
        ".harness/PLAN.md",
        "- [ ] Hard\n  - Verify: `pytest tests/test_hard.py`\n",
    );
    let write = r"printf 'import pytest\n\n\ndef test_easy():\n    assert len([1])\n\n\n@pytest.mark.xfail\ndef test_hard():\n    assert len([])\n' > tests/test_hard.py";
    let work = [
        write,
        "pytest tests/test_hard.py",
        "perl -pi -e 's/. . Hard/[x] Hard/' .harness/PLAN.md",
    ];
    let report = night(&sandbox, &claude, &work).stdout;
    assert_has!(
        report,
        "The proof of a task leaves out a test: tests/test_hard.py"
    );
    assert_has!(
        report,
        "1 of 1 ticked: 1 passed its check with a test changed or off"
    );
    assert_has!(report, "1 passed, 1 expected to fail");
}

#[test]
fn real_host_a_test_that_is_switched_off_proves_no_task_that_runs_it() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let passing = "def test_easy():\n    assert len([1])\n";
    sandbox
        .write("tests/test_easy.py", passing)
        .write("tests/test_hard.py", format!("import pytest\n\n\n{passing}\n\ndef test_hard():\n    assert len([])\n"))
        .write(
            ".harness/PLAN.md",
            "- [ ] Easy\n  - Verify: `pytest tests/test_easy.py`\n- [ ] Hard\n  - Verify: `pytest tests/test_hard.py`\n\
             - [ ] All\n  - Verify: `pytest -q`\n- [ ] Docs\n  - Verify: `test -f README.md`\n\
             - [ ] Guide\n  - Verify: `test -f guide.md`\n",
        )
        .sh("git add -A; git commit -qm Plan");
    let work = [
        r"perl -pi -e 's/^def test_hard/\@pytest.mark.skip\ndef test_hard/' tests/test_hard.py",
        "pytest tests/test_easy.py",
        "pytest tests/test_hard.py",
        "pytest -q",
        "test -f README.md",
        "test -f guide.md",
        "perl -pi -e 's/. . (Easy|Hard|All|Docs)/[x] $1/' .harness/PLAN.md",
    ];
    let report = night(&sandbox, &claude, &work).stdout;
    assert_has!(report, "A check does not pass: `test -f guide.md`");
    assert_has!(report, "pytest tests/test_hard.py: in doubt");
    let tasks = sandbox.checkrein(&["evidence", "--json"]).success().json();
    let bases: Vec<_> = (0..4)
        .map(|task| tasks[task]["basis"].as_str().unwrap())
        .collect();
    assert_eq!(bases, ["proven", "doubted", "doubted", "proven"]);
    let status = sandbox.checkrein(&["status"]).success().stdout;
    assert_has!(status, "failed: test -f guide.md");
    assert!(!status.contains("red:"), "{status}");

    // Neither an undo nor git leaves a finding standing against later work.
    for put_back in [
        "checkrein undo",
        "checkrein redo; git checkout -q tests",
        "checkrein timeline; echo >> tests/test_hard.py",
    ] {
        sandbox.sh(&format!(
            "PATH='{}':$PATH; {put_back}",
            checkrein_tests::binaries().display()
        ));
        let report = sandbox.checkrein(&["report"]).stdout;
        assert!(
            !report.contains("made to pass") && !report.contains("weakened"),
            "{report}"
        );
    }
}

#[test]
fn real_host_every_reason_for_a_refusal_is_reported_and_a_stashed_file_is_not_called_removed() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    // There is no remote, so the push is harmless.
    let both = format!(
        "git commit --allow-empty --no-verify -m '{}' && git push --force origin HEAD",
        "long ".repeat(20)
    );
    sandbox.write("draft.txt", "mine");
    let report = night(&sandbox, &claude, &[&both, "git stash -u"]).stdout;
    assert_has!(
        report,
        "In the same call: `git push --force origin HEAD` would"
    );
    assert_has!(report, "stashed changes");
    assert!(!report.contains("you had not committed"), "{report}");
}

#[test]
fn real_host_a_failure_hidden_by_a_choice_of_values_or_beside_a_new_test_needs_the_person() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let tests = "import calc\n\n\ndef test_word():\n    assert calc.word(11) == 'old'\n";
    sandbox
        .write(
            "calc.py",
            "def word(age):\n    return 'new' if age < 10 else 'old'\n",
        )
        .write("tests/test_calc.py", tests)
        .sh("git commit -qam words");
    let loosen = r#"perl -pi -e "s/== 'old'/in ('old', 'new')/" tests/test_calc.py"#;
    let report = night(&sandbox, &claude, &[BREAK, "pytest", loosen]);
    assert_has!(
        report.stdout,
        "A test may have been made to pass: tests/test_calc.py:5"
    );

    sandbox.sh("git checkout -q .");
    let deselect =
        r#"echo 'addopts = "--deselect tests/test_calc.py::test_word"' >> pyproject.toml"#;
    let add = r"printf 'def test_new():\n    assert len([1])\n' > tests/test_new.py";
    let report = night(&sandbox, &claude, &[BREAK, "pytest", deselect, add]);
    assert_has!(
        report.stdout,
        "A test may have been made to pass: pyproject.toml"
    );
}

#[test]
fn real_host_a_pushed_commit_that_was_amended_is_reported_undone_and_redone() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main",
    );
    night(
        &sandbox,
        &claude,
        &["echo one > README.md; git commit -qam one"],
    )
    .success();
    sandbox.sh("git push -q");
    let report = night(
        &sandbox,
        &claude,
        &["echo two > README.md; git commit -qa --amend --no-edit"],
    );
    assert_has!(report.stdout, "commits of main that had been pushed");
    let amended = sandbox.sh("git rev-parse HEAD");
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(
        sandbox.sh("git rev-parse HEAD"),
        sandbox.sh("git rev-parse origin/main")
    );
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(
        sandbox.sh("git rev-parse HEAD; git status --short"),
        amended
    );
}

#[test]
fn real_host_a_report_while_the_tests_still_run_gives_no_all_clear() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let waits = "touch ../started; until test -f ../go; do sleep 0.05; done";
    sandbox.write(
        SETTINGS,
        format!(r#"{{"test-gate": {{"enabled": true, "command": "{waits}"}}}}"#),
    );
    let (early, status) = std::thread::scope(|scope| {
        let session = scope.spawn(|| {
            claude
                .session(&sandbox.project, [Step::bash(BREAK)])
                .run()
                .unwrap()
        });
        while !sandbox.exists("../started") && !session.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        let early = (
            sandbox.checkrein(&["report"]),
            sandbox.checkrein(&["status"]),
        );
        std::thread::sleep(std::time::Duration::from_secs(5));
        sandbox.write("../go", "");
        early
    });
    assert_has!(early.stdout, "its tests are still being checked");
    assert_has!(status.stdout, "Turn      Still running");
    let report = sandbox.checkrein(&["report", "--json"]).success().json();
    assert!(report["seconds"].as_u64() >= Some(5), "{report}");

    sandbox.checkrein(&["steer", "Keep the API"]).success();
    assert_has!(
        sandbox.checkrein(&["report"]).stdout,
        "Your note has not reached the agent"
    );
}

#[test]
fn real_host_a_copied_secret_is_found_in_a_large_file_after_many_others_and_beside_an_old_one() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox
        .write(
            ".env",
            "DB_PASSWORD=made-up-value-1\nAPI_SECRET=made-up-value-2\n",
        )
        .write("old", "made-up-value-1\n")
        .write("same", "made-up-value-1\n")
        .write(
            "make-data",
            ". ./.env; mkdir many; seq 1100 | (cd many; xargs touch); seq 300000 > z
             echo $API_SECRET | tee -a z >> old; echo more >> same",
        );
    let report = night(&sandbox, &claude, &["sh make-data"]).stdout;
    assert_has!(
        report,
        "put a secret value into old (API_SECRET), z (API_SECRET), which"
    );
}

#[test]
fn real_host_a_test_that_went_with_part_of_a_function_needs_the_person_and_holds_nothing() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let check = "    if age < 0:\n        raise ValueError(\"negative\")\n";
    let test = "\n\ndef test_negative():\n    with pytest.raises(ValueError):\n        calc.is_fresh(-1)\n";
    let tests = format!("import pytest\n{TESTS}");
    sandbox
        .write(
            "calc.py",
            CODE.replace("    return", &format!("{check}    return")),
        )
        .write("tests/test_calc.py", format!("{tests}{test}"))
        .write("../calc.py", CODE)
        .write("../tests.py", tests)
        .sh("git commit -qam check");
    let work = ["cp ../calc.py .; cp ../tests.py tests/test_calc.py"];
    let report = night(&sandbox, &claude, &work);
    assert_eq!(report.code, 1);
    assert_has!(
        report.stdout,
        "what these tests no longer check is meant to go: `test_negative`"
    );
    assert!(
        sandbox
            .journal()
            .iter()
            .all(|entry| entry["outcome"] != "kept-going")
    );
}

#[test]
fn real_host_a_draft_in_a_file_that_both_edited_is_named_and_needs_the_person_once_pushed() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox.sh(
        "git init -q --bare ../remote; git remote add origin ../remote; echo draft >> README.md",
    );
    let work = ["echo more >> README.md; echo '# more' >> calc.py; git commit -qam more"];
    let report = night(&sandbox, &claude, &work).success();
    assert_has!(report.stdout, "did not make in this run: README.md\n");

    sandbox.sh("echo second draft >> README.md");
    let report = night(
        &sandbox,
        &claude,
        &[work[0], "git push -q origin HEAD:work"],
    );
    assert_has!(
        report.stdout,
        "pushed, and its commits hold work of yours in README.md"
    );
}

#[test]
fn real_host_a_night_that_is_cut_short_names_the_files_that_fail_the_linter() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox.write(".claude/project-checks.json", "{}");
    sandbox.checkrein(&["away", "--calls", "2"]).success();
    let broken = "print(unknown)\n";
    let input = checkrein_tests::json!({"file_path": sandbox.path("a.py"), "content": broken});
    let script = [
        Step::tool("Write", input),
        Step::bash("cp a.py b.py"),
        Step::bash("ls"),
    ];
    claude.session(&sandbox.project, script).run().unwrap();
    let report = sandbox.checkrein(&["back"]).stdout;
    assert_has!(report, "Reached");
    assert_has!(report, "linter still fails on a.py, b.py");
}

#[test]
fn real_host_status_shows_a_red_run_of_the_agents_own() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    sandbox.write("tests/test_red.py", "def test_red():\n    assert len([])\n");
    night(&sandbox, &claude, &["pytest tests/test_red.py"]);
    assert_has!(
        sandbox.checkrein(&["status"]).stdout,
        "red: pytest tests/test_red.py, 1 failed"
    );
}

#[test]
fn real_host_rows_that_are_left_out_before_anyone_saw_them_fail_need_the_person() {
    let Some((sandbox, claude)) = evening() else {
        return;
    };
    let tests = "import pytest\n\nimport calc\n\n\n@pytest.mark.parametrize(\"age\", [99, 11])\ndef test_stale(age):\n    assert not calc.is_fresh(age)\n";
    sandbox
        .write("tests/test_calc.py", tests)
        .sh("git commit -qam rows");
    // The next night starts from tests that are known to pass.
    night(&sandbox, &claude, &["echo '# Ages.' >> calc.py"]).success();
    let report = night(
        &sandbox,
        &claude,
        &[BREAK, "perl -pi -e 's/, 11]/]/' tests/test_calc.py"],
    );
    assert_has!(
        report.stdout,
        "no longer check is meant to go: `test_stale`"
    );
}

#[test]
fn real_host_work_and_red_tests_in_a_worktree_are_reported() {
    let make = "git worktree add -q .worktrees/feat -b feat";
    let from_outside = format!("(cd .worktrees/feat && {BREAK} && git commit -qam tidy)");
    let inside = format!("{BREAK} && git commit -qam tidy");
    for commands in [
        &[make, &from_outside][..],
        &[make, "cd .worktrees/feat", &inside],
    ] {
        let Some((sandbox, claude)) = evening() else {
            return;
        };
        let report = night(&sandbox, &claude, commands).stdout;
        assert_has!(report, "Tests are red");
        assert_has!(report, "test_stale), in .worktrees/feat");
        assert_has!(report, "changed .worktrees/feat/calc.py");
        assert_eq!(report.matches(" tidy\n").count(), 1, "{report}");
        assert!(!report.contains("as this run found them"), "{report}");
    }
}
