//! A real SQLite database, which a server has open.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use checkrein_tests::{Sandbox, assert_has, has_program};

use crate::{refused, undo};

const OPEN: &str = "import sqlite3, sys; db = sqlite3.connect('app.db')";

fn sql(script: &str) -> String {
    format!("python3 -c \"{OPEN}; db.executescript('{script}'); db.close()\"")
}

fn rows(sandbox: &Sandbox) -> String {
    sandbox.sh(&format!(
        "python3 -c \"{OPEN}; print(*[a for a, in db.execute('select a from t')]); db.close()\""
    ))
}

fn with_database(mode: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::repository();
    sandbox.write(".git/info/exclude", "app.db*\n");
    let create = format!("pragma journal_mode={mode}; create table t(a); insert into t values (1)");
    has_program("python3").then(|| sandbox.sh(&sql(&create)))?;
    Some(sandbox)
}

/// It reads once, and closes the database when its input ends.
fn serve(sandbox: &Sandbox) -> Child {
    let program = format!(
        "{OPEN}; print(db.execute('select a from t').fetchall(), flush=True); sys.stdin.read(); db.close()"
    );
    let mut python = sandbox.command("python3");
    python.args(["-c", &program]).current_dir(&sandbox.project);
    let mut server = python
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(server.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    server
}

#[test]
fn an_open_database_is_left_alone_even_by_force_and_goes_back_once_it_is_closed() {
    for (mode, is_open_meanwhile) in [("wal", true), ("wal", false), ("delete", true)] {
        let Some(sandbox) = with_database(mode) else {
            return;
        };
        let server = is_open_meanwhile.then(|| serve(&sandbox));
        sandbox
            .agent("one")
            .turn(&[&sql("insert into t values (2)")]);
        let mut server = server.unwrap_or_else(|| serve(&sandbox));
        for arguments in [&["undo"][..], &["undo", "--force"]] {
            let refusal = refused(&sandbox, arguments);
            assert_has!(refusal, "is open in python");
            assert_has!(refusal, &format!("(process {})", server.id()));
        }
        server.wait().unwrap();
        undo(&sandbox);
        assert_eq!(rows(&sandbox), "1", "{mode}");
        sandbox.checkrein(&["redo"]).success();
        assert_eq!(rows(&sandbox), "1 2", "{mode}");
    }
}

#[test]
fn a_log_that_is_moved_into_the_database_between_two_steps_is_no_write_of_the_persons() {
    for own_write in [None, Some("insert into t values (9)")] {
        let Some(sandbox) = with_database("wal") else {
            return;
        };
        let (agent, mut server) = (sandbox.agent("one"), serve(&sandbox));
        agent.turn(&[&sql("insert into t values (2)")]);
        server.wait().unwrap();
        if let Some(script) = own_write {
            sandbox.sh(&sql(script));
        }
        agent.turn(&[&sql("insert into t values (3)")]);
        let mut arguments = vec!["undo", "--session", "one"];
        if own_write.is_some() {
            assert_has!(refused(&sandbox, &arguments), "app.db was changed again");
            arguments.push("--force");
        }
        sandbox.checkrein(&arguments).success();
        assert_eq!(rows(&sandbox), "1");
    }
}

#[test]
fn to_name_a_database_is_to_name_its_log() {
    let Some(sandbox) = with_database("wal") else {
        return;
    };
    let mut server = serve(&sandbox);
    sandbox
        .agent("one")
        .turn(&[&sql("insert into t values (2)")]);
    assert_has!(
        sandbox.checkrein(&["timeline", "app.db"]).stdout,
        "app.db-wal"
    );
    assert_has!(refused(&sandbox, &["restore", "1", "app.db"]), "is open in");
    server.wait().unwrap();
    sandbox.checkrein(&["restore", "1", "app.db"]).success();
    assert_eq!(rows(&sandbox), "1");
}
