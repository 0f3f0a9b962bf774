//! `.harness/config.json`, laid over the user's own `config.json`.
//!
//! A mistake costs only the value or list entry that holds it. Lists add up across files, so a
//! project can extend the user's lists but never shorten them.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::dirs;
use checkrein_base::jsonc::{Document, Misfit, Step};
use checkrein_base::paths::HARNESS;
use checkrein_git::Project;
use serde_json::{Map, Value, json};

use crate::{Hook, Role, trust};

pub use checkrein_hosts::settings::{NoSettings, Settings, Shape};

pub const FILE: &str = "config.json";

#[derive(Debug, Default)]
pub struct Loaded {
    pub enabled: Option<bool>,
    pub values: Map<String, Value>,
    /// Mistakes, and files that lack the consent they need, in words for the person.
    pub problems: Vec<String>,
    /// The keys whose value, or an entry of it, was left out as a mistake.
    pub mistaken: BTreeSet<String>,
    /// Every value that was taken, the weakest first.
    pub sources: Vec<Source>,
    pub(crate) project_files: Vec<PathBuf>,
}

/// A value, or one entry of a list, and the file that set it.
#[derive(Debug, Clone)]
pub struct Source {
    pub key: String,
    pub value: Value,
    pub file: PathBuf,
}

impl Source {
    /// The directory whose `.harness/` or `.claude/` holds the file. `None` for the user's own.
    pub fn home(&self) -> Option<&Path> {
        let is_users = user_file().is_ok_and(|file| file == self.file);
        self.file.ancestors().nth(2).filter(|_| !is_users)
    }
}

pub fn user_file() -> Result<PathBuf> {
    Ok(dirs::config()?.join(FILE))
}

/// The project's settings files, the weakest first.
pub fn project_files(project: &Project) -> Vec<PathBuf> {
    let mut files: Vec<_> = project.find_all(Path::new(HARNESS).join(FILE)).collect();
    files.reverse();
    files
}

pub fn load(hook: &Hook, project: &Project) -> Loaded {
    let mut loaded = Loaded::default();
    if let Some(file) = user_file().ok().filter(|file| file.exists()) {
        loaded.lay_over(hook, &file, || true);
    }
    for file in project_files(project) {
        loaded.lay_over(hook, &file, || trust::has_consent(&file));
        loaded.project_files.push(file);
    }
    loaded
}

/// A file that holds one hook's settings at its top level. Consent is the caller's to ask.
pub fn load_own<T: Settings>(file: &Path) -> Result<Loaded> {
    let document = Document::read(file)?;
    let Some(section) = document.value.as_object() else {
        anyhow::bail!(document.complaint(&[], "expected an object, such as {}"));
    };
    let mut loaded = Loaded::default();
    loaded.take(Shape::of::<T>(), &document, &[], section, |_, _| true);
    Ok(loaded)
}

impl Loaded {
    pub fn parse<T: Settings>(&self) -> Result<T> {
        Ok(T::deserialize(&self.values)?)
    }

    /// The file that had the last word on any of `keys`.
    pub fn source_of(&self, keys: &[&str]) -> Option<&Source> {
        self.sources
            .iter()
            .rfind(|source| keys.contains(&source.key.as_str()))
    }

    fn lay_over(&mut self, hook: &Hook, file: &Path, consent: impl FnOnce() -> bool) {
        let document = match Document::read(file) {
            Ok(document) => document,
            Err(error) => {
                return self
                    .problems
                    .push(format!("{error:#}. The file is ignored."));
            }
        };
        let Some(section) = self.section(hook, &document) else {
            return;
        };
        let consent = LazyCell::new(consent);
        let is_allowed = |key: &str, value: &Value| !needs_consent(hook, key, value) || *consent;
        self.take(
            hook.settings,
            &document,
            &[hook.name.into()],
            section,
            is_allowed,
        );
    }

    /// Takes what is sound and allowed from `section`, which lies at `place` in `document`.
    fn take(
        &mut self,
        shape: Shape,
        document: &Document,
        place: &[Step],
        section: &Map<String, Value>,
        is_allowed: impl Fn(&str, &Value) -> bool,
    ) {
        for (key, value) in section.iter().filter(|(key, _)| *key != "$schema") {
            let entries = match value {
                Value::Array(list) if !list.is_empty() => (0..).map(Some).zip(list).collect(),
                _ => vec![(None, value)],
            };
            for (index, entry) in entries {
                let alone = index.map_or_else(|| entry.clone(), |_| json!([entry]));
                if let Err(Misfit { mut at, cause }) = check(shape, key, &alone) {
                    if let (Some(index), Some(step @ Step::Index(_))) = (index, at.get_mut(1)) {
                        *step = Step::Index(index);
                    }
                    self.mistaken.insert(key.clone());
                    self.complain(document, &[place, &at].concat(), &cause);
                } else if !is_allowed(key, entry) {
                    self.report(trust::remedy(&document.path));
                } else {
                    if key == "enabled" {
                        self.enabled = entry.as_bool();
                    } else {
                        merge(self.values.entry(key).or_insert(Value::Null), alone);
                    }
                    let (key, value, file) = (key.clone(), entry.clone(), document.path.clone());
                    self.sources.push(Source { key, value, file });
                }
            }
        }
    }

    fn section<'a>(&mut self, hook: &Hook, file: &'a Document) -> Option<&'a Map<String, Value>> {
        let Some(hooks) = file.value.as_object() else {
            self.complain(file, &[], "expected an object, with one key per hook");
            return None;
        };
        // Other keys may belong to hooks that others wrote, so only a near miss is a mistake.
        for key in hooks.keys().filter(|key| *key != hook.name) {
            if strsim::damerau_levenshtein(&key.to_lowercase(), hook.name) <= 2 {
                let cause = format!("no such hook; did you mean {:?}?", hook.name);
                self.complain(file, &[key.as_str().into()], &cause);
            }
        }
        let section = hooks.get(hook.name)?;
        if !section.is_object() {
            let cause = r#"expected an object, such as {"enabled": true}"#;
            self.complain(file, &[hook.name.into()], cause);
        }
        section.as_object()
    }

    fn complain(&mut self, document: &Document, at: &[Step], cause: &str) {
        self.report(format!("{} (ignored)", document.complaint(at, cause)));
    }

    fn report(&mut self, problem: String) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }
}

fn check(shape: Shape, key: &str, value: &Value) -> Result<(), Misfit> {
    let misfit = |cause: &str| Misfit {
        at: vec![key.into()],
        cause: cause.into(),
    };
    match key {
        "enabled" if value.is_boolean() => Ok(()),
        "enabled" => Err(misfit("expected true or false")),
        _ if value.to_string().contains('\u{fffd}') => {
            Err(misfit("not valid text; save the file as UTF-8"))
        }
        _ => (shape.check)(&json!({key: value})),
    }
}

fn needs_consent(hook: &Hook, key: &str, value: &Value) -> bool {
    match (key, hook.role) {
        ("enabled", Role::Gate | Role::Safety) => *value == false,
        ("enabled", Role::OptIn) => true,
        ("enabled", Role::Helper) => false,
        _ => (hook.settings.needs_consent)(key, value),
    }
}

fn merge(under: &mut Value, over: Value) {
    match (under, over) {
        (Value::Array(under), Value::Array(over)) => {
            for entry in over {
                if !under.contains(&entry) {
                    under.push(entry);
                }
            }
        }
        (Value::Object(under), Value::Object(over)) => {
            for (key, value) in over {
                merge(under.entry(key).or_insert(Value::Null), value);
            }
        }
        (under, over) => *under = over,
    }
}
