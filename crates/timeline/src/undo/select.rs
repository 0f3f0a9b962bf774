//! Which steps an undo takes back.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use checkrein_base::text;

use super::{OnProblem, Plan, Request, Target};
use crate::{By, Fact, HOOKS_OWN, Query, Step, Timeline, covers};

const REDO: &str = "redo";

impl Timeline {
    /// The steps of the last turn that changed anything and is not undone. With `session`, of that
    /// session's turns alone.
    pub fn last_turn(&self, session: Option<&str>) -> Result<Vec<Step>> {
        let (mut before, mut seen) = (i64::MAX, BTreeSet::new());
        loop {
            let sql = "SELECT number, turn FROM steps WHERE number < ?1 AND author = 'agent' AND NOT undone
                       AND (?2 IS NULL OR session = ?2) ORDER BY number DESC LIMIT 1";
            let newest: Vec<(i64, i64)> =
                self.rows(sql, (before, session), |row| row.try_into())?;
            let Some(&(number, turn)) = newest.first() else {
                return Ok(Vec::new());
            };
            before = number;
            if !seen.insert(turn) {
                continue;
            }
            let query = Query {
                turn: Some(turn),
                by: Some(By::Agent),
                ..Query::default()
            };
            let steps = self.steps_not_undone(&query)?;
            let changes = self.changes_of(&Vec::from_iter(steps.iter().map(|step| step.number)))?;
            if steps.iter().any(changed_git)
                || !self
                    .net(changes.into_iter().map(|(_, change)| change))?
                    .is_empty()
            {
                return Ok(steps);
            }
        }
    }

    pub(super) fn select(&self, request: Request) -> Result<Plan> {
        let (kind, title, steps) = match &request.target {
            Target::LastTurn
                if request.on_problem == OnProblem::Force
                    && let Some(steps) = self.rest_of_last_undo()? =>
            {
                ("undo", "rest of the last undo".into(), steps)
            }
            Target::LastTurn => {
                let steps = self.last_turn(request.agent.as_deref())?;
                let turn = steps.first().and_then(|step| step.turn);
                let turn = turn.context(
                    "nothing to undo: the timeline has no change of the agent's that is not undone. \
                     If some undone work is left or has come back, `checkrein undo --step STEP` takes it back",
                )?;
                ("undo", format!("undo of turn {turn}"), steps)
            }
            Target::To(number) => {
                let mut steps = self.steps_from(*number)?;
                // To take back the second undo of a step would bring back what had come back by itself.
                let sql = "SELECT number FROM steps WHERE author = 'undo' AND call_id = 'undo' AND flips = '[]'";
                let repeats: Vec<i64> = self.values(sql, [])?;
                steps.retain(|step| step.by != By::Outside && !repeats.contains(&step.number));
                ("undo", format!("undo to before step {number}"), steps)
            }
            Target::Step(number) => {
                let step = self.step(*number)?;
                ensure!(
                    !step.undone || step.by == By::Agent,
                    "step {number} is undone already"
                );
                let steps = self.with_its_rework(step)?;
                ("undo", format!("undo of step {number}"), steps)
            }
            Target::Session(name) => {
                let session = self.session_called(name)?;
                let title = format!("undo of session {}", text::short_id(&session));
                let query = Query {
                    session: Some(session),
                    by: Some(By::Agent),
                    ..Query::default()
                };
                let mut steps = self.steps(&query)?;
                if steps.iter().any(|step| !step.undone) {
                    steps.retain(|step| !step.undone);
                }
                ("undo", title, steps)
            }
            Target::Redo => {
                let sql =
                    "SELECT number FROM steps WHERE author = 'undo' AND NOT undone AND call_id != ?
                           ORDER BY number DESC LIMIT 1";
                let number = self
                    .value(sql, [REDO])?
                    .context("there is no undo to take back")?;
                let step = self.step(number)?;
                let title = format!(
                    "redo after the {}",
                    step.call.as_deref().unwrap_or_default()
                );
                (REDO, title, vec![step])
            }
            Target::Restore(number, paths) => {
                let mut steps = self.steps_from(*number)?;
                for step in &mut steps {
                    step.files.retain(|change| {
                        paths.is_empty() || paths.iter().any(|path| covers(path, &change.path))
                    });
                }
                steps.retain(|step| !step.files.is_empty());
                for path in paths {
                    let has_changed = steps
                        .iter()
                        .flat_map(|step| &step.files)
                        .any(|change| covers(path, &change.path));
                    let is_known =
                        has_changed || *path == self.root || self.entry_now(path)?.is_some();
                    ensure!(
                        is_known,
                        "the timeline holds no {} at step {number}",
                        text::path(path)
                    );
                }
                ("restore", format!("restore to before step {number}"), steps)
            }
        };
        if let Some(agent) = &request.agent {
            ensure!(
                request.on_problem != OnProblem::Force && request.keep.is_empty(),
                "only the user can force an undo, or say what to keep"
            );
            if let Some(step) = steps
                .iter()
                .find(|step| step.session.as_ref() != Some(agent))
            {
                bail!(
                    "step {} is not this session's work, so only the user can take it back",
                    step.number
                );
            }
        }
        let is_restore = matches!(request.target, Target::Restore(..));
        let is_repeat = matches!(request.target, Target::Step(_) | Target::Session(_))
            && steps.first().is_some_and(|step| step.undone);
        Ok(Plan {
            is_repeat,
            signs: signs_of_the_person(&steps),
            flips: if is_restore || is_repeat {
                Vec::new()
            } else {
                self.flips(&steps)?
            },
            notes: if is_restore {
                Vec::new()
            } else {
                self.beyond_reach(&steps, &request.target)?
            },
            kind: kind.to_owned(),
            title,
            steps,
            request,
            ..Plan::default()
        })
    }

