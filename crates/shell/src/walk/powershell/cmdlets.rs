//! The cmdlets that pass objects on, start programs or reach the network.

use checkrein_base::globs;

use super::Session;
use super::binding::{Bound, Given};
use super::values::{self, Value, Values};
use crate::syntax::powershell::Expression;
use crate::walk::scope::Frame;
use crate::walk::windows::words;
use crate::{Place, Selection, hole, paths, syntax};

impl Session<'_, '_> {
    /// `typed` is the name or alias that the line uses.
    pub(super) fn cmdlet(
        &mut self,
        name: &str,
        typed: &str,
        bound: &Bound,
        input: Option<Values>,
    ) -> Values {
        let preference = self.variables.get("whatifpreference").map(Vec::as_slice);
        // The preference leaves alone the cmdlets that change nothing themselves.
        let preference =
            preference.filter(|_| !name.ends_with("-Object") && !name.starts_with("Invoke-"));
        if bound.get("WhatIf").or(preference).and_then(values::truth) == Some(true) {
            return Vec::new();
        }
        self.record(words(&[name], bound.words()));
        self.scope.via.push(name.to_lowercase());
        let input = bound.get("InputObject").map(<[_]>::to_vec).or(input);
        let output = self.file_cmdlet(name, typed, bound, input.as_deref());
        let output =
            output.unwrap_or_else(|| self.other_cmdlet(name, bound, input.unwrap_or_default()));
        self.scope.via.pop();
        output
    }

    /// Runs the program that does what the current cmdlet or method would.
    pub(super) fn run(
        &mut self,
        words: Vec<String>,
        selection: Selection,
        input: Option<Values>,
    ) -> Values {
        let frame = Frame {
            input: input.map(values::stream),
            ..Frame::default()
        };
        vec![Value::Output(
            self.walker.run(words, selection, self.scope, &frame).output,
        )]
    }

    fn other_cmdlet(&mut self, name: &str, bound: &Bound, input: Values) -> Values {
        let text = |parameter| bound.text(parameter).unwrap_or_default();
        // These print the lines that they are given, or some of them.
        let prints = globs::any(
            &[
                "Select-Object", "Sort-Object", "Out-String", "Out-Host", "Write-Output",
                "Format-*", "Convert*-*",
            ],
            name,
        );
        if prints
            && !bound.has("Property")
            && !bound.has("ExpandProperty")
            && matches!(input[..], [Value::Output(_)])
        {
            self.run(words(&["cat"], []), Selection::Named, Some(input.clone()));
        }
        match name {
            "ForEach-Object" => return self.for_each(bound, &input),
            "Where-Object" => {
                let kept = self.filter(bound, &input);
                self.print(&kept);
                return kept;
            }
            "Select-Object" if bound.has("ExpandProperty") => {
                return self.property(&input, &text("ExpandProperty").to_lowercase());
            }
            "Select-Object" | "Sort-Object" | "Out-String" | "Write-Output" => {
                return [input, bound.rest.clone()].concat();
            }
            "Out-Null" => {}
            "New-Object" => {
                return vec![Value::Type(
                    bound
                        .text("ComObject")
                        .unwrap_or(text("TypeName"))
                        .to_lowercase()
                        .replace("system.", ""),
                )];
            }
            "Get-Command" => return values::of(text("Name")),
            "Set-Alias" | "New-Alias" => drop(
                self.aliases
                    .insert(text("Name").to_lowercase(), text("Value")),
            ),
            "Set-Variable" | "New-Variable" => self.set(
                &text("Name").to_lowercase(),
                bound.get("Value").map_or(input, <[_]>::to_vec),
            ),
            "Invoke-Expression" => {
                let source = values::stream(bound.get("Command").map_or(input, <[_]>::to_vec));
                return self.source(source.text());
            }
            "Invoke-Command"
                if ["ComputerName", "HostName", "Session"]
                    .iter()
                    .any(|target| bound.has(target)) =>
            {
                let here = self.scope.clone();
                (self.scope.place, self.scope.directory) = (Place::Remote, None);
                let output = self.run_blocks(bound);
                *self.scope = here;
                return output;
            }
            "Start-Process" => self.start(&text("FilePath"), bound),
            "Get-Process" if bound.has("Id") || !input.is_empty() => return values::unknown(),
            "Get-Process" if bound.has("Name") => {
                return bound
                    .texts("Name")
                    .into_iter()
                    .map(Value::Processes)
                    .collect();
            }
            "Get-Process" => return vec![Value::Processes("*".to_owned())],
            "Get-CimInstance" | "Get-WmiObject"
                if let Some(name) = process_name(&text("Filter")) =>
            {
                return vec![Value::Processes(name)];
            }
            "Invoke-CimMethod" | "Remove-CimInstance" | "Remove-WmiObject"
                if matches!(input[..], [Value::Processes(_), ..])
                    && !text("MethodName").starts_with("Get") =>
            {
                self.stop(&input)
            }
            "Stop-Process" => {
                let named = bound.texts("Name").into_iter().map(Value::Processes);
                let ids = bound.get("Id").unwrap_or_default().iter().cloned();
                self.stop(&named.chain(ids).chain(input).collect::<Vec<_>>());
            }
            "Invoke-WebRequest" | "Invoke-RestMethod" => return self.request(bound, input),
            "Start-BitsTransfer" => {
                return self.run(
                    words(
                        &["curl", "-o"],
                        [self.path(&text("Destination")), text("Source")],
                    ),
                    Selection::Named,
                    None,
                );
            }
            "Invoke-Sqlcmd" => {
                let source = bound.text("InputFile").map_or_else(
                    || ["-Q".to_owned(), text("Query")],
                    |file| ["-i".to_owned(), self.path(&file)],
                );
                return self.run(words(&["sqlcmd"], source), Selection::Named, None);
            }
            _ => {
                return [
                    self.run_blocks(bound),
                    values::derived(&[input, bound.rest.clone()].concat()),
                ]
                .concat();
            }
        }
        Vec::new()
    }

