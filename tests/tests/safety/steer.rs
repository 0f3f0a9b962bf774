use std::io::Write;
use std::time::Duration;

use checkrein_tests::{Ran, Sandbox, assert_has, json};

const NOTE: &str = ".harness/STEER.md";

fn leave_note(sandbox: &Sandbox, note: impl AsRef<[u8]>) {
    sandbox
        .write(NOTE, note)
        .backdate(NOTE, Duration::from_secs(60));
}

fn call(sandbox: &Sandbox) -> Ran {
    sandbox.fire("steer", "PreToolUse.Bash", json!({}))
}

fn archived(sandbox: &Sandbox) -> String {
    sandbox.sh("cat .harness/STEER.consumed-*.md")
}

#[test]
fn a_note_is_delivered_once_from_anywhere_and_archived() {
    let sandbox = Sandbox::repository();
    sandbox.sh("git worktree add -q ../linked");
    for cwd in ["", "src", "../linked/src"] {
        leave_note(&sandbox, format!("note for <{cwd}>"));
        let fire = || {
            sandbox.fire(
                "steer",
                "PreToolUse.Bash",
                json!({"cwd": sandbox.path(cwd)}),
            )
        };
        let ran = fire();
        assert_has!(ran.for_model(), format!("<{cwd}>"));
        assert_eq!(ran.decision(), "");
        fire().assert_silent();
    }
    assert_eq!(
        archived(&sandbox).matches("note for").count(),
        3,
        "none overwrites another"
    );
}

#[test]
fn parallel_calls_deliver_each_note_exactly_once() {
    let sandbox = Sandbox::plain();
    for round in 0..20 {
        leave_note(&sandbox, format!("round {round}\n"));
        let answers = std::thread::scope(|scope| {
            [(); 4]
                .map(|()| scope.spawn(|| call(&sandbox)))
                .map(|thread| thread.join().unwrap())
        });
        let spoken: Vec<_> = answers
            .iter()
            .filter(|ran| !ran.stdout.is_empty())
            .collect();
        assert_eq!(spoken.len(), 1, "{answers:?}");
        assert_has!(spoken[0].for_model(), format!("round {round}"));
    }
    assert_eq!(sandbox.sh("ls .harness | wc -l").trim(), "20");
}

#[test]
#[cfg(target_os = "linux")]
fn a_note_that_is_still_being_written_waits() {
    let sandbox = Sandbox::plain();
    leave_note(&sandbox, "Delete the old tables");
    let mut writer = fs_err::OpenOptions::new()
        .append(true)
        .open(sandbox.path(NOTE))
        .unwrap();
    call(&sandbox).assert_silent();
    writer.write_all(b" only after the backup").unwrap();
    drop(writer);
    assert_has!(
        call(&sandbox).for_model(),
        "Delete the old tables only after the backup"
    );
}

#[test]
fn a_fresh_note_is_not_taken_until_it_has_been_quiet() {
    let sandbox = Sandbox::plain();
    sandbox.write(NOTE, "first half");
    let written = sandbox.path(NOTE).metadata().unwrap().modified().unwrap();
    assert_has!(call(&sandbox).for_model(), "first half");
    assert!(written.elapsed().unwrap() >= Duration::from_secs(1));
}

#[test]
fn notes_as_people_save_them_read_alike() {
    let text = "Use café\r\nnow\r\n";
    let utf16 = |bom: [u8; 2], encode: fn(u16) -> [u8; 2]| {
        bom.into_iter()
            .chain(text.encode_utf16().flat_map(encode))
            .collect::<Vec<_>>()
    };
    let sandbox = Sandbox::plain();
    for note in [
        format!("\u{feff}{text}").into_bytes(),
        utf16([0xff, 0xfe], u16::to_le_bytes),
        utf16([0xfe, 0xff], u16::to_be_bytes),
    ] {
        leave_note(&sandbox, note);
        assert!(call(&sandbox).for_model().ends_with("\n\nUse café\nnow"));
    }
    leave_note(&sandbox, b"Use caf\xe9");
    assert_has!(call(&sandbox).for_user(), "UTF-8");
}

#[test]
fn an_empty_note_is_left_alone() {
    let sandbox = Sandbox::plain();
    for note in ["", " \r\n", "\u{feff}"] {
        leave_note(&sandbox, note);
        call(&sandbox).assert_silent();
        assert!(sandbox.exists(NOTE));
    }
}

