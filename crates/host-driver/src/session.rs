//! Starting the host.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use checkrein_base::process::{self, Finished};
use serde_json::{Value, json};

use crate::model::{Lanes, MAIN, Model};
use crate::{Run, Step, isolated};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// Nothing listens on the discard port, so a request for any other host fails even without a namespace.
const DEAD_PROXY: &str = "http://127.0.0.1:9";

/// A Claude Code binary with a scratch home.
#[derive(Debug, Clone)]
pub struct Claude {
    binary: PathBuf,
    home: PathBuf,
    environment: BTreeMap<OsString, OsString>,
    timeout: Duration,
}

/// One headless session, before it has run.
#[must_use]
pub struct Session<'a> {
    claude: &'a Claude,
    project: PathBuf,
    prompts: Vec<String>,
    arguments: Vec<OsString>,
    lanes: Lanes,
}

impl Claude {
    pub fn new(binary: &Path, home: &Path) -> Result<Self> {
        let (config, temp) = (home.join(".claude"), home.join("tmp"));
        fs_err::create_dir_all(&config)?;
        fs_err::create_dir_all(&temp)?;
        let claude = Self {
            binary: binary.to_owned(),
            home: home.to_owned(),
            environment: BTreeMap::new(),
            timeout: Duration::from_secs(300),
        };
        Ok(claude
            .env("HOME", home)
            .env("CLAUDE_CONFIG_DIR", config)
            .env("TMPDIR", temp)
            .env("PATH", SYSTEM_PATH)
            .env("LANG", "C.UTF-8")
            .env("SHELL", "/bin/bash")
            .env("ANTHROPIC_API_KEY", "sk-ant-made-up-for-the-scripted-model")
            .env("ANTHROPIC_BASE_URL", DEAD_PROXY)
            .env("HTTPS_PROXY", DEAD_PROXY)
            .env("NO_PROXY", "127.0.0.1")
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("CLAUDE_CODE_MAX_RETRIES", "0"))
    }

    #[must_use]
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs a subcommand such as `plugin install`, whatever its exit status turns out to be.
    pub fn subcommand(&self, arguments: &[&str]) -> Result<Finished> {
        let mut command = self.command(&self.home);
        command.args(arguments);
        isolated(|| process::run(command, self.timeout)).context("cannot start Claude Code")
    }

    /// Adds the marketplace at `source`, a directory or a git URL, and installs `plugins` from it.
    pub fn install(&self, source: &str, plugins: &[&str]) -> Result<()> {
        let add = vec!["plugin", "marketplace", "add", source];
        let installs = plugins
            .iter()
            .map(|plugin| vec!["plugin", "install", plugin]);
        for arguments in [add].into_iter().chain(installs) {
            let finished = self.subcommand(&arguments)?;
            ensure!(
                finished.succeeded(),
                "claude {}: {}",
                arguments.join(" "),
                finished.stdout
            );
        }
        Ok(())
    }

    /// A session in `project`, in which the main agent's model follows `script`.
    pub fn session(&self, project: &Path, script: impl IntoIterator<Item = Step>) -> Session<'_> {
        Session {
            claude: self,
            project: project.to_owned(),
            prompts: vec!["go".into()],
            arguments: Vec::new(),
            lanes: vec![(MAIN.into(), script.into_iter().collect())],
        }
    }

    fn command(&self, directory: &Path) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .current_dir(directory)
            .env_clear()
            .envs(&self.environment);
        command
    }
}

impl Session<'_> {
    /// One turn each, in place of the single "go". `/compact` works too.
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

    /// The host's own permissions let the usual tools through, so only a hook can stop one.
    pub fn run(mut self) -> Result<Run> {
        isolated(move || {
            let model = Model::start(std::mem::take(&mut self.lanes))?;
            let conversation = self.converse(&model.url);
            let requests = model.stop();
            let (events, stderr) = conversation?;
            Ok(Run {
                requests,
                events,
                stderr,
            })
        })
    }

    fn converse(&self, url: &str) -> Result<(Vec<Value>, String)> {
        let mut stderr = tempfile::tempfile()?;
        let mut child = self
            .claude
            .command(&self.project)
            .env("ANTHROPIC_BASE_URL", url)
            .args(["-p", "--verbose", "--include-hook-events"])
            .args([
                "--input-format", "stream-json", "--output-format", "stream-json",
            ])
            .args(["--permission-mode", "acceptEdits"])
            .args(["--allowedTools", "Bash,Read,Write,Edit,Agent,Skill"])
            .args(&self.arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?)
            .spawn()
            .context("cannot start Claude Code")?;
        let stdout = BufReader::new(child.stdout.take().context("no output pipe")?);
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stdout
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });

        let (mut stdin, mut prompts) = (child.stdin.take(), self.prompts.iter());
        let mut next_prompt = || match (prompts.next(), &mut stdin) {
            (Some(prompt), Some(stdin)) => {
                let message =
                    json!({"type": "user", "message": {"role": "user", "content": prompt}});
                // If the host has gone, its last events say why.
                let _ = writeln!(stdin, "{message}");
            }
            _ => stdin = None,
        };
        next_prompt();
        let (deadline, mut events) = (Instant::now() + self.claude.timeout, Vec::new());
        let timed_out = loop {
            match lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => {
                    let event: Value = serde_json::from_str(&line).unwrap_or(line.into());
                    if event["type"] == "result" {
                        next_prompt();
                    }
                    events.push(event);
                }
                Err(error) => break error == mpsc::RecvTimeoutError::Timeout,
            }
        };
        if timed_out {
            child.kill()?;
        }
        child.wait()?;
        let mut complaints = String::new();
        stderr.rewind()?;
        stderr.read_to_string(&mut complaints)?;
        if timed_out || events.is_empty() {
            bail!(
                "Claude Code did not finish: {complaints}{:?}",
                events.last()
            );
        }
        Ok((events, complaints))
    }
}
