use checkrein_tests::{Ran, Sandbox, Value, assert_has, json};

use crate::SETTINGS;

/// A Node project with a formatter, tests, and a planning tool's plan. Each tool leaves a mark if it is run.
fn project() -> Sandbox {
    let sandbox = Sandbox::repository();
    let scripts = json!({"scripts": {"format": "prettier --write .", "test": "node --test"}});
    sandbox
        .write("package.json", scripts.to_string())
        .write("app.ts", "")
        .write(
            "specs/001-login/tasks.md",
            "- [x] T001 Parse\n- [ ] T002 Print\n",
        )
        .write(".gitignore", "node_modules\n")
        .write("node_modules/.bin/prettier", "#!/bin/sh\ntouch ran\n")
        .sh("chmod +x node_modules/.bin/prettier");
    sandbox
}

fn init(sandbox: &Sandbox, answers: &str) -> String {
    Ran::of(sandbox.binary("checkrein").arg("init"), answers.as_bytes())
        .success()
        .stdout
}

fn parsed(sandbox: &Sandbox, file: &str) -> Value {
    checkrein_base::jsonc::Document::read(&sandbox.path(file))
        .unwrap()
        .value
}

#[test]
fn yes_turns_on_all_that_is_detected_and_is_safe_to_repeat() {
    let sandbox = project();
    let said = sandbox
        .checkrein_in("src", &["init", "--yes"])
        .success()
        .stdout;
    let rows = said.split("\n\n").nth(1).unwrap();
    insta::assert_snapshot!(rows, @r"
    Formatter    prettier --write FILE
                 turned on in .claude/project-checks.json
    Tests        npm test
                 turned on in .harness/config.json
    Plan         specs/001-login/tasks.md: 1 of 2 tasks done
                 turned on in .harness/config.json
    ");
    assert_has!(
        said,
        "warning: developer-safety does nothing here yet: install the developer-safety plugin"
    );
    assert_eq!(
        parsed(&sandbox, SETTINGS),
        json!({"test-gate": {"enabled": true}, "evidence-tracker": {"plans": ["spec-kit"]}})
    );
    sandbox.sh("git add -A; git commit -qm settings");
    let again = sandbox.checkrein(&["init", "--yes"]).success().stdout;
    assert_eq!(again.matches("already on").count(), 3, "{again}");
    assert_eq!(sandbox.sh("git status --porcelain"), "");
}

#[test]
fn only_what_is_accepted_is_turned_on() {
    let sandbox = project();
    assert_has!(init(&sandbox, ""), "Nobody answered");
    assert!(!sandbox.exists(".harness") && !sandbox.exists(".claude"));
    init(&sandbox, "n\nwhat?\n\nNO\n");
    assert_eq!(
        parsed(&sandbox, SETTINGS),
        json!({"test-gate": {"enabled": true}})
    );
    assert!(!sandbox.exists(".claude"));
}

#[test]
fn what_is_there_is_kept() {
    let sandbox = project();
    let theirs = "{\r\n    // Ours\r\n    \"test-gate\": {\"enabled\": false},\r\n    \"evidence-tracker\": {\"plans\": [\"TODO.md\"]},\r\n}\r\n";
    sandbox
        .write(SETTINGS, theirs)
        .write(".claude/project-checks.json", r#"{"enabled": false}"#);
    sandbox.write(
        "../../.claude/settings.json",
        r#"{"statusLine": {"type": "command", "command": "mine"}}"#,
    );
    assert_has!(
        sandbox.checkrein(&["init", "--yes"]).success().stdout,
        "off: your settings switch test-gate off"
    );
    assert_eq!(
        sandbox.read(SETTINGS),
        theirs.replace("\"TODO.md\"", "\"TODO.md\", \"spec-kit\"")
    );
    assert_eq!(
        sandbox.read(".claude/project-checks.json"),
        r#"{"enabled": false}"#
    );
    assert_eq!(
        parsed(&sandbox, "../../.claude/settings.json")["statusLine"]["command"],
        "mine"
    );

    sandbox.write(SETTINGS, "{oops");
    assert_has!(
        sandbox.checkrein(&["init", "--yes"]).stderr,
        "config.json:1:"
    );
    assert_eq!(sandbox.read(SETTINGS), "{oops");
}

#[test]
fn a_clones_settings_are_trusted_only_by_an_answer() {
    for is_unpacked in [false, true] {
        let sandbox = project();
        sandbox.write(SETTINGS, r#"{"kill-switch": {"enabled": false}}"#);
        if is_unpacked {
            sandbox.backdate(SETTINGS, std::time::Duration::from_secs(3_600));
        } else {
            sandbox.commit_as_cloned();
        }
        let halts = || {
            sandbox
                .write(".harness/STOP", "")
                .fire("kill-switch", "PreToolUse.Bash", json!({}))
                .halts()
        };
        let said = sandbox.checkrein(&["init", "--yes"]).success().stdout;
        assert_has!(said, "not trusted");
        assert_has!(said, "turned on in .claude/test-gate.json");
        init(&sandbox, "\n");
        assert!(halts());
        init(&sandbox, "y\n");
        assert!(!halts());
    }
}

#[test]
fn team_adds_the_marketplace_and_the_plugins_to_the_projects_settings() {
    let sandbox = Sandbox::repository();
    let file = ".claude/settings.json";
    sandbox.write(
        file,
        r#"{"model": "opus", "enabledPlugins": {"code-review@checkrein": false}}"#,
    );
    for source in [
        &[][..],
        &["./local"],
        &["https://me:secret@example.com/checkrein.git"],
    ] {
        let ran = sandbox.checkrein(&[&["init", "--team"], source].concat());
        assert_has!(ran.stderr, "hint: name it");
    }
    let source = json!({"source": "git", "url": "https://example.com/checkrein.git"});
    sandbox.write(
        "../../.claude/plugins/known_marketplaces.json",
        json!({"checkrein": {"source": source}}).to_string(),
    );
    sandbox.checkrein(&["init", "--team"]).success();
    let written = sandbox.read(file);
    let mut settings = parsed(&sandbox, file);
    let hooks = settings.as_object_mut().unwrap().remove("hooks").unwrap();
    let plugins = json!({"code-review@checkrein": false, "developer-safety@checkrein": true, "project-checks@checkrein": true, "developer-workflows@checkrein": true});
    assert_eq!(
        settings,
        json!({"model": "opus", "enabledPlugins": plugins, "extraKnownMarketplaces": {"checkrein": {"source": source}}})
    );
    let linted = sandbox.checkrein(&["lint", file, "--json"]).success();
    assert_eq!(linted.json()["findings"], json!([]));

    let invite = hooks["SessionStart"][0]["hooks"][0]["command"].as_str();
    let invitation = || sandbox.sh(&format!("CLAUDE_PROJECT_DIR=.\n{}", invite.unwrap()));
    assert_has!(invitation(), "claude plugin install");
    let declined = r#"{"enabledPlugins": {"developer-safety@checkrein": false}}"#;
    sandbox.write(".claude/settings.local.json", declined);
    assert_eq!(invitation(), "");

    sandbox.checkrein(&["init", "--team"]).success();
    let elsewhere = sandbox.checkrein(&["init", "--team", "someone/else"]);
    assert_has!(elsewhere.stderr, "already gets checkrein from");
    assert_eq!(sandbox.read(file), written);
}
