//! Reading a project's own files. One that cannot be read says nothing.

use std::path::Path;

use checkrein_base::jsonc::Document;
use checkrein_base::text;
use serde_json::Value;
use toml::de::{DeTable, DeValue};

const LARGEST: u64 = 4 << 20;

pub fn read(file: &Path) -> Option<String> {
    text::read(file, LARGEST).ok()
}

/// What `directory` holds.
pub fn names(directory: &Path) -> Vec<String> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    names.collect()
}

/// The `package.json` of `directory`, or null.
pub fn package(directory: &Path) -> Value {
    Document::read(&directory.join("package.json")).map_or(Value::Null, |document| document.value)
}

/// Whether a TOML `file` has a `key` such as `tool.ruff`.
pub fn toml_has(file: &Path, key: &str) -> bool {
    with_toml_value(file, key, |_| Some(())).is_some()
}

pub fn toml_string(file: &Path, key: &str) -> Option<String> {
    with_toml_value(file, key, |value| value.as_str().map(str::to_owned))
}

fn with_toml_value<T>(file: &Path, key: &str, take: impl Fn(&DeValue) -> Option<T>) -> Option<T> {
    let text = read(file)?;
    // A mistake elsewhere in the file is for the tool to report, so it must still be found.
    let (table, _mistakes) = DeTable::parse_recoverable(&text);
    let mut value = &DeValue::Table(table.into_inner());
    for name in key.split('.') {
        value = value.get(name)?.get_ref();
    }
    take(value)
}

#[cfg(test)]
mod tests {
    use assert_fs::NamedTempFile;
    use assert_fs::prelude::*;

    use super::*;

    #[test]
    fn a_key_is_found_however_it_is_written() {
        let file = NamedTempFile::new("pyproject.toml").unwrap();
        for (text, is_there) in [
            ("\u{feff}[tool.ruff.lint]\r\n", true),
            ("[tool]\nruff.line-length = 100", true),
            ("[ \"tool\" . 'ruff' ]", true),
            ("[project]\nname = \n[tool.ruff]", true),
            ("[tool.ruff]\n[project]\nname = \"open", true),
            ("# [tool.ruff]", false),
            ("readme = '''\n[tool.ruff]\n'''", false),
        ] {
            file.write_str(text).unwrap();
            assert_eq!(toml_has(&file, "tool.ruff"), is_there, "{text}");
        }
    }
}
