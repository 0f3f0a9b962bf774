mod failures;
mod runner;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use checkrein_code_review::TEST_GATE;
use checkrein_code_review::gate_settings::Gate;
use checkrein_code_review::tree::Tree;
use checkrein_code_review::turn::{self, RECORD, Turn};
use checkrein_runtime::{Context, Effect, ListedTask, Outcome, Result, Tool, What, text};
use checkrein_snapshots::Contents;

use crate::verdict::Findings;

const MOST_REFUSALS: usize = 3;

fn main() -> ExitCode {
    checkrein_runtime::run(&TEST_GATE, decide)
}

fn decide(context: &Context) -> Result<Outcome> {
    let enabled = context.opted_in().then_some(true);
    let gate = Gate::over(&context.project, enabled, context.settings()?);
    (gate.problems.iter()).for_each(|problem| context.notify_once(problem));
    if !gate.enabled {
        return Ok(Outcome::silent());
    }
    let event = &context.event;
    match (&event.what, event.tool()) {
        (
            What::Prompt {
                from_person: true, ..
            },
            _,
        ) => return begin(context),
        (What::BeforeTool(_), Some(tool)) => before_edit(context, tool)?,
        (_, Some(Tool::TaskList { items, whole })) if gate.tasks => {
            follow_list(context, items, *whole)?
        }
        (
            What::TurnEnd {
                background_work: false,
                ..
            },
            _,
        ) if context.halt().is_none() => {
            return end(context, &gate, None);
        }
        (What::SubagentEnd { .. }, _) if context.halt().is_none() => {
            // A subagent that shares its parent's files is tested with the parent's turn.
            let folder = context
                .project
                .root()
                .file_name()
                .unwrap_or_default()
                .to_string_lossy();
            if let Some(agent) = event.agent.as_ref().filter(|it| folder.contains(&it.id)) {
                return end(context, &gate, Some(&agent.id));
            }
        }
        _ => {}
    }
    Ok(Outcome::silent())
}

/// The agent's own work tree, and the other roots that the host named.
fn named_roots(context: &Context) -> BTreeSet<PathBuf> {
    let project = &context.project;
    let others = project.checkouts.iter().filter(|it| !it.is_home());
    let own = match &project.checkout {
        Some(checkout) if checkout.is_home() => &project.dir,
        _ => project.root(),
    };
    let roots = others.map(|it| it.root.as_path()).chain([own]);
    roots.filter(|it| it.is_dir()).map(Path::to_owned).collect()
}

fn begin(context: &Context) -> Result<Outcome> {
    context.expect_at_turn_end()?;
    let mut now = BTreeMap::new();
    for root in named_roots(context) {
        now.insert(root.clone(), Some(Contents::of(&root)?));
    }
    let untold = context.session()?.update(RECORD, |turn: &mut Turn| {
        if !turn.is_open {
            (turn.trees, turn.started) = (BTreeMap::new(), Some(SystemTime::now()));
        }
        // A host with no prompt ids may report a turn that was held as a new prompt.
        if !turn.is_open || context.event.prompt_id.is_some() {
            start_counting(turn, context);
        }
        // What an interrupted turn changed is still to be tested.
        now.append(&mut turn.trees);
        (turn.trees, turn.is_open) = (now, true);
        std::mem::take(&mut turn.untold)
    })?;
    Ok(untold.iter().fold(Outcome::silent(), Outcome::tell_user))
}

fn start_counting(turn: &mut Turn, context: &Context) {
    turn.prompt.clone_from(&context.event.prompt_id);
    (turn.refusals, turn.held_for_tasks) = (BTreeMap::new(), false);
}

/// The first edit in another worktree is the last chance to see how that stood.
fn before_edit(context: &Context, tool: &Tool) -> Result<()> {
    let session = context.session()?;
    let root = tool
        .changed_path()
        .and_then(|it| turn::own_work_tree(context, it));
    if let Some(root) = root
        && !session.read::<Turn>(RECORD)?.trees.contains_key(&root)
    {
        let contents = Contents::of(&root)?;
        session.update(RECORD, |turn: &mut Turn| {
            turn.trees.entry(root).or_insert(Some(contents));
        })?;
    }
    Ok(())
}

fn follow_list(context: &Context, items: &[ListedTask], whole: bool) -> Result<()> {
    context.session()?.update(RECORD, |turn: &mut Turn| {
        if whole {
            (turn.tasks, turn.in_progress) = Default::default();
        }
        for item in items {
            turn.tasks
                .extend(item.title.clone().map(|title| (item.id.clone(), title)));
            match item.in_progress {
                Some(true) => turn.in_progress.insert(item.id.clone()),
                Some(false) => turn.in_progress.remove(&item.id),
                None => continue,
            };
        }
    })
}

fn end(context: &Context, gate: &Gate, subagent: Option<&str>) -> Result<Outcome> {
    let (session, agent) = (context.session()?, subagent.unwrap_or_default());
    // With nowhere to count refusals, this fails before it can make one.
    let (mut trees, started, refused) = session.update(RECORD, |turn: &mut Turn| {
        let is_continued = !matches!(
            context.event.what,
            What::TurnEnd {
                continued: false,
                ..
            }
        );
        if turn.prompt != context.event.prompt_id && !is_continued {
            start_counting(turn, context);
        }
        let refused = turn
            .refusals
            .get(agent)
            .map(|it| it.concat())
            .unwrap_or_default();
        (turn.trees.clone(), turn.started, refused)
    })?;
    for root in named_roots(context) {
        trees.entry(root).or_default();
    }
    trees.retain(|root, _| root.is_dir() && (subagent.is_none() || root == context.project.root()));

    let (mut findings, mut ends) = (Findings::default(), BTreeMap::new());
    for (root, start) in trees {
        let end = verdict::examine(
            context,
            gate,
            Tree::around(&root),
            start,
            started,
            &refused,
            &mut findings,
        )?;
        ends.insert(root, Some(end));
    }
    let state: Vec<_> = ends.values().flatten().map(Contents::digest).collect();

    session.update(RECORD, |turn: &mut Turn| {
        let refusals = turn.refusals.entry(agent.to_owned()).or_default();
        let may_hold = refusals.len() < MOST_REFUSALS;
        let mut reasons = Vec::new();
        if findings.has_news() && may_hold {
            reasons.push(findings.for_model());
        }
        if gate.tasks && subagent.is_none() && may_hold && !turn.held_for_tasks && !turn.in_progress.is_empty() {
            turn.held_for_tasks = true;
            let titles = turn.in_progress.iter().map(|id| text::one_line(turn.tasks.get(id).unwrap_or(id)));
            reasons.push(format!(
                "Your task list still has items in progress: {}. Finish them, or update the list and say what is left.",
                text::list(titles, 10)
            ));
        }
        let mut notices = findings.trouble.clone();
        let outcome = if reasons.is_empty() {
            turn.trees.extend(ends);
            turn.is_open &= subagent.is_some();
            notices.extend(findings.for_user());
            match (findings.passed.is_empty(), notices.is_empty()) {
                (false, true) => Outcome::silent().record("passed", findings.passed.join(", ")),
                _ => Outcome::silent(),
            }
        } else {
            refusals.push(state);
            turn.is_open = true;
            Outcome::keep_going(reasons.join("\n\n"))
        };
        let notices: Vec<_> = notices.iter().map(|it| format!("checkrein: {it}")).collect();
        if !context.can(Effect::TellUser) {
            turn.untold.clone_from(&notices);
        }
        notices.iter().fold(outcome, Outcome::tell_user)
    })
}
