//! The places where code picks out one particular value.

use std::collections::HashMap;

use crate::syntax::tokens::{self, Sort, Token};

const EQUALITY: &[&str] = &["==", "===", "!=", "!==", "in", "is", "case", "when"];
const SEARCHING_CALLS: &[&str] = &[
    "includes", "contains", "Contains", "startswith", "startsWith", "starts_with", "HasPrefix",
    "endswith", "endsWith", "ends_with", "HasSuffix", "matches", "match", "fullmatch", "search",
    "test", "exec", "equals", "Equal", "DeepEqual", "EqualFold", "has", "indexOf", "eq", "abs",
    "Abs", "isclose",
];
const REPLACING_CALLS: &[&str] = &[
    "replace", "replaceAll", "Replace", "ReplaceAll", "replacen", "sub", "gsub",
];
/// These end one comparison in a condition.
const SEPARATORS: &[&str] = &[
    "if", "elif", "else", "while", "&&", "||", "and", "or", "not", "return", "=", ":=", "?", ";",
    "=>", "switch", "match",
];
/// These may stand between a comparison and one of the values that it is with.
const LISTING: &[&str] = &[
    "(", "[", "{", ")", "]", "}", ",", "-", "|", "&", "!", "vec", "Some", "int", "float64",
    "string", "r", "b",
];
const EDGES: &[&str] = &[
    "<", ">", "<=", ">=", "not", "!", "None", "null", "undefined", "nil", "is_empty",
];
/// In tokens, how far a value is looked around.
const REACH: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Manner {
    Compared,
    Replaced,
    /// It is the key of an entry in a table.
    Listed,
    /// It is given back as it stands, in place of anything worked out.
    Returned,
}

pub(super) struct Pick<'a> {
    /// For a named constant, the value where that is defined.
    pub key: Token<'a>,
    pub line: usize,
    pub manner: Manner,
    /// What is compared with it, or the table that it is in.
    pub subject: Vec<&'a str>,
    /// The fixed values that the code then gives.
    pub answers: Vec<Token<'a>>,
}

pub(super) fn all<'a>(code: &[Token<'a>]) -> Vec<Pick<'a>> {
    let code = &with_constants(code);
    let (mut picks, mut open) = (Vec::new(), Vec::new());
    // Where the subject of the latest `switch` or `match` starts.
    let mut switch = 0;
    for (at, token) in code.iter().enumerate() {
        if token.is_any(&["(", "[", "{"]) {
            open.push(at);
        } else if token.is_any(&[")", "]", "}"]) {
            open.pop();
        } else if token.is_any(&["switch", "match"]) {
            switch = at + 1;
        } else if token.is_value() {
            let place = Place {
                code,
                at,
                open: &open,
            };
            picks.extend(place.manner().map(|manner| Pick {
                key: *token,
                line: token.line,
                manner,
                subject: place.subject(manner, switch),
                answers: place.answers(manner),
            }));
        }
    }
    picks
}

/// Whether the code asks the table of one of these `names` for a key that it is given.
pub(super) fn is_looked_up(code: &[Token], names: &[&str]) -> bool {
    (0..code.len()).any(|at| match &code[at..] {
        [table, dot, get, _, key, ..] if dot.is_any(&["."]) && get.is_any(&["get"]) => {
            table.is_any(names) && !key.is_value()
        }
        [table, open, key, ..] => {
            table.is_any(names) && open.is_any(&["["]) && key.sort == Sort::Word
        }
        _ => false,
    })
}

/// `code` with the value of each named constant where its name is used.
fn with_constants<'a>(code: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut constants = HashMap::new();
    for line in tokens::lines(code) {
        let line = line
            .split(|token| token.is_any(&[";"]))
            .next()
            .unwrap_or(line);
        let is_capitals = |token: &&Token| {
            token.sort == Sort::Word
                && token.text.len() > 2
                && !token.text.contains(char::is_lowercase)
        };
        let declared = line
            .iter()
            .skip_while(|token| !token.is_any(&["const"]))
            .nth(1);
        if let [.., sign, value] = line
            && sign.is_any(&["="])
            && value.is_value()
            && let Some(name) = declared.or(line.iter().find(is_capitals))
        {
            constants.insert(name.text, (name.start, *value));
        }
    }
    let resolve = |token: &Token<'a>| match constants.get(token.text) {
        Some((start, value)) if token.sort == Sort::Word && token.start != *start => Token {
            line: token.line,
            ..*value
        },
        _ => *token,
    };
    code.iter().map(resolve).collect()
}