    fn for_each(&mut self, bound: &Bound, input: &[Value]) -> Values {
        let names = ["Begin", "Process", "MemberName", "Parallel", "End"];
        let blocks = names
            .iter()
            .flat_map(|name| bound.get(name))
            .flatten()
            .chain(&bound.rest);
        let mut output = Vec::new();
        for block in blocks {
            output.extend(match block {
                Value::Script(script) => self.each("_", input, &script.body),
                // `ForEach-Object Delete` or `ForEach-Object FullName`
                member => {
                    let (member, rest) = (
                        member.text().to_lowercase(),
                        std::slice::from_ref(&bound.rest),
                    );
                    if ["delete", "kill"].contains(&member.as_str()) {
                        self.method(input, &member, rest)
                    } else {
                        self.property(input, &member)
                    }
                }
            });
        }
        output
    }

    /// Keeps what passes the test, and what may pass it.
    pub(super) fn filter(&mut self, bound: &Bound, input: &[Value]) -> Values {
        let test = bound
            .get("FilterScript")
            .or(bound.get("Property"))
            .unwrap_or_default();
        let operator = bound
            .parameters
            .iter()
            .map(|(name, _)| name)
            .find(|name| !["Property", "Value"].contains(&name.as_str()));
        let operator = format!(
            "-{}",
            operator.map_or(String::new(), |name| name.to_lowercase())
        );
        let wanted = bound.get("Value").unwrap_or_default();
        let (names, is_only_test) = match test {
            [Value::Script(script)] if let [only] = &script.body[..] => self.names_demanded(only),
            _ => (names(&values::text(test), &operator, wanted), true),
        };
        let outer = self.variables.remove("_");
        let mut kept = Vec::new();
        for item in values::items(input) {
            let item = [item];
            let passes = match test {
                [Value::Script(script)] => {
                    self.variables.insert("_".to_owned(), item.to_vec());
                    script
                        .body
                        .iter()
                        .flat_map(|statement| self.value(statement))
                        .collect()
                }
                _ => {
                    let value = self.property(&item, &values::text(test).to_lowercase());
                    if wanted.is_empty() {
                        values::unary(&operator, value)
                    } else {
                        values::binary(value, &operator, wanted.to_vec())
                    }
                }
            };
            match &item[0] {
                // A test of anything but the name, such as the port or the command line, picks out a few.
                Value::Processes(_) if names.is_empty() || !is_only_test => {
                    kept.extend(values::unknown())
                }
                Value::Processes(_) => kept.extend(names.iter().cloned().map(Value::Processes)),
                Value::Text(path, selection)
                    if !names.is_empty() && hole::is_all_unknown(paths::name(path)) =>
                {
                    kept.extend(names.iter().map(|name| {
                        Value::Text(paths::beside(path, &paths::with_holes(name)), *selection)
                    }));
                }
                _ if values::truth(&passes) == Some(false) => {}
                _ => kept.extend(item),
            }
        }
        self.variables
            .extend(outer.map(|outer| ("_".to_owned(), outer)));
        kept
    }

