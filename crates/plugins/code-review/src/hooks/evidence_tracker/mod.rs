mod judge;
mod observe;
mod watch;

use std::collections::HashSet;
use std::path::Path;

use checkrein_base::paths::real;
use checkrein_base::{env, text};
use checkrein_plans::{Plan, PlanFile};
use checkrein_runtime::{Call, Context, Language, Outcome, Result, Status, Tool, ToolResult, What};

use self::judge::Judge;
use self::watch::{Author, Watch};
use crate::changes::{self, Item};
use crate::shell_line::Line;
use crate::turn;

/// How often a turn is held over a change that was made behind the hook's back.
const MOST_HOLDS: usize = 2;

pub fn decide(context: &Context) -> Result<Outcome> {
    if env::ABLATE_EVIDENCE_TRACKER.is_on() {
        return Ok(Outcome::silent());
    }
    let mut plans = checkrein_plans::find_all(&context.project);
    let mut changed = context
        .event
        .tool()
        .into_iter()
        .flat_map(Tool::changed_paths);
    let edited = changed.find_map(|path| plan_at(path, &plans));
    plans.extend(edited.clone());
    if plans.is_empty()
        && !context
            .session()
            .is_ok_and(|session| session.has(&watch::RECORD))
    {
        // test-gate need not repeat a run that the agent has made.
        if let What::AfterTool(call, result) = &context.event.what
            && let Tool::Shell {
                command,
                language: Language::Bash,
                ..
            } = &call.tool
            && context
                .session()
                .is_ok_and(|session| session.has(&turn::RECORD))
        {
            let line = Line::ended_in(command, &context.project.dir);
            observe::run(context, &line, result, &[])?;
        }
        return Ok(Outcome::silent());
    }
    if matches!(context.event.what, What::BeforeTool(_)) && edited.is_none() {
        return Ok(Outcome::silent());
    }
    let mut watch = Watch::open(context, plans)?;
    let outcome = match (&context.event.what, edited) {
        (What::BeforeTool(call), Some(plan)) => before_edit(context, &mut watch, call, &plan),
        (What::AfterTool(call, result), edited) => {
            after_call(context, &mut watch, call, result, edited)
        }
        (What::TurnEnd { .. }, _) => at_turn_end(context, &mut watch),
        (What::Prompt { from_person, .. }, _) => {
            watch.look(context, |_| Author::Unknown);
            if *from_person {
                watch.begin_prompt();
            }
            Ok(Outcome::silent())
        }
        _ => Ok(Outcome::silent()),
    };
    watch.save()?;
    outcome
}

/// The plan that `path` is or will be, by any name.
fn plan_at(path: &Path, known: &[PlanFile]) -> Option<PlanFile> {
    if known.is_empty() && PlanFile::at(path).is_none() {
        return None;
    }
    let resolved = real(path);
    let known = known.iter().find(|plan| real(&plan.path) == resolved);
    known
        .cloned()
        .or_else(|| PlanFile::at(&resolved))
        .or_else(|| PlanFile::at(path))
}

fn before_edit(
    context: &Context,
    watch: &mut Watch,
    call: &Call,
    plan: &PlanFile,
) -> Result<Outcome> {
    watch.look(context, |_| Author::Unknown);
    let text = if plan.path.exists() {
        plan.text()?
    } else {
        String::new()
    };
    // The host matches more loosely, so this edit is looked at again once it is made.
    let mut changes = call.tool.changes().iter();
    let change = changes.find(|change| real(&change.path) == real(&plan.path));
    let Some(edited) = change.and_then(|change| change.applied_to(&text)) else {
        return Ok(Outcome::silent());
    };
    let (accepted, current) = (watch.accepted(), watch.items());
    let mut after: Vec<_> = current
        .iter()
        .filter(|it| it.plan != plan.path)
        .cloned()
        .collect();
    after.extend(Item::all(&plan.path, &Plan::parse(&edited)));

    let mut changes = changes::compare(&accepted, &after);
    if watch.is_owed() {
        // An edit that mends one of the agent's shell changes is not refused over the others.
        let standing = changes::compare(&accepted, &current);
        let standing: HashSet<_> = standing
            .iter()
            .map(|it| (it.item(), it.new.is_some()))
            .collect();
        changes.retain(|it| !standing.contains(&(it.item(), it.new.is_some())));
    }
    let verdict = Judge::new(context).edit(&changes)?;
    watch.expect_edit(call);
    Ok(verdict)
}

fn after_call(
    context: &Context,
    watch: &mut Watch,
    call: &Call,
    result: &ToolResult,
    edited: Option<PlanFile>,
) -> Result<Outcome> {
    let took = result.duration.unwrap_or_default();
    let agent_changed = match &call.tool {
        Tool::Shell {
            command,
            language: Language::Bash,
            ..
        } => {
            let line = Line::ended_in(command, &context.project.dir);
            let could_edit = observe::run(context, &line, result, &watch.items_on_disk())?;
            let named = could_edit && line.names_a_plan();
            if named && (result.status == Status::Running || line.leaves_work_behind()) {
                watch.expect_late_change();
            }
            if named && !line.commits() {
                watch.start_new_plans_as_committed();
            }
            watch.look(context, |change| change.during(took, could_edit, named))
        }
        Tool::Files(_) => {
            let was_judged = watch.was_expected(call);
            watch.look(context, |change| match &edited {
                Some(plan) if plan.path == change.plan && was_judged => Author::Approved,
                Some(plan) if plan.path == change.plan && result.status != Status::Failed => {
                    Author::Agent
                }
                _ => Author::Unknown,
            })
        }
        Tool::Read { path } => {
            observe::read(context, call, path, result, &watch.items_on_disk())?;
            false
        }
        // A tool from an MCP server can write files too.
        Tool::Other | Tool::Shell { .. } if call.input.to_string().contains("PLAN") => {
            watch.look(context, |change| change.during(took, true, false))
        }
        _ => false,
    };
    if !agent_changed {
        return Ok(Outcome::silent());
    }
    Ok(watch
        .settle(context)?
        .map_or_else(Outcome::silent, Outcome::object))
}

fn at_turn_end(context: &Context, watch: &mut Watch) -> Result<Outcome> {
    watch.look(context, |_| Author::Unknown);
    if context.halt().is_some() {
        return Ok(Outcome::silent());
    }
    let Some(complaint) = watch.settle(context)? else {
        return Ok(Outcome::silent());
    };
    if watch.hold(MOST_HOLDS) {
        return Ok(Outcome::keep_going(complaint));
    }
    let tasks = text::list(watch.give_up().iter().map(Item::name), 5);
    Ok(Outcome::silent().tell_user(format!(
        "checkrein: the agent changed the plan without evidence or your approval, and left it so: {tasks}. \
         `checkrein evidence` shows what is proven."
    )))
}
