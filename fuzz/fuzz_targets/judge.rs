//! Any text, as bash and as PowerShell, is judged without a panic or a hang, and is harmless once quoted. Nothing here runs the text.
//!
//! `cargo fuzz run --sanitizer none judge -- -dict=fuzz/shell.dict -timeout=5`

#![no_main]

use checkrein_guard::Language;
use checkrein_guard::secrets::{Files, SecretJudge};
use checkrein_guard::{AllCopied, Context, Judge, Situation, judge_command};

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

    let files = Files::default();
    for language in [Language::Bash, Language::PowerShell] {
        let mut secrets = SecretJudge::new(&situation, &files, &Vec::new);
        secrets.line(command, language);
        secrets.finish();
    }

    let quoted = format!("echo '{}'", command.replace('\'', r"'\''"));
    assert_eq!(
        judge_command(&quoted, &situation, &AllCopied).findings,
        [],
        "{quoted}"
    );

    let as_powershell = |command: &str| {
        let mut judge = Judge::new(&situation, &AllCopied);
        judge.line(command, Language::PowerShell);
        judge.finish().findings
    };
    as_powershell(command);
    let doubled = |character| {
        let is_quote = matches!(character, '\'' | '\u{2018}'..='\u{201b}');
        std::iter::repeat_n(character, 1 + usize::from(is_quote))
    };
    let quoted = format!(
        "echo '{}'",
        command.chars().flat_map(doubled).collect::<String>()
    );
    assert_eq!(as_powershell(&quoted), [], "{quoted}");
});
