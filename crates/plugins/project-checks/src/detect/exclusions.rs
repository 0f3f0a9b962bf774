//! The files that a project keeps from a tool. Most tools forget those when they are given a path.

use std::path::{Path, PathBuf};

use checkrein_base::jsonc::Document;
use checkrein_tooling::manifest::{self, toml_string};

use crate::step::Place;

const BLACK_OPTIONS: &[&str] = &["exclude", "extend-exclude", "force-exclude"];
/// Cargo builds each file directly in these, and below them only what such a file declares.
const TARGET_FOLDERS: &[&str] = &["tests", "examples", "benches"];

/// Of Black's patterns, only the last `--force-exclude` holds for a named file, so it gets them all.
pub(super) fn black_arguments(place: Place, own: &[String]) -> Vec<String> {
    let settings = place
        .upward()
        .map(|above| above.directory.join("pyproject.toml"));
    let settings: Vec<_> = settings
        .filter(|file| manifest::toml_has(file, "tool.black"))
        .take(1)
        .collect();
    let pattern_for = |option: &&str| {
        let flag = format!("--{option}");
        let spaced = own
            .iter()
            .zip(&own[1..])
            .find(|(word, _)| **word == flag)
            .map(|(_, value)| value.as_str());
        let joined = own
            .iter()
            .find_map(|word| word.strip_prefix(&flag)?.strip_prefix('='));
        let mut keys = [(*option).to_owned(), option.replace('-', "_")].into_iter();
        let set =
            || keys.find_map(|key| toml_string(settings.first()?, &format!("tool.black.{key}")));
        spaced
            .or(joined)
            .map(str::to_owned)
            .or_else(set)
            .filter(|pattern| !pattern.trim().is_empty())
    };
    // A pattern of several lines may end in a comment.
    let group = |pattern: String| {
        let end = if pattern.contains('\n') { "\n" } else { "" };
        format!(
            "(?:{}{end})",
            pattern.trim_start().trim_start_matches("(?x)")
        )
    };
    let patterns: Vec<_> = BLACK_OPTIONS
        .iter()
        .filter_map(pattern_for)
        .map(group)
        .collect();
    if patterns.is_empty() {
        return Vec::new();
    }
    vec![format!("--force-exclude={}", patterns.join("|"))]
}

pub(super) fn ruff_arguments(_: Place, own: &[String]) -> Vec<String> {
    let is_said = own.iter().any(|word| word.ends_with("force-exclude"));
    Vec::from_iter((!is_said).then(|| "--force-exclude".into()))
}

/// `go fmt ./...` passes over these.
pub(super) fn is_kept_from_gofmt(place: Place) -> bool {
    let module = place
        .upward()
        .find(|above| above.has("go.mod"))
        .unwrap_or(place);
    let mut names = module.relative().iter().map(|name| name.to_string_lossy());
    names.any(|name| name == "testdata" || name.starts_with(['_', '.']))
}

/// `cargo fmt` follows `mod` from each target, and stops at one that is marked `#[rustfmt::skip]`.
pub(super) fn is_kept_from_rustfmt(place: Place) -> bool {
    let Some(package) = place.upward().find(|above| above.has("Cargo.toml")) else {
        return false;
    };
    let mut file = place.file.to_owned();
    let mut seen = Vec::new();
    while let Some((parent, is_skipped)) =
        declaration(&file).filter(|(parent, _)| !seen.contains(parent))
    {
        if is_skipped {
            return true;
        }
        seen.push(std::mem::replace(&mut file, parent));
    }
    // Elsewhere, a file that nothing declares is a new module whose `mod` is still to come.
    let inside = file.strip_prefix(package.directory).unwrap_or(&file);
    let depth = inside.iter().count();
    let is_a_target = depth == 2
        || depth == 3 && inside.ends_with("main.rs")
        || package
            .read("Cargo.toml")
            .is_some_and(|text| text.contains(&*inside.to_string_lossy()));
    TARGET_FOLDERS
        .iter()
        .any(|folder| inside.starts_with(folder))
        && !is_a_target
}

/// The file that declares `file` as a module, and whether it has rustfmt skip that.
fn declaration(file: &Path) -> Option<(PathBuf, bool)> {
    let module = if file.ends_with("mod.rs") {
        file.parent()?
    } else {
        file
    };
    let (name, folder) = (module.file_stem()?.to_str()?, module.parent()?);
    let mut parents = Vec::from(["mod.rs", "lib.rs", "main.rs"].map(|parent| folder.join(parent)));
    parents.push(folder.with_extension("rs"));
    if TARGET_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        parents.extend(
            manifest::names(folder)
                .iter()
                .filter(|name| name.ends_with(".rs"))
                .map(|name| folder.join(name)),
        );
    }
    parents
        .into_iter()
        .filter(|parent| parent != file)
        .find_map(|parent| {
            let source = manifest::read(&parent)?;
            let (before, _) = source.split_once(&format!("mod {name};"))?;
            // Its attributes are what stands between the previous item and it.
            let attributes = before.rsplit([';', '}']).next()?;
            Some((
                parent,
                attributes.contains("rustfmt::skip") || attributes.contains("rustfmt_skip"),
            ))
        })
}

/// Whether Biome only lints here, and leaves the formatting to another tool.
pub(super) fn biome_only_lints(place: Place) -> bool {
    let names = ["biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"];
    let mut files = place
        .upward()
        .flat_map(|above| names.map(|name| above.directory.join(name)));
    let Some(settings) = files.find_map(|file| Document::read(&file).ok()) else {
        return false;
    };
    let language = match place
        .file
        .extension()
        .and_then(|extension| extension.to_str())
    {
        Some("css") => "css",
        Some("jsonc") => "json",
        Some("graphql" | "gql") => "graphql",
        _ => "javascript",
    };
    let is_on = |section: &serde_json::Value| section["formatter"]["enabled"].as_bool();
    is_on(&settings.value[language]).or(is_on(&settings.value)) == Some(false)
}
