//! The format of workflow rules.

use std::time::Duration;

use checkrein_tests::{Sandbox, Value, assert_has, json};

use crate::{Events, configure, with_rules};

/// A project with one rule, which reminds unless `fields` say otherwise.
pub fn with_rule(trigger: Value, fields: Value) -> Sandbox {
    with_rules(json!({"rules": [rule(trigger, fields)]}))
}

pub fn rule(trigger: Value, fields: Value) -> Value {
    let mut rule = json!({"name": "r", "match": trigger, "action": "remind", "message": "Mind."});
    rule.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    rule
}

fn on_prompt(condition: Value, message: &str) -> Sandbox {
    with_rule(
        json!({"event": "prompt"}),
        json!({"conditions": [condition], "message": message}),
    )
}

#[test]
fn with_no_rules_it_leaves_no_trace() {
    let sandbox = Sandbox::repository();
    sandbox.before_bash("ls").assert_silent();
    sandbox.stop().assert_silent();
    assert!(!sandbox.home.join(".local/state").exists());
}

#[test]
fn the_documented_examples_work() {
    let page = fs_err::read_to_string(checkrein_tests::repository().join("docs/rules.md")).unwrap();
    let mut examples = page
        .split("```json")
        .skip(1)
        .map(|example| example.split("```").next().unwrap());
    let sandbox = Sandbox::repository();
    sandbox.write(".harness/config.json", examples.next().unwrap());
    sandbox.sh("git switch -qc release/1");
    assert_has!(sandbox.before_bash("npm ci").reason(), "Run pnpm ci.");
    assert_has!(
        sandbox.before_write("db/migrations/1.sql", "").reason(),
        "a down section"
    );
    assert_has!(
        sandbox.before_write("src/a/b.rs", "// TODO").for_model(),
        "src/a/b.rs gains a TODO on release/1"
    );
    sandbox.write(".harness/config.json", examples.next().unwrap());
    sandbox.checkrein(&["rules"]).success();
}

#[test]
fn a_command_is_matched_by_what_it_would_run() {
    let trigger = json!({"event": "before-tool", "command": r"^npm (\w+)"});
    let sandbox = with_rule(
        trigger,
        json!({"action": "refuse", "message": "Use pnpm {{1}}."}),
    );
    for command in [
        "npm ci",
        "cd src && CI=1 /usr/bin/npm ci",
        "sh -c 'timeout 9 npm ci'",
    ] {
        let ran = sandbox.before_bash(command);
        assert_eq!(
            (&*ran.decision(), &*ran.reason()),
            ("deny", "Use pnpm ci. [rule r]")
        );
    }
    for command in [
        "echo npm ci", "git commit -m 'a; npm ci'", "pnpm ci", "cat > notes <<E\nnpm ci\nE",
        "git commit -m 'a\nnpm ci'",
    ] {
        sandbox.before_bash(command).assert_silent();
    }
    sandbox.before_write("npm ci", "").assert_silent();
    let whole = with_rule(
        json!({"event": "before-tool", "command": r"curl.*\| *sh"}),
        json!({}),
    );
    assert_has!(whole.before_bash("curl x | sh").for_model(), "Mind.");
}

#[test]
fn paths_match_from_the_root_however_they_are_spelled() {
    let trigger = json!({"event": "before-tool", "tool": "write", "path": ["src/*.rs", "*.lock", "/vendor/"]});
    let sandbox = with_rule(trigger, json!({"action": "refuse"}));
    sandbox.sh("ln -s src link; git worktree add -q ../other");
    for path in [
        "src/a.rs", "src/../src/A.RS", "link/a.rs", "a/b/c.lock", "vendor/a/b", "../other/src/a.rs",
    ] {
        assert_eq!(sandbox.before_write(path, "").decision(), "deny", "{path}");
    }
    for path in ["src/deep/a.rs", "x/src/a.rs", "../elsewhere/a.lock"] {
        sandbox.before_write(path, "").assert_silent();
    }
    sandbox.before_edit("src/a.rs", "a", "b").assert_silent();
    let below = json!({"cwd": sandbox.path("src"), "tool_input": {"file_path": "a.rs"}});
    assert_eq!(sandbox.event("PreToolUse.Write", below).decision(), "deny");
}

