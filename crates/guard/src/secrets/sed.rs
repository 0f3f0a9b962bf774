//! What a script for `sed` prints, if it uses neither the hold space nor labels.

use regex_lite::{Regex, RegexBuilder};

use super::filters::from_basic;

#[derive(Debug, Clone)]
pub struct Script {
    steps: Vec<(Lines, Action)>,
    /// `-n`
    is_quiet: bool,
}

/// Without an address, it is all lines.
#[derive(Debug, Clone)]
struct Lines {
    first: Option<Address>,
    last: Option<Address>,
    is_negated: bool,
}

#[derive(Debug, Clone)]
enum Address {
    Number(usize),
    Last,
    Matching(Regex),
}

#[derive(Debug, Clone)]
enum Action {
    /// `{`, with the number of the step after its `}`.
    Block(usize),
    Print,
    PrintNumber,
    Delete,
    /// `n`
    Next,
    /// `b`
    Finish,
    /// `t`
    FinishIfChanged,
    Quit,
    Substitute {
        pattern: Regex,
        new: String,
        flags: String,
    },
}

impl Script {
    /// `None` if it does anything else.
    pub fn parse(scripts: &[String], is_extended: bool, is_quiet: bool) -> Option<Self> {
        let mut parser = Parser {
            rest: &scripts.join("\n"),
            is_extended,
            latest: None,
        };
        let (mut steps, mut open) = (Vec::<(Lines, Action)>::new(), Vec::<usize>::new());
        loop {
            parser.take_while(|letter| letter.is_whitespace() || letter == ';');
            if parser.rest.is_empty() {
                return (open.is_empty() && !steps.is_empty()).then_some(Self { steps, is_quiet });
            } else if parser.take('}') {
                let end = steps.len();
                steps[open.pop()?].1 = Action::Block(end);
            } else {
                let step = (parser.lines()?, parser.action()?);
                open.extend(matches!(step.1, Action::Block(_)).then_some(steps.len()));
                steps.push(step);
            }
        }
    }

    pub fn result(&self, text: &str) -> Vec<String> {
        let mut printed = Vec::new();
        let mut in_range = vec![false; self.steps.len()];
        let mut input = (1..).zip(text.lines().map(str::to_owned)).peekable();
        'lines: while let Some((mut number, mut line)) = input.next() {
            let (mut at, mut has_changed, mut quits) = (0, false, false);
            while let Some((lines, action)) = self.steps.get(at) {
                let applies =
                    lines.include(number, &line, input.peek().is_none(), &mut in_range[at]);
                at += 1;
                match action {
                    Action::Block(end) if !applies => at = *end,
                    _ if !applies => {}
                    Action::Print => printed.push(line.clone()),
                    Action::Delete => continue 'lines,
                    Action::Next => {
                        let Some(next) = input.next() else { break };
                        printed.extend((!self.is_quiet).then_some(line));
                        (number, line) = next;
                    }
                    Action::Finish => break,
                    Action::FinishIfChanged if has_changed => break,
                    Action::Quit => {
                        quits = true;
                        break;
                    }
                    Action::Substitute {
                        pattern,
                        new,
                        flags,
                    } if pattern.is_match(&line) => {
                        let most = usize::from(!flags.contains('g'));
                        line = pattern.replacen(&line, most, new).into_owned();
                        printed.extend(flags.contains('p').then(|| line.clone()));
                        has_changed = true;
                    }
                    Action::PrintNumber => printed.push(number.to_string()),
                    Action::Block(_) | Action::FinishIfChanged | Action::Substitute { .. } => {}
                }
            }
            printed.extend((!self.is_quiet).then_some(line));
            if quits {
                break;
            }
        }
        printed
    }
}

