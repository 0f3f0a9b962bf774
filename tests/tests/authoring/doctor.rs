use checkrein_host_driver::isolated;
use checkrein_tests::{Claude, Ran, Sandbox, Value, assert_has, binaries, json};

use crate::{SETTINGS, checked, codes, script};

const REGISTRY: &str = "../../.claude/plugins/installed_plugins.json";

/// Runs `doctor` where the only host on the PATH is the one under test, with a scratch home.
fn doctor(sandbox: &Sandbox, more: &[&str]) -> Value {
    let folder = sandbox.home.join("only");
    if fs_err::create_dir(&folder).is_ok() {
        sandbox.sh("for program in sh git cat; do ln -s \"$(command -v $program)\" ~/only; done");
        if let Ok(claude) = std::env::var("CHECKREIN_CLAUDE") {
            checkrein_base::os::link(claude.as_ref(), &folder.join("claude")).unwrap();
        }
    }
    let mut command = sandbox.binary("checkrein");
    command
        .env("PATH", folder)
        .env("CLAUDE_CONFIG_DIR", sandbox.home.join(".claude"));
    command
        .env("ANTHROPIC_API_KEY", "made-up")
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    checked(&isolated(|| {
        Ran::of(command.args(["doctor", "--json"]).args(more), b"")
    }))
}

/// Gives a plugin its own links to the binaries, so that one can be taken away.
fn own_binaries(sandbox: &Sandbox, plugin: &str) -> String {
    let mut plugins = checkrein_marketplace::PLUGINS.iter();
    let build = checkrein_marketplace::build(plugins.find(|own| own.name == plugin).unwrap());
    let folder = sandbox
        .marketplace()
        .join(format!("plugins/{plugin}/libexec/{build}"));
    sandbox.sh(&format!(
        "rm '{0}'; mkdir '{0}'; ln -s '{1}'/* '{0}'",
        folder.display(),
        binaries().display()
    ));
    folder.display().to_string()
}

fn lines_at_session_start(sandbox: &Sandbox, claude: &Claude) -> Vec<String> {
    let run = claude.session(&sandbox.project, []).run().unwrap();
    let responses = run
        .events
        .iter()
        .filter(|event| event["subtype"] == "hook_response");
    responses
        .map(|event| event["stdout"].to_string())
        .filter(|text| text.contains("checkrein doctor"))
        .collect()
}

#[test]
fn a_full_install_is_well_and_every_hook_fires() {
    let sandbox = Sandbox::repository();
    let plugins: Vec<_> = checkrein_marketplace::PLUGINS
        .iter()
        .map(|plugin| plugin.name)
        .collect();
    let Some(claude) = sandbox.claude(&plugins) else {
        return;
    };
    let before = sandbox.sh("cat ~/.claude/settings.json ~/.claude/plugins/*.json");
    let found = doctor(&sandbox, &["--fix"]);
    assert_eq!(
        (&found["findings"], &found["fixed"]),
        (&json!([]), &json!([]))
    );
    assert_has!(
        claude.subcommand(&["--version"]).unwrap().stdout,
        found["hosts"][0]["version"].as_str().unwrap()
    );
    let fired = found["plugins"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|plugin| plugin["fired"].as_array().unwrap());
    assert!(
        fired
            .map(|name| name.as_str().unwrap())
            .eq(checkrein_marketplace::hooks().map(|hook| hook.name))
    );
    assert_eq!(
        sandbox.sh("cat ~/.claude/settings.json ~/.claude/plugins/*.json"),
        before
    );
    assert!(sandbox.journal().is_empty());
    assert_eq!(lines_at_session_start(&sandbox, &claude), [""; 0]);
}

#[test]
fn with_nothing_installed_the_person_is_not_protected() {
    assert_eq!(codes(&doctor(&Sandbox::plain(), &[])), ["NOT_INSTALLED"]);
}

