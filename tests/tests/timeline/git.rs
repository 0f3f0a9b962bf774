//! Commits, branches, the index, the stash, and repositories themselves.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::{refused, round_trip, undo};

const DIRTY: &str =
    "echo staged > README.md; git add README.md; echo unstaged >> README.md; echo new > new.txt";
const TWO_BRANCHES: &str =
    "git switch -qc side; echo side > src/main.txt; git commit -qam side; git switch -q main
    echo main > src/main.txt; git commit -qam main";

#[test]
fn whatever_git_did_comes_back() {
    for (setup, calls) in [
        (
            DIRTY,
            &["git switch -qc agent", "git add -A; git commit -qm work"][..],
        ),
        (
            DIRTY,
            &[
                "git commit -qa --amend -m other",
                "git reflog expire --expire=now --all; git gc -q --prune=now",
            ],
        ),
        (DIRTY, &["git reset -q --hard; git clean -qfd"]),
        (DIRTY, &["git stash -qu"]),
        (DIRTY, &["git reset -q", "git tag -a v1 -m one"]),
        (DIRTY, &["rm .git/index"]),
        (
            "echo a > README.md; git stash -q; echo b > README.md; git stash -q",
            &["git stash drop -q stash@{1}"],
        ),
        (
            "echo a > README.md; git stash -q; echo b > README.md; git stash -q",
            &["git stash clear; git gc -q --prune=now"],
        ),
        (
            TWO_BRANCHES,
            &["git branch -qD side; git reflog expire --expire=now --all; git gc -q --prune=now"],
        ),
        (
            TWO_BRANCHES,
            &["git switch -q side", "git rebase -q -X theirs main"],
        ),
        (
            TWO_BRANCHES,
            &[
                "git checkout -q --detach HEAD~1",
                "git commit -q --allow-empty -m loose",
            ],
        ),
        (TWO_BRANCHES, &["git branch -m side side/renamed"]),
        (
            "git switch -q --orphan empty",
            &["echo a > a; git add a; git commit -qm first"],
        ),
        (
            "git config core.splitIndex true; git pack-refs --all",
            &["git rm -q README.md; git commit -qm gone"],
        ),
    ] {
        let sandbox = Sandbox::repository();
        round_trip(&sandbox, setup, calls);
        sandbox.sh("git fsck --no-dangling");
    }
}

#[test]
fn a_merge_or_a_rebase_that_stopped_halfway_is_taken_back_and_so_is_its_abort() {
    for operation in ["merge", "rebase", "cherry-pick"] {
        let (sandbox, start) = (
            Sandbox::repository(),
            format!("git {operation} side || true"),
        );
        round_trip(&sandbox, TWO_BRANCHES, &[&start]);
        assert_eq!(
            sandbox.sh("git status | tail -n +2"),
            "nothing to commit, working tree clean"
        );
        let abort = format!("git {operation} --abort");
        round_trip(&sandbox, &start, &[&abort]);
        sandbox.sh(&abort);
    }
}

#[test]
fn settings_and_hooks_in_the_git_directory_come_back() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git remote add origin ../nowhere; echo true > .git/hooks/pre-commit; chmod 755 .git/hooks/pre-commit");
    sandbox
        .agent("one")
        .turn(&["git remote remove origin; rm .git/hooks/pre-commit"]);
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("git remote; test -x .git/hooks/pre-commit"),
        "origin"
    );
}

#[test]
fn a_repository_that_was_removed_replaced_damaged_or_made_comes_and_goes() {
    for calls in [
        &["rm -rf .git"][..],
        &["git commit -qam work", "rm -rf .git src"],
        &["rm -rf .git; git init -q; git add -A; git commit -qm fresh"],
        &[
            "git clone -q . copy",
            "cd copy; git commit -q --allow-empty -m more",
        ],
    ] {
        let sandbox = Sandbox::repository();
        round_trip(&sandbox, &format!("{TWO_BRANCHES}; {DIRTY}"), calls);
        assert_eq!(
            sandbox.sh("git fsck --no-dangling; git log --format=%s main"),
            "main\nfirst"
        );
    }
    for damage in ["rm -rf .git/objects", "rm .git/HEAD"] {
        let sandbox = Sandbox::repository();
        let before = sandbox.state();
        sandbox.agent("one").turn(&[damage]);
        undo(&sandbox);
        assert_eq!(sandbox.state(), before, "{damage}");
    }
    round_trip(
        &Sandbox::plain(),
        "echo a > a",
        &["git init -q; git add a; git commit -qm a"],
    );
}

#[test]
fn nested_repositories_and_submodules_come_back() {
    let setup = "git clone -q . ../library; git submodule add -q ../library module; git commit -qm module
        git clone -q ../library nested; cd nested; git commit -q --allow-empty -m unpushed; echo dirty > README.md";
    for call in [
        "rm -rf nested module",
        "cd module; echo agent > README.md; git commit -qam agent",
        "mv nested elsewhere",
        "git submodule deinit -f module; git rm -qf module; rm -rf .git/modules",
    ] {
        round_trip(&Sandbox::repository(), setup, &[call]);
    }
}

