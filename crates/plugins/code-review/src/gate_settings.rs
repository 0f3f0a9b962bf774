//! The settings of `test-gate`, from `config.json` and from `.claude/test-gate.json`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use checkrein_base::jsonc::{self, Document};
use checkrein_base::{env, text};
use checkrein_git::Project;
use checkrein_runtime::settings::{self, Settings};
use checkrein_runtime::{Result, trust};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::TEST_GATE;
use crate::tree::Tree;

pub const MOST_SECONDS: u64 = 540;
const DEFAULT_SECONDS: u64 = 300;
const OWN_FILE: &str = ".claude/test-gate.json";
const SKIP_FILE: &str = ".claude/skip-test-gate";

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GateSettings {
    /// The shell command that runs the tests, in place of the detected one.
    command: Option<String>,
    /// A directory to run the tests from, or else an argument for the runner.
    target: Option<String>,
    /// Seconds that the tests may take: 300 unless set, and 540 at most.
    timeout: Option<Seconds>,
    /// Also hold the turn, once, while the host's task list has items in progress.
    tasks: Option<bool>,
}

impl Settings for GateSettings {
    fn needs_consent(key: &str, _: &Value) -> bool {
        key != "tasks"
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
struct Seconds(u64);

impl TryFrom<u64> for Seconds {
    type Error = String;

    fn try_from(seconds: u64) -> Result<Self, String> {
        let is_valid = (1..=MOST_SECONDS).contains(&seconds);
        is_valid
            .then_some(Self(seconds))
            .ok_or(format!("expected 1 to {MOST_SECONDS} seconds"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OwnFile {
    enabled: Option<bool>,
    command: Option<String>,
    target: Option<String>,
    timeout: Option<Seconds>,
    runtime_max_sec: Option<Seconds>,
    tasks: Option<bool>,
    memory_max: Option<Value>,
}

/// Both files together. `config.json` has the last word.
#[derive(Debug, Default)]
pub struct Gate {
    pub enabled: bool,
    pub command: Option<String>,
    pub target: Option<String>,
    pub limit: Duration,
    pub tasks: bool,
    /// The directory whose settings name `command` or `target`, if a project's do.
    pub home: Option<PathBuf>,
    /// What is wrong with `.claude/test-gate.json`, in words for the person.
    pub problems: Vec<String>,
}

impl Gate {
    pub fn load(project: &Project) -> Result<Self> {
        let loaded = settings::load(&TEST_GATE, project);
        Ok(Self::over(project, loaded.enabled, loaded.parse()?))
    }

    pub fn over(project: &Project, enabled: Option<bool>, settings: GateSettings) -> Self {
        let (mut gate, mut own) = (Self::default(), OwnFile::default());
        if let Some(file) = project.find(OWN_FILE) {
            match read(&file, &mut gate.problems) {
                Ok(read) => own = read,
                Err(error) => gate.problems.push(format!("{error:#}")),
            }
            if own.memory_max.is_some() {
                let file = text::path(&file);
                gate.problems.push(format!(
                    "{file}: memory_max is ignored; only time is limited"
                ));
            }
            if own.command.is_some() || own.target.is_some() {
                gate.home = home(&file);
            }
        }
        if settings.command.is_some() || settings.target.is_some() {
            let names_it = |file: &&PathBuf| {
                let section = Document::read(file).map(|it| it.value[TEST_GATE.name].clone());
                section.is_ok_and(|it| !it["command"].is_null() || !it["target"].is_null())
            };
            let files = settings::project_files(project);
            gate.home = files.iter().rfind(names_it).and_then(|it| home(it));
        }
        let is_skipped = || {
            env::DHX_SKIP_TEST_GATE.is_on()
                || project
                    .find(SKIP_FILE)
                    .is_some_and(|file| trust::has_consent(&file))
        };
        let seconds = settings.timeout.or(own.timeout).or(own.runtime_max_sec);
        Self {
            enabled: enabled.or(own.enabled) == Some(true) && !is_skipped(),
            command: settings
                .command
                .or(own.command)
                .filter(|it| !it.trim().is_empty()),
            target: settings.target.or(own.target).filter(|it| !it.is_empty()),
            limit: Duration::from_secs(seconds.map_or(DEFAULT_SECONDS, |it| it.0)),
            tasks: settings.tasks.or(own.tasks) == Some(true),
            ..gate
        }
    }
}

/// Whether the opt-in reaches the code in `directory`. One repository's does not reach a clone
/// inside it, and the user's own settings reach only a repository that was never cloned.
pub fn may_run_in(project: &Project, directory: &Path) -> bool {
    let tree = Tree::around(directory);
    let repository = |tree: &Tree| tree.checkout.as_ref().map(|it| it.common_dir.clone());
    let enables = |file: &PathBuf| {
        Document::read(file).is_ok_and(|it| it.value[TEST_GATE.name]["enabled"] == true)
    };
    let speaks_for_it = |file: PathBuf| {
        let is_here = |home: PathBuf| {
            repository(&Tree::around(&home)) == repository(&tree)
                && (tree.checkout.is_some() || directory.starts_with(home))
        };
        home(&file).is_some_and(is_here) && trust::has_consent(&file)
    };
    let has_no_remote = || {
        let repository = tree.checkout.as_ref()?.repository().ok()?;
        Some(repository.remotes().ok()?.is_empty())
    };
    let shared = settings::project_files(project).into_iter().filter(enables);
    trust::covering(directory).is_some()
        || shared.chain(project.find_all(OWN_FILE)).any(speaks_for_it)
        || settings::user_file().is_ok_and(|file| enables(&file)) && has_no_remote() == Some(true)
}

/// The file is itself the opt-in. A mistake costs only the key that holds it.
fn read(file: &Path, problems: &mut Vec<String>) -> Result<OwnFile> {
    ensure!(trust::has_consent(file), trust::remedy(file));
    let document =
        Document::read(file).map_err(|error| anyhow!("{error:#}. The file is ignored."))?;
    let keys = document
        .value
        .as_object()
        .with_context(|| document.complaint(&[], "expected an object"))?;
    let mut sound = json!({"enabled": true});
    for (key, value) in keys.iter().filter(|(key, _)| *key != "$schema") {
        match jsonc::fit::<OwnFile>(&json!({key: value})) {
            Ok(_) => sound[key] = value.clone(),
            Err(misfit) => problems.push(format!(
                "{} (ignored)",
                document.complaint(&misfit.at, &misfit.cause)
            )),
        }
    }
    Ok(OwnFile::deserialize(sound)?)
}

fn home(file: &Path) -> Option<PathBuf> {
    file.ancestors().nth(2).map(Path::to_owned)
}
