//! The cmdlets that work on files, as the POSIX commands that do the same.

use super::Session;
use super::binding::Bound;
use super::values::{self, Value, Values};
use crate::walk::windows::{Listing, words};
use crate::{Selection, Stream, hole, paths};

/// Drives that hold no files.
const OTHER_DRIVES: &[&str] = &["env", "variable", "function", "alias", "cert", "wsman"];
const REGISTRY_DRIVES: &[&str] = &["hklm", "hkcu", "registry"];

/// The paths that a cmdlet is given, and how they were chosen.
#[derive(Default)]
struct Chosen {
    paths: Vec<String>,
    selection: Selection,
}

fn drive(path: &str) -> String {
    path.split_once(':')
        .map_or("", |(drive, _)| drive)
        .to_lowercase()
}

impl Session<'_, '_> {
    pub(super) fn path(&self, word: &str) -> String {
        self.walker.windows_path(word, self.scope)
    }

    pub(super) fn absolute(&self, word: &str) -> String {
        let word = self.path(word);
        self.walker
            .path(&word, self.scope)
            .map_or(word, |path| paths::to_word(&path))
    }

    /// `None` if `name` is no such cmdlet.
    pub(super) fn file_cmdlet(
        &mut self,
        name: &str,
        typed: &str,
        bound: &Bound,
        input: Option<&[Value]>,
    ) -> Option<Values> {
        let text = |parameter| bound.text(parameter).unwrap_or_default();
        let content = || bound.get("Value").or(input).unwrap_or_default().to_vec();
        let flag = |switch, with, without| if bound.has(switch) { with } else { without };
        let (program, last): (&[&str], _) = match name {
            "Get-ChildItem" => return Some(self.children(bound, input)),
            "New-Item" => return Some(self.new_item(typed, bound, content())),
            "Remove-Item" => (&["rm", flag("Recurse", "-r", "-f"), "--"], None),
            "Copy-Item" => (
                &["cp", flag("Recurse", "-r", "-f"), "--"],
                Some(self.destination(bound)),
            ),
            // Without -Force, it fails where the destination exists.
            "Move-Item" => (
                &["mv", flag("Force", "-f", "-n"), "--"],
                Some(self.destination(bound)),
            ),
            "Get-Content" | "Import-Csv" | "Format-Hex"
                if bound.has("Path") || name != "Format-Hex" =>
            {
                (&["cat", "--"], None)
            }
            "Compress-Archive" => (&["zip", "-r", &self.path(&text("DestinationPath"))], None),
            "Expand-Archive" => (
                &[
                    "unzip",
                    flag("Force", "-o", "-n"),
                    "-d",
                    &self.path(&bound.text("DestinationPath").unwrap_or(".".into())),
                ],
                None,
            ),
            "Set-Location" => (&["cd"], None),
            "Push-Location" => (&["pushd"], None),
            "Pop-Location" => (&["popd"], None),
            "Get-Location" => return Some(self.variable("pwd")),
            "Select-String" => {
                let grep = words(
                    &[
                        "grep",
                        flag("Quiet", "-q", "-i"),
                        flag("NotMatch", "-v", "-i"),
                        flag("SimpleMatch", "-F", "-E"),
                        "-e",
                    ],
                    [bound.texts("Pattern").join("|")],
                );
                let listed = input.filter(|input| {
                    matches!(
                        input,
                        [Value::Files(_), ..] | [Value::Text(_, Selection::Search), ..]
                    )
                });
                let files = self.chosen(bound, listed);
                let lines = input.filter(|_| files.paths.is_empty()).map(<[_]>::to_vec);
                return Some(self.run([grep, files.paths].concat(), files.selection, lines));
            }
            "Rename-Item" => {
                for old in self.chosen(bound, input).paths {
                    self.run(
                        words(
                            &["mv", "-n", "--", &old],
                            [paths::beside(&old, &text("NewName"))],
                        ),
                        Selection::Named,
                        None,
                    );
                }
                return Some(Vec::new());
            }
            "Set-Item" => {
                let variable = text("Path").to_lowercase().replace(['/', '\\'], "");
                self.set(&variable, content());
                return Some(Vec::new());
            }
            "Set-Content" | "Add-Content" | "Clear-Content" | "Out-File" | "Tee-Object"
            | "Export-Csv" | "Export-Clixml" => {
                let (piped_files, content) = if name == "Clear-Content" {
                    (input, Vec::new())
                } else {
                    (input.filter(|_| bound.has("Value")), content())
                };
                let appends =
                    name == "Add-Content" || bound.has("Append") || bound.has("NoClobber");
                for file in self.chosen(bound, piped_files).paths {
                    self.walker.write_to(
                        &file,
                        values::stream(content.clone()),
                        appends,
                        self.scope,
                    );
                }
                return Some(if name == "Tee-Object" {
                    content
                } else {
                    Vec::new()
                });
            }
            _ => return self.path_cmdlet(name, bound, input),
        };
        let program = words(program, []);
        let Chosen {
            mut paths,
            selection,
        } = self.chosen(bound, input);
        let is_elsewhere = |path: &mut String| {
            [OTHER_DRIVES, REGISTRY_DRIVES]
                .concat()
                .contains(&drive(path).as_str())
        };
        for item in paths
            .extract_if(.., is_elsewhere)
            .filter(|_| name == "Remove-Item")
            .collect::<Vec<_>>()
        {
            if REGISTRY_DRIVES.contains(&drive(&item).as_str()) {
                self.run(
                    words(
                        &["reg", "delete"],
                        [item.replace(':', "").replace('/', "\\")],
                    ),
                    selection,
                    None,
                );
            } else if drive(&item) == "env" {
                self.run(
                    words(
                        &["unset"],
                        [item[4..].trim_start_matches('/').to_uppercase()],
                    ),
                    selection,
                    None,
                );
            }
        }
        if paths.is_empty() && !name.ends_with("-Location") {
            return Some(Vec::new());
        }
        Some(self.run(
            [program, paths, Vec::from_iter(last)].concat(),
            selection,
            None,
        ))
    }