#[test]
fn a_call_made_inside_a_nested_repository_belongs_to_the_project() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git clone -q . nested");
    let agent = sandbox
        .agent("one")
        .with("cwd", sandbox.path("nested").to_str());
    agent.turn(&["echo agent | tee README.md > nested/README.md"]);
    sandbox.checkrein_in("nested", &["undo"]).success();
    assert_eq!(
        sandbox.sh("cat README.md nested/README.md"),
        "readme\nreadme"
    );
}

#[test]
fn a_commit_that_is_taken_back_stays_within_reach_until_it_is_redone() {
    let sandbox = Sandbox::repository();
    sandbox
        .agent("one")
        .turn(&["git switch -qc agent; echo a > a; git add a; git commit -qm work"]);
    undo(&sandbox);
    let log =
        "git reflog expire --expire=now --all; git gc -q --prune=now; git log --all --format=%s";
    assert_has!(sandbox.sh(log), "work");
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(sandbox.sh("git for-each-ref refs/undone"), "");
}

#[test]
fn pushed_commits_stay_and_the_undo_says_why() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git init -q --bare ../remote; git remote add origin ../remote");
    let agent = sandbox.agent("one");
    agent.turn(&["echo agent > README.md; git commit -qam work"]);
    agent.turn(&["git push -qu origin main"]);
    let said = undo(&sandbox);
    assert_has!(said, "has been pushed");
    assert_has!(
        said,
        "Step 2 pushed to a remote, which no undo can take back"
    );
    assert_eq!(
        sandbox.sh("git log -1 --format=%s; cat README.md"),
        "work\nreadme"
    );
}

#[test]
fn a_pull_is_taken_back_although_the_remote_has_its_commits() {
    let setup = "git clone -q . ../theirs; git remote add origin ../theirs
        cd ../theirs; echo theirs > README.md; git commit -qam theirs";
    round_trip(&Sandbox::repository(), setup, &["git pull -q origin main"]);
}

#[test]
fn commits_stay_when_asked_or_when_the_person_has_built_on_them() {
    for (later, arguments, reason) in [
        ("true", &["undo", "--files-only"][..], "as you asked"),
        (
            "git commit -q --allow-empty -m mine",
            &["undo"],
            "main has been moved since",
        ),
    ] {
        let sandbox = Sandbox::repository();
        sandbox
            .agent("one")
            .turn(&["echo agent > README.md; git commit -qam work"]);
        let head = sandbox.sh(&format!("{later}; git rev-parse HEAD"));
        assert_has!(sandbox.checkrein(arguments).success().stdout, reason);
        assert_eq!(
            sandbox.sh("git rev-parse HEAD; cat README.md"),
            format!("{head}\nreadme")
        );
    }
}

#[test]
fn what_the_person_staged_or_stashed_since_stays() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&[
        "echo a > README.md; git stash -qm agents; echo b > README.md; git commit -qam work",
    ]);
    sandbox.sh("echo x > src/main.txt; git stash -qm mine; echo mine > mine.txt; git add mine.txt");
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("git log --format=%s; git status -s; git stash list --format=%gs"),
        "first\nA  mine.txt\nOn main: mine"
    );
}

#[test]
fn nothing_is_undone_on_a_branch_that_the_person_has_switched_to() {
    let sandbox = Sandbox::repository();
    sandbox.sh(TWO_BRANCHES);
    sandbox
        .agent("one")
        .turn(&["echo agent > README.md; git commit -qam work"]);
    sandbox.sh("git switch -q side");
    assert_has!(refused(&sandbox, &["undo"]), "is no longer on main");
    sandbox.sh("git switch -q main");
    undo(&sandbox);
    assert_eq!(sandbox.sh("git log -1 --format=%s; git status -s"), "main");
}

#[test]
fn a_step_is_undone_on_a_branch_that_its_files_were_carried_to() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&[
        "echo agent > README.md",
        "git switch -qc agent; git commit -qam work",
    ]);
    sandbox.checkrein(&["undo", "--step", "1"]).success();
    assert_eq!(
        sandbox.sh("git branch --show-current; cat README.md"),
        "agent\nreadme"
    );
}

#[test]
fn another_worktrees_branch_is_never_moved() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q .claude/worktrees/other");
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let call = agent.announce("make");
    sandbox.sh(
        "touch built; cd .claude/worktrees/other; echo theirs > README.md; git commit -qam theirs",
    );
    agent.fire("PostToolUse.Bash", call);
    agent.stop();
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("cd .claude/worktrees/other; git log -1 --format=%s; git status -s"),
        "theirs"
    );
}

