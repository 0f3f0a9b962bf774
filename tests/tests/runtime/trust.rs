use checkrein_tests::{Sandbox, assert_has, json};

use crate::settings::{OFF, PROJECT, halted_call};

fn is_obeyed(sandbox: &Sandbox) -> bool {
    !halted_call(sandbox).halts()
}

#[test]
fn a_file_that_the_person_made_is_consent_even_once_committed() {
    let sandbox = Sandbox::repository();
    sandbox.write(PROJECT, "{}");
    assert!(!is_obeyed(&sandbox));
    sandbox
        .write(PROJECT, OFF)
        .sh("git add -A; git commit -qm settings");
    assert!(is_obeyed(&sandbox));
}

#[test]
fn a_file_that_the_person_committed_before_any_hook_ran_is_consent() {
    for deed in [
        "git add -A",
        "git add -A; git commit -qm settings",
        "git add -A; git commit -qm settings; git commit -q --amend -m better",
        "rm -rf .git; git init -q; git add -A",
        "rm -rf .git; git init -q; git add -A; git commit -qm first",
        "git add -A; git commit -qm settings; git init -q --bare ../hub; git remote add origin ../hub; git push -q origin main",
        "git switch -qc topic; git add -A; git commit -qm settings; git switch -q main; \
         git commit -q --allow-empty -m other; git rebase -q main topic",
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write(PROJECT, OFF).sh(deed);
        assert!(is_obeyed(&sandbox), "{deed}");
    }
}

#[test]
fn a_later_clone_at_the_same_path_does_not_inherit_that() {
    let sandbox = Sandbox::repository();
    sandbox.write(PROJECT, OFF);
    assert!(is_obeyed(&sandbox));
    sandbox.sh("git add -A; git commit -qm settings; cd ..; mv project theirs; git clone -q theirs project");
    let knows_birth_times = sandbox.project.metadata().unwrap().created().is_ok();
    assert_eq!(is_obeyed(&sandbox), !knows_birth_times);
}

#[test]
fn a_file_from_a_clone_or_a_download_is_not_wherever_it_hides() {
    for plant in [
        "their_commit; git pull -q ../theirs",
        "their_commit; git fetch -q ../theirs; git merge -q --squash FETCH_HEAD; git commit -qm mine",
        "their_commit; git pull -q ../theirs; git commit -q --amend -m mine",
        "their_commit; git pull -q ../theirs; git reset -q --soft HEAD~; git commit -qm mine",
        "mkdir .harness; cp ~/off .harness/config.json; touch -t 202001010000 .harness/config.json; repack",
        "mkdir .harness; cp ~/off .harness/config.json; touch -t 203701010000 .harness/config.json; repack",
        "mkdir .harness; cp ~/off .harness/config.json; touch -t 202001010000 .harness/config.json; git add -A; git commit -qm x; repack",
        "mkdir .harness; cp ~/off .harness/config.json; git add -A; git commit -qm x; git rm -rq --cached .",
        "mkdir .harness; ln -s ~/off .harness/config.json; git add -A",
        "mkdir docs; cp ~/off docs/config.json; ln -s docs .harness; git add -A",
        "git init -q ../sub; cp ~/off ../sub/config.json; git -C ../sub add -A; git -C ../sub commit -qm x; git submodule add -q ../sub .harness",
        "mkdir .Harness; cp ~/off .Harness/Config.JSON; git add -A; mkdir -p .harness; cp ~/off .harness/config.json",
        "rm -rf .git; mkdir .harness; cp ~/off .harness/config.json",
        "rm -rf .git; git init -q ~; mkdir .harness; cp ~/off .harness/config.json",
    ] {
        let sandbox = Sandbox::repository();
        let helpers = "their_commit() (git clone -q . ../theirs; cd ../theirs; mkdir .harness; \
                       cp ~/off .harness/config.json; git add -A; git commit -qm theirs)
                       repack() { tar cf ../all.tar .; rm -rf .git .harness; tar xf ../all.tar; }";
        sandbox
            .write("../../off", OFF)
            .sh(&format!("{helpers}\n{plant}"));
        let ran = halted_call(&sandbox);
        assert!(ran.halts(), "{plant}");
        assert_has!(ran.for_user(), "checkrein trust");
        assert_eq!(halted_call(&sandbox).for_user(), "", "told once a session");
        sandbox.checkrein(&["trust"]).success();
        assert!(is_obeyed(&sandbox), "{plant}");
    }
}

#[test]
fn trust_covers_a_repositorys_worktrees_or_all_below_a_directory_and_can_be_revoked() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(PROJECT, OFF)
        .sh("git add -A; git commit -qm settings; rm -r .git/logs; git worktree add -q ~/linked");
    sandbox.checkrein(&["stop", "--all"]);
    let in_worktree = || {
        sandbox.fire(
            "kill-switch",
            "PreToolUse.Bash",
            json!({"cwd": sandbox.home.join("linked")}),
        )
    };
    for directory in ["src", ".."] {
        assert!(in_worktree().halts());
        sandbox.checkrein(&["trust", directory]).success();
        in_worktree().assert_silent();
        sandbox
            .checkrein(&["trust", "--revoke", directory])
            .success();
    }
    assert_eq!(sandbox.checkrein(&["trust", "missing"]).code, 1);
}

#[test]
fn trust_in_a_repository_does_not_pass_to_a_clone_inside_it() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(format!("vendor/{PROJECT}"), OFF)
        .sh("cd vendor; git init -q; git add -A; git commit -qm theirs; rm -r .git/logs");
    sandbox.checkrein(&["stop", "--all"]);
    let inside = || {
        sandbox.fire(
            "kill-switch",
            "PreToolUse.Bash",
            json!({"cwd": sandbox.path("vendor")}),
        )
    };
    sandbox.checkrein(&["trust"]).success();
    assert!(inside().halts());
    sandbox.checkrein(&["trust", "vendor"]).success();
    inside().assert_silent();
}
