use std::path::PathBuf;

use anstream::println;
use anyhow::{Result, bail, ensure};
use checkrein_base::failure::Failure;
use checkrein_base::text;
use checkrein_developer_safety::recovery::{Moment, Recovery, Undo};
use checkrein_timeline::Timeline;
use checkrein_timeline::undo::{Cause, OnProblem, Plan, Request, Target};
use clap::Args;

use super::{Place, snapshots};
use crate::style;

const FILES_SHOWN: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// Go back to just before this step
    #[arg(long, value_name = "STEP", group = "target")]
    to: Option<i64>,
    /// Take back this step alone
    #[arg(long, group = "target")]
    step: Option<i64>,
    /// Take back all that this session did. The start of its id is enough
    #[arg(long, value_name = "ID", group = "target")]
    session: Option<String>,
    /// Leave commits, branches and the index as they are
    #[arg(long)]
    files_only: bool,
    /// Leave these as they are, and take back the other files that may hold your edits. `.git` stands for commits and branches
    #[arg(long, value_name = "PATH", num_args = 1..)]
    keep: Vec<PathBuf>,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Args)]
pub struct RestoreArguments {
    /// A step's number, a name from `checkrein snapshots`, or `latest`
    #[arg(value_name = "STEP|SNAPSHOT")]
    moment: String,
    /// Only these files or folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the version that a snapshot has as staged, where a file had a different one
    #[arg(long)]
    staged: bool,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Args)]
pub struct Manner {
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave alone what cannot be put back, and do the rest
    #[arg(long)]
    skip_conflicts: bool,
    /// Take back files that may hold your edits too. Where those are in the same lines, take the earlier version of the whole file
    #[arg(long, conflicts_with = "skip_conflicts")]
    force: bool,
    #[command(flatten)]
    place: Place,
}

pub fn undo(arguments: Arguments) -> Result<()> {
    let target = (arguments.to.map(Target::To))
        .or(arguments.step.map(Target::Step))
        .or(arguments.session.map(Target::Session));
    let manner = &arguments.manner;
    let request = Request {
        files_only: arguments.files_only,
        keep: arguments.keep,
        ..request(target.unwrap_or_default(), manner)
    };
    run(manner.place.open()?, request, manner)
}

pub fn redo(manner: &Manner) -> Result<()> {
    run(manner.place.open()?, request(Target::Redo, manner), manner)
}

pub fn restore(arguments: RestoreArguments) -> Result<()> {
    let (manner, paths) = (&arguments.manner, arguments.paths);
    let recovery = manner.place.open()?;
    match recovery.moment(&arguments.moment)? {
        Moment::Step(_) if arguments.staged => {
            bail!("--staged is for snapshots; `checkrein undo --to STEP` puts the index back")
        }
        Moment::Step(step) => {
            let request = Request {
                files_only: true,
                ..request(Target::Restore(step, paths), manner)
            };
            run(recovery, request, manner)
        }
        Moment::Snapshot(snapshot) => {
            let snapshot = if arguments.staged {
                snapshot.as_staged()
            } else {
                *snapshot
            };
            snapshots::put_back(&recovery, &snapshot, &paths, "restore", manner.dry_run)
        }
    }
}

fn request(target: Target, manner: &Manner) -> Request {
    let on_problem = match (manner.force, manner.skip_conflicts) {
        (true, _) => OnProblem::Force,
        (_, true) => OnProblem::Skip,
        _ => OnProblem::Stop,
    };
    Request {
        target,
        on_problem,
        ..Request::default()
    }
}

fn run(mut recovery: Recovery, request: Request, manner: &Manner) -> Result<()> {
    let is_redo = matches!(request.target, Target::Redo);
    let keeps_some = !request.keep.is_empty();
    let plan = match recovery.plan(request)? {
        Undo::Steps(plan) => plan,
        Undo::Snapshot(_) if keeps_some => bail!(
            "this turn is known only by a snapshot, so --keep cannot apply; `checkrein restore SNAPSHOT PATH` takes back single files"
        ),
        Undo::Snapshot(snapshot) => return snapshots::undo(&recovery, &snapshot, manner.dry_run),
    };
    let timeline = recovery.timeline()?;
    if plan.is_blocked() {
        return Err(blocked(timeline, &plan, is_redo).into());
    }
    // An empty step would be what the next redo takes back.
    let own_step = (!manner.dry_run && !plan.is_idle())
        .then(|| recovery.carry_out(&plan))
        .transpose()?;
    print_plan(&recovery, timeline, &plan)?;
    print_uncertain(timeline, &plan, own_step);
    if manner.dry_run {
        println!("That is what would happen. Nothing was changed.");
    } else if !plan.changes_nothing() && !is_redo {
        println!("To take that back: checkrein redo");
    } else if let Some(step) = own_step.filter(|_| manner.force && !plan.changes_nothing()) {
        println!("To take that back: checkrein undo --step {step}");
    }
    ensure!(
        plan.problems.is_empty() || !plan.is_resumed,
        "not everything was put back, as some of it has changed since the undo began"
    );
    Ok(())
}