#[test]
fn settings_that_switch_hooks_off_or_double_them_are_found_and_left_alone() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety", "code-review"]) else {
        return;
    };
    assert_eq!(doctor(&sandbox, &[])["ok"], true);
    sandbox.write(SETTINGS, r#"{"permissions": {}}"#);
    assert_eq!(doctor(&sandbox, &[])["ok"], true, "that is not about hooks");
    let twice = sandbox
        .checkrein(&["generate", "--recipes", "pre-tool-block"])
        .stdout;
    for (content, code) in [
        (r#"{"disableAllHooks": true}"#, "HOOKS_DISABLED"),
        (
            r#"{"enabledPlugins": {"code-review@checkrein": false}}"#,
            "PLUGIN_DISABLED",
        ),
        (r#"{"hooks": {"Stopp": []}}"#, "UNKNOWN_EVENT"),
        (&twice, "REGISTERED_TWICE"),
    ] {
        assert_eq!(
            codes(&doctor(sandbox.write(SETTINGS, content), &["--fix"])),
            [code, "SETTINGS_CHANGED"]
        );
        assert_eq!(codes(&doctor(&sandbox, &[])), [code]);
        assert_eq!(sandbox.read(SETTINGS), content);
    }
    let lines = lines_at_session_start(&sandbox, &claude);
    assert_eq!(lines.len(), 1, "once for both plugins");
    assert_has!(lines[0], "fires twice");
}

#[test]
fn bad_untrusted_and_loosened_settings_are_found() {
    let sandbox = Sandbox::repository();
    sandbox.write(
        ".harness/config.json",
        r#"{"command-guard": {"enabled": false}, "steer": {"enabled": "yes"}}"#,
    );
    sandbox.commit_as_cloned();
    let found = doctor(&sandbox, &[]);
    let mut untrusted = codes(&found);
    untrusted.sort_unstable();
    assert_eq!(
        untrusted,
        ["BAD_SETTINGS", "NOT_INSTALLED", "UNTRUSTED_SETTINGS"]
    );
    sandbox.checkrein(&["trust"]).success();
    assert_eq!(
        codes(&doctor(&sandbox, &[])),
        ["NOT_INSTALLED", "HOOK_SWITCHED_OFF", "BAD_SETTINGS"]
    );
}

#[test]
fn a_binary_that_is_inert_or_missing_is_found() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    let folder = own_binaries(&sandbox, "developer-safety");
    sandbox.sh(&format!(
        "cd '{folder}'; rm kill-switch command-guard steer"
    ));
    for (name, body) in [
        ("kill-switch", "true"),
        ("command-guard", "true"),
        ("steer", "exit 101"),
    ] {
        script(&sandbox, &format!("{folder}/{name}"), body);
    }
    assert_eq!(codes(&doctor(&sandbox, &[])), ["HOOK_FAILED"; 3]);
    sandbox.sh(&format!("rm '{folder}/command-guard'"));
    assert_eq!(codes(&doctor(&sandbox, &[])), ["MISSING_BINARY"]);
    assert_has!(
        lines_at_session_start(&sandbox, &claude).concat(),
        "lacks command-guard"
    );
}

#[test]
fn a_damaged_registry_is_mended_through_the_hosts_own_commands() {
    let sandbox = Sandbox::repository();
    let Some(_) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    assert_eq!(
        codes(&doctor(sandbox.write(REGISTRY, "{\"plug"), &["--fix"]))[0],
        "DAMAGED_REGISTRY"
    );
    assert_eq!(sandbox.read(REGISTRY), "{\"plug");
    sandbox.sh("rm ~/.claude/plugins/*.json");
    assert_eq!(codes(&doctor(&sandbox, &[]))[0], "DAMAGED_REGISTRY");
    let mended = doctor(&sandbox, &["--fix"]);
    assert_eq!(mended["findings"], json!([]));
    assert_has!(mended["fixed"].to_string(), "claude plugin marketplace add");
    assert_has!(sandbox.read(REGISTRY), "developer-safety@checkrein");
}

#[test]
fn antigravitys_plugins_are_fired_and_compared_too() {
    let sandbox = Sandbox::repository();
    let source = sandbox.marketplace().join("plugins/developer-safety");
    let install = |folder: &str| {
        sandbox.sh(&format!(
            "mkdir -p {folder}; cp -R '{}' {folder}",
            source.display()
        ))
    };
    install("~/.gemini/config/plugins");
    let found = doctor(&sandbox, &[]);
    assert_eq!(found["findings"], json!([]));
    assert_eq!(
        found["plugins"][0]["fired"],
        json!([
            "kill-switch", "steer", "watchdog", "command-guard", "secret-guard", "timeline",
            "commit-on-stop"
        ])
    );
    install(".agents/plugins");
    sandbox.write(
        ".agents/plugins/developer-safety/.antigravity-plugin/plugin.json",
        r#"{"version": "0.0.1"}"#,
    );
    script(&sandbox, "../../only/agy", "echo 1.0.2");
    assert_eq!(
        codes(&doctor(&sandbox, &[])),
        ["REGISTERED_TWICE", "OUT_OF_DATE", "OLD_HOST"]
    );
}

#[test]
fn a_settings_file_that_the_host_skips_is_found() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    let file = "../../.claude/settings.json";
    let spoilt = sandbox.read(file).replacen('{', r#"{"attribution": 1,"#, 1);
    sandbox.write(file, spoilt).write(".harness/STOP", "");
    let script = [checkrein_tests::Step::bash("touch ran")];
    claude.session(&sandbox.project, script).run().unwrap();
    assert!(sandbox.exists("ran"));
    assert_eq!(codes(&doctor(&sandbox, &[])), ["NOT_LOADED"]);
}

#[test]
fn without_git_the_person_is_not_protected() {
    let sandbox = Sandbox::plain();
    if sandbox.claude(&["hook-authoring"]).is_some() {
        assert_eq!(doctor(&sandbox, &[])["ok"], true);
        sandbox.sh("rm ~/only/git");
        assert_eq!(codes(&doctor(&sandbox, &[])), ["MISSING_BINARY"]);
    }
}

fn state_of(found: &Value, hook: &str) -> String {
    let mut hooks = found["hooks"].as_array().unwrap().iter();
    let hook = hooks.find(|row| row["name"] == hook).unwrap();
    let words = [&hook["state"], &hook["detail"]].map(Value::as_str);
    words.into_iter().flatten().collect::<Vec<_>>().join(": ")
}

#[test]
fn a_gate_that_a_clone_turns_on_waits_for_trust() {
    let sandbox = Sandbox::repository();
    if sandbox.claude(&["code-review"]).is_none() {
        return;
    }
    sandbox
        .write(
            ".harness/config.json",
            r#"{"test-gate": {"enabled": true}}"#,
        )
        .commit_as_cloned();
    assert_has!(
        state_of(&doctor(&sandbox, &[]), "test-gate"),
        "checkrein trust"
    );
}

#[test]
fn each_hook_is_on_off_or_broken_in_this_project() {
    let sandbox = Sandbox::repository();
    if sandbox
        .claude(&["developer-safety", "code-review"])
        .is_none()
    {
        return;
    }
    sandbox.write(".harness/config.json", r#"{"steer": {"enabled": false}}"#);
    let found = doctor(&sandbox, &[]);
    for (hook, state) in [
        ("kill-switch", "on"),
        ("steer", r#"off: remove "enabled": false from its settings"#),
        ("project-checks", "off: install the project-checks plugin"),
        (
            "evidence-tracker",
            "off: write a plan in .harness/PLAN.md, or name yours in its \"plans\" setting",
        ),
    ] {
        assert_eq!(state_of(&found, hook), state);
    }
    sandbox.write(".claude/test-gate.json", "{}");
    let found = doctor(&sandbox, &[]);
    assert_eq!(codes(&found), ["HOOK_BROKEN"]);
    assert_has!(
        sandbox.checkrein(&["status"]).stdout,
        "broken: it finds no tests"
    );
    sandbox.write(".claude/test-gate.json", r#"{"command": "true"}"#);
    assert_eq!(state_of(&doctor(&sandbox, &[]), "test-gate"), "on");
    sandbox.write(SETTINGS, r#"{"disableAllHooks": true}"#);
    assert_has!(
        state_of(&doctor(&sandbox, &[]), "kill-switch"),
        "off: remove disableAllHooks"
    );
}

#[test]
fn a_plugin_that_antigravity_has_switched_off_is_found() {
    let sandbox = Sandbox::repository();
    let source = sandbox.marketplace().join("plugins/developer-safety");
    sandbox.sh(&format!(
        "mkdir -p ~/.gemini/config/plugins; cp -R '{}' ~/.gemini/config/plugins",
        source.display()
    ));
    let config = sandbox.home.join(".gemini/config/config.json");
    sandbox.write(
        &config,
        r#"{"plugins": {"developer-safety": {"enabled": false}}}"#,
    );
    let found = doctor(&sandbox, &[]);
    assert_eq!(codes(&found), ["PLUGIN_DISABLED"]);
    assert_eq!(
        state_of(&found, "kill-switch"),
        "off: run `agy plugin enable developer-safety`"
    );
    let write = json!({"toolCall": {"name": "write_to_file", "args": {"TargetFile": config, "CodeContent": "{}"}}});
    let answer = sandbox.fire_on_antigravity("command-guard", "PreToolUse", write);
    assert_eq!(answer.decision(), "deny");
}

#[test]
fn what_an_old_claude_code_does_not_load_is_found() {
    let sandbox = Sandbox::repository();
    if sandbox.oldest_claude().is_none() {
        return;
    }
    doctor(&sandbox, &[]);
    sandbox.sh(&format!(
        "ln -sf '{}' ~/only/claude",
        std::env::var("CHECKREIN_OLDEST_CLAUDE").unwrap()
    ));
    let found = doctor(&sandbox, &[]);
    assert_eq!(codes(&found), ["NOT_LOADED"]);
    assert_has!(
        found["findings"].to_string(),
        "lacks the event PreSkillShellCommand"
    );
    assert_eq!(state_of(&found, "kill-switch"), "on");

    let hooks = sandbox
        .marketplace()
        .join("plugins/developer-safety/hooks/hooks.json");
    let spoilt = sandbox
        .read(&hooks)
        .replace("\"StopFailure\":", "\"Unheard\":");
    sandbox.write(&hooks, spoilt);
    assert_has!(state_of(&doctor(&sandbox, &[]), "kill-switch"), "broken");
}
