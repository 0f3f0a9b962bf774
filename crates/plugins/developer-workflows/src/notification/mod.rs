//! One piece of news for the person, and the ways to get it to them.

mod local;
mod webhook;

use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use checkrein_base::{process, text};
use checkrein_runtime::Context;
use checkrein_runtime::settings::Settings;
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NotifySettings {
    /// A shell line that gets each event as JSON on standard input.
    pub command: Option<String>,
    /// An ntfy topic or a Slack-style webhook.
    #[schemars(with = "Option<String>")]
    pub url: Option<webhook::Url>,
    /// What `url` expects, if its shape does not tell.
    pub format: Option<webhook::Format>,
    /// A finished turn is announced if it took at least this long.
    pub long_turn_seconds: u64,
}

impl Default for NotifySettings {
    fn default() -> Self {
        Self {
            command: None,
            url: None,
            format: None,
            long_turn_seconds: 120,
        }
    }
}

impl Settings for NotifySettings {
    fn needs_consent(key: &str, _: &Value) -> bool {
        key != "longTurnSeconds"
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Halted,
    Stuck,
    Limit,
    Failed,
    Question,
    Finished,
}

#[derive(Debug, Serialize)]
pub struct Notification {
    pub event: Kind,
    pub title: String,
    pub message: String,
    pub project: String,
    pub session: String,
    pub time: DateTime<Utc>,
    /// How often the same news was held back before this.
    pub repeats: u32,
}

impl Notification {
    pub fn new(event: Kind, detail: &str, repeats: u32, context: &Context) -> Self {
        let state = match event {
            Kind::Halted => "The agent is halted.",
            Kind::Stuck => "The agent was stuck in a loop.",
            Kind::Limit => "The agent stopped at a limit.",
            Kind::Failed => "An API error ended the turn:",
            Kind::Question => "The agent is waiting for your answer.",
            Kind::Finished => "The agent has finished.",
        };
        let mut message = format!("{state} {detail}").trim_end().to_owned();
        if repeats > 0 {
            message += &format!(" (and {} before)", text::count(repeats as usize, "time"));
        }
        let root = context.project.main_root();
        let name = text::one_line(&root.file_name().unwrap_or_default().to_string_lossy());
        Self {
            event,
            title: format!("checkrein: {name}"),
            message,
            project: root.display().to_string(),
            session: context.event.session.clone(),
            time: Utc::now(),
            repeats,
        }
    }
}

/// False if there is no way to reach the person.
pub fn send(
    notification: &Notification,
    settings: &NotifySettings,
    context: &Context,
) -> Result<bool> {
    let line = settings
        .command
        .as_ref()
        .filter(|line| !line.trim().is_empty());
    if line.is_none() && settings.url.is_none() {
        return Ok(local::show(notification, context.event.host_process));
    }
    let posted = settings
        .url
        .as_ref()
        .map(|url| webhook::post(notification, url, settings.format));
    let ran = line.map(|line| {
        let mut command = checkrein_tooling::shell(line);
        command.current_dir(context.project.own_root());
        run(
            command,
            format!("{}\n", serde_json::to_string(notification)?).as_bytes(),
        )
        .context("notify's command failed")
    });
    let sent: Result<()> = posted.into_iter().chain(ran).collect();
    if sent.is_err() {
        local::show(notification, context.event.host_process);
    }
    sent.map(|()| true)
}

fn run(command: Command, input: &[u8]) -> Result<()> {
    let finished = process::run_on(command, input, PATIENCE)?;
    match finished.status {
        Some(status) if status.success() => Ok(()),
        Some(status) => bail!("{status}: {}", text::excerpt(&finished.stderr, 200)),
        None => bail!("it took over {} s", PATIENCE.as_secs()),
    }
}
