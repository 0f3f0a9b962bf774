//! What flows through a pipe. It is worked out on demand, because most output feeds nothing that matters.

use std::cell::LazyCell;
use std::fmt;
use std::rc::Rc;

use crate::{MAX_COMMAND_BYTES, hole};

type Deferred = LazyCell<String, Box<dyn FnOnce() -> String>>;

/// A program's input or output, with holes where it is unknown.
#[derive(Clone)]
pub struct Stream {
    text: Rc<Deferred>,
    label: Option<char>,
}

impl Stream {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The hole that stands for all of it.
    pub(crate) fn as_hole(&self) -> char {
        self.label.unwrap_or(hole::UNKNOWN)
    }

    /// The same, with `label` wherever the text is unknown and has no label yet.
    pub(crate) fn labelled(self, label: char) -> Self {
        let plain = [hole::UNKNOWN, hole::DOWNLOADED, hole::ENCODED, hole::UNREAD];
        Self {
            label: Some(label),
            ..Self::deferred(move || self.text().replace(plain, &label.to_string()))
        }
    }

    pub(crate) fn deferred(compute: impl FnOnce() -> String + 'static) -> Self {
        Self {
            text: Rc::new(LazyCell::new(Box::new(compute))),
            label: None,
        }
    }

    pub fn of(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::deferred(move || text)
    }

    pub(crate) fn empty() -> Self {
        Self::deferred(String::new)
    }

    pub(crate) fn unknown() -> Self {
        Self::deferred(hole::unknown)
    }

    pub(crate) fn joined(mut streams: Vec<Self>) -> Self {
        if streams.len() == 1 {
            return streams.remove(0);
        }
        Self::deferred(move || {
            let mut text = String::new();
            for stream in &streams {
                if text.len() + stream.text().len() > MAX_COMMAND_BYTES {
                    return hole::ENCODED.to_string();
                }
                text.push_str(stream.text());
            }
            text
        })
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        hole::show(self.text()).fmt(f)
    }
}
