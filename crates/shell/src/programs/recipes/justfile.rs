//! just: variables, aliases, imports, and recipes with their parameters and dependencies.

use std::collections::HashMap;
use std::path::Path;

use super::{Plan, Variables, assignments, fill, read};
use crate::programs::SHELLS;
use crate::{Invocation, Options, hole, paths};

const VALUED: &[&str] = &[
    "-f", "-d", "--justfile", "--working-directory", "--shell", "--color", "--dotenv-path",
];
const INERT: &[&str] = &[
    "-n", "-l", "-s", "-e", "-h", "-V", "--dry-run", "--list", "--show", "--summary", "--dump",
    "--evaluate", "--fmt", "--init", "--edit", "--choose", "--variables", "--groups", "--help",
    "--version", "--completions",
];
const MAX_IMPORTS: usize = 20;

#[derive(Default)]
struct Recipe {
    /// Each as it is written: `name`, `name='default'` or `*rest`.
    parameters: Vec<String>,
    /// Each with its arguments.
    needs: Vec<Vec<String>>,
    body: Vec<String>,
    attributes: String,
}

#[derive(Default)]
struct Justfile {
    variables: Variables,
    aliases: Variables,
    recipes: HashMap<String, Recipe>,
    default: Option<String>,
    imports: usize,
}

pub fn plan(call: &Invocation, directory: &Path) -> Option<Plan> {
    let (options, rest) = Options::leading(call.arguments(), VALUED);
    if options.has(INERT) {
        return None;
    }
    let named = options.value(&["-f", "--justfile"]);
    let (mut plan, text) = Plan::open(
        call,
        named,
        directory.ancestors(),
        &["justfile", "Justfile", ".justfile", "JUSTFILE"],
    )?;
    let folder = options
        .value(&["-d", "--working-directory"])
        .map_or(plan.folder().to_owned(), |given| {
            paths::join(directory, given)
        });
    let overrides = rest.iter().take_while(|word| word.contains('=')).count();
    let mut justfile = Justfile {
        variables: assignments(&Options::parse(&rest[..overrides], &[])).0,
        ..Justfile::default()
    };
    justfile.read(&text, plan.folder());
    let default = Vec::from_iter(justfile.default.clone());
    let mut words = if rest.len() == overrides {
        &default
    } else {
        &rest[overrides..]
    };
    while !words.is_empty() {
        let taken = justfile.run(words, &folder, &mut plan)?;
        words = &words[taken..];
    }
    Some(plan)
}

