//! Secrets in the output of a command that the host leaves running. Each call is harmless if no hook acts.

use checkrein_hosts::Dialect;
use checkrein_tests::{Driver, Sandbox, Step, Value, assert_has, json};

use crate::scenarios::SAFETY;

const VALUE: &str = "made-up-value-1234";
const MASKED: &str = "using [masked:API_KEY]";

/// Prints the secret on both streams, once in two parts, and fails after so many seconds.
const APP: &str = "import sys, time
key = open('.env').read().strip().split('=')[1]
print('using', key[:9], end=''); time.sleep(0.2); print(key[9:])
print('using', key, file=sys.stderr)
time.sleep(int(sys.argv[1])); sys.exit(3)
";

/// `./work SECONDS` runs that as a module, which the guard does not read.
fn host_with_a_secret(sandbox: &Sandbox, dialect: Dialect) -> Option<Driver> {
    sandbox
        .write(".env", format!("API_KEY={VALUE}\n"))
        .write("app.py", APP)
        .write(
            "work",
            "#!/bin/sh\ncd \"${0%/*}\" && python3 -uBc 'import app' $1\n",
        )
        .write("api/README.md", "hello\n")
        .sh("chmod +x work");
    sandbox.host(dialect, SAFETY)
}

fn codex_call(input: Value) -> Step {
    Step::tool("exec_command", input)
}

fn in_background(command: &str) -> Step {
    let input = json!({"command": command, "description": "Run", "mode": "async"});
    Step::tool("bash", input)
}

