//! Holds effects against the real file system and repository.

mod deletes;
mod elsewhere;
mod git;
mod git_files;
mod git_history;
mod git_work_tree;
mod places;
mod protected;
mod repository;
mod tampering;
mod target;
mod worktrees;
mod writes;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_shell::{Cause, Context, Invocation, Place, Script, Selection, hole, paths};
use places::{Places, Zone};
use protected::Protected;
use repository::Repositories;
use target::{Links, Target};

use crate::effects::{self, Change, Effect};
use crate::rules::{self, Rule};
use crate::{Finding, Judgement, Situation, names, pattern};

/// How deep a shell may be started from code that a shell started.
const MAX_HANDOVERS: usize = 4;
const MAX_HANDED_OVER: usize = 500;
const MAX_FINDINGS: usize = 20;
/// No file system takes a longer path.
const MAX_PATH_BYTES: usize = 4096;

pub struct Judge<'a> {
    situation: &'a Situation,
    // Most commands change no file, and need neither of these.
    places: OnceCell<Places>,
    protected: OnceCell<Vec<Protected>>,
    repositories: Repositories,
    links: Links,
    /// What the line has made so far. Deleting that again loses nothing.
    created: Vec<PathBuf>,
    /// The invocation that is being judged.
    call: Invocation,
    /// How many uncommitted files patterns and searches have deleted so far.
    casualties: usize,
    handovers: usize,
    handed_over: usize,
    judgement: Judgement,
}

impl<'a> Judge<'a> {
    pub fn new(situation: &'a Situation) -> Self {
        Self {
            situation,
            places: OnceCell::new(),
            protected: OnceCell::new(),
            repositories: Repositories::new(&situation.roots),
            links: Links::default(),
            created: Vec::new(),
            call: Invocation::default(),
            casualties: 0,
            handovers: 0,
            handed_over: 0,
            judgement: Judgement::default(),
        }
    }

    pub fn finish(mut self) -> Judgement {
        self.judgement
            .findings
            .sort_by_key(|finding| !finding.always);
        self.judgement
    }

    pub fn command(&mut self, command: &str) {
        self.source(command, &self.situation.shell, None);
    }

    pub fn file_tool(&mut self, path: &Path, change: Change) {
        let word = paths::to_word(path);
        let directory = Some(self.situation.shell.directory.clone());
        let call = Invocation {
            words: vec!["write".to_owned(), word.clone()],
            directory,
            ..Invocation::default()
        };
        self.step(call, vec![Effect::File(word, change)]);
    }

    /// `outer` is the invocation that hands the source to a shell, if one does.
    fn source(&mut self, source: &str, context: &Context, outer: Option<&Invocation>) {
        let reading = checkrein_shell::read(source, context);
        for gap in reading.gaps {
            self.call = Invocation {
                words: vec![text::shorten(source, 60)],
                script: gap.script,
                ..Invocation::default()
            };
            match gap.cause {
                Cause::ForkBomb => self.find(&rules::FORK_BOMB, ""),
                // What code hands to a function called `system` or `exec` may be no shell's at all.
                Cause::Syntax(_) if outer.is_some() => {}
                cause => self.doubt(&rules::UNREADABLE, cause.to_string()),
            }
        }
        for mut call in reading.invocations {
            if let Some(outer) = outer {
                call.via.splice(..0, [outer.program()]);
                call.script = call.script.or(outer.script.clone());
                if outer.place != Place::Here {
                    (call.place, call.directory) = (outer.place.clone(), outer.directory.clone());
                }
            }
            let effects = effects::of(&call);
            self.step(call, effects);
        }
    }

