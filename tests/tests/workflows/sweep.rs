//! worktree-sweep.

use checkrein_tests::{Ran, Sandbox, assert_has, json};

const TREE: &str = ".claude/worktrees/a";
/// Above the largest process id that any system hands out.
const DEAD: &str = "claude agent a (pid 2000000000 start 1)";

/// A worktree as the host leaves it, in which `script` has then run.
fn abandoned(script: &str) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.write(".git/info/exclude", ".env\nnode_modules\ntarget\ndata/\n");
    sandbox.sh(&format!(
        "git worktree add -q -b worktree-a {TREE}; git worktree lock --reason '{DEAD}' {TREE}
         main=$PWD; cd {TREE}; {script}"
    ));
    sandbox
}

fn start(sandbox: &Sandbox) -> Ran {
    sandbox.fire("worktree-sweep", "SessionStart.startup", json!({}))
}

fn is_registered(sandbox: &Sandbox) -> bool {
    sandbox.exists(".git/worktrees/a/locked")
}

#[test]
fn a_worktree_with_nothing_to_lose_goes_with_its_branch() {
    for script in [
        "",
        "mkdir node_modules target; touch node_modules/x target/CACHEDIR.TAG",
        r#"echo A=1 > .env; cp .env "$main""#,
        r#"git commit -qm one --allow-empty; git commit -qm two --amend --allow-empty; git -C "$main" merge -q worktree-a"#,
        "git commit -qm one --allow-empty; git update-ref refs/remotes/origin/topic HEAD",
        r#"echo a > a; git add a; git commit -qm a; git -C "$main" commit -qm b --allow-empty
           git rebase -q main; git -C "$main" merge -q worktree-a"#,
        "cd ..; rm -r a",
    ] {
        let sandbox = abandoned(script);
        let swept = start(&sandbox);
        assert_has!(swept.for_user(), "removed 1 abandoned worktree");
        assert_eq!(swept.for_model(), "");
        assert!(
            !sandbox.exists(TREE) && !sandbox.exists(".git/worktrees/a"),
            "{script}"
        );
        assert_eq!(sandbox.sh("git branch --format='%(refname:short)'"), "main");
        start(&sandbox).assert_silent();
    }
}

#[test]
fn whatever_would_be_lost_is_reported_instead() {
    let commit = "git commit -qm one --allow-empty";
    for (script, reason) in [
        ("echo A=1 > .env", "ignored files (.env)"),
        (
            r#"echo A=1 > .env; echo A=2 > "$main/.env""#,
            "ignored files (.env)",
        ),
        ("mkdir data; touch data/db", "ignored files (data)"),
        (
            "mkdir -p .claude/skills; touch .claude/skills/a.md",
            ".claude/skills/a.md",
        ),
        (
            "git config status.showUntrackedFiles no; touch new.rs",
            "uncommitted files (new.rs)",
        ),
        (
            "git init -q node_modules/fork",
            "ignored files (node_modules",
        ),
        (
            r#"git config filter.strip.clean 'grep -v OUTPUT'; echo 'README.md filter=strip' > "$main/.git/info/attributes"
               echo OUTPUT >> README.md; git add README.md"#,
            "a git filter strips (README.md)",
        ),
        ("git init -q inner", "uncommitted files (inner)"),
        (
            "git update-index --assume-unchanged README.md; echo x >> README.md",
            "not to check (README.md)",
        ),
        (
            "git update-index --skip-worktree README.md; echo x >> README.md",
            "not to check (README.md)",
        ),
        ("git bisect start", "bisection"),
        (
            r#"echo a > README.md; git commit -qam a; (cd "$main"; echo b > README.md; git commit -qam b)
               git rebase -q main || git rebase --skip"#,
            "only its reflog",
        ),
        (commit, "1 commit on no other branch"),
        (
            &format!("git switch -qc dev; {commit}"),
            "1 commit on no other branch",
        ),
        (
            &format!("git switch -q --detach; {commit}"),
            "1 commit on no other branch",
        ),
        (
            &format!("{commit}; git branch worktree-b; git branch auto-save/x"),
            "1 commit on no other",
        ),
        (
            &format!("{commit}; git reset -q --hard HEAD~"),
            "only its reflog",
        ),
        (
            &format!("git switch -q --detach; {commit}; git switch -q worktree-a"),
            "only its reflog",
        ),
        (
            &format!("{commit}; cd ..; rm -r a"),
            "1 commit on no other branch",
        ),
        (
            "touch new; git add new; cd ..; rm -r a",
            "staged files (new)",
        ),
        ("rm .git", "no longer this worktree"),
        (
            r#"echo busy > "$main/.git/worktrees/a/locked""#,
            "names no process",
        ),
        (
            r#"echo /mnt/disk/a/.git > "$main/.git/worktrees/a/gitdir""#,
            "another disk",
        ),
    ] {
        let sandbox = abandoned(script);
        let everything = "git for-each-ref; find .claude | sort";
        let before = sandbox.sh(everything);
        assert_has!(start(&sandbox).for_user(), reason);
        assert!(
            is_registered(&sandbox) && sandbox.sh(everything) == before,
            "{script}"
        );
        start(&sandbox).assert_silent();
    }
}

#[test]
fn a_branch_that_a_person_named_stays() {
    let sandbox = abandoned("git switch -qc dev");
    assert_has!(start(&sandbox).for_user(), "removed 1");
    sandbox.sh("git rev-parse --verify dev");
}

#[test]
fn what_is_in_use_or_not_the_hosts_is_left_in_silence() {
    let alive = format!("claude session a (pid {})", std::process::id());
    let sandbox = abandoned(&format!(
        r#"echo '{alive}' > "$main/.git/worktrees/a/locked""#
    ));
    sandbox.sh(
        "git worktree add -q ../mine; git worktree lock --reason 'pid 2000000000' ../mine
                git worktree add -q .claude/worktrees/unlocked",
    );
    start(&sandbox).assert_silent();
    assert_eq!(sandbox.sh("git worktree list").lines().count(), 4);

    let sandbox = abandoned("");
    let inside = json!({"cwd": sandbox.path(TREE).join("src")});
    sandbox
        .fire("worktree-sweep", "SessionStart.resume", inside)
        .assert_silent();
    assert!(is_registered(&sandbox));
}

#[test]
#[cfg(target_os = "linux")]
fn a_worktree_that_a_shell_is_in_stays() {
    let sandbox = abandoned("");
    let mut shell = sandbox.command("cat");
    let shell = shell
        .current_dir(sandbox.path(TREE))
        .stdin(std::process::Stdio::piped());
    let mut shell = shell.spawn().unwrap();
    start(&sandbox).assert_silent();
    shell.wait().unwrap();
    assert_has!(start(&sandbox).for_user(), "removed 1");
}

#[test]
fn a_dry_run_gives_its_reasons_and_changes_nothing() {
    let sandbox = abandoned("");
    let shown = sandbox.checkrein(&["sweep", "--dry-run"]).success().stdout;
    assert!(shown.starts_with("would remove "), "{shown}");
    assert_has!(shown, "has ended, it is clean, and main has its commits");
    assert!(is_registered(&sandbox));
    assert_has!(sandbox.checkrein(&["sweep"]).success().stdout, "removed ");
    assert!(!sandbox.exists(TREE));
}
