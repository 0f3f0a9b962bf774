//! Two versions of a file are mostly the same, so the second is read with what the first left.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};
use tree_sitter::{InputEdit, Point, Tree};

use super::{Node, Raw};

/// A rougher difference only means that more is parsed again.
const DIFF_LIMIT: Duration = Duration::from_millis(5);
/// Worth remembering, and read the same wherever they stand.
const REMEMBERED: &[&str] = &[
    "function_item", "macro_invocation", "function_declaration", "method_declaration",
    "function_definition", "arrow_function", "function_expression",
];

#[derive(Default)]
pub struct Reuse {
    /// The source and tree of the version that was read first.
    first: OnceCell<(String, Tree)>,
    /// Its nodes, by their source.
    nodes: RefCell<HashMap<String, Node>>,
}

impl Reuse {
    /// The tree of the version that was read before, marked with where `source` differs from it.
    pub(super) fn edited_tree(&self, source: &str) -> Option<Tree> {
        let (earlier, tree) = self.first.get()?;
        let (earlier, mut tree) = (earlier.as_str(), tree.clone());
        let lines = |text| -> Vec<&str> { str::split_inclusive(text, '\n').collect() };
        let (old, new) = (lines(earlier), lines(source));
        let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
        let deadline = Some(Instant::now() + DIFF_LIMIT);
        let mut start = 0;
        for operation in
            similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
        {
            let (removed, added) = (&old[operation.old_range()], &new[operation.new_range()]);
            let row = operation.new_range().start;
            if operation.tag() != DiffTag::Equal {
                tree.edit(&InputEdit {
                    start_byte: start,
                    old_end_byte: start + length(removed),
                    new_end_byte: start + length(added),
                    start_position: Point::new(row, 0),
                    old_end_position: Point::new(row + removed.len(), 0),
                    new_end_position: Point::new(row + added.len(), 0),
                });
            }
            start += length(added);
        }
        Some(tree)
    }

    pub(super) fn keep_tree(&self, source: &str, tree: Tree) {
        self.first.get_or_init(|| (source.to_owned(), tree));
    }

    /// What `read` gives for `raw`, whose source is `text`.
    pub(super) fn node(&self, raw: Raw, text: &str, read: impl FnOnce() -> Node) -> Node {
        if !REMEMBERED.contains(&raw.kind()) {
            return read();
        }
        if self.first.get().is_none() {
            let node = read();
            self.nodes
                .borrow_mut()
                .insert(text.to_owned(), node.clone());
            return node;
        }
        let known = self.nodes.borrow().get(text).cloned();
        let place = (raw.start_position().row + 1, raw.start_byte());
        known.map_or_else(read, |known| {
            moved(&known, (known.line, known.span.start), place)
        })
    }
}

/// `node`, in code that has gone from one line and byte to another.
fn moved(node: &Node, from: (usize, usize), to: (usize, usize)) -> Node {
    if from == to {
        return node.clone();
    }
    let byte = |offset: usize| (offset + to.1).saturating_sub(from.1);
    Node {
        kind: node.kind,
        text: node.text.clone(),
        children: node
            .children
            .iter()
            .map(|child| moved(child, from, to))
            .collect(),
        line: if node.line == 0 {
            0
        } else {
            (node.line + to.0).saturating_sub(from.0)
        },
        span: byte(node.span.start)..byte(node.span.end),
        digest: node.digest,
    }
}
