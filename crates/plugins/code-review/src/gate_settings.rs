//! The settings of `test-gate`, from `config.json` and from `.claude/test-gate.json`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use checkrein_base::{env, text};
use checkrein_git::Project;
use checkrein_runtime::settings::{self, Loaded, Settings, Source};
use checkrein_runtime::{Result, trust};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::TEST_GATE;
use crate::work_tree::WorkTree;

pub const MOST_SECONDS: u64 = 540;
/// Kept back from a hook's own time limit, to answer in.
pub(crate) const RESERVE: Duration = Duration::from_secs(20);
const DEFAULT_SECONDS: u64 = 300;
pub const OWN_FILE: &str = ".claude/test-gate.json";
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

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct OwnFile {
    command: Option<String>,
    target: Option<String>,
    timeout: Option<Seconds>,
    runtime_max_sec: Option<Seconds>,
    tasks: Option<bool>,
    memory_max: Option<Value>,
}

impl Settings for OwnFile {}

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
        Self::over(project, &settings::load(&TEST_GATE, project))
    }

    pub fn over(project: &Project, shared: &Loaded) -> Result<Self> {
        let mut loaded = project
            .find(OWN_FILE)
            .map(|file| read(&file))
            .unwrap_or_default();
        let (settings, own): (GateSettings, OwnFile) = (shared.parse()?, loaded.parse()?);
        if let Some(source) = loaded
            .source_of(&["memory_max"])
            .filter(|_| own.memory_max.is_some())
        {
            let file = text::path(&source.file);
            loaded.problems.push(format!(
                "{file}: memory_max is ignored; only time is limited"
            ));
        }
        let place_keys = ["command", "target"];
        let source = shared
            .source_of(&place_keys)
            .or(loaded.source_of(&place_keys));
        let is_skipped = || {
            env::DHX_SKIP_TEST_GATE.is_on()
                || project
                    .find(SKIP_FILE)
                    .is_some_and(|file| trust::has_consent(&file))
        };
        let seconds = settings.timeout.or(own.timeout).or(own.runtime_max_sec);
        Ok(Self {
            enabled: shared.enabled.or(loaded.enabled) == Some(true) && !is_skipped(),
            command: settings
                .command
                .or(own.command)
                .filter(|command| !command.trim().is_empty()),
            target: settings
                .target
                .or(own.target)
                .filter(|target| !target.is_empty()),
            limit: Duration::from_secs(seconds.map_or(DEFAULT_SECONDS, |seconds| seconds.0)),
            tasks: settings.tasks.or(own.tasks) == Some(true),
            home: source.and_then(Source::home).map(Path::to_owned),
            problems: loaded.problems,
        })
    }
}

/// Whether the opt-in reaches the code in `directory`. One repository's does not reach a clone
/// inside it, and the user's own settings reach only a repository that was never cloned.
pub fn may_run_in(project: &Project, directory: &Path) -> bool {
    let tree = WorkTree::around(directory);
    let repository = |tree: &WorkTree| {
        tree.checkout
            .as_ref()
            .map(|checkout| checkout.common_dir.clone())
    };
    let is_here = |home: &Path| {
        repository(&WorkTree::around(home)) == repository(&tree)
            && (tree.checkout.is_some() || directory.starts_with(home))
    };
    let has_no_remote = || {
        let repository = tree.checkout.as_ref()?.repository().ok()?;
        Some(repository.remotes().ok()?.is_empty())
    };
    let shared = settings::load(&TEST_GATE, project).sources;
    let mut opt_ins = shared
        .iter()
        .filter(|source| source.key == "enabled" && source.value == true);
    let speaks_for_it =
        |file: PathBuf| file.ancestors().nth(2).is_some_and(is_here) && trust::has_consent(&file);
    trust::covering(directory).is_some()
        || project.find_all(OWN_FILE).any(speaks_for_it)
        || opt_ins.any(|source| {
            source
                .home()
                .map_or_else(|| has_no_remote() == Some(true), is_here)
        })
}

/// The file is itself the opt-in.
fn read(file: &Path) -> Loaded {
    let mut loaded = Loaded::default();
    if !trust::has_consent(file) {
        loaded.problems.push(trust::remedy(file));
        return loaded;
    }
    match settings::load_own::<OwnFile>(file) {
        Ok(own) => {
            loaded = own;
            loaded.enabled.get_or_insert(true);
        }
        Err(error) => loaded
            .problems
            .push(format!("{error:#}. The file is ignored.")),
    }
    loaded
}
