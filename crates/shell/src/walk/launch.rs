//! Records a program's start, and follows what the program starts in turn.

use std::rc::Rc;

use checkrein_base::text::listed;

use super::scope::{Frame, Scope};
use super::{Leave, Outcome, Walker};
use crate::programs::{self, Launch, Work};
use crate::{
    Cause, Channel, Invocation, MAX_NESTING, MAX_SCRIPT_BYTES, Options, Place, Script, Selection,
    Stream, hole, paths,
};

const MAX_ARGUMENTS: usize = 50_000;

impl Walker<'_> {
    pub(super) fn run(
        &mut self,
        words: Vec<String>,
        selection: Selection,
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        if words.is_empty() {
            return Outcome::silent();
        }
        self.commands += 1;
        let mut call = self.invocation(words, selection, scope, frame);
        if self.labels_output && call.output == Channel::Captured {
            call.label = hole::label(self.commands);
        }
        let size = call
            .words
            .iter()
            .chain(call.environment.iter().map(|(_, value)| value))
            .map(|text| text.len() + 16)
            .sum();
        if !self.spend(
            if call.words.len() > MAX_ARGUMENTS {
                usize::MAX
            } else {
                size
            },
            scope,
        ) {
            return Stream::unknown().into();
        }
        if self.depth >= MAX_NESTING {
            self.gap(Cause::TooDeep, scope);
            return Stream::unknown().into();
        }
        self.reading.invocations.push(call.clone());
        self.depth += 1;
        let mut outcome = self.follow(&call, scope, frame);
        self.depth -= 1;
        if let Some(label) = call.label {
            outcome.output = outcome.output.labelled(label);
        }
        outcome
    }

    fn follow(&mut self, call: &Invocation, scope: &mut Scope, frame: &Frame) -> Outcome {
        let (word, arguments) = (call.words[0].as_str(), call.arguments());
        if listed(&["command", "builtin", "exec"], word) {
            let (options, rest) = Options::leading(arguments, &["-a"]);
            if options.has(&["-v", "-V"]) {
                return Stream::of(
                    rest.first()
                        .map(|name| format!("/usr/bin/{name}\n"))
                        .unwrap_or_default(),
                )
                .into();
            }
            scope.via.push(word.to_owned());
            let outcome = self.run(rest.to_vec(), call.selection, scope, frame);
            scope.via.pop();
            scope.may_have_ended |= word == "exec" && !rest.is_empty();
            return outcome;
        }
        if let Some(outcome) = self.builtin(word, arguments, scope, frame) {
            return outcome;
        }
        let program = call.program();
        let mut launches = programs::launches(&program, call, &self.context.directory);
        if launches.is_empty() && (word.contains('/') || is_batch_file(word)) {
            launches.push(
                Work::Script {
                    path: word.to_owned(),
                    parameters: arguments.to_vec(),
                    needs_shebang: true,
                }
                .into(),
            );
        }
        let mut outputs = Vec::new();
        for launch in launches {
            outputs.extend(self.launch(launch, &program, call, scope, frame));
        }
        if !outputs.is_empty() {
            return Stream::joined(outputs).into();
        }
        let content = |file: &str| self.content(file, scope);
        let (output, written) = (
            programs::output(&program, call, self.context, &content),
            programs::written(&program, call, &content),
        );
        for (file, content) in written {
            if let Some(path) = self.path(&file, scope) {
                self.write(
                    path,
                    content,
                    program == "tee" && arguments.iter().any(|option| option == "-a"),
                );
            }
        }
        output.into()
    }

    /// The output of what was started, if it could be followed.
    fn launch(
        &mut self,
        launch: Launch,
        program: &str,
        call: &Invocation,
        scope: &Scope,
        frame: &Frame,
    ) -> Option<Stream> {
        let mut inner = Scope {
            traps: Vec::new(),
            errexit: launch.errexit,
            pipefail: launch.pipefail,
            ..scope.clone()
        };
        inner.via.push(program.to_owned());
        if let Some(place) = launch.place {
            inner = Scope {
                directory: None,
                directory_if_cd_fails: None,
                variables: Rc::default(),
                place,
                ..inner
            };
        }
        if let Some(directory) = &launch.directory {
            inner.directory = self
                .path(directory, &inner)
                .or_else(|| Some(directory.into()));
        }
        if let Some(path) = launch.manifest {
            inner.script = Some(Script {
                path: paths::normalize(&path),
                fresh: false,
            });
        }
        for (name, value) in launch.environment {
            inner.export(&name, value);
        }
        let frame = if launch.passes_status {
            frame.clone()
        } else {
            frame.indecisive()
        };
        let selection = call.selection.max(launch.selection);
        inner.selection = launch.selection.max(scope.selection);
        Some(match launch.work {
            Work::Program(words) => self.run(words, selection, &mut inner, &frame).output,
            Work::Each {
                template,
                placeholder,
                items,
            } => {
                let frame = Frame {
                    input: None,
                    ..frame
                };
                self.rounds(&items, |walker, item| {
                    let words = template
                        .iter()
                        .map(|word| word.replace(&placeholder, item))
                        .collect();
                    walker
                        .run(words, selection, &mut inner.clone(), &frame)
                        .output
                })
            }
            Work::Source {
                text,
                name,
                parameters,
            } => {
                enter_shell(name, parameters, &mut inner);
                self.shell(&text, &mut inner, &frame)
            }
            Work::Input { parameters } => {
                let text = frame.input.clone()?;
                enter_shell(program.to_owned(), parameters, &mut inner);
                inner.piped = true;
                self.shell(
                    text.text(),
                    &mut inner,
                    &Frame {
                        input: None,
                        ..frame
                    },
                )
            }
            Work::PowerShell(source) => {
                let piped = frame.input.clone().filter(|_| source.is_none());
                let source = source.or(piped.as_ref().map(|input| input.text().to_owned()))?;
                enter_shell(program.to_owned(), Vec::new(), &mut inner);
                inner.piped = piped.is_some();
                self.powershell(&source, &mut inner, &frame)
            }
            Work::Cmd(source) => {
                enter_shell(program.to_owned(), Vec::new(), &mut inner);
                self.cmd(&source, &mut inner, &frame)
            }
            Work::Script {
                path, parameters, ..
            } if is_batch_file(&path) => {
                let (text, script) = self.script(&path, &inner, &frame)?;
                inner.script = script;
                enter_shell(path.clone(), parameters, &mut inner);
                self.once(&path, |walker| walker.cmd(&text, &mut inner, &frame))?
            }
            Work::Script {
                path,
                parameters,
                needs_shebang,
            } => {
                let (text, script) = self.script(&path, &inner, &frame)?;
                let is_fresh = script.as_ref().is_some_and(|script| script.fresh);
                if needs_shebang && !is_shell_script(&path, &text, is_fresh) {
                    return None;
                }
                inner.script = script.or(inner.script);
                enter_shell(path.clone(), parameters, &mut inner);
                self.once(&path, |walker| walker.shell(&text, &mut inner, &frame))?
            }
        })
    }

    /// `source FILE`
    pub(super) fn include(
        &mut self,
        arguments: &[String],
        scope: &mut Scope,
        frame: &Frame,
    ) -> Outcome {
        let Some((path, (text, script))) = arguments
            .first()
            .and_then(|path| Some((path, self.script(path, scope, frame)?)))
        else {
            return Stream::unknown().into();
        };
        let outer = scope.clone();
        scope.script = script.or(scope.script.take());
        scope.via.push("source".to_owned());
        scope.set("BASH_SOURCE", vec![path.clone()], Selection::Named);
        if arguments.len() > 1 {
            scope.parameters = Rc::new(arguments[1..].to_vec());
        }
        let outcome = self
            .once(path, |walker| walker.source(&text, scope, frame))
            .unwrap_or_else(Outcome::silent);
        scope.set(
            "BASH_SOURCE",
            self.lookup("BASH_SOURCE", &outer).unwrap_or_default(),
            Selection::Named,
        );
        // A `return` in the file ends only the file.
        scope.may_have_ended = outer.may_have_ended || outcome.leaves == Some(Leave::Shell);
        (scope.script, scope.via, scope.parameters) = (outer.script, outer.via, outer.parameters);
        outcome.output.into()
    }

    /// A script's text, and which file it is unless it is a pipe.
    pub(super) fn script(
        &self,
        word: &str,
        scope: &Scope,
        frame: &Frame,
    ) -> Option<(String, Option<Script>)> {
        if listed(&["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"], word) {
            return Some((frame.input.as_ref()?.text().to_owned(), None));
        }
        let path = self
            .path(word, scope)
            .filter(|_| scope.place == Place::Here)?;
        match self.files.get(&path) {
            Some(content) if path.starts_with("/dev/fd") => Some((content.text().to_owned(), None)),
            Some(content) => Some((
                content.text().to_owned(),
                Some(Script { path, fresh: true }),
            )),
            None => Some((
                paths::read_small(&path, MAX_SCRIPT_BYTES)?.replace("\r\n", "\n"),
                Some(Script { path, fresh: false }),
            )),
        }
    }

    /// Follows a script unless it is already running.
    fn once<T>(&mut self, path: &str, follow: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self
            .running
            .iter()
            .filter(|running| *running == path)
            .count()
            >= 2
        {
            return None;
        }
        self.running.push(path.to_owned());
        let result = follow(self);
        self.running.pop();
        Some(result)
    }
}

/// A new shell keeps the exported variables. It may have been given the functions, too.
fn enter_shell(name: String, parameters: Vec<String>, scope: &mut Scope) {
    Rc::make_mut(&mut scope.variables).retain(|_, variable| variable.exported);
    scope.piped = false;
    scope.name = name;
    scope.parameters = Rc::new(parameters);
}

fn is_batch_file(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        ["bat", "cmd"]
            .iter()
            .any(|batch| extension.eq_ignore_ascii_case(batch))
    })
}

fn is_shell_script(path: &str, text: &str, is_fresh: bool) -> bool {
    match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
        Some(interpreter) => interpreter
            .split([' ', '/'])
            .any(|word| listed(programs::SHELLS, word)),
        None => path.ends_with(".sh") || (is_fresh && !hole::is_all_unknown(text)),
    }
}
