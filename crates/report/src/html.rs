//! A report as one page, with each step's diff. It has no script and loads nothing.

use std::fmt::Write;

use anyhow::Result;
use checkrein_base::text;
use checkrein_git::Project;
use checkrein_masking::Known;
use checkrein_timeline::{Step, Timeline};
use chrono::Local;

use crate::Report;
use crate::outline::{Line, Outline};

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"#;
/// All diffs together stay near this size, which a browser opens at once.
const DIFF_BYTES: usize = 24 << 20;
const STEP_BYTES: usize = 256 << 10;
const LINE_LIMIT: usize = 1_000;
const MOST_LINES: usize = 2_000;

pub fn render(report: &Report) -> Result<String> {
    let outline = Outline::of(report);
    let (title, tone) = (escape(&outline.headline.text), outline.headline.tone);
    let mut page = format!(
        "{HEAD}<title>{title}</title>\n<style>\n{}</style>\n",
        include_str!("report.css")
    );
    writeln!(
        page,
        "<h1 class={tone:?}>{title}</h1>\n<p class=faint>{}</p>",
        escape(&outline.usage)
    )?;
    for section in &outline.sections {
        let class = if section.is_quotation {
            " class=quotation"
        } else {
            ""
        };
        writeln!(page, "<section><h2>{}</h2><ul{class}>", section.title)?;
        for line in section.lines.iter().take(MOST_LINES) {
            writeln!(page, "<li class={:?}>{}</li>", line.tone, item(line))?;
        }
        if section.lines.len() > MOST_LINES {
            writeln!(
                page,
                "<li class=faint>and {} more</li>",
                section.lines.len() - MOST_LINES
            )?;
        }
        page += "</ul></section>\n";
    }
    let total: usize = report
        .changes
        .steps
        .iter()
        .map(|(_, steps)| steps.len())
        .sum();
    let room = (DIFF_BYTES / total.max(1)).min(STEP_BYTES);
    for (timeline, steps) in &report.changes.steps {
        let (count, root) = (
            text::count(steps.len(), "step"),
            escape(&text::path(timeline.root())),
        );
        writeln!(
            page,
            "<div class=timeline><h2>Timeline</h2><p class=faint>{count} in {root}</p>"
        )?;
        let project = Project::locate(&[timeline.root().to_owned()]);
        checkrein_masking::with_ever_known(
            &project,
            |path| timeline.versions_of(path),
            |known| {
                steps
                    .iter()
                    .try_for_each(|step| add_step(&mut page, timeline, step, known, room))
            },
        )??;
        page += "</div>\n";
    }
    Ok(page)
}

fn item(line: &Line) -> String {
    let part = |(part, is_code)| {
        if is_code {
            format!("<code>{}</code>", escape(part))
        } else {
            escape(part)
        }
    };
    let mut item: String = line.parts(0).into_iter().map(part).collect();
    if let Some(command) = &line.command {
        item += &format!(" <code class=command>{}</code>", escape(command));
    }
    item
}

fn add_step(
    page: &mut String,
    timeline: &Timeline,
    step: &Step,
    known: &Known,
    room: usize,
) -> Result<()> {
    let (number, time) = (
        step.number,
        step.time.with_timezone(&Local).format("%H:%M:%S"),
    );
    let files: Vec<_> = step
        .files
        .iter()
        .filter(|change| !change.is_folder())
        .collect();
    let names = files.iter().map(|change| {
        text::path(
            change
                .path
                .strip_prefix(timeline.root())
                .unwrap_or(&change.path),
        )
    });
    let call = text::excerpt(step.call.as_deref().unwrap_or("a call"), 300);
    let mut remarks = vec![text::list(names, 3)];
    remarks.extend(step.subagent.as_ref().map(|_| "by a subagent".to_owned()));
    remarks.extend(step.undone.then(|| "undone".to_owned()));
    remarks.retain(|remark| !call.contains(remark));
    let call = escape(&call);
    write!(
        page,
        "<details id=step-{number}><summary><b>{number}</b> <span class=faint>{time}</span> <code>{call}</code> <span class=faint>{}</span></summary><pre>",
        escape(&remarks.join("; ")),
    )?;
    for deed in &step.beyond {
        writeln!(
            page,
            "<span class=Warning>Cannot be undone: {}</span>",
            escape(deed)
        )?;
    }
    for change in step.git.iter().take(20) {
        writeln!(
            page,
            "<span class=faint>git: {}</span>",
            escape(&change.to_string())
        )?;
    }
    let end = page.len() + room;
    'files: for change in files {
        for line in known
            .mask(&String::from_utf8_lossy(&timeline.patch(change)?))
            .lines()
        {
            if page.len() > end {
                write!(
                    page,
                    "<span class=faint>For the rest: checkrein diff --step {number}</span>"
                )?;
                break 'files;
            }
            add_diff_line(page, line)?;
        }
    }
    Ok(writeln!(page, "</pre></details>")?)
}

fn add_diff_line(page: &mut String, line: &str) -> std::fmt::Result {
    let mut shown = escape(&line[..line.floor_char_boundary(LINE_LIMIT)]);
    if line.len() > LINE_LIMIT {
        shown.push('…');
    }
    match line.chars().next() {
        Some('+') => writeln!(page, "<ins>{shown}</ins>"),
        Some('-') => writeln!(page, "<del>{shown}</del>"),
        Some(' ') => writeln!(page, "{shown}"),
        _ => writeln!(page, "<span class=faint>{shown}</span>"),
    }
}

/// For text between tags. Characters that would reorder or hide text are spelled out.
fn escape(said: &str) -> String {
    let visible: Vec<_> = said.split('\t').map(text::one_line).collect();
    visible
        .join("\t")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
