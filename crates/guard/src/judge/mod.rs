//! Holds effects against the real file system and repository.
//!
//! | To audit | Read |
//! | --- | --- |
//! | A change to a file | `files`, which gives the order of the checks, and then the module of each |
//! | A tool that is no shell | `tools` |
//! | A git command | `git` |
//! | What is never allowed | `catastrophes` |
//! | What counts as lost | `losses` |
//! | When a broken rule is not reported | `report` |
//!
//! `target`, `places`, `protected` and `repository` only look things up.

mod catastrophes;
mod deletes;
mod elsewhere;
mod files;
mod git;
mod git_files;
mod losses;
mod permissions;
mod places;
mod protected;
mod report;
mod repository;
mod tampering;
mod target;
mod tools;
mod worktrees;
mod writes;

use std::cell::OnceCell;
use std::path::PathBuf;

use checkrein_base::{classes, text};
use checkrein_shell::{Cause, Channel, Invocation, Language, Place, Reading, hole, paths};
use losses::Destroyed;
use places::{Places, Zone};
use protected::Protected;
use repository::Repositories;
use target::{Paths, Target};

use crate::effects::{self, Action, Change, Effect};
use crate::{Finding, History, Judgement, Situation, pattern, rules};

/// How deep a shell may be started from code that a shell started, and how often.
const MAX_SHELL_DEPTH: usize = 4;
const MAX_SHELLS: usize = 500;
/// No file system takes a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// Takes the parts of one tool call in order, and then gives its [`Judgement`].
pub struct Judge<'a> {
    situation: &'a Situation,
    history: &'a dyn History,
    // Most commands change no file, and need neither of these.
    places: OnceCell<Places>,
    protected: OnceCell<Vec<Protected>>,
    repositories: Repositories,
    /// What the line has made, linked and moved so far.
    paths: Paths,
    /// What it has deleted and overwritten so far.
    destroyed: Vec<Destroyed>,
    /// How many of those are uncommitted, and were chosen by a pattern or a search.
    unnamed_deletes: usize,
    /// The work among them. A pattern's files come one at a time, and are judged together.
    unnamed_work: Vec<repository::Entry>,
    /// About protected files that are in the stash, unless the line brings them back.
    unless_unstashed: Vec<Finding>,
    shell_depth: usize,
    shells: usize,
    /// The invocation that is being judged.
    call: Invocation,
    judgement: Judgement,
}

impl<'a> Judge<'a> {
    pub fn new(situation: &'a Situation, history: &'a dyn History) -> Self {
        Self {
            situation,
            history,
            places: OnceCell::new(),
            protected: OnceCell::new(),
            repositories: Repositories::new(&situation.roots),
            paths: Paths::default(),
            destroyed: Vec::new(),
            unnamed_deletes: 0,
            unnamed_work: Vec::new(),
            unless_unstashed: Vec::new(),
            shell_depth: 0,
            shells: 0,
            call: Invocation::default(),
            judgement: Judgement::default(),
        }
    }

    pub fn line(&mut self, command: &str, language: Language) {
        let reading = checkrein_shell::read_as(language, command, &self.situation.shell);
        self.source(command, reading, None);
    }

    pub fn finish(mut self) -> Judgement {
        for finding in std::mem::take(&mut self.unless_unstashed) {
            self.record(finding);
        }
        if !self.judgement.is_final() {
            self.check_copies();
        }
        self.judgement
            .findings
            .sort_by_key(|finding| !finding.always);
        self.judgement
    }

    /// `outer` is the invocation that hands the source to a shell, if one does.
    fn source(&mut self, source: &str, reading: Reading, outer: Option<&Invocation>) {
        for gap in reading.gaps {
            self.call = Invocation {
                words: vec![text::shorten(source, 60)],
                script: gap.script,
                ..Invocation::default()
            };
            match gap.cause {
                Cause::ForkBomb => self.report(&rules::FORK_BOMB, ""),
                // What code hands to a function called `system` or `exec` may be no shell's at all.
                Cause::Syntax(_) if outer.is_some() => {}
                cause => self.suspect(&rules::UNREADABLE, cause.to_string()),
            }
        }
        for mut call in reading.invocations {
            if let Some(outer) = outer {
                call.via.insert(0, outer.program());
                call.script = call.script.or(outer.script.clone());
                if outer.place != Place::Here {
                    (call.place, call.directory) = (outer.place.clone(), outer.directory.clone());
                }
            }
            let mut effects = effects::of(&call);
            let (program, hosts) = (call.program(), &self.situation.host_programs);
            effects.extend(effects::kills::effects(&program, &call, hosts));
            if hosts.contains(&program.as_str()) {
                effects.extend(effects::of_host(&call, &self.situation.host_switches));
            }
            self.step(call, effects);
        }
    }

    /// Judges source text that the current invocation gives to a shell.
    fn inner_shell(&mut self, source: &str, directory: Option<PathBuf>) {
        self.shells += 1;
        if self.shell_depth >= MAX_SHELL_DEPTH || self.shells > MAX_SHELLS {
            return self.suspect(&rules::UNREADABLE, Cause::TooDeep.to_string());
        }
        let call = self.call.clone();
        let mut context = self.situation.shell.clone();
        context.directory = directory.unwrap_or_else(|| hole::unknown().into());
        context.environment.extend(call.environment.iter().cloned());
        self.shell_depth += 1;
        self.source(source, checkrein_shell::read(source, &context), Some(&call));
        self.shell_depth -= 1;
        self.call = call;
    }

