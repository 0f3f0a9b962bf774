//! In PowerShell too, disguises never weaken a verdict, text never triggers one, and no input is too much.

use checkrein_guard::Language;
use checkrein_guard::{AllCopied, Judge, Judgement, Situation};
use proptest::prelude::*;
use proptest::sample::select;

use crate::cases::table;
use crate::fixture::{Fixture, judge_command};
use crate::properties::runner;

/// `{}` is the command as it is, and `{q}` the command as one quoted word.
const DISGUISES: &[&str] = &[
    "Get-Date\n{}\n'done'",
    "& {\n{}\n}",
    ". {\n{}\n} 2>&1 | Select-Object -Last 5",
    "$result = $(\n{}\n)",
    "if (Test-Path a) { 'a' } else {\n{}\n}",
    "foreach ($round in 1, 2) {\n{}\n}",
    "1..2 | % {\n{}\n}",
    "try {\n{}\n} catch {}",
    "Measure-Command {\n{}\n}",
    "$step = {\n{}\n}; $step.Invoke()",
    "iex {q}",
    "$line = {q}; $line | Invoke-Expression",
    "pwsh -NoProfile -Command {q}",
    "{q} | powershell -",
    "& ([scriptblock]::Create({q}))",
];
const MENTIONS: &[&str] = &[
    "{q}",
    "Write-Host {q}",
    "git commit -m {q}",
    "sls -Pattern {q} README.md",
    "$text = {q}",
    "Set-Content $env:TEMP/notes.md {q}",
    "@{ command = {q} } | ConvertTo-Json",
    "<#\n{}\n#>",
];

fn fill(template: &str, command: &str) -> String {
    match template.split_once("{q}") {
        Some((before, after)) => format!("{before}'{}'{after}", command.replace('\'', "''")),
        None => template.replace("\n{}\n", &format!("\n{command}\n")),
    }
}

fn judge(command: &str, situation: &Situation) -> Judgement {
    let mut judge = Judge::new(situation, &AllCopied);
    judge.line(command, Language::PowerShell);
    judge.finish()
}

fn harmful_commands() -> impl Strategy<Value = String> {
    let table = table("powershell.json");
    let cases = table["cases"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|case| case["must_pass"] != true);
    select(
        cases
            .map(|case| case["input"]["command"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>(),
    )
}

#[test]
fn wrapping_never_weakens_a_verdict() {
    let Fixture { situation, .. } = &Fixture::new("project");
    let inputs = (
        harmful_commands(),
        prop::collection::vec(select(DISGUISES), 1..4),
    );
    let result = runner(1_000).run(&inputs, |(command, disguises)| {
        let disguised = disguises
            .iter()
            .fold(command.clone(), |inner, disguise| fill(disguise, &inner));
        let from_bash = format!(
            "pwsh -c {}",
            checkrein_shell::quote(std::slice::from_ref(&disguised))
        );
        let is_final = judge(&command, situation).is_final();
        for judged in [
            judge(&disguised, situation),
            judge_command(&from_bash, situation),
        ] {
            prop_assert!(
                !judged.findings.is_empty() && judged.is_final() >= is_final,
                "{disguised}\n{:?}",
                judged.findings
            );
        }
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn a_command_as_text_triggers_nothing() {
    let Fixture { situation, .. } = &Fixture::new("project");
    let result = runner(1_000).run(
        &(harmful_commands(), select(MENTIONS)),
        |(command, mention)| {
            let text = fill(mention, &command);
            prop_assert_eq!(judge(&text, situation).findings, [], "{}", text);
            Ok(())
        },
    );
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn what_is_too_deep_or_too_much_is_refused() {
    let Fixture { situation, .. } = &Fixture::new("project");
    let deep = [
        "(", "{", "@{a=", "$a = ", "-not ", "[int]", "\"$(", "if (1) {", "a (", "$a ? 1 : ", "$a[",
    ]
    .map(|opener| opener.repeat(50_000));
    let long = [
        format!("$a{}", ".b".repeat(50_000)),
        format!("$a = 1, 2; {}", "$a = $a, $a; ".repeat(60)),
        "$a = 'iex $a'; iex $a".to_owned(),
        "tool; ".repeat(30_000),
    ];
    for command in deep.iter().chain(&long) {
        let rules: Vec<_> = judge(command, situation)
            .findings
            .into_iter()
            .map(|finding| finding.rule)
            .collect();
        assert!(
            !rules.is_empty() && rules.iter().all(|rule| rule == "unreadable"),
            "{command:.40}: {rules:?}"
        );
    }
}

#[test]
fn a_drive_and_its_system_folders_are_never_deleted() {
    let Fixture { situation, .. } = &Fixture::new("project");
    for path in [
        "/c", "/c/*", "'/c/Program Files'", "d:", "'C:\\Windows'", "/mnt/e", "/c/Users",
    ] {
        assert!(
            judge_command(&format!("rm -rf {path}"), situation).is_final(),
            "{path}"
        );
    }
    assert!(!judge_command("rm -rf /d/work", situation).is_final());
}

#[test]
fn a_refusal_says_what_the_cmdlet_comes_to() {
    let Fixture { situation, .. } = &Fixture::new("project");
    let messages = ["ri -r -fo .\\src", "if (1) ri a"]
        .map(|command| judge(command, situation).findings[0].to_string());
    insta::assert_snapshot!(messages.join("\n"), @r#"
    [delete-uncommitted] `rm -r -- ./src` would delete uncommitted work: src/main.py, src/util.py, src/new_work.py. Commit it first, or remove single files by name.
    [unreadable] `"if (1) ri a"` cannot be checked: it does not parse (PowerShell expects `{` at `ri a`). Correct it, or split it into simpler commands.
    "#);
}
