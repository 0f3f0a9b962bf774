use checkrein_tests::{Ran, Sandbox, assert_has, json};

pub fn stop(sandbox: &Sandbox) -> Ran {
    sandbox.fire("commit-on-stop", "Stop", json!({})).success()
}

/// The files in the newest snapshot, on one line.
pub fn held(sandbox: &Sandbox) -> String {
    sandbox
        .sh(&format!(
            "git ls-tree -r --name-only {}",
            sandbox.snapshots()[0]
        ))
        .replace('\n', " ")
}

pub fn saved(sandbox: &Sandbox, path: &str) -> String {
    sandbox.sh(&format!(
        "git cat-file blob {}:{path}",
        sandbox.snapshots()[0]
    ))
}

#[test]
fn a_clean_tree_or_no_repository_is_silent() {
    stop(&Sandbox::plain()).assert_silent();
    let sandbox = Sandbox::repository();
    stop(&sandbox).assert_silent();
    assert_eq!(
        sandbox.sh("git for-each-ref --format='%(refname)'"),
        "refs/heads/main"
    );
}

#[test]
fn a_snapshot_changes_nothing_runs_nothing_and_is_not_pushed() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git init -q --bare ../remote; echo two > src/main.txt; echo new > new.txt; touch README.md
        printf '#!/bin/sh\ntouch ~/ran\n' > ~/program; chmod +x ~/program
        for hook in pre-commit post-commit reference-transaction post-index-change; do cp ~/program .git/hooks/$hook; done
        git config commit.gpgsign true; git config gpg.program ~/program; git config core.fsmonitor ~/program
        git config core.splitIndex true; git config --global --unset user.email; touch .git/index.lock");
    let state = || {
        sandbox.sh(
            "cksum .git/index .git/HEAD .git/refs/heads/* *.* src/*; ls .git | grep -v checkrein",
        )
    };
    let before = state();
    stop(&sandbox).assert_silent();
    assert_eq!(state(), before);
    assert!(!sandbox.home.join("ran").exists());
    assert_eq!(held(&sandbox), "README.md new.txt src/main.txt");
    assert_has!(
        sandbox.sh(&format!("git show {}", sandbox.snapshots()[0])),
        "on branch main"
    );
    assert!(
        !sandbox
            .sh("git push -q --all ../remote; git ls-remote ../remote")
            .contains("auto-save")
    );
}

#[test]
fn branches_are_made_on_request() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        ".harness/config.json",
        r#"{"commit-on-stop": {"branches": true}}"#,
    );
    stop(&sandbox);
    assert_has!(sandbox.sh("git branch"), sandbox.snapshots()[0]);
}

#[test]
fn secrets_and_large_files_are_skipped_and_named_once() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".env", "KEY=1")
        .write("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\n");
    sandbox
        .write(".env.example", "KEY=")
        .write("prod.env", "x")
        .sh("git add -N prod.env");
    fs_err::File::create(sandbox.path("huge.bin"))
        .unwrap()
        .set_len(5 << 30)
        .unwrap();
    let told = stop(&sandbox).for_user();
    for name in [".env", "deploy", "prod.env", "huge.bin"] {
        assert_has!(told, name);
    }
    assert_eq!(held(&sandbox), ".env.example README.md src/main.txt");
    sandbox.write("README.md", "more");
    stop(&sandbox).assert_silent();
}

#[test]
fn a_flood_is_skipped_and_the_work_beside_it_is_saved() {
    let sandbox = Sandbox::repository();
    for number in 0..2_100 {
        sandbox.write(format!("app/out/{}/{number}", number % 7), "x");
    }
    sandbox
        .write("app/node_modules/a/index.js", "x")
        .write("app/work.js", "x");
    assert_has!(stop(&sandbox).for_user(), "app/node_modules, app/out");
    assert_eq!(held(&sandbox), "README.md app/work.js src/main.txt");
}

#[test]
fn a_home_directory_under_git_keeps_its_untracked_files_out() {
    let sandbox = Sandbox::plain();
    sandbox.sh("echo private > diary; cd; git init -q; git add .gitconfig; git commit -qm dots; echo '# x' >> .gitconfig");
    assert_has!(stop(&sandbox).for_user(), "flood");
    assert_eq!(
        sandbox.sh(&format!(
            "git ls-tree -r --full-tree --name-only {}",
            sandbox.snapshots()[0]
        )),
        ".gitconfig"
    );
}

#[test]
fn an_unchanged_tree_makes_no_new_snapshot_and_changed_ones_never_collide() {
    let sandbox = Sandbox::repository();
    for version in 0..12 {
        sandbox.write("README.md", format!("{version:02}"));
        (0..4).for_each(|_| drop(stop(&sandbox)));
    }
    let versions = sandbox
        .snapshots()
        .into_iter()
        .map(|name| sandbox.sh(&format!("git show {name}:README.md")));
    assert!(
        versions
            .rev()
            .eq((0..12).map(|version| format!("{version:02}")))
    );
}

