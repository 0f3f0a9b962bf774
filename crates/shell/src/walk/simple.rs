//! Simple commands, assignments and redirections.

use std::mem::replace;
use std::rc::Rc;

use super::scope::{Frame, Scope};
use super::{Leave, Outcome, Walker};
use crate::syntax::{Assignment, Command, Part, Redirect, Statement, Word};
use crate::{Access, Cause, Channel, Invocation, Redirection, Selection, Stream, hole};

impl Walker<'_> {
    /// Runs a statement's command between its redirections.
    pub(super) fn redirected(
        &mut self,
        statement: &Statement,
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        if statement.redirects.is_empty() {
            return self.command(&statement.command, scope, frame);
        }
        let mut frame = frame.clone();
        let mut redirections = Vec::new();
        let mut standard_output = None;
        let mut channels = (scope.input_from.clone(), scope.output.clone());
        for redirect in &statement.redirects {
            match redirect {
                Redirect::Text(word) => {
                    frame.input = Some(Stream::of(self.expand_text(word, scope)));
                    channels.0 = Channel::Inherited;
                }
                Redirect::File {
                    access,
                    target,
                    standard,
                } => {
                    for target in self.expand_words(std::slice::from_ref(target), scope).0 {
                        if *standard && *access == Access::Read {
                            frame.input = Some(self.content(&target, scope));
                            channels.0 = Channel::File(target.clone());
                        } else if *standard {
                            standard_output = Some(redirections.len());
                            channels.1 = Channel::File(target.clone());
                        }
                        redirections.push(Redirection {
                            access: *access,
                            target,
                            content: None,
                        });
                    }
                }
            }
        }
        let bare = self.invocation(Vec::new(), Selection::Named, scope, &frame.indecisive());
        let first = self.reading.invocations.len();
        let output_path =
            standard_output.and_then(|index| self.path(&redirections[index].target, scope));
        let outer = (
            replace(&mut scope.input_from, channels.0),
            replace(&mut scope.output, channels.1),
        );
        let mut outcome = self.command(&statement.command, scope, &frame);
        (scope.input_from, scope.output) = outer;
        if let Some(index) = standard_output {
            let written = replace(&mut outcome.output, Stream::empty());
            self.feed_process(&statement.redirects, &written, scope);
            if let Some(path) = output_path.filter(|path| !path.starts_with("/dev")) {
                self.write(
                    path,
                    written.clone(),
                    redirections[index].access == Access::Append,
                );
            }
            redirections[index].content = Some(written);
        }
        // A simple command's own invocation follows those of its substitutions, and precedes those that it starts.
        let is_simple = matches!(statement.command, Command::Simple { .. });
        let own = self.reading.invocations[first..].iter().rposition(|call| {
            is_simple && call.via == bare.via && call.directory == bare.directory
        });
        match own
            .map(|index| &mut self.reading.invocations[first + index])
            .filter(|call| call.redirections.is_empty())
        {
            Some(call) => call.redirections = redirections,
            None if redirections.is_empty() => {}
            None => self.reading.invocations.insert(
                first,
                Invocation {
                    redirections,
                    ..bare
                },
            ),
        }
        outcome
    }

    /// `producer > >(consumer)` is a pipe. The consumer was read before its input was known, so it is read again.
    fn feed_process(&mut self, redirects: &[Redirect], written: &Stream, scope: &Scope) {
        for redirect in redirects {
            if let Redirect::File {
                target,
                standard: true,
                ..
            } = redirect
                && let [
                    Part::Process {
                        body,
                        readable: false,
                    },
                ] = target.as_slice()
            {
                self.subshell(
                    body,
                    scope,
                    &Frame {
                        input: Some(written.clone()),
                        ..Frame::default()
                    },
                );
            }
        }
    }

    pub(super) fn write(&mut self, path: std::path::PathBuf, content: Stream, append: bool) {
        let earlier = self.files.remove(&path).filter(|_| append);
        let content = match earlier {
            // Worked out now, or a long run of appends would recurse as deeply.
            Some(earlier) => {
                let joined = Stream::joined(vec![earlier, content]);
                self.expanded_bytes += joined.text().len();
                joined
            }
            None => content,
        };
        self.files.insert(path, content);
    }

    pub(super) fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        if let Some((name, choices)) =
            undecided(words, scope).filter(|_| self.commands < crate::MAX_COMMANDS / 4)
        {
            let before = scope.clone();
            for choice in choices {
                self.commands += 1;
                *scope = before.clone();
                scope.set(name, vec![choice], before.variables[name].selection);
                self.simple(assignments, words, scope, &frame.indecisive());
            }
            restore(name, &before.variables, scope);
            return Stream::unknown().into();
        }
        // `$(< file)` is `$(cat file)`.
        if let ([], [], Channel::Captured, Some(input)) =
            (assignments, words, &scope.output, &frame.input)
        {
            return input.clone().into();
        }
        let (mut words, selection) = self.expand_words(words, scope);
        if words.is_empty() {
            assignments
                .iter()
                .for_each(|assignment| self.assign(assignment, scope));
            return Outcome::silent();
        }
        let before = scope.variables.clone();
        for assignment in assignments {
            let value = assignment
                .values
                .first()
                .map(|word| self.expand_text(word, scope));
            scope.export(&assignment.name, value.unwrap_or_default());
        }
        let outcome = if let Some(alias) = scope.aliases.get(&words[0]).cloned() {
            let aliases = scope.aliases.clone();
            Rc::make_mut(&mut scope.aliases).remove(&words.remove(0));
            let outcome = self.source(&format!("{alias} {}", crate::quote(&words)), scope, frame);
            scope.aliases = aliases;
            outcome
        } else if let Some(body) = scope.functions.get(&words[0]).cloned() {
            self.call(&body, words, scope, frame)
        } else {
            self.run(words, selection, scope, frame)
        };
        assignments
            .iter()
            .for_each(|assignment| restore(&assignment.name, &before, scope));
        outcome
    }

    fn call(
        &mut self,
        body: &Statement,
        mut words: Vec<String>,
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        // A function may be defined anew under the same name.
        let name = format!("{} {body:p}", words.remove(0));
        // The second level of a recursion may get other arguments. Deeper ones show nothing new.
        if self
            .running
            .iter()
            .filter(|running| **running == name)
            .count()
            >= 2
        {
            if frame.parallel && words.is_empty() {
                self.gap(Cause::ForkBomb, scope);
            }
            return Stream::unknown().into();
        }
        let parameters = replace(&mut scope.parameters, Rc::new(words));
        let before = scope.variables.clone();
        self.running.push(name);
        self.locals.push(Vec::new());
        let outer_traps = std::mem::take(&mut scope.traps);
        let outcome = self.statement(body, scope, frame);
        // A trap that uses the function's locals is read while they are there.
        let uses_local = |trap: &String| {
            self.locals.last().into_iter().flatten().any(|local| {
                trap.contains(&format!("${local}")) || trap.contains(&format!("${{{local}"))
            })
        };
        let later: Vec<_>;
        (scope.traps, later) = std::mem::take(&mut scope.traps)
            .into_iter()
            .partition(uses_local);
        self.run_traps(self.reading.invocations.len(), scope, frame);
        scope.traps = [outer_traps, later].concat();
        self.running.pop();
        self.locals
            .pop()
            .into_iter()
            .flatten()
            .for_each(|local| restore(&local, &before, scope));
        scope.parameters = parameters;
        Outcome {
            leaves: outcome.leaves.filter(|leave| *leave == Leave::Shell),
            succeeds: None,
            ..outcome
        }
    }

    fn assign(&mut self, assignment: &Assignment, scope: &mut Scope) {
        let mut values = if assignment.append {
            self.lookup(&assignment.name, scope).unwrap_or_default()
        } else {
            Vec::new()
        };
        self.spend(values.iter().map(|value| value.len() + 16).sum(), scope);
        let mut selection = Selection::Named;
        if assignment.array {
            let (added, chosen) = self.expand_words(&assignment.values, scope);
            values.extend(added);
            selection = chosen;
        } else if let Some(word) = assignment.values.first() {
            let (added, chosen) = self.expand_value(word, scope);
            // `file=$(mktemp)` names one thing. Only a list is the result of a search.
            selection = if chosen == Selection::Search && !added.contains('\n') {
                Selection::Named
            } else {
                chosen
            };
            values = vec![values.into_iter().next().unwrap_or_default() + &added];
        }
        scope.set(&assignment.name, values, selection);
    }

    pub(super) fn declare(
        &mut self,
        exported: bool,
        local: bool,
        assignments: &[Assignment],
        words: &[Word],
        scope: &mut Scope,
    ) -> Outcome {
        assignments
            .iter()
            .for_each(|assignment| self.assign(assignment, scope));
        let mut names: Vec<_> = assignments
            .iter()
            .map(|assignment| assignment.name.clone())
            .collect();
        let is_bare = words.is_empty();
        let words = self.expand_words(words, scope).0;
        let lists = is_bare
            || words
                .iter()
                .any(|word| word.starts_with('-') && word.contains('p'))
            || words == ["-x"];
        if lists && !local && assignments.is_empty() {
            let words = [vec!["declare".to_owned()], words].concat();
            return self.run(words, Selection::Named, scope, &Frame::default());
        }
        for name in names
            .iter()
            .filter(|_| words.iter().any(|flag| flag == "-n"))
        {
            let referent = self
                .lookup(name, scope)
                .and_then(|values| self.lookup(values.first()?, scope));
            scope.set(
                name,
                referent.unwrap_or_else(|| vec![hole::unknown()]),
                Selection::Named,
            );
        }
        let (unknown, words): (Vec<_>, Vec<_>) = words
            .into_iter()
            .partition(|word| hole::is_all_unknown(word));
        for word in words.into_iter().filter(|word| !word.starts_with('-')) {
            if let Some((name, value)) = word.split_once('=') {
                scope.set(name, vec![value.to_owned()], Selection::Named);
            }
            names.push(word.split('=').next().unwrap_or_default().to_owned());
        }
        for name in names.iter().filter(|_| exported) {
            Rc::make_mut(&mut scope.variables)
                .entry(name.clone())
                .and_modify(|variable| variable.exported = true);
        }
        if exported && self.spend(64 * scope.variables.len(), scope) {
            let words = ["export".to_owned()]
                .into_iter()
                .chain(names.iter().cloned())
                .chain(unknown)
                .collect();
            self.reading.invocations.push(self.invocation(
                words,
                Selection::Named,
                scope,
                &Frame::default(),
            ));
        }
        if let Some(locals) = self.locals.last_mut().filter(|_| local) {
            locals.extend(names);
        }
        Outcome::silent()
    }

    pub(super) fn invocation(
        &self,
        words: Vec<String>,
        selection: Selection,
        scope: &Scope,
        frame: &Frame,
    ) -> Invocation {
        let fresh = |word: &String| {
            let name = word
                .split_once('=')
                .filter(|_| word.starts_with("--"))
                .map_or(word.as_str(), |(_, value)| value);
            Some((
                name.to_owned(),
                self.files.get(&self.path(name, scope)?)?.clone(),
            ))
        };
        let environment = scope.exported();
        Invocation {
            fresh_files: if self.files.is_empty() {
                Vec::new()
            } else {
                let values = environment.iter().map(|(_, value)| value);
                words.iter().chain(values).filter_map(fresh).collect()
            },
            words,
            environment,
            input: frame.input.clone(),
            input_from: scope.input_from.clone(),
            output: scope.output.clone(),
            label: None,
            redirections: Vec::new(),
            directory: scope.directory.clone(),
            directory_if_cd_fails: scope.directory_if_cd_fails.clone(),
            selection: selection.max(scope.selection),
            piped_to_shell: scope.piped && scope.via.last().is_none_or(|outer| outer != "eval"),
            place: scope.place.clone(),
            via: scope.via.clone(),
            script: scope.script.clone(),
            implied_by_success: frame.decisive && !scope.may_have_ended,
        }
    }
}

/// The first variable in the words that may have one of several values.
fn undecided<'w>(words: &'w [Word], scope: &Scope) -> Option<(&'w str, Vec<String>)> {
    words.iter().flatten().find_map(|part| match part {
        Part::Parameter { name, .. } => Some((
            name.as_str(),
            scope
                .variables
                .get(name)
                .filter(|variable| !variable.choices.is_empty())?
                .choices
                .clone(),
        )),
        _ => None,
    })
}

fn restore(
    name: &str,
    before: &std::collections::BTreeMap<String, super::scope::Variable>,
    scope: &mut Scope,
) {
    let variables = Rc::make_mut(&mut scope.variables);
    match before.get(name) {
        Some(variable) => variables.insert(name.to_owned(), variable.clone()),
        None => variables.remove(name),
    };
}
