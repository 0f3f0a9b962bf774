//! The launcher with no binaries beside it, and no source to build them from.

use checkrein_host_driver::isolated;
use checkrein_runtime::VERSION;
use checkrein_tests::{Ran, Sandbox, Step, assert_has, json};

use crate::servers::{Server, archive_name, publish_release, publish_source};

fn launch(sandbox: &Sandbox, hook: &str, session: &str, release_url: &str) -> Ran {
    let launcher = sandbox
        .unbuilt_marketplace()
        .join("plugins/developer-safety/scripts/launch");
    let payload = sandbox.payload(
        "PreToolUse.Bash",
        json!({"session_id": session, "cwd": sandbox.path("src")}),
    );
    let mut command = sandbox.command(launcher);
    command
        .args([hook, "claude-code", "PreToolUse"])
        .env("CHECKREIN_RELEASE_URL", release_url);
    Ran::of(&mut command, payload.to_string().as_bytes()).success()
}

#[test]
fn hooks_that_start_together_fetch_the_release_once() {
    let sandbox = Sandbox::repository();
    let server = Server::files(publish_release(&sandbox, VERSION), false);
    sandbox.unbuilt_marketplace();
    sandbox.checkrein(&["steer", "the note"]).success();
    let answers = std::thread::scope(|scope| {
        let hooks = ["kill-switch", "steer", "kill-switch", "steer"];
        hooks
            .map(|hook| scope.spawn(|| launch(&sandbox, hook, "one", &server.url)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(
        answers
            .iter()
            .filter(|ran| ran.for_model().contains("the note"))
            .count(),
        1
    );
    assert_eq!(
        sandbox.read("../../ran").lines().count(),
        4,
        "each waited for its binary"
    );
    assert_eq!(server.requests(), 2, "the archive and its checksum");
}

#[test]
fn a_wrong_checksum_or_a_cut_connection_installs_nothing_and_the_next_session_retries() {
    for (cut, cause) in [(false, "checksum is wrong"), (true, "curl")] {
        let sandbox = Sandbox::repository();
        let releases = publish_release(&sandbox, VERSION);
        if !cut {
            sandbox.sh(&format!("echo >> ~/releases/{}", archive_name()));
        }
        let bad = Server::files(releases, cut);
        let told = launch(&sandbox, "kill-switch", "one", &bad.url).for_user();
        assert_has!(told, "hooks are OFF");
        assert_has!(told, cause);
        let requests = bad.requests();
        launch(&sandbox, "kill-switch", "one", &bad.url).assert_silent();
        assert_eq!(bad.requests(), requests, "one attempt a session");
        assert!(!sandbox.exists("../../ran"));

        let good = Server::files(publish_release(&sandbox, VERSION), false);
        launch(&sandbox, "kill-switch", "two", &good.url).assert_silent();
        assert!(sandbox.exists("../../ran"));
    }
}

#[test]
fn a_dead_installers_lock_is_taken_over() {
    let sandbox = Sandbox::repository();
    let server = Server::files(publish_release(&sandbox, VERSION), false);
    sandbox.sh(&format!(
        "mkdir -p ~/.local/share/checkrein; ln -s $$ ~/.local/share/checkrein/{VERSION}.lock"
    ));
    launch(&sandbox, "kill-switch", "one", &server.url).assert_silent();
    assert!(sandbox.exists("../../ran"));
}

#[test]
fn with_no_binaries_the_person_is_told_each_session_and_a_halt_still_holds() {
    let sandbox = Sandbox::repository();
    sandbox.unbuilt_marketplace();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    claude
        .install(
            sandbox.unbuilt_marketplace().to_str().unwrap(),
            &["developer-safety@checkrein"],
        )
        .unwrap();
    for session in ["one", "two"] {
        let script = [Step::bash(&format!("touch {session}"))];
        let run = claude.session(&sandbox.project, script).run().unwrap();
        let output = run
            .events
            .iter()
            .filter(|event| event["subtype"] == "hook_response")
            .map(|event| event["stdout"].to_string());
        assert_eq!(
            output.filter(|text| text.contains("hooks are OFF")).count(),
            1
        );
        assert!(sandbox.exists(session), "the agent can work");
    }
    sandbox
        .write(".harness/STOP", "")
        .sh("git worktree add -q ~/linked");
    for directory in [sandbox.path("src"), sandbox.home.join("linked")] {
        let run = claude
            .session(&directory, [Step::bash("touch halted")])
            .run()
            .unwrap();
        assert!(run.model_calls() == 1 && !directory.join("halted").exists());
    }
}

#[test]
fn with_no_binaries_antigravity_gets_valid_answers() {
    let sandbox = Sandbox::plain();
    let plugin = sandbox
        .unbuilt_marketplace()
        .join("plugins/developer-safety");
    let fire = |hook, event| sandbox.fire_in_antigravity_plugin(&plugin, hook, event, json!({}));
    fire("kill-switch", "PreToolUse").assert_silent();
    assert_eq!(fire("steer", "Stop").stdout, "{}");
    assert_has!(
        fire("steer", "PreInvocation").json()["injectSteps"].to_string(),
        "hooks are OFF"
    );
    sandbox.write(".harness/STOP", "");
    assert_eq!(fire("kill-switch", "PreToolUse").decision(), "deny");
    assert_eq!(
        fire("kill-switch", "PreInvocation").json()["terminationBehavior"],
        "terminate"
    );
}

#[test]
fn an_update_runs_the_new_binaries_and_keeps_what_was_stored() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let source = publish_source(&sandbox);
    publish_release(&sandbox, VERSION);
    let releases = publish_release(&sandbox, "99.0.0");
    sandbox.write(
        ".harness/config.json",
        r#"{"commit-on-stop": {"branches": true}}"#,
    );
    sandbox.sh("git add -A; git commit -qm settings");
    sandbox.checkrein(&["trust"]).success();
    isolated(|| {
        let (git, releases) = (
            Server::git(sandbox.home.join("git")),
            Server::files(releases, false),
        );
        let claude = claude.env("CHECKREIN_RELEASE_URL", &releases.url);
        claude
            .install(
                &format!("{}/checkrein.git", git.url),
                &["developer-safety@checkrein"],
            )
            .unwrap();
        let work = |text: &str| {
            let script = [Step::bash(&format!("echo {text} > work.txt"))];
            claude.session(&sandbox.project, script).run().unwrap();
            sandbox.sh("sort -u ~/ran; rm ~/ran")
        };
        assert_eq!(work("old"), VERSION);
        sandbox.sh(&format!(
            "cd '{}'; grep -rlF {VERSION} plugins | xargs perl -pi -e 's/\\Q{VERSION}/99.0.0/'; git commit -qam next",
            source.display()
        ));
        for update in [
            &["marketplace", "update", "checkrein"][..],
            &["update", "developer-safety@checkrein"],
        ] {
            let updated = claude.subcommand(&[&["plugin"], update].concat()).unwrap();
            assert!(updated.succeeded(), "{updated:?}");
        }
        assert_eq!(work("new"), "99.0.0");
    });
    assert_eq!(
        sandbox
            .sh("git branch --list 'auto-save/*'")
            .lines()
            .count(),
        2,
        "settings and trust still apply"
    );
    sandbox
        .checkrein(&["restore", &sandbox.snapshots()[1]])
        .success();
    assert_eq!(sandbox.read("work.txt"), "old\n");
}

#[test]
fn binaries_of_the_same_version_do_not_run_under_newer_manifests() {
    let sandbox = Sandbox::repository();
    let server = Server::files(publish_release(&sandbox, VERSION), false);
    launch(&sandbox, "kill-switch", "one", &server.url).assert_silent();
    sandbox.sh("rm ~/ran");

    let plugin = checkrein_marketplace::PLUGINS[0];
    let hooks = &plugin.hooks[..1];
    let changed = checkrein_marketplace::build(&checkrein_runtime::Plugin { hooks, ..plugin });
    let launcher = sandbox
        .unbuilt_marketplace()
        .join("plugins/developer-safety/scripts/launch");
    let script = sandbox.read(&launcher);
    sandbox.write(
        &launcher,
        script.replace(&checkrein_marketplace::build(&plugin), &changed),
    );
    let told = launch(&sandbox, "kill-switch", "two", &server.url).for_user();
    assert_has!(told, "has changed since the release");
    assert!(!sandbox.exists("../../ran"));
}

#[test]
fn a_call_that_it_does_not_understand_stops_no_work() {
    let sandbox = Sandbox::plain();
    let scripts = sandbox
        .marketplace()
        .join("plugins/developer-safety/scripts");
    let calls: [&[&str]; 4] = [&[], &[""], &["no-such-hook", "host", "Event"], &["--help"]];
    for shell in ["sh", "bash"] {
        for arguments in calls {
            for launcher in [scripts.join("launch"), "launch".into()] {
                let mut command = sandbox.command(shell);
                command.current_dir(&scripts).arg(launcher).args(arguments);
                let ran = Ran::of(&mut command, b"").success();
                assert_eq!(ran.stdout, "");
                assert_has!(ran.stderr, "that hook is OFF");
            }
        }
    }
}

#[test]
fn a_gate_that_dies_refuses_the_call_and_holds_up_nothing_else() {
    let sandbox = Sandbox::plain();
    let plugin = sandbox
        .unbuilt_marketplace()
        .join("plugins/developer-safety");
    let build = checkrein_marketplace::build(&checkrein_marketplace::PLUGINS[0]);
    for name in ["kill-switch", "steer"] {
        let binary = plugin.join("libexec").join(&build).join(name);
        sandbox
            .write(&binary, "#!/bin/sh\nexit 134\n")
            .sh(&format!("chmod +x '{}'", binary.display()));
    }
    // The second is the launcher of Windows.
    fs_err::copy(
        checkrein_tests::binaries().join("launch"),
        plugin.join("scripts/launch.exe"),
    )
    .unwrap();
    for launcher in ["launch", "launch.exe"] {
        let status = |arguments: &[&str]| {
            let mut command = sandbox.command(plugin.join("scripts").join(launcher));
            command
                .args(arguments)
                .output()
                .unwrap()
                .status
                .code()
                .unwrap()
        };
        assert_eq!(status(&["kill-switch", "claude-code", "PreToolUse"]), 2);
        assert_eq!(status(&["kill-switch", "claude-code", "Stop"]), 134);
        assert_eq!(status(&["steer", "claude-code", "PreToolUse"]), 134);
        assert_eq!(status(&["unknown", "claude-code", "PreToolUse"]), 0);
        assert_eq!(status(&[]), 0);
    }
}

/// On Windows, the launcher cannot start until a session or `scripts/build` has put a program there.
#[test]
fn no_entry_has_the_host_refuse_calls_when_the_launcher_cannot_start() {
    for file in checkrein_marketplace::generated::files() {
        assert!(
            !file.path.starts_with("plugins/") || !file.content.contains("onFailure"),
            "{}",
            file.path
        );
    }
}
