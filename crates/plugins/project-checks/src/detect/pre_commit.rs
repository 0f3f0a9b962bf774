//! pre-commit, less those of its hooks that take no notice of the file that they are given.

use checkrein_base::env;
use checkrein_base::text::listed;
use yaml_rust2::{Yaml, YamlLoader};

use crate::Plan;
use crate::step::Place;

/// Published hooks that ignore the file, or follow it into others, although the project's own
/// settings do not show it.
const KNOWN_TO_ROAM: &[&str] = &[
    "no-commit-to-branch", "fmt", "cargo-check", "clippy", "golangci-lint", "golangci-lint-full",
    "golangci-lint-fmt", "go-mod-tidy",
];

const NAMES: [&str; 2] = [".pre-commit-config.yaml", ".pre-commit-config.yml"];

pub(super) fn detect(place: Place, plan: &mut Plan) -> bool {
    let Some((name, settings)) = read(place) else {
        return false;
    };
    let mut words = vec!["pre-commit", "run"];
    if name != NAMES[0] {
        words.extend(["--config", name]);
    }
    let file = place.argument();
    words.extend(["--files", &file]);
    let mut step = place.step(words.into_iter().map(String::from).collect());
    let roaming = hooks(&settings, roams);
    if !roaming.is_empty() && step.program().is_some() {
        plan.notes.push(format!(
            "these hooks of {name} are skipped, as they do not keep to one file: {}",
            roaming.join(", ")
        ));
        let inherited = env::SKIP.text();
        let skipped: Vec<_> = inherited.into_iter().chain(roaming).collect();
        step.environment.push(("SKIP".into(), skipped.join(",")));
    }
    plan.adopt(vec![step], name.into())
}

pub(super) fn has_hook(place: Place, id: &str) -> bool {
    read(place)
        .is_some_and(|(_, settings)| hooks(&settings, |_| true).iter().any(|other| other == id))
}

/// The name of the settings file, and its text.
fn read(place: Place) -> Option<(&'static str, String)> {
    NAMES
        .iter()
        .find_map(|name| Some((*name, place.read(name)?)))
}

/// The ids of those that are wanted. Settings that do not parse have none, and pre-commit reports the mistake.
fn hooks(settings: &str, is_wanted: fn(&Yaml) -> bool) -> Vec<String> {
    let documents = YamlLoader::load_from_str(settings).unwrap_or_default();
    let repositories = documents
        .iter()
        .flat_map(|document| items(&document["repos"]));
    let hooks = repositories.flat_map(|repository| items(&repository["hooks"]));
    let ids = hooks
        .filter(|hook| is_wanted(hook))
        .filter_map(|hook| field(hook, "id").as_str());
    ids.map(str::to_owned).collect()
}

fn roams(hook: &Yaml) -> bool {
    let text = |key| field(hook, key).as_str().unwrap_or_default();
    let entry: Vec<_> = text("entry").split_whitespace().collect();
    // pre-commit reads YAML 1.1, which has more words for it.
    field(hook, "pass_filenames").as_bool() == Some(false)
        || listed(
            &["false", "no", "off"],
            &text("pass_filenames").to_lowercase(),
        )
        || matches!(entry[..], ["cargo" | "rustfmt", ..])
        || entry.contains(&".")
        || KNOWN_TO_ROAM.contains(&text("id"))
}

/// The hook's own, or else one that `<<` merges in.
fn field<'a>(hook: &'a Yaml, key: &'a str) -> &'a Yaml {
    match &hook[key] {
        Yaml::BadValue => &hook["<<"][key],
        own => own,
    }
}

fn items(list: &Yaml) -> &[Yaml] {
    list.as_vec().map_or(&[], Vec::as_slice)
}
