//! Pipelines, and what a command's name stands for: a function, a script, a cmdlet or a program.

use std::rc::Rc;

use super::Session;
use super::binding::{Bound, Given, Signature};
use super::signatures::{self, UNIX_PROGRAMS};
use super::values::{self, Value, Values};
use crate::patterns::Matching;
use crate::syntax::powershell::{Argument, Expression, Script, Stage};
use crate::walk::scope::Frame;
use crate::{Channel, Selection, hole, paths, patterns};

/// Output is worked out by recursion through a pipeline, so a long one is worked out in steps.
const MAX_DEFERRED_STAGES: usize = 16;

impl Session<'_, '_> {
    pub(super) fn pipeline(&mut self, stages: &[Stage]) -> Values {
        let (mut input, decisive) = (None, self.decisive);
        let outer = (self.scope.input_from.clone(), self.scope.output.clone());
        for (position, stage) in stages.iter().enumerate() {
            let is_last = position + 1 == stages.len();
            self.walker.commands += 1;
            let pipe = Channel::Pipe(self.walker.commands);
            let targets: Vec<_> = stage
                .redirects
                .iter()
                .map(|redirect| self.text(&redirect.target))
                .collect();
            self.scope.output = match stage
                .redirects
                .iter()
                .position(|redirect| redirect.standard)
            {
                Some(redirect) if targets[redirect].is_empty() => {
                    Channel::File("/dev/null".to_owned())
                }
                Some(redirect) => Channel::File(self.path(&targets[redirect])),
                None if is_last => outer.1.clone(),
                None => pipe.clone(),
            };
            self.decisive = decisive && is_last;
            let mut output = match &stage.arguments {
                Some(arguments) => self.command(&stage.head, arguments, input),
                None => self.statement(&stage.head),
            };
            for (redirect, target) in stage.redirects.iter().zip(&targets) {
                let content = if redirect.standard {
                    std::mem::take(&mut output)
                } else {
                    values::unknown()
                };
                self.scope.input_from = Channel::Inherited;
                self.walker.write_to(
                    target,
                    values::stream(content),
                    redirect.appends,
                    self.scope,
                );
            }
            self.scope.input_from = pipe;
            if position % MAX_DEFERRED_STAGES == MAX_DEFERRED_STAGES - 1 {
                output = values::items(&output);
            }
            input = Some(output);
        }
        (self.scope.input_from, self.scope.output) = outer;
        input.unwrap_or_default()
    }

    fn command(
        &mut self,
        head: &Expression,
        arguments: &[Argument],
        input: Option<Values>,
    ) -> Values {
        let head = &self.value(head)[..];
        let (given, bare) = self.arguments(arguments);
        if let [Value::Script(script)] = head {
            return self.call(script, &given, input);
        }
        let typed = values::text(head);
        let typed = self
            .aliases
            .get(&typed.to_lowercase())
            .cloned()
            .unwrap_or(typed)
            .replace('\\', "/");
        let name = typed.to_lowercase();
        // A cmdlet may be named with its module.
        let name = name
            .strip_prefix("microsoft.powershell.")
            .and_then(|rest| rest.split('/').nth(1))
            .unwrap_or(&name);
        if let Some(function) = self.functions.get(name).cloned() {
            return self.once(name, |session| session.call(&function, &given, input));
        }
        if name.ends_with(".ps1") {
            return self
                .script_file(&typed, &given, input)
                .unwrap_or_else(values::unknown);
        }
        // These are functions, for those used to cmd.
        if let Some(target) = name
            .strip_prefix("cd")
            .filter(|target| ["..", "/", "~"].contains(target))
        {
            let given = [Given::Value(values::of(target))];
            return self.cmdlet(
                "Set-Location",
                "cd",
                &Signature {
                    positional: &["Path"],
                    ..Signature::default()
                }
                .bind(&given),
                None,
            );
        }
        let Some(cmdlet) = signatures::find(name) else {
            let is_cmdlet = typed.split_once('-').is_some_and(|(verb, _)| is_verb(verb))
                && !name.contains(['.', '/']);
            return if is_cmdlet {
                self.cmdlet(&typed, name, &Signature::default().bind(&given), input)
            } else {
                self.program(typed, &given, &bare, input)
            };
        };
        let bound = cmdlet.signature.bind(&given);
        let is_misfit = bound.has_unknown || !bound.rest.is_empty();
        let is_switch_of_cmd = |word: &String| word.len() == 2 && word.starts_with('/');
        let has_short_option = given
            .iter()
            .any(|given| matches!(given, Given::Parameter(name, _) if name.len() <= 2));
        if cmdlet.name == "Remove-Item" && is_misfit && bound.words().iter().any(is_switch_of_cmd) {
            let line = self.native_words(&given, &[]).0;
            return self.program(
                "cmd".to_owned(),
                &[Given::Value(
                    ["/c", name]
                        .into_iter()
                        .chain(line.iter().map(String::as_str))
                        .flat_map(values::of)
                        .collect(),
                )],
                &[],
                input,
            );
        }
        if cmdlet.name == "Remove-Item" && bound.has_unknown && has_short_option {
            return self.program("rm".to_owned(), &given, &bare, input);
        }
        let is_program = is_misfit
            || (cmdlet.name == "Invoke-WebRequest"
                && (has_short_option || name == "wget" && given.len() == 1));
        if is_program && UNIX_PROGRAMS.contains(&name) {
            return self.program(typed, &given, &bare, input);
        }
        self.cmdlet(cmdlet.name, name, &bound, input)
    }

