//! The store is private, bounded and small, and forgets on request.

use checkrein_tests::{Sandbox, assert_has, eventually, json};

use crate::{refused, settings, store_has, undo, upkeep};

fn kilobytes(sandbox: &Sandbox) -> u64 {
    // With `.git` counted first, what is only linked from there is not counted again.
    let sizes = sandbox.sh("du -sk .git ~/.local/state/checkrein/timeline | tail -1 | cut -f1");
    sizes.parse().unwrap()
}

#[test]
fn appends_cost_what_was_appended_and_committed_files_nothing() {
    let sandbox = Sandbox::repository();
    sandbox.sh("for n in $(seq 60); do head -c 100000 /dev/urandom > $n.bin; done; git add -A; git commit -qm data
        head -c 8000000 /dev/urandom > growing.csv");
    sandbox.agent("one").turn(&["echo more >> growing.csv"; 10]);
    // On a busy machine, the first copy is left to it.
    upkeep(&sandbox);
    assert!(kilobytes(&sandbox) < 10_000, "{} KB", kilobytes(&sandbox));
    assert_eq!(
        sandbox.sh("stat -c %a ~/.local/state/checkrein/timeline/*/"),
        "700"
    );
    assert_has!(sandbox.checkrein(&["status"]).stdout, "Timeline  step 10, ");
}

#[test]
fn the_oldest_steps_make_room_and_the_last_turn_can_still_be_undone() {
    let sandbox = Sandbox::repository();
    settings(&sandbox, r#"{"maxMegabytes": 8}"#);
    let mut before = String::new();
    for _ in 0..20 {
        before = sandbox.state();
        sandbox
            .agent("one")
            .turn(&["head -c 900000 /dev/urandom > data.bin"]);
        upkeep(&sandbox);
        assert!(kilobytes(&sandbox) <= 8 << 10, "{} KB", kilobytes(&sandbox));
    }
    assert!(sandbox.timeline()[0]["step"].as_u64() > Some(10));
    undo(&sandbox);
    assert_eq!(sandbox.state(), before);
}

#[test]
fn what_a_look_has_no_time_for_is_copied_in_the_background() {
    let sandbox = Sandbox::repository();
    sandbox.sh("truncate -s 100M data.bin; echo precious >> data.bin");
    let agent = sandbox.agent("one");
    agent.prompt("go").assert_silent();
    eventually("the copy is taken", || store_has(&sandbox, "precious"));
    agent.run("sh -c 'rm data.*'").stop();
    undo(&sandbox);
    assert_eq!(sandbox.sh("tail -c 9 data.bin"), "precious");
}

#[test]
fn a_committed_file_outlives_a_rewritten_history_and_the_upkeep() {
    let sandbox = Sandbox::repository();
    settings(&sandbox, r#"{"maxMegabytes": 1}"#);
    sandbox
        .sh("for n in $(seq 60); do echo file $n > $n.txt; done; git add -A; git commit -qm many");
    sandbox.agent("one").turn(&["ls"]);
    sandbox.sh("rm -rf .git; git init -q; head -c 240000 /dev/urandom | tee a > b; for n in c d e; do head -c 240000 /dev/urandom > $n; done");
    sandbox.agent("one").turn(&["rm 7.txt"]);
    upkeep(&sandbox);
    undo(&sandbox);
    assert_eq!(sandbox.read("7.txt"), "file 7\n");
}

#[test]
fn a_forgotten_file_leaves_no_trace_and_the_rest_is_still_held() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".env", "first-secret")
        .write("../next", "second-secret");
    sandbox
        .agent("one")
        .turn(&["cp $(ls -d ../nex*) .env; cp .env copy; echo agent > README.md"]);
    assert!(store_has(&sandbox, "first-secret") && store_has(&sandbox, "second-secret"));
    assert_has!(
        sandbox.checkrein(&["forget", ".env"]).success().stdout,
        "Erased 2 versions of .env"
    );
    sandbox.sh("touch .env copy");
    sandbox.agent("one").turn(&["ls"]);
    assert!(!store_has(&sandbox, "first-secret") && !store_has(&sandbox, "second-secret"));
    assert_has!(refused(&sandbox, &["undo"]), ".env has no copy");
    sandbox.checkrein(&["restore", "1", "README.md"]).success();
    assert_eq!(sandbox.read("README.md"), "readme\n");

    sandbox.checkrein(&["forget"]).success();
    assert_eq!(
        sandbox.sh("find ~/.local/state/checkrein/timeline -mindepth 2"),
        ""
    );
    sandbox.sh("git fsck");
}

#[test]
fn an_excluded_path_is_never_copied_but_a_clone_cannot_exclude_one() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        ".harness/config.json",
        r#"{"timeline": {"exclude": ["src"]}}"#,
    );
    sandbox.commit_as_cloned();
    settings(&sandbox, r#"{"exclude": ["private/"]}"#);
    sandbox.write("private/diary", "never-copied");
    let agent = sandbox.agent("one");
    agent.prompt("go");
    agent
        .write("private/diary", "nor-this")
        .run("rm -r private/diary src")
        .stop();
    assert!(!store_has(&sandbox, "never-copied") && !store_has(&sandbox, "nor-this"));
    assert_eq!(sandbox.timeline()[0]["files"], json!(["src/main.txt"]));
}

#[test]
fn a_damaged_timeline_is_reported_set_aside_and_started_anew() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["touch a"]);
    // On a disk that is nearly full, an upkeep follows every turn.
    sandbox.sh(
        "cd ~/.local/state/checkrein/timeline/*/; head -c 9000 /dev/urandom > junk
        flock ../upkeep.lock sh -c 'rm timeline.sqlite*; mv junk timeline.sqlite'",
    );
    // Nobody reads what the upkeep prints, so it leaves the news to a hook.
    sandbox.checkrein(&["upkeep", sandbox.project.to_str().unwrap()]);
    let ran = sandbox.fire("timeline", "UserPromptSubmit", json!({}));
    assert_has!(ran.for_user(), "the timeline was damaged");
    sandbox.agent("one").turn(&["touch b"]);
    undo(&sandbox);
    assert!(sandbox.exists("a") && !sandbox.exists("b"));
}

#[test]
fn a_read_only_call_and_a_rehearsal_store_nothing() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").run("git status | head");
    let payload = sandbox.payload("UserPromptSubmit", json!({})).to_string();
    let mut hook = sandbox.hook_command("timeline", "UserPromptSubmit");
    checkrein_tests::Ran::of(hook.env("CHECKREIN_REHEARSAL", "1"), payload.as_bytes())
        .assert_silent();
    assert!(!sandbox.home.join(".local/state").exists());
}