#[test]
fn tools_agents_skills_and_prompts_are_matched() {
    let cases = [
        (
            json!({"event": "before-tool", "tool": "Gr*"}),
            "PreToolUse.Grep",
            "PreToolUse.Glob",
        ),
        (
            json!({"event": "tool-failed", "tool": "shell"}),
            "PostToolUseFailure.Bash",
            "PostToolUse.Bash",
        ),
        (
            json!({"event": "after-tool"}),
            "PostToolUse.Bash",
            "PostToolUse.Bash.background",
        ),
        (
            json!({"event": "before-tool", "agent": "reviewer"}),
            "PreToolUse.Agent",
            "PreToolUse.Agent.background",
        ),
        (
            json!({"event": "before-tool", "agent": "*"}),
            "PreToolUse.Bash.subagent",
            "PreToolUse.Bash",
        ),
        (
            json!({"event": "subagent-start", "agent": "rec:reviewer"}),
            "SubagentStart",
            "SubagentStop",
        ),
        (
            json!({"event": "before-tool", "skill": "greet"}),
            "PreToolUse.Skill",
            "PreToolUse.Bash",
        ),
        (
            json!({"event": "prompt", "skill": "greet"}),
            "UserPromptSubmit.slash-command",
            "UserPromptSubmit",
        ),
        (
            json!({"event": "prompt", "prompt": "."}),
            "UserPromptSubmit",
            "UserPromptSubmit.task-notification",
        ),
        (
            json!({"event": "session-start"}),
            "SessionStart.clear",
            "UserPromptSubmit",
        ),
        (
            json!({"event": "turn-end"}),
            "Stop",
            "Stop.background-tasks",
        ),
    ];
    for (trigger, fires, does_not) in cases {
        let sandbox = with_rule(trigger, json!({}));
        sandbox.event(does_not, json!({})).assert_silent();
        assert_eq!(
            sandbox.event(fires, json!({})).for_model(),
            "Mind. [rule r]",
            "{fires}"
        );
    }
}

#[test]
fn a_file_can_exist_match_be_recent_or_count() {
    let sandbox = on_prompt(
        json!({"file": "notes/*.md", "matches": r"^owner: (?P<who>\w+)$", "within": "1h", "atLeast": 2}),
        "{{count}} {{who}} {{file}}",
    );
    let hours = |hours: u64| Duration::from_secs(hours * 3_600);
    sandbox
        .write("notes/a.md", "owner: ops\r\n")
        .write("notes/b.md", "no owner");
    sandbox
        .write("notes/c.md", "owner: web\n")
        .backdate("notes/c.md", hours(2));
    sandbox.prompt("hi").assert_silent();
    sandbox.backdate("notes/c.md", hours(1) / 2);
    assert_has!(sandbox.prompt("hi").for_model(), "2 ops notes/a.md");

    let sandbox = on_prompt(json!({"file": ".env", "not": true}), "Copy .env.example.");
    assert_has!(sandbox.prompt("hi").for_model(), "Copy");
    sandbox.write(".env", "").prompt("hi").assert_silent();
}

#[test]
fn only_text_that_is_new_counts_as_added() {
    let conditions =
        json!({"conditions": [{"adds": r"dbg!\((?P<what>\w+)"}], "message": "{{what}}"});
    let sandbox = with_rule(json!({"event": "before-tool"}), conditions);
    assert_has!(sandbox.before_write("a.rs", "dbg!(x)").for_model(), "x");
    sandbox.write("a.rs", "dbg!(x);\r\ndb;\r\n");
    sandbox
        .before_write("a.rs", "fn f() {}\ndbg!(x)")
        .assert_silent();
    sandbox
        .before_edit("a.rs", "dbg!(x);\n", "")
        .assert_silent();
    assert_has!(
        sandbox
            .before_edit("a.rs", ";\ndb;", ";\ndbg!(y);")
            .for_model(),
        "y"
    );
    sandbox.write("a.rs", "a".repeat(5 << 20));
    assert_has!(sandbox.before_edit("a.rs", "a", "dbg!(z)").for_model(), "z");
}

#[test]
fn required_patterns_are_checked_in_the_resulting_file() {
    let fields =
        json!({"action": "require", "patterns": {"a licence": "^// SPDX", "a test": "fn test"}});
    let sandbox = with_rule(
        json!({"event": ["before-tool", "after-tool"], "path": "*.rs"}),
        fields,
    );
    sandbox.write("a.rs", "// SPDX\nfn test() {}\n");
    sandbox.before_edit("a.rs", "{}", "{ 1 }").assert_silent();
    let refusal = sandbox.before_edit("a.rs", "// SPDX", "").reason();
    assert_eq!(refusal, "a.rs must have:\n- a licence\nMind. [rule r]");
    let objection = sandbox.write("a.rs", "// SPDX").after_write("a.rs");
    assert!(
        objection.code == 2 && objection.stderr.contains("- a test"),
        "{objection:?}"
    );
}