    /// The arguments, and for each whether it is a bare word.
    fn arguments(&mut self, arguments: &[Argument]) -> (Vec<Given>, Vec<bool>) {
        let (mut given, mut bare) = (Vec::new(), Vec::new());
        for argument in arguments {
            match argument {
                Argument::Parameter(name, value) => given.push(Given::Parameter(
                    name.clone(),
                    value.as_ref().map(|value| self.value(value)),
                )),
                Argument::Bare(value) | Argument::Value(value) => {
                    given.push(Given::Value(self.value(value)))
                }
                Argument::Splat(name) => match &self.variable(name)[..] {
                    [Value::Table(entries)] => given.extend(
                        entries
                            .iter()
                            .map(|(key, value)| Given::Parameter(key.clone(), Some(value.clone()))),
                    ),
                    items => given.extend(items.iter().map(|item| match item {
                        Value::Text(word, _) if let Some(name) = word.strip_prefix('-') => {
                            Given::Parameter(name.to_owned(), None)
                        }
                        _ => Given::Value(vec![item.clone()]),
                    })),
                },
            }
            bare.resize(given.len(), matches!(argument, Argument::Bare(_)));
        }
        (given, bare)
    }

    fn native_words(&mut self, given: &[Given], bare: &[bool]) -> (Vec<String>, Selection) {
        let (mut words, mut selection) = (Vec::new(), Selection::Named);
        for (position, argument) in given.iter().enumerate() {
            match argument {
                Given::Parameter(name, None) => words.push(format!("-{name}")),
                Given::Parameter(name, Some(value)) => {
                    words.push(format!("-{name}:{}", values::text(value)))
                }
                Given::Value(value) if bare.get(position) == Some(&true) => {
                    let word = self.native_word(&values::texts(value).join(","));
                    let pattern =
                        Some(patterns::without_groups(&word)).filter(|_| word.contains(['*', '?']));
                    let found = pattern.map(|pattern| {
                        self.walker
                            .matches(&pattern, Matching::default(), self.scope)
                    });
                    selection = selection.max(
                        found
                            .as_ref()
                            .map_or(Selection::Named, |_| Selection::Pattern),
                    );
                    words.extend(
                        found
                            .filter(|found| !found.is_empty())
                            .unwrap_or(vec![word]),
                    );
                }
                Given::Value(value) => {
                    for item in values::items(value) {
                        selection = selection.max(item.selection());
                        words.push(self.native_word(&item.text()));
                    }
                }
            }
        }
        (words, selection)
    }

    /// A word that is plainly a path gets forward slashes. Any other may be code or a pattern.
    fn native_word(&self, word: &str) -> String {
        let is_in_path = |character: char| {
            character.is_alphanumeric()
                || hole::is_hole(character)
                || "\\/:.*~_- ".contains(character)
        };
        let first = word.split('\\').next().unwrap_or(word);
        let is_path = word.chars().all(is_in_path)
            && !first.is_empty()
            && !first.contains(' ')
            && !word.contains("\\\\");
        if is_path {
            self.walker.windows_path(word, self.scope)
        } else {
            word.to_owned()
        }
    }

    fn program(
        &mut self,
        name: String,
        given: &[Given],
        bare: &[bool],
        input: Option<Values>,
    ) -> Values {
        let (mut words, selection) = self.native_words(given, bare);
        words.insert(0, name);
        let frame = Frame {
            input: input.map(values::stream),
            decisive: self.decisive,
            ..Frame::default()
        };
        // A program cannot change this shell, whatever its name means to bash.
        vec![Value::Output(
            self.walker
                .run(words, selection, &mut self.scope.clone(), &frame)
                .output,
        )]
    }

