//! What each event does to a timeline.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use checkrein_base::paths::real;
use checkrein_git::Checkout;
use checkrein_runtime::hosts::transcript;
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Event, Status, TaskKind, ToolResult, What};
use checkrein_timeline::{By, Call, Ending, OpenCall, Reach, Session, Store, Timeline};

use crate::at_work::{give_up_stopped_jobs, stop_abandoned_calls};
use crate::calls::{self, Described};
use crate::roots::{self, Roots};
use crate::{jobs, person};

const EVERY_CALL: Record<bool> = Record::new("timeline-hears-calls");
const LONGEST_PROMPT: usize = 200;
/// At the end of a turn, hooks wait for the formatter and the tests.
const LONGEST_TURN_END: Duration = Duration::from_secs(6 * 60 * 60);

/// Records the event in the timeline of the agent's directory, and returns that timeline. `None` in
/// a rehearsal, and when the host names no directory.
pub fn observe(context: &Context) -> Result<Option<Timeline>> {
    Observer::new(context).run()
}

/// The same for a hook with no use for the timeline, so a call that changes nothing costs nothing.
pub fn observe_changes(context: &Context) -> Result<Option<Timeline>> {
    let observer = Observer::new(context);
    if context.event.call().is_some() && observer.described.is_none() {
        return Ok(None);
    }
    observer.run()
}

/// Whether the `timeline` hook is at work in this session. Without it, most of the agent's changes
/// are recorded as made outside.
pub fn hears_every_call(session: &str) -> bool {
    Folder::session(session).is_ok_and(|session| session.has(&EVERY_CALL))
}

struct Observer<'a> {
    context: &'a Context,
    event: &'a Event,
    heard: SystemTime,
    described: Option<Described>,
}

impl<'a> Observer<'a> {
    fn new(context: &'a Context) -> Self {
        let event = &context.event;
        Self {
            context,
            event,
            heard: SystemTime::now(),
            described: event
                .call()
                .and_then(|call| calls::describe(event, call, &context.project)),
        }
    }

    fn run(mut self) -> Result<Option<Timeline>> {
        if self.context.is_rehearsal() || !self.context.project.dir.is_absolute() {
            return Ok(None);
        }
        let is_start = matches!(self.event.what, What::SessionStart(_) | What::Prompt { .. });
        // Before the look, since the first one may still be going on when the first prompt comes.
        if is_start
            && self.context.hook().name == crate::TIMELINE.name
            && !hears_every_call(&self.event.session)
        {
            self.context.session()?.write(&EVERY_CALL, &true)?;
        }
        let store = crate::store(&self.context.project)?;
        let Roots { own, others } = roots::of_session(self.context)?;
        let mut is_ended_elsewhere = false;
        if let What::BeforeTool(_) = self.event.what {
            self.begin_in_main_checkout(&store, &own)?;
            self.begin_where_the_host_is(&store, &own, &others)?;
        } else {
            let main = self.main_checkout(&own);
            for root in others.iter().filter(|root| store.has(root)) {
                let had_the_call = self
                    .within(&store, root, |timeline| self.record_elsewhere(timeline))?
                    .1;
                is_ended_elsewhere |= had_the_call && main.as_ref() != Some(root);
            }
        }
        if is_ended_elsewhere {
            self.described = None;
        }
        let (timeline, ()) = self.within(&store, &own, |timeline| {
            self.once(timeline, || self.record(timeline))
        })?;
        Ok(Some(timeline))
    }

    fn within<T>(
        &self,
        store: &Store,
        root: &Path,
        work: impl FnOnce(&Timeline) -> Result<T>,
    ) -> Result<(Timeline, T)> {
        let explain = |error| store.explain(root, error);
        let timeline = store.open(root).map_err(explain)?;
        let result = timeline.atomically(|| work(&timeline)).map_err(explain)?;
        let is_quiet_moment = matches!(
            self.event.what,
            What::TurnEnd { .. } | What::SessionStart(_)
        );
        if let Err(error) = crate::start_upkeep(&timeline, is_quiet_moment) {
            self.context.notify_once(format!(
                "large files may have no copy in the timeline: {error:#}"
            ));
        }
        Ok((timeline, result))
    }

