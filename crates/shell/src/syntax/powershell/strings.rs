//! Strings, variables, and the bare words that mix both.

use super::{Expression, Parsed, Parser, ends_word, is_in_name, plain};

#[derive(Default)]
struct Pieces(Vec<Expression>);

impl Pieces {
    fn push(&mut self, character: char) {
        match self.0.last_mut() {
            Some(Expression::Text(text)) => text.push(character),
            _ => self.0.push(Expression::Text(character.into())),
        }
    }

    fn finish(mut self) -> Expression {
        match &self.0[..] {
            [Expression::Text(_)] => self.0.remove(0),
            _ => Expression::Joined(self.0),
        }
    }
}

impl Parser<'_> {
    pub(super) fn starts_variable(&self) -> bool {
        self.sees("$")
            && self
                .ahead(1)
                .is_some_and(|next| is_in_name(next) || "{$?^".contains(next))
    }

    pub(super) fn variable_name(&mut self) -> Parsed<String> {
        if !self.starts_variable() {
            return self.expected("a variable");
        }
        self.next();
        if self.take("{") {
            let name = self
                .take_while(|character| character != '}')
                .replace('`', "");
            return self.expect("}").map(|()| name.to_lowercase());
        }
        if self.peek().is_some_and(|first| "$?^".contains(first)) {
            return Ok(self.next().into_iter().collect());
        }
        let is_part = |character| is_in_name(character) || character == '?';
        let mut name = self.take_while(is_part).to_owned();
        while self.ahead(1).is_some_and(is_part) && self.take(":") {
            name = name + ":" + self.take_while(is_part);
        }
        Ok(name.to_lowercase())
    }

    pub(super) fn string(&mut self) -> Parsed<Expression> {
        let mut pieces = Pieces::default();
        self.quoted(&mut pieces)?;
        Ok(pieces.finish())
    }

    /// `@'...'@` or `@"..."@`, which ends only at the start of a line.
    pub(super) fn here_string(&mut self) -> Parsed<Expression> {
        self.next();
        let expands = self.next().map(plain) == Some('"');
        let closer = if expands { "\n\"@" } else { "\n'@" };
        self.take_while(|character| character.is_whitespace() && character != '\n');
        if !self.sees("\n") {
            return self.expected("a new line");
        }
        if !self.sees(closer) {
            self.next();
        }
        let mut pieces = Pieces::default();
        while !self.take(closer) {
            match self.rest.strip_prefix('\r') {
                Some(after) => self.rest = after,
                None => self.piece(expands, &mut pieces)?,
            }
        }
        Ok(pieces.finish())
    }

    /// A word that starts without a quote.
    pub(super) fn bare_word(&mut self) -> Parsed<Expression> {
        if ends_word(self.peek()) {
            return self.expected("a word");
        }
        let mut pieces = Pieces::default();
        while !ends_word(self.peek()) && !self.sees("`\n") {
            if matches!(self.peek(), Some('\'' | '"')) {
                self.quoted(&mut pieces)?;
            } else {
                self.piece(true, &mut pieces)?;
            }
        }
        Ok(pieces.finish())
    }

    fn quoted(&mut self, pieces: &mut Pieces) -> Parsed<()> {
        let quote = self.next().map(plain);
        loop {
            if self.peek() == quote {
                self.next();
                // A quote is written twice.
                if self.peek() != quote {
                    return Ok(());
                }
            }
            self.piece(quote == Some('"'), pieces)?;
        }
    }

    /// One character, escape, variable or subexpression.
    fn piece(&mut self, expands: bool, pieces: &mut Pieces) -> Parsed<()> {
        if expands && self.sees("$(") {
            pieces.0.push(self.group("$(")?);
        } else if expands && self.starts_variable() {
            pieces.0.push(Expression::Variable(self.variable_name()?));
        } else {
            let is_escaped = expands && self.take("`");
            let Some(character) = self.next() else {
                return self.expected("more text");
            };
            pieces.push(if is_escaped {
                self.escape(character)
            } else {
                character
            });
        }
        Ok(())
    }

    fn escape(&mut self, character: char) -> char {
        match character {
            '0' => '\0',
            'a' => '\x07',
            'b' => '\x08',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'u' if self.take("{") => {
                let code =
                    u32::from_str_radix(self.take_while(|digit| digit.is_ascii_hexdigit()), 16);
                self.take("}");
                code.ok()
                    .and_then(char::from_u32)
                    .unwrap_or(crate::hole::UNKNOWN)
            }
            other => other,
        }
    }
}
