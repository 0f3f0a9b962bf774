//! What a hook's command refers to: programs, scripts and variables.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use checkrein_base::text::listed;
use checkrein_hosts::authoring::variables::{PROJECT_DIR, is_in_name};
use checkrein_shell::syntax::{self, Command, Node, Part};
use checkrein_shell::{Cause, Context, Invocation, Place, hole};

/// These run a script through its interpreter, so that it needs no executable bit.
const SCRIPT_RUNNERS: &[&str] = &["uv", "bun", "pipx", "pdm"];
const SCRIPT_EXTENSIONS: &[&str] = &[
    "sh", "bash", "zsh", "js", "mjs", "cjs", "ts", "mts", "py", "rb", "pl", "php", "ps1",
];
const INTERPRETERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "node", "bun", "deno", "tsx", "python", "ruby", "perl", "php",
    "pwsh", "uv", "source", ".",
];
const BUILTINS: &[&str] = &[
    ".", ":", "[", "[[", "alias", "break", "builtin", "cd", "command", "continue", "declare",
    "echo", "eval", "exec", "exit", "export", "false", "getopts", "hash", "kill", "let", "local",
    "mapfile", "popd", "printf", "pushd", "pwd", "read", "readonly", "return", "set", "shift",
    "shopt", "source", "test", "time", "trap", "true", "type", "typeset", "ulimit", "umask",
    "unset", "wait",
];

/// A program or a script that a command would start.
pub(crate) struct Target {
    /// As the command has it, with variables filled in.
    pub word: String,
    /// `None` for a program on the PATH.
    pub file: Option<PathBuf>,
    /// It is started itself, and not through an interpreter.
    pub is_program: bool,
    /// Where it is depends on the directory that the hook starts in.
    pub is_relative: bool,
}

/// A `$NAME` or `${NAME}`.
#[derive(PartialEq)]
pub(crate) struct Mention {
    pub name: String,
    /// The shell would split its value at spaces.
    pub is_split: bool,
    /// It has a default, as in `${NAME:-.}`.
    pub has_default: bool,
}

/// Reads a shell line, or with `arguments` the exec form. The error is a syntax error.
pub(crate) fn targets(
    command: &str,
    arguments: Option<&[String]>,
    directory: &Path,
    variables: &HashMap<String, String>,
) -> Result<Vec<Target>, String> {
    let line = match arguments {
        // The top of the repository is the project, unless this is inside one that says otherwise.
        None if !variables.contains_key(PROJECT_DIR)
            || checkrein_shell::paths::repository_root(directory).is_none() =>
        {
            command.replace(
                "$(git rev-parse --show-toplevel)",
                &format!("${{{PROJECT_DIR}}}"),
            )
        }
        None => command.to_owned(),
        Some(arguments) => {
            let words = [command]
                .into_iter()
                .chain(arguments.iter().map(String::as_str));
            let filled: Vec<_> = words.map(|word| fill(word, variables)).collect();
            checkrein_shell::quote(&filled)
        }
    };
    let mut context = Context::new(directory, std::env::home_dir().unwrap_or_default());
    context.environment.clone_from(variables);
    let reading = checkrein_shell::read(&line, &context);
    for gap in reading.gaps.iter().filter(|gap| gap.script.is_none()) {
        if let Cause::Syntax(cause) = &gap.cause {
            return Err(cause.clone());
        }
    }
    let mut own: Vec<_> = reading
        .invocations
        .iter()
        .filter(|call| call.script.is_none() && call.place == Place::Here)
        .collect();
    // The shell never gets past an opening `exec`, so what follows is for a shell without one.
    let replaces_shell = |call: &&Invocation| call.via.first().is_some_and(|via| via == "exec");
    if line.starts_with("exec ") && own.iter().take(2).any(replaces_shell) {
        own.retain(replaces_shell);
    }
    let moves = own
        .iter()
        .any(|call| matches!(&*call.program(), "cd" | "pushd"));
    // `[ -x tool ] && tool` is meant to do nothing where the tool is missing.
    let is_optional = |word: &String| {
        let asks = |call: &Invocation| {
            matches!(
                &*call.program(),
                "[" | "[[" | "test" | "command" | "which" | "type" | "hash"
            )
        };
        own.iter()
            .any(|call| asks(call) && call.arguments().contains(word))
    };
    let mut targets = Vec::new();
    for invocation in &own {
        let Some(program) = invocation.words.first() else {
            continue;
        };
        let is_interpreted = has_script_extension(program)
            && invocation
                .via
                .last()
                .is_some_and(|runner| listed(SCRIPT_RUNNERS, runner));
        let script = script(invocation);
        let mut named = vec![
            (
                Some(program).filter(|name| !listed(BUILTINS, name)),
                !is_interpreted,
            ),
            (script, false),
        ];
        // A wrapper script is given the hook's own script, by its whole path.
        if script.is_some() || has_script_extension(program) {
            let is_handed_on = |word: &&String| {
                has_script_extension(word)
                    && Path::new(word).starts_with(directory)
                    && Some(*word) != script
            };
            named.extend(
                invocation
                    .arguments()
                    .iter()
                    .filter(is_handed_on)
                    .map(|word| (Some(word), false)),
            );
        }
        for (word, is_program) in named {
            let Some(word) = word
                .filter(|word| hole::is_known(word) && !word.contains("${") && !is_optional(word))
            else {
                continue;
            };
            let is_file = !is_program || word.contains('/');
            let file = invocation
                .directory
                .as_ref()
                .map(|directory| directory.join(word));
            if file
                .as_ref()
                .is_some_and(|path| hole::is_known(&path.to_string_lossy()))
                && (is_file || invocation.via.is_empty())
            {
                targets.push(Target {
                    word: word.clone(),
                    file: file.filter(|_| is_file),
                    is_program,
                    is_relative: is_file && !moves && Path::new(word).is_relative(),
                });
            }
        }
    }
    Ok(targets)
}