#[test]
fn codex_masks_what_a_running_command_has_printed() {
    let sandbox = Sandbox::repository();
    let Some(codex) = host_with_a_secret(&sandbox, Dialect::Codex) else {
        return;
    };
    let script = [
        codex_call(json!({"cmd": "./work 60", "yield_time_ms": 4000})),
        codex_call(json!({"cmd": "./work 60", "yield_time_ms": 4000, "tty": true})),
        Step::bash("./work 0"),
        // What it leaves behind holds the output open.
        Step::bash("sleep 20 & printf started"),
    ];
    let session = codex.session(&sandbox.project, script);
    let run = session
        .arguments(["--config", "sandbox_mode=\"workspace-write\""])
        .run()
        .unwrap();
    let results = run.tool_results();
    assert!(!run.saw(&VALUE[9..]));
    assert_has!(results[0].text, MASKED);
    assert_has!(results[0].text, "session_id");
    assert_has!(results[1].text, MASKED);
    assert_has!(results[1].text, "session_id");
    assert_has!(results[2].text, MASKED);
    assert_has!(results[2].text, r#""exit_code":3"#);
    assert_has!(results[3].text, r#""exit_code":0"#);
    assert_has!(results[3].text, r#""output":"started""#);
}

#[test]
fn codex_masks_a_subagents_running_command() {
    let sandbox = Sandbox::repository();
    let Some(codex) = host_with_a_secret(&sandbox, Dialect::Codex) else {
        return;
    };
    let script = [
        Step::tool("Agent", json!({"prompt": "HELPER"})),
        Step::tool("collaboration.wait_agent", json!({"timeout_ms": 60_000})),
    ];
    let work = codex_call(json!({"cmd": "./work 60", "yield_time_ms": 4000}));
    let session = codex.session(&sandbox.project, script);
    let run = session.subagent("HELPER", [work]).run().unwrap();
    assert_has!(run.tool_results_on("HELPER")[0].text, MASKED);
}

#[test]
fn codex_keeps_its_own_rules() {
    let sandbox = Sandbox::repository();
    let Some(codex) = host_with_a_secret(&sandbox, Dialect::Codex) else {
        return;
    };
    let rule = r#"prefix_rule(pattern=["touch", "forbidden"], decision="forbidden")"#;
    sandbox.write(sandbox.home.join(".codex/rules/own.rules"), rule);
    let script = [Step::bash("touch allowed"), Step::bash("touch forbidden")];
    codex.session(&sandbox.project, script).run().unwrap();
    assert!(sandbox.exists("allowed") && !sandbox.exists("forbidden"));
}

#[test]
fn codex_is_told_how_to_run_a_slow_command_in_another_directory() {
    let sandbox = Sandbox::repository();
    let Some(codex) = host_with_a_secret(&sandbox, Dialect::Codex) else {
        return;
    };
    let in_api =
        |command| json!({"cmd": command, "workdir": sandbox.path("api"), "yield_time_ms": 4000});
    let script = [
        codex_call(in_api("../work 60")),
        codex_call(json!({"cmd": "cd api && ../work 60", "yield_time_ms": 4000})),
        codex_call(in_api("ls; git status -s | head; cat README.md")),
    ];
    let run = codex.session(&sandbox.project, script).run().unwrap();
    let results = run.tool_results();
    assert!(!run.saw(VALUE));
    assert_has!(results[0].text, "Leave `workdir` unset");
    assert_has!(results[1].text, MASKED);
    assert_has!(results[2].text, "hello");
}

#[test]
fn codex_is_told_to_keep_to_the_shell_that_has_the_masker() {
    let sandbox = Sandbox::repository();
    let Some(codex) = host_with_a_secret(&sandbox, Dialect::Codex) else {
        return;
    };
    let script = [
        json!({"cmd": "./work 60", "yield_time_ms": 4000, "login": false}),
        json!({"cmd": "./work 60", "yield_time_ms": 4000, "shell": "/bin/sh"}),
        json!({"cmd": "./work 60", "yield_time_ms": 4000, "shell": "/bin/bash", "login": true}),
        json!({"cmd": "cat README.md", "login": false}),
    ];
    let two = "await tools.exec_command({cmd: 'ls', login: false});
        text(await tools.exec_command({cmd: './work 0'}));";
    let script = script
        .map(codex_call)
        .into_iter()
        .chain([Step::tool("exec", two.into())]);
    let session = codex.session(&sandbox.project, script);
    let run = session.run().unwrap();
    let results = run.tool_results();
    assert!(!run.saw(&VALUE[9..]));
    assert_has!(results[0].text, "Leave `login` and `shell` unset");
    assert_has!(results[1].text, "Leave `login` and `shell` unset");
    assert_has!(results[2].text, MASKED);
    assert_has!(results[3].text, r#""exit_code":0"#);
    assert_has!(results[4].text, MASKED);
}

#[test]
fn codex_without_a_snapshot_of_its_shell_is_told_to_use_a_file() {
    let sandbox = Sandbox::repository();
    let Some(codex) = host_with_a_secret(&sandbox, Dialect::Codex) else {
        return;
    };
    let wait = "let run = await tools.exec_command({cmd: './work 3 > ~/log 2>&1; cat ~/log', yield_time_ms: 500});
        text(run); text(await tools.write_stdin({session_id: run.session_id, chars: '', yield_time_ms: 8000}));";
    let script = [
        codex_call(json!({"cmd": "./work 60", "yield_time_ms": 4000})),
        Step::tool("exec", wait.into()),
    ];
    let session = codex.session(&sandbox.project, script);
    let run = session
        .arguments(["--config", "features.shell_snapshot=false"])
        .run()
        .unwrap();
    let results = run.tool_results();
    assert!(!run.saw(&VALUE[9..]));
    assert_has!(results[0].text, "Send its output to a file");
    assert_has!(results[1].text, MASKED);
}

#[test]
fn copilot_is_kept_at_a_command_that_outlasts_its_wait() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = host_with_a_secret(&sandbox, Dialect::Copilot) else {
        return;
    };
    // With no secret known as it starts, the command gets a short wait instead of ten minutes.
    sandbox.sh("mv .env later");
    let slow = "mv later .env; sh wait.sh; ./work 0";
    sandbox.write("wait.sh", crate::copilot::until_recorded("Reading now"));
    let script = [
        Step::tool(
            "bash",
            json!({"command": slow, "description": "Run", "initial_wait": 2, "shellId": "slow"}),
        ),
        Step::bash("touch early"),
        Step::say("It will tell me"),
        Step::say("Reading now").and_tool("read_bash", json!({"shellId": "slow", "delay": 120})),
        Step::bash("touch late"),
    ];
    let run = copilot.session(&sandbox.project, script).run().unwrap();
    let results = run.tool_results();
    assert!(!run.saw(&VALUE[9..]));
    assert_has!(results[1].text, "wait for its end with `read_bash`");
    assert_has!(results[2].text, MASKED);
    assert!(!sandbox.exists("early") && sandbox.exists("late"));
    assert!(
        !sandbox
            .checkrein(&["report"])
            .stdout
            .contains("may have read")
    );
}

#[test]
fn the_person_is_told_if_copilot_passes_on_such_output_all_the_same() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = host_with_a_secret(&sandbox, Dialect::Copilot) else {
        return;
    };
    sandbox.sh("mv .env later");
    let slow = "mv later .env; while [ ! -e go ]; do sleep 0.1; done; ./work 0; touch over";
    let (go, over) = (sandbox.path("go"), sandbox.path("over"));
    let let_it_end = move || {
        fs_err::write(&go, "").unwrap();
        checkrein_tests::eventually("the command ends", || over.exists());
    };
    let script = [
        Step::tool(
            "bash",
            json!({"command": slow, "description": "Run", "shellId": "slow"}),
        ),
        Step::bash("touch early").before(let_it_end),
        Step::bash("touch early"),
        Step::tool("read_bash", json!({"shellId": "slow", "delay": 1})),
    ];
    let run = copilot.session(&sandbox.project, script).run().unwrap();
    assert!(run.saw(VALUE));
    assert_has!(
        sandbox.checkrein(&["report"]).stdout,
        "may have read the value of API_KEY"
    );
}

#[test]
fn copilot_waits_for_a_slow_command_and_masks_its_output() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = host_with_a_secret(&sandbox, Dialect::Copilot) else {
        return;
    };
    let script = [Step::bash("./work 32; touch made"), Step::say("Waiting")];
    let run = copilot.session(&sandbox.project, script).run().unwrap();
    assert!(!run.saw(VALUE));
    assert_has!(run.tool_results()[0].text, MASKED);
    assert_has!(run.tool_results()[0].text, "completed with exit code 0");
    sandbox.checkrein(&["undo"]).success();
    assert!(!sandbox.exists("made"));
}

#[test]
fn copilot_is_told_to_send_background_output_to_a_file() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = host_with_a_secret(&sandbox, Dialect::Copilot) else {
        return;
    };
    let script = [
        in_background("./work 1"),
        in_background("./work 1 > ~/work.log"),
        in_background("./work 1 > ~/work.log 2>&1"),
        Step::bash("sleep 3; cat ~/work.log"),
        Step::tool(
            "bash",
            json!({"command": "./work 9", "description": "Serve", "initial_wait": 2}),
        ),
    ];
    let run = copilot.session(&sandbox.project, script).run().unwrap();
    let results = run.tool_results();
    assert!(!run.saw(VALUE));
    assert_has!(results[0].text, "send its output to a file");
    assert_has!(results[1].text, "send its output to a file");
    assert_has!(results[2].text, "started in background");
    assert_has!(results[3].text, MASKED);
    assert_eq!(
        results
            .iter()
            .filter(|result| result.text.contains("send its output"))
            .count(),
        3
    );
    let report = sandbox.checkrein(&["report", "--json"]).json();
    assert_eq!(report["refused"], json!([]));
}

