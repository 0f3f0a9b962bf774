//! Follows the plans through a session, to catch changes that no edit tool announced. The timeline
//! says who made each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use checkrein_base::files::Lock;
use checkrein_base::paths::real;
use checkrein_base::{os, text};
use checkrein_git::Checkout;
use checkrein_plans::{Plan, PlanFile};
use checkrein_runtime::state::{Folder, Record};
use checkrein_runtime::{Context, Result, Tool, What};
use checkrein_timeline::{By, Entry, OpenCall, Point, Query, Step, Timeline};
use serde::{Deserialize, Serialize};

use super::debts::Debts;
use super::judge::Judge;
use crate::changes::{self, Item};
use crate::shell_line::Line;
use crate::site::Site;

pub const RECORD: Record<Known> = Record::new("evidence-watch");
/// How far back a session's first look at a timeline goes.
const FIRST_STEPS: usize = 50;
const MOST_JUDGED: usize = 16;

#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Known {
    plans: BTreeSet<PathBuf>,
    /// A digest of the plans as they were when the timeline was last read.
    digest: String,
    /// How far each timeline has been read.
    seen: BTreeMap<PathBuf, Point>,
    pub debts: Debts,
    /// The edits that were let through: the call, and a digest of the text that it would leave.
    judged: Vec<(String, String)>,
    /// The states of the plans on which this prompt's turn was held.
    holds: Vec<String>,
    /// The plans that the agent has changed, or tried to.
    pub worked_on: BTreeSet<PathBuf>,
    /// What the person was last told of them.
    pub told: String,
}

/// What a plan's tasks are read from.
#[derive(Default, Clone, PartialEq)]
pub struct Source {
    pub text: Option<String>,
    /// See [`PlanFile::summary`].
    pub has_summary: bool,
}

pub type Sources = BTreeMap<PathBuf, Source>;

pub struct Watch {
    session: Folder,
    pub known: Known,
    as_read: Known,
    pub sources: Sources,
    _lock: Lock,
}

/// The tasks of the plans whose text `is_wanted`.
pub fn items_if(sources: &Sources, is_wanted: impl Fn(&str) -> bool) -> Vec<Item> {
    let mut items = Vec::new();
    for (path, source) in sources {
        if let Some(text) = source.text.as_ref().filter(|text| is_wanted(text)) {
            items.extend(Item::all(
                path,
                Plan::parse(text).finished_if(source.has_summary),
            ));
        }
    }
    items
}

pub fn items(sources: &Sources) -> Vec<Item> {
    items_if(sources, |_| true)
}

impl Watch {
    pub fn open(context: &Context, plans: Vec<PlanFile>) -> Result<Self> {
        let session = context.session()?;
        let _lock = session.lock_within(RECORD.name(), Duration::from_secs(60))?;
        let known = session.read(&RECORD)?;
        let mut sources = Sources::new();
        let paths = plans
            .into_iter()
            .map(|plan| plan.path)
            .chain(known.plans.iter().cloned());
        for plan in BTreeSet::from_iter(paths)
            .iter()
            .map(|path| PlanFile::named(path))
        {
            let text = match plan.text() {
                Err(error) if plan.path.exists() => {
                    context.notify_once(format!("evidence-tracker skips a plan: {error:#}"));
                    continue;
                }
                text => text.ok(),
            };
            let has_summary = plan.has_summary();
            sources.insert(plan.path, Source { text, has_summary });
        }
        Ok(Self {
            as_read: known.clone(),
            session,
            known,
            sources,
            _lock,
        })
    }

    pub fn save(mut self) -> Result<()> {
        self.sources.retain(|_, source| source.text.is_some());
        self.known.plans = self.sources.into_keys().collect();
        if self.known == self.as_read {
            return Ok(());
        }
        self.session.write(&RECORD, &self.known)
    }

    /// Whether the plans differ from when the timeline was last read.
    pub fn has_changed(&self) -> bool {
        self.digest() != self.known.digest
    }

    fn digest(&self) -> String {
        let present = self.sources.iter().filter_map(|(path, source)| {
            Some((
                path,
                text::digest(source.text.as_ref()?),
                source.has_summary,
            ))
        });
        text::digest(format!("{:?}", present.collect::<Vec<_>>()))
    }

