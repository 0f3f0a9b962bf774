//! A host's tools other than its shells, as the effects that a command would have.

use std::path::Path;

use checkrein_shell::{Invocation, Place, Stream, paths};
use serde_json::Value;

use super::Judge;
use crate::effects::tools::ToolCall;
use crate::effects::{self, Action, Change, Effect};

impl Judge<'_> {
    /// A host's tool writes the whole file.
    pub fn write_file(&mut self, path: &Path) {
        self.file_tool("write", path, Change::Replace(None));
    }

    /// A host's tool edits the file. The call itself holds the text that it replaces, so nothing is lost.
    pub fn edit_file(&mut self, path: &Path, added: &str) {
        self.file_tool("edit", path, Change::Append(Some(Stream::of(added))));
    }

    pub fn delete_file(&mut self, path: &Path) {
        self.file_tool("delete", path, Change::Delete);
    }

    pub fn move_file(&mut self, path: &Path, destination: &Path) {
        self.file_tool("write", destination, Change::Replace(None));
        self.file_tool("move", path, Change::MoveTo(paths::to_word(destination)));
    }

    /// A host's tool removes the worktree that the call is made in, with its branch.
    pub fn remove_own_worktree(&mut self, discards_work: bool) {
        let Some(worktree) = self
            .places()
            .checkout()
            .filter(|checkout| checkout.is_linked_worktree())
        else {
            return;
        };
        let path = paths::to_word(&worktree.root);
        let mut actions = vec![Action::RemoveWorktree {
            path: path.clone(),
            forced: discards_work,
        }];
        if discards_work {
            actions.push(Action::DropRef {
                name: "HEAD".to_owned(),
                replacement: None,
            });
        }
        let effects = actions.into_iter().map(|action| {
            Effect::Git(effects::Git {
                directory: path.clone(),
                action,
            })
        });
        self.step(
            self.tool_call(&["remove worktree", &path]),
            effects.collect(),
        );
    }

    /// A tool that is known only by its name and its arguments.
    pub fn other_tool(&mut self, name: &str, input: &Value) {
        let (tool, mut call) = (ToolCall::new(name, input), self.tool_call(&[name]));
        if !tool.is_local() {
            (call.place, call.directory) = (Place::Remote, None);
        } else if let Some(directory) = tool.directory() {
            call.directory = Some(self.situation.shell.directory.join(directory));
        }
        self.step(call, tool.effects());
    }

    fn file_tool(&mut self, verb: &str, path: &Path, change: Change) {
        let word = paths::to_word(path);
        self.step(
            self.tool_call(&[verb, &word]),
            vec![Effect::File(word, change)],
        );
    }

    /// Stands for a host's tool in messages.
    fn tool_call(&self, words: &[&str]) -> Invocation {
        Invocation {
            words: words.iter().map(|word| (*word).to_owned()).collect(),
            directory: Some(self.situation.shell.directory.clone()),
            ..Invocation::default()
        }
    }
}
