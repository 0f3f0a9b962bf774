//! Keeps a secret that a failed call printed from the model, on a host that lets no hook change such a result.
//!
//! The shell has its output masked as it ends. Where that does not happen, the turn ends before the
//! model is sent the result.

use std::path::Path;

use checkrein_git::Project;
use checkrein_hosts::claude_code::shell;
use checkrein_hosts::transcript;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result, settings};

use crate::SECRET_GUARD;

/// Has the session's shells call [`mask`] after a command fails.
pub(crate) fn prepare_shell(context: &Context) -> Result<()> {
    shell::run_after_failures(&own_command(context, "mask-output")?)
}

/// The shell's words for a hidden `checkrein` command about this project.
pub(crate) fn own_command(context: &Context, name: &str) -> Result<String> {
    let program = std::env::current_exe()?.with_file_name("checkrein");
    let words = [&program, Path::new(name), context.project.root()].map(shell::quote);
    Ok(words.into_iter().collect::<Result<Vec<_>>>()?.join(" "))
}

/// Masks what the calling shell has printed so far.
pub fn mask(root: &Path) -> Result<()> {
    let mut project = Project::locate(&[root.to_owned()]);
    let Some(file) = shell::output_file() else {
        return Ok(());
    };
    // The command may have deleted the folder that it ran in.
    project.dir = std::env::current_dir().unwrap_or(project.dir);
    let output = fs_err::read(&file)?;
    let output = String::from_utf8_lossy(&output);
    let masked = checkrein_masking::mask(&project, &output)?;
    if masked != output {
        // In place, because the host holds the file open.
        fs_err::write(&file, masked)?;
    }
    Ok(())
}

/// The name of the secret that is about to reach this agent's model.
fn unmasked(context: &Context) -> Record<String> {
    context.agents_record("unmasked")
}

pub(crate) fn note_unmasked(context: &Context, name: &str) -> Result<()> {
    context
        .session()?
        .write(&unmasked(context), &name.to_owned())
}

/// For a host whose turn no hook can end at a failed call.
pub(crate) fn quit(name: &str) -> Outcome {
    let reason = format!(
        "checkrein closed the session, because a call that failed printed the value of {name}, and that could not \
         be masked. The model has not read it, but this session still has it. Start a new one."
    );
    Outcome {
        quit: Some(reason.clone()),
        ..Outcome::silent().record(Deed::Halted, reason)
    }
}

/// The last moment to act on an error that the host has shown to no hook.
pub(crate) fn before_request(context: &Context) -> Result<Outcome> {
    Ok(match unsent_secret(context)? {
        None => Outcome::silent(),
        Some(name) if context.can(Effect::Quit) => quit(&name),
        Some(name) => leaked(&name, "the error of an MCP tool"),
    })
}

/// A session that was closed over such an error still has it.
pub(crate) fn before_prompt(context: &Context) -> Result<Option<Outcome>> {
    Ok(unsent_secret(context)?.map(|name| {
        let reason = format!(
            "checkrein: an MCP tool's error in this session has the value of {name}, and a prompt would send it to the model. Start a new session."
        );
        Outcome::refuse(&reason).record(Deed::Halted, reason)
    }))
}

fn unsent_secret(context: &Context) -> Result<Option<String>> {
    let transcript = context.event.transcript.as_deref();
    secret_among(
        context,
        &transcript.map_or(Vec::new(), transcript::unheard_errors),
    )
}

/// The name of a secret of the person's in any of `texts`.
pub(crate) fn secret_among(context: &Context, texts: &[String]) -> Result<Option<String>> {
    if texts.is_empty() || settings::load(&SECRET_GUARD, &context.project).enabled == Some(false) {
        return Ok(None);
    }
    checkrein_masking::with_known(&context.project, |known| {
        let name = texts.iter().find_map(|text| known.name_in(text));
        name.map(str::to_owned)
    })
}

pub(crate) fn leaked(name: &str, place: &str) -> Outcome {
    let news =
        format!("The model may have read the value of {name} in {place}. Replace that secret");
    let outcome = Outcome::silent().tell_user(format!("checkrein: {news}"));
    outcome.record(Deed::Leaked, news)
}

/// Only a transcript would show the error of this call.
pub(crate) fn note_if_unseen(context: &Context) {
    if context.event.transcript.is_none() && context.host_honours(Effect::Quit) {
        context.notify_once(
            "this session keeps no transcript, so a secret in an MCP tool's error would reach the model.".to_owned(),
        );
    }
}

/// Why the turn must end before the model's next request, if it must. It says so once.
pub(crate) fn take_reason_to_end(context: &Context) -> Result<Option<String>> {
    let (session, record) = (context.session()?, unmasked(context));
    let name = session.read(&record)?;
    if name.is_empty() {
        return Ok(None);
    }
    session.remove(&record)?;
    Ok(Some(format!(
        "checkrein ended the turn, because a call that failed printed the value of {name}, and that could not \
         be masked. The model has not read it, but will at the next prompt. To keep it from the model, rewind \
         the conversation or start a new one."
    )))
}
