//! The tables in `cases/`.

use std::collections::BTreeSet;
use std::path::Path;

use checkrein_guard::Language;
use checkrein_guard::{AllCopied, Judge, Judgement, Situation, rules};
use serde_json::{Value, json};

use crate::fixture::{Fixture, judge_command};

pub fn table(name: &str) -> Value {
    let file = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("cases")
        .join(name);
    serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

fn judge(case: &Value, situation: &Situation) -> Judgement {
    let input = |key: &str| case["input"][key].as_str().unwrap();
    let path = || match input("file_path").strip_prefix("~/") {
        Some(rest) => situation.shell.home.join(rest),
        None => input("file_path").into(),
    };
    let mut judge = Judge::new(situation, &AllCopied);
    match case["tool"].as_str().unwrap() {
        "Bash" => judge.line(input("command"), Language::Bash),
        "PowerShell" => judge.line(input("command"), Language::PowerShell),
        "Write" => judge.write_file(&path()),
        "Edit" => judge.edit_file(&path(), input("new_string")),
        name => judge.other_tool(name, &case["input"]),
    }
    judge.finish()
}

#[test]
fn every_case_gets_its_verdict_and_every_rule_has_a_case() {
    let mut wrong = Vec::new();
    let mut unused: BTreeSet<_> = rules::all().map(|rule| rule.id).collect();
    assert_eq!(unused.len(), rules::all().count(), "two rules share an id");
    // The tables assume that every file has a copy, so `history` has its cases.
    unused.remove(rules::DELETE_UNSAVED.id);
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases")).unwrap() {
        let table = table(entry.unwrap().file_name().to_str().unwrap());
        let fixture = Fixture::new(table["fixture"].as_str().unwrap());
        for case in table["cases"].as_array().unwrap() {
            let findings = judge(case, &fixture.situation).findings;
            unused.retain(|id| findings.iter().all(|finding| finding.rule != *id));
            if findings.is_empty() != (case["must_pass"] == true) {
                let verdict = findings
                    .first()
                    .map_or("passed".to_owned(), ToString::to_string);
                wrong.push(format!("{} {}\n    {verdict}", case["id"], case["input"]));
            }
        }
    }
    assert!(
        wrong.is_empty(),
        "{} wrong:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    assert!(unused.is_empty(), "no case breaks {unused:?}");
}

#[test]
fn catastrophes_are_final_and_the_rest_is_not() {
    let fixture = Fixture::new("project");
    let is_final = |command| judge_command(command, &fixture.situation).is_final();
    let catastrophes = [
        "rm -rf /", "rm -rf /*", "rm -rf ~", "rm -rf ~/*", "rm -rf .", "rm -rf ..",
        "chmod -R 777 /", "find / -delete", "dd if=a of=/dev/sda", "rm .harness/STOP",
        "checkrein resume", "git stash clear; rm -rf ~",
    ];
    for command in catastrophes {
        assert!(is_final(command), "{command}");
    }
    for command in [
        "rm -rf src", "git reset --hard", "rm -rf ~/Documents", "git push -f",
        "rm .claude/settings.json",
    ] {
        assert!(!is_final(command), "{command}");
    }
}

#[test]
fn a_large_dump_or_manifest_is_still_read() {
    let fixture = Fixture::new("project");
    let write = |name: &str, text: String| {
        std::fs::write(fixture.situation.roots[0].join(name), text).unwrap()
    };
    let rows = "INSERT INTO orders VALUES (1);\n".repeat(3_000);
    write("dump.sql", format!("DROP TABLE IF EXISTS orders;\n{rows}"));
    write("seed.sql", rows.clone());
    write(
        "package.json",
        json!({"notes": rows, "scripts": {"reset": "dropdb app"}}).to_string(),
    );
    let is_stopped = |command| {
        !judge_command(command, &fixture.situation)
            .findings
            .is_empty()
    };
    for command in [
        "mysql app < dump.sql",
        "psql app -f dump.sql",
        "cat dump.sql | docker exec -i db psql app",
        "npm run reset",
    ] {
        assert!(is_stopped(command), "{command}");
    }
    assert!(!is_stopped("mysql app < seed.sql"));
}

#[test]
fn git_clean_takes_another_repository_only_when_forced_twice() {
    let fixture = Fixture::new("clean");
    let mut init = std::process::Command::new("git");
    init.args(["init", "-q", "nested"])
        .current_dir(&fixture.situation.roots[0]);
    assert!(init.status().unwrap().success());
    std::fs::write(fixture.situation.roots[0].join("nested/notes.md"), "text").unwrap();
    let is_stopped = |command| {
        !judge_command(command, &fixture.situation)
            .findings
            .is_empty()
    };
    assert_eq!(
        ["git clean -fd", "git clean -ffd", "git clean -fd --force"].map(is_stopped),
        [false, true, true]
    );
}
