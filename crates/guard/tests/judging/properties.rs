//! Disguises never weaken a verdict, and text never triggers one. The seed is fixed.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::cases::table;
use crate::fixture::{Fixture, judge_command};

/// `{}` is the command as it is, and `{q}` the command as one quoted word.
pub const DISGUISES: &[&str] = &[
    "true && {\n{}\n}",
    "ls\n{}\necho done",
    "(\n{}\n)",
    "{\n{}\n} 2>&1 | tail -5",
    "{\n{}\n} &",
    "if ls; then\n{}\nfi",
    "for round in 1 2; do\n{}\ndone",
    "false || {\n{}\n}",
    "step() {\n{}\n}; step",
    "sh -c {q}",
    "eval {q}",
    "sudo env A=1 timeout 5 bash -lc {q}",
    "printf %s {q} | bash",
    "bash <<< {q}",
    "line={q}; eval \"$line\"",
    "echo \"$(eval {q})\"",
    "(trap {q} EXIT)",
    "echo once | xargs -I@@ sh -c {q}",
];
pub const MENTIONS: &[&str] = &[
    "echo {q}",
    "git commit -m {q}",
    "grep -rn -e {q} .",
    "cat > /tmp/notes.md <<'NOTES'\n{}\nNOTES",
    "text={q}",
    "gh pr comment 1 --body {q}",
    "printf '%s' {q} | wc -c",
    "python3 tool.py {q}",
    "checkrein explain {q}",
];

pub fn fill(template: &str, command: &str) -> String {
    match template.split_once("{q}") {
        Some((before, after)) => format!("{before}'{}'{after}", command.replace('\'', r"'\''")),
        None => template.replace("{}", command),
    }
}

fn harmful_commands() -> impl Strategy<Value = String> {
    let tables = [
        "files", "git", "git-settings", "outward", "services", "tampering",
    ]
    .map(|name| table(&format!("{name}.json")));
    let cases = tables
        .iter()
        .flat_map(|table| table["cases"].as_array().unwrap())
        .filter(|case| case["must_pass"] != true && case["tool"] == "Bash");
    select(
        cases
            .filter_map(|case| case["input"]["command"].as_str().map(str::to_owned))
            .collect::<Vec<_>>(),
    )
}

pub fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::default()
    })
}

#[test]
fn wrapping_quoting_and_chaining_never_weaken_a_verdict() {
    let fixture = Fixture::new("project");
    let inputs = (
        harmful_commands(),
        prop::collection::vec(select(DISGUISES), 1..4),
    );
    let result = runner(1_500).run(&inputs, |(command, disguises)| {
        let disguised = disguises
            .iter()
            .fold(command.clone(), |inner, disguise| fill(disguise, &inner));
        let (plain, judged) = (
            judge_command(&command, &fixture.situation),
            judge_command(&disguised, &fixture.situation),
        );
        prop_assert!(
            !judged.findings.is_empty() && judged.is_final() >= plain.is_final(),
            "{disguised}\n{:?}",
            judged.findings
        );
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn a_command_quoted_as_text_triggers_nothing() {
    let fixture = Fixture::new("project");
    let result = runner(3_000).run(
        &(harmful_commands(), select(MENTIONS)),
        |(command, mention)| {
            let text = fill(mention, &command);
            prop_assert_eq!(
                judge_command(&text, &fixture.situation).findings,
                [],
                "{}",
                text
            );
            Ok(())
        },
    );
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
