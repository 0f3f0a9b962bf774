//! "Am I protected?" It only reads a host's files; `--fix` goes through the host's own commands.

mod firing;
mod hook_settings;
mod install;
mod installs;
pub mod protection;
mod registry;
mod session_start;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use checkrein_base::jsonc::items;
use checkrein_base::{process, text};
use checkrein_git::Project;
use checkrein_hook_authoring::Dialect;
use checkrein_runtime::{State, halt};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use self::install::numbers;
use self::installs::Installs;
pub use self::session_start::at_session_start;
use super::Report;
use crate::style;

#[derive(Args)]
pub struct Arguments {
    /// Apply the safe remedies, through the host's own commands
    #[arg(long)]
    fix: bool,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    code: &'static str,
    message: String,
    remedy: String,
    /// The commands of Claude Code's that mend it, where that undoes no choice of the person's.
    #[serde(skip)]
    repair: Vec<Vec<String>>,
}

impl Problem {
    fn new(code: &'static str, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            remedy: remedy.into(),
            repair: Vec::new(),
        }
    }

    fn repaired_by(code: &'static str, message: impl Into<String>, commands: &[&[&str]]) -> Self {
        let shown: Vec<_> = commands
            .iter()
            .map(|it| format!("`claude {}`", it.join(" ")))
            .collect();
        Self {
            repair: commands
                .iter()
                .map(|it| it.iter().map(|&word| word.into()).collect())
                .collect(),
            ..Self::new(
                code,
                message,
                format!(
                    "Run `checkrein doctor --fix`, which runs {}.",
                    shown.join(" and ")
                ),
            )
        }
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<Report> {
    let project = Project::here()?;
    let mut installs = Installs::read(&project);
    let (mut fixed, mut problems) = (Vec::new(), Vec::new());
    // One repair can uncover the need for another, as a marketplace's does for its plugins.
    for _ in 0..if arguments.fix { 2 } else { 0 } {
        for words in installs.problems.iter().flat_map(|it| &it.repair) {
            let shown = format!("claude {}", words.join(" "));
            match host_command("claude", words, project.root()) {
                Ok(_) => fixed.push(shown),
                Err(error) => problems.push(Problem::new(
                    "FIX_FAILED",
                    format!("`{shown}` failed: {error:#}"),
                    "Run scripts/install from a clone.",
                )),
            }
        }
        installs = Installs::read(&project);
        if !problems.is_empty() {
            break;
        }
    }
    let mut lines: Vec<_> = fixed
        .iter()
        .map(|it| format!("{} {}", style::good("ran"), text::one_line(it)))
        .collect();
    let hosts = hosts(&project, &installs, &mut problems, &mut lines);

    let (mut rows, mut plugins) = (Vec::new(), Vec::new());
    for install in &installs.all {
        let fired = if install.is_runnable() {
            firing::fire_each_hook(install, &mut problems)?
        } else {
            Vec::new()
        };
        let state = if install.enabled {
            style::good("enabled")
        } else {
            style::warning("disabled")
        };
        rows.push(vec![
            install.plugin.name.into(),
            install.dialect.title().into(),
            text::one_line(&install.version),
            state,
            fired.join(", "),
        ]);
        plugins.push(json!({
            "name": install.plugin.name, "host": install.dialect.host().id(), "version": install.version,
            "enabled": install.enabled, "folder": text::path(&install.root), "fired": fired,
        }));
    }
    if rows.is_empty() {
        problems.push(Problem::new(
            "NOT_INSTALLED",
            "no checkrein plugin is installed",
            "Run scripts/install from a clone, or `/plugin install developer-safety@checkrein`.",
        ));
    } else {
        rows.insert(
            0,
            ["Plugin", "Host", "Version", "State", "Hooks that fired"]
                .map(String::from)
                .to_vec(),
        );
        lines.extend(style::columns(&rows));
        let absent = checkrein_marketplace::PLUGINS.iter().map(|it| it.name);
        let absent: Vec<_> = absent
            .filter(|name| installs.all.iter().all(|it| it.plugin.name != *name))
            .collect();
        lines.extend(
            (!absent.is_empty())
                .then(|| style::dim(format!("Not installed: {}", absent.join(", ")))),
        );
    }
    if !installs.all.is_empty() && which::which("git").is_err() {
        let message = "git is not on the PATH, so there are no snapshots and no undo";
        problems.push(Problem::new("MISSING_BINARY", message, "Install git."));
    }
    problems.extend(unloaded(&project, &mut installs));
    problems.extend(installs.choices());
    problems.extend(hook_settings::check(&project, &installs));
    let protections = protection::of_each_hook(&project, &installs);
    problems.splice(0..0, installs.problems);
    lines.push(String::new());
    lines.extend(protection::table(&protections));
    let mut hooks = Vec::new();
    for row in &protections {
        let (state, detail) = match &row.state {
            State::On => ("on", None),
            State::Off(how) => ("off", Some(how)),
            State::Broken(why) => ("broken", Some(why)),
        };
        hooks.push(
            json!({"name": row.hook.name, "hosts": row.hosts, "state": state, "detail": detail}),
        );
        // A fault of the install or of a settings file has its finding already.
        if let State::Broken(why) = &row.state
            && row.state == (row.hook.state)(&project.dir)
            && problems.iter().all(|problem| problem.message != *why)
        {
            let message = format!("{} cannot work: {why}", row.hook.name);
            problems.push(Problem::new(
                "HOOK_BROKEN",
                message,
                "Mend that, or switch the hook off.",
            ));
        }
    }
    let is_on = |hook: &&checkrein_runtime::Hook| {
        let mut rows = protections.iter();
        rows.any(|row| row.hook.name == hook.name && row.state == State::On)
    };
    let on = checkrein_marketplace::hooks().filter(is_on).count();
    let all = checkrein_marketplace::hooks().count();

    lines.extend(
        halt::find(&project)
            .map(|it| style::warning(format!("The agent is halted by {}.", text::path(&it.file)))),
    );
    for it in &problems {
        lines.push(format!(
            "{} {}\n  remedy: {}",
            style::bad(it.code),
            text::one_line(&it.message),
            text::one_line(&it.remedy)
        ));
    }
    lines.push(match problems.len() {
        0 => style::good(format!("No findings. {on} of {all} hooks are on here.")),
        count => text::count(count, "finding"),
    });
    Ok(Report::new(
        problems.is_empty(),
        json!({"hosts": hosts, "plugins": plugins, "hooks": hooks, "fixed": fixed, "findings": problems}),
        lines,
    ))
}

fn hosts(
    project: &Project,
    installs: &Installs,
    problems: &mut Vec<Problem>,
    lines: &mut Vec<String>,
) -> Vec<Value> {
    let mut hosts = Vec::new();
    for (dialect, program) in Dialect::ALL.into_iter().zip(["claude", "agy"]) {
        let said = host_command(program, &["--version".into()], project.root()).unwrap_or_default();
        let version = said
            .split_whitespace()
            .find(|it| it.starts_with(|it: char| it.is_ascii_digit()));
        let absence = if installs.all.iter().any(|it| it.dialect == dialect) {
            format!("version unknown, as {program} is not on the PATH")
        } else {
            "not found".into()
        };
        lines.push(format!(
            "{}: {}",
            dialect.title(),
            version.map_or(absence, text::one_line)
        ));
        hosts.push(json!({"host": dialect.host().id(), "version": version}));
        let (title, oldest) = (dialect.title(), dialect.contract().oldest_version);
        if version.is_some_and(|version| numbers(version) < numbers(oldest)) {
            problems.push(Problem::new(
                "OLD_HOST",
                format!("before {oldest}, {title} may ignore the hooks or their answers"),
                format!("Update {title}."),
            ));
        }
    }
    hosts
}

/// Only the host knows everything that makes it skip a file, so it is asked.
fn unloaded(project: &Project, installs: &mut Installs) -> Vec<Problem> {
    let expected = installs.all.iter();
    let expected =
        expected.filter(|install| install.enabled && install.dialect == Dialect::ClaudeCode);
    let expected: Vec<_> = expected.map(|install| install.id.clone()).collect();
    if expected.is_empty() || which::which("claude").is_err() {
        return Vec::new();
    }
    let words = ["plugin", "list", "--json"].map(String::from);
    let listed = host_command("claude", &words, project.root())
        .and_then(|said| Ok(serde_json::from_str::<Vec<Value>>(&said)?));
    let listed = match listed {
        Ok(listed) => listed,
        Err(error) => {
            let message = format!("Claude Code does not say what it has loaded: {error:#}");
            return vec![Problem::new("NOT_LOADED", message, "Run `claude doctor`.")];
        }
    };
    let (mut problems, mut off) = (Vec::new(), Vec::new());
    for id in expected {
        let entries: Vec<_> = listed.iter().filter(|entry| entry["id"] == id).collect();
        if !entries.is_empty() && entries.iter().all(|entry| entry["enabled"] == false) {
            off.push(id.clone());
        }
        for error in entries.iter().flat_map(|entry| items(&entry["errors"])) {
            let error = error.as_str().map_or_else(|| error.to_string(), Into::into);
            let dense: String = error.split_whitespace().collect();
            let events = Dialect::ClaudeCode.contract().events.iter();
            let mut recent = events.filter(|event| event.is_recent);
            let message = match recent
                .find(|event| dense.contains(&format!(r#"["hooks","{}"]"#, event.name)))
            {
                Some(event) => format!(
                    "this Claude Code lacks the event {}, so {id} does not see it ({})",
                    event.name, event.fires
                ),
                None => {
                    installs.unloaded.push(id.clone());
                    format!("Claude Code has not loaded all of {id}: {error:.300}")
                }
            };
            let remedy = "Update Claude Code. If that does not help, install the plugin again.";
            problems.push(Problem::new("NOT_LOADED", message, remedy));
        }
    }
    if !off.is_empty() {
        let names = text::list(&off, 5);
        problems.push(Problem::new(
            "NOT_LOADED",
            format!(
                "the settings enable {names}, but Claude Code does not, so those hooks never run"
            ),
            "It skips a settings file for one invalid value. `claude doctor` names that value.",
        ));
    }
    installs.unloaded.extend(off);
    problems
}

fn host_command(program: &str, words: &[String], directory: &Path) -> Result<String> {
    let mut command = Command::new(which::which(program)?);
    command.args(words).current_dir(directory);
    let ran = process::run(command, Duration::from_secs(300))?;
    anyhow::ensure!(ran.succeeded(), "{}", ran.stdout.trim());
    Ok(ran.stdout)
}
