//! Changes as patches that git can apply, with the values of secrets left out.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::{classes, secrets};

use crate::database::{Packed, StoredPath};
use crate::{Change, Entry, Kind, Timeline};

const LARGEST_SHOWN: u64 = 16 << 20;

impl Timeline {
    /// Empty for a folder. Its path starts from the project's top, if it is in the project.
    pub fn patch(&self, change: &Change) -> Result<Vec<u8>> {
        let [before, after] =
            [change.before, change.after].map(|entry| entry.filter(|entry| !entry.is_folder()));
        let name = change.path.strip_prefix(&self.root).unwrap_or(&change.path);
        let name = name
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/");
        let [old_name, new_name] =
            ["a", "b"].map(|side| quoted(&format!("{side}/{}", name.trim_start_matches('/'))));
        let mut head = format!("diff --git {old_name} {new_name}\n");
        match (before.map(git_mode), after.map(git_mode)) {
            (None, None) => return Ok(Vec::new()),
            (None, Some(mode)) => writeln!(head, "new file mode {mode:o}")?,
            (Some(mode), None) => writeln!(head, "deleted file mode {mode:o}")?,
            (Some(old), Some(new)) if old != new => {
                writeln!(head, "old mode {old:o}\nnew mode {new:o}")?
            }
            (Some(_), Some(_)) => {}
        }
        if self.is_same(before, after)? {
            return Ok(head.into());
        }
        let old_name = before.map_or("/dev/null", |_| &old_name);
        let new_name = after.map_or("/dev/null", |_| &new_name);
        let (Some(old), Some(new)) = (self.text_of(before), self.text_of(after)) else {
            return Ok(format!("{head}Binary files {old_name} and {new_name} differ\n").into());
        };
        let whole = git2::Patch::from_buffers(&old, None, &new, None, None)?.to_buf()?;
        let lines = whole.split_inclusive(|&byte| byte == b'\n');
        let hunks: Vec<_> = lines.skip_while(|line| !line.starts_with(b"@@")).collect();
        if !hunks.is_empty() {
            writeln!(head, "--- {old_name}\n+++ {new_name}")?;
        }
        let is_key = |content: &[u8]| String::from_utf8_lossy(content).contains("PRIVATE KEY-----");
        let is_secret = classes::has_secret_name(&change.path)
            || self.copies_of_secrets()?.contains(&change.path);
        let secrecy = if is_secret || is_key(&old) || is_key(&new) {
            Secrecy::Whole
        } else if change.ignored || !change.path.starts_with(&self.root) {
            Secrecy::Likely
        } else {
            Secrecy::Unlikely
        };
        let mut patch = head.into_bytes();
        patch.extend(hunks.into_iter().flat_map(|line| masked(line, secrecy)));
        Ok(patch)
    }

    /// How many lines a change adds and removes. `None` if it is not text.
    pub fn lines_changed(&self, change: &Change) -> Result<Option<(usize, usize)>> {
        let [before, after] =
            [change.before, change.after].map(|entry| entry.filter(|entry| !entry.is_folder()));
        let (Some(old), Some(new)) = (self.text_of(before), self.text_of(after)) else {
            return Ok(None);
        };
        let (_, added, removed) =
            git2::Patch::from_buffers(&old, None, &new, None, None)?.line_stats()?;
        Ok(Some((added, removed)))
    }

    /// The files that began as a secret file's copy, or as that file under a new name.
    fn copies_of_secrets(&self) -> Result<&HashSet<PathBuf>> {
        if let Some(copies) = self.copies_of_secrets.get() {
            return Ok(copies);
        }
        let sql = "SELECT path, before, after FROM changes WHERE before IS NULL OR after IS NULL";
        let entry = |packed: Option<Packed<Entry>>| packed.map(|Packed(entry)| entry);
        let mut versions = self.rows(sql, [], |row| {
            let (StoredPath(path), is_new) = (row.get(0)?, entry(row.get(1)?).is_none());
            Ok((path, entry(row.get(1)?).or(entry(row.get(2)?)), is_new))
        })?;
        let present = self.files_at(self.now()?)?.into_iter();
        versions.extend(present.map(|(path, entry, _)| (path, Some(entry), false)));
        let (mut secret, mut added) = (HashSet::new(), Vec::new());
        for (path, entry, is_new) in versions {
            let Some(entry) = entry.filter(|entry| entry.kind == Kind::File && entry.size > 0)
            else {
                continue;
            };
            if classes::has_secret_name(&path) {
                secret.insert(self.actual(entry.id)?);
            } else if is_new && !classes::is_example(&path) {
                added.push((path, self.actual(entry.id)?));
            }
        }
        added.retain(|(_, id)| secret.contains(id));
        let copies = added.into_iter().map(|(path, _)| path);
        Ok(self.copies_of_secrets.get_or_init(|| copies.collect()))
    }

