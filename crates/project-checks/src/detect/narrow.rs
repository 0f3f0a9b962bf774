//! Keeping a package's script to one file. Appending a path to `prettier --write .` would still
//! format the repository, so such a tool runs directly, with the file in place of its targets.

use std::path::Path;

use super::scripts::Package;
use super::tools::Tool;
use crate::command_line::{self, Simple};
use crate::globs::Glob;
use crate::step::{Place, Step};

/// A script may refer to itself, so only this many are read.
const MOST_SCRIPTS: usize = 16;
/// These pick their own files or start other programs, whatever path they are given.
const OPEN_ENDED: &str = "turbo nx lerna rush moon wireit concurrently run-s run-p npm-run-all \
    make just task gulp grunt next nuxt ng expo vue-cli-service tsc vue-tsc svelte-check astro \
    lint-staged pretty-quick lefthook pre-commit trunk cargo go git find xargs cd docker \
    docker-compose dotenv npm pnpm yarn bun composer npx pnpx bunx uv uvx pipx";
const INTERPRETERS: &str = "node tsx ts-node sh bash zsh php python python3";
const LAUNCHERS: &[&str] = &[
    "npx",
    "bunx",
    "pnpm exec",
    "yarn exec",
    "cross-env",
    "env",
    "uv run",
    "poetry run",
];
/// These start a known tool when its name comes next.
const TOOL_LAUNCHERS: &[&str] = &["pnpm", "yarn", "bun", "php"];
/// How a script's own source shows that it looks at its arguments.
const READS_ARGUMENTS: &[&str] = &["argv", "parseArgs", "$@", "$*", "$1", "${@", "${1"];