#[test]
fn a_worktree_that_a_call_removed_comes_back_with_its_work() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q .claude/worktrees/w; echo draft > .claude/worktrees/w/draft");
    sandbox
        .agent("one")
        .turn(&["git worktree remove --force .claude/worktrees/w"]);
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("cd .claude/worktrees/w; git status -sb"),
        "## w\n?? draft"
    );
}

#[test]
fn a_turn_that_only_made_a_worktree_is_not_passed_over_for_the_one_before() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.turn(&["echo good > good.txt"]);
    agent.turn(&["git worktree add -q ../w -b w && cd ../w && git commit -q --allow-empty -m w"]);
    let refused = sandbox.checkrein(&["undo"]);
    assert_has!(refused.stderr, "last turn made the worktree");
    assert_has!(refused.stderr, "undo --to 1");
    assert!(sandbox.exists("good.txt"));

    sandbox.sh("git merge -q w; git worktree remove ../w");
    assert_has!(sandbox.checkrein(&["undo"]).stderr, "only in a worktree");
    sandbox.checkrein(&["undo", "--to", "1"]).success();
    assert!(!sandbox.exists("good.txt"));
}

#[test]
fn a_branch_that_goes_back_to_an_undone_commit_is_named() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.turn(&["echo a > a.txt; git add a.txt; git commit -qm a"]);
    sandbox.sh("git switch -qc side");
    agent.turn(&["echo b > b.txt; git add b.txt; git commit -qm b"]);
    let said = sandbox.checkrein(&["undo", "--session", "one"]).success();
    assert_has!(said.stdout, "has got into commits on side");
}

#[test]
fn going_back_past_an_undo_says_that_its_work_returns() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["echo a > a.txt"]);
    sandbox.agent("two").turn(&["echo b > b.txt"]);
    sandbox.checkrein(&["undo", "--session", "one"]).success();
    let said = sandbox.checkrein(&["undo", "--to", "2"]).success();
    assert_has!(said.stdout, "of these earlier steps: 1.");
}

#[test]
fn an_undo_in_a_worktree_names_the_branch_that_its_work_was_merged_into() {
    for merge in [
        "git merge -q w",
        "git merge -q --squash w; git commit -qm w",
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh("git worktree add -q ../w");
        let worktree = sandbox.path("../w").canonicalize().unwrap();
        let agent = sandbox.agent("one").with("cwd", worktree.to_str().unwrap());
        agent.turn(&["cd ../w; echo a > a.txt; git add a.txt; git commit -qm a"]);
        let undo = || {
            sandbox
                .checkrein_in("../w", &["undo", "--dry-run"])
                .success()
        };
        assert!(!undo().stdout.contains("has got into"));
        sandbox.sh(merge);
        assert_has!(undo().stdout, "has got into commits on main");
    }
}

const WITH_A_REMOTE: &str = "seq 9 > README.md; git commit -qam lines
    git clone -q --bare . ../remote; git remote add origin ../remote; git push -qu origin main";

#[test]
fn lines_that_were_pulled_between_a_commit_and_its_push_stay() {
    let sandbox = Sandbox::repository();
    sandbox.sh(WITH_A_REMOTE);
    sandbox.sh("git clone -q ../remote ../theirs; cd ../theirs; echo theirs >> README.md; git commit -qam theirs; git push -q");
    sandbox.agent("one").turn(&[
        "(echo agent; seq 9) > README.md",
        "git commit -qam agent && git pull -q --rebase && git push -q",
    ]);
    undo(&sandbox);
    assert_eq!(
        sandbox.read("README.md").trim(),
        sandbox.sh("seq 9; echo theirs")
    );
}

#[test]
fn the_persons_work_comes_back_from_a_pushed_branch_that_the_agent_has_left() {
    let sandbox = Sandbox::repository();
    sandbox.sh(WITH_A_REMOTE);
    sandbox.write("mine.txt", "mine");
    sandbox.agent("one").turn(&[
        "git switch -qc f; echo agent > agent.txt",
        "git add -A; git commit -qm all; git push -q origin f",
        "git switch -q main",
    ]);
    undo(&sandbox);
    assert_eq!(sandbox.sh("git status -s"), "?? mine.txt");
}

#[test]
fn a_held_index_lock_stops_the_undo_before_it_starts() {
    let sandbox = Sandbox::repository();
    sandbox
        .agent("one")
        .turn(&["echo agent > README.md; git add -A"]);
    sandbox.write(".git/index.lock", "");
    assert_has!(refused(&sandbox, &["undo"]), "index.lock");
    sandbox.sh("rm .git/index.lock");
    undo(&sandbox);
    assert_eq!(sandbox.sh("git status -s"), "");
}

#[test]
fn nothing_of_the_timeline_is_in_the_repository() {
    let sandbox = Sandbox::repository();
    let listing = || sandbox.sh("find .git -type f | sort");
    let before = listing();
    sandbox.agent("one").turn(&["echo KEY=1 > .env"]);
    assert_eq!(listing(), before);
    assert_eq!(sandbox.timeline()[0]["files"], json!([".env"]));
}

