//! `find` and `fd`: which files they would select, and what they would run on them.

use std::fs;
use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::{Launch, Work, wrappers};
use crate::options::listed;
use crate::{Invocation, Options, Place, Selection, hole, paths};

/// A search that meets more entries than this is described with holes.
const MAX_ENTRIES: usize = 30_000;
const MAX_TERMS: usize = 400;
const VALUED_TESTS: &str = "-mtime -mmin -atime -amin -ctime -cmin -newer -anewer -cnewer -newermt -size -user -group -uid \
    -gid -perm -links -inum -samefile -fstype -lname -xtype -used";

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

struct Entry<'a> {
    word: &'a str,
    path: &'a Path,
    kind: fs::FileType,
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
        Some(Launch {
            selection: Selection::Search,
            passes_status: false,
            ..work.into()
        })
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
        .any(|word| listed("-printf -ls", word))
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

/// The same search in `find`'s words.
fn from_fd(arguments: &[String]) -> Vec<String> {
    let split = arguments
        .iter()
        .position(|word| listed("-x -X --exec --exec-batch", word))
        .unwrap_or(arguments.len());
    let options = Options::parse(
        &arguments[..split],
        "-e -t -d -E -S --extension --type --max-depth --exclude --size",
    );
    let mut words: Vec<String> = options
        .operands
        .iter()
        .skip(1)
        .map(|&root| root.to_owned())
        .collect();
    let mut add = |more: &[&str]| words.extend(more.iter().map(|&word| word.to_owned()));
    add(&["-mindepth", "1"]);
    if !options.has("-H --hidden -u") {
        add(&["!", "-path", "*/.*"]);
    }
    match options.operands.first() {
        Some(pattern) if options.has("-g --glob") => add(&["-name", pattern]),
        Some(pattern) if pattern.chars().all(|c| c.is_alphanumeric() || c == '_') => {
            add(&["-iname", &format!("*{pattern}*")])
        }
        Some(pattern) => add(&["-regex", &format!(".*{}.*", pattern.replace('^', "/"))]),
        None => {}
    }
    if let [extension] = options.values("-e --extension")[..] {
        add(&["-name", &format!("*.{extension}")]);
    }
    if let Some(kind) = options.value("-t --type").and_then(|kind| kind.get(..1)) {
        add(&["-type", kind]);
    }
    if let Some(command) = arguments.get(split + 1..) {
        add(&["-exec"]);
        add(&command.iter().map(String::as_str).collect::<Vec<_>>());
        add(if command.iter().any(|word| word.contains("{}")) {
            &[";"]
        } else {
            &["{}", "+"]
        });
    }
    words
}