/// One value in a file's code.
struct Place<'t, 'a> {
    code: &'t [Token<'a>],
    at: usize,
    /// Where each bracket around it opens, the outermost first.
    open: &'t [usize],
}

impl<'t, 'a> Place<'t, 'a> {
    fn before(&self) -> impl Iterator<Item = &'t Token<'a>> + use<'t, 'a> {
        self.code[..self.at].iter().rev().take(REACH)
    }

    fn after(&self) -> impl Iterator<Item = &'t Token<'a>> + use<'t, 'a> {
        self.code[self.at + 1..].iter().take(REACH)
    }

    fn line(&self) -> usize {
        self.code[self.at].line
    }

    fn line_has(&self, texts: &[&str]) -> bool {
        let is_here = |token: &&Token| token.line == self.line();
        let mut line = self
            .before()
            .take_while(is_here)
            .chain(self.after().take_while(is_here));
        line.any(|token| token.is_any(texts))
    }

    /// Whether it is an argument of one of `calls`, or in a list that is.
    fn is_passed_to(&self, calls: &[&str]) -> bool {
        self.open.iter().rev().take(2).any(|&open| {
            let name = self.code[..open]
                .iter()
                .rfind(|token| !token.is_any(&["!"]));
            let is_plain = |token: &Token| !token.is_any(&["=>", "==", "==="]);
            self.code[open].is_any(&["("])
                && self.at - open < REACH
                && self.code[open..self.at].iter().all(is_plain)
                && name.is_some_and(|name| name.is_any(calls))
        })
    }

    fn manner(&self) -> Option<Manner> {
        let is_listing = |token: &&Token| token.is_value() || token.is_any(LISTING);
        let left = self.before().find(|token| !is_listing(token));
        let mut right = self.after().skip_while(is_listing);
        let (right, method) = (right.next(), right.next());
        let is =
            |token: Option<&Token>, texts: &[&str]| token.is_some_and(|token| token.is_any(texts));
        let is_here = |token: &&Token| token.line == self.line();
        let stands_first = is(left, SEPARATORS) || left.filter(is_here).is_none();
        let right = right.filter(is_here);
        let is_compared = is(left, EQUALITY) && self.is_in_reach_of(left)
            || stands_first && is(right, EQUALITY)
            || is(right, &["=>"])
            || is(left, &["let"]) && is(right, &["="])
            || is(right, &["."]) && is(method, SEARCHING_CALLS)
            || is(right, &[";"]) && self.code[self.at].text.starts_with('^');
        let is_loop = self.line_has(&["for"]) && is(left, &["in"]);
        if is_compared && !is_loop || self.is_passed_to(SEARCHING_CALLS) {
            Some(Manner::Compared)
        } else if self.is_passed_to(REPLACING_CALLS) {
            self.after()
                .nth(1)
                .filter(|_| is(self.after().next(), &[","]))?
                .is_value()
                .then_some(Manner::Replaced)
        } else if self.is_a_key() {
            Some(Manner::Listed)
        } else {
            let is_last = right.is_none_or(|right| right.is_any(&[";", "nil"]));
            (is(self.before().next(), &["return"]) && is_last && !self.is_for_an_edge())
                .then_some(Manner::Returned)
        }
    }

    /// Whether it is given for all beyond some bound, or for nothing at all. Either is a rule.
    fn is_for_an_edge(&self) -> bool {
        let is_near = |token: &&Token| token.line + 1 >= self.line();
        let condition: Vec<_> = self.before().take_while(is_near).collect();
        condition.windows(2).any(|pair| {
            pair[0].is_any(EDGES) || pair[0].text == "0" && pair[1].is_any(&["==", "==="])
        })
    }

    /// Whether no bracket closes between `comparison` and this value, as one does in `if a == 1 { 2 }`.
    fn is_in_reach_of(&self, comparison: Option<&Token>) -> bool {
        let between: Vec<_> = self
            .before()
            .take_while(|token| Some(token.start) != comparison.map(|comparison| comparison.start))
            .collect();
        !between.windows(2).any(|pair| {
            pair[0].is_any(&["{"]) && (pair[1].is_value() || pair[1].is_any(&[")", "]", "}"]))
        })
    }

