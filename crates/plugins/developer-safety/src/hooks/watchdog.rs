use anyhow::Context as _;
use checkrein_base::{secrets, text};
use checkrein_runtime::away::{self, Away};
use checkrein_runtime::hosts::transcript::{self, Meter, Tokens};
use checkrein_runtime::{
    AnsweredCall, Context, Deed, Effect, Outcome, Result, TaskKind, Verdict, What, settings,
};
use checkrein_timeline::Query;
use chrono::{SubsecRound, Utc};

use crate::limits::{self, Limit, Unit, WatchdogSettings};
use crate::runs::{self, Ended, Ending, Session, Turn, WATCH, Watch, Watched};
use crate::{WATCHDOG, timer};

const LINE_LIMIT: usize = 200;
/// More than one round of a cycle can make.
const RECENT_STEPS: usize = 10;
const MOST_UNANSWERED: usize = 5;
/// Leaving plan mode takes an approval, so an agent that entered it would be there all night.
const AWAY: &str = "checkrein: the user is away and cannot answer or approve anything. Do not ask \
    questions or enter plan mode.";
const NOBODY_THERE: &str = "checkrein: the user is away until they run `checkrein back`, so nobody can \
    answer or give permission. If this was a question, decide for yourself. If it needed permission, do \
    not work around that: go on with other work, and say at the end what was left out.";

pub fn decide(context: &Context) -> Result<Outcome> {
    let session = context.session()?;
    let is_work = matches!(
        context.event.what,
        What::Prompt { .. }
            | What::BeforeModel
            | What::BatchEnd { .. }
            | What::AfterTool(..)
            | What::TurnEnd { .. }
            | What::TurnFailed { .. }
    );
    if context.is_rehearsal() || !(is_work || session.has(&WATCH)) {
        return Ok(Outcome::silent());
    }
    let prompt = match &context.event.what {
        What::Prompt {
            text,
            from_person: true,
            ..
        } => Some(text.as_str()),
        _ => None,
    };
    if prompt.is_some() {
        crate::tool_errors::explain_at_prompt(context)?;
        // A script may start one session after another. None of them begins a turn past the limit.
        let away = away::find(&context.project)?;
        let limits = limits::all(context.loaded_settings(), None, away.as_ref());
        if let Some(limit) = limits.first().filter(|limit| limit.is_reached()) {
            return at_limit(context, limit);
        }
    }
    let outcome = session.update(&WATCH, |slot| -> Result<Outcome> {
        let watch = match slot {
            Some(watch) if prompt.is_none() => watch,
            _ => {
                let watch = begin(context, slot.take(), prompt)?;
                slot.insert(watch)
            }
        };
        if let Some(outcome) = keep_ended(context, watch) {
            return Ok(outcome);
        }
        let outcome = follow(context, watch)?;
        if let (Some((Verdict::Halt, message)), Some(record)) =
            (&outcome.verdict, outcome.summary())
            && context.event.call().is_some()
        {
            watched(context, watch).ended = Some(Ended {
                message: message.clone(),
                deed: record.deed,
                reason: record.reason,
            });
        }
        Ok(outcome)
    })??;
    if let Err(error) = timer::start(
        &context.event.session,
        &context.project,
        context.loaded_settings(),
    ) {
        context.notify_once(format!(
            "a long command may run past the time limit: {error:#}"
        ));
    }
    Ok(outcome)
}

/// Whether the agent is at a limit or in a loop, so that it can act on nothing that it is told now.
pub(super) fn is_turn_over(context: &Context) -> Result<bool> {
    let settings = settings::load(&WATCHDOG, &context.project);
    if settings.enabled == Some(false) {
        return Ok(false);
    }
    let is_new_turn = matches!(
        context.event.what,
        What::Prompt {
            from_person: true,
            ..
        }
    );
    let watch = context.session()?.read(&WATCH)?.filter(|_| !is_new_turn);
    let (turn, away) = (
        watch.as_ref().map(|watch| &watch.turn),
        away::find(&context.project)?,
    );
    let is_a_call = context.event.call().is_some();
    let is_spent = |limit: &Limit| {
        limit.is_reached() || is_a_call && limit.unit == Unit::Calls && limit.used + 1 >= limit.most
    };
    Ok(turn.is_some_and(|turn| turn.ending == Ending::Stuck)
        || limits::all(&settings, turn, away.as_ref())
            .iter()
            .any(is_spent))
}

