//! Works out which programs a line of bash or PowerShell would run: with which arguments, input, redirections and
//! environment, and in which directory. It runs nothing and knows no policy.
//!
//! ```
//! use checkrein_shell::{Context, read};
//!
//! let reading = read("dir=/srv; cd $dir && timeout 60 cargo test", &Context::new("/", "/home/ada"));
//! let cargo = reading.invocations.last().unwrap();
//! assert_eq!(cargo.words, ["cargo", "test"]);
//! assert!(cargo.implied_by_success);
//! ```
//!
//! What only a run could tell, such as a program's output, stands in the text as a [`hole`].

pub mod hole;
mod invocation;
mod options;
pub mod paths;
mod patterns;
mod programs;
mod stream;
pub mod syntax;
mod walk;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;

pub use checkrein_base::Language;
pub use checkrein_base::text::listed;
pub use invocation::{Access, Channel, Invocation, Place, Redirection, Script, Selection};
pub use options::Options;
pub use stream::Stream;
pub use walk::is_cmdlet;

/// The longest command line that is read.
pub const MAX_COMMAND_BYTES: usize = 4 << 20;
/// How deep substitutions, compound commands, functions and shells may nest.
pub const MAX_NESTING: usize = 40;
/// How many commands one line may come to, with its loops and functions unrolled.
pub const MAX_COMMANDS: usize = 20_000;
/// The largest script file that is read. A larger one is a program like any other.
pub const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// Where a command line starts.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub directory: PathBuf,
    pub home: PathBuf,
    /// The variables that the shell inherits. Any other has an unknown value.
    pub environment: HashMap<String, String>,
}

impl Context {
    pub fn new(directory: impl Into<PathBuf>, home: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            home: home.into(),
            environment: HashMap::new(),
        }
    }
}

/// What a command line would do.
#[derive(Debug, Default)]
pub struct Reading {
    /// In the order in which they start. A wrapper such as `timeout` is followed by what it runs.
    pub invocations: Vec<Invocation>,
    /// What could not be read. With any gap, the line may run more than `invocations` shows.
    pub gaps: Vec<Gap>,
    /// Something in it is started with `&`, and may outlive it.
    pub has_jobs: bool,
}

/// A part of the line that could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    pub cause: Cause,
    /// The script file that holds the part, if one does.
    pub script: Option<Script>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    Syntax(String),
    TooLong,
    TooDeep,
    TooMuchWork,
    /// A function starts copies of itself in parallel.
    ForkBomb,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax(message) => write!(f, "it does not parse ({message})"),
            Self::TooLong => write!(f, "it is longer than {} MB", MAX_COMMAND_BYTES >> 20),
            Self::TooDeep => write!(f, "it nests too deeply"),
            Self::TooMuchWork => write!(
                f,
                "it expands to too much text or over {MAX_COMMANDS} commands"
            ),
            Self::ForkBomb => write!(f, "a function starts copies of itself without end"),
        }
    }
}

/// The words as source text that expands to them.
pub fn quote(words: &[String]) -> String {
    words
        .iter()
        .map(|word| format!("'{}'", word.replace('\'', r"'\''")))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Reads a line of bash or zsh. It may look at the file system, to expand patterns and to read small scripts.
pub fn read(command: &str, context: &Context) -> Reading {
    walk::Walker::read(context, |walker, scope, frame| {
        walker.shell(command, scope, frame)
    })
}

/// The same for PowerShell. A cmdlet such as `Remove-Item` is followed by the POSIX command that does what it does.
pub fn read_powershell(command: &str, context: &Context) -> Reading {
    walk::Walker::read(context, |walker, scope, frame| {
        walker.powershell(command, scope, frame)
    })
}

pub fn read_as(language: Language, command: &str, context: &Context) -> Reading {
    match language {
        Language::Bash => read(command, context),
        Language::PowerShell => read_powershell(command, context),
    }
}

/// The same, but what a `$(...)` gives can be told from other unknown text, by its program's [`Invocation::label`].
pub fn read_labelled(language: Language, command: &str, context: &Context) -> Reading {
    walk::Walker::read(context, |walker, scope, frame| {
        walker.labels_output = true;
        match language {
            Language::Bash => walker.shell(command, scope, frame),
            Language::PowerShell => walker.powershell(command, scope, frame),
        }
    })
}