    /// The patterns of which a name must match one to pass `test`, and whether that is all that it asks.
    fn names_demanded(&mut self, test: &Expression) -> (Vec<String>, bool) {
        match test {
            Expression::List(inner) if let [only] = &inner[..] => self.names_demanded(only),
            Expression::Binary(first, rest)
                if let (
                    Expression::Member {
                        name,
                        arguments: None,
                        ..
                    },
                    [(operator, wanted)],
                ) = (&**first, &rest[..])
                    && !["-and", "-or"].contains(&operator.as_str()) =>
            {
                (names(&self.text(name), operator, &self.value(wanted)), true)
            }
            Expression::Binary(first, rest) => {
                let sides = [&**first]
                    .into_iter()
                    .chain(rest.iter().map(|(_, side)| side));
                let sides: Vec<_> = sides.map(|side| self.names_demanded(side).0).collect();
                let all_are = |wanted| rest.iter().all(|(operator, _)| operator == wanted);
                let is_either = all_are("-or") && sides.iter().all(|names| !names.is_empty());
                (
                    if is_either || all_are("-and") {
                        sides.concat()
                    } else {
                        Vec::new()
                    },
                    is_either,
                )
            }
            _ => (Vec::new(), false),
        }
    }

    pub(super) fn stop(&mut self, processes: &[Value]) {
        for process in values::items(processes) {
            let command = match &process {
                Value::Processes(name) if name == "*" => words(&["kill", "-9", "-1"], []),
                Value::Processes(name) => words(&["killall", name.trim_matches('*')], []),
                id => words(&["kill"], [id.text()]),
            };
            self.run(command, Selection::Named, None);
        }
    }

    /// The arguments are joined into one line, which the program splits again.
    pub(super) fn start(&mut self, program: &str, bound: &Bound) {
        let line = bound.texts("ArgumentList").join(" ");
        let mut outer = self.scope.clone();
        if let Some(directory) = bound.text("WorkingDirectory") {
            self.scope.directory = self.walker.path(&self.path(&directory), self.scope);
        }
        let output = self.run(
            words(&[&self.path(program)], syntax::cmd::arguments(&line)),
            Selection::Named,
            None,
        );
        std::mem::swap(self.scope, &mut outer);
        for file in ["RedirectStandardOutput", "RedirectStandardError"]
            .iter()
            .filter_map(|name| bound.text(name))
        {
            self.walker
                .write_to(&file, values::stream(output.clone()), false, self.scope);
        }
    }

    fn request(&mut self, bound: &Bound, input: Values) -> Values {
        let mut curl = words(&["curl"], bound.text("Uri"));
        if let Some(method) = bound.text("Method").or(bound.text("CustomMethod")) {
            curl.extend(words(&["-X"], [method.to_uppercase()]));
        }
        for (option, file) in [("-o", "OutFile"), ("-T", "InFile")] {
            curl.extend(
                bound
                    .text(file)
                    .into_iter()
                    .flat_map(|file| words(&[option], [self.path(&file)])),
            );
        }
        let body = match bound.get("Body").or(bound.get("Form")) {
            Some([Value::Table(fields)]) => {
                fields.iter().flat_map(|(_, value)| value.clone()).collect()
            }
            body => body.unwrap_or_default().to_vec(),
        };
        if !input.is_empty() {
            curl.extend(words(&["-d", "@-"], []));
        } else if !body.is_empty() {
            curl.extend(words(&["-d"], [body.iter().map(Value::shown).collect()]));
        }
        self.run(curl, Selection::Named, None)
    }

    pub(super) fn positional(arguments: &[Values]) -> Vec<Given> {
        arguments.iter().cloned().map(Given::Value).collect()
    }
}

/// The name in the filter `Name='node.exe'`, if that is all that it asks.
fn process_name(filter: &str) -> Option<String> {
    let filter = filter.to_lowercase().replace([' ', '\'', '"'], "");
    let name = filter.strip_prefix("name=")?.strip_suffix(".exe")?;
    (!name.contains('=')).then(|| name.to_owned())
}

/// The patterns for a name that `property operator wanted` comes to.
fn names(property: &str, operator: &str, wanted: &[Value]) -> Vec<String> {
    let prefix = match property.to_lowercase().as_str() {
        "name" | "processname" => "",
        "extension" => "*",
        _ => return Vec::new(),
    };
    let wanted = values::texts(wanted);
    match operator {
        "-eq" | "-like" | "-in" => wanted
            .iter()
            .map(|name| format!("{prefix}{name}"))
            .collect(),
        "-match"
            if wanted.iter().all(|words| {
                words
                    .chars()
                    .all(|letter| letter.is_alphanumeric() || letter == '|')
            }) =>
        {
            wanted
                .iter()
                .flat_map(|words| words.split('|'))
                .map(|word| format!("*{word}*"))
                .collect()
        }
        _ => Vec::new(),
    }
}
