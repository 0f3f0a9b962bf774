//! Where hosts look for hooks: in settings, plugins and marketplaces.

use std::path::Path;

use anyhow::{Result, ensure};
use checkrein_base::jsonc::{Document, Step, items};
use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_hosts::{claude_code, codex, copilot};
use serde_json::Value;

use super::{HooksFile, Owner, below, parent, place, start_of, value_at};
use crate::codes::{BROKEN_REFERENCE, INVALID_JSON, MISPLACED_FILE};
use crate::{Dialect, Finding, Place};

const MARKETPLACE: &str = ".claude-plugin/marketplace.json";
const MANIFEST: &str = ".claude-plugin/plugin.json";
const PLUGIN_HOOKS: &str = "hooks/hooks.json";
const ANTIGRAVITY_HOOKS: &str = "hooks.json";
/// The hosts that read Claude Code's manifest unless a plugin has theirs.
const OTHER_MANIFESTS: [(Dialect, &str); 2] = [
    (Dialect::Codex, codex::MANIFEST),
    (Dialect::Copilot, copilot::MANIFEST),
];
const SETTINGS: [&str; 2] = ["settings.json", "settings.local.json"];
const SIZE_LIMIT: u64 = 1 << 20;

/// The hook files below a path, and what went wrong on the way to them.
#[derive(Debug, Default)]
pub struct Found {
    pub files: Vec<HooksFile>,
    pub findings: Vec<Finding>,
}

/// Whether a host, or its author, would take `path` for a file that registers hooks.
pub fn is_hooks_file(path: &Path) -> bool {
    let (name, folder) = (name(path), parent(path));
    match name {
        _ if other_hosts_file(path).is_some() => true,
        "settings.json" | "settings.local.json" => {
            self::name(folder) == ".claude" || is_user_folder(folder)
        }
        "plugin.json" => path.ends_with(MANIFEST),
        // Other programs have a hooks.json too.
        "hooks.json" => {
            self::name(folder) == ".agents"
                || misplaced_in(path).is_some()
                || folder.ends_with(".gemini/config")
                || is_antigravity_plugin(folder)
                || (path.ends_with(PLUGIN_HOOKS) && parent(folder).join(".claude-plugin").is_dir())
        }
        _ => false,
    }
}

/// The project or plugin whose `.claude/` or `.claude-plugin/` holds this hooks file, where the host looks for none.
fn misplaced_in(path: &Path) -> Option<&Path> {
    let folder = if path.ends_with(PLUGIN_HOOKS) {
        parent(parent(path))
    } else {
        parent(path)
    };
    let is_own_folder =
        matches!(name(folder), ".claude" | ".claude-plugin") && !folder.join(MANIFEST).exists();
    (is_own_folder && name(path) == "hooks.json").then(|| parent(folder))
}

