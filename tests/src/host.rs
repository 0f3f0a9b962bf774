use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

use checkrein_hosts::Dialect;
use checkrein_marketplace::{PLUGINS, build};

use crate::{Driver, Ran, Sandbox, binaries, repository, skip};

impl Sandbox {
    /// A directory marketplace with nothing built, at a path with a space.
    pub fn unbuilt_marketplace(&self) -> PathBuf {
        let folder = self.home.join("Application Support/market place");
        if !folder.exists() {
            let copy = r#"mkdir -p "$2" && cd "$1" &&
                tar -cf - --exclude=libexec .claude-plugin plugins | tar -xf - -C "$2""#;
            let mut command = self.command("sh");
            Ran::of(
                command
                    .args(["-c", copy, "sh"])
                    .args([repository(), &folder]),
                b"",
            )
            .success();
        }
        folder
    }

    /// The same, with the binaries under test.
    pub fn marketplace(&self) -> PathBuf {
        let folder = self.unbuilt_marketplace();
        for plugin in PLUGINS {
            let libexec = folder.join("plugins").join(plugin.name).join("libexec");
            if fs_err::create_dir(&libexec).is_ok() {
                let mut link = self.command("ln");
                Ran::of(
                    link.arg("-s")
                        .args([binaries(), &libexec.join(build(plugin))]),
                    b"",
                )
                .success();
            }
        }
        folder
    }

    /// Puts the binaries under test where the launcher keeps those that it fetches.
    pub fn as_if_fetched(&self) {
        let store = self.home.join(".local/share/checkrein");
        fs_err::create_dir_all(&store).unwrap();
        for plugin in PLUGINS {
            checkrein_base::os::link(binaries(), &store.join(build(plugin))).unwrap();
        }
    }

    /// The real Claude Code with no plugin, or `None` if the test must be skipped.
    pub fn bare_claude(&self) -> Option<Driver> {
        self.named_by(Dialect::ClaudeCode, "CHECKREIN_CLAUDE")
    }

    /// The oldest supported Claude Code, with developer-safety installed.
    pub fn oldest_claude(&self) -> Option<Driver> {
        let claude = self.named_by(Dialect::ClaudeCode, "CHECKREIN_OLDEST_CLAUDE")?;
        let source = self.marketplace();
        let plugins = ["developer-safety@checkrein"];
        claude.install(source.to_str().unwrap(), &plugins).unwrap();
        Some(claude)
    }

    fn named_by(&self, dialect: Dialect, variable: &str) -> Option<Driver> {
        let Some(binary) = std::env::var_os(variable) else {
            skip(&format!(
                "{} is not fetched; scripts/test does that, with npm",
                dialect.title()
            ));
            return None;
        };
        // Python keeps its compiled copy of a file that is rewritten within a second at the same size.
        let driver = Driver::new(dialect, binary.as_ref(), &self.home).unwrap();
        Some(driver.env("PYTHONDONTWRITEBYTECODE", "1"))
    }

    /// The real Claude Code with `plugins` installed from [`Self::marketplace`].
    pub fn claude(&self, plugins: &[&str]) -> Option<Driver> {
        self.host(Dialect::ClaudeCode, plugins)
    }

    /// The same for any host that can be run. Its hooks are approved.
    pub fn host(&self, dialect: Dialect, plugins: &[&str]) -> Option<Driver> {
        let driver = self.bare_host(dialect)?;
        if dialect == Dialect::Codex {
            // It copies a plugin without its links, so the binaries go where the launcher would fetch them to.
            self.as_if_fetched();
        }
        let plugins: Vec<_> = plugins
            .iter()
            .map(|name| format!("{name}@checkrein"))
            .collect();
        let plugins: Vec<_> = plugins.iter().map(String::as_str).collect();
        driver
            .install(self.marketplace().to_str().unwrap(), &plugins)
            .unwrap();
        driver.approve_hooks().unwrap();
        Some(driver)
    }

    pub fn bare_host(&self, dialect: Dialect) -> Option<Driver> {
        let driver = self.named_by(dialect, &variable_of(dialect))?;
        if dialect != Dialect::Copilot {
            return Some(driver);
        }
        // Copilot takes seconds to unpack itself, so all tests share one copy.
        static UNPACKED: Once = Once::new();
        let driver = driver.unpacking_in(&repository().join("target/tools/copilot-unpacked"));
        UNPACKED.call_once(|| assert!(driver.subcommand(&["plugin", "list"]).unwrap().succeeded()));
        Some(driver)
    }

    /// `program` in the host's own cleared environment, with that host alone on the PATH.
    pub fn beside(&self, driver: &Driver, program: impl AsRef<OsStr>) -> Command {
        let folder = self.home.join(".local/bin");
        fs_err::create_dir_all(&folder).unwrap();
        let link = folder.join(driver.dialect.host().layout().programs[0]);
        if !link.exists() {
            let host = std::env::var_os(variable_of(driver.dialect)).unwrap();
            checkrein_base::os::link(host.as_ref(), &link).unwrap();
        }
        let (mut command, hosts) = (self.command(program), driver.command(&self.home));
        command.envs(
            hosts
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        command.env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
        command
    }
}

/// The variable in which `scripts/test` names a host's program.
fn variable_of(dialect: Dialect) -> String {
    format!(
        "CHECKREIN_{}",
        dialect.host().layout().programs[0].to_uppercase()
    )
}
