//! Where plans and their progress files are kept.

use std::path::{Path, PathBuf};

use anyhow::Result;
use checkrein_base::paths::HARNESS;
use checkrein_base::text;
use checkrein_git::Project;

use crate::Plan;

const FOLDERS: [&str; 2] = [HARNESS, "_harness"];
const SIZE_LIMIT: u64 = 8 << 20;

/// `PLAN.md` or `PLAN-<slug>.md`, directly inside `.harness/` or `_harness/`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanFile {
    pub path: PathBuf,
    pub slug: Option<String>,
}

impl PlanFile {
    /// Goes by the name alone, so the file need not exist.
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

    pub fn text(&self) -> Result<String> {
        text::read(&self.path, SIZE_LIMIT)
    }

    pub fn read(&self) -> Result<Plan> {
        Ok(Plan::parse(&self.text()?))
    }

    /// `progress.md` or `progress-<slug>.md` beside the plan, if it exists.
    pub fn progress(&self) -> Option<PathBuf> {
        let mut beside = files_in(self.path.parent()?);
        beside.find(|file| slug(file, "progress") == Some(self.slug.as_deref()) && file.is_file())
    }

    /// The directory that holds `.harness/`. The plan's paths and commands start from it.
    pub fn home(&self) -> &Path {
        self.path.ancestors().nth(2).unwrap_or(&self.path)
    }
}

/// The plans of the nearest directory that has any, `PLAN.md` first and then by name.
pub fn find(project: &Project) -> Vec<PlanFile> {
    let files = nearest(project, "plan");
    files.iter().filter_map(|it| PlanFile::at(it)).collect()
}

/// The same for progress files, whether or not they have a plan.
pub fn progress_files(project: &Project) -> Vec<PathBuf> {
    nearest(project, "progress")
}

/// The plans of every directory that speaks for the project, nearest first.
pub fn find_all(project: &Project) -> Vec<PlanFile> {
    let files = project.homes().iter().flat_map(|it| in_home(it, "plan"));
    files.filter_map(|it| PlanFile::at(&it)).collect()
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
    let is_word = |it: char| it.is_alphanumeric() || matches!(it, '_' | '-');
    (slug.starts_with(char::is_alphanumeric) && slug.chars().all(is_word)).then_some(Some(slug))
}
