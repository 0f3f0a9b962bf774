//! Any text is judged without a panic or a hang, and is harmless once quoted. Nothing here runs the text.
//!
//! `cargo fuzz run --sanitizer none judge -- -dict=fuzz/shell.dict -timeout=5`

#![no_main]

use checkrein_guard::{AllCopied, Context, Situation, judge_command};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let situation = Situation {
        shell: Context::new("/nonexistent/ada/project", "/nonexistent/ada"),
        roots: vec!["/nonexistent/ada/project".into()],
        temporary: vec!["/tmp".into()],
        ..Situation::default()
    };
    let judgement = judge_command(command, &situation, &AllCopied);
    judgement
        .findings
        .iter()
        .for_each(|finding| drop(finding.to_string()));

    let quoted = format!("echo '{}'", command.replace('\'', r"'\''"));
    assert_eq!(judge_command(&quoted, &situation, &AllCopied).findings, [], "{quoted}");
});
