//! Paths as the shell sees them.

use std::borrow::Cow;
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::{MAX_SCRIPT_BYTES, hole};

const MAX_DUMP_BYTES: u64 = 1 << 20;

/// The path that `word` names for a program in `directory`. A word that starts with a hole may be absolute.
pub fn join(directory: &Path, word: &str) -> PathBuf {
    if word.starts_with(hole::is_hole) {
        PathBuf::from(word)
    } else {
        let temporary = cfg!(windows).then(|| to_word(&std::env::temp_dir()));
        directory.join(&*with_native_drive(word, temporary.as_deref()))
    }
}

/// On Windows, which has `temporary` for `/tmp`, Git Bash's `/c/a` is `C:/a`. Elsewhere `C:\a` is `/mnt/c/a`, as in WSL.
fn with_native_drive<'a>(word: &'a str, temporary: Option<&str>) -> Cow<'a, str> {
    let mounted = word.strip_prefix("/cygdrive").unwrap_or(word);
    let (drive, rest) = match (mounted.as_bytes(), temporary) {
        ([drive, b':'] | [drive, b':', b'/' | b'\\', ..], _)
        | ([b'/', drive] | [b'/', drive, b'/', ..], Some(_))
            if drive.is_ascii_alphabetic() =>
        {
            (char::from(*drive), mounted[2..].replace('\\', "/"))
        }
        (_, Some(temporary)) if word == "/tmp" || word.starts_with("/tmp/") => {
            return format!("{}{}", temporary.trim_end_matches('/'), &word[4..]).into();
        }
        _ => return word.into(),
    };
    match temporary {
        Some(_) => format!(
            "{}:/{}",
            drive.to_ascii_uppercase(),
            rest.trim_start_matches('/')
        )
        .into(),
        None => format!("/mnt/{}{rest}", drive.to_ascii_lowercase()).into(),
    }
}

/// The last part of a path.
pub(crate) fn name(word: &str) -> &str {
    word.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(word)
}

/// The path of `name` in the folder that holds `word`.
pub(crate) fn beside(word: &str, name: &str) -> String {
    let folder = word.trim_end_matches('/').rsplit_once('/');
    folder.map_or(name.to_owned(), |(folder, _)| format!("{folder}/{name}"))
}

/// Removes `.` and `..` without looking at the file system, as `cd` does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.has_root() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// A path as a shell word: with forward slashes on every platform.
pub fn to_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        text.replace('\\', "/")
    } else {
        text.into_owned()
    }
}

/// The text of a regular file of at most `limit` bytes. Opening anything else, such as a FIFO, could block.
pub fn read_small(path: &Path, limit: u64) -> Option<String> {
    fs::metadata(path)
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() <= limit)?;
    let bytes = fs::read(path).ok().filter(|bytes| !bytes.contains(&0))?;
    Some(
        String::from_utf8_lossy(&bytes)
            .trim_start_matches('\u{FEFF}')
            .to_owned(),
    )
}

/// What a program would read from the file, if it is small. Of a large SQL file it is the first
/// statements, since that is where a dump drops the tables that it replaces.
pub fn read_input(path: &Path) -> Option<String> {
    let is_sql = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("sql"));
    read_small(path, MAX_SCRIPT_BYTES).or_else(|| {
        let file = (is_sql && path.is_file())
            .then(|| fs::File::open(path))?
            .ok()?;
        let mut start = Vec::new();
        file.take(MAX_DUMP_BYTES).read_to_end(&mut start).ok()?;
        let start = checkrein_base::text::decode(&start);
        Some(format!("{};\n{}", start.rsplit_once(';')?.0, hole::UNREAD))
    })
}

/// The pattern with a hole for each wildcard.
pub fn with_holes(pattern: &str) -> String {
    let mut text = String::new();
    let pattern = pattern.replace("**/", &format!("{}/", hole::ANY_DEPTH));
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character == '[' {
            characters.by_ref().find(|&closing| closing == ']');
        }
        text.push(if matches!(character, '*' | '?' | '[') {
            hole::UNKNOWN
        } else {
            character
        });
    }
    text
}

pub fn sorted_names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    names
}

/// The top of the work tree that holds `directory`. Git passes over an empty `.git`, such as a sandbox may leave.
pub fn repository_root(directory: &Path) -> Option<&Path> {
    let is_root =
        |folder: &&Path| folder.join(".git").is_file() || folder.join(".git/HEAD").exists();
    directory.ancestors().find(is_root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drive_is_spelled_as_the_system_knows_it() {
        let on_windows = |word| with_native_drive(word, Some("C:/Temp")).into_owned();
        assert_eq!(on_windows("/c/Users/ada/*"), "C:/Users/ada/*");
        assert_eq!(on_windows("/c"), "C:/");
        assert_eq!(on_windows("d:"), "D:/");
        assert_eq!(on_windows("/cygdrive/d/work"), "D:/work");
        assert_eq!(on_windows("/tmp/scratch"), "C:/Temp/scratch");
        assert_eq!(on_windows("/tmp"), "C:/Temp");
        assert_eq!(on_windows("/tmpfiles/c/a"), "/tmpfiles/c/a");
        let elsewhere = |word| with_native_drive(word, None).into_owned();
        assert_eq!(elsewhere(r"C:\Users\ada"), "/mnt/c/Users/ada");
        assert_eq!(elsewhere("c:"), "/mnt/c");
        assert_eq!(elsewhere("/c/Users"), "/c/Users");
        assert_eq!(elsewhere("a:b"), "a:b");
    }
}
