//! Submodules, worktrees and files that no snapshot holds.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::judge;

#[track_caller]
fn expect(sandbox: &Sandbox, decision: &str, commands: &[&str]) {
    for command in commands {
        assert_eq!(judge(sandbox, command).decision(), decision, "{command}");
    }
}

#[test]
fn a_submodules_work_is_its_own() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git clone -q . ../lib; git submodule add -q ../lib; git commit -qm lib");
    expect(
        &sandbox,
        "",
        &["rm -rf .git/modules/lib", "rm -rf .git/modules/gone"],
    );
    sandbox.write("lib/README.md", "changed");
    let harmless = [
        "git reset --hard",
        "git checkout .",
        "git -C lib stash && git submodule update -f",
    ];
    expect(&sandbox, "", &harmless);
    let harmful = [
        "git stash && git submodule update --force",
        "git stash && git reset --hard --recurse-submodules",
        "git commit -am x && rm -rf lib",
        "git rm -f lib",
    ];
    expect(&sandbox, "deny", &harmful);
    sandbox.sh("git -C lib commit -qam own");
    expect(&sandbox, "deny", &["rm -rf .git/modules/lib"]);
}

#[test]
fn a_worktree_goes_only_if_its_secrets_are_copies() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo .env > .git/info/exclude; git worktree add -q ../side; echo A=1 | tee .env > ../side/.env");
    expect(&sandbox, "", &["git worktree remove ../side"]);
    sandbox.write("../side/.env", "A=2");
    expect(
        &sandbox,
        "deny",
        &["git worktree remove ../side", "git worktree remove -f side"],
    );
}

#[test]
fn explain_knows_what_no_snapshot_would_hold() {
    let sandbox = Sandbox::repository();
    sandbox.write("server.pem", "key");
    let explained = sandbox.checkrein(&["explain", "rm server.pem"]);
    assert_has!(explained.stdout, "delete-unsaved");
    assert!(explained.code == 1 && sandbox.snapshots().is_empty());
}

#[test]
fn own_rules_and_patterns_mean_what_people_write() {
    let sandbox = Sandbox::repository();
    let rule = json!({"id": "ci", "command": "./scripts/deploy.sh", "reason": "CI deploys."});
    let settings = json!({"command-guard": {"protect": ["*.lock"], "rules": [rule]}});
    sandbox.write(".harness/config.json", settings.to_string());
    sandbox
        .write("yarn.lock", "")
        .write("node_modules/a/yarn.lock", "");
    expect(&sandbox, "deny", &["scripts/deploy.sh now", "rm yarn.lock"]);
    expect(
        &sandbox,
        "",
        &["rm -rf node_modules", "rm -f .git/index.lock"],
    );
}

#[test]
fn a_linked_worktree_is_guarded_and_halted_whatever_its_repository_uses() {
    // Git itself cannot read the last, so what would be lost is unknown.
    for extension in ["partialClone", "noop-v1", "notYetInvented"] {
        let sandbox = Sandbox::repository();
        sandbox.sh("git worktree add -q ../linked; git config core.repositoryFormatVersion 1");
        sandbox.sh(&format!("git config extensions.{extension} origin"));
        sandbox.write("../linked/README.md", "changed");
        let cwd = sandbox.project.with_file_name("linked");
        let call = json!({"cwd": cwd, "tool_input": {"command": "git reset --hard"}});
        let fire = |hook| sandbox.fire(hook, "PreToolUse.Bash", call.clone());
        assert_eq!(fire("command-guard").decision(), "deny", "{extension}");
        sandbox.write(".harness/STOP", "");
        assert!(fire("kill-switch").halts(), "{extension}");
    }
}
