//! Shows that the installed binaries run on this machine, before any host depends on them.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::paths::HARNESS;
use checkrein_base::scratch::Scratch;
use checkrein_base::{env, process};
use checkrein_hosts::{claude_code, registration};
use serde_json::Value;

use crate::Installed;

const REASON: &str = "a test of the install.";

impl Installed {
    /// Fires kill-switch in a scratch project, before and after `checkrein stop`, and returns its refusal.
    pub fn try_the_halt(&self) -> Result<String> {
        let scratch = Scratch::new("install")?;
        let project = scratch.path();
        fs_err::create_dir(project.join(HARNESS))?;
        let call = claude_code::sample_call(project).to_string();
        let launch = |arguments: &[&str]| {
            let launcher = registration::launcher(&self.first_plugin());
            let mut command = Command::new(launcher);
            command.args(arguments).current_dir(project);
            command.env(env::XDG_STATE_HOME, project.join("state"));
            command.env(env::XDG_CONFIG_HOME, project.join("config"));
            let ran = process::run_on(command, call.as_bytes(), Duration::from_secs(300))
                .context("the installed launcher does not start")?;
            ensure!(
                ran.succeeded(),
                "the installed {} failed: {}",
                arguments[0],
                ran.stderr.trim()
            );
            Ok(ran.stdout)
        };
        let answer = launch(&["kill-switch"])?;
        ensure!(
            answer.is_empty(),
            "kill-switch should have been silent, but said: {answer}"
        );
        launch(&["checkrein", "stop", REASON])?;
        let answer = launch(&["kill-switch"])?;
        let fields: Value = serde_json::from_str(&answer).unwrap_or_default();
        let refusal = fields["stopReason"]
            .as_str()
            .filter(|refusal| refusal.contains(REASON));
        refusal
            .map(str::to_owned)
            .with_context(|| format!("kill-switch did not halt a scratch project: {answer}"))
    }
}
