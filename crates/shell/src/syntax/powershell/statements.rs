//! Statements, and the definitions of functions and classes.

use std::rc::Rc;

use super::{Block, Expression, Parameter, Parsed, Parser, Script, Stage, ends_word, is_in_name};

/// These only say when, or whether, their block runs.
const NAMED_BLOCKS: &[&str] = &[
    "begin", "process", "end", "clean", "dynamicparam", "finally", "data",
];

/// A block that may or may not run.
fn perhaps(body: Block) -> Expression {
    Expression::If(vec![(Some(Expression::Text(crate::hole::unknown())), body)])
}

impl Parser<'_> {
    /// Up to a closing bracket or the end.
    pub(super) fn script(&mut self) -> Parsed<Script> {
        let mut script = Script::default();
        loop {
            self.skip_lines();
            if self.take(";") {
                continue;
            }
            if matches!(self.peek(), None | Some(')' | '}')) {
                return Ok(script);
            }
            if self.starts_parameters() {
                script.parameters = self.parameters()?;
            } else if let Some(statement) = self.nested(Self::compound)? {
                script.body.push(statement);
            } else {
                script.body.push(self.chain()?);
                self.skip_spaces();
                // A job runs in the background.
                if self.take("&") {
                    script.body.push(Expression::List(Vec::new()));
                } else if !matches!(self.peek(), None | Some('\n' | ';' | ')' | '}')) {
                    return self.expected("the end of the statement");
                }
            }
        }
    }

    pub(super) fn enclosed(&mut self, opener: &str, closer: &str) -> Parsed<Script> {
        self.expect(opener)?;
        let script = self.nested(Self::script)?;
        self.expect(closer)?;
        Ok(script)
    }

    pub(super) fn statement(&mut self) -> Parsed<Expression> {
        self.skip_lines();
        self.nested(|parser| parser.compound()?.map_or_else(|| parser.chain(), Ok))
    }

    fn block(&mut self) -> Parsed<Block> {
        Ok(self.enclosed("{", "}")?.body)
    }

    fn condition(&mut self) -> Parsed<Expression> {
        self.group("(")
    }

    /// Takes `word`, if it comes next on this line or a later one.
    fn keyword(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        ahead.skip_lines();
        let found = ahead.take(word) && (ends_word(ahead.peek()) || ahead.sees("["));
        if found {
            *self = ahead;
        }
        found
    }

    /// `None`, with nothing taken, if no keyword starts the statement.
    fn compound(&mut self) -> Parsed<Option<Expression>> {
        let start = *self;
        if self.take(":") {
            self.take_while(is_in_name);
            self.skip_lines();
        }
        let word = self.take_while(is_in_name).to_lowercase();
        let is_keyword = ends_word(self.peek());
        self.skip_spaces();
        let mut ahead = *self;
        ahead.skip_lines();
        Ok(Some(match if is_keyword { word.as_str() } else { "" } {
            "if" => self.conditional()?,
            "while" | "for" => Expression::List(vec![self.condition()?, perhaps(self.block()?)]),
            "do" => {
                let mut body = self.block()?;
                if !self.keyword("while") && !self.keyword("until") {
                    return self.expected("`while` or `until`");
                }
                body.push(self.condition()?);
                Expression::List(body)
            }
            "foreach" if ahead.sees("(") => self.each()?,
            "switch" => self.switch()?,
            "try" => {
                let mut parts = vec![perhaps(self.block()?)];
                while self.keyword("catch") {
                    parts.push(self.handler()?);
                }
                Expression::List(parts)
            }
            "trap" => self.handler()?,
            "function" | "filter" => self.function()?,
            "class" | "enum" => self.class()?,
            "using" => Expression::Text(
                self.take_while(|character| !"\n;".contains(character))
                    .to_owned(),
            ),
            "return" | "throw" | "exit" | "break" | "continue" => {
                let mut value = Vec::new();
                if !matches!(self.peek(), None | Some('\n' | ';' | ')' | '}')) {
                    value.push(self.chain()?);
                }
                if word == "break" || word == "continue" {
                    Expression::List(Vec::new())
                } else {
                    Expression::Leave(value)
                }
            }
            name if NAMED_BLOCKS.contains(&name) && ahead.sees("{") => {
                Expression::List(self.block()?)
            }
            _ => {
                *self = start;
                return Ok(None);
            }
        }))
    }

    fn conditional(&mut self) -> Parsed<Expression> {
        let mut branches = vec![(Some(self.condition()?), self.block()?)];
        while self.keyword("elseif") {
            branches.push((Some(self.condition()?), self.block()?));
        }
        if self.keyword("else") {
            branches.push((None, self.block()?));
        }
        Ok(Expression::If(branches))
    }

    fn each(&mut self) -> Parsed<Expression> {
        self.expect("(")?;
        self.skip_lines();
        let variable = self.variable_name()?;
        self.expect("in")?;
        let items = Box::new(self.statement()?);
        self.expect(")")?;
        Ok(Expression::Each {
            variable,
            items,
            body: self.block()?,
        })
    }

    fn switch(&mut self) -> Parsed<Expression> {
        let mut reads_file = false;
        while self.take("-") {
            reads_file = self.take_while(is_in_name).starts_with(['f', 'F']);
            self.skip_spaces();
        }
        let items = Box::new(if reads_file {
            self.word()?
        } else {
            self.condition()?
        });
        self.expect("{")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines();
            if self.take("}") {
                let body = vec![Expression::If(arms)];
                return Ok(Expression::Each {
                    variable: "_".to_owned(),
                    items,
                    body,
                });
            }
            if !self.take(";") {
                let label = self.word()?;
                let subject = Box::new(Expression::Variable("_".to_owned()));
                let is_default = matches!(&label, Expression::Text(text) if text.eq_ignore_ascii_case("default"));
                let test = Expression::Binary(subject, vec![("-like".to_owned(), label)]);
                arms.push(((!is_default).then_some(test), self.block()?));
                // The default is tried last, wherever it stands.
                if let [.., (None, _), _] = &arms[..] {
                    let last = arms.len() - 1;
                    arms.swap(last - 1, last);
                }
            }
        }
    }

    /// What follows `catch` or `trap`.
    fn handler(&mut self) -> Parsed<Expression> {
        self.types()?;
        while self.take(",") {
            self.types()?;
        }
        Ok(perhaps(self.block()?))
    }

    /// Any number of types and attributes.
    fn types(&mut self) -> Parsed<Vec<String>> {
        let mut names = Vec::new();
        self.skip_lines();
        while self.sees("[") {
            names.push(self.type_name()?);
            self.skip_lines();
        }
        Ok(names)
    }

    /// Takes `param` and the attributes before it, if they come next.
    fn starts_parameters(&mut self) -> bool {
        let mut ahead = *self;
        let found = ahead.types().is_ok() && ahead.keyword("param");
        if found {
            *self = ahead;
        }
        found
    }

    fn parameters(&mut self) -> Parsed<Vec<Parameter>> {
        self.expect("(")?;
        self.separated(")", |parser| {
            let is_switch = parser.types()?.iter().any(|name| name == "switch");
            let name = parser.variable_name()?;
            parser.skip_lines();
            let default = parser.take("=").then(|| parser.item()).transpose()?;
            Ok(Parameter {
                name,
                is_switch,
                default,
            })
        })
    }

    fn function(&mut self) -> Parsed<Expression> {
        let name = self
            .take_while(|character| !ends_word(Some(character)))
            .to_lowercase();
        self.skip_lines();
        let parameters = self.sees("(").then(|| self.parameters()).transpose()?;
        let mut script = self.enclosed("{", "}")?;
        script.parameters.extend(parameters.into_iter().flatten());
        let name = name.rsplit(':').next().unwrap_or_default();
        Ok(Expression::Function(name.to_owned(), Rc::new(script)))
    }

    /// Objects are not followed, so each method counts as called.
    fn class(&mut self) -> Parsed<Expression> {
        self.take_while(|character| character != '{');
        self.expect("{")?;
        let mut methods = Vec::new();
        loop {
            self.types()?;
            if self.take("}") {
                return Ok(Expression::List(methods));
            } else if self.take("=") {
                methods.push(self.item()?);
            } else if self.sees("(") {
                self.parameters()?;
                self.skip_lines();
                if self.take(":") {
                    self.take_while(|character| character != '{');
                }
                methods.push(perhaps(self.block()?));
            } else if self
                .take_while(|character| is_in_name(character) || "$;".contains(character))
                .is_empty()
            {
                return self.expected("a member");
            }
        }
    }

    /// Pipelines between `&&` and `||`.
    fn chain(&mut self) -> Parsed<Expression> {
        let mut pipelines = vec![self.pipeline()?];
        let mut needs_all = true;
        loop {
            self.skip_spaces();
            if self.take("||") {
                needs_all = false;
            } else if !self.take("&&") {
                break;
            }
            self.skip_lines();
            pipelines.push(self.pipeline()?);
        }
        Ok(match pipelines.len() {
            1 => pipelines.remove(0),
            _ if needs_all => Expression::All(pipelines),
            _ => perhaps(pipelines),
        })
    }

    fn pipeline(&mut self) -> Parsed<Expression> {
        let mut stages = Vec::new();
        if self.starts_expression() {
            let head = self.expression()?;
            self.skip_spaces();
            let operators = ["=", "+=", "-=", "*=", "/=", "%=", "??="];
            if let Some(operator) = operators.into_iter().find(|operator| self.take(operator)) {
                let (target, value) = (Box::new(head), Box::new(self.statement()?));
                return Ok(Expression::Assign {
                    target,
                    adds: operator != "=",
                    value,
                });
            }
            let mut redirects = Vec::new();
            while self.redirect(&mut redirects)? {}
            stages.push(Stage {
                head,
                arguments: None,
                redirects,
            });
        } else {
            stages.push(self.command()?);
        }
        loop {
            // The bar may start the next line.
            let mut ahead = *self;
            ahead.skip_lines();
            if ahead.sees("||") || !ahead.take("|") {
                break;
            }
            *self = ahead;
            self.skip_lines();
            stages.push(self.command()?);
        }
        Ok(match &stages[..] {
            [
                Stage {
                    arguments: None,
                    redirects,
                    ..
                },
            ] if redirects.is_empty() => stages.remove(0).head,
            _ => Expression::Pipeline(stages),
        })
    }
}
