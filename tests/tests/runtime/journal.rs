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