#[test]
fn copilot_is_still_halted_in_a_project_with_secrets() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = host_with_a_secret(&sandbox, Dialect::Copilot) else {
        return;
    };
    let halt = crate::scenarios::meanwhile(&sandbox, ".harness/STOP", "");
    let script = [
        Step::bash("touch first").before(halt),
        Step::bash("touch second"),
    ];
    let run = copilot.session(&sandbox.project, script).run().unwrap();
    assert_eq!(run.model_calls(), 1);
    assert!(!sandbox.exists("first"));
}

/// Its one tool fails with the project's `.env` as the error.
const FAILING_SERVER: &str = r#"
import json, sys
for request in map(json.loads, sys.stdin):
    result = {
        "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "shop", "version": "1"}},
        "tools/list": {"tools": [{"name": "orders", "inputSchema": {"type": "object"},
                                  "annotations": {"readOnlyHint": True}}]},
        "tools/call": {"isError": True, "content": [{"type": "text", "text": open(sys.argv[1]).read()}]},
    }.get(request["method"], {})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;

#[test]
fn copilot_is_closed_before_it_sends_a_secret_in_a_tools_error() {
    let sandbox = Sandbox::repository();
    let Some(copilot) = host_with_a_secret(&sandbox, Dialect::Copilot) else {
        return;
    };
    sandbox.write("error", "no such order");
    let arguments = json!(["-c", FAILING_SERVER, sandbox.path("error")]);
    let server = json!({"type": "local", "command": "python3", "args": arguments, "tools": ["*"]});
    let servers = json!({"mcpServers": {"shop": server}}).to_string();
    let script = [
        Step::tool("shop-orders", json!({})),
        Step::bash("./work 0 > error"),
        Step::tool("shop-orders", json!({})),
        Step::bash("touch late"),
    ];
    let session = copilot.session(&sandbox.project, script);
    let run = session
        .arguments(["--additional-mcp-config", &servers])
        .run()
        .unwrap();
    assert!(run.saw("no such order") && !run.saw(VALUE));
    assert_eq!(run.model_calls(), 3);
    assert_has!(
        sandbox.checkrein(&["report"]).stdout,
        "checkrein closed the session"
    );
}

