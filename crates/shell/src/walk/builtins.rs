//! The builtins that change the shell itself.

use std::rc::Rc;

use checkrein_base::globs;
use checkrein_base::text::listed;

use super::scope::{Frame, Scope};
use super::{Leave, Outcome, Walker};
use crate::{Options, Selection, Stream, hole, paths, programs};

/// Programs that cannot have made the directory that a later `cd` goes to.
const MAKE_NO_DIRECTORY: &[&str] = &[
    "cd", "pushd", "popd", "echo", "printf", "ls", "pwd", "cat", "rm", "test", "[", "true",
    "false", "trap", "set", "export", "grep", "which", "sleep",
];

const MAX_PATH_BYTES: usize = 1024;

impl Walker<'_> {
    /// `None` if `name` is no such builtin.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        arguments: &[String],
        scope: &mut Scope,
        frame: &Frame,
    ) -> Option<Outcome> {
        let status = |succeeds| {
            Some(Outcome {
                succeeds,
                ..Outcome::silent()
            })
        };
        match name {
            "cd" | "pushd" => {
                if name == "pushd" {
                    scope.directory_stack.push(scope.directory.clone());
                }
                self.change_directory(
                    Options::parse(arguments, &[]).operands.first().copied(),
                    scope,
                );
            }
            "popd" => {
                if let Some(directory) = scope.directory_stack.pop() {
                    scope.directory = directory;
                }
            }
            "true" | ":" => return status(Some(true)),
            "false" => return status(Some(false)),
            "test" => return status(test(arguments)),
            "[" => return status(test(arguments.split_last().map_or(&[], |(_, rest)| rest))),
            "exit" | "return" => {
                let fails = arguments
                    .first()
                    .and_then(|code| code.parse::<u8>().ok())
                    .is_some_and(|code| code != 0);
                scope.may_have_ended |= !fails;
                return Some(Outcome {
                    leaves: Some(if name == "exit" {
                        Leave::Shell
                    } else {
                        Leave::Function
                    }),
                    ..Outcome::silent()
                });
            }
            "eval" => {
                scope.via.push("eval".to_owned());
                let outcome = self.source(&arguments.join(" "), scope, frame);
                scope.via.pop();
                return Some(outcome);
            }
            "source" | "." => return Some(self.include(arguments, scope, frame)),
            "trap" => {
                if let [action, _, ..] = Options::leading(arguments, &[]).1
                    && action != "-"
                {
                    scope.traps.push(action.clone());
                }
            }
            "set" if !arguments.is_empty() => set(arguments, scope),
            "shopt" | "setopt" | "unsetopt" => {
                let is_on = name == "setopt" || arguments.iter().any(|option| option == "-s");
                for option in arguments {
                    match option.to_lowercase().replace('_', "").as_str() {
                        "dotglob" | "globdots" => scope.matching.hidden_too = is_on,
                        "nocaseglob" => scope.matching.any_case = is_on,
                        "extendedglob" => scope.matching.extended = is_on,
                        _ => {}
                    }
                }
            }
            "shift" => {
                let count = arguments
                    .first()
                    .and_then(|count| count.parse().ok())
                    .unwrap_or(1);
                scope.parameters = Rc::new(scope.parameters.iter().skip(count).cloned().collect());
            }
            "unset" => {
                for name in Options::parse(arguments, &[]).operands {
                    scope.set(name, Vec::new(), Selection::Named);
                    Rc::make_mut(&mut scope.variables)
                        .entry(name.to_owned())
                        .and_modify(|variable| variable.exported = false);
                    Rc::make_mut(&mut scope.functions).remove(name);
                }
            }
            "alias" => {
                let definitions = arguments
                    .iter()
                    .filter_map(|definition| definition.split_once('='));
                Rc::make_mut(&mut scope.aliases)
                    .extend(definitions.map(|(name, value)| (name.to_owned(), value.to_owned())));
            }
            "read" | "mapfile" | "readarray" => read(name != "read", arguments, scope, frame),
            "getopts" => {
                for name in arguments
                    .get(1)
                    .map(String::as_str)
                    .into_iter()
                    .chain(["OPTARG"])
                {
                    scope.set(name, vec![hole::unknown()], Selection::Named);
                }
            }
            "printf" if arguments.len() > 2 && arguments[0] == "-v" => {
                scope.set(
                    &arguments[1],
                    vec![programs::printf(&arguments[2..])],
                    Selection::Named,
                );
            }
            _ => return None,
        }
        Some(Outcome::silent())
    }

    fn change_directory(&mut self, target: Option<&str>, scope: &mut Scope) {
        let variable = |name| {
            self.lookup(name, scope)
                .and_then(|values| values.into_iter().next())
                .unwrap_or_default()
        };
        let target = match target {
            None => variable("HOME"),
            Some("-") => variable("OLDPWD"),
            Some(target) => target.to_owned(),
        };
        let previous = scope.directory.clone();
        let Some(directory) = self
            .path(&target, scope)
            .or_else(|| target.starts_with('/').then(|| target.clone().into()))
        else {
            return;
        };
        let directory = if directory.as_os_str().len() > MAX_PATH_BYTES {
            hole::unknown().into()
        } else {
            directory
        };
        let mut earlier = self
            .reading
            .invocations
            .iter()
            .rev()
            .filter(|call| !call.words.is_empty());
        if directory.is_dir() {
            scope.directory_if_cd_fails = None;
        } else if scope.directory_if_cd_fails.is_none()
            && earlier.all(|call| {
                let program = call.program();
                listed(MAKE_NO_DIRECTORY, &program)
                    || globs::any(&["get-*", "test-*", "write-*", "*-location"], &program)
                    || scope.via.contains(&program)
            })
        {
            scope.directory_before_doubtful_cd.clone_from(&previous);
        }
        scope.set(
            "OLDPWD",
            previous
                .as_deref()
                .map(paths::to_word)
                .into_iter()
                .collect(),
            Selection::Named,
        );
        scope.directory = Some(directory);
    }
}

