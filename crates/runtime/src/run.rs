//! One hook process from start to end: read, decide, keep the runtime's promises, answer.

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;

use anyhow::{Context as _, Result, anyhow, ensure};
use checkrein_base::{os, text};
use checkrein_hosts::{Host, HostEvent, On, Reply};

use crate::journal::{self, Deed, Entry};
use crate::state::Record;
use crate::{
    Context, Effect, Hook, Mode, Moment, Outcome, Role, Verdict, What, halt, order, quit, relay,
    settings, trust, trust_notice,
};

const PAYLOAD_LIMIT_MB: u64 = 128;
const DETACHED: &str = "--detached";

/// Runs `hook` as this process. Its arguments are the host and the host's event; without them it
/// answers Claude Code, at the event that the payload names.
pub fn run(hook: &'static Hook, decide: fn(&Context) -> Result<Outcome>) -> ExitCode {
    // A panic is reported like any other failure, through the host.
    panic::set_hook(Box::new(|_| {}));
    let arguments = std::env::args_os().skip(1);
    let arguments: Vec<_> = arguments.map(|word| word.display().to_string()).collect();
    let reply = answer(hook, decide, &arguments);
    // A host that has hung up cannot be told so.
    let _ = io::stdout().write_all(reply.stdout.as_bytes());
    let _ = io::stdout().flush();
    let _ = io::stderr().write_all(reply.stderr.as_bytes());
    ExitCode::from(reply.code)
}

fn answer(
    hook: &'static Hook,
    decide: fn(&Context) -> Result<Outcome>,
    arguments: &[String],
) -> Reply {
    let host = arguments
        .first()
        .and_then(|id| checkrein_hosts::by_id(id))
        .unwrap_or(checkrein_hosts::Dialect::ALL[0].host());
    // At the end of a headless run, the host ends the hooks that it did not wait for.
    let announced = arguments
        .get(1)
        .and_then(|name| host.contract().event(name));
    if hook.on.iter().any(|on| on.mode == Mode::Background)
        || announced.is_some_and(|at| at.moments.contains(&Moment::TurnFailed))
    {
        os::ignore_termination();
    }
    let mut bytes = Vec::new();
    let payload = read_input(&mut bytes).and_then(|()| checkrein_hosts::parse_payload(&bytes));
    let named = payload
        .as_ref()
        .ok()
        .and_then(|payload| payload[host.event_key()].as_str());
    let at = match arguments.get(1).map(String::as_str).or(named) {
        Some(name) => host.contract().event(name),
        None => checkrein_hosts::registrations(host, hook)
            .first()
            .map(|(at, _)| *at),
    };
    let Some(at) = at else {
        return Reply::default();
    };
    if let Some(reply) = payload
        .as_ref()
        .ok()
        .and_then(|payload| host.follow_up(at, payload))
    {
        return reply;
    }
    if at.moments.is_empty() {
        return Reply::default();
    }
    if hook.role == Role::Gate && at.honours(Effect::Refuse) {
        // Hosts let a call through when its hook times out. The launcher refuses it when the hook dies.
        os::die_after(checkrein_hosts::BUILD_SECONDS - 20);
    }
    let decoded = payload.and_then(|payload| host.decode(at, payload, hook));
    let (mut event, unreadable) = match decoded.context("the host's message is unreadable") {
        Ok(event) => (event, None),
        Err(error) => (host.bare_event(), Some(error)),
    };
    let ended_by = relay::received(arguments).map(|(deed, error)| {
        event.what = What::TurnFailed { error };
        deed
    });
    let subscription = hook.on.iter().find(|on| {
        Some(on.moment) == event.moment() && event.tool().is_none_or(|tool| on.covers(tool.kind()))
    });
    if subscription.is_none() && unreadable.is_none() {
        return host.encode(at, &event, &Outcome::silent());
    }
    if subscription.is_some_and(|on| on.mode == Mode::Detached)
        && ended_by.is_none()
        && !arguments.iter().any(|word| word == DETACHED)
        && detach(host, at, &bytes).is_ok()
    {
        return host.encode(at, &event, &Outcome::silent());
    }

    let mut context = Context::new(hook, host, at, event, ended_by);
    let attempt = panic::catch_unwind(AssertUnwindSafe(|| {
        load_settings(&mut context);
        let _place = order::take_place(&context, host, &bytes);
        match unreadable {
            _ if context.loaded.enabled == Some(false) => Ok(Outcome::silent()),
            Some(error) => Err(error),
            None => {
                // Without state there is no relay, and the hook may still do its own work.
                let _ = relay::enlist(&context);
                decide(&context)
            }
        }
    }));
    let outcome = attempt
        .unwrap_or_else(|panic| Err(describe_panic(&*panic)))
        .unwrap_or_else(|error| failure(&context, &error));
    let is_own_halt = matches!(outcome.verdict, Some((Verdict::Halt, _)));
    let outcome = within_the_rules(&context, outcome);
    write_journal(&context, &outcome);
    if is_own_halt || outcome.quit.is_some() {
        // The turn ends whether or not the others hear of it.
        let _ = relay::send(&context, host, &bytes, &outcome);
    }
    if let Some(message) = outcome.quit.as_ref().filter(|_| context.can(Effect::Quit)) {
        quit::session(host, &context.event, &text::printable(message));
    }
    if context.ended_by.is_some() {
        // Nobody reads this answer, so nothing that waits for the model or the person is used up.
        for notice in context.notices.take() {
            is_due(&context, &notice);
        }
        return Reply::default();
    }
    let mut outcome = deliverable(&context, outcome);
    if !host.passes_on_every_reason() {
        order::repeat_earlier_reasons(&context, &bytes, &mut outcome);
        if let Some(reasons) = order::take_displaced_reasons(&context) {
            outcome = outcome.tell_model(reasons);
        }
        order::repeat_earlier_context(&context, &bytes, &mut outcome);
    }
    host.encode(at, &context.event, &outcome)
}

