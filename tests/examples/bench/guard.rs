use checkrein_tests::{Sandbox, json};

use crate::Report;
use crate::timing::{Subject, TRUE, medians, peak_megabytes};

const HOOK: &str = "command-guard";
const BUDGET: Option<f64> = Some(2.0);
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
    let time = |report: &mut Report, what: &str, subject, rounds, budget| {
        let [baseline, measured] = medians([Subject::baseline(&sandbox), subject], rounds, |_| {});
        report.timed(what, measured, baseline, budget, TRUE);
    };
    let ours = |command: &str| Subject::hook(&sandbox, HOOK, &payload(command));

    for (what, command) in EVERYDAY {
        time(
            report,
            &format!("`{HOOK}`, {what}"),
            ours(command),
            500,
            BUDGET,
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
        let subject = Subject::hook(&sandbox, "secret-guard", payload);
        time(
            report,
            &format!("`secret-guard`, {what}"),
            subject,
            500,
            BUDGET,
        );
    }
    let launched = Subject::launched(&sandbox, HOOK, &everyday);
    time(
        report,
        &format!("`{HOOK}`, with its launcher"),
        launched,
        500,
        None,
    );
    if let Some(peak) = peak_megabytes(&sandbox, HOOK, &everyday) {
        report.budget(&format!("`{HOOK}`, memory"), peak, 8.0, "MB");
    }
    let what = format!("`{HOOK}`, `git reset --hard`, for which it runs git");
    time(report, &what, ours("git reset --hard"), 100, None);
    let lines = "thirty-two bytes of plain text.\n".repeat(1 << 15);
    let heredoc = ours(&format!("cat > big.txt <<'EOF'\n{lines}EOF"));
    time(
        report,
        &format!("`{HOOK}`, a 1 MB heredoc"),
        heredoc,
        30,
        None,
    );

    let what = "cc-safety-net 2.4.5, the same test run";
    let Some(program) = std::env::var_os("CHECKREIN_PEER_GUARD") else {
        return report.figure(what, "not measured: needs npm");
    };
    let mut peer = sandbox.command(program);
    peer.args(["hook", "--claude-code"]);
    time(report, what, Subject::new(peer, &everyday), 30, None);
}
