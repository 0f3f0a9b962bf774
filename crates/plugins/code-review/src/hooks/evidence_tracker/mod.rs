mod debts;
mod judge;
mod observe;
mod recheck;
mod watch;

use std::collections::HashSet;
use std::path::Path;

use checkrein_base::paths::real;
use checkrein_base::{env, text};
use checkrein_plans::{PlanFile, TrackerSettings};
use checkrein_runtime::{
    Call, Context, Language, Outcome, Result, Status, Tool, ToolResult, Verdict, What,
};
use checkrein_timeline::{Query, Timeline};

use self::judge::Judge;
pub use self::judge::NOBODY_TO_ASK;
use self::observe::Observed;
use self::watch::{Sources, Watch};
use super::test_gate::{memory, unfinished_work};
use super::test_integrity::sightings;
use crate::changes::{self, Item};
use crate::shell_line::Line;

/// How often a turn is held over a change that was made behind the hook's back.
const MOST_HOLDS: usize = 2;

pub fn decide(context: &Context) -> Result<Outcome> {
    if env::ABLATE_EVIDENCE_TRACKER.is_on()
        || context.is_rehearsal() && !matches!(context.event.what, What::BeforeTool(_))
    {
        return Ok(Outcome::silent());
    }
    let settings: TrackerSettings = context.settings()?;
    let mut plans = settings.all(&context.project);
    let changed = context
        .event
        .tool()
        .into_iter()
        .flat_map(Tool::changed_paths);
    let edited: Vec<_> = changed
        .filter_map(|path| plan_at(context, &settings, path, &plans))
        .collect();
    if matches!(context.event.what, What::BeforeTool(_)) && edited.is_empty() {
        return Ok(Outcome::silent());
    }
    plans.extend(edited.iter().cloned());
    if plans.is_empty()
        && !context
            .session()
            .is_ok_and(|session| session.has(&watch::RECORD))
    {
        // The other two hooks still want to know of the agent's test runs.
        let has_gate = || {
            context
                .session()
                .is_ok_and(|session| session.has(&memory::RECORD))
        };
        if let What::AfterTool(call, result) = &context.event.what
            && (sightings::are_wanted(context) || has_gate())
            && let Some(line) = bash_line(context, call)
        {
            observe::run(&Observed::new(context), &line, result, &[])?;
        }
        return Ok(Outcome::silent());
    }
    if let What::BeforeTool(call) = &context.event.what {
        let mut watch = Watch::open(context, plans)?;
        let outcome = before_edit(context, &mut watch, call, &edited)?;
        return watch.save().map(|()| outcome);
    }
    let (observed, mut watch) = (Observed::new(context), Watch::open(context, plans)?);
    let outcome = match &context.event.what {
        What::AfterTool(call, result) => after_call(&observed, &mut watch, call, result)?,
        What::TurnEnd { .. } => return at_turn_end(context, observed.timeline()?, watch),
        what => {
            watch.catch_up(context, observed.timeline()?)?;
            if matches!(
                what,
                What::Prompt {
                    from_person: true,
                    ..
                }
            ) {
                watch.begin_prompt();
            }
            Outcome::silent()
        }
    };
    watch.save().map(|()| outcome)
}

fn bash_line<'a>(context: &Context, call: &'a Call) -> Option<Line<'a>> {
    match &call.tool {
        // A line with nothing but words reads the same in PowerShell.
        Tool::Shell {
            command, language, ..
        } if *language == Language::Bash
            || !command.contains(['$', '`', '\\', ';', '|', '(', '{']) =>
        {
            Some(Line::ended_in(command, &context.project.dir))
        }
        _ => None,
    }
}

/// The plan that `path` is, will be or finishes, by any name.
fn plan_at(
    context: &Context,
    settings: &TrackerSettings,
    path: &Path,
    known: &[PlanFile],
) -> Option<PlanFile> {
    let named = |path: &Path| settings.plan_at(&context.project, path);
    if known.is_empty() {
        return named(path);
    }
    let resolved = real(path);
    let is_it = |plan: &&PlanFile| {
        real(&plan.path) == resolved
            || plan
                .summary()
                .is_some_and(|summary| real(&summary) == resolved)
    };
    known
        .iter()
        .find(is_it)
        .cloned()
        .or_else(|| named(&resolved))
        .or_else(|| named(path))
}

fn before_edit(
    context: &Context,
    watch: &mut Watch,
    call: &Call,
    plans: &[PlanFile],
) -> Result<Outcome> {
    // Whatever the person has saved since the last look is theirs, and no part of this edit.
    let timeline = checkrein_observer::here(&context.project)?;
    timeline.look()?;
    watch.catch_up(context, &timeline)?;
    let mut edited = Sources::new();
    for plan in plans {
        let Some(mut source) = watch.sources.get(&plan.path).cloned() else {
            continue;
        };
        for change in call.tool.changes() {
            let is_at = |path: &Path| {
                change
                    .destination()
                    .is_some_and(|to| real(to) == real(path))
            };
            source.has_summary |= plan.summary().is_some_and(|summary| is_at(&summary));
            // The host matches more loosely. An edit that cannot be applied here is judged once it is made.
            if is_at(&plan.path) && real(&change.path) == real(&plan.path) {
                source.text = change
                    .applied_to(source.text.as_deref().unwrap_or_default())
                    .or(source.text);
            }
        }
        edited.insert(plan.path.clone(), source);
    }
    watch.known.worked_on.extend(edited.keys().cloned());
    let mut current = watch.sources.clone();
    if !watch.known.debts.is_owed() {
        current.retain(|plan, _| edited.contains_key(plan));
    }
    let current = watch::items(&current);
    let accepted = watch.known.debts.accepted(&current);
    let mut after = current.clone();
    after.retain(|item| !edited.contains_key(&*item.plan));
    after.extend(watch::items(&edited));

    let mut changes = changes::compare(&accepted, &after);
    if watch.known.debts.is_owed() {
        // An edit that mends one of the agent's shell changes is not refused over the others.
        let standing = changes::compare(&accepted, &current);
        let standing: HashSet<_> = standing
            .iter()
            .map(|change| (change.item(), change.new.is_some()))
            .collect();
        changes.retain(|change| !standing.contains(&(change.item(), change.new.is_some())));
    }
    let outcome = Judge::new(context).edit(&changes)?;
    if !matches!(outcome.verdict, Some((Verdict::Refuse, _))) {
        watch.expect_edit(&call.id, &edited);
    }
    Ok(outcome)
}

