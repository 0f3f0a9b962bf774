//! A scratch home with a repository, and a plugin that holds one hook and nothing else.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use checkrein_base::paths::real;
use checkrein_base::scratch::Scratch;
use checkrein_base::{env, process, text};
use checkrein_developer_safety::{TIMELINE, WORKTREE_LEAK_CHECK};
use checkrein_host_driver::{Driver, Program, Run, Session, Step};
use checkrein_hosts::claude_code::CATALOGUE;
use checkrein_hosts::{Dialect, Effect, LAUNCHER, Moment};
use checkrein_marketplace::{PLUGINS, generated};
use checkrein_runtime::{Hook, Plugin};
use serde_json::{Value, json};

const GIT_SETTINGS: &str =
    "[user]\nname = checkrein\nemail = checkrein@example.com\n[init]\ndefaultBranch = main\n";

pub struct Scene {
    pub project: PathBuf,
    home: PathBuf,
    driver: Driver,
    /// The host's own reports of the hook's runs.
    responses: RefCell<Vec<Value>>,
    _folder: Scratch,
}

impl Scene {
    pub fn new(hook: &Hook, host: Dialect, program: &Path, cache: &Path) -> Result<Self> {
        let folder = Scratch::new("verify")?;
        let home = real(folder.path()).join("home");
        let search_path = env::PATH.get().unwrap_or_default();
        let driver = Driver::new(host, program, &home)?
            .env("PATH", search_path)
            .unpacking_in(cache);
        let scene = Self {
            project: home.join("code/project"),
            driver,
            home,
            responses: RefCell::default(),
            _folder: folder,
        };
        scene.write("../../.gitconfig", GIT_SETTINGS)?;
        scene.write("README.md", "one\ntwo\nthree\nfour\n")?;
        scene.sh("git init -q && git add -A && git commit -qm first")?;
        scene.install(hook)?;
        Ok(scene)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: &str) -> Result<()> {
        fs_err::create_dir_all(&self.project)?;
        let file = self.project.join(path);
        fs_err::create_dir_all(file.parent().context("no folder")?)?;
        Ok(fs_err::write(file, content)?)
    }

    pub fn program(&self) -> &'static Program {
        self.driver.program
    }

    /// Whether a hook's answer about a call can end the turn.
    pub fn can_end_turns(&self) -> bool {
        let mut events = self.driver.dialect.contract().events.iter();
        events.any(|at| at.moments.contains(&Moment::BeforeTool) && at.honours(Effect::Halt))
    }

    pub fn has(&self, path: &str) -> bool {
        self.project.join(path).exists()
    }

    pub fn sh(&self, script: &str) -> Result<String> {
        let mut command = Command::new("sh");
        command
            .args(["-ec", script])
            .current_dir(&self.project)
            .env_clear();
        command
            .env("HOME", &self.home)
            .envs(env::PATH.get().map(|path| ("PATH", path)));
        let ran = process::run(command, Duration::from_secs(60))?;
        ensure!(ran.succeeded(), "{script}: {}", ran.stdout);
        Ok(ran.stdout)
    }

    pub fn run(&self, script: impl IntoIterator<Item = Step>) -> Result<Run> {
        self.run_with(script, |session| session)
    }

    pub fn run_with(
        &self,
        script: impl IntoIterator<Item = Step>,
        adjust: impl FnOnce(Session) -> Session,
    ) -> Result<Run> {
        let run = adjust(self.driver.session(&self.project, script)).run()?;
        let responses = run
            .events
            .iter()
            .filter(|event| event["subtype"] == "hook_response");
        self.responses.borrow_mut().extend(responses.cloned());
        Ok(run)
    }

    pub fn has_fired(&self) -> bool {
        self.home.join("fired").exists()
    }

    pub fn journal(&self) -> Result<String> {
        self.checkrein(&["log", "--all", "--json"])
    }

    pub fn checkrein(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(arguments).current_dir(&self.project);
        command
            .env_clear()
            .env("HOME", &self.home)
            .envs(env::PATH.get().map(|path| ("PATH", path)));
        Ok(process::run(command, Duration::from_secs(60))?.stdout)
    }

    /// What the hook printed, as the host heard it.
    pub fn complaints(&self) -> String {
        let responses = self.responses.borrow();
        let said = responses
            .iter()
            .filter_map(|response| response["output"].as_str());
        text::shorten(&said.collect::<String>(), 400)
    }

    /// With a space, as on a Mac.
    fn plugin(&self) -> PathBuf {
        self.home.join("Application Support/market/plugin")
    }

    fn install(&self, hook: &Hook) -> Result<()> {
        let alone = |plugin: &Plugin| {
            let index = plugin
                .hooks
                .iter()
                .position(|declared| declared.name == hook.name)?;
            // The leak check only reads what the timeline hook has recorded.
            let hooks = if hook.name == WORKTREE_LEAK_CHECK.name {
                &[&TIMELINE, &WORKTREE_LEAK_CHECK]
            } else {
                &plugin.hooks[index..=index]
            };
            Some(Plugin { hooks, ..*plugin })
        };
        let plugin = PLUGINS
            .iter()
            .find_map(alone)
            .context("it is in no plugin")?;
        for (path, mut manifest) in self.driver.dialect.host().manifests(&plugin) {
            // Without the plugin's own entry, whatever fires is this hook.
            if let Some(Value::Array(groups)) = manifest.pointer_mut("/hooks/SessionStart") {
                groups.remove(0);
            }
            self.write(self.plugin().join(path), &manifest.to_string())?;
        }
        let own =
            |file: &generated::File| file.path.ends_with(&format!("{}/{LAUNCHER}", plugin.name));
        let launcher = generated::files()
            .into_iter()
            .find(own)
            .context("there is no launcher")?;
        let build = launcher
            .content
            .lines()
            .find_map(|line| line.strip_prefix("build="));
        self.write_program(&self.plugin().join(LAUNCHER), &launcher.content)?;
        // Codex copies a plugin, so the binary is where the launcher would have fetched it to.
        let store = self
            .home
            .join(".local/share/checkrein")
            .join(build.unwrap_or_default());
        for Hook { name, .. } in plugin.hooks {
            let binary = checkrein_marketplace::binary(name)?;
            let binary =
                shlex::try_quote(binary.to_str().context("checkrein's path is not UTF-8")?)?;
            let mark = if *name == hook.name {
                ": >>~/fired"
            } else {
                ""
            };
            self.write_program(
                &store.join(name),
                &format!("#!/bin/sh\n{mark}\nexec {binary} \"$@\"\n"),
            )?;
        }

        let market = self.plugin().with_file_name("");
        let entry = json!({"name": plugin.name, "source": "./plugin"});
        let catalogue =
            json!({"name": "verify", "owner": {"name": "checkrein"}, "plugins": [entry]});
        self.write(market.join(CATALOGUE), &catalogue.to_string())?;
        self.driver.install(
            &market.to_string_lossy(),
            &[&format!("{}@verify", plugin.name)],
        )?;
        self.driver.approve_hooks()
    }

    fn write_program(&self, file: &Path, script: &str) -> Result<()> {
        self.write(file, script)?;
        self.sh(&format!(
            "chmod +x {}",
            shlex::try_quote(&file.to_string_lossy())?
        ))
        .map(drop)
    }
}
