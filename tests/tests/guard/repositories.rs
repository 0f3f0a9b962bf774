//! Submodules, worktrees, remotes and the hosts' folders.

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

#[test]
fn a_merged_branch_may_go_from_the_remote_and_the_default_one_is_not_rewritten() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "git branch -m line; git update-ref refs/remotes/origin/merged HEAD
        git commit -q --allow-empty -m two; git update-ref refs/remotes/origin/line HEAD
        git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/line
        git commit -q --allow-empty -m three; git update-ref refs/remotes/origin/open HEAD",
    );
    expect(
        &sandbox,
        "",
        &["git push origin :merged", "git push --force-with-lease"],
    );
    expect(
        &sandbox,
        "deny",
        &["git push -d origin open", "git push origin :line"],
    );
    sandbox.sh("git reset -q --hard HEAD~2");
    assert_has!(
        judge(&sandbox, "git push --force-with-lease").reason(),
        "[git-rewrite-default-branch]"
    );
}

#[test]
fn the_path_of_the_hooks_may_be_unset_only_where_it_is_not_set() {
    let sandbox = Sandbox::repository();
    expect(&sandbox, "", &["git config --unset core.hooksPath"]);
    sandbox.sh("git config core.hooksPath .husky");
    expect(&sandbox, "deny", &["git config --unset core.hooksPath"]);
}

#[test]
fn the_hosts_tool_discards_no_worktree_with_work_in_it() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q ../side");
    let exit = || {
        let input = json!({"action": "remove", "discard_changes": true});
        let call = json!({"cwd": sandbox.project.with_file_name("side"), "tool_name": "ExitWorktree", "tool_input": input});
        sandbox.fire("command-guard", "PreToolUse.Bash", call)
    };
    exit().assert_silent();
    sandbox.write("../side/new.txt", "work");
    assert_has!(exit().reason(), "[delete-uncommitted]");
    sandbox.sh("cd ../side; git add -A; git commit -qm work");
    assert_has!(exit().reason(), "[git-drop-commits]");
}

#[test]
fn the_hosts_working_folders_are_the_agents() {
    let sandbox = Sandbox::repository();
    let (job, moved) = (sandbox.home.join("job"), sandbox.home.join("moved"));
    for file in ["plans/a.md", "projects/p/memory/a.md", "projects/p/a.jsonl"] {
        sandbox.write(moved.join(file), "text");
    }
    sandbox.write(job.join("tmp/build/a"), "text");
    for (command, decision) in [
        ("rm -rf $CLAUDE_JOB_DIR/tmp/build", ""),
        (
            "echo > ~/moved/plans/a.md; rm ~/moved/projects/p/memory/a.md",
            "",
        ),
        ("rm ~/moved/projects/p/a.jsonl", "deny"),
        ("rm -rf ~/moved/projects", "deny"),
    ] {
        let payload = sandbox.payload(
            "PreToolUse.Bash",
            json!({"tool_input": {"command": command}}),
        );
        let mut hook = sandbox.hook_command("command-guard", "PreToolUse");
        hook.env("CLAUDE_JOB_DIR", &job)
            .env("CLAUDE_CONFIG_DIR", &moved);
        let ran = checkrein_tests::Ran::of(&mut hook, payload.to_string().as_bytes());
        assert_eq!(ran.decision(), decision, "{command}");
    }
}

#[test]
fn a_stash_may_be_dropped_once_all_of_it_is_in_the_files() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo more >> README.md; echo new > new; git stash -qu");
    expect(&sandbox, "deny", &["git stash drop"]);
    sandbox.sh("git stash apply -q");
    expect(&sandbox, "", &["git stash drop"]);
    expect(&sandbox, "deny", &["git stash && git stash clear"]);
    sandbox.sh("rm new");
    expect(&sandbox, "deny", &["git stash drop"]);
}

#[test]
fn a_stashed_change_of_mode_is_work_too() {
    let sandbox = Sandbox::repository();
    sandbox.sh("chmod +x README.md; git stash -q");
    expect(&sandbox, "deny", &["git stash drop"]);
    sandbox.sh("git stash apply -q");
    expect(&sandbox, "", &["git stash drop"]);
}

#[test]
fn a_patterns_files_are_judged_and_named_together_in_any_order() {
    for (changed, new) in [("a.py", "b.py"), ("b.py", "a.py")] {
        let sandbox = Sandbox::repository();
        sandbox.sh(&format!(
            "echo 1 > {changed}; git add .; git commit -qm more; echo 2 | tee {changed} {new} c.py"
        ));
        expect(&sandbox, "deny", &["rm -f [ab].py"]);
        let reason = judge(&sandbox, "rm -f *.py").reason();
        assert_has!(reason, "a.py, b.py, c.py");
        assert_eq!(
            reason.matches("[delete-uncommitted]").count(),
            1,
            "{reason}"
        );
    }
}

#[test]
fn a_cloud_accounts_key_is_secret_under_the_name_that_it_was_downloaded_with() {
    let sandbox = Sandbox::repository();
    let key = format!(
        "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
        "MIIEvQIBADANBgkq".repeat(8)
    );
    let account = json!({"type": "service_account", "private_key": key}).to_string();
    for (name, content, decision) in [
        ("shop-firebase-adminsdk-x1.json", account.as_str(), "deny"),
        ("shop-4f2a91c07b3e.json", &account, "deny"),
        (
            "chunk-4f2a91c07b3e.json",
            r#"{"token": "4f2a91c07b3eAb91c07b3e4f2a"}"#,
            "",
        ),
    ] {
        sandbox.write(name, content);
        let call = json!({"tool_input": {"command": format!("jq . {name}")}});
        assert_eq!(
            sandbox
                .fire("secret-guard", "PreToolUse.Bash", call)
                .decision(),
            decision,
            "{name}"
        );
    }
}

#[test]
fn a_branch_may_go_once_the_line_has_given_its_commits_another_name() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git switch -qc idea; git commit -q --allow-empty -m idea; git switch -q main");
    for (first, passes) in [
        ("git branch keep idea", true),
        ("git tag keep idea", true),
        ("git tag keep main", false),
    ] {
        let answer = judge(&sandbox, &format!("{first} && git branch -D idea"));
        assert_eq!(answer.stdout.is_empty(), passes, "{first}");
    }
}

#[test]
fn a_refusal_names_the_stash_that_would_be_dropped() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo old > README.md; git stash -q; echo new > README.md");
    let reason = judge(&sandbox, "git stash && git stash drop").reason();
    assert!(
        reason.contains("what this line has just stashed") && !reason.contains("stash@"),
        "{reason}"
    );
}

#[test]
fn an_ignored_folder_of_keys_or_local_settings_is_defended() {
    for (folder, file, passes) in [
        ("keys", "private.pem", false),
        (".certs", "server.key", false),
        ("instance", "config.py", false),
        ("keys", "public.pem", true),
    ] {
        let sandbox = Sandbox::repository();
        sandbox
            .write(".git/info/exclude", format!("/{folder}/\n"))
            .write(format!("{folder}/{file}"), "made up");
        let answer = judge(&sandbox, &format!("rm -rf {folder}"));
        assert_eq!(
            !answer.stdout.contains("[delete-ignored-data]"),
            passes,
            "{file}"
        );
    }
}
