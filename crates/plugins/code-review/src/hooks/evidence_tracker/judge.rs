//! Decides on changes to a plan, and words the answer.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::rc::Rc;

use checkrein_base::{secrets, text};
use checkrein_plans::PlanFile;
use checkrein_runtime::{Context, Deed, Effect, Outcome, Result};
use checkrein_tooling::quote;

use crate::changes::{Change, Item};
use crate::ledger::Ledger;
use crate::proof::{Kind, Proof, State};
use crate::site::Site;

const MOST_SHOWN: usize = 10;
const UNPROVEN: &str =
    "The plan was not changed: a task is ticked only once there is evidence for it.";
const ASKS_LESS: &str = "This edit asks less of the agent than the plan did.";
pub const NOBODY_TO_ASK: &str = "The plan was not changed: only the user can ask less of an open task, and they are \
    not here to approve it. Meet the requirement as it stands, or tell them why you cannot.";
const HOW_RUNS_COUNT: &str = "Run a command whole and in the foreground, after your last change to the files. \
    If its exit status is hidden (`| tail`, `|| true`), only a test runner's own summary counts.";

pub struct Judge<'a> {
    context: &'a Context,
    sites: HashMap<Rc<Path>, (Site, Ledger)>,
    /// Whether anything that was asked for is a command.
    asked_for_a_run: bool,
}

impl<'a> Judge<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self {
            context,
            sites: HashMap::new(),
            asked_for_a_run: false,
        }
    }

    /// The answer to an edit that has yet to be made.
    pub fn edit(mut self, changes: &[Change]) -> Result<Outcome> {
        let (mut unproven, mut weakened, mut proven) = (Vec::new(), Vec::new(), Vec::new());
        for change in changes {
            let item = change.item();
            if change.ticked {
                match self.tick_lacks(change)? {
                    Some(lack) => unproven.push(lack),
                    None => proven.push(item),
                }
            }
            if let Some(how) = &change.weakened {
                let and_ticked = if change.ticked {
                    ", and would be ticked"
                } else {
                    ""
                };
                weakened.push(format!("{} {how}{and_ticked}.", label(item)));
            }
        }
        if !unproven.is_empty() {
            return Ok(Outcome::refuse(self.message(UNPROVEN, unproven)));
        }
        if !weakened.is_empty() {
            let lead = if self.context.can(Effect::Ask) {
                ASKS_LESS
            } else {
                NOBODY_TO_ASK
            };
            return Ok(Outcome::ask(self.message(lead, weakened)));
        }
        self.accept(&proven)?;
        Ok(if proven.is_empty() {
            Outcome::silent()
        } else {
            Outcome::silent().record(
                Deed::Accepted,
                text::list(proven.iter().map(|item| item.name()), MOST_SHOWN),
            )
        })
    }

    /// Records ticks that [`Self::lacks`] found nothing wrong with.
    pub fn accept(&self, items: &[&Item]) -> Result<()> {
        for (plan, (site, ledger)) in &self.sites {
            let name = PlanFile::named(plan).name();
            let own = items.iter().filter(|item| item.plan == *plan);
            let subjects: Vec<_> = own.map(|item| site.task_subject(&name, item)).collect();
            if !subjects.is_empty() && !self.context.is_rehearsal() {
                ledger.record_ticks(&self.context.event.session, subjects)?;
            }
        }
        for item in items
            .iter()
            .filter(|item| !item.requirement.unread.is_empty())
            .take(MOST_SHOWN)
        {
            let unread = secrets::mask(&text::one_line(&item.requirement.unread.join("; ")));
            self.context.notify_once(format!(
                "{} is ticked, but this was not checked: {unread}",
                label(item)
            ));
        }
        Ok(())
    }

    /// What is wrong with a change that has been made already, if anything is.
    pub fn fault(&mut self, change: &Change) -> Result<Option<String>> {
        let Some(how) = &change.weakened else {
            return self.lacks(change.item());
        };
        let name = label(change.item());
        Ok(Some(format!(
            "{name} {how}, which the user has not approved. Put it back as it was."
        )))
    }

    pub fn message(&self, lead: &str, mut parts: Vec<String>) -> String {
        let more = parts.len().saturating_sub(MOST_SHOWN);
        parts.truncate(MOST_SHOWN);
        parts.extend(
            (more > 0).then(|| format!("The same goes for {}.", text::count(more, "more task"))),
        );
        parts.extend(self.asked_for_a_run.then(|| HOW_RUNS_COUNT.to_owned()));
        format!("{lead}\n\n{}", parts.join("\n\n"))
    }

    /// Where the edit also weakens the task, what is asked for is the requirement that the person knows.
    fn tick_lacks(&mut self, change: &Change) -> Result<Option<String>> {
        let lack = self.lacks(change.item())?;
        match change.old {
            Some(old) if lack.is_some() && change.weakened.is_some() => {
                Ok(self.lacks(old)?.or(lack))
            }
            _ => Ok(lack),
        }
    }

    /// The task, and each thing to do for it, unless its evidence holds.
    pub fn lacks(&mut self, item: &Item) -> Result<Option<String>> {
        let context = self.context;
        let (site, ledger) = match self.sites.entry(item.plan.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let site = Site::of(&item.plan, &context.project);
                let ledger = site.ledger()?;
                new.insert((site, ledger))
            }
        };
        let mut proofs = site.proofs(ledger, item, Some(&context.event.session))?;
        if proofs.iter().any(|proof| proof.tree.is_some()) && ledger.files.is_partial()? {
            let root = text::path(&ledger.files.tree.root);
            context.notify_once(format!(
                "{root} has too many files to watch, so stale evidence may pass"
            ));
        }
        proofs.retain(|proof| !proof.holds());
        if proofs.is_empty() {
            return Ok(None);
        }
        self.asked_for_a_run |= proofs
            .iter()
            .any(|proof| matches!(proof.kind, Kind::Verification | Kind::Tests));
        let mut lines = vec![format!("{}:", label(item))];
        if item.requirement.waiver.is_some() {
            lines.push("- Its Evidence line gives no reason, so it does not count.".into());
        }
        let unread = item.requirement.unread.iter().take(MOST_SHOWN);
        lines.extend(unread.map(|note| {
            format!(
                "- This does not count as its check: {}.",
                text::one_line(note)
            )
        }));
        lines.extend(
            proofs
                .iter()
                .take(MOST_SHOWN)
                .map(|proof| format!("- {}", step(proof, item, &context.project.dir))),
        );
        if proofs.len() > MOST_SHOWN {
            lines.push(format!(
                "- And {} more, which `checkrein evidence` lists.",
                proofs.len() - MOST_SHOWN
            ));
        }
        Ok(Some(lines.join("\n")))
    }
}

