//! Reading context use must cost the same however long the transcript is.

use checkrein_tests::{Ran, Sandbox, Value, json, repository};

use crate::Report;
use crate::timing::{Subject, TRUE, medians};

const HOOK: &str = "compact-nudge-resume";

pub fn measure(report: &mut Report) {
    let sandbox = Sandbox::repository();
    let [short, long] = [1, 100].map(|megabytes| session(&sandbox, megabytes));
    let subjects = [
        Subject::baseline(&sandbox),
        Subject::hook(&sandbox, HOOK, &short),
        Subject::hook(&sandbox, HOOK, &long),
    ];
    let [baseline, at_short, at_long] = medians(subjects, 300, |round| {
        for prompt in [&short, &long] {
            append(prompt, &turn(&format!("new-{round}")));
        }
    });
    let what = "Reading how full the context is, 100 MB of transcript against 1 MB";
    report.timed(what, at_long, at_short, Some(1.1), "×");
    report.timed("The same at 100 MB", at_long, baseline, None, TRUE);

    // With nothing remembered, as when the plugin is installed late, it counts up to 400 turns.
    let sessions = sandbox.home.join(".local/state/checkrein/v1/sessions");
    let subjects = [
        Subject::baseline(&sandbox),
        Subject::hook(&sandbox, HOOK, &long),
    ];
    let forget = |_| fs_err::remove_dir_all(&sessions).unwrap();
    let [baseline, first] = medians(subjects, 30, forget);
    let what = "The same, for the first time in a session";
    report.timed(what, first, baseline, None, TRUE);
}

/// The prompt of a session with a transcript of this size, in which the hook has been shown to work.
fn session(sandbox: &Sandbox, megabytes: usize) -> Value {
    let transcript = sandbox.home.join(format!("{megabytes}.jsonl"));
    let changes = json!({"session_id": megabytes.to_string(), "transcript_path": transcript});
    let prompt = sandbox.payload("UserPromptSubmit", changes);
    let turns = (megabytes << 20).div_ceil(turn("").len());
    let turns: String = (0..turns).map(|number| turn(&number.to_string())).collect();
    append(&prompt, &turns);
    let mut hook = sandbox.command(crate::built(HOOK));
    let nudge = Ran::of(&mut hook, prompt.to_string().as_bytes());
    assert!(nudge.for_user().contains("152k tokens"), "{nudge:?}");
    prompt
}

/// A tool's result, and a captured reply with its own id and a fuller context.
fn turn(id: &str) -> String {
    let captured = repository().join("tests/payloads/transcript-lines.jsonl");
    let captured = fs_err::read_to_string(captured).unwrap();
    let mut reply: Value = serde_json::from_str(captured.lines().next().unwrap()).unwrap();
    reply["message"]["id"] = id.into();
    reply["message"]["usage"]["cache_read_input_tokens"] = 150_000.into();
    let result = json!({"type": "user", "message": {"content": "a line of output\n".repeat(300)}});
    format!("{result}\n{reply}\n")
}

fn append(prompt: &Value, lines: &str) {
    let mut options = fs_err::OpenOptions::new();
    let transcript = prompt["transcript_path"].as_str().unwrap();
    let mut file = options.create(true).append(true).open(transcript).unwrap();
    std::io::Write::write_all(&mut file, lines.as_bytes()).unwrap();
}
