use checkrein_base::text;
use checkrein_runtime::state::Folder;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Outcome, Result, SessionSource, What};
use chrono::{DateTime, TimeDelta, Utc};

use crate::sweep::{self, Fate};

const LAST_REPORT: Record<(String, DateTime<Utc>)> = Record::new("worktree-sweep-report");
const MOST_LINES: usize = 8;

pub fn decide(context: &Context) -> Result<Outcome> {
    let is_compaction = matches!(
        context.event.what,
        What::SessionStart(SessionSource::Compaction)
    );
    let is_due = !is_compaction && !context.is_rehearsal();
    let Some(checkout) = context.project.checkout.as_ref().filter(|_| is_due) else {
        return Ok(Outcome::silent());
    };
    let (mut removed, mut kept) = (Vec::new(), Vec::new());
    for finding in sweep::sweep(checkout, &context.project, false)? {
        match finding.fate {
            Fate::Removed => removed.push(finding.to_string()),
            Fate::Reported => kept.push(finding.to_string()),
            Fate::Left => {}
        }
    }
    if !kept.is_empty() && !is_news(&Folder::project(&checkout.common_dir)?, &kept)? {
        kept.clear();
    }
    let mut outcome = Outcome::silent();
    for (deed, lines) in [("removed", &removed), ("kept", &kept)] {
        if lines.is_empty() {
            continue;
        }
        let count = text::count(lines.len(), "abandoned worktree");
        outcome = outcome.tell_user(format!("checkrein {deed} {count}:"));
        for line in lines.iter().take(MOST_LINES) {
            outcome = outcome.tell_user(format!("  {line}"));
        }
    }
    if kept.len() > MOST_LINES {
        outcome = outcome.tell_user("`checkrein sweep --dry-run` lists them all.");
    }
    Ok(match outcome.for_user.clone() {
        Some(words) if !removed.is_empty() => outcome.record(Deed::Swept, words),
        _ => outcome,
    })
}

/// The same report is made once a day.
fn is_news(state: &Folder, report: &[String]) -> Result<bool> {
    let digest = text::digest(report.concat());
    state.update(&LAST_REPORT, |last: &mut (String, DateTime<Utc>)| {
        let is_news = last.0 != digest || Utc::now() - last.1 > TimeDelta::days(1);
        if is_news {
            *last = (digest, Utc::now());
        }
        is_news
    })
}