#[test]
fn work_that_comes_back_from_the_persons_stash_can_be_undone_again() {
    let sandbox = Sandbox::repository();
    let before = sandbox.read("README.md");
    sandbox.agent("one").turn(&["echo agent >> README.md"]);
    sandbox.sh("git stash -q");
    assert_has!(undo(&sandbox), "takes back each of these: 1.");
    assert_has!(
        refused(&sandbox, &["undo", "--step", "1"]),
        "undone already"
    );
    sandbox.sh("git stash pop -q");
    sandbox.checkrein(&["undo", "--step", "1"]).success();
    assert_eq!(sandbox.read("README.md"), before);
    assert_has!(refused(&sandbox, &["undo"]), "nothing to undo");
}

#[test]
fn a_commit_that_a_later_sessions_stood_on_goes_once_that_has_gone() {
    let sandbox = Sandbox::repository();
    let before = sandbox.state();
    for name in ["one", "two"] {
        let call = format!("echo x > {name}; git add {name}; git commit -qm {name}");
        sandbox.agent(name).turn(&[&call]);
    }
    for name in ["one", "two", "one"] {
        sandbox.checkrein(&["undo", "--session", name]).success();
    }
    assert_eq!(sandbox.state(), before);
}

#[test]
fn the_person_is_told_of_their_own_branch_that_keeps_the_agents_commit() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git branch old");
    sandbox
        .agent("one")
        .turn(&["echo x > a; git add a; git commit -qm A"]);
    sandbox.sh("git switch -qc mine");
    assert_has!(refused(&sandbox, &["undo"]), "is no longer on main");
    sandbox.sh("git switch -q main");
    assert_has!(
        undo(&sandbox),
        "into commits on mine since, and those commits stay"
    );
    assert_eq!(
        sandbox.sh("git status --short; git log --format=%s -1 mine"),
        "A"
    );
}

#[test]
fn the_person_is_told_that_they_have_put_the_work_aside_on_a_branch() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["echo x > a"]);
    sandbox.sh("git switch -qc wip; git add a; git commit -qm A; git switch -q main");
    assert_has!(undo(&sandbox), "into commits on wip since");
}

#[test]
fn an_undo_does_not_switch_back_to_a_branch_that_has_moved_on_without_its_files() {
    let sandbox = Sandbox::repository();
    sandbox
        .agent("one")
        .turn(&["git switch -qc feat; echo x > a; git add a; git commit -qm A"]);
    sandbox.sh(
        "git switch -q main; echo fix > mine; git add mine; git commit -qm fix; git switch -q feat",
    );
    assert_has!(undo(&sandbox), "main has been moved since");
    assert_eq!(
        sandbox.sh("git status --short --branch | xargs"),
        "## feat D a"
    );
}

#[test]
fn a_stash_that_the_agent_popped_comes_back_even_where_the_commits_stay() {
    for arguments in [&["undo"][..], &["undo", "--files-only"]] {
        let sandbox = Sandbox::repository();
        sandbox.sh("echo mine > wip; git stash -qu");
        sandbox
            .agent("one")
            .turn(&["git commit -q --allow-empty -m A", "git stash pop -q"]);
        sandbox.sh("git commit -q --allow-empty -m Mine");
        sandbox.checkrein(arguments).success();
        assert!(!sandbox.exists("wip"));
        assert_eq!(
            sandbox.sh("git stash pop -q > /dev/null; cat wip; git log -1 --format=%s"),
            "mine\nMine"
        );
    }
}

#[test]
fn what_a_merge_brought_stays_with_its_commits() {
    for (calls, left, note) in [
        (
            &["git merge -q theirs", "echo agent >> README.md"][..],
            "",
            "stays too, in README.md, new",
        ),
        (
            &["git merge -q theirs; echo agent >> README.md"],
            "",
            "stays too, in README.md, new",
        ),
        (
            &["git merge -q theirs; echo agent > own; git add own; git commit -qm A"],
            "D own",
            "stays too",
        ),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh("export GIT_COMMITTER_DATE=2020-01-01T00:00:00; git switch -qc theirs; echo theirs | tee new >> README.md; git add -A; git commit -qm T; git switch -q main");
        sandbox.agent("one").turn(calls);
        sandbox.sh("git commit -q --allow-empty -m Mine");
        assert_has!(undo(&sandbox), note);
        assert_eq!(sandbox.sh("git status --short | xargs"), left, "{calls:?}");
    }
}

