//! `cmd /c` and batch files.

use super::Walker;
use super::scope::{Frame, Scope};
use super::windows::{Listing, words};
use crate::syntax::cmd::{self, Token};
use crate::{Cause, Channel, MAX_NESTING, Selection, Stream, hole, paths};

impl Walker<'_> {
    pub(super) fn cmd(&mut self, source: &str, scope: &mut Scope, frame: &Frame) -> Stream {
        let mut outputs = Vec::new();
        // Variables are filled in before a line is read, so each line sees what the earlier ones set.
        for line in cmd::lines(source) {
            let line = cmd::fill(&line, |name| self.cmd_variable(name, scope));
            if self.spend(line.len(), scope) {
                outputs.push(self.cmd_commands(&cmd::split(&line), scope, &frame.indecisive()));
            }
        }
        Stream::joined(outputs)
    }

    fn cmd_variable(&self, name: &str, scope: &Scope) -> String {
        match name.to_lowercase().as_str() {
            "cd" => self.windows_variable("PWD", scope),
            "~dp0" => {
                scope
                    .name
                    .rsplit_once('/')
                    .map_or(".", |(folder, _)| folder)
                    .to_owned()
                    + "/"
            }
            "*" => scope.parameters.join(" "),
            _ => self.windows_variable(name.trim_start_matches('~'), scope),
        }
    }

    /// Every command counts, whichever way the conditions around it turn out.
    fn cmd_commands(&mut self, mut tokens: &[Token], scope: &mut Scope, frame: &Frame) -> Stream {
        let (mut outputs, mut input) = (Vec::new(), frame.input.clone());
        while !tokens.is_empty() && self.spend(16, scope) {
            if let Some(file) = cmd::missing_file(tokens) {
                let test = words(&["test", "!", "-e"], [self.windows_path(file, scope)]);
                self.run(test, Selection::Named, scope, &frame.indecisive());
            }
            tokens = cmd::after_conditions(tokens);
            if let Some(each) = cmd::each(tokens) {
                outputs.push(self.cmd_loop(&each, scope, frame));
                tokens = each.after;
                continue;
            }
            let (command, separator, rest) = cmd::command(tokens);
            tokens = rest;
            let frame = Frame {
                input: input.take(),
                ..frame.clone()
            };
            let (pipe, outer) = (Channel::Pipe(self.commands), scope.output.clone());
            if let Some((file, _)) = command.outputs.first() {
                scope.output = Channel::File(self.windows_path(file, scope));
            } else if separator == Some(&Token::Pipe) {
                scope.output = pipe.clone();
            }
            let mut output = self.cmd_command(command.words, scope, &frame);
            (scope.output, scope.input_from) = (
                outer,
                if separator == Some(&Token::Pipe) {
                    pipe
                } else {
                    Channel::Inherited
                },
            );
            for (target, appends) in command.outputs {
                self.write_to(
                    &target,
                    std::mem::replace(&mut output, Stream::empty()),
                    appends,
                    scope,
                );
            }
            match separator {
                Some(Token::Pipe) => input = Some(output),
                _ => outputs.push(output),
            }
            if separator != Some(&Token::And)
                && let Some(directory) = scope.directory_before_doubtful_cd.take()
            {
                scope.directory_if_cd_fails =
                    Some(directory).filter(|_| separator != Some(&Token::Or));
            }
        }
        Stream::joined(outputs)
    }

    fn cmd_loop(&mut self, each: &cmd::Each, scope: &mut Scope, frame: &Frame) -> Stream {
        if self.depth >= MAX_NESTING {
            self.gap(Cause::TooDeep, scope);
            return Stream::unknown();
        }
        self.depth += 1;
        let items: Vec<_> = match (&each.root, &each.set[..]) {
            // `for /f ... in ('command')`
            (_, [first, ..]) if first.starts_with(['\'', '`']) => {
                let output = self.cmd(each.set.join(" ").trim_matches(['\'', '`']), scope, frame);
                output.text().lines().map(str::to_owned).collect()
            }
            (Some(root), names) => {
                let listing = Listing {
                    names,
                    kind: Some(if each.folders { "d" } else { "f" }),
                    ..Listing::default()
                };
                let found = self.list("for", &self.windows_path(root, scope), &listing, scope);
                found.text().lines().map(str::to_owned).collect()
            }
            (None, names) => names
                .iter()
                .flat_map(|name| self.windows_matches(name, scope).0)
                .collect(),
        };
        let mut inner = scope.clone();
        if items != each.set {
            inner.selection = Selection::Search;
        }
        let output = self.rounds(&items, |walker, item| {
            walker.cmd_commands(&each.body_for(item), &mut inner, frame)
        });
        self.depth -= 1;
        output
    }

    fn cmd_command(&mut self, mut line: Vec<String>, scope: &mut Scope, frame: &Frame) -> Stream {
        if line
            .first()
            .is_some_and(|word| word.eq_ignore_ascii_case("call"))
        {
            line.remove(0);
        }
        let Some((name, arguments)) = line.split_first() else {
            return Stream::empty();
        };
        let name = name.to_lowercase();
        let (switches, operands) = cmd::switches(arguments);
        let has = |switch: &str| switches.iter().any(|given| given == switch);
        let mut selection = Selection::Named;
        let mut files = Vec::new();
        for operand in operands
            .iter()
            .filter(|_| cmd::BUILTINS.contains(&name.as_str()))
        {
            let (found, chosen) = self.windows_matches(operand, scope);
            files.extend(found);
            selection = selection.max(chosen);
        }
        let equivalent = match (name.as_str(), &files[..]) {
            ("rem" | "exit" | "goto" | "pause" | "setlocal" | "endlocal" | "title", _) => {
                return Stream::empty();
            }
            ("echo", _) => return Stream::of(arguments.join(" ") + "\n"),
            ("set", _) => {
                if let Some((variable, value)) = operands.join(" ").split_once('=') {
                    let value = if switches.is_empty() {
                        value.to_owned()
                    } else {
                        hole::unknown()
                    };
                    scope.export(&variable.to_uppercase(), value);
                }
                return Stream::empty();
            }
            ("start", _) => {
                // A first word with a space in it, or an empty one, is the window's title.
                let is_for_start =
                    |word: &&String| word.starts_with('/') || word.is_empty() || word.contains(' ');
                arguments.iter().skip_while(is_for_start).cloned().collect()
            }
            (_, _) if has("?") => return Stream::unknown(),
            ("cd" | "chdir", []) => words(&["pwd"], []),
            ("cd" | "chdir" | "pushd", _) => words(
                &[if name == "pushd" { "pushd" } else { "cd" }],
                [files.join(" ")],
            ),
            ("rd" | "rmdir", _) if has("s") => words(&["rm", "-r", "--"], files),
            ("rd" | "rmdir", _) => words(&["rmdir", "--"], files),
            ("del" | "erase", _) => {
                let deleted: Vec<_> = operands
                    .iter()
                    .flat_map(|operand| self.deleted_by_del(operand, has("s"), scope))
                    .collect();
                if deleted != files {
                    selection = Selection::Search;
                }
                words(&["rm", "--"], deleted)
            }
            ("md" | "mkdir", _) => words(&["mkdir", "-p", "--"], files),
            ("type" | "more", _) => words(&["cat", "--"], files),
            ("copy", [source, target]) if source.eq_ignore_ascii_case("nul") => {
                self.write_to(target, Stream::empty(), false, scope);
                return Stream::empty();
            }
            ("copy", _) => words(&["cp", "--"], files),
            ("move", _) => words(&["mv", "--"], files),
            ("ren" | "rename", [old, new]) => {
                words(&["mv", "-n", "--", old], [paths::beside(old, new)])
            }
            ("mklink", [link, target]) => words(&["ln", "-s", "--", target, link], []),
            _ => {
                line[0] = line[0].replace('\\', "/");
                return self.run(line, Selection::Named, scope, frame).output;
            }
        };
        self.stand_in(&name, equivalent, selection, scope, frame)
    }

    /// `del` takes a folder to mean the files in it, and with `/s` looks for the name in every folder below.
    fn deleted_by_del(&mut self, operand: &str, recursive: bool, scope: &mut Scope) -> Vec<String> {
        let mut path = self.windows_path(operand, scope);
        if self.path(&path, scope).is_some_and(|path| path.is_dir()) || path.ends_with(['/', ':']) {
            path = format!("{}/*", path.trim_end_matches('/'));
        }
        if !recursive {
            return self.windows_matches(&path, scope).0;
        }
        let (root, name) = path
            .rfind('/')
            .map_or((".", path.as_str()), |slash| path.split_at(slash + 1));
        let listing = Listing {
            names: &[name.to_owned()],
            kind: Some("f"),
            ..Listing::default()
        };
        self.list("del", root, &listing, scope)
            .text()
            .lines()
            .map(str::to_owned)
            .collect()
    }
}
