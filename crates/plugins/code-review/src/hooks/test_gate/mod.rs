mod failures;
mod findings;
mod ignored;
mod runner;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_base::text;
use checkrein_runtime::{Context, Deed, Effect, ListedTask, Outcome, Result, Tool, What};
use checkrein_snapshots::Contents;

use self::findings::Findings;
use self::verdict::Examination;
use crate::gate_settings::Gate;
use crate::turn::{self, RECORD, Turn};

const MOST_REFUSALS: usize = 3;

pub fn decide(context: &Context) -> Result<Outcome> {
    let gate = Gate::over(&context.project, context.loaded_settings())?;
    gate.problems
        .iter()
        .for_each(|problem| context.notify_once(problem));
    if !gate.enabled {
        return Ok(Outcome::silent());
    }
    match &context.event.what {
        What::Prompt { from_person, .. } if *from_person => return begin(context),
        What::BeforeTool(call) => before_edit(context, &call.tool)?,
        What::AfterTool(call, _) if gate.tasks => {
            if let Tool::TaskList { items, whole } = &call.tool {
                follow_list(context, items, *whole)?;
            }
        }
        What::TurnEnd { background, .. } if background.is_empty() && context.halt().is_none() => {
            return end(context, &gate, None);
        }
        What::SubagentEnd { .. } if context.halt().is_none() => {
            if let Some(id) = isolated_subagent(context) {
                return end(context, &gate, Some(id));
            }
        }
        _ => {}
    }
    Ok(Outcome::silent())
}

/// Its id, if it has a worktree of its own. Any other is tested with its parent's turn.
fn isolated_subagent(context: &Context) -> Option<&str> {
    let id = context.event.agent.as_ref()?.id.as_str();
    let folder = context.project.root().file_name()?.to_string_lossy();
    folder.contains(id).then_some(id)
}

/// The agent's own work tree, and the other roots that the host named.
fn named_roots(context: &Context) -> BTreeSet<PathBuf> {
    let project = &context.project;
    let others = project.checkouts.iter().filter(|it| !it.is_home());
    let roots = others
        .map(|it| it.root.as_path())
        .chain([project.own_root()]);
    roots.filter(|it| it.is_dir()).map(Path::to_owned).collect()
}

fn begin(context: &Context) -> Result<Outcome> {
    context.expect_at_turn_end()?;
    let mut now = BTreeMap::new();
    for root in named_roots(context) {
        now.insert(root.clone(), Some(Contents::of(&root)?));
    }
    let untold = context.session()?.update(&RECORD, |turn: &mut Turn| {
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
    for root in tool
        .changed_paths()
        .filter_map(|path| turn::own_work_tree(context, path))
    {
        if session.read(&RECORD)?.trees.contains_key(&root) {
            continue;
        }
        let contents = Contents::of(&root)?;
        session.update(&RECORD, |turn: &mut Turn| {
            turn.trees.entry(root).or_insert(Some(contents));
        })?;
    }
    Ok(())
}

fn follow_list(context: &Context, items: &[ListedTask], whole: bool) -> Result<()> {
    context.session()?.update(&RECORD, |turn: &mut Turn| {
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
    let session = context.session()?;
    let is_first_end = matches!(context.event.what, What::TurnEnd { continued, .. } if !continued);
    // With nowhere to count refusals, this fails before it can make one.
    let (mut trees, mut examination) = session.update(&RECORD, |turn: &mut Turn| {
        if turn.prompt != context.event.prompt_id && is_first_end {
            start_counting(turn, context);
        }
        let examination = Examination {
            context,
            gate,
            started: turn.started,
            refused: refusals(turn, subagent).concat(),
            findings: Findings::default(),
        };
        (turn.trees.clone(), examination)
    })?;
    for root in named_roots(context) {
        trees.entry(root).or_default();
    }
    trees.retain(|root, _| root.is_dir() && (subagent.is_none() || root == context.project.root()));
    for (root, contents) in &mut trees {
        *contents = Some(examination.examine(root, contents.take())?);
    }

    let findings = examination.findings;
    session.update(&RECORD, |turn: &mut Turn| {
        let mut reasons = Vec::new();
        if refusals(turn, subagent).len() < MOST_REFUSALS {
            reasons.extend(findings.has_news().then(|| findings.for_model()));
            if gate.tasks && subagent.is_none() {
                reasons.extend(hold_for_tasks(turn));
            }
        }
        let mut notices = findings.trouble.clone();
        if !reasons.is_empty() {
            let state = trees.values().flatten().map(Contents::digest).collect();
            refusals(turn, subagent).push(state);
            turn.is_open = true;
            return tell(
                context,
                turn,
                &notices,
                Outcome::keep_going(reasons.join("\n\n")),
            );
        }
        turn.trees.extend(trees);
        turn.is_open &= subagent.is_some();
        notices.extend(findings.for_user());
        let outcome = if notices.is_empty() && !findings.passed.is_empty() {
            Outcome::silent().record(Deed::Passed, findings.passed.join(", "))
        } else {
            Outcome::silent()
        };
        tell(context, turn, &notices, outcome)
    })
}

fn refusals<'a>(turn: &'a mut Turn, subagent: Option<&str>) -> &'a mut Vec<Vec<String>> {
    let agent = subagent.unwrap_or_default().to_owned();
    turn.refusals.entry(agent).or_default()
}

/// The reason to hold the turn over the host's task list, once a prompt.
fn hold_for_tasks(turn: &mut Turn) -> Option<String> {
    if turn.held_for_tasks || turn.in_progress.is_empty() {
        return None;
    }
    turn.held_for_tasks = true;
    let title = |id| text::one_line(turn.tasks.get(id).unwrap_or(id));
    let titles = text::list(turn.in_progress.iter().map(title), 10);
    Some(format!(
        "Your task list still has items in progress: {titles}. \
         Finish them, or update the list and say what is left."
    ))
}

/// Where the host cannot show `notices` now, they wait for the next prompt.
fn tell(context: &Context, turn: &mut Turn, notices: &[String], outcome: Outcome) -> Outcome {
    let notices: Vec<_> = notices
        .iter()
        .map(|it| format!("checkrein: {it}"))
        .collect();
    if !context.can(Effect::TellUser) {
        turn.untold.clone_from(&notices);
    }
    notices.iter().fold(outcome, Outcome::tell_user)
}
