use std::path::Path;

use checkrein_base::paths::real;
use checkrein_base::text;
use checkrein_base::text::excerpt;
use checkrein_plans::Plan;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Outcome, Result, SessionSource, What, away};
use chrono::{DateTime, TimeDelta, Utc};

use crate::hand_off::HandOff;
use crate::standing;

const MOST_PLANS: usize = 3;
const PROGRESS_LINES: usize = 3;
const LINE_LIMIT: usize = 240;
const PROGRESS_BYTES: u64 = 8 << 20;

const LAST_SEEN: Record<DateTime<Utc>> = Record::new("harness-context-seen");
/// On a host that does not announce a resume, a pause this long is taken for one.
const PAUSE: TimeDelta = TimeDelta::hours(1);
const SEEN_PRECISION: TimeDelta = TimeDelta::minutes(5);

pub fn decide(context: &Context) -> Result<Outcome> {
    let source = match context.event.what {
        What::SessionStart(source) => source,
        _ if is_back_from_a_pause(context)? => SessionSource::Resume,
        _ => return Ok(Outcome::silent()),
    };
    let mut lines = plans(context);
    for part in [changes(context), hand_off(context, source)] {
        match part {
            Ok(line) => lines.extend(line),
            Err(error) => context.notify_once(format!("harness-context: {error:#}")),
        }
    }
    if lines.is_empty() {
        return Ok(Outcome::silent());
    }
    // Without this, the worst is that the model is told twice.
    let _ = context
        .session()
        .and_then(|session| session.write(&LAST_SEEN, &Utc::now()));
    Ok(Outcome::silent().tell_model(lines.join("\n")))
}

fn is_back_from_a_pause(context: &Context) -> Result<bool> {
    let session = context.session()?;
    let pause = Utc::now() - session.read(&LAST_SEEN)?;
    if pause > SEEN_PRECISION {
        session.write(&LAST_SEEN, &Utc::now())?;
    }
    Ok(pause > PAUSE)
}

fn plans(context: &Context) -> Vec<String> {
    let plans = checkrein_plans::by_relevance(&context.project);
    let mut lines = Vec::new();
    for (file, plan) in plans.iter().take(MOST_PLANS) {
        let state = match plan {
            Ok(plan) => state_of(plan),
            Err(error) => {
                context.notify_once(format!("harness-context: {error:#}"));
                String::new()
            }
        };
        lines.push(format!("Plan: {}{state}", text::path(&file.path)));
        lines.extend(file.progress().map(|file| progress(&file)));
    }
    let others = plans.iter().skip(MOST_PLANS);
    let others = others.filter_map(|(file, _)| Some(text::path(file.path.file_name()?.as_ref())));
    if plans.len() > MOST_PLANS {
        lines.push(format!("Other plans: {}", text::list(others, 10)));
    }
    let paired: Vec<_> = plans
        .iter()
        .filter_map(|(file, _)| file.progress())
        .collect();
    let alone = checkrein_plans::progress_files(&context.project).into_iter();
    let alone = alone.filter(|file| !paired.contains(file));
    lines.extend(alone.take(MOST_PLANS).map(|file| progress(&file)));
    if !lines.is_empty() {
        let first = if plans.is_empty() {
            "progress file"
        } else {
            "plan"
        };
        lines.push(format!(
            "Read the {first} first, before you start work or say where it stands."
        ));
    }
    lines
}

fn state_of(plan: &Plan) -> String {
    let mut state = match plan.total() {
        0 => String::new(),
        total => format!(" ({} of {} done)", plan.done(), text::count(total, "task")),
    };
    if let Some(task) = plan.next_open().filter(|_| !plan.is_finished()) {
        state += &format!("\nNext open task: {}", excerpt(&task.name(), LINE_LIMIT));
    }
    state
}

fn progress(file: &Path) -> String {
    // A clone's link could name any secret of the user's, so only Markdown is quoted.
    let is_markdown = real(file)
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    let content = is_markdown.then(|| text::read(file, PROGRESS_BYTES).ok());
    let content = content.flatten().unwrap_or_default();
    let lines = content
        .rsplit(['\n', '\r'])
        .filter(|line| !line.trim().is_empty());
    let mut last: Vec<_> = lines
        .take(PROGRESS_LINES)
        .map(|line| format!("\n> {}", excerpt(line, LINE_LIMIT)))
        .collect();
    last.reverse();
    let lead = if last.is_empty() { "" } else { ", which ends:" };
    format!("Progress: {}{lead}{}", text::path(file), last.concat())
}

fn changes(context: &Context) -> Result<Option<String>> {
    let Some(checkout) = &context.project.checkout else {
        return Ok(None);
    };
    let changes = standing::uncommitted(checkout)?;
    let untracked = changes.iter().filter(|change| change.file.is_new());
    let (total, untracked) = (changes.len(), untracked.count());
    Ok((total > 0).then(|| {
        let (files, changed) = (text::count(total, "file"), total - untracked);
        format!("Uncommitted: {files} ({changed} changed, {untracked} untracked).")
    }))
}

fn hand_off(context: &Context, source: SessionSource) -> Result<Option<String>> {
    let project = &context.project;
    if let Some(own) = HandOff::take_own(project, &context.event.session)? {
        return Ok(Some(own.to_string()));
    }
    // A session that goes on has its own thread of work.
    if matches!(source, SessionSource::Compaction | SessionSource::Resume) {
        return Ok(None);
    }
    // Past a limit this session's prompt is refused, and the hand-off would be lost with it.
    if away::find(project)?.is_some_and(|away| away.reached.is_some()) {
        return Ok(None);
    }
    let caution = "That was an earlier session. Take up its work only if the user wants you to.";
    Ok(HandOff::take_newest(project)?.map(|other| format!("{other}\n{caution}")))
}
