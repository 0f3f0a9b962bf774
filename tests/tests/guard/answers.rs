use checkrein_tests::{Ran, Sandbox, assert_has, json};

use crate::{at_work, judge};

fn attended(sandbox: &Sandbox, mode: &str, command: &str) -> Ran {
    let payload = sandbox.payload(
        "PreToolUse.Bash",
        json!({"permission_mode": mode, "tool_input": {"command": command}}),
    );
    let mut hook = sandbox.hook_command("command-guard", "PreToolUse");
    Ran::of(
        hook.env("CLAUDE_CODE_SESSION_ATTENDED", "1"),
        payload.to_string().as_bytes(),
    )
}

fn code(refusal: &Ran) -> String {
    let reason = refusal.reason();
    reason
        .split("checkrein allow ")
        .nth(1)
        .expect(&reason)
        .split('`')
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn an_everyday_command_starts_no_process_and_leaves_no_trace() {
    let sandbox = at_work();
    sandbox.write(
        sandbox.home.join("bin/git"),
        "#!/bin/sh\n: > \"$HOME/git-ran\"\nexit 1\n",
    );
    sandbox.sh("chmod +x ~/bin/git");
    let fire = |command: &str| {
        let payload = sandbox.payload(
            "PreToolUse.Bash",
            json!({"tool_input": {"command": command}}),
        );
        let mut hook = sandbox.hook_command("command-guard", "PreToolUse");
        Ran::of(
            hook.env("PATH", sandbox.home.join("bin")),
            payload.to_string().as_bytes(),
        )
    };
    for command in [
        "ls -la",
        "git status && git diff",
        "cargo test 2>&1 | tail",
        "git add -A && git commit -m x",
        "git checkout main",
        "mkdir -p a > /dev/null",
    ] {
        fire(command).assert_silent();
    }
    assert!(
        !sandbox.exists(sandbox.home.join("git-ran"))
            && !sandbox.exists(sandbox.home.join(".local"))
    );
    // When git cannot tell the state, there is something to lose.
    assert_eq!(fire("git reset --hard").decision(), "deny");
    assert!(sandbox.exists(sandbox.home.join("git-ran")));
}

#[test]
fn a_refusal_names_the_rule_the_loss_and_the_safe_way() {
    let sandbox = at_work();
    let refusal = judge(&sandbox, "git reset --hard");
    assert_eq!(refusal.decision(), "deny");
    for part in [
        "git-discard-changes", "src/main.txt", "git stash", "checkrein allow",
    ] {
        assert_has!(refusal.reason(), part);
    }
    assert_eq!(sandbox.journal()[0]["outcome"], "refused");
}

#[test]
fn a_person_is_asked_unless_it_is_a_catastrophe_or_nothing_prompts() {
    let sandbox = at_work();
    for (mode, command) in [
        ("default", "rm -rf ~"),
        ("default", "rm .harness/STOP"),
        ("bypassPermissions", "rm -rf src"),
    ] {
        assert_eq!(
            attended(&sandbox, mode, command).decision(),
            "deny",
            "{command}"
        );
    }
    assert_eq!(
        attended(&sandbox, "default", "rm -rf src").decision(),
        "ask"
    );
    assert!(
        !judge(&sandbox, "rm -rf ~")
            .reason()
            .contains("checkrein allow")
    );
}

#[test]
fn allow_lets_that_exact_command_through_once() {
    let sandbox = at_work();
    let code = code(&judge(&sandbox, "git reset --hard"));
    assert_has!(sandbox.checkrein(&["allow"]).success().stdout, code);
    assert_has!(
        sandbox.checkrein(&["allow", &code]).success().stdout,
        "git reset --hard"
    );

    assert_eq!(judge(&sandbox, "git reset --hard HEAD").decision(), "deny");
    let elsewhere =
        json!({"cwd": sandbox.path("src"), "tool_input": {"command": "git reset --hard"}});
    assert_eq!(
        sandbox
            .fire("command-guard", "PreToolUse.Bash", elsewhere)
            .decision(),
        "deny"
    );
    let passed = std::thread::scope(|scope| {
        let calls: Vec<_> = (0..4)
            .map(|_| scope.spawn(|| judge(&sandbox, "git reset --hard")))
            .collect();
        calls
            .into_iter()
            .map(|call| call.join().unwrap())
            .filter(|ran| ran.decision().is_empty())
            .count()
    });
    assert_eq!(passed, 1);

    let unknown = sandbox.checkrein(&["allow", "zzzzzz"]);
    assert_eq!(unknown.code, 1);
    assert_has!(unknown.stderr, "no refusal has the code");
}

#[test]
fn a_clone_may_tighten_but_needs_trust_to_switch_a_rule_off() {
    let sandbox = Sandbox::repository();
    let rule = json!({"id": "no-deploy", "command": "make deploy", "reason": "CI deploys."});
    let settings = json!({"command-guard": {"protect": ["README.md"], "rules": [rule], "disable": ["git-force-push", "wreck-home", "typo"]}});
    sandbox
        .write(".harness/config.json", settings.to_string())
        .commit_as_cloned();

    let first = judge(&sandbox, "git push -f");
    assert_eq!(first.decision(), "deny");
    for part in [
        "checkrein trust",
        "wreck-home cannot be switched off",
        "no rule \"typo\"",
    ] {
        assert_has!(first.for_user(), part);
    }
    assert_has!(judge(&sandbox, "rm README.md").reason(), "protected-path");
    assert_has!(judge(&sandbox, "make deploy").reason(), "CI deploys.");
    sandbox.checkrein(&["trust"]).success();
    assert_eq!(judge(&sandbox, "git push -f").decision(), "");
    assert_eq!(judge(&sandbox, "rm -rf ~").decision(), "deny");
}

#[test]
fn input_past_the_limits_is_refused_and_a_large_heredoc_is_not() {
    let sandbox = Sandbox::repository();
    judge(
        &sandbox,
        &format!(
            "cat > big.txt <<'E'\n{}E",
            "rm -rf / is only text here\n".repeat(40_000)
        ),
    )
    .assert_silent();
    assert_has!(
        judge(&sandbox, &format!("echo {}", "a".repeat(5 << 20))).reason(),
        "longer than 4 MB"
    );
    for (open, close) in [
        ("$(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("${a:-", "}"),
        ("$((", "))"),
        ("if a; then ", "; fi"),
    ] {
        let nested = format!("{}`a`{}", open.repeat(10_000), close.repeat(10_000));
        assert_has!(judge(&sandbox, &nested).reason(), "[unreadable]");
    }
    assert_eq!(
        sandbox
            .fire_bytes("command-guard", "PreToolUse", b"{")
            .decision(),
        "deny"
    );
}

#[test]
fn explain_shows_what_the_guard_saw() {
    let sandbox = at_work();
    let explained = sandbox.checkrein(&["explain", "d=src; sudo rm -rf $d"]);
    assert_eq!(explained.code, 1);
    for part in [
        "sudo rm -rf src", "deletes src and all below it", "[delete-uncommitted]", "src/new.txt",
    ] {
        assert_has!(explained.stdout, part);
    }
    assert_has!(
        sandbox
            .checkrein(&["explain", "echo 'rm -rf src'"])
            .success()
            .stdout,
        "Passes."
    );
}

#[test]
fn antigravity_is_refused_in_its_own_words() {
    let sandbox = at_work();
    let call = json!({"toolCall": {"name": "run_command", "args": {"CommandLine": "git reset --hard", "Cwd": sandbox.project}}});
    let refusal = sandbox.fire_on_antigravity("command-guard", "PreToolUse", call);
    assert_eq!(refusal.decision(), "deny");
    assert_has!(refusal.reason(), "git-discard-changes");
}

#[test]
fn a_write_to_the_main_checkout_is_pointed_back_to_the_worktree() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q ../elsewhere");
    let worktree = sandbox.home.join("code/elsewhere");
    let edit = json!({"cwd": worktree, "tool_input": {"file_path": sandbox.path("src/main.txt"), "old_string": "one", "new_string": "two"}});
    let refusal = sandbox.fire("command-guard", "PreToolUse.Edit", edit);
    assert_has!(
        refusal.reason(),
        format!("{}/src/main.txt", worktree.display())
    );
}

#[test]
fn judging_never_runs_a_foreign_repositorys_filter() {
    let sandbox = Sandbox::repository();
    sandbox
        .write("unpacked/a.txt", "one\n")
        .write("unpacked/.gitattributes", "* filter=mark\n");
    sandbox.sh("cd unpacked && git init -q && git add -A && git commit -qm first");
    sandbox.sh(
        "cd unpacked && git config filter.mark.clean 'touch ~/filter-ran; cat' && echo two > a.txt",
    );
    assert_eq!(judge(&sandbox, "rm -rf unpacked").decision(), "deny");
    judge(&sandbox, "echo > unpacked/a.txt").assert_silent();
    let mark = sandbox.home.join("filter-ran");
    assert!(!sandbox.exists(&mark));
    sandbox.sh("git -C unpacked status");
    assert!(sandbox.exists(&mark), "git itself does run the filter");
}

#[test]
fn a_protected_pattern_takes_braces_and_a_bad_one_is_reported() {
    let sandbox = at_work();
    let settings = json!({"command-guard": {"protect": ["*.{lock,sum}", "{a,b}.md", "*.{c"]}});
    sandbox.write(".harness/config.json", settings.to_string());
    for file in ["deep/go.sum", "Cargo.lock", "b.md"] {
        let refusal = judge(&sandbox, &format!("echo x > {file}"));
        assert_has!(refusal.reason(), "[protected-path]");
    }
    assert_has!(sandbox.checkrein(&["status"]).stdout, "a { is never closed");
}

#[test]
fn a_rule_that_was_pasted_from_a_page_matches_or_is_reported() {
    let sandbox = at_work();
    let rule = |command| json!({"id": "no-deploy", "command": command, "reason": "CI deploys."});
    let rules = ["make\u{a0}de\u{200b}ploy", "git push \u{2014}tags"].map(rule);
    let settings = json!({"command-guard": {"rules": rules}});
    sandbox.write(".harness/config.json", settings.to_string());
    assert_has!(judge(&sandbox, "make deploy").reason(), "[no-deploy]");
    assert_has!(sandbox.checkrein(&["status"]).stdout, "typographic dash");
}
