//! The person saves a file while one of the agent's commands runs, in an editor that keeps no history.

use std::fs::File;
use std::io::Write;
use std::process::{Child, Stdio};

use checkrein_tests::{Sandbox, Step, assert_has, eventually, open_terminal};

use crate::{refused, undo};

/// A program of the person's, which runs the shell lines that they give it.
struct Program {
    process: Child,
    keyboard: File,
}

impl Program {
    fn in_terminal(sandbox: &Sandbox, folder: &str) -> Self {
        let (keyboard, terminal) = open_terminal();
        let mut shell = sandbox.command("sh");
        shell.current_dir(sandbox.path(folder)).stdin(terminal);
        let process = shell.stderr(Stdio::null()).spawn().unwrap();
        Self { process, keyboard }
    }

    /// Started from the desktop, so it has no terminal and does not stand in the project.
    fn in_window(sandbox: &Sandbox, name: &str) -> Self {
        sandbox.sh(&format!("ln -s /bin/sh ~/{name}"));
        let mut editor = sandbox.command(sandbox.home.join(name));
        editor.current_dir(&sandbox.home).stdin(Stdio::piped());
        let mut process = editor.spawn().unwrap();
        let keyboard = std::os::fd::OwnedFd::from(process.stdin.take().unwrap()).into();
        Self { process, keyboard }
    }

    fn save(&mut self, sandbox: &Sandbox, file: &str) {
        // The system counts only what goes to a disk, and a temporary folder may be in memory.
        let on_disk = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (state, path) = (on_disk.path().display(), sandbox.path(file));
        writeln!(
            self.keyboard,
            "echo x > '{state}'; echo mine > '{}'",
            path.display()
        )
        .unwrap();
        eventually("the save", || {
            sandbox.exists(file) && sandbox.read(file) == "mine\n"
        });
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// One turn with one command, which writes a text file and a database while `meanwhile` happens.
fn during_a_command(sandbox: &Sandbox, meanwhile: impl FnOnce()) {
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let call = agent.announce("./generate > named");
    sandbox.write("named", "text").write("data.db", "\0");
    sandbox.write("generated", "text");
    meanwhile();
    agent.fire("PostToolUse.Bash", call);
    agent.stop();
}

#[test]
fn a_save_from_a_terminal_or_a_window_stops_the_undo_however_short_the_command() {
    for (window, sign) in [
        (None, "you were typing in another terminal in this project"),
        (Some("pycharm64.exe"), "pycharm was writing files"),
        (Some("zed-editor"), "zed-editor was writing files"),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write(".git/info/exclude", ".env\n");
        let mut editor = match window {
            Some(name) => Program::in_window(&sandbox, name),
            None => Program::in_terminal(&sandbox, ""),
        };
        during_a_command(&sandbox, || {
            editor.save(&sandbox, "README.md");
            editor.save(&sandbox, ".env");
        });
        let complaint = refused(&sandbox, &["undo"]);
        for file in ["README.md", ".env"] {
            let line = format!(
                "{file} may hold an edit of yours: it changed during a command, while {sign}"
            );
            assert_has!(complaint, &line);
        }
        assert!(!complaint.contains("data.db"), "{complaint}");

        sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
        assert_eq!(sandbox.sh("cat README.md .env | xargs"), "mine mine");
        assert!(!sandbox.exists("data.db"));
        sandbox.checkrein(&["undo", "--force"]).success();
        assert_eq!(sandbox.sh("git status --short --ignored"), "");
    }
}

#[test]
fn so_does_one_during_a_command_whose_end_was_never_reported() {
    let sandbox = Sandbox::repository();
    let mut editor = Program::in_window(&sandbox, "emacs");
    let agent = sandbox.agent("one");
    agent.prompt("go");
    agent.announce("make test");
    editor.save(&sandbox, "README.md");
    sandbox.checkrein(&["stop"]).success();
    assert_has!(refused(&sandbox, &["undo"]), "emacs was writing files");
    drop(editor);
    assert_has!(refused(&sandbox, &["undo"]), "emacs was writing files");
}

#[test]
fn a_line_that_only_waits_and_redirects_claims_no_other_file() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let call = agent.announce("echo a > a; sleep 60");
    sandbox.write("a", "a").write("README.md", "mine");
    agent.fire("PostToolUse.Bash", call);
    agent.stop();
    undo(&sandbox);
    assert_eq!(sandbox.read("README.md"), "mine");
    assert!(!sandbox.exists("a"));
}

#[test]
fn an_idle_editor_and_work_in_another_project_are_no_obstacle() {
    let sandbox = Sandbox::repository();
    let mut idle = Program::in_window(&sandbox, "idea");
    idle.save(&sandbox, "../earlier");
    let mut elsewhere = Program::in_terminal(&sandbox, "..");
    during_a_command(&sandbox, || elsewhere.save(&sandbox, "../other"));
    undo(&sandbox);
    assert!(!sandbox.exists("generated"));
}

#[test]
fn neither_is_an_editor_left_open_for_the_night_nor_the_typing_of_a_halt() {
    let sandbox = Sandbox::repository();
    let mut editor = Program::in_window(&sandbox, "idea");
    sandbox.checkrein(&["away"]).success();
    during_a_command(&sandbox, || editor.save(&sandbox, "../log"));
    undo(&sandbox);
    assert!(!sandbox.exists("generated"));

    let sandbox = Sandbox::repository();
    let mut shell = Program::in_terminal(&sandbox, "");
    during_a_command(&sandbox, || {
        shell.save(&sandbox, "../history");
        sandbox.checkrein(&["stop"]).success();
    });
    undo(&sandbox);
    assert!(!sandbox.exists("generated"));
}

#[test]
fn real_host_a_save_during_a_test_run_is_not_undone() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety"]) else {
        return;
    };
    sandbox.write(
        "check",
        "touch ../started; until test -f notes; do sleep 0.05; done",
    );
    let mut shell = Program::in_terminal(&sandbox, "");
    std::thread::scope(|scope| {
        let steps = [Step::bash("echo work > work"), Step::bash("sh check")];
        scope.spawn(|| claude.session(&sandbox.project, steps).run().unwrap());
        eventually("the command", || sandbox.exists("../started"));
        shell.save(&sandbox, "notes");
    });
    assert_has!(
        refused(&sandbox, &["undo"]),
        "notes may hold an edit of yours"
    );
    sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
    assert_eq!(sandbox.read("notes"), "mine\n");
    assert!(!sandbox.exists("work"));
}
