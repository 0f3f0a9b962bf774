//! `checkrein statusline`.

use std::time::{SystemTime, UNIX_EPOCH};

use checkrein_tests::{Ran, Sandbox, Value, assert_has, json};

use crate::{PLAN, configure};

const SETTINGS: &str = "../../.claude/settings.json";

fn render(sandbox: &Sandbox, input: &str) -> String {
    let mut command = sandbox.binary("checkrein");
    command
        .arg("statusline")
        .env("NO_COLOR", "1")
        .env("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "900000");
    Ran::of(&mut command, input.as_bytes()).success().stdout
}

fn line(sandbox: &Sandbox, changes: Value) -> String {
    render(sandbox, &sandbox.payload("statusLine", changes).to_string())
}

fn using(tokens: u64, size: u64) -> Value {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": tokens - 10});
    json!({"context_window": {"context_window_size": size, "current_usage": usage, "used_percentage": 100}})
}

fn in_seconds(seconds: u64) -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs()
        + seconds
}

#[test]
fn it_shows_every_segment() {
    let sandbox = Sandbox::repository();
    assert_eq!(
        line(&sandbox, json!({})),
        "Opus 5.6 | ░░░░░░░░░░ 0% | main | $0.00\n"
    );
    sandbox
        .write(".harness/PLAN.md", PLAN)
        .write(".harness/STOP", "")
        .write(".harness/STEER.md", "Hi");
    sandbox.sh("git switch -qc topic --track main; git commit -qm one --allow-empty");
    let shown = line(
        &sandbox,
        json!({
            "cost": {"total_cost_usd": 1.837},
            "rate_limits": {"five_hour": {"used_percentage": 91, "resets_at": 1},
                            "seven_day": {"used_percentage": 23.4, "resets_at": in_seconds(3 * 86_400 + 3_500)}},
            "prompt_cache": {"warm": true, "expires_at": in_seconds(3_500)},
        }),
    );
    assert_has!(
        shown,
        "HALTED | note waiting | Opus 5.6 | ░░░░░░░░░░ 0% | topic *3 ↑1 | plan 1/3 | $1.84 | 7d 23% (3d0h) | cache 5"
    );
    assert_has!(
        line(
            &sandbox,
            json!({"prompt_cache": {"warm": true, "expires_at": 1}})
        ),
        "cache cold"
    );
}

#[test]
fn the_bar_is_right_on_any_window() {
    let sandbox = Sandbox::plain();
    for (input, expected) in [
        (using(500_000, 1_000_000), "| █████░░░░░ 50% |"),
        (using(100_000, 1_000_000), "| █░░░░░░░░░ 10% |"),
        (using(126_000, 1_000_000), " 13% |"),
        (using(126_000, 200_000), " 63% |"),
        (using(250_000, 200_000), "| 250k tokens |"),
        (
            json!({"context_window": {"remaining_percentage": 70}}),
            " 30% |",
        ),
        (
            json!({"context_window": {"current_usage": null, "used_percentage": null}}),
            "5.6 | $",
        ),
    ] {
        assert_has!(line(&sandbox, input), expected);
    }
    configure(
        &sandbox,
        "compact-nudge-resume",
        json!({"windowTokens": 1_000_000}),
    );
    assert_has!(line(&sandbox, using(250_000, 200_000)), " 25% |");
}

#[test]
fn one_failure_leaves_the_rest_and_text_stays_text() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".git/index", "damaged")
        .write(".harness/PLAN.md", PLAN);
    let odd = json!({"cost": {"total_cost_usd": "free"}, "model": {"id": "a\u{1b}]0;b\u{7}\nc"}});
    assert_eq!(
        line(&sandbox, odd),
        "a]0;b c | ░░░░░░░░░░ 0% | git? | plan 1/3 | cost?\n"
    );
    assert_eq!(render(&sandbox, "{oops"), "git? | plan 1/3 | input?\n");
}

