//! Reads a plan in one pass. The parser says what is a heading, an item or code; labels and their
//! values are then taken from the source.

use std::ops::Range;

use checkrein_base::text::listed;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::marks::{Label, label, number, tick, trailing_tick};
use crate::{Field, Plan, Task};

const OTHER_LANGUAGES: &[&str] = &[
    "python", "py", "js", "javascript", "jsx", "ts", "typescript", "tsx", "rust", "go", "java",
    "ruby", "c", "cpp", "php", "sql", "json", "yaml", "yml", "toml", "html", "css", "diff",
];

pub(crate) fn parse(text: &str) -> Plan {
    let mut reader = Reader {
        text,
        ..Reader::default()
    };
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        reader.take(event, range);
    }
    reader.finish()
}

/// A section or a checkbox. Whether a section is a task is known only at its end.
#[derive(Default)]
struct Node {
    task: Task,
    parent: Option<usize>,
    /// `None` for a checkbox.
    level: Option<HeadingLevel>,
    has_status: bool,
    has_checklist: bool,
}

/// The field that is being read.
struct Open {
    label: Label,
    owner: usize,
    /// How many list items are around its label.
    depth: usize,
    field: Field,
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    plan: Plan,
    nodes: Vec<Node>,
    sections: Vec<usize>,
    /// For each list item around this point, the innermost checkbox.
    items: Vec<Option<usize>>,
    open: Option<Open>,
    /// The checkbox whose title is being read.
    titled: Option<usize>,
    at_line_start: bool,
    /// Nothing has followed the bullet yet.
    at_item_start: bool,
    /// Within one, whether it may be a shell's.
    code_block: Option<bool>,
    /// An offset, and the number of line ends before it.
    counted: (usize, usize),
}

impl<'a> Reader<'a> {
    fn take(&mut self, event: Event, range: Range<usize>) {
        match event {
            // A rule typed right under a line makes a heading of it, which nobody meant.
            Event::Start(Tag::Heading { level, .. })
                if self.line_at(range.start).starts_with('#') =>
            {
                self.heading(level, range.start);
                self.at_line_start = false;
            }
            Event::Start(Tag::Item) => {
                let depth = self.items.len();
                self.close_if(|open| open.depth > depth);
                self.items.push(self.items.last().copied().flatten());
                self.at_item_start = true;
                self.new_line();
            }
            Event::End(TagEnd::Item) => drop(self.items.pop()),
            Event::Start(Tag::Paragraph | Tag::Heading { .. }) => {
                let depth = self.items.len();
                self.close_if(|open| (depth == 0 || open.depth > depth) && open.has_value());
                self.at_line_start = true;
            }
            Event::End(TagEnd::Paragraph) | Event::SoftBreak | Event::HardBreak => self.new_line(),
            Event::TaskListMarker(done) => self.checkbox(done, range),
            Event::Start(Tag::CodeBlock(kind)) => {
                let is_shell = match kind {
                    CodeBlockKind::Fenced(label) => {
                        let language = label.split([' ', ',']).next().unwrap_or_default();
                        !listed(OTHER_LANGUAGES, &language.to_lowercase())
                    }
                    CodeBlockKind::Indented => true,
                };
                self.code_block = Some(is_shell);
                if let Some(open) = &mut self.open {
                    open.field.blocks.push(String::new());
                }
            }
            Event::End(TagEnd::CodeBlock) => {
                self.code_block = None;
                self.new_line();
            }
            Event::Text(code) if let Some(is_shell) = self.code_block => {
                let block = self.open.as_mut().and_then(|it| it.field.blocks.last_mut());
                if let Some(block) = block.filter(|_| is_shell) {
                    block.push_str(&code);
                }
            }
            Event::Code(code) => {
                self.inline(range.start, false);
                if let Some(open) = &mut self.open {
                    open.field.spans.push(code.to_string());
                }
            }
            Event::Start(Tag::Strong) => self.inline(range.start, true),
            Event::Text(_) => {
                self.inline(range.start, false);
                let in_title = self
                    .titled
                    .and_then(|_| self.text[range.clone()].find("Verification:"));
                if let Some(at) = in_title {
                    self.inline(range.start + at, true);
                }
            }
            Event::Start(Tag::Emphasis | Tag::Link { .. }) => self.inline(range.start, false),
            _ => {}
        }
    }

