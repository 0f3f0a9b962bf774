//! What the status line says.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use anyhow::{Context, Result};
use checkrein_base::text;
use checkrein_developer_safety::notes;
use checkrein_developer_workflows::settings::NudgeSettings;
use checkrein_developer_workflows::{COMPACT_NUDGE_RESUME, standing, window};
use checkrein_git::Project;
use checkrein_git::status::{self, FileState};
use checkrein_runtime::hosts::claude_code::status_line::{Cache, Input, RateLimit};
use checkrein_runtime::state::Folder;
use checkrein_runtime::{halt, settings};
use chrono::{DateTime, Utc};

use crate::outline::Tone;
use crate::pulse::{self, Pulse};

const GIT_PATIENCE: Duration = Duration::from_secs(2);
const BAR_CELLS: usize = 10;
const NAME_LIMIT: usize = 32;
const WARNING_PERCENT: f64 = 60.0;
const ALARM_PERCENT: f64 = 80.0;

/// Pieces of text that stand side by side. It is empty when there is nothing to show.
pub type Segment = Vec<(Tone, String)>;

type Source = fn(&Input, &Project) -> Result<Segment>;

/// What must not be missed comes first, since a narrow terminal cuts the end off.
const SEGMENTS: &[(&str, Source)] = &[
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
        Ok(rate_limit("5h", input.five_hour_limit()?))
    }),
    ("7d", |input, _| {
        Ok(rate_limit("7d", input.seven_day_limit()?))
    }),
    ("cache", cache),
];

/// A segment that fails shows its name and a question mark, and the others stay.
pub fn segments(input: &Input) -> Vec<Segment> {
    let places = input.places();
    let project = if places.is_empty() {
        Project::here().unwrap_or_default()
    } else {
        Project::locate(&places)
    };
    let segments = SEGMENTS.iter().map(|(name, source)| {
        match panic::catch_unwind(AssertUnwindSafe(|| source(input, &project))) {
            Ok(Ok(segment)) => segment,
            _ => vec![(Tone::Warning, format!("{name}?"))],
        }
    });
    segments.filter(|segment| !segment.is_empty()).collect()
}

fn shown(tone: Tone, text: Option<impl Into<String>>) -> Segment {
    text.into_iter().map(|text| (tone, text.into())).collect()
}

fn halted(_: &Input, project: &Project) -> Result<Segment> {
    Ok(shown(Tone::Bad, halt::find(project).map(|_| "HALTED")))
}

fn question(input: &Input, project: &Project) -> Result<Segment> {
    let pulse = Pulse::of(project, input.session())?;
    Ok(shown(
        Tone::Bad,
        pulse.question().map(|_| "question waiting"),
    ))
}

fn broken_hooks(input: &Input, _: &Project) -> Result<Segment> {
    let broken = input
        .session()
        .map_or(Ok(Vec::new()), pulse::broken_hooks)?;
    let names = text::list(broken.iter().map(|(hook, _)| text::one_line(hook)), 2);
    Ok(shown(
        Tone::Bad,
        (!broken.is_empty()).then(|| names + " broken"),
    ))
}

fn red_tests(input: &Input, project: &Project) -> Result<Segment> {
    let words = pulse::red_runs(project, input.session())?
        .first()
        .map(|red| match red.failed {
            _ if !red.runs_tests => "check failed".into(),
            Some(failed) => format!("tests red ({failed})"),
            None => "tests red".into(),
        });
    Ok(shown(Tone::Bad, words))
}

fn waiting_note(_: &Input, project: &Project) -> Result<Segment> {
    let note = notes::next(project).ok().flatten();
    Ok(shown(Tone::Warning, note.map(|_| "note waiting")))
}

fn spending(input: &Input, project: &Project) -> Result<Segment> {
    let pulse = Pulse::of(project, input.session())?;
    let parts = [
        pulse.away.as_ref().map(|_| (Tone::Plain, "away".into())),
        pulse.nearest_limit.map(|limit| {
            (
                level(limit.percent(), WARNING_PERCENT),
                limit.left() + " left",
            )
        }),
        pulse
            .tokens_a_minute()
            .map(|rate| (Tone::Plain, text::amount(rate) + " tok/min")),
    ];
    let parts = parts.into_iter().flatten();
    Ok(parts
        .flat_map(|part| [(Tone::Plain, ", ".into()), part])
        .skip(1)
        .collect())
}