pub(super) enum Narrowed {
    /// The script is one command that works on the path appended to it.
    TakesTheFile(Option<&'static Tool>),
    Steps {
        /// Empty when nothing in the script applies to the file.
        steps: Vec<Step>,
        /// Why each of the other parts cannot run.
        left_out: Vec<String>,
        /// Tools whose targets leave the file out.
        kept_away: Vec<&'static str>,
    },
}

pub(super) fn narrow(package: &Package, name: &str) -> Narrowed {
    let (mut commands, mut left_out, mut scripts_read) = (Vec::new(), Vec::new(), 0);
    if let Err(why) = flatten(package, name, &mut commands, &mut scripts_read) {
        commands.clear();
        left_out.push(why);
    }
    let has_companions = ["pre", "post"].map(|it| package.script(&format!("{it}{name}")).is_some());
    let is_alone = commands.len() == 1 && scripts_read == 1 && has_companions == [false; 2];
    // These fetch a tool that is missing, so it is started without them.
    let line = package.script(name).unwrap_or_default();
    let goes_through_runner = is_alone && !is_among("npx", &line) && !is_among("bunx", &line);
    let (place, mut steps, mut kept_away) = (package.place, Vec::new(), Vec::new());
    for command in commands {
        let Some(tool) = Tool::named(command.program()) else {
            match objection(&command, place) {
                None if !package.is_native => {}
                None if goes_through_runner => return Narrowed::TakesTheFile(None),
                None if is_alone => steps.push(Step {
                    environment: command.environment,
                    ..place.step([command.words, vec![place.argument()]].concat())
                }),
                None => left_out.push(format!("{} runs with other commands", command.program())),
                Some(why) => left_out.push(why),
            }
            continue;
        };
        if !place.has_extension(tool.extensions) || tool.is_filter {
            continue;
        }
        let (words, targets) = split_targets(tool, &command.words, place);
        if targets.is_empty() && goes_through_runner {
            return Narrowed::TakesTheFile(Some(tool));
        }
        if covers(&targets, place.relative()) {
            steps.push(Step {
                environment: command.environment,
                declines: tool.declines,
                ..place.step(with_file(tool, words, place.argument()))
            });
        } else {
            kept_away.push(tool.program);
        }
    }
    left_out.retain(|_| package.is_native);
    Narrowed::Steps {
        steps,
        left_out,
        kept_away,
    }
}

/// The commands of a script, with those of the scripts that it calls in their place.
fn flatten(
    package: &Package,
    name: &str,
    commands: &mut Vec<Simple>,
    scripts_read: &mut usize,
) -> Result<(), String> {
    let Some(line) = package.script(name) else {
        return Ok(());
    };
    *scripts_read += 1;
    if *scripts_read > MOST_SCRIPTS {
        return Err("it calls too many other scripts".into());
    }
    for command in command_line::parse(&line).map_err(|error| error.to_string())? {
        let words: Vec<_> = command.words.iter().map(String::as_str).collect();
        let call = match words[..] {
            [
                "npm" | "pnpm" | "yarn" | "bun" | "composer",
                "run",
                script,
                ref rest @ ..,
            ]
            | ["pnpm" | "yarn" | "composer", script, ref rest @ ..] => Some((script, rest)),
            [first, ref rest @ ..] => first.strip_prefix('@').map(|script| (script, rest)),
            [] => None,
        };
        // With options before `--`, npm may be asked to run the script in other packages.
        let call = call.filter(|(_, rest)| words[0] != "npm" || matches!(rest, [] | ["--", ..]));
        match call.filter(|(script, _)| *script != name && package.script(script).is_some()) {
            Some((script, rest)) => {
                flatten(package, script, commands, scripts_read)?;
                let appended = rest.strip_prefix(&["--"]).unwrap_or(rest);
                if let Some(last) = commands.last_mut() {
                    last.words.extend(appended.iter().map(|it| it.to_string()));
                }
            }
            None if words[0] == "cd" => return Err("it changes directory".into()),
            None => commands.push(without_launcher(command)),
        }
    }
    Ok(())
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

/// Why a program that is not known cannot be given the file.
fn objection(command: &Simple, place: Place) -> Option<String> {
    let program = command.program();
    if is_among(program, OPEN_ENDED) {
        return Some(format!("{program} chooses its own files"));
    }
    let is_interpreted = is_among(program, INTERPRETERS);
    let (source, operands) = match &command.words[usize::from(is_interpreted)..] {
        [source, operands @ ..] => (source, operands),
        [] => return Some(format!("{program} would run the file")),
    };
    if is_interpreted || source.contains('/') && !source.contains("bin/") {
        let text = place.read(source).unwrap_or_default();
        if !READS_ARGUMENTS.iter().any(|sign| text.contains(sign)) {
            return Some(format!("{} reads no file name", command.words.join(" ")));
        }
    }
    let follows_config = |at: usize| at > 0 && is_among(&operands[at - 1], "-c --config");
    let mut operands = operands.iter().enumerate();
    let (_, target) = operands.find(|(at, word)| is_path(word, place) && !follows_config(*at))?;
    Some(format!("it gives {program} {target:?}"))
}

/// A known tool's command without what it was told to check, and that.
fn split_targets(tool: &Tool, words: &[String], place: Place) -> (Vec<String>, Vec<String>) {
    let (mut kept, mut targets) = (vec![words[0].clone()], Vec::new());
    for (at, (previous, word)) in words.iter().zip(&words[1..]).enumerate() {
        let may_be_value = previous.starts_with('-') && !previous.contains('=');
        if word.starts_with('-')
            || at == 0 && is_among(word, tool.subcommands)
            || is_among(previous, tool.path_options)
            || may_be_value && !is_switch(previous) && !is_path(word, place)
        {
            kept.push(word.clone());
        } else {
            targets.push(word.clone());
        }
    }
    (kept, targets)
}

fn with_file(tool: &Tool, mut words: Vec<String>, file: String) -> Vec<String> {
    let last = &words[words.len() - 1];
    // An option that took the file as its value would leave the tool to check everything.
    let at = match last.starts_with('-') && !last.contains('=') && !is_switch(last) {
        true => 1 + usize::from(is_among(&words[1], tool.subcommands)),
        false => words.len(),
    };
    words.insert(at, file);
    words
}

/// Whether the script, left as it is, would have reached `file`.
fn covers(targets: &[String], file: &Path) -> bool {
    let reaches = |target: &str| {
        let target = target.trim_start_matches("./").trim_end_matches('/');
        target == "."
            || file.starts_with(target)
            || Glob::anchored(target).is_ok_and(|glob| glob.covers(file))
    };
    let mut excluded = targets.iter().filter_map(|it| it.strip_prefix('!'));
    (targets.is_empty() || targets.iter().any(|it| reaches(it))) && !excluded.any(reaches)
}

fn is_path(word: &str, place: Place) -> bool {
    !word.starts_with('-') && (word.contains(['*', '{', '/']) || place.has(word))
}

fn is_switch(word: &str) -> bool {
    is_among(word, "-- --write -w --check --fix")
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}
