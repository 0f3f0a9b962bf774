//! An undo takes the agent's changes, and nobody else's.

use checkrein_tests::{Ran, Sandbox, assert_has, json};

use crate::{as_agent, refused, undo};

fn with_lines() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.sh("seq 9 > lines");
    sandbox
}

fn authors(sandbox: &Sandbox) -> Vec<String> {
    let author =
        |step: &serde_json::Value| format!("{} {}", step["by"], step["files"]).replace('"', "");
    sandbox.timeline().iter().map(author).collect()
}

#[test]
fn the_persons_edits_during_and_after_the_turn_stay_also_in_the_same_file() {
    let sandbox = with_lines();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    agent.run("sed -i s/1/agent/ lines; mkdir new; echo a > new/a");
    sandbox.sh("sed -i s/5/during/ lines; echo mine > new/mine");
    agent.run("sed -i s/3/agent/ lines").stop();
    sandbox.sh("sed -i s/9/after/ lines; chmod 600 lines; echo notes > notes.txt");
    assert_has!(undo(&sandbox), "merged     lines");
    assert_eq!(
        sandbox.sh("xargs < lines; stat -c %a lines; ls new notes.txt | xargs"),
        "1 2 3 4 during 6 7 8 after\n600\nnotes.txt new: mine"
    );
}

#[test]
fn a_conflict_changes_nothing_and_says_how_to_go_on() {
    let sandbox = with_lines();
    sandbox
        .agent("one")
        .turn(&["sed -i s/5/agent/ lines; echo agent | tee made > README.md"]);
    sandbox.sh("sed -i s/agent/mine/ lines made");
    insta::assert_snapshot!(refused(&sandbox, &["undo"]), @r"
    error: nothing was changed, as the undo of turn 1 would not be complete:
      lines was changed again since, in the same place
      made was changed again since, in the same place
    hint: add --skip-conflicts to leave these as they are, or --force to take their earlier versions (`checkrein redo` then brings the present ones back); `checkrein timeline PATH` shows who changed one
    ");
    let mine = sandbox.state();
    sandbox.checkrein(&["undo", "--force"]).success();
    assert_eq!(
        sandbox.sh("sed -n 5p lines; ls"),
        "5\nREADME.md\nlines\nsrc"
    );
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(sandbox.state(), mine);
    sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
    assert_eq!(
        sandbox.sh("sed -n 5p lines; cat made README.md"),
        "mine\nmine\nreadme"
    );
}

#[test]
fn a_database_is_never_put_back_under_a_newer_write_ahead_log() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo 'SQLite format 3 old' > app.db");
    sandbox
        .agent("one")
        .turn(&["echo 'SQLite format 3 new' > app.db"]);
    sandbox.write("app.db-wal", "the server's writes");
    assert_has!(refused(&sandbox, &["undo"]), "app.db-wal");
    sandbox.checkrein(&["undo", "--force"]).success();
    assert_eq!(sandbox.sh("cat app.db*"), "SQLite format 3 old");
}

#[test]
fn a_question_a_notification_or_a_second_session_does_not_move_the_turn() {
    let sandbox = Sandbox::repository();
    let (first, second, before) = (
        sandbox.agent("first"),
        sandbox.agent("second"),
        sandbox.state(),
    );
    first.prompt("go");
    first.run("echo agent > README.md");
    second.turn(&["ls"]);
    first.fire("UserPromptSubmit.task-notification", json!({}));
    first.prompt("<agent-message from=\"helper\">done</agent-message>");
    first.run("echo agent > src/main.txt").stop();
    first.turn(&["git status", "touch x; rm x"]);
    undo(&sandbox);
    assert_eq!(sandbox.state(), before);
}

#[test]
fn one_sessions_work_is_undone_from_between_anothers() {
    let sandbox = with_lines();
    let (first, second) = (sandbox.agent("first"), sandbox.agent("second"));
    first.turn(&["sed -i s/1/first/ lines"]);
    second.turn(&["sed -i s/5/second/ lines"]);
    first.turn(&["sed -i s/9/first/ lines"]);
    sandbox.checkrein(&["undo", "--session", "fir"]).success();
    assert_eq!(sandbox.sh("xargs < lines"), "1 2 3 4 second 6 7 8 9");
}

