//! Reports what changed in the main checkout during the calls of a subagent with its own worktree.
//! The timeline has those steps, since it watches the main checkout during such calls.

use checkrein_base::text;
use checkrein_git::Checkout;
use checkrein_runtime::state::Record;
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result, What};
use checkrein_timeline::{Fact, Query, Timeline};

/// At a subagent's end only the subagent could be told, so a report waits for the agent that started it.
const UNTOLD: Record<Vec<String>> = Record::new("leak-reports");
const MOST_NAMED: usize = 20;

pub fn decide(context: &Context) -> Result<Outcome> {
    let outcome = match context.event.what {
        What::SubagentEnd { .. } => check(context)?,
        What::TurnEnd { .. } => take_reports(context, Effect::KeepGoing)?.map(Outcome::keep_going),
        _ => take_reports(context, Effect::TellModel)?
            .map(|reports| Outcome::silent().tell_model(reports)),
    };
    Ok(outcome.unwrap_or_default())
}

fn check(context: &Context) -> Result<Option<Outcome>> {
    let main = context
        .project
        .checkout
        .as_ref()
        .and_then(Checkout::main_root);
    let (Some(main), Some(agent)) = (main, &context.event.agent) else {
        return Ok(None);
    };
    let own = checkrein_observer::observe(context)?;
    let Some(store) = own
        .as_ref()
        .map(Timeline::store)
        .filter(|store| store.has(main))
    else {
        return Ok(None);
    };
    let Some(report) = describe(&store.open(main)?, context, &agent.id)? else {
        return Ok(None);
    };
    // A subagent that is kept going, or taken up again, ends more than once.
    let session = context.session()?;
    if !session.first_time(&format!("leak {} {report}", agent.id))? {
        return Ok(None);
    }
    session.update(&UNTOLD, |untold| untold.push(report.clone()))?;
    let outcome = Outcome::silent().tell_user(format!("checkrein: {report}"));
    Ok(Some(outcome.record(Deed::Leaked, report)))
}

fn describe(main: &Timeline, context: &Context, subagent: &str) -> Result<Option<String>> {
    let query = Query {
        session: Some(context.event.session.clone()),
        subagent: Some(subagent.to_owned()),
        ..Query::default()
    };
    let mut files = main.changes(&query)?;
    files.retain(|change| !change.is_folder());
    let mut steps = main.steps(&query)?;
    // Other branches, and the stash, are the subagent's as much as the main checkout's.
    let branch = Checkout::discover(main.root()).and_then(|checkout| checkout.branch());
    let branch = Fact::Ref(format!("refs/heads/{}", branch.unwrap_or_default()));
    for step in &mut steps {
        step.git
            .retain(|change| change.fact == Fact::Head || change.fact == branch);
    }
    steps.retain(|step| !step.files.is_empty() || !step.git.is_empty());
    let moves: Vec<_> = steps
        .iter()
        .flat_map(|step| &step.git)
        .map(ToString::to_string)
        .collect();
    if files.is_empty() && moves.is_empty() {
        return Ok(None);
    }
    let mut report = format!(
        "The main checkout {} changed while a subagent with its own worktree was running a command.",
        text::path(main.root())
    );
    if !files.is_empty() {
        let names = files.iter().map(|change| main.shown(&change.path));
        report += &format!(" Changed: {}.", text::list(names, MOST_NAMED));
    }
    if !moves.is_empty() {
        report += &format!(" In git, it {}.", text::list(moves, MOST_NAMED));
    }
    let numbers = text::list(steps.iter().map(|step| step.number.to_string()), MOST_NAMED);
    Ok(Some(format!(
        "{report} In `checkrein timeline`, see step {numbers}."
    )))
}

/// The waiting reports, once, if this is the main agent and the host can act on `effect`.
fn take_reports(context: &Context, effect: Effect) -> Result<Option<String>> {
    let session = context.session()?;
    if context.event.agent.is_some() || !session.has(&UNTOLD) || !context.can(effect) {
        return Ok(None);
    }
    let untold = session.update(&UNTOLD, std::mem::take)?;
    let advice = "Look at these changes and tell the user. Do not revert them unasked: someone else may have made them at the same moment.";
    Ok((!untold.is_empty()).then(|| format!("{} {advice}", untold.join("\n"))))
}
