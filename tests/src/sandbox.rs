use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use assert_fs::TempDir;
use checkrein_base::paths::real;
use serde_json::{Value, json};

use crate::{Ran, binaries, repository};

const GIT_SETTINGS: &str = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n\
                            [protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n[gc]\nauto = 0\n";

/// A scratch home with a project in it. Paths that its methods take start from the project.
pub struct Sandbox {
    pub home: PathBuf,
    pub project: PathBuf,
    obeys_permissions: bool,
    _folder: TempDir,
}

impl Sandbox {
    /// An empty project outside git.
    pub fn plain() -> Self {
        let folder = TempDir::new().unwrap();
        let home = real(folder.path()).join("home");
        let sandbox = Self {
            project: home.join("code/project"),
            home,
            obeys_permissions: false,
            _folder: folder,
        };
        fs_err::create_dir_all(&sandbox.project).unwrap();
        fs_err::create_dir_all(sandbox.home.join("tmp")).unwrap();
        sandbox.write(sandbox.home.join(".gitconfig"), GIT_SETTINGS);
        sandbox
    }

    /// A repository whose one commit holds `README.md` and `src/main.txt`.
    pub fn repository() -> Self {
        let sandbox = Self::plain();
        sandbox
            .write("README.md", "readme\n")
            .write("src/main.txt", "one\n");
        sandbox.sh("git init -q && git add -A && git commit -qm first");
        sandbox
    }

    /// Holds its commands to files' permissions, as any user is, even when root runs the tests.
    #[must_use]
    pub fn unprivileged(mut self) -> Self {
        self.obeys_permissions = true;
        self
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.project.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, content).unwrap();
        self
    }

    /// Makes a file look as if it was last changed `age` ago.
    pub fn backdate(&self, path: impl AsRef<Path>, age: Duration) -> &Self {
        let file = std::fs::File::open(self.path(path)).unwrap();
        file.set_modified(SystemTime::now() - age).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.path(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// A command in the project, with nothing of this machine's environment but its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("HOME", &self.home)
            .env("TMPDIR", self.home.join("tmp"));
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("LANG", "C.UTF-8");
        if self.obeys_permissions {
            drop_roots_access(&mut command);
        }
        command
    }

    /// Runs a test's own set-up script, which must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = Ran::of(self.command("sh").args(["-ec", script]), b"");
        ran.success().stdout.trim_end().to_owned()
    }

    /// Commits everything as someone else did before a clone: the reflog does not show it.
    pub fn commit_as_cloned(&self) -> &Self {
        self.sh("git add -A; git commit -qm theirs --allow-empty; rm -rf .git/logs");
        self
    }

    /// A command for one of our binaries.
    pub fn binary(&self, name: &str) -> Command {
        self.command(binaries().join(name))
    }

    pub fn checkrein(&self, arguments: &[&str]) -> Ran {
        self.checkrein_in("", arguments)
    }

    pub fn checkrein_in(&self, directory: impl AsRef<Path>, arguments: &[&str]) -> Ran {
        Ran::of(
            self.binary("checkrein")
                .current_dir(self.path(directory))
                .args(arguments),
            b"",
        )
    }

    /// A captured Claude Code payload from `tests/payloads`, moved into this project, with the
    /// top-level keys of `changes` laid over it.
    pub fn payload(&self, name: &str, changes: Value) -> Value {
        let file = repository().join(format!("tests/payloads/{name}.json"));
        let captured = fs_err::read_to_string(file)
            .unwrap()
            .replace("/home/user/project", self.project.to_str().unwrap())
            .replace("/home/user/", &format!("{}/", self.home.display()));
        let mut payload: Value = serde_json::from_str(&captured).unwrap();
        payload["session_id"] = json!("session");
        let fields = payload.as_object_mut().unwrap();
        fields.extend(changes.as_object().cloned().unwrap_or_default());
        payload
    }

    /// Fires a hook as Claude Code would, with a captured payload.
    pub fn fire(&self, hook: &str, payload: &str, changes: Value) -> Ran {
        let payload = self.payload(payload, changes);
        let event = payload["hook_event_name"].as_str().unwrap();
        self.fire_bytes(hook, event, payload.to_string().as_bytes())
    }

    pub fn fire_bytes(&self, hook: &str, event: &str, input: &[u8]) -> Ran {
        Ran::of(&mut self.hook_command(hook, event), input)
    }

    pub fn hook_command(&self, hook: &str, event: &str) -> Command {
        let mut command = self.binary(hook);
        command.args(["claude-code", event]);
        command.env("CLAUDE_PROJECT_DIR", &self.project);
        command
    }

    /// Every entry of the journal.
    pub fn journal(&self) -> Vec<Value> {
        let log = self.checkrein(&["log", "--all", "--json"]).success();
        log.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The names of all snapshots, newest first.
    pub fn snapshots(&self) -> Vec<String> {
        let listed = self
            .checkrein(&["snapshots", "--all", "--json"])
            .success()
            .json();
        let name = |snapshot: &Value| snapshot["name"].as_str().unwrap().to_owned();
        listed.as_array().unwrap().iter().map(name).collect()
    }
}

#[cfg(target_os = "linux")]
fn drop_roots_access(command: &mut Command) {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    const CAP_DAC_READ_SEARCH: libc::c_ulong = 2;
    // SAFETY: prctl is safe between fork and exec. It fails for other users, who have nothing to drop.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_READ_SEARCH);
            Ok(())
        });
    }
}

#[cfg(not(target_os = "linux"))]
fn drop_roots_access(_: &mut Command) {}
