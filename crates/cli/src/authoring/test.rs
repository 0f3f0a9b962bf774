use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::text;
use checkrein_hook_authoring::answer::Decision;
use checkrein_hook_authoring::fire::{Fired, Launch, Occasion, Stage};
use checkrein_hook_authoring::hooks_file::{self, Handler, HooksFile, Owner};
use checkrein_hook_authoring::{Dialect, Finding, lint};
use clap::{ArgGroup, Args, ValueEnum};
use serde_json::{Map, Value, json};

use super::{Report, guard_against_agent, show};
use crate::style;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(group(ArgGroup::new("hooks").required(true).args(["command", "settings", "plugin"])))]
pub struct Arguments {
    /// The hook's shell command
    command: Option<String>,
    /// Fire each command hook of this file once
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Fire each command hook of this plugin or marketplace once, in an empty project
    #[arg(long, value_name = "DIR")]
    plugin: Option<PathBuf>,
    /// claude-code, codex, copilot or antigravity [default: claude-code, or each file's own]
    #[arg(long)]
    host: Option<Dialect>,
    /// The event [default: PreToolUse, or each hook's own]
    #[arg(long)]
    event: Option<String>,
    /// The tool [default: the shell, or the first that the matcher names]
    #[arg(long)]
    tool: Option<String>,
    /// A JSON object to lay over the tool's input, or at another event over the payload
    #[arg(long, value_name = "JSON", value_parser = object)]
    input: Option<Map<String, Value>>,
    /// Exit 1 unless this is the decision; block accepts any refusal
    #[arg(long, value_name = "DECISION")]
    expect: Option<Expectation>,
    /// The project to fire in [default: this directory, or the settings file's project]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// [default: 30, or each hook's own]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Run with no network, no home directory and a throwaway project, or not at all
    #[arg(long)]
    sandbox: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Expectation {
    Block,
    Deny,
    Ask,
    Allow,
    Pass,
}

impl Expectation {
    fn is_met_by(self, decision: Decision) -> bool {
        match self {
            Self::Block => decision.is_refusal(),
            Self::Deny => decision == Decision::Deny,
            Self::Ask => decision == Decision::Ask,
            Self::Allow => decision == Decision::Allow,
            Self::Pass => decision == Decision::Pass,
        }
    }
}

fn object(text: &str) -> Result<Map<String, Value>, String> {
    serde_json::from_str(text)
        .map_err(|error| format!(r#"{error}; expected an object, such as {{"command": "ls"}}"#))
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    match (
        &arguments.command,
        arguments.settings.as_ref().or(arguments.plugin.as_ref()),
    ) {
        (Some(command), _) => one_command(arguments, command),
        (_, path) => registered_hooks(arguments, path.context("name a hook")?),
    }
}

fn one_command(arguments: &Arguments, command: &str) -> Result<Report> {
    ensure!(!command.trim().is_empty(), "the command is empty");
    let dialect = arguments.host.unwrap_or(Dialect::ClaudeCode);
    let occasion = Occasion {
        dialect,
        event: checkrein_hook_authoring::event(
            dialect,
            arguments.event.as_deref().unwrap_or("PreToolUse"),
        )?,
        subject: arguments.tool.clone(),
        input: arguments.input.clone().unwrap_or_default(),
    };
    ensure!(
        arguments.tool.is_none() || occasion.tool().is_some(),
        "{} has no tool; set its fields with --input",
        occasion.event.name
    );
    let project = arguments.cwd.as_deref().unwrap_or(Path::new("."));
    if !arguments.sandbox {
        guard_against_agent(command, project)?;
    }
    let timeout = arguments
        .timeout
        .map_or(DEFAULT_TIMEOUT, Duration::from_secs);
    let launch = Launch {
        command: command.into(),
        arguments: None,
        timeout,
        entry: None,
    };
    let fired = Stage::new(Some(project), arguments.sandbox)?.fire(&launch, &occasion)?;
    let mut lines = describe(command, &occasion, &fired, true);
    let is_met = check_expectation(arguments, fired.answer.decision, &mut lines);
    let mut json = to_json(command, &occasion, &fired);
    json["sandbox"] = arguments.sandbox.into();
    Ok(Report::new(
        is_met && fired.answer.findings.is_empty(),
        json,
        lines,
    ))
}

fn registered_hooks(arguments: &Arguments, path: &Path) -> Result<Report> {
    let found = hooks_file::find(path, arguments.host)?;
    if let Some(event) = &arguments.event {
        found
            .files
            .iter()
            .map(|file| checkrein_hook_authoring::event(file.dialect, event))
            .reduce(Result::or)
            .transpose()?;
    }
    // A hook that the host would not load, or never match, is no hook that works.
    let unloaded: Vec<_> = lint::lint(&found)
        .into_iter()
        .filter(Finding::is_error)
        .collect();
    let mut lines: Vec<_> = unloaded.iter().map(show).collect();
    let (mut hooks, mut skipped, mut problems) = (Vec::new(), Vec::new(), unloaded.len());
    let mut strictest = Decision::Pass;
    let input = arguments.input.clone().unwrap_or_default();
    let is_chosen = |handler: &Handler| {
        arguments
            .event
            .as_ref()
            .is_none_or(|event| event == handler.event.name)
    };
    for file in &found.files {
        let stage = Stage::new(project_for(arguments, file), arguments.sandbox)?;
        for handler in file.handlers().into_iter().filter(is_chosen) {
            let place = file.place(&handler.at);
            let occasion =
                Occasion::for_handler(file.dialect, &handler, arguments.tool.as_deref(), &input);
            let (Some(mut launch), Some(occasion)) = (Launch::of(file, &handler), occasion) else {
                if arguments.tool.is_none() && input.is_empty() {
                    let why = if handler.command().is_none() {
                        "it is no command"
                    } else {
                        "name a tool that it matches, with --tool"
                    };
                    lines.push(style::dim(format!(
                        "{}:{}: not fired: {why}",
                        place.file, place.line
                    )));
                    skipped.push(place);
                }
                continue;
            };
            launch.timeout = arguments
                .timeout
                .map_or(launch.timeout, Duration::from_secs);
            let mut fired = stage.fire(&launch, &occasion)?;
            fired
                .answer
                .findings
                .iter_mut()
                .for_each(|finding| finding.place = Some(place.clone()));
            let command = handler.command_line().unwrap_or_default();
            lines.extend(describe(&command, &occasion, &fired, false));
            hooks.push(to_json(&command, &occasion, &fired));
            problems += fired.answer.findings.len();
            strictest = strictest.max(fired.answer.decision);
        }
    }
    ensure!(
        !hooks.is_empty() || problems > 0,
        "no command hook in {} matches, so nothing was fired",
        text::path(path)
    );
    let is_met = check_expectation(arguments, strictest, &mut lines);
    lines.push(format!(
        "{} fired, {}",
        text::count(hooks.len(), "hook"),
        text::count(problems, "finding")
    ));
    let json = json!({"decision": strictest, "sandbox": arguments.sandbox, "findings": unloaded, "hooks": hooks, "skipped": skipped});
    Ok(Report::new(is_met && problems == 0, json, lines))
}

fn project_for<'a>(arguments: &'a Arguments, file: &'a HooksFile) -> Option<&'a Path> {
    arguments.cwd.as_deref().or(match &file.owner {
        Owner::Project(root) => Some(root),
        Owner::User => Some(Path::new(".")),
        Owner::Plugin(_) => None,
    })
}

fn check_expectation(arguments: &Arguments, decision: Decision, lines: &mut Vec<String>) -> bool {
    let unmet = arguments
        .expect
        .filter(|expected| !expected.is_met_by(decision));
    lines.extend(unmet.map(|expected| {
        style::bad(format!("expected {expected:?}, and the decision is {decision}").to_lowercase())
    }));
    unmet.is_none()
}

fn to_json(command: &str, occasion: &Occasion, fired: &Fired) -> Value {
    let mut json = json!({"command": command, "host": occasion.dialect.host().id(), "event": occasion.event.name, "tool": occasion.tool()});
    if let (Some(fields), Value::Object(more)) = (json.as_object_mut(), json!(fired)) {
        fields.extend(more);
    }
    json
}

fn describe(command: &str, occasion: &Occasion, fired: &Fired, in_full: bool) -> Vec<String> {
    let answer = &fired.answer;
    let ending = fired
        .output
        .exit_code
        .map_or("killed".into(), |code| format!("exit {code}"));
    let subject = occasion
        .tool()
        .or(occasion.subject.as_deref())
        .map(|subject| format!("({subject})"));
    let paint = if answer.findings.is_empty() {
        style::good
    } else {
        style::warning
    };
    let mut lines = vec![format!(
        "{} {}{} {} {}",
        paint(format!("{:5}", answer.decision)),
        occasion.event.name,
        text::one_line(&subject.unwrap_or_default()),
        text::one_line(command),
        style::dim(format!("{ending}, {:.0} ms", fired.duration_ms)),
    )];
    let indented =
        |said: &str| text::shorten(&text::printable(said.trim()), 2_000).replace('\n', "\n    ");
    for (who, said) in [("model", &answer.model_sees), ("user", &answer.user_sees)] {
        match said.as_slice() {
            [] if in_full => lines.push(format!("  the {who} sees nothing")),
            _ => lines.extend(
                said.iter()
                    .map(|text| format!("  the {who} sees: {}", indented(text))),
            ),
        }
    }
    lines.extend(
        answer
            .updated_input
            .as_ref()
            .map(|input| format!("  the input becomes: {}", indented(&input.to_string()))),
    );
    lines.extend(answer.ends_turn.then(|| "  the turn ends".into()));
    lines.extend(
        answer
            .findings
            .iter()
            .map(|finding| format!("  {}", show(finding).replace('\n', "\n  "))),
    );
    lines
}
