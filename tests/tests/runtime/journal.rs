use std::time::Duration;

use checkrein_tests::{Sandbox, assert_has, json};

use crate::promises::{call, probe};

const JOURNAL: &str = "../../.local/state/checkrein/v1/journal";

fn refuse(sandbox: &Sandbox, reason: &str) {
    probe(
        sandbox,
        &call(sandbox),
        &[("PROBE_DOES", "refuse"), ("PROBE_SAYS", reason)],
    );
}

#[test]
fn deeds_are_journalled_privately_with_secrets_masked_and_silence_is_not() {
    let sandbox = Sandbox::plain();
    probe(&sandbox, &call(&sandbox), &[]);
    refuse(&sandbox, "API_TOKEN=hunter2 deploy");
    let [entry] = &sandbox.journal()[..] else {
        panic!("expected one entry")
    };
    let fields = ["session", "hook", "outcome", "reason"].map(|key| entry[key].as_str().unwrap());
    assert_eq!(
        fields,
        ["session", "probe", "refused", "API_TOKEN=[masked] deploy"]
    );
    assert_eq!(
        sandbox.sh(
            "find ~/.local/state/checkrein -type d -perm -040; grep -r hunter2 ~/.local || true"
        ),
        ""
    );
    assert_eq!(sandbox.sh("ls -A"), "");
}

#[test]
fn half_a_line_spoils_no_other() {
    let sandbox = Sandbox::plain();
    refuse(&sandbox, "before");
    sandbox.sh(&format!(
        "printf '{{\"time\": \"20' >> {JOURNAL}/000001.jsonl"
    ));
    refuse(&sandbox, "after");
    assert_eq!(sandbox.journal().len(), 2);
}

#[test]
fn the_journal_drops_its_oldest_part() {
    let sandbox = Sandbox::plain();
    refuse(&sandbox, "oldest");
    for number in 2..=16 {
        sandbox.write(format!("{JOURNAL}/{number:06}.jsonl"), "");
    }
    sandbox.write(format!("{JOURNAL}/000016.jsonl"), vec![b' '; 4 << 20]);
    refuse(&sandbox, "newest");
    let log = sandbox.checkrein(&["log"]).stdout;
    assert!(log.contains("newest") && !log.contains("oldest"), "{log}");
}

#[test]
fn old_sessions_are_forgotten() {
    let sandbox = Sandbox::plain();
    let fail = |session| {
        probe(
            &sandbox,
            &sandbox.payload("PreToolUse.Bash", json!({"session_id": session})),
            &[("PROBE_DOES", "fail")],
        )
    };
    fail("old");
    for path in sandbox
        .sh("ls -d ~/.local/state/checkrein/v1/sessions/* ~/.local/state/checkrein/v1/swept")
        .lines()
    {
        sandbox.backdate(path, Duration::from_secs(31 * 86_400));
    }
    fail("../../new");
    assert_eq!(
        sandbox
            .sh("ls ~/.local/state/checkrein/v1/sessions")
            .lines()
            .count(),
        1
    );
    assert_has!(fail("old").for_user(), "on purpose");
}

#[test]
fn an_entry_names_its_turn_and_call() {
    let sandbox = Sandbox::repository();
    sandbox.write(".harness/STOP", "");
    let ids = json!({"prompt_id": "turn-1", "tool_use_id": "call-1", "agent_id": "agent-1"});
    sandbox.fire("kill-switch", "PreToolUse.Bash", ids);
    let entry = &sandbox.journal()[0];
    assert_eq!(
        [&entry["turn"], &entry["call"], &entry["subagent"]],
        ["turn-1", "call-1", "agent-1"]
    );
}

#[test]
fn log_reads_only_as_far_back_as_it_shows_and_colours_by_severity() {
    let sandbox = Sandbox::plain();
    let folder = "../../.local/state/checkrein/v1/journal";
    let line = |outcome: &str| {
        let entry = json!({"time": "2026-01-02T03:04:05Z", "session": "s", "hook": "h", "event": "",
            "outcome": outcome, "reason": "", "project": sandbox.project});
        format!("{entry}\n")
    };
    // Reading this file fails, since it is a folder.
    sandbox.write(format!("{folder}/000001.jsonl/x"), "");
    sandbox.write(
        format!("{folder}/000002.jsonl"),
        line("saved") + &line("leaked"),
    );
    sandbox.write(format!("{folder}/000003.jsonl"), line("someone-elses"));
    let mut log = sandbox.binary("checkrein");
    log.args(["log", "-n", "3"]).env("CLICOLOR_FORCE", "1");
    let shown = checkrein_tests::Ran::of(&mut log, b"").success().stdout;
    let outcomes: Vec<_> = shown
        .lines()
        .map(|line| line.split_whitespace().nth(5).unwrap())
        .collect();
    assert_eq!(
        outcomes,
        ["\x1b[32msaved", "\x1b[1m\x1b[31mleaked", "someone-elses"]
    );
    assert_eq!(sandbox.checkrein(&["log", "-n", "4"]).code, 1);
}
