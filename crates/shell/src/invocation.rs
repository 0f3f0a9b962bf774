//! One start of one program.

use std::fmt;
use std::path::PathBuf;

use crate::{Stream, hole};

/// A program or builtin that the line would run. Any of its strings may contain [holes](crate::hole).
#[derive(Debug, Clone, Default)]
pub struct Invocation {
    /// The program and its arguments, expanded. Empty where there are only redirections.
    pub words: Vec<String>,
    /// The variables that the line itself sets for the program.
    pub environment: Vec<(String, String)>,
    /// Standard input, where a pipe, a heredoc or a file feeds it.
    pub input: Option<Stream>,
    /// What standard input and standard output are connected to.
    pub input_from: Channel,
    pub output: Channel,
    /// The hole that stands for its captured output in later words. Only [`read_labelled`](crate::read_labelled) gives one.
    pub label: Option<char>,
    pub redirections: Vec<Redirection>,
    /// The working directory, if every `cd` succeeds. `None` on another machine.
    pub directory: Option<PathBuf>,
    /// Where it runs instead, when the line carries on past a `cd` to a directory that does not exist.
    pub directory_if_cd_fails: Option<PathBuf>,
    /// The arguments and variables that name a file which the line itself wrote, or a process substitution, with the content.
    pub fresh_files: Vec<(String, Stream)>,
    pub selection: Selection,
    pub place: Place,
    /// The programs that start this one, outermost first: `sudo`, `sh`, `xargs`.
    pub via: Vec<String>,
    /// Whether its shell reads the commands from standard input.
    pub piped_to_shell: bool,
    /// The script file that holds the command, if one does.
    pub script: Option<Script>,
    /// Whether exit status 0 for the whole line means that this ran and succeeded. It does not behind `| tail`,
    /// `|| true`, `&` or `; echo`, nor in a condition, a loop or a substitution.
    pub implied_by_success: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Channel {
    /// Whatever the whole line is connected to, or text in the line itself.
    #[default]
    Inherited,
    /// Its two ends have the same number.
    Pipe(usize),
    /// As the line names it. A process substitution is a file too.
    File(String),
    /// The `$(...)` around the command.
    Captured,
}

/// How the arguments were chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Selection {
    /// Written out one by one.
    #[default]
    Named,
    /// By a pattern such as `*.log`.
    Pattern,
    /// By another program: `find`, `xargs`, an unquoted `$(...)`.
    Search,
}

/// Whose file system a program sees.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Here,
    /// Another machine, or a container that is already running.
    Remote,
    /// A new container, with its mounts as (path inside, path here). A named volume has no path here.
    Container(Vec<(String, Option<PathBuf>)>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Script {
    pub path: PathBuf,
    /// Whether the line itself writes the file.
    pub fresh: bool,
}

/// A redirection to or from a file.
#[derive(Debug, Clone)]
pub struct Redirection {
    pub access: Access,
    pub target: String,
    /// What is written, where that is standard output.
    pub content: Option<Stream>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Truncate,
    /// `>>` or `<>`: the content stays.
    Append,
}

impl Invocation {
    /// The program's name in lower case, without its directory or `.exe`, `.cmd` or `.com`. Some file systems ignore case.
    pub fn program(&self) -> String {
        program_name(self.words.first().map_or("", String::as_str))
    }

    /// The files that its output is redirected to.
    pub fn files_written(&self) -> impl Iterator<Item = &str> {
        let all = self.redirections.iter();
        all.filter(|redirection| redirection.access != Access::Read)
            .map(|redirection| redirection.target.as_str())
            .filter(|target| !target.starts_with("/dev/"))
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment
            .iter()
            .rev()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    /// The content of the file that an argument names, if the line itself wrote it.
    pub fn fresh_file(&self, argument: &str) -> Option<&str> {
        self.fresh_files
            .iter()
            .find(|(name, _)| name == argument)
            .map(|(_, content)| content.text())
    }
}

pub(crate) fn program_name(word: &str) -> String {
    let name = word
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or(word)
        .to_ascii_lowercase();
    [".exe", ".cmd", ".com"]
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix))
        .map(str::to_owned)
        .unwrap_or(name)
}

/// For people to read. It is not quoted well enough to run.
impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |word: &str| match hole::show(word) {
            shown if shown.is_empty() || shown.contains(char::is_whitespace) => {
                format!("{shown:?}")
            }
            shown => shown,
        };
        let mut pieces: Vec<_> = self.words.iter().map(|word| quoted(word)).collect();
        pieces.extend(self.redirections.iter().map(|redirection| {
            let operator = match redirection.access {
                Access::Read => "<",
                Access::Truncate => ">",
                Access::Append => ">>",
            };
            format!("{operator} {}", quoted(&redirection.target))
        }));
        f.write_str(&pieces.join(" "))
    }
}
