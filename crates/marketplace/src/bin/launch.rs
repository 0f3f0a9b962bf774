//! The launcher of a Windows release, which comes built: `launch NAME [ARGUMENT...]`.

use std::env;
use std::io::{self, ErrorKind};
use std::process::{Command, ExitCode};

fn main() -> io::Result<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    let name = arguments.next().ok_or(ErrorKind::InvalidInput)?;
    let (name, arguments) = match name == "prepare" {
        true => ("checkrein".into(), vec![name]),
        false => (name, arguments.collect()),
    };
    let own = env::current_exe()?;
    let plugin = own.ancestors().nth(2).ok_or(ErrorKind::NotFound)?;
    let folder = plugin.join("libexec").join(env!("CARGO_PKG_VERSION"));
    let status = Command::new(folder.join(name)).args(arguments).status()?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}