    fn step(&mut self, call: Invocation, effects: Vec<Effect>) {
        self.call = call.clone();

        self.judgement.steps.push((call.clone(), effects.clone()));
        for rule in self
            .situation
            .custom_rules
            .iter()
            .filter(|rule| pattern::matches(&rule.command, &call.program(), call.arguments()))
        {
            self.record(
                &rule.id,
                false,
                "is ruled out in the settings".to_owned(),
                &rule.reason,
            );
        }
        self.empties_project(&effects);
        for effect in &effects {
            match effect {
                _ if self.judgement.is_final() && self.judgement.findings.len() >= MAX_FINDINGS => {
                    return;
                }
                Effect::Breach(rule, detail) => self.find(rule, detail),
                Effect::File(path, _) if path.is_empty() || path.len() > MAX_PATH_BYTES => {}
                Effect::File(path, change) if call.place == Place::Here => self.file(path, change),
                Effect::File(path, change) => self.file_elsewhere(path, change),
                Effect::Git(git) if call.place == Place::Here => self.git(git),
                Effect::Git(_) => {}
                Effect::Shell(source) => self.hand_over(source, call.directory.clone()),
                Effect::Empty(path, _)
                    if call.place == Place::Here
                        && self.places().zone(&self.target(path, true)) == Zone::Disposable => {}
                Effect::Empty(_, statement) => self.find(&rules::DROP_DATA, statement),
            }
        }
    }

    /// Judges source text that the current invocation gives to a shell.
    fn hand_over(&mut self, source: &str, directory: Option<PathBuf>) {
        self.handed_over += 1;
        if self.handovers >= MAX_HANDOVERS || self.handed_over > MAX_HANDED_OVER {
            return self.doubt(&rules::UNREADABLE, Cause::TooDeep.to_string());
        }
        let call = self.call.clone();
        let mut context = self.situation.shell.clone();
        context.directory = directory.unwrap_or_else(|| hole::unknown().into());
        context.environment.extend(call.environment.iter().cloned());
        self.handovers += 1;
        self.source(source, &context, Some(&call));
        self.handovers -= 1;
        self.call = call;
    }

    fn file(&mut self, word: &str, change: &Change) {
        if pattern::any(
            "/dev/null /dev/std* /dev/tty* /dev/fd/* /dev/tcp/* /dev/udp/*",
            word,
        ) && !word.contains("..")
        {
            return;
        }
        let acts_on_link = matches!(
            change,
            Change::Delete | Change::DeleteTree | Change::MoveTo(_) | Change::LinkTo(_)
        );
        let mut target = self.target(word, !acts_on_link);
        if matches!(change, Change::DeleteTree)
            && self.call.selection == Selection::Named
            && self.call.words.len() < 64
            && self.places().zone(&target) != Zone::Disposable
        {
            target = Target::new(target::true_case(&target.path));
        }
        let is_disk = names::is_disk(word) || names::is_disk(&paths::to_word(&target.path));
        if is_disk
            && !matches!(
                change,
                Change::Create | Change::LinkTo(_) | Change::Permissions { .. }
            )
        {
            return self.find(&rules::WRITE_DISK, word);
        }
        // Without recursion, only an empty directory goes.
        if matches!(change, Change::Delete)
            && target.path.symlink_metadata().is_ok_and(|it| it.is_dir())
        {
            return;
        }
        // A pattern that matches nothing now may match by the time that the line runs.
        if self.call.selection != Selection::Named
            && !target.exists()
            && word.contains(['*', '?', '['])
        {
            self.tampers(&self.target(&paths::with_holes(word), false), change);
        }
        if let Change::LinkTo(destination) = change {
            return self.links.add(target.path, destination.into());
        }
        let is_tampering = self.tampers(&target, change)
            || (!acts_on_link && self.tampers(&self.target(word, false), change));
        let is_stopped = self.wrecks(&target, change) | is_tampering;
        if !is_stopped && !self.leaves_worktree(&target) && !self.changes_git_files(&target, change)
        {
            match change {
                Change::Delete => self.delete(&target, false),
                Change::DeleteTree => self.delete(&target, true),
                _ => self.write(&target, change),
            }
        }
        match change {
            Change::MoveTo(destination)
                if hole::is_known(destination) && !destination.is_empty() =>
            {
                self.links
                    .add_move(self.target(destination, false).path, target.path);
            }
            Change::Create | Change::Fill(_) | Change::Replace(_)
                if !target.exists() && target.is_exact() =>
            {
                self.created.push(target.path)
            }
            Change::DeleteTree if self.call.selection != Selection::Named || word == "." => {
                self.after_failed_cd(word)
            }
            _ => {}
        }
    }