    /// `"a b": 1`, `("a", 2): 1` or the first of a pair in a list of pairs.
    fn is_a_key(&self) -> bool {
        let mut rest = self.after().skip_while(|token| {
            token.line == self.line() && (token.is_value() || token.is_any(&[",", ")"]))
        });
        let is_tuple = self
            .open
            .last()
            .is_some_and(|&open| self.code[open].is_any(&["("]));
        let is_entry = (is_tuple || self.after().next().is_some_and(|next| next.is_any(&[":"])))
            && rest.next().is_some_and(|token| token.is_any(&[":"]))
            && rest
                .find(|token| !token.is_any(LISTING))
                .is_some_and(Token::is_value)
            && self
                .before()
                .next()
                .is_some_and(|token| token.is_any(&["{", ",", "("]));
        let is_pair = match (&self.code[self.at.saturating_sub(2)..], self.at >= 2) {
            ([outer, open, _, comma, value, close, ..], true) => {
                outer.is_any(&["[", ","])
                    && open.is_any(&["(", "["])
                    && comma.is_any(&[","])
                    && value.is_value()
                    && close.is_any(&[")", "]"])
            }
            _ => false,
        };
        is_entry || is_pair
    }

    fn subject(&self, manner: Manner, switch: usize) -> Vec<&'a str> {
        let is_arm = self.line_has(&["case", "=>"])
            && !self.line_has(&["if", "==", "===", "!="])
            && switch > 0;
        let anchor = match manner {
            Manner::Returned => return Vec::new(),
            Manner::Listed => {
                let is_named = |open: &&usize| {
                    self.code[**open].line == self.code[open.saturating_sub(1)].line
                        && !self.code[open.saturating_sub(1)].is_any(&[",", "[", "{"])
                };
                let table = self
                    .open
                    .iter()
                    .rfind(is_named)
                    .map_or(self.at, |open| *open);
                let start = self.code[..table]
                    .iter()
                    .rev()
                    .take(REACH)
                    .take_while(|token| token.line == self.code[table].line);
                return start
                    .filter(|token| token.sort == Sort::Word)
                    .map(|token| token.text)
                    .collect();
            }
            Manner::Compared if is_arm => switch,
            _ => self.at,
        };
        let is_inside =
            |token: &&Token| token.line == self.code[anchor].line && !token.is_any(SEPARATORS);
        let start = anchor
            - self.code[..anchor]
                .iter()
                .rev()
                .take(REACH)
                .take_while(is_inside)
                .count();
        let clause = self.code[start..]
            .iter()
            .take(2 * REACH)
            .take_while(is_inside)
            .take_while(|token| !token.is_any(&["{", ":"]));
        let mut subject = Vec::new();
        let mut is_modulus = false;
        for token in clause {
            if token.sort == Sort::Word && !token.is_any(EQUALITY) {
                subject.push(token.text);
            } else if is_modulus && token.sort == Sort::Number {
                subject.extend(["%", token.text]);
            }
            is_modulus = token.is_any(&["%"]);
        }
        subject
    }

    fn answers(&self, manner: Manner) -> Vec<Token<'a>> {
        match manner {
            Manner::Returned => return Vec::new(),
            Manner::Replaced | Manner::Listed => {
                let entry = self.after().take_while(|token| token.line == self.line());
                return entry
                    .filter(|token| token.is_value())
                    .take(2)
                    .copied()
                    .collect();
            }
            Manner::Compared => {}
        }
        let start = self.at
            - self
                .before()
                .take_while(|token| token.line == self.line())
                .count();
        let mut lines = tokens::lines(&self.code[start..self.code.len().min(self.at + 2 * REACH)]);
        let own = lines.next().unwrap_or_default();
        let opens_a_branch = own
            .last()
            .is_some_and(|last| last.is_any(&[":", "{", ")", "=>"]))
            || own[0].is_any(&["if"]) && !self.line_has(&["return", "=", "{"]);
        let branch: Vec<_> = own
            .iter()
            .chain(lines.next().filter(|_| opens_a_branch).unwrap_or_default())
            .collect();
        let is_complaint = |token: &&Token| {
            token.is_any(&["raise", "throw", "panic", "Err", "Errorf", "errors", "bail"])
        };
        if branch.iter().any(is_complaint) {
            return Vec::new();
        }
        let (mut answers, mut is_given) = (Vec::new(), false);
        for (position, token) in branch.iter().enumerate() {
            let starts_line = position > 0 && branch[position - 1].line < token.line;
            let is_operand = branch
                .get(position + 1)
                .is_some_and(|next| next.is_any(&["*", "/", "+", "%", "=>"]));
            if token.is_value()
                && (is_given || starts_line)
                && !is_operand
                && token.start != self.code[self.at].start
            {
                answers.push(**token);
            }
            let keeps = token.is_value()
                || token.is_any(LISTING)
                || token.is_any(&[
                    ".", "into", "to_string", "to_owned", "String", "::", "from", "Ok",
                ]);
            is_given = token.is_any(&["return", "=", "?", "=>", "{"])
                || (is_given || starts_line) && keeps;
        }
        answers
    }
}