fn set(arguments: &[String], scope: &mut Scope) {
    let mut rest = arguments.iter();
    while let Some(argument) = rest.next() {
        let on = argument.starts_with('-');
        if argument == "--" || !(on || argument.starts_with('+')) {
            scope.parameters = Rc::new(
                Some(argument)
                    .filter(|first| *first != "--")
                    .into_iter()
                    .chain(rest)
                    .cloned()
                    .collect(),
            );
            return;
        }
        let named = argument
            .ends_with('o')
            .then(|| rest.next())
            .flatten()
            .map(String::as_str);
        if argument.contains('e') || named == Some("errexit") {
            scope.errexit = on;
        }
        if named == Some("pipefail") {
            scope.pipefail = on;
        }
    }
}

fn read(all_lines: bool, arguments: &[String], scope: &mut Scope, frame: &Frame) {
    let options = Options::parse(
        arguments,
        if all_lines {
            &["-d", "-n", "-O", "-s", "-u", "-C", "-c"]
        } else {
            &["-a", "-d", "-i", "-n", "-N", "-p", "-t", "-u"]
        },
    );
    let input = frame.input.clone().unwrap_or_else(Stream::unknown);
    let selection = if frame.input.is_some() {
        Selection::Search
    } else {
        Selection::Named
    };
    let mut lines = input
        .text()
        .split(['\n', '\0'])
        .filter(|line| !line.is_empty());
    if all_lines {
        return scope.set(
            options.operands.first().unwrap_or(&"MAPFILE"),
            lines.map(str::to_owned).collect(),
            selection,
        );
    }
    // With no delimiter, `read` takes everything.
    let mut line = if options.value(&["-d"]) == Some("") {
        input.text().trim_end_matches('\0')
    } else {
        lines.next().unwrap_or_default()
    };
    let custom = scope
        .variables
        .get("IFS")
        .and_then(|variable| variable.values.first().cloned());
    let separators = custom.unwrap_or_else(|| " \t".to_owned());
    let is_separator = |character| separators.contains(character);
    if let Some(array) = options.value(&["-a"]) {
        return scope.set(
            array,
            line.split(is_separator)
                .filter(|field| !field.is_empty())
                .map(str::to_owned)
                .collect(),
            selection,
        );
    }
    let names = if options.operands.is_empty() {
        vec!["REPLY"]
    } else {
        options.operands
    };
    for (index, name) in names.iter().enumerate() {
        line = line.trim_start_matches(is_separator);
        let (value, rest) = match line.split_once(is_separator) {
            Some(halves) if index + 1 < names.len() => halves,
            _ => (line, if hole::is_all_unknown(line) { line } else { "" }),
        };
        scope.set(name, vec![value.to_owned()], selection);
        line = rest;
    }
}

/// The result of a comparison of known strings. Tests of files stay open: the script may change the files first.
pub fn test(words: &[String]) -> Option<bool> {
    if words.len() > 4 || !words.iter().all(|word| hole::is_known(word)) {
        return None;
    }
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let (negated, words) = words
        .strip_prefix(&["!"])
        .map_or((false, &words[..]), |rest| (true, rest));
    let holds = match *words {
        ["-z", text] => text.is_empty(),
        ["-n", text] | [text] => !text.is_empty(),
        [left, operator @ ("=" | "==" | "!="), right] if !right.contains(['*', '?']) => {
            (left == right) == (operator != "!=")
        }
        [left, operator, right] => {
            let order = left.parse::<i64>().ok()?.cmp(&right.parse().ok()?);
            match operator {
                "-eq" => order.is_eq(),
                "-ne" => order.is_ne(),
                "-lt" => order.is_lt(),
                "-le" => order.is_le(),
                "-gt" => order.is_gt(),
                "-ge" => order.is_ge(),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(holds != negated)
}
