//! Follows a script as the shell would, taking every branch that it might take.

mod braces;
mod builtins;
mod cmd;
mod control;
mod expand;
mod launch;
mod parameters;
mod powershell;
mod scope;
mod simple;
mod windows;

use std::collections::HashMap;
use std::path::PathBuf;

pub use powershell::is_cmdlet;
pub(crate) use scope::{Frame, Scope};

use crate::syntax::{self, Command, Statement};
use crate::{
    Cause, Context, Gap, MAX_COMMAND_BYTES, MAX_COMMANDS, MAX_NESTING, Reading, Stream, paths,
};

/// Bounds the text that expansions may produce, such as `x=$x$x` over and over.
const MAX_EXPANDED_BYTES: usize = 16 * MAX_COMMAND_BYTES;

pub struct Walker<'a> {
    context: &'a Context,
    pub labels_output: bool,
    reading: Reading,
    /// The content of the files that the line has written so far.
    files: HashMap<PathBuf, Stream>,
    /// The functions and scripts that are running, to notice recursion.
    running: Vec<String>,
    /// For each running function, the names that it has made local.
    locals: Vec<Vec<String>>,
    depth: usize,
    commands: usize,
    expanded_bytes: usize,
}

/// What running a command comes to.
struct Outcome {
    output: Stream,
    /// `None` unless it is plain from the text.
    succeeds: Option<bool>,
    /// The command surely leaves its script, function or loop.
    leaves: Option<Leave>,
}

#[derive(Clone, Copy, PartialEq)]
enum Leave {
    Shell,
    Function,
}

impl From<Stream> for Outcome {
    fn from(output: Stream) -> Self {
        Self {
            output,
            succeeds: None,
            leaves: None,
        }
    }
}

impl Outcome {
    fn silent() -> Self {
        Stream::empty().into()
    }
}

impl<'a> Walker<'a> {
    pub fn read(
        context: &'a Context,
        run: impl FnOnce(&mut Self, &mut Scope, &Frame) -> Stream,
    ) -> Reading {
        let mut walker = Self {
            context,
            labels_output: false,
            reading: Reading::default(),
            files: HashMap::new(),
            running: Vec::new(),
            locals: Vec::new(),
            depth: 0,
            commands: 0,
            expanded_bytes: 0,
        };
        let mut scope = Scope {
            directory: Some(context.directory.clone()),
            name: "bash".to_owned(),
            ..Scope::default()
        };
        run(
            &mut walker,
            &mut scope,
            &Frame {
                decisive: true,
                ..Frame::default()
            },
        );
        walker.reading
    }

    /// Runs source text as a whole shell process, to its traps.
    pub fn shell(&mut self, source: &str, scope: &mut Scope, frame: &Frame) -> Stream {
        let first = self.reading.invocations.len();
        let outcome = self.source(
            source,
            scope,
            &Frame {
                shell_decisive: frame.decisive,
                ..frame.clone()
            },
        );
        self.run_traps(first, scope, frame);
        outcome.output
    }

    fn run_traps(&mut self, first_invocation: usize, scope: &mut Scope, frame: &Frame) {
        let may_have_ended = scope.may_have_ended;
        // A trap may set another, or itself.
        let mut left = scope.traps.len() + MAX_NESTING;
        while let Some(trap) = scope.traps.pop().filter(|_| left > 0) {
            left -= 1;
            scope.may_have_ended = false;
            self.source(&trap, scope, &frame.indecisive());
            if scope.may_have_ended {
                // The trap's own `exit` replaces the status.
                self.reading.invocations[first_invocation..]
                    .iter_mut()
                    .for_each(|call| call.implied_by_success = false);
            }
        }
        scope.may_have_ended = may_have_ended;
    }

    /// Runs source text in the current shell.
    fn source(&mut self, source: &str, scope: &mut Scope, frame: &Frame) -> Outcome {
        if !self.spend(source.len(), scope) {
            return Stream::unknown().into();
        }
        match syntax::parse(source) {
            Ok(block) => self.block(&block, scope, frame),
            Err(cause) => {
                self.gap(cause, scope);
                Stream::unknown().into()
            }
        }
    }

