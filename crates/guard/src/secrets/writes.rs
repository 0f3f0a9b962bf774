//! What may not be written into a file: a secret's value where git would take it, and a mask in its place.

use std::path::Path;

use checkrein_git::Checkout;
use checkrein_shell::{Invocation, Options, hole};

use super::files::read_text;
use super::known::MASK_START;
use super::{SecretJudge, is_ignored};
use crate::effects::{self, Effect};
use crate::{names, rules};

const PRINT_NO_VALUES: &[&str] = &["date", "ls", "tree", "wc", "seq", "pwd"];

impl SecretJudge<'_> {
    pub(super) fn check_writes(&mut self, call: &Invocation) {
        if call.program() == "tee"
            && !call
                .input
                .as_ref()
                .is_some_and(|input| hole::is_known(input.text()))
        {
            for word in Options::parse(call.arguments(), &[]).operands {
                self.progress.unread.push(self.path(call, word));
            }
        }
        for redirection in &call.redirections {
            if let Some(content) = &redirection.content {
                let path = self.path(call, &redirection.target);
                if hole::is_known(content.text()) {
                    *self.progress.appended.entry(path.clone()).or_default() +=
                        content.text().lines().count();
                    self.written.push(path);
                } else if PRINT_NO_VALUES.contains(&&*call.program()) {
                    self.written.push(path);
                } else {
                    self.progress.unread.push(path);
                }
            }
            // A value that a variable brings is being used. One that is typed out has been pasted.
            if let Some(content) = &redirection.content
                && !names::is_stream(&redirection.target)
                && self.known().find_copied(&self.line).is_some()
            {
                self.check_written(&self.path(call, &redirection.target), content.text());
            }
        }
        if !self.line.contains(MASK_START) {
            return;
        }
        let input = call.input.as_ref().map_or("", |input| input.text());
        let given = call.words.join(" ") + input;
        let written = call
            .redirections
            .iter()
            .filter_map(|redirection| redirection.content.as_ref());
        let given = written.fold(given, |given, content| given + content.text());
        for effect in effects::of(call) {
            if let Effect::File(word, _) = effect {
                self.check_mask(&self.path(call, &word), &given);
            }
        }
    }

    pub(super) fn check_written(&mut self, path: &Path, added: &str) {
        self.check_mask(path, added);
        let is_its_place = self.files.is_suspect(path) || self.files.is_declared_harmless(path);
        if let Some(secret) = self
            .known()
            .find_copied(added)
            .filter(|secret| secret.file.as_deref() != Some(path))
            .filter(|_| !is_its_place && Checkout::discover(path).is_some() && !is_ignored(path))
        {
            let detail = format!("the value of {} in {}", secret.name(), self.show(path));
            self.report(&rules::COMMIT_SECRET, &detail);
        }
    }

    /// The agent has seen only the mask, so in writing the file anew it would put that in the value's place.
    fn check_mask(&mut self, path: &Path, added: &str) {
        if !added.contains(MASK_START) {
            return;
        }
        let present = read_text(path).unwrap_or_default();
        if self.files.is_suspect(path) || self.known().mask(&present) != present {
            self.report(&rules::WRITE_MASK, &self.show(path));
        }
    }
}