#[test]
fn a_turn_whose_prompt_could_not_be_recorded_is_still_a_turn_of_its_own() {
    let sandbox = Sandbox::repository();
    sandbox
        .agent("one")
        .with("prompt_id", "first")
        .turn(&["touch first"]);
    sandbox
        .agent("one")
        .with("prompt_id", "second")
        .run("touch second")
        .stop();
    undo(&sandbox);
    assert!(sandbox.exists("first") && !sandbox.exists("second"));
}

#[test]
fn a_refused_or_interrupted_call_does_not_claim_what_the_person_does_next() {
    let sandbox = Sandbox::repository();
    let transcript = sandbox.home.join("transcript.jsonl");
    let agent = sandbox
        .agent("one")
        .with("transcript_path", transcript.to_str());
    agent.prompt("go");
    let call = agent.announce("make");
    agent.fire("PostToolBatch", json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": call["tool_use_id"]}]}));
    sandbox.sh("sleep 0.05; touch after-refusal");

    let call = agent.announce("make");
    let ended = sandbox
        .sh("touch half-built; sleep 0.05; date -u +%FT%T.%3NZ; sleep 0.05; touch after-interrupt");
    let result =
        json!({"type": "tool_result", "tool_use_id": call["tool_use_id"], "is_error": true});
    let line = json!({"type": "user", "timestamp": ended, "message": {"role": "user", "content": [result]}});
    sandbox.write(&transcript, format!("{line}\n"));
    agent.prompt("again");
    let mut authors = authors(&sandbox);
    authors.sort();
    assert_eq!(
        authors,
        [
            "agent [half-built]", "outside [after-interrupt]", "outside [after-refusal]"
        ]
    );
}

#[test]
fn a_call_that_the_person_rejects_does_not_claim_what_they_did_while_it_waited() {
    let sandbox = Sandbox::repository();
    let transcript = sandbox.home.join("transcript.jsonl");
    let agent = sandbox
        .agent("one")
        .with("transcript_path", transcript.to_str());
    agent.prompt("go");
    let call = agent.announce("npm run migrate");
    sandbox.sh("touch seen");
    sandbox.timeline();
    sandbox.sh("touch unseen");
    let result = json!({"type": "tool_result", "tool_use_id": call["tool_use_id"]});
    let line =
        json!({"type": "user", "toolDenialBeforeRun": true, "message": {"content": [result]}});
    sandbox.write(&transcript, format!("{line}\n"));
    agent.prompt("again");
    assert_eq!(authors(&sandbox), ["outside [seen]", "outside [unseen]"]);
}

#[test]
fn the_persons_edit_of_a_new_file_stays_theirs_while_the_replys_other_calls_run() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let call = agent.announce("touch a b");
    sandbox.sh("touch a b");
    agent.fire("PostToolUse.Bash", call.clone());
    save_in_editor(&sandbox, ".config/Code", "a", "mine\n");
    sandbox.sh("sleep 11; echo mine > b");
    let calls = [json!({"tool_name": "Bash", "tool_use_id": call["tool_use_id"]})];
    agent.fire("PostToolBatch", json!({"tool_calls": calls}));
    let mut authors = authors(&sandbox);
    authors.sort();
    assert_eq!(authors[1..], ["outside [a]", "outside [b]"]);
}

#[test]
fn a_server_that_the_agent_ends_owns_nothing_and_a_job_that_ends_is_in_doubt() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    let play = |file: &str, then: &str| {
        let job = agent.announce("node job.js");
        agent.fire("PostToolUse.Bash.background", job.clone());
        sandbox.write(file, "text");
        agent.fire("PostToolUse.Bash", agent.announce(then));
        let id = job["tool_use_id"].as_str().unwrap();
        agent.prompt(&format!(
            "<task-notification>\n<tool-use-id>{id}</tool-use-id>"
        ));
    };
    agent.prompt("go");
    play("mine", "kill $(cat server.pid)");
    play("mine too", "sh scripts/stop.sh");
    play("generated", "make");
    agent.stop();
    assert_has!(undo(&sandbox), "taken for the agent's: generated.");
    assert!(sandbox.exists("mine") && sandbox.exists("mine too"));
}

#[test]
fn a_job_that_runs_no_git_does_not_own_the_persons_commit() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let job = agent.announce("./wait-for-ci");
    agent.fire("PostToolUse.Bash.background", job.clone());
    agent.stop();
    sandbox.sh("touch mine; git add mine; git commit -qm Mine");
    let id = job["tool_use_id"].as_str().unwrap();
    agent.prompt(&format!(
        "<task-notification>\n<tool-use-id>{id}</tool-use-id>"
    ));
    assert_eq!(authors(&sandbox), ["outside [mine]"]);
}