/// Reads a file, a project, a plugin or a marketplace. `host` settles whose a file is.
pub fn find(path: &Path, host: Option<Dialect>) -> Result<Found> {
    let mut found = Found::default();
    if fs_err::metadata(path)?.is_dir() {
        found.folder(path);
        if let Some(host @ (Dialect::Codex | Dialect::Copilot)) = host {
            found.read_as(host);
        }
        found
            .files
            .retain(|file| host.is_none_or(|host| file.dialect == host));
        ensure!(
            !found.files.is_empty()
                || !found.findings.is_empty()
                || path.join(".claude-plugin").is_dir(),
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
        self.marketplace(&folder.join(MARKETPLACE), folder);
        self.plugin(folder);
        let own = matches!(name(&real(folder)), ".claude" | ".agents") || is_user_folder(folder);
        let inside = |host: &str| {
            if own {
                folder.to_owned()
            } else {
                folder.join(host)
            }
        };
        let settings = SETTINGS.map(|file| inside(".claude").join(file));
        let others = [".claude", ".agents"].map(|host| inside(host).join(ANTIGRAVITY_HOOKS));
        let copilots = fs_err::read_dir(folder.join(".github/hooks"))
            .into_iter()
            .flatten()
            .flatten();
        let mut more: Vec<_> = copilots.map(|file| file.path()).collect();
        more.sort();
        more.push(folder.join(".codex/hooks.json"));
        more.retain(|file| other_hosts_file(file).is_some());
        more.extend([".claude", ".claude-plugin"].map(|host| folder.join(host).join(PLUGIN_HOOKS)));
        for file in settings
            .iter()
            .chain(&others)
            .chain(&more)
            .filter(|file| file.exists())
        {
            self.file(file, None);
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
        if let Some((dialect, owner)) = other_hosts_file(path) {
            return self
                .read(path)
                .into_iter()
                .for_each(|document| self.add(document, dialect, owner.clone()));
        }
        // A settings file may be a link into a store of dotfiles, and counts where the link is.
        let folder = real(parent(path));
        let above = parent(&folder).to_owned();
        match (name(&folder), name(path)) {
            (".claude-plugin", "marketplace.json") => return self.marketplace(path, &above),
            (_, "marketplace.json") => return self.marketplace(path, &folder),
            (".claude-plugin" | ".codex-plugin" | ".plugin", "plugin.json") => {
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
        let is_claude_shaped = name(path) != ANTIGRAVITY_HOOKS
            || matches!(name(&folder), "hooks" | ".claude" | ".claude-plugin");
        let is_antigravitys = name(&folder) == ".agents"
            || folder.ends_with(".gemini/config")
            || is_antigravity_plugin(&folder);
        let guess = if is_claude_shaped || (!is_antigravitys && document.value["hooks"].is_object())
        {
            Dialect::ClaudeCode
        } else {
            Dialect::Antigravity
        };
        let dialect = host.unwrap_or(guess);
        let owner = match (dialect, name(&folder)) {
            _ if is_user_folder(&folder) || folder.ends_with(".gemini/config") => Owner::User,
            (_, ".claude" | ".agents") => Owner::Project(above),
            (Dialect::Antigravity, _) => Owner::Plugin(folder),
            (_, "hooks" | ".claude-plugin") => Owner::Plugin(above),
            _ => Owner::Project(folder),
        };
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
        if let Some(document) = self.read_if_there(&root.join(PLUGIN_HOOKS)) {
            self.add(document, Dialect::ClaudeCode, owner.clone());
        }
        if let Some(manifest) = self.read_if_there(&root.join(MANIFEST)) {
            self.declared(&manifest, vec!["hooks".into()], root, Dialect::ClaudeCode);
        }
        for (dialect, path) in OTHER_MANIFESTS {
            if let Some(manifest) = self.read_if_there(&root.join(path)) {
                self.declared(&manifest, vec!["hooks".into()], root, dialect);
            }
        }
        let is_claudes_alone = root.join(".claude-plugin").is_dir() && !is_antigravity_plugin(root);
        for file in [ANTIGRAVITY_HOOKS, ".claude-plugin/hooks.json"].map(|name| root.join(name)) {
            if is_claudes_alone && file.exists() && !self.is_read(&file) {
                let finding = MISPLACED_FILE.found(
                    "Claude Code does not read this file, and there is no Antigravity manifest",
                );
                self.findings.push(finding.at(start_of(&file)));
            } else if file.exists() && !self.is_read(&file) {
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
        let table = match dialect {
            Dialect::ClaudeCode | Dialect::Codex | Dialect::Copilot => vec!["hooks".into()],
            Dialect::Antigravity => Vec::new(),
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

/// Whose file `path` is, if it registers hooks with Codex or Copilot.
fn other_hosts_file(path: &Path) -> Option<(Dialect, Owner)> {
    path.extension().filter(|extension| *extension == "json")?;
    let folder = real(parent(path));
    let above = parent(&folder);
    let is_own = |dialect: Dialect, folder: &Path| {
        let own = dialect.host().layout().own_folder();
        own.is_some_and(|own| real(&own) == folder)
    };
    match (name(above), name(&folder), name(path)) {
        (_, _, "hooks.json") if is_own(Dialect::Codex, &folder) => {
            Some((Dialect::Codex, Owner::User))
        }
        (_, ".codex", "hooks.json") => Some((Dialect::Codex, Owner::Project(above.into()))),
        (".github", "hooks", _) => Some((Dialect::Copilot, Owner::Project(parent(above).into()))),
        (_, "hooks", _) if is_own(Dialect::Copilot, above) => Some((Dialect::Copilot, Owner::User)),
        (_, "hooks", file) if file != "hooks.json" => {
            OTHER_MANIFESTS.into_iter().find_map(|(dialect, manifest)| {
                let declared = Document::read(&above.join(manifest)).ok()?.value["hooks"]
                    .as_str()?
                    .to_owned();
                (real(&above.join(declared)) == real(path))
                    .then(|| (dialect, Owner::Plugin(above.into())))
            })
        }
        _ => None,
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

fn name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

fn is_user_folder(folder: &Path) -> bool {
    claude_code::LAYOUT
        .own_folder()
        .is_some_and(|own| real(&own) == real(folder))
}

fn is_antigravity_plugin(root: &Path) -> bool {
    root.join(".antigravity-plugin").is_dir() || root.join("plugin.json").is_file()
}
