//! How the command's output looks. Print with `anstream`, which drops colours for pipes and NO_COLOR.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use checkrein_report::outline::Tone;
use chrono::{DateTime, Utc};

pub fn good(text: impl Display) -> String {
    paint(AnsiColor::Green.on_default(), text)
}

pub fn warning(text: impl Display) -> String {
    paint(AnsiColor::Yellow.on_default(), text)
}

pub fn bad(text: impl Display) -> String {
    paint(AnsiColor::Red.on_default().bold(), text)
}

pub fn dim(text: impl Display) -> String {
    paint(Style::new().dimmed(), text)
}

pub fn in_tone(tone: Tone, text: impl Display) -> String {
    match tone {
        Tone::Plain => text.to_string(),
        Tone::Good => good(text),
        Tone::Warning => warning(text),
        Tone::Bad => bad(text),
    }
}

/// "3 min ago".
pub fn ago(time: DateTime<Utc>) -> String {
    match (Utc::now() - time).num_seconds().max(0) {
        seconds @ ..60 => format!("{seconds} s ago"),
        seconds @ ..3_600 => format!("{} min ago", seconds / 60),
        seconds @ ..172_800 => format!("{} h ago", seconds / 3_600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

/// "12 KB", "3.4 MB".
pub fn size(bytes: u64) -> String {
    match bytes >> 20 {
        0 => format!("{} KB", bytes.div_ceil(1 << 10)),
        1..1_024 => format!("{:.1} MB", bytes as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GB", bytes as f64 / f64::from(1 << 30)),
    }
}

/// Prints rows in columns, the first as a heading. Cells may be coloured.
pub fn table(rows: &[Vec<String>]) {
    for line in columns(rows) {
        anstream::println!("{line}");
    }
}

/// The lines of a [`table`].
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let width = |cell: &String| {
        anstream::adapter::strip_str(cell)
            .to_string()
            .chars()
            .count()
    };
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(width)
            .max()
    };
    let widths: Vec<_> = (0..columns).filter_map(widest).collect();
    let line = |(number, row): (usize, &Vec<String>)| {
        let pad = |(cell, room): (_, &usize)| format!("{cell}{:1$}", "", room - width(cell) + 2);
        let line: String = row.iter().zip(&widths).map(pad).collect();
        match number {
            0 => dim(line.trim_end()),
            _ => line.trim_end().to_owned(),
        }
    };
    rows.iter().enumerate().map(line).collect()
}

fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}
