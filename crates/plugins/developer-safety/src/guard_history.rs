//! Answers the guard's questions about the files' past, from the timeline and from git.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use checkrein_base::classes;
use checkrein_git::{Checkout, Project, status};
use checkrein_guard::History;
use checkrein_runtime::{Context, Result};
use checkrein_timeline::{By, Change, Id, Query, Timeline};

const MOST_HASHED_BYTES: u64 = 16 << 20;

/// `Ok(None)` where nothing is really about to run, and so nothing is recorded.
type Opened = Result<Option<Timeline>>;

pub struct Past<'a> {
    project: &'a Project,
    /// `None` stands for any session.
    session: Option<&'a str>,
    /// Most calls destroy nothing, and never open it.
    timeline: LazyCell<Opened, Box<dyn FnOnce() -> Opened + 'a>>,
    /// Each file's changes by the session's agent, oldest first.
    agents_changes: OnceCell<HashMap<PathBuf, Vec<Change>>>,
}

impl<'a> Past<'a> {
    pub fn for_hook(context: &'a Context) -> Self {
        let observe = || {
            checkrein_observer::observe(context).inspect_err(|error| {
                context.notify_once(format!(
                    "command-guard has no timeline, so it defends all uncommitted files: {error:#}"
                ));
            })
        };
        Self::new(
            &context.project,
            Some(&context.event.session),
            Box::new(observe),
        )
    }

    /// It starts no timeline for a project that has none.
    pub fn for_explaining(project: &'a Project) -> Self {
        let look = || {
            let store = checkrein_observer::store(project)?;
            if !store.has(&checkrein_observer::root_here(&store, project)?) {
                return Ok(None);
            }
            let timeline = checkrein_observer::here(project)?;
            timeline.look()?;
            Ok(Some(timeline))
        };
        Self::new(project, None, Box::new(look))
    }

    fn new(
        project: &'a Project,
        session: Option<&'a str>,
        open: Box<dyn FnOnce() -> Opened + 'a>,
    ) -> Self {
        Self {
            project,
            session,
            timeline: LazyCell::new(open),
            agents_changes: OnceCell::new(),
        }
    }

    fn not_in_timeline(&self, path: &Path) -> Vec<PathBuf> {
        let unheld = match &*self.timeline {
            Ok(None) => return Vec::new(),
            // What lies outside the project is copied only for a real call that names it.
            Ok(Some(timeline)) if self.session.is_none() && !path.starts_with(timeline.root()) => {
                return Vec::new();
            }
            Ok(Some(timeline)) => timeline.hold(path).ok(),
            Err(_) => None,
        };
        match unheld {
            Some(unheld) => unheld.into_iter().map(|unheld| unheld.path).collect(),
            None => vec![path.to_owned()],
        }
    }

    /// What at or below `path` the project's own repository could not bring back either.
    fn not_in_git(&self, path: PathBuf) -> Vec<PathBuf> {
        let is_own = |checkout: &Checkout| {
            self.project
                .checkouts
                .iter()
                .any(|own| own.common_dir == checkout.common_dir)
        };
        let lost = |checkout: Checkout| {
            let inside = path.strip_prefix(&checkout.root).ok()?;
            let status = status::read(&checkout).ok()?;
            let changed = status
                .changes
                .into_iter()
                .map(|change| (change.path, false));
            let entries = changed.chain(status.ignored.into_iter().map(|entry| (entry, true)));
            let reached =
                entries.filter(|(entry, _)| entry.starts_with(inside) || inside.starts_with(entry));
            let deepest =
                reached.map(|(entry, is_ignored)| (entry.max(inside.to_owned()), is_ignored));
            let is_work = |(entry, is_ignored): &(PathBuf, bool)| {
                !classes::is_in_by_product(entry, *is_ignored)
            };
            Some(
                deepest
                    .filter(is_work)
                    .map(|(entry, _)| checkout.root.join(entry))
                    .collect(),
            )
        };
        Checkout::discover(&path)
            .filter(is_own)
            .and_then(lost)
            .unwrap_or_else(|| vec![path.clone()])
    }

    fn is_only_the_agents(&self, timeline: &Timeline, file: &Path) -> Result<bool> {
        // This also rules out what the agent only moved there, or took from a stash.
        if timeline.before_agent(file)?.is_none() {
            return Ok(false);
        }
        let by_file = self
            .agents_changes
            .get_or_init(|| self.read_agents_changes(timeline).unwrap_or_default());
        let committed = LazyCell::new(|| committed_id(file));
        // The timeline does not watch what lies outside the project.
        let mut content = if file.starts_with(timeline.root()) {
            timeline
                .entry_at(timeline.now()?, file)?
                .map(|entry| entry.id)
        } else {
            ensure!(
                file.metadata()?.len() <= MOST_HASHED_BYTES,
                "too large to compare"
            );
            Some(Id::of(&fs_err::read(file)?))
        };
        // Back through the agent's changes, for as long as nobody else's lie between them.
        for change in by_file.get(file).into_iter().flatten().rev() {
            if change.after.map(|entry| entry.id) != content {
                break;
            }
            content = change.before.map(|entry| entry.id);
            if content.is_none_or(|id| Some(id.to_string()) == *committed) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_agents_changes(&self, timeline: &Timeline) -> Result<HashMap<PathBuf, Vec<Change>>> {
        let query = Query {
            session: self.session.map(str::to_owned),
            by: Some(By::Agent),
            ..Query::default()
        };
        let mut by_file: HashMap<_, Vec<_>> = HashMap::new();
        for change in timeline
            .steps(&query)?
            .into_iter()
            .flat_map(|step| step.files)
        {
            by_file.entry(change.path.clone()).or_default().push(change);
        }
        Ok(by_file)
    }
}

impl History for Past<'_> {
    fn without_copy(&self, path: &Path) -> Vec<PathBuf> {
        let unheld = self.not_in_timeline(path).into_iter();
        unheld.flat_map(|path| self.not_in_git(path)).collect()
    }

    fn is_agents_own(&self, file: &Path) -> bool {
        matches!(&*self.timeline, Ok(Some(timeline)) if self.is_only_the_agents(timeline, file).unwrap_or(false))
    }
}

fn committed_id(file: &Path) -> Option<String> {
    let checkout = Checkout::discover(file)?;
    let repository = checkout.repository().ok()?;
    let tree = repository.head().ok()?.peel_to_tree().ok()?;
    Some(
        tree.get_path(file.strip_prefix(&checkout.root).ok()?)
            .ok()?
            .id()
            .to_string(),
    )
}