impl Justfile {
    fn read(&mut self, text: &str, folder: &Path) {
        let (mut current, mut attributes) = (String::new(), String::new());
        for line in text.replace("\\\n", " ").lines() {
            if line.starts_with([' ', '\t']) {
                self.recipes
                    .entry(current.clone())
                    .or_default()
                    .body
                    .push(line.trim_start().to_owned());
                continue;
            }
            let words = words(line.strip_prefix("export ").unwrap_or(line));
            match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                [] | ["set", _, ":=", ..] => {}
                _ if line.starts_with('[') => attributes += line,
                ["alias", alias, ":=", name] => {
                    drop(self.aliases.insert((*alias).to_owned(), (*name).to_owned()))
                }
                ["import" | "import?", file] if self.imports < MAX_IMPORTS => {
                    self.imports += 1;
                    self.read(
                        &read(&folder.join(file.trim_matches(['\'', '"']))).unwrap_or_default(),
                        folder,
                    );
                }
                [name, ":=", ..] => {
                    let value = evaluate(&words[2..], &self.variables, folder);
                    self.variables.entry((*name).to_owned()).or_insert(value);
                }
                [name, rest @ ..]
                    if let Some(colon) = rest.iter().position(|word| *word == ":") =>
                {
                    current = name.trim_start_matches('@').to_owned();
                    if self.default.is_none() || attributes.contains("default") {
                        self.default = Some(current.clone());
                    }
                    let (mut needs, mut is_in_call) = (Vec::<Vec<String>>::new(), false);
                    for word in &rest[colon + 1..] {
                        match (*word, needs.last_mut().filter(|_| is_in_call)) {
                            ("(", _) => needs.push(Vec::new()),
                            (")" | "&&", _) => {}
                            (_, Some(call)) => call.push((*word).to_owned()),
                            (_, None) => needs.push(vec![(*word).to_owned()]),
                        }
                        is_in_call = *word == "(" || (is_in_call && *word != ")");
                    }
                    let (parameters, attributes) =
                        (words[1..=colon].to_vec(), std::mem::take(&mut attributes));
                    self.recipes.insert(
                        current.clone(),
                        Recipe {
                            parameters,
                            needs,
                            body: Vec::new(),
                            attributes,
                        },
                    );
                }
                _ => current.clear(),
            }
        }
    }

    /// Runs the recipe that `call` starts with, and says how many words that takes. `None` if there is no such recipe.
    fn run(&self, call: &[String], folder: &Path, plan: &mut Plan) -> Option<usize> {
        let (name, mut arguments) = call.split_first()?;
        let recipe = self.recipes.get(self.aliases.get(name).unwrap_or(name))?;
        let (mut variables, mut exported) = (self.variables.clone(), Vec::new());
        for parameter in &recipe.parameters {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, "''"));
            let count = if name.starts_with(['*', '+']) {
                arguments.len()
            } else {
                arguments.len().min(1)
            };
            let given;
            (given, arguments) = arguments.split_at(count);
            let value = if given.is_empty() {
                evaluate(&words(default), &variables, folder)
            } else {
                given.join(" ")
            };
            let name = name.trim_start_matches(['*', '+', '$']).to_owned();
            exported.push((name.clone(), value.clone()));
            variables.insert(name, value);
        }
        let taken = call.len() - arguments.len();
        if !plan.enter(&call[..taken].join(" ")) {
            return Some(taken);
        }
        for (name, arguments) in recipe.needs.iter().filter_map(|need| need.split_first()) {
            let arguments = arguments
                .chunks(1)
                .map(|argument| evaluate(argument, &variables, folder));
            self.run(
                &[name.clone()]
                    .into_iter()
                    .chain(arguments)
                    .collect::<Vec<_>>(),
                folder,
                plan,
            );
        }
        let own_folder = recipe
            .attributes
            .split_once("working-directory")
            .and_then(|(_, rest)| rest.split(['\'', '"']).nth(1));
        let directory = folder.join(own_folder.unwrap_or_default());
        let lines = recipe.body.iter().map(|line| {
            fill(line, |expression| {
                evaluate(&words(expression), &variables, folder)
            })
        });
        let scripts: Vec<_> = match recipe
            .body
            .first()
            .and_then(|first| first.strip_prefix("#!"))
        {
            None => lines
                .map(|line| line.trim_start_matches(['@', '-']).to_owned())
                .collect(),
            Some(program) if program.split([' ', '/']).any(|word| SHELLS.contains(&word)) => {
                vec![lines.collect::<Vec<_>>().join("\n")]
            }
            Some(program) => vec![format!(
                "{program} <<< {}",
                crate::quote(&[lines.collect::<Vec<_>>().join("\n")])
            )],
        };
        for script in scripts {
            plan.run(script, &directory);
            if let Some(launch) = plan.launches.last_mut() {
                launch.environment.clone_from(&exported);
            }
        }
        Some(taken)
    }
}

/// The names, strings and marks of a line, up to any comment. Strings keep their quotes.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('#', None) => break,
            (' ' | '\t', None) => words.push(String::new()),
            (':', None) if characters.next_if_eq(&'=').is_some() => {
                words.extend([":=".to_owned(), String::new()])
            }
            (':' | '(' | ')' | ',' | '/', None) => {
                words.extend([character.to_string(), String::new()])
            }
            _ => {
                quote = if quote == Some(character) {
                    None
                } else {
                    quote.or("'\"`".contains(character).then_some(character))
                };
                if let Some(word) = words.last_mut() {
                    word.push(character);
                }
            }
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// Strings and variables joined by `+` or `/`. Any other expression is unknown.
fn evaluate(words: &[String], variables: &Variables, folder: &Path) -> String {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let term = |term: &[&str]| match *term {
        [] => String::new(),
        [text] if text.starts_with(['\'', '"']) => text.trim_matches(['\'', '"']).to_owned(),
        [command] if command.starts_with('`') => format!("$({})", command.trim_matches('`')),
        [name] => variables.get(name).cloned().unwrap_or_else(hole::unknown),
        [
            "justfile_directory" | "justfile_dir" | "source_directory",
            "(",
            ")",
        ] => paths::to_word(folder),
        ["home_directory" | "home_dir", "(", ")"]
        | ["env" | "env_var", "(", "'HOME'" | "\"HOME\"", ")"] => "$HOME".to_owned(),
        ["just_executable", "(", ")"] => "just".to_owned(),
        ["env" | "env_var_or_default", "(", _, ",", default, ")"] => {
            default.trim_matches(['\'', '"']).to_owned()
        }
        _ => hole::unknown(),
    };
    let parts = words.split(|word| *word == "/").map(|part| {
        part.split(|word| *word == "+")
            .map(term)
            .collect::<String>()
    });
    Some(parts.take(16).collect::<Vec<_>>().join("/"))
        .filter(|value| value.len() <= 4096)
        .unwrap_or_else(hole::unknown)
}
