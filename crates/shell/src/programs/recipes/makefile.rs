//! GNU make: variables, conditionals, includes and explicit rules. Pattern rules build files, and are left out.

use std::cell::Cell;
use std::collections::HashMap;
use std::path::Path;

use checkrein_base::classes;

use super::{MAX_REFERENCES, MAX_VALUE_BYTES, Plan, Variables, assignments, read};
use crate::{Invocation, MAX_NESTING, Options, hole, paths};

const VALUED: &[&str] = &[
    "-C", "-f", "-I", "-o", "-W", "--directory", "--file", "--makefile", "--include-dir",
];
/// With these it runs nothing.
const INERT: &[&str] = &[
    "-n", "-q", "-t", "-v", "-h", "--dry-run", "--just-print", "--recon", "--question", "--touch",
    "--version", "--help",
];
const MAX_INCLUDES: usize = 20;

#[derive(Default)]
struct Rule {
    needs: Vec<String>,
    recipe: Vec<String>,
}

#[derive(Default)]
struct Makefile {
    /// From the command line. They win over the file's.
    given: Variables,
    variables: Variables,
    rules: HashMap<String, Rule>,
    first_target: Option<String>,
    includes: usize,
    /// Something that was not read may set variables.
    is_incomplete: bool,
    references: Cell<usize>,
}

pub fn plan(call: &Invocation, directory: &Path) -> Option<Plan> {
    let options = Options::parse(call.arguments(), VALUED);
    if options.has(INERT) {
        return None;
    }
    let changes = options.values(&["-C", "--directory"]).into_iter();
    let directory = changes.fold(directory.to_owned(), |directory, next| {
        paths::join(&directory, next)
    });
    let named = options.value(&["-f", "--file", "--makefile"]);
    let (mut plan, text) = Plan::open(
        call,
        named,
        [&*directory],
        &["GNUmakefile", "makefile", "Makefile"],
    )?;
    let (given, mut targets) = assignments(&options);
    // The number after `-j`.
    targets.retain(|target| target.parse::<u32>().is_err());
    let here = paths::to_word(&directory);
    let built_in = [
        ("RM", "rm -f"),
        ("MAKE", "make"),
        ("CURDIR", &here),
        ("PWD", &here),
        ("HOME", "$$HOME"),
        ("CC", "cc"),
        ("CXX", "c++"),
    ];
    let built_in = built_in.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let variables = built_in
        .into_iter()
        .chain(call.environment.iter().cloned())
        .collect();
    let mut makefile = Makefile {
        given,
        variables,
        is_incomplete: call.script.is_some(),
        ..Makefile::default()
    };
    makefile.read(&text, &directory);
    let default = makefile
        .variables
        .get(".DEFAULT_GOAL")
        .or(makefile.first_target.as_ref())
        .cloned();
    for target in targets
        .iter()
        .copied()
        .chain(default.as_deref().filter(|_| targets.is_empty()))
    {
        makefile.make(target, &directory, &mut plan);
    }
    Some(plan)
}

impl Makefile {
    fn read(&mut self, text: &str, directory: &Path) {
        let text = text.replace("\\\n", " ");
        self.is_incomplete |= text.contains("$(eval");
        let (mut lines, mut current) = (text.lines(), Vec::<String>::new());
        // For each open conditional: whether this branch is read, and whether an earlier one surely was.
        let mut conditions = Vec::<(bool, bool)>::new();
        while let Some(line) = lines.next() {
            let is_read = conditions.iter().all(|(is_read, _)| *is_read);
            if let Some(command) = line.strip_prefix('\t').filter(|_| !current.is_empty()) {
                for target in current.iter().filter(|_| is_read) {
                    self.rules
                        .entry(target.clone())
                        .or_default()
                        .recipe
                        .push(command.to_owned());
                }
                continue;
            }
            let line = line.split('#').next().unwrap_or(line).trim();
            let (word, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            match word {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                    let holds = self.holds(line);
                    conditions.push((holds != Some(false), holds == Some(true)));
                }
                "else" if let Some((_, was_taken)) = conditions.pop() => {
                    let holds = if rest.is_empty() {
                        Some(true)
                    } else {
                        self.holds(rest.trim())
                    };
                    conditions.push((
                        !was_taken && holds != Some(false),
                        was_taken || holds == Some(true),
                    ));
                }
                "endif" => drop(conditions.pop()),
                "define" => {
                    let body: Vec<_> = lines
                        .by_ref()
                        .take_while(|line| line.trim() != "endef")
                        .collect();
                    self.variables.insert(
                        rest.trim_end_matches([' ', '=', ':']).to_owned(),
                        body.join("\n"),
                    );
                }
                _ if !is_read || line.is_empty() => {}
                "include" | "-include" | "sinclude" => {
                    let files = self.expand(rest, &[], 0);
                    for file in files.split_whitespace() {
                        self.includes += 1;
                        // The values in `.env` must not turn up in a message about a recipe.
                        let is_read = self.includes <= MAX_INCLUDES
                            && !classes::has_secret_name(file.as_ref());
                        match is_read.then(|| read(&directory.join(file))).flatten() {
                            Some(text) => self.read(&text, directory),
                            None => self.is_incomplete = true,
                        }
                    }
                }
                "export" | "override" => current = self.definition(rest),
                _ => current = self.definition(line),
            }
        }
    }