/// With no `prompt`, the hook was installed or switched on in the middle of the turn.
fn begin(context: &Context, earlier: Option<Watch>, prompt: Option<&str>) -> Result<Watch> {
    let event = &context.event;
    let mut watch = Watch {
        program: std::env::current_exe()?,
        ..Watch::default()
    };
    if let Some(earlier) = earlier {
        runs::file(&context.session()?, earlier.turn)?;
    }
    if let Some(transcript) = event.transcript.as_ref().filter(|_| prompt.is_some()) {
        let main = Watched {
            meter: Meter::at_end(transcript),
            ..Watched::default()
        };
        watch.agents.insert(String::new(), main);
    }
    let started = prompt.is_none().then(|| context.turn_started()).flatten();
    watch.turn = Turn {
        session: event.session.clone(),
        // As precise as a transcript's times.
        started: started.map_or_else(Utc::now, Into::into).trunc_subsecs(3),
        root: context.project.own_root().to_owned(),
        prompt: secrets::masked_excerpt(prompt.unwrap_or_default(), LINE_LIMIT),
        host_process: event.host_process,
        transcript: event.transcript.clone(),
        ..Turn::default()
    };
    let (id, host_process) = (event.session.clone(), event.host_process);
    runs::note_session(&context.project, Session { id, host_process })?;
    Ok(watch)
}

/// A host that has no event for a batch of calls cannot end a turn after a call either.
fn keep_ended(context: &Context, watch: &mut Watch) -> Option<Outcome> {
    let ended = watched(context, watch).ended.clone()?;
    let halt = Outcome::halt(ended.message).record(ended.deed, ended.reason);
    match context.event.what {
        What::BeforeTool(_) => Some(halt),
        What::TurnEnd { .. } if context.can(Effect::Halt) => Some(halt),
        What::AfterTool(..) | What::TurnEnd { .. } => Some(Outcome::silent()),
        _ => None,
    }
}

fn follow(context: &Context, watch: &mut Watch) -> Result<Outcome> {
    let event = &context.event;
    let away = count(context, watch)?;
    let limits = limits::all(context.loaded_settings(), Some(&watch.turn), away.as_ref());
    let reached = limits.first().filter(|limit| limit.is_reached());
    let near = limits.iter().find(|limit| limit.is_near());
    let (turn, is_main) = (&mut watch.turn, event.agent.is_none());
    match &event.what {
        What::SessionEnd { .. } => {
            turn.closed_session = true;
            return Ok(Outcome::silent());
        }
        What::Question { subject, waits } => {
            let subject = subject
                .as_ref()
                .map(|subject| secrets::masked_excerpt(subject, LINE_LIMIT));
            let subject = subject
                .or(turn.question.take())
                .unwrap_or("A question".into());
            if away.is_some()
                && context.can(Effect::Refuse)
                && context.settings::<WatchdogSettings>()?.refuse_prompts
            {
                return Ok(Outcome::refuse(NOBODY_THERE).record(Deed::Refused, subject));
            }
            if !waits {
                return Ok(Outcome::silent().record(Deed::Asked, subject));
            }
            turn.question = Some(subject);
            return Ok(Outcome::silent());
        }
        _ => (turn.last_seen, turn.question) = (Utc::now(), None),
    }
    match &event.what {
        What::TurnFailed { error } if is_main => {
            let ending = match context.ended_by {
                None => Ending::Failed,
                Some(_) => Ending::Halted,
            };
            turn.end(ending, Some(error));
            Ok(Outcome::silent())
        }
        What::TurnFailed { .. } | What::SubagentEnd { .. } => {
            // What it has read stays, since a subagent can be given more to do.
            watched(context, watch).repeats = Default::default();
            Ok(Outcome::silent())
        }
        What::TurnEnd {
            continued,
            background,
            last_message,
        } => {
            turn.hear(last_message);
            if let Some(halt) = context.halt() {
                turn.end(Ending::Halted, halt.reason().as_deref());
                return Ok(Outcome::silent());
            }
            // A turn that ends by itself, with all its subagents' work done, has finished.
            if let Some(limit) = reached.filter(|_| *continued || watch.cut_off_subagent) {
                return end_at_limit(context, watch, limit);
            }
            if background
                .iter()
                .any(|task| task.kind == TaskKind::Subagent)
            {
                return Ok(Outcome::silent());
            }
            if let Some(reminder) = crate::left_running::reminder(context) {
                return Ok(Outcome::carry_on(reminder));
            }
            if away.is_some()
                && near.is_none()
                && !watch.was_sent_on
                && let Some(outcome) = send_on(context)
            {
                watch.was_sent_on = true;
                return Ok(outcome);
            }
            turn.end(Ending::Finished, None);
            crate::left_running::after_turn(context, turn.started)
        }
        what => {
            // The batch of a halted call ends too, and must not bring the turn back to life.
            if context.halt().is_some() {
                return Ok(Outcome::silent());
            }
            if matches!(what, What::BatchEnd { .. })
                && let Some(reason) = crate::failed_output::take_reason_to_end(context)?
            {
                if is_main {
                    turn.end(Ending::Halted, Some(&reason));
                }
                return Ok(Outcome::halt(reason));
            }
            if let Some(limit) = reached {
                return end_at_limit(context, watch, limit);
            }
            if is_main {
                turn.end(Ending::Running, None);
            }
            let mut outcome = Outcome::silent();
            let answered = answered_calls(what, &mut watched(context, watch).unanswered);
            if !answered.is_empty() && context.settings::<WatchdogSettings>()?.loops {
                outcome = check_for_loop(context, watch, &answered)?;
            }
            Ok(advise(context, watch, near, away.is_some(), outcome))
        }
    }
}

