//! What went amiss: refusals, loops in subagents, leaks, failed checks and hooks, and commands left running.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use checkrein_base::{secrets, text};
use checkrein_code_review::hooks::evidence_tracker::NOBODY_TO_ASK;
use checkrein_developer_safety::commands::Agents;
use checkrein_developer_safety::runs::Ending;
use checkrein_developer_safety::{SECRET_GUARD, WATCHDOG, allowances, notes};
use checkrein_git::Project;
use checkrein_project_checks::{StillFailing, failing_in};
use checkrein_runtime::Deed;
use checkrein_runtime::hosts::transcript;
use checkrein_runtime::journal::Entry;
use serde::Serialize;

use crate::run::Run;
use crate::{Need, Report};

/// The others refuse as a matter of routine, and tell the agent how to do it right.
const GUARDS: &[&str] = &["command-guard", "secret-guard", "workflow-rules"];
const LINE_LIMIT: usize = 300;
const SUBJECT_LIMIT: usize = 80;
const MOST_SUBJECTS: usize = 2;

#[derive(Debug, Serialize)]
pub struct Refusal {
    pub hook: String,
    pub call: Option<String>,
    pub reason: String,
    /// The command that lets it through once, if there is one.
    pub allow: Option<String>,
    pub times: usize,
}