impl Search {
    fn new(program: &str, arguments: &[String]) -> Self {
        let translated = program.starts_with("fd").then(|| from_fd(arguments));
        let words = translated
            .as_deref()
            .unwrap_or(arguments)
            .iter()
            .map(String::as_str);
        let mut words = words
            .skip_while(|word| listed("-H -L -P -E -x -s", word))
            .peekable();
        let mut roots: Vec<_> = std::iter::from_fn(|| {
            words.next_if(|word| !word.starts_with('-') && !listed("( !", word))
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
                && !arguments.iter().any(|word| listed("! -not -o", word)),
        };
        let mut rest: Vec<_> = words.collect();
        // Grouping is recursive. Without it the search can only select more.
        if rest.iter().filter(|word| listed("( ! -not", word)).count() > MAX_TERMS {
            rest.retain(|word| !listed("( ) ! -not", word));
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
            "-name -iname -path -ipath -wholename -regex -iregex -type -maxdepth -mindepth -printf -regextype",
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
                Expression::Name(paths::compile(value), word == "-name")
            }
            "-path" | "-ipath" | "-wholename" => {
                Expression::Path(paths::compile(value), word != "-ipath")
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

    /// For each action, the files that it may be given.
    fn select(&self, call: &Invocation, start: &Path) -> Vec<Vec<String>> {
        let mut selected = vec![Vec::new(); self.actions.len()];
        for root in &self.roots {
            let path = call
                .directory
                .as_ref()
                .filter(|_| call.place == Place::Here)
                .map(|directory| paths::join(directory, root));
            let path =
                path.filter(|path| paths::normalize(path).starts_with(start) && path.exists());
            let found = path.and_then(|path| self.walk(root, &path));
            for (index, items) in selected.iter_mut().enumerate() {
                match &found {
                    Some(found) => items.extend(found[index].iter().cloned()),
                    None => items.extend(self.described(root, |_| true)),
                }
                // A file asked for by its exact name may be there by the time that the line runs.
                if found.as_ref().is_some_and(|found| found[index].is_empty())
                    && !self.names.is_empty()
                {
                    items.extend(self.described(root, |name| !name.contains(['*', '?', '['])));
                }
            }
        }
        selected
    }

    fn described(&self, root: &str, keep: impl Fn(&str) -> bool) -> Vec<String> {
        let below = if *self.depths.end() <= 1 {
            String::new()
        } else {
            format!("{}/", hole::ANY_DEPTH)
        };
        // Empty files and directories hold nothing.
        if self.only_empty {
            return Vec::new();
        }
        let any = ["*".to_owned()];
        let names = if self.names.is_empty() {
            &any[..]
        } else {
            &self.names
        }
        .iter()
        .filter(|name| keep(name));
        names
            .map(|name| {
                format!(
                    "{}/{below}{}",
                    root.trim_end_matches('/'),
                    paths::with_holes(name)
                )
            })
            .collect()
    }

    /// `None` if there is too much to look at.
    fn walk(&self, root: &str, path: &Path) -> Option<Vec<Vec<String>>> {
        let mut selected = vec![Vec::new(); self.actions.len()];
        let kind = if root.ends_with('/') {
            fs::metadata(path)
        } else {
            fs::symlink_metadata(path)
        }
        .ok()?
        .file_type();
        let mut pending = vec![(root.to_owned(), path.to_owned(), kind, 0)];
        let mut seen = 0;
        while let Some((word, path, kind, depth)) = pending.pop() {
            let mut pruned = false;
            if self.depths.contains(&depth) {
                self.evaluate(
                    &self.expression,
                    &Entry {
                        word: &word,
                        path: &path,
                        kind,
                    },
                    &mut pruned,
                    &mut selected,
                );
            }
            if kind.is_dir() && !pruned && depth < *self.depths.end() {
                for child in fs::read_dir(&path).into_iter().flatten().flatten() {
                    seen += 1;
                    let name = format!(
                        "{}/{}",
                        word.trim_end_matches('/'),
                        child.file_name().to_string_lossy()
                    );
                    pending.push((
                        name,
                        child.path(),
                        child.file_type().ok().filter(|_| seen <= MAX_ENTRIES)?,
                        depth + 1,
                    ));
                }
            }
        }
        selected.iter_mut().for_each(|items| items.sort());
        Some(selected)
    }

    /// `None` where the answer depends on something that is not looked at, such as a file's age.
    fn evaluate(
        &self,
        expression: &Expression,
        entry: &Entry,
        pruned: &mut bool,
        selected: &mut [Vec<String>],
    ) -> Option<bool> {
        let options = |case_sensitive| MatchOptions {
            case_sensitive,
            ..MatchOptions::new()
        };
        match expression {
            Expression::All(terms) | Expression::Any(terms) => {
                let decisive = matches!(expression, Expression::Any(_));
                let mut result = Some(!decisive);
                for term in terms {
                    // A doubtful `-prune` must not hide anything.
                    let mut doubtful = false;
                    match self.evaluate(
                        term,
                        entry,
                        if result.is_some() {
                            pruned
                        } else {
                            &mut doubtful
                        },
                        selected,
                    ) {
                        Some(value) if value == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Expression::Not(inner) => self
                .evaluate(inner, entry, pruned, selected)
                .map(|value| !value),
            Expression::Name(pattern, exact) => Some(pattern.matches_with(
                entry.word.trim_end_matches('/').rsplit('/').next()?,
                options(*exact),
            )),
            Expression::Path(pattern, exact) => {
                Some(pattern.matches_with(entry.word, options(*exact)))
            }
            Expression::Regex(regex) => Some(regex.is_match(entry.word)),
            Expression::Type(kinds) => Some(kinds.contains(if entry.kind.is_dir() {
                'd'
            } else if entry.kind.is_symlink() {
                'l'
            } else {
                'f'
            })),
            Expression::Empty if entry.kind.is_dir() => {
                Some(fs::read_dir(entry.path).ok()?.next().is_none())
            }
            Expression::Empty => Some(fs::symlink_metadata(entry.path).ok()?.len() == 0),
            Expression::Prune => {
                *pruned = true;
                Some(true)
            }
            Expression::Action(index) => {
                selected[*index].push(entry.word.to_owned());
                if matches!(self.actions[*index], Action::Run { batched: false, .. }) {
                    None
                } else {
                    Some(true)
                }
            }
            Expression::Constant(value) => *value,
        }
    }
}
