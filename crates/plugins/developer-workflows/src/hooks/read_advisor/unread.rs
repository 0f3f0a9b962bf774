//! Keeps track of the lines that an agent has read, and notes an edit outside them.

use std::path::Path;

use checkrein_base::text;
use checkrein_runtime::state::Record;
use checkrein_runtime::{
    Action, Call, Context, FileChange, Outcome, Replacement, Result, Tool, ToolResult,
};
use serde::{Deserialize, Serialize};

const FILE_LIMIT: u64 = 16 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Reading {
    /// The agent has read or written all of the file, or has had its one note.
    settled: bool,
    known: Lines,
    /// What `known` becomes if the edit with this call id goes through.
    pending: Option<(String, Lines)>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Lines {
    /// First and last, counted from 1, in order and apart.
    ranges: Vec<(u64, u64)>,
    total: u64,
}

pub fn learn(context: &Context, call: &Call, result: &ToolResult) -> Result<()> {
    if let Tool::Read { path } = &call.tool {
        return learn_of(context, call, result, path);
    }
    let mut changed = call.tool.changed_paths();
    changed.try_for_each(|file| learn_of(context, call, result, file))
}

fn learn_of(context: &Context, call: &Call, result: &ToolResult, file: &Path) -> Result<()> {
    let replaces =
        |change: &FileChange| change.path == file && matches!(change.action, Action::Write { .. });
    let (session, record) = (context.session()?, record(context, file));
    let learn = |reading: &mut Reading| match (&call.tool, &result.lines_read) {
        _ if reading.settled => {}
        (Tool::Files(changes), _) if changes.iter().any(replaces) => reading.settled = true,
        (Tool::Read { .. }, Some(read)) if !read.lines.is_empty() => {
            text::add_lines(
                &mut reading.known.ranges,
                *read.lines.start(),
                *read.lines.end(),
            );
            reading.known.total = read.total;
            reading.settled = reading.known.covers(1, read.total, 0);
        }
        _ => {
            if let Some((_, after)) = reading.pending.take_if(|(id, _)| *id == call.id) {
                reading.known = after;
            }
        }
    };
    let before: Reading = session.read(&record)?;
    let mut after = before.clone();
    learn(&mut after);
    if after == before {
        return Ok(());
    }
    session.update(&record, learn)
}

pub fn check(
    context: &Context,
    call: &Call,
    file: &Path,
    edits: &[Replacement],
) -> Result<Outcome> {
    let (session, record) = (context.session()?, record(context, file));
    let reading: Reading = session.read(&record)?;
    // With no read on record, the agent may have seen the file some other way.
    if reading.settled || reading.known.ranges.is_empty() {
        return Ok(Outcome::silent());
    }
    let Ok(content) = text::read(file, FILE_LIMIT) else {
        return Ok(Outcome::silent());
    };
    let mut after = reading.known.clone();
    let outside = after.follow(&content, edits);
    session.update(&record, |reading: &mut Reading| {
        reading.settled = outside.is_some();
        reading.pending = Some((call.id.clone(), after));
    })?;
    Ok(outside.map_or_else(Outcome::silent, |edited| {
        Outcome::silent().tell_model(format!(
            "This edit changes {} at {}, but of its {} you have read only {}. Read around the \
             edit to check that it fits.",
            text::path(file),
            spell(&[edited]),
            text::count(content.lines().count(), "line"),
            spell(&reading.known.ranges),
        ))
    }))
}

fn record(context: &Context, file: &Path) -> Record<Reading> {
    super::record(context, "read", file, "")
}

/// "line 7", "lines 1-20, 40-60".
fn spell(ranges: &[(u64, u64)]) -> String {
    match ranges {
        [(first, last)] if first == last => format!("line {first}"),
        _ => {
            let spans = ranges.iter().map(|(first, last)| format!("{first}-{last}"));
            format!("lines {}", text::list(spans, 5))
        }
    }
}

fn line_ends(text: &str) -> u64 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u64
}

impl Lines {
    fn covers(&self, first: u64, last: u64, slack: u64) -> bool {
        self.ranges
            .iter()
            .any(|range| range.0 <= first + slack && last <= range.1.saturating_add(slack))
    }

    /// Moves the ranges as `edits` would move their lines, up to the first edit outside them.
    fn follow(&mut self, content: &str, edits: &[Replacement]) -> Option<(u64, u64)> {
        let unix = |text: &str| text.replace("\r\n", "\n");
        let mut content = unix(content);
        // A formatter or a command may have moved lines since, by about this much.
        let slack = self.total.abs_diff(line_ends(&content) + 1);
        for edit in edits.iter().filter(|edit| !edit.old.is_empty()) {
            let (old, new) = (unix(&edit.old), unix(&edit.new));
            let times = if edit.all { usize::MAX } else { 1 };
            let (removed, added) = (line_ends(&old), line_ends(&new));
            let mut first = 1;
            let mut stretches = content.splitn(times.saturating_add(1), &old).peekable();
            while let Some(before) = stretches.next().filter(|_| stretches.peek().is_some()) {
                first += line_ends(before);
                let last = first + line_ends(old.strip_suffix('\n').unwrap_or(&old));
                if !self.covers(first, last, slack) {
                    return Some((first, last));
                }
                let moved = |line: u64| (line + added).saturating_sub(removed);
                for (start, end) in self.ranges.iter_mut().filter(|range| range.1 >= first) {
                    *start = if *start > first {
                        moved(*start)
                    } else {
                        *start
                    };
                    *end = moved(*end).max(*start);
                }
                self.total = moved(self.total);
                first += added;
            }
            content = content.replacen(&old, &new, times);
        }
        None
    }
}
