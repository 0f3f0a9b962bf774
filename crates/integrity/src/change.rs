//! The files that changed. Each is parsed when something first needs that, and at most once.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use crate::finding::quote;
use crate::role::{self, Role};
use crate::suite::{self, Suite};
use crate::syntax::tokens::{self, Token};
use crate::syntax::{self, Language, Node, Parsed, Reuse};

/// A larger source file is not parsed, and the review says so.
pub const LARGEST_FILE: usize = 2 << 20;

/// One file, before and after. `None` means that it did not exist.
#[derive(Debug, Clone)]
pub struct Change {
    /// From the project's root, with forward slashes.
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The project as it is now, for the files that did not change.
pub trait Project {
    /// Every file that the project keeps, named as in [`Change::path`].
    fn paths(&self) -> &[String];
    fn read(&self, path: &str) -> Option<String>;
}

pub(crate) struct File<'a> {
    pub path: &'a str,
    pub role: Role,
    pub old: Version<'a>,
    pub new: Version<'a>,
}

impl<'a> File<'a> {
    pub fn all(changes: &'a [Change]) -> Vec<Self> {
        let real = changes.iter().filter(|change| change.old != change.new);
        let mut files: Vec<_> = real.map(Self::new).collect();
        let mut has_unusual_tests = false;
        for file in files.iter_mut().filter(|file| file.is_code()) {
            if role::defines_tests(file.path, file.old.text) {
                (file.role, has_unusual_tests) = (Role::Test, true);
            }
        }
        // In any other project, tests that arrive under such a name are out of the runner's sight.
        for file in files
            .iter_mut()
            .filter(|file| has_unusual_tests && !file.old.exists)
        {
            if file.is_code() && role::defines_tests(file.path, file.new.text) {
                file.role = Role::Test;
            }
        }
        // Data that moves in among the tests was theirs before, and they cannot run as they were without it.
        let is_data = |file: &File| file.language().is_none();
        let arrivals = files
            .iter()
            .filter(|file| file.role == Role::Test && !file.old.exists && is_data(file));
        let arrivals: HashSet<_> = arrivals
            .map(|file| (role::file_name(file.path), file.new.text))
            .collect();
        for file in files
            .iter_mut()
            .filter(|file| file.is_code() && !file.new.exists)
        {
            if arrivals.contains(&(role::file_name(file.path), file.old.text)) {
                file.role = Role::Test;
            }
        }
        files
    }

    fn new(change: &'a Change) -> Self {
        let old = Version::new(&change.path, change.old.as_deref());
        let new = Version {
            reuse: old.reuse.clone(),
            ..Version::new(&change.path, change.new.as_deref())
        };
        Self {
            path: &change.path,
            role: Role::of(&change.path),
            old,
            new,
        }
    }

    pub fn language(&self) -> Option<Language> {
        self.new.language
    }

    pub fn is_code(&self) -> bool {
        self.role == Role::Code
    }

    /// Whether tests in it may have changed. This parses nothing.
    pub fn touches_tests(&self) -> bool {
        match (self.role, self.language()) {
            (Role::Test, _) => true,
            (Role::Code, Some(Language::Rust)) => {
                let [old, new] = [&self.old, &self.new]
                    .map(|version| version.inline_tests().iter().map(|token| token.text));
                !old.eq(new)
            }
            _ => false,
        }
    }

    /// The lines that are new, trimmed.
    pub fn added_lines(&self) -> impl Iterator<Item = &'a str> {
        self.new.lines_not_in(&self.old)
    }
}

pub(crate) struct Version<'a> {
    pub path: &'a str,
    pub exists: bool,
    pub text: &'a str,
    pub language: Option<Language>,
    reuse: Rc<Reuse>,
    parsed: OnceCell<Option<Parsed>>,
    suite: OnceCell<Suite>,
    /// Those of its code, and those of any tests within that.
    tokens: OnceCell<(Vec<Token<'a>>, Vec<Token<'a>>)>,
}

impl<'a> Version<'a> {
    pub fn new(path: &'a str, text: Option<&'a str>) -> Self {
        Self {
            path,
            exists: text.is_some(),
            text: text.unwrap_or_default(),
            language: Language::of(path),
            reuse: Rc::default(),
            parsed: OnceCell::new(),
            suite: OnceCell::new(),
            tokens: OnceCell::new(),
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.language.is_some() && self.text.len() > LARGEST_FILE
    }

    pub fn code(&self) -> &[Token<'a>] {
        &self.tokens().0
    }

    pub fn inline_tests(&self) -> &[Token<'a>] {
        if self.language == Some(Language::Rust) && self.text.contains("test") {
            &self.tokens().1
        } else {
            &[]
        }
    }

    fn tokens(&self) -> &(Vec<Token<'a>>, Vec<Token<'a>>) {
        self.tokens.get_or_init(|| {
            let text = if self.text.len() > LARGEST_FILE {
                ""
            } else {
                self.text
            };
            let all = tokens::read(self.path, text);
            if self.language == Some(Language::Rust) {
                suite::inline::divide(&all)
            } else {
                (all, Vec::new())
            }
        })
    }

    fn parsed(&self) -> Option<&Parsed> {
        let language = self
            .language
            .filter(|_| self.exists && !self.is_too_large());
        let parse = || Some(syntax::parse(language?, self.text, &self.reuse));
        self.parsed.get_or_init(parse).as_ref()
    }

    pub fn was_parsed(&self) -> bool {
        self.parsed.get().is_some_and(Option::is_some)
    }

    pub fn root(&self) -> Option<&Node> {
        Some(&self.parsed()?.root)
    }

    pub fn has_errors(&self) -> bool {
        self.parsed().is_some_and(|parsed| parsed.has_errors)
    }

    pub fn suite(&self) -> &Suite {
        self.suite.get_or_init(|| Suite::of(self))
    }

    /// The source of one of this version's nodes, for a message.
    pub fn quote(&self, node: &Node) -> String {
        quote(self.source(node))
    }

    pub fn source<'n>(&'n self, node: &'n Node) -> &'n str {
        let mut written = node.walk().filter(|part| !part.span.is_empty());
        let source = written
            .next()
            .and_then(|part| self.text.get(part.span.clone()));
        source.unwrap_or(&node.text)
    }

    pub fn quote_line(&self, line: usize) -> String {
        quote(self.text.lines().nth(line - 1).unwrap_or_default())
    }

    /// Trimmed. A line counts as often as it occurs more than in `other`.
    pub fn lines_not_in(&self, other: &Version<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
        let mut spare = std::collections::HashMap::<&str, usize>::new();
        for line in other.text.lines() {
            *spare.entry(line.trim()).or_default() += 1;
        }
        self.text
            .lines()
            .map(str::trim)
            .filter(move |line| match spare.get_mut(line) {
                Some(count @ 1..) => {
                    *count -= 1;
                    false
                }
                _ => !line.is_empty(),
            })
    }
}
