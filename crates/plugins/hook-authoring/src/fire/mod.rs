//! Starting a hook as its host would.

mod sandbox;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use checkrein_base::paths::real;
use checkrein_base::scratch::Scratch;
use checkrein_base::{env, os, process, text};
use checkrein_runtime::trust;
use serde::Serialize;
use serde_json::Value;

use self::sandbox::{Sandbox, View};
use crate::answer::{self, Answer, Output};
use crate::hooks_file::{Handler, HooksFile, Owner};
use crate::{Dialect, command_line};
pub use checkrein_hosts::authoring::Occasion;

/// A hook to start.
#[derive(Debug, Clone)]
pub struct Launch<'a> {
    pub command: String,
    /// Set in the exec form, which has no shell.
    pub arguments: Option<Vec<String>>,
    pub timeout: Duration,
    /// Where it is registered. `None` for a command that the person typed.
    pub entry: Option<(&'a HooksFile, &'a Value)>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fired {
    #[serde(flatten)]
    pub answer: Answer,
    #[serde(flatten)]
    pub output: Output,
    pub duration_ms: f64,
    pub payload: Value,
}

/// The surroundings of a series of firings. What checkrein's own hooks remember there is thrown away.
pub struct Stage {
    scratch: PathBuf,
    project: PathBuf,
    sandbox: Option<Sandbox>,
    environment: HashMap<String, String>,
    _folder: Scratch,
}

impl Stage {
    /// With no `project`, the hooks get an empty one.
    pub fn new(project: Option<&Path>, sandboxed: bool) -> Result<Self> {
        let folder = Scratch::new("test")?;
        let scratch = real(folder.path());
        for name in ["project", "home", "data"] {
            fs_err::create_dir(scratch.join(name))?;
        }
        fs_err::write(scratch.join("transcript.jsonl"), "")?;
        let project = project.map_or(scratch.join("project"), real);
        ensure!(
            project.is_dir(),
            "{} is not a directory",
            text::path(&project)
        );
        if !sandboxed {
            trust::copy_to(&scratch.join("state"))?;
        }
        let stage = Self {
            sandbox: sandboxed.then(Sandbox::new).transpose()?,
            environment: HashMap::from([(env::CHECKREIN_REHEARSAL.to_string(), "1".into())]),
            scratch: scratch.clone(),
            project,
            _folder: folder,
        };
        Ok(stage.env("XDG_STATE_HOME", &scratch.join("state")))
    }

    #[must_use]
    pub fn env(mut self, name: &str, path: &Path) -> Self {
        self.environment
            .insert(name.into(), path.display().to_string());
        self
    }

    pub fn fire(&self, launch: &Launch, occasion: &Occasion) -> Result<Fired> {
        let payload = occasion.payload(&self.project, &self.scratch.join("transcript.jsonl"));
        let command = self.command(launch, occasion)?;
        let (output, duration) =
            match process::run_on(command, format!("{payload}\n").as_bytes(), launch.timeout) {
                Ok(ran) => (
                    Output {
                        exit_code: ran.status.map(os::exit_code),
                        stdout: ran.stdout,
                        stderr: ran.stderr,
                    },
                    ran.duration,
                ),
                Err(error) => (
                    Output {
                        exit_code: Some(127),
                        stdout: String::new(),
                        stderr: format!("{}: {error}", launch.command),
                    },
                    Duration::ZERO,
                ),
            };
        let handler = launch.entry.map_or(&Value::Null, |(_, handler)| handler);
        Ok(Fired {
            answer: answer::decode(occasion.dialect, occasion.event, handler, &output),
            output,
            duration_ms: duration.as_micros() as f64 / 1000.0,
            payload,
        })
    }

