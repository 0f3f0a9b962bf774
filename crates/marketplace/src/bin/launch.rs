//! The launcher on Windows, where a host cannot start the script: `launch NAME [ARGUMENT...]`.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use checkrein_base::{dirs, text};

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let (complaint, code) = match launch(&arguments) {
        Ok(Some(code)) => return code.into(),
        Ok(None) => (
            "crashed or ran out of time, so it refuses this call".into(),
            2,
        ),
        // Some hosts take any failure for a refusal, which would stop all of the agent's work.
        Err(error) => (format!("is OFF: {error:#}"), 0),
    };
    let name = arguments.first().cloned().unwrap_or("hook".into());
    let _ = writeln!(
        std::io::stderr(),
        "checkrein's {} {complaint}. Run `checkrein doctor`.",
        name.display()
    );
    code.into()
}

/// The binary's exit status. `None` if it is a gate that died while it was asked about a call.
fn launch(arguments: &[OsString]) -> Result<Option<u8>> {
    let (name, rest) = arguments
        .split_first()
        .context("the launcher got no arguments")?;
    let (name, rest) = match name.to_str().unwrap_or_default() {
        "prepare" => ("checkrein", arguments),
        name => (name, rest),
    };
    let own = env::current_exe()?;
    let plugin = own
        .ancestors()
        .nth(2)
        .context("the launcher is in no plugin")?;
    let script = text::read(&plugin.join("scripts/launch"), 1 << 20)?;
    let setting = |key| {
        script
            .lines()
            .find_map(|line| line.strip_prefix(key))
            .unwrap_or_default()
    };
    let binary = [plugin.join("libexec")]
        .into_iter()
        .chain(dirs::data())
        .map(|folder| {
            folder
                .join(setting("build="))
                .join(format!("{name}{EXE_SUFFIX}"))
        })
        .find(|binary| binary.is_file())
        .context("its binary is missing")?;
    let status = Command::new(binary).args(rest).status()?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    let is_gate = setting("gates=")
        .split([' ', '\''])
        .any(|gate| gate == name);
    let is_asked = rest
        .get(1)
        .is_some_and(|event| event == "PreToolUse" || event == "PreSkillShellCommand");
    if is_gate && is_asked {
        return Ok(code.filter(|code| *code <= 2));
    }
    Ok(code.or(Some(1)))
}