#[test]
fn what_a_merge_with_a_conflict_brought_stays_once_it_is_committed() {
    let resolve = "echo both > README.md; git add README.md";
    for (start, agents_end, persons_end) in [
        ("merge", "true", "git commit -q --no-edit"),
        ("rebase", "true", "GIT_EDITOR=true git rebase --continue"),
        (
            "merge",
            "git commit -q --no-edit",
            "git commit -q --allow-empty -m Mine",
        ),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh("export GIT_COMMITTER_DATE=2020-01-01T00:00:00; git switch -qc theirs; echo theirs | tee new > README.md; git add -A; git commit -qm T
            git switch -q main; echo mine > README.md; git commit -qam M");
        let start = format!("git {start} theirs || true");
        sandbox
            .agent("one")
            .turn(&[&start, resolve, agents_end, "echo x > own"]);
        sandbox.sh(persons_end);
        let said = undo(&sandbox);
        assert_has!(said, "stays too, in README.md, new");
        assert_eq!(
            sandbox.sh("git status --short; cat README.md new"),
            "both\ntheirs",
            "{start}: {said}"
        );
    }
}

#[test]
fn a_rebase_that_took_two_turns_is_undone_turn_by_turn() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git switch -qc theirs; echo theirs > README.md; git commit -qam T; git switch -q main; echo mine > README.md; git commit -qam M");
    let (agent, before) = (sandbox.agent("one"), sandbox.state());
    agent.turn(&["git rebase theirs || true"]);
    agent.turn(&["echo both > README.md; git add -A; GIT_EDITOR=true git rebase --continue"]);
    undo(&sandbox);
    undo(&sandbox);
    assert_eq!(sandbox.state(), before);
}

#[test]
fn an_unrelated_commit_is_not_said_to_hold_the_agents_work() {
    let on_a_branch = [
        "git switch -qc f",
        "echo a >> README.md; git commit -qam A",
        "git switch -q main",
    ];
    for calls in [&on_a_branch[..], &["git stash -q", "echo n > new"]] {
        let sandbox = Sandbox::repository();
        if calls.len() == 2 {
            sandbox.sh("echo mine >> README.md");
        }
        sandbox.agent("one").turn(calls);
        sandbox.sh("git commit -q --allow-empty -m Mine");
        let said = undo(&sandbox);
        assert!(!said.contains("into commits"), "{said}");
    }
}

#[test]
fn a_file_that_the_person_has_taken_out_of_the_agents_stash_is_theirs() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo mine > notes");
    sandbox
        .agent("one")
        .turn(&["git stash -qu", "echo n > new"]);
    sandbox.sh("git stash pop -q; echo more >> notes");
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("git status --short; cat notes"),
        "?? notes\nmine\nmore"
    );
}

#[test]
fn the_person_is_told_the_truth_about_a_side_branch_that_they_have_merged() {
    let calls = [
        "git switch -qc side",
        "echo s > side; git add side; git commit -qm S",
        "git switch -q main",
    ];
    for calls in [&calls[..], &[&calls.join("; ")]] {
        let sandbox = Sandbox::repository();
        sandbox.agent("one").turn(calls);
        sandbox.sh("git merge -q side; git branch -qd side");
        let said = undo(&sandbox);
        assert_has!(said, "into commits on main since");
        assert!(
            !said.contains("all is as it was") && !said.contains("stays too"),
            "{said}"
        );
    }
}

#[test]
fn the_person_is_told_of_a_removal_that_they_have_committed() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["rm README.md"]);
    sandbox.sh("git commit -qam removed");
    assert_has!(undo(&sandbox), "into commits on main since");
}

#[test]
fn without_gits_log_the_person_is_warned_of_what_a_merge_may_have_brought() {
    let sandbox = Sandbox::repository();
    sandbox
        .sh("git switch -qc theirs; echo t > t; git add t; git commit -qm T; git switch -q main");
    sandbox.sh("git config core.logAllRefUpdates false; rm -r .git/logs");
    sandbox.agent("one").turn(&["git merge -q theirs"]);
    sandbox.sh("git commit -q --allow-empty -m mine");
    assert_has!(undo(&sandbox), "Look at `git diff` before you commit");
}

#[test]
fn what_a_switch_or_a_pull_brought_stays_in_a_file_that_the_agent_changed_too() {
    let edit = "(echo agent; cat README.md) > new; mv new README.md";
    let push = "git commit -qam agent && git push -q origin HEAD";
    for calls in [
        vec![&*format!("git switch -q dev; {edit}"), push],
        vec![
            edit,
            "git stash -q && git pull -q . dev && git stash pop -q",
            push,
        ],
        vec![&*format!(
            "{edit}; git commit -qam one; git merge -q --no-edit dev; {edit}; {push}"
        )],
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(WITH_A_REMOTE);
        sandbox.sh("export GIT_COMMITTER_DATE=2020-01-01T00:00:00; git switch -qc dev; echo theirs >> README.md; git commit -qam theirs; git switch -q main");
        sandbox.agent("one").turn(&calls);
        let said = undo(&sandbox);
        let wanted = sandbox.sh("seq 9; echo theirs");
        assert_eq!(
            sandbox.read("README.md").trim(),
            wanted,
            "{calls:?}: {said}"
        );
    }
}

