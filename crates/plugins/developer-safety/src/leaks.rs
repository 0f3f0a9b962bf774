//! What is remembered about a subagent with its own worktree, to tell later what it did to the main checkout.
//!
//! The person and other agents work in the main checkout at the same time. So a change is laid at the subagent's door
//! only if it happened while one of the subagent's own calls was running.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use checkrein_base::{os, text};
use checkrein_git::Checkout;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Call, Context, Effect};
use checkrein_snapshots::Contents;
use serde::{Deserialize, Serialize};

/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Duration = Duration::from_millis(20);
/// How late the hook may be to hear of a call's end.
const REPORT_SLACK: Duration = Duration::from_millis(500);
const UNTOLD: Record<Vec<String>> = Record::new("leak-reports");

#[derive(Serialize, Deserialize)]
struct Watch {
    main: PathBuf,
    contents: Contents,
    head: String,
    calls: BTreeMap<String, Span>,
}

#[derive(Serialize, Deserialize)]
struct Span {
    start: SystemTime,
    end: Option<SystemTime>,
}

#[derive(Default)]
pub struct Leak {
    pub main: PathBuf,
    pub files: Vec<PathBuf>,
    /// From and to.
    pub head: Option<(String, String)>,
}

fn record(context: &Context) -> Option<Record<Option<Watch>>> {
    let agent = text::digest(&context.event.agent.as_ref()?.id);
    Some(Record::named(format!("leak-watch-{agent}")))
}

fn head(main: &Path) -> String {
    let checkout = Checkout::discover(main);
    let commit = checkout
        .as_ref()
        .and_then(Checkout::head)
        .map(|id| format!("{id:.8}"));
    let branch = checkout.as_ref().and_then(Checkout::branch);
    format!(
        "{} at {}",
        branch.as_deref().unwrap_or("no branch"),
        commit.as_deref().unwrap_or("no commit")
    )
}

/// Notes the main checkout as it is, if this subagent works in a linked worktree.
pub fn begin(context: &Context) -> Result<()> {
    let main = context
        .project
        .checkout
        .as_ref()
        .and_then(Checkout::main_root);
    let (Some(record), Some(main)) = (record(context), main) else {
        return Ok(());
    };
    let watch = Watch {
        main: main.to_owned(),
        contents: Contents::of(main)?,
        head: head(main),
        calls: BTreeMap::new(),
    };
    context.session()?.write(&record, &Some(watch))
}

fn update(context: &Context, edit: impl FnOnce(&mut Watch)) -> Result<()> {
    let Some(record) = record(context) else {
        return Ok(());
    };
    let session = context.session()?;
    if session.has(&record) {
        session.update(&record, |watch: &mut Option<Watch>| {
            watch.as_mut().map(edit)
        })?;
    }
    Ok(())
}

/// `command-guard` calls this, since it runs before every such call anyway.
pub fn call_starts(context: &Context, call: &Call) -> Result<()> {
    let span = Span {
        start: SystemTime::now(),
        end: None,
    };
    update(context, |watch| {
        watch.calls.insert(call.id.clone(), span);
    })
}

pub fn call_ends(
    context: &Context,
    call: &Call,
    took: Duration,
    still_running: bool,
) -> Result<()> {
    let now = SystemTime::now();
    update(context, |watch| {
        let start = now
            .checked_sub(took + REPORT_SLACK)
            .unwrap_or(SystemTime::UNIX_EPOCH);
        watch
            .calls
            .entry(call.id.clone())
            .or_insert(Span { start, end: None })
            .end = (!still_running).then_some(now);
    })
}

/// At a subagent's end only the subagent could be told, so the report waits for the agent that started it.
pub fn hold_for_parent(context: &Context, report: &str) -> Result<()> {
    context
        .session()?
        .update(&UNTOLD, |untold: &mut Vec<String>| {
            untold.push(report.to_owned())
        })
}

/// The waiting reports, once, if this is the main agent and the host can act on `effect`.
pub fn take_for_parent(context: &Context, effect: Effect) -> Result<Option<String>> {
    let session = context.session()?;
    if context.event.agent.is_some() || !session.has(&UNTOLD) || !context.can(effect) {
        return Ok(None);
    }
    let untold: Vec<String> = session.update(&UNTOLD, std::mem::take)?;
    let advice = "Look at these changes and tell the user. Do not revert them unasked: someone else may have made them at the same moment.";
    Ok((!untold.is_empty()).then(|| format!("{} {advice}", untold.join("\n"))))
}

/// Ends the watch on this subagent, and on no other.
pub fn end(context: &Context) -> Result<Option<Leak>> {
    let (session, Some(record)) = (context.session()?, record(context)) else {
        return Ok(None);
    };
    let Some(watch) = session.read(&record)? else {
        return Ok(None);
    };
    session.remove(&record)?;

    let is_its_doing = |path: &Path| {
        // A file that is gone has left its mark on the folder.
        let changed = path
            .ancestors()
            .find_map(|above| os::changed_at(&above.symlink_metadata().ok()?));
        changed.is_none_or(|time| {
            watch.calls.values().any(|span| {
                span.start <= time + CLOCK_SLACK && span.end.is_none_or(|end| time <= end)
            })
        })
    };
    let mut files = Contents::of(&watch.main)?.changed_since(&watch.contents, &watch.main)?;
    // Worktrees, this one too, may lie inside the main checkout.
    files.retain(|file| {
        is_its_doing(file)
            && Checkout::discover(file).is_none_or(|checkout| !checkout.is_linked_worktree())
    });
    let now = head(&watch.main);
    let head = (now != watch.head && is_its_doing(&watch.main.join(".git/logs/HEAD")))
        .then(|| (watch.head.clone(), now));
    Ok((!files.is_empty() || head.is_some()).then_some(Leak {
        main: watch.main,
        files,
        head,
    }))
}