fn read_input(bytes: &mut Vec<u8>) -> Result<()> {
    let limit = PAYLOAD_LIMIT_MB << 20;
    io::stdin().take(limit + 1).read_to_end(bytes)?;
    ensure!(
        bytes.len() as u64 <= limit,
        "it is over {PAYLOAD_LIMIT_MB} MB"
    );
    Ok(())
}

fn detach(host: &dyn Host, at: &HostEvent, payload: &[u8]) -> io::Result<()> {
    let program = std::env::current_exe()?;
    relay::start(&program, &[host.id(), at.name, DETACHED], payload).map(drop)
}

fn load_settings(context: &mut Context) {
    context.loaded = settings::load(context.hook, &context.project);
    for file in &context.loaded.project_files {
        // Consent is noted as soon as the file is seen, since it may be committed before it is needed.
        let key = format!("saw {}", file.display());
        if context
            .session()
            .is_ok_and(|session| session.first_time(&key).unwrap_or(false))
        {
            trust::has_consent(file);
        }
    }
    context
        .notices
        .get_mut()
        .extend(context.loaded.problems.iter().cloned());
}

fn describe_panic(panic: &(dyn std::any::Any + Send)) -> anyhow::Error {
    let message = (panic.downcast_ref::<String>().map(String::as_str))
        .or_else(|| panic.downcast_ref::<&str>().copied());
    anyhow!("internal error: {}", message.unwrap_or("a panic"))
}

fn failure(context: &Context, error: &anyhow::Error) -> Outcome {
    let name = context.hook.name;
    let step_aside = || {
        context.notify_once(format!("{name}{}{error:#}", journal::DID_NOTHING));
        Outcome::silent()
    };
    if context.hook.role != Role::Gate {
        return step_aside();
    }
    match context.halt() {
        Some(halt) => Outcome::halt(halt.to_string()),
        // A prompt is the person's own, so a gate that fails there has nothing to refuse.
        None if context.at.moments.contains(&Moment::Prompt) => step_aside(),
        None if context.can(Effect::Refuse) => Outcome::refuse(format!(
            "checkrein's {name} could not check this call, so it refuses it: {error:#}. \
             If this happens again, ask the user to run `checkrein doctor`."
        )),
        None => Outcome::silent().record(Deed::Failed, format!("{error:#}")),
    }
}

/// Gives the result of the declared order, in which a halt comes first, although the host runs
/// hooks at once and shows the model only one refusal.
fn within_the_rules(context: &Context, mut outcome: Outcome) -> Outcome {
    let Some((verdict, mut reason)) = outcome.verdict.take() else {
        return outcome;
    };
    // A halt may have come while the hook ran the tests.
    let verdict = match (verdict, halt::find(&context.project)) {
        (Verdict::KeepGoing | Verdict::CarryOn, Some(_)) => return Outcome::silent(),
        (Verdict::Refuse | Verdict::Ask, Some(halt)) => {
            reason = format!("{halt}\n\nThis call is also refused: {reason}");
            Verdict::Halt
        }
        (Verdict::Ask, None) if !context.can(Effect::Ask) => Verdict::Refuse,
        (verdict, _) => verdict,
    };
    outcome.verdict = Some((verdict, reason));
    outcome
}