#[test]
fn the_agents_own_branch_goes_with_the_turn_that_merged_and_pushed_it() {
    for merge in [
        "git merge -q fix",
        "git merge -q --no-ff --no-edit fix; git branch -qd fix",
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(WITH_A_REMOTE);
        let agent = sandbox.agent("one");
        agent.turn(&[
            "git switch -qc fix; echo agent > README.md; git commit -qam fix; git switch -q main",
        ]);
        agent.turn(&[merge, "git push -q"]);
        assert_has!(undo(&sandbox), "has been pushed");
        assert_eq!(sandbox.read("README.md").trim(), sandbox.sh("seq 9"));
    }
}

#[test]
fn an_undo_does_not_leave_a_branch_that_the_person_has_committed_on() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git branch dev");
    sandbox
        .agent("one")
        .turn(&["git switch -q dev", "echo agent > agent.txt"]);
    sandbox.sh("echo mine > README.md; git commit -qm mine README.md");
    undo(&sandbox);
    assert_eq!(sandbox.sh("git status -sb"), "## dev");
}

#[test]
fn an_edit_during_a_merge_is_no_part_of_it() {
    let edit = "(echo agent; cat README.md) > new; mv new README.md; echo agent > src/main.txt";
    let (merge, resolve) = ("git merge -q dev || true", "echo both > clash");
    let end = "git commit -qam merge; git push -q";
    let in_one = format!("{merge}; {resolve}; {edit}; {end}");
    let with_the_end = format!("{edit}; {end}");
    for calls in [
        &[merge, resolve, edit, end][..],
        &[merge, resolve, &with_the_end],
        &[&in_one],
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(WITH_A_REMOTE);
        sandbox.sh("export GIT_COMMITTER_DATE=2020-01-01T00:00:00; git switch -qc dev; echo theirs | tee clash >> README.md
            git add -A; git commit -qm theirs; git switch -q main; echo mine > clash; git add -A; git commit -qm mine");
        let untouched = sandbox.read("src/main.txt");
        sandbox.agent("one").turn(calls);
        let said = undo(&sandbox);
        assert_eq!(
            sandbox.sh("cat README.md clash"),
            sandbox.sh("seq 9; echo theirs; echo both"),
            "{calls:?}: {said}"
        );
        assert_eq!(sandbox.read("src/main.txt"), untouched);
        assert_has!(said, "stays too, in README.md, clash.");
        assert!(!said.contains("Look at"), "{said}");
    }
}

#[test]
fn an_undo_does_not_reach_across_the_persons_switch_of_branch() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git branch release");
    let agent = sandbox.agent("one");
    agent.turn(&["echo bump > README.md; git commit -qam bump"]);
    sandbox.sh("git switch -q release; echo bump > README.md");
    agent.turn(&["echo b > b"]);
    assert_has!(
        refused(&sandbox, &["undo", "--to", "1"]),
        "is no longer on main"
    );
    undo(&sandbox);
    sandbox.sh("git commit -qam mine; git switch -q main");
    undo(&sandbox);
    assert_eq!(
        sandbox.sh("git status -s; cat README.md; git show release:README.md"),
        "readme\nbump"
    );
}

#[test]
fn an_undo_reaches_across_a_visit_to_another_branch() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git branch release");
    let agent = sandbox.agent("one");
    agent.turn(&["echo bump > README.md; git commit -qam bump"]);
    for branch in ["release", "main"] {
        sandbox.sh(&format!("git switch -q {branch}"));
        sandbox.timeline();
    }
    agent.turn(&["echo b > b"]);
    sandbox.checkrein(&["undo", "--to", "1"]).success();
    assert_eq!(sandbox.sh("git status -s; git log --format=%s"), "first");
}

#[test]
fn what_a_reset_to_the_remote_brought_stays_with_its_commits() {
    let sandbox = Sandbox::repository();
    sandbox.sh(WITH_A_REMOTE);
    sandbox.sh("git clone -q ../remote ../theirs; cd ../theirs; echo theirs >> README.md; git commit -qam theirs; git push -q");
    sandbox.agent("one").turn(&[
        "git fetch -q && git reset -q --hard origin/main",
        "echo agent > a; git add a; git commit -qm agent; git push -q",
    ]);
    undo(&sandbox);
    assert_eq!(sandbox.sh("git status -s | xargs"), "D a");
}

#[test]
fn the_marks_by_which_git_overlooks_a_file_go_back() {
    for (setup, call) in [
        ("true", "git update-index --skip-worktree README.md"),
        ("true", "git update-index --assume-unchanged README.md"),
        ("true", "git sparse-checkout set docs"),
        (
            "git update-index --skip-worktree README.md",
            "git update-index --no-skip-worktree README.md",
        ),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(setup);
        let before = sandbox.sh("git ls-files -v");
        sandbox.agent("one").turn(&[call]);
        assert_ne!(sandbox.sh("git ls-files -v"), before, "{call}");
        undo(&sandbox);
        assert_eq!(sandbox.sh("git ls-files -v"), before, "{call}");
    }
}

