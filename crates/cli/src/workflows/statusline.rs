//! Claude Code's status line.

use std::io::{IsTerminal, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use checkrein_base::{env, text};
use checkrein_developer_safety::notes;
use checkrein_developer_workflows::settings::NudgeSettings;
use checkrein_developer_workflows::{COMPACT_NUDGE_RESUME, standing, status_line, window};
use checkrein_git::Project;
use checkrein_git::status::{self, FileState};
use checkrein_hosts::transcript::Usage;
use checkrein_report::pulse::{self, Pulse};
use checkrein_runtime::state::Folder;
use checkrein_runtime::{halt, settings};
use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::style;

const INPUT_LIMIT: u64 = 1 << 20;
const GIT_PATIENCE: Duration = Duration::from_secs(2);
const BAR_CELLS: usize = 10;
const NAME_LIMIT: usize = 32;
const ALARM_PERCENT: f64 = 80.0;

/// `None` when it has nothing to show.
type Segment = fn(&Value, &Project) -> Result<Option<String>>;

/// What must not be missed comes first, since a narrow terminal cuts the end off.
const SEGMENTS: &[(&str, Segment)] = &[
    ("halt", halted),
    ("question", question),
    ("hooks", broken_hooks),
    ("tests", red_tests),
    ("note", waiting_note),
    ("limit", spending),
    ("model", model),
    ("context", context),
    ("git", git),
    ("plan", plan),
    ("cost", cost),
    ("5h", |input, _| {
        rate_limit("5h", &input["rate_limits"]["five_hour"])
    }),
    ("7d", |input, _| {
        rate_limit("7d", &input["rate_limits"]["seven_day"])
    }),
    ("cache", cache),
];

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
    let input = serde_json::from_str::<Value>(&text::decode(&bytes));
    let unreadable = (input.is_err() && !bytes.is_empty()).then(|| style::warning("input?"));
    let input = input.unwrap_or_default();
    let workspace = &input["workspace"];
    let places = [
        &workspace["current_dir"], &input["cwd"], &workspace["project_dir"],
    ];
    let places: Vec<_> = places
        .iter()
        .filter_map(|it| it.as_str().map(PathBuf::from))
        .collect();
    let project = if places.is_empty() {
        Project::here().unwrap_or_default()
    } else {
        Project::locate(&places)
    };
    let shown = SEGMENTS.iter().filter_map(|(name, segment)| {
        match panic::catch_unwind(AssertUnwindSafe(|| segment(&input, &project))) {
            Ok(Ok(shown)) => shown,
            _ => Some(style::warning(format!("{name}?"))),
        }
    });
    let mut line = (shown.chain(unreadable).collect::<Vec<_>>()).join(&style::dim(" | "));
    // The host reads from a pipe, and shows colours all the same.
    if env::NO_COLOR.get().is_some() {
        line = anstream::adapter::strip_str(&line).to_string();
    }
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

fn halted(_: &Value, project: &Project) -> Result<Option<String>> {
    Ok(halt::find(project).map(|_| style::bad("HALTED")))
}

fn question(input: &Value, project: &Project) -> Result<Option<String>> {
    let pulse = Pulse::of(project, input["session_id"].as_str())?;
    Ok(pulse.question().map(|_| style::bad("question waiting")))
}

fn broken_hooks(input: &Value, _: &Project) -> Result<Option<String>> {
    let broken = input["session_id"]
        .as_str()
        .map(pulse::broken_hooks)
        .transpose()?
        .unwrap_or_default();
    let names = text::list(broken.iter().map(|(hook, _)| text::one_line(hook)), 2);
    Ok((!broken.is_empty()).then(|| style::bad(format!("{names} broken"))))
}

fn red_tests(_: &Value, project: &Project) -> Result<Option<String>> {
    let red = pulse::red_tests(project)?;
    Ok(red.first().map(|(_, failed)| match failed {
        Some(failed) => style::bad(format!("tests red ({failed})")),
        None => style::bad("tests red"),
    }))
}

fn spending(input: &Value, project: &Project) -> Result<Option<String>> {
    let pulse = Pulse::of(project, input["session_id"].as_str())?;
    let parts = [
        pulse.away.as_ref().map(|_| "away".to_owned()),
        pulse
            .nearest_limit
            .map(|limit| by_level(limit.percent(), 60.0, format!("{} left", limit.left()))),
        pulse
            .tokens_a_minute()
            .map(|rate| format!("{} tok/min", text::amount(rate))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    Ok((!parts.is_empty()).then(|| parts.join(", ")))
}

fn waiting_note(_: &Value, project: &Project) -> Result<Option<String>> {
    let is_due = |note: &PathBuf| {
        notes::check_origin(note).is_ok() && notes::read(note).is_ok_and(|it| !it.is_empty())
    };
    Ok(notes::waiting(project)
        .find(is_due)
        .map(|_| style::warning("note waiting")))
}

fn model(input: &Value, _: &Project) -> Result<Option<String>> {
    let model = &input["model"];
    let name = [&model["display_name"], &model["id"], model]
        .into_iter()
        .find_map(Value::as_str);
    Ok(name.map(|name| text::excerpt(name, NAME_LIMIT)))
}

fn context(input: &Value, project: &Project) -> Result<Option<String>> {
    let reported = &input["context_window"];
    let size = reported["context_window_size"].as_u64();
    if let (Some(size), Some(session)) = (size, input["session_id"].as_str()) {
        // This is for the nudge, which has another source, so a failure is not shown.
        let _ = Folder::session(session).and_then(|session| window::remember(&session, size));
    }
    let settings: NudgeSettings = settings::load(&COMPACT_NUDGE_RESUME, project).parse()?;
    let size = settings.window_tokens.map(u64::from).or(size);
    let usage: Option<Usage> = serde_json::from_value(reported["current_usage"].clone())?;
    let percent = match usage.and_then(|usage| usage.tokens()) {
        Some(tokens) => match window::percent_used(tokens, size) {
            None => return Ok(Some(format!("{} tokens", window::thousands(tokens)))),
            percent => percent,
        },
        None => {
            let remaining = number(&reported["remaining_percentage"])?;
            number(&reported["used_percentage"])?.or(remaining.map(|left| 100.0 - left))
        }
    };
    Ok(percent.map(|percent| {
        let percent = percent.clamp(0.0, 100.0);
        let full = (percent / 100.0 * BAR_CELLS as f64).round() as usize;
        let bar = "█".repeat(full) + &"░".repeat(BAR_CELLS - full);
        by_level(
            percent,
            settings.percent.0 as f64,
            format!("{bar} {:.0}%", percent.round()),
        )
    }))
}

fn git(_: &Value, project: &Project) -> Result<Option<String>> {
    let Some(checkout) = &project.checkout else {
        return Ok(None);
    };
    let head = checkout
        .branch()
        .or_else(|| Some(format!("@{:.7}", checkout.head()?.to_string())));
    let mut shown = text::excerpt(&head.context("no HEAD")?, NAME_LIMIT);
    let Some(status) = status::glance(checkout, GIT_PATIENCE)? else {
        return Ok(Some(shown + " …"));
    };
    let changes = status
        .changes
        .iter()
        .filter(|change| change.file != FileState::Nested)
        .count();
    if changes > 0 {
        shown += &style::warning(format!(" *{changes}"));
    }
    for (arrow, commits) in [('↑', status.distance.0), ('↓', status.distance.1)] {
        if commits > 0 {
            shown += &format!(" {arrow}{commits}");
        }
    }
    Ok(Some(shown))
}

fn plan(_: &Value, project: &Project) -> Result<Option<String>> {
    let plan = standing::current_plan(project)?.filter(|plan| plan.total() > 0);
    Ok(plan.map(|plan| format!("plan {}/{}", plan.done(), plan.total())))
}

fn cost(input: &Value, _: &Project) -> Result<Option<String>> {
    Ok(number(&input["cost"]["total_cost_usd"])?.map(|dollars| format!("${dollars:.2}")))
}

fn rate_limit(label: &str, limit: &Value) -> Result<Option<String>> {
    let (used, left) = (
        number(&limit["used_percentage"])?,
        seconds_until(&limit["resets_at"])?,
    );
    // The figure of a window that has ended is stale.
    Ok(used
        .filter(|_| left.is_none_or(|left| left > 0))
        .map(|used| {
            let reset = left.map(|left| style::dim(format!(" ({})", brief(left))));
            by_level(used, 60.0, format!("{label} {:.0}%", used.round()))
                + &reset.unwrap_or_default()
        }))
}

fn cache(input: &Value, _: &Project) -> Result<Option<String>> {
    let cache = &input["prompt_cache"];
    Ok(match seconds_until(&cache["expires_at"])? {
        Some(left @ 1..) if cache["warm"] != false => Some(format!("cache {}", brief(left))),
        None if cache["caching_observed"] != true => None,
        _ => Some(style::warning("cache cold")),
    })
}

/// A field that is absent is no failure, but one of another type is.
fn number(field: &Value) -> Result<Option<f64>> {
    Ok(serde_json::from_value(field.clone())?)
}

/// `time` is in seconds since 1970, or in RFC 3339.
fn seconds_until(time: &Value) -> Result<Option<i64>> {
    let time = match time.as_str() {
        Some(time) => Some(DateTime::parse_from_rfc3339(time)?.timestamp()),
        None => number(time)?.map(|seconds| seconds as i64),
    };
    Ok(time.map(|time| time.saturating_sub(Utc::now().timestamp())))
}

fn brief(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3_600 => format!("{}m", seconds / 60),
        3_600..86_400 => format!("{}h{:02}m", seconds / 3_600, seconds % 3_600 / 60),
        _ => format!("{}d{}h", seconds / 86_400, seconds % 86_400 / 3_600),
    }
}

fn by_level(percent: f64, warning_percent: f64, text: String) -> String {
    match percent {
        _ if percent >= ALARM_PERCENT => style::bad(text),
        _ if percent >= warning_percent => style::warning(text),
        _ => style::good(text),
    }
}
