//! Claude Code's status line.

use std::io::{IsTerminal, Read, Write};

use anyhow::Result;
use checkrein_base::{env, text};
use checkrein_hosts::claude_code::status_line::{self, Input};
use checkrein_report::status_line::{Segment, segments};

use crate::style;

const INPUT_LIMIT: u64 = 1 << 20;

pub fn install(force: bool) -> Result<()> {
    let (file, replaced) = status_line::install(force)?;
    if let Some(replaced) = replaced {
        println!("Replaced {}", text::one_line(&replaced.to_string()));
    }
    println!("The status line is set in {}.", text::path(&file));
    Ok(())
}

pub fn uninstall() -> Result<()> {
    let (file, was_ours) = status_line::uninstall()?;
    if was_ours {
        println!("The status line is removed from {}.", text::path(&file));
    } else {
        println!(
            "{} does not use checkrein's status line.",
            text::path(&file)
        );
    }
    Ok(())
}

pub fn print() -> Result<()> {
    let mut bytes = Vec::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin().take(INPUT_LIMIT).read_to_end(&mut bytes)?;
    }
    let input = serde_json::from_str::<Input>(&text::decode(&bytes));
    let unreadable = (input.is_err() && !bytes.is_empty()).then(|| style::warning("input?"));
    let paint = |segment: Segment| {
        segment
            .iter()
            .map(|(tone, text)| style::in_tone(*tone, text))
            .collect()
    };
    let shown = segments(&input.unwrap_or_default()).into_iter().map(paint);
    let mut line = (shown.chain(unreadable).collect::<Vec<_>>()).join(&style::dim(" | "));
    // The host reads from a pipe, and shows colours all the same.
    if env::NO_COLOR.get().is_some() {
        line = anstream::adapter::strip_str(&line).to_string();
    }
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