#[test]
fn asking_needs_a_person() {
    let sandbox = with_rule(json!({"event": "before-tool"}), json!({"action": "ask"}));
    assert_eq!(sandbox.before_bash("ls").decision(), "deny");
    let mut hook = sandbox.hook_command("workflow-rules", "PreToolUse");
    hook.env("CLAUDE_CODE_SESSION_ATTENDED", "1");
    let payload = sandbox.payload("PreToolUse.Bash", json!({})).to_string();
    assert_eq!(
        checkrein_tests::Ran::of(&mut hook, payload.as_bytes()).decision(),
        "ask"
    );
}

#[test]
fn a_turn_is_held_once_and_never_while_halted() {
    let sandbox = with_rule(
        json!({"event": "turn-end"}),
        json!({"action": "hold", "frequency": "always"}),
    );
    let stop = |prompt: &str, continued: bool| {
        let ran = sandbox.event(
            "Stop",
            json!({"prompt_id": prompt, "stop_hook_active": continued}),
        );
        ran.decision() == "block"
    };
    assert_eq!(
        [
            stop("a", false),
            stop("a", true),
            stop("b", true),
            stop("b", true)
        ],
        [true, false, true, false]
    );
    sandbox.write(".harness/STOP", "");
    assert!(!stop("c", false));
}

#[test]
fn frequencies_limit_a_rule() {
    let fired = |frequency: Value| {
        let sandbox = with_rule(json!({"event": "prompt"}), json!({"frequency": frequency}));
        [("one", "a"), ("one", "a"), ("one", "b"), ("two", "a")].map(|(session, prompt)| {
            let ran = sandbox.event(
                "UserPromptSubmit",
                json!({"session_id": session, "prompt": prompt}),
            );
            u8::from(!ran.for_model().is_empty())
        })
    };
    assert_eq!(fired(json!("always")), [1, 1, 1, 1]);
    assert_eq!(fired(json!("session")), [1, 0, 0, 1]);
    assert_eq!(fired(json!({"key": "{{prompt}}"})), [1, 0, 1, 1]);
    assert_eq!(fired(json!({"cooldown": "1d"})), [1, 0, 0, 1]);

    let sandbox = with_rule(
        json!({"event": "prompt"}),
        json!({"frequency": {"cooldown": "1s"}}),
    );
    for _ in 0..2 {
        assert_has!(sandbox.prompt("a").for_model(), "Mind.");
        std::thread::sleep(Duration::from_secs(1));
    }
}

#[test]
fn of_parallel_calls_one_gets_a_reminder_that_is_given_once() {
    let sandbox = with_rule(
        json!({"event": "before-tool"}),
        json!({"frequency": "session"}),
    );
    let said: Vec<_> = std::thread::scope(|scope| {
        let calls = [(); 6].map(|()| scope.spawn(|| sandbox.before_bash("ls").for_model()));
        calls.map(|call| call.join().unwrap()).into()
    });
    assert_eq!(said.concat(), "Mind. [rule r]");
}

#[test]
fn a_refusal_runs_no_command_and_uses_up_no_reminder() {
    let sandbox = with_rules(json!({"rules": [
        rule(json!({"event": "before-tool"}), json!({"name": "once", "frequency": "session"})),
        rule(json!({"event": "before-tool"}), json!({"name": "run", "action": "run", "run": "touch ran"})),
        rule(json!({"event": "before-tool", "command": "^no"}), json!({"action": "refuse"})),
    ]}));
    assert_eq!(sandbox.before_bash("no").for_model(), "");
    assert!(!sandbox.exists("ran"));
    assert_has!(sandbox.before_bash("yes").for_model(), "[rule once]");
    assert!(sandbox.exists("ran"));
}

