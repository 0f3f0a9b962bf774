//! The launcher of a Windows release, which comes built: `launch NAME [ARGUMENT...]`.

use std::env;
use std::io::{self, ErrorKind};
use std::process::{Command, ExitCode};

fn main() -> io::Result<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    // Some hosts take any failure for a refusal of the agent's call.
    let Some(name) = arguments.next() else {
        return Ok(ExitCode::SUCCESS);
    };
    let (name, arguments) = if name == "prepare" {
        ("checkrein".into(), vec![name])
    } else {
        (name, arguments.collect())
    };
    let own = env::current_exe()?;
    let plugin = own.ancestors().nth(2).ok_or(ErrorKind::NotFound)?;
    let script = std::fs::read_to_string(plugin.join("scripts/launch"))?;
    let build = script.lines().find_map(|line| line.strip_prefix("build="));
    let folder = plugin
        .join("libexec")
        .join(build.ok_or(ErrorKind::NotFound)?);
    let status = Command::new(folder.join(name)).args(arguments).status()?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}
