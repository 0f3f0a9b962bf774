//! A report's wording and order, which the terminal, Markdown and HTML all follow.

use std::collections::{HashMap, HashSet};

use checkrein_base::text;
use checkrein_code_review::evidence::Basis;
use checkrein_developer_safety::runs::Ending;
use checkrein_timeline::Entry;
use chrono::Local;

use crate::Report;
use crate::changes::File;
use crate::proofs::{PlanState, Task};

const FILES_ON_SCREEN: usize = 6;

pub struct Outline {
    pub headline: Line,
    /// When it ran, and what it used.
    pub usage: String,
    /// None is empty.
    pub sections: Vec<Section>,
}

pub struct Section {
    pub title: &'static str,
    pub lines: Vec<Line>,
    /// How many lines have room on one screen.
    pub room: usize,
    /// The lines are the agent's own words.
    pub is_quotation: bool,
}

/// Its text is on one line, and has nothing that a terminal would obey.
pub struct Line {
    pub text: String,
    pub tone: Tone,
    pub command: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

impl Line {
    fn new(tone: Tone, said: impl AsRef<str>) -> Self {
        Self {
            text: text::one_line(said.as_ref()),
            tone,
            command: None,
        }
    }

    /// The text from `start` on, in parts, each with whether it stands between backticks.
    pub(crate) fn parts(&self, start: usize) -> Vec<(&str, bool)> {
        let text = &self.text[start..];
        if text.contains("``") || text.matches('`').count() % 2 == 1 {
            return vec![(text, false)];
        }
        text.split('`')
            .zip([false, true].into_iter().cycle())
            .collect()
    }

    fn plain(said: impl AsRef<str>) -> Self {
        Self::new(Tone::Plain, said)
    }