    /// Takes in an assignment or a rule, and gives the rule's targets.
    fn definition(&mut self, line: &str) -> Vec<String> {
        let Some((head, rest)) = split_outside_references(line, &[':', '=']) else {
            return Vec::new();
        };
        let is_rule =
            line[head.len()..].starts_with(':') && !rest.trim_start_matches(':').starts_with('=');
        if !is_rule {
            let name = head.trim_end_matches(['?', '+', '!']).trim().to_owned();
            let is_immediate = line[head.len()..].starts_with(':');
            let value = if is_immediate {
                rest.trim_start_matches(':')[1..].trim()
            } else {
                rest.trim()
            };
            let value = match (head.chars().last(), self.variables.get(&name)) {
                (Some('?'), Some(old)) => old.clone(),
                (Some('+'), Some(old)) => format!("{old} {value}"),
                (Some('!'), _) => format!("$(shell {value})"),
                _ if is_immediate => self.expand(value, &[], 0).replace('$', "$$"),
                _ => value.to_owned(),
            };
            self.variables.insert(name, value);
            return Vec::new();
        }
        let (needs, command) = rest
            .trim_start_matches(':')
            .split_once(';')
            .unwrap_or((rest.trim_start_matches(':'), ""));
        let targets: Vec<_> = self
            .expand(head, &[], 0)
            .split_whitespace()
            .take(64)
            .map(str::to_owned)
            .collect();
        let needs = self.expand(needs, &[], 0);
        // `target: NAME = value` sets a variable for that target alone.
        if let Some((name, _)) = needs.split_once('=') {
            self.variables.insert(
                name.trim_end_matches([':', '?', '+']).trim().to_owned(),
                hole::unknown(),
            );
            return Vec::new();
        }
        for target in &targets {
            if !target.starts_with('.') && !target.contains('%') {
                self.first_target.get_or_insert(target.clone());
            }
            let rule = self.rules.entry(target.clone()).or_default();
            rule.needs
                .extend(needs.split_whitespace().take(256).map(str::to_owned));
            rule.recipe
                .extend(Some(command.to_owned()).filter(|command| !command.is_empty()));
        }
        targets
    }

    /// `None` where a variable may come from the environment.
    fn holds(&self, condition: &str) -> Option<bool> {
        let (word, rest) = condition.split_once([' ', '\t'])?;
        let holds = if word.ends_with("def") {
            !self
                .given
                .get(rest.trim())
                .or(self.variables.get(rest.trim()))?
                .is_empty()
        } else {
            let (left, right) = split_outside_references(
                rest.trim().strip_prefix('(')?.strip_suffix(')')?,
                &[','],
            )?;
            let sides = [left, right].map(|side| self.expand(side.trim(), &[], 0));
            sides
                .iter()
                .all(|side| hole::is_known(side) && !side.contains('$'))
                .then(|| sides[0] == sides[1])?
        };
        Some(holds != word.starts_with("ifn"))
    }

    fn make(&self, target: &str, directory: &Path, plan: &mut Plan) {
        let Some(rule) = self.rules.get(target).filter(|_| plan.enter(target)) else {
            return;
        };
        let is_phony = self
            .rules
            .get(".PHONY")
            .is_some_and(|phony| phony.needs.iter().any(|name| name == target));
        // A file that depends on nothing is up to date once it exists, as a tool is once it is installed.
        if !is_phony && rule.needs.is_empty() && directory.join(target).is_file() {
            return;
        }
        for need in &rule.needs {
            self.make(need, directory, plan);
        }
        let (first, all) = (
            rule.needs.first().cloned().unwrap_or_default(),
            rule.needs.join(" "),
        );
        let automatic = [("@", target), ("<", &first), ("^", &all)];
        let expanded: Vec<_> = rule
            .recipe
            .iter()
            .map(|line| self.expand(line, &automatic, 0))
            .collect();
        let lines = expanded.iter().flat_map(|lines| lines.lines());
        let lines: Vec<_> = lines
            .map(|line| line.trim_start_matches(['@', '-', '+', ' ', '\t']))
            .collect();
        // Each line has a shell of its own.
        let scripts = if self.rules.contains_key(".ONESHELL") {
            vec![lines.join("\n")]
        } else {
            lines.into_iter().map(str::to_owned).collect()
        };
        for script in scripts {
            plan.run(script, directory);
        }
    }

