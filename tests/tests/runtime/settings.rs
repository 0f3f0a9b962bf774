use checkrein_tests::{Ran, Sandbox, assert_has, json};

pub const PROJECT: &str = ".harness/config.json";
const USER: &str = "../../.config/checkrein/config.json";
pub const OFF: &str = r#"{"kill-switch": {"enabled": false}}"#;

pub fn halted_call(sandbox: &Sandbox) -> Ran {
    sandbox.checkrein(&["stop", "--all"]);
    sandbox.fire("kill-switch", "PreToolUse.Bash", json!({}))
}

#[test]
fn the_projects_file_is_laid_over_the_users() {
    let sandbox = Sandbox::repository();
    sandbox.write(USER, OFF);
    halted_call(&sandbox).assert_silent();
    sandbox
        .write(PROJECT, r#"{"kill-switch": {"enabled": true}}"#)
        .sh("git add -A");
    assert!(halted_call(&sandbox).halts(), "tightening needs no consent");
}

#[test]
fn files_as_people_save_them_are_ordinary() {
    let text =
        "{\r\n  // off for now\r\n  \"kill-switch\": {\"enabled\": false, /* sic */},\r\n}\r\n";
    let utf16 = [0xfeff]
        .into_iter()
        .chain(text.encode_utf16())
        .flat_map(u16::to_le_bytes);
    for saved in [
        text.into(),
        format!("\u{feff}{text}").into_bytes(),
        utf16.collect(),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write(PROJECT, saved);
        halted_call(&sandbox).assert_silent();
    }
}

#[test]
fn a_mistake_is_placed_told_once_and_never_switches_the_hook_off() {
    for (text, complaint) in [
        (
            "{\n\"kill-switch\": {\n\"enabled\": \"no\"}}",
            "config.json:3: kill-switch.enabled: expected true or false",
        ),
        (
            "{\n\"kill-switch\": {\"enable\": false}}",
            "config.json:2: kill-switch.enable: unknown field",
        ),
        (
            "{\n\"kill_switch\": {\"enabled\": false}}",
            "config.json:2: kill_switch: no such hook; did you mean",
        ),
        (
            "{\"kill-switch\": false}",
            "config.json:1: kill-switch: expected an object",
        ),
        (
            "{\"kill-switch\": {\"enabled\": false}\n\n\"steer\": {}}",
            "config.json:",
        ),
        ("{\n“kill-switch”: {}}", "config.json:2: a curly quote"),
        (
            "{\"kill-switch\": {},\n\"kill-switch\": {\"enabled\": false}}",
            "config.json:2: \"kill-switch\" is set twice",
        ),
        ("[]", "expected an object"),
        (&"[".repeat(100_000), "config.json:1"),
        (&" ".repeat(2 << 20), "is over 1024 KB"),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write(PROJECT, text);
        let ran = halted_call(&sandbox);
        assert!(ran.halts(), "{complaint}");
        assert_has!(ran.for_user(), complaint);
        assert_eq!(halted_call(&sandbox).for_user(), "");
    }
}

#[test]
fn a_mistake_costs_only_its_own_key() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        PROJECT,
        r#"{"commit-on-stop": {"keep": "many", "branches": true}}"#,
    );
    assert_has!(
        sandbox.fire("commit-on-stop", "Stop", json!({})).for_user(),
        "commit-on-stop.keep"
    );
    assert_has!(sandbox.sh("git branch"), "auto-save/");
}

#[test]
fn a_pipe_in_the_files_place_hangs_nothing() {
    let sandbox = Sandbox::plain();
    sandbox.sh("mkdir .harness; mkfifo .harness/config.json .harness/STEER.md");
    assert_has!(halted_call(&sandbox).for_user(), "is not a file");
    sandbox.checkrein(&["resume", "--all"]).success();
    assert_has!(
        sandbox
            .fire("steer", "PreToolUse.Bash", json!({}))
            .for_user(),
        "not delivered"
    );
}
