use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use checkrein_base::text;
use checkrein_hook_authoring::recipes::{self, PROJECT_TYPES, RECIPES, Recipe};
use checkrein_hosts::claude_code::ClaudeCode;
use checkrein_hosts::{Host, LAUNCHER};
use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::{Value, json};

use super::Report;

#[derive(Args)]
pub struct Arguments {
    /// The project
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// [default: detected]
    #[arg(long, value_name = "TYPE", value_parser = PossibleValuesParser::new(PROJECT_TYPES))]
    project_type: Option<String>,
    /// In place of the project type's own, with commas between them
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(RECIPES.iter().map(|recipe| recipe.name)))]
    recipes: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    ensure!(
        arguments.dir.is_dir(),
        "{} is not a directory",
        text::path(&arguments.dir)
    );
    let kind = arguments
        .project_type
        .as_deref()
        .unwrap_or_else(|| recipes::project_type(&arguments.dir));
    let is_chosen = |recipe: &&Recipe| match arguments.recipes.as_slice() {
        [] => recipe.default_for.contains(&kind),
        names => names.iter().any(|name| name == recipe.name),
    };
    let chosen: Vec<_> = RECIPES.iter().filter(is_chosen).collect();
    let (mut hooks, mut needs) = (json!({}), BTreeMap::<_, serde_json::Map<_, _>>::new());
    for recipe in &chosen {
        for (event, matcher, handler) in registrations(recipe)? {
            add(&mut hooks[event], matcher, handler);
        }
        if let Some((file, content)) = recipe.needs {
            needs
                .entry(file)
                .or_default()
                .append(&mut serde_json::from_str(content)?);
        }
    }
    let names: Vec<_> = chosen.iter().map(|recipe| recipe.name).collect();
    let mut aside = format!(
        "\nProject type {kind}: {}.\nThe paths are this machine's, so merge the block into .claude/settings.local.json. \
         Leave out any hook whose plugin you have installed.\n",
        names.join(", ")
    );
    for (file, content) in &needs {
        aside += &format!("Switch the recipes on in {file}: {}\n", json!(content));
    }
    let block = format!("{:#}", json!({"hooks": hooks}));
    let json = json!({"projectType": kind, "recipes": names, "hooks": hooks, "needs": needs});
    Ok(Report {
        aside,
        ..Report::new(true, json, vec![block])
    })
}

/// The recipe's part of its plugin's own manifest, as event, matcher and handler.
fn registrations(recipe: &Recipe) -> Result<Vec<(String, Value, Value)>> {
    let mut plugins = checkrein_marketplace::PLUGINS.iter();
    let plugin = plugins.find(|plugin| plugin.hooks.iter().any(|hook| hook.name == recipe.hook));
    let manifests = ClaudeCode.manifests(plugin.context("the recipe's hook is in no plugin")?);
    let binary = checkrein_marketplace::binary(recipe.hook)?;
    // A plugin's launcher stays where it is when the version changes.
    let launcher = binary
        .ancestors()
        .nth(3)
        .map(|folder| folder.join(LAUNCHER))
        .filter(|file| file.is_file());
    let is_gate = checkrein_marketplace::hooks()
        .any(|hook| hook.name == recipe.hook && hook.role == checkrein_runtime::Role::Gate);
    let mut found = Vec::new();
    for (event, groups) in manifests
        .iter()
        .filter_map(|(_, manifest)| manifest["hooks"].as_object())
        .flatten()
    {
        let is_wanted = recipe.events.is_empty() || recipe.events.contains(&event.as_str());
        let groups = groups.as_array().into_iter().flatten();
        for group in groups.filter(|group| is_wanted && group["hooks"][0]["args"][0] == recipe.hook)
        {
            let mut handler = group["hooks"][0].clone();
            handler["command"] = launcher
                .as_ref()
                .unwrap_or(&binary)
                .to_string_lossy()
                .into();
            if let (None, Some(arguments)) = (&launcher, handler["args"].as_array_mut()) {
                arguments.remove(0);
            }
            if is_gate && event.starts_with("Pre") {
                // With no launcher, only the host can refuse a call that the hook died on.
                handler["onFailure"] = "block".into();
            }
            let matcher = recipe
                .matcher
                .map_or_else(|| group["matcher"].clone(), Value::from);
            found.push((event.clone(), matcher, handler));
        }
    }
    Ok(found)
}

/// Equal matchers share a group, and a handler that two recipes need stands once.
fn add(groups: &mut Value, matcher: Value, handler: Value) {
    let mut list = groups.as_array().cloned().unwrap_or_default();
    let same = list.iter_mut().find(|group| group["matcher"] == matcher);
    match same.and_then(|group| group["hooks"].as_array_mut()) {
        Some(handlers) if handlers.contains(&handler) => {}
        Some(handlers) => handlers.push(handler),
        None if matcher.is_null() => list.push(json!({"hooks": [handler]})),
        None => list.push(json!({"matcher": matcher, "hooks": [handler]})),
    }
    *groups = list.into();
}
