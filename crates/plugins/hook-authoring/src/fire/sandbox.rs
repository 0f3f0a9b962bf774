//! A stranger's hook, run with no network, no home directory and a throwaway project.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::paths::real;
use checkrein_base::{process, text};

const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
    "/etc/localtime", "/etc/passwd", "/etc/group",
];
const REFUSAL: &str = "--sandbox cannot isolate the hook here, so it was not run";

pub(super) struct Sandbox {
    bubblewrap: PathBuf,
}

/// What a hook sees besides the system's programs.
pub(super) struct View<'a> {
    pub scratch: &'a Path,
    /// The empty folder that stands in for `project`.
    pub throwaway: &'a Path,
    pub project: &'a Path,
    pub directory: &'a Path,
    pub readable: Vec<PathBuf>,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        ensure!(cfg!(target_os = "linux"), "{REFUSAL}: that takes Linux");
        let bubblewrap = which::which("bwrap")
            .ok()
            .with_context(|| format!("{REFUSAL}: install bubblewrap"))?;
        let sandbox = Self { bubblewrap };
        let mut trial = sandbox.bare();
        trial.args(["--", "true"]);
        let trial = process::run(trial, Duration::from_secs(60)).context(REFUSAL)?;
        ensure!(trial.succeeded(), "{REFUSAL}: {}", trial.stdout.trim());
        Ok(sandbox)
    }

    /// A command that is ready for the hook's program and arguments.
    pub fn command<'a>(
        &self,
        view: &View,
        variables: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<Command> {
        let mut command = self.bare();
        let mut mount = |how: &str, from: &Path, to: &Path| {
            command.arg(how).args([from, to]);
        };
        mount("--bind", view.throwaway, view.project);
        mount("--bind", view.scratch, view.scratch);
        let home = std::env::home_dir().map(|home| real(&home));
        for path in &view.readable {
            let holds_home = home.as_ref().is_some_and(|home| home.starts_with(path));
            ensure!(
                !holds_home,
                "{REFUSAL}: {} holds the home directory",
                text::path(path)
            );
            mount("--ro-bind", path, path);
        }
        command.arg("--chdir").arg(view.directory);
        command.args([
            OsStr::new("--setenv"),
            "HOME".as_ref(),
            view.scratch.join("home").as_ref(),
        ]);
        // Not through bubblewrap's own environment, where a stranger's LD_PRELOAD would run outside.
        for (name, value) in variables {
            command.args(["--setenv", name, value]);
        }
        command.arg("--");
        Ok(command)
    }

    fn bare(&self) -> Command {
        let mut command = Command::new(&self.bubblewrap);
        command
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env("LANG", "C.UTF-8");
        command.args([
            "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session",
        ]);
        command.args([
            "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
        ]);
        for path in SYSTEM {
            command.args(["--ro-bind-try", path, path]);
        }
        command
    }
}
