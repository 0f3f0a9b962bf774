//! A command, with its arguments and redirections.

use super::{Argument, Expression, Parsed, Parser, Redirect, Stage, ends_word, is_in_name, plain};

impl Parser<'_> {
    pub(super) fn command(&mut self) -> Parsed<Stage> {
        let is_dot = self.sees(".")
            && self
                .ahead(1)
                .is_none_or(|next| next.is_whitespace() || "$'\"({".contains(next));
        let head = if self.sees("&") || is_dot {
            self.next();
            self.skip_spaces();
            self.word()?
        } else if self.starts_expression() || self.sees("<") {
            return self.expected("a command");
        } else {
            self.bare_word()?
        };
        let (mut arguments, mut redirects) = (Vec::new(), Vec::new());
        let mut has_parameters = true;
        loop {
            while self.redirect(&mut redirects)? {}
            if matches!(self.peek(), None | Some('\n' | ';' | '|' | '&' | ')' | '}')) {
                return Ok(Stage {
                    head,
                    arguments: Some(arguments),
                    redirects,
                });
            }
            if self.sees("--%") && ends_word(self.ahead(3)) {
                self.take("--%");
                arguments.extend(self.verbatim());
            } else if self.sees("--") && ends_word(self.ahead(2)) && has_parameters {
                has_parameters = !self.take("--");
                arguments.push(Argument::Parameter("-".to_owned(), None));
            } else if has_parameters && let Some(parameter) = self.parameter()? {
                arguments.push(parameter);
            } else {
                arguments.push(self.argument()?);
            }
        }
    }

    /// Takes one if it comes next. One that only joins two streams is left out.
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        self.skip_spaces();
        if self.sees("<") {
            return self.expected("a pipe, and not `<`,");
        }
        let stream = self.peek().filter(|first| "123456*".contains(*first));
        if self.ahead(usize::from(stream.is_some())) != Some('>') {
            return Ok(false);
        }
        self.take_while(|character| Some(character) == stream);
        self.take(">");
        if self.take("&1") || self.take("&2") {
            return Ok(true);
        }
        let appends = self.take(">");
        self.skip_spaces();
        let standard = matches!(stream, None | Some('1' | '*'));
        redirects.push(Redirect {
            target: self.word()?,
            appends,
            standard,
        });
        Ok(true)
    }

    fn parameter(&mut self) -> Parsed<Option<Argument>> {
        let mut ahead = *self;
        if !ahead.take("-")
            || !ahead
                .peek()
                .is_some_and(|first| first.is_alphabetic() || "_?".contains(first))
        {
            return Ok(None);
        }
        let name = ahead.take_while(|character| {
            !ends_word(Some(character)) && !".[:'\"".contains(plain(character))
        });
        if matches!(ahead.peek(), Some('\'' | '"')) {
            return Ok(None);
        }
        let has_value = ahead.take(":");
        *self = ahead;
        self.skip_spaces();
        let value = has_value.then(|| self.words()).transpose()?;
        Ok(Some(Argument::Parameter(name.to_owned(), value)))
    }

    fn argument(&mut self) -> Parsed<Argument> {
        let mut ahead = *self;
        if ahead.take("@")
            && let name = ahead.take_while(is_in_name)
            && !name.is_empty()
            && ends_word(ahead.peek())
        {
            *self = ahead;
            return Ok(Argument::Splat(name.to_lowercase()));
        }
        let is_bare = !self.starts_value();
        let value = self.words()?;
        Ok(if is_bare {
            Argument::Bare(value)
        } else {
            Argument::Value(value)
        })
    }

    /// One word, or several between commas.
    fn words(&mut self) -> Parsed<Expression> {
        let mut items = vec![self.word()?];
        self.skip_spaces();
        while self.take(",") {
            self.skip_lines();
            items.push(self.word()?);
            self.skip_spaces();
        }
        Ok(if items.len() == 1 {
            items.remove(0)
        } else {
            Expression::List(items)
        })
    }

    /// After a string or a bracket, further text is another word: `"$dir"\build` is two.
    pub(super) fn word(&mut self) -> Parsed<Expression> {
        let second = self.ahead(1);
        if self.sees(".") && self.rest[1..].starts_with(['$', '\'', '"']) {
            return Ok(Expression::Text(self.next().into_iter().collect()));
        }
        if self.sees("$:")
            || (self.sees("@")
                && !second.is_some_and(|next| is_in_name(next) || "({'\"$?^".contains(next)))
        {
            return self.expected("a word");
        }
        if !self.starts_value() {
            return self.bare_word();
        }
        let value = self.nested(Self::primary)?;
        let mut ahead = *self;
        let is_dot_alone = ahead.take(".") && ends_word(ahead.peek()) && !ahead.sees("(");
        if is_dot_alone {
            Ok(value)
        } else {
            self.members(value)
        }
    }

    /// A variable starts a bare word if text follows it, as in `$HOME\notes`.
    fn starts_value(&self) -> bool {
        let mut ahead = *self;
        match (self.peek(), self.ahead(1)) {
            (Some('(' | '{' | '\'' | '"'), _) | (Some('$'), Some('(')) => true,
            (Some('@'), Some('(' | '{' | '\'' | '"')) => true,
            _ if self.starts_variable() && ahead.variable_name().is_ok() => {
                let is_whole = ends_word(ahead.peek()) || ahead.sees("[") || ahead.sees(">");
                let starts_name = |first| is_in_name(first) || "$('\"".contains(first);
                is_whole
                    || ((ahead.take(".") || ahead.take("::"))
                        && ahead.peek().is_some_and(starts_name))
            }
            _ => false,
        }
    }

    /// What follows `--%`, up to a pipe: only double quotes count in it.
    fn verbatim(&mut self) -> Vec<Argument> {
        let mut words = Vec::new();
        loop {
            self.take_while(|character| character == ' ' || character == '\t');
            let mut word = String::new();
            while self
                .peek()
                .is_some_and(|next| !next.is_whitespace() && next != '|')
                && !self.sees("&&")
            {
                if self.take("\"") {
                    word += self.take_while(|character| !"\"\n".contains(character));
                    self.take("\"");
                } else {
                    word.extend(self.next());
                }
            }
            if word.is_empty() {
                return words;
            }
            words.push(Argument::Value(Expression::Text(word)));
        }
    }
}
