//! Which timeline a directory belongs to. A linked worktree has its own. A submodule or a nested
//! repository is part of the project that the agent was started in.

use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_git::{Checkout, Project};
use checkrein_runtime::Context;
use checkrein_runtime::state::{Folder, Record};
use checkrein_timeline::{By, Query, Store, Timeline};

use crate::at_work::stop_abandoned_calls;

/// They stand for the whole session, whatever becomes of `.git` or of the folder itself.
const ROOTS: Record<Vec<PathBuf>> = Record::new("timeline-roots");

pub(crate) struct Roots {
    /// Of the directory that the event names.
    pub own: PathBuf,
    /// The others that the session has worked in.
    pub others: Vec<PathBuf>,
}

pub(crate) fn of_session(context: &Context) -> Result<Roots> {
    let (session, project) = (context.session()?, &context.project);
    let mut others = session.read(&ROOTS)?;
    let known = others
        .iter()
        .filter(|root| project.dir.starts_with(root))
        .max();
    let own = match (worktree_around(&project.dir), known) {
        (Some(worktree), _) if known.is_none_or(|known| worktree.starts_with(known)) => worktree,
        (_, Some(known)) => known.clone(),
        _ => widest_named_root(context),
    };
    if !others.contains(&own) {
        remember(context, &own)?;
    }
    others.retain(|root| *root != own);
    Ok(Roots { own, others })
}

/// Those of the timelines that `session` has worked in.
pub fn visited(session: &str) -> Result<Vec<PathBuf>> {
    Folder::session(session)?.read(&ROOTS)
}

pub(crate) fn remember(context: &Context, root: &Path) -> Result<()> {
    context.session()?.update(&ROOTS, |roots| {
        roots.retain(|known| known != root);
        roots.push(root.to_owned());
    })
}

fn worktree_around(directory: &Path) -> Option<PathBuf> {
    let outer = |checkout: &Checkout| Checkout::of_project(checkout.root.parent()?);
    let mut checkouts = std::iter::successors(Checkout::of_project(directory), outer);
    checkouts
        .find(Checkout::is_linked_worktree)
        .map(|worktree| worktree.root)
}

fn widest_named_root(context: &Context) -> PathBuf {
    let project = &context.project;
    let places = context.event.places.iter().skip(1);
    let roots = places.map(|place| {
        Project::locate(std::slice::from_ref(place))
            .own_root()
            .to_owned()
    });
    let is_home = |root: &Path| std::env::home_dir().is_some_and(|home| home.starts_with(root));
    let around = roots.filter(|root| project.dir.starts_with(root) && !is_home(root));
    let own = project.own_root().to_owned();
    around
        .min()
        .filter(|root| own.starts_with(root))
        .unwrap_or(own)
}

/// The timeline that a command in `project` is about.
pub fn here(project: &Project) -> Result<Timeline> {
    let store = crate::store(project)?;
    open(&store, &root_here(&store, project)?)
}

/// Opens a timeline for a command, which no event has prepared.
pub fn open(store: &Store, root: &Path) -> Result<Timeline> {
    let timeline = store.open(root)?;
    timeline.atomically(|| stop_abandoned_calls(&timeline))?;
    Ok(timeline)
}

/// Where timelines lie inside each other, it is the one in which an agent last changed this project.
pub fn root_here(store: &Store, project: &Project) -> Result<PathBuf> {
    let (own, worktree) = (project.own_root(), worktree_around(&project.dir));
    let above = project.dir.ancestors();
    let above =
        above.take_while(|folder| worktree.as_ref().is_none_or(|top| folder.starts_with(top)));
    let candidates: Vec<_> = above.filter(|folder| store.has(folder)).collect();
    if candidates.iter().all(|root| *root == own) {
        return Ok(own.to_owned());
    }
    let mut best = (None, own.to_owned());
    for root in candidates {
        let last = store.open(root)?.steps(&Query {
            by: Some(By::Agent),
            path: (root != own && own.starts_with(root) && project.checkout.is_some())
                .then(|| own.to_owned()),
            last: Some(1),
            ..Query::default()
        })?;
        let time = last.first().map(|step| step.time);
        if time > best.0 {
            best = (time, root.to_owned());
        }
    }
    Ok(best.1)
}
