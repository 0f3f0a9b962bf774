//! The part of shell syntax that can run without a shell: words, `NAME=value`, and `&&`.

use anyhow::{Context, Result, bail, ensure};

#[derive(Debug, Clone)]
pub(crate) struct Simple {
    pub environment: Vec<(String, String)>,
    /// Never empty.
    pub words: Vec<String>,
}

/// Whether a shell would be inside quotes, as it reads a text from the left.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Quoting {
    pub quote: Option<char>,
    escaped: bool,
}

impl Quoting {
    /// Takes the next character, and says whether it stands bare.
    pub fn read(&mut self, character: char) -> bool {
        match (self.quote, character) {
            _ if self.escaped => self.escaped = false,
            (None | Some('"'), '\\') => self.escaped = true,
            (None, '"' | '\'') => self.quote = Some(character),
            (Some(quote), _) if quote == character => self.quote = None,
            (quote, _) => return quote.is_none(),
        }
        false
    }
}

pub(crate) fn parse(line: &str) -> Result<Vec<Simple>> {
    let (mut quoting, mut start, mut commands) = (Quoting::default(), 0, Vec::new());
    let line = line.trim();
    for (at, character) in line.char_indices() {
        if !quoting.read(character) || at < start {
            continue;
        }
        if line[at..].starts_with("&&") {
            commands.push(Simple::parse(&line[start..at])?);
            start = at + 2;
        } else if "|&;<>()`$\n".contains(character) {
            bail!("{character:?} needs a shell");
        } else if character.is_whitespace() && !character.is_ascii() {
            bail!("{character:?} does not separate words; type a plain space");
        }
    }
    commands.push(Simple::parse(&line[start..])?);
    Ok(commands)
}

impl Simple {
    fn parse(text: &str) -> Result<Self> {
        let words = shlex::split(text).context("a quote is never closed")?;
        Self::of(words)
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
    let is_name = !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}