/// Reduces `outcome` to what the host honours here, and puts by what it can honour later.
fn deliverable(context: &Context, mut outcome: Outcome) -> Outcome {
    if let Some((verdict, reason)) = outcome.verdict.take() {
        let can = |effect| context.at.honours(effect);
        match verdict {
            Verdict::Halt if can(Effect::Halt) => outcome.verdict = Some((verdict, reason)),
            Verdict::Halt | Verdict::Refuse if can(Effect::Refuse) => {
                outcome.verdict = Some((Verdict::Refuse, reason));
            }
            Verdict::Object if !can(Effect::Object) => outcome = outcome.tell_model(reason),
            Verdict::Error if !can(Effect::TellUser) => context.notify_once(reason),
            Verdict::KeepGoing | Verdict::CarryOn if !can(Effect::KeepGoing) => {}
            Verdict::Halt | Verdict::Refuse => outcome = outcome.tell_model(reason),
            _ => outcome.verdict = Some((verdict, reason)),
        }
    }
    outcome.for_model = for_model(context, outcome.for_model.take());
    for notice in trust_notice::merge(context, context.notices.take()) {
        if is_due(context, &notice) {
            outcome = outcome.tell_user(format!("checkrein: {notice}"));
        }
    }
    outcome.for_user = outcome
        .for_user
        .take()
        .filter(|_| context.can(Effect::TellUser));
    let reason = outcome.verdict.as_mut().map(|(_, reason)| reason);
    let messages = [outcome.for_model.as_mut(), outcome.for_user.as_mut()];
    for said in messages.into_iter().flatten().chain(reason) {
        *said = text::shorten(&text::printable(said), text::MODEL_LIMIT);
    }
    outcome
}

/// Text that the host cannot take at this event waits for the next model call.
fn for_model(context: &Context, said: Option<String>) -> Option<String> {
    let deliverable = context.can(Effect::TellModel);
    let delivers = |on: &On| on.moment == Moment::BeforeModel && !on.is_optional;
    if !context.hook.on.iter().any(delivers) {
        return said.filter(|_| deliverable);
    }
    let queue = Record::<Vec<String>>::named(format!("{}-queue", context.hook.name));
    if !deliverable {
        let (said, session) = (said?, context.session().ok()?);
        let _ = session.update(&queue, |waiting: &mut Vec<String>| waiting.push(said));
        return None;
    }
    let mut due = Vec::new();
    if context.at.moments.contains(&Moment::BeforeModel)
        && let Ok(session) = context.session()
        && session.has(&queue)
        && context.halt().is_none()
    {
        due = session.update(&queue, std::mem::take).unwrap_or_default();
    }
    due.extend(said);
    (!due.is_empty()).then(|| due.join("\n\n"))
}

/// Journals a notice once a session, and says whether now is the one time to show it. With no state
/// to remember by, it is shown rather than lost.
fn is_due(context: &Context, notice: &str) -> bool {
    let first_time = |deed: &str| {
        let key = format!("{deed} {notice}");
        context
            .session()
            .and_then(|state| state.first_time(&key))
            .unwrap_or(true)
    };
    if first_time("journal") {
        write_journal(context, &Outcome::silent().record(Deed::Notice, notice));
    }
    context.can(Effect::TellUser) && first_time("show")
}

fn write_journal(context: &Context, outcome: &Outcome) {
    let Some(record) = outcome.summary() else {
        return;
    };
    let event = &context.event;
    let is_notice = record.deed == Deed::Notice;
    let is_judged = matches!(record.deed, Deed::Refused | Deed::Asked | Deed::AllowedOnce);
    // A line that is cut short must still show the file's name.
    let subject = |call: &crate::Call| match call.tool {
        crate::Tool::Shell { .. } => call.summary(),
        _ => {
            let root = format!(" {}", context.project.root().join("").display());
            call.summary().replace(&root, " ")
        }
    };
    let entry = Entry {
        subject: event.call().filter(|_| is_judged).map(subject),
        session: event.session.clone(),
        turn: event.prompt_id.clone(),
        subagent: event.agent.as_ref().map(|agent| agent.id.clone()),
        call: event
            .call()
            .map(|call| call.id.clone())
            .filter(|id| !id.is_empty()),
        event: context.at.name.to_owned(),
        details: record.details,
        ..Entry::new(
            context.hook.name, record.deed, record.reason, &context.project,
        )
    };
    if let Err(error) = journal::append(entry)
        && !is_notice
    {
        context.notify_once(format!("the journal cannot be written: {error:#}"));
    }
}