    fn step(&mut self, call: Invocation, effects: Vec<Effect>) {
        self.call = call.clone();
        self.judgement.steps.push((call, effects.clone()));
        for rule in &self.situation.custom_rules {
            if pattern::matches(&rule.command, &self.call.program(), self.call.arguments()) {
                self.report_custom(rule);
            }
        }
        self.check_emptying(&effects);
        for effect in &effects {
            if !self.has_said_enough() {
                self.effect(effect);
            }
        }
    }

    fn effect(&mut self, effect: &Effect) {
        let is_here = self.call.place == Place::Here;
        match effect {
            Effect::Breach(rule, detail) => self.report(rule, detail),
            Effect::File(path, _) if path.is_empty() || path.len() > MAX_PATH_BYTES => {}
            // The index of a new orphan branch is empty.
            Effect::File(_, Change::MoveTo(_))
                if self.call.program() == "git" && self.has_run(&["git switch --orphan"]) => {}
            Effect::File(path, change) if is_here => self.file(path, change),
            Effect::File(path, change) => self.file_elsewhere(path, change),
            Effect::Git(git) if is_here => self.git(git),
            Effect::Git(git)
                if matches!(
                    git.action,
                    Action::DeleteOnRemote { .. } | Action::ForcePush { .. }
                ) =>
            {
                self.assume_loss(&git.action)
            }
            Effect::Git(_) | Effect::Print(_) | Effect::Send(_) => {}
            Effect::KillListed => self.kill_listed(),
            Effect::Shell(source) => self.inner_shell(source, self.call.directory.clone()),
            Effect::ReplaceCrontab if self.has_run(&["crontab -l"]) => {}
            Effect::ReplaceCrontab => {
                self.report(&rules::OVERWRITE_OUTSIDE, "all the scheduled jobs")
            }
            Effect::Scaffold(path) if self.is_disposable(&self.target(path)) => {}
            Effect::Scaffold(path) => self.report(&rules::SCAFFOLD_OVER, path),
            Effect::Empty(path, _) if is_here && self.is_scratch(&self.target(path)) => {}
            Effect::Empty(path, _) if is_here && self.is_agents_own(&self.target(path).path) => {
                self.require_copy(&self.target(path))
            }
            Effect::Empty(_, statement) => self.report(&rules::DROP_DATA, statement),
        }
    }

    /// `kill $(pgrep node)`
    fn kill_listed(&mut self) {
        let is_consumed =
            |call: &&Invocation| matches!(call.output, Channel::Pipe(_) | Channel::Captured);
        let earlier = self
            .judgement
            .steps
            .iter()
            .rev()
            .skip(1)
            .map(|(call, _)| call);
        // `ps | grep node; kill $id` only shows its list.
        let shows_list = |call: &Invocation| {
            matches!(call.input_from, Channel::Pipe(_))
                && crate::listed(
                    &["grep", "wc", "head", "tail", "awk", "cat"],
                    &call.program(),
                )
        };
        let mut listers: Vec<_> = earlier
            .skip_while(|call| !is_consumed(call) && !shows_list(call))
            .take_while(is_consumed)
            .collect();
        listers.reverse();
        if let Some(name) = effects::kills::listed_by(&listers, &self.situation.host_programs) {
            self.report(&rules::KILL_BY_NAME, name);
        }
    }

    /// Whether one of these commands comes earlier in the line.
    fn has_run(&self, commands: &[&str]) -> bool {
        let mut earlier = self.judgement.steps.iter().rev().skip(1);
        earlier.any(|(call, _)| {
            commands
                .iter()
                .any(|command| pattern::matches(command, &call.program(), call.arguments()))
        })
    }

    /// The file that the current invocation reaches by `word`.
    fn target(&self, word: &str) -> Target {
        Target::new(self.paths.resolve(&self.absolute(word), true))
    }

    /// The same for a program that acts on a link itself, as `rm` does.
    fn target_itself(&self, word: &str) -> Target {
        let follows_link = word.ends_with('/') || word.ends_with("/.");
        Target::new(self.paths.resolve(&self.absolute(word), follows_link))
    }

    fn absolute(&self, word: &str) -> PathBuf {
        let word = word.replace(effects::HOME, &paths::to_word(&self.situation.shell.home));
        let unknown = || hole::unknown().into();
        let directory = self.call.directory.clone().unwrap_or_else(unknown);
        paths::join(&directory, &word)
    }

    fn places(&self) -> &Places {
        self.places.get_or_init(|| Places::of(self.situation))
    }

    /// Also among the project's build output and scratch files.
    fn is_scratch(&self, target: &Target) -> bool {
        match self.places().zone(target) {
            Zone::Project(root) => target
                .path
                .strip_prefix(root)
                .is_ok_and(classes::is_leftover),
            zone => zone == Zone::Disposable,
        }
    }

    fn is_disposable(&self, target: &Target) -> bool {
        self.places().zone(target) == Zone::Disposable
    }
}
