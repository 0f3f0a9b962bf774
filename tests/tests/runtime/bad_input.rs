//! Every hook, at every event that it is registered for, on a bad day.

use checkrein_hosts::claude_code::ClaudeCode;
use checkrein_runtime::{Hook, Role};
use checkrein_tests::{Ran, Sandbox, json};

fn registrations() -> impl Iterator<Item = (&'static Hook, &'static str)> {
    checkrein_marketplace::hooks().flat_map(|hook| {
        checkrein_hosts::registrations(&ClaudeCode, hook)
            .into_iter()
            .map(move |(at, _)| (hook, at.name))
    })
}

fn usual_payload(event: &str) -> String {
    // A headless run cannot fire this one, so there is no capture of it.
    let event = if event == "Notification" {
        "Stop"
    } else {
        event
    };
    let variant = match event {
        "PreToolUse"
        | "PostToolUse"
        | "PostToolUseFailure"
        | "PreSkillShellCommand"
        | "PermissionRequest" => ".Bash",
        "SessionStart" => ".startup",
        "SessionEnd" => ".other",
        "StopFailure" => ".rate_limit",
        "PreCompact" => ".auto",
        _ => "",
    };
    format!("{event}{variant}")
}

#[track_caller]
fn assert_open(ran: &Ran, hook: &Hook, event: &str) {
    assert!(
        ran.code == 0 && ran.decision().is_empty(),
        "{} at {event}: {ran:?}",
        hook.name
    );
}

#[test]
fn an_unreadable_payload_fails_to_each_hooks_own_side() {
    let sandbox = Sandbox::repository();
    for (hook, event) in registrations() {
        for input in [
            &b""[..],
            b"{\"cwd\": \"/",
            b"\xc3\x28\xff\x00",
            b"[]",
            b"null",
            &[b'['; 100_000],
        ] {
            let ran = sandbox.fire_bytes(hook.name, event, input);
            match hook.role {
                Role::Gate if ["PreToolUse", "PreSkillShellCommand"].contains(&event) => {
                    assert!(ran.decision() == "deny" || ran.code == 2, "{ran:?}")
                }
                _ => assert_open(&ran, hook, event),
            }
        }
    }
}

#[test]
fn a_50_mb_payload_with_unknown_fields_is_ordinary() {
    let sandbox = Sandbox::repository();
    let padding = format!("{{\"new\": \"{}\",", "x".repeat(50 << 20));
    for hook in checkrein_marketplace::hooks() {
        let event = checkrein_hosts::registrations(&ClaudeCode, hook)[0].0.name;
        let payload = sandbox
            .payload(&usual_payload(event), json!({}))
            .to_string();
        let ran = sandbox.fire_bytes(
            hook.name,
            event,
            payload.replacen('{', &padding, 1).as_bytes(),
        );
        assert_open(&ran, hook, event);
        assert_eq!(ran.for_user(), "");
    }
}

#[test]
fn an_unknown_event_is_none_of_a_hooks_business() {
    let sandbox = Sandbox::repository();
    for hook in checkrein_marketplace::hooks() {
        sandbox
            .fire(hook.name, "Stop", json!({"hook_event_name": "NextYear"}))
            .assert_silent();
    }
}

#[test]
fn a_broken_machine_holds_up_no_ordinary_call_and_a_halt_still_holds() {
    for damage in [
        "cd ..; mkdir gone; cd gone; rmdir ../gone",
        "export XDG_STATE_HOME=$PWD/README.md",
        // Every write to a file fails, as on a full disk.
        "trap '' XFSZ; ulimit -f 0",
        "PATH=/nowhere",
        "unset HOME",
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write("README.md", "dirty");
        let fire = |hook: &str, event: &str| {
            let mut payload = sandbox.payload(&usual_payload(event), json!({}));
            if damage.contains("gone") {
                payload["cwd"] = json!(sandbox.path("deleted"));
            }
            let script = format!("({damage}; exec \"$0\" claude-code {event} 2>&1) | cat");
            let mut shell = sandbox.command("sh");
            shell
                .args(["-c", &script])
                .arg(checkrein_tests::binaries().join(hook));
            Ran::of(&mut shell, payload.to_string().as_bytes())
        };
        for (hook, event) in registrations() {
            assert_open(&fire(hook.name, event), hook, event);
        }
        sandbox.write(".harness/STOP", "");
        assert!(fire("kill-switch", "PreToolUse").halts(), "{damage}");
    }
}
