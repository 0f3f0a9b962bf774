//! `find` and `fd`: which files they would select, and what they would run on them.

mod fd;
mod select;

use std::path::Path;

use checkrein_base::text::listed;
use glob::Pattern;

use super::{Launch, Work, wrappers};
use crate::{Invocation, hole, patterns};

const MAX_TERMS: usize = 400;
const VALUED_TESTS: &[&str] = &[
    "-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newer", "-anewer", "-cnewer",
    "-newermt", "-size", "-user", "-group", "-uid", "-gid", "-perm", "-links", "-inum",
    "-samefile", "-fstype", "-lname", "-xtype", "-used",
];

enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    Name(Pattern, bool),
    Path(Pattern, bool),
    Regex(regex_lite::Regex),
    Type(String),
    Empty,
    Prune,
    /// An index into the search's actions.
    Action(usize),
    Constant(Option<bool>),
}

enum Action {
    Print,
    Delete,
    Run { words: Vec<String>, batched: bool },
}

struct Search {
    roots: Vec<String>,
    expression: Expression,
    actions: Vec<Action>,
    depths: std::ops::RangeInclusive<usize>,
    /// The `-name` patterns that select, as opposed to those that exclude.
    names: Vec<String>,
    only_empty: bool,
}

pub fn launches(program: &str, call: &Invocation, start: &Path) -> Vec<Launch> {
    let search = Search::new(program, call.arguments());
    let matters = |action: &Action| match action {
        Action::Print => false,
        Action::Delete => true,
        Action::Run { words, .. } => !wrappers::only_reads(words),
    };
    let selected = if search.actions.iter().any(matters) {
        search.select(call, start)
    } else {
        vec![vec![hole::unknown()]; search.actions.len()]
    };
    let launch = |(action, items): (Action, Vec<String>)| {
        let work = match action {
            Action::Print => return None,
            // `-delete` removes files and empty directories, which `rm -d` says too.
            Action::Delete => Work::Program(
                [
                    vec!["rm".to_owned(), "-d".to_owned(), "--".to_owned()],
                    items,
                ]
                .concat(),
            ),
            Action::Run {
                words,
                batched: true,
            } => Work::Program(
                words
                    .into_iter()
                    .flat_map(|word| {
                        if word == "{}" {
                            items.clone()
                        } else {
                            vec![word]
                        }
                    })
                    .collect(),
            ),
            // Even with no file to run on, the command is worth reading.
            Action::Run { words, .. } if items.is_empty() => Work::Program(words),
            Action::Run { words, .. } => Work::Each {
                template: words,
                placeholder: "{}".to_owned(),
                items,
            },
        };
        Some(Launch::on_what_is_found(work))
    };
    search
        .actions
        .into_iter()
        .zip(selected)
        .filter_map(launch)
        .collect()
}

pub fn output(program: &str, call: &Invocation, start: &Path) -> String {
    if call
        .arguments()
        .iter()
        .any(|word| listed(&["-printf", "-ls"], word))
    {
        return hole::unknown();
    }
    let search = Search::new(program, call.arguments());
    let printed = search
        .actions
        .iter()
        .zip(search.select(call, start))
        .filter(|(action, _)| matches!(action, Action::Print));
    printed
        .flat_map(|(_, items)| items)
        .map(|item| item + "\n")
        .collect()
}

