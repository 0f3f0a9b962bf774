//! Programs that start a new project, and the flag with which they do it in a folder that is not empty.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, hole, listed, paths};

use super::{Change, Effect};

type Names = &'static [&'static str];

const OVERWRITES: Names = &[
    "-f", "--force", "--overwrite", "--override", "--force-clean", "--no-dir-check",
    "--overwrite-if-exists",
];
const VALUED: Names = &[
    "-t", "-m", "-d", "-o", "--template", "--manager", "--preset", "--database", "--css",
    "--javascript", "--org", "--view", "--dir", "--directory", "--output", "--output-dir",
    "--identifier", "--name", "--package-manager", "--packageManager",
];

/// The words that start each, how many operands stand before the folder, and whether it empties the folder first.
const SCAFFOLDERS: &[(Names, usize, bool)] = &[
    (&["create-vite*"], 0, true),
    (&["create-vue"], 0, true),
    (&["create-tauri-app"], 0, true),
    (&["create-rs*"], 0, true),
    (&["create-electron-app"], 0, true),
    (&["vue", "create"], 0, true),
    (&["laravel", "new"], 0, true),
    (&["create-*"], 0, false),
    (&["nuxi", "init"], 0, false),
    (&["nuxt", "init"], 0, false),
    (&["sv", "create"], 0, false),
    (&["ng", "new"], 0, false),
    (&["rails", "new"], 0, false),
    (&["jekyll", "new"], 0, false),
    (&["hugo", "new", "site"], 0, false),
    (&["flutter", "create"], 0, false),
    (&["dart", "create"], 0, false),
    (&["express*"], 0, false),
    (&["degit"], 1, false),
    (&["tiged"], 1, false),
    (&["giget"], 1, false),
    (&["copier", "copy"], 1, false),
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    if !call
        .arguments()
        .iter()
        .any(|word| listed(OVERWRITES, word.trim_end_matches("=true")))
    {
        return Vec::new();
    }
    let words = as_its_own_program(program, call.arguments());
    let options = Options::parse(&words, VALUED);
    let starts = |start: Names| {
        start.len() <= options.operands.len()
            && start
                .iter()
                .zip(&options.operands)
                .all(|(pattern, word)| globs::wildcard(pattern, word))
    };
    let Some((start, before, empties)) = SCAFFOLDERS.iter().find(|(start, ..)| starts(start))
    else {
        return Vec::new();
    };
    // One that copies a template, or `express`, works here unless it is told where. The others ask.
    let here = Some(".").filter(|_| *before > 0 || start[0] == "express*");
    let named = options
        .value(&["--dir", "--directory"])
        .or(options.operands.get(start.len() + before).copied());
    let Some(folder) = named
        .or(here)
        .filter(|_| options.has(OVERWRITES) && !options.has(&["--dry-run", "--pretend"]))
    else {
        return Vec::new();
    };
    if *empties || options.has(&["--force-clean"]) {
        return vec![Effect::File(
            format!("{folder}/{}", hole::EVERY),
            Change::DeleteTree,
        )];
    }
    let path = call
        .directory
        .as_ref()
        .map(|directory| paths::join(directory, folder))
        .unwrap_or_default();
    let has_files = paths::sorted_names(&path).iter().any(|name| name != ".git");
    Vec::from_iter(has_files.then(|| Effect::Scaffold(folder.to_owned())))
}

/// `npm create vite@latest . -- --overwrite` is `create-vite . --overwrite`.
fn as_its_own_program(program: &str, arguments: &[String]) -> Vec<String> {
    let is_manager = listed(&["npm", "pnpm", "yarn", "bun"], program);
    let at = arguments
        .iter()
        .position(|word| is_manager && listed(&["create", "init"], word));
    let mut rest = arguments[at.map_or(0, |at| at + 1)..].to_vec();
    let package = at.and_then(|_| rest.iter().position(|word| !word.starts_with('-')));
    let name = package.map_or(program.to_owned(), |position| {
        format!(
            "create-{}",
            rest.remove(position).split('@').next().unwrap_or_default()
        )
    });
    // npm keeps for itself the options that come before `--`.
    let is_npms = |word: &mut String| program == "npm" && word.starts_with('-');
    let separator = rest
        .iter()
        .position(|word| word == "--")
        .map_or(rest.len(), |at| at + 1);
    rest.extract_if(..separator, is_npms).for_each(drop);
    [name]
        .into_iter()
        .chain(rest.into_iter().filter(|word| word != "--"))
        .collect()
}