    /// The whole id of the one session whose id starts with `name`.
    pub fn session_called(&self, name: &str) -> Result<String> {
        let sql = "SELECT DISTINCT session FROM turns WHERE substr(session, 1, length(?1)) = ?1";
        let mut sessions: Vec<String> = self.values(sql, [name])?;
        if sessions.iter().any(|session| session == name) {
            return Ok(name.to_owned());
        }
        let name = text::one_line(name);
        ensure!(
            sessions.len() < 2,
            "several sessions start with {name}: {}",
            text::list(&sessions, 5)
        );
        sessions.pop().with_context(|| {
            format!("no session {name} has worked here; `checkrein timeline` lists them")
        })
    }

    /// `step`, and what a formatter or another hook then made of the same files.
    fn with_its_rework(&self, step: Step) -> Result<Vec<Step>> {
        let later = self.steps(&Query {
            from_step: Some(step.number + 1),
            session: step.session.clone(),
            turn: step.turn,
            ..Query::default()
        })?;
        let paths: BTreeSet<_> = step.files.iter().map(|change| &change.path).collect();
        let is_rework = |later: &Step| {
            let id = later.call_id.as_deref().unwrap_or_default();
            id.starts_with(HOOKS_OWN)
                && later.undone == step.undone
                && later.doubt.paths().next().is_none()
                && later
                    .files
                    .iter()
                    .all(|change| paths.contains(&change.path))
        };
        let rework: Vec<_> = later.into_iter().take_while(is_rework).collect();
        Ok([vec![step], rework].concat())
    }

    fn steps_from(&self, number: i64) -> Result<Vec<Step>> {
        self.step(number)?;
        self.steps(&Query {
            from_step: Some(number),
            ..Query::default()
        })
    }

    fn steps_not_undone(&self, query: &Query) -> Result<Vec<Step>> {
        let mut steps = self.steps(query)?;
        steps.retain(|step| !step.undone);
        Ok(steps)
    }

    /// The steps that become undone, or undone no longer. Taking back an undo flips what it flipped.
    fn flips(&self, steps: &[Step]) -> Result<Vec<i64>> {
        let mut flips = BTreeSet::new();
        for step in steps {
            let earlier: Option<String> =
                self.value("SELECT flips FROM steps WHERE number = ?", [step.number])?;
            let earlier: Vec<i64> = serde_json::from_str(earlier.as_deref().unwrap_or("[]"))?;
            for number in earlier.into_iter().chain([step.number]) {
                if !flips.insert(number) {
                    flips.remove(&number);
                }
            }
        }
        Ok(flips.into_iter().collect())
    }

    fn beyond_reach(&self, steps: &[Step], target: &Target) -> Result<Vec<String>> {
        let mut steps = steps.to_vec();
        // A later turn that only pushed is passed over, but is no less worth knowing.
        if let (Target::LastTurn, Some(last)) = (target, steps.last()) {
            steps.extend(self.steps_not_undone(&Query {
                from_step: Some(last.number + 1),
                by: Some(By::Agent),
                ..Query::default()
            })?);
        }
        let note = |step: &Step| {
            let (deeds, call) = (
                step.beyond.join(" and "),
                step.call.as_deref().unwrap_or_default(),
            );
            format!(
                "Step {} {deeds}, which no undo can take back: {:.100}",
                step.number,
                text::one_line(call)
            )
        };
        // A loop makes the same call many times.
        let mut seen = BTreeSet::new();
        let lasting = steps
            .iter()
            .filter(|step| !step.beyond.is_empty() && seen.insert((&step.call, &step.beyond)));
        Ok(lasting.map(note).collect())
    }
}

fn signs_of_the_person(steps: &[Step]) -> HashMap<PathBuf, String> {
    let mut signs = HashMap::new();
    for doubt in steps.iter().map(|step| &step.doubt) {
        if let Some(sign) = &doubt.sign {
            signs.extend(doubt.paths().map(|path| (path.clone(), sign.clone())));
        }
    }
    signs
}

/// Noting a branch's upstream, as a push does, is no work to undo.
fn changed_git(step: &Step) -> bool {
    let is_setting = |fact: &Fact| matches!(fact, Fact::File(_));
    step.git
        .iter()
        .any(|change| step.beyond.is_empty() || !is_setting(&change.fact))
}
