use checkrein_base::classes::is_in_by_product;
use checkrein_base::secrets::masked_excerpt;
use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_runtime::hosts::transcript::{self, EarlyEnd};
use checkrein_runtime::state::Record;
use checkrein_runtime::{
    Call, Context, Deed, Details, Outcome, Result, Status, Tool, ToolResult, What,
};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hand_off::{HandOff, MOST_FILES};
use crate::settings::JournalSettings;
use crate::standing;

const RECORD: Record<Notes> = Record::new("session-journal");
const REQUEST_LIMIT: usize = 600;
const LINE_LIMIT: usize = 160;
/// A request with fewer words, such as "yes, go on", says nothing without the one before it.
const FULL_REQUEST_WORDS: usize = 4;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    sitting: Option<Sitting>,
    last_request: Option<String>,
    last_full_request: Option<String>,
}

/// From a session's first prompt to its end. A resumed session has another.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Sitting {
    started: DateTime<Utc>,
    head: Option<String>,
    first_request: String,
    prompts: usize,
}

/// The journal's details of a sitting that has ended.
#[derive(Serialize, Deserialize)]
struct Summary {
    /// The host's reason.
    ended: String,
    prompts: usize,
    minutes: Option<i64>,
    branch: Option<String>,
    commits: Option<usize>,
    uncommitted: Option<usize>,
    tasks: Option<Tasks>,
    request: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Tasks {
    done: usize,
    total: usize,
}

/// The journal's details of one tool call.
#[derive(Serialize, Deserialize)]
struct Audited {
    tool: String,
    call: String,
    status: String,
    agent: Option<String>,
    milliseconds: Option<u64>,
    /// The arguments of a tool that checkrein does not know.
    input: Option<Value>,
}

impl Details for Summary {
    const HOOK: &str = crate::SESSION_JOURNAL.name;
}

impl Details for Audited {
    const HOOK: &str = crate::SESSION_JOURNAL.name;
}

pub fn decide(context: &Context) -> Result<Outcome> {
    match &context.event.what {
        What::Prompt {
            text,
            from_person: true,
            ..
        } => note_request(context, text).map(|()| Outcome::silent()),
        What::AfterTool(call, result) if context.settings::<JournalSettings>()?.audit => {
            Ok(audit(context, call, result))
        }
        What::BeforeCompaction => hand_off(context, None),
        // The person who halts an agent knows where the work stands.
        What::TurnFailed { .. } if context.ended_by == Some(Deed::Halted) => Ok(Outcome::silent()),
        What::TurnFailed { error } => hand_off(context, Some(error)),
        What::SessionEnd { reason } => {
            // A headless run may have ended this hook before it heard of the failure.
            let file = context.event.transcript.as_deref();
            if let Some(EarlyEnd::ApiError(error)) = file.and_then(transcript::early_end) {
                let _saved = hand_off(context, Some(&error))?;
            }
            sum_up(context, reason)
        }
        _ => Ok(Outcome::silent()),
    }
}

fn note_request(context: &Context, request: &str) -> Result<()> {
    // The session has gone on, so whatever it left for the next start is out of date.
    HandOff::take_own(&context.project, &context.event.session)?;
    let request = masked_excerpt(request, REQUEST_LIMIT);
    context.session()?.update(&RECORD, |notes: &mut Notes| {
        let head = || context.project.checkout.as_ref()?.head();
        let sitting = notes.sitting.get_or_insert_with(|| Sitting {
            started: Utc::now(),
            head: head().map(|commit| commit.to_string()),
            first_request: text::excerpt(&request, LINE_LIMIT),
            prompts: 0,
        });
        sitting.prompts += 1;
        if request.split(' ').count() >= FULL_REQUEST_WORDS {
            notes.last_full_request = Some(request.clone());
        }
        notes.last_request = (!request.is_empty()).then_some(request);
    })
}

fn hand_off(context: &Context, error: Option<&String>) -> Result<Outcome> {
    // A subagent has the session's id, but its troubles are not the session's.
    if context
        .event
        .agent
        .as_ref()
        .is_some_and(|agent| !agent.kind.is_empty())
    {
        return Ok(Outcome::silent());
    }
    let notes: Notes = context.session()?.read(&RECORD)?;
    let checkout = context.project.checkout.as_ref();
    // What git or the plan cannot tell is left out, and the rest is still saved.
    let changes = checkout.and_then(|checkout| standing::uncommitted(checkout).ok());
    let mut changes = changes.unwrap_or_default();
    changes.retain(|change| !(change.file.is_new() && is_in_by_product(&change.path, false)));
    let plan = standing::current_plan(&context.project).ok().flatten();
    let task = plan.as_ref().and_then(|plan| plan.next_open());
    let files = changes.iter().take(MOST_FILES);
    let hand_off = HandOff {
        session: context.event.session.clone(),
        time: Utc::now(),
        error: error.map(|error| masked_excerpt(error, LINE_LIMIT)),
        branch: checkout.and_then(Checkout::branch),
        changed_files: files.map(|change| text::path(&change.path)).collect(),
        changed_count: changes.len(),
        open_task: task.map(|task| masked_excerpt(&task.name(), LINE_LIMIT)),
        earlier_request: notes
            .last_full_request
            .filter(|full| Some(full) != notes.last_request.as_ref()),
        last_request: notes.last_request,
        passed_on: false,
    };
    let words = hand_off.to_string();
    hand_off.save(&context.project)?;
    Ok(Outcome::silent().record(Deed::HandOff, words))
}

fn sum_up(context: &Context, reason: &str) -> Result<Outcome> {
    let session = context.session()?;
    let sitting = session.update(&RECORD, |notes: &mut Notes| notes.sitting.take())?;
    let checkout = context.project.checkout.as_ref();
    let branch = checkout.and_then(Checkout::branch);
    let commits = checkout.zip(sitting.as_ref());
    let commits = commits.and_then(|(checkout, sitting)| commits_made(checkout, sitting));
    let uncommitted =
        checkout.and_then(|checkout| Some(standing::uncommitted(checkout).ok()?.len()));
    let plan = standing::current_plan(&context.project).ok().flatten();
    let tasks = plan
        .map(|plan| (plan.done(), plan.total()))
        .filter(|(_, total)| *total > 0);
    let minutes = sitting
        .as_ref()
        .map(|sitting| (Utc::now() - sitting.started).num_minutes());
    let prompts = sitting.as_ref().map_or(0, |sitting| sitting.prompts);
    let request = sitting
        .map(|sitting| sitting.first_request)
        .filter(|request| !request.is_empty());

    let counted = |number: Option<usize>, noun| Some(text::count(number.filter(|n| *n > 0)?, noun));
    let facts = [
        Some(text::count(prompts, "prompt")),
        minutes.map(|minutes| format!("{minutes} min")),
        branch.as_ref().map(|branch| format!("on {branch}")),
        counted(commits, "commit"),
        counted(uncommitted, "uncommitted file"),
        tasks.map(|(done, total)| format!("{done}/{total} tasks")),
    ];
    let mut words = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    words.extend(request.as_ref().map(|request| format!("\n{request}")));
    Ok(Outcome::silent()
        .record(Deed::Summary, words)
        .details(&Summary {
            ended: reason.to_owned(),
            prompts,
            minutes,
            branch,
            commits,
            uncommitted,
            tasks: tasks.map(|(done, total)| Tasks { done, total }),
            request,
        }))
}

/// The date keeps out the older commits that a pull or a change of branch brought.
fn commits_made(checkout: &Checkout, sitting: &Sitting) -> Option<usize> {
    let since = format!("--max-age={}", sitting.started.timestamp());
    let earlier = sitting.head.as_ref().map(|head| format!("^{head}"));
    let count = checkout.git(["rev-list", "--count", &since, "HEAD"]);
    count.args(earlier).args(["--"]).text().ok()?.parse().ok()
}

/// Says what was done and to what. File contents and output stay out of the journal.
fn audit(context: &Context, call: &Call, result: &ToolResult) -> Outcome {
    let subject = match &call.tool {
        Tool::Shell { command, .. } => command.clone(),
        Tool::Read { path } => text::path(path),
        Tool::Files(_) => text::list(call.tool.changed_paths().map(text::path), 20),
        Tool::Agent { kind, .. } => kind.clone(),
        Tool::Skill { name, arguments } => format!("{name} {arguments}"),
        Tool::RemoveWorktree { .. } | Tool::TaskList { .. } | Tool::Other => String::new(),
    };
    let status = match result.status {
        Status::Succeeded | Status::Excused => "succeeded",
        Status::Failed => "failed",
        Status::Running => "started",
        Status::Unreported => "ran",
    };
    let words = format!("{} {status}: {subject}", call.name);
    let words = words.strip_suffix(": ").unwrap_or(&words);
    Outcome::silent()
        .record(Deed::ToolCall, words)
        .details(&Audited {
            tool: call.name.clone(),
            call: call.id.clone(),
            status: status.to_owned(),
            agent: context.event.agent.as_ref().map(|agent| agent.kind.clone()),
            milliseconds: result.duration.map(|time| time.as_millis() as u64),
            input: matches!(call.tool, Tool::Other).then(|| call.input.clone()),
        })
}