    fn script_file(
        &mut self,
        path: &str,
        given: &[Given],
        input: Option<Values>,
    ) -> Option<Values> {
        let path = self.walker.windows_path(path, self.scope);
        let words = [vec![path.clone()], self.native_words(given, &[]).0].concat();
        self.record(words);
        let (text, script) = self.walker.script(&path, self.scope, &Frame::default())?;
        let outer = std::mem::replace(&mut self.scope.script, script);
        self.scope.via.push(paths::name(&path).to_lowercase());
        let output = self.once(&path, |session| {
            session.parse(&text).map_or_else(values::unknown, |script| {
                session.call(&script, given, input)
            })
        });
        self.scope.via.pop();
        self.scope.script = outer;
        Some(output)
    }

    /// Records a command that is no program.
    pub(super) fn record(&mut self, words: Vec<String>) {
        self.walker.commands += 1;
        if self
            .walker
            .spend(words.iter().map(String::len).sum(), self.scope)
        {
            let frame = Frame {
                decisive: self.decisive,
                ..Frame::default()
            };
            let call = self
                .walker
                .invocation(words, Selection::Named, self.scope, &frame);
            self.walker.reading.invocations.push(call);
        }
    }

    /// The second level of a recursion may get other arguments. Deeper ones show nothing new.
    fn once(&mut self, name: &str, follow: impl FnOnce(&mut Self) -> Values) -> Values {
        if self
            .walker
            .running
            .iter()
            .filter(|running| *running == name)
            .count()
            >= 2
        {
            return values::unknown();
        }
        self.walker.running.push(name.to_owned());
        let output = follow(self);
        self.walker.running.pop();
        output
    }

    /// Runs a function, a script or a script block.
    pub(super) fn call(
        &mut self,
        script: &Script,
        given: &[Given],
        input: Option<Values>,
    ) -> Values {
        let names = |is_switch| {
            let parameters = script
                .parameters
                .iter()
                .filter(|parameter| parameter.is_switch == is_switch);
            parameters
                .map(|parameter| parameter.name.as_str())
                .collect::<Vec<_>>()
        };
        let bound = Signature {
            positional: &names(false),
            valued: &[],
            switches: &names(true),
        }
        .bind(given);
        let mut outer = Vec::new();
        let mut shadow = |session: &mut Self, name: &str, value| {
            outer.push((
                name.to_owned(),
                session.variables.insert(name.to_owned(), value),
            ))
        };
        for parameter in &script.parameters {
            let value = match (bound.get(&parameter.name), &parameter.default, &input) {
                (Some(value), ..) => value.to_vec(),
                (None, Some(default), _) => self.value(default),
                (None, None, Some(input)) if !parameter.is_switch => input.clone(),
                (None, None, _) => Vec::new(),
            };
            shadow(self, &parameter.name, value);
        }
        // What is given to a script block or a function without parameters comes as it was typed.
        let rest = if script.parameters.is_empty() {
            self.native_words(given, &[])
                .0
                .iter()
                .flat_map(values::of)
                .collect()
        } else {
            bound.rest.clone()
        };
        shadow(self, "args", rest);
        if bound.has("WhatIf") {
            shadow(self, "whatifpreference", values::of_truth(Some(true)));
        }
        if let Some(input) = input {
            shadow(self, "input", input.clone());
            shadow(self, "_", input);
        }
        let was_leaving = std::mem::take(&mut self.leaving);
        let output = self.block(&script.body);
        self.leaving = was_leaving;
        for (name, value) in outer.into_iter().rev() {
            match value {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(&name),
            };
        }
        output
    }

    /// Runs every script block among the arguments of a cmdlet, such as `Start-Job`.
    pub(super) fn run_blocks(&mut self, bound: &Bound) -> Values {
        let all = bound
            .parameters
            .iter()
            .flat_map(|(_, value)| value)
            .chain(&bound.rest);
        let scripts: Vec<Rc<Script>> = all
            .filter_map(|value| {
                if let Value::Script(script) = value {
                    Some(script.clone())
                } else {
                    None
                }
            })
            .collect();
        let arguments = bound.get("ArgumentList").unwrap_or_default();
        let given: Vec<_> = arguments
            .iter()
            .map(|argument| Given::Value(vec![argument.clone()]))
            .collect();
        scripts
            .iter()
            .flat_map(|script| self.call(script, &given, None))
            .collect()
    }
}

/// As in `Get-Date`, and not `docker-compose` or `git-lfs`.
fn is_verb(word: &str) -> bool {
    const VERBS: &[&str] = &[
        "get", "set", "new", "remove", "clear", "format", "invoke", "start", "stop", "restart",
        "test", "write", "measure", "publish",
    ];
    word.starts_with(char::is_uppercase) || VERBS.contains(&word)
}
