//! What `make`, `just` and `task` would run: the recipes of the targets that they are given, after those that these need.

mod justfile;
mod makefile;
mod taskfile;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Launch, Work};
use crate::{Invocation, Options, Place, hole, paths};

const MAX_FILE_BYTES: u64 = 256 << 10;
/// How many targets one run is followed through, and how deep a runner may start runners.
const MAX_TARGETS: usize = 200;
const MAX_RUNNERS: usize = 3;
/// A variable's value is not worked out beyond these.
const MAX_VALUE_BYTES: usize = 1 << 16;
const MAX_REFERENCES: usize = 2_000;

type Variables = HashMap<String, String>;

/// The commands that have been found so far, and the targets that they came from.
struct Plan {
    file: PathBuf,
    launches: Vec<Launch>,
    seen: HashSet<String>,
}

pub fn launches(program: &str, call: &Invocation) -> Vec<Launch> {
    let runners = call
        .via
        .iter()
        .filter(|outer| ["make", "gmake", "just", "task"].contains(&outer.as_str()));
    let directory = call
        .directory
        .as_deref()
        .filter(|_| call.place == Place::Here && runners.count() < MAX_RUNNERS);
    let plan = directory.and_then(|directory| match program {
        "make" | "gmake" => makefile::plan(call, directory),
        "just" => justfile::plan(call, directory),
        _ => taskfile::plan(call, directory),
    });
    plan.map(|plan| plan.launches).unwrap_or_default()
}

impl Plan {
    /// Reads the file that `options` name, or else the first of `names` in one of `folders`.
    fn open<'a>(
        call: &Invocation,
        named: Option<&str>,
        folders: impl IntoIterator<Item = &'a Path>,
        names: &[&str],
    ) -> Option<(Self, String)> {
        let names = named.as_ref().map_or(names, std::slice::from_ref);
        let mut files = folders
            .into_iter()
            .flat_map(|folder| names.iter().map(|name| paths::join(folder, name)));
        let from_line = || match named? {
            "-" | "/dev/stdin" => Some(call.input.as_ref()?.text()),
            named => call.fresh_file(named),
        };
        let (file, text) = files.find_map(|file| {
            let text = from_line().map(str::to_owned).or_else(|| read(&file))?;
            Some((file, text))
        })?;
        Some((
            Self {
                file,
                launches: Vec::new(),
                seen: HashSet::new(),
            },
            text,
        ))
    }

    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    /// False if the target has run already.
    fn enter(&mut self, target: &str) -> bool {
        self.seen.len() < MAX_TARGETS && self.seen.insert(target.to_owned())
    }

    fn run(&mut self, source: String, directory: &Path) {
        self.launches.push(Launch {
            directory: Some(paths::to_word(directory)),
            manifest: Some(self.file.clone()),
            // Whether a target is up to date, and so skipped, is not looked at.
            passes_status: false,
            ..Work::source(source).into()
        });
    }
}

fn read(file: &Path) -> Option<String> {
    Some(paths::read_small(file, MAX_FILE_BYTES)?.replace("\r\n", "\n"))
}

/// The `NAME=value` among the operands, and the others.
fn assignments<'a>(options: &Options<'a>) -> (Variables, Vec<&'a str>) {
    let (assigned, targets): (Vec<&str>, _) = options
        .operands
        .iter()
        .partition(|operand| operand.contains('='));
    let pairs = assigned
        .iter()
        .filter_map(|operand| operand.split_once('='));
    (
        pairs
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect(),
        targets,
    )
}

/// Fills in each `{{ expression }}`.
fn fill(template: &str, mut value: impl FnMut(&str) -> String) -> String {
    let mut pieces = template.split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces.take(MAX_REFERENCES) {
        let (expression, after) = piece.split_once("}}").unwrap_or(("''", piece));
        let value = value(expression.trim());
        text += &if text.len() + value.len() > MAX_VALUE_BYTES {
            hole::unknown()
        } else {
            value
        };
        text += after;
    }
    text
}
