//! Each installed hook, fired once as its host would fire it, on a scratch project.

use anyhow::Result;
use checkrein_base::paths::HARNESS;
use checkrein_base::scratch::Scratch;
use checkrein_hook_authoring::fire::{Launch, Occasion, Stage};
use checkrein_hook_authoring::hooks_file::{self, Handler};
use checkrein_hosts::installs::{Install, Problem};
use checkrein_hosts::{Dialect, registration};
use checkrein_runtime::halt::STOP;
use serde_json::Map;

const REMEDY: &str = "Run `checkrein install`, or install the plugin again.";

/// Returns the hooks that answered as they should.
pub fn fire_each_hook(install: &Install, problems: &mut Vec<Problem>) -> Result<Vec<&'static str>> {
    if !install.is_runnable() {
        return Ok(Vec::new());
    }
    let found = hooks_file::find(&install.root, Some(install.dialect)).unwrap_or_default();
    let mut fired = Vec::new();
    for hook in install.hooks() {
        let is_its = |handler: &Handler| {
            handler
                .command_line()
                .is_some_and(|line| line.split(' ').any(|word| word == hook.name))
        };
        let entry = found.files.iter().find_map(|file| {
            // Where the hook can refuse, that is the registration to try.
            let handler = file
                .handlers()
                .into_iter()
                .filter(is_its)
                .min_by_key(|handler| handler.event.name != "PreToolUse")?;
            let input = provocation(hook.name, file.dialect);
            let mut launch = Launch::of(file, &handler)?;
            if cfg!(windows) {
                // There each host has a line of its own, for a shell of its own, that comes to this.
                launch.command = registration::launcher(&install.root).display().to_string();
                let arguments = [hook.name, file.dialect.host().id(), handler.event.name];
                launch.arguments = Some(arguments.map(String::from).into());
            }
            Some((
                launch,
                Occasion::for_handler(file.dialect, &handler, None, &input)?,
            ))
        });
        let Some((launch, occasion)) = entry else {
            problems.push(Problem::new(
                "HOOK_FAILED",
                format!("{} does not register {}", install.id, hook.name),
                REMEDY,
            ));
            continue;
        };
        let project = Scratch::new("doctor")?;
        if hook.name == "kill-switch" {
            fs_err::create_dir(project.path().join(HARNESS))?;
            fs_err::write(project.path().join(HARNESS).join(STOP), "")?;
        }
        // The person's settings are checked apart, and their commands must not run here.
        let stage = Stage::new(Some(project.path()), false)?
            .env("XDG_CONFIG_HOME", &project.path().join("config"));
        let answer = stage.fire(&launch, &occasion)?.answer;
        let is_gate = hook.role == checkrein_runtime::Role::Gate;
        let fault = match answer.findings.first() {
            Some(finding) => finding.message.clone(),
            None if is_gate
                && answer.decision != checkrein_hook_authoring::answer::Decision::Deny =>
            {
                "it did not refuse a call that it must refuse".into()
            }
            None if !is_gate && answer.decision.is_refusal() => {
                format!("it refused a harmless call: {}", answer.reason)
            }
            None => {
                fired.push(hook.name);
                continue;
            }
        };
        problems.push(Problem::new(
            "HOOK_FAILED",
            format!("{} of {}: {fault}", hook.name, install.id),
            REMEDY,
        ));
    }
    Ok(fired)
}

/// The input of a call that the hook must refuse. It is data for the hook, and is never run.
fn provocation(hook: &str, dialect: Dialect) -> Map<String, serde_json::Value> {
    let command = match hook {
        "command-guard" => "checkrein resume",
        "secret-guard" => "gh auth token",
        _ => return Map::new(),
    };
    let key = dialect.authoring().format().shell_input;
    Map::from_iter([(key.into(), command.into())])
}