    fn target(&self, word: &str, follow_last: bool) -> Target {
        let word = word.replace(effects::HOME, &paths::to_word(&self.situation.shell.home));
        let word = match word.as_bytes() {
            // A Windows drive, as WSL mounts it.
            [drive, b':', b'/' | b'\\', ..] if !cfg!(windows) && drive.is_ascii_alphabetic() => {
                format!(
                    "/mnt/{}{}",
                    drive.to_ascii_lowercase() as char,
                    word[2..].replace('\\', "/")
                )
            }
            // The same, as Git Bash writes it.
            [b'/', drive, b'/', ..] if cfg!(windows) => {
                format!("{}:{}", drive.to_ascii_uppercase() as char, &word[2..])
            }
            _ => word,
        };
        let directory = self
            .call
            .directory
            .clone()
            .unwrap_or_else(|| hole::unknown().into());
        let follow_last = follow_last || word.ends_with('/') || word.ends_with("/.");
        Target::new(
            self.links
                .resolve(&paths::join(&directory, &word), follow_last),
        )
    }

    fn places(&self) -> &Places {
        self.places.get_or_init(|| Places::of(self.situation))
    }

    fn was_created(&self, target: &Target) -> bool {
        self.created
            .iter()
            .any(|created| target.path.starts_with(created))
    }

    /// The path as a person would say it.
    fn show(&self, path: &Path) -> String {
        let places = self.places();
        match (
            places
                .roots
                .first()
                .and_then(|root| path.strip_prefix(root).ok()),
            path.strip_prefix(&places.home),
        ) {
            (Some(inside), _) if !inside.as_os_str().is_empty() => paths::to_word(inside),
            (_, Ok(inside)) => format!("~/{}", paths::to_word(inside)),
            _ => paths::to_word(path),
        }
    }

    fn find(&mut self, rule: &'static Rule, detail: impl AsRef<str>) {
        let loss = match detail.as_ref() {
            "" => rule.loss.to_owned(),
            detail => format!(
                "{}: {}",
                rule.loss,
                text::one_line(&text::shorten(&hole::show(detail), 400))
            ),
        };
        self.record(rule.id, rule.always, loss, rule.instead);
    }

    /// For what is assumed and not seen. A script that the agent did not write gets the benefit of the doubt.
    fn doubt(&mut self, rule: &'static Rule, detail: impl AsRef<str>) {
        let is_settled =
            |script: &Script| !script.fresh && !self.repositories.is_uncommitted(&script.path);
        if !self.call.script.as_ref().is_some_and(is_settled) {
            self.find(rule, detail);
        }
    }

    fn record(&mut self, id: &str, always: bool, loss: String, instead: &str) {
        let findings = &self.judgement.findings;
        let is_repeat = findings.iter().any(|earlier| {
            earlier.rule == id && (earlier.loss == loss || findings.len() >= MAX_FINDINGS)
        });
        // A script that came with the system is a program like any other, and changes the system as its job.
        let is_installed = self
            .call
            .script
            .as_ref()
            .is_some_and(|script| !script.fresh && names::is_system(&script.path));
        if is_repeat
            || (!always
                && (is_installed
                    || self
                        .situation
                        .disabled
                        .iter()
                        .any(|disabled| disabled == id)))
        {
            return;
        }
        let mut culprit = text::one_line(&text::shorten(&self.call.to_string(), 160));
        if let Some(script) = &self.call.script {
            culprit = format!(
                "{culprit}` in `{}",
                text::one_line(&self.show(&script.path))
            );
        }
        self.judgement.findings.push(Finding {
            rule: id.to_owned(),
            always,
            culprit,
            loss,
            instead: instead.to_owned(),
        });
    }

    fn put_at_risk(&mut self, root: &Path) {
        let is_safe = || {
            Checkout::discover(root)
                .is_some_and(|checkout| self.repositories.is_safe_to_ask(&checkout))
        };
        if !self.judgement.at_risk.iter().any(|known| known == root) && is_safe() {
            self.judgement.at_risk.push(root.to_owned());
        }
    }

    fn listing(&self, paths: &[PathBuf]) -> String {
        text::list(paths.iter().map(|path| self.show(path)), 5)
    }
}
