//! The part of shell syntax that can run without a shell: words, `NAME=value`, and `&&`.

use anyhow::{Result, anyhow, bail, ensure};
use checkrein_shell::syntax::{self, Assignment, Command, Link, Operation, Part, Statement, Word};

#[derive(Debug, Clone)]
pub(crate) struct Simple {
    pub environment: Vec<(String, String)>,
    /// Never empty.
    pub words: Vec<String>,
}

pub(crate) fn parse(line: &str) -> Result<Vec<Simple>> {
    ensure!(shlex::split(line).is_some(), "a quote is never closed");
    let block = syntax::parse(line).map_err(|cause| anyhow!("{cause}"))?;
    let statements = match &block[..] {
        [] => bail!("there is no program to run"),
        [
            Statement {
                command: Command::Chain(first, rest),
                background: false,
                ..
            },
        ] => {
            ensure!(
                rest.iter().all(|(link, _)| *link == Link::And),
                "'||' needs a shell"
            );
            [&**first]
                .into_iter()
                .chain(rest.iter().map(|(_, next)| next))
                .collect()
        }
        [only] => vec![only],
        _ => bail!("';' needs a shell"),
    };
    statements.into_iter().map(Simple::parse).collect()
}

/// A quoted variable is passed on as it is written, for `sh -c "..."`.
fn text(word: &Word) -> Result<String> {
    let text = |part: &Part| match part {
        Part::Bare(text)
            if let Some(space) = text.chars().find(|character| character.is_whitespace()) =>
        {
            bail!("{space:?} does not separate words; type a plain space")
        }
        Part::Bare(text) | Part::Quoted(text) => Ok(text.clone()),
        Part::Parameter {
            name,
            operation: Operation::None,
            quoted: true,
            ..
        } => Ok(format!("${{{name}}}")),
        _ => bail!("'$' needs a shell"),
    };
    word.iter().map(text).collect()
}

impl Simple {
    fn parse(statement: &Statement) -> Result<Self> {
        ensure!(
            statement.redirects.is_empty(),
            "a redirection needs a shell"
        );
        ensure!(!statement.background, "'&' needs a shell");
        let (assignments, words) = match &statement.command {
            Command::Simple { assignments, words } if !statement.negated => (assignments, words),
            Command::Pipeline(_) => bail!("'|' needs a shell"),
            _ => bail!("a compound command needs a shell"),
        };
        let assigned = assignments.iter().map(|Assignment { name, values, .. }| {
            Ok(format!("{name}={}", text(&values.concat())?))
        });
        Self::of(
            assigned
                .chain(words.iter().map(text))
                .collect::<Result<_>>()?,
        )
    }

    pub fn of(mut words: Vec<String>) -> Result<Self> {
        let environment: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
        words.drain(..environment.len());
        ensure!(!words.is_empty(), "there is no program to run");
        Ok(Self { environment, words })
    }

    pub fn program(&self) -> &str {
        program_name(&self.words[0])
    }
}

/// `vendor/bin/pint` is `pint`, and so is `pint@1`.
pub(crate) fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    let name = name.strip_prefix('@').unwrap_or(name);
    name.split('@').next().unwrap_or(name)
}

fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty()
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || character == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}