    fn once(&self, timeline: &Timeline, record: impl FnOnce() -> Result<()>) -> Result<()> {
        let event = self.event;
        let call = event.call().map(|call| &call.id);
        let agent = event.agent.as_ref().map(|agent| &agent.id);
        let turn = format!("{} turn ", event.session);
        let prefix = call.map_or_else(
            || turn.clone(),
            |call| format!("{} call {call} ", event.session),
        );
        let name = format!("{prefix}{:?} {agent:?}", event.moment());
        let spread = call.map_or(LONGEST_TURN_END, |_| Duration::ZERO);
        timeline.once(&name, self.context.hook().name, spread, || {
            // The host waits for these, so the hooks of the last prompt or stop have all been.
            if matches!(
                event.what,
                What::Prompt { .. } | What::BeforeTool(_) | What::TurnEnd { .. }
            ) {
                timeline.close_events(&turn, &name)?;
            }
            record()
        })
    }

    fn record(&self, timeline: &Timeline) -> Result<()> {
        match (&self.event.what, &self.described) {
            (What::SessionStart(_), _) => {
                stop_abandoned_calls(timeline)?;
                timeline.look().map(drop)
            }
            (
                What::Prompt {
                    text, from_person, ..
                },
                _,
            ) => {
                let has_looked = self.close_calls(timeline)?;
                if *from_person && !has_looked {
                    timeline.look()?;
                }
                self.begin_turn(timeline, text, *from_person)
            }
            (What::BeforeTool(_), Some(Described { call, named })) => {
                stop_abandoned_calls(timeline)?;
                self.end_unreported_calls(timeline)?;
                self.carry_on(timeline)?;
                give_up_stopped_jobs(timeline, call)?;
                begin(timeline, call.clone(), named)
            }
            (What::AfterTool(_, result), Some(Described { call, named })) => {
                if !self.end_call(timeline, result)? {
                    self.carry_on(timeline)?;
                    timeline.begin_call_late(call.clone(), named)?;
                    let ending = calls::ending(self.event, result, self.heard, false);
                    end(timeline, call, ending)?;
                }
                Ok(())
            }
            (What::TurnEnd { .. } | What::TurnFailed { .. } | What::SubagentEnd { .. }, _) => {
                if !self.close_calls(timeline)? {
                    timeline.look()?;
                }
                self.note_rest(timeline)
            }
            _ => self.record_elsewhere(timeline).map(drop),
        }
    }

    /// For a project that the session has worked in, but is not in now. It is looked at only if a
    /// call is open there. Returns whether this event's call was.
    fn record_elsewhere(&self, timeline: &Timeline) -> Result<bool> {
        match &self.event.what {
            What::AfterTool(_, result) => return self.end_call(timeline, result),
            What::Prompt {
                text, from_person, ..
            } => self.once(timeline, || {
                self.close_calls(timeline)?;
                if *from_person && timeline.root().exists() {
                    timeline.begin_turn(&self.event.session, Some(&first_words(text)))?;
                }
                // It is at work here again only once it makes a call here.
                timeline.note_session(&self.session(false))
            })?,
            What::BatchEnd { calls, .. } => {
                self.close_calls(timeline)?;
                for call in calls {
                    timeline.add_to_call(&self.event.session, call)?;
                }
            }
            What::TurnEnd { .. }
            | What::TurnFailed { .. }
            | What::SubagentEnd { .. }
            | What::SessionEnd { .. } => {
                self.close_calls(timeline)?;
                self.note_rest(timeline)?;
            }
            _ => {}
        }
        Ok(false)
    }