    /// Those that only work out a path.
    fn path_cmdlet(
        &mut self,
        name: &str,
        bound: &Bound,
        input: Option<&[Value]>,
    ) -> Option<Values> {
        let given = || {
            values::items(
                bound
                    .get("Path")
                    .or(bound.get("LiteralPath"))
                    .or(input)
                    .unwrap_or_default(),
            )
        };
        let each = |change: &dyn Fn(&str) -> String| {
            given()
                .iter()
                .map(|item| Value::Text(change(&item.text()), item.selection()))
                .collect()
        };
        Some(match name {
            "New-TemporaryFile" => values::of(self.path("Temp:/") + &hole::unknown()),
            "Join-Path" => {
                let rest = [
                    bound.texts("AdditionalChildPath"),
                    values::texts(&bound.rest),
                ]
                .concat();
                let children = bound.get("ChildPath").map_or_else(Vec::new, values::items);
                let join = |child: &Value| -> Values {
                    let below = [vec![child.text()], rest.clone()].concat().join("/");
                    each(&|parent| format!("{}/{below}", parent.trim_end_matches(['/', '\\'])))
                };
                children.iter().take(64).flat_map(join).collect()
            }
            "Split-Path" if bound.has("Leaf") => {
                each(&|path| paths::name(&self.path(path)).to_owned())
            }
            "Split-Path"
                if bound
                    .parameters
                    .iter()
                    .all(|(name, _)| name.ends_with("Path") || name == "Parent") =>
            {
                each(&|path| {
                    paths::beside(&self.path(path), "")
                        .trim_end_matches('/')
                        .to_owned()
                })
            }
            "Get-Item" | "Resolve-Path" | "Convert-Path" => {
                let Chosen { paths, selection } = self.chosen(bound, input);
                paths
                    .iter()
                    .map(|path| Value::Text(self.absolute(path), selection))
                    .collect()
            }
            _ => return None,
        })
    }

    fn destination(&self, bound: &Bound) -> String {
        self.path(&bound.text("Destination").unwrap_or(".".into()))
    }

    /// From `-Path` with its wildcards, `-LiteralPath` or the pipeline.
    fn given(&mut self, bound: &Bound, input: Option<&[Value]>) -> Chosen {
        let mut chosen = Chosen::default();
        let with_wildcards = bound.get("Path").or(bound.get("FilePath"));
        let given = with_wildcards
            .or(bound.get("LiteralPath"))
            .or(input)
            .unwrap_or_default();
        for item in values::items(given)
            .iter()
            .filter(|item| !item.text().is_empty())
        {
            let (paths, selection) = if bound.has("LiteralPath") {
                (vec![self.path(&item.text())], Selection::Named)
            } else {
                self.walker.windows_matches(&item.text(), self.scope)
            };
            chosen.paths.extend(paths);
            chosen.selection = chosen.selection.max(selection).max(item.selection());
        }
        chosen
    }

    /// The same, narrowed by `-Filter`, `-Include` and `-Exclude`.
    fn chosen(&mut self, bound: &Bound, input: Option<&[Value]>) -> Chosen {
        let mut chosen = self.given(bound, input);
        chosen
            .paths
            .retain(|path| !matches_any(path, &bound.texts("Exclude")));
        let names = wanted_names(bound);
        if names.is_empty() {
            return chosen;
        }
        let (mut paths, folders): (Vec<_>, Vec<_>) = chosen
            .paths
            .into_iter()
            .partition(|path| matches_any(path, &names));
        for folder in folders.iter().filter(|_| bound.has("Recurse")) {
            paths.extend(
                self.listing(folder, bound)
                    .text()
                    .lines()
                    .map(str::to_owned),
            );
        }
        Chosen {
            paths,
            selection: Selection::Search,
        }
    }

