//! Pipelines, lists, conditions and loops.

use std::rc::Rc;

use super::scope::{Frame, Scope, generalize};
use super::{Outcome, Walker, builtins, prunes};
use crate::syntax::{Block, Command, Link, Statement, Word, literal};
use crate::{Channel, MAX_COMMANDS, Selection, Stream, hole, patterns};

/// After this many rounds, one more stands for the rest.
const MAX_ROUNDS: usize = 256;
/// Output is worked out by recursion through a pipeline, so a long one is worked out in steps.
const MAX_DEFERRED_STAGES: usize = 16;

impl Walker<'_> {
    pub(super) fn command(
        &mut self,
        command: &Command,
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        match command {
            Command::Simple { assignments, words } => self.simple(assignments, words, scope, frame),
            Command::Declare {
                exported,
                local,
                assignments,
                words,
            } => self.declare(*exported, *local, assignments, words, scope),
            Command::Group(block) => self.block(block, scope, frame),
            Command::Subshell(block) => self.subshell(block, scope, frame),
            Command::Pipeline(stages) => self.pipeline(stages, scope, frame),
            Command::Chain(first, rest) => self.chain(first, rest, scope, frame),
            Command::If {
                branches,
                otherwise,
            } => self.conditional(branches, otherwise, scope, &frame.indecisive()),
            Command::For { name, words, body } => {
                let (items, selection) = self.expand_words(words, scope);
                self.repeat(&items, body, scope, &frame.indecisive(), |item, scope| {
                    scope.set(name, vec![item.to_owned()], selection);
                })
            }
            Command::While { condition, body } => {
                self.while_loop(condition, body, scope, &frame.indecisive())
            }
            Command::Case { subject, arms } => self.case(subject, arms, scope, &frame.indecisive()),
            Command::Function { name, body } => {
                Rc::make_mut(&mut scope.functions).insert(name.clone(), body.clone());
                Outcome::silent()
            }
            Command::Test(words) => {
                let words: Vec<_> = words
                    .iter()
                    .map(|word| self.expand_text(word, scope))
                    .collect();
                // What follows a test of a file may be meant only for when it is missing.
                if words
                    .iter()
                    .any(|word| matches!(word.as_str(), "-e" | "-f" | "-s"))
                {
                    let test = [&["test".to_owned()], &words[..]].concat();
                    self.run(test, Selection::Named, scope, &frame.indecisive());
                }
                Outcome {
                    succeeds: builtins::test(&words),
                    ..Outcome::silent()
                }
            }
        }
    }

    fn pipeline(&mut self, stages: &[Statement], scope: &Scope, frame: &Frame) -> Outcome {
        let (mut input, mut input_from) = (frame.input.clone(), scope.input_from.clone());
        for (index, stage) in stages.iter().enumerate() {
            let decisive = frame.decisive && (scope.pipefail || index + 1 == stages.len());
            let stage_frame = Frame {
                input,
                decisive,
                shell_decisive: false,
                parallel: true,
            };
            let pipe = Channel::Pipe(self.commands);
            // No other pipe gets the same number.
            self.commands += 1;
            let output = self
                .forked(scope, &stage_frame, |walker, scope| {
                    scope.input_from = std::mem::replace(&mut input_from, pipe.clone());
                    if index + 1 < stages.len() {
                        scope.output = pipe;
                    }
                    walker.statement(stage, scope, &stage_frame)
                })
                .output;
            if index % MAX_DEFERRED_STAGES == MAX_DEFERRED_STAGES - 1 {
                self.spend(output.text().len(), scope);
            }
            input = Some(output);
        }
        input.unwrap_or_else(Stream::empty).into()
    }

    fn chain(
        &mut self,
        first: &Statement,
        rest: &[(Link, Statement)],
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        // A failure is hidden by any later `||`, unless what follows that fails too.
        let last_rescue = rest
            .iter()
            .rposition(|(link, next)| *link == Link::Or && !always_fails(next));
        let frame_at = |position: usize| {
            let follows_or = position > 0 && rest[position - 1].0 == Link::Or;
            let decisive =
                frame.decisive && !follows_or && last_rescue.is_none_or(|rescue| position > rescue);
            Frame {
                decisive,
                shell_decisive: false,
                ..frame.clone()
            }
        };
        let mut outcome = self.statement(first, scope, &frame_at(0));
        let mut outputs = vec![outcome.output.clone()];
        let mut stopped_early = Vec::new();
        for (index, (link, next)) in rest.iter().enumerate() {
            let runs = outcome
                .succeeds
                .map(|succeeded| succeeded == (*link == Link::And));
            if runs == Some(false) && prunes(scope) {
                continue;
            }
            let before = scope.clone();
            let result = self.statement(next, scope, &frame_at(index + 1));
            if *link == Link::Or && runs != Some(true) {
                if result.leaves.is_some() {
                    *scope = Scope {
                        directory_before_doubtful_cd: None,
                        may_have_ended: scope.may_have_ended,
                        ..before
                    };
                    continue;
                }
                scope.directory.clone_from(&before.directory);
                // `a || b` prints what either does.
                let (either, or) = (
                    Stream::joined(std::mem::take(&mut outputs)),
                    result.output.clone(),
                );
                outputs.push(Stream::deferred(move || match (either.text(), or.text()) {
                    (only, "") | ("", only) => only.to_owned(),
                    (either, or) => generalize(&[either.to_owned(), or.to_owned()]),
                }));
            } else {
                outputs.push(result.output.clone());
            }
            if runs == Some(true) {
                outcome = result;
            } else {
                stopped_early.push(before);
                outcome = Outcome::silent();
            }
        }
        stopped_early
            .iter()
            .for_each(|earlier| scope.merge(earlier));
        Outcome {
            output: Stream::joined(outputs),
            ..outcome
        }
    }

    fn conditional(
        &mut self,
        branches: &[(Block, Block)],
        otherwise: &Block,
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        let mut ways = Vec::new();
        for (condition, body) in branches {
            let holds = self
                .block(condition, scope, frame)
                .succeeds
                .filter(|_| prunes(scope));
            scope.directory_before_doubtful_cd = None;
            if holds != Some(false) {
                ways.push(self.way(body, scope, frame));
            }
            if holds == Some(true) {
                return join(ways, scope);
            }
        }
        ways.push(self.way(otherwise, scope, frame));
        join(ways, scope)
    }

    fn case(
        &mut self,
        subject: &Word,
        arms: &[(Vec<Word>, Block)],
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        let subject = self.expand_text(subject, scope);
        let mut ways = Vec::new();
        for (patterns, body) in arms {
            let patterns: Vec<_> = patterns
                .iter()
                .map(|pattern| self.expand_pattern(pattern, scope))
                .collect();
            let decidable = prunes(scope)
                && hole::is_known(&subject)
                && patterns.iter().all(|p| hole::is_known(p));
            if !decidable {
                ways.push(self.way(body, scope, frame));
            } else if patterns
                .iter()
                .any(|pattern| patterns::compile(pattern).matches(&subject))
            {
                ways.push(self.way(body, scope, frame));
                return join(ways, scope);
            }
        }
        ways.push((scope.clone(), Outcome::silent()));
        join(ways, scope)
    }

    fn way(&mut self, body: &Block, scope: &Scope, frame: &Frame) -> (Scope, Outcome) {
        let mut scope = scope.clone();
        let outcome = self.block(body, &mut scope, frame);
        // A branch that changes directory has usually checked that it can.
        scope.directory_before_doubtful_cd = None;
        (scope, outcome)
    }

    fn while_loop(
        &mut self,
        condition: &Block,
        body: &Block,
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        let reads = |statement: &Statement| first_word(statement).as_deref() == Some("read");
        let reads_lines = condition
            .first()
            .is_some_and(|statement| match &statement.command {
                Command::Chain(first, _) => reads(first),
                _ => reads(statement),
            });
        if let Some(input) = frame.input.as_ref().filter(|_| reads_lines) {
            let lines: Vec<_> = input
                .text()
                .split(['\n', '\0'])
                .filter(|line| !line.is_empty())
                .map(str::to_owned)
                .collect();
            let outputs = self.rounds(&lines, |walker, line| {
                walker.block(
                    condition,
                    scope,
                    &Frame {
                        input: Some(Stream::of(line)),
                        ..frame.clone()
                    },
                );
                walker
                    .block(
                        body,
                        scope,
                        &Frame {
                            input: None,
                            ..frame.clone()
                        },
                    )
                    .output
            });
            return outputs.into();
        }
        // Option loops shift their way through the parameters. Any other loop is read once.
        let mut outputs = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let parameters = scope.parameters.len();
            self.block(condition, scope, frame);
            let before = scope.clone();
            outputs.push(self.block(body, scope, frame).output);
            if scope.parameters.len() >= parameters {
                scope.merge(&before);
                break;
            } else if scope.parameters.is_empty() {
                break;
            }
        }
        Stream::joined(outputs).into()
    }

    fn repeat(
        &mut self,
        items: &[String],
        body: &Block,
        scope: &mut Scope,
        frame: &Frame,
        bind: impl Fn(&str, &mut Scope),
    ) -> Outcome {
        // With nothing to loop over the body is still read: the items may exist by the time that the line runs.
        if items.is_empty() && !prunes(scope) {
            bind(&format!("./{}.absent", hole::UNKNOWN), scope);
            self.block(body, scope, frame);
        }
        let outputs = self.rounds(items, |walker, item| {
            bind(item, scope);
            walker.block(body, scope, frame).output
        });
        outputs.into()
    }

    pub(super) fn rounds(
        &mut self,
        items: &[String],
        mut round: impl FnMut(&mut Self, &str) -> Stream,
    ) -> Stream {
        let mut outputs = Vec::new();
        for (index, item) in items.iter().enumerate() {
            if index >= MAX_ROUNDS || self.commands > MAX_COMMANDS / 4 {
                outputs.push(round(self, &generalize(&items[index..])));
                break;
            }
            outputs.push(round(self, item));
        }
        Stream::joined(outputs)
    }
}