fn label(item: &Item) -> String {
    format!("{} in {}", item.name(), item.plan_name())
}

fn step(proof: &Proof, item: &Item, here: &Path) -> String {
    let file = text::path(&proof.directory.join(&proof.what));
    let run = |command: &str| {
        if proof.directory == here {
            format!("`{command}`")
        } else {
            format!(
                "`cd {} && {command}`",
                quote(&proof.directory.to_string_lossy())
            )
        }
    };
    let to_do = match (proof.kind, proof.state) {
        (_, State::NoSuchFile) => {
            return format!("{file} must be read, but there is no such file.");
        }
        (_, State::TooManyFiles) => {
            return format!("{file} stands for too many files to read. Tell the user.");
        }
        (Kind::File, _) => format!(
            "Read all of {file} with the tool for reading files, or with `cat` if you have none."
        ),
        (Kind::Check, _) => {
            let task = quote(item.number.as_ref().unwrap_or(&item.title));
            let plan = (item.plan_name() != "PLAN.md")
                .then(|| format!("--plan {} ", quote(&item.plan_name())));
            let command = run(&format!(
                "checkrein evidence run {}{task} -- COMMAND",
                plan.unwrap_or_default()
            ));
            format!(
                "The project has no tests. Run {command}, with a COMMAND that fails unless the task is done."
            )
        }
        (Kind::Tests, _) => format!("Run the project's tests: {}.", run(&proof.what)),
        _ if proof.is_of_the_past => format!(
            "Run {}, which must fail{}: the plan has this step before the code that makes it pass.",
            run(&proof.what),
            proof
                .reason
                .as_ref()
                .map(|reason| format!(" with {reason}"))
                .unwrap_or_default()
        ),
        _ => match &proof.expected {
            Some(expected) => format!("Run {}, which must {expected}.", run(&proof.what)),
            None => format!("Run {}.", run(&proof.what)),
        },
    };
    let changed = text::list(proof.changed.iter().map(|file| text::one_line(file)), 5);
    let why = match (proof.kind, proof.state) {
        (Kind::File, State::Stale) => " It has changed since you read it.".into(),
        (_, State::PartlyRead) => " You have read only part of it.".into(),
        (_, State::Stale) if changed.is_empty() => {
            " It was run earlier, but the files have changed since.".into()
        }
        (_, State::Stale) => {
            format!(" It passed earlier, but these have changed since: {changed}.")
        }
        (_, State::Failed) => " It failed on the files as they are.".into(),
        (_, State::Unexpected) if proof.reason.is_some() => {
            " No run so far has shown that error.".into()
        }
        (_, State::Unexpected) => " It did not, on the files as they are.".into(),
        (_, State::NoTests) => " It ran no tests.".into(),
        _ => String::new(),
    };
    to_do + &why
}
