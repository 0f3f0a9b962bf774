//! Judges what a tool call would destroy, in three steps that know little of each other:
//!
//! 1. `checkrein-shell` works out which programs would run.
//! 2. [`effects`] says what each would do, from the program's manual.
//! 3. `judge` holds that against the real file system and repository, and names the [`rules`] that it breaks.
//!
//! Nothing here runs the command, or knows a host.

pub mod cases;
pub mod effects;
mod judge;
mod names;
mod pattern;
pub mod rules;

use std::fmt;
use std::path::{Path, PathBuf};

pub use checkrein_shell::Context;
pub use checkrein_shell::hole::show;
use checkrein_shell::{Invocation, Stream, listed};
use effects::{Change, Effect};
use judge::Judge;

/// Where a call is made, and what its owner has asked for.
#[derive(Debug, Clone, Default)]
pub struct Situation {
    pub shell: Context,
    /// The top of the project, and then any other roots of the workspace.
    pub roots: Vec<PathBuf>,
    /// The directories whose `.harness/` and `.claude/` speak for the project, besides the roots.
    pub homes: Vec<PathBuf>,
    /// checkrein's own settings, state and binaries.
    pub own: Vec<PathBuf>,
    /// Directories whose content is disposable.
    pub temporary: Vec<PathBuf>,
    /// More protected paths or glob patterns, relative to the project or starting with `/` or `~/`.
    pub protect: Vec<String>,
    pub custom_rules: Vec<CustomRule>,
    /// The ids of rules that are switched off.
    pub disabled: Vec<String>,
}

/// A user's own rule.
#[derive(Debug, Clone)]
pub struct CustomRule {
    pub id: String,
    /// A program and its arguments, such as `make deploy-* !--dry-run`.
    pub command: String,
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Judgement {
    /// What would run, and what each would do.
    pub steps: Vec<(Invocation, Vec<Effect>)>,
    /// The gravest first. The call passes if there are none.
    pub findings: Vec<Finding>,
    /// The work trees in which the call would delete or overwrite uncommitted content.
    pub at_risk: Vec<PathBuf>,
    /// The uncommitted files that it would delete. They may go only if a snapshot holds them.
    pub doomed: Vec<PathBuf>,
}

/// A broken rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub rule: String,
    /// Not even a person's yes lets it through.
    pub always: bool,
    /// The part of the call that breaks the rule.
    pub culprit: String,
    /// What would be lost.
    pub loss: String,
    /// The safe way.
    pub instead: String,
}

pub fn judge_command(command: &str, situation: &Situation) -> Judgement {
    let mut judge = Judge::new(situation);
    judge.command(command);
    judge.finish()
}

/// What one of a host's file tools would do to a file.
#[derive(Debug, Clone, Copy)]
pub enum FileTool<'a> {
    Write,
    Edit { added: &'a str },
}

pub fn judge_file(path: &Path, tool: FileTool, situation: &Situation) -> Judgement {
    let change = match tool {
        FileTool::Write => Change::Replace(None),
        // The call itself holds the text that it replaces, so nothing is lost.
        FileTool::Edit { added } => Change::Append(Some(Stream::of(added))),
    };
    let mut judge = Judge::new(situation);
    judge.file_tool(path, change);
    judge.finish()
}

impl Judgement {
    /// Takes in which files and folders no snapshot can hold.
    pub fn cannot_save(&mut self, unsaved: &[PathBuf], situation: &Situation) {
        let rule = &rules::DELETE_UNSAVED;
        let is_on = situation.disabled.iter().all(|id| id != rule.id);
        let is_lost = |file: &&PathBuf| is_on && unsaved.iter().any(|it| file.starts_with(it));
        let Some(file) = self.doomed.iter().find(is_lost) else {
            return;
        };
        self.findings.push(Finding {
            rule: rule.id.to_owned(),
            always: false,
            culprit: checkrein_base::text::path(file),
            loss: rule.loss.to_owned(),
            instead: rule.instead.to_owned(),
        });
    }

    pub fn is_final(&self) -> bool {
        self.findings.iter().any(|finding| finding.always)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "[{}] `{}` {}. {}",
            self.rule, self.culprit, self.loss, self.instead
        )
    }
}
