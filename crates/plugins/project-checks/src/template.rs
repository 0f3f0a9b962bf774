//! A command from the settings, with `{file}` in it.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use crate::command_line::{self, Quoting, Simple, program_name};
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
        self.0.iter().map(|it| step(it, place)).collect()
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
            commands.iter().all(|it| !it.words[0].contains(FILE)),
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
        let follows = |names: &[&str]| earlier.iter().any(|it| names.contains(&program_name(it)));
        let option = earlier.last().and_then(|it| it.strip_prefix('-'));
        let is_script = option.is_some_and(|it| !it.starts_with('-') && it.ends_with('c'));
        words[at] = if is_script && follows(SHELLS) {
            environment.push((VARIABLE.into(), file.clone()));
            through_variable(word)
        } else {
            let becomes_code = follows(TASK_RUNNERS) || word.contains([' ', '(']);
            ensure!(
                !(becomes_code && file.contains(|it| "$`;&|<>'\"\\\n".contains(it))),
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
    let (mut quoting, mut result) = (Quoting::default(), String::new());
    for (number, text) in script.split(FILE).enumerate() {
        if number > 0 {
            result += &match quoting.quote {
                None => format!("\"${VARIABLE}\""),
                Some('"') => format!("${{{VARIABLE}}}"),
                Some(_) => format!("'\"${VARIABLE}\"'"),
            };
        }
        for character in text.chars() {
            quoting.read(character);
        }
        result += text;
    }
    result
}
