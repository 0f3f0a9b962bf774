//! Keeping a package's script to one file. Appending a path to `prettier --write .` would still
//! format the repository, so such a tool runs directly, with the file in place of its targets.

use std::path::Path;

use checkrein_base::globs::Glob;
use checkrein_base::text::listed;

use super::flatten::{Flat, flatten};
use super::scripts::Package;
use super::tools::Tool;
use crate::command_line::Simple;
use crate::step::{Place, Step};

/// These pick their own files or start other programs, whatever path they are given.
const OPEN_ENDED: &[&str] = &[
    "turbo", "nx", "lerna", "rush", "moon", "wireit", "concurrently", "run-s", "run-p",
    "npm-run-all", "make", "just", "task", "gulp", "grunt", "next", "nuxt", "ng", "expo",
    "vue-cli-service", "tsc", "vue-tsc", "svelte-check", "astro", "lint-staged", "pretty-quick",
    "lefthook", "pre-commit", "trunk", "cargo", "go", "git", "find", "xargs", "cd", "docker",
    "docker-compose", "dotenv", "npm", "pnpm", "yarn", "bun", "composer", "npx", "pnpx", "bunx",
    "uv", "uvx", "pipx",
];
const INTERPRETERS: &[&str] = &[
    "node", "tsx", "ts-node", "sh", "bash", "zsh", "php", "python", "python3",
];
/// How a script's own source shows that it looks at its arguments.
const READS_ARGUMENTS: &[&str] = &["argv", "parseArgs", "$@", "$*", "$1", "${@", "${1"];

pub(super) enum Narrowed {
    /// The script is one command that works on the path appended to it.
    TakesTheFile(Option<&'static Tool>),
    Parts(Parts),
}

#[derive(Default)]
pub(super) struct Parts {
    /// Empty when nothing in the script applies to the file.
    pub steps: Vec<Step>,
    /// Why each of the other parts cannot run.
    pub left_out: Vec<String>,
    /// Tools whose targets leave the file out.
    pub kept_away: Vec<&'static str>,
}

pub(super) fn narrow(package: &Package, name: &str) -> Narrowed {
    let (place, mut parts) = (package.place, Parts::default());
    let flat = flatten(package, name).unwrap_or_else(|why| {
        parts.left_out.push(why);
        Flat::default()
    });
    let has_companions =
        ["pre", "post"].map(|prefix| package.script(&format!("{prefix}{name}")).is_some());
    let is_alone =
        flat.commands.len() == 1 && flat.scripts_read == 1 && has_companions == [false; 2];
    // These fetch a tool that is missing, so it is started without them.
    let line = package.script(name).unwrap_or_default();
    let goes_through_runner = is_alone
        && !line
            .split_whitespace()
            .any(|word| matches!(word, "npx" | "bunx"));
    for command in flat.commands {
        let Some(tool) = Tool::named(command.program()) else {
            match objection(&command, place) {
                None if !package.is_native => {}
                None if goes_through_runner => return Narrowed::TakesTheFile(None),
                None if is_alone => parts.steps.push(Step {
                    environment: command.environment,
                    ..place.step([command.words, vec![place.argument()]].concat())
                }),
                None => parts
                    .left_out
                    .push(format!("{} runs with other commands", command.program())),
                Some(why) => parts.left_out.push(why),
            }
            continue;
        };
        if !place.has_extension(tool.extensions) || tool.is_filter {
            continue;
        }
        if (tool.is_kept_from)(place) {
            parts.kept_away.push(tool.program);
            continue;
        }
        let (mut words, targets) = split_targets(tool, &command.words, place);
        let excluding = (tool.excluding_arguments)(place, &words);
        // ESLint would keep an error that half-done work in another file causes, until this one changes.
        let caches = tool.program == "eslint" && words.iter().any(|word| word == "--cache");
        words.retain(|word| !caches || word != "--cache");
        let goes_through_runner = goes_through_runner && excluding.is_empty() && !caches;
        let end_of_options = words
            .iter()
            .position(|word| word == "--")
            .unwrap_or(words.len());
        words.splice(end_of_options..end_of_options, excluding);
        if targets.is_empty() && goes_through_runner {
            return Narrowed::TakesTheFile(Some(tool));
        }
        if covers(&targets, place.relative()) {
            parts.steps.push(Step {
                environment: command.environment,
                declines: tool.declines,
                ..place.step(with_file(tool, words, place.argument()))
            });
        } else {
            parts.kept_away.push(tool.program);
        }
    }
    parts.left_out.retain(|_| package.is_native);
    Narrowed::Parts(parts)
}

/// Why a program that is not known cannot be given the file.
fn objection(command: &Simple, place: Place) -> Option<String> {
    let program = command.program();
    if listed(OPEN_ENDED, program) {
        return Some(format!("{program} chooses its own files"));
    }
    let is_interpreted = listed(INTERPRETERS, program);
    let [source, operands @ ..] = &command.words[usize::from(is_interpreted)..] else {
        return Some(format!("{program} would run the file"));
    };
    if is_interpreted || source.contains('/') && !source.contains("bin/") {
        let text = place.read(source).unwrap_or_default();
        if !READS_ARGUMENTS.iter().any(|sign| text.contains(sign)) {
            return Some(format!("{} reads no file name", command.words.join(" ")));
        }
    }
    let follows_config = |at: usize| at > 0 && listed(&["-c", "--config"], &operands[at - 1]);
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
            || at == 0 && listed(tool.subcommands, word)
            || listed(tool.path_options, previous)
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
    let at = if last.starts_with('-') && !last.contains('=') && !is_switch(last) {
        1 + usize::from(listed(tool.subcommands, &words[1]))
    } else {
        words.len()
    };
    words.insert(at, file);
    words
}

/// Whether the script, left as it is, would have reached `file`.
fn covers(targets: &[String], file: &Path) -> bool {
    let reaches = |target: &str| {
        let target = target.trim_start_matches("./").trim_end_matches('/');
        let matches =
            |glob: &str| Glob::anchored(&with_braces(glob)).is_ok_and(|glob| glob.covers(file));
        // `!(a|b)` is anything, less those.
        let excluding = target
            .split_once("!(")
            .and_then(|(before, rest)| Some((before, rest.split_once(')')?)));
        match excluding {
            Some((before, (left_out, after))) => {
                matches(&format!("{before}*{after}"))
                    && !matches(&format!("{before}@({left_out}){after}"))
            }
            None => target == "." || file.starts_with(target) || matches(target),
        }
    };
    let mut excluded = targets.iter().filter_map(|target| target.strip_prefix('!'));
    (targets.is_empty() || targets.iter().any(|target| reaches(target))) && !excluded.any(reaches)
}

/// `*.+(js|ts)` as `*.{js,ts}`.
fn with_braces(target: &str) -> String {
    let group = target
        .split_once('(')
        .and_then(|(before, rest)| Some((before, rest.split_once(')')?)));
    match group {
        Some((before, (choices, after)))
            if choices.contains('|') || before.ends_with(['+', '@']) =>
        {
            let (before, choices) = (
                before.trim_end_matches(['+', '@', '?']),
                choices.replace('|', ","),
            );
            format!("{before}{{{choices}}}{}", with_braces(after))
        }
        _ => target.to_owned(),
    }
}

fn is_path(word: &str, place: Place) -> bool {
    !word.starts_with('-') && (word.contains(['*', '{', '/']) || place.has(word))
}

fn is_switch(word: &str) -> bool {
    listed(
        &["--", "--write", "-w", "--check", "--fix", "--force-exclude"],
        word,
    )
}
