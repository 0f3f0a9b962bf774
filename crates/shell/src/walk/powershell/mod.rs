//! Follows PowerShell as it would run. Each cmdlet that changes or reads files is recorded, and then the POSIX
//! command that does the same, so that whoever knows `rm -r` knows `Remove-Item -Recurse`.

mod binding;
mod cmdlets;
mod commands;
mod files;
mod members;
mod signatures;
mod values;

use std::collections::HashMap;
use std::rc::Rc;

pub use self::signatures::is_cmdlet;
use self::values::{Value, Values};
use super::scope::{Frame, Scope, generalize};
use super::{Walker, prunes};
use crate::syntax::powershell::{self as syntax, Expression, Script};
use crate::{Cause, Channel, MAX_COMMANDS, Selection, Stream, hole, paths};

/// Expressions nest more finely than commands, so this many of their levels count as one of bash's.
const LEVELS_FOR_EACH_OF_BASH: usize = 4;
/// After this many rounds of a loop, one more stands for the rest.
const MAX_ROUNDS: usize = 256;
/// An assignment to these fails, and the line goes on with their old value.
const READ_ONLY: &[&str] = &["home", "pid", "pshome", "true", "false", "null"];

/// One PowerShell process.
struct Session<'w, 'a> {
    walker: &'w mut Walker<'a>,
    scope: &'w mut Scope,
    variables: HashMap<String, Values>,
    functions: HashMap<String, Rc<Script>>,
    aliases: HashMap<String, String>,
    /// The next command's status is the line's.
    decisive: bool,
    /// It has met a `return`, `throw` or `exit` that surely runs.
    leaving: bool,
    depth: usize,
}

impl Walker<'_> {
    pub fn powershell(&mut self, source: &str, scope: &mut Scope, frame: &Frame) -> Stream {
        let input = frame.input.iter().cloned().map(Value::Output).collect();
        let mut session = Session {
            walker: self,
            scope,
            variables: HashMap::from([("input".to_owned(), input)]),
            functions: HashMap::new(),
            aliases: HashMap::new(),
            decisive: frame.decisive,
            leaving: false,
            depth: 0,
        };
        values::stream(session.source(source))
    }
}

impl Session<'_, '_> {
    fn parse(&mut self, source: &str) -> Option<Script> {
        if !self.walker.spend(source.len(), self.scope) {
            return None;
        }
        syntax::parse(source)
            .map_err(|cause| self.walker.gap(cause, self.scope))
            .ok()
    }

    fn source(&mut self, source: &str) -> Values {
        self.parse(source)
            .map_or_else(values::unknown, |script| self.block(&script.body))
    }

    fn block(&mut self, block: &[Expression]) -> Values {
        let (mut output, decisive) = (Vec::new(), self.decisive);
        for (position, statement) in block.iter().enumerate() {
            let is_last = position + 1 == block.len();
            self.decisive = decisive && is_last;
            output.extend(self.statement(statement));
            if !is_last && let Some(directory) = self.scope.directory_before_doubtful_cd.take() {
                self.scope.directory_if_cd_fails = Some(directory).filter(|_| !self.scope.errexit);
            }
            if self.leaving && prunes(self.scope) {
                break;
            }
        }
        output
    }

    /// Only a command by itself, or between `&&`, decides how the line ends.
    fn statement(&mut self, statement: &Expression) -> Values {
        let decisive =
            self.decisive && matches!(statement, Expression::Pipeline(_) | Expression::All(_));
        let output = self.within_limits(decisive, statement);
        // A value by itself is printed.
        let is_value = matches!(
            statement,
            Expression::Variable(_)
                | Expression::Joined(_)
                | Expression::Member { .. }
                | Expression::Index(..)
                | Expression::Binary(..)
        );
        if is_value {
            self.print(&output);
        }
        output
    }

    /// Records what is known of the values as an `echo`, so that it can be followed to where it is shown.
    fn print(&mut self, values: &[Value]) {
        if self.scope.output != Channel::Captured && self.walker.commands < MAX_COMMANDS / 8 {
            let mut shown = values::texts(values);
            shown.retain(|text| hole::is_known(text));
            self.record([vec!["echo".to_owned()], shown].concat());
        }
    }

    fn value(&mut self, expression: &Expression) -> Values {
        let outer = std::mem::replace(&mut self.scope.output, Channel::Captured);
        let value = self.within_limits(false, expression);
        self.scope.output = outer;
        value
    }

