//! Going through everything that is written in a script, substitutions included.

use super::{Assignment, Command, Operation, Part, Redirect, Statement, Word};

pub enum Node<'a> {
    Statement(&'a Statement),
    /// `splits` is set where the shell cuts an unquoted value at its spaces.
    Part {
        part: &'a Part,
        splits: bool,
    },
}

type Visitor<'v, 'a> = &'v mut dyn FnMut(Node<'a>);

pub fn visit<'a>(block: impl IntoIterator<Item = &'a Statement>, visitor: Visitor<'_, 'a>) {
    for statement in block {
        visitor(Node::Statement(statement));
        command(&statement.command, visitor);
        for redirect in &statement.redirects {
            match redirect {
                Redirect::File { target, .. } => words([target], true, visitor),
                Redirect::Text(text) => words([text], false, visitor),
            }
        }
    }
}

fn command<'a>(command: &'a Command, visitor: Visitor<'_, 'a>) {
    match command {
        Command::Simple {
            assignments,
            words: list,
        }
        | Command::Declare {
            assignments,
            words: list,
            ..
        } => {
            for Assignment { values, array, .. } in assignments {
                words(values, *array, visitor);
            }
            words(list, true, visitor);
        }
        Command::Group(block) | Command::Subshell(block) | Command::Pipeline(block) => {
            visit(block, visitor)
        }
        Command::Chain(first, rest) => {
            visit([&**first], visitor);
            visit(rest.iter().map(|(_, next)| next), visitor);
        }
        Command::If {
            branches,
            otherwise,
        } => {
            for (condition, body) in branches {
                visit(condition.iter().chain(body), visitor);
            }
            visit(otherwise, visitor);
        }
        Command::For {
            words: list, body, ..
        } => {
            words(list, true, visitor);
            visit(body, visitor);
        }
        Command::While { condition, body } => visit(condition.iter().chain(body), visitor),
        Command::Case { subject, arms } => {
            words([subject], false, visitor);
            for (patterns, body) in arms {
                words(patterns, false, visitor);
                visit(body, visitor);
            }
        }
        Command::Function { body, .. } => visit([&**body], visitor),
        Command::Test(list) => words(list, false, visitor),
    }
}

fn words<'a>(list: impl IntoIterator<Item = &'a Word>, splits: bool, visitor: Visitor<'_, 'a>) {
    for part in list.into_iter().flatten() {
        visitor(Node::Part { part, splits });
        match part {
            Part::Output { body, .. } | Part::Process { body, .. } => visit(&**body, visitor),
            Part::Opaque(word) => words([word], false, visitor),
            Part::Parameter {
                operation: Operation::Default { value, .. } | Operation::Alternative(value),
                ..
            } => {
                words([value], splits, visitor);
            }
            Part::Parameter { .. } | Part::Bare(_) | Part::Quoted(_) => {}
        }
    }
}
