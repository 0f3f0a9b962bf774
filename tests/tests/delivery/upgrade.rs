//! The first release, built from its commit, is installed and used. Then this checkout replaces it.

use std::path::{Path, PathBuf};
use std::process::Command;

use checkrein_host_driver::isolated;
use checkrein_tests::{
    Ran, Sandbox, Step, Value, assert_has, binaries, json, repository, say_skipped,
};

use crate::install::{as_user, prepare_release, put_claude_on_the_path};

const COMMIT: &str = "02a2eb6b17b4ce2f6d8a968c001e10b99c4d454b";
const VERSION: &str = "0.1.0";

const PLAN: &str = "\
### 1. Write the greeting
- **Verification:** `test -s greeting.txt`
- **Evidence:** README.md
- **Status:** [ ]
";
/// Tracked, so it takes trust to switch the hook off.
const SETTINGS: &str = r#"{"worktree-leak-check": {"enabled": false}}"#;

/// The release's source, with its unoptimised binaries in `binaries/debug`. `None` in a clone that
/// lacks the commit.
fn build_the_release() -> Option<PathBuf> {
    let mut git = Command::new("git");
    let source = git.args(["archive", COMMIT]).current_dir(repository());
    let source = source.output().unwrap();
    if !source.status.success() {
        // A shallow clone, or a copy without history, is no fault of the code, so this is none in CI either.
        say_skipped(&format!(
            "this clone lacks the release to upgrade from; run `git fetch origin {COMMIT}`"
        ));
        return None;
    }
    let target = binaries().parent().unwrap();
    let folder = target.join(format!("released-{VERSION}"));
    fs_err::create_dir_all(&folder).unwrap();
    let mut tar = Command::new("tar");
    Ran::of(tar.args(["-xf", "-"]).current_dir(&folder), &source.stdout).success();
    let mut build = Command::new(env!("CARGO"));
    build.args([
        "build", "--locked", "--workspace", "--bins", "--target-dir", "binaries",
    ]);
    // The dependencies that both versions use are compiled once.
    build
        .env("CARGO_BUILD_BUILD_DIR", target)
        .env("CARGO_INCREMENTAL", "0");
    Ran::of(build.current_dir(&folder), b"").success();
    Some(folder)
}

/// Lays it out in `place` as its `scripts/dist` did.
fn unpack(sandbox: &Sandbox, release: &Path, place: &Path) {
    let script = r#"mkdir -p "$2"; cd "$1"; cp -R .claude-plugin plugins scripts "$2"
        for plugin in plugins/*; do
            mkdir -p "$2/$plugin/libexec/$3"
            for name in checkrein $(ls "crates/${plugin#*/}/src/bin"); do
                ln -s "$1/binaries/debug/${name%.rs}" "$2/$plugin/libexec/$3/"
            done
        done"#;
    let mut shell = sandbox.command("sh");
    Ran::of(
        shell
            .args(["-ec", script, "sh"])
            .args([release, place])
            .arg(VERSION),
        b"",
    )
    .success();
}

/// Whether `now` has everything that `before` has. It may have more fields.
fn holds(now: &Value, before: &Value) -> bool {
    let fields = before.as_object().unwrap();
    fields.iter().all(|(key, value)| now[key] == *value)
}

