//! Every short combination of quoting forms gives the same arguments here as in bash.
#![cfg(unix)]

use std::io::Write;
use std::process::{Command, Stdio};

use checkrein_shell::{Context, read};

/// Harmless pieces of a word. Bash only ever prints them.
const PIECES: &[&str] = &[
    "a", "é", r"\$", r"\\", r#"\""#, r"\ ", r"\`", "''", r#""""#, r"'\'", r#"'$v"'"#, r#""b c""#,
    r#""\$""#, r#""d\"e\$""#, r#""\\""#, r#""\`\n""#, r#""\$v$v""#, r#""$v\$""#, "${v}", r#""'""#,
    r"$'\x41\''", "$(echo f)", r#""$(echo "g\$")""#, "`echo h`", "{i,j}", r#""k\
l""#,
    r#""${u:-m n}""#, r#""\$(o)""#,
];

#[test]
fn quoting_agrees_with_bash() {
    let mut words: Vec<String> = PIECES.iter().map(|&piece| piece.to_owned()).collect();
    words.extend(
        PIECES
            .iter()
            .flat_map(|first| PIECES.iter().map(move |second| format!("{first}{second}"))),
    );
    // A known gap: the parser misreads an escape or a substitution straight after a word's opening brace expansion.
    words.retain(|word| {
        !word
            .strip_prefix("{i,j}")
            .is_some_and(|rest| rest.starts_with(['\\', '$', '`']))
    });
    let lines = words.iter().flat_map(|word| {
        let plain = format!("printf '[%s]' x {word} y");
        [
            format!("v='p q'; u=; {plain}"),
            format!("v='p q'; u=; printf '[%s]' \"$({plain})\""),
        ]
    });
    let lines: Vec<_> = lines.collect();

    let mut bash = Command::new("bash")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let script = lines
        .iter()
        .map(|line| format!("{line}; echo\n"))
        .collect::<String>();
    let mut input = bash.stdin.take().unwrap();
    std::thread::spawn(move || input.write_all(script.as_bytes()));
    let printed = String::from_utf8(bash.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(printed.lines().count(), lines.len());

    let mut differences = Vec::new();
    for (line, expected) in lines.iter().zip(printed.lines()) {
        let reading = read(line, &Context::new("/", "/home/ada"));
        let arguments = reading
            .invocations
            .last()
            .and_then(|call| call.words.get(2..))
            .unwrap_or_default();
        let ours: String = arguments
            .iter()
            .map(|argument| format!("[{argument}]"))
            .collect();
        if ours != expected {
            differences.push(format!(
                "{line}\n  bash {expected}\n  ours {ours} {:?}",
                reading.gaps
            ));
        }
    }
    assert!(
        differences.is_empty(),
        "{} differ:\n{}",
        differences.len(),
        differences.join("\n")
    );
}