#[test]
fn a_report_that_comes_late_takes_nothing_from_the_next_call_or_from_the_person() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let first = agent.announce("make a b");
    sandbox.sh("touch a");
    let second = agent.announce("make");
    sandbox.sh("touch b");
    agent.fire("PostToolUse.Bash", first);
    agent.stop();
    sandbox.sh("sleep 0.05; touch mine");
    agent.fire("PostToolUse.Bash", second);
    assert_eq!(
        authors(&sandbox),
        ["agent [a]", "agent [b]", "outside [mine]"]
    );
}

#[test]
fn a_background_job_that_ends_owns_its_changes_and_a_server_does_not() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    let launch = |command| {
        let call = agent.announce(command);
        agent.fire("PostToolUse.Bash.background", call.clone());
        call["tool_use_id"].as_str().unwrap().to_owned()
    };
    agent.prompt("go");
    let job = launch("./generate");
    sandbox.sh("touch generated");
    agent.stop();
    agent.prompt(&format!(
        "<task-notification>\n<tool-use-id>{job}</tool-use-id>\n</task-notification>"
    ));
    let server = launch("./serve");
    agent.stop();
    sandbox.sh("touch mine");
    assert_eq!(authors(&sandbox), ["agent [generated]", "outside [mine]"]);

    agent.prompt("end the server");
    agent.prompt(&format!(
        "<task-notification>\n<tool-use-id>{server}</tool-use-id>\n<status>failed</status>"
    ));
    assert_eq!(authors(&sandbox), ["agent [generated]", "outside [mine]"]);
}

/// Writes `file` as VS Code does, which then copies it to its history.
fn save_in_editor(sandbox: &Sandbox, history: &str, file: &str, content: &str) {
    let copy = sandbox
        .home
        .join(history)
        .join("User/History/-3f2a9c1/Xk3d.txt");
    sandbox.write(file, content).write(&copy, content);
    // On a busy machine, the two writes may lie far apart.
    sandbox.sh(&format!("touch -r {file} '{}'", copy.display()));
}

#[test]
fn what_the_person_saves_in_an_editor_during_a_command_stays() {
    for history in [
        ".config/Code",
        ".vscode-server/data",
        "Library/Application Support/Cursor",
    ] {
        let sandbox = with_lines();
        let agent = sandbox.agent("one");
        agent.prompt("go");
        let call = agent.announce("npm test lines");
        sandbox.write("snapshot", "ours\n");
        save_in_editor(&sandbox, history, "lines", "mine\n");
        agent.fire("PostToolUse.Bash", call);
        agent.stop();
        undo(&sandbox);
        assert_eq!(sandbox.read("lines"), "mine\n");
        assert!(!sandbox.exists("snapshot"));
    }
}

#[test]
fn a_job_does_not_own_the_persons_save_and_an_earlier_save_does_not_excuse_a_command() {
    let sandbox = with_lines();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let job = agent.announce("./generate");
    agent.fire("PostToolUse.Bash.background", job.clone());
    save_in_editor(&sandbox, ".config/Code", "lines", "mine\n");
    let id = job["tool_use_id"].as_str().unwrap();
    agent.prompt(&format!(
        "<task-notification>\n<tool-use-id>{id}</tool-use-id>\n</task-notification>"
    ));
    sandbox.sh("touch -d '1 minute ago' ~/.config/Code/User/History/*/*");
    agent.run("cp lines copy");
    assert_eq!(authors(&sandbox), ["outside [lines]", "agent [copy]"]);
}

#[test]
fn an_undo_names_what_changed_during_a_long_command_and_how_to_get_it_back() {
    let sandbox = with_lines();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let call = agent.announce("npm test > named");
    sandbox.sh("sleep 2; touch named; echo mine > lines");
    agent.fire("PostToolUse.Bash", call);
    agent.stop();
    assert_has!(
        undo(&sandbox),
        "taken for the agent's: lines. If an edit there was yours: checkrein restore 2 PATH"
    );
    sandbox.checkrein(&["restore", "2", "lines"]).success();
    assert_eq!(sandbox.read("lines"), "mine\n");
    assert!(!sandbox.exists("named"));
}

