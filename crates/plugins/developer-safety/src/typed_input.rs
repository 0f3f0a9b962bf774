//! On a host where no hook sees what the agent types into a running command, an open shell would be
//! a way past the guard and the halt.

use checkrein_shell::{Channel, Context, Invocation};

const INTERPRETERS: &[&str] = &[
    "sh", "bash", "dash", "zsh", "ksh", "fish", "pwsh", "powershell", "python", "python3",
    "ipython", "node", "irb",
];
/// With no other argument, each of those programs waits for typed commands.
const SESSION_OPTIONS: &[&str] = &[
    "-", "-i", "-l", "-il", "-li", "-s", "-q", "-u", "--login", "--norc", "--noprofile", "-NoLogo",
    "-NoProfile",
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
    INTERPRETERS.contains(&run.program().as_str())
        && run.input_from == Channel::Inherited
        && run.input.is_none()
        && run
            .arguments()
            .iter()
            .all(|word| SESSION_OPTIONS.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_interpreter_that_waits_for_input_is_refused() {
        let is_refused = |line| refusal(line, &Context::new("/project", "/home")).is_some();
        for line in ["sh", "cd src && /bin/bash -il", "env A=1 python3 -q"] {
            assert!(is_refused(line), "{line}");
        }
        for line in [
            "bash --version", "sh build.sh", "bash -lc 'ls'", "python3 - <<E\nprint(1)\nE",
            "echo ls | sh", "node < a.js", "which bash",
        ] {
            assert!(!is_refused(line), "{line}");
        }
    }
}
