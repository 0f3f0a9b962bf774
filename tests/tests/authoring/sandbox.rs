use std::net::TcpListener;

use checkrein_tests::{Ran, Sandbox, assert_has, has_program, json};

use crate::{SETTINGS, checked, command, hooks, plugin, report, script};

fn can_isolate() -> bool {
    cfg!(target_os = "linux") && has_program("bwrap")
}

#[test]
fn a_sandboxed_hook_reaches_no_network_home_project_or_environment() {
    if !can_isolate() {
        return;
    }
    let sandbox = Sandbox::repository();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    sandbox.write("../../private", "mine");
    let probe = format!(
        "exec >&2; grep -q PreToolUse && echo payload
         bash -c ': < /dev/tcp/127.0.0.1/{port}' 2>/dev/null && echo network
         test -e '{}/private' && echo home
         test -e README.md && echo project
         test -n \"$MY_TOKEN\" && echo environment
         touch litter && echo wrote; exit 2",
        sandbox.home.display()
    );
    script(&sandbox, "probe.sh", &probe);
    let reached = |more: &[&str]| {
        let mut test = sandbox.binary("checkrein");
        test.env("MY_TOKEN", "x")
            .args(["test", "./probe.sh", "--json"])
            .args(more);
        checked(&Ran::of(&mut test, b""))["reason"].clone()
    };
    assert_eq!(reached(&["--sandbox"]), "payload\nwrote");
    assert!(!sandbox.exists("litter"));
    assert_eq!(
        reached(&[]),
        "payload\nnetwork\nhome\nproject\nenvironment\nwrote"
    );
}

#[test]
fn a_strangers_hook_reads_its_own_code_and_cannot_change_it_or_name_other_files() {
    if !can_isolate() {
        return;
    }
    let sandbox = Sandbox::plain();
    script(
        &sandbox,
        "theirs/hook.sh",
        r#"cd "$CLAUDE_PLUGIN_ROOT"; touch litter 2>/dev/null; cat words >&2; exit 2"#,
    );
    plugin(
        sandbox.write("theirs/words", "No."),
        "theirs",
        &hooks("Stop", "", command(r#""$CLAUDE_PLUGIN_ROOT"/hook.sh"#)),
    );
    let fired = report(&sandbox, &["test", "--plugin", "theirs", "--sandbox"]);
    assert_eq!(fired["hooks"][0]["reason"], "No.");
    assert!(!sandbox.exists("theirs/litter"));

    sandbox
        .write("../../private.sh", "echo PRIVATE >&2")
        .sh("ln -s ~/private.sh link.sh; mkdir .claude; ln -s ~ .claude/hooks");
    let line = format!(
        "sh {}/private.sh; sh ./link.sh; sh .claude/hooks/private.sh",
        sandbox.home.display()
    );
    sandbox.write(SETTINGS, hooks("Stop", "", command(&line)).to_string());
    let leaks = |more: &[&str]| {
        report(
            &sandbox,
            &[&["test", "--settings", SETTINGS], more].concat(),
        )["hooks"][0]["stderr"]
            .to_string()
            .matches("PRIVATE")
            .count()
    };
    assert_eq!(json!([leaks(&["--sandbox"]), leaks(&[])]), json!([0, 3]));
}

#[test]
fn where_it_cannot_isolate_nothing_runs() {
    let sandbox = Sandbox::plain();
    script(
        &sandbox,
        "broken/bwrap",
        "echo 'No permissions to create a namespace' >&2; exit 1",
    );
    for folder in ["broken", "empty"] {
        let mut test = sandbox.binary("checkrein");
        let ran = Ran::of(
            test.env("PATH", sandbox.path(folder))
                .args(["test", ": > ran", "--sandbox"]),
            b"",
        );
        assert_eq!((ran.code, sandbox.exists("ran")), (2, false));
        assert_has!(ran.stderr, "cannot isolate");
    }
}