/// The file that an interpreter is given to run.
fn script(invocation: &Invocation) -> Option<&String> {
    let program = invocation.program();
    let unversioned =
        program.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.');
    if !listed(INTERPRETERS, &program) && !listed(INTERPRETERS, unversioned) {
        return None;
    }
    let is_inline = |word: &str| {
        listed(&["--eval", "--print", "-Command"], word)
            || (!word.starts_with("--")
                && word.starts_with('-')
                && word.len() <= 4
                && word.ends_with(['c', 'e', 'm', 'p', 'r']))
    };
    let words = invocation
        .arguments()
        .iter()
        .take_while(|word| !is_inline(word));
    let first = words
        .into_iter()
        .find(|word| !word.starts_with('-') && *word != "run")?;
    (!first.contains("://") && (has_script_extension(first) || first.starts_with(['/', '.'])))
        .then_some(first)
}

fn has_script_extension(word: &str) -> bool {
    word.rsplit_once('.')
        .is_some_and(|(_, extension)| listed(SCRIPT_EXTENSIONS, extension))
}

/// The exec form's substitution, which knows `${NAME}` alone.
pub(crate) fn fill(word: &str, variables: &HashMap<String, String>) -> String {
    variables
        .iter()
        .fold(word.to_owned(), |word, (name, value)| {
            word.replace(&format!("${{{name}}}"), value)
        })
}

/// Every `$NAME`, quoted or not, since a shell that the line starts would expand it.
pub(crate) fn mentions(line: &str) -> Vec<Mention> {
    let mut split = Vec::new();
    let block = syntax::parse(line).unwrap_or_default();
    syntax::visit(&block, &mut |node| {
        if let Node::Part {
            part:
                Part::Parameter {
                    name,
                    quoted: false,
                    ..
                },
            splits: true,
        } = node
        {
            split.push(name.as_str());
        }
    });
    let mention = |(offset, _)| {
        let rest: &str = &line[offset + 1..];
        let name = rest.strip_prefix('{').unwrap_or(rest);
        let after = name.trim_start_matches(is_in_name);
        let name = &name[..name.len() - after.len()];
        Mention {
            name: name.to_owned(),
            is_split: split.contains(&name),
            has_default: rest.starts_with('{')
                && after.starts_with([':', '-'])
                && !after.starts_with(":-}"),
        }
    };
    let dollars = line.match_indices('$');
    let mut mentions: Vec<_> = dollars
        .filter(|(offset, _)| !line[..*offset].ends_with('\\'))
        .map(mention)
        .collect();
    mentions.dedup();
    mentions
}

/// The first thing in `line` that only bash understands.
pub(crate) fn bash_syntax(line: &str) -> Option<&'static str> {
    let mut found = None;
    let is_source = |word| syntax::literal(word).is_some_and(|name| name == "source");
    let block = syntax::parse(line).ok()?;
    syntax::visit(&block, &mut |node| {
        found = found.or(match node {
            Node::Statement(statement) => match &statement.command {
                Command::Simple { words, .. } if words.first().is_some_and(is_source) => {
                    Some("source")
                }
                Command::Simple { assignments, .. } if assignments.iter().any(|one| one.array) => {
                    Some("=(")
                }
                _ => statement.bash_operator,
            },
            Node::Part {
                part: Part::Process { readable, .. },
                ..
            } => Some(if *readable { "<(" } else { ">(" }),
            Node::Part { .. } => None,
        });
    });
    found
}