    /// Returns whether the call was open.
    fn end_call(&self, timeline: &Timeline, result: &ToolResult) -> Result<bool> {
        let (session, Some(call)) = (&self.event.session, self.event.call()) else {
            return Ok(false);
        };
        let Some(open) = timeline.open_call(session, &call.id)? else {
            return Ok(false);
        };
        // Another hook has brought the same report.
        let goes_on = result.status == Status::Running || open.call.aims.leaves_jobs;
        if !(open.is_background && goes_on) {
            let mut ending = calls::ending(self.event, result, self.heard, true);
            ending.is_background = ending.is_background || jobs::watch(timeline, &open)?;
            end(timeline, &open.call, ending)?;
        }
        Ok(true)
    }

    /// Ends the session's calls that this event shows to be over. Returns whether that took a look
    /// at the whole project.
    fn close_calls(&self, timeline: &Timeline) -> Result<bool> {
        stop_abandoned_calls(timeline)?;
        self.end_unreported_calls(timeline)?;
        let (session, what) = (&self.event.session, &self.event.what);
        let agent = self.event.agent.as_ref().map(|agent| &agent.id);
        let is_over = |open: &OpenCall| match what {
            What::Prompt { finished_call, .. } if open.is_background => {
                finished_call.as_ref() == Some(&open.call.id)
            }
            _ if open.is_background => false,
            // A skill's inline command is in no batch, and its end is never reported.
            What::BatchEnd { calls, .. } => {
                calls.contains(&open.call.id)
                    || open.is_superseded && open.call.subagent.as_ref() == agent
            }
            What::SessionEnd { .. } => true,
            // A note from a background task or from another agent may come at any time.
            What::Prompt {
                from_person: false, ..
            } => false,
            _ => open.call.subagent.as_ref() == agent,
        };
        let mut has_looked = false;
        for open in timeline
            .open_calls()?
            .iter()
            .filter(|open| open.call.session == *session)
        {
            if is_over(open) && !open.is_settled {
                let ending = Ending {
                    is_unreported: !open.is_background,
                    ..Ending::default()
                };
                end(timeline, &open.call, ending)?;
                has_looked |= open.call.reach != Reach::NamedPaths;
            }
            let is_last_chance = matches!(what, What::SessionEnd { .. });
            if open.is_background && is_last_chance && !open.call.aims.leaves_jobs {
                timeline.drop_call(open)?;
            }
        }
        timeline.drop_settled_calls()?;
        Ok(has_looked)
    }

    /// Ends those whose end is only in the transcript.
    fn end_unreported_calls(&self, timeline: &Timeline) -> Result<()> {
        let (session, Some(file)) = (&self.event.session, &self.event.transcript) else {
            return Ok(());
        };
        let agent = self.event.agent.as_ref().map(|agent| &agent.id);
        let mut calls = timeline.open_calls()?;
        calls.retain(|open| open.call.session == *session);
        for open in &calls {
            if open.is_running()
                && open.call.subagent.as_ref() == agent
                && let Some(time) = transcript::answered_at(file, &open.call.id, open.announced)
            {
                timeline.stop_call(open, time)?;
            }
        }
        for open in &calls {
            if open.is_background && transcript::is_over_in_background(file, &open.call.id) {
                end(timeline, &open.call, Ending::default())?;
            }
        }
        Ok(())
    }

    fn begin_turn(&self, timeline: &Timeline, prompt: &str, from_person: bool) -> Result<()> {
        if from_person {
            timeline.begin_turn(&self.event.session, Some(&first_words(prompt)))?;
            person::find_writers(self.event, timeline.root());
        }
        timeline.note_session(&self.session(true))
    }

    /// Notes that the agent is at work, and starts the turn if its prompt was missed, as on a full disk.
    fn carry_on(&self, timeline: &Timeline) -> Result<()> {
        let session = self.session(true);
        let earlier = timeline
            .session(&session.id)?
            .and_then(|earlier| earlier.prompt);
        if earlier.is_some() && session.prompt.is_some() && earlier != session.prompt {
            timeline.begin_turn(&session.id, None)?;
        }
        timeline.note_session(&session)
    }

