//! Files as evidence.

use checkrein_tests::{assert_has, json};

use crate::agent::{Agent, TRACKER, refusal, task};

fn needing(entries: &str) -> Agent {
    Agent::new().with_plan(&task(1, "Look", &format!("**Evidence:** {entries}")))
}

#[test]
fn each_entry_must_be_read_and_no_namesake_will_do() {
    let agent = needing("src/api/client.py, `x_test.go` logs/* — the proof");
    let files = ["src/api/client.py", "x_test.go", "logs/a", "logs/b"];
    for other in [
        "other/client.py", "other/src/api/client.py", "other/logs/a", "README.md",
    ] {
        agent.write(other, "text\n");
        agent.read_whole(other);
    }
    assert_has!(
        refusal(agent.tick()),
        "logs/* must be read, but there is no such file"
    );
    for file in files {
        agent.write(file, "text\n");
    }
    for file in files {
        assert_has!(
            refusal(agent.tick()),
            format!("Read all of {}", agent.path(file).display())
        );
        agent.read_whole(file);
    }
    agent.tick().assert_silent();
}

#[test]
fn parts_count_once_they_make_the_whole() {
    let agent = needing("log");
    agent.write("log", "line\n".repeat(30));
    agent.read_lines("log", 1, 1);
    agent.read_lines("log", 12, 19);
    let unchanged = json!({"tool_input": {"file_path": agent.path("log")}, "tool_response": {"type": "file_unchanged"}});
    agent.hook(TRACKER, "PostToolUse.Read", unchanged);
    assert_has!(refusal(agent.tick()), "only part");
    agent.read_lines("log", 2, 10);
    agent.tick().assert_silent();
}

#[test]
fn a_read_lasts_until_that_file_changes_and_for_that_session() {
    let agent = needing("README.md");
    for payload in ["PreToolUse.Read", "PostToolUseFailure.Read"] {
        agent.hook(
            TRACKER,
            payload,
            json!({"tool_input": {"file_path": agent.path("README.md")}}),
        );
        refusal(agent.tick());
    }
    agent.read_whole("README.md");
    agent.write("src/main.txt", "two");
    agent.tick().assert_silent();
    agent.session.set("another");
    refusal(agent.tick());
    agent.session.set("session");
    agent.write("README.md", "README\n");
    assert_has!(refusal(agent.tick()), "changed since you read it");
}

#[test]
fn pictures_folders_and_odd_names_are_entries_too() {
    let agent = needing("`shots/my page.png`, app/[id]/page.tsx, docs/, src/main.txt:1");
    agent
        .write("shots/my page.png", b"\x89PNG\xff\n\n")
        .write("app/[id]/page.tsx", "")
        .write("docs/a/b.md", "b");
    ["app/[id]/page.tsx", "docs/a/b.md", "src/main.txt"]
        .iter()
        .for_each(|file| agent.read_whole(file));
    refusal(agent.tick());
    let picture = json!({"tool_input": {"file_path": agent.path("shots/my page.png")}, "tool_response": {"type": "image"}});
    agent.hook(TRACKER, "PostToolUse.Read", picture);
    agent.tick().assert_silent();
}

#[test]
fn parallel_reads_are_all_recorded() {
    let agent = needing("logs/*.txt");
    let sandbox: &checkrein_tests::Sandbox = &agent;
    std::thread::scope(|scope| {
        for number in 0..16 {
            let file = sandbox.path(format!("logs/{number}.txt"));
            sandbox.write(&file, "line\n");
            scope.spawn(move || {
                sandbox
                    .fire(
                        TRACKER,
                        "PostToolUse.Read",
                        json!({"tool_input": {"file_path": file}}),
                    )
                    .assert_silent()
            });
        }
    });
    agent.tick().assert_silent();
}

#[test]
fn a_task_with_a_command_and_a_file_needs_both() {
    let agent = needing("README.md\n- **Verification:** `./check`");
    agent.read_whole("README.md");
    assert_has!(refusal(agent.tick()), "Run `./check`");
    agent.bash("./check");
    agent.tick().assert_silent();
}
