//! Which of a plan's sections, boxes and rows are tasks, and whose checks each has.

use std::collections::HashSet;
use std::rc::Rc;

use crate::checks::{self, Checks, Passage};
use crate::marks::Label;
use crate::{Plan, Task};

/// The numbered sections under such a heading explain something. They are not work to do.
const PROSE_HEADINGS: &[&str] = &[
    "alternatives", "architecture", "background", "context", "decisions", "design", "notes",
    "overview", "questions", "requirements", "risks",
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// With its heading's level.
    Section(u8),
    Box,
    Row,
}

/// Whether a section is a task is known only at its end.
pub(crate) struct Node {
    pub task: Task,
    pub kind: Kind,
    pub parent: Option<usize>,
    /// The word before its number: "task", "step", "phase".
    pub word: &'static str,
    pub has_status: bool,
    pub has_checklist: bool,
    /// A status in words, which is the plan's own unless the section turns out to be a task.
    pub loose_status: Option<(String, Option<bool>)>,
    pub passages: Vec<Passage>,
}

impl Node {
    pub fn new(task: Task, kind: Kind, parent: Option<usize>) -> Self {
        Self {
            task,
            kind,
            parent,
            word: "",
            has_status: false,
            has_checklist: false,
            loose_status: None,
            passages: Vec::new(),
        }
    }

    /// `### 4. Title`, or `Task 4` at any level.
    pub fn is_numbered_task(&self) -> bool {
        let is_plain = self.kind == Kind::Section(3) && matches!(self.word, "" | "step" | "unit");
        self.task.number.is_some() && (is_plain || self.word == "task")
    }

    fn states_a_check(&self) -> bool {
        let is_stated =
            |passage: &Passage| matches!(passage.label, Label::Verification | Label::Run);
        self.passages.iter().any(is_stated)
    }

    fn is_prose_heading(&self) -> bool {
        let title = self.task.title.to_lowercase();
        let last = title.rsplit(' ').next().unwrap_or_default();
        self.kind != Kind::Section(1)
            && self.task.number.is_none()
            && PROSE_HEADINGS.contains(&last)
    }
}

pub(crate) fn into_plan(mut nodes: Vec<Node>, mut plan: Plan) -> Plan {
    let mut is_task = Vec::with_capacity(nodes.len());
    // What each node hands down to those inside it.
    let mut handed_down: Vec<Option<Rc<Checks>>> = Vec::with_capacity(nodes.len());
    let mut with_checked_steps = HashSet::new();
    for index in 0..nodes.len() {
        let (earlier, later) = nodes.split_at_mut(index);
        let node = &mut later[0];
        let states_a_check = node.states_a_check();
        match node.loose_status.take() {
            Some((_, Some(done))) if states_a_check => {
                (node.has_status, node.task.done) = (true, done)
            }
            Some((word, _)) => drop(plan.status.get_or_insert(word)),
            None => {}
        }
        let parent = node.parent.map(|parent| &earlier[parent]);
        let is_prose = parent.is_some_and(Node::is_prose_heading) && node.word.is_empty();
        // With no Status line, a numbered section is open, unless it only heads a checklist.
        let is_open_section = !node.has_checklist
            && node.task.number.is_some()
            && (states_a_check || node.is_numbered_task() && !is_prose);
        let is_section = matches!(node.kind, Kind::Section(_));
        is_task.push(!is_section || node.has_status || is_open_section);

        let own = checks::read(&node.task.title, &std::mem::take(&mut node.passages));
        if node.word == "step" && !own.commands.is_empty() {
            with_checked_steps.insert(node.parent);
        }
        let states_its_own = states_a_check || node.task.evidence.is_some();
        let mut inherited = None;
        if let Some(parent) = parent {
            let in_section_task = matches!(parent.kind, Kind::Section(_)) && parent.has_status;
            node.task.is_step = !is_section && (in_section_task || parent.task.is_step);
            if parent.kind != Kind::Section(1) && !states_its_own {
                inherited = node.parent.and_then(|parent| handed_down[parent].clone());
                node.task.evidence.clone_from(&parent.task.evidence);
            }
        }
        node.task.checks = own.with(inherited.clone());
        handed_down.push(if states_its_own {
            node.task.checks.clone()
        } else {
            inherited
        });
    }
    // Beside a checklist, a table only sums it up, unless it has checks of its own.
    let has_others = nodes
        .iter()
        .zip(&is_task)
        .any(|(node, is_task)| *is_task && node.kind != Kind::Row);
    for (mut node, is_task) in nodes.into_iter().zip(is_task) {
        let has_checks = node
            .task
            .checks
            .as_ref()
            .is_some_and(|checks| !checks.commands.is_empty());
        node.task.is_covered =
            node.word == "step" && !has_checks && with_checked_steps.contains(&node.parent);
        if is_task && (node.kind != Kind::Row || has_checks || !has_others) {
            plan.tasks.push(node.task);
        }
    }
    plan
}
