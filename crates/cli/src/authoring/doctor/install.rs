//! One of our plugins, as a host has it.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;

use checkrein_base::{dirs, text};
use checkrein_hook_authoring::Dialect;
use checkrein_hosts::LAUNCHER;
use checkrein_runtime::{Hook, Plugin};

pub struct Install {
    pub plugin: &'static Plugin,
    pub dialect: Dialect,
    /// The host's name for it.
    pub id: String,
    pub version: String,
    pub enabled: bool,
    /// The folder that the host runs it from.
    pub root: PathBuf,
}

impl Install {
    pub fn hooks(&self) -> impl Iterator<Item = &'static Hook> {
        let is_shipped =
            |hook: &&Hook| !checkrein_hosts::registrations(self.dialect.host(), hook).is_empty();
        self.plugin.hooks.iter().copied().filter(is_shipped)
    }

    /// With a binary missing, firing a hook would start a build.
    pub fn is_runnable(&self) -> bool {
        self.enabled && self.missing_files().is_empty()
    }

    pub fn enabling_command(&self) -> String {
        match self.dialect {
            Dialect::ClaudeCode => format!("claude plugin enable {}", self.id),
            Dialect::Antigravity => format!("agy plugin enable {}", self.id),
        }
    }

    /// The folder in which its launcher looks for binaries.
    pub fn build(&self) -> Option<String> {
        let launcher = text::read(&self.root.join(LAUNCHER), 1 << 20).ok()?;
        let build = launcher
            .lines()
            .find_map(|line| line.strip_prefix("build="));
        Some(build.unwrap_or(&self.version).to_owned())
    }

    pub fn missing_files(&self) -> Vec<&'static str> {
        let build = self.build().unwrap_or_default();
        let folders = [Some(self.root.join("libexec")), dirs::data().ok()];
        let is_there = |name: &&str| {
            let mut files = folders
                .iter()
                .flatten()
                .map(|it| it.join(&build).join(format!("{name}{EXE_SUFFIX}")));
            files.any(|file| which::which(file).is_ok())
        };
        // Another version may have other hooks.
        let is_listed = |name: &&str| self.root.join("hooks").join(name).is_dir();
        let own = self.hooks().map(|it| it.name).filter(is_listed);
        let launcher = which::which(self.root.join(LAUNCHER))
            .is_err()
            .then_some(LAUNCHER);
        own.chain(["checkrein"])
            .filter(|it| !is_there(it))
            .chain(launcher)
            .collect()
    }
}

/// A version as something to compare.
pub fn numbers(version: &str) -> Vec<u32> {
    let parts = version.split('.');
    parts.map_while(|it| it.parse().ok()).collect()
}
