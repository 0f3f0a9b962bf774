//! Records every event in the timeline, says what it cannot hold, and tells the agent of an undo.

use std::collections::BTreeMap;

use anyhow::Context as _;
use checkrein_base::text;
use checkrein_runtime::{Context, Effect, Outcome, Result, What};
use checkrein_timeline::{Step, Timeline};

const MOST_NAMED: usize = 8;

pub fn decide(context: &Context) -> Result<Outcome> {
    let observed = checkrein_observer::observe_changes(context);
    let Some(timeline) = observed.context("what the agent changes now cannot be undone")? else {
        return Ok(Outcome::silent());
    };
    let mut outcome = Outcome::silent();
    let what = &context.event.what;
    if matches!(what, What::Prompt { .. }) && context.can(Effect::TellModel) {
        let undos = timeline.take_news(&context.event.session)?;
        if !undos.is_empty() {
            outcome = outcome.tell_model(news(&timeline, &undos));
        }
    }
    // Nobody hears a hook that the host does not wait for.
    let is_heard = matches!(
        what,
        What::Prompt { .. } | What::BeforeTool(_) | What::TurnEnd { .. }
    );
    if is_heard && context.can(Effect::TellUser) {
        let mut by_gap = BTreeMap::<_, Vec<_>>::new();
        for unheld in timeline.take_new_gaps()? {
            by_gap
                .entry(unheld.gap)
                .or_default()
                .push(timeline.shown(&unheld.path));
        }
        for (gap, paths) in by_gap {
            let paths = text::list(paths, MOST_NAMED);
            outcome = outcome.tell_user(format!(
                "checkrein: undo cannot bring these back ({gap}): {paths}"
            ));
        }
    }
    Ok(outcome)
}

fn news(timeline: &Timeline, undos: &[Step]) -> String {
    let deeds = text::list(
        undos.iter().filter_map(|step| step.call.as_ref()),
        MOST_NAMED,
    );
    let changes = undos
        .iter()
        .flat_map(|step| &step.files)
        .filter(|change| !change.is_folder());
    let mut changed: Vec<_> = changes.map(|change| timeline.shown(&change.path)).collect();
    changed.sort();
    changed.dedup();
    if undos.iter().any(|step| !step.git.is_empty()) {
        changed.insert(0, "git's branches or index".into());
    }
    format!(
        "Since your last turn, checkrein has taken work back on request ({deeds}), which changed: {}. \
         Read files again before you rely on them, and do not redo that work unasked.",
        text::list(changed, MOST_NAMED)
    )
}
