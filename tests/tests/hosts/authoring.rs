//! `lint`, `test` and `verify` on Codex and Copilot.

use checkrein_hosts::Dialect;
use checkrein_tests::{Ran, Sandbox, Step, Value, binaries, json, repository};

crate::on_hosts!(codex: Codex, copilot: Copilot => [
    test_predicts_whether_a_call_runs,
    test_sends_the_fields_that_the_host_does,
    lint_finds_arguments_that_the_host_drops,
    verify_shows_every_hooks_effect,
]);

fn test_predicts_whether_a_call_runs(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.bare_host(dialect) else {
        return;
    };
    let deny = r#""hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"no"}"#;
    let answers = [
        "true".to_owned(),
        format!("echo '{{{deny}}}'"),
        format!(r#"echo '{{"continue":false,"stopReason":"x",{deny}}}'"#),
        format!(r#"echo '{{"surplus":1,{deny}}}'"#),
        format!("echo hello; echo '{{{deny}}}'"),
        format!("echo '{{{deny}}}'; exit 1"),
        r#"echo '{"permissionDecision":"deny","permissionDecisionReason":"no"}'"#.into(),
        r#"echo '{"decision":"block","reason":"no"}'"#.into(),
        "echo no >&2; exit 2".into(),
        "exit 2".into(),
        "exit 1".into(),
    ];
    // The hook gives the answer whose number is in the call.
    let hook = format!(
        "sh '{}'/answer-$(grep -o 'ran-[0-9]*' | head -n 1 | tr -dc 0-9)",
        sandbox.home.display()
    );
    let hooks =
        json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": hook}]}]}});
    let file = if dialect == Dialect::Codex {
        ".codex/hooks.json"
    } else {
        ".copilot/hooks/own.json"
    };
    sandbox.write(sandbox.home.join(file), hooks.to_string());
    host.approve_hooks().unwrap();
    let script = answers.iter().enumerate().map(|(number, answer)| {
        sandbox.write(sandbox.home.join(format!("answer-{number}")), answer);
        Step::bash(&format!("touch ran-{number}"))
    });
    host.session(&sandbox.project, script).run().unwrap();
    for (number, answer) in answers.iter().enumerate() {
        let report = sandbox
            .checkrein(&["test", answer, "--json", "--host", dialect.host().id()])
            .json();
        let is_refused = report["decision"] == "deny" || report["decision"] == "block";
        assert_eq!(
            is_refused,
            !sandbox.exists(format!("ran-{number}")),
            "{answer}"
        );
    }
}

fn test_sends_the_fields_that_the_host_does(dialect: Dialect) {
    let (sandbox, id) = (Sandbox::plain(), dialect.host().id());
    let mut names = vec![
        "PreToolUse.Bash", "PostToolUse.Bash.failed", "UserPromptSubmit", "Stop",
    ];
    names.extend((dialect == Dialect::Copilot).then_some("preToolUse.bash.camel"));
    let keys = |payload: &Value| {
        let mut keys: Vec<_> = payload.as_object().unwrap().keys().cloned().collect();
        keys.sort();
        keys
    };
    for name in names {
        let event = name.split('.').next().unwrap();
        let report = sandbox
            .checkrein(&["test", "true", "--json", "--host", id, "--event", event])
            .json();
        let captured =
            fs_err::read(repository().join(format!("tests/payloads/{id}/{name}.json"))).unwrap();
        assert_eq!(
            keys(&report["payload"]),
            keys(&serde_json::from_slice(&captured).unwrap()),
            "{name}"
        );
    }
}

fn lint_finds_arguments_that_the_host_drops(dialect: Dialect) {
    let (sandbox, id) = (Sandbox::plain(), dialect.host().id());
    let handler = json!({"type": "command", "command": "echo", "args": ["hello"]});
    sandbox
        .write("mine/.claude-plugin/plugin.json", r#"{"name": "mine"}"#)
        .write(
            "mine/hooks/hooks.json",
            json!({"hooks": {"Stop": [{"hooks": [handler]}]}}).to_string(),
        );
    sandbox.checkrein(&["lint", "mine"]).success();
    let report = sandbox
        .checkrein(&["lint", "mine", "--host", id, "--json"])
        .json();
    assert_eq!(report["findings"][0]["code"], "INVALID_FIELD");
    sandbox
        .checkrein(&["lint", repository().to_str().unwrap(), "--host", id])
        .success();
}

#[test]
fn lint_reads_a_projects_files_for_both_hosts() {
    let sandbox = Sandbox::plain();
    let native = json!({"type": "command", "bash": "./missing.sh", "powershell": "./missing.ps1", "timeoutSec": 5});
    sandbox
        .write(".codex/hooks.json", r#"{"version": 1, "hooks": {}}"#)
        .write(
            ".github/hooks/own.json",
            json!({"version": 1, "hooks": {"preToolUse": [native], "agentStopp": []}}).to_string(),
        );
    let report = sandbox.checkrein(&["lint", ".", "--json"]).json();
    let codes: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| &finding["code"])
        .collect();
    assert_eq!(
        codes,
        ["INVALID_SHAPE", "UNKNOWN_EVENT", "SCRIPT_NOT_FOUND"]
    );
}

fn verify_shows_every_hooks_effect(dialect: Dialect) {
    let sandbox = Sandbox::plain();
    let Some(host) = sandbox.bare_host(dialect) else {
        return;
    };
    let mut command = sandbox.beside(&host, binaries().join("checkrein"));
    let ran = Ran::of(command.args(["verify", "--host", dialect.host().id()]), b"");
    assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
}