#[test]
fn what_another_hook_does_to_an_edited_file_is_part_of_the_edit() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one").with("tool_use_id", "edit");
    agent.prompt("go");
    agent.write("new.js", "let   a");
    sandbox.write("new.js", "let a;\n");
    agent.fire("PostToolBatch", json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {"command": ""}, "tool_use_id": "edit"}]}));
    agent.stop();
    undo(&sandbox);
    assert!(!sandbox.exists("new.js"));
}

#[test]
fn what_a_command_writes_after_an_undo_is_a_step_of_its_own() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let call = agent.announce("./slow");
    sandbox.sh("touch early");
    sandbox.checkrein(&["stop"]).success();
    assert_has!(undo(&sandbox), "`./slow` may still be running");
    sandbox.sh("touch late");
    agent.fire("PostToolUse.Bash", call);
    assert_has!(undo(&sandbox), "late");
    assert!(!sandbox.exists("early") && !sandbox.exists("late"));
}

#[test]
fn nothing_changes_under_a_working_agent_but_a_halted_or_dead_one_is_no_obstacle() {
    let sandbox = Sandbox::repository();
    let mut host = sandbox.command("sleep").arg("600").spawn().unwrap();
    let work = |host: u32| {
        let agent = sandbox.agent("busy");
        agent.prompt("go");
        agent.run("echo agent >> README.md");
        let payload = sandbox.payload(
            "PreToolUse.Bash",
            json!({"session_id": "busy", "tool_input": {"command": "make"}}),
        );
        let mut hook = sandbox.hook_command("timeline", "PreToolUse");
        Ran::of(
            hook.env("CLAUDE_PID", host.to_string()),
            payload.to_string().as_bytes(),
        )
        .success();
    };
    work(host.id());
    assert_has!(
        refused(&sandbox, &["undo"]),
        "an agent is still working here (session busy)"
    );
    sandbox.checkrein(&["undo", "--dry-run"]).success();
    sandbox.write(".harness/STOP", "");
    undo(&sandbox);
    sandbox.sh("rm .harness/STOP");
    work(host.id());
    host.kill().unwrap();
    host.wait().unwrap();
    undo(&sandbox);
    assert_eq!(sandbox.read("README.md"), "readme\n");
}

#[test]
fn an_agent_may_take_back_its_own_steps_and_nothing_else() {
    let sandbox = Sandbox::repository();
    sandbox.agent("other").turn(&["touch theirs"]);
    sandbox.sh("touch persons");
    let agent = sandbox.agent("mine");
    agent.prompt("go");
    agent.run("touch own");
    for (arguments, cause) in [
        (
            &["undo", "--step", "1"][..],
            "step 1 is not this session's work",
        ),
        (
            &["undo", "--step", "2"],
            "step 2 is not this session's work",
        ),
        (&["restore", "2"], "step 2 is not this session's work"),
        (&["restore", "HEAD"], "only the user can restore one"),
        (&["undo", "--force"], "only the user can force"),
        (&["forget"], "an agent may not erase"),
        (&["forget", "own"], "an agent may not erase"),
    ] {
        let ran = as_agent(&sandbox, "mine", arguments);
        assert_eq!(ran.code, 1);
        assert_has!(ran.stderr, cause);
    }
    assert_has!(
        as_agent(&sandbox, "mine", &["timeline"]).success().stdout,
        "touch theirs"
    );
    as_agent(&sandbox, "mine", &["undo"]).success();
    assert_eq!(as_agent(&sandbox, "mine", &["undo"]).code, 1);
    assert_eq!(sandbox.sh("ls | xargs"), "README.md persons src theirs");
}

#[test]
fn the_next_prompt_tells_the_agent_once_what_was_undone() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.turn(&["echo agent > README.md"]);
    undo(&sandbox);
    insta::assert_snapshot!(agent.prompt("next").for_model(), @"Since your last turn, checkrein has taken work back on request (undo of turn 1), which changed: README.md. Read files again before you rely on them, and do not redo that work unasked.");
    agent.prompt("next").assert_silent();
    sandbox.agent("new").prompt("go").assert_silent();
}

