//! What a PowerShell expression comes to, as far as that decides which files and programs it reaches.

use std::rc::Rc;

use glob::MatchOptions;

use crate::syntax::powershell::Script;
use crate::{Selection, Stream, hole, patterns};

/// No path or command is longer, and so text cannot double without end.
const MAX_TEXT_BYTES: usize = 1 << 16;

/// `$null` is no value at all, and an array is several.
pub type Values = Vec<Value>;

#[derive(Clone)]
pub enum Value {
    /// Also a number, a truth value, or a file by its path, with how that was chosen.
    Text(String, Selection),
    /// A program's lines.
    Output(Stream),
    /// The paths that a search finds, one to a line.
    Files(Stream),
    Table(Rc<Vec<(String, Values)>>),
    Script(Rc<Script>),
    Type(String),
    /// The processes whose name matches this.
    Processes(String),
}

impl Value {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text, _) | Self::Processes(text) => text.clone(),
            Self::Output(lines) | Self::Files(lines) => {
                lines.text().trim_end_matches('\n').to_owned()
            }
            Self::Table(_) | Self::Script(_) | Self::Type(_) => hole::unknown(),
        }
    }

    /// The same, but a program's output is not worked out only to be shown.
    pub fn shown(&self) -> String {
        match self {
            Self::Text(text, _) => text.clone(),
            Self::Output(lines) => lines.as_hole().to_string(),
            _ => hole::unknown(),
        }
    }

    pub fn selection(&self) -> Selection {
        match self {
            Self::Text(_, selection) => *selection,
            _ => Selection::Search,
        }
    }
}

pub fn of(text: impl Into<String>) -> Values {
    let text = text.into();
    let text = if text.len() > MAX_TEXT_BYTES {
        hole::derived_from(&text)
    } else {
        text
    };
    vec![Value::Text(text, Selection::Named)]
}

pub fn unknown() -> Values {
    of(hole::unknown())
}

/// Something that is computed from `values` in a way that is not followed.
pub fn derived(values: &[Value]) -> Values {
    let source = stream(values.to_vec());
    vec![Value::Output(Stream::deferred(move || {
        hole::derived_from(source.text())
    }))]
}

pub fn of_truth(truth: Option<bool>) -> Values {
    truth.map_or_else(unknown, |truth| of(if truth { "True" } else { "False" }))
}

/// One value for each line of output.
pub fn items(values: &[Value]) -> Values {
    let mut items = Vec::new();
    for value in values {
        match value {
            Value::Output(lines) | Value::Files(lines) => {
                let lines = lines.text().lines();
                let is_list = matches!(value, Value::Files(_)) || lines.clone().nth(1).is_some();
                let selection = if is_list {
                    Selection::Search
                } else {
                    Selection::Named
                };
                items.extend(lines.map(|line| Value::Text(line.to_owned(), selection)));
            }
            other => items.push(other.clone()),
        }
    }
    items
}

pub fn texts(values: &[Value]) -> Vec<String> {
    items(values).iter().map(Value::text).collect()
}

/// As a string shows them.
pub fn text(values: &[Value]) -> String {
    texts(values).join(" ")
}

/// As a pipe or a file gets them. Nothing is worked out until somebody reads it.
pub fn stream(values: Values) -> Stream {
    let line = |value: Value| match value {
        Value::Output(lines) | Value::Files(lines) => lines,
        other => Stream::of(other.text() + "\n"),
    };
    Stream::joined(values.into_iter().map(line).collect())
}

/// `None` if only a run could tell.
pub fn truth(values: &[Value]) -> Option<bool> {
    match values {
        [] => Some(false),
        [Value::Text(text, _)] => {
            hole::is_known(text).then(|| !["", "0", "False"].contains(&text.as_str()))
        }
        _ => None,
    }
}

pub fn is_like(text: &str, pattern: &str) -> bool {
    patterns::compile(pattern).matches_with(
        text,
        MatchOptions {
            case_sensitive: false,
            ..MatchOptions::new()
        },
    )
}

