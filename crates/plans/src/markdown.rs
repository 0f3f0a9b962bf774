//! Reads a plan in one pass. The parser says what is a heading, an item or code; labels and their
//! values are then taken from the source, since Markdown takes the stars of two globs for emphasis.

use std::ops::Range;
use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::checks::Passage;
use crate::marks::{self, Label, Number, label, number, tick, trailing_tick};
use crate::outline::{self, Kind, Node};
use crate::table::Columns;
use crate::{Plan, Task};

const SHELLS: &[&str] = &[
    "", "sh", "bash", "zsh", "shell", "console", "terminal", "text", "txt",
];

pub(crate) fn parse(text: &str) -> Plan {
    let mut reader = Reader {
        text,
        ..Reader::default()
    };
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES;
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        if reader.cells.is_some() {
            reader.take_in_table(event, range);
        } else {
            reader.take(event, range);
        }
    }
    reader.close_if(|_| true);
    outline::into_plan(reader.nodes, reader.plan)
}

/// The labelled passage that is being read.
struct Open {
    owner: usize,
    /// How many list items are around its label.
    depth: usize,
    passage: Passage,
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    plan: Plan,
    nodes: Vec<Node>,
    sections: Vec<usize>,
    /// For each list item around this point, the innermost checkbox.
    items: Vec<Option<usize>>,
    /// The latest checkbox of this section.
    last_box: Option<usize>,
    open: Option<Open>,
    /// The checkbox whose title is being read.
    titled: Option<usize>,
    at_line_start: bool,
    /// Nothing has followed the bullet yet.
    at_item_start: bool,
    /// Within a code block, whether it may be a shell's, and its text so far.
    code_block: Option<(bool, String)>,
    /// Within a table, the cells of this row so far.
    cells: Option<Vec<String>>,
    columns: Option<Columns>,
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
                self.heading(level as u8, range.start);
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
            Event::Start(Tag::Table(_)) => self.cells = Some(Vec::new()),
            Event::Start(Tag::CodeBlock(kind)) => {
                let is_shell = match kind {
                    CodeBlockKind::Fenced(label) => {
                        let language = label.split([' ', ',']).next().unwrap_or_default();
                        SHELLS.contains(&&*language.to_lowercase())
                    }
                    CodeBlockKind::Indented => true,
                };
                self.code_block = Some((is_shell, String::new()));
            }
            Event::End(TagEnd::CodeBlock) => {
                self.end_code_block();
                self.new_line();
            }
            Event::Text(code) if let Some((is_shell, block)) = &mut self.code_block => {
                block.push_str(if *is_shell { &code } else { "" });
            }
            Event::Code(_) => {
                self.inline(range.start, false);
                self.continue_wrapped_span(range);
            }
            Event::Start(Tag::Strong) => self.inline(range.start, true),
            Event::Text(_) => {
                self.inline(range.start, false);
                let find = |name| {
                    self.titled
                        .and_then(|_| self.text[range.clone()].find(name))
                };
                if let Some(at) = find("Verification:").or_else(|| find("Verify:")) {
                    self.inline(range.start + at, true);
                }
            }
            Event::Start(Tag::Emphasis | Tag::Link { .. }) => self.inline(range.start, false),
            _ => {}
        }
    }

    fn take_in_table(&mut self, event: Event, range: Range<usize>) {
        let cells = self.cells.get_or_insert_default();
        match event {
            Event::Start(Tag::TableCell) => cells.push(self.text[range].trim().replace("\\|", "|")),
            Event::End(TagEnd::TableHead) => self.columns = Columns::of(&std::mem::take(cells)),
            Event::End(TagEnd::TableRow) => {
                let cells = std::mem::take(cells);
                let (line, parent) = (self.line_number(range.start), self.owner());
                let columns = self.columns.as_ref();
                match columns.and_then(|columns| columns.task(&cells, line, parent)) {
                    Some(row) => {
                        self.close_if(|_| true);
                        self.note_checklist();
                        self.nodes.push(row);
                    }
                    None => self.add_line(&cells.join(" ")),
                }
            }
            Event::End(TagEnd::Table) => self.cells = None,
            _ => {}
        }
    }

    fn new_line(&mut self) {
        (self.at_line_start, self.titled) = (true, None);
    }

    fn heading(&mut self, level: u8, start: usize) {
        self.close_if(|_| true);
        (self.titled, self.last_box) = (None, None);
        let words = self.line_at(start).trim_start_matches('#').trim();
        let (early, words) = tick(words);
        let (number, after_number) = number(words);
        let (late, title) = tick(after_number);
        let (last, title) = trailing_tick(title);
        // A check mark after an unnumbered heading is an ornament.
        let last = last.filter(|_| number.is_some() || words.ends_with(']'));
        let ticked = early.or(late).or(last);
        if level == 1 && self.plan.title.is_none() {
            self.plan.title = Some(words.to_owned());
        }
        self.sections.retain(
            |&section| matches!(self.nodes[section].kind, Kind::Section(outer) if outer < level),
        );
        let parent = self.sections.last().copied();
        let in_task = parent.filter(|&section| self.nodes[section].is_numbered_task());
        let is_a_part = number.is_none_or(|number| number.word == "step");
        if let (Some(owner), true, None) = (in_task, is_a_part, ticked) {
            // A subheading divides its task's section, and may itself be a label.
            return self.begin(Label::named(title.trim_end_matches(':')), owner, "");
        }
        self.sections.push(self.nodes.len());
        let node = self.add(Kind::Section(level), number, title, start, parent);
        (node.task.done, node.has_status) = (ticked == Some(true), ticked.is_some());
        if !matches!(node.word, "" | "task")
            || words.starts_with(char::is_alphabetic) && node.word.is_empty()
        {
            let number = &words[..words.len() - after_number.len()];
            node.task.written = (!number.is_empty()).then(|| format!("{number}{title}"));
        }
    }

    fn checkbox(&mut self, done: bool, marker: Range<usize>) {
        self.at_item_start = false;
        let depth = self.items.len();
        // A list that makes up a passage's value is part of that passage.
        let is_value = |open: &Open| {
            let is_required = matches!(open.passage.label, Label::Verification | Label::Evidence);
            let is_empty = open.passage.lines[0].is_empty() && open.passage.blocks.is_empty();
            is_required && open.depth < depth && is_empty
        };
        if self.open.as_ref().is_some_and(is_value) {
            return;
        }
        self.close_if(|_| true);
        self.note_checklist();
        let (parent, index) = (self.owner(), self.nodes.len());
        let mut words = self.line_at(marker.end).trim();
        if self.text[marker.clone()].starts_with("**") {
            words = words.trim_matches('*').trim();
        }
        let optional = words.strip_prefix("* ").or(words.strip_prefix("\\* "));
        let (number, title) = number(optional.unwrap_or(words));
        let outer_number = parent.and_then(|parent| self.nodes[parent].task.number.clone());
        let node = self.add(Kind::Box, number, title, marker.start, parent);
        (node.task.done, node.task.is_optional) = (done, optional.is_some());
        if title != words {
            node.task.written = Some(words.to_owned());
            if words.starts_with("**") && title.matches("**").count() % 2 == 1 {
                node.task.title = title.replacen("**", "", 1);
            }
        }
        if let (Some(outer), Some(own), "step") = (outer_number, &mut node.task.number, node.word)
            && !own.contains('.')
        {
            *own = format!("{outer}.{own}");
        }
        if let Some(item) = self.items.last_mut() {
            *item = Some(index);
        }
        (self.titled, self.last_box, self.at_line_start) = (Some(index), Some(index), false);
    }

    fn note_checklist(&mut self) {
        if let Some(&section) = self.sections.last() {
            self.nodes[section].has_checklist = true;
        }
    }

    /// Text begins at `start`. A label opens a line, or is in bold.
    fn inline(&mut self, start: usize, bold: bool) {
        let at_line_start = std::mem::take(&mut self.at_line_start);
        // Only the first few words are looked at, or a long line would be read once for each bold word.
        let is_label = || {
            let opening: String = self.text[start..].chars().take(30).collect();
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
            Some((Label::Other, _)) | None => {
                if bold && label(line).is_some() && !self.is_inside_passage() {
                    self.close_if(|_| true);
                }
                self.add_line(line);
            }
            Some((label, value)) => {
                if !at_line_start {
                    self.cut_off(line);
                }
                self.close_if(|_| true);
                match (label, self.owner_of(label)) {
                    (Label::Status, _) => self.status(value),
                    (_, Some(owner)) => self.begin(label, owner, value),
                    (_, None) => {}
                }
            }
        }
    }

    fn add_line(&mut self, line: &str) {
        if let Some(open) = &mut self.open {
            open.passage.lines.push(line.to_owned());
        } else if let Some(owner) = self.owner_of(Label::Other).filter(|_| line.contains('`')) {
            self.nodes[owner]
                .passages
                .push(Passage::new(Label::Other, line));
        }
    }

    /// The parser reports no new line inside backticks.
    fn continue_wrapped_span(&mut self, span: Range<usize>) {
        let Some((_, rest)) = self.text[span.clone()].split_once('\n') else {
            return;
        };
        let rest = rest.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        let rest = format!(" {rest}{}", self.line_at(span.end));
        if let Some(line) = self.line_being_read() {
            line.push_str(&rest);
        }
    }

    fn line_being_read(&mut self) -> Option<&mut String> {
        let title = self.titled.map(|index| &mut self.nodes[index].task.title);
        title.or(self
            .open
            .as_mut()
            .and_then(|open| open.passage.lines.last_mut()))
    }

    fn end_code_block(&mut self) {
        let Some((_, block)) = self.code_block.take() else {
            return;
        };
        if let Some(open) = &mut self.open {
            open.passage.blocks.push(block);
        } else if let Some(owner) = self.owner_of(Label::Other) {
            self.nodes[owner].passages.push(Passage {
                blocks: vec![block],
                ..Passage::new(Label::Other, "")
            });
        }
    }

    /// Whether this point is in a list that belongs to the open passage.
    fn is_inside_passage(&self) -> bool {
        self.open.as_ref().is_some_and(|open| {
            open.depth < self.items.len() && (open.depth > 0 || open.passage.lines[0].is_empty())
        })
    }

    /// Takes a label and its value off the title or the value that shares their line.
    fn cut_off(&mut self, rest: &str) {
        if let Some(text) = self.line_being_read()
            && let Some(kept) = text.strip_suffix(rest)
        {
            let kept = kept.trim_end_matches([' ', '\t', '-', '–', '—', '(', '|', ',']);
            text.truncate(kept.len());
        }
        if let Some(task) = self.titled.take().map(|index| &mut self.nodes[index].task)
            && let Some(written) = &mut task.written
            && let Some(at) = written.find(&task.title)
        {
            written.truncate(at + task.title.len());
        }
    }

    fn status(&mut self, value: &str) {
        let (word, done) = (marks::status_word(value), marks::says_done(value));
        let has_box = tick(marks::bare_status(value)).0.is_some();
        let node = self.owner().map(|owner| &mut self.nodes[owner]);
        match node.filter(|node| node.kind != Kind::Section(1)) {
            Some(node) if has_box || node.task.number.is_some() => {
                node.has_status = true;
                node.task.done |= done == Some(true);
            }
            Some(node) if node.kind == Kind::Box => {}
            Some(node) => node.loose_status = Some((word, done)),
            None => drop(self.plan.status.get_or_insert(word)),
        }
    }

    fn begin(&mut self, label: Label, owner: usize, value: &str) {
        self.open = (!matches!(label, Label::Status | Label::Other)).then(|| Open {
            owner,
            depth: self.items.len(),
            passage: Passage::new(label, value),
        });
    }

    fn close_if(&mut self, has_ended: impl FnOnce(&Open) -> bool) {
        let Some(open) = self.open.take_if(|open| has_ended(open)) else {
            return;
        };
        let node = &mut self.nodes[open.owner];
        if open.passage.label == Label::Evidence {
            Rc::make_mut(node.task.evidence.get_or_insert_default()).extend(open.passage.lines);
        } else {
            node.passages.push(open.passage);
        }
    }

    fn owner(&self) -> Option<usize> {
        let checkbox = self.items.last().copied().flatten();
        checkbox.or(self.sections.last().copied())
    }

    /// What is not indented under a checkbox is its section's. A `Run:` line is still the box's, and
    /// so is whatever follows a "Step".
    fn owner_of(&self, label: Label) -> Option<usize> {
        let follows = |index: &usize| {
            matches!(label, Label::Run | Label::Expected)
                || label == Label::Other && self.nodes[*index].word == "step"
        };
        let checkbox = self.items.last().copied().flatten();
        checkbox.or(self.last_box.filter(follows)).or(self.owner())
    }

    fn add(
        &mut self,
        kind: Kind,
        number: Option<Number>,
        title: &str,
        start: usize,
        parent: Option<usize>,
    ) -> &mut Node {
        let task = Task {
            number: number.map(|number| number.value.to_owned()),
            title: title.to_owned(),
            line: self.line_number(start),
            ..Task::default()
        };
        let node = self.nodes.push_mut(Node::new(task, kind, parent));
        node.word = number.map_or("", |number| number.word);
        node
    }

    fn line_number(&mut self, start: usize) -> usize {
        let (offset, line_ends) = self.counted;
        let passed = self.text.get(offset..start).unwrap_or_default();
        self.counted = (start, line_ends + passed.matches('\n').count());
        self.counted.1 + 1
    }

    fn line_at(&self, start: usize) -> &'a str {
        let rest = &self.text[start..];
        rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())].trim_end()
    }
}

impl Open {
    fn has_value(&self) -> bool {
        let Passage { lines, blocks, .. } = &self.passage;
        !blocks.is_empty() || lines.iter().any(|line| !line.is_empty())
    }
}