fn print_plan(recovery: &Recovery, timeline: &Timeline, plan: &Plan) -> Result<()> {
    let mut heading = plan.title.clone();
    if let Some(first) = heading.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if plan.is_resumed {
        heading += ", which was cut short, is finished first";
    }
    if !recovery.project.dir.starts_with(timeline.root()) {
        heading += &format!(" in {}", text::path(timeline.root()));
    }
    let mut turns = recovery.turns_of(&plan.steps)?.into_values();
    if let (Some(turn), None) = (turns.next(), turns.next())
        && let Some(prompt) = turn.prompt
    {
        heading += &style::dim(format!(" ({:.70})", text::one_line(&prompt)));
    }
    println!("{heading}");
    let (mut restored, mut merged, mut removed) = (Vec::new(), Vec::new(), Vec::new());
    for change in checkrein_timeline::worth_naming(&plan.files) {
        let list = match change.after {
            None => &mut removed,
            Some(_) if plan.merged.contains(&change.path) => &mut merged,
            Some(_) => &mut restored,
        };
        list.push(timeline.shown_change(change));
    }
    let skipped = plan
        .problems
        .iter()
        .map(|problem| format!("{} {}", timeline.shown(&problem.path), problem.cause));
    print_list(&style::good("restored  "), &restored);
    print_list(&style::good("merged    "), &merged);
    print_list(&style::warning("removed   "), &removed);
    print_list(
        &style::good("git       "),
        &timeline.describe_git(&plan.git().collect::<Vec<_>>()),
    );
    print_list(&style::bad("left alone"), &skipped.collect::<Vec<_>>());
    if plan.changes_nothing() && !plan.problems.is_empty() {
        println!("Nothing else was there to put back.");
    } else if plan.changes_nothing() && !plan.notes.is_empty() {
        println!("Nothing to put back among the files.");
    } else if plan.changes_nothing() {
        println!("Nothing to put back: all is as it was.");
    }
    for note in &plan.notes {
        println!("{}", style::warning(note));
    }
    Ok(())
}

fn print_uncertain(timeline: &Timeline, plan: &Plan, own_step: Option<i64>) {
    let files = plan.uncertain_files();
    if files.is_empty() {
        return;
    }
    let files = text::list(files.iter().map(|path| timeline.shown(path)), 5);
    let mut warning =
        format!("Changed while a command ran, and so taken for the agent's: {files}.");
    if let Some(step) = own_step {
        warning += &format!(" If an edit there was yours: checkrein restore {step} PATH");
    }
    println!("{}", style::warning(warning));
}

pub(super) fn print_list(label: &str, items: &[String]) {
    for item in items.iter().take(FILES_SHOWN) {
        println!("{label} {item}");
    }
    if items.len() > FILES_SHOWN {
        println!("{label} … and {} more", items.len() - FILES_SHOWN);
    }
}

fn blocked(timeline: &Timeline, plan: &Plan, is_redo: bool) -> Failure {
    let mut message = format!(
        "nothing was changed, as the {} would not be complete:",
        plan.title
    );
    let problems = plan.problems.iter();
    let problems: Vec<_> = problems
        .filter(|problem| problem.cause != Cause::Kept)
        .collect();
    for problem in problems.iter().take(FILES_SHOWN) {
        message += &format!("\n  {} {}", timeline.shown(&problem.path), problem.cause);
    }
    if problems.len() > FILES_SHOWN {
        message += &format!("\n  and {} more", problems.len() - FILES_SHOWN);
    }
    let causes = || problems.iter().map(|problem| &problem.cause);
    let hint = if causes().any(|cause| matches!(cause, Cause::OtherBranch(_))) {
        "undo any turns that were made on this branch, and then switch back to that one; \
         or add --files-only to take the same edits out of this one"
    } else if causes().any(|cause| matches!(cause, Cause::InUse(_))) {
        "stop that program and try again, or add --skip-conflicts to do the rest now"
    } else if causes().any(|cause| matches!(cause, Cause::MaybeThePersons(_))) {
        "name what is yours with --keep PATH..., or add --force if none of it is; \
         `checkrein diff PATH` shows what changed in a file"
    } else if causes().all(|cause| *cause == Cause::EditedBetween) {
        "add --skip-conflicts to bring these back as they were edited, or --force to do without the edits; \
         `checkrein timeline PATH` shows who changed one"
    } else if is_redo && causes().any(|cause| *cause == Cause::Conflict) {
        "add --skip-conflicts to leave these as they are, or --force to take the versions from before the undo \
         (it then says how to get the present ones back)"
    } else if causes().any(|cause| *cause == Cause::Conflict) {
        "add --skip-conflicts to leave these as they are, or --force to take their earlier versions \
         (`checkrein redo` then brings the present ones back); `checkrein timeline PATH` shows who changed one"
    } else {
        "add --skip-conflicts to leave these as they are, and do the rest"
    };
    if problems
        .iter()
        .any(|problem| problem.path.ends_with(".git"))
    {
        message += "\n.git stands for the changes to commits, branches and the index that `checkrein timeline` lists";
    }
    Failure::request(message).hint(hint)
}
