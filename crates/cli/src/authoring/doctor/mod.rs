//! "Am I protected?" It only reads a host's files; `--fix` goes through the host's own commands.

mod firing;
mod hook_settings;
mod install;
mod installs;
mod registry;
mod session_start;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use checkrein_hook_authoring::Dialect;
use checkrein_runtime::project::Project;
use checkrein_runtime::{halt, process, text};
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
struct Problem {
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

pub fn run(arguments: &Arguments) -> Result<Report> {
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
    problems.extend(unloaded(&project, &installs));
    problems.extend(installs.choices());
    problems.extend(hook_settings::check(&project, &installs));
    problems.splice(0..0, installs.problems);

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
        0 => style::good("All is well."),
        count => text::count(count, "finding"),
    });
    Ok(Report::new(
        problems.is_empty(),
        json!({"hosts": hosts, "plugins": plugins, "fixed": fixed, "findings": problems}),
        lines,
    ))
}

fn hosts(
    project: &Project,
    installs: &Installs,
    problems: &mut Vec<Problem>,
    lines: &mut Vec<String>,
) -> Vec<Value> {
    const OLDEST_ANTIGRAVITY: [u32; 3] = [1, 5, 8];
    let mut hosts = Vec::new();
    for (dialect, program) in Dialect::ALL.into_iter().zip(["claude", "agy"]) {
        let said = host_command(program, &["--version".into()], project.root()).unwrap_or_default();
        let version = said
            .split_whitespace()
            .find(|it| it.starts_with(|it: char| it.is_ascii_digit()));
        let absence = match installs.all.iter().any(|it| it.dialect == dialect) {
            true => format!("version unknown, as {program} is not on the PATH"),
            false => "not found".into(),
        };
        lines.push(format!(
            "{}: {}",
            dialect.title(),
            version.map_or(absence, text::one_line)
        ));
        hosts.push(json!({"host": dialect.host().id(), "version": version}));
        if dialect == Dialect::Antigravity
            && version.is_some_and(|it| numbers(it)[..] < OLDEST_ANTIGRAVITY[..])
        {
            problems.push(Problem::new(
                "OLD_HOST",
                "before 1.5.8, Antigravity may ignore a hook's answer",
                "Update Antigravity.",
            ));
        }
    }
    hosts
}

/// Only the host knows every value that makes it skip a settings file, so it is asked.
fn unloaded(project: &Project, installs: &Installs) -> Option<Problem> {
    let mut expected = installs
        .all
        .iter()
        .filter(|it| it.enabled && it.dialect == Dialect::ClaudeCode)
        .peekable();
    expected.peek()?;
    let words = ["plugin", "list", "--json"].map(String::from);
    let said = host_command("claude", &words, project.root()).ok()?;
    let listed: Vec<Value> = serde_json::from_str(&said).ok()?;
    let is_off = |id: &&String| {
        let entries: Vec<_> = listed.iter().filter(|it| it["id"] == **id).collect();
        !entries.is_empty() && entries.iter().all(|it| it["enabled"] == false)
    };
    let off = text::list(expected.map(|it| &it.id).filter(is_off), 5);
    (!off.is_empty()).then(|| {
        Problem::new(
            "NOT_LOADED",
            format!(
                "the settings enable {off}, but Claude Code does not, so those hooks never run"
            ),
            "It skips a settings file for one invalid value. `claude doctor` names that value.",
        )
    })
}

fn host_command(program: &str, words: &[String], directory: &Path) -> Result<String> {
    let mut command = Command::new(which::which(program)?);
    command.args(words).current_dir(directory);
    let ran = process::run(command, Duration::from_secs(300))?;
    anyhow::ensure!(ran.succeeded(), "{}", ran.stdout.trim());
    Ok(ran.stdout)
}