fn regex(pattern: &str) -> Option<regex_lite::Regex> {
    regex_lite::RegexBuilder::new(pattern)
        .case_insensitive(true)
        .size_limit(1 << 16)
        .build()
        .ok()
}

pub fn unary(operator: &str, operand: Values) -> Values {
    match operator {
        "-not" | "!" => of_truth(truth(&operand).map(|truth| !truth)),
        "-join" => of(texts(&operand).concat()),
        "-split" => text(&operand).split_whitespace().flat_map(of).collect(),
        "void" => Vec::new(),
        "-" | "-bnot" => derived(&operand),
        "char" | "char[]" => {
            let character = |code: String| {
                code.parse()
                    .ok()
                    .and_then(char::from_u32)
                    .map_or(code, String::from)
            };
            texts(&operand)
                .into_iter()
                .map(character)
                .flat_map(of)
                .collect()
        }
        _ => operand,
    }
}

pub fn binary(left: Values, operator: &str, right: Values) -> Values {
    let both = || [&left[..], &right[..]].concat();
    match operator {
        "+" if left.len() == 1 => of(text(&left) + &text(&right)),
        "+" => both(),
        "??" if truth(&left).is_none() || left.is_empty() => right,
        "??" | "-as" => left,
        "-join" => {
            let (pieces, between) = (texts(&left), text(&right));
            if pieces.len() * between.len() > MAX_TEXT_BYTES {
                unknown()
            } else {
                of(pieces.join(&between))
            }
        }
        "-f" => {
            let numbered = texts(&right).into_iter().enumerate().take(16);
            numbered.fold(left, |format, (number, value)| {
                of(text(&format).replacen(&format!("{{{number}}}"), &value, 8))
            })
        }
        "-replace" | "-split" => {
            let (arguments, subject) = (texts(&right), text(&left));
            let replacement = arguments.get(1).map_or("", String::as_str);
            let is_small = subject.len() * replacement.len().max(1) <= MAX_TEXT_BYTES;
            match arguments
                .first()
                .filter(|_| is_small)
                .and_then(|pattern| regex(pattern))
            {
                Some(pattern) if operator == "-split" => {
                    pattern.split(&subject).flat_map(of).collect()
                }
                Some(pattern) => texts(&left)
                    .iter()
                    .flat_map(|item| of(pattern.replace_all(item, replacement)))
                    .collect(),
                None => derived(&both()),
            }
        }
        "-and" | "-or" => {
            let (decisive, sides) = (operator == "-or", [truth(&left), truth(&right)]);
            of_truth(if sides.contains(&Some(decisive)) {
                Some(decisive)
            } else {
                sides[0].and(sides[1])
            })
        }
        _ => compare(&left, operator, &right)
            .map_or_else(|| derived(&both()), |truth| of_truth(Some(truth))),
    }
}

fn compare(left: &[Value], operator: &str, right: &[Value]) -> Option<bool> {
    let (is_negated, test) = match operator {
        "-ne" => (true, "eq"),
        _ => operator
            .strip_prefix("-not")
            .map_or((false, operator.trim_start_matches('-')), |test| {
                (true, test)
            }),
    };
    let (one, others) = if test == "contains" {
        (right, left)
    } else {
        (left, right)
    };
    let (one, others) = (text(one), texts(others));
    if !hole::is_known(&one) || !others.iter().all(|other| hole::is_known(other)) {
        return None;
    }
    let holds = match test {
        "eq" => one.eq_ignore_ascii_case(&others.join(" ")),
        "in" | "contains" => others.iter().any(|other| one.eq_ignore_ascii_case(other)),
        // A path is tested as either system spells it.
        "like" => is_like(&one.replace('\\', "/"), &others.first()?.replace('\\', "/")),
        "match" => regex(others.first()?)
            .map(|pattern| pattern.is_match(&one) || pattern.is_match(&one.replace('/', "\\")))?,
        _ => return None,
    };
    Some(holds != is_negated)
}
