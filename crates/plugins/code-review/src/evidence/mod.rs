//! Each task of the plans with its proof: what `checkrein evidence` and the night's report show.

mod basis;
mod doubts;
mod run;
mod scripts;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use checkrein_base::paths::real;
use checkrein_base::{secrets, text};
use checkrein_git::Project;
use checkrein_plans::{LAYOUTS, PlanFile, TrackerSettings};
use chrono::{DateTime, Utc};

pub use self::basis::Basis;
pub use self::doubts::names_a_test_file;
pub(crate) use self::run::run_check;
pub use self::run::{Finished, TaskCheck, run_checks};
use crate::changes::Item;
use crate::files::Files;
use crate::integrity::record::{self, Noted};
use crate::ledger::Ledger;
use crate::proof::{Kind, Proof, State};
use crate::site::Site;

const MOST_FINDINGS: usize = 5;
const NOTHING_CHANGED: &str = "no file changed between the previous tick and this one";
const MADE_EASIER: &str = "the agent changed this task's check without your approval";

/// One plan.
pub struct Section {
    pub plan: PlanFile,
    /// Where its commands run.
    pub directory: PathBuf,
    pub rows: Vec<Row>,
}

/// One task.
pub struct Row {
    /// The plan's own or, in a plain checklist, the task's position. It may be empty.
    pub number: String,
    pub item: Item,
    pub proofs: Rc<[Proof]>,
    /// What the person should know beside the proofs.
    pub notes: Vec<String>,
    /// What test-integrity found in the tests that its check runs.
    pub doubts: Vec<Noted>,
    /// The agent changed what it needs, and nobody approved that.
    is_made_easier: bool,
    /// Many of the tests that its check names were skipped, or expected to fail.
    pub leaves_out_tests: bool,
    /// The script that its check runs, if the agent has removed or changed lines of it.
    pub cut_down: Option<String>,
    /// When a hook saw it being marked as done.
    pub ticked: Option<DateTime<Utc>>,
}

/// The project's plans, or the one that `name` stands for: a path, a file's name or a slug.
pub fn plans(project: &Project, name: Option<&str>) -> Result<Vec<PlanFile>> {
    let mut plans = TrackerSettings::load(project).nearest(project);
    if name.is_none()
        && let Some(problem) = TrackerSettings::problems(project).first()
    {
        let problem = problem.trim_end_matches('.');
        bail!("{problem}. That may hide a plan, so mend it or name the plan with --plan");
    }
    if let Some(path) = name
        .map(|name| project.dir.join(name))
        .filter(|path| path.is_file())
    {
        let path = checkrein_shell::paths::normalize(&path);
        let known = plans
            .into_iter()
            .find(|plan| real(&plan.path) == real(&path));
        return Ok(vec![known.unwrap_or_else(|| PlanFile::named(&path))]);
    }
    if plans.is_empty() && name.is_none() {
        bail!(no_plan(project));
    }
    if let Some(name) = name {
        let all = text::list(plans.iter().map(|plan| text::path(&plan.path)), 10);
        let all = if all.is_empty() {
            all
        } else {
            format!("; the plans are {all}")
        };
        plans.retain(|plan| plan.path.ends_with(name) || plan.slug.as_deref() == Some(name));
        ensure!(
            !plans.is_empty(),
            "no plan is called {name:?}, and no file is{all}"
        );
    }
    Ok(plans)
}

/// What to do about it, which depends on whether a planning tool's files are there.
pub fn no_plan(project: &Project) -> String {
    for layout in LAYOUTS {
        let found = checkrein_plans::pattern(layout.name)
            .map(|glob| checkrein_plans::matching(project.root(), &[glob]));
        if let Some(plan) = found.unwrap_or_default().last() {
            let (plan, tool) = (plan.name(), layout.name);
            return format!(
                "there is no plan in .harness/, but {plan} is one. To read it, run `checkrein evidence --plan {}`. \
                 To have its ticks checked, put {{\"evidence-tracker\": {{\"plans\": [\"{tool}\"]}}}} in .harness/config.json",
                checkrein_tooling::quote(&plan)
            );
        }
    }
    let expected = text::path(&project.harness().join("PLAN.md"));
    format!("there is no plan; write one in {expected}")
}