fn after_call(
    observed: &Observed,
    watch: &mut Watch,
    call: &Call,
    result: &ToolResult,
) -> Result<Outcome> {
    let (context, line) = (observed.context, bash_line(observed.context, call));
    if let Some(line) = &line {
        let could_be_wanted = |text: &str| !line.only_reads() || line.has_a_program_in(text);
        observe::run(
            observed,
            line,
            result,
            &watch::items_if(&watch.sources, could_be_wanted),
        )?;
    }
    let files = match (&call.tool, &line) {
        (Tool::Read { path }, _) => vec![path.clone()],
        (_, Some(line)) if result.shown.is_some() => line.files(),
        _ => Vec::new(),
    };
    if !files.is_empty() {
        let names_files = |text: &str| text.contains("vidence") || text.contains("EVIDENCE");
        let items = watch::items_if(&watch.sources, names_files);
        for file in &files {
            observe::read(context, call, file, result, &items)?;
        }
    }
    // Most calls leave the plans alone, and need not wait for a look at the project.
    if !watch.has_changed() && result.status != Status::Running {
        return Ok(Outcome::silent());
    }
    let timeline = observed.timeline()?;
    // A call that could not write there brings no look of its own.
    timeline.look()?;
    let mut agent_changed = watch.catch_up(context, timeline)?;
    if let Some(line) = &line {
        agent_changed |= watch.take_in_new_plans(context, timeline, line)?;
    }
    if !agent_changed {
        return Ok(Outcome::silent());
    }
    let complaint = watch.known.debts.settle(context, &watch.sources)?;
    Ok(complaint.map_or_else(Outcome::silent, Outcome::object))
}

fn at_turn_end(context: &Context, timeline: &Timeline, mut watch: Watch) -> Result<Outcome> {
    let mut outcome = settle_turn(context, timeline, &mut watch)?;
    let worked_on = watch.known.worked_on.clone();
    let plans = recheck::plans(context, worked_on, watch.sources.keys().cloned())?;
    // Its lock is not held while the checks run.
    watch.save()?;
    let goes_on = outcome.verdict.is_some() || unfinished_work(context).is_some();
    if plans.is_empty() || goes_on || context.halt().is_some() || !has_worked(context, timeline)? {
        return Ok(outcome);
    }
    for plan in plans {
        for notice in recheck::run(context, &PlanFile::named(&plan))? {
            outcome = outcome.tell_user(format!("checkrein: {notice}"));
        }
    }
    Ok(outcome)
}

fn settle_turn(context: &Context, timeline: &Timeline, watch: &mut Watch) -> Result<Outcome> {
    watch.catch_up(context, timeline)?;
    if context.halt().is_some() {
        return Ok(Outcome::silent());
    }
    let mut outcome = Outcome::silent();
    if let Some(complaint) = watch.known.debts.settle(context, &watch.sources)? {
        if watch.hold(MOST_HOLDS) {
            return Ok(Outcome::keep_going(complaint));
        }
        let tasks = text::list(watch.known.debts.give_up().iter().map(Item::name), 5);
        outcome = outcome.tell_user(format!(
            "checkrein: the agent changed the plan without evidence or your approval, and left it so: {tasks}. \
             `checkrein evidence` shows what is proven."
        ));
    }
    let progress = progress(context, timeline, watch)?;
    if progress.is_empty() || progress == watch.known.told {
        return Ok(outcome);
    }
    watch.known.told.clone_from(&progress);
    Ok(outcome.tell_user(progress))
}

/// Whether this turn has changed anything.
fn has_worked(context: &Context, timeline: &Timeline) -> Result<bool> {
    let this_turn = Query {
        since: timeline
            .turn(&context.event.session)?
            .map(|turn| turn.start),
        last: Some(1),
        ..Query::default()
    };
    Ok(!timeline.steps(&this_turn)?.is_empty())
}

/// A line for each plan that this turn worked on and left unfinished, whatever the agent says of it.
fn progress(context: &Context, timeline: &Timeline, watch: &Watch) -> Result<String> {
    if watch.known.worked_on.is_empty() || !has_worked(context, timeline)? {
        return Ok(String::new());
    }
    let mut lines = Vec::new();
    for plan in watch
        .known
        .worked_on
        .iter()
        .map(|path| PlanFile::named(path))
    {
        let Ok(tasks) = plan.read() else {
            continue;
        };
        if let Some(next) = tasks.next_open() {
            let (name, done, total) = (
                plan.name(),
                tasks.done(),
                text::count(tasks.total(), "task"),
            );
            lines.push(format!(
                "checkrein: {name} has {done} of {total} done. Next: {:.100}",
                next.name()
            ));
        }
    }
    Ok(lines.join("\n"))
}
