//! Command lines as a person would type them.

use std::process::Command;

/// A command line for bash, which is what an agent's own commands get.
pub fn shell(line: &str) -> Command {
    let (program, option) = match which::which("bash") {
        Ok(bash) => (bash, "-c"),
        Err(_) if cfg!(windows) => ("cmd".into(), "/C"),
        Err(_) => ("sh".into(), "-c"),
    };
    let mut command = Command::new(program);
    command.args([option, line]);
    command
}

/// `word` as a shell would need it typed.
pub fn quote(word: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_./=:,@+".contains(character);
    match shlex::Quoter::new().allow_nul(true).quote(word) {
        Ok(quoted) if word.is_empty() || !word.chars().all(is_plain) => quoted.into_owned(),
        _ => word.to_owned(),
    }
}
