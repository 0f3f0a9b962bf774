//! Statements and compound commands.

use std::rc::Rc;

use shuck_ast as ast;

use super::{
    Assignment, Block, Command, Index, Link, Lowering, Operation, Part, Redirect, Statement, Word,
    literal,
};
use crate::{Access, Cause};

fn quoted(text: &str) -> Word {
    vec![Part::Quoted(text.to_owned())]
}

fn is_pipe(operator: ast::BinaryOp) -> bool {
    matches!(operator, ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll)
}

impl Lowering<'_> {
    pub(super) fn block(self, sequence: &ast::StmtSeq) -> Result<Block, Cause> {
        let inner = self.deeper()?;
        // The parser takes `rm (a|b)` for two commands, where bash finds a mistake and zsh a pattern.
        for (first, next) in sequence.iter().zip(sequence.iter().skip(1)) {
            let between = self
                .source
                .get(first.span.end.offset()..next.span.start.offset());
            let is_subshell = matches!(
                next.command,
                ast::Command::Compound(ast::CompoundCommand::Subshell(_))
            );
            let is_unended = first.terminator.is_none() && !self.text(first.span)?.ends_with('\n');
            if is_subshell && is_unended && between.is_some_and(|between| !between.contains('\n')) {
                return Err(Cause::Syntax("a `(` follows a command's words".to_owned()));
            }
        }
        sequence
            .iter()
            .map(|statement| inner.statement(statement))
            .collect()
    }

    fn statement(self, statement: &ast::Stmt) -> Result<Statement, Cause> {
        let redirects = statement
            .redirects
            .iter()
            .filter_map(|redirect| self.redirect(redirect).transpose());
        Ok(Statement {
            command: self.command(&statement.command)?,
            redirects: redirects.collect::<Result<_, _>>()?,
            negated: statement.negated,
            bash_operator: bash_operator(statement),
            background: matches!(
                statement.terminator,
                Some(ast::StmtTerminator::Background(_))
            ),
        })
    }

    fn command(self, command: &ast::Command) -> Result<Command, Cause> {
        Ok(match command {
            ast::Command::Simple(simple) => {
                let name = Some(&simple.name)
                    .filter(|name| name.span.start.offset() != name.span.end.offset());
                let words = self.words(name.into_iter().chain(&simple.args))?;
                Command::Simple {
                    assignments: self.assignments(&simple.assignments)?,
                    words,
                }
            }
            ast::Command::Builtin(builtin) => {
                let (name, first, rest, assignments) = match builtin {
                    ast::BuiltinCommand::Break(b) => {
                        ("break", &b.depth, &b.extra_args, &b.assignments)
                    }
                    ast::BuiltinCommand::Continue(b) => {
                        ("continue", &b.depth, &b.extra_args, &b.assignments)
                    }
                    ast::BuiltinCommand::Return(b) => {
                        ("return", &b.code, &b.extra_args, &b.assignments)
                    }
                    ast::BuiltinCommand::Exit(b) => {
                        ("exit", &b.code, &b.extra_args, &b.assignments)
                    }
                };
                let mut words = vec![quoted(name)];
                words.extend(self.words(first.iter().chain(rest))?);
                Command::Simple {
                    assignments: self.assignments(assignments)?,
                    words,
                }
            }
            ast::Command::Decl(declaration) => self.declaration(declaration)?,
            ast::Command::Binary(binary) => self.deeper()?.binary(binary)?,
            ast::Command::Compound(compound) => self.compound(compound)?,
            ast::Command::Function(function) => Command::Function {
                name: function
                    .static_names()
                    .next()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
                body: Rc::new(self.deeper()?.statement(&function.body)?),
            },
            ast::Command::AnonymousFunction(function) => {
                Command::Group(vec![self.deeper()?.statement(&function.body)?])
            }
        })
    }

    fn declaration(self, declaration: &ast::DeclClause) -> Result<Command, Cause> {
        let mut exported = declaration.variant.as_str() == "export";
        let mut assignments = self.assignments(&declaration.assignments)?;
        let mut words = Vec::new();
        for operand in &declaration.operands {
            match operand {
                ast::DeclOperand::Flag(flag) => {
                    exported |= self.text(flag.span)?.contains('x');
                    words.push(self.word(flag)?);
                }
                ast::DeclOperand::Name(reference) => words.push(quoted(reference.name.as_str())),
                ast::DeclOperand::Assignment(assignment) => {
                    assignments.push(self.assignment(assignment)?)
                }
                ast::DeclOperand::Dynamic(word) => words.push(self.word(word)?),
            }
        }
        if declaration.variant.as_str() == "readonly" {
            words.push(quoted("-r"));
        }
        Ok(Command::Declare {
            exported,
            local: declaration.variant.as_str() == "local",
            assignments,
            words,
        })
    }

    /// The parser nests a chain to the left, one level for each operator. Ours is flat.
    fn binary(self, binary: &ast::BinaryCommand) -> Result<Command, Cause> {
        let pipeline = is_pipe(binary.op);
        let mut links = vec![binary];
        let mut first = &*binary.left;
        while let ast::Command::Binary(left) = &first.command
            && is_pipe(left.op) == pipeline
            && !first.negated
            && first.redirects.is_empty()
        {
            links.push(left);
            first = &left.left;
        }
        let first = self.statement(first)?;
        let mut rest = Vec::new();
        for link in links.into_iter().rev() {
            rest.push((
                if link.op == ast::BinaryOp::Or {
                    Link::Or
                } else {
                    Link::And
                },
                self.statement(&link.right)?,
            ));
        }
        Ok(if pipeline {
            Command::Pipeline(
                std::iter::once(first)
                    .chain(rest.into_iter().map(|(_, stage)| stage))
                    .collect(),
            )
        } else {
            Command::Chain(Box::new(first), rest)
        })
    }

    fn compound(self, compound: &ast::CompoundCommand) -> Result<Command, Cause> {
        use ast::CompoundCommand as C;
        Ok(match compound {
            C::If(command) => {
                let mut branches = vec![(
                    self.block(&command.condition)?,
                    self.block(&command.then_branch)?,
                )];
                for (condition, body) in &command.elif_branches {
                    branches.push((self.block(condition)?, self.block(body)?));
                }
                let otherwise = command
                    .else_branch
                    .as_ref()
                    .map(|body| self.block(body))
                    .transpose()?;
                Command::If {
                    branches,
                    otherwise: otherwise.unwrap_or_default(),
                }
            }
            C::For(command) => {
                let all = Part::Parameter {
                    name: "@".into(),
                    index: Index::From(0),
                    operation: Operation::None,
                    quoted: true,
                };
                let name = command
                    .targets
                    .first()
                    .and_then(|target| target.name.as_ref());
                Command::For {
                    name: name.map(ToString::to_string).unwrap_or_default(),
                    words: command
                        .words
                        .as_ref()
                        .map_or(Ok(vec![vec![all]]), |words| self.words(words))?,
                    body: self.block(&command.body)?,
                }
            }
            C::Select(command) => Command::For {
                name: command.variable.to_string(),
                words: self.words(&command.words)?,
                body: self.block(&command.body)?,
            },
            C::ArithmeticFor(command) => {
                let header = ast::Span::from_positions(
                    command.left_paren_span.end, command.right_paren_span.start,
                );
                Command::While {
                    condition: vec![self.arithmetic(header)?.into()],
                    body: self.block(&command.body)?,
                }
            }
            C::While(command) => Command::While {
                condition: self.block(&command.condition)?,
                body: self.block(&command.body)?,
            },
            C::Until(command) => Command::While {
                condition: self.block(&command.condition)?,
                body: self.block(&command.body)?,
            },
            C::Case(command) => {
                let mut arms = Vec::new();
                for arm in &command.cases {
                    let patterns = arm.patterns.iter().map(|pattern| self.pattern(pattern));
                    arms.push((patterns.collect::<Result<_, _>>()?, self.block(&arm.body)?));
                }
                Command::Case {
                    subject: self.word(&command.word)?,
                    arms,
                }
            }
            C::Subshell(body) => Command::Subshell(self.block(body)?),
            C::BraceGroup(body) => Command::Group(self.block(body)?),
            C::Arithmetic(command) => self.arithmetic(command.span)?,
            C::Time(command) => {
                let inner = self.deeper()?;
                Command::Group(
                    command
                        .command
                        .iter()
                        .map(|timed| inner.statement(timed))
                        .collect::<Result<_, _>>()?,
                )
            }
            C::Conditional(command) => {
                let mut words = Vec::new();
                self.condition(&command.expression, &mut words)?;
                Command::Test(words)
            }
            C::Coproc(command) => Command::Group(vec![Statement {
                background: true,
                ..self.deeper()?.statement(&command.body)?
            }]),
            C::Foreach(command) => Command::For {
                name: command.variable.to_string(),
                words: self.words(&command.words)?,
                body: self.block(&command.body)?,
            },
            C::Repeat(command) => Command::While {
                condition: Vec::new(),
                body: self.block(&command.body)?,
            },
            C::Always(command) => Command::Group(
                [
                    self.block(&command.body)?,
                    self.block(&command.always_body)?,
                ]
                .into_iter()
                .flatten()
                .collect(),
            ),
        })
    }

    fn arithmetic(self, span: ast::Span) -> Result<Command, Cause> {
        Ok(Command::Test(vec![vec![self.opaque(self.text(span)?)?]]))
    }

    fn condition(
        self,
        expression: &ast::ConditionalExpr,
        words: &mut Vec<Word>,
    ) -> Result<(), Cause> {
        let inner = self.deeper()?;
        match expression {
            ast::ConditionalExpr::Binary(binary) => {
                inner.condition(&binary.left, words)?;
                words.push(quoted(binary.op.as_str()));
                inner.condition(&binary.right, words)?;
            }
            ast::ConditionalExpr::Unary(unary) => {
                words.push(quoted(unary.op.as_str()));
                inner.condition(&unary.expr, words)?;
            }
            ast::ConditionalExpr::Parenthesized(group) => inner.condition(&group.expr, words)?,
            ast::ConditionalExpr::Word(word) | ast::ConditionalExpr::Regex(word) => {
                words.push(self.word(word)?)
            }
            ast::ConditionalExpr::Pattern(pattern) => words.push(self.pattern(pattern)?),
            ast::ConditionalExpr::VarRef(reference) => {
                words.push(vec![self.opaque(self.text(reference.span)?)?])
            }
        }
        Ok(())
    }

    fn assignments(self, assignments: &[ast::Assignment]) -> Result<Vec<Assignment>, Cause> {
        assignments
            .iter()
            .map(|assignment| self.assignment(assignment))
            .collect()
    }

    fn assignment(self, assignment: &ast::Assignment) -> Result<Assignment, Cause> {
        let (mut values, mut array) = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => (vec![self.word(word)?], false),
            ast::AssignmentValue::Compound(list) => (
                self.words(list.elements.iter().map(|element| &element.value().word))?,
                true,
            ),
        };
        let mut append = assignment.append;
        if let Some(subscript) = &assignment.target.subscript {
            // Which element is set matters less than that the array holds the value.
            (array, append) = (true, true);
            if let Part::Opaque(substitutions) = self.opaque(self.text(subscript.span())?)?
                && !substitutions.is_empty()
            {
                values.push(substitutions);
            }
        }
        Ok(Assignment {
            name: assignment.target.name.to_string(),
            values,
            array,
            append,
        })
    }

    fn redirect(self, redirect: &ast::Redirect) -> Result<Option<Redirect>, Cause> {
        use ast::RedirectKind as K;
        let word = match &redirect.target {
            ast::RedirectTarget::Heredoc(heredoc) => {
                return Ok(Some(Redirect::Text(self.heredoc(&heredoc.body)?)));
            }
            ast::RedirectTarget::Word(word) => word,
        };
        let mut target = self.word(word)?;
        let access = match redirect.kind {
            K::HereString | K::HereDoc | K::HereDocStrip => {
                target.push(Part::Quoted("\n".to_owned()));
                return Ok(Some(Redirect::Text(target)));
            }
            K::DupOutput | K::DupInput if is_descriptor(&target) => return Ok(None),
            K::Input | K::DupInput => Access::Read,
            K::Output | K::Clobber | K::OutputBoth | K::DupOutput => Access::Truncate,
            K::Append | K::ReadWrite => Access::Append,
        };
        let standard = redirect
            .fd
            .is_none_or(|fd| fd == i32::from(access != Access::Read));
        Ok(Some(Redirect::File {
            access,
            target,
            standard,
        }))
    }
}

fn bash_operator(statement: &ast::Stmt) -> Option<&'static str> {
    if let ast::Command::Compound(ast::CompoundCommand::Conditional(_)) = statement.command {
        return Some("[[");
    }
    statement
        .redirects
        .iter()
        .find_map(|redirect| match redirect.kind {
            ast::RedirectKind::HereString => Some("<<<"),
            ast::RedirectKind::OutputBoth => Some("&>"),
            _ => None,
        })
}

fn is_descriptor(word: &Word) -> bool {
    literal(word).is_some_and(|text| {
        text.bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'-')
    })
}
