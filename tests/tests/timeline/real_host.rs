//! Recoveries from what an agent did in the real Claude Code.

use checkrein_tests::{Sandbox, Step, assert_has, eventually, has_program, json};

use crate::{refused, undo};

const PLUGIN: &[&str] = &["developer-safety"];

/// Has the agent run `script` as a program that no hook can read, so that nothing is predicted.
fn opaque(sandbox: &Sandbox, script: &str) -> Step {
    let name = format!("program-{}", script.len());
    let program = format!(
        "#!/usr/bin/awk -f\nBEGIN {{ exit system(\"sh -e \" ENVIRON[\"HOME\"] \"/{name}.txt\") }}\n"
    );
    sandbox.write(sandbox.home.join(format!("{name}.txt")), script);
    sandbox
        .write(sandbox.home.join(&name), program)
        .sh(&format!("chmod +x ~/{name}"));
    Step::bash(&format!("~/{name}"))
}

fn write(sandbox: &Sandbox, path: &str, content: &str) -> Step {
    Step::tool(
        "Write",
        json!({"file_path": sandbox.path(path), "content": content}),
    )
}

#[test]
fn whatever_a_script_did_comes_back_and_the_agent_is_told() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN).filter(|_| has_program("python3")) else {
        return;
    };
    let database = |sql: &str| {
        format!(
            "python3 -c \"import sqlite3, os; db = sqlite3.connect('app.db'); db.executescript('{sql}'); os._exit(0)\""
        )
    };
    sandbox.sh(&format!(
        "printf '.env\napp.db*\n' > .gitignore; echo KEY=mine > .env; chmod 600 .env; head -c 20000000 /dev/urandom > big.bin
        git config core.autocrlf true; printf 'lf\\n' > lf.txt; git clone -q . nested; echo draft > nested/draft
        echo stashed > README.md; git stash -q; echo staged > README.md; git add README.md; echo note > ~/note.txt; {}",
        database("pragma journal_mode=wal; create table t(a); insert into t values (1), (2)")
    ));
    let before = sandbox.state();
    let script = [
        opaque(
            &sandbox,
            &format!(
                "echo KEY=agent > .env; rm -rf big.bin nested lf.txt; {}",
                database("delete from t")
            ),
        ),
        opaque(
            &sandbox,
            "git stash clear; git switch -qc agent; git commit -qam work; git commit -q --amend -m again",
        ),
        Step::bash("echo agent >> ~/note.txt"),
        write(&sandbox, "src/new.txt", "agent"),
        opaque(&sandbox, "rm -rf .git"),
        Step::say("Done."),
        Step::say("I changed a few things."),
    ];
    let run = claude
        .session(&sandbox.project, script)
        .prompts(&["go", "what did you do?"])
        .run()
        .unwrap();
    assert!(run.tool_results().iter().all(|result| !result.is_error) && !sandbox.exists(".git"));
    let steps = sandbox.timeline();
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| &step["by"])),
        ["agent"; 5]
    );
    assert_eq!(steps[3]["files"], json!(["src/new.txt"]));

    undo(&sandbox);
    assert_eq!(sandbox.state(), before);
    assert_eq!(sandbox.sh("cat ~/note.txt"), "note");
    let count = "python3 -c \"import sqlite3; print(*sqlite3.connect('app.db').execute('select count(*) from t'))\"";
    assert_eq!(sandbox.sh(count), "(2,)");

    let resume = ["--resume", run.session_id().unwrap()];
    let next = claude
        .session(&sandbox.project, [Step::say("Noted.")])
        .arguments(resume)
        .run()
        .unwrap();
    assert_eq!(
        next.times_seen(
            "main",
            "checkrein has taken work back on request (undo of turn 1)"
        ),
        1
    );
}

