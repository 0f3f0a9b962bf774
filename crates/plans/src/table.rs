//! A table with a column of tasks and a column that says whether each is done.

use crate::Task;
use crate::checks::Passage;
use crate::marks::{Label, number, says_done};
use crate::outline::{Kind, Node};

const TITLES: &[&str] = &[
    "task", "item", "step", "title", "work", "deliverable", "description",
];
const NUMBERS: &[&str] = &["#", "id", "no", "no.", "number", "task id"];
const STATUSES: &[&str] = &["status", "done", "done?", "state", "progress", "complete"];
const CHECKS: &[&str] = &["test", "tests", "acceptance"];

pub(crate) struct Columns {
    title: usize,
    status: usize,
    number: Option<usize>,
    /// The columns that state a requirement.
    labelled: Vec<(usize, Label)>,
}

impl Columns {
    pub fn of(header: &[String]) -> Option<Self> {
        let plain = |name: &String| name.trim_matches(['*', '_']).to_lowercase();
        let names: Vec<_> = header.iter().map(plain).collect();
        let first_of = |wanted: &[&str]| {
            let place_of = |wanted: &&str| names.iter().position(|name| name == wanted);
            wanted.iter().find_map(place_of)
        };
        let label_of = |name: &String| match Label::named(name) {
            Label::Other if CHECKS.contains(&name.as_str()) => Label::Verification,
            label => label,
        };
        let mut labelled: Vec<_> = names.iter().map(label_of).enumerate().collect();
        labelled.retain(|(_, label)| !matches!(label, Label::Status | Label::Other));
        Some(Self {
            title: first_of(TITLES)?,
            status: first_of(STATUSES)?,
            number: first_of(NUMBERS),
            labelled,
        })
    }

    pub fn task(&self, cells: &[String], line: usize, parent: Option<usize>) -> Option<Node> {
        let (written, title) = number(cells.get(self.title)?);
        let own_number = self.number.and_then(|column| cells.get(column));
        let status = cells.get(self.status)?;
        let task = Task {
            number: own_number
                .filter(|number| !number.is_empty())
                .cloned()
                .or(written.map(|number| number.value.to_owned())),
            title: title.to_owned(),
            line,
            done: says_done(status).unwrap_or(["x", "yes"].contains(&&*status.to_lowercase())),
            ..Task::default()
        };
        let mut node = Node::new(task, Kind::Row, parent);
        for (column, label) in &self.labelled {
            let Some(cell) = cells.get(*column).filter(|cell| !cell.is_empty()) else {
                continue;
            };
            if *label == Label::Evidence {
                node.task.evidence = Some(vec![cell.clone()].into());
            } else {
                node.passages.push(Passage::new(*label, cell));
            }
        }
        (!title.is_empty()).then_some(node)
    }
}
