//! Everything that a hook may ask about its surroundings.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use checkrein_base::env;
use checkrein_git::Project;
use checkrein_hosts::{Host, HostEvent, transcript};

use crate::halt::{self, Halt};
use crate::settings::{self, Loaded, Settings};
use crate::state::{Folder, Record};
use crate::{Deed, Effect, Event, Fact, Hook, away, order, trust};

pub struct Context {
    pub event: Event,
    pub project: Project,
    /// At [`What::TurnFailed`](crate::What::TurnFailed): how a hook ended the turn. `None` after an API error.
    pub ended_by: Option<Deed>,
    pub(crate) hook: &'static Hook,
    host: &'static dyn Host,
    pub(crate) at: &'static HostEvent,
    pub(crate) loaded: Loaded,
    pub(crate) notices: RefCell<Vec<String>>,
    started: Instant,
    halt: OnceCell<Option<Halt>>,
}

impl Context {
    pub(crate) fn new(
        hook: &'static Hook,
        host: &'static dyn Host,
        at: &'static HostEvent,
        mut event: Event,
        ended_by: Option<Deed>,
    ) -> Self {
        let project = Project::locate(&event.places);
        event.attended = event.attended && matches!(away::find(&project), Ok(None));
        Self {
            project,
            ended_by,
            event,
            hook,
            host,
            at,
            loaded: Loaded::default(),
            notices: RefCell::default(),
            started: Instant::now(),
            halt: OnceCell::new(),
        }
    }

    /// The hook that is running.
    pub fn hook(&self) -> &'static Hook {
        self.hook
    }

    /// Whether the host would act on `effect` now. Ask before consuming anything.
    pub fn can(&self, effect: Effect) -> bool {
        self.at.honours(effect)
            && self.ended_by.is_none()
            && match effect {
                Effect::Ask => self.event.attended && self.halt().is_none(),
                Effect::KeepGoing => self.halt().is_none(),
                Effect::Quit => {
                    !self.is_rehearsal() && crate::quit::process(self.host, &self.event).is_some()
                }
                _ => true,
            }
    }

    /// The same at any of the host's events.
    pub fn host_honours(&self, effect: Effect) -> bool {
        let mut events = self.host.contract().events.iter();
        events.any(|event| event.honours(effect))
    }

    pub fn host_reports(&self, fact: Fact) -> bool {
        self.host.facts().contains(&fact)
    }

    pub fn host_shows_changes_to(&self, file: &Path) -> bool {
        self.host.shows_changes_to(file)
    }

    pub fn halt(&self) -> Option<&Halt> {
        self.halt.get_or_init(|| halt::find(&self.project)).as_ref()
    }

    /// The settings of the type that the declaration names, less any mistakes, and less what the
    /// project may not set.
    pub fn settings<T: Settings>(&self) -> Result<T> {
        self.loaded.parse()
    }

    /// The same before it is parsed, with each value's source.
    pub fn loaded_settings(&self) -> &Loaded {
        &self.loaded
    }

    /// Another hook's settings, or `None` when that hook is switched off.
    pub fn settings_of<T: Settings>(&self, other: &Hook) -> Result<Option<T>> {
        let loaded = settings::load(other, &self.project);
        (loaded.enabled != Some(false))
            .then(|| loaded.parse())
            .transpose()
    }

    /// Whether no agent is there, and the hook is only being tried. It then consumes, saves and
    /// removes nothing.
    pub fn is_rehearsal(&self) -> bool {
        env::CHECKREIN_REHEARSAL.get().is_some()
    }

    /// Whether the settings say `"enabled": true`.
    pub fn opted_in(&self) -> bool {
        self.loaded.enabled == Some(true)
    }

    /// Whether a project's `file` may run commands or loosen a hook. If not, the person is told why.
    pub fn has_consent(&self, file: &Path) -> bool {
        let consent = trust::has_consent(file);
        if !consent {
            self.notify_once(trust::remedy(file));
        }
        consent
    }

    /// Tells the person `text` once a session, at the first event where the host can show it.
    pub fn notify_once(&self, text: impl Into<String>) {
        self.notices.borrow_mut().push(text.into());
    }

    /// State that all hooks of this session share, subagents included.
    pub fn session(&self) -> Result<Folder> {
        Folder::session(&self.event.session)
    }

    /// A record of the session that each of its agents has for itself.
    pub fn agents_record<T>(&self, kind: &str) -> Record<T> {
        let agent = self.event.agent.as_ref().map_or("", |agent| &agent.id);
        Record::named(format!("{kind}-{}", checkrein_base::text::digest(agent)))
    }

    /// Makes hooks that are declared [`after`](Hook::after) this one wait for it whenever a turn of
    /// this session ends. Call it earlier in the turn, and only when there will be work to do.
    pub fn expect_at_turn_end(&self) -> Result<()> {
        order::enlist(&self.session()?, self.hook)
    }

    /// When this turn began, by the host's own record. It is for a hook that missed the prompt.
    pub fn turn_started(&self) -> Option<SystemTime> {
        let event = &self.event;
        transcript::prompt_time(event.transcript.as_ref()?, event.prompt_id.as_ref()?)
    }

    /// How long ago this hook started.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// How long until the host gives up on this hook.
    pub fn time_left(&self) -> Duration {
        Duration::from_secs(self.hook.timeout_seconds).saturating_sub(self.started.elapsed())
    }
}
