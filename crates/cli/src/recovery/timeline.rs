use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::recovery::Recovery;
use checkrein_timeline::{By, Change, Step, Timeline, Turn};
use chrono::Local;
use clap::Args;
use serde_json::{Value, json};

use super::Place;
use crate::style;

const STEPS_SHOWN: usize = 50;
const CALL_WIDTH: usize = 44;
const PROMPT_WIDTH: usize = 70;

#[derive(Args)]
pub struct Arguments {
    /// Only the steps that changed this file or folder
    path: Option<PathBuf>,
    /// Only this session's steps. The start of its id is enough
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// List every step, and not just the last 50
    #[arg(long)]
    all: bool,
    /// Print every step as JSON, oldest first
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    place: Place,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let recovery = arguments.place.open()?;
    let last = (!arguments.all && !arguments.json).then_some(STEPS_SHOWN + 1);
    let mut steps = recovery.steps(
        arguments.path.as_deref(),
        arguments.session.as_deref(),
        last,
    )?;
    if arguments.json {
        let steps = recovery
            .timeline
            .iter()
            .flat_map(|timeline| steps.iter().map(|step| to_json(timeline, step)));
        println!("{:#}", steps.collect::<Value>());
        return Ok(());
    }
    if Some(steps.len()) == last {
        steps.remove(0);
        println!("{}", style::dim("--all shows the earlier steps."));
    }
    match &recovery.timeline {
        Some(timeline) if !steps.is_empty() => {
            print_steps(timeline, &steps, &recovery.turns_of(&steps)?)
        }
        Some(_) if arguments.path.is_some() => println!("No step has changed that path."),
        _ => println!("No changes have been recorded here yet."),
    }
    for worktree in recovery.removed_worktrees()? {
        let folder = text::path(worktree.root());
        println!(
            "{}",
            style::dim(format!(
                "A removed worktree has steps of its own: checkrein timeline -C {folder}"
            ))
        );
    }
    Ok(())
}

fn print_steps(timeline: &Timeline, steps: &[Step], turns: &BTreeMap<i64, Turn>) {
    let heading = ["Step", "Time", "Call", "Changed"]
        .map(String::from)
        .to_vec();
    let rows = [heading]
        .into_iter()
        .chain(steps.iter().map(|step| to_row(timeline, step)));
    let mut lines = style::columns(&rows.collect::<Vec<_>>()).into_iter();
    println!("{}", lines.next().unwrap_or_default());
    let mut current = None;
    for (step, line) in steps.iter().zip(lines) {
        if step.turn.is_some() && step.turn != current {
            current = step.turn;
            if let Some(turn) = current.and_then(|number| turns.get(&number)) {
                let prompt = turn
                    .prompt
                    .as_ref()
                    .map(|prompt| format!(": {}", cut(prompt, PROMPT_WIDTH)));
                let (ago, session) = (style::ago(turn.time), text::short_id(&turn.session));
                println!(
                    "\nTurn {}, {ago}, session {session}{}",
                    turn.number,
                    prompt.unwrap_or_default()
                );
            }
        }
        println!("{line}");
    }
}

fn to_row(timeline: &Timeline, step: &Step) -> Vec<String> {
    let call = cut(step.call.as_deref().unwrap_or_default(), CALL_WIDTH);
    let call = match step.by {
        By::Agent if step.subagent.is_some() => format!("{} {call}", style::dim("subagent:")),
        By::Agent => call,
        By::Outside if step.subagent.is_some() => {
            style::warning("outside, during a subagent's call")
        }
        By::Outside => style::warning("outside"),
        By::Undo => style::good(call),
    };
    let undone = if !step.left_alone.is_empty() {
        let left = step.left_alone.iter().map(|path| timeline.shown(path));
        style::warning(format!(" (undone, except for {})", text::list(left, 3)))
    } else if step.undone && !step.beyond.is_empty() {
        style::dim(" (undone, as far as an undo reaches)")
    } else if step.undone {
        style::dim(" (undone)")
    } else {
        String::new()
    };
    let time = step.time.with_timezone(&Local).format("%H:%M:%S");
    vec![
        format!("{:>4}", step.number),
        time.to_string(),
        call,
        timeline.describe(step) + &undone,
    ]
}

fn to_json(timeline: &Timeline, step: &Step) -> Value {
    let relative = |path: &Path| {
        let path = path.strip_prefix(timeline.root()).unwrap_or(path);
        path.to_string_lossy().into_owned()
    };
    let path = |change: &Change| relative(&change.path);
    let change = |change: &Change| json!({"path": path(change), "change": change.verb(), "folder": change.is_folder(), "ignored": change.ignored});
    let files = step.files.iter().filter(|change| !change.is_folder());
    json!({
        "step": step.number,
        "time": step.time,
        "by": step.by,
        "session": step.session,
        "turn": step.turn,
        "subagent": step.subagent,
        "call": step.call,
        "files": Vec::from_iter(files.map(path)),
        "changes": Vec::from_iter(step.files.iter().map(change)),
        "git": timeline.describe_git(&step.git),
        "beyond": step.beyond,
        "undone": step.undone,
        "leftAlone": Vec::from_iter(step.left_alone.iter().map(|path| relative(path))),
    })
}

/// For `checkrein status`.
pub fn status_line() -> String {
    let summary =
        Recovery::open(None).and_then(|recovery| Ok((recovery.summary()?, recovery.store)));
    let (summary, store) = match summary {
        Ok((Some(summary), store)) => (summary, store),
        Ok((None, store)) => {
            return format!(
                "none yet; {} of disk for other projects",
                style::size(store.bytes_used())
            );
        }
        Err(error) => return style::bad(format!("{error:#}")),
    };
    let last = match summary.last {
        _ if summary.has_unfinished_undo => {
            style::bad("an undo was cut short, and `checkrein undo` finishes it")
        }
        Some(step) => format!("step {}, {}", step.number, style::ago(step.time)),
        None => "no steps yet".into(),
    };
    let [own, all, most] =
        [summary.bytes, summary.bytes_in_all, store.limits.max_bytes].map(style::size);
    format!("{last}; {own} of disk ({all} for all projects, of {most})")
}

/// Its first line, within `width`.
fn cut(said: &str, width: usize) -> String {
    let line = text::one_line(said.lines().next().unwrap_or_default());
    if line.chars().count() <= width && said.lines().count() <= 1 {
        return line;
    }
    format!("{line:.0$}…", width - 1)
}
