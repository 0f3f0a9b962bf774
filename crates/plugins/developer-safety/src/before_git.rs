//! A line may commit what one of its programs has only just written, which no hook could read beforehand.
//!
//! Where the shell can be prepared, it has git's work checked again at that moment. Elsewhere the agent is
//! told to split the line.

use std::path::Path;

use checkrein_git::{Checkout, Project};
use checkrein_guard::secrets::{SecretJudge, Unread};
use checkrein_guard::{Judgement, Language};
use checkrein_hosts::claude_code::shell;
use checkrein_masking::{SecretSettings, deeper_files};
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Call, Context, Deed, Effect, Outcome, Result, ToolKind, settings};
use checkrein_shell::Options;

use crate::{SECRET_GUARD, failed_output, guard_situation};

pub use checkrein_hosts::claude_code::shell::STOPS_GIT;

/// While this exists, the session's shells do not call [`check`]. It names the agent whose call may have the person's yes.
const PAUSE: Record<String> = Record::new("git-unchecked");

pub(crate) fn prepare_shell(context: &Context) -> Result<()> {
    let check = failed_output::own_command(context, "check-git")?;
    let folder = Folder::user()?.child("git-check");
    shell::run_before_git(&check, &context.session()?.file(&PAUSE), folder.path())
}

pub(crate) fn end_pause(context: &Context) -> Result<()> {
    context.session()?.remove(&PAUSE)
}

/// A call with findings runs only with the person's yes, which must then hold.
fn pause_for(context: &Context, judgement: &Judgement) -> Result<()> {
    let session = context.session()?;
    let agent = context.event.agent.as_ref().map_or("", |agent| &agent.id);
    if !judgement.findings.is_empty() {
        session.write(&PAUSE, &agent.to_owned())
    } else if session.has(&PAUSE) && session.read(&PAUSE)? == agent {
        session.remove(&PAUSE)
    } else {
        Ok(())
    }
}

pub(crate) fn can_check(context: &Context, call: &Call) -> bool {
    let is_bash = |(_, language): (_, Language)| language != Language::PowerShell;
    cfg!(unix)
        && context.host_honours(Effect::PrepareShell)
        && call.shell_lines().into_iter().all(is_bash)
}

/// A refusal, if the call needs a second check that cannot be had.
pub(crate) fn before_call(
    context: &Context,
    call: &Call,
    unread: Unread,
    judgement: &Judgement,
) -> Option<Outcome> {
    let can_check = can_check(context, call);
    if can_check
        && call.tool.kind() == ToolKind::Shell
        && !context.is_rehearsal()
        && let Err(error) = pause_for(context, judgement)
    {
        context.notify_once(format!(
            "git may be checked wrongly in the middle of a line: {error:#}"
        ));
    }
    if !judgement.findings.is_empty() {
        return None;
    }
    // A session that began before the plugin was installed has no prepared shell, and a push cannot be taken back.
    let (file, verb) = match (unread.pushed, unread.committed) {
        (Some(file), _) if can_check => (file, "push"),
        (_, Some(file)) if !can_check => (file, "commit"),
        _ if unread.pushes_unchecked => ("the commit".into(), "push"),
        _ => return None,
    };
    let reason = format!(
        "checkrein cannot search {file} for secrets before this line has written it. \
         Run the line up to the {verb}, and then {verb} in a call of its own."
    );
    // The agent can put that right by itself, so it is no matter for the person.
    Some(Outcome::refuse(&reason).record(Deed::ToldModel, reason))
}

/// Why git must not run with these `arguments` in the current directory, if it must not.
pub fn check(root: &Path, arguments: &[String]) -> Result<Option<String>> {
    let mut project = Project::locate(&[root.to_owned()]);
    project.dir = std::env::current_dir()?;
    let (global, words) = Options::leading(arguments, &["-C", "-c"]);
    let place = project.dir.join(global.value(&["-C"]).unwrap_or("."));
    if !Checkout::discover(&place).is_some_and(|checkout| counts(&checkout, &project, words)) {
        return Ok(None);
    }
    let settings: SecretSettings = settings::load(&SECRET_GUARD, &project).parse()?;
    let (files, situation) = (
        settings.files(project.root()),
        guard_situation::of(&project)?,
    );
    let deeper_files = || deeper_files(&files, &project);
    let mut judge = SecretJudge::new(&situation, &files, &deeper_files);
    let words = shlex::try_join(arguments.iter().map(String::as_str))?;
    judge.line(&format!("git {words}"), Language::Bash);
    let findings = judge.finish().findings;
    Ok(findings.first().map(|finding| {
        format!("checkrein stopped git. What came before it in this line has run.\n{finding} If it is no secret, the user can list the file under `notSecret`.")
    }))
}

/// Tests make repositories of their own, with samples in them. So in another one, only what leaves this machine counts.
fn counts(checkout: &Checkout, project: &Project, words: &[String]) -> bool {
    let own = project.checkout.as_ref();
    if own.is_some_and(|own| own.common_dir == checkout.common_dir) {
        return true;
    }
    let Some(("push", arguments)) = words
        .split_first()
        .map(|(verb, rest)| (verb.as_str(), rest))
    else {
        return false;
    };
    let is_elsewhere = |address: &str| address.contains(':') && !address.starts_with("file:");
    let named = Options::parse(arguments, &["-o", "--push-option"]).operands;
    let remotes = checkout.git(["remote", "-v"]).text();
    named.first().is_some_and(|address| is_elsewhere(address))
        || remotes.map_or(true, |list| list.split_whitespace().any(is_elsewhere))
}
