//! pre-commit, less those of its hooks that take no notice of the file that they are given.

use crate::Plan;
use crate::step::Place;

/// Published hooks that ignore the file, or follow it into others, although the project's own
/// settings do not show it.
const KNOWN_TO_ROAM: &[&str] = &[
    "no-commit-to-branch",
    "fmt",
    "cargo-check",
    "clippy",
    "golangci-lint",
    "golangci-lint-full",
    "golangci-lint-fmt",
    "go-mod-tidy",
];

#[derive(Default)]
struct Entry<'a> {
    id: &'a str,
    roams: bool,
}

pub(super) fn detect(place: Place, plan: &mut Plan) -> bool {
    let names = [".pre-commit-config.yaml", ".pre-commit-config.yml"];
    let Some((name, settings)) = names.iter().find_map(|it| Some((*it, place.read(it)?))) else {
        return false;
    };
    let mut words = vec!["pre-commit", "run"];
    if name != names[0] {
        words.extend(["--config", name]);
    }
    let file = place.argument();
    words.extend(["--files", &file]);
    let mut step = place.step(words.into_iter().map(String::from).collect());
    let roaming = roaming_hooks(&settings);
    if !roaming.is_empty() && step.program().is_some() {
        plan.notes.push(format!(
            "these hooks of {name} are skipped, as they do not keep to one file: {}",
            roaming.join(", ")
        ));
        let inherited = std::env::var("SKIP").ok();
        let skipped: Vec<_> = inherited.as_deref().into_iter().chain(roaming).collect();
        step.environment.push(("SKIP".into(), skipped.join(",")));
    }
    plan.adopt(vec![step], name.into())
}

fn roaming_hooks(settings: &str) -> Vec<&str> {
    let mut entries = Vec::<Entry>::new();
    for line in settings.split(['\n', '\r']) {
        let line = line.split('#').next().unwrap_or_default().trim();
        let item = line.strip_prefix("- ");
        if item.is_some_and(|item| item.contains(": ")) {
            entries.push(Entry::default());
        }
        let Some(entry) = entries.last_mut() else {
            continue;
        };
        let pairs = item.unwrap_or(line).split([',', '{', '}']);
        for (key, value) in pairs.filter_map(|pair| pair.split_once(": ")) {
            let value = value.trim().trim_matches(['"', '\'']);
            match key.trim() {
                "id" => entry.id = value,
                "pass_filenames" => {
                    entry.roams |= matches!(&*value.to_lowercase(), "false" | "no" | "off")
                }
                "entry" => {
                    entry.roams |= value.starts_with("cargo ")
                        || value.starts_with("rustfmt")
                        || value.split(' ').any(|word| word == ".");
                }
                _ => {}
            }
        }
    }
    entries.retain(|it| !it.id.is_empty() && (it.roams || KNOWN_TO_ROAM.contains(&it.id)));
    entries.iter().map(|entry| entry.id).collect()
}
