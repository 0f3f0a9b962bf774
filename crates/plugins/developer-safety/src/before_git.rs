//! A line may commit what one of its programs has only just written, which no hook could read beforehand.
//!
//! Where the shell can be prepared, it has git's work checked again at that moment. Elsewhere the agent is
//! told to split the line.

use std::path::{Path, PathBuf};

use checkrein_base::paths::real;
use checkrein_git::Project;
use checkrein_guard::secrets::{SecretJudge, Start, Unread};
use checkrein_guard::{Judgement, Language};
use checkrein_hosts::claude_code::shell;
use checkrein_masking::{SecretSettings, deeper_files};
use checkrein_runtime::state::Folder;
use checkrein_runtime::{Call, Context, Deed, Effect, Outcome, Result, settings};
use checkrein_shell::Options;

use crate::{SECRET_GUARD, failed_output, guard_situation};

pub use checkrein_hosts::claude_code::shell::STOPS_GIT;

/// While this file exists, the session's shells call [`check`].
fn switch(context: &Context) -> Result<PathBuf> {
    Ok(context.session()?.path().join("check-git"))
}

pub(crate) fn prepare_shell(context: &Context) -> Result<()> {
    let check = failed_output::own_command(context, "check-git")?;
    shell::run_before_git(
        &check,
        &switch(context)?,
        Folder::user()?.child("git-check").path(),
    )
}

pub(crate) fn switch_off(context: &Context) -> Result<()> {
    let switch = switch(context)?;
    if switch.exists() {
        fs_err::remove_file(switch)?;
    }
    Ok(())
}

/// Prepares the second check if the call needs one. A refusal, if it needs one that cannot be had.
pub(crate) fn before_call(
    context: &Context,
    call: &Call,
    unread: Unread,
    judgement: &Judgement,
) -> Result<Option<Outcome>> {
    if !judgement.findings.is_empty() {
        // Such a call runs only with the person's yes, which must then hold.
        return switch_off(context).map(|()| None);
    }
    let is_bash = |(_, language): (_, Language)| language != Language::PowerShell;
    let can_check = cfg!(unix)
        && context.host_honours(Effect::PrepareShell)
        && call.shell_lines().into_iter().all(is_bash);
    let needs_a_check =
        || unread.follows_a_program || unread.names.iter().any(|name| may_be_an_alias(name));
    if can_check && needs_a_check() && !context.is_rehearsal() {
        let switched = context.session().and_then(|session| session.create());
        if let Err(error) = switched.and_then(|()| Ok(fs_err::write(switch(context)?, "")?)) {
            context.notify_once(format!(
                "what a line writes and commits is checked only afterwards: {error:#}"
            ));
        }
    }
    // A session that began before the plugin was installed has no prepared shell, and a push cannot be taken back.
    let (file, verb) = match (unread.pushed, unread.committed, unread.late_push) {
        (Some(file), ..) if can_check => (file, "push"),
        (_, Some(file), _) if !can_check => (file, "commit"),
        (.., Some(start)) if !can_check || start == Start::Indirectly => {
            ("the commit".into(), "push")
        }
        _ => return Ok(None),
    };
    let reason = format!(
        "checkrein cannot search {file} for secrets before this line has written it. \
         Run the line up to the {verb}, and then {verb} in a call of its own."
    );
    // The agent can put that right by itself, so it is no matter for the person.
    Ok(Some(
        Outcome::refuse(&reason).record(Deed::ToldModel, reason),
    ))
}

/// The person's profile may make `gcam` or `ship` run git, which the guard cannot read.
fn may_be_an_alias(name: &str) -> bool {
    !checkrein_shell::is_builtin(name) && which::which(name).is_err()
}

/// Why git must not run with these `arguments` in the current directory, if it must not.
pub fn check(root: &Path, arguments: &[String]) -> Result<Option<String>> {
    let mut project = Project::locate(&[root.to_owned()]);
    project.dir = std::env::current_dir()?;
    // Tests make repositories of their own, with samples in them.
    let (global, _) = Options::leading(arguments, &["-C", "-c"]);
    let place = real(&project.dir.join(global.value(&["-C"]).unwrap_or(".")));
    if place.starts_with(real(&std::env::temp_dir())) && !place.starts_with(root) {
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
        format!("checkrein stopped git. What came before it in this line has run.\n{finding}")
    }))
}
