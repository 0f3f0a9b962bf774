//! Where hosts look for hooks: in settings, plugins and marketplaces.

use std::path::Path;

use anyhow::{Result, ensure};
use checkrein_base::jsonc::{Document, Step, items};
use checkrein_base::paths::real;
use checkrein_base::text;
use serde_json::Value;

use super::codes::{BROKEN_REFERENCE, INVALID_JSON, MISPLACED_FILE};
use super::hooks_file::{HooksFile, Owner, below, name, parent, place, start_of, value_at};
use super::{Finding, Place};
use crate::Dialect;
// Every host that has marketplaces reads Claude Code's.
use crate::claude_code::authoring::misplaced_in;
use crate::claude_code::{CATALOGUE, HOOKS_FILE, MANIFEST, PLUGIN_FOLDER};

/// Where a host other than Claude Code may look for a plugin's hooks.
const ROOT_HOOKS: &str = "hooks.json";
const SIZE_LIMIT: u64 = 1 << 20;

/// The hook files below a path, and what went wrong on the way to them.
#[derive(Debug, Default)]
pub struct Found {
    pub files: Vec<HooksFile>,
    pub findings: Vec<Finding>,
}

/// Whether a host, or its author, would take `path` for a file that registers hooks.
pub fn is_hooks_file(path: &Path) -> bool {
    path.ends_with(MANIFEST) || misplaced_in(path).is_some() || reader_of(path).is_some()
}

/// Reads a file, a project, a plugin or a marketplace. `host` settles whose a file is.
pub fn find(path: &Path, host: Option<Dialect>) -> Result<Found> {
    let mut found = Found::default();
    if fs_err::metadata(path)?.is_dir() {
        found.folder(path);
        if let Some(host) = host.filter(|host| host.authoring().format().borrows_plugins) {
            found.read_as(host);
        }
        found
            .files
            .retain(|file| host.is_none_or(|host| file.dialect == host));
        ensure!(
            !found.files.is_empty()
                || !found.findings.is_empty()
                || path.join(PLUGIN_FOLDER).is_dir(),
            "{} holds no settings file, plugin or marketplace",
            text::path(path)
        );
    } else {
        found.file(path, host);
    }
    Ok(found)
}

impl Found {
    fn folder(&mut self, folder: &Path) {
        self.marketplace(&folder.join(CATALOGUE), folder);
        self.plugin(folder);
        for dialect in Dialect::ALL {
            let files = dialect.authoring().project_files(folder);
            for file in files.iter().filter(|file| file.exists()) {
                self.file(file, None);
            }
        }
    }

    /// Takes a plugin that has no files for `host` as that host would: by Claude Code's.
    fn read_as(&mut self, host: Dialect) {
        let own = self.files.iter().filter(|file| file.dialect == host);
        let provided: Vec<_> = own.map(|file| file.owner.clone()).collect();
        for file in &mut self.files {
            let is_borrowed =
                matches!(file.owner, Owner::Plugin(_)) && !provided.contains(&file.owner);
            if is_borrowed && file.dialect == Dialect::ClaudeCode {
                file.dialect = host;
            }
        }
    }