#[test]
fn an_undo_that_left_a_file_alone_says_so_until_force_does_the_rest() {
    let sandbox = Sandbox::repository();
    sandbox.write("a", "first\n");
    let agent = sandbox.agent("one");
    agent.turn(&["echo good > earlier"]);
    agent.turn(&["echo agent > a; echo new > b"]);
    sandbox.write("a", "agent and person\n");
    sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
    assert!(!sandbox.exists("b"));
    let listed = || sandbox.checkrein(&["timeline"]).success().stdout;
    assert_has!(listed(), "(undone, except for a)");

    sandbox.checkrein(&["undo", "--force"]).success();
    assert_eq!(sandbox.read("a"), "first\n");
    assert!(sandbox.exists("earlier") && !sandbox.exists("b"));
    assert!(!listed().contains("except"), "{}", listed());
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(sandbox.read("a"), "agent and person\n");
    assert_has!(listed(), "(undone, except for a)");
    undo(&sandbox);
    assert!(!sandbox.exists("earlier"));
}

#[test]
fn an_undo_names_the_files_that_the_person_has_staged_with_the_agents_change() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo first > a; git add a; git commit -qm a");
    sandbox.agent("one").turn(&["echo agent > a"]);
    sandbox.sh("git add a");
    assert_has!(undo(&sandbox), "You have staged a since");
}

#[test]
fn an_edit_to_a_file_that_the_agent_renamed_goes_back_with_it() {
    let sandbox = Sandbox::repository();
    let edited = sandbox.read("README.md") + "mine\n";
    sandbox.agent("one").turn(&["git mv README.md NOTES.md"]);
    sandbox.write("NOTES.md", &edited);
    let before = sandbox.state();
    let complaint = refused(&sandbox, &["undo", "--keep", "README.md"]);
    assert_has!(complaint, "NOTES.md was changed again since");
    assert_has!(undo(&sandbox), "merged     README.md");
    assert_eq!(sandbox.read("README.md"), edited);
    assert_eq!(sandbox.sh("git status --short").trim(), "M README.md");
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(sandbox.state(), before);
}

#[test]
fn an_ignored_log_that_a_command_deletes_by_name_comes_back_unless_the_turn_made_it() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo '*.log' > .gitignore");
    sandbox.agent("one").turn(&["touch a"]);
    sandbox.sh("echo notes > work.log; sleep 0.05");
    let calls = ["sh -c 'seq 9' | tee run.log", "rm *.log"];
    sandbox.agent("one").turn(&calls);
    undo(&sandbox);
    assert_eq!(sandbox.sh("cat *.log"), "notes");
}

#[test]
fn a_new_log_outside_the_project_that_has_grown_is_no_obstacle() {
    let sandbox = Sandbox::repository();
    sandbox
        .agent("one")
        .turn(&["touch a; seq 2 > ~/server.log"]);
    sandbox.sh("seq 2 >> ~/server.log");
    assert_has!(
        undo(&sandbox),
        "server.log stays, as it was written to since"
    );
    assert!(!sandbox.exists("a") && sandbox.home.join("server.log").exists());
}

#[test]
fn what_a_job_wrote_beside_the_persons_commit_is_asked_about_and_the_commit_stays() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let job = agent.announce("./generate");
    agent.fire("PostToolUse.Bash.background", job.clone());
    agent.stop();
    sandbox.sh("git commit -q --allow-empty -m Mine; echo new > generated");
    let id = job["tool_use_id"].as_str().unwrap();
    agent.prompt(&format!(
        "<task-notification>\n<tool-use-id>{id}</tool-use-id>"
    ));
    agent.stop();
    assert_has!(
        refused(&sandbox, &["undo"]),
        "generated may hold an edit of yours"
    );
    sandbox.checkrein(&["undo", "--force"]).success();
    assert!(!sandbox.exists("generated"));
    assert_eq!(sandbox.sh("git log -1 --format=%s"), "Mine");
}

#[test]
fn a_file_that_the_undo_would_leave_anyway_may_be_named_to_keep() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["touch a"]);
    sandbox.sh("echo mine > notes");
    assert_has!(
        refused(&sandbox, &["undo", "--keep", "README.md"]),
        "no change to README.md"
    );
    sandbox.checkrein(&["undo", "--keep", "notes"]).success();
    assert!(!sandbox.exists("a") && sandbox.exists("notes"));
}

