//! The settings of `evidence-tracker`, and the plans that they name.

use std::path::Path;

use checkrein_base::globs::Glob;
use checkrein_git::Project;
use checkrein_runtime::Hook;
use checkrein_runtime::settings::{self, Settings, Shape};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{LAYOUTS, PlanFile};

/// The start of that hook's declaration. It is here because its settings bind all who read plans.
pub const TRACKER: Hook = Hook {
    settings: Shape::of::<TrackerSettings>(),
    ..Hook::new("code-review", "evidence-tracker")
};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct TrackerSettings {
    /// Plans outside `.harness/`: `spec-kit`, `kiro`, `openspec`, `gsd`, `superpowers`, or a glob
    /// such as `docs/todo/*.md`.
    #[schemars(with = "Vec<String>")]
    plans: Vec<Pattern>,
}

impl Settings for TrackerSettings {}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern {
    text: String,
    glob: Glob,
}

impl TryFrom<String> for Pattern {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        let names: Vec<_> = LAYOUTS.iter().map(|layout| layout.name).collect();
        anyhow::ensure!(
            text.contains(['/', '.', '*']) || names.contains(&&*text.to_lowercase()),
            "expected a path, a glob, or one of {}",
            names.join(", ")
        );
        let glob = crate::pattern(&text)?;
        Ok(Self { text, glob })
    }
}

impl TrackerSettings {
    pub fn load(project: &Project) -> Self {
        let loaded = settings::load(&TRACKER, project);
        loaded.parse().unwrap_or_default()
    }

    /// The mistakes in the settings, any of which may hide a plan.
    pub fn problems(project: &Project) -> Vec<String> {
        settings::load(&TRACKER, project).problems
    }

    /// The plans of the nearest directory that has any.
    pub fn nearest(&self, project: &Project) -> Vec<PlanFile> {
        let mut plans = crate::find(project);
        let mut in_each = project.homes().iter().map(|home| self.in_home(home));
        for plan in in_each.find(|found| !found.is_empty()).unwrap_or_default() {
            if !plans.contains(&plan) {
                plans.push(plan);
            }
        }
        plans
    }

    /// The plans of every directory that speaks for the project.
    pub fn all(&self, project: &Project) -> Vec<PlanFile> {
        let named = project.homes().iter().flat_map(|home| self.in_home(home));
        crate::files::find_all(project)
            .into_iter()
            .chain(named)
            .collect()
    }

    /// The plan that `path` would be, whether or not it exists.
    pub fn plan_at(&self, project: &Project, path: &Path) -> Option<PlanFile> {
        let mut insides = project
            .homes()
            .iter()
            .filter_map(|home| path.strip_prefix(home).ok());
        let is_named =
            insides.any(|inside| self.plans.iter().any(|plan| plan.glob.matches(inside)));
        PlanFile::at(path).or_else(|| is_named.then(|| PlanFile::named(path)))
    }

    pub fn globs(self) -> impl Iterator<Item = String> {
        let texts = self.plans.into_iter().map(|plan| plan.text);
        texts
            .filter(|text| text.contains(['/', '.', '*']))
            .map(|text| {
                text.trim_start_matches("./")
                    .trim_start_matches('/')
                    .to_owned()
            })
    }

    fn in_home(&self, home: &Path) -> Vec<PlanFile> {
        let globs: Vec<_> = self.plans.iter().map(|plan| plan.glob.clone()).collect();
        crate::matching(home, &globs)
    }
}
