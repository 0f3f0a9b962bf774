//! Where plans and their progress files are kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::globs::Glob;
use checkrein_base::paths::HARNESS;
use checkrein_base::text;
use checkrein_git::Project;

use crate::Plan;

const FOLDERS: [&str; 2] = [HARNESS, "_harness"];
/// The paths and commands of a plan below one of these start from the directory above it.
const TOOL_FOLDERS: &[&str] = &[HARNESS, "_harness", ".kiro", ".planning", "openspec"];
/// Those of any other plan start from the nearest directory that has one of these, or is a work tree's top.
const ROOT_MARKS: &[&str] = &[".specify", HARNESS];
const SIZE_LIMIT: u64 = 8 << 20;

/// Where a planning tool keeps its plans.
pub struct Layout {
    pub name: &'static str,
    pub glob: &'static str,
}

pub const LAYOUTS: &[Layout] = &[
    Layout {
        name: "spec-kit",
        glob: "specs/*/tasks.md",
    },
    Layout {
        name: "kiro",
        glob: ".kiro/specs/*/tasks.md",
    },
    Layout {
        name: "openspec",
        glob: "openspec/changes/*/tasks.md",
    },
    Layout {
        name: "gsd",
        glob: ".planning/{phases,quick}/*/*PLAN.md",
    },
    Layout {
        name: "superpowers",
        glob: "docs/{plans,superpowers/plans}/*.md",
    },
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanFile {
    pub path: PathBuf,
    /// Of `PLAN-<slug>.md`.
    pub slug: Option<String>,
}

impl PlanFile {
    /// `PLAN.md` or `PLAN-<slug>.md`, directly inside `.harness/` or `_harness/`. It goes by the
    /// name alone, so the file need not exist.
    pub fn at(path: &Path) -> Option<Self> {
        let folder = path.parent()?.file_name()?;
        FOLDERS
            .iter()
            .find(|name| folder.eq_ignore_ascii_case(name))?;
        Some(Self {
            slug: slug(path, "plan")?.map(str::to_owned),
            path: path.to_owned(),
        })
    }

    /// A file that the user has named as a plan, wherever it is.
    pub fn named(path: &Path) -> Self {
        Self::at(path).unwrap_or_else(|| Self {
            path: path.to_owned(),
            slug: None,
        })
    }

    pub fn text(&self) -> Result<String> {
        text::read(&self.path, SIZE_LIMIT)
    }

    pub fn read(&self) -> Result<Plan> {
        let plan = Plan::parse(&self.text()?);
        Ok(plan.finished_if(self.has_summary()))
    }

    pub fn has_summary(&self) -> bool {
        self.summary().is_some_and(|summary| summary.is_file())
    }

    /// GSD ticks nothing. It writes `01-02-SUMMARY.md` when all of `01-02-PLAN.md` is done.
    pub fn summary(&self) -> Option<PathBuf> {
        let start = self.path.file_name()?.to_str()?.strip_suffix("PLAN.md")?;
        let is_gsd = self.path.iter().any(|part| part == ".planning");
        is_gsd.then(|| self.path.with_file_name(format!("{start}SUMMARY.md")))
    }

    /// `progress.md` or `progress-<slug>.md` beside the plan, if it exists.
    pub fn progress(&self) -> Option<PathBuf> {
        let mut beside = files_in(self.path.parent()?);
        beside.find(|file| slug(file, "progress") == Some(self.slug.as_deref()) && file.is_file())
    }

    /// The directory that the plan's paths and commands start from.
    pub fn home(&self) -> &Path {
        let folder = self.path.parent().unwrap_or(&self.path);
        let top = checkrein_git::Checkout::discover(folder).map(|checkout| checkout.root);
        for directory in folder.ancestors() {
            let is_top = top.as_deref() == Some(directory);
            if is_top || ROOT_MARKS.iter().any(|mark| directory.join(mark).exists()) {
                return directory;
            }
            let name = directory.file_name().unwrap_or_default();
            if TOOL_FOLDERS
                .iter()
                .any(|tool| name.eq_ignore_ascii_case(tool))
            {
                return directory.parent().unwrap_or(directory);
            }
        }
        let usual = folder
            .ancestors()
            .take(3)
            .find(|directory| directory.ends_with("specs") || directory.ends_with("docs"));
        usual.and_then(Path::parent).unwrap_or(folder)
    }

    /// `PLAN.md` for a plan in `.harness/`, and for any other its path from [`Self::home`].
    pub fn name(&self) -> String {
        let start = match Self::at(&self.path) {
            Some(_) => self.path.parent().unwrap_or(&self.path),
            None => self.home(),
        };
        let parts = self.path.strip_prefix(start).unwrap_or(&self.path).iter();
        let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
        text::one_line(&parts.join("/"))
    }
}

/// An entry of the `plans` setting: the name of one of [`LAYOUTS`], or a glob.
pub fn pattern(entry: &str) -> Result<Glob> {
    let layout = LAYOUTS
        .iter()
        .find(|layout| layout.name.eq_ignore_ascii_case(entry));
    Glob::anchored(layout.map_or(entry, |layout| layout.glob))
}

/// The plans that `patterns` name below `home`, by path.
pub fn matching(home: &Path, patterns: &[Glob]) -> Vec<PlanFile> {
    let found = patterns.iter().flat_map(|pattern| pattern.find(home));
    let files: BTreeSet<_> = found.filter(|file| file.is_file()).collect();
    files.iter().map(|file| PlanFile::named(file)).collect()
}

/// The plans of the nearest directory that has any, `PLAN.md` first and then by name.
pub fn find(project: &Project) -> Vec<PlanFile> {
    let files = nearest(project, "plan");
    files.iter().filter_map(|file| PlanFile::at(file)).collect()
}

/// The same for progress files, whether or not they have a plan.
pub fn progress_files(project: &Project) -> Vec<PathBuf> {
    nearest(project, "progress")
}

/// The plans of every directory that speaks for the project, nearest first.
pub(crate) fn find_all(project: &Project) -> Vec<PlanFile> {
    let files = project
        .homes()
        .iter()
        .flat_map(|home| in_home(home, "plan"));
    files.filter_map(|file| PlanFile::at(&file)).collect()
}

fn nearest(project: &Project, stem: &str) -> Vec<PathBuf> {
    let mut each = project.homes().iter().map(|home| in_home(home, stem));
    each.find(|files| !files.is_empty()).unwrap_or_default()
}

fn in_home(home: &Path, stem: &str) -> Vec<PathBuf> {
    let all = FOLDERS.iter().flat_map(|name| files_in(&home.join(name)));
    let mut files: Vec<_> = all
        .filter(|file| slug(file, stem).is_some() && file.is_file())
        .collect();
    files.sort_by(|a, b| slug(a, stem).cmp(&slug(b, stem)));
    files
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// `Some(None)` for `<stem>.md`. Case is ignored, as most desktops' file systems ignore it.
fn slug<'a>(file: &'a Path, stem: &str) -> Option<Option<&'a str>> {
    let (start, rest) = file.file_stem()?.to_str()?.split_at_checked(stem.len())?;
    if !start.eq_ignore_ascii_case(stem) || !file.extension()?.eq_ignore_ascii_case("md") {
        return None;
    }
    if rest.is_empty() {
        return Some(None);
    }
    let slug = rest.strip_prefix('-')?;
    let is_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-');
    (slug.starts_with(char::is_alphanumeric) && slug.chars().all(is_word)).then_some(Some(slug))
}