/// How each task of `plans` stands. It runs none of their commands.
pub fn report(project: &Project, plans: &[PlanFile]) -> Result<Vec<Section>> {
    let mut sites = HashMap::new();
    let mut sections = Vec::new();
    for plan in plans {
        if !sites.contains_key(plan.home()) {
            let site = Site::of(&plan.path, project);
            let ledger = ledger_for(&site, plans)?;
            sites.insert(plan.home(), (site, ledger));
        }
        let (site, ledger) = &sites[plan.home()];
        sections.push(Section {
            rows: rows(site, ledger, plan)?,
            plan: plan.clone(),
            directory: site.directory.clone(),
        });
    }
    Ok(sections)
}

fn ledger_for(site: &Site, plans: &[PlanFile]) -> Result<Ledger> {
    let mut files = Files::look(&site.directory)?;
    files.named_plans = plans.iter().map(|plan| real(&plan.path)).collect();
    Ledger::open(files)
}

fn rows(site: &Site, ledger: &Ledger, plan: &PlanFile) -> Result<Vec<Row>> {
    let items = Item::all(&plan.path, plan.read()?);
    let (numbers, plan_name) = (numbers(&items), plan.name());
    let ticked = items.iter().filter(|item| item.done);
    let ticks = ticked.filter_map(|item| ledger.tick_of(&site.task_subject(&plan_name, item)));
    let ticks: Vec<_> = ticks.collect();
    let mut findings = record::since(&site.directory, Default::default())?;
    findings.extend(doubts::unreviewed(&ticks)?);
    let mut ticks: Vec<_> = ticks.iter().map(|tick| tick.time).collect();
    ticks.sort();
    let made_easier = crate::weakened::standing(&site.directory)?;
    let mut shared = HashMap::<_, Rc<[Proof]>>::new();
    let mut rows = Vec::with_capacity(items.len());
    for (number, item) in numbers.into_iter().zip(items) {
        let subject = site.task_subject(&plan_name, &item);
        // Tasks with one requirement have the same proofs, unless one has had a check of its own.
        let has_own = !ledger.runs_of(&subject).is_empty();
        let key = (
            Rc::as_ptr(&item.requirement),
            has_own.then(|| subject.clone()),
        );
        if !shared.contains_key(&key) {
            let mut proofs = site.proofs(ledger, &item, None)?;
            for proof in &mut proofs {
                proof.what = secrets::mask(&proof.what);
                proof.expected = proof.expected.as_deref().map(secrets::mask);
            }
            shared.insert(key.clone(), proofs.into());
        }
        let proofs = Rc::clone(&shared[&key]);
        let unread = item.requirement.unread.iter();
        let mut notes: Vec<_> = unread
            .map(|note| format!("not checked: {}", secrets::mask(note)))
            .collect();
        let tick = ledger.tick_of(&subject).filter(|_| item.done);
        if tick.is_some_and(|tick| tick.nothing_changed) && is_only_the_suite(&proofs) {
            notes.push(NOTHING_CHANGED.into());
        }
        let is_made_easier = made_easier.iter().any(|task| task.is_about(&item));
        notes.extend(is_made_easier.then(|| MADE_EASIER.into()));
        let cut_down = tick.and_then(|tick| {
            let script = |proof| scripts::cut_down(proof, &ledger.files.timeline, tick.time);
            proofs.iter().find_map(script)
        });
        notes.extend(cut_down.iter().map(|script| {
            format!(
                "the agent removed, changed or skipped lines of {script}, which this check runs"
            )
        }));
        let leaves_out_tests = item.done && proofs.iter().any(doubts::leaves_out_tests);
        notes
            .extend(leaves_out_tests.then(|| "tests that its check names are switched off".into()));
        let mut doubts = Vec::new();
        if let Some(tick) = tick {
            doubts = doubts::of(&proofs, &findings, tick.time, &ticks);
            let found = doubts
                .iter()
                .chain(record::for_tick(&findings, tick.time, &ticks));
            let mut said = HashSet::new();
            // A task that lacks its proof now may have been ticked anew since an undo.
            let is_lacking = Basis::of(&proofs) == Basis::Lacking;
            let found = found.filter(|noted| !(is_lacking && noted.is_undone));
            let found = found.map(|noted| format!("test-integrity: {noted}"));
            let found: Vec<_> = found.filter(|note| said.insert(note.clone())).collect();
            notes.extend(found.iter().take(MOST_FINDINGS).cloned());
            if let Some(more @ 1..) = found.len().checked_sub(MOST_FINDINGS) {
                notes.push(format!("test-integrity: and {more} more"));
            }
        }
        rows.push(Row {
            number,
            item,
            proofs,
            notes,
            doubts,
            is_made_easier,
            leaves_out_tests,
            cut_down,
            ticked: tick.map(|tick| tick.time),
        });
    }
    Ok(rows)
}

