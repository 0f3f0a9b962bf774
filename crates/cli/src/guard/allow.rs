use anstream::println;
use anyhow::{Context, Result};
use checkrein_base::text;
use checkrein_developer_safety::allowances::{self, MINUTES_VALID};
use clap::Args;

use crate::style;

const MOST_LISTED: usize = 10;

#[derive(Args)]
pub struct Arguments {
    /// The code in the refusal. Without one, the latest refusals are listed
    code: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Some(code) = &arguments.code else {
        return list();
    };
    let refusal = allowances::grant(code.trim())?;
    let refusal = refusal.with_context(|| {
        format!("no refusal has the code {code:?}; `checkrein allow` lists the latest")
    })?;
    println!(
        "Allowed once, within {MINUTES_VALID} minutes, in {}:",
        text::path(&refusal.directory)
    );
    text::printable(&refusal.call)
        .lines()
        .for_each(|line| println!("  {line}"));
    println!("Tell the agent to repeat it.");
    Ok(())
}

fn list() -> Result<()> {
    let refusals = allowances::list()?;
    if refusals.is_empty() {
        println!("Nothing has been refused.");
        return Ok(());
    }
    let mut rows = vec![
        ["CODE", "REFUSED", "IN", "CALL"]
            .map(str::to_owned)
            .to_vec(),
    ];
    for refusal in refusals.into_iter().rev().take(MOST_LISTED) {
        let call = text::one_line(&text::shorten(&refusal.call, 100));
        rows.push(vec![
            refusal.code,
            style::ago(refusal.time),
            text::path(&refusal.directory),
            call,
        ]);
    }
    style::table(&rows);
    Ok(())
}
