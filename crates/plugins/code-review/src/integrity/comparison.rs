//! A work tree as it is now, beside an earlier state of it.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;
use checkrein_base::text;
use checkrein_integrity::{Change, LARGEST_FILE, Project, Review};

/// A larger file is compared without being read.
pub(super) const LARGEST_READ: u64 = 4 * LARGEST_FILE as u64;

pub trait Comparison {
    fn root(&self) -> &Path;
    fn changes(&self) -> &[Change];
    /// The files that the project keeps now, from its root.
    fn paths(&self) -> Result<&[String]>;
    /// What a changed file held, if it existed, and whether it could be run.
    fn earlier(&self, path: &str) -> Result<Option<(Vec<u8>, bool)>>;
}

pub fn read(comparison: &dyn Comparison) -> Result<Review> {
    let files = Files {
        comparison,
        failure: RefCell::default(),
    };
    let review = Review::read(comparison.changes(), &files);
    files.failure.into_inner().map_or(Ok(review), Err)
}

struct Files<'a> {
    comparison: &'a dyn Comparison,
    failure: RefCell<Option<anyhow::Error>>,
}

impl Project for Files<'_> {
    fn paths(&self) -> &[String] {
        self.comparison.paths().unwrap_or_else(|error| {
            self.failure.replace(Some(error));
            &[]
        })
    }

    fn read(&self, path: &str) -> Option<String> {
        text::read(&self.comparison.root().join(path), LARGEST_FILE as u64).ok()
    }
}

/// `None` unless an ordinary file is there.
pub(super) fn content_now(root: &Path, path: &str) -> Result<Option<String>> {
    let file = root.join(path);
    match fs_err::symlink_metadata(&file) {
        Ok(metadata) if !metadata.is_file() => Ok(None),
        Ok(metadata) if metadata.len() > LARGEST_READ => Ok(Some(placeholder("now"))),
        Ok(_) => Ok(Some(text_of(&fs_err::read(&file)?))),
        Err(error) if [ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) fn text_of(bytes: &[u8]) -> String {
    let text = text::decode(bytes);
    if text.contains('\0') {
        return format!("binary data {:.12}", text::digest(bytes));
    }
    text.into_owned()
}

/// Stands for a file that cannot be read. It is past the review's own limit too, so the review names it.
pub(super) fn placeholder(version: &str) -> String {
    format!("a large file, {version}{}", " ".repeat(LARGEST_FILE))
}