    /// `None` if it is binary, too large to show, or not held.
    fn text_of(&self, entry: Option<Entry>) -> Option<Vec<u8>> {
        let Some(entry) = entry else {
            return Some(Vec::new());
        };
        let content = (entry.size <= LARGEST_SHOWN).then(|| self.read(&entry).ok())??;
        (!content.contains(&0)).then_some(content)
    }
}

#[derive(Clone, Copy)]
enum Secrecy {
    /// Only the names of its settings are shown.
    Whole,
    /// Whatever looks like a credential is masked.
    Likely,
    /// Source code, in which only a provider's token is masked.
    Unlikely,
}

/// A patch that git made, with the same masks.
pub fn without_secrets(patch: &[u8]) -> Vec<u8> {
    let (mut clean, mut secrecy, mut is_in_header) = (Vec::new(), Secrecy::Unlikely, false);
    for line in patch.split_inclusive(|&byte| byte == b'\n') {
        if line.starts_with(b"diff --git ") {
            (secrecy, is_in_header) = (Secrecy::Unlikely, true);
        }
        is_in_header &= !line.starts_with(b"@@");
        let text = String::from_utf8_lossy(line);
        let file = PathBuf::from(
            text.get(4..)
                .unwrap_or_default()
                .trim_end()
                .trim_matches('"'),
        );
        if is_in_header && classes::has_secret_name(Path::new(&file))
            || text.contains("PRIVATE KEY-----")
        {
            secrecy = Secrecy::Whole;
        }
        clean.extend(if is_in_header {
            line.to_vec()
        } else {
            masked(line, secrecy)
        });
    }
    clean
}

/// One line of a hunk.
fn masked(line: &[u8], secrecy: Secrecy) -> Vec<u8> {
    let text = String::from_utf8_lossy(line);
    // After its numbers, a hunk's first line quotes a line of the file.
    if let Some((numbers, _)) = text
        .strip_prefix("@@")
        .and_then(|rest| rest.split_once("@@"))
    {
        return format!("@@{numbers}@@\n").into();
    }
    let Some((sign @ ("+" | "-" | " "), content)) = text.trim_end_matches('\n').split_at_checked(1)
    else {
        return line.to_vec();
    };
    let shown = match secrecy {
        Secrecy::Whole => key_only(content),
        Secrecy::Likely => secrets::mask(content),
        Secrecy::Unlikely => content.to_owned(),
    };
    let shown = secrets::replace(&shown, &secrets::tokens(&shown), secrets::MASK);
    if shown == content {
        return line.to_vec();
    }
    format!("{sign}{shown}\n").into()
}

fn key_only(line: &str) -> String {
    let is_name = |key: &str| {
        let is_plain =
            |character: char| character.is_ascii_alphanumeric() || " \t_-.\"".contains(character);
        key.len() <= 64 && key.chars().all(is_plain)
    };
    match line.find(['=', ':']).map(|at| line.split_at(at + 1)) {
        _ if line.trim().is_empty() => line.to_owned(),
        // The `=` that pads base64 has nothing after it.
        Some((key, value))
            if is_name(&key[..key.len() - 1]) && !value.trim().trim_matches('=').is_empty() =>
        {
            format!("{key}{}", secrets::MASK)
        }
        _ => secrets::MASK.to_owned(),
    }
}

fn git_mode(entry: Entry) -> u32 {
    match entry.kind {
        Kind::Link => 0o120000,
        Kind::File | Kind::Folder if entry.mode & 0o100 != 0 => 0o100755,
        Kind::File | Kind::Folder => 0o100644,
    }
}

/// As git quotes a name that would break the line.
fn quoted(name: &str) -> String {
    if !name.contains(|character: char| character.is_control() || "\"\\".contains(character)) {
        return name.to_owned();
    }
    let escape = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", name.bytes().map(escape).collect::<String>())
}