    fn listing(&mut self, folder: &str, bound: &Bound) -> Stream {
        let depth = bound
            .text("Depth")
            .and_then(|depth| depth.parse::<usize>().ok());
        let listing = Listing {
            names: &wanted_names(bound),
            excluded: &bound.texts("Exclude"),
            kind: [("File", "f"), ("Directory", "d")]
                .into_iter()
                .find(|(switch, _)| bound.has(switch))
                .map(|(_, kind)| kind),
            max_depth: depth
                .map(|depth| depth.saturating_add(1))
                .or((!bound.has("Recurse")).then_some(1)),
            hidden_too: bound.has("Force") || bound.has("Hidden"),
        };
        let root = self.absolute(folder);
        self.walker
            .list("Get-ChildItem", &root, &listing, self.scope)
    }

    pub(super) fn children(&mut self, bound: &Bound, input: Option<&[Value]>) -> Values {
        // A path that is `$null` means this folder.
        let named = bound.get("Path").or(bound.get("LiteralPath"));
        let given = named
            .filter(|paths| values::truth(paths) != Some(false))
            .or(input);
        let mut found = Vec::new();
        for root in given.map_or(vec![".".to_owned()], values::texts) {
            let root = self.path(&root);
            let (last, mut narrowed) = (
                paths::name(&root),
                Bound {
                    parameters: bound.parameters.clone(),
                    ..Bound::default()
                },
            );
            if [OTHER_DRIVES, REGISTRY_DRIVES]
                .concat()
                .contains(&drive(&root).as_str())
            {
                found.extend(if drive(&root) == "env" {
                    let name = root[4..].trim_start_matches('/').to_uppercase();
                    let name = Some(name).filter(|name| !name.is_empty() && !name.contains('*'));
                    self.run(words(&["printenv"], name), Selection::Named, None)
                } else {
                    values::of(root)
                });
            } else if self
                .walker
                .path(&root, self.scope)
                .is_some_and(|path| path.is_file())
            {
                found.extend(values::of(self.absolute(&root)));
            } else if last.contains(['*', '?']) && !bound.has("LiteralPath") {
                // A wildcard at the end is a filter on the folder before it.
                if wanted_names(bound).is_empty() {
                    narrowed
                        .parameters
                        .push(("Filter".to_owned(), values::of(last)));
                }
                for folder in self
                    .walker
                    .windows_matches(&paths::beside(&root, "."), self.scope)
                    .0
                {
                    found.push(Value::Files(self.listing(&folder, &narrowed)));
                }
            } else {
                // Windows PowerShell ignores -Include beside -LiteralPath, and lists everything.
                if bound.has("LiteralPath") {
                    narrowed.parameters.retain(|(name, _)| name != "Include");
                }
                for folder in self.walker.windows_matches(&root, self.scope).0 {
                    found.push(Value::Files(self.listing(&folder, &narrowed)));
                }
            }
        }
        found
    }

    fn new_item(&mut self, typed: &str, bound: &Bound, content: Values) -> Values {
        let kind = bound.text("ItemType").unwrap_or_default().to_lowercase();
        let folders = bound
            .get("Path")
            .map_or(vec![".".to_owned()], values::texts);
        let mut made = Vec::new();
        for folder in folders {
            let path = self.path(
                &[Some(folder), bound.text("Name")]
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join("/"),
            );
            if drive(&path).len() > 1 && !path.starts_with('/') {
                continue;
            } else if typed.starts_with('m') || kind.starts_with('d') {
                self.run(
                    words(&["mkdir", "-p", "--", &path], []),
                    Selection::Named,
                    None,
                );
            } else if !kind.is_empty() && !kind.starts_with('f') {
                let options = if bound.has("Force") { "-sfn" } else { "-s" };
                self.run(
                    words(
                        &["ln", options, "--"],
                        [self.path(&values::text(&content)), path.clone()],
                    ),
                    Selection::Named,
                    None,
                );
            } else {
                // With -Force, it empties a file that exists.
                self.walker.write_to(
                    &path,
                    values::stream(content.clone()),
                    !bound.has("Force"),
                    self.scope,
                );
            }
            made.extend(values::of(self.absolute(&path)));
        }
        made
    }
}

fn wanted_names(bound: &Bound) -> Vec<String> {
    bound
        .get("Include")
        .or(bound.get("Filter"))
        .map(values::texts)
        .unwrap_or_default()
}

fn matches_any(path: &str, patterns: &[String]) -> bool {
    patterns
        .iter()
        .any(|pattern| values::is_like(paths::name(path), pattern))
}
