//! Restoring snapshots, and the `undo` that goes by them where no timeline knows the last turn.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::snapshot::stop;

fn start_turn(sandbox: &Sandbox) {
    sandbox
        .fire("commit-on-stop", "UserPromptSubmit", json!({}))
        .success();
}

fn undo(sandbox: &Sandbox) -> String {
    sandbox.checkrein_in("src", &["undo"]).success().stdout
}

#[test]
fn undo_replays_deletions_stages_nothing_and_can_be_undone() {
    let sandbox = Sandbox::repository();
    sandbox.sh("rm README.md");
    start_turn(&sandbox);
    sandbox
        .sh("git checkout -q README.md; mkdir -p a/b; echo new > a/b/c; echo two > src/main.txt");
    let index = sandbox.sh("cksum .git/index");
    let said = undo(&sandbox);
    assert_eq!(sandbox.sh("ls; cat src/main.txt"), "src\none");
    assert_eq!(sandbox.sh("cksum .git/index"), index);
    sandbox
        .checkrein(&["restore", said.split_whitespace().last().unwrap()])
        .success();
    assert_eq!(
        sandbox.sh("cat README.md a/b/c src/main.txt"),
        "readme\nnew\ntwo"
    );
}

#[test]
fn a_turn_that_started_clean_and_committed_is_undone_in_the_files_alone() {
    let sandbox = Sandbox::repository();
    start_turn(&sandbox);
    let head = sandbox.sh("echo two > src/main.txt; git commit -qam agent; git rev-parse HEAD");
    let said = undo(&sandbox);
    assert_has!(said, "Commits and branches are left");
    assert_eq!(
        sandbox.sh("cat src/main.txt; git rev-parse HEAD"),
        format!("one\n{head}")
    );
    sandbox.checkrein(&["restore", &head[..12]]).success();
    assert_eq!(sandbox.read("src/main.txt"), "two\n");
}

#[test]
fn a_task_notification_is_no_new_turn() {
    let sandbox = Sandbox::repository();
    start_turn(&sandbox);
    sandbox.write("README.md", "agent");
    sandbox
        .fire(
            "commit-on-stop",
            "UserPromptSubmit.task-notification",
            json!({}),
        )
        .assert_silent();
    undo(&sandbox);
    assert_eq!(sandbox.read("README.md"), "readme\n");
}

#[test]
fn what_no_snapshot_holds_is_never_removed_or_overwritten() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "echo local.db > .gitignore; echo data > local.db; echo small > grows; echo file > swapped
        head -c 11000000 /dev/zero > shrinks; echo two > README.md",
    );
    start_turn(&sandbox);
    sandbox.sh("echo '*.o' > .gitignore; head -c 11000000 /dev/zero > grows; echo small > shrinks; echo KEY > .env
        rm swapped; mkdir swapped; echo object > swapped/x.o
        git update-index --assume-unchanged README.md; echo hidden > README.md");
    let precious = || sandbox.sh("cksum local.db grows shrinks .env swapped/x.o README.md");
    let before = precious();
    let ran = sandbox.checkrein(&["undo"]);
    assert_eq!(ran.code, 1, "it is not complete");
    assert_has!(ran.stderr, "grows was left alone");
    assert_eq!(precious(), before);
    assert_eq!(sandbox.read(".gitignore"), "local.db\n");
}

#[test]
fn undo_neither_lifts_a_halt_nor_repeats_a_note() {
    let sandbox = Sandbox::repository();
    sandbox.checkrein(&["steer", "once"]).success();
    start_turn(&sandbox);
    sandbox.fire("steer", "PreToolUse.Bash", json!({}));
    sandbox.checkrein(&["stop"]).success();
    undo(&sandbox);
    assert!(sandbox.exists(".harness/STOP") && !sandbox.exists(".harness/STEER.md"));
}

#[test]
fn line_endings_and_private_modes_survive() {
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "echo '* text=auto' > .gitattributes; git config core.safecrlf true; chmod 600 README.md",
    );
    sandbox.write("data.csv", "a\r\nb\n");
    start_turn(&sandbox);
    sandbox
        .write("data.csv", "a\nb\n")
        .write("README.md", "changed");
    undo(&sandbox);
    assert_eq!(sandbox.read("data.csv"), "a\r\nb\n");
    assert!(sandbox.sh("ls -l README.md").starts_with("-rw-------"));
}