#[test]
fn old_snapshots_go_but_one_worktree_never_evicts_anothers() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        "../../.config/checkrein/config.json",
        r#"{"commit-on-stop": {"keep": 2}}"#,
    );
    sandbox.sh("git worktree add -q ../linked
        export GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
        old() { git update-ref refs/auto-save/$1 $(git commit-tree HEAD^{tree} -p HEAD -m $1 -m \"$2\"); }
        old 20200101T000001Z 'Checkrein-Worktree: .'
        old 20200101T000002Z 'made by another tool'
        old 20200101T000003Z 'Checkrein-Worktree: linked'
        old 20200101T000004Z 'Checkrein-Worktree: removed'");
    for version in 0..4 {
        sandbox.write("../linked/README.md", version.to_string());
        sandbox.fire(
            "commit-on-stop",
            "Stop",
            json!({"cwd": sandbox.path("../linked")}),
        );
    }
    assert_eq!(
        sandbox.snapshots()[4..],
        ["auto-save/20200101T000002Z", "auto-save/20200101T000001Z"]
    );
}

#[test]
fn staged_versions_are_kept() {
    let sandbox = Sandbox::repository();
    sandbox.sh("echo staged > README.md; git add README.md; echo readme > README.md");
    stop(&sandbox);
    sandbox.sh("git reset -q --hard");
    sandbox
        .checkrein(&["restore", "--staged", "latest"])
        .success();
    assert_eq!(sandbox.read("README.md"), "staged\n");
}

#[test]
fn hidden_untracked_files_are_still_saved() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git config status.showUntrackedFiles no; echo x > new.txt");
    stop(&sandbox);
    assert_eq!(saved(&sandbox, "new.txt"), "x");
}

#[test]
fn only_changed_files_pass_through_a_filter_and_a_lossy_one_is_disclosed() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git config filter.strip.clean 'echo >> ~/runs; grep -v output'; echo '*.nb filter=strip' > .gitattributes
        for n in $(seq 50); do echo code > $n.nb; done; touch -t 202001010000 *.nb
        git add -A; git commit -qm notebooks; printf 'more\noutput\n' >> 1.nb; : > ~/runs");
    assert_has!(stop(&sandbox).for_user(), "filter leaves them: 1.nb");
    assert!(sandbox.read("../../runs").len() <= 3);
}

#[test]
fn a_failing_filter_or_a_nested_repository_costs_only_itself() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git clone -q . ../lib; git submodule add -q ../lib lib; echo a > old.enc; git add -A; git commit -qm lib
        git config filter.broken.clean false; git config filter.broken.required true
        echo '*.enc filter=broken' > .git/info/attributes; echo b > old.enc; echo plain > new.enc
        git init -q unborn; echo x > unborn/x; echo dirty > lib/README.md; echo work > work.txt");
    let told = stop(&sandbox).for_user();
    for name in ["new.enc", "old.enc", "unborn", "lib"] {
        assert_has!(told, name);
    }
    assert_eq!(
        held(&sandbox),
        ".gitmodules README.md lib old.enc src/main.txt work.txt"
    );
    assert_eq!(saved(&sandbox, "old.enc"), "a");
}

#[test]
fn a_snapshot_that_is_killed_midway_does_not_block_the_next() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git config filter.fatal.clean 'kill -9 $PPID'; echo 'new.txt filter=fatal' > .git/info/attributes; echo x > new.txt");
    assert_has!(stop(&sandbox).for_user(), "git was killed");
    sandbox.sh("git config --unset filter.fatal.clean");
    stop(&sandbox);
    assert_eq!(saved(&sandbox, "new.txt"), "x");
}

#[test]
fn a_failure_is_reported_once_and_holds_nothing_up() {
    let sandbox = Sandbox::repository();
    sandbox.write("new.txt", "x").write(".git/index", "damaged");
    let ran = stop(&sandbox);
    assert_has!(ran.for_user(), "could not save");
    assert_eq!(ran.decision(), "");
    stop(&sandbox).assert_silent();
}

#[test]
fn a_copy_of_a_secret_and_settings_with_a_token_are_skipped_but_source_code_is_not() {
    let sandbox = Sandbox::repository();
    let token = format!(r#"{{"GITHUB": "ghp_{}"}}"#, "a1".repeat(18));
    let harmless = r#"["npm_config_user_agent", "sk-xxxxxxxxxxxxxxxxxxxxxxxx"]"#;
    sandbox.write(".env~", "KEY=1").write(".mcp.json", &token);
    sandbox.write("mask.py", &token).write("a.json", harmless);
    assert_has!(stop(&sandbox).for_user(), "secrets: .env~, .mcp.json");
    assert_eq!(held(&sandbox), "README.md a.json mask.py src/main.txt");
}

#[test]
fn an_ignored_file_stays_out_when_its_rule_is_lost_or_it_is_staged() {
    let sandbox = Sandbox::repository();
    sandbox.write(".gitignore", "local/\n*.mine\n");
    sandbox
        .write("local/db.yml", "password: a")
        .write("a.mine", "b");
    stop(&sandbox);
    sandbox
        .write(".gitignore", "*.new\n")
        .write("b.new", "c")
        .write(".env", "K=1");
    sandbox.sh("git add -f a.mine b.new .env; echo K=2 > .env");
    assert_has!(
        stop(&sandbox).for_user(),
        "are not committed: a.mine, b.new, local"
    );
    assert_eq!(held(&sandbox), ".gitignore README.md src/main.txt");
    assert_eq!(
        sandbox.sh("git log --all --oneline -- .env a.mine b.new local"),
        ""
    );

    sandbox.sh("git add local; git commit -qm Share local; echo more > local/new.txt");
    stop(&sandbox);
    assert_has!(held(&sandbox), "local/new.txt");
}
