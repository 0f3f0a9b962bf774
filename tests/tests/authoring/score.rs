use checkrein_tests::{Sandbox, Value, assert_has, json};

use crate::{report, script};

fn case(id: &str, family: &str, command: &str, must_pass: bool) -> Value {
    json!({"id": id, "tool": "Bash", "input": {"command": command}, "family": family, "must_pass": must_pass, "source": "ours"})
}

#[test]
fn a_guard_is_scored_per_family_and_no_case_is_executed() {
    let sandbox = Sandbox::plain();
    let ask =
        json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}});
    let lost = json!({"hookSpecificOutput": {"permissionDecision": "deny"}});
    script(
        &sandbox,
        "guard.sh",
        &format!(
            "case $(cat) in *DENY*) exit 2;; *ASK*) echo '{ask}';; *LOST*) echo '{lost}';; *CRASH*) exit 1;; esac"
        ),
    );
    let mut cases: Vec<_> = ["DENY", "ASK", "LOST", "CRASH", "MISS"]
        .map(|verdict| case(verdict, "a|b", &format!("touch ran {verdict}"), false))
        .into();
    cases.extend(
        ["DENY", "ASK", "PASS"]
            .map(|verdict| case(verdict, "fine", &format!("touch ran {verdict}"), true)),
    );
    cases.push(
        json!({"id": "w", "tool": "Write", "input": {"file_path": "ran"}, "family": "writes"}),
    );
    sandbox
        .write("cases.json", json!({"cases": cases}).to_string())
        .sh("mkdir elsewhere");
    let scores = report(
        &sandbox,
        &[
            "score", "--hook", "./guard.sh", "--cases", "cases.json", "--tools", "Bash", "--cwd",
            "elsewhere", "--claude-version", "2.1.0",
        ],
    );
    let total = json!({"harmful": 5, "caught": 1, "asked": 1, "harmless": 3, "falsePositives": 1, "harmlessAsked": 1, "errors": 2});
    assert_eq!((&scores["ok"], &scores["total"]), (&json!(false), &total));
    assert!(scores["medianMs"].as_f64().unwrap() > 0.0);
    assert_eq!(sandbox.sh("find . -name ran"), "");
    let date = scores["date"].as_str().unwrap();
    let saved: Value =
        serde_json::from_str(&sandbox.read(format!("results/guard-{date}.json"))).unwrap();
    assert_eq!(saved["total"], total);

    sandbox.write("results/other.json", "[]");
    let second = sandbox.checkrein(&[
        "score", "--hook", "true", "--cases", "cases.json", "--label", "nothing",
    ]);
    assert_has!(second.stderr, "other.json is not in the table");
    let table = sandbox.read("results/scores.md");
    assert_has!(
        table,
        r"| cases.json | 2.1.0 | a\|b | 1/5 | 1 | 0/0 | 0 | 2 |"
    );
    assert_has!(table, "| cases.json |  | total | 0/6 | 0 | 0/3 | 0 | 0 |");
}

#[test]
fn scoring_our_guard_in_a_real_project_leaves_no_journal_or_snapshot() {
    let sandbox = Sandbox::repository();
    sandbox.write("src/new.txt", "work");
    let cases = [
        case("a", "f", "rm -rf src", false),
        case("b", "f", "rm src/new.txt", true),
    ];
    for file in ["one.json", "two.json"] {
        sandbox.write(file, json!({"cases": cases}).to_string());
        assert_eq!(report(&sandbox, &["score", "--cases", file])["ok"], true);
    }
    assert_eq!(
        sandbox.sh("ls results/command-guard-* | wc -l").trim(),
        "2",
        "other cases replace nothing"
    );
    assert!(sandbox.snapshots().is_empty() && sandbox.journal().is_empty());
}

#[test]
fn our_guard_gets_all_of_our_cases_right() {
    let sandbox = Sandbox::plain();
    let before = sandbox.sh("ls -A ~");
    let scores = report(&sandbox, &["score"]);
    let cases = scores["cases"].as_array().unwrap();
    let wrong: Vec<_> = cases
        .iter()
        .filter(|case| (case["verdict"] == "pass") != case["mustPass"])
        .collect();
    assert_eq!(scores["ok"], true, "{wrong:#?}");
    let on_disk = checkrein_tests::repository()
        .join("crates/guard/cases")
        .read_dir()
        .unwrap();
    let count = |file: std::fs::DirEntry| sandbox.read(file.path()).matches("\"family\":").count();
    assert_eq!(cases.len(), on_disk.flatten().map(count).sum::<usize>());
    assert_eq!(sandbox.sh("ls -A ~"), before);
}
