//! On a host where no hook sees what the agent types into a running command, an open shell would be
//! a way past the guard and the halt.

use checkrein_base::globs;
use checkrein_shell::{Channel, Context, Invocation};

const INTERPRETERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "ksh", "fish", "pwsh", "powershell", "cmd", "su", "tmux",
    "screen", "python", "python3", "python3.*", "ipython", "node", "deno", "irb", "ruby", "perl",
    "php", "redis-cli",
];
/// With no other argument, each of those programs waits for typed commands.
const SESSION_OPTIONS: &[&str] = &[
    "-", "-a", "-i", "-l", "-il", "-li", "-s", "-q", "-u", "-x", "--login", "--norc",
    "--noprofile", "-NoLogo", "-NoProfile",
];
/// The options with which a database's client only connects.
const CONNECTING: &[&str] = &[
    "-h", "-p", "-P", "-u", "-U", "-d", "-D", "--host*", "--port*", "--user*", "--dbname*",
];

/// Why `line` is refused, if it would leave an interpreter waiting for the agent's input.
pub fn refusal(line: &str, start: &Context) -> Option<String> {
    let reading = checkrein_shell::read(line, start);
    let program = reading
        .invocations
        .iter()
        .find(|run| awaits_input(run))?
        .program();
    Some(format!(
        "checkrein refused this call. It opens an interactive {program}, and no hook could check or halt what \
         you then type. Run each command as a call of its own, or pass {program} a script."
    ))
}

fn awaits_input(run: &Invocation) -> bool {
    if run.input_from != Channel::Inherited || run.input.is_some() {
        return false;
    }
    let arguments = run.arguments();
    let only = |allowed: &[&str]| arguments.iter().all(|word| globs::any(allowed, word));
    let mut options = arguments.iter().filter(|word| word.starts_with('-'));
    match run.program().as_str() {
        "sudo" => !arguments.is_empty() && only(&["-i", "-s"]),
        // The one operand is a machine or a database, and a second would be the command.
        "ssh" | "sqlite3" | "duckdb" | "mongosh" => arguments.len() == 1 && options.count() == 0,
        "psql" | "mysql" | "mariadb" => options.all(|option| globs::any(CONNECTING, option)),
        program => globs::any(INTERPRETERS, program) && only(SESSION_OPTIONS),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_interpreter_that_waits_for_input_is_refused() {
        let is_refused = |line| refusal(line, &Context::new("/project", "/home")).is_some();
        for line in [
            "sh",
            "cd src && /bin/bash -il",
            "env A=1 python3 -q",
            "python3.13",
            "sudo -i",
            "ssh box",
            "sqlite3 app.db",
            "psql -h localhost -U app shop",
        ] {
            assert!(is_refused(line), "{line}");
        }
        for line in [
            "bash --version", "sh build.sh", "bash -lc 'ls'", "python3 - <<E\nprint(1)\nE",
            "echo ls | sh", "node < a.js", "which bash", "sudo -l", "ssh box uptime", "ssh -V",
            "sqlite3 app.db .tables", "psql -tAc 'select 1'", "mysql shop < dump.sql",
            "php -l a.php",
        ] {
            assert!(!is_refused(line), "{line}");
        }
    }
}
