use std::process::ExitCode;
use std::time::Duration;

use anstream::println;
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::limits::Unit;
use checkrein_developer_safety::{WATCHDOG, absence};
use checkrein_git::Project;
use checkrein_report::Scope;
use checkrein_report::pulse::Pulse;
use checkrein_runtime::halt;
use clap::Args;

use super::report::{self, Format};
use crate::style;

/// Far past any real absence, and well within what dates can hold.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 60 * 60);

#[derive(Args)]
pub struct Arguments {
    /// How long the agents may work, such as 8h or 1h30m
    #[arg(long = "for", value_name = "TIME", value_parser = time)]
    time: Option<Duration>,
    /// How many tokens they may use, such as 500k or 2M. Input read from the cache does not count
    #[arg(long, value_name = "N", value_parser = amount)]
    tokens: Option<u64>,
    /// How many tool calls they may make
    #[arg(long, value_name = "N", value_parser = amount)]
    calls: Option<u64>,
}

pub fn leave(
    &Arguments {
        time,
        tokens,
        calls,
    }: &Arguments,
) -> Result<ExitCode> {
    let project = Project::here()?;
    absence::leave(&project, time, tokens, calls)?;
    let limits = [
        (Unit::Seconds, time.map(|time| time.as_secs())),
        (Unit::Tokens, tokens),
        (Unit::Calls, calls),
    ];
    let limits: Vec<_> = limits
        .iter()
        .filter_map(|&(unit, most)| Some(unit.spell(most?)))
        .collect();
    if limits.is_empty() {
        println!(
            "{}, with no limit. --for, --tokens and --calls set one.",
            style::good("Away")
        );
    } else {
        println!(
            "{}. The agents here stop after {}.",
            style::good("Away"),
            limits.join(" or ")
        );
    }
    println!(
        "Let the agent use the tools that it needs: permission prompts get a no, or in Copilot no answer."
    );
    println!("When you return: checkrein back");
    let protections = checkrein_doctor::protections(&project);
    let warnings = [
        checkrein_doctor::why_off(&protections, |hook| hook.name == WATCHDOG.name)
            .map(|why| format!("no limit holds until watchdog is on: {why}")),
        (Pulse::of(&project, None)?.question())
            .map(|question| format!("the agent is already waiting for your answer. {question}")),
        halt::find(&project).map(|_| "the agent is halted; `checkrein resume` lifts that".into()),
    ];
    for warning in warnings
        .into_iter()
        .flatten()
        .chain(checkrein_doctor::mistakes_in_settings(&project))
    {
        println!(
            "{} {}",
            style::warning("warning:"),
            text::one_line(&warning)
        );
    }
    Ok(ExitCode::SUCCESS)
}

pub fn come_back(format: &Format) -> Result<ExitCode> {
    let project = Project::here()?;
    let away = absence::come_back(&project)?;
    if away.is_none() {
        anstream::eprintln!("You were not away, so this is the last run.");
    }
    report::print(&project, &away.map_or(Scope::Last, Scope::Absence), format)
}

pub fn time(typed: &str) -> Result<Duration, String> {
    // With a capital, `30M` would be months.
    let time = humantime::parse_duration(&typed.to_lowercase()).ok();
    let time = time.filter(|time| (Duration::from_secs(1)..=LONGEST).contains(time));
    time.ok_or_else(|| "expected a time with its unit, such as 8h, 90m or 1h30m".into())
}

fn amount(typed: &str) -> Result<u64, String> {
    let plain = typed.trim().to_lowercase();
    let (number, scale) = match (plain.strip_suffix('k'), plain.strip_suffix('m')) {
        (Some(number), _) => (number, 1e3),
        (_, Some(number)) => (number, 1e6),
        _ => (plain.as_str(), 1.0),
    };
    // A comma may also be meant as a decimal point, so it passes only before three digits.
    let is_grouped = number
        .split([',', '_'])
        .skip(1)
        .all(|group| group.len() == 3);
    let number = number
        .replace([',', '_'], "")
        .parse::<f64>()
        .ok()
        .filter(|_| is_grouped);
    let is_whole =
        |amount: &f64| (1.0..1e15).contains(amount) && (scale > 1.0 || !plain.contains('.'));
    let amount = number
        .map(|number| (number * scale).round())
        .filter(is_whole);
    amount
        .map(|amount| amount as u64)
        .ok_or_else(|| "expected a whole number above 0, such as 300, 500k or 2.5M".into())
}
