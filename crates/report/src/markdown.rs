//! A report for a pull request.

use std::fmt::Write;

use checkrein_base::markdown::{code, escape};

use crate::Report;
use crate::outline::{Line, Outline};

const MOST_LINES: usize = 50;

pub fn render(report: &Report) -> Result<String, std::fmt::Error> {
    let outline = Outline::of(report);
    let mut page = format!(
        "## {}\n\n{}\n",
        escape(&outline.headline.text),
        escape(&outline.usage)
    );
    for section in &outline.sections {
        writeln!(page, "\n### {}\n", section.title)?;
        let lines = section.lines.iter().take(MOST_LINES);
        if section.is_quotation {
            // In a fence, the agent's own Markdown, links and mentions stay text.
            let words: Vec<_> = lines.map(|line| line.text.as_str()).collect();
            let longest = words
                .iter()
                .flat_map(|line| line.split(|character| character != '`'))
                .map(str::len)
                .max();
            let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
            writeln!(page, "{fence}text\n{}\n{fence}", words.join("\n"))?;
        } else {
            for line in lines {
                writeln!(page, "- {}", item(line))?;
            }
        }
        if section.lines.len() > MOST_LINES {
            writeln!(page, "\nAnd {} more.", section.lines.len() - MOST_LINES)?;
        }
    }
    Ok(page)
}

/// What stands between backticks is code, and the rest is escaped, so neither can be markup.
fn item(line: &Line) -> String {
    let checkbox = ["[x] ", "[ ] "]
        .into_iter()
        .find(|checkbox| line.text.starts_with(checkbox))
        .unwrap_or_default();
    let mut item = checkbox.to_owned();
    for (part, is_code) in line.parts(checkbox.len()) {
        item += &if is_code { code(part) } else { escape(part) };
    }
    match &line.command {
        Some(command) if item.is_empty() => code(command),
        Some(command) => format!("{item} → {}", code(command)),
        None => item,
    }
}