    fn file(&mut self, path: &Path, host: Option<Dialect>) {
        // A settings file may be a link into a store of dotfiles, and counts where the link is.
        let folder = real(parent(path));
        let above = parent(&folder).to_owned();
        match (name(&folder), name(path)) {
            (PLUGIN_FOLDER, "marketplace.json") => return self.marketplace(path, &above),
            (_, "marketplace.json") => return self.marketplace(path, &folder),
            _ if manifests().any(|(_, manifest)| folder.join(name(path)).ends_with(manifest)) => {
                return self.plugin(&above);
            }
            _ if let Some(root) =
                misplaced_in(&folder.join(name(path))).filter(|_| !self.is_read(path)) =>
            {
                let finding = MISPLACED_FILE.found("Claude Code does not read this file");
                let declared = find_declared(root).is_read(path);
                self.findings
                    .extend((!declared).then(|| finding.at(start_of(path))));
            }
            _ => {}
        }
        let Some(document) = self.read(path) else {
            return;
        };
        let reader = reader_of(path);
        let resembles = |dialect: &Dialect| {
            let file = folder.join(name(path));
            dialect.authoring().resembles(&file, &document.value)
        };
        let dialect = host
            .or(reader.as_ref().map(|(dialect, _)| *dialect))
            .or_else(|| Dialect::ALL.into_iter().find(resembles))
            .unwrap_or(Dialect::ClaudeCode);
        let owner = reader.map_or_else(|| likely_owner(dialect, &folder), |(_, owner)| owner);
        self.add(document, dialect, owner);
    }

    fn marketplace(&mut self, path: &Path, root: &Path) {
        let Some(document) = self.read_if_there(path) else {
            return;
        };
        let base = root.join(
            document.value["metadata"]["pluginRoot"]
                .as_str()
                .unwrap_or_default(),
        );
        for (index, entry) in items(&document.value["plugins"]).iter().enumerate() {
            // Any other source is not on this machine.
            let Some(source) = entry["source"].as_str() else {
                continue;
            };
            let plugin = source
                .strip_prefix("./")
                .map_or(base.join(source), |inside| root.join(inside));
            let at = |key: &str| vec!["plugins".into(), Step::Index(index), key.into()];
            if plugin.is_dir() {
                self.plugin(&plugin);
                self.declared(&document, at("hooks"), &plugin, Dialect::ClaudeCode);
            } else {
                let finding = BROKEN_REFERENCE.found(format!("there is no plugin at {source}"));
                self.findings
                    .push(finding.at(place(&document, &at("source"))));
            }
        }
    }

    fn plugin(&mut self, root: &Path) {
        let owner = Owner::Plugin(real(root));
        if let Some(document) = self.read_if_there(&root.join(HOOKS_FILE)) {
            self.add(document, Dialect::ClaudeCode, owner.clone());
        }
        for (dialect, path) in manifests() {
            if let Some(manifest) = self.read_if_there(&root.join(path)) {
                self.declared(&manifest, vec!["hooks".into()], root, dialect);
            }
        }
        for file in [root.to_owned(), root.join(PLUGIN_FOLDER)] {
            let file = file.join(ROOT_HOOKS);
            if !file.exists() || self.is_read(&file) {
                continue;
            }
            if root.join(PLUGIN_FOLDER).is_dir() && reader_of(&file).is_none() {
                let finding = MISPLACED_FILE.found(
                    "Claude Code does not read this file, and no other manifest leads to it",
                );
                self.findings.push(finding.at(start_of(&file)));
            } else {
                self.file(&file, None);
            }
        }
    }

    /// A manifest's `hooks`: a path, a table of events, or a list of either.
    fn declared(&mut self, manifest: &Document, at: Vec<Step>, root: &Path, dialect: Dialect) {
        let owner = Owner::Plugin(real(root));
        match value_at(&manifest.value, &at) {
            Value::Null => {}
            Value::Array(list) => (0..list.len()).for_each(|index| {
                self.declared(manifest, below(&at, Step::Index(index)), root, dialect)
            }),
            Value::String(path) if !root.join(path).is_file() => {
                let finding = BROKEN_REFERENCE.found(format!("there is no hooks file at {path}"));
                self.findings.push(finding.at(place(manifest, &at)));
            }
            Value::String(path) => {
                if let Some(document) = self.read(&root.join(path.trim_start_matches("./"))) {
                    self.add(document, dialect, owner);
                }
            }
            inline => self.files.push(HooksFile {
                document: manifest.clone(),
                dialect,
                owner,
                table: if inline["hooks"].is_object() {
                    below(&at, "hooks".into())
                } else {
                    at
                },
            }),
        }
    }