#[test]
fn what_the_first_release_stored_is_whole_after_an_update() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let Some(release) = build_the_release() else {
        return;
    };
    let run = |program: &Path, arguments: &[&str]| {
        let mut command = as_user(&sandbox, program);
        isolated(|| Ran::of(command.args(arguments), b""))
            .success()
            .stdout
    };
    let on_path = sandbox.home.join(".local/bin/checkrein");
    let checkrein = |arguments: &[&str]| run(&on_path, arguments);
    let parsed = |arguments: &[&str]| -> Vec<Value> {
        let printed = checkrein(arguments);
        let values = serde_json::Deserializer::from_str(&printed).into_iter();
        values.map(Result::unwrap).collect()
    };
    let journal = || parsed(&["log", "--all", "--json"]);
    let snapshots = || {
        parsed(&["snapshots", "--json"])[0]
            .as_array()
            .unwrap()
            .clone()
    };
    let session = |script: Vec<Step>| claude.session(&sandbox.project, script).run().unwrap();
    let read = |file| Step::tool("Read", json!({"file_path": sandbox.path(file)}));

    let clone = sandbox.unbuilt_marketplace();
    fs_err::remove_dir_all(&clone).unwrap();
    unpack(&sandbox, &release, &clone);
    put_claude_on_the_path(&sandbox);
    run(&clone.join("scripts/install"), &[]);
    assert_has!(checkrein(&["--version"]), VERSION);
    sandbox
        .write(".harness/PLAN.md", PLAN)
        .write(".harness/config.json", SETTINGS);
    sandbox.commit_as_cloned().write("draft.txt", "mine\n");
    checkrein(&["trust"]);
    checkrein(&["statusline", "--install"]);
    checkrein(&["steer", "THE FIRST NOTE"]);
    let tick = json!({"file_path": sandbox.path(".harness/PLAN.md"), "old_string": "[ ]", "new_string": "[x]"});
    session(vec![
        Step::bash("echo hello > greeting.txt; echo theirs > draft.txt"),
        Step::bash("checkrein trust"),
        read("README.md"),
        Step::bash("test -s greeting.txt"),
        read(".harness/PLAN.md"),
        Step::tool("Edit", tick),
    ]);
    assert_has!(sandbox.read(".harness/PLAN.md"), "[x]");
    let (old_journal, old_snapshots) = (journal(), snapshots());
    for hook in ["steer", "command-guard", "commit-on-stop"] {
        assert!(
            old_journal.iter().any(|entry| entry["hook"] == hook),
            "{hook}: {old_journal:#?}"
        );
    }

    // As after a pull, the folder that the host knows now has the new version.
    fs_err::remove_dir_all(&clone).unwrap();
    run(&prepare_release(&sandbox).join("scripts/install"), &[]);
    fs_err::remove_dir_all(&clone).unwrap();
    assert_has!(checkrein(&["--version"]), checkrein_runtime::VERSION);

    for (now, before) in [(journal(), &old_journal), (snapshots(), &old_snapshots)] {
        let is_whole = now.len() == before.len()
            && now
                .iter()
                .zip(before)
                .all(|(now, before)| holds(now, before));
        assert!(is_whole, "{before:#?}\nbecame {now:#?}");
    }
    assert_has!(checkrein(&["trust", "--list"]), "code/project");
    assert!(!checkrein(&["status"]).contains("may have come with a clone"));
    let proofs = || {
        let task = parsed(&["evidence", "--json"])[0][0].clone();
        let proofs = task["proofs"].as_array().unwrap().iter();
        let describe = |proof: &Value| json!([proof["what"], proof["state"]]);
        Value::from_iter(proofs.map(describe))
    };
    let with_the_run = |state| json!([["test -s greeting.txt", state], ["README.md", "holds"]]);
    assert_eq!(proofs(), with_the_run("holds"));
    checkrein(&["doctor"]);
    let settings: Value =
        serde_json::from_str(&sandbox.read("../../.claude/settings.json")).unwrap();
    run(
        "sh".as_ref(),
        &["-c", settings["statusLine"]["command"].as_str().unwrap()],
    );

    checkrein(&["undo"]);
    assert_eq!(sandbox.read("draft.txt"), "mine\n");
    assert!(!sandbox.exists("greeting.txt"));
    assert_eq!(proofs(), with_the_run("stale"));
    checkrein(&["restore", old_snapshots[0]["name"].as_str().unwrap()]);
    assert_eq!(sandbox.read("greeting.txt"), "hello\n");
    checkrein(&["evidence", "--check"]);

    checkrein(&["steer", "THE SECOND NOTE"]);
    assert!(session(vec![Step::bash("rm greeting.txt")]).saw("THE SECOND NOTE"));
    assert!(!sandbox.exists("greeting.txt"));
    assert_has!(checkrein(&["timeline"]), "rm greeting.txt");
    checkrein(&["undo"]);
    assert_eq!(sandbox.read("greeting.txt"), "hello\n");
}