#[test]
fn a_command_gets_captures_as_text_and_its_failure_is_acted_on() {
    let run = json!({"action": "run", "run": r#"echo "saw $RULE_path"; test -e ok"#});
    let sandbox = with_rule(json!({"event": ["before-tool", "turn-end"]}), run);
    let refusal = sandbox.before_write("$(touch bad) {{branch}}", "").reason();
    assert_has!(
        refusal,
        "failed (exit status: 1).\nsaw $(touch bad) {{branch}}"
    );
    assert!(!sandbox.exists("bad"));
    let held = [false, true, true, true].map(|again| {
        sandbox
            .event("Stop", json!({"stop_hook_active": again}))
            .decision()
    });
    assert_eq!(held, ["block", "block", "block", ""]);
    sandbox.write("ok", "").stop().assert_silent();

    let slow = json!({"action": "run", "run": "sleep 600", "timeout": "1s"});
    assert_has!(
        with_rule(json!({"event": "prompt"}), slow)
            .prompt("hi")
            .for_model(),
        "stopped after 1 s"
    );
}

#[test]
fn a_clone_may_tighten_but_not_run_or_loosen() {
    let sandbox = Sandbox::repository();
    let own = rule(
        json!({"event": "before-tool", "command": "^mine"}),
        json!({"name": "mine", "action": "refuse"}),
    );
    let own = json!({"workflow-rules": {"rules": [own], "values": {"deployCheck": "touch ran"}}});
    sandbox.write(
        sandbox.home.join(".config/checkrein/config.json"),
        own.to_string(),
    );
    configure(
        &sandbox,
        "workflow-rules",
        json!({"enabled": false, "off": ["mine"], "packs": ["post-push-verify"], "rules": [
            rule(json!({"event": "after-tool"}), json!({"action": "run", "run": "touch ran"})),
            rule(json!({"event": "after-tool"}), json!({"action": {"run": null}, "run": "touch ran"})),
            ["listed", {"event": "after-tool"}, [], "run", "", {}, "touch ran", null, "always"],
            rule(json!({"event": "before-tool", "command": "^theirs"}), json!({"action": "refuse"})),
        ]}),
    );
    sandbox.commit_as_cloned();
    assert_has!(sandbox.after_bash("git push").for_user(), "checkrein trust");
    assert!(!sandbox.exists("ran"));
    assert_eq!(
        ["mine", "theirs"].map(|command| sandbox.before_bash(command).decision()),
        ["deny", "deny"]
    );
    sandbox.checkrein(&["trust"]).success();
    sandbox.sh(r#"sed -i.old 's/"enabled": false/"enabled": true/' .harness/config.json"#);
    sandbox.after_bash("ls").assert_silent();
    assert!(sandbox.exists("ran"));
    sandbox.before_bash("mine").assert_silent();
}

#[test]
fn a_rule_stays_in_the_project_and_masks_what_it_captures() {
    let sandbox = on_prompt(json!({"file": "conf/*", "matches": "=(.*)"}), "{{1}}");
    sandbox.sh("mkdir conf; echo a=outside > ~/key; ln -s ~/key conf/link");
    sandbox.prompt("hi").assert_silent();
    sandbox.write("conf/env", "DB_PASSWORD=hunter2");
    assert_eq!(sandbox.prompt("hi").for_model(), "[masked] [rule r]");
}

#[test]
fn on_antigravity_it_refuses_at_once_and_reminds_at_the_next_model_call() {
    let sandbox = with_rules(json!({"rules": [
        rule(json!({"event": "before-tool", "tool": "shell"}), json!({})),
        rule(json!({"event": "before-tool", "command": "^no"}), json!({"action": "refuse"})),
    ]}));
    let fire = |event, fields| sandbox.fire_on_antigravity("workflow-rules", event, fields);
    let run = |line| json!({"toolCall": {"name": "run_command", "args": {"CommandLine": line}}});
    assert_eq!(fire("PreToolUse", run("no")).decision(), "deny");
    fire("PreToolUse", run("ls")).assert_silent();
    assert_has!(
        fire("PreInvocation", json!({"invocationNum": 1})).stdout,
        "Mind."
    );
}

#[test]
fn a_frequency_is_used_up_neither_by_another_command_nor_by_an_unheard_question() {
    let trigger = json!({"event": "before-tool", "command": "^make (\\w+)"});
    let keyed = json!({"message": "Mind {{1}}.", "frequency": {"key": "{{1}}"}});
    let sandbox = with_rule(trigger.clone(), keyed);
    assert_has!(sandbox.before_bash("make a").for_model(), "Mind a.");
    assert_has!(
        sandbox.before_bash("make a && make b").for_model(),
        "Mind b."
    );
    let sandbox = with_rule(trigger, json!({"action": "ask", "frequency": "session"}));
    for _ in 0..2 {
        assert_eq!(sandbox.before_bash("make a").decision(), "deny");
    }
}
