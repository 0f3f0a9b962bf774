use anstream::println;
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::{halting, notes};
use checkrein_doctor::Protection;
use checkrein_git::Project;
use checkrein_report::pulse::{self, Pulse};
use checkrein_runtime::{State, halt, trust};

use crate::style;

pub fn run() -> Result<()> {
    let project = Project::here()?;
    println!("Project   {}", text::path(project.root()));
    println!("Agent     {}", agent(&project));
    match run_lines(&project) {
        Ok(lines) => lines
            .iter()
            .for_each(|(label, line)| println!("{label:<10}{line}")),
        Err(error) => println!(
            "Run       {}",
            style::bad(text::one_line(&format!("{error:#}")))
        ),
    }
    println!("Note      {}", note(&project));
    println!("Timeline  {}", crate::recovery::status_line());
    println!("Snapshot  {}", snapshot(&project));
    println!("Trust     {}\n", consent(&project));

    for line in table(&checkrein_doctor::protections(&project)) {
        println!("{line}");
    }
    for problem in checkrein_doctor::mistakes_in_settings(&project) {
        println!(
            "{} {}",
            style::warning("settings:"),
            text::printable(&problem)
        );
    }
    Ok(())
}

fn agent(project: &Project) -> String {
    let Some(halt) = halt::find(project) else {
        return style::good("not halted");
    };
    let reason = halt
        .reason()
        .map(|reason| format!(": {}", text::one_line(&reason)));
    let state = if halting::is_switched_off(project) {
        "not halted, as kill-switch is off, though asked to be"
    } else {
        "HALTED"
    };
    format!(
        "{} by {}{}",
        style::bad(state),
        text::path(&halt.file),
        reason.unwrap_or_default()
    )
}

/// Only what there is to say about the present run.
fn run_lines(project: &Project) -> Result<Vec<(&'static str, String)>> {
    let (pulse, mut lines) = (Pulse::of(project, None)?, Vec::new());
    if let Some(turn) = &pulse.turn {
        let (calls, tokens) = (
            text::count(turn.calls as usize, "call"),
            text::amount(turn.tokens.new),
        );
        let rate = pulse
            .tokens_a_minute()
            .map(|rate| format!(", {} a minute", text::amount(rate)));
        let seen = style::ago(turn.last_seen);
        lines.push((
            "Turn",
            format!(
                "{}, last heard {seen}: {calls}, {tokens} tokens{}",
                turn.ending,
                rate.unwrap_or_default()
            ),
        ));
        for (hook, reason) in pulse::broken_hooks(&turn.session)? {
            lines.push((
                "Broken",
                style::bad(text::excerpt(&format!("{hook}: {reason}"), 200)),
            ));
        }
    }
    lines.extend(
        pulse
            .question()
            .map(|question| ("Question", format!("{} {question}", style::bad("waiting:")))),
    );
    let session = pulse.turn.as_ref().map(|turn| turn.session.as_str());
    for red in pulse::red_runs(project, session)?.iter().take(3) {
        let (label, verdict) = if red.runs_tests {
            ("Tests", "red:")
        } else {
            ("Check", "failed:")
        };
        let since = if red.is_current {
            ""
        } else {
            ", and files have changed since"
        };
        let count = red
            .failed
            .map(|failed| format!(", {failed} failed"))
            .unwrap_or_default();
        lines.push((
            label,
            format!(
                "{} {}{count} ({}{since})",
                style::bad(verdict),
                text::excerpt(&red.command, 100),
                style::ago(red.time)
            ),
        ));
    }
    lines.extend(pulse.away.map(|away| {
        (
            "Away",
            format!("since {}; `checkrein back` ends it", style::ago(away.since)),
        )
    }));
    lines.extend(
        pulse
            .nearest_limit
            .map(|limit| ("Limit", format!("{} left of {limit}", limit.left()))),
    );
    Ok(lines)
}

fn note(project: &Project) -> String {
    match notes::next(project) {
        Ok(None) => "none".into(),
        Ok(Some(words)) => format!(
            "{}: {:.100}",
            style::warning("waiting"),
            text::one_line(&words)
        ),
        Err(error) => style::bad(format!("{error:#}")),
    }
}

fn snapshot(project: &Project) -> String {
    match project
        .checkout
        .as_ref()
        .map(checkrein_timeline::snapshots::latest)
    {
        None => "none, as this is not a git repository".into(),
        Some(Ok(None)) => "none yet".into(),
        Some(Ok(Some(last))) => text::one_line(&format!(
            "{}, {} ({})",
            last.name,
            style::ago(last.time),
            last.why
        )),
        Some(Err(error)) => style::bad(format!("{error:#}")),
    }
}

fn consent(project: &Project) -> String {
    match trust::covering(project.root()) {
        Some(directory) => format!("{} ({})", style::good("trusted"), text::path(&directory)),
        None => "your own settings apply; any that came with a clone or a download need `checkrein trust`".into(),
    }
}

pub fn table(protections: &[Protection]) -> Vec<String> {
    const MOST_ALIKE: usize = 10;
    let mut rows = vec![["Hook", "Host", "Here"].map(String::from).to_vec()];
    for (at, Protection { hook, hosts, state }) in protections.iter().enumerate() {
        let is_alike = |other: &&Protection| other.hosts == *hosts && other.state == *state;
        let alike = protections.iter().filter(is_alike).count();
        // One cause for a host's hooks of several plugins is said once.
        let is_general = *state != State::On && alike > MOST_ALIKE;
        if is_general && protections[..at].iter().any(|other| is_alike(&other)) {
            continue;
        }
        let name = if is_general {
            text::count(alike, "hook")
        } else {
            hook.name.into()
        };
        let state = match state {
            State::On => style::good("on"),
            State::Off(how) => format!("{}: {}", style::warning("off"), text::one_line(how)),
            State::Broken(why) => format!("{}: {}", style::bad("broken"), text::one_line(why)),
        };
        let hosts: Vec<_> = hosts.iter().map(|host| host.title()).collect();
        rows.push(vec![name, hosts.join(", "), state]);
    }
    style::columns(&rows)
}
