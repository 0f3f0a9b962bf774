//! Applies the rules to an event, and joins what they say into one outcome.

use std::process::Command;
use std::time::Duration;

use anyhow::Context as _;
use checkrein_base::{process, secrets, text};
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Details, Effect, Outcome, Result, Verdict};
use serde::{Deserialize, Serialize};

use super::captures::Captures;
use super::format::{Action, Rule, RuleEvent};
use super::scene::Scene;
use super::{RuleSet, conditions, firings};

const FOR_MAIN_AGENT: Record<Vec<String>> = Record::new("workflow-rules-for-main-agent");
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const CAPTURE_LIMIT: usize = 1_500;
const OUTPUT_LIMIT: usize = 3_000;
/// Systems refuse to start a program with a much larger variable.
const VARIABLE_LIMIT: usize = 30_000;

/// The names of the rules that an event set off.
#[derive(Serialize, Deserialize)]
struct Fired {
    rules: Vec<String>,
}

impl Details for Fired {
    const HOOK: &str = crate::WORKFLOW_RULES.name;
}

/// What one rule came to.
#[derive(PartialEq)]
enum Said {
    Verdict(Verdict, String),
    Reminder(String),
    /// Its command succeeded.
    Passed,
}

pub fn apply(context: &Context) -> Result<Outcome> {
    let set = RuleSet::new(context.settings()?)?;
    if set.all().next().is_none() {
        return Ok(Outcome::silent());
    }
    let mut outcome = Outcome::silent();
    let scenes = Scene::of(context);
    if let Some(first) = scenes.first()
        && (!first.event.is_an_end() || context.can(Effect::KeepGoing))
    {
        let mut all = Vec::new();
        for said in scenes.iter().flat_map(|scene| fire_all(&set, scene)) {
            if !all.contains(&said) {
                all.push(said);
            }
        }
        outcome = join(first, all)?;
    }
    let is_heard = context.can(Effect::TellModel) && outcome.verdict.is_none();
    if is_heard && context.event.agent.is_none() && context.halt().is_none() {
        let waiting = take_reminders(context).unwrap_or_default();
        outcome = waiting.iter().fold(outcome, Outcome::tell_model);
    }
    Ok(outcome)
}

fn fire_all<'a>(set: &'a RuleSet, scene: &Scene) -> Vec<(&'a str, Said)> {
    let context = scene.context;
    if scene.event == RuleEvent::SessionStart {
        set.problems(&context.project)
            .into_iter()
            .for_each(|problem| context.notify_once(problem));
    }
    let is_candidate = |rule: &&Rule| !set.is_off(rule) && scene.could_match(&rule.trigger);
    let is_sound = |rule: &&Rule| {
        let fault = set.fault(rule, &context.project);
        fault.map(|fault| context.notify_once(fault)).is_none()
    };
    let own = set.own.iter().filter(is_candidate).filter(is_sound);
    let mut rules: Vec<_> = set.shipped.iter().filter(is_candidate).chain(own).collect();
    rules.sort_by_key(|rule| rule.action);
    let mut all: Vec<(&str, Said)> = Vec::new();
    for rule in rules {
        // A refused call is no reason to run a command, or to use up a reminder.
        let is_refused = all
            .iter()
            .any(|answer| matches!(answer.1, Said::Verdict(Verdict::Refuse, _)));
        if is_refused && rule.action > Action::Require {
            break;
        }
        match fire(set, rule, scene) {
            Ok(said) => all.extend(said.map(|said| (rule.name.as_str(), said))),
            Err(error) => {
                context.notify_once(format!("the rule {:?} did nothing: {error:#}", rule.name))
            }
        }
    }
    all
}

fn fire(set: &RuleSet, rule: &Rule, scene: &Scene) -> Result<Option<Said>> {
    for captures in scene.matches(&rule.trigger, Captures(set.values.clone()))? {
        if let Some(said) = fire_on(set, rule, scene, captures)? {
            return Ok(Some(said));
        }
    }
    Ok(None)
}

