//! Every process here is the test's own, and is found only through the sandbox's state and project.

use std::process::{Child, Stdio};

use checkrein_tests::{Ran, Sandbox, Step, assert_has, json};

use crate::{Host, eventually, stop_reason};

/// A process of the test's, which is killed when the test ends.
struct Own(Child);

impl Own {
    fn start(sandbox: &Sandbox, script: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = sandbox.command("sh");
        command
            .args(["-c", script])
            .envs(variables.iter().copied())
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        Self(checkrein_base::os::detached(&mut command).spawn().unwrap())
    }

    fn is_running(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }
}

impl Drop for Own {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Whether the process whose id is in `file` runs. One that only waits to be reaped does not.
fn runs(sandbox: &Sandbox, file: &str) -> bool {
    let state = sandbox.sh(&format!("ps -o stat= -p $(cat {file}) || true"));
    !state.is_empty() && !state.trim().starts_with('Z')
}

fn wait_for(sandbox: &Sandbox, files: &[&str]) {
    eventually("the commands start", || {
        files
            .iter()
            .all(|file| sandbox.exists(file) && !sandbox.read(file).is_empty())
    });
}

#[test]
fn the_agents_commands_end_politely_and_then_by_force_and_nothing_else_does() {
    let sandbox = Sandbox::repository();
    let session = format!("session in {}", sandbox.home.display());
    sandbox.fire(
        "watchdog",
        "UserPromptSubmit",
        json!({"session_id": session}),
    );
    let host = Own::start(&sandbox, "cd /; exec sleep 200", &[]);
    let id = host.0.id().to_string();
    let mark = [
        ("CLAUDE_CODE_SESSION_ID", session.as_str()),
        ("CLAUDE_PID", &id),
    ];
    let server = [mark[0], mark[1], ("CLAUDE_PROJECT_DIR", "/")];
    let mut spared = [
        host,
        Own::start(&sandbox, "exec sleep 201", &[]),
        Own::start(&sandbox, "exec sleep 202", &server),
        Own::start(
            &sandbox,
            "exec sleep 203",
            &[("CLAUDE_CODE_SESSION_ID", "another project's"), mark[1]],
        ),
    ];
    let _commands = [
        "trap 'echo yes > asked; exit' TERM; echo $$ > polite; sleep 204 & wait",
        "trap '' TERM; echo $$ > stubborn; exec sleep 205",
        "(env -i sleep 206 & echo $! > unmarked); exec sleep 207",
        "(cd /; exec sleep 208) & echo $! > orphan",
    ]
    .map(|script| Own::start(&sandbox, script, &mark));
    let files = ["polite", "stubborn", "unmarked", "orphan"];
    wait_for(&sandbox, &files);

    sandbox.fire("watchdog", "Stop", json!({"session_id": session}));
    let report = sandbox.checkrein(&["report", "--json"]).stdout;
    assert!(
        report.contains("sleep 208") && !report.contains("sleep 201"),
        "{report}"
    );

    let plain = sandbox.checkrein(&["stop"]).success().stdout;
    assert_has!(
        plain,
        "Still running, until you run `checkrein stop --now`:"
    );
    assert_has!(plain, "sleep 208");
    assert!(files.iter().all(|file| runs(&sandbox, file)) && !plain.contains("sleep 201"));

    assert_has!(
        sandbox.checkrein(&["stop", "--now"]).success().stdout,
        "by force"
    );
    assert_eq!(files.map(|file| runs(&sandbox, file)), [false; 4]);
    assert_eq!(sandbox.read("asked"), "yes\n");
    assert!(spared.iter_mut().all(Own::is_running));
    assert_has!(
        sandbox.checkrein(&["stop", "--now"]).stdout,
        "The agent was running no command."
    );
}

#[test]
fn a_server_that_was_started_here_keeps_the_commands_of_other_projects() {
    let sandbox = Sandbox::repository();
    let session = format!("session in {}", sandbox.home.display());
    let start = |name: &str, session: &str| {
        format!("CODEX_SESSION_ID='{session}' sleep 20 & echo $! > {name}")
    };
    let commands = [start("ours", &session), start("theirs", "elsewhere")];
    sandbox.write("server", format!("{}; wait", commands.join("\n")));
    let mut server = Own::start(&sandbox, "exec sh server app-server", &[]);
    wait_for(&sandbox, &["ours", "theirs"]);
    let prompt = json!({"session_id": session, "cwd": sandbox.project, "prompt": "go"});
    let mut hook = sandbox.command(checkrein_tests::binaries().join("watchdog"));
    hook.args(["codex", "UserPromptSubmit"]);
    hook.env("CHECKREIN_HOST_PROCESS", server.0.id().to_string());
    Ran::of(&mut hook, prompt.to_string().as_bytes()).success();

    sandbox.checkrein(&["stop", "--now"]).success();
    assert!(!runs(&sandbox, "ours") && runs(&sandbox, "theirs") && server.is_running());
    sandbox.sh("kill $(cat theirs)");
}

#[test]
fn real_host_commands_end_and_the_host_and_its_mcp_server_live() {
    let sandbox = std::sync::Arc::new(Sandbox::repository());
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    // It answers every request as if it were the first, and lasts until the host closes its input.
    let server = r#"echo $$ > server; while read -r line; do
        id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
        [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}}\n' "$id"
    done"#;
    sandbox.write(
        "../mcp.json",
        json!({"mcpServers": {"s": {"command": "sh", "args": ["-c", server]}}}).to_string(),
    );
    let (seen, sender) = (sandbox.clone(), std::sync::mpsc::channel());
    let script = [
        Step::tool(
            "Bash",
            json!({"command": "echo $$ > background; sleep 210", "run_in_background": true}),
        ),
        Step::bash("echo $$ > foreground; for n in $(seq 200); do sleep 1; done; touch finished"),
        Step::bash("touch after").before(move || sender.0.send(runs(&seen, "server")).unwrap()),
    ];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_for(&sandbox, &["background", "foreground", "server"]);
            assert_has!(
                sandbox.checkrein(&["stop", "--now"]).success().stdout,
                "sleep 210"
            );
            assert!(!runs(&sandbox, "background") && !runs(&sandbox, "foreground"));
        });
        claude
            .session(&sandbox.project, script)
            .arguments(["--mcp-config", "../mcp.json"])
            .run()
            .unwrap();
    });
    assert_eq!(sender.1.try_recv(), Ok(true));
    assert!(!sandbox.exists("finished") && !sandbox.exists("after"));
}

#[test]
fn a_halt_ends_the_turn_at_its_end_too() {
    let sandbox = Sandbox::repository();
    let stop = || -> Ran { sandbox.fire("kill-switch", "Stop", json!({})) };
    stop().assert_silent();
    sandbox.write(".harness/STOP", "");
    assert_has!(stop_reason(&stop()), "Halted by the user");
    assert_eq!(sandbox.deeds("kill-switch"), ["halted"]);
}

#[test]
fn real_host_a_halt_ends_a_loop_that_another_stop_hook_keeps_going() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    let again = json!({"type": "command", "command": r#"echo '{"decision": "block", "reason": "Again."}'"#});
    sandbox.write(
        ".claude/settings.json",
        json!({"hooks": {"Stop": [{"hooks": [again]}]}}).to_string(),
    );
    let switch = sandbox.write(".harness/notes", "").path(".harness/STOP");
    let script = [
        Step::say("one"),
        Step::say("two").before(|| fs_err::write(switch, "").unwrap()),
    ];
    assert_eq!(
        claude
            .session(&sandbox.project, script)
            .run()
            .unwrap()
            .model_calls(),
        2
    );
}