#[test]
fn the_agents_work_is_taken_back_under_the_names_that_the_person_has_given_it() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.turn(&["echo agent > util; echo agent >> README.md"]);
    sandbox.sh("mv util helpers; mv README.md README.txt");
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("ls | xargs; cat README.txt"),
        "README.txt src\nreadme"
    );
    agent.turn(&["echo agent > util"]);
    sandbox.sh("mv util helpers; echo mine >> helpers");
    assert_has!(sandbox.checkrein(&["undo"]).stdout, "Removed since: util");
    assert!(sandbox.exists("helpers"));
}

#[test]
fn a_file_is_followed_though_it_was_edited_too_or_another_session_renamed_it() {
    for is_the_person in [true, false] {
        let sandbox = Sandbox::repository();
        sandbox.sh("seq 9 > old");
        sandbox
            .agent("one")
            .turn(&["sed -i.bak 's/2/agent/' old; rm old.bak"]);
        let rename = "mv old new; echo mine >> new";
        if is_the_person {
            sandbox.sh(rename);
        } else {
            sandbox.agent("two").turn(&[rename]);
        }
        sandbox.checkrein(&["undo", "--session", "one"]).success();
        assert_eq!(sandbox.sh("xargs < new"), "1 2 3 4 5 6 7 8 9 mine");
        assert!(!sandbox.exists("old"));
    }
}

#[test]
fn the_agents_own_rename_is_taken_back_after_a_stash_and_a_pop() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["mv README.md other"]);
    for command in ["git stash -qu", "git stash pop -q"] {
        sandbox.sh(command);
        sandbox.checkrein(&["timeline"]).success();
    }
    undo(&sandbox);
    assert_eq!(sandbox.sh("git status --short"), "");
}

#[test]
fn an_edit_is_kept_in_a_file_that_the_agent_renamed_and_edited() {
    let sandbox = Sandbox::repository();
    sandbox.sh("seq 9 > old");
    sandbox
        .agent("one")
        .turn(&["sed s/2/agent/ old > new; rm old"]);
    sandbox.sh("echo mine >> new");
    undo(&sandbox);
    assert_eq!(sandbox.sh("xargs < old"), "1 2 3 4 5 6 7 8 9 mine");
    assert!(!sandbox.exists("new"));
}

#[test]
fn edits_from_before_and_after_the_agents_rename_are_both_kept() {
    let sandbox = with_lines();
    let agent = sandbox.agent("one");
    agent.turn(&["sed -i s/1/agent/ lines"]);
    sandbox.sh("sed -i s/5/first/ lines");
    agent.turn(&["mv lines new"]);
    sandbox.sh("echo second >> new");
    sandbox.checkrein(&["undo", "--to", "1"]).success();
    assert_eq!(sandbox.sh("xargs < lines"), "1 2 3 4 first 6 7 8 9 second");
    assert!(!sandbox.exists("new"));
}

#[test]
fn a_new_name_or_mode_of_a_file_that_the_agent_moved_goes_back_with_it() {
    let sandbox = Sandbox::repository();
    sandbox.sh("mkdir lib; seq 3 > lib/a; seq 4 > lib/b; git add -A; git commit -qm code");
    sandbox.agent("one").turn(&["mv lib pkg"]);
    sandbox.sh("mv pkg/b pkg/billing; chmod +x pkg/a");
    let before = sandbox.state();
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("echo lib/*; test -x lib/a; xargs < lib/billing"),
        "lib/a lib/billing\n1 2 3 4"
    );
    assert!(!sandbox.exists("pkg"));
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(sandbox.state(), before);
}

#[test]
fn a_file_that_was_brought_back_and_edited_stays_unless_it_has_the_agents_work() {
    for (call, way_back, is_the_persons) in [
        ("rm lines", "seq 9 > lines", true),
        ("mv lines new", "mv new lines", true),
        (
            "sed s/2/agent/ lines > new; rm lines",
            "mv new lines",
            false,
        ),
        ("rm lines", "echo other > lines", false),
    ] {
        let sandbox = with_lines();
        sandbox.agent("one").turn(&[call, "touch made"]);
        sandbox.sh(&format!("{way_back}; echo mine >> lines"));
        if is_the_persons {
            assert_has!(undo(&sandbox), "lines stays as it was brought back");
            assert_eq!(sandbox.sh("xargs < lines"), "1 2 3 4 5 6 7 8 9 mine");
            assert!(!sandbox.exists("made"));
        } else {
            assert_has!(refused(&sandbox, &["undo"]), "lines was changed again");
        }
    }
}