/// A host that has no event for a batch says nothing after a call that was refused, or a patch that
/// does not apply. Such a call counts when it comes again, still `unanswered`.
fn answered_calls(what: &What, unanswered: &mut Vec<String>) -> Vec<AnsweredCall> {
    let (mut call, output) = match what {
        What::BatchEnd { answered, .. } => return answered.clone(),
        What::BeforeTool(call) => (call.clone(), None),
        What::AfterTool(call, result) => (call.clone(), Some(result.output.clone())),
        _ => return Vec::new(),
    };
    if let Some(input) = call.input.as_object_mut() {
        input.shift_remove("description");
    }
    let digest = text::digest(format!("{} {}", call.name, call.input));
    if output.is_some() {
        unanswered.retain(|other| *other != digest);
    } else if !unanswered.contains(&digest) {
        unanswered.insert(0, digest);
        unanswered.truncate(MOST_UNANSWERED);
        return Vec::new();
    }
    vec![AnsweredCall {
        waits: checkrein_runtime::hosts::is_for_waiting(&call.name),
        output: output.unwrap_or_default(),
        call,
    }]
}

/// Adds what this agent has used since it was last heard of, to the turn and to any absence.
fn count(context: &Context, watch: &mut Watch) -> Result<Option<Away>> {
    let event = &context.event;
    let calls = match &event.what {
        What::BatchEnd { calls, .. } => calls.len() as u64,
        What::AfterTool(..) => 1,
        _ => 0,
    };
    let (mut tokens, since) = (Tokens::default(), watch.turn.started);
    if let Some(session) = &event.transcript {
        let own = event
            .agent
            .as_ref()
            .map(|agent| transcript::of_subagent(session, &agent.id));
        tokens = watched(context, watch)
            .meter
            .read(own.as_ref().unwrap_or(session), since)?;
    }
    watch.turn.calls += calls;
    watch.turn.tokens += tokens;
    away::update(&context.project, |away| {
        away.calls += calls;
        away.tokens = away.tokens.saturating_add(tokens.new);
    })
}

fn watched<'a>(context: &Context, watch: &'a mut Watch) -> &'a mut Watched {
    let agent = context.event.agent.as_ref().map(|agent| agent.id.clone());
    watch.agents.entry(agent.unwrap_or_default()).or_default()
}

fn end_at_limit(context: &Context, watch: &mut Watch, limit: &Limit) -> Result<Outcome> {
    if context.event.agent.is_some() {
        watch.cut_off_subagent = true;
    } else {
        watch
            .turn
            .end(Ending::Limit, Some(&format!("Reached {limit}")));
    }
    at_limit(context, limit)
}