    fn block(&mut self, block: &[Statement], scope: &mut Scope, frame: &Frame) -> Outcome {
        let mut outputs = Vec::new();
        let mut outcome = Outcome::silent();
        for (index, statement) in block.iter().enumerate() {
            let is_last = index + 1 == block.len();
            // `set -e` ignores a failure before the end of an `&&` list.
            let stops_shell = scope.errexit
                && frame.shell_decisive
                && !matches!(statement.command, Command::Chain(..));
            let decisive = (is_last && frame.decisive) || stops_shell;
            outcome = self.statement(
                statement,
                scope,
                &Frame {
                    decisive,
                    ..frame.clone()
                },
            );
            outputs.push(outcome.output.clone());
            if !is_last && let Some(directory) = scope.directory_before_doubtful_cd.take() {
                scope.directory_if_cd_fails = Some(directory).filter(|_| !scope.errexit);
            }
            if outcome.leaves.is_some() && prunes(scope) {
                break;
            }
        }
        Outcome {
            output: Stream::joined(outputs),
            ..outcome
        }
    }

    fn statement(&mut self, statement: &Statement, scope: &mut Scope, frame: &Frame) -> Outcome {
        self.commands += 1;
        if self.depth >= MAX_NESTING {
            self.gap(Cause::TooDeep, scope);
            return Stream::unknown().into();
        }
        if !self.spend(0, scope) {
            return Stream::unknown().into();
        }
        self.depth += 1;
        self.reading.has_jobs |= statement.background;
        let mut outcome = if statement.background {
            let frame = Frame {
                parallel: true,
                ..frame.indecisive()
            };
            self.forked(scope, &frame, |walker, scope| {
                walker.redirected(statement, scope, &frame)
            })
            .output
            .into()
        } else if statement.negated {
            self.redirected(statement, scope, &frame.indecisive())
        } else {
            self.redirected(statement, scope, frame)
        };
        self.depth -= 1;
        outcome.succeeds = outcome
            .succeeds
            .map(|succeeds| succeeds != statement.negated);
        outcome
    }

    fn subshell(&mut self, block: &[Statement], scope: &Scope, frame: &Frame) -> Outcome {
        let frame = Frame {
            shell_decisive: frame.decisive,
            ..frame.clone()
        };
        self.forked(scope, &frame, |walker, scope| {
            walker.block(block, scope, &frame)
        })
    }

    /// Runs something in a copy of the shell, which then ends.
    fn forked(
        &mut self,
        scope: &Scope,
        frame: &Frame,
        run: impl FnOnce(&mut Self, &mut Scope) -> Outcome,
    ) -> Outcome {
        let first = self.reading.invocations.len();
        let mut inner = Scope {
            traps: Vec::new(),
            ..scope.clone()
        };
        let outcome = run(self, &mut inner);
        self.run_traps(first, &mut inner, frame);
        Outcome {
            leaves: None,
            ..outcome
        }
    }

    /// Counts work against the limits. False once they are used up.
    fn spend(&mut self, bytes: usize, scope: &Scope) -> bool {
        self.expanded_bytes = self.expanded_bytes.saturating_add(bytes);
        let within = self.expanded_bytes <= MAX_EXPANDED_BYTES && self.commands <= MAX_COMMANDS;
        if !within {
            self.gap(
                if bytes > MAX_COMMAND_BYTES && self.commands == 0 {
                    Cause::TooLong
                } else {
                    Cause::TooMuchWork
                },
                scope,
            );
        }
        within
    }

    fn gap(&mut self, cause: Cause, scope: &Scope) {
        let gap = Gap {
            cause,
            script: scope.script.clone(),
        };
        if !self.reading.gaps.contains(&gap) {
            self.reading.gaps.push(gap);
        }
    }

    fn path(&self, word: &str, scope: &Scope) -> Option<PathBuf> {
        Some(paths::normalize(&paths::join(
            scope.directory.as_ref()?,
            word,
        )))
    }

    /// What reading the file would give, counting what the line has written.
    fn content(&self, word: &str, scope: &Scope) -> Stream {
        let Some(path) = self.path(word, scope) else {
            return Stream::unknown();
        };
        self.files.get(&path).cloned().unwrap_or_else(|| {
            Stream::deferred(move || match paths::read_input(&path) {
                None if path.as_os_str() == "/dev/null" => String::new(),
                text => text.unwrap_or_else(|| crate::hole::UNREAD.to_string()),
            })
        })
    }
}

/// A script file has branches for all its uses, so only those that this use can reach count. On the command line
/// itself every branch counts: nobody types one that they know to be dead.
fn prunes(scope: &Scope) -> bool {
    scope.script.is_some()
}