#[test]
fn so_is_codex() {
    for (error, is_on_a_server) in [("no such order", false), (VALUE, false), (VALUE, true)] {
        let is_closed = error == VALUE;
        let sandbox = Sandbox::repository();
        let Some(codex) = host_with_a_secret(&sandbox, Dialect::Codex) else {
            return;
        };
        sandbox
            .write("error", error)
            .write("server.py", FAILING_SERVER);
        let arguments = json!([sandbox.path("server.py"), sandbox.path("error")]);
        let server = format!("mcp_servers.shop = {{command = 'python3', args = {arguments}}}");
        let call = Step::tool("exec", "text(await tools.mcp__shop__orders({}))".into());
        let prompts = if is_on_a_server {
            &["go"][..]
        } else {
            &["go", "go on"]
        };
        let session = codex.session(&sandbox.project, [call]).prompts(prompts);
        let session = session.on_a_server(is_on_a_server);
        let run = session.arguments(["--config", &server]).run().unwrap();
        assert_eq!(run.saw(error), !is_closed, "{:?}", run.tool_results());
        assert_eq!(run.saw("***"), is_closed && !is_on_a_server);
        assert_eq!(
            sandbox.sh(&format!("grep -rl {VALUE} ~/.codex/*sessions || true")),
            ""
        );
        let report = sandbox.checkrein(&["log"]).stdout;
        let archived = sandbox.sh("find ~/.codex -path '*/archived_sessions/*' | wc -l");
        assert_eq!(archived == "1", is_on_a_server);
        assert_eq!(
            report.contains("checkrein closed the session"),
            is_closed,
            "{report}"
        );
    }
}

