//! The scripts of `composer.json` and `package.json`.

use checkrein_base::jsonc::Document;
use checkrein_base::text;
use checkrein_tooling::package_manager;
use serde_json::Value;

use super::narrow::{self, Narrowed};
use super::tools::WEB;
use crate::Plan;
use crate::step::{Place, Step};

struct Kind {
    manifest: &'static str,
    /// In order of preference.
    names: &'static [&'static str],
    /// What a script is taken to suit when its tool is not known.
    extensions: &'static [&'static str],
    runner: fn(Place) -> &'static str,
}

const KINDS: &[Kind] = &[
    Kind {
        manifest: "composer.json",
        names: &[
            "cs-fix", "csfix", "ecs", "php-cs-fixer", "format", "lint:fix", "fix",
        ],
        extensions: &["php"],
        runner: |_| "composer",
    },
    Kind {
        manifest: "package.json",
        // Beside one of the first two, `format` as a rule only checks.
        names: &[
            "format:fix", "format:write", "format", "fmt", "lint:fix", "lint-fix", "prettier",
            "lint",
        ],
        extensions: WEB,
        runner: |place| package_manager(place.directory, place.top),
    },
];

pub(super) struct Package<'a> {
    pub place: Place<'a>,
    /// Whether the file is in the package's own language.
    pub is_native: bool,
    scripts: &'a Value,
}

impl Package<'_> {
    /// Composer also takes a list of commands.
    pub fn script(&self, name: &str) -> Option<String> {
        match self.scripts.get(name)? {
            Value::Array(lines) => {
                let lines: Vec<_> = lines.iter().filter_map(Value::as_str).collect();
                Some(lines.join(" && "))
            }
            line => line.as_str().map(str::to_owned),
        }
    }
}

pub(super) fn detect(place: Place, plan: &mut Plan) -> bool {
    let mut kinds = KINDS.iter().filter(|kind| place.has(kind.manifest));
    kinds.any(|kind| kind.detect(place, plan))
}

impl Kind {
    fn detect(&self, place: Place, plan: &mut Plan) -> bool {
        let path = place.directory.join(self.manifest);
        let is_native = place.has_extension(self.extensions);
        let manifest = match Document::read(&path) {
            Ok(manifest) => manifest,
            Err(error) => {
                let note = is_native.then(|| format!("scripts are not used from {error:#}"));
                plan.notes.extend(note);
                return false;
            }
        };
        let package = Package {
            place,
            is_native,
            scripts: &manifest.value["scripts"],
        };
        let shown = text::path(path.strip_prefix(place.top).unwrap_or(&path));
        let mut names = self.names.iter();
        names.any(|name| {
            self.adopt(
                &package,
                name,
                format!("the {name} script of {shown}"),
                plan,
            )
        })
    }

    /// Adds what the script called `name` does to the file, and says whether that is anything.
    fn adopt(&self, package: &Package, name: &str, label: String, plan: &mut Plan) -> bool {
        let parts = match narrow::narrow(package, name) {
            Narrowed::Parts(parts) => parts,
            Narrowed::TakesTheFile(tool) => {
                let step = Step {
                    declines: tool.and_then(|tool| tool.declines),
                    ..self.through_runner(package.place, name)
                };
                return plan.adopt(vec![step], label);
            }
        };
        let share = if parts.steps.is_empty() {
            ""
        } else {
            "part of "
        };
        for why in parts.left_out {
            if !parts.steps.is_empty() {
                plan.left_out.push(format!("skipped: {why}"));
            }
            plan.notes.push(format!(
                "{share}{label} is skipped, as it may not keep to one file: {why}. \
                 Set \"command\" in {} to choose what runs",
                crate::config::FILE
            ));
        }
        plan.kept_away.extend(parts.kept_away);
        plan.adopt(parts.steps, format!("{label}, narrowed to the file"))
    }

    fn through_runner(&self, place: Place, script: &str) -> Step {
        let runner = (self.runner)(place);
        let mut words = vec![runner.into(), "run".into(), script.into()];
        // The others would hand `--` on to the tool.
        words.extend(matches!(runner, "npm" | "composer").then(|| "--".into()));
        words.push(place.argument());
        let mut step = place.step(words);
        if runner == "pnpm" {
            // pnpm would otherwise fetch another release of itself, or the missing packages.
            for setting in ["manage_package_manager_versions", "verify_deps_before_run"] {
                let names = ["npm", "pnpm"].map(|prefix| format!("{prefix}_config_{setting}"));
                step.environment
                    .extend(names.map(|name| (name, "false".into())));
            }
        }
        step
    }
}
