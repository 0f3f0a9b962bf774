//! Operators, members and literals.

use std::rc::Rc;

use super::{Expression, Parsed, Parser, ends_word, is_in_name};

/// Binary operators, the loosest first. Any other that is spelled with letters is a comparison.
const RANKS: &[&[&str]] = &[
    &["-and", "-or", "-xor"],
    &["-band", "-bor", "-bxor"],
    &[],
    &["??"],
    &["+", "-"],
    &["*", "/", "%"],
    &["-f"],
    &[".."],
];
const COMPARISON: usize = 2;
/// Each may also start with `c` or `i`, for its way with case.
const COMPARISONS: &[&str] = &[
    "eq", "ne", "gt", "ge", "lt", "le", "like", "notlike", "match", "notmatch", "contains",
    "notcontains", "in", "notin", "replace", "split", "join", "is", "isnot", "as", "shl", "shr",
];
const UNARY: &[&str] = &[
    "-not", "-bnot", "-join", "-split", "++", "--", "!", "+", "-",
];
const SIZES: &[&str] = &[
    "", "kb", "mb", "gb", "tb", "pb", "l", "d", "u", "ul", "n", "s", "us", "y", "uy",
];

impl Parser<'_> {
    /// As opposed to a command, such as `7z` or `./build.ps1`.
    pub(super) fn starts_expression(&self) -> bool {
        let mut ahead = *self;
        match self.peek() {
            Some('$' | '\'' | '"' | '(' | '[' | '{' | '@' | ',' | '!' | '+' | '-') => true,
            _ => {
                ahead.number().is_some()
                    && (ends_word(ahead.peek())
                        || ahead.sees("..")
                        || ahead.peek().is_some_and(|next| "+-*/%>".contains(next)))
            }
        }
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.ternary(true)
    }

    /// An expression in a place where a comma ends it.
    pub(super) fn item(&mut self) -> Parsed<Expression> {
        self.ternary(false)
    }

    fn ternary(&mut self, commas: bool) -> Parsed<Expression> {
        self.nested(|parser| {
            let condition = parser.binary(0, commas)?;
            if parser.sees("??") || !parser.take("?") {
                return Ok(condition);
            }
            let yes = parser.ternary(commas)?;
            parser.expect(":")?;
            Ok(Expression::If(vec![
                (Some(condition), vec![yes]),
                (None, vec![parser.ternary(commas)?]),
            ]))
        })
    }

    fn binary(&mut self, lowest: usize, commas: bool) -> Parsed<Expression> {
        let mut left = self.list(commas)?;
        while let Some((_, rank)) = { *self }.operator().filter(|(_, rank)| *rank >= lowest) {
            let mut rest = Vec::new();
            while { *self }.operator().is_some_and(|(_, next)| next == rank) {
                let (operator, _) = self.operator().unwrap_or_default();
                rest.push((
                    operator,
                    self.nested(|parser| parser.binary(rank + 1, commas))?,
                ));
            }
            left = Expression::Binary(Box::new(left), rest);
        }
        Ok(left)
    }

    /// A binary operator and its rank.
    fn operator(&mut self) -> Option<(String, usize)> {
        if self.ahead(1).is_some_and(char::is_alphabetic) && self.take("-") {
            let word = self.take_while(char::is_alphabetic).to_lowercase();
            let name = format!("-{word}");
            let comparison = COMPARISONS
                .iter()
                .find(|known| matches!(word.strip_suffix(**known), Some("" | "c" | "i")));
            return match comparison {
                Some(known) => Some((format!("-{known}"), COMPARISON)),
                None => RANKS
                    .iter()
                    .position(|rank| rank.contains(&name.as_str()))
                    .map(|rank| (name, rank)),
            };
        }
        // Before a redirection, `*` is every stream.
        if self.sees("*>") {
            return None;
        }
        let mut ranked = RANKS
            .iter()
            .enumerate()
            .flat_map(|(rank, names)| names.iter().map(move |name| (*name, rank)));
        let (name, rank) = ranked.find(|(name, _)| self.take(name))?;
        (!self.sees("=")).then(|| (name.to_owned(), rank))
    }

    fn list(&mut self, commas: bool) -> Parsed<Expression> {
        let mut items = vec![self.unary()?];
        self.skip_spaces();
        while commas && self.take(",") {
            items.push(self.unary()?);
            self.skip_spaces();
        }
        Ok(if items.len() == 1 {
            items.remove(0)
        } else {
            Expression::List(items)
        })
    }

    fn unary(&mut self) -> Parsed<Expression> {
        self.skip_lines();
        self.nested(|parser| {
            if parser.take(",") {
                return parser.unary();
            }
            if let Some(operator) = UNARY.iter().find(|operator| parser.take(operator)) {
                return Ok(Expression::Unary(
                    (*operator).to_owned(),
                    Box::new(parser.unary()?),
                ));
            }
            if !parser.sees("[") {
                let value = parser.primary()?;
                let value = parser.members(value)?;
                let counts = parser.take("++") || parser.take("--");
                return Ok(if counts {
                    Expression::Unary("++".to_owned(), Box::new(value))
                } else {
                    value
                });
            }
            let name = parser.type_name()?;
            let mut ahead = *parser;
            ahead.skip_spaces();
            let is_operator = ahead.sees(",")
                || (ahead.sees("-")
                    && ahead.ahead(1).is_some_and(char::is_alphabetic)
                    && !ahead.sees("-not "));
            if ahead.starts_expression() && !is_operator {
                Ok(Expression::Unary(name, Box::new(parser.unary()?)))
            } else {
                parser.members(Expression::Type(name))
            }
        })
    }

    pub(super) fn primary(&mut self) -> Parsed<Expression> {
        match (self.peek(), self.ahead(1)) {
            (Some('('), _) => self.group("("),
            (Some('$'), Some('(')) => self.group("$("),
            (Some('@'), Some('(')) => self.group("@("),
            (Some('{'), _) => Ok(Expression::Script(Rc::new(self.enclosed("{", "}")?))),
            (Some('@'), Some('{')) => self.table(),
            (Some('@'), Some('\'' | '"')) => self.here_string(),
            (Some('\'' | '"'), _) => self.string(),
            (Some('$'), _) => Ok(Expression::Variable(self.variable_name()?)),
            _ => self.number().map_or_else(|| self.expected("a value"), Ok),
        }
    }

    pub(super) fn group(&mut self, opener: &str) -> Parsed<Expression> {
        Ok(Expression::List(self.enclosed(opener, ")")?.body))
    }

    /// The members, calls and indexes that follow `owner` with no space between.
    pub(super) fn members(&mut self, mut owner: Expression) -> Parsed<Expression> {
        let depth = self.depth;
        loop {
            let mut ahead = *self;
            ahead.take("?");
            if ahead.take("[") {
                *self = ahead;
                owner = Expression::Index(Box::new(owner), Box::new(self.expression()?));
                self.expect("]")?;
            } else if !ahead.sees("..") && (ahead.take(".") || ahead.take("::")) {
                ahead.skip_lines();
                let name = match ahead.peek() {
                    Some('$' | '(' | '\'' | '"') => ahead.nested(Self::primary)?,
                    Some(first) if is_in_name(first) => {
                        Expression::Text(ahead.take_while(is_in_name).to_owned())
                    }
                    _ => break,
                };
                *self = ahead;
                let arguments = if self.take("(") {
                    Some(self.separated(")", Self::item)?)
                } else {
                    self.sees("{")
                        .then(|| self.primary())
                        .transpose()?
                        .map(|script| vec![script])
                };
                owner = Expression::Member {
                    owner: Box::new(owner),
                    name: Box::new(name),
                    arguments,
                };
            } else {
                break;
            }
            self.deeper()?;
        }
        self.depth = depth;
        Ok(owner)
    }

    fn table(&mut self) -> Parsed<Expression> {
        self.take("@{");
        let mut entries = Vec::new();
        loop {
            self.skip_lines();
            if self.take("}") {
                return Ok(Expression::Table(entries));
            }
            if !self.take(";") {
                let key = match self.take_while(is_in_name) {
                    "" => self.unary()?,
                    name => Expression::Text(name.to_owned()),
                };
                self.expect("=")?;
                entries.push((key, self.statement()?));
            }
        }
    }

    fn number(&mut self) -> Option<Expression> {
        let mut ahead = *self;
        if ahead.take("0x") {
            ahead.take_while(|character| character.is_ascii_hexdigit());
        } else {
            ahead.take_while(|character| character.is_ascii_digit());
            for mark in [".", "e", "e-", "e+"] {
                let mut further = ahead;
                if further.take(mark)
                    && !further
                        .take_while(|character| character.is_ascii_digit())
                        .is_empty()
                {
                    ahead = further;
                }
            }
        }
        let digits = &self.rest[..self.rest.len() - ahead.rest.len()];
        let size = ahead.take_while(is_in_name).to_lowercase();
        if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            || !SIZES.contains(&size.as_str())
        {
            return None;
        }
        *self = ahead;
        Some(Expression::Text(format!("{digits}{size}")))
    }

    /// `[System.IO.File]` is `io.file`. An attribute's arguments are constants, and are passed over.
    pub(super) fn type_name(&mut self) -> Parsed<String> {
        self.take("[");
        self.skip_spaces();
        let name = self
            .take_while(|character| is_in_name(character) || ".+`".contains(character))
            .to_lowercase();
        let mut open = 1_usize;
        while open > 0 {
            self.skip_spaces();
            match self.peek() {
                None => return self.expected("`]`"),
                Some('\'' | '"') => drop(self.string()?),
                Some(character) => {
                    open = open + usize::from(character == '[') - usize::from(character == ']');
                    self.next();
                }
            }
        }
        Ok(name.strip_prefix("system.").unwrap_or(&name).to_owned())
    }
}
