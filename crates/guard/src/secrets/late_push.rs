//! A line that runs a program, commits and pushes. What it pushes can be searched only while it runs, by a stand-in for git on the PATH.

use std::path::Path;

use checkrein_shell::{Invocation, Options};

use super::read_text;
use crate::listed;

/// `$(cat <<EOF)` is how agents give a commit its message.
const WRITE_NOTHING: &[&str] = &[
    "git", "cd", "cat", "echo", "set", "export", "test", "[", "true", "exit", "pwd",
];

/// How a line starts git.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Start {
    /// As the word `git`, with the PATH that the line was given.
    Plainly,
    Indirectly,
}

#[derive(Debug, Default)]
pub struct LatePush {
    /// Those that it has run which may write anything, each with whether another of them ran it.
    programs: Vec<(String, bool)>,
    /// It has started a login shell, which sets the PATH anew.
    has_logged_in: bool,
    commit: Option<Start>,
    pub push: Option<Start>,
    /// One script does it all, so the line cannot be split.
    pub is_one_script: bool,
}

impl LatePush {
    pub fn note_program(&mut self, call: &Invocation, has_written_output: bool) {
        let program = call.program();
        self.has_logged_in |= listed(&["sh", "bash", "zsh"], &program)
            && Options::leading(call.arguments(), &[])
                .0
                .has(&["-l", "--login"]);
        if has_written_output || !listed(WRITE_NOTHING, &program) {
            let is_inner = call.script.is_some() || !call.via.is_empty();
            self.programs.push((program, is_inner));
        }
    }

    /// `path` is the PATH that the line was given.
    pub fn note_git(&mut self, call: &Invocation, verb: &str, path: &str) {
        let mut others = self
            .programs
            .iter()
            .filter(|(program, _)| !call.via.contains(program));
        let on_the_line = self.programs.iter().filter(|(_, is_inner)| !is_inner);
        // The first program on the line may be the one that starts the script.
        let is_one_script = call.script.is_some() && on_the_line.count() < 2;
        if !others.any(|(_, is_inner)| *is_inner || !is_one_script) {
            return;
        }
        let start = Some(self.start_of(call, path));
        match verb {
            "commit" => self.commit = self.commit.max(start),
            "push" => {
                // A check of either is enough.
                self.push = self.push.max(self.commit.min(start));
                self.is_one_script = is_one_script;
            }
            _ => {}
        }
    }

    fn start_of(&self, call: &Invocation, path: &str) -> Start {
        let has_git = |folder: &str| Path::new(folder).join("git").is_file();
        let in_front = call
            .variable("PATH")
            .map(|own| own.split_once(path).map_or(own, |(front, _)| front));
        let script = call
            .script
            .as_ref()
            .and_then(|script| read_text(&script.path));
        let first_line = script
            .as_deref()
            .and_then(|text| text.strip_prefix("#!")?.lines().next());
        let logs_in = |line: &str| {
            line.split(' ')
                .any(|word| word == "-l" || word == "--login")
        };
        if call.words[0] != "git"
            || call.via.iter().any(|via| via == "sudo")
            || in_front.is_some_and(|folders| folders.split(':').any(has_git))
            || self.has_logged_in && !call.via.is_empty()
            || first_line.is_some_and(logs_in)
        {
            Start::Indirectly
        } else {
            Start::Plainly
        }
    }
}