fn at_limit(context: &Context, limit: &Limit) -> Result<Outcome> {
    let reason = format!("Reached {limit}");
    let remedy = if limit.key.is_some() {
        "A new prompt from the user starts a new count."
    } else {
        away::update(&context.project, |away| away.reached = Some(reason.clone()))?;
        "The work goes on once the user has run `checkrein back` in their own terminal."
    };
    let message = format!("checkrein ended the turn. {reason}. {remedy}");
    Ok(Outcome::halt(&message)
        .tell_user(&message)
        .record(Deed::Limit, reason))
}

fn check_for_loop(context: &Context, watch: &mut Watch, calls: &[AnsweredCall]) -> Result<Outcome> {
    let repeats = &mut watched(context, watch).repeats;
    let Some(found) = repeats.add(calls, || state_of_files(context))? else {
        return Ok(Outcome::silent());
    };
    if !found.is_stuck {
        let advice = format!(
            "checkrein: you are in a loop. {found}. Repeating it will not help: try something else, or \
             stop and say what blocks you. If you are waiting for something, put a sleep before the \
             check. If each round does get something done elsewhere, such as in a database, have it \
             show how much is left. At the tenth round with the same result the turn is ended."
        );
        return Ok(Outcome::silent()
            .tell_model(advice)
            .record(Deed::Looping, found.to_string()));
    }
    let reason = match &context.event.agent {
        Some(agent) => {
            let reason = format!("Subagent {}: {found}", text::one_line(&agent.kind));
            watch.stuck_subagents.push(reason.clone());
            reason
        }
        None => {
            watch.turn.end(Ending::Stuck, Some(&found.to_string()));
            found.to_string()
        }
    };
    let message = format!("checkrein ended the turn, which was stuck in a loop. {reason}.");
    Ok(Outcome::halt(&message)
        .tell_user(&message)
        .record(Deed::Stuck, reason))
}

/// Differs after any change to the project's files or to git's state.
fn state_of_files(context: &Context) -> Result<String> {
    let timeline = checkrein_observer::observe(context)?.context("the host named no directory")?;
    let files = timeline.look()?;
    let latest = timeline.steps(&Query {
        last: Some(RECENT_STEPS),
        ..Query::default()
    })?;
    let git = latest
        .iter()
        .rfind(|step| !step.git.is_empty())
        .map(|step| step.number);
    Ok(format!("{files} {git:?}"))
}

/// Adds what is due to be said, unless the turn is ending.
fn advise(
    context: &Context,
    watch: &mut Watch,
    near: Option<&Limit>,
    is_away: bool,
    mut outcome: Outcome,
) -> Outcome {
    if outcome.verdict.is_some() || !context.can(Effect::TellModel) {
        return outcome;
    }
    if context.event.agent.is_none() {
        for reason in watch.stuck_subagents.drain(..) {
            let news = format!("checkrein ended a subagent that was stuck in a loop. {reason}.");
            outcome = outcome.tell_model(&news).tell_user(&news);
        }
        if is_away && !std::mem::replace(&mut watch.knows_of_absence, true) {
            outcome = outcome.tell_model(AWAY);
        }
    }
    let agent = watched(context, watch);
    let Some(limit) = near.filter(|_| !agent.was_told_to_wrap_up) else {
        return outcome;
    };
    agent.was_told_to_wrap_up = true;
    let advice = format!(
        "checkrein: {} left of {limit}, at which the turn is ended. Wrap up now: start nothing new, leave \
         the work in a sound state, and say what is done and what is left.",
        limit.left()
    );
    outcome
        .tell_model(advice)
        .record(Deed::NearLimit, format!("Told to wrap up near {limit}"))
}

fn send_on(context: &Context) -> Option<Outcome> {
    let (file, plan) = checkrein_plans::current(&context.project)?;
    let plan = plan.ok().filter(|plan| !plan.is_finished())?;
    let next = text::excerpt(&plan.next_open()?.name(), LINE_LIMIT);
    Some(Outcome::carry_on(format!(
        "The user is away and cannot answer. {} still has {}; the next is: {next}. If that plan is what you \
         were asked to do, carry on, and decide for yourself what you can. If not, or if something blocks \
         you, say so and stop.",
        text::path(&file.path),
        text::count(plan.total() - plan.done(), "open task"),
    )))
}