fn is_only_the_suite(proofs: &[Proof]) -> bool {
    // A task may name the whole suite as its check, which knows no more of it for that.
    let is_the_suite = |proof: &Proof| proof.counts.is_some() && !names_a_test_file(&proof.what);
    !proofs.is_empty() && proofs.iter().all(is_the_suite)
        || proofs.iter().all(|proof| proof.kind == Kind::Tests)
}

/// A plain checklist is numbered by position.
fn numbers(items: &[Item]) -> Vec<String> {
    if items.iter().all(|item| item.number.is_none()) {
        return (1..=items.len())
            .map(|position| position.to_string())
            .collect();
    }
    items
        .iter()
        .map(|item| item.number.clone().unwrap_or_default())
        .collect()
}

impl Section {
    pub fn total(&self) -> usize {
        self.counted().count()
    }

    pub fn done(&self) -> usize {
        self.counted().filter(|row| row.item.done).count()
    }

    /// How many of the done tasks rest on each basis.
    pub fn tally(&self) -> BTreeMap<Basis, usize> {
        Basis::tally(self.counted().filter_map(Row::basis))
    }

    /// The tasks with no check of their own that were marked as done after `time`.
    pub fn ticked_unchecked(&self, time: DateTime<Utc>) -> impl Iterator<Item = &Row> {
        self.counted()
            .filter(move |row| row.ticked >= Some(time) && is_only_the_suite(&row.proofs))
    }

    /// The ticked tasks and steps that lack proof.
    pub fn unproven(&self) -> impl Iterator<Item = &Row> {
        let lacks = |proof: &Proof| !matches!(proof.state, State::Holds | State::NotRepeatable);
        self.rows
            .iter()
            .filter(move |row| row.item.done && row.proofs.iter().any(lacks))
    }

    /// Those that make up the plan's total.
    pub fn counted(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| row.item.is_counted)
    }
}

impl Row {
    /// `None` for an open task.
    pub fn basis(&self) -> Option<Basis> {
        self.item.done.then(|| match Basis::of(&self.proofs) {
            Basis::Proven | Basis::Earlier
                if !self.doubts.is_empty()
                    || self.is_made_easier
                    || self.leaves_out_tests
                    || self.cut_down.is_some() =>
            {
                Basis::Doubted
            }
            basis => basis,
        })
    }

    /// How one of its proofs stands, in words. That the suite passes does not show that any one task was done.
    pub fn standing(&self, proof: &Proof, show: fn(&str) -> String) -> String {
        if self.basis() == Some(Basis::Doubted) && proof.holds() {
            let counts = proof.counts.map(|counts| format!(" ({counts})"));
            format!("in doubt{}", counts.unwrap_or_default())
        } else if proof.kind != Kind::Tests || !proof.holds() {
            proof.standing(show)
        } else if self.item.done {
            format!("no check of its own; {}", proof.standing(show))
        } else {
            "not done; the suite passes".into()
        }
    }

    pub fn holds(&self) -> bool {
        self.proofs.iter().all(Proof::holds)
    }
}
