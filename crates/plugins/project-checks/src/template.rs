//! A command from the settings, with `{file}` in it.

use anyhow::{Result, anyhow, ensure};
use checkrein_shell::syntax::{self, Node, Part};
use serde::Deserialize;

use crate::command_line::{self, Simple, program_name};
use crate::step::{Place, Step};

const FILE: &str = "{file}";
const VARIABLE: &str = "CHECKREIN_FILE";
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
/// These paste their arguments into shell text.
const TASK_RUNNERS: &[&str] = &["make", "gmake", "just", "task"];

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Template(Vec<Simple>);

impl Template {
    /// The error says why this file's name cannot be handed over safely.
    pub fn steps(&self, place: &Place) -> Result<Vec<Step>> {
        self.0.iter().map(|command| step(command, place)).collect()
    }
}

impl TryFrom<String> for Template {
    type Error = anyhow::Error;

    fn try_from(line: String) -> Result<Self> {
        let commands = command_line::parse(&line).map_err(|error| match error.to_string() {
            cause if cause.ends_with("shell") => anyhow!("{cause}; write sh -c '...'"),
            _ => error,
        })?;
        ensure!(
            commands
                .iter()
                .all(|command| !command.words[0].contains(FILE)),
            "{FILE} cannot be the program"
        );
        Ok(Self(commands))
    }
}

fn step(command: &Simple, place: &Place) -> Result<Step> {
    let file = place.argument();
    let Simple {
        mut environment,
        mut words,
    } = command.clone();
    // Given a path, rustfmt also rewrites every module that the file declares.
    let is_filter = command.program() == "rustfmt"
        && words.iter().any(|word| word == FILE)
        && words.iter().all(|word| word != "--check");
    words.retain(|word| !is_filter || word != FILE);
    for (_, value) in &mut environment {
        *value = value.replace(FILE, &file);
    }
    for at in 0..words.len() {
        let (earlier, word) = (&words[..at], &words[at]);
        if !word.contains(FILE) {
            continue;
        }
        let follows = |names: &[&str]| {
            earlier
                .iter()
                .any(|word| names.contains(&program_name(word)))
        };
        let option = earlier.last().and_then(|word| word.strip_prefix('-'));
        let is_script =
            option.is_some_and(|letters| !letters.starts_with('-') && letters.ends_with('c'));
        words[at] = if is_script && follows(SHELLS) {
            environment.push((VARIABLE.into(), file.clone()));
            through_variable(word)
        } else {
            let becomes_code = follows(TASK_RUNNERS) || word.contains([' ', '(']);
            ensure!(
                !(becomes_code && file.contains(|character| "$`;&|<>'\"\\\n".contains(character))),
                "{} could run part of its name as a command",
                command.program()
            );
            word.replace(FILE, &file)
        };
    }
    Ok(Step {
        environment,
        is_filter,
        is_configured: true,
        ..place.step(words)
    })
}

/// Has a shell script read the name from the environment, where it is never parsed.
fn through_variable(script: &str) -> String {
    let reference = format!("${{{VARIABLE}}}");
    let mut pieces = script.split(FILE);
    let mut result = pieces.next().unwrap_or_default().to_owned();
    let mut offset = result.len();
    for piece in pieces {
        // How a variable in this place would be read shows which quotes are open.
        let probe = [
            &script[..offset],
            &reference,
            &script[offset + FILE.len()..],
        ]
        .concat();
        let mut is_quoted = None;
        syntax::visit(&syntax::parse(&probe).unwrap_or_default(), &mut |node| {
            if let Node::Part {
                part: Part::Parameter { name, quoted, .. },
                ..
            } = node
                && name == VARIABLE
            {
                is_quoted = Some(*quoted);
            }
        });
        result += &match is_quoted {
            Some(true) => reference.clone(),
            Some(false) => format!("\"{reference}\""),
            None => format!("'\"{reference}\"'"),
        };
        result += piece;
        offset += FILE.len() + piece.len();
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reaches_a_script_as_one_word_inside_any_quotes() {
        let script = r#"a {file} "in/{file}" 'in/{file}' "$(b {file})" \' {file}"#;
        let expected = r#"a "$F" "in/$F" 'in/'"$F"'' "$(b "$F")" \' "$F""#;
        assert_eq!(
            through_variable(script).replace("{CHECKREIN_FILE}", "F"),
            expected
        );
    }
}