pub fn add(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    let entries = run.entries()?;
    report.count_checking_time(run, entries);
    add_refusals(report, entries)?;
    add_unanswered(report, run, entries);
    add_failing_files(report, project, run, entries)?;
    add_unread_note(report, project, run);
    let last_start = run.turns.last().map_or(run.start, |turn| turn.started);
    for entry in entries {
        let reason = text::excerpt(&entry.reason, LINE_LIMIT);
        let log = format!(
            "checkrein log --hook {}",
            checkrein_tooling::quote(&entry.hook)
        );
        match entry.outcome {
            Deed::Stuck if entry.subagent.is_some() => {
                report.need(format!("Stuck in a loop. {reason}"), None)
            }
            // Its turn may have been woken again since, and have ended otherwise.
            Deed::Stuck
                if !report
                    .needs_you
                    .iter()
                    .any(|need| need.text.contains(&reason)) =>
            {
                report.need(format!("Stuck in a loop: {reason}"), None);
            }
            Deed::NearLimit if entry.time >= last_start && report.reason.is_none() => {
                report.need(format!("{reason}, so work may be left"), None);
            }
            Deed::Stopped if entry.hook == WATCHDOG.name => report.need(reason, None),
            // A subagent's end is not the turn's.
            Deed::Halted if entry.hook == SECRET_GUARD.name && entry.subagent.is_some() => {
                report.need(format!("In a subagent: {reason}"), None);
            }
            Deed::Leaked => report.need(reason, Some(&log)),
            Deed::Refused if let Some(edit) = entry.reason.strip_prefix(NOBODY_TO_ASK) => {
                let edit = text::excerpt(edit, LINE_LIMIT);
                report.need(
                    format!("A change to the plan needed your approval: {edit}"),
                    Some(&log),
                );
            }
            _ if entry.is_breakdown() => {
                report.need(format!("{} failed: {reason}", entry.hook), Some(&log))
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn add_running(report: &mut Report, project: &Project, _: &Run) -> Result<()> {
    if report.outcome != Some(Ending::Running) {
        let running = Agents::of(Some(project.main_root()))?.running()?;
        let leaves = running.into_iter().filter(|process| process.is_leaf);
        report.still_running = leaves.map(|process| process.command).collect();
    }
    Ok(())
}

/// The person may believe that the agent followed it.
fn add_unread_note(report: &mut Report, project: &Project, run: &Run) {
    if report.outcome == Some(Ending::Running) || run.end.is_some() {
        return;
    }
    let text = match notes::next(project) {
        Ok(None) => return,
        Ok(Some(words)) => format!(
            "Your note has not reached the agent, and waits for its next turn: \"{}\"",
            secrets::masked_excerpt(&words, SUBJECT_LIMIT)
        ),
        Err(error) => format!("A note has not reached the agent: {error:#}"),
    };
    report.need(text, None);
}

fn add_failing_files(
    report: &mut Report,
    project: &Project,
    run: &Run,
    entries: &[Entry],
) -> Result<()> {
    let mut left: Vec<_> = entries
        .iter()
        .filter_map(Entry::details::<StillFailing>)
        .collect();
    // A turn that was cut short left no entry.
    if report.outcome != Some(Ending::Running) {
        for session in &run.sessions {
            left.push(failing_in(session)?);
        }
    }
    let name = |path: &Path| text::path(path.strip_prefix(project.own_root()).unwrap_or(path));
    let names = BTreeSet::from_iter(left.iter().flat_map(StillFailing::unchanged).map(name));
    if !names.is_empty() {
        let text = format!(
            "The formatter or linter still fails on {}",
            text::list(names, 3)
        );
        report.need(text, Some("checkrein log --hook project-checks"));
    }
    Ok(())
}

fn add_refusals(report: &mut Report, entries: &[Entry]) -> Result<()> {
    let offers = allowances::list()?;
    for entry in entries
        .iter()
        .filter(|entry| GUARDS.contains(&entry.hook.as_str()))
    {
        let call = entry
            .subject
            .as_ref()
            .map(|call| text::excerpt(call, LINE_LIMIT));
        if entry.outcome == Deed::AllowedOnce {
            report.refused.retain(|refusal| refusal.call != call);
        }
        if entry.outcome != Deed::Refused {
            continue;
        }
        let reason = why(&entry.reason);
        let offer = offers
            .iter()
            .map(|offer| format!("checkrein allow {}", offer.code))
            .find(|allow| entry.reason.contains(&format!("`{allow}`")));
        match report
            .refused
            .iter_mut()
            .find(|known| (&known.call, &known.reason) == (&call, &reason))
        {
            Some(known) => known.times += 1,
            None => report.refused.push(Refusal {
                hook: entry.hook.clone(),
                call,
                reason,
                allow: offer,
                times: 1,
            }),
        }
    }
    report
        .needs_you
        .extend(report.refused.iter().map(Refusal::need));
    Ok(())
}

/// The host's own prompts that got a no, since the person was away or the run had no screen. There
/// can be hundreds, so they share one line.
fn add_unanswered(report: &mut Report, run: &Run, entries: &[Entry]) {
    // Without a screen, a program may have answered in the person's place.
    let was_denied = |entry: &Entry| {
        let turn = run.turns.iter().find(|turn| turn.session == entry.session);
        turn.and_then(|turn| turn.transcript.as_ref())
            .is_some_and(|main| {
                let own = entry
                    .subagent
                    .as_ref()
                    .map(|agent| transcript::of_subagent(main, agent));
                transcript::has_denial_since(own.as_ref().unwrap_or(main), entry.time)
            })
    };
    let mut subjects = Vec::new();
    for entry in entries.iter().filter(|entry| entry.hook == WATCHDOG.name) {
        let subject = format!("\"{}\"", text::excerpt(&entry.reason, SUBJECT_LIMIT));
        if !subjects.contains(&subject)
            && (entry.outcome == Deed::Refused || entry.outcome == Deed::Asked && was_denied(entry))
        {
            subjects.push(subject);
        }
    }
    if !subjects.is_empty() {
        report.need(
            format!(
                "Nobody was there, so the answer was no: {}",
                text::list(&subjects, MOST_SUBJECTS)
            ),
            (subjects.len() > MOST_SUBJECTS).then_some("checkrein log --hook watchdog"),
        );
    }
}

/// What would have happened, a line for each rule: one code lifts them all. The rest is advice to the agent.
fn why(refusal: &str) -> String {
    let lines = refusal
        .lines()
        .filter(|line| !line.starts_with("checkrein "));
    let lines = lines.map(|line| line.trim_start_matches("- ")).enumerate();
    let findings = lines
        .filter(|(index, line)| *index == 0 || line.starts_with('[') || line.starts_with("And "));
    let without_advice = |(_, line): (usize, &str)| {
        let culprit_end = line.find("` ").filter(|_| line.starts_with('['));
        let end = culprit_end.and_then(|at| Some(at + line[at..].find(". ")?));
        text::excerpt(&line[..end.unwrap_or(line.len())], LINE_LIMIT)
    };
    findings.map(without_advice).collect::<Vec<_>>().join("\n")
}

impl Refusal {
    /// One line for each reason, since a screen cuts a long one.
    fn need(&self) -> Need {
        let times = if self.times > 1 {
            format!(" {} times", self.times)
        } else {
            String::new()
        };
        let call = self
            .call
            .as_ref()
            .map(|call| format!(" `{}`", text::excerpt(call, SUBJECT_LIMIT)));
        let mut opening = Some(format!("Refused{}{times}", call.unwrap_or_default()));
        let line = |reason| {
            let opening = opening.take().unwrap_or("In the same call".into());
            format!("{opening}: {}", self.in_short(reason))
        };
        let mut lines = Vec::from_iter(self.reason.lines().map(line));
        // The other commands in the list are advice, and this one is not.
        lines.extend(
            self.allow
                .iter()
                .map(|_| "If you do want that done, allow it once:".into()),
        );
        Need {
            text: lines.join("\n"),
            command: self.allow.clone(),
        }
    }

    /// Without the rule's id, and without repeating the call.
    fn in_short(&self, reason: &str) -> String {
        let rest = reason
            .split_once("] ")
            .filter(|_| reason.starts_with('['))
            .map_or(reason, |(_, rest)| rest);
        match rest
            .strip_prefix('`')
            .and_then(|rest| rest.split_once("` "))
        {
            Some((part, why)) if Some(part) == self.call.as_deref() => format!("it {why}"),
            Some((part, why)) => format!("`{}` {why}", text::excerpt(part, SUBJECT_LIMIT / 2)),
            None => rest.to_owned(),
        }
    }
}