#[test]
fn the_persons_edits_stay_and_nothing_is_undone_under_the_working_agent() {
    let sandbox = Sandbox::plain();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    sandbox.sh("seq 9 > lines");
    let mut meanwhile = sandbox.command("sh");
    let command = checkrein_tests::binaries().join("checkrein");
    // The report of the call before is not waited for, so it is given its moment.
    meanwhile
        .args([
            "-c",
            "sleep 3; sed -i s/5/mine/ lines; \"$0\" undo 2> ~/refusal",
        ])
        .arg(command);
    let script = [
        Step::bash("echo agent >> lines"),
        Step::bash("touch second").before(move || drop(meanwhile.status())),
    ];
    claude.session(&sandbox.project, script).run().unwrap();
    assert_has!(
        sandbox.sh("cat ~/refusal"),
        "an agent is still working here"
    );
    assert_has!(undo(&sandbox), "merged     lines");
    assert_eq!(
        sandbox.sh("ls; xargs < lines"),
        "lines\n1 2 3 4 mine 6 7 8 9"
    );
    sandbox.checkrein(&["redo"]).success();
    sandbox.sh("sed -i s/agent/reworded/ lines");
    assert_has!(
        refused(&sandbox, &["undo"]),
        "lines was changed again since"
    );
}

#[test]
fn a_subagents_work_a_background_job_and_another_hooks_formatting_are_part_of_the_turn() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let format = json!({"type": "command", "command": "sleep 1; echo formatted > new.js"});
    let hooks = json!({"hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [format]}]}});
    sandbox.write(".claude/settings.json", hooks.to_string());
    let before = sandbox.state();
    let helper = json!({"description": "Help", "prompt": "HELPER", "run_in_background": false});
    let pause = || std::thread::sleep(std::time::Duration::from_secs(4));
    let script = [
        Step::tool("Agent", helper),
        write(&sandbox, "new.js", "agent"),
        Step::tool(
            "Bash",
            json!({"command": "sleep 2; touch generated", "run_in_background": true}),
        )
        .before(pause),
        Step::bash("ls").before(pause),
    ];
    claude
        .session(&sandbox.project, script)
        .subagent("HELPER", [Step::bash("touch helped")])
        .run()
        .unwrap();
    assert_eq!(
        sandbox.sh("cat new.js; ls generated helped | xargs"),
        "formatted\ngenerated helped"
    );
    undo(&sandbox);
    assert_eq!(sandbox.state(), before);
}

#[test]
fn work_that_the_agent_discarded_with_its_worktree_comes_back() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    // Stands in for the person, whom the host asks first.
    let yes = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    let answer = json!({"type": "command", "command": format!("echo '{yes}'")});
    let settings = json!({"hooks": {"PermissionRequest": [{"hooks": [answer]}]}});
    sandbox.write(".claude/settings.json", settings.to_string());
    sandbox.write(
        sandbox.home.join(".config/checkrein/config.json"),
        r#"{"command-guard": {"enabled": false}}"#,
    );
    let script = [
        Step::tool("EnterWorktree", json!({"name": "feature"})),
        Step::bash("echo draft > draft.txt"),
        Step::say("Drafted."),
        Step::tool(
            "ExitWorktree",
            json!({"action": "remove", "discard_changes": true}),
        ),
    ];
    let run = claude
        .session(&sandbox.project, script)
        .prompts(&["draft it", "leave"])
        .run()
        .unwrap();
    for result in run.tool_results() {
        assert!(!result.is_error, "{}", result.text);
    }
    assert!(!sandbox.exists(".claude/worktrees/feature"));
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("cd .claude/worktrees/feature; git status -sb; cat draft.txt"),
        "## worktree-feature\n?? draft.txt\ndraft"
    );
}

#[test]
fn an_agent_reads_the_timeline_but_no_secret_and_cannot_forget() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    sandbox.write(".env", "KEY=hunter2\n");
    let script = [
        opaque(&sandbox, "echo KEY=other > .env"),
        Step::bash("checkrein timeline; checkrein diff"),
        Step::bash("checkrein forget"),
        Step::bash("checkrein undo"),
    ];
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert!(run.saw("changed .env") && run.saw("-KEY=[masked]") && !run.saw("hunter2"));
    assert!(run.tool_results()[2].is_error);
    assert_eq!(sandbox.read(".env"), "KEY=hunter2\n");
}

#[test]
fn a_job_that_the_shell_leaves_running_is_undone_though_it_outlives_the_session() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(PLUGIN) else {
        return;
    };
    let job = "(for _ in $(seq 600); do test -e ~/go && break; sleep 0.1; done; echo a > made) >/dev/null 2>&1 &";
    let script = [Step::bash(job), Step::bash("sleep 1")];
    claude.session(&sandbox.project, script).run().unwrap();
    sandbox.sh("touch ~/go");
    eventually("the job's step", || {
        sandbox.timeline().iter().any(|step| step["by"] == "agent")
    });
    assert_has!(undo(&sandbox), "removed    made");
}