    fn note_rest(&self, timeline: &Timeline) -> Result<()> {
        match &self.event.what {
            What::TurnEnd { background, .. } => {
                let has_subagents = background
                    .iter()
                    .any(|task| task.kind == TaskKind::Subagent);
                timeline.note_session(&self.session(has_subagents))
            }
            What::TurnFailed { .. } | What::SessionEnd { .. } if self.event.agent.is_none() => {
                timeline.note_session(&self.session(false))
            }
            _ => Ok(()),
        }
    }

    fn session(&self, working: bool) -> Session {
        let event = self.event;
        Session {
            id: event.session.clone(),
            process: event.host_process,
            transcript: event.transcript.clone(),
            prompt: event.prompt_id.clone().filter(|_| event.agent.is_none()),
            working,
        }
    }

    /// The checkout that a subagent with a worktree of its own is meant to keep out of.
    fn main_checkout(&self, own: &Path) -> Option<PathBuf> {
        self.event.agent.as_ref()?;
        let main = Checkout::discover(own)?.main_root()?.to_owned();
        let mut named = self.event.places.iter().map(|place| real(place));
        named
            .any(|place| place.starts_with(&main) && !place.starts_with(own))
            .then_some(main)
    }

    /// Has the main checkout watched during such a subagent's call. The person may well be working
    /// there, so a change counts as the agent's only if the call names a path there.
    fn begin_in_main_checkout(&mut self, store: &Store, own: &Path) -> Result<()> {
        let Some(main) = self.main_checkout(own) else {
            return Ok(());
        };
        let Some(Described { call, named }) = &mut self.described else {
            return Ok(());
        };
        let is_in_main =
            |path: &mut PathBuf| path.starts_with(&main) && !real(path).starts_with(own);
        let in_main: Vec<_> = named.extract_if(.., is_in_main).collect();
        let mut call = call.clone();
        call.beyond.clear();
        if in_main.is_empty() {
            if call.reach == Reach::NamedPaths {
                return Ok(());
            }
            (call.by, call.reach) = (By::Outside, Reach::FromElsewhere);
        }
        roots::remember(self.context, &main)?;
        let begin =
            |timeline: &Timeline| self.once(timeline, || timeline.begin_call(call, &in_main));
        self.within(store, &main, begin).map(drop)
    }

    /// A call may run in any directory, and name paths in the project that the host was started in.
    /// What it changes there belongs to that project's turn.
    fn begin_where_the_host_is(
        &mut self,
        store: &Store,
        own: &Path,
        others: &[PathBuf],
    ) -> Result<()> {
        let places = &self.event.places;
        let is_named = |root: &&PathBuf| {
            !own.starts_with(root) && places.iter().any(|place| real(place).starts_with(root))
        };
        let (Some(root), Some(Described { call, named })) =
            (others.iter().find(is_named), &mut self.described)
        else {
            return Ok(());
        };
        let there: Vec<_> = named
            .extract_if(.., |path| path.starts_with(root))
            .collect();
        if there.is_empty() {
            return Ok(());
        }
        let mut call = call.clone();
        call.beyond.clear();
        let begin = |timeline: &Timeline| self.once(timeline, || timeline.begin_call(call, &there));
        self.within(store, root, begin).map(drop)
    }
}

pub(crate) fn begin(timeline: &Timeline, mut call: Call, named: &[PathBuf]) -> Result<()> {
    if call.reach == Reach::Project {
        call.writers = person::written_so_far(&call.session);
    }
    timeline.begin_call(call, named)
}

pub(crate) fn end(timeline: &Timeline, call: &Call, ending: Ending) -> Result<()> {
    timeline.end_call_asking(&call.session, &call.id, ending, |call, start| {
        person::signs(timeline, call, start)
    })
}

fn first_words(prompt: &str) -> String {
    let line = prompt.trim().lines().next().unwrap_or_default();
    calls::storable(line).chars().take(LONGEST_PROMPT).collect()
}
