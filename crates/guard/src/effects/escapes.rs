//! Programs whose own language can start a shell or name an output file.

use checkrein_shell::Invocation;

use super::{Change, Effect, each};
use crate::listed;

/// Programs, and how a line of their own language starts when the rest is for a shell.
const SHELL_ESCAPES: &[(&[&str], &[&str])] = &[
    (&["psql", "pgcli"], &["\\! "]),
    (&["mysql", "mariadb", "mycli"], &["\\! ", "system "]),
    (&["sqlite3", "sqlite", "duckdb"], &[".shell ", ".system "]),
    (
        &["vi", "vim", "nvim", "ex", "ed"],
        &["!", ":!", "+!", "silent !"],
    ),
    (&["gdb"], &["shell ", "!"]),
    (
        &["tar", "gtar"],
        &["--checkpoint-action=exec=", "--to-command="],
    ),
];

/// The same, when the rest is a file to write.
const OUTPUT_ESCAPES: &[(&[&str], &[&str])] = &[
    (&["psql"], &["\\o "]),
    (
        &["sqlite3", "sqlite", "duckdb"],
        &[".output ", ".once ", ".save "],
    ),
    (
        &["vi", "vim", "nvim", "ex"],
        &["w! ", "wq! ", ":w! ", ":wq! "],
    ),
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let mut sources = after(SHELL_ESCAPES, program, call);
    match program {
        "sed" | "gsed" => sources.extend(call.arguments().iter().filter_map(|script| {
            let command =
                script.trim_start_matches(|first: char| first.is_ascii_digit() || first == '$');
            command.strip_prefix("e ")
        })),
        _ => {}
    }
    let mut effects = each(after(OUTPUT_ESCAPES, program, call), Change::Replace(None));
    effects.extend(
        sources
            .into_iter()
            .map(|source| Effect::Shell(source.to_owned())),
    );
    effects
}

/// What follows each escape in the program's arguments and input.
fn after<'a>(table: &[(&[&str], &[&str])], program: &str, call: &'a Invocation) -> Vec<&'a str> {
    let Some((_, escapes)) = table.iter().find(|(names, _)| listed(names, program)) else {
        return Vec::new();
    };
    // An editor's input is mostly the text that it inserts.
    let input = call
        .input
        .iter()
        .filter(|_| !listed(&["vi", "vim", "nvim", "ex", "ed"], program));
    let texts = call
        .arguments()
        .iter()
        .map(String::as_str)
        .chain(input.map(|input| input.text()));
    let rest = |line: &'a str| escapes.iter().find_map(|escape| line.strip_prefix(escape));
    texts.flat_map(str::lines).filter_map(rest).collect()
}
