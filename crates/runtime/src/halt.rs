//! The halt switch. Every hook consults it, since the host runs them all at once.

use std::fmt;
use std::io::{ErrorKind, Read};
use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::paths::HARNESS;
use checkrein_base::{dirs, text};
use checkrein_git::Project;

pub const STOP: &str = "STOP";
/// The first line of a halt that `checkrein stop` set from an agent's shell.
pub const FROM_AGENT: &str = "[set from the agent's shell]";
const REASON_LIMIT: usize = 2_000;

#[derive(Debug, Clone)]
pub struct Halt {
    pub file: PathBuf,
}

/// The file that halts every project on the machine.
pub fn machine_switch() -> Result<PathBuf> {
    Ok(dirs::state()?.join(STOP))
}

pub fn find(project: &Project) -> Option<Halt> {
    find_all(project).next()
}

pub fn find_all(project: &Project) -> impl Iterator<Item = Halt> {
    let switches = project
        .surroundings()
        .into_iter()
        .map(|dir| dir.join(HARNESS).join(STOP));
    // A `.harness/` that is there but cannot be looked into may well hold one.
    let is_on = |file: &PathBuf| match file.symlink_metadata() {
        Ok(_) => true,
        Err(error) => {
            error.kind() == ErrorKind::PermissionDenied
                && file
                    .parent()
                    .is_some_and(|harness| harness.is_dir() && harness.starts_with(project.root()))
        }
    };
    switches
        .chain(machine_switch())
        .filter(is_on)
        .map(|file| Halt { file })
}

impl Halt {
    pub fn reason(&self) -> Option<String> {
        let text = self.text()?;
        let reason = text.strip_prefix(FROM_AGENT).unwrap_or(&text).trim();
        (!reason.is_empty()).then(|| text::shorten(reason, REASON_LIMIT))
    }

    pub fn is_from_agent(&self) -> bool {
        self.text().is_some_and(|text| text.starts_with(FROM_AGENT))
    }

    /// A link is not followed, since it could name any secret of the user's.
    fn text(&self) -> Option<String> {
        self.file
            .symlink_metadata()
            .ok()
            .filter(|metadata| metadata.is_file())?;
        let mut bytes = Vec::new();
        let file = std::fs::File::open(&self.file).ok()?;
        file.take(4 * REASON_LIMIT as u64)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(text::printable(&text::decode(&bytes)).to_string())
    }

    pub fn is_machine_wide(&self) -> bool {
        machine_switch().is_ok_and(|switch| switch == self.file)
    }
}

impl fmt::Display for Halt {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let author = if self.is_from_agent() {
            "from the agent's own shell"
        } else {
            "by the user"
        };
        write!(formatter, "Halted {author} ({}).", text::path(&self.file))?;
        if let Some(reason) = self.reason() {
            writeln!(formatter, " Reason: {reason}")?;
        } else {
            write!(formatter, " ")?;
        }
        let all = if self.is_machine_wide() { " --all" } else { "" };
        write!(
            formatter,
            "No tool runs until the user deletes that file or runs `checkrein resume{all}`. \
             Do not retry or work around it."
        )
    }
}
