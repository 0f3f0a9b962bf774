use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use checkrein_base::{files, text};
use checkrein_git::Project;
use checkrein_report::outline::{Line, Outline};
use checkrein_report::{Report, Scope, html, markdown};
use checkrein_runtime::state::Folder;
use chrono::{DateTime, Days, Local, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use clap::Args;

use crate::style;

const LINE_LIMIT: usize = 240;

#[derive(Args)]
pub struct Arguments {
    /// One session, by its id or the start of that
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Every turn since then: 8h, 22:00, 2026-01-02 or "2026-01-02 22:00"
    #[arg(long, value_name = "TIME", value_parser = moment, conflicts_with = "session")]
    since: Option<DateTime<Utc>>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Format {
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    /// Print it as Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Write one page with the timeline and each step's diff, to FILE or to a pipe
    #[arg(long, value_name = "FILE")]
    html: Option<Option<PathBuf>>,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let scope = arguments
        .session
        .map(Scope::Session)
        .or(arguments.since.map(Scope::Since));
    print(
        &Project::here()?,
        &scope.unwrap_or(Scope::Last),
        &arguments.format,
    )
}

/// The exit status is 1 when something needs the person.
pub fn print(project: &Project, scope: &Scope, format: &Format) -> Result<ExitCode> {
    let report = Report::gather(project, scope)?;
    let shown = if let Some(file) = &format.html {
        write_page(html::render(&report)?, file.as_deref(), project)?
    } else if format.json {
        serde_json::to_string_pretty(&report)? + "\n"
    } else if format.markdown {
        markdown::render(&report)?
    } else {
        screen(&Outline::of(&report))
    };
    // The status must tell the truth to a reader that stops early, as `head` does.
    match anstream::stdout().write_all(shown.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(u8::from(!report.needs_you.is_empty()))),
    }
}

/// Returns what to print. On a terminal the page goes to a private file, out of git's way.
fn write_page(page: String, file: Option<&Path>, project: &Project) -> Result<String> {
    let file = match file {
        Some(file) => std::path::absolute(file)?,
        None if std::io::stdout().is_terminal() => {
            let folder = Folder::project(project.main_root())?;
            folder.create()?;
            folder.path().join("report.html")
        }
        None => return Ok(page),
    };
    if file.exists() && (file.is_symlink() || !file.is_file()) {
        fs_err::write(&file, page)?;
    } else {
        files::write_atomically(&file, page.as_bytes())?;
    }
    Ok(format!("Wrote {}\n", text::path(&file)))
}

fn screen(outline: &Outline) -> String {
    let mut shown = format!("{}\n", paint(&outline.headline));
    if !outline.usage.is_empty() {
        shown += &format!("{}\n", style::dim(&outline.usage));
    }
    shown.push('\n');
    let width = outline
        .sections
        .iter()
        .map(|section| section.title.len() + 2)
        .max()
        .unwrap_or(0);
    for section in &outline.sections {
        let mut rows = Vec::new();
        let room = if section.lines.len() == section.room + 1 {
            section.room + 1
        } else {
            section.room
        };
        for line in section.lines.iter().take(room) {
            match &line.command {
                Some(command) if line.text.is_empty() => rows.push(command.clone()),
                Some(command) => rows.extend([paint(line), format!("  → {command}")]),
                None if section.is_quotation => rows.push(format!("> {}", paint(line))),
                None => rows.push(paint(line)),
            }
        }
        if section.lines.len() > room {
            rows.push(style::dim(format!(
                "and {} more (--markdown or --html)",
                section.lines.len() - room
            )));
        }
        for (position, row) in rows.iter().enumerate() {
            let title = if position == 0 { section.title } else { "" };
            shown += &format!("{}{row}\n", style::dim(format!("{title:width$}")));
        }
    }
    shown
}

fn paint(line: &Line) -> String {
    style::in_tone(line.tone, text::excerpt(&line.text, LINE_LIMIT))
}

/// A time of day alone is the last time that the clock showed it.
fn moment(typed: &str) -> Result<DateTime<Utc>, String> {
    let (typed, now) = (typed.trim(), Local::now());
    let ago = || Some(Utc::now() - super::away::time(typed.trim_end_matches(" ago")).ok()?);
    let exact = || Some(DateTime::parse_from_rfc3339(typed).ok()?.to_utc());
    let local = || {
        let formats = ["%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S"];
        let full = formats.iter().find_map(|format| {
            NaiveDateTime::parse_from_str(&typed.replace('T', " "), format).ok()
        });
        let day = || {
            typed
                .parse::<NaiveDate>()
                .ok()
                .map(|day| day.and_time(NaiveTime::MIN))
        };
        let clock = || {
            let time = NaiveTime::parse_from_str(typed, "%H:%M").ok()?;
            Some((now.date_naive() - Days::new(u64::from(time > now.time()))).and_time(time))
        };
        Some(
            full.or_else(day)
                .or_else(clock)?
                .and_local_timezone(Local)
                .earliest()?
                .to_utc(),
        )
    };
    ago().or_else(exact).or_else(local).ok_or_else(|| {
        "expected a time such as 8h, 22:00, 2026-01-02 or \"2026-01-02 22:00\"".into()
    })
}
