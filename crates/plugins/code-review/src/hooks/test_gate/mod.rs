pub mod commits;
mod excerpt;
mod findings;
pub(super) mod memory;
pub mod untested;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_base::text;
use checkrein_runtime::state::Folder;
use checkrein_runtime::{Context, Deed, Effect, ListedTask, Outcome, Result, TaskKind, Tool, What};

use self::findings::Findings;
use self::memory::{Memory, RECORD, Start};
use self::untested::Untested;
use self::verdict::Examination;
use crate::files::Files;
use crate::gate_settings::{self, Gate};

const MOST_REFUSALS: usize = 3;

pub fn decide(context: &Context) -> Result<Outcome> {
    let gate = Gate::over(&context.project, context.loaded_settings())?;
    for problem in &gate.problems {
        context.notify_once(problem);
    }
    if !gate.enabled {
        return Ok(Outcome::silent());
    }
    match &context.event.what {
        What::Prompt { from_person, .. } if *from_person => return begin(context),
        What::BeforeTool(call) => note_starts(context, call.tool.changed_paths())?,
        What::SubagentStart => note_starts(context, [context.project.root()].into_iter())?,
        What::AfterTool(call, _) if gate.tasks => {
            if let Tool::TaskList { items, whole } = &call.tool {
                follow_list(context, items, *whole)?;
            }
        }
        What::TurnEnd { .. } if context.halt().is_none() => return end(context, &gate, None),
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
    let others = project
        .checkouts
        .iter()
        .filter(|checkout| !checkout.is_home());
    let roots = others
        .map(|checkout| checkout.root.as_path())
        .chain([project.own_root()]);
    roots
        .filter(|root| root.is_dir())
        .map(Path::to_owned)
        .collect()
}

fn begin(context: &Context) -> Result<Outcome> {
    context.expect_at_turn_end()?;
    let Some(timeline) = checkrein_observer::observe(context)? else {
        return Ok(Outcome::silent());
    };
    let mut now = BTreeMap::new();
    for root in named_roots(context) {
        let start = Start::at(&verdict::files_now(&root, None, timeline.root())?)?;
        now.insert(root, Some(start));
    }
    let left_open = crate::left_open::find(context, &timeline, &RECORD, |other| other.is_open)?;
    let untold = context.session()?.update(&RECORD, |memory| {
        if !memory.is_open {
            (memory.trees, memory.started) = (BTreeMap::new(), Some(SystemTime::now()));
            if let Some((session, Memory { mut trees, .. })) = left_open {
                trees.retain(|root, start| start.is_some() && now.contains_key(root));
                (memory.taken_over, memory.trees) = (Some(session), trees);
            }
        }
        // A host with no prompt ids may report a turn that was held as a new prompt.
        if !memory.is_open || context.event.prompt_id.is_some() {
            memory.start_counting(context);
        }
        // What an interrupted turn changed is still to be tested.
        now.append(&mut memory.trees);
        (memory.trees, memory.is_open) = (now, true);
        std::mem::take(&mut memory.untold)
    })?;
    Ok(untold.iter().fold(Outcome::silent(), Outcome::tell_user))
}

/// A subagent's start, or the first edit in another worktree, is the last chance to see how that stood.
fn note_starts<'a>(context: &Context, places: impl Iterator<Item = &'a Path>) -> Result<()> {
    let session = context.session()?;
    for root in places.filter_map(|path| memory::own_work_tree(context, path)) {
        if !session.read(&RECORD)?.trees.contains_key(&root) {
            let start = Start::at(&Files::look(&root)?)?;
            session.update(&RECORD, |memory| {
                memory.trees.entry(root).or_insert(Some(start));
            })?;
        }
    }
    Ok(())
}

fn follow_list(context: &Context, items: &[ListedTask], whole: bool) -> Result<()> {
    context.session()?.update(&RECORD, |memory| {
        if whole {
            (memory.tasks, memory.in_progress) = Default::default();
        }
        for item in items {
            if let Some(title) = &item.title {
                memory.tasks.insert(item.id.clone(), title.clone());
            }
            match item.in_progress {
                Some(true) => memory.in_progress.insert(item.id.clone()),
                Some(false) => memory.in_progress.remove(&item.id),
                None => continue,
            };
        }
    })
}