impl Search {
    fn new(program: &str, arguments: &[String]) -> Self {
        let translated = program.starts_with("fd").then(|| fd::translate(arguments));
        let words = translated
            .as_deref()
            .unwrap_or(arguments)
            .iter()
            .map(String::as_str);
        let mut words = words
            .skip_while(|word| listed(&["-H", "-L", "-P", "-E", "-x", "-s"], word))
            .peekable();
        let mut roots: Vec<_> = std::iter::from_fn(|| {
            words.next_if(|word| !word.starts_with('-') && !listed(&["(", "!"], word))
        })
        .map(str::to_owned)
        .collect();
        if roots.is_empty() {
            roots.push(".".to_owned());
        }
        let mut search = Self {
            roots,
            expression: Expression::Prune,
            actions: Vec::new(),
            depths: 0..=usize::MAX,
            names: Vec::new(),
            only_empty: arguments.iter().any(|word| word == "-empty")
                && !arguments
                    .iter()
                    .any(|word| listed(&["!", "-not", "-o"], word)),
        };
        let mut rest: Vec<_> = words.collect();
        // Grouping is recursive. Without it the search can only select more.
        if rest
            .iter()
            .filter(|word| listed(&["(", "!", "-not"], word))
            .count()
            > MAX_TERMS
        {
            rest.retain(|word| !listed(&["(", ")", "!", "-not"], word));
        }
        rest.reverse();
        search.expression = search.alternatives(&mut rest, false);
        if search.actions.is_empty() {
            let print = search.action(Action::Print);
            search.expression = Expression::All(vec![search.expression, print]);
        }
        search
    }

    fn action(&mut self, action: Action) -> Expression {
        self.actions.push(action);
        Expression::Action(self.actions.len() - 1)
    }

    /// `rest` holds the words in reverse.
    fn alternatives(&mut self, rest: &mut Vec<&str>, negated: bool) -> Expression {
        let (mut alternatives, mut terms) = (Vec::new(), Vec::new());
        while let Some(word) = rest.pop() {
            match word {
                ")" => break,
                "-o" | "-or" | "," => {
                    alternatives.push(Expression::All(std::mem::take(&mut terms)))
                }
                _ => terms.push(self.term(word, rest, negated)),
            }
        }
        alternatives.push(Expression::All(terms));
        Expression::Any(alternatives)
    }

    fn term(&mut self, word: &str, rest: &mut Vec<&str>, negated: bool) -> Expression {
        let takes_value = listed(
            &[
                "-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex", "-type",
                "-maxdepth", "-mindepth", "-printf", "-regextype",
            ],
            word,
        );
        let value = if takes_value || listed(VALUED_TESTS, word) {
            rest.pop().unwrap_or_default()
        } else {
            ""
        };
        match word {
            "(" => self.alternatives(rest, negated),
            "!" | "-not" => Expression::Not(Box::new(self.term(
                rest.pop().unwrap_or_default(),
                rest,
                !negated,
            ))),
            _ if !hole::is_known(value) => Expression::Constant(None),
            "-name" | "-iname" => {
                if !negated && rest.last_chunk::<2>() != Some(&["-o", "-prune"]) {
                    self.names.push(value.to_owned());
                }
                Expression::Name(patterns::compile(value), word == "-name")
            }
            "-path" | "-ipath" | "-wholename" => {
                Expression::Path(patterns::compile(value), word != "-ipath")
            }
            "-regex" => super::text::regex(
                &format!("^({value})$")
                    .replace("\\(", "(")
                    .replace("\\)", ")")
                    .replace("\\|", "|"),
                false,
            )
            .map_or(Expression::Constant(None), Expression::Regex),
            "-type" => Expression::Type(value.to_owned()),
            "-empty" => Expression::Empty,
            "-prune" => Expression::Prune,
            "-maxdepth" | "-mindepth" => {
                let (depth, (least, most)) = (value.parse().ok(), self.depths.clone().into_inner());
                self.depths = if word == "-maxdepth" {
                    least..=depth.unwrap_or(most)
                } else {
                    depth.unwrap_or(least)..=most
                };
                Expression::Constant(Some(true))
            }
            "-print" | "-print0" | "-printf" | "-ls" => self.action(Action::Print),
            "-delete" => self.action(Action::Delete),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let mut words: Vec<String> = Vec::new();
                let mut batched = false;
                while let Some(next) = rest.pop().filter(|&next| next != ";") {
                    batched = next == "+" && words.last().is_some_and(|last| last == "{}");
                    if batched {
                        break;
                    }
                    words.push(next.to_owned());
                }
                self.action(Action::Run { words, batched })
            }
            "-a" | "-and" | "-true" | "-depth" | "-xdev" | "-mount" | "-follow" | "-regextype" => {
                Expression::Constant(Some(true))
            }
            _ => Expression::Constant(None),
        }
    }
}