    fn within_limits(&mut self, decisive: bool, expression: &Expression) -> Values {
        if self.depth / LEVELS_FOR_EACH_OF_BASH + self.walker.depth >= crate::MAX_NESTING {
            self.walker.gap(Cause::TooDeep, self.scope);
            return values::unknown();
        }
        if !self.walker.spend(32, self.scope) {
            return values::unknown();
        }
        let outer = std::mem::replace(&mut self.decisive, decisive);
        self.depth += 1;
        let values = self.evaluate(expression);
        self.depth -= 1;
        self.decisive = outer;
        let size = |value: &Value| {
            if let Value::Text(text, _) = value {
                16 + text.len() / 4
            } else {
                64
            }
        };
        if self.walker.spend(values.iter().map(size).sum(), self.scope) {
            values
        } else {
            values::unknown()
        }
    }

    fn text(&mut self, expression: &Expression) -> String {
        values::text(&self.value(expression))
    }

    fn evaluate(&mut self, expression: &Expression) -> Values {
        match expression {
            Expression::Text(text) => vec![Value::Text(text.clone(), Selection::Named)],
            Expression::Joined(pieces) => values::of(
                pieces
                    .iter()
                    .map(|piece| self.text(piece))
                    .collect::<String>(),
            ),
            Expression::Variable(name) => self.variable(name),
            Expression::List(block) => self.block(block),
            Expression::Table(entries) => {
                let entry = |(key, value): &_| (self.text(key).to_lowercase(), self.value(value));
                vec![Value::Table(Rc::new(entries.iter().map(entry).collect()))]
            }
            Expression::Script(script) => vec![Value::Script(script.clone())],
            Expression::Type(name) => vec![Value::Type(name.clone())],
            Expression::Unary(operator, counter) if operator == "++" || operator == "--" => {
                self.assign(counter, values::unknown());
                Vec::new()
            }
            Expression::Unary(operator, operand) => values::unary(operator, self.value(operand)),
            Expression::Binary(first, rest) => {
                let first = self.value(first);
                rest.iter().fold(first, |left, (operator, right)| {
                    values::binary(left, operator, self.value(right))
                })
            }
            Expression::Member {
                owner,
                name,
                arguments,
            } => self.member(owner, name, arguments.as_deref()),
            Expression::Index(owner, index) => {
                let (owner, index) = (self.value(owner), self.text(index));
                match (&owner[..], index.parse::<usize>()) {
                    ([Value::Table(_)], _) => self.property(&owner, &index.to_lowercase()),
                    ([Value::Text(..), ..], Ok(position)) if position < owner.len() => {
                        vec![owner[position].clone()]
                    }
                    // It may be any of them.
                    _ => owner,
                }
            }
            Expression::Assign {
                target,
                adds,
                value,
            } => {
                let mut value = self.value(value);
                if *adds {
                    value = self.add(target, value);
                }
                self.assign(target, value);
                Vec::new()
            }
            Expression::Pipeline(stages) => self.pipeline(stages),
            Expression::All(pipelines) => pipelines
                .iter()
                .flat_map(|pipeline| self.statement(pipeline))
                .collect(),
            Expression::If(branches) => self.conditional(branches),
            Expression::Each {
                variable,
                items,
                body,
            } => {
                let items = self.value(items);
                self.each(variable, &items, body)
            }
            Expression::Function(name, script) => {
                self.functions.insert(name.clone(), script.clone());
                Vec::new()
            }
            Expression::Leave(value) => {
                let value = self.block(value);
                (self.leaving, self.scope.may_have_ended) = (true, true);
                value
            }
        }
    }

    fn variable(&self, name: &str) -> Values {
        if let Some(name) = name.strip_prefix("env:") {
            return values::of(self.walker.windows_variable(name, self.scope));
        }
        let name = if name == "psitem" {
            "_"
        } else {
            name.rsplit(':').next().unwrap_or(name)
        };
        if let Some(values) = self.variables.get(name) {
            return values.clone();
        }
        let script = self
            .scope
            .script
            .as_ref()
            .map(|script| script.path.as_path());
        match name {
            "null" => Vec::new(),
            "true" | "false" => values::of_truth(Some(name == "true")),
            "home" | "pwd" => values::of(self.walker.windows_variable(name, self.scope)),
            "args" => self.scope.parameters.iter().flat_map(values::of).collect(),
            "psscriptroot" => values::of(
                script
                    .and_then(|path| path.parent())
                    .map(paths::to_word)
                    .unwrap_or_default(),
            ),
            "pscommandpath" => values::of(script.map(paths::to_word).unwrap_or_default()),
            "profile" => values::of(self.walker.windows_path(
                "~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1",
                self.scope,
            )),
            _ => values::unknown(),
        }
    }

