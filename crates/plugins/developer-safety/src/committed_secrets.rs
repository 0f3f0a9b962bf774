//! Finds a secret that a call has committed, which could not be seen before it ran.

use std::time::{Duration, SystemTime};

use checkrein_git::Checkout;
use checkrein_guard::Judgement;
use checkrein_guard::secrets::{Files, SecretJudge};
use checkrein_masking::deeper_files;
use checkrein_runtime::{Call, Context, Deed, Outcome, Result, ToolKind, ToolResult};

use crate::guard_situation;

/// For a host that does not say how long a call took.
const LONGEST_CALL: Duration = Duration::from_secs(600);

/// A call with findings runs only with the person's yes, so they need no second word on it.
pub fn note_asked(context: &Context, call: &Call, judgement: &Judgement) -> Result<()> {
    if !judgement.findings.is_empty() {
        context.session()?.first_time(&asked(call))?;
    }
    Ok(())
}

pub fn after_call(context: &Context, call: &Call, result: &ToolResult, files: &Files) -> Outcome {
    match new_leak(context, call, result, files) {
        Ok(None) => Outcome::silent(),
        Ok(Some(leak)) => {
            let news = format!("A secret is in a new commit ({leak})");
            Outcome::silent()
                .tell_model(format!(
                    "checkrein: {news}. If you made it and have not pushed it, take the secret out of the commit \
                     (`git reset HEAD~` takes back the last one and keeps the files). Either way, tell the user, who must replace a secret that was pushed."
                ))
                .tell_user(format!("checkrein: {news}"))
                .record(Deed::Leaked, news)
        }
        // The result must still be masked.
        Err(error) => {
            context.notify_once(format!(
                "new commits could not be searched for secrets: {error:#}"
            ));
            Outcome::silent()
        }
    }
}

fn new_leak(
    context: &Context,
    call: &Call,
    result: &ToolResult,
    files: &Files,
) -> Result<Option<String>> {
    let checkout = Checkout::of_project(&context.project.dir);
    let Some(checkout) = checkout.filter(|_| call.tool.kind() != ToolKind::Read) else {
        return Ok(None);
    };
    let start = SystemTime::now() - context.elapsed() - result.duration.unwrap_or(LONGEST_CALL);
    // File times are coarse, and a commit's is in whole seconds.
    let start = start - Duration::from_secs(1);
    let moved = checkout.git_dir.join("logs/HEAD").metadata();
    if moved
        .and_then(|log| log.modified())
        .is_ok_and(|time| time < start)
    {
        return Ok(None);
    }
    let situation = guard_situation::of(&context.project)?;
    let deeper_files = || deeper_files(files, &context.project);
    let judge = SecretJudge::new(&situation, files, &deeper_files);
    let Some(leak) = judge.in_new_commits(checkout, start)? else {
        return Ok(None);
    };
    let session = context.session()?;
    let is_news =
        session.first_time(&format!("committed {leak}"))? && session.first_time(&asked(call))?;
    Ok(is_news.then_some(leak))
}

fn asked(call: &Call) -> String {
    format!("asked about {}", call.id)
}