    /// Reads what the timeline has seen since last time. Returns whether the agent has changed a plan unasked.
    pub fn catch_up(&mut self, context: &Context, timeline: &Timeline) -> Result<bool> {
        self.known.digest = self.digest();
        let now = timeline.now()?;
        let since = self.known.seen.insert(timeline.root().to_owned(), now);
        let query = match since {
            Some(since) if since == now => return Ok(false),
            Some(since) if since < now => Query {
                since: Some(since),
                until: Some(now),
                ..Query::default()
            },
            _ => Query {
                session: Some(context.event.session.clone()),
                last: Some(FIRST_STEPS),
                ..Query::default()
            },
        };
        let mut files = BTreeMap::new();
        for path in self.sources.keys() {
            files.insert(real(path), (path.clone(), false));
            files.extend(
                PlanFile::named(path)
                    .summary()
                    .map(|summary| (real(&summary), (path.clone(), true))),
            );
        }
        let mut agent_changed = false;
        for step in timeline.steps(&query)? {
            let (mut before, mut after) = (Sources::new(), Sources::new());
            for change in &step.files {
                let Some((plan, is_summary)) = files.get(&change.path) else {
                    continue;
                };
                for (sources, entry) in [(&mut before, change.before), (&mut after, change.after)] {
                    let source = sources
                        .entry(plan.clone())
                        .or_insert_with(|| self.sources[plan].clone());
                    if *is_summary {
                        source.has_summary = entry.is_some();
                    } else {
                        source.text = read(timeline, entry);
                    }
                }
            }
            if before != after {
                agent_changed |= self.take_in(context, timeline, &step, &before, &after)?;
            }
        }
        Ok(agent_changed)
    }

    /// A plan that the agent wrote before the timeline began is compared with its commit.
    pub fn take_in_new_plans(
        &mut self,
        context: &Context,
        timeline: &Timeline,
        line: &Line,
    ) -> Result<bool> {
        let (mut before, mut after) = (Sources::new(), Sources::new());
        for (path, source) in &self.sources {
            let history = Query {
                path: Some(real(path)),
                last: Some(1),
                ..Query::default()
            };
            let is_new = !self.known.plans.contains(path) && line.names(path) && !line.only_reads();
            if is_new && !line.moves_history() && timeline.steps(&history)?.is_empty() {
                let text = committed_text(path).filter(|_| !line.commits());
                before.insert(
                    path.clone(),
                    Source {
                        text,
                        ..source.clone()
                    },
                );
                after.insert(path.clone(), source.clone());
            }
        }
        self.known.worked_on.extend(after.keys().cloned());
        self.known
            .debts
            .take_in_unasked(context, &items(&before), &after);
        Ok(before != after)
    }

    /// Returns whether the step is the agent's own, and nobody has judged it.
    fn take_in(
        &mut self,
        context: &Context,
        timeline: &Timeline,
        step: &Step,
        before: &Sources,
        after: &Sources,
    ) -> Result<bool> {
        let session = &context.event.session;
        // The timeline credits a command in the background only once that has ended.
        let is_still_at_it = |open: &OpenCall| {
            let line = Line::started_in(&open.call.text, &context.project.dir);
            open.is_background
                && open.call.session == *session
                && after.keys().any(|plan| line.names(plan))
        };
        let unannounced = unannounced_call(context, step, after);
        let is_agents = match step.by {
            _ if unannounced.is_some() => true,
            By::Agent => step.session.as_ref() == Some(session),
            By::Outside => timeline.open_calls()?.iter().any(is_still_at_it),
            By::Undo => false,
        };
        if is_agents {
            let call = unannounced.or(step.call.as_deref()).unwrap_or_default();
            let line = Line::started_in(call, &context.project.dir);
            let is_unnamed = !call.is_empty() && !after.keys().any(|plan| line.names(plan));
            if is_unnamed && line.moves_history() {
                name_arrivals(context, call, before, after)?;
            } else if !(is_unnamed && only_checks(context, &line, before)) {
                self.known.worked_on.extend(after.keys().cloned());
                if !self.was_judged(context, step, after) {
                    self.known
                        .debts
                        .take_in_unasked(context, &items(before), after);
                    return Ok(true);
                }
            }
        }
        if self.known.debts.is_owed() {
            self.known.debts.forgive_changed(&items(before), after);
        }
        Ok(false)
    }

