//! Git's commands that a line runs under another name: those in an alias of git's, or in a small program.

use std::path::Path;

use checkrein_git::Checkout;
use checkrein_shell::{Context, Invocation, Script};

use super::SecretJudge;
use crate::effects::git::{alias_as_line, may_be_an_alias};

impl SecretJudge<'_> {
    /// `words` are git's arguments from its command on, and `settings` those that it is given with `-c`.
    pub(super) fn git_alias(&mut self, directory: &Path, settings: &[&str], words: &[String]) {
        let Some((name, arguments)) = words.split_first() else {
            return;
        };
        if !may_be_an_alias(name) || self.progress.aliases.contains(name) {
            return;
        }
        let key = format!("alias.{name}");
        let given =
            |setting: &&str| Some(setting.strip_prefix(&key)?.strip_prefix('=')?.to_owned());
        let stored = || Checkout::discover(directory)?.setting(&key);
        let Some(expansion) = settings.iter().find_map(given).or_else(stored) else {
            return;
        };
        self.progress.aliases.push(name.clone());
        for call in self.read_in(directory, &alias_as_line(&expansion, arguments)) {
            self.invocation(&call);
        }
        self.progress.aliases.pop();
    }

    /// For a `line` that the code of `program` has a shell run.
    pub(super) fn git_in_program(&mut self, program: &Invocation, line: &str) {
        let Some(directory) = program
            .directory
            .as_deref()
            .filter(|_| line.contains("git"))
        else {
            return;
        };
        for mut call in self.read_in(directory, line) {
            if call.program() == "git" {
                call.script = Some(Script {
                    path: directory.to_owned(),
                    fresh: false,
                });
                self.git(&call);
            }
        }
    }

    fn read_in(&self, directory: &Path, line: &str) -> Vec<Invocation> {
        let context = Context {
            directory: directory.to_owned(),
            ..self.situation.shell.clone()
        };
        checkrein_shell::read(line, &context).invocations
    }
}