    /// `local` has the automatic variables, and the arguments of `call`.
    fn expand(&self, mut text: &str, local: &[(&str, &str)], depth: usize) -> String {
        if depth == 0 {
            self.references.set(0);
        }
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$') {
            expanded += before;
            let closer = after
                .chars()
                .next()
                .map(|opener| if opener == '{' { '}' } else { ')' });
            let reference;
            (reference, text) = match after.strip_prefix(['(', '{']) {
                Some(inner) => {
                    split_outside_references(inner, closer.as_slice()).unwrap_or((inner, ""))
                }
                None => after.split_at(after.chars().next().map_or(0, char::len_utf8)),
            };
            self.references.set(self.references.get() + 1);
            if depth >= MAX_NESTING
                || self.references.get() > MAX_REFERENCES
                || expanded.len() > MAX_VALUE_BYTES
            {
                return hole::unknown();
            }
            expanded += &self.value(reference, local, depth + 1);
        }
        expanded + text
    }

    fn value(&self, reference: &str, local: &[(&str, &str)], depth: usize) -> String {
        if reference == "$" {
            return "$".to_owned();
        }
        let expand = |text: &str| self.expand(text, local, depth);
        let Some((function, rest)) = reference.split_once(' ') else {
            if let Some((name, (old, new))) = reference
                .split_once(':')
                .and_then(|(name, rule)| Some((name, rule.split_once('=')?)))
            {
                let any = if old.contains('%') { "" } else { "%" };
                return self.value(
                    &format!("patsubst {any}{old},{any}{new},$({name})"),
                    local,
                    depth + 1,
                );
            }
            let name = expand(reference);
            let known = local
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, value)| (*value).to_owned());
            let set = || {
                self.given
                    .get(&name)
                    .or(self.variables.get(&name))
                    .map(|value| expand(value))
            };
            // One that is set nowhere is empty, unless the environment has it.
            let is_plain = name
                .chars()
                .all(|letter| letter.is_ascii_alphabetic() || letter == '_')
                && !name.starts_with("MAKE");
            let inherited = (is_plain && !self.is_incomplete).then(|| format!("${{{name}:-}}"));
            return known
                .or_else(set)
                .or(inherited)
                .unwrap_or_else(hole::unknown);
        };
        let mut arguments = Vec::new();
        let mut last = rest;
        while let Some((argument, after)) = split_outside_references(last, &[',']) {
            arguments.push(argument);
            last = after;
        }
        arguments.push(last);
        let each = |list: &str, change: &dyn Fn(&str) -> String| {
            expand(list)
                .split_whitespace()
                .take(256)
                .map(change)
                .collect::<Vec<_>>()
                .join(" ")
        };
        match (function, &arguments[..]) {
            // The shell that runs the line can work these out.
            ("shell", _) => format!("$({})", expand(rest)),
            ("wildcard" | "strip" | "sort" | "abspath" | "realpath", _) => expand(rest),
            ("patsubst", [old, new, list]) => each(list, &|word| {
                let (old, new) = (expand(old.trim()), expand(new.trim()));
                let (start, end) = old.split_once('%').unwrap_or((&old, ""));
                let stem = word
                    .strip_prefix(start)
                    .and_then(|rest| rest.strip_suffix(end));
                // A word that the shell is yet to work out would be changed too.
                let stem = stem
                    .map(str::to_owned)
                    .or(word.contains(['$', ')', hole::UNKNOWN]).then(hole::unknown));
                stem.map_or(word.to_owned(), |stem| new.replacen('%', &stem, 1))
            }),
            ("addprefix", [prefix, list]) => each(list, &|word| expand(prefix) + word),
            ("addsuffix", [suffix, list]) => each(list, &|word| word.to_owned() + &expand(suffix)),
            ("foreach", [name, list, body]) => each(list, &|word| {
                self.expand(body, &[&[(name.trim(), word)], local].concat(), depth)
            }),
            ("call", [name, given @ ..]) => {
                let given: Vec<_> = given.iter().map(|argument| expand(argument)).collect();
                let numbered = ["1", "2", "3", "4", "5", "6"]
                    .into_iter()
                    .zip(given.iter().map(String::as_str));
                self.value(
                    name.trim(),
                    &numbered.chain(local.iter().copied()).collect::<Vec<_>>(),
                    depth + 1,
                )
            }
            ("info" | "warning" | "error" | "eval", _) => String::new(),
            _ => hole::unknown(),
        }
    }
}

/// The text around the first of `marks` that is not inside parentheses or braces.
fn split_outside_references<'a>(text: &'a str, marks: &[char]) -> Option<(&'a str, &'a str)> {
    let mut open = 0_usize;
    text.split_once(|character| {
        let is_mark = open == 0 && marks.contains(&character);
        open = (open + usize::from("({".contains(character)))
            .saturating_sub(usize::from(")}".contains(character)));
        is_mark
    })
}
