//! What PowerShell and cmd have in common: variables, paths, and builtins that are read as their POSIX equivalents.

use super::Walker;
use super::scope::{Frame, Scope};
use crate::patterns::{self, Matching};
use crate::{Access, Channel, Place, Redirection, Selection, Stream, hole, paths};

/// What Windows sets, for a line that is read without its environment. `~` is the home directory.
const USUAL_VARIABLES: &[(&str, &str)] = &[
    ("USERPROFILE", "~"),
    ("HOMEPATH", "~"),
    ("HOMEDRIVE", ""),
    ("ONEDRIVE", "~/OneDrive"),
    ("APPDATA", "~/AppData/Roaming"),
    ("LOCALAPPDATA", "~/AppData/Local"),
    ("SYSTEMDRIVE", "C:"),
    ("SYSTEMROOT", "C:/Windows"),
    ("WINDIR", "C:/Windows"),
    ("PROGRAMDATA", "C:/ProgramData"),
    ("PROGRAMFILES", "C:/Program Files"),
    ("PROGRAMFILES(X86)", "C:/Program Files (x86)"),
    ("COMSPEC", "cmd"),
];

/// A search as both shells make it: below `root`, in any case, and blind to the hidden `.git`.
#[derive(Default)]
pub(super) struct Listing<'a> {
    pub names: &'a [String],
    pub excluded: &'a [String],
    /// `f` or `d`
    pub kind: Option<&'a str>,
    pub max_depth: Option<usize>,
    pub hidden_too: bool,
}

pub(super) fn words(fixed: &[&str], rest: impl IntoIterator<Item = String>) -> Vec<String> {
    fixed
        .iter()
        .map(|&word| word.to_owned())
        .chain(rest)
        .collect()
}

impl Walker<'_> {
    /// Names are the same in any case.
    pub(super) fn windows_variable(&self, name: &str, scope: &Scope) -> String {
        let name = name.to_uppercase();
        let mut inherited = self
            .context
            .environment
            .keys()
            .filter(|_| scope.place == Place::Here);
        let spelled = scope
            .variables
            .keys()
            .chain(&mut inherited)
            .find(|known| known.eq_ignore_ascii_case(&name));
        let usual = || {
            let (_, value) = USUAL_VARIABLES.iter().find(|(known, _)| *known == name)?;
            Some(self.windows_path(value, scope))
        };
        let set = self
            .lookup(spelled.unwrap_or(&name), scope)
            .map(|values| values.concat());
        set.or_else(usual).unwrap_or_else(hole::unknown)
    }

    /// With forward slashes, and without the prefixes that only say which kind of path it is.
    pub(super) fn windows_path(&self, word: &str, scope: &Scope) -> String {
        let word = word.replace('\\', "/");
        let path = word
            .split_once("FileSystem::")
            .map_or(word.as_str(), |(_, path)| path);
        let path = path.strip_prefix("//?/").unwrap_or(path);
        let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
        match first.to_lowercase().as_str() {
            "~" => paths::to_word(&self.context.home) + rest,
            "temp:" => self.windows_variable("TEMP", scope) + rest,
            _ => path.to_owned(),
        }
    }

    /// What a path with wildcards matches, or itself if that is nothing.
    pub(super) fn windows_matches(
        &mut self,
        word: &str,
        scope: &Scope,
    ) -> (Vec<String>, Selection) {
        let path = self.windows_path(word, scope).replace("*.*", "*");
        if !path.contains(['*', '?']) {
            return (vec![path], Selection::Named);
        }
        let matching = Matching {
            hidden_too: true,
            any_case: true,
            extended: false,
        };
        let mut found = self.matches(&patterns::without_groups(&path), matching, scope);
        // Windows hides this one, and a wildcard passes over what is hidden.
        found.retain(|name| !name.ends_with("/.git") && name != ".git");
        (
            if found.is_empty() { vec![path] } else { found },
            Selection::Pattern,
        )
    }

    /// Runs the program that does what the builtin `name` would.
    pub(super) fn stand_in(
        &mut self,
        name: &str,
        words: Vec<String>,
        selection: Selection,
        scope: &mut Scope,
        frame: &Frame,
    ) -> Stream {
        scope.via.push(name.to_lowercase());
        let output = self.run(words, selection, scope, frame).output;
        scope.via.pop();
        output
    }

    pub(super) fn list(
        &mut self,
        name: &str,
        root: &str,
        listing: &Listing,
        scope: &mut Scope,
    ) -> Stream {
        let mut find = words(&["find", root, "-mindepth", "1"], []);
        if let Some(depth) = listing.max_depth {
            find.extend(words(&["-maxdepth"], [depth.to_string()]));
        }
        if !listing.hidden_too {
            find.extend(words(&["-name", ".git", "-prune", "-o"], []));
        }
        find.extend(
            listing
                .kind
                .into_iter()
                .flat_map(|kind| words(&["-type", kind], [])),
        );
        for (position, wanted) in listing.names.iter().enumerate() {
            find.extend(words(
                &[if position == 0 { "(" } else { "-o" }, "-iname"],
                [wanted.replace("*.*", "*")],
            ));
        }
        find.extend(listing.names.first().map(|_| ")".to_owned()));
        find.extend(
            listing
                .excluded
                .iter()
                .flat_map(|unwanted| words(&["!", "-iname", unwanted], [])),
        );
        find.push("-print".to_owned());
        self.stand_in(name, find, Selection::Named, scope, &Frame::default())
    }

    /// Records a write as `cat > file`.
    pub(super) fn write_to(&mut self, word: &str, content: Stream, appends: bool, scope: &Scope) {
        let target = self.windows_path(word, scope);
        self.commands += 1;
        if target.is_empty()
            || target.eq_ignore_ascii_case("nul")
            || !self.spend(target.len(), scope)
        {
            return;
        }
        if let Some(path) = self.path(&target, scope) {
            self.write(path, content.clone(), appends);
        }
        let frame = Frame {
            input: Some(content.clone()),
            ..Frame::default()
        };
        let mut call = self.invocation(words(&["cat"], []), Selection::Named, scope, &frame);
        call.output = Channel::File(target.clone());
        let access = if appends {
            Access::Append
        } else {
            Access::Truncate
        };
        call.redirections.push(Redirection {
            access,
            target,
            content: Some(content),
        });
        self.reading.invocations.push(call);
    }
}