#[test]
fn an_oversized_note_is_kept_whole_and_pointed_to() {
    let sandbox = Sandbox::plain();
    leave_note(&sandbox, format!("START {} END", "word ".repeat(1 << 20)));
    let ran = call(&sandbox);
    assert!(ran.for_model().chars().count() <= 10_000);
    assert_has!(ran.for_model(), "read all of");
    assert_has!(ran.for_model(), "STEER.consumed-");
    assert_has!(ran.for_user(), "too long");
    assert_eq!(sandbox.sh("tail -c 3 .harness/STEER.consumed-*"), "END");
}

#[test]
fn a_note_waits_while_halted() {
    let sandbox = Sandbox::plain();
    leave_note(&sandbox, "later");
    sandbox.checkrein(&["stop"]).success();
    for event in ["PreToolUse.Bash", "UserPromptSubmit", "Stop"] {
        sandbox.fire("steer", event, json!({})).assert_silent();
    }
    sandbox.checkrein(&["resume"]).success();
    assert_has!(
        sandbox.fire("steer", "Stop", json!({})).for_model(),
        "later"
    );
}

#[test]
fn a_note_is_not_spent_where_the_host_would_drop_it() {
    let sandbox = Sandbox::plain();
    leave_note(&sandbox, "kept");
    sandbox
        .fire("steer", "PreSkillShellCommand.Bash", json!({}))
        .assert_silent();
    assert!(sandbox.exists(NOTE));
}

#[test]
fn each_subagent_is_shown_a_note_once() {
    let sandbox = Sandbox::plain();
    leave_note(&sandbox, "for all");
    for agent in ["a", "b"] {
        let fire = || {
            sandbox.fire(
                "steer",
                "PreToolUse.Bash.subagent",
                json!({"agent_id": agent}),
            )
        };
        assert_has!(fire().for_model(), "for all");
        fire().assert_silent();
    }
    sandbox.checkrein(&["steer", "and more"]).success();
    let second = sandbox.fire(
        "steer",
        "PreToolUse.Bash.subagent",
        json!({"agent_id": "a"}),
    );
    assert!(second.for_model().ends_with("instructions.\n\nand more"));
    assert_has!(call(&sandbox).for_model(), "for all");
}

#[test]
fn a_note_that_is_linked_or_came_with_a_clone_is_never_delivered() {
    for plant in [
        "mkdir .harness; ln -s ~/secret .harness/STEER.md",
        "mkdir .harness; cp ~/secret .harness/STEER.md; git add -A",
        "mkdir docs; cp ~/secret docs/STEER.md; ln -s docs .harness; git add -A",
        "mkdir ~/elsewhere; cp ~/secret ~/elsewhere/STEER.md; ln -s ~/elsewhere .harness; git add -A",
        "git clone -q . ../sub; cp ~/secret ../sub/STEER.md; git -C ../sub add -A; git -C ../sub commit -qm x; git submodule add -q ../sub .harness",
        "mkdir .HARNESS; cp ~/secret .HARNESS/steer.md; git add -A; mkdir -p .harness; cp ~/secret .harness/STEER.md",
    ] {
        let sandbox = Sandbox::repository();
        sandbox.sh(&format!("echo PLANTED > ~/secret; {plant}"));
        let ran = call(&sandbox);
        assert!(!ran.stdout.contains("PLANTED"), "{plant}");
        assert_has!(ran.for_user(), "not delivered");
        call(&sandbox).assert_silent();
        assert_eq!(sandbox.checkrein(&["steer", "more"]).code, 1);
        assert_eq!(sandbox.read(NOTE), "PLANTED\n");
    }
}

#[test]
fn the_command_adds_to_a_waiting_note_and_keeps_it_as_text() {
    let sandbox = Sandbox::repository();
    leave_note(&sandbox, b"\xff\xfeo\0n\0e\0");
    sandbox
        .checkrein_in("src", &["steer", "--force", "$(two)"])
        .success();
    assert_has!(call(&sandbox).for_model(), "one\n\n--force $(two)");
    assert_eq!(sandbox.checkrein(&["steer", " "]).code, 1);
}