#[test]
fn installing_keeps_all_else_byte_for_byte_and_can_be_undone() {
    let sandbox = Sandbox::plain();
    let before = "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n\t\"a\": [ \"\\u00e9\" ]\r\n}\r\n";
    sandbox.write("dotfiles.json", before);
    sandbox.sh(r#"mkdir ~/.claude; chmod 640 dotfiles.json; ln -s "$PWD/dotfiles.json" ~/.claude/settings.json"#);
    sandbox.checkrein(&["statusline", "--install"]).success();
    let after = sandbox.read("dotfiles.json");
    assert!(
        after.starts_with("\u{feff}{\r\n\t\"statusLine\": {\"type\": \"command\""),
        "{after}"
    );
    assert!(
        after.ends_with(before.trim_start_matches(['\u{feff}', '{'])),
        "{after}"
    );
    assert!(
        sandbox.path(SETTINGS).is_symlink()
            && sandbox.sh("ls -l dotfiles.json").starts_with("-rw-r-----")
    );
    sandbox.checkrein(&["statusline", "--install"]).success();
    assert_eq!(sandbox.read(SETTINGS), after);
    sandbox.checkrein(&["statusline", "--uninstall"]).success();
    assert_eq!(sandbox.read(SETTINGS), before);
}

#[test]
fn the_installed_command_runs_from_a_path_with_spaces() {
    let sandbox = Sandbox::plain();
    let bin = sandbox
        .marketplace()
        .join("plugins/developer-workflows/bin");
    let mut install = sandbox.binary("checkrein");
    install
        .args(["statusline", "--install"])
        .env("PATH", bin)
        .env("CLAUDE_CONFIG_DIR", sandbox.path("config"));
    Ran::of(&mut install, b"").success();
    let settings: Value = serde_json::from_str(&sandbox.read("config/settings.json")).unwrap();
    let command = settings["statusLine"]["command"].as_str().unwrap();
    assert_has!(command, "market place");
    assert_has!(
        sandbox.sh(&format!(
            r#"echo '{{"model": {{"id": "m1"}}}}' | {command}"#
        )),
        "m1"
    );
}

#[test]
fn another_status_line_or_a_damaged_file_is_left_alone() {
    let sandbox = Sandbox::plain();
    let theirs = r#"{"statusLine": {"type": "command", "command": "checkrein statusline | mine"}}"#;
    for (content, complaint) in [
        ("{\n\"a\": }", "settings.json:2"),
        ("[]", "not a JSON object"),
        (theirs, "--force"),
    ] {
        let refused = sandbox
            .write(SETTINGS, content)
            .checkrein(&["statusline", "--install"]);
        assert!(
            refused.code == 1 && refused.stderr.contains(complaint),
            "{refused:?}"
        );
        sandbox.checkrein(&["statusline", "--uninstall"]);
        assert_eq!(sandbox.read(SETTINGS), content);
    }
    assert_has!(
        sandbox
            .checkrein(&["statusline", "--install", "--force"])
            .success()
            .stdout,
        "| mine"
    );
    assert!(!sandbox.read(SETTINGS).contains("mine"));
}

#[test]
fn any_layout_survives_installing_and_removal() {
    let sandbox = Sandbox::plain();
    for before in ["{}", r#"{"a":1,"b":[2]}"#, "{ // why\n  \n  \"a\": 1,\n}"] {
        sandbox
            .write(SETTINGS, before)
            .checkrein(&["statusline", "--install"])
            .success();
        assert_has!(sandbox.read(SETTINGS), "statusLine");
        sandbox.checkrein(&["statusline", "--uninstall"]).success();
        assert_eq!(sandbox.read(SETTINGS), before);
    }
    let last =
        "{\n  \"a\": 1, // why\n  \"statusLine\": {\"command\": \"checkrein statusline\"}\n}";
    sandbox
        .write(SETTINGS, last)
        .checkrein(&["statusline", "--uninstall"])
        .success();
    assert_eq!(sandbox.read(SETTINGS), "{\n  \"a\": 1 // why\n}");
}