    fn add(&mut self, document: Document, dialect: Dialect, owner: Owner) {
        let table = if dialect.authoring().format().has_named_hooks {
            Vec::new()
        } else {
            vec!["hooks".into()]
        };
        if !self.is_read(&document.path) {
            self.files.push(HooksFile {
                document,
                dialect,
                owner,
                table,
            });
        }
    }

    fn is_read(&self, path: &Path) -> bool {
        let path = real(path);
        self.files
            .iter()
            .any(|file| real(&file.document.path) == path)
    }

    fn read_if_there(&mut self, path: &Path) -> Option<Document> {
        path.exists().then(|| self.read(path))?
    }

    /// What is only sloppy is still read, so that one run shows everything.
    fn read(&mut self, path: &Path) -> Option<Document> {
        let mut report = |line, message: String| {
            let finding = INVALID_JSON.found(message).at(Place {
                line,
                ..start_of(path)
            });
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        };
        let source = text::read(path, SIZE_LIMIT)
            .inspect_err(|error| report(1, format!("{error:#}")))
            .ok()?;
        let strict = serde_json::from_str::<Value>(&source)
            .err()
            .filter(|_| !source.trim().is_empty());
        match (Document::parse(path, source), strict) {
            (Ok(document), None) => Some(document),
            (Ok(document), Some(error)) => {
                report(
                    error.line(),
                    "a comment or a trailing comma makes the host ignore the whole file".into(),
                );
                Some(document)
            }
            (Err(error), _) => {
                let error = error.to_string();
                let located = error.strip_prefix(&format!("{}:", text::path(path)));
                let (line, cause) = located
                    .and_then(|place| place.split_once(": "))
                    .unwrap_or(("1", &error));
                report(line.parse().unwrap_or(1), cause.into());
                None
            }
        }
    }
}

fn manifests() -> impl Iterator<Item = (Dialect, &'static str)> {
    let of = |dialect: Dialect| Some((dialect, dialect.authoring().format().manifest?));
    Dialect::ALL.into_iter().filter_map(of)
}

/// The host that reads hooks from `path`, and whose it takes them for.
fn reader_of(path: &Path) -> Option<(Dialect, Owner)> {
    path.extension().filter(|extension| *extension == "json")?;
    let file = real(parent(path)).join(name(path));
    if misplaced_in(&file).is_some() {
        return None;
    }
    let by_place = |dialect: Dialect| Some((dialect, dialect.authoring().owner(&file)?));
    let root = parent(parent(&file));
    let by_manifest = |(dialect, manifest)| {
        let manifest = Document::read(&root.join(manifest)).ok()?;
        let declared = root.join(manifest.value["hooks"].as_str()?);
        (real(&declared) == real(path)).then(|| (dialect, Owner::Plugin(root.into())))
    };
    let found = Dialect::ALL.into_iter().find_map(by_place);
    found.or_else(|| manifests().find_map(by_manifest))
}

/// For a file in `folder`, where no host looks.
fn likely_owner(dialect: Dialect, folder: &Path) -> Owner {
    let layout = dialect.host().layout();
    match name(folder) {
        _ if layout.is_own_folder(folder) => Owner::User,
        name if name == layout.project_folder() => Owner::Project(parent(folder).into()),
        _ if dialect.authoring().format().has_named_hooks => Owner::Plugin(folder.into()),
        "hooks" | PLUGIN_FOLDER => Owner::Plugin(parent(folder).into()),
        _ => Owner::Project(folder.into()),
    }
}

/// The files that the manifest of the plugin at `root` names.
fn find_declared(root: &Path) -> Found {
    let mut found = Found::default();
    if let Some(manifest) = found.read_if_there(&root.join(MANIFEST)) {
        found.declared(&manifest, vec!["hooks".into()], root, Dialect::ClaudeCode);
    }
    found
}