    fn new_line(&mut self) {
        (self.at_line_start, self.titled) = (true, None);
    }

    fn heading(&mut self, level: HeadingLevel, start: usize) {
        self.close_if(|_| true);
        self.titled = None;
        let words = self.line_at(start).trim_start_matches('#').trim();
        let (early, words) = tick(words);
        let (number, words) = number(words);
        let (late, title) = tick(words);
        let (last, title) = trailing_tick(title);
        let ticked = early.or(late).or(last);
        if level == HeadingLevel::H1 && self.plan.title.is_none() {
            self.plan.title = Some(words.to_owned());
        }
        self.sections
            .retain(|&it| self.nodes[it].level < Some(level));
        let parent = self.sections.last().copied();
        let in_task = parent.filter(|&it| self.nodes[it].is_numbered_task());
        if let (Some(owner), None, None) = (in_task, number, ticked) {
            // A subheading divides its task's section, and may itself be a label.
            return self.begin(Label::named(title.trim_end_matches(':')), owner, "");
        }
        self.sections.push(self.nodes.len());
        let node = self.add(title, ticked == Some(true), start, parent);
        node.task.number = number.map(str::to_owned);
        (node.level, node.has_status) = (Some(level), ticked.is_some());
    }

    fn checkbox(&mut self, done: bool, marker: Range<usize>) {
        self.at_item_start = false;
        let depth = self.items.len();
        // A list that makes up a field's value is part of that field.
        let is_value = |open: &Open| open.depth < depth && open.field.lines[0].is_empty();
        if self.open.as_ref().is_some_and(is_value) {
            return;
        }
        self.close_if(|_| true);
        if let Some(&section) = self.sections.last() {
            self.nodes[section].has_checklist = true;
        }
        let (parent, index) = (self.owner(), self.nodes.len());
        let mut title = self.line_at(marker.end).trim();
        if self.text[marker.clone()].starts_with("**") {
            title = title.trim_matches('*').trim();
        }
        self.add(title, done, marker.start, parent);
        if let Some(item) = self.items.last_mut() {
            *item = Some(index);
        }
        (self.titled, self.at_line_start) = (Some(index), false);
    }

    /// Text begins at `start`. A label opens a line, or is in bold.
    fn inline(&mut self, start: usize, bold: bool) {
        let at_line_start = std::mem::take(&mut self.at_line_start);
        // Only the first few words are looked at, or a long line would be read once for each bold word.
        let is_label = || {
            let opening: String = self.text[start..].chars().take(20).collect();
            label(&opening).is_some_and(|(label, _)| label != Label::Other)
        };
        if !(at_line_start || bold && is_label()) {
            return;
        }
        let line = self.line_at(start);
        // Markdown knows no `[~]` or `[✓]`, nor a box in bold, but people write them.
        if std::mem::take(&mut self.at_item_start)
            && let (Some(done), title) = tick(line.trim_start_matches("**"))
            && !title.starts_with(['(', '[', ':'])
        {
            return self.checkbox(done, start..start + line.len() - title.len());
        }
        match label(line) {
            Some((Label::Other, _)) if bold && !self.is_inside_field() => self.close_if(|_| true),
            Some((Label::Other, _)) | None => {
                if let Some(open) = &mut self.open {
                    open.field.lines.push(line.to_owned());
                }
            }
            Some((label, value)) => {
                if !at_line_start {
                    self.cut_off(line);
                }
                self.close_if(|_| true);
                match (label, self.owner()) {
                    (Label::Status, owner) => self.status(owner, value),
                    (_, Some(owner)) => self.begin(label, owner, value),
                    (_, None) => {}
                }
            }
        }
    }

    /// Whether this point is in a list that belongs to the open field.
    fn is_inside_field(&self) -> bool {
        self.open.as_ref().is_some_and(|open| {
            open.depth < self.items.len() && (open.depth > 0 || open.field.lines[0].is_empty())
        })
    }

    /// Takes a label and its value off the title or the value that shares their line.
    fn cut_off(&mut self, rest: &str) {
        let title = self.titled.take().map(|it| &mut self.nodes[it].task.title);
        let value = self.open.as_mut().and_then(|it| it.field.lines.last_mut());
        if let Some(text) = title.or(value)
            && let Some(kept) = text.strip_suffix(rest)
        {
            *text = kept
                .trim_end_matches([' ', '\t', '-', '–', '—', '(', '|', ','])
                .to_owned();
        }
    }

