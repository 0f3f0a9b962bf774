//! Keeps a secret that a failed call printed from the model, on a host that lets no hook change such a result.
//!
//! The shell has its output masked as it ends. Where that does not happen, the turn ends before the
//! model is sent the result.

use std::path::Path;

use checkrein_git::Project;
use checkrein_hosts::claude_code::shell;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Result};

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
