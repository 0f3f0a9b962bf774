use std::time::Duration;

use checkrein_tests::{Ran, Sandbox, Step, Value, assert_has, json};

use crate::{Host, SETTINGS, eventually};

const COLLECT: &str = "cat >> ../heard";

fn with(settings: Value) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write(SETTINGS, json!({"notify": settings}).to_string());
    sandbox
}

/// Fires the hook in the process that would be detached, so that its work is over on return.
fn fire(sandbox: &Sandbox, payload: &str, changes: Value) {
    let payload = sandbox.payload(payload, changes);
    let mut hook = sandbox.hook_command("notify", payload["hook_event_name"].as_str().unwrap());
    Ran::of(hook.arg("--detached"), payload.to_string().as_bytes()).assert_silent();
}

/// Each event's kind and message.
fn heard(sandbox: &Sandbox) -> Vec<String> {
    let lines = fs_err::read_to_string(sandbox.path("../heard")).unwrap_or_default();
    let events = lines.lines().flat_map(serde_json::from_str::<Value>);
    events
        .map(|event| {
            format!(
                "{}: {}",
                event["event"].as_str().unwrap(),
                event["message"].as_str().unwrap()
            )
        })
        .collect()
}

#[test]
fn each_kind_of_news_reaches_the_command_once_with_secrets_masked() {
    let sandbox = with(json!({"command": COLLECT}));
    let secret =
        json!({"tool_input": {"command": "deploy --password hunter2hunter2 $(touch ran)"}});
    sandbox.prompt("notify").assert_silent();
    for _ in 0..2 {
        fire(&sandbox, "Stop", json!({}));
        fire(&sandbox, "StopFailure.rate_limit", json!({}));
        fire(&sandbox, "PermissionRequest.Bash", secret.clone());
        fire(
            &sandbox,
            "Stop",
            json!({"hook_event_name": "Notification", "notification_type": "permission_prompt"}),
        );
    }
    sandbox.checkrein(&["stop", "lunch"]).success();
    sandbox.fire("kill-switch", "PreToolUse.Bash", json!({}));
    eventually("the halt is announced", || heard(&sandbox).len() == 3);
    let heard = heard(&sandbox)
        .join("\n")
        .replace(checkrein_base::secrets::MASK, "MASK");
    insta::assert_snapshot!(heard, @r"
    failed: An API error ended the turn: rate_limit
    question: The agent is waiting for your answer. Permission for: deploy --password MASK $(touch ran)
    halted: The agent is halted. lunch
    ");
    assert!(!sandbox.exists("ran"));
}

#[test]
fn a_long_turn_is_announced_unless_it_goes_on() {
    let sandbox = with(json!({"command": COLLECT, "longTurnSeconds": 0}));
    sandbox.prompt("notify");
    fire(&sandbox, "Stop.background-tasks", json!({}));
    // Another hook of this event keeps the turn going, a moment after this one has started.
    let entry = json!({"time": "2999-01-01T00:00:00Z", "session": "session", "hook": "test-gate", "event": "Stop",
        "outcome": "kept-going", "reason": "", "project": ""});
    let journal = "../../.local/state/checkrein/v1/journal/000001.jsonl";
    fire(
        sandbox.write(journal, format!("{entry}\n")),
        "Stop",
        json!({}),
    );
    assert_eq!(heard(&sandbox), [""; 0]);
    fire(sandbox.write(journal, ""), "Stop", json!({}));
    assert_has!(
        heard(&sandbox)[0],
        "finished: The agent has finished. It took "
    );
    assert_has!(heard(&sandbox)[0], "All finished.");
}

#[test]
fn a_url_gets_ntfys_or_slacks_format() {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    for (path, header, body) in [
        (
            "night",
            "Title: checkrein: project",
            r#"An API error ended the turn: @x "a\b" <!channel>"#,
        ),
        (
            "services/T/B/x",
            "Content-Type: application/json",
            r#"{"text":"checkrein: project: An API error ended the turn: @x \"a\\b\" &lt;!channel&gt;"}"#,
        ),
    ] {
        let sandbox = with(json!({"url": format!("http://{}/{path}", server.server_addr())}));
        // The hook returns before the server has answered.
        sandbox
            .fire(
                "notify",
                "StopFailure.rate_limit",
                json!({"error": r#"@x "a\b" <!channel>"#}),
            )
            .assert_silent();
        let mut request = server
            .recv_timeout(Duration::from_secs(120))
            .unwrap()
            .unwrap();
        assert_eq!(request.url(), format!("/{path}"));
        assert!(
            request
                .headers()
                .iter()
                .any(|sent| sent.to_string() == header)
        );
        assert_eq!(std::io::read_to_string(request.as_reader()).unwrap(), body);
        request.respond(tiny_http::Response::empty(200)).unwrap();
        eventually("it is journalled", || {
            sandbox.deeds("notify") == ["notified"]
        });
    }
}

#[test]
fn a_clone_sends_nothing_and_a_failure_is_journalled() {
    let sandbox = with(json!({"command": format!("{COLLECT}; exit 3")}));
    sandbox.commit_as_cloned();
    assert_has!(sandbox.prompt("notify").for_user(), "checkrein trust");
    fire(&sandbox, "StopFailure.rate_limit", json!({}));
    assert_eq!(heard(&sandbox), [""; 0]);
    sandbox.checkrein(&["trust"]).success();
    fire(&sandbox, "StopFailure.server_error", json!({}));
    assert_eq!(sandbox.deeds("notify"), ["notice", "failed"]);
}

#[cfg(target_os = "linux")]
#[test]
fn by_default_it_goes_to_the_desktop_or_else_the_hosts_terminal() {
    use std::io::Read;

    let sandbox = Sandbox::repository();
    sandbox
        .write(
            "../bin/notify-send",
            "#!/bin/sh\nprintf '%s\\n' \"$@\" > ../desktop",
        )
        .sh("chmod +x ../bin/*");
    let (mut screen, terminal) = checkrein_tests::open_terminal();
    let mut host = sandbox
        .command("sleep")
        .arg("200")
        .stdin(terminal)
        .spawn()
        .unwrap();
    for (error, display) in [("one", ":0"), ("two\x1b]0;x\x07", "")] {
        let mut hook = sandbox.hook_command("notify", "StopFailure");
        hook.arg("--detached")
            .env("DISPLAY", display)
            .env("CLAUDE_PID", host.id().to_string())
            .env(
                "PATH",
                format!("{}:/usr/bin:/bin", sandbox.path("../bin").display()),
            );
        Ran::of(
            &mut hook,
            sandbox
                .payload("StopFailure.rate_limit", json!({"error": error}))
                .to_string()
                .as_bytes(),
        );
    }
    host.kill().unwrap();
    host.wait().unwrap();
    assert_has!(
        sandbox.read("../desktop"),
        "checkrein: project\nAn API error ended the turn: one"
    );
    let mut shown = [0; 200];
    let length = screen.read(&mut shown).unwrap();
    assert_eq!(
        String::from_utf8_lossy(&shown[..length]),
        "\x1b]777;notify;checkrein: project;An API error ended the turn: two]0,x\x07\x07"
    );
}

#[test]
fn real_host_it_works_alone() {
    let sandbox = with(json!({"command": COLLECT}));
    let Some(claude) = sandbox.claude(&["developer-workflows"]) else {
        return;
    };
    claude
        .session(&sandbox.project, [Step::http_error(429)])
        .run()
        .unwrap();
    eventually("it is announced", || {
        heard(&sandbox) == ["failed: An API error ended the turn: rate_limit"]
    });
}
