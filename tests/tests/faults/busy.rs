//! A project in which every hook has work to do, and the payloads that give it that work.

use checkrein_hosts::claude_code::ClaudeCode;
use checkrein_runtime::{Hook, Mode};
use checkrein_tests::{Sandbox, Value, json, repository};

pub const PLAN: &str = "### 1. Work\n- **Verification:** `test -f README.md`\n- **Status:** [ ]\n";

pub fn project() -> Sandbox {
    let sandbox = Sandbox::repository();
    let rule = json!({"name": "hello", "match": {"event": "before-tool"}, "action": "remind", "message": "Hello.", "frequency": {"key": "one"}});
    let settings = json!({
        "test-gate": {"enabled": true, "command": "test -f README.md"},
        "session-journal": {"audit": true},
        "workflow-rules": {"rules": [rule], "packs": ["gsd", "main-branch"]},
    });
    sandbox.write(".git/info/exclude", ".harness/\n.claude/\n");
    sandbox
        .write(".harness/config.json", settings.to_string())
        .write(".harness/PLAN.md", PLAN);
    sandbox.write(
        ".claude/project-checks.json",
        r#"{"command": "test -f {file}"}"#,
    );
    sandbox
        .write("src/lib.rs", "// uncommitted\n")
        .write("new.txt", "one\ntwo\n");
    sandbox
}

/// A hook, with a captured payload of an event that it is registered for.
pub struct Firing {
    pub hook: &'static Hook,
    pub event: &'static str,
    pub payload: Value,
    pub is_detached: bool,
}

pub fn firings(sandbox: &Sandbox) -> Vec<Firing> {
    let files = fs_err::read_dir(repository().join("tests/payloads")).unwrap();
    let mut names: Vec<_> = files
        .map(|file| file.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    let names = names.iter().filter_map(|name| name.strip_suffix(".json"));
    let mut payloads: Vec<_> = names.map(|name| sandbox.payload(name, json!({}))).collect();
    for command in ["rm new.txt", "git reset --hard", "test -f README.md"] {
        let input = json!({"tool_input": {"command": command}});
        payloads.extend(
            ["PreToolUse.Bash", "PostToolUse.Bash"]
                .map(|name| sandbox.payload(name, input.clone())),
        );
    }
    let tick = json!({"file_path": sandbox.path(".harness/PLAN.md"), "old_string": "[ ]", "new_string": "[x]"});
    payloads.push(sandbox.payload("PreToolUse.Edit", json!({"tool_input": tick})));
    let edit =
        json!({"file_path": sandbox.path("src/lib.rs"), "old_string": "a", "new_string": "b"});
    payloads.push(sandbox.payload("PostToolUse.Edit", json!({"tool_input": edit})));

    let mut firings = Vec::new();
    for hook in checkrein_marketplace::hooks() {
        for (at, on) in checkrein_hosts::registrations(&ClaudeCode, hook) {
            let of_event = payloads
                .iter()
                .filter(|payload| payload["hook_event_name"] == at.name);
            firings.extend(of_event.map(|payload| Firing {
                hook,
                event: at.name,
                payload: payload.clone(),
                is_detached: on.mode == Mode::Detached,
            }));
        }
    }
    firings
}

/// One of `firings`, with every hook as likely as any other.
pub fn pick<'a>(firings: &'a [Firing], rng: &mut fastrand::Rng) -> &'a Firing {
    let hooks: Vec<_> = checkrein_marketplace::hooks().collect();
    let name = rng.choice(hooks).unwrap().name;
    let own: Vec<_> = firings
        .iter()
        .filter(|firing| firing.hook.name == name)
        .collect();
    let event = rng.choice(&own).unwrap().event;
    rng.choice(
        own.into_iter()
            .filter(|firing| firing.event == event)
            .collect::<Vec<_>>(),
    )
    .unwrap()
}
