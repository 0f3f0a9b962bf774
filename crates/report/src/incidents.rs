//! What the journal has to say: refusals, loops in subagents, leaks and hooks that failed.

use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::{WATCHDOG, allowances};
use checkrein_git::Project;
use checkrein_runtime::Deed;
use checkrein_runtime::journal::Entry;
use serde::Serialize;

use crate::Report;
use crate::run::Run;

/// The others refuse as a matter of routine, and tell the agent how to do it right.
const GUARDS: &[&str] = &["command-guard", "secret-guard", "workflow-rules"];
const LINE_LIMIT: usize = 300;

#[derive(Debug, Serialize)]
pub struct Refusal {
    pub hook: String,
    pub call: Option<String>,
    pub reason: String,
    /// The command that lets it through once, if there is one.
    pub allow: Option<String>,
    pub times: usize,
}

pub fn add(report: &mut Report, _: &Project, run: &Run) -> Result<()> {
    let entries = run.entries()?;
    add_refusals(report, &entries)?;
    add_unanswered(report, &entries);
    let last_start = run.turns.last().map_or(run.start, |turn| turn.started);
    for entry in &entries {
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
            Deed::Leaked => report.need(reason, Some(&log)),
            _ if entry.is_breakdown() => {
                report.need(format!("{} failed: {reason}", entry.hook), Some(&log))
            }
            _ => {}
        }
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
        let reason = text::excerpt(why(&entry.reason), LINE_LIMIT);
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
    let needs: Vec<_> = report
        .refused
        .iter()
        .map(|refusal| (refusal.describe(), refusal.allow.clone()))
        .collect();
    for (text, allow) in needs {
        report.need(text, allow.as_deref());
    }
    Ok(())
}

/// The host's own prompts, which were refused since the person was away. There can be hundreds.
fn add_unanswered(report: &mut Report, entries: &[Entry]) {
    let mut subjects = Vec::new();
    for entry in entries {
        if entry.hook == WATCHDOG.name
            && entry.outcome == Deed::Refused
            && !subjects.contains(&&entry.reason)
        {
            subjects.push(&entry.reason);
        }
    }
    let text = match subjects.as_slice() {
        [] => return,
        [only] => format!("Nobody was there to answer, so the answer was no. {only}"),
        [first, ..] => format!(
            "Nobody was there for {} questions, so the answer was no. The first: {first}",
            subjects.len()
        ),
    };
    report.need(
        text,
        (subjects.len() > 1).then_some("checkrein log --hook watchdog"),
    );
}

/// The line that says what would have happened. The rest is advice to the agent.
fn why(refusal: &str) -> &str {
    let mut lines = refusal
        .lines()
        .filter(|line| !line.starts_with("checkrein "));
    lines.next().unwrap_or(refusal).trim_start_matches("- ")
}

impl Refusal {
    fn describe(&self) -> String {
        let times = if self.times > 1 {
            format!(" {} times", self.times)
        } else {
            String::new()
        };
        let call = self
            .call
            .as_ref()
            .map(|call| format!(" `{call}`"))
            .unwrap_or_default();
        // A rule's id and the call itself open the reason, and need no repeating.
        let rest = self
            .reason
            .split_once("] ")
            .filter(|_| self.reason.starts_with('['))
            .map_or(&*self.reason, |(_, rest)| rest);
        let why = rest
            .strip_prefix(call.trim_start())
            .filter(|_| !call.is_empty())
            .map_or(rest.to_owned(), |why| format!("it{why}"));
        format!("Refused{call}{times}: {why}")
    }
}
