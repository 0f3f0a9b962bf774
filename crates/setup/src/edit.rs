//! Adding to a settings file, with its comments, its layout and its values kept.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use checkrein_base::jsonc::Document;
use checkrein_base::paths::real;
use checkrein_base::{files, text};
use checkrein_runtime::trust;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstRootNode};
use serde_json::Value;

/// Sets each value at its path of keys, unless one is there. A list gets the entries that it lacks. Returns `file`.
pub fn set(root: &Path, file: &Path, values: &[(&[&str], Value)]) -> Result<PathBuf> {
    let (target, name) = (real(file), text::path(file));
    ensure!(
        target.starts_with(root),
        "{name} is behind a link that leads out of the project"
    );
    let is_new = file.symlink_metadata().is_err();
    let before = if is_new {
        "{}\n".to_owned()
    } else {
        Document::read(file)?.text
    };
    ensure!(
        !before.contains('\u{fffd}'),
        "{name} is not valid text; save it as UTF-8"
    );
    let tree = CstRootNode::parse(&before, &ParseOptions::default())?;
    for (keys, value) in values {
        let misfit = || {
            format!(
                "{name}: {} cannot be set, since something else is in its place",
                keys.join(".")
            )
        };
        let (key, above) = keys.split_last().with_context(misfit)?;
        let mut object = tree.object_value_or_create().with_context(misfit)?;
        for key in above {
            object = object.object_value_or_create(key).with_context(misfit)?;
        }
        match (object.get(key), value) {
            (None, _) => drop(object.append(key, input(value))),
            (Some(present), Value::Array(entries)) => {
                let list = present.array_value().with_context(misfit)?;
                for entry in entries {
                    let is_entry = |held: &CstNode| held.to_serde_value().as_ref() == Some(entry);
                    if !list.elements().iter().any(is_entry) {
                        list.append(input(entry));
                    }
                }
            }
            (Some(_), _) => {}
        }
    }
    let after = tree.to_string();
    if after != before {
        fs_err::create_dir_all(target.parent().unwrap_or(root))?;
        if is_new {
            fs_err::write(&target, after)?;
            trust::note_own(file)?;
        } else {
            // Asked first, since the edit would make an unpacked file look as if it was written here.
            let (had_consent, metadata) = (trust::has_consent(file), target.metadata()?);
            files::write_atomically(&target, after.as_bytes())?;
            if !had_consent {
                std::fs::File::options()
                    .append(true)
                    .open(&target)?
                    .set_modified(metadata.modified()?)?;
            }
            fs_err::set_permissions(&target, metadata.permissions())?;
        }
    }
    Ok(file.to_owned())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(entries) => CstInputValue::Array(entries.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), input(value)))
                .collect(),
        ),
    }
}