#[test]
fn paths_start_from_the_current_directory_and_are_only_ever_names() {
    let sandbox = Sandbox::repository();
    let odd = ["src/-rf $(x) *", "src/:(top)a\nb"];
    let write_all = |text| {
        sandbox
            .write(odd[0], text)
            .write(odd[1], text)
            .write("README.md", text)
    };
    write_all("saved");
    stop(&sandbox);
    let name = sandbox.snapshots().remove(0);
    write_all("later");
    sandbox
        .checkrein_in("src", &["restore", &name, "--", "-rf $(x) *"])
        .success();
    assert_eq!(
        [odd[0], odd[1]].map(|name| sandbox.read(name)),
        ["saved", "later"]
    );
    sandbox
        .checkrein_in("src", &["restore", &name, "."])
        .success();
    assert_eq!(
        [odd[1], "README.md"].map(|name| sandbox.read(name)),
        ["saved", "later"]
    );
}

#[test]
fn mistakes_are_named() {
    let sandbox = Sandbox::repository();
    sandbox.write("new.txt", "x");
    stop(&sandbox);
    for (arguments, cause) in [
        (&["undo"][..], "no agent's work has been recorded"),
        (&["restore", "nonsense"], "no snapshot is called nonsense"),
        (&["restore", "latest", "typo.txt"], "holds no typo.txt"),
        (&["restore", "latest", "../x"], "outside this work tree"),
    ] {
        let ran = sandbox.checkrein(arguments);
        assert_eq!(ran.code, 1);
        assert_has!(ran.stderr, cause);
    }
    assert_has!(
        Sandbox::plain().checkrein(&["snapshots"]).stderr,
        "need a git repository"
    );
}

#[test]
fn a_folder_that_could_not_be_read_is_named_and_its_files_are_not_taken_for_new() {
    let sandbox = Sandbox::repository().unprivileged();
    sandbox
        .write("closed/db", "data")
        .write("listed/db", "data");
    sandbox.sh("chmod 000 closed; chmod 400 listed");
    let started = sandbox.fire("commit-on-stop", "UserPromptSubmit", json!({}));
    sandbox.sh("chmod 700 closed listed");
    assert_has!(started.for_user(), "read or filter them: closed, listed/db");
    undo(&sandbox);
    assert!(sandbox.exists("closed/db") && sandbox.exists("listed/db"));
}

#[test]
fn a_read_only_folder_fails_its_own_files_alone_and_the_way_back_is_given() {
    let sandbox = Sandbox::repository().unprivileged();
    start_turn(&sandbox);
    sandbox.sh("echo agent | tee README.md src/main.txt src/new top; chmod 555 src");
    let ran = sandbox.checkrein(&["undo"]);
    sandbox.sh("chmod 755 src");
    assert_eq!(ran.code, 1);
    assert_has!(ran.stderr, "src/new");
    assert_has!(ran.stderr, "src/main.txt");
    assert_has!(ran.stdout, "restored   README.md\nremoved    top\n2 files");
    assert_eq!(sandbox.read("README.md"), "readme\n");
    let back = ran.stdout.split_whitespace().last().unwrap();
    sandbox.checkrein(&["restore", back]).success();
    assert_eq!(sandbox.sh("cat README.md top"), "agent\nagent");
}

#[test]
fn a_skipped_file_that_has_gone_is_named() {
    let sandbox = Sandbox::repository();
    sandbox.write(".env", "KEY=1").write("kept.env", "KEY=1");
    start_turn(&sandbox);
    sandbox.sh("rm .env");
    assert_has!(undo(&sandbox), "missing    .env\nWhat is missing");
}

#[test]
fn what_was_ignored_or_skipped_when_the_turn_began_is_not_taken_for_new() {
    for (deed, kept) in [
        (
            "echo more >> data/db; : > .gitignore; git add -A",
            "data/db",
        ),
        ("git add -f data/db", "data/db"),
        (": > .git/info/exclude; echo 5 >> local.cfg", "local.cfg"),
        ("mv .env settings.off", "settings.off"),
        ("mv ~/download.bin .", "download.bin"),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh("mkdir data; echo data/ > .gitignore; echo local.cfg > .git/info/exclude
            echo 1 > data/db; echo 2 > local.cfg; echo 3 > .env; echo 4 > ~/download.bin; sleep 0.05");
        start_turn(&sandbox);
        sandbox.sh(&format!(
            "{deed}; mv src moved; mkdir src; cp -p README.md copy; echo x >> copy"
        ));
        undo(&sandbox);
        assert!(sandbox.exists(kept), "{deed}");
        assert!(
            sandbox.exists("src/main.txt") && !sandbox.exists("moved") && !sandbox.exists("copy")
        );
    }
}

#[test]
fn a_renamed_file_goes_back_however_its_lines_end() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".gitattributes", "*.bat text eol=crlf\n")
        .write("a.bat", "one\r\ntwo\r\n");
    sandbox.sh("git add -A; git commit -qm bat; sleep 0.05");
    start_turn(&sandbox);
    sandbox.sh("mv a.bat b.bat");
    undo(&sandbox);
    assert!(sandbox.exists("a.bat") && !sandbox.exists("b.bat"));
}