#[test]
fn the_agents_mode_for_a_moved_file_goes_although_it_was_edited_since() {
    let sandbox = with_lines();
    sandbox.agent("one").turn(&["mv lines new; chmod +x new"]);
    sandbox.sh("echo mine >> new");
    undo(&sandbox);
    assert_eq!(sandbox.sh("test ! -x lines && tail -1 lines"), "mine");
}

#[test]
fn a_rename_is_followed_although_a_stub_was_left_under_the_old_name() {
    for rename in [
        "mv lines new; echo see new > lines",
        "mv lines new; ln -s new lines",
    ] {
        for edited in ["lines", "new"] {
            let sandbox = with_lines();
            let agent = sandbox.agent("one");
            agent.turn(&["sed -i s/1/agent/ lines"]);
            sandbox.sh("sed -i s/5/first/ lines; sleep 0.05");
            agent.turn(&[rename]);
            if edited == "new" {
                sandbox.sh("sed -i s/first/second/ new");
            }
            sandbox.checkrein(&["undo", "--to", "1"]).success();
            let mine = if edited == "new" { "second" } else { "first" };
            assert_eq!(
                sandbox.sh("xargs < lines"),
                format!("1 2 3 4 {mine} 6 7 8 9")
            );
            assert!(!sandbox.exists("new"), "{rename}");
        }
    }
}

#[test]
fn work_that_the_agent_stashed_comes_back_only_if_the_person_has_not_fetched_it() {
    for (afterwards, end, has_scratch) in [
        ("true", "9 debug feature", true),
        (
            "git stash pop -q; sed -i /debug/d lines; rm scratch",
            "8 9 feature",
            false,
        ),
        (
            "git stash apply -q; sed -i s/debug/more/ lines",
            "9 more feature",
            true,
        ),
    ] {
        let sandbox = with_lines();
        sandbox.sh("git add -A; git commit -qm lines --allow-empty; printf 'debug\\nfeature\\n' >> lines; echo mine > scratch");
        sandbox.agent("one").turn(&["git stash -qu", "touch made"]);
        sandbox.sh(afterwards);
        undo(&sandbox);
        assert_eq!(sandbox.sh("tail -3 lines | xargs"), end);
        assert_eq!(sandbox.exists("scratch"), has_scratch, "{afterwards}");
        assert!(!sandbox.exists("made"));
    }
}

#[test]
fn what_one_call_edited_and_stashed_goes_once_the_person_has_fetched_it() {
    for own in ["true", "sed -i s/9/mine/ lines"] {
        for fetch in ["true", "git stash pop -q", "git stash apply -q"] {
            let sandbox = with_lines();
            sandbox.sh("git add -A; git commit -qm lines --allow-empty");
            sandbox.sh(own);
            let before = sandbox.read("lines");
            let call = "sed -i s/2/agent/ lines; echo new > new; rm README.md; git stash -qu";
            sandbox.agent("one").turn(&[call]);
            sandbox.sh(fetch);
            undo(&sandbox);
            assert_eq!(sandbox.read("lines"), before, "{own}; {fetch}");
            assert!(!sandbox.exists("new") && sandbox.exists("README.md"));
        }
    }
}

#[test]
fn a_file_that_an_undo_has_moved_is_followed() {
    let sandbox = with_lines();
    let agent = sandbox.agent("one");
    agent.turn(&["mv lines new"]);
    agent.turn(&["sed -i s/5/agent/ new"]);
    sandbox.checkrein(&["undo", "--step", "1"]).success();
    undo(&sandbox);
    assert_eq!(sandbox.sh("xargs < lines"), "1 2 3 4 5 6 7 8 9");
    assert!(!sandbox.exists("new"));
}

#[test]
fn a_forced_redo_says_how_to_get_the_persons_version_back() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["echo agent > README.md"]);
    undo(&sandbox);
    sandbox.write("README.md", "mine\n");
    assert!(!refused(&sandbox, &["redo"]).contains("`checkrein redo` then"));
    let said = sandbox.checkrein(&["redo", "--force"]).success().stdout;
    let (_, way_back) = said.split_once("To take that back: checkrein ").unwrap();
    sandbox
        .checkrein(&Vec::from_iter(way_back.split_whitespace()))
        .success();
    assert_eq!(sandbox.read("README.md"), "mine\n");
}