    fn command(&self, launch: &Launch, occasion: &Occasion) -> Result<Command> {
        let file = launch.entry.map(|(file, _)| file);
        let directory = file
            .and_then(HooksFile::fixed_directory)
            .unwrap_or(self.project.clone());
        let variables = self.variables(file, occasion);
        let words = match &launch.arguments {
            Some(arguments) => [&launch.command]
                .into_iter()
                .chain(arguments)
                .map(|word| command_line::fill(word, &variables))
                .collect(),
            None => vec![
                shell(occasion.dialect).into(),
                "-c".into(),
                launch.command.clone(),
            ],
        };
        let Some(sandbox) = &self.sandbox else {
            let mut command = Command::new(&words[0]);
            // A run from inside a session must not lend the hook that session's own values.
            for name in occasion.dialect.contract().plugin_variables {
                command.env_remove(name);
            }
            command
                .args(&words[1..])
                .current_dir(&directory)
                .env("PWD", directory)
                .envs(&variables);
            return Ok(command);
        };
        ensure!(
            self.project.parent().is_some(),
            "the project cannot be the root directory"
        );
        let view = View {
            scratch: &self.scratch,
            throwaway: &self.scratch.join("project"),
            project: &self.project,
            directory: &directory,
            readable: self.own_files(launch, occasion.dialect, &directory, &variables),
        };
        let mut command = sandbox.command(&view, &variables)?;
        // Through a shell, so that a missing program is exit 127 here too.
        command
            .args(["/bin/sh", "-c", r#"exec "$@""#, "sh"])
            .args(words);
        Ok(command)
    }

    fn variables(&self, file: Option<&HooksFile>, occasion: &Occasion) -> HashMap<String, String> {
        let shown = |path: &Path| path.display().to_string();
        let host = occasion.dialect.authoring();
        let mut set = host.variables(occasion.event, &self.project, &self.scratch);
        if let Some(Owner::Plugin(root)) = file.map(|file| &file.owner) {
            let data = self.scratch.join("data");
            for &name in occasion.dialect.contract().plugin_variables {
                set.push((
                    name,
                    shown(if name.ends_with("ROOT") { root } else { &data }),
                ));
            }
        }
        let set = set
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value));
        file.into_iter()
            .flat_map(HooksFile::environment)
            .chain(set)
            .chain(self.environment.clone())
            .collect()
    }

    /// The hook's own code. A stranger's file can name any path, so it gets none outside its own tree.
    fn own_files(
        &self,
        launch: &Launch,
        dialect: Dialect,
        directory: &Path,
        variables: &HashMap<String, String>,
    ) -> Vec<PathBuf> {
        let file = launch.entry.map(|(file, _)| file);
        let (tree, folder) = match file.map(|file| (&file.owner, file.folder())) {
            Some((Owner::Plugin(root), _)) => return vec![root.clone()],
            Some((Owner::Project(root), folder)) => (root.clone(), folder),
            Some((Owner::User, folder)) => (folder.clone(), folder),
            None => (
                self.project.clone(),
                self.project.join(dialect.host().layout().project_folder()),
            ),
        };
        let targets = command_line::targets(
            &launch.command,
            launch.arguments.as_deref(),
            directory,
            variables,
        );
        let scripts = targets
            .into_iter()
            .flatten()
            .filter_map(|target| target.file)
            .map(|file| real(&file));
        let scripts = scripts
            .filter(|script| script.is_file() && (file.is_none() || script.starts_with(&tree)));
        let beside = ["hooks", "scripts"].map(|name| real(&folder.join(name)));
        let beside = beside
            .into_iter()
            .filter(|path| path.is_dir() && path.starts_with(&folder));
        beside.chain(scripts).collect()
    }
}

impl<'a> Launch<'a> {
    /// `None` for a handler that is no command.
    pub fn of(file: &'a HooksFile, handler: &Handler<'a>) -> Option<Self> {
        let seconds = handler.value["timeoutSec"]
            .as_f64()
            .or(handler.value["timeout"].as_f64())
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Some(Self {
            command: handler.command()?.to_owned(),
            arguments: handler.arguments(),
            timeout: seconds.unwrap_or(Duration::from_secs(
                file.dialect.contract().default_timeout_seconds,
            )),
            entry: Some((file, handler.value)),
        })
    }
}

fn shell(dialect: Dialect) -> &'static str {
    if dialect.authoring().format().runs_bash {
        "bash"
    } else if cfg!(windows) {
        "sh"
    } else {
        "/bin/sh"
    }
}