/// Continues from whichever of several branches ran.
fn join(ways: Vec<(Scope, Outcome)>, scope: &mut Scope) -> Outcome {
    let output = Stream::joined(
        ways.iter()
            .map(|(_, outcome)| outcome.output.clone())
            .collect(),
    );
    let may_have_ended = ways.iter().any(|(way, _)| way.may_have_ended);
    let (continuing, leaving): (Vec<_>, Vec<_>) = ways
        .into_iter()
        .partition(|(_, outcome)| outcome.leaves.is_none());
    let leaves = leaving
        .first()
        .and_then(|(_, outcome)| outcome.leaves)
        .filter(|_| continuing.is_empty());
    let start = scope.directory.clone();
    let mut continuing = continuing.into_iter().map(|(way, _)| way);
    if let Some(first) = continuing.next() {
        *scope = first;
    }
    for way in continuing {
        scope.merge(&way);
        if way.directory != scope.directory && way.directory != start {
            scope.directory = if scope.directory == start {
                way.directory
            } else {
                Some(hole::unknown().into())
            };
        }
        Rc::make_mut(&mut scope.functions).extend(
            way.functions
                .iter()
                .map(|(name, body)| (name.clone(), body.clone())),
        );
        let traps: Vec<_> = way
            .traps
            .into_iter()
            .filter(|trap| !scope.traps.contains(trap))
            .collect();
        scope.traps.extend(traps);
    }
    scope.may_have_ended |= may_have_ended;
    Outcome {
        output,
        succeeds: None,
        leaves,
    }
}

fn first_word(statement: &Statement) -> Option<String> {
    match &statement.command {
        Command::Simple { words, .. } => literal(words.first()?),
        _ => None,
    }
}

/// Whether the statement is `false` or `exit 1`, or a group that ends in one.
fn always_fails(statement: &Statement) -> bool {
    let fails = match &statement.command {
        Command::Group(block) | Command::Subshell(block) => block.last().is_some_and(always_fails),
        Command::Simple { words, .. } => match first_word(statement).as_deref() {
            Some("exit") => words
                .get(1)
                .and_then(literal)
                .and_then(|code| code.parse::<u8>().ok())
                .is_some_and(|code| code != 0),
            name => name == Some("false"),
        },
        _ => false,
    };
    fails && !statement.negated && !statement.background
}