#[test]
fn so_do_the_marks_of_files_that_are_yet_to_be_added() {
    for (setup, call) in [
        ("echo mine > mine", "echo new > new; git add -N ."),
        ("echo mine > '[m]'; git add -N .", "git reset -q"),
        ("echo mine > mine; git add -N .", "git commit -qam swept"),
        ("touch mine; git add .", "git reset -q; git add -N ."),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(setup);
        let before = sandbox.sh("git status -s");
        sandbox.agent("one").turn(&[call]);
        assert_ne!(sandbox.sh("git status -s"), before, "{call}");
        undo(&sandbox);
        assert_eq!(sandbox.sh("git status -s"), before, "{call}");
    }
}

#[test]
fn work_that_the_person_has_fetched_from_the_agents_branch_stays_and_is_named() {
    let calls = [
        "git checkout -qb work",
        "echo agent >> README.md; git commit -qam work",
        "git checkout -q main",
    ];
    let line = calls.join("; ");
    for turn in [&calls[..], &[&line]] {
        for (fetch, is_fetched) in [
            ("git merge -q --squash work", true),
            ("git checkout -q work -- README.md", true),
            ("git merge -q work; sed -i '1i mine' README.md", true),
            ("git checkout -q work; git checkout -q main", false),
            ("echo mine >> README.md; git commit -qam mine", false),
        ] {
            let sandbox = Sandbox::repository();
            sandbox.agent("one").turn(turn);
            sandbox.sh(fetch);
            let (before, said) = (sandbox.read("README.md"), undo(&sandbox));
            assert_eq!(sandbox.read("README.md"), before, "{fetch}");
            let named = said.split_once("is still in README.md");
            assert_eq!(named.is_some(), is_fetched, "{fetch}: {said}");
            if let Some((_, advice)) = named {
                let mut words = advice.split(' ').skip_while(|word| *word != "restore");
                let step = words.nth(1).unwrap();
                sandbox.checkrein(&["restore", step, "README.md"]).success();
                assert_eq!(sandbox.read("README.md"), "readme\n", "{fetch}");
            }
        }
        let sandbox = Sandbox::repository();
        sandbox.agent("one").turn(turn);
        sandbox.sh("git checkout -q work");
        assert_has!(refused(&sandbox, &["undo"]), "no longer on main");
    }
}

#[test]
fn the_persons_commits_that_the_agent_rebased_stay_once_they_are_merged() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "git checkout -qb work; echo mine > feature; git add -A; git commit -qm mine
        git checkout -q main; git commit -qm other --allow-empty",
    );
    let calls = [
        "git checkout -q work", "git rebase -q main", "git checkout -q main",
    ];
    sandbox.agent("one").turn(&calls);
    sandbox.sh("git merge -q work");
    undo(&sandbox);
    assert_eq!(sandbox.read("feature"), "mine\n");
}

#[test]
fn a_later_commit_of_the_persons_is_not_called_a_loss() {
    for call in [
        "git branch work",
        "git add -A; git commit -qm all --allow-empty",
    ] {
        for own in ["git add -A; git commit -qm notes", "true"] {
            let sandbox = Sandbox::repository();
            sandbox.write("notes", "mine\n").sh(own);
            sandbox.agent("one").turn(&[call]);
            sandbox.sh("echo more >> notes; git add -A; git commit -qm more");
            assert!(!undo(&sandbox).contains("Your own work"), "{call}; {own}");
        }
    }
}

#[test]
fn an_undo_says_where_the_persons_work_went_with_a_commit_that_they_dropped() {
    let sandbox = Sandbox::repository();
    sandbox.write("notes", "mine\n");
    sandbox
        .agent("one")
        .turn(&["touch made; git add -A; git commit -qm all"]);
    sandbox.sh("git reset -q --hard HEAD~");
    let said = undo(&sandbox);
    assert_has!(said, "Your own work in notes was in the agent's commit");
    let step = said
        .split("restore ")
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    sandbox.checkrein(&["restore", step, "notes"]).success();
    assert_eq!(sandbox.read("notes"), "mine\n");
}

#[test]
fn a_branch_of_the_agents_that_the_person_has_switched_to_stays() {
    let sandbox = Sandbox::repository();
    sandbox
        .agent("one")
        .turn(&["git branch backup; touch made"]);
    sandbox.sh("git switch -q backup");
    assert_has!(undo(&sandbox), "someone else has switched branches since");
    assert_eq!(sandbox.sh("git status --short --branch"), "## backup");
}