fn fire_on(
    set: &RuleSet,
    rule: &Rule,
    scene: &Scene,
    mut captures: Captures,
) -> Result<Option<Said>> {
    captures.set("branch", scene.branch().unwrap_or_default());
    if !conditions::hold(&rule.conditions, scene, &mut captures)? {
        return Ok(None);
    }
    if let Some(name) = set.missing_value(rule) {
        anyhow::ensure!(
            rule.action != Action::Run,
            "set workflow-rules.values.{name}"
        );
        return Ok(None);
    }
    let mut message = captures.fill(&rule.message, |capture| {
        text::shorten(capture, CAPTURE_LIMIT)
    });
    if rule.action == Action::Require {
        let Some(lack) = lack(rule, scene, &captures)? else {
            return Ok(None);
        };
        message = format!("{lack}\n{message}");
    }
    let is_halted = || scene.context.halt().is_some();
    // A question that nobody heard is not used up, or a retry would pass unapproved.
    let is_unheard = rule.action == Action::Ask && !scene.context.can(Effect::Ask);
    if (rule.action == Action::Run && is_halted())
        || !(firings::claim(rule, scene, &captures)? || is_unheard)
    {
        return Ok(None);
    }
    if let Some(command) = &rule.run {
        let command = Captures(set.values.clone()).fill(command, str::to_owned);
        let Some(failure) = run(rule, &command, scene, &captures)? else {
            return Ok(Some(Said::Passed));
        };
        message = format!("{message}\n{failure}");
    }
    let message = format!("{} [rule {}]", message.trim(), rule.name);
    Ok(Some(match (rule.action, scene.event) {
        (Action::Remind, RuleEvent::TurnEnd) => Said::Verdict(Verdict::CarryOn, message),
        (Action::Remind, _) => Said::Reminder(message),
        (Action::Ask, _) => Said::Verdict(Verdict::Ask, message),
        (Action::Refuse, _) | (_, RuleEvent::BeforeTool) => Said::Verdict(Verdict::Refuse, message),
        (_, RuleEvent::AfterTool) => Said::Verdict(Verdict::Object, message),
        (_, event) if event.is_an_end() => Said::Verdict(Verdict::KeepGoing, message),
        _ => Said::Reminder(message),
    }))
}

/// Which of the rule's patterns the resulting file lacks.
fn lack(rule: &Rule, scene: &Scene, captures: &Captures) -> Result<Option<String>> {
    let Some(content) = scene.resulting_file()? else {
        return Ok(None);
    };
    let mut missing = String::new();
    for (label, pattern) in &rule.patterns {
        if !pattern.regex()?.is_match(&content) {
            missing += &format!("\n- {label}");
        }
    }
    let file = captures.fill("{{path}}", str::to_owned);
    Ok((!missing.is_empty()).then(|| format!("{file} must have:{missing}")))
}

/// How the command failed, or `None` if it did not.
fn run(rule: &Rule, script: &str, scene: &Scene, captures: &Captures) -> Result<Option<String>> {
    let mut command = Command::new("sh");
    command.args(["-c", "--", script]).current_dir(scene.root());
    for (name, value) in &captures.0 {
        let value = text::shorten(&value.replace('\0', ""), VARIABLE_LIMIT);
        command.env(
            format!("RULE_{}", name.replace(['.', '-', '='], "_")),
            value,
        );
    }
    let limit = rule.timeout.map_or(DEFAULT_TIMEOUT, |span| span.0);
    let limit = limit.min(
        scene
            .context
            .time_left()
            .saturating_sub(Duration::from_secs(5)),
    );
    let finished = process::run(command, limit).context("cannot start sh")?;
    let ending = match finished.status {
        _ if finished.succeeded() => return Ok(None),
        Some(status) => format!("failed ({status})"),
        None => format!("was stopped after {} s", limit.as_secs()),
    };
    let output = checkrein_masking::mask(&scene.context.project, &finished.stdout)?;
    let output = text::shorten(text::printable(&output).trim(), 8 * OUTPUT_LIMIT);
    let report = secrets::mask(&format!("`{script}` {ending}.\n{output}"));
    Ok(Some(text::shorten(&report, OUTPUT_LIMIT)))
}

fn join(scene: &Scene, all: Vec<(&str, Said)>) -> Result<Outcome> {
    let names: Vec<_> = all.iter().map(|(name, _)| name.to_string()).collect();
    let (mut verdict, mut reasons, mut reminders) = (None, Vec::new(), Vec::new());
    for (_, said) in all {
        match said {
            // Rules fire in the order of their actions, the strongest first.
            Said::Verdict(this, reason) => {
                verdict.get_or_insert(this);
                reasons.push(reason);
            }
            Said::Reminder(reminder) => reminders.push(reminder),
            Said::Passed => {}
        }
    }
    let outcome = match verdict {
        Some(verdict) => {
            let mut outcome = Outcome::silent();
            outcome.verdict = Some((verdict, reasons.join("\n\n")));
            outcome
        }
        None if names.is_empty() => Outcome::silent(),
        None if reminders.is_empty() => Outcome::silent().record(Deed::Passed, names.join(", ")),
        None => Outcome::silent().record(Deed::Reminded, reminders.join("\n")),
    };
    let outcome = outcome.details(&Fired { rules: names });
    if scene.event != RuleEvent::SubagentEnd || reminders.is_empty() {
        return Ok(reminders.iter().fold(outcome, Outcome::tell_model));
    }
    // The host would give these to the subagent, which is done. They are for whoever started it.
    let session = scene.context.session()?;
    session.update(&FOR_MAIN_AGENT, |waiting: &mut Vec<String>| {
        waiting.extend(reminders)
    })?;
    Ok(outcome)
}

fn take_reminders(context: &Context) -> Result<Vec<String>> {
    let session = context.session()?;
    if !session.has(&FOR_MAIN_AGENT) {
        return Ok(Vec::new());
    }
    let _lock = session.lock(FOR_MAIN_AGENT.name())?;
    let waiting = session.read(&FOR_MAIN_AGENT)?;
    session.remove(&FOR_MAIN_AGENT)?;
    Ok(waiting)
}
