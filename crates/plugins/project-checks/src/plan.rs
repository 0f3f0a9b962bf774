//! What would run on a file. Working that out starts none of the project's programs.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use checkrein_base::paths::HARNESS;
use checkrein_base::{classes, text};

use crate::step::{Place, Step};
use crate::{OptIn, detect};

const LARGEST_FILE_MB: u64 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// More edits may follow, so what looks unused may not stay so.
    Edit,
    TurnEnd,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Where the steps come from, or why there are none.
    pub reason: String,
    /// Programs that the project calls for, and that are not installed.
    pub missing: Vec<String>,
    /// What the project defines and cannot be used, in words for the person.
    pub notes: Vec<String>,
    /// The parts of the chosen script that do not run.
    pub left_out: Vec<String>,
    /// Tools that the project keeps to other files than this one.
    pub(crate) kept_away: Vec<&'static str>,
}

impl Plan {
    /// `file` has its links resolved, and lies below the settings' root.
    pub fn new(opt_in: &OptIn, file: &Path, occasion: Occasion) -> Self {
        let mut plan = Self::choose(opt_in, file, occasion);
        plan.notes.extend_from_slice(&opt_in.config.problems);
        plan
    }

    fn choose(opt_in: &OptIn, file: &Path, occasion: Occasion) -> Self {
        let OptIn { config, found } = opt_in;
        let place = Place {
            file,
            directory: &found.root,
            top: found.top(),
        };
        let relative = place.relative();
        let mut checks = config.checks.iter().enumerate();
        let check = checks.find(|(_, check)| check.glob.covers(relative));
        if let Some(extension) = config.skipped_extension(file, check.map(|(_, check)| &check.glob))
        {
            return Self::nothing(format!("{extension} files are skipped"));
        }
        if let Some(why) = why_not_source(&place) {
            return Self::nothing(why);
        }
        let configured = check.map(|(number, check)| (format!("checks[{number}]"), &check.command));
        let configured = configured.or_else(|| Some(("command".into(), config.command.as_ref()?)));
        match configured.map(|(key, command)| (key, command.steps(&place))) {
            Some((key, Ok(steps))) => Self {
                steps,
                ..Self::nothing(format!("{key} in the settings"))
            },
            Some((_, Err(error))) => Self {
                notes: vec![format!("{} is skipped: {error}", text::path(relative))],
                ..Self::nothing("its name cannot be passed safely")
            },
            None if config.lost_a_command => {
                Self::nothing("a command in the settings has a mistake")
            }
            // An ignored folder may hold a download, with scripts and tools of its own.
            None if is_ignored(opt_in, file) => Self::nothing("git ignores it"),
            None => {
                let directory = file.parent().unwrap_or(file);
                detect::detect(Place { directory, ..place }, occasion)
            }
        }
    }

    pub(crate) fn nothing(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            ..Self::default()
        }
    }

    /// Adds those of `steps` that are installed, and says whether the plan now has any.
    pub(crate) fn adopt(&mut self, steps: Vec<Step>, reason: String) -> bool {
        for step in steps {
            if step.program().is_some() {
                self.steps.push(step);
                self.reason.clone_from(&reason);
            } else if !self.missing.iter().any(|name| name == step.name()) {
                self.missing.push(step.name().to_owned());
            }
        }
        !self.steps.is_empty()
    }
}

fn why_not_source(place: &Place) -> Option<String> {
    let is_skipped = |name: &&OsStr| {
        classes::is_dependency_folder(name)
            || [".git", HARNESS, "vendor"]
                .iter()
                .any(|other| name == other)
    };
    let size = place.file.metadata().map_or(0, |metadata| metadata.len());
    if let Some(folder) = place.relative().iter().find(is_skipped) {
        Some(format!("files in {} are skipped", folder.display()))
    } else if size > LARGEST_FILE_MB << 20 {
        Some(format!("files over {LARGEST_FILE_MB} MB are skipped"))
    } else {
        is_binary(place.file).then(|| "it is not text".into())
    }
}

fn is_binary(file: &Path) -> bool {
    let mut head = Vec::new();
    if file.is_file() {
        let _ =
            fs_err::File::open(file).and_then(|opened| opened.take(8_000).read_to_end(&mut head));
    }
    text::decode(&head).contains('\0')
}

fn is_ignored(opt_in: &OptIn, file: &Path) -> bool {
    opt_in
        .found
        .checkout
        .as_ref()
        .is_some_and(|checkout| checkout.ignores(file).unwrap_or(false))
}
