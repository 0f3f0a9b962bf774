//! One program to start, and where a project keeps its programs.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use checkrein_base::{env, text};
use checkrein_tooling::{manifest, program_folders, quote, upward};

#[derive(Debug, Clone)]
pub struct Step {
    pub directory: PathBuf,
    pub environment: Vec<(String, String)>,
    pub(crate) words: Vec<String>,
    pub(crate) search_path: OsString,
    /// It reads the file from its input, and prints the new text.
    pub is_filter: bool,
    /// It comes from the settings, not from detection.
    pub(crate) is_configured: bool,
    /// What its tool prints when a file is none of its business, which is no failure.
    pub(crate) declines: Option<&'static str>,
}

/// A file, as seen from one of the directories above it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place<'a> {
    pub file: &'a Path,
    pub directory: &'a Path,
    /// Nothing above this belongs to the project.
    pub top: &'a Path,
}

impl<'a> Place<'a> {
    /// This directory, and each one above it in the project.
    pub fn upward(self) -> impl Iterator<Item = Self> + 'a {
        upward(self.directory, self.top).map(move |directory| Self { directory, ..self })
    }

    pub fn relative(&self) -> &'a Path {
        self.file.strip_prefix(self.directory).unwrap_or(self.file)
    }

    /// The file's path, spelled so that no tool takes it for an option, `@file` or `!pattern`.
    pub fn argument(&self) -> String {
        let path = self.relative().to_string_lossy();
        if path.starts_with(|letter: char| letter.is_alphanumeric() || "._".contains(letter)) {
            path.into_owned()
        } else {
            format!("./{path}")
        }
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        let own = self.file.extension().unwrap_or_default();
        extensions
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    }

    pub fn has(&self, name: &str) -> bool {
        self.directory.join(name).exists()
    }

    pub fn read(&self, name: &str) -> Option<String> {
        manifest::read(&self.directory.join(name))
    }

    /// Under Yarn's Plug'n'Play there is no `node_modules/.bin`, so Yarn starts a package's program.
    fn yarn_for(&self, program: &str) -> Option<Vec<String>> {
        let project = self.upward().find(|above| above.has(".pnp.cjs"))?;
        let nearest = self.upward().find(|above| above.has("package.json"))?;
        let depends = |place: Self| {
            let package = manifest::package(place.directory);
            let lists = ["dependencies", "devDependencies"].map(|list| package[list].as_object());
            let mut names = lists.into_iter().flatten().flat_map(|list| list.keys());
            names.any(|name| name.rsplit('/').next() == Some(program))
        };
        let mut words = vec!["yarn".into(), "run".into(), "--binaries-only".into()];
        if !depends(nearest) {
            words.push(depends(project).then(|| "--top-level".into())?);
        }
        Some(words)
    }

    pub fn step(&self, mut words: Vec<String>) -> Step {
        let yarn = words.first().and_then(|program| self.yarn_for(program));
        words.splice(..0, yarn.unwrap_or_default());
        let local = upward(self.directory, self.top).flat_map(program_folders);
        let inherited = env::PATH.get().unwrap_or_default();
        let search_path = std::env::join_paths(local.chain(std::env::split_paths(&inherited)));
        Step {
            directory: self.directory.to_owned(),
            environment: Vec::new(),
            words,
            search_path: search_path.unwrap_or(inherited),
            is_filter: false,
            is_configured: false,
            declines: None,
        }
    }
}

impl Step {
    pub fn name(&self) -> &str {
        &self.words[0]
    }

    /// The same step for another file in the same folder. `None` if it is not given the file.
    pub(crate) fn for_file_beside(&self, name: &str, other: &str) -> Option<Self> {
        let mut step = self.clone();
        let values = step.environment.iter_mut().map(|(_, value)| value);
        let mut is_given = self.is_filter;
        for word in step.words[1..].iter_mut().chain(values) {
            if let Some(folder) = word.strip_suffix(name) {
                (*word, is_given) = (format!("{folder}{other}"), true);
            }
        }
        is_given.then_some(step)
    }

    /// `None` when it is not installed.
    pub fn program(&self) -> Option<PathBuf> {
        which::which_in(self.name(), Some(&self.search_path), &self.directory).ok()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let words: Vec<_> = self.words.iter().map(|word| quote(word)).collect();
        formatter.write_str(&text::one_line(&words.join(" ")))
    }
}
