//! The guard and the timeline: whatever passes can be undone, and the agent's own work needs no question.

use checkrein_tests::{Ran, Sandbox, assert_has, json};

const SESSION: &str = "one";

fn judge(sandbox: &Sandbox, command: &str) -> Ran {
    let call =
        json!({"session_id": SESSION, "tool_use_id": command, "tool_input": {"command": command}});
    sandbox.fire("command-guard", "PreToolUse.Bash", call)
}

#[track_caller]
fn expect(sandbox: &Sandbox, rule: &str, commands: &[&str]) {
    for command in commands {
        let answer = judge(sandbox, command);
        if rule.is_empty() {
            assert_eq!(answer.reason(), "", "{command}");
        } else {
            assert_has!(answer.reason(), format!("[{rule}]"));
        }
    }
}

/// The guard alone hears of the call, as if it were the first hook to arrive. The test then deletes
/// the files itself, and they must come back.
#[track_caller]
fn passes_and_comes_back(sandbox: &Sandbox, files: &[&str]) {
    let before: Vec<_> = files.iter().map(|file| sandbox.read(file)).collect();
    let command = format!("rm {}", files.join(" "));
    judge(sandbox, &command).assert_silent();
    for file in files {
        fs_err::remove_file(sandbox.path(file)).unwrap();
    }
    let call = json!({"tool_use_id": command, "tool_input": {"command": command}});
    sandbox.agent(SESSION).fire("PostToolUse.Bash", call);
    sandbox.agent(SESSION).stop();
    sandbox.checkrein(&["undo"]).success();
    let after: Vec<_> = files.iter().map(|file| sandbox.read(file)).collect();
    assert!(before == after, "{files:?}");
}

#[test]
fn a_file_among_thousands_of_untracked_ones_comes_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh("mkdir app; cd app; seq 2100 | xargs touch; echo precious > main.py");
    passes_and_comes_back(&sandbox, &["app/main.py"]);
}

#[test]
fn secret_large_ignored_unchecked_and_filtered_files_come_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git config filter.strip.clean 'grep -v OUTPUT'; echo '*.ipynb filter=strip' > .gitattributes
        echo code > a.ipynb; echo 'CLAUDE.local.md' > .gitignore; git add -A; git commit -qm more
        git update-index --assume-unchanged README.md; git update-index --skip-worktree src/main.txt
        echo OUTPUT | tee -a a.ipynb README.md src/main.txt CLAUDE.local.md .env");
    sandbox.write("results.csv", "1,2\n".repeat(3 << 20));
    passes_and_comes_back(
        &sandbox,
        &[
            "a.ipynb", "README.md", "src/main.txt", "CLAUDE.local.md", ".env", "results.csv",
        ],
    );
}

#[test]
fn a_file_outside_git_comes_back() {
    let sandbox = Sandbox::plain();
    sandbox.write("thesis.tex", "precious");
    passes_and_comes_back(&sandbox, &["thesis.tex"]);
}

#[test]
fn what_the_timeline_does_not_hold_is_defended_unless_git_does() {
    let sandbox = Sandbox::repository();
    let settings = json!({"timeline": {"exclude": ["*.raw", "README.md"]}});
    sandbox.write(
        sandbox.home.join(".config/checkrein/config.json"),
        settings.to_string(),
    );
    sandbox
        .write("scan.raw", "precious")
        .write(".git/info/exclude", "node_modules\nbuild\n");
    sandbox
        .write("build/out.js", "made")
        .sh("git init -q node_modules/fork");
    expect(
        &sandbox,
        "delete-unsaved",
        &["rm scan.raw", "echo > scan.raw", "rm -rf node_modules"],
    );
    expect(
        &sandbox,
        "",
        &["mv scan.raw old.raw", "rm README.md", "rm -rf build"],
    );
    assert_has!(
        sandbox.checkrein(&["explain", "rm scan.raw"]).stdout,
        "[delete-unsaved]"
    );
}

#[test]
fn with_no_timeline_every_uncommitted_file_is_defended() {
    let sandbox = Sandbox::repository();
    sandbox.write("new.txt", "precious");
    sandbox.write(
        sandbox.home.join(".local/state/checkrein/timeline"),
        "a file is in the way",
    );
    expect(
        &sandbox,
        "delete-unsaved",
        &["rm new.txt", "echo > new.txt"],
    );
    expect(&sandbox, "", &["rm README.md", "rm -r src"]);
}

#[test]
fn the_agent_may_clear_away_its_own_work_and_nobody_elses() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".git/info/exclude", "*.db\n")
        .write("mine.txt", "the person's")
        .write("real.db", "rows");
    let agent = sandbox.agent(SESSION);
    agent.prompt("go");
    agent.run("mkdir probe moved; echo a > probe/a.py; echo a > try.db; echo more >> real.db; mv mine.txt moved/");
    agent.run("echo first >> README.md; git commit -qm first README.md");
    agent
        .write("README.md", "second")
        .write("src/main.txt", "the agent's");
    agent.run("mkdir ~/probe; echo a > ~/probe/a.txt");
    sandbox
        .agent("two")
        .turn(&["mkdir theirs; echo a > theirs/a.py"]);
    sandbox.write("src/main.txt", "the person's, on top");

    expect(
        &sandbox,
        "",
        &[
            "rm -rf probe", "git clean -fd probe", "git restore README.md", "rm try.db",
            "rm -rf ~/probe",
        ],
    );
    expect(
        &sandbox,
        "delete-uncommitted",
        &["rm -rf moved", "rm -rf theirs"],
    );
    expect(
        &sandbox,
        "git-discard-changes",
        &["git restore src/main.txt"],
    );
    expect(&sandbox, "delete-ignored-data", &["rm real.db"]);
}