impl Lines {
    /// `in_range` is kept from one line to the next.
    fn include(&self, number: usize, line: &str, is_last: bool, in_range: &mut bool) -> bool {
        let is_at = |address: &Address| match address {
            Address::Number(wanted) => number == *wanted,
            Address::Last => is_last,
            Address::Matching(regex) => regex.is_match(line),
        };
        let is_included = *in_range || self.first.as_ref().is_none_or(is_at);
        *in_range = match &self.last {
            None => false,
            Some(Address::Number(last)) => is_included && number < *last,
            // The end is not looked for in the line that starts the range.
            Some(last) => is_included && !(*in_range && is_at(last)),
        };
        is_included != self.is_negated
    }
}

struct Parser<'a> {
    rest: &'a str,
    is_extended: bool,
    /// An empty pattern repeats this one.
    latest: Option<Regex>,
}

impl<'a> Parser<'a> {
    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let end = self
            .rest
            .find(|letter| !test(letter))
            .unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    fn take(&mut self, wanted: char) -> bool {
        self.take_while(|letter| letter == ' ');
        let is_there = self.rest.starts_with(wanted);
        if is_there {
            self.letter();
        }
        is_there
    }

    fn letter(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn until(&mut self, delimiter: char) -> Option<String> {
        let mut text = String::new();
        loop {
            match self.letter()? {
                letter if letter == delimiter => return Some(text),
                '\\' => match self.letter()? {
                    letter if letter == delimiter => text.push(letter),
                    letter => text.extend(['\\', letter]),
                },
                letter => text.push(letter),
            }
        }
    }

    fn regex(&mut self, pattern: &str, ignores_case: bool) -> Option<Regex> {
        if !pattern.is_empty() {
            let extended = if self.is_extended {
                pattern
            } else {
                &from_basic(pattern)
            };
            self.latest = RegexBuilder::new(extended)
                .case_insensitive(ignores_case)
                .build()
                .ok();
        }
        self.latest.clone()
    }

    fn lines(&mut self) -> Option<Lines> {
        let has_address = self
            .rest
            .starts_with(|letter: char| letter.is_ascii_digit() || "/$".contains(letter));
        let first = if has_address {
            Some(self.address()?)
        } else {
            None
        };
        let last = if self.take(',') {
            Some(self.address()?)
        } else {
            None
        };
        Some(Lines {
            first,
            last,
            is_negated: self.take('!'),
        })
    }

    fn address(&mut self) -> Option<Address> {
        if self.take('$') {
            Some(Address::Last)
        } else if self.take('/') {
            let (pattern, ignores_case) = (self.until('/')?, self.take('I'));
            self.regex(&pattern, ignores_case).map(Address::Matching)
        } else {
            let number = self.take_while(|letter| letter.is_ascii_digit());
            number
                .parse()
                .ok()
                .filter(|number| *number > 0)
                .map(Address::Number)
        }
    }

    fn action(&mut self) -> Option<Action> {
        if self.take('{') {
            return Some(Action::Block(0));
        }
        let action = match self.letter()? {
            'p' => Action::Print,
            '=' => Action::PrintNumber,
            'd' => Action::Delete,
            'n' => Action::Next,
            'b' => Action::Finish,
            't' => Action::FinishIfChanged,
            'q' => Action::Quit,
            's' => {
                let delimiter = self.letter()?;
                let (pattern, new) = (self.until(delimiter)?, self.until(delimiter)?);
                let flags = self.take_while(char::is_alphanumeric);
                Action::Substitute {
                    pattern: self.regex(&pattern, flags.contains(['i', 'I']))?,
                    new: replacement(&new),
                    flags: flags.to_owned(),
                }
            }
            _ => return None,
        };
        let operand = self.take_while(|letter| !";}\n".contains(letter));
        operand.trim().is_empty().then_some(action)
    }
}

/// With `&` and `\1` as the regex library writes them.
fn replacement(new: &str) -> String {
    (1..10).fold(new.replace('&', "${0}"), |new, group| {
        new.replace(&format!("\\{group}"), &format!("${{{group}}}"))
    })
}