    fn with(self, command: Option<&String>) -> Self {
        Self {
            command: command.map(|command| text::one_line(command)),
            ..self
        }
    }
}

impl Outline {
    pub fn of(report: &Report) -> Self {
        let changes = &report.changes;
        let needs = report.needs_you.iter().flat_map(|need| {
            let (first, last) = need.text.rsplit_once('\n').unwrap_or(("", &need.text));
            let first = first.lines().map(|line| Line::new(Tone::Bad, line));
            first.chain([Line::new(Tone::Bad, last).with(need.command.as_ref())])
        });
        let words = report
            .last_words
            .iter()
            .flat_map(|words| words.lines())
            .filter(|line| !line.trim().is_empty());
        let tests = report.tests.iter().map(|test| {
            let tone = match (test.passed, test.files_changed_since) {
                (false, _) => Tone::Bad,
                (true, Some(1..)) => Tone::Warning,
                (true, _) => Tone::Good,
            };
            let kind = if test.runs_tests {
                ""
            } else {
                "A task's check, "
            };
            Line::new(tone, format!("{kind}{}", test.describe()))
        });
        let weak = report
            .findings
            .iter()
            .filter(|finding| !finding.is_strong());
        let mut tests: Vec<_> = tests
            .chain(weak.map(|finding| Line::new(Tone::Warning, finding.to_string())))
            .collect();
        if tests.is_empty() && !changes.files.is_empty() {
            tests.push(Line::new(Tone::Warning, "No test run is recorded"));
        }
        let commits = changes
            .commits
            .iter()
            .map(|commit| Line::plain(format!("{} {}", commit.id, commit.subject)));
        let are_its_commits = !changes.may_be_yours.contains(".git");
        let also_committed = (are_its_commits && !changes.also_committed.is_empty()).then(|| {
            let files = text::list(&changes.also_committed, 4);
            Line::new(
                Tone::Warning,
                format!("Its commits include changes that it did not make in this run: {files}"),
            )
        });
        let lasting = changes
            .cannot_be_undone
            .iter()
            .map(|line| Line::new(Tone::Warning, line));
        let undo = changes
            .undo
            .iter()
            .map(|command| Line::plain("").with(Some(command)));
        let undone = changes.undone.then(|| {
            if !changes.left_alone.is_empty() {
                let left = text::list(&changes.left_alone, 5);
                return Line::new(
                    Tone::Warning,
                    format!("An undo has left the agent's changes in {left}"),
                );
            }
            Line::plain(match (changes.undo.is_empty(), changes.git_stands) {
                (true, false) => "All of it has been undone already",
                (true, true) => "Its files have been put back, but its commits and branches stay",
                (false, _) => "Part of it has been undone already",
            })
        });
        let git = (!changes.git.is_empty()).then(|| Line::plain(text::list(&changes.git, 10)));
        let running = report.still_running.iter();
        let running = running.map(|command| Line::new(Tone::Warning, command));
        let mut files = files(&changes.files);
        if files.is_empty() && changes.were_watched {
            files.push(Line::plain("None was changed"));
        }
        let may_be_yours = (!changes.may_be_yours.is_empty()).then(|| {
            let paths = text::list(&changes.may_be_yours, 5);
            Line::new(
                Tone::Warning,
                format!("You were at work while these changed, so an undo will ask: {paths}"),
            )
        });
        let section = |title, room, lines| Section {
            title,
            lines,
            room,
            is_quotation: false,
        };
        let mut sections = vec![
            section("Needs you", 10, needs.collect()),
            Section {
                is_quotation: true,
                ..section(
                    "Last words",
                    4,
                    words
                        .map(|line| Line::plain(line.replace('\t', " ")))
                        .collect(),
                )
            },
            section("Tests", 4, tests),
            section("Plan", 7, report.plans.iter().flat_map(plan).collect()),
            section("Files", FILES_ON_SCREEN, files),
            section("May be yours", 1, may_be_yours.into_iter().collect()),
            section("Commits", 3, commits.collect()),
            section("In git", 2, git.into_iter().chain(also_committed).collect()),
            section("Still running", 3, running.collect()),
            section("Cannot be undone", 3, lasting.collect()),
            section("To undo", 3, undone.into_iter().chain(undo).collect()),
            section(
                "Not known",
                5,
                report.unknown.iter().map(Line::plain).collect(),
            ),
        ];
        sections.retain(|section| !section.lines.is_empty());
        Self {
            headline: headline(report),
            usage: usage(report),
            sections,
        }
    }
}

fn headline(report: &Report) -> Line {
    let name = report
        .project
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let ending = report
        .outcome
        .map_or("Outcome unknown".into(), |ending| ending.to_string());
    let (tone, needs) = match (report.needs_you.len(), report.outcome) {
        (0, Some(Ending::Finished))
            if report
                .findings
                .iter()
                .any(|noted| noted.shows_new_behaviour(&report.findings)) =>
        {
            (
                Tone::Plain,
                ", and some tests now expect something else".into(),
            )
        }
        (0, Some(Ending::Finished)) => (Tone::Good, ", and nothing needs you".into()),
        (0, _) => (Tone::Plain, String::new()),
        (1, Some(Ending::Finished)) => (Tone::Warning, ", but 1 thing needs you".into()),
        (count, Some(Ending::Finished)) => {
            (Tone::Warning, format!(", but {count} things need you"))
        }
        _ => (Tone::Bad, String::new()),
    };
    Line::new(tone, format!("{name}: {ending}{needs}"))
}

fn usage(report: &Report) -> String {
    let start = report
        .started
        .map(|time| time.with_timezone(&Local).format("%a %-d %b %H:%M"));
    let sessions = match report.sessions.as_slice() {
        [] => None,
        [only] => Some(format!("session {}", text::short_id(only))),
        all => Some(text::count(all.len(), "session")),
    };
    let cached = report
        .cached_tokens
        .filter(|&cached| cached > 0)
        .map(|cached| format!(" (and {} from the cache)", text::amount(cached)));
    let parts = [
        start.map(|start| format!("From {start}")),
        report.seconds.map(text::duration),
        sessions,
        report
            .calls
            .map(|calls| text::count(calls as usize, "call")),
        report.tokens.map(|tokens| {
            format!(
                "{} tokens{}",
                text::amount(tokens),
                cached.unwrap_or_default()
            )
        }),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// Ticks without proof come first, since the end of a long list is cut.
fn plan(plan: &PlanState) -> Vec<Line> {
    let name = plan.file.file_name().unwrap_or_default().to_string_lossy();
    let mut tasks: Vec<_> = plan.tasks.iter().collect();
    tasks.sort_by_key(|task| !task.done || task.proven);
    let mut summary = format!("{name}: {} of {} ticked", plan.done, plan.total);
    if plan.done > 0 {
        let clauses = plan.tally.iter().map(|(basis, count)| basis.clause(*count));
        summary += &format!(": {}", Vec::from_iter(clauses).join("; "));
    }
    let unchecked = plan
        .tasks
        .iter()
        .filter(|task| task.basis == Some(Basis::TestsOnly));
    let unchecked = text::list(unchecked.map(|task| &task.name), 5);
    let caveat = (!unchecked.is_empty()).then(|| {
        let text =
            format!("With no Verify command, nothing shows that the work was done: {unchecked}");
        Line::new(Tone::Warning, text)
    });
    [Line::plain(summary)]
        .into_iter()
        .chain(caveat)
        .chain(tasks.into_iter().map(task))
        .collect()
}

fn task(task: &Task) -> Line {
    if !task.done {
        return Line::plain(format!("[ ] {}", task.name));
    }
    let mut remarks = task.standings.clone();
    remarks.extend(task.notes.first().cloned());
    remarks.extend((task.notes.len() > 1).then(|| "`checkrein evidence` has more".into()));
    let tone = if task.proven && task.notes.is_empty() {
        Tone::Good
    } else {
        Tone::Warning
    };
    Line::new(tone, format!("[x] {} ({})", task.name, remarks.join("; ")))
}

/// Ignored files come first, since git will never show them, and then those that are gone.
fn files(files: &[File]) -> Vec<Line> {
    let content = |entry: Option<Entry>| entry.filter(|entry| entry.size > 0).map(|entry| entry.id);
    let removed = files.iter().filter(|file| file.change == "removed");
    let mut removed: HashMap<_, _> = removed
        .filter_map(|file| Some((content(file.source.1.before)?, &file.path)))
        .collect();
    let added = files.iter().filter(|file| file.change == "added");
    let moved_from: HashMap<_, _> = added
        .filter_map(|file| Some((&file.path, removed.remove(&content(file.source.1.after)?)?)))
        .collect();
    let sources: HashSet<_> = moved_from.values().copied().collect();
    let mut files: Vec<_> = files
        .iter()
        .filter(|file| !sources.contains(&file.path))
        .collect();
    files.sort_by_key(|file| {
        let is_built = file.ignored && checkrein_base::classes::may_be_built(file.path.as_ref());
        (is_built, !file.ignored, file.change != "removed")
    });
    let line = |file: &File| {
        let lines = file
            .lines
            .filter(|lines| *lines != (0, 0))
            .map(|(added, removed)| format!(" (+{added} -{removed})"))
            .unwrap_or_default();
        let text = match moved_from.get(&file.path) {
            Some(source) => format!("moved {source} to {}", file.path),
            None => format!("{} {}{lines}", file.change, file.path),
        };
        if file.ignored {
            Line::new(Tone::Warning, text + ", which git ignores")
        } else {
            Line::plain(text)
        }
    };
    let total =
        (files.len() > FILES_ON_SCREEN).then(|| Line::plain(format!("{} files:", files.len())));
    total
        .into_iter()
        .chain(files.into_iter().map(line))
        .collect()
}
