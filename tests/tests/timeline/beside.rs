//! The person, or a program of theirs, writes a file while one of the agent's commands runs.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use checkrein_base::os::counts_writes_of_commands;
use checkrein_tests::{Sandbox, Step, assert_has, eventually, json, open_terminal};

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
        shell
            .current_dir(sandbox.path(folder))
            .process_group(0)
            .stdin(terminal);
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

    /// A script that was started in the project, and left running.
    fn in_background(sandbox: &Sandbox, program: &[&str]) -> Self {
        let mut job = sandbox.command(program[0]);
        job.args(&program[1..]).current_dir(&sandbox.project);
        job.process_group(0).stdin(Stdio::piped());
        let mut process = job.stdout(Stdio::null()).spawn().unwrap();
        let keyboard = std::os::fd::OwnedFd::from(process.stdin.take().unwrap()).into();
        Self { process, keyboard }
    }

    /// Runs `line`, and waits for its end.
    fn run(&mut self, sandbox: &Sandbox, line: &str) {
        let done = sandbox.home.join("done");
        writeln!(self.keyboard, "{line}; : > '{}'", done.display()).unwrap();
        eventually("the line", || std::fs::remove_file(&done).is_ok());
    }

    fn save(&mut self, sandbox: &Sandbox, file: &str) {
        let on_disk = on_disk();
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
fn a_save_from_a_window_stops_the_undo_however_short_the_command() {
    for (name, sign) in [
        ("pycharm64.exe", "pycharm was writing files"),
        ("zed-editor", "zed-editor was writing files"),
    ] {
        let sandbox = Sandbox::repository();
        sandbox.write(".git/info/exclude", ".env\n");
        let mut editor = Program::in_window(&sandbox, name);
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
fn a_program_for_documents_puts_only_documents_in_doubt() {
    let sandbox = Sandbox::repository();
    let mut office = Program::in_window(&sandbox, "soffice.bin");
    during_a_command(&sandbox, || office.save(&sandbox, "budget.csv"));
    let complaint = refused(&sandbox, &["undo"]);
    assert_has!(complaint, "budget.csv may hold an edit of yours");
    assert!(!complaint.contains("generated"), "{complaint}");
}

#[test]
fn where_another_machine_may_write_an_undo_asks_about_a_long_commands_files() {
    for is_away in [false, true] {
        let mut sandbox = Sandbox::repository();
        sandbox.sh("mkdir ../Dropbox; cp -r . ../Dropbox/app");
        sandbox.project = sandbox.project.with_file_name("Dropbox").join("app");
        if is_away {
            sandbox.checkrein(&["away"]).success();
        }
        during_a_command(&sandbox, || {
            drop(sandbox.sh("sleep 2; echo mine > README.md"))
        });
        if is_away {
            assert_has!(undo(&sandbox), "README.md");
        } else {
            let complaint = refused(&sandbox, &["undo"]);
            assert_has!(complaint, "README.md may hold an edit of yours");
            assert_has!(complaint, "while another machine could write there unseen");
            assert!(!complaint.contains("named"), "{complaint}");
        }
    }
}

fn write_to_disk(file: &tempfile::NamedTempFile) -> String {
    format!("cp /bin/sh '{}'", file.path().display())
}

/// The system counts only what goes to a disk, and a temporary folder may be in memory.
fn on_disk() -> tempfile::NamedTempFile {
    tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

#[test]
fn so_does_a_file_from_a_script_or_from_another_machine_also_while_away() {
    for courier in [None, Some("sftp-server")] {
        let sandbox = Sandbox::repository();
        let mut program = match courier {
            Some(name) => Program::in_window(&sandbox, name),
            None => {
                sandbox.sh("ln -s /bin/sh ~/job");
                Program::in_background(&sandbox, &[sandbox.home.join("job").to_str().unwrap()])
            }
        };
        program.save(&sandbox, "../earlier");
        sandbox.checkrein(&["away"]).success();
        during_a_command(&sandbox, || program.save(&sandbox, "results.csv"));
        let complaint = refused(&sandbox, &["undo"]);
        assert_has!(complaint, "results.csv may hold an edit of yours");
        assert_has!(
            complaint,
            &format!("{} was writing files", courier.unwrap_or("job"))
        );
        sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
        assert_eq!(sandbox.read("results.csv"), "mine\n");
    }
}

#[test]
fn the_person_names_what_is_theirs_and_the_rest_is_taken_back() {
    let sandbox = Sandbox::repository();
    let mut shell = Program::in_terminal(&sandbox, "");
    during_a_command(&sandbox, || shell.save(&sandbox, "README.md"));
    assert_has!(refused(&sandbox, &["undo"]), "--keep PATH");
    assert_has!(
        refused(&sandbox, &["undo", "--keep", "REDME.md"]),
        "no change to"
    );
    let undone = sandbox
        .checkrein(&["undo", "--keep", "README.md"])
        .success();
    assert_has!(undone.stdout, "README.md is kept, as you asked");
    assert_eq!(
        sandbox.sh("git status --short; cat README.md"),
        " M README.md\nmine"
    );
}

#[test]
fn a_log_that_the_person_has_open_and_an_editors_swap_file_are_theirs_without_a_question() {
    let sandbox = Sandbox::repository();
    sandbox
        .write(".README.md.swp", "\0")
        .write("data.db", "\0old");
    let mut tee = Program::in_background(&sandbox, &["tee", "-a", "night.out", "data.db"]);
    eventually("the log", || sandbox.exists("night.out"));
    during_a_command(&sandbox, || {
        writeln!(tee.keyboard, "a line").unwrap();
        eventually("the line", || sandbox.read("data.db").contains("a line"));
        sandbox.sh("rm .README.md.swp");
    });
    assert_has!(refused(&sandbox, &["undo"]), "data.db is open in tee");
    drop(tee);
    undo(&sandbox);
    assert_eq!(sandbox.read("night.out"), "a line\n");
    assert_eq!(sandbox.read("data.db"), "\0old");
    assert!(!sandbox.exists("generated") && !sandbox.exists(".README.md.swp"));
}

#[test]
fn a_commit_from_a_terminal_or_an_editors_button_is_not_taken_back_unasked() {
    for window in [None, Some("cursor")] {
        let (sandbox, scratch) = (Sandbox::repository(), on_disk());
        let mut program = match window {
            Some(name) => Program::in_window(&sandbox, name),
            None => Program::in_terminal(&sandbox, ""),
        };
        let agent = sandbox.agent("one");
        agent.prompt("go");
        let call = agent.announce("echo work > work; npm test && git status --short");
        sandbox.write("work", "work");
        let git = format!("git -C '{}'", sandbox.project.display());
        let commit = format!("{git} commit -q --allow-empty -m Mine; {git} tag mine");
        program.run(&sandbox, &format!("{}; {commit}", write_to_disk(&scratch)));
        agent.fire("PostToolUse.Bash", call);
        agent.stop();
        assert_has!(
            refused(&sandbox, &["undo"]),
            ".git may hold an edit of yours"
        );
        sandbox.checkrein(&["undo", "--keep", ".git"]).success();
        assert_eq!(sandbox.sh("git log -1 --format=%s; git tag"), "Mine\nmine");
        assert!(!sandbox.exists("work"));
    }
}

#[test]
fn a_script_that_runs_elsewhere_puts_in_doubt_the_folder_that_it_was_seen_to_write_in() {
    let sandbox = Sandbox::repository();
    sandbox.sh("ln -s /bin/sh ~/bench; mkdir results");
    let mut shell = Program::in_window(&sandbox, "sh");
    writeln!(shell.keyboard, "~/bench").unwrap();
    sandbox.agent("earlier").prompt("look");
    sandbox.agent("earlier").stop();
    eventually("the script", || {
        sandbox.sh(&format!("ps -o comm= --ppid {} || :", shell.process.id())) == "bench"
    });
    shell.save(&sandbox, "results/1");
    during_a_command(&sandbox, || shell.save(&sandbox, "results/2"));
    let complaint = refused(&sandbox, &["undo"]);
    assert_has!(complaint, "results/2 may hold an edit of yours");
    assert!(!complaint.contains("generated"), "{complaint}");
}

#[test]
fn a_terminal_in_another_project_counts_and_so_does_one_that_is_closed_at_once() {
    for (folder, is_closed) in [("../other", false), ("", true)] {
        let sandbox = Sandbox::repository();
        sandbox.sh("git init -q ../other");
        let mut shell = Some(Program::in_terminal(&sandbox, folder));
        during_a_command(&sandbox, || {
            shell.as_mut().unwrap().save(&sandbox, "README.md");
            shell.take_if(|_| is_closed);
        });
        assert_has!(
            refused(&sandbox, &["undo"]),
            "README.md may hold an edit of yours"
        );
    }
}

#[test]
fn a_save_to_the_very_file_that_is_being_tested_is_in_doubt() {
    let sandbox = Sandbox::repository();
    let mut editor = Program::in_window(&sandbox, "pycharm");
    let agent = sandbox.agent("one");
    agent.prompt("go");
    let call = agent.announce("pytest -q README.md 2>&1");
    editor.save(&sandbox, "README.md");
    agent.fire("PostToolUse.Bash", call);
    agent.stop();
    assert_has!(
        refused(&sandbox, &["undo"]),
        "README.md may hold an edit of yours"
    );
}

#[test]
fn so_is_what_the_person_types_that_takes_no_new_page_on_the_disk() {
    let sandbox = Sandbox::repository();
    sandbox.sh("for name in notes old gone run; do echo $name > $name; done");
    let mut shell = Program::in_terminal(&sandbox, "");
    during_a_command(&sandbox, || {
        shell.run(
            &sandbox,
            "echo two >> notes; mv old new; rm gone; chmod +x run",
        )
    });
    let complaint = refused(&sandbox, &["undo"]);
    for file in ["notes", "old", "new", "gone", "run"] {
        assert_has!(complaint, format!(" {file} may hold an edit of yours"));
    }
}

#[test]
fn so_is_the_work_of_a_shell_that_was_opened_and_closed_meanwhile() {
    let (sandbox, scratch) = (Sandbox::repository(), on_disk());
    let mut terminal = Program::in_window(&sandbox, "tmux");
    let line = format!(
        "({}; cd '{}'; echo mine > README.md)",
        write_to_disk(&scratch),
        sandbox.project.display()
    );
    during_a_command(&sandbox, || terminal.run(&sandbox, &line));
    assert_has!(
        refused(&sandbox, &["undo"]),
        "README.md may hold an edit of yours"
    );
}

#[test]
fn a_database_is_kept_with_its_logs() {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("one");
    agent.prompt("go");
    agent.run("touch work app.db-wal app.db-shm");
    agent.stop();
    sandbox.checkrein(&["undo", "--keep", "app.db"]).success();
    assert_eq!(
        sandbox.sh("git status --short | xargs"),
        "?? app.db-shm ?? app.db-wal"
    );
}

#[test]
fn a_loop_in_a_shell_is_seen_though_the_agent_was_halted() {
    let sandbox = Sandbox::repository();
    let mut shell = Program::in_terminal(&sandbox, "");
    during_a_command(&sandbox, || {
        shell.save(&sandbox, "1");
        shell.save(&sandbox, "2");
        sandbox.checkrein(&["stop"]).success();
    });
    assert_has!(refused(&sandbox, &["undo"]), "2 may hold an edit of yours");
}

#[test]
fn looking_at_how_it_is_going_is_no_edit() {
    let sandbox = Sandbox::repository();
    let mut shell = Program::in_terminal(&sandbox, "");
    let look = "for what in status timeline diff report; do checkrein $what > /dev/null; done";
    assert!(
        is_undone_without_a_question(&sandbox, &mut shell, look)
            || !counts_writes_of_commands(&sandbox.project)
    );
}

/// When the person types `line` during a command. A file system with no journal now and then charges
/// a process for its own tables, so this tries several times.
fn is_undone_without_a_question(sandbox: &Sandbox, shell: &mut Program, line: &str) -> bool {
    let line = format!(
        "PATH='{}':$PATH; {line}",
        checkrein_tests::binaries().display()
    );
    (0..10).any(|_| {
        during_a_command(sandbox, || shell.run(sandbox, &line));
        let is_undone = sandbox.checkrein(&["undo"]).code == 0;
        if !is_undone {
            sandbox.checkrein(&["undo", "--force"]).success();
        }
        sandbox.checkrein(&["resume"]).success();
        is_undone
    })
}

#[test]
fn neither_is_a_halt_but_a_command_just_before_it_is() {
    let (sandbox, scratch) = (Sandbox::repository(), on_disk());
    let mut shell = Program::in_terminal(&sandbox, "");
    // A shell may add each line to its history.
    let halt = format!(
        "echo stop >> '{}'; checkrein stop Enough > /dev/null",
        scratch.path().display()
    );
    assert!(is_undone_without_a_question(&sandbox, &mut shell, &halt));
    let edit = format!(
        "{}; sed -i s/^/mine/ README.md; {halt}",
        write_to_disk(&scratch)
    );
    assert!(!is_undone_without_a_question(&sandbox, &mut shell, &edit));
}

#[test]
fn an_idle_script_and_an_editors_helper_are_no_obstacle_and_a_watcher_is_one_only_to_data() {
    let (sandbox, scratch) = (Sandbox::repository(), on_disk());
    let mut idle = Program::in_background(&sandbox, &["sh"]);
    idle.run(&sandbox, &write_to_disk(&scratch));
    let watch = "import ctypes, os; c = ctypes.CDLL(None); c.inotify_add_watch(c.inotify_init(), b'.', 2); os.system('sh')";
    let mut watcher = Program::in_background(&sandbox, &["python3", "-c", watch]);
    sandbox.sh("ln -s /bin/sh ~/cursor");
    let editor = sandbox.home.join("cursor");
    let mut helper = Program::in_background(&sandbox, &[editor.to_str().unwrap(), "-c", "sh; :"]);
    watcher.run(&sandbox, ":");
    during_a_command(&sandbox, || {
        watcher.run(&sandbox, &write_to_disk(&scratch));
        helper.run(&sandbox, &write_to_disk(&scratch));
        sandbox.write("db.json", "[]").write("package.json", "{}");
    });
    let complaint = refused(&sandbox, &["undo"]);
    let asked = complaint.lines().filter(|line| line.contains("may hold"));
    let asked = Vec::from_iter(asked.filter_map(|line| line.split_whitespace().next()));
    assert_eq!(asked, ["data.db", "db.json"]);
    sandbox.checkrein(&["undo", "--keep", "db.json"]).success();
    assert!(sandbox.exists("db.json"));
    assert!(!sandbox.exists("generated"));
}

#[test]
fn the_agents_own_edit_of_a_kept_file_can_still_be_taken_back() {
    let sandbox = Sandbox::repository();
    sandbox.write("notes", "1\n2\n3\n4\n");
    let mut terminal = Program::in_window(&sandbox, "emacs");
    let (agent, scratch) = (sandbox.agent("one"), on_disk());
    agent.prompt("go");
    agent.run("sed -i s/1/agent/ notes");
    let call = agent.announce("make test");
    terminal.run(&sandbox, &write_to_disk(&scratch));
    sandbox.sh("echo mine >> notes");
    agent.fire("PostToolUse.Bash", call);
    agent.stop();
    let said = sandbox.checkrein(&["undo", "--keep", "notes"]).success();
    assert_has!(said.stdout, "takes them back: 1 (notes).");
    sandbox.checkrein(&["undo", "--step", "1"]).success();
    assert_eq!(sandbox.read("notes"), "1\n2\n3\n4\nmine\n");
}

#[test]
fn a_save_while_a_hook_runs_the_tests_is_in_doubt_too() {
    let sandbox = Sandbox::repository();
    sandbox.write("README.md", "first\n2\n3\n");
    let mut editor = Program::in_window(&sandbox, "emacs");
    let wait = "touch ~/began; until test -e ~/saved; do sleep 0.05; done";
    let gate = json!({"test-gate": {"enabled": true, "command": wait, "timeout": 60}});
    sandbox.write(".harness/config.json", gate.to_string());
    sandbox.checkrein(&["trust"]).success();
    let agent = sandbox.agent("session");
    agent.prompt("go");
    sandbox.fire("test-gate", "UserPromptSubmit", json!({}));
    agent.run("echo agent >> README.md");
    std::thread::scope(|threads| {
        threads.spawn(|| sandbox.fire("test-gate", "Stop", json!({})));
        eventually("the tests", || sandbox.home.join("began").exists());
        editor.run(&sandbox, &write_to_disk(&on_disk()));
        sandbox.sh("sed -i s/first/mine/ README.md; touch ~/saved");
    });
    agent.stop();
    assert_has!(
        refused(&sandbox, &["undo"]),
        "README.md may hold an edit of yours"
    );
    sandbox
        .checkrein(&["undo", "--keep", "README.md"])
        .success();
    sandbox.checkrein(&["undo", "--step", "1"]).success();
    assert_eq!(sandbox.read("README.md"), "mine\n2\n3\n");
}

#[test]
fn a_stash_during_a_command_does_not_pass_for_the_agent_taking_its_edit_back() {
    let (sandbox, scratch) = (Sandbox::repository(), on_disk());
    let mut editor = Program::in_window(&sandbox, "emacs");
    sandbox.sh("seq 5 >> README.md");
    let (agent, before) = (sandbox.agent("one"), sandbox.state());
    agent.prompt("go");
    agent.run("echo agent >> README.md");
    let call = agent.announce("make test");
    editor.run(&sandbox, &write_to_disk(&scratch));
    sandbox.sh("git stash -q");
    agent.fire("PostToolUse.Bash", call);
    agent.stop();
    sandbox.sh("git stash pop -q");
    assert_has!(refused(&sandbox, &["undo"]), "README.md may hold");
    sandbox.checkrein(&["undo", "--force"]).success();
    assert_eq!(sandbox.state(), before);
}

#[test]
fn an_empty_folder_is_in_doubt_and_a_kept_commit_is_not_called_undone() {
    let (sandbox, scratch) = (Sandbox::repository(), on_disk());
    let mut terminal = Program::in_terminal(&sandbox, ".");
    terminal.run(&sandbox, ":");
    during_a_command(&sandbox, || {
        let line = "mkdir drafts; git commit -q --allow-empty -m Mine";
        terminal.run(&sandbox, &format!("{line}; {}", write_to_disk(&scratch)));
    });
    assert_has!(refused(&sandbox, &["undo"]), "drafts may hold");
    sandbox
        .checkrein(&["undo", "--keep", "drafts", ".git"])
        .success();
    assert_eq!(
        sandbox.timeline()[0]["leftAlone"],
        json!(["drafts", ".git"])
    );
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
fn an_idle_editor_and_a_terminal_that_was_only_opened_are_no_obstacle() {
    let sandbox = Sandbox::repository();
    let mut idle = Program::in_window(&sandbox, "idea");
    idle.save(&sandbox, "../earlier");
    let mut shell = Program::in_terminal(&sandbox, "");
    shell.run(&sandbox, ":");
    // It goes on to wait for the next line.
    std::thread::sleep(std::time::Duration::from_millis(200));
    during_a_command(&sandbox, || drop(sandbox.sh("echo more >> README.md")));
    undo(&sandbox);
    assert!(!sandbox.exists("generated"));
}

#[test]
fn neither_is_an_editor_left_open_for_the_night() {
    let sandbox = Sandbox::repository();
    let mut editor = Program::in_window(&sandbox, "idea");
    sandbox.checkrein(&["away"]).success();
    during_a_command(&sandbox, || editor.save(&sandbox, "../log"));
    undo(&sandbox);
    assert!(!sandbox.exists("generated"));
}

#[test]
fn real_host_the_formatter_leaves_such_a_file_alone() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.claude(&["developer-safety", "project-checks"]) else {
        return;
    };
    let settings = r#"{"command": "sed -i s/^m.*/tidy/ {file}"}"#;
    sandbox
        .write(".claude/project-checks.json", settings)
        .write(
            "check",
            "touch ../started; until test -f notes.py; do sleep 0.05; done",
        );
    sandbox.checkrein(&["trust"]).success();
    let mut editor = Program::in_window(&sandbox, "emacs");
    std::thread::scope(|scope| {
        let steps = [Step::bash("echo messy > work.py"), Step::bash("sh check")];
        scope.spawn(|| claude.session(&sandbox.project, steps).run().unwrap());
        eventually("the command", || sandbox.exists("../started"));
        editor.save(&sandbox, "notes.py");
    });
    assert_eq!(sandbox.sh("cat work.py notes.py | xargs"), "tidy mine");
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
    let report = sandbox.checkrein(&["report", "--json"]).json();
    assert_has!(report["mayBeYours"].to_string(), r#""notes""#);
    sandbox.checkrein(&["undo", "--skip-conflicts"]).success();
    assert_eq!(sandbox.read("notes"), "mine\n");
    assert!(!sandbox.exists("work"));
}