    /// One value cannot be told from a list of one, so text is taken for a list if it is a whole path.
    fn add(&mut self, target: &Expression, added: Values) -> Values {
        let old = self.value(target);
        let is_suffix = old.len() == 1
            && values::text(&added).starts_with(['/', '\\', '.', ' ', ';', ':', '-']);
        if is_suffix {
            values::binary(old, "+", added)
        } else {
            [old, added].concat()
        }
    }

    fn assign(&mut self, target: &Expression, value: Values) {
        match target {
            Expression::Variable(name) => self.set(name, value),
            Expression::Unary(_, typed) => self.assign(typed, value),
            Expression::List(targets) => {
                for (target, item) in targets.iter().zip(values::items(&value)) {
                    self.assign(target, vec![item]);
                }
            }
            Expression::Member {
                owner, name: key, ..
            }
            | Expression::Index(owner, key) => {
                if let [Value::Table(entries)] = &self.value(owner)[..] {
                    let entry = (self.text(key).to_lowercase(), value);
                    let others = entries.iter().filter(|(key, _)| *key != entry.0).cloned();
                    let entries = others.take(MAX_ROUNDS).chain([entry.clone()]).collect();
                    self.assign(owner, vec![Value::Table(Rc::new(entries))]);
                }
            }
            _ => {}
        }
    }

    fn set(&mut self, name: &str, value: Values) {
        if let Some(name) = name.strip_prefix("env:") {
            return self
                .scope
                .export(&name.to_uppercase(), values::text(&value));
        }
        let name = name.rsplit(':').next().unwrap_or(name);
        if name == "erroractionpreference" {
            self.scope.errexit = values::text(&value).eq_ignore_ascii_case("stop");
        }
        if !READ_ONLY.contains(&name) {
            self.variables.insert(name.to_owned(), value);
        }
    }

    /// Takes every branch that may run. A variable that they disagree on stands for all its values.
    fn conditional(&mut self, branches: &[(Option<Expression>, syntax::Block)]) -> Values {
        let (mut output, mut ways, mut is_decided) = (Vec::new(), Vec::new(), false);
        let was_leaving = std::mem::take(&mut self.leaving);
        for (condition, body) in branches {
            let truth = match condition {
                Some(condition) => {
                    values::truth(&self.value(condition)).filter(|_| prunes(self.scope))
                }
                None => Some(true),
            };
            if truth != Some(false)
                && self.walker.spend(
                    64 * self.variables.values().map(Vec::len).sum::<usize>(),
                    self.scope,
                )
            {
                let before = self.variables.clone();
                output.extend(self.block(body));
                self.scope.directory_before_doubtful_cd = None;
                let after = std::mem::replace(&mut self.variables, before);
                ways.extend((!std::mem::take(&mut self.leaving)).then_some(after));
            }
            if truth == Some(true) {
                is_decided = true;
                break;
            }
        }
        self.leaving = was_leaving || (is_decided && ways.is_empty());
        if is_decided && let Some(way) = ways.pop() {
            self.variables = way;
        }
        for (name, theirs) in ways.into_iter().flatten() {
            let ours = self.variables.entry(name).or_default();
            match (&ours[..], &theirs[..]) {
                ([Value::Text(one, selection)], [Value::Text(other, _)])
                    if !one.is_empty() && !other.is_empty() =>
                {
                    *ours = vec![Value::Text(
                        generalize(&[one.clone(), other.clone()]),
                        *selection,
                    )];
                }
                _ if theirs.len() >= ours.len() && values::truth(&theirs) != Some(false) => {
                    *ours = theirs
                }
                _ => {}
            }
        }
        output
    }

    fn each(&mut self, variable: &str, items: &[Value], body: &[Expression]) -> Values {
        let mut items = values::items(items);
        // The body is still read: the items may exist by the time that the line runs.
        if items.is_empty() && !prunes(self.scope) {
            items = values::of(format!("./{}.absent", hole::UNKNOWN));
        }
        let (outer, was_leaving) = (self.variables.remove(variable), self.leaving);
        let (mut output, mut launching_rounds) = (Vec::new(), 0);
        for (position, item) in items.iter().enumerate() {
            let is_last = launching_rounds >= MAX_ROUNDS || self.walker.commands > MAX_COMMANDS / 4;
            let item = if is_last {
                Value::Text(
                    generalize(&values::texts(&items[position..])),
                    item.selection(),
                )
            } else {
                item.clone()
            };
            self.variables.insert(variable.to_owned(), vec![item]);
            let commands = self.walker.commands;
            output.extend(self.block(body));
            launching_rounds += usize::from(self.walker.commands > commands);
            self.leaving = was_leaving;
            if is_last {
                break;
            }
        }
        self.variables
            .extend(outer.map(|outer| (variable.to_owned(), outer)));
        output
    }
}