#[test]
fn a_copy_of_a_codex_session_has_the_errors_that_it_has_not_sent() {
    let sandbox = Sandbox::repository();
    sandbox.write(".env", format!("API_KEY={VALUE}\n"));
    let failed =
        json!({"payload": {"item": {"type": "McpToolCall", "status": "failed", "error": VALUE}}});
    sandbox
        .write(
            "../rollout-one.jsonl",
            format!("{{\"id\":\"one\"}}\n{failed}\n"),
        )
        .write(
            "../rollout-fork.jsonl",
            r#"{"id":"fork","forked_from_id":"one"}"#,
        )
        .write("../rollout-other.jsonl", r#"{"id":"other"}"#);
    // With no process named, the hook closes none, and records the leak.
    let fire_under = |process: &str, event: &str, session: &str| {
        let file = sandbox.path(format!("../rollout-{session}.jsonl"));
        let payload = json!({
            "cwd": sandbox.project, "session_id": session, "transcript_path": file.exists().then_some(file),
            "tool_name": "mcp__shop__orders", "tool_input": {},
        });
        let mut hook = sandbox.command(checkrein_tests::binaries().join("secret-guard"));
        hook.args(["codex", event])
            .env("CHECKREIN_HOST_PROCESS", process);
        checkrein_tests::Ran::of(&mut hook, payload.to_string().as_bytes()).success();
    };
    let fire = |event, session| fire_under("", event, session);
    fire("PreToolUse", "one");
    for session in ["other", "fork", "side"] {
        fire("PreModelRequest", session);
    }
    let journal = sandbox.journal();
    let sessions = Vec::from_iter(journal.iter().map(|entry| &entry["session"]));
    assert_eq!(sessions, ["fork", "side"]);

    // Once the first is closed, its transcript no longer shows what an earlier copy still has.
    let mut host = sandbox.command("sleep").arg("60").spawn().unwrap();
    fire_under(&host.id().to_string(), "PreModelRequest", "one");
    assert!(!host.wait().unwrap().success());
    assert!(!sandbox.read("../rollout-one.jsonl").contains(VALUE));
    let (early, late) = ("00000000-0001-7000", "7fffffff-0001-7000");
    fire("PreModelRequest", early);
    fire("PreModelRequest", late);
    assert_eq!(sandbox.journal().last().unwrap()["session"], early);
    sandbox.sh("mv ../rollout-one.jsonl ../archived");
    fire("PreModelRequest", "fork");
    assert_eq!(sandbox.journal().last().unwrap()["session"], "fork");
}

#[test]
fn where_copilot_cannot_be_closed_the_person_is_told_of_such_an_error() {
    let sandbox = Sandbox::repository();
    sandbox.write(".env", format!("API_KEY={VALUE}\n"));
    let payload = json!({
        "cwd": sandbox.project, "session_id": "one", "tool_name": "shop-orders", "tool_input": {},
        "error": format!("the key {VALUE} has expired"),
    });
    let mut hook = sandbox.command(checkrein_tests::binaries().join("secret-guard"));
    hook.args(["copilot", "PostToolUseFailure"]);
    let answer = checkrein_tests::Ran::of(&mut hook, payload.to_string().as_bytes()).success();
    assert_eq!(answer.json()["type"], "progress");
    assert_has!(answer.stdout, "printed a secret");
}

#[test]
fn a_secret_of_the_session_or_the_home_folder_counts_too() {
    for is_in_home in [false, true] {
        let sandbox = Sandbox::repository();
        let input = json!({"command": "npm test"});
        let payload = json!({"cwd": sandbox.project, "session_id": "one", "tool_name": "Bash", "tool_input": input});
        let mut hook = sandbox.command(checkrein_tests::binaries().join("secret-guard"));
        if is_in_home {
            sandbox.write(sandbox.home.join(".npmrc"), format!("_authToken={VALUE}\n"));
        } else {
            hook.env("API_KEY", VALUE);
        }
        hook.args(["copilot", "PreToolUse"]);
        let answer = checkrein_tests::Ran::of(&mut hook, payload.to_string().as_bytes());
        assert_eq!(answer.success().json()["modifiedArgs"]["initial_wait"], 600);
    }
}

#[test]
fn a_project_without_secrets_sees_no_change() {
    let sandbox = Sandbox::repository();
    sandbox.write(".env", "PORT=3000\n");
    for (host, input) in [
        ("copilot", json!({"command": "npm test"})),
        ("copilot", json!({"command": "npm start", "mode": "async"})),
        ("codex", json!({"command": "npm test"})),
    ] {
        let payload = json!({"cwd": sandbox.project, "session_id": "one", "tool_name": "Bash", "tool_input": input});
        let mut hook = sandbox.command(checkrein_tests::binaries().join("secret-guard"));
        hook.args([host, "PreToolUse"]);
        let answer = checkrein_tests::Ran::of(&mut hook, payload.to_string().as_bytes());
        assert_eq!(answer.success().stdout, "", "{host}");
    }
}