#[test]
fn an_edit_between_a_rename_and_the_agents_next_step_is_kept() {
    for later in ["mv new newer", "rm new", "sed -i s/2/agent/ new"] {
        let sandbox = with_lines();
        let agent = sandbox.agent("one");
        agent.turn(&["mv lines new"]);
        sandbox.sh("echo mine >> new");
        agent.turn(&[later]);
        sandbox.checkrein(&["undo", "--to", "1"]).success();
        assert_eq!(sandbox.sh("xargs < lines"), "1 2 3 4 5 6 7 8 9 mine");
        assert!(!sandbox.exists("new") && !sandbox.exists("newer"));
    }
}

#[test]
fn an_edit_that_a_later_step_did_away_with_is_not_dropped_in_silence() {
    for (first, path, later) in [
        ("echo agent > new", "new", "mv new newer"),
        ("echo agent > new", "new", "rm new"),
        ("mv lines new", "new", "mv new lines"),
        ("echo agent > lines", "lines", "seq 9 > lines"),
    ] {
        let sandbox = with_lines();
        let agent = sandbox.agent("one");
        agent.turn(&[first]);
        sandbox.sh(&format!("echo mine >> {path}"));
        let edited = sandbox.read(path);
        agent.turn(&[later]);
        let said = refused(&sandbox, &["undo", "--to", "1"]);
        assert_has!(
            said,
            &format!("{path} had an edit that was not the agent's")
        );
        sandbox
            .checkrein(&["undo", "--to", "1", "--skip-conflicts"])
            .success();
        assert_eq!(sandbox.read(path), edited, "{later}");
        assert!(!sandbox.exists("newer"));
    }
}

#[test]
fn rows_that_went_with_the_agents_database_are_not_dropped_in_silence() {
    let sandbox = Sandbox::repository();
    let sql = |sql| {
        format!("python3 -c \"import sqlite3; sqlite3.connect('app.db').executescript('{sql}')\"")
    };
    let agent = sandbox.agent("one");
    agent.turn(&[&sql("create table t (a)")]);
    sandbox.sh(&sql("insert into t values (1)"));
    agent.turn(&["rm app.db"]);
    assert_has!(refused(&sandbox, &["undo", "--to", "1"]), "app.db");
}

#[test]
fn work_that_the_agent_stashed_and_fetched_itself_stays_whatever_the_person_does_next() {
    for fetch in ["git stash pop -q", "git stash apply -q"] {
        for next in [
            "echo later >> lines",
            "echo later >> draft",
            "git stash clear",
            "git stash clear; echo later >> lines",
        ] {
            let sandbox = with_lines();
            sandbox.sh("git add -A; git commit -qm lines --allow-empty; sed -i s/2/mine/ lines; echo mine > draft");
            sandbox
                .agent("one")
                .turn(&["git stash -qu", fetch, "touch made"]);
            sandbox.sh(next);
            let before = sandbox.sh("cat lines draft");
            undo(&sandbox);
            assert_eq!(sandbox.sh("cat lines draft"), before, "{fetch}; {next}");
            assert!(!sandbox.exists("made"));
        }
    }
}

#[test]
fn a_stash_or_a_branch_that_the_person_deleted_as_redundant_comes_back() {
    let stash = "echo mine > draft; git stash -qu";
    let branch = "git checkout -qb mine; echo mine > draft; git add -A; git commit -qm mine; git checkout -q main";
    for (own, call, tidy, fetch) in [
        (
            stash, "git stash apply -q", "git stash drop -q", "git stash pop -q",
        ),
        (
            branch, "git merge -q mine", "git branch -qd mine", "git checkout -q mine",
        ),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(own);
        sandbox.agent("one").turn(&[call]);
        sandbox.sh(tidy);
        assert_has!(undo(&sandbox), "is back");
        assert!(!sandbox.exists("draft"));
        sandbox.sh(fetch);
        assert_eq!(sandbox.read("draft"), "mine\n");
    }
}

#[test]
fn going_back_does_not_bring_back_work_that_was_undone_twice() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.turn(&["echo agent >> README.md"]);
    undo(&sandbox);
    sandbox.sh("echo agent >> README.md");
    sandbox.checkrein(&["undo", "--step", "1"]).success();
    agent.turn(&["touch made"]);
    sandbox.checkrein(&["undo", "--to", "1"]).success();
    assert_eq!(sandbox.sh("git status -s"), "");
}
