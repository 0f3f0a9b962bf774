//! A teammate's first sessions, in a clone of a project that was set up for a team.

use checkrein_host_driver::isolated;
use checkrein_tests::{Ran, Run, Sandbox, Step, Value, json, tools};

use crate::install::{as_user, put_claude_on_the_path};
use crate::servers::{Server, publish_source};

const CHECKS: &str = r#"{"command": "touch formatted"}"#;
/// Only the last of these is stricter than the defaults.
const SETTINGS: &str = r#"{
    "test-gate": {"enabled": true, "command": "touch tested"},
    "timeline": {"enabled": false},
    "command-guard": {"protect": ["LICENSE"]}
}"#;

/// What hooks said to the person as the session started. Only a terminal shows it.
fn said_at_the_start(run: &Run) -> Vec<String> {
    let answers = run.events.iter().filter(|event| {
        event["subtype"] == "hook_response" && event["hook_event"] == "SessionStart"
    });
    let message = |event: &Value| {
        let answer: Value = serde_json::from_str(event["stdout"].as_str()?).ok()?;
        Some(answer["systemMessage"].as_str()?.to_owned())
    };
    answers.filter_map(message).collect()
}

fn said_about_trust(run: &Run) -> Vec<&str> {
    let mut shown = run.shown_to_user();
    shown.retain(|message| message.contains("checkrein trust"));
    shown
}

/// The teammate has accepted Claude Code's question about the folder, and the launcher has got the binaries.
fn prepare_teammate(sandbox: &Sandbox) {
    put_claude_on_the_path(sandbox);
    let accepted =
        json!({"projects": {sandbox.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    sandbox.write("../../.claude/.claude.json", accepted.to_string());
    sandbox.as_if_fetched();
}

#[test]
fn a_teammate_is_told_how_to_install_and_in_one_message_what_waits_for_trust() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    // With this, a headless run loads the plugins before anyone has installed them.
    let claude = claude.env("CLAUDE_CODE_SYNC_PLUGIN_INSTALL", "1");
    let claude = claude.env("PATH", tools::path());
    let session = |file: &str| {
        let script = [Step::bash(&format!("echo 'x = 1' > {file}"))];
        claude.session(&sandbox.project, script).run().unwrap()
    };
    publish_source(&sandbox);
    prepare_teammate(&sandbox);
    isolated(|| {
        let git = Server::git(sandbox.home.join("git"));
        let url = format!("{}/checkrein.git", git.url);
        sandbox.checkrein(&["init", "--team", &url]).success();
        sandbox
            .write(".claude/project-checks.json", CHECKS)
            .write(".harness/config.json", SETTINGS)
            .commit_as_cloned();

        let first = session("a.py");
        let invitation = said_at_the_start(&first).join("\n");
        insta::assert_snapshot!(invitation, @"This project uses checkrein, which you have not installed. Run this in a terminal, and start a new session: claude plugin install developer-safety@checkrein && claude plugin install project-checks@checkrein && claude plugin install code-review@checkrein && claude plugin install developer-workflows@checkrein");
        let about_trust = said_about_trust(&first).join("\n");
        insta::assert_snapshot!(about_trust.replace(sandbox.home.to_str().unwrap(), "~"), @"UserPromptSubmit says: checkrein: these settings are waiting for your trust: .claude/project-checks.json (for project-checks), .harness/config.json (for timeline, test-gate). They may have come with a clone or a download, so they cannot run commands or loosen a hook yet. Read them, and if you agree with them, run `checkrein trust` in ~/code/project");
        assert!(!sandbox.exists("formatted") && !sandbox.exists("tested"));

        let (_, install) = invitation.split_once(": ").unwrap();
        Ran::of(as_user(&sandbox, "sh").args(["-c", install]), b"").success();
        sandbox.checkrein(&["trust"]).success();
        let second = session("b.py");
        assert_eq!(said_at_the_start(&second), [""; 0]);
        assert_eq!(said_about_trust(&second), [""; 0]);
        assert!(sandbox.exists("formatted") && sandbox.exists("tested"));
        sandbox.checkrein(&["doctor"]).success();
    });
}