    fn status(&mut self, owner: Option<usize>, value: &str) {
        let value = value.trim_start_matches(['`', '*', '_', '\\']);
        let mut words = value.split(|it: char| it.is_whitespace() || "`*_.,;".contains(it));
        let word = words.next().unwrap_or_default().to_lowercase();
        let ticked = tick(value).0;
        let node = owner.map(|owner| &mut self.nodes[owner]);
        match node.filter(|node| node.level != Some(HeadingLevel::H1)) {
            Some(node) if ticked.is_some() || node.task.number.is_some() => {
                let says_done = ["done", "complete", "completed"].contains(&word.as_str())
                    || word.starts_with(['✅', '✓', '✔', '☑']);
                node.has_status = true;
                node.task.done |= ticked.unwrap_or(says_done);
            }
            Some(node) if node.level.is_none() => {}
            _ => drop(self.plan.status.get_or_insert(word)),
        }
    }

    fn begin(&mut self, label: Label, owner: usize, value: &str) {
        self.open = matches!(label, Label::Verification | Label::Evidence).then(|| Open {
            label,
            owner,
            depth: self.items.len(),
            field: Field {
                lines: vec![value.to_owned()],
                ..Field::default()
            },
        });
    }

    fn close_if(&mut self, has_ended: impl FnOnce(&Open) -> bool) {
        let Some(open) = self.open.take_if(|open| has_ended(open)) else {
            return;
        };
        let task = &mut self.nodes[open.owner].task;
        let field = match open.label {
            Label::Verification => task.verification.get_or_insert_default(),
            _ => task.evidence.get_or_insert_default(),
        };
        field.lines.extend(open.field.lines);
        field.spans.extend(open.field.spans);
        field.blocks.extend(open.field.blocks);
    }

    fn owner(&self) -> Option<usize> {
        self.items
            .last()
            .copied()
            .flatten()
            .or(self.sections.last().copied())
    }

    fn add(&mut self, title: &str, done: bool, start: usize, parent: Option<usize>) -> &mut Node {
        let (offset, line_ends) = self.counted;
        let passed = self.text.get(offset..start).unwrap_or_default();
        self.counted = (start, line_ends + passed.matches('\n').count());
        let task = Task {
            title: title.to_owned(),
            line: self.counted.1 + 1,
            done,
            ..Task::default()
        };
        self.nodes.push_mut(Node {
            task,
            parent,
            ..Node::default()
        })
    }

    fn line_at(&self, start: usize) -> &'a str {
        let rest = &self.text[start..];
        rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())].trim_end()
    }

    fn finish(mut self) -> Plan {
        self.close_if(|_| true);
        for index in 0..self.nodes.len() {
            let (earlier, later) = self.nodes.split_at_mut(index);
            let node = &mut later[0];
            let Some(parent) = node.parent.map(|parent| &earlier[parent]) else {
                continue;
            };
            let in_section_task = parent.level.is_some() && parent.has_status;
            node.task.is_step = node.level.is_none() && (in_section_task || parent.task.is_step);
            let passes_on = parent.level != Some(HeadingLevel::H1);
            if passes_on && node.task.verification.is_none() && node.task.evidence.is_none() {
                node.task.verification.clone_from(&parent.task.verification);
                node.task.evidence.clone_from(&parent.task.evidence);
            }
        }
        let tasks = self.nodes.into_iter().filter(Node::is_task);
        self.plan.tasks = tasks.map(|node| node.task).collect();
        self.plan
    }
}

impl Node {
    fn is_numbered_task(&self) -> bool {
        self.task.number.is_some() && self.level == Some(HeadingLevel::H3)
    }

    /// With no Status line, a numbered section is open, unless it only heads a checklist.
    fn is_task(&self) -> bool {
        self.level.is_none() || self.has_status || self.is_numbered_task() && !self.has_checklist
    }
}

impl Open {
    fn has_value(&self) -> bool {
        !self.field.blocks.is_empty() || self.field.lines.iter().any(|line| !line.is_empty())
    }
}
