//! Task: variables, includes, and tasks with their dependencies and calls.

use std::path::Path;

use yaml_rust2::{Yaml, YamlLoader};

use super::{Plan, Variables, assignments, fill, read};
use crate::{Invocation, MAX_NESTING, Options, hole, paths};

const NAMES: &[&str] = &[
    "Taskfile.yml", "taskfile.yml", "Taskfile.yaml", "taskfile.yaml", "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
];
const VALUED: &[&str] = &[
    "-d", "-t", "-o", "-C", "--dir", "--taskfile", "--output", "--concurrency",
];
const INERT: &[&str] = &[
    "-n", "-l", "-a", "-h", "-i", "--dry", "--list", "--list-all", "--summary", "--status",
    "--help", "--version", "--init",
];

pub fn plan(call: &Invocation, directory: &Path) -> Option<Plan> {
    let mut options = Options::parse(call.arguments(), VALUED);
    if options.has(INERT) {
        return None;
    }
    let passed_on = options
        .operands
        .split_off(options.separator.unwrap_or(options.operands.len()));
    let start = paths::join(directory, options.value(&["-d", "--dir"]).unwrap_or("."));
    let (mut plan, text) = Plan::open(
        call,
        options.value(&["-t", "--taskfile"]),
        paths::normalize(&start).ancestors(),
        NAMES,
    )?;
    let (mut given, mut tasks) = assignments(&options);
    let folder = plan.folder().to_owned();
    given.insert("CLI_ARGS".to_owned(), passed_on.join(" "));
    given.extend(
        ["ROOT_DIR", "TASKFILE_DIR"].map(|name| (name.to_owned(), paths::to_word(&folder))),
    );
    given.insert("HOME".to_owned(), "$HOME".to_owned());
    if tasks.is_empty() {
        tasks.push("default");
    }
    let file = parse(&text)?;
    for task in tasks {
        run(&file, task, &given, &folder, &mut plan);
    }
    Some(plan)
}

fn parse(text: &str) -> Option<Yaml> {
    // Each alias is a copy, so a few of them can fill the memory.
    let is_small =
        text.matches(" *").count() + text.matches("[*").count() + text.matches(",*").count() <= 8
            || !text.contains(" &");
    let is_shallow = text
        .lines()
        .all(|line| line.matches("- ").count() + line.matches("? ").count() <= MAX_NESTING);
    YamlLoader::load_from_str(Some(text).filter(|_| is_small && is_shallow)?)
        .ok()?
        .into_iter()
        .next()
}

fn items(list: &Yaml) -> &[Yaml] {
    list.as_vec().map_or(&[], Vec::as_slice)
}

fn run(file: &Yaml, name: &str, given: &Variables, folder: &Path, plan: &mut Plan) -> Option<()> {
    let mut tasks = file["tasks"].as_hash().into_iter().flatten();
    let is_named = |key: &Yaml| key.as_str() == Some(name);
    let Some((_, task)) =
        tasks.find(|(key, task)| is_named(key) || items(&task["aliases"]).iter().any(is_named))
    else {
        let (namespace, name) = name.split_once(':').filter(|_| plan.enter(name))?;
        let include = &file["includes"][namespace];
        let path = folder.join(include.as_str().or(include["taskfile"].as_str())?);
        let text = read(&path).or_else(|| NAMES.iter().find_map(|name| read(&path.join(name))))?;
        return run(
            &parse(&text)?,
            name,
            given,
            &folder.join(include["dir"].as_str().unwrap_or_default()),
            plan,
        );
    };
    let mut call: Vec<_> = given.iter().collect();
    call.sort();
    if !plan.enter(&format!("{name} {call:?}")) {
        return None;
    }
    let mut variables = with(&file["vars"], given.clone());
    variables.extend(given.clone());
    let variables = with(&task["vars"], variables);
    let directory = paths::join(
        folder,
        &filled(task["dir"].as_str().unwrap_or("."), &variables),
    );
    let own = [task, &task["cmd"]]
        .into_iter()
        .filter(|command| command.as_str().is_some());
    let needs = items(&task["deps"]).iter().map(|need| (need, true));
    for (step, is_need) in needs.chain(
        own.chain(items(task))
            .chain(items(&task["cmds"]))
            .map(|step| (step, false)),
    ) {
        let step = if step["defer"].is_badvalue() {
            step
        } else {
            &step["defer"]
        };
        if let Some(other) = step["task"].as_str().or(step.as_str().filter(|_| is_need)) {
            run(
                file,
                &filled(other, &variables),
                &with(&step["vars"], variables.clone()),
                folder,
                plan,
            );
        } else if let Some(command) = step.as_str().or(step["cmd"].as_str()) {
            plan.run(filled(command, &variables), &directory);
        }
    }
    Some(())
}

fn with(definitions: &Yaml, mut variables: Variables) -> Variables {
    for (name, value) in definitions.as_hash().into_iter().flatten().take(256) {
        let command = value["sh"].as_str().map(|command| format!("$({command})"));
        let value = value
            .as_str()
            .map(str::to_owned)
            .or(command)
            .unwrap_or_else(hole::unknown);
        variables.insert(
            name.as_str().unwrap_or_default().to_owned(),
            filled(&value, &variables),
        );
    }
    variables
}

/// `{{.NAME}}` and `{{.NAME | default "text"}}`. Any other template is unknown.
fn filled(template: &str, variables: &Variables) -> String {
    fill(template, |expression| {
        let (name, default) = expression
            .split_once("| default")
            .unwrap_or((expression, ""));
        let value = name
            .trim()
            .strip_prefix('.')
            .and_then(|name| variables.get(name))
            .cloned();
        let default =
            Some(default.trim().trim_matches('"').to_owned()).filter(|default| !default.is_empty());
        value.or(default).unwrap_or_else(hole::unknown)
    })
}
