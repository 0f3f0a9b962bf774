//! A host's tools other than its shells.

use std::path::Path;

use checkrein_base::paths::real;
use checkrein_shell::{Invocation, Language, paths};
use serde_json::Value;

use super::SecretJudge;
use super::flows::{self, Flow, Sink, Source};
use crate::effects::{self, tools::ToolCall};

impl SecretJudge<'_> {
    /// A host's tool shows the file to the agent.
    pub fn read_file(&mut self, path: &Path) {
        self.invocation(&self.call(&["cat", "--", &paths::to_word(path)]));
        for finding in &mut self.judgement.findings {
            finding.culprit = finding.culprit.replacen("cat --", "read", 1);
        }
    }

    /// A host's tool puts `added` into the file.
    pub fn write_file(&mut self, path: &Path, added: &str) {
        self.culprit = format!("write {}", self.show(path));
        self.check_written(&real(path), added);
    }

    /// A host's tool gives the file another name.
    pub fn move_file(&mut self, from: &Path, to: &Path) {
        let [from, to] = [from, to].map(paths::to_word);
        self.invocation(&self.call(&["mv", "--", &from, &to]));
    }

    /// A tool that is known only by its name and its arguments.
    pub fn other_tool(&mut self, name: &str, input: &Value) {
        let tool = ToolCall::new(name, input);
        for command in tool.commands() {
            self.line(&command, Language::Bash);
        }
        let paths = tool.paths();
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        if tool.says(&["git"]) && tool.says(&["add"]) {
            let files = input["files"].as_array().into_iter().flatten();
            let mut words = vec![
                "git",
                "-C",
                input["repo_path"].as_str().unwrap_or("."),
                "add",
            ];
            words.extend(files.filter_map(Value::as_str));
            return self.invocation(&self.call(&words));
        }
        if let Some(pattern) = tool.search() {
            let glob = tool.text(&["glob", "include"]).unwrap_or_default();
            let mut words = vec!["rg", "--hidden", "-e", pattern];
            words.extend(["-g", glob].into_iter().filter(|_| !glob.is_empty()));
            words.extend(&paths);
            return self.invocation(&self.call(&words));
        }
        let call = self.call(&[&[name], &paths[..]].concat());
        if let Some(to) = tool.destination()
            && let Some(from) = paths.iter().find(|path| **path != to)
        {
            self.move_file(&self.path(&call, from), &self.path(&call, &to));
        }
        self.culprit = call.to_string().replace(effects::HOME, "~");
        let written = tool.written();
        if let [path, ..] = paths[..]
            && tool.is_local()
            && !written.is_empty()
        {
            return self.check_written(&self.path(&call, path), &written.join("\n"));
        }
        let mut sent = Vec::new();
        if tool.says(&["upload", "attach", "send", "post"]) {
            sent = flows::files(paths);
        } else if tool.is_local() && tool.shows_files() {
            self.follow(
                &call,
                Flow {
                    sources: flows::files(paths),
                    sink: Sink::Output,
                },
            );
        }
        if !tool.says(&["secret", "secrets", "env", "variable"]) && tool.commands().is_empty() {
            sent.push(Source::Text(input.to_string()));
        }
        self.follow(
            &call,
            Flow {
                sources: sent,
                sink: Sink::Network,
            },
        );
    }

    fn call(&self, words: &[&str]) -> Invocation {
        Invocation {
            words: words.iter().map(|word| (*word).to_owned()).collect(),
            directory: Some(self.situation.shell.directory.clone()),
            ..Invocation::default()
        }
    }
}
