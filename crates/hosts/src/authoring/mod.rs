//! How a host reads anyone's hooks: their files, their matchers and their answers. `checkrein lint`
//! and `test` are built on this, and each host's folder has its [`Authoring`].

pub mod answer;
pub mod codes;
mod discovery;
mod events;
mod finding;
pub mod hooks_file;
mod linter;
pub mod matcher;
pub(crate) mod matching;
pub(crate) mod payload;
pub mod variables;

use std::path::{Path, PathBuf};

use serde_json::Value;

use self::answer::{Answer, Output};
use self::codes::Code;
pub use self::events::event;
pub use self::finding::{Finding, Place};
use self::hooks_file::{Handler, HooksFile, Owner};
pub use self::linter::Linter;
use self::matcher::Syntax;
pub use self::payload::Occasion;
use crate::HostEvent;
use crate::contract::Names;

/// The facts about a host's hook files.
pub struct Format {
    /// The manifest whose `hooks` names a plugin's hook files, if the host reads that key.
    pub manifest: Option<&'static str>,
    /// Whether it reads a plugin that lacks that manifest by Claude Code's files.
    pub borrows_plugins: bool,
    /// Whether a file is a table of named hooks, each with its events. Otherwise the events are under `hooks`.
    pub has_named_hooks: bool,
    /// Where a handler has its command. The last key is the usual one.
    pub command_keys: Names,
    /// Whether a command runs in bash, and not in `/bin/sh`.
    pub runs_bash: bool,
    pub matchers: Syntax,
    /// The key of the command in the input of its shell tool.
    pub shell_input: &'static str,
    /// JSON with each event's own fields, and an input for each tool.
    pub samples: &'static str,
}

pub trait Authoring: Sync {
    fn format(&self) -> &'static Format;

    /// The files that may register hooks in the project at `root`.
    fn project_files(&self, root: &Path) -> Vec<PathBuf>;
    /// Whose hooks the host takes `file` for, if it reads a file there. Its folder is a real path.
    fn owner(&self, file: &Path) -> Option<Owner>;
    /// Whether a file that is at no host's place looks like one of this host's.
    fn resembles(&self, _file: &Path, _content: &Value) -> bool {
        false
    }
    /// Whether the host takes `entry` for a matcher with its handlers, and not for a handler.
    fn is_group(&self, _event: &HostEvent, _entry: &Value) -> bool {
        true
    }
    /// Whether the handler is started with its `args`, and no shell.
    fn is_exec_form(&self, _handler: &Handler) -> bool {
        false
    }
    /// Where the file's hooks start, unless that is the agent's own directory.
    fn fixed_directory(&self, _file: &HooksFile) -> Option<PathBuf> {
        None
    }

    /// Judges the keys beside `hooks`. `strays` are reported already.
    fn lint_top_level(&self, _linter: &mut Linter, _strays: &[&str]) {}
    /// Judges a handler's keys, and returns whether it is usable.
    fn lint_handler(&self, linter: &mut Linter, handler: &Handler) -> bool;
    /// The finding for a value of the wrong shape.
    fn misshapen(&self, code: &Code, message: String) -> Finding {
        code.found(message)
    }
    /// What to do in place of reading a variable that is not set, if one answer fits them all.
    fn advice_on_variables(&self) -> Option<&'static str> {
        None
    }

    fn payload(&self, occasion: &Occasion, project: &Path, transcript: &Path) -> Value;
    /// The tool of a sample call, when none is named.
    fn usual_tool(&self, _event: &HostEvent) -> Option<&'static str> {
        None
    }
    /// What the host sets for every hook. `scratch` is a folder that the hook may write to.
    fn variables(
        &self,
        _event: &HostEvent,
        _project: &Path,
        _scratch: &Path,
    ) -> Vec<(&'static str, String)> {
        Vec::new()
    }
    /// `handler` is the hook's entry in its file, for the keys that change how it is heard.
    fn read_answer(&self, event: &HostEvent, handler: &Value, output: &Output) -> Answer;
}

/// An object's keys and values. Any other value has none.
pub(crate) fn fields(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let fields = object.as_object().into_iter().flatten();
    fields.map(|(key, value)| (key.as_str(), value))
}