fn end(context: &Context, gate: &Gate, subagent: Option<&str>) -> Result<Outcome> {
    let session = context.session()?;
    let Some(timeline) = checkrein_observer::observe(context)? else {
        return Ok(Outcome::silent());
    };
    // A pass must be of the files as they are now, and another hook may have looked seconds ago.
    timeline.look()?;
    let is_first_end = matches!(context.event.what, What::TurnEnd { continued, .. } if !continued);
    // With nowhere to count refusals, this fails before it can make one.
    let (mut trees, mut examination) = session.update(&RECORD, |memory| {
        if memory.prompt != context.event.prompt_id && is_first_end {
            memory.start_counting(context);
        }
        let examination = Examination {
            context,
            gate,
            observed: timeline.root(),
            started: memory.started,
            refused: memory.refusals(subagent).concat(),
            failed_commits: memory.failed_commits.clone(),
            findings: Findings::default(),
        };
        (memory.trees.clone(), examination)
    })?;
    for root in named_roots(context) {
        trees.entry(root).or_default();
    }
    trees.retain(|root, _| root.is_dir() && (subagent.is_none() || root == context.project.root()));
    if let Some(work) = unfinished_work(context) {
        let cause =
            format!("the tests have not run yet, since work goes on in the background: {work}");
        let (mut notices, mut untested) = (Vec::new(), Untested::default());
        for (root, start) in &trees {
            if notices.is_empty() && examination.untested(root, start.as_ref())?.1.is_some() {
                notices.push(cause.clone());
                untested.add(None, cause.clone());
            }
        }
        return session.update(&RECORD, |memory| {
            tell(
                context,
                memory,
                &notices,
                untested.to_outcome(&notices, false),
            )
        });
    }
    let mut tested = Vec::new();
    for (root, start) in &mut trees {
        let files = examination.examine(root, start.as_mut())?;
        examination.examine_commits(&files, start.as_ref())?;
        tested.push(files);
    }

    let findings = examination.findings;
    let mut taken_over = None;
    let outcome = session.update(&RECORD, |memory| {
        let mut reasons = Vec::new();
        if memory.refusals(subagent).len() < MOST_REFUSALS && !asks_the_person(context) {
            reasons.extend(findings.for_model());
            if gate.tasks && subagent.is_none() {
                reasons.extend(hold_for_tasks(memory));
            }
        }
        let mut notices = findings.trouble.clone();
        notices.extend(findings.untested.notices());
        if !reasons.is_empty() {
            let digests = tested
                .iter()
                .filter_map(|files| Some(files.digest().ok()?.to_owned()));
            memory.refusals(subagent).push(digests.collect());
            memory.note_failed(&findings.untested.commits);
            memory.trees.extend(trees);
            memory.is_open = true;
            return tell(
                context,
                memory,
                &notices,
                Outcome::keep_going(reasons.join("\n\n")),
            );
        }
        for (root, files) in trees.into_keys().zip(&tested) {
            // Copilot can run one session in two projects at once. The other's own turn tests that one.
            if gate_settings::may_run_in(&context.project, &root) {
                memory.trees.insert(root, Start::at(files).ok());
            }
        }
        memory.is_open &= subagent.is_some();
        taken_over = memory.taken_over.take_if(|_| subagent.is_none());
        let failures = Vec::from_iter(findings.for_user());
        let is_red = !failures.is_empty();
        notices.extend(failures);
        let outcome = if notices.is_empty() && !findings.passed.is_empty() {
            Outcome::silent().record(Deed::Passed, findings.passed.join(", "))
        } else {
            findings.untested.to_outcome(&notices, is_red)
        };
        tell(context, memory, &notices, outcome)
    })?;
    if let Some(other) = taken_over {
        Folder::session(&other)?.update(&RECORD, |memory| memory.is_open = false)?;
    }
    Ok(outcome)
}

/// What the agent is waiting for. A command in the background may be a server, which never ends.
pub(super) fn unfinished_work(context: &Context) -> Option<String> {
    let What::TurnEnd { background, .. } = &context.event.what else {
        return None;
    };
    let work = background
        .iter()
        .filter(|task| task.kind != TaskKind::Shell);
    let names: Vec<_> = work
        .map(|task| format!("\"{:.80}\"", text::one_line(&task.description)))
        .collect();
    (!names.is_empty()).then(|| text::list(names, 3))
}

/// Whether the turn ends on a question to someone who is there to answer it.
fn asks_the_person(context: &Context) -> bool {
    let What::TurnEnd { last_message, .. } = &context.event.what else {
        return false;
    };
    context.event.attended && ends_on_a_question(last_message)
}

/// The choices may be listed after it.
fn ends_on_a_question(message: &str) -> bool {
    let is_question = |line: &str| {
        line.trim_end_matches(['*', '_', ')', '"'])
            .ends_with(['?', '？'])
    };
    let is_choice = |line: &str| {
        line.starts_with(['-', '•'])
            || line.starts_with("* ")
            || line.starts_with(|first: char| first.is_ascii_digit())
    };
    let mut lines = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    lines
        .rfind(|line| is_question(line) || !is_choice(line))
        .is_some_and(is_question)
}

/// The reason to hold the turn over the host's task list, once a prompt.
fn hold_for_tasks(memory: &mut Memory) -> Option<String> {
    if memory.held_for_tasks || memory.in_progress.is_empty() {
        return None;
    }
    memory.held_for_tasks = true;
    let title = |id| text::one_line(memory.tasks.get(id).unwrap_or(id));
    let titles = text::list(memory.in_progress.iter().map(title), 10);
    Some(format!(
        "Your task list still has items in progress: {titles}. \
         Finish them, or update the list and say what is left."
    ))
}

/// Where the host cannot show `notices` now, they wait for the next prompt.
fn tell(context: &Context, memory: &mut Memory, notices: &[String], outcome: Outcome) -> Outcome {
    let notices: Vec<_> = notices
        .iter()
        .map(|notice| format!("checkrein: {notice}"))
        .collect();
    if !context.can(Effect::TellUser) {
        memory.untold.clone_from(&notices);
    }
    notices.iter().fold(outcome, Outcome::tell_user)
}

#[cfg(test)]
mod tests {
    use super::ends_on_a_question;

    #[test]
    fn only_a_question_at_the_end_waits_for_an_answer() {
        for message in [
            "I wrote the test. Shall I go on?",
            "**Which one?**\n\n1. Keep it\n2. Drop it\n",
        ] {
            assert!(ends_on_a_question(message), "{message}");
        }
        for message in [
            "",
            "Why did it fail?\nA typo, now fixed.",
            "Done:\n- used `a?.b`",
        ] {
            assert!(!ends_on_a_question(message), "{message}");
        }
    }
}
