//! read-advisor.

use std::time::Duration;

use checkrein_tests::{Ran, Sandbox, Value, assert_has, json};

use crate::configure;

const HOOK: &str = "read-advisor";
const OUTPUT: &str = "tasks/b1.output";

fn poll(sandbox: &Sandbox, input: Value) -> Ran {
    sandbox.fire(HOOK, "PreToolUse.Read", json!({"tool_input": input}))
}

fn stated_wait(refusal: &Ran) -> u64 {
    let reason = refusal.reason();
    let seconds = reason
        .split("Wait ")
        .nth(1)
        .and_then(|rest| rest.split(' ').next());
    seconds.expect(&reason).parse().unwrap()
}

#[test]
fn only_a_repeated_read_of_unchanged_output_is_slowed() {
    let sandbox = Sandbox::repository();
    configure(&sandbox, HOOK, json!({"cooldownSeconds": 10_000}));
    sandbox.write(OUTPUT, "building\n");
    let again = || poll(&sandbox, json!({"file_path": OUTPUT}));
    again().assert_silent();
    let refusal = again();
    assert_eq!(refusal.decision(), "deny");
    assert!(stated_wait(&refusal) <= 10_000 && stated_wait(&again()) > 10_000);
    poll(&sandbox, json!({"file_path": OUTPUT, "offset": 100})).assert_silent();
    sandbox.write(OUTPUT, "building\ndone\n");
    again().assert_silent();
    for file in [
        "README.md", "README.md", "tasks/none.output", "tasks/none.output",
    ] {
        poll(&sandbox, json!({"file_path": file})).assert_silent();
    }
}

#[test]
fn a_read_after_the_stated_wait_passes() {
    let sandbox = Sandbox::repository();
    configure(&sandbox, HOOK, json!({"cooldownSeconds": 2}));
    sandbox.write(OUTPUT, "");
    let again = || poll(&sandbox, json!({"file_path": OUTPUT}));
    let refusal = (0..50)
        .map(|_| again())
        .find(|ran| ran.decision() == "deny");
    std::thread::sleep(Duration::from_secs(stated_wait(&refusal.unwrap())));
    again().assert_silent();
}

fn with_long_file() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write(
        "long.txt",
        (1..=100).map(|n| format!("<{n}>\r\n")).collect::<String>(),
    );
    sandbox
}

fn read(sandbox: &Sandbox, first: u64, count: u64) {
    let total = sandbox.read("long.txt").split('\n').count();
    let file = json!({"startLine": first, "numLines": count, "totalLines": total});
    let call = json!({"tool_input": {"file_path": "long.txt"}, "tool_response": {"file": file}});
    sandbox.fire(HOOK, "PostToolUse.Read", call).assert_silent();
}

fn edit(sandbox: &Sandbox, old: &str, new: &str) -> String {
    let input = json!({"file_path": "long.txt", "old_string": old, "new_string": new});
    let call = json!({"tool_input": input, "tool_use_id": old});
    let before = sandbox.fire(HOOK, "PreToolUse.Edit", call.clone());
    assert_eq!(before.decision(), "");
    let content = sandbox.read("long.txt").replace("\r\n", "\n");
    sandbox.write("long.txt", content.replacen(old, new, 1));
    sandbox.fire(HOOK, "PostToolUse.Edit", call).assert_silent();
    before.for_model()
}

#[test]
fn an_edit_outside_the_lines_read_is_noted_once() {
    let sandbox = with_long_file();
    read(&sandbox, 10, 5);
    read(&sandbox, 15, 6);
    assert_eq!(edit(&sandbox, "<14>\n<15>\n", "a\nb\n"), "");
    assert_eq!(edit(&sandbox, "<20>\n", "c\n"), "");
    assert_has!(
        edit(&sandbox, "<21>", "d"),
        "at line 21, but of its 100 lines you have read only lines 10-20."
    );
    assert_eq!(edit(&sandbox, "<90>", "e"), "");
}

#[test]
fn a_full_read_before_or_after_or_no_read_at_all_means_no_note() {
    for reads in [&[(10, 5), (1, 101)][..], &[(1, 101), (10, 5)], &[]] {
        let sandbox = with_long_file();
        reads
            .iter()
            .for_each(|&(first, count)| read(&sandbox, first, count));
        assert_eq!(edit(&sandbox, "<90>", "x"), "");
    }
    let sandbox = Sandbox::repository();
    sandbox.write("long.txt", "only\n");
    read(&sandbox, 1, 1);
    assert_eq!(edit(&sandbox, "only", "x"), "");
}

#[test]
fn ranges_follow_lines_that_move() {
    let sandbox = with_long_file();
    read(&sandbox, 1, 5);
    read(&sandbox, 50, 5);
    assert_eq!(edit(&sandbox, "<2>\n", &"new\n".repeat(21)), "");
    assert_eq!(
        edit(&sandbox, "<5>", "x") + &edit(&sandbox, "<54>", "y"),
        ""
    );
    sandbox.write(
        "long.txt",
        "formatter\n".repeat(3) + &sandbox.read("long.txt"),
    );
    assert_eq!(edit(&sandbox, "<53>", "z"), "");
    assert_has!(edit(&sandbox, "<30>", "w"), "lines 1-25, 70-74");
}

#[test]
fn it_is_not_registered_on_shell_calls() {
    let manifest =
        checkrein_tests::repository().join("plugins/developer-workflows/hooks/hooks.json");
    let manifest: Value = serde_json::from_slice(&fs_err::read(manifest).unwrap()).unwrap();
    for event in ["PreToolUse", "PostToolUse", "PostToolUseFailure"] {
        let awaited = manifest["hooks"][event]
            .as_array()
            .unwrap()
            .iter()
            .filter(|group| {
                group["matcher"]
                    .as_str()
                    .is_none_or(|matcher| matcher.contains("Bash"))
                    && group["hooks"][0]["async"] != true
            });
        let names: Vec<_> = awaited.map(|group| &group["hooks"][0]["args"][0]).collect();
        assert_eq!(names, ["workflow-rules"], "{event}");
    }
}
