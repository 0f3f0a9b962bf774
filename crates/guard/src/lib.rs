//! Judges what a tool call would destroy, in three steps that know little of each other:
//!
//! 1. `checkrein-shell` works out which programs would run.
//! 2. [`effects`] says what each would do, from the program's manual.
//! 3. The [`Judge`] holds that against the real files and repository, and names the [`rules`] that it breaks.
//!
//! [`secrets`] judges the same invocations for what they would show, send or commit.
//!
//! Nothing here runs the command, or knows a host.

pub mod cases;
pub mod effects;
mod judge;
mod names;
mod pattern;
pub mod rules;
pub mod secrets;

use std::fmt;
use std::path::{Path, PathBuf};

pub use checkrein_shell::hole::show;
pub use checkrein_shell::{Context, Language};
use checkrein_shell::{Invocation, listed};
use effects::Effect;
pub use judge::Judge;

/// Where a call is made, and what its owner has asked for.
#[derive(Debug, Clone, Default)]
pub struct Situation {
    pub shell: Context,
    /// The top of the project, and then any other roots of the workspace.
    pub roots: Vec<PathBuf>,
    /// The directories whose settings speak for the project, besides the roots.
    pub homes: Vec<PathBuf>,
    /// checkrein's own settings, state and binaries.
    pub own: Vec<PathBuf>,
    /// The folders among those that hold copies of the person's files, secret ones included.
    pub private: Vec<PathBuf>,
    /// The commands that start a host.
    pub host_programs: Vec<&'static str>,
    /// The hosts' commands that switch hooks off, as patterns.
    pub host_switches: Vec<&'static str>,
    /// The hosts' settings. A relative path counts in any directory that could become a project.
    pub host_settings: Vec<PathBuf>,
    /// The files that hold the hosts' logins, from the home directory.
    pub host_accounts: Vec<&'static str>,
    /// Where the hosts have the agent keep its plans and memory.
    pub host_notes: Vec<PathBuf>,
    /// Directories whose content is disposable.
    pub temporary: Vec<PathBuf>,
    /// More protected paths or globs, relative to the project or starting with `/` or `~/`.
    pub protect: Vec<String>,
    pub custom_rules: Vec<CustomRule>,
    /// The ids of rules that are switched off.
    pub disabled: Vec<String>,
    /// Known secrets will be masked in whatever the call prints.
    pub is_output_masked: bool,
}

/// A user's own rule.
#[derive(Debug, Clone)]
pub struct CustomRule {
    pub id: String,
    /// A program and its arguments, such as `make deploy-* !--dry-run`.
    pub command: String,
    pub reason: String,
}

/// What is known of the files' past. It is asked only about what a call would delete or overwrite.
pub trait History {
    /// What at or below `path` would be lost for good, because no copy is held. By-products are left out.
    fn without_copy(&self, path: &Path) -> Vec<PathBuf>;

    /// Whether the agent made the file, or alone has changed it since it was committed.
    fn is_agents_own(&self, file: &Path) -> bool;
}

/// Every file has a copy, and none is the agent's own.
pub struct AllCopied;

impl History for AllCopied {
    fn without_copy(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    fn is_agents_own(&self, _: &Path) -> bool {
        false
    }
}

#[derive(Debug, Default)]
pub struct Judgement {
    /// What would run, and what each would do.
    pub steps: Vec<(Invocation, Vec<Effect>)>,
    /// The gravest first. The call passes if there are none.
    pub findings: Vec<Finding>,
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

/// Judges one command line by itself.
pub fn judge_command(command: &str, situation: &Situation, history: &dyn History) -> Judgement {
    let mut judge = Judge::new(situation, history);
    judge.line(command, Language::Bash);
    judge.finish()
}

impl Judgement {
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
