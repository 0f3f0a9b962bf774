//! Starting the host.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::process::{self, Finished};
use checkrein_hosts::Dialect;
use serde_json::Value;

use crate::model::{Lanes, MAIN, Model};
use crate::{Program, Run, Step, isolated};

pub(crate) const MADE_UP_KEY: &str = "made-up-for-the-scripted-model";
pub(crate) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// Nothing listens on the discard port, so a request for any other host fails even without a namespace.
pub(crate) const DEAD_PROXY: &str = "http://127.0.0.1:9";

/// A host's program with a scratch home.
#[derive(Debug, Clone)]
pub struct Driver {
    pub dialect: Dialect,
    pub program: &'static Program,
    binary: PathBuf,
    pub(crate) home: PathBuf,
    environment: BTreeMap<OsString, OsString>,
    pub(crate) timeout: Duration,
}

/// One headless session, before it has run.
#[must_use]
pub struct Session<'a> {
    pub(crate) driver: &'a Driver,
    pub(crate) project: PathBuf,
    pub(crate) prompts: Vec<String>,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) is_on_a_server: bool,
    lanes: Lanes,
}

/// What the host printed.
#[derive(Default)]
pub(crate) struct Heard {
    pub events: Vec<Value>,
    pub stdout: String,
    pub stderr: String,
}

impl Driver {
    pub fn new(dialect: Dialect, binary: &Path, home: &Path) -> Result<Self> {
        let program = Program::of(dialect)?;
        let temp = home.join("tmp");
        fs_err::create_dir_all(&temp)?;
        let driver = Self {
            dialect,
            program,
            binary: binary.to_owned(),
            home: home.to_owned(),
            environment: BTreeMap::new(),
            timeout: Duration::from_secs(300),
        };
        let driver = driver
            .env("HOME", home)
            .env("TMPDIR", temp)
            .env("PATH", SYSTEM_PATH)
            .env("LANG", "C.UTF-8")
            .env("SHELL", "/bin/bash")
            .env("HTTPS_PROXY", DEAD_PROXY)
            .env("NO_PROXY", "127.0.0.1");
        (program.prepare)(driver)
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    /// Lets a host that unpacks itself do so in `folder`, which several homes can share.
    #[must_use]
    pub fn unpacking_in(self, folder: &Path) -> Self {
        match self.program.unpacks_in {
            Some(name) => self.env(name, folder),
            None => self,
        }
    }

    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs a subcommand such as `plugin install`, whatever its exit status turns out to be.
    pub fn subcommand(&self, arguments: &[&str]) -> Result<Finished> {
        let mut command = self.command(&self.home);
        command.args(arguments);
        isolated(|| process::run(command, self.timeout)).context("cannot start the host")
    }

    /// Adds the marketplace at `source`, a directory or a git URL, and installs `plugins` from it.
    pub fn install(&self, source: &str, plugins: &[&str]) -> Result<()> {
        let add = vec!["plugin", "marketplace", "add", source];
        let installs = plugins
            .iter()
            .map(|plugin| vec!["plugin", self.program.install_verb, plugin]);
        for arguments in [add].into_iter().chain(installs) {
            let finished = self.subcommand(&arguments)?;
            ensure!(
                finished.succeeded(),
                "{}: {}",
                arguments.join(" "),
                finished.stdout
            );
        }
        Ok(())
    }

    /// Records, in the scratch home, what a person's approval of the installed hooks would.
    pub fn approve_hooks(&self) -> Result<()> {
        isolated(|| (self.program.approve_hooks)(self))
    }

    /// A session in `project`, in which the main agent's model follows `script`.
    pub fn session(&self, project: &Path, script: impl IntoIterator<Item = Step>) -> Session<'_> {
        Session {
            driver: self,
            project: project.to_owned(),
            prompts: vec!["go".into()],
            arguments: Vec::new(),
            is_on_a_server: false,
            lanes: vec![(MAIN.into(), script.into_iter().collect())],
        }
    }

    /// The host's program, with nothing of this process's environment.
    pub fn command(&self, directory: &Path) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .current_dir(directory)
            .env_clear()
            .envs(&self.environment);
        command
    }
}

impl Session<'_> {
    /// One turn each, in place of the single "go". In Claude Code, `/compact` works too.
    pub fn prompts(mut self, prompts: &[&str]) -> Self {
        self.prompts = prompts.iter().map(|&prompt| prompt.into()).collect();
        self
    }

    /// The script of the subagent whose prompt contains `marker`.
    pub fn subagent(mut self, marker: &str, script: impl IntoIterator<Item = Step>) -> Self {
        self.lanes
            .insert(0, (marker.into(), script.into_iter().collect()));
        self
    }

    pub fn arguments<S: Into<OsString>>(mut self, more: impl IntoIterator<Item = S>) -> Self {
        self.arguments.extend(more.into_iter().map(Into::into));
        self
    }

    /// Has Codex work in a server, as its interactive program does. That server must outlive the session.
    pub fn on_a_server(mut self, is_on_a_server: bool) -> Self {
        self.is_on_a_server = is_on_a_server;
        self
    }

    /// The host's own permissions let the usual tools through, so only a hook can stop one.
    pub fn run(mut self) -> Result<Run> {
        isolated(move || {
            let program = self.driver.program;
            let model = Model::start(program, std::mem::take(&mut self.lanes))?;
            let heard = (program.converse)(&self, &model.url);
            let requests = model.stop();
            let Heard {
                events,
                stdout,
                stderr,
            } = heard?;
            Ok(Run {
                requests,
                events,
                stdout,
                stderr,
            })
        })
    }

    /// For a host that takes one prompt in each process.
    pub(crate) fn prompt_by_prompt(
        &self,
        command: impl Fn(&str, bool) -> Command,
    ) -> Result<Heard> {
        let mut heard = Heard::default();
        for (turn, prompt) in self.prompts.iter().enumerate() {
            let finished = process::run_on(command(prompt, turn > 0), b"", self.driver.timeout)?;
            let title = self.driver.dialect.title();
            ensure!(
                finished.status.is_some(),
                "{title} did not finish: {}",
                finished.stderr
            );
            heard.stdout += &finished.stdout;
            heard.stderr += &finished.stderr;
        }
        Ok(heard)
    }
}
