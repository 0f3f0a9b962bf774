//! How each host is given a marketplace's plugins, and how it is rid of them. This only says what
//! to do, and the installer does it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::installs::Marketplace;
use crate::{Dialect, LAUNCHER, antigravity, claude_code, codex, copilot};

/// The files of a plugin that name the launcher as a script, which Windows cannot start: each with
/// the text to replace there, and what replaces it. The other manifests name both launchers.
pub const FOR_WINDOWS: &[(&str, &str, &str)] = &[
    (
        "hooks/*.json", "/scripts/launch\",", "/scripts/launch.exe\",",
    ),
    (".mcp.json", "/scripts/launch\",", "/scripts/launch.exe\","),
    (
        "hooks.json", "\"exec ./scripts/launch ", "\"scripts\\\\launch.exe ",
    ),
    // A gate that dies must be heard.
    ("hooks.json", " || exit 0\"", "\""),
];

#[derive(Debug)]
pub enum Step {
    /// Runs the host's program with these arguments.
    Run(Vec<String>),
    /// The same, for a command that fails when it has nothing to do.
    Try(Vec<String>),
    /// Makes `to` a copy of `from`, less what matches the globs in `without`.
    Copy {
        from: PathBuf,
        to: PathBuf,
        without: &'static [&'static str],
    },
    Remove(PathBuf),
}

impl Step {
    pub(crate) fn run(arguments: &[&str]) -> Self {
        Self::Run(arguments.iter().map(|&word| word.into()).collect())
    }

    pub(crate) fn attempt(arguments: &[&str]) -> Self {
        Self::Try(arguments.iter().map(|&word| word.into()).collect())
    }
}

impl Marketplace {
    /// The hosts' names for the plugins.
    pub(crate) fn ids(self) -> impl Iterator<Item = String> {
        let plugins = self.plugins.iter();
        plugins.map(move |plugin| format!("{}@{}", plugin.name, self.name))
    }
}

impl Dialect {
    pub fn program(self) -> &'static str {
        self.host().layout().programs[0]
    }

    pub fn has_program(self) -> bool {
        which::which(self.program()).is_ok()
    }

    /// Whether this machine has the host, in a form that can be given plugins.
    pub fn is_present(self) -> bool {
        self.has_program() || self == Self::Antigravity && antigravity::registration::has_app()
    }

    /// Installs or updates every plugin from the directory marketplace at `root`, which stays there.
    pub fn steps_to_install(self, marketplace: Marketplace, root: &str) -> Result<Vec<Step>> {
        Ok(match self {
            Self::ClaudeCode => claude_code::registration::install(marketplace, root),
            Self::Codex => codex::registration::install(marketplace, root),
            Self::Copilot => copilot::registration::install(marketplace, root),
            Self::Antigravity => antigravity::registration::install(marketplace, root.as_ref())?,
        })
    }

    pub fn steps_to_uninstall(self, marketplace: Marketplace) -> Vec<Step> {
        match self {
            Self::ClaudeCode => claude_code::registration::uninstall(marketplace),
            Self::Codex => codex::registration::uninstall(marketplace),
            Self::Copilot => copilot::registration::uninstall(marketplace),
            Self::Antigravity => antigravity::registration::uninstall(marketplace),
        }
    }

    /// What the person must still do after an install, before any hook runs.
    pub fn left_to_do(self) -> Option<&'static str> {
        (self == Self::Codex).then_some(codex::registration::APPROVAL)
    }
}

/// The launcher of the plugin in `folder`, as this system can start it.
pub fn launcher(folder: &Path) -> PathBuf {
    let script = folder.join(LAUNCHER);
    let program = script.with_extension(std::env::consts::EXE_EXTENSION);
    program.components().collect()
}