#[test]
fn a_worktree_that_one_turn_made_merged_and_removed_does_not_come_back() {
    for place in ["../beside", "inside"] {
        let sandbox = Sandbox::repository();
        let before = sandbox.state();
        sandbox.agent("one").turn(&[
            &format!("git worktree add -q {place} -b work"),
            &format!("cd {place}; echo agent >> README.md; git commit -qam work"),
            "git merge -q work",
            &format!("git worktree remove {place}; git branch -qd work"),
        ]);
        let said = undo(&sandbox);
        assert!(!sandbox.exists(place), "{place}: {said}");
        assert_eq!(sandbox.state(), before);
    }
}

#[test]
fn a_note_that_was_left_during_a_command_stays_out_of_git_after_an_undo() {
    let sandbox = Sandbox::repository();
    let checkrein = checkrein_tests::binaries().join("checkrein");
    let call = format!("touch made; '{}' steer slower", checkrein.display());
    sandbox.agent("one").turn(&[&call]);
    undo(&sandbox);
    assert!(sandbox.exists(".harness/STEER.md"));
    assert_eq!(sandbox.sh("git status -s"), "");
}

#[test]
fn the_persons_edit_that_a_later_turn_committed_is_not_called_the_agents() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.turn(&["touch made"]);
    sandbox.write("README.md", "mine\n");
    agent.turn(&["git add -A; git commit -qm all"]);
    let said = sandbox.checkrein(&["undo", "--to", "1"]).success().stdout;
    assert!(!said.contains("README.md"), "{said}");
    assert_eq!(sandbox.sh("git status -s"), " M README.md");
}

/// `main` and `theirs` have each changed the first of nine lines.
fn with_a_conflict_ahead() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.sh("seq 9 > lines; git add -A; git commit -qm lines
        git checkout -qb theirs; sed -i s/1/theirs/ lines; git commit -qam theirs
        git checkout -q main; sed -i s/1/mine/ lines; git commit -qam mine");
    sandbox
}

#[test]
fn what_the_person_has_aborted_is_taken_back_already_and_the_rest_goes() {
    for verb in ["rebase", "merge"] {
        for resolve in ["true", "git checkout --theirs lines; git add lines"] {
            let sandbox = with_a_conflict_ahead();
            let before = sandbox.state();
            let begin = format!("git {verb} theirs || true");
            let calls = [
                "sed -i s/9/agent/ lines", "git commit -qam agent", &begin, resolve,
            ];
            sandbox.agent("one").turn(&calls);
            sandbox.sh(&format!("git {verb} --abort"));
            assert!(!undo(&sandbox).contains("fetched"));
            assert_eq!(sandbox.state(), before, "{verb}; {resolve}");
        }
    }
}

#[test]
fn conflict_markers_that_come_back_after_a_finished_rebase_are_named() {
    let sandbox = with_a_conflict_ahead();
    sandbox.sh("git rebase theirs || true");
    sandbox
        .agent("one")
        .turn(&["git checkout --theirs lines; git add lines"]);
    sandbox.sh("GIT_EDITOR=true git rebase --continue");
    assert_has!(undo(&sandbox), "conflict markers are back in lines");
}

#[test]
fn stashed_work_is_not_put_on_the_branch_where_an_undo_must_stay() {
    let calls = [
        "git stash -qu",
        "git checkout -qb fix theirs",
        "echo agent >> README.md; git commit -qam fix",
    ];
    let line = calls.join("; ");
    for turn in [&calls[..], &[&line]] {
        let sandbox = with_a_conflict_ahead();
        sandbox.sh("sed -i s/9/unfinished/ lines; echo mine > draft");
        sandbox.agent("one").turn(turn);
        sandbox.sh("git commit -qm more --allow-empty");
        assert_has!(undo(&sandbox), "in draft, lines stays in the stash");
        assert_eq!(sandbox.sh("git status -s"), " M README.md");
        sandbox.sh("git commit -qam back; git checkout -q main; git stash pop -q");
        assert_eq!(sandbox.sh("tail -1 lines; cat draft"), "unfinished\nmine");
    }
}

#[test]
fn the_advice_for_work_that_the_person_has_committed_can_be_followed() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["echo agent >> README.md"]);
    sandbox.sh("git commit -qam mine");
    assert_has!(undo(&sandbox), "Commit what this undo has changed");
    assert_eq!(
        sandbox.sh("git commit -qam back; git show HEAD:README.md"),
        "readme"
    );
}

#[test]
fn settings_of_git_that_both_changed_are_merged_and_a_bisection_ends() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git remote add origin ../first.git");
    let calls = [
        "git remote set-url origin ../second.git",
        "git bisect start",
    ];
    sandbox.agent("one").turn(&calls);
    sandbox.sh("git config alias.mine status");
    undo(&sandbox);
    let settings = "git config remote.origin.url; git config alias.mine";
    assert_eq!(sandbox.sh(settings), "../first.git\nstatus");
    assert!(!sandbox.sh("git status").contains("bisect"));
}
