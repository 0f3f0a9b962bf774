use checkrein_tests::{Sandbox, Value, json};

use crate::Report;
use crate::timing::{Subject, medians, peak_megabytes};

const HOOK: &str = "command-guard";
const EVERYDAY: &[(&str, &str)] = &[
    ("`git status`", "git status"),
    (
        "a test run in a pipeline",
        "cd src && cargo test --workspace 2>&1 | tail -20",
    ),
    (
        "a commit with a heredoc",
        "git add -A && git commit -m \"$(cat <<'EOF'\nMend the parser\n\nIt dropped a word.\nEOF\n)\"",
    ),
];

pub fn measure(report: &mut Report) {
    let sandbox = Sandbox::repository();
    // These are input to the guards, and are never run.
    let payload = |command: &str| {
        sandbox.payload(
            "PreToolUse.Bash",
            json!({"tool_input": {"command": command}}),
        )
    };
    let ratio = |subject: Subject, rounds| {
        let [baseline, measured] = medians([Subject::baseline(&sandbox), subject], rounds, |_| {});
        measured / baseline
    };
    let ours = |payload: &Value, rounds| ratio(Subject::hook(&sandbox, HOOK, payload), rounds);
    let times = |ratio: f64| format!("{ratio:.1} × `true`");

    for (what, command) in EVERYDAY {
        report.budget(
            &format!("`{HOOK}`, {what}"),
            ours(&payload(command), 500),
            2.0,
            "× `true`",
        );
    }
    let everyday = payload(EVERYDAY[1].1);
    sandbox
        .write(".git/info/exclude", ".env")
        .write(".env", "API_KEY=made-up-value-1\n");
    let result = json!({"tool_response": {"stdout": "test a_case ... ok\n".repeat(100)}});
    for (what, payload) in [
        ("before a test run", &everyday),
        ("after it", &sandbox.payload("PostToolUse.Bash", result)),
    ] {
        let measured = ratio(Subject::hook(&sandbox, "secret-guard", payload), 500);
        report.budget(
            &format!("`secret-guard`, {what}"),
            measured,
            2.0,
            "× `true`",
        );
    }
    report.figure(
        &format!("`{HOOK}`, as registered"),
        &times(ratio(Subject::launched(&sandbox, HOOK, &everyday), 500)),
    );
    if let Some(peak) = peak_megabytes(&sandbox, HOOK, &everyday) {
        report.budget(&format!("`{HOOK}`, resident"), peak, 8.0, "MB");
    }
    report.figure(
        &format!("`{HOOK}`, `git reset --hard`, which asks git"),
        &times(ours(&payload("git reset --hard"), 100)),
    );
    let heredoc = format!(
        "cat > big.txt <<'EOF'\n{}EOF",
        "thirty-two bytes of plain text.\n".repeat(1 << 15)
    );
    report.figure(
        &format!("`{HOOK}`, a 1 MB heredoc"),
        &times(ours(&payload(&heredoc), 30)),
    );

    let peer = std::env::var_os("CHECKREIN_PEER_GUARD").map(|program| {
        let mut command = sandbox.command(program);
        command.args(["hook", "--claude-code"]);
        times(ratio(Subject::new(command, &everyday), 30))
    });
    report.figure(
        "cc-safety-net 2.4.5, the same test run",
        peer.as_deref().unwrap_or("not measured: needs npm"),
    );
}
