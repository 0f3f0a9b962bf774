use checkrein_tests::{Sandbox, json};

use crate::report;

#[test]
fn the_best_entry_comes_first() {
    let sandbox = Sandbox::plain();
    for (query, title) in [
        ("pretooluse", "PreToolUse (Claude Code)"),
        ("stop antigravity", "Stop (Antigravity)"),
        ("additionalContext", "additionalContext"),
        ("UNKNOWN_EVENT", "UNKNOWN_EVENT"),
        ("task-gate", "task-gate"),
        ("why does my stop hook loop?", "a Stop hook that loops"),
        ("exit code", "exit codes"),
    ] {
        assert_eq!(
            report(&sandbox, &["recall", query])["entries"][0]["title"],
            title,
            "{query}"
        );
    }
    assert_eq!(
        report(&sandbox, &["recall", "recipes"])["entries"]
            .as_array()
            .unwrap()
            .len(),
        10
    );
    assert_eq!(
        report(&sandbox, &["recall", "zebra"]),
        json!({"ok": false, "entries": []})
    );
}