    fn was_judged(&self, context: &Context, step: &Step, after: &Sources) -> bool {
        let has_just_edited = matches!(&context.event.what, What::AfterTool(call, _) if matches!(call.tool, Tool::Files(_)));
        after.values().all(|source| {
            let mut judged = self.known.judged.iter();
            judged.any(|(call, digest)| {
                *digest == source.digest()
                    && (has_just_edited || step.call_id.as_ref() == Some(call))
            })
        })
    }

    pub fn expect_edit(&mut self, call: &str, after: &Sources) {
        let edits = after
            .values()
            .map(|source| (call.to_owned(), source.digest()));
        self.known.judged.splice(..0, edits);
        self.known.judged.truncate(MOST_JUDGED);
    }

    /// Whether the turn may be held again: `most` times, and never twice over the same plans.
    pub fn hold(&mut self, most: usize) -> bool {
        let state = self.digest();
        let holds = &mut self.known.holds;
        let may = holds.len() < most && !holds.contains(&state);
        holds.extend(may.then_some(state));
        may
    }

    pub fn begin_prompt(&mut self) {
        (self.known.holds, self.known.told) = Default::default();
    }
}

impl Source {
    /// Hosts differ in the line ends and the marks that they write.
    fn digest(&self) -> String {
        let text = self
            .text
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches('\u{feff}');
        let words: Vec<_> = text.split_whitespace().collect();
        text::digest(format!("{} {}", self.has_summary, words.join(" ")))
    }
}

/// The command that has just ended, if one of `plans` was written while it ran. Where no hook
/// announces calls, a look in the middle of one takes its changes for someone else's.
fn unannounced_call<'a>(context: &'a Context, step: &Step, plans: &Sources) -> Option<&'a str> {
    // Any other look knew of the call, and so had a reason to say that someone else made the change.
    let is_from_midway = SystemTime::from(step.time) < SystemTime::now() - context.elapsed();
    if step.by != By::Outside
        || !is_from_midway
        || checkrein_observer::hears_every_call(&context.event.session)
    {
        return None;
    }
    let What::AfterTool(call, result) = &context.event.what else {
        return None;
    };
    let Tool::Shell { command, .. } = &call.tool else {
        return None;
    };
    let window = result.duration? + context.elapsed();
    let mut ages = plans.keys().filter_map(|plan| os::since_changed(plan));
    ages.any(|age| age <= window).then_some(command)
}

/// A test run is long enough for the person to save the plan meanwhile, and writes to none itself.
fn only_checks(context: &Context, line: &Line, plans: &Sources) -> bool {
    let items = items(plans);
    let mut sites = plans.keys().map(|plan| Site::of(plan, &context.project));
    sites.any(|site| line.only_checks(&site.wanted(items.iter(), line)))
}

/// Ticks that git brought in are someone else's, so they stand. The person hears which lack evidence.
fn name_arrivals(context: &Context, call: &str, before: &Sources, after: &Sources) -> Result<()> {
    let (before, after) = (items(before), items(after));
    let (mut judge, mut unproven) = (Judge::new(context), Vec::new());
    for change in changes::compare(&before, &after)
        .iter()
        .filter(|change| change.ticked)
    {
        if judge.lacks(change.item())?.is_some() {
            unproven.push(change.item().name());
        }
    }
    if !unproven.is_empty() {
        context.notify_once(format!(
            "`{:.100}` brought in ticks that have no evidence here: {}",
            text::one_line(call),
            text::list(unproven, 5)
        ));
    }
    Ok(())
}

fn read(timeline: &Timeline, entry: Option<Entry>) -> Option<String> {
    Some(text::decode(&timeline.read(&entry?).ok()?).into_owned())
}

fn committed_text(plan: &Path) -> Option<String> {
    let checkout = Checkout::of_project(plan)?;
    let inside = checkrein_shell::paths::to_word(plan.strip_prefix(&checkout.root).ok()?);
    let blob = checkout
        .git(["cat-file", "blob", &format!("HEAD:{inside}")])
        .bytes()
        .ok()?;
    Some(text::decode(&blob).into_owned())
}