fn model(input: &Input, _: &Project) -> Result<Segment> {
    let name = input.model().map(|name| text::excerpt(name, NAME_LIMIT));
    Ok(shown(Tone::Plain, name))
}

fn context(input: &Input, project: &Project) -> Result<Segment> {
    if let (Some(size), Some(session)) = (input.context_size(), input.session()) {
        // This is for the nudge, which has another source, so a failure is not shown.
        let _ = Folder::session(session).and_then(|session| window::remember(&session, size));
    }
    let settings: NudgeSettings = settings::load(&COMPACT_NUDGE_RESUME, project).parse()?;
    let size = settings
        .window_tokens
        .map(u64::from)
        .or(input.context_size());
    let tokens = input.context_tokens()?;
    let percent = match tokens {
        Some(tokens) => window::percent_used(tokens, size),
        None => input.context_percent()?,
    };
    let Some(percent) = percent.map(|percent| percent.clamp(0.0, 100.0)) else {
        let count = tokens.map(|tokens| text::amount(tokens) + " tokens");
        return Ok(shown(Tone::Plain, count));
    };
    let full = (percent / 100.0 * BAR_CELLS as f64).round() as usize;
    let bar = "█".repeat(full) + &"░".repeat(BAR_CELLS - full);
    let tone = level(percent, settings.percent.0 as f64);
    Ok(vec![(tone, format!("{bar} {:.0}%", percent.round()))])
}

fn git(_: &Input, project: &Project) -> Result<Segment> {
    let Some(checkout) = &project.checkout else {
        return Ok(Vec::new());
    };
    let head = checkout
        .branch()
        .or_else(|| Some(format!("@{:.7}", checkout.head()?.to_string())));
    let head = text::excerpt(&head.context("no HEAD")?, NAME_LIMIT);
    let Some(status) = status::glance(checkout, GIT_PATIENCE)? else {
        return Ok(vec![(Tone::Plain, head + " …")]);
    };
    let changes = status
        .changes
        .iter()
        .filter(|change| change.file != FileState::Nested);
    let mut segment = vec![(Tone::Plain, head)];
    for (tone, sign, count) in [
        (Tone::Warning, '*', changes.count()),
        (Tone::Plain, '↑', status.distance.0),
        (Tone::Plain, '↓', status.distance.1),
    ] {
        if count > 0 {
            segment.push((tone, format!(" {sign}{count}")));
        }
    }
    Ok(segment)
}

fn plan(_: &Input, project: &Project) -> Result<Segment> {
    let plan = standing::current_plan(project)?.filter(|plan| plan.total() > 0);
    let count = plan.map(|plan| format!("plan {}/{}", plan.done(), plan.total()));
    Ok(shown(Tone::Plain, count))
}

fn cost(input: &Input, _: &Project) -> Result<Segment> {
    let cost = input.dollars()?.map(|dollars| format!("${dollars:.2}"));
    Ok(shown(Tone::Plain, cost))
}

fn rate_limit(label: &str, limit: Option<RateLimit>) -> Segment {
    let Some(RateLimit {
        percent_used,
        resets,
    }) = limit
    else {
        return Vec::new();
    };
    let mut segment = vec![(
        level(percent_used, WARNING_PERCENT),
        format!("{label} {:.0}%", percent_used.round()),
    )];
    segment.extend(resets.map(|time| (Tone::Plain, format!(" ({})", time_until(time)))));
    segment
}

fn cache(input: &Input, _: &Project) -> Result<Segment> {
    Ok(match input.cache()? {
        Cache::Unused => Vec::new(),
        Cache::Cold => vec![(Tone::Warning, "cache cold".into())],
        Cache::WarmUntil(end) => vec![(Tone::Plain, format!("cache {}", time_until(end)))],
    })
}

fn time_until(time: DateTime<Utc>) -> String {
    let seconds = (time - Utc::now()).num_seconds();
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3_600 => format!("{}m", seconds / 60),
        3_600..86_400 => format!("{}h{:02}m", seconds / 3_600, seconds % 3_600 / 60),
        _ => format!("{}d{}h", seconds / 86_400, seconds % 86_400 / 3_600),
    }
}

fn level(percent: f64, warning_percent: f64) -> Tone {
    if percent >= ALARM_PERCENT {
        Tone::Bad
    } else if percent >= warning_percent {
        Tone::Warning
    } else {
        Tone::Good
    }
}
