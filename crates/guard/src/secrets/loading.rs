//! Loading a secret file into a shell, which shows it if that shell prints what it reads or runs.

use checkrein_shell::{Channel, Invocation, Options, listed};

use super::SecretJudge;
use crate::rules;

const SHELLS: &[&str] = &["bash", "sh", "zsh", "dash", "ksh"];

impl SecretJudge<'_> {
    pub(super) fn note_loading(&mut self, call: &Invocation) {
        let is_new_process = |outer: &&String| !listed(&["source", "eval"], outer);
        let depth = call.via.iter().filter(is_new_process).count();
        self.tracing_shells.retain(|shell| *shell <= depth);
        let arguments = call.arguments();
        match call.program().as_str() {
            "set" => match tracing(arguments) {
                Some(true) => self.tracing_shells.push(depth),
                Some(false) => self.tracing_shells.retain(|shell| *shell != depth),
                None => {}
            },
            shell if listed(SHELLS, shell) && tracing(arguments) == Some(true) => {
                self.tracing_shells.push(depth + 1);
                if let Some(script) = script_of(call)
                    && self.files.is_secret(&self.path(call, script))
                {
                    self.report_traced(script);
                }
            }
            "source" | "." => {
                let file = arguments.first().map_or("", String::as_str);
                if self.files.is_secret(&self.path(call, file)) {
                    self.has_loaded = true;
                    if self.tracing_shells.contains(&depth) {
                        self.report_traced(file);
                    }
                }
            }
            "export" | "env" | "eval" => self.has_loaded |= self.is_given_secret(call),
            _ => {
                let loads =
                    |word: &String| word.contains("dotenv") || word.starts_with("--env-file");
                self.has_loaded |= call.words.iter().any(loads);
            }
        }
    }

    /// As in `export $(cat .env)`.
    fn is_given_secret(&self, call: &Invocation) -> bool {
        let values = call.environment.iter().map(|(_, value)| value);
        let is_secret = |text: &String| {
            self.captured_in(text).any(|origin| !origin.may_be_shown())
                || self.known().find(text).is_some()
        };
        !self.captured.is_empty() && call.words.iter().chain(values).any(is_secret)
    }

    fn report_traced(&mut self, file: &str) {
        self.report(
            &rules::SHOW_SECRET,
            &format!("{file}, as the shell is tracing"),
        );
    }
}

/// Whether the options of a shell or of `set` turn tracing on or off, if they do either.
fn tracing(arguments: &[String]) -> Option<bool> {
    let (mut is_on, mut words) = (None, arguments.iter());
    while let Some(option) = words
        .next()
        .filter(|word| word.starts_with(['-', '+']) && *word != "--")
    {
        let (letters, name) = match option.strip_prefix("--") {
            Some(name) => ("", name),
            None if option.ends_with('o') => {
                (option.as_str(), words.next().map_or("", String::as_str))
            }
            None => (option.as_str(), ""),
        };
        if letters.contains(['x', 'v']) || listed(&["xtrace", "verbose"], name) {
            is_on = Some(option.starts_with('-'));
        }
    }
    is_on
}

/// The file whose commands a shell runs.
fn script_of(call: &Invocation) -> Option<&str> {
    let (options, rest) = Options::leading(call.arguments(), &["-o", "-O"]);
    match (rest.first(), &call.input_from) {
        _ if options.has(&["-c"]) => None,
        (Some(file), _) | (None, Channel::File(file)) => Some(file),
        _ => None,
    }
}
