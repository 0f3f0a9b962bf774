//! The commands that a package's script comes to.

use super::scripts::Package;
use super::tools::Tool;
use crate::command_line::{self, Simple};

/// A script may refer to itself, so only this many are read.
const MOST_SCRIPTS: usize = 16;
const LAUNCHERS: &[&str] = &[
    "npx", "bunx", "pnpm exec", "yarn exec", "cross-env", "env", "uv run", "poetry run",
];
/// These start a known tool when its name comes next.
const TOOL_LAUNCHERS: &[&str] = &["pnpm", "yarn", "bun", "php"];

#[derive(Default)]
pub(super) struct Flat {
    /// With those of the scripts that it calls in their place, and without `npx` and the like.
    pub commands: Vec<Simple>,
    pub scripts_read: usize,
}

/// The error says why the script cannot be followed.
pub(super) fn flatten(package: &Package, name: &str) -> Result<Flat, String> {
    let mut flat = Flat::default();
    flat.add(package, name)?;
    Ok(flat)
}

impl Flat {
    fn add(&mut self, package: &Package, name: &str) -> Result<(), String> {
        let Some(line) = package.script(name) else {
            return Ok(());
        };
        self.scripts_read += 1;
        if self.scripts_read > MOST_SCRIPTS {
            return Err("it calls too many other scripts".into());
        }
        for command in command_line::parse(&line).map_err(|error| error.to_string())? {
            let call = script_call(&command.words);
            match call.filter(|(script, _)| *script != name && package.script(script).is_some()) {
                Some((script, arguments)) => {
                    self.add(package, script)?;
                    if let Some(last) = self.commands.last_mut() {
                        last.words.extend_from_slice(arguments);
                    }
                }
                None if command.words[0] == "cd" => return Err("it changes directory".into()),
                None => self.commands.push(without_launcher(command)),
            }
        }
        Ok(())
    }
}

/// The script that `words` may be calling, and the arguments that it would get.
fn script_call(words: &[String]) -> Option<(&str, &[String])> {
    let (script, rest) = match (words[0].as_str(), &words[1..]) {
        ("npm" | "pnpm" | "yarn" | "bun" | "composer", [run, script, rest @ ..])
            if run == "run" =>
        {
            (script.as_str(), rest)
        }
        ("pnpm" | "yarn" | "composer", [script, rest @ ..]) => (script.as_str(), rest),
        (first, rest) => (first.strip_prefix('@')?, rest),
    };
    match rest {
        [dashes, arguments @ ..] if dashes == "--" => Some((script, arguments)),
        // With options before `--`, npm may be asked to run the script in other packages.
        [_, ..] if words[0] == "npm" => None,
        _ => Some((script, rest)),
    }
}

fn without_launcher(command: Simple) -> Simple {
    let words = &command.words;
    let leading = |launcher: &&str| {
        let length = launcher.split(' ').count();
        (words.get(..length)?.join(" ") == *launcher).then_some(length)
    };
    let before_tool = || {
        Tool::named(command_line::program_name(words.get(1)?))?;
        TOOL_LAUNCHERS.contains(&command.program()).then_some(1)
    };
    let Some(length) = LAUNCHERS.iter().find_map(leading).or_else(before_tool) else {
        return command;
    };
    let is_harmless = |word: &&String| ["-y", "--yes", "--no-install"].contains(&word.as_str());
    let rest = words[length..].iter().skip_while(is_harmless);
    match Simple::of(rest.cloned().collect()) {
        Ok(mut inner) if !inner.words[0].starts_with('-') => {
            if inner.words[0].contains('@') {
                inner.words[0] = inner.program().to_owned();
            }
            inner.environment.splice(..0, command.environment);
            without_launcher(inner)
        }
        _ => command,
    }
}
