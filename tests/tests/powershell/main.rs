//! The PowerShell reader, held to `pwsh`'s own parser and binder. They only read the lines: none is ever run.

use std::sync::LazyLock;

use checkrein_shell::{Cause, Context, Invocation, hole, read_powershell};
use checkrein_tests::{Ran, Sandbox, Value, json, repository, tools};

/// Their commands are never reached, or go by another name by then.
const NOT_ALL_RUN: &[&str] = &[
    "-wh", "WhatIf", "function ", "$block", "Set-Alias", "@p", "rd /s", "cd..", "--%",
];
/// Pieces of a word, tried in every pair as an argument.
const PIECES: &[&str] = &[
    "a", "é", "-x", "--y", "=", ":", ".", "1", "\\", "/", "#", "@", "~", "%", "[", ">", "''",
    "'b c'", "'it''s'", "\"d`\"e\"", "\"f\"\"g\"", "`$", "` ", "`u{41}", "$", "“h”", "–z",
    "<# i #>",
];

fn lines() -> Vec<String> {
    let read = |path| fs_err::read_to_string(repository().join(path)).unwrap();
    let table: Value = serde_json::from_str(&read("crates/guard/cases/powershell.json")).unwrap();
    let cases = table["cases"].as_array().unwrap().iter();
    let cases = cases.map(|case| case["input"]["command"].as_str().unwrap().to_owned());
    let grammar = read("tests/tests/powershell/grammar.txt");
    let grammar = grammar.split("\n\n").map(str::to_owned);
    let pairs = PIECES.iter().flat_map(|first| {
        PIECES
            .iter()
            .map(move |second| format!("tool {first}{second} last"))
    });
    cases.chain(grammar).chain(pairs).collect()
}

/// `None` where there is no `pwsh`.
static ORACLE: LazyLock<Option<Value>> = LazyLock::new(|| {
    let sandbox = Sandbox::plain();
    let mut pwsh = sandbox.command(tools::fetched("pwsh")?);
    pwsh.env("POWERSHELL_TELEMETRY_OPTOUT", "1")
        .env("POWERSHELL_UPDATECHECK", "Off");
    pwsh.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1");
    pwsh.args(["-NoProfile", "-File"])
        .arg(repository().join("tests/tests/powershell/describe.ps1"));
    Some(
        Ran::of(&mut pwsh, json!(lines()).to_string().as_bytes())
            .success()
            .json(),
    )
});

fn strings(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .filter_map(Value::as_str)
        .collect()
}

/// Whether `call` is the command that `pwsh` describes.
fn agrees(call: &Invocation, command: &Value) -> bool {
    let Some(cmdlet) = command["cmdlet"].as_str() else {
        let theirs = command["words"].as_array().unwrap();
        let is_same = |(theirs, ours): (&Value, &String)| {
            let as_path = |word: &str| word.replace('\\', "/");
            theirs
                .as_str()
                .is_none_or(|theirs| as_path(theirs) == as_path(ours) || theirs.starts_with('~'))
        };
        let is_plain = theirs.iter().all(Value::is_string);
        return (!is_plain || theirs.len() == call.words.len())
            && theirs
                .iter()
                .zip(&call.words)
                .take(if is_plain { usize::MAX } else { 1 })
                .all(is_same);
    };
    // Without a table of its own, a cmdlet's parameters stay as they were typed.
    let is_followed = checkrein_shell::is_cmdlet(&cmdlet.to_lowercase());
    let mut ours = call
        .arguments()
        .iter()
        .filter_map(|word| word.strip_prefix('-')?.split([':', ' ']).next());
    let theirs = strings(&command["parameters"]);
    // Where PowerShell chooses by the value's type, we keep one parameter for both.
    let twins = [("Property", "FilterScript"), ("Process", "MemberName")];
    let is_bound = |name: &str| {
        let is_argument = name.starts_with(['-', 'C']) && cmdlet == "Start-Process";
        is_argument
            || theirs
                .iter()
                .any(|bound| *bound == name || twins.contains(&(name, bound)))
    };
    call.program().eq_ignore_ascii_case(cmdlet)
        && (!is_followed || command["binds"] == false || ours.all(is_bound))
}

#[test]
fn lines_parse_into_the_same_commands_and_parameters() {
    let Some(oracle) = &*ORACLE else { return };
    let (context, mut wrong, mut compared) =
        (Context::new("/nonexistent", "/nonexistent"), Vec::new(), 0);
    for (line, theirs) in lines().iter().zip(oracle["readings"].as_array().unwrap()) {
        let ours = read_powershell(line, &context);
        let parses = !ours
            .gaps
            .iter()
            .any(|gap| matches!(gap.cause, Cause::Syntax(_)));
        if theirs["parses"] != parses {
            wrong.push(format!(
                "{line}\n    pwsh: {}, ours: {:?}",
                theirs["parses"], ours.gaps
            ));
        }
        if !parses
            || theirs["parses"] == false
            || NOT_ALL_RUN.iter().any(|text| line.contains(text))
        {
            continue;
        }
        for command in theirs["commands"].as_array().unwrap() {
            // On Linux, `pwsh` lacks the aliases and cmdlets that are Windows's own.
            let name = command["words"][0].as_str().unwrap_or_default();
            compared += 1;
            if !ours.invocations.iter().any(|call| agrees(call, command)) && !is_windows_own(name) {
                let ours: Vec<_> = ours
                    .invocations
                    .iter()
                    .map(|call| hole::show(&format!("{:?}", call.words)))
                    .collect();
                wrong.push(format!("{line}\n    pwsh: {command}\n    ours: {ours:?}"));
            }
        }
    }
    assert!(
        wrong.is_empty(),
        "{} differ:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    assert!(compared > 1_000, "only {compared} commands were compared");
}

fn is_windows_own(name: &str) -> bool {
    [
        "rm", "rmdir", "ls", "mkdir", "sort", "kill", "curl", "Invoke-Sqlcmd", "Expand-Archive",
        "Compress-Archive", "Get-CimInstance",
    ]
    .contains(&name)
}

/// A switch that the tables lacked would swallow the path after it.
#[test]
fn every_alias_and_switch_of_a_followed_cmdlet_is_known() {
    let Some(oracle) = &*ORACLE else { return };
    let words = |line: String| {
        read_powershell(&line, &Context::new("/nonexistent", "/"))
            .invocations
            .remove(0)
            .words
    };
    let (mut wrong, mut followed) = (Vec::new(), 0);
    for cmdlet in oracle["cmdlets"].as_array().unwrap() {
        let name = cmdlet["name"].as_str().unwrap();
        if !checkrein_shell::is_cmdlet(&name.to_lowercase()) {
            continue;
        }
        followed += 1;
        for alias in strings(&cmdlet["aliases"]) {
            if words(format!("& '{alias}'"))[0] != name {
                wrong.push(format!("{alias} is {name}"));
            }
        }
        for switch in strings(&cmdlet["switches"])
            .into_iter()
            .filter(|switch| *switch != "WhatIf")
        {
            let words = words(format!("{name} -{switch} word -Last"));
            if words
                .windows(2)
                .any(|pair| pair == [format!("-{switch}"), "word".to_owned()])
            {
                wrong.push(format!("{name} has the switch {switch}"));
            }
        }
    }
    assert!(
        wrong.is_empty() && followed > 40,
        "{followed} followed: {wrong:#?}"
    );
}
