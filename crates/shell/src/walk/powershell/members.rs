//! Properties and methods: those of files and strings, and the parts of .NET that reach files and the network.

use std::rc::Rc;

use super::Session;
use super::binding::Bound;
use super::values::{self, Value, Values};
use crate::syntax::powershell::Expression;
use crate::walk::windows::words;
use crate::{Selection, hole, paths, programs};

/// `[Environment+SpecialFolder]`, below the home directory.
const SPECIAL_FOLDERS: &[(&str, &str)] = &[
    ("userprofile", "~"),
    ("desktop", "~/Desktop"),
    ("mydocuments", "~/Documents"),
    ("personal", "~/Documents"),
    ("mypictures", "~/Pictures"),
    ("mymusic", "~/Music"),
    ("myvideos", "~/Videos"),
    ("applicationdata", "~/AppData/Roaming"),
    ("localapplicationdata", "~/AppData/Local"),
];

fn bound<const N: usize>(parameters: [(&str, Values); N]) -> Bound {
    Bound {
        parameters: parameters
            .map(|(name, value)| (name.to_owned(), value))
            .into(),
        ..Bound::default()
    }
}

impl Session<'_, '_> {
    pub(super) fn member(
        &mut self,
        owner: &Expression,
        name: &Expression,
        arguments: Option<&[Expression]>,
    ) -> Values {
        let (owner, name) = (self.value(owner), self.text(name).to_lowercase());
        let Some(arguments) = arguments else {
            return self.property(&owner, &name);
        };
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| self.value(argument))
            .collect();
        match &owner[..] {
            [Value::Type(class)] => self.static_method(class, &name, &arguments),
            _ => self.method(&owner, &name, &arguments),
        }
    }

    /// Of a list, it is the property of each item.
    pub(super) fn property(&mut self, owners: &[Value], name: &str) -> Values {
        if name == "count" || name == "length" {
            let items = values::texts(owners);
            let is_plain = items.len() > 1 && items.iter().all(|item| hole::is_known(item));
            return if is_plain {
                values::of(items.len().to_string())
            } else {
                values::unknown()
            };
        }
        let of_one = |owner: Value| match (&owner, name) {
            (Value::Table(entries), _) => entries
                .iter()
                .filter(|(key, _)| key == name)
                .flat_map(|(_, value)| value.clone())
                .collect(),
            (Value::Type(class), _)
                if class.ends_with("specialfolder") || class.ends_with("option") =>
            {
                values::of(name)
            }
            (Value::Type(_), "currentdirectory") => self.variable("pwd"),
            (Value::Type(_), _)
            | (Value::Processes(_), "id" | "processid")
            | (_, "content" | "source") => {
                vec![owner]
            }
            (Value::Text(path, selection), _) if let Some(value) = self.of_file(path, name) => {
                vec![Value::Text(value, *selection)]
            }
            _ => values::derived(&[owner]),
        };
        values::items(owners).into_iter().flat_map(of_one).collect()
    }

    fn of_file(&self, path: &str, property: &str) -> Option<String> {
        let path = self.absolute(path);
        let name = paths::name(&path);
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let is_known = hole::is_known(name);
        Some(match property {
            "fullname" | "path" | "providerpath" | "pspath" => path,
            "name" => name.to_owned(),
            "basename" => stem.to_owned(),
            "extension" if is_known => extension.to_owned(),
            "directory" | "directoryname" | "parent" => self.absolute(&paths::beside(&path, ".")),
            "psiscontainer" if is_known => values::text(&values::of_truth(Some(
                std::path::Path::new(&path).is_dir(),
            ))),
            _ => return None,
        })
    }

    pub(super) fn method(&mut self, owners: &[Value], name: &str, arguments: &[Values]) -> Values {
        let first = arguments.first().cloned().unwrap_or_default();
        let argument = |position: usize| {
            arguments
                .get(position)
                .map(|value| values::text(value))
                .unwrap_or_default()
        };
        let each = |change: &dyn Fn(&str) -> String| {
            values::texts(owners)
                .iter()
                .flat_map(|text| values::of(change(text)))
                .collect()
        };
        let trimmed = |character: char| {
            if first.is_empty() {
                character.is_whitespace()
            } else {
                argument(0).contains(character)
            }
        };
        match (name, owners, &first[..]) {
            ("invoke" | "invokereturnasis", [Value::Script(script)], _) => {
                self.call(script, &Self::positional(arguments), None)
            }
            ("foreach", _, [Value::Script(script)]) => self.each("_", owners, &script.body),
            ("where", ..) => self.filter(&bound([("Property", first)]), owners),
            ("kill" | "terminate", ..) => {
                self.stop(owners);
                Vec::new()
            }
            ("delete" | "moveto" | "copyto", ..) => {
                let class = if name == "delete" && values::truth(&first) == Some(true) {
                    "io.directory"
                } else {
                    "io.file"
                };
                let arguments = [&[owners.to_vec()], arguments].concat();
                self.static_method(class, name.trim_end_matches("to"), &arguments)
            }
            ("tostring", ..) => owners.to_vec(),
            ("tolower", ..) => each(&str::to_lowercase),
            ("toupper", ..) => each(&str::to_uppercase),
            ("trim", ..) => each(&|text| text.trim_matches(trimmed).to_owned()),
            ("trimend", ..) => each(&|text| text.trim_end_matches(trimmed).to_owned()),
            ("trimstart", ..) => each(&|text| text.trim_start_matches(trimmed).to_owned()),
            ("replace", ..) if !argument(0).is_empty() && argument(1).len() < 256 => {
                each(&|text| text.replace(&argument(0), &argument(1)))
            }
            ("split", ..) => values::text(owners)
                .split(trimmed)
                .flat_map(values::of)
                .collect(),
            ("startswith", ..) => {
                values::binary(owners.to_vec(), "-like", values::of(argument(0) + "*"))
            }
            ("endswith", ..) => values::binary(
                owners.to_vec(),
                "-like",
                values::of(format!("*{}", argument(0))),
            ),
            _ => values::derived(&[owners, &arguments.concat()].concat()),
        }
    }

    fn static_method(&mut self, class: &str, name: &str, arguments: &[Values]) -> Values {
        let value = |position: usize| arguments.get(position).cloned().unwrap_or_default();
        let text = |position| values::text(&value(position));
        let class = class.rsplit('.').next().unwrap_or(class);
        let program: &[&str] = match (class, name) {
            ("directory", "delete")
                if !value(1).is_empty() && values::truth(&value(1)) != Some(false) =>
            {
                &["rm", "-r", "--"]
            }
            ("filesystem", "deletedirectory") | ("filesystemobject", "deletefolder") => {
                &["rm", "-r", "--"]
            }
            ("directory", "delete") => &["rmdir", "--"],
            ("file", "delete") | ("filesystem" | "filesystemobject", "deletefile") => &["rm", "--"],
            ("file", "exists") => &["test", "-e"],
            ("directory", "createdirectory") => &["mkdir", "-p", "--"],
            ("file", "readalltext" | "readalllines" | "readallbytes" | "readlines") => {
                &["cat", "--"]
            }
            ("file" | "directory", "move" | "copy") => {
                let program = if name == "move" { "mv" } else { "cp" };
                let option = if values::truth(&value(2)) == Some(false) {
                    "-n"
                } else {
                    "-f"
                };
                let files = values::texts(&value(0))
                    .into_iter()
                    .chain([text(1)])
                    .map(|file| self.path(&file));
                return self.run(
                    words(&[program, option, "--"], files.collect::<Vec<_>>()),
                    Selection::Named,
                    None,
                );
            }
            ("file", _)
                if ["writeall", "appendall", "create"]
                    .iter()
                    .any(|verb| name.starts_with(verb)) =>
            {
                self.walker.write_to(
                    &text(0),
                    values::stream(value(1)),
                    name.starts_with("append"),
                    self.scope,
                );
                return Vec::new();
            }
            (_, "downloadstring" | "downloaddata" | "getstringasync") => {
                return self.run(words(&["curl"], [text(0)]), Selection::Named, None);
            }
            (_, "downloadfile" | "uploadfile") => {
                let option = if name == "downloadfile" { "-o" } else { "-T" };
                return self.run(
                    words(&["curl", option], [self.path(&text(1)), text(0)]),
                    Selection::Named,
                    None,
                );
            }
            ("process", "start") => {
                self.start(&text(0), &bound([("ArgumentList", value(1))]));
                return values::unknown();
            }
            ("environment", "setenvironmentvariable") => {
                self.set(&format!("env:{}", text(0)), value(1));
                return Vec::new();
            }
            _ => return self.static_value(class, name, arguments),
        };
        let files = values::items(&value(0));
        let selection = files.iter().map(Value::selection).max().unwrap_or_default();
        let files: Vec<_> = files.iter().map(|file| self.path(&file.text())).collect();
        self.run(words(program, files), selection, None)
    }

    fn static_value(&mut self, class: &str, name: &str, arguments: &[Values]) -> Values {
        let value = |position: usize| arguments.get(position).cloned().unwrap_or_default();
        let text = |position| values::text(&value(position));
        match (class, name) {
            ("fileinfo" | "directoryinfo", "new") | (_, "getstring") => value(0),
            (_, "new") => vec![Value::Type(class.to_owned())],
            ("path", "combine" | "join") => {
                values::of(values::texts(&arguments.concat()).join("/"))
            }
            ("path", "getfullpath") => values::of(self.absolute(&text(0))),
            ("path", "gettemppath") => values::of(self.path("Temp:/")),
            ("path", "gettempfilename") => values::of(self.path("Temp:/") + &hole::unknown()),
            ("directory", "getcurrentdirectory") => self.variable("pwd"),
            (
                "directory",
                "getfiles" | "enumeratefiles" | "getdirectories" | "enumeratedirectories",
            ) => {
                let (kind, yes) = (
                    if name.ends_with("files") {
                        "File"
                    } else {
                        "Directory"
                    },
                    values::of_truth(Some(true)),
                );
                let recurses =
                    values::of_truth(Some(text(2).eq_ignore_ascii_case("AllDirectories")));
                self.children(
                    &bound([
                        ("LiteralPath", value(0)),
                        ("Filter", value(1)),
                        ("Recurse", recurses),
                        (kind, yes),
                    ]),
                    None,
                )
            }
            ("environment", "getenvironmentvariable") => self.variable(&format!("env:{}", text(0))),
            ("environment", "getfolderpath") => {
                let known = SPECIAL_FOLDERS
                    .iter()
                    .find(|(name, _)| name.eq_ignore_ascii_case(&text(0)));
                known.map_or_else(values::unknown, |(_, path)| values::of(self.path(path)))
            }
            ("convert", "tobase64string") if matches!(value(0)[..], [Value::Output(_)]) => {
                self.run(words(&["base64"], []), Selection::Named, Some(value(0)))
            }
            ("convert", "frombase64string") => values::of(programs::decode_text(&text(0))),
            ("scriptblock", "create") => {
                self.parse(&text(0)).map_or_else(values::unknown, |script| {
                    vec![Value::Script(Rc::new(script))]
                })
            }
            _ => values::derived(&arguments.concat()),
        }
    }
}
