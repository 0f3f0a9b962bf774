//! Each hook alone in a real host, with a scratch home and a scripted model.

mod scenarios;
mod scene;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use checkrein_base::text;
use checkrein_host_driver::Program;
use checkrein_hosts::Dialect;
use checkrein_runtime::Hook;
use clap::Args;
use clap::builder::PossibleValuesParser;
use serde::Serialize;
use serde_json::json;

use self::scenarios::SCENARIOS;
use self::scene::Scene;
use super::Report;
use crate::style;

#[derive(Args)]
pub struct Arguments {
    /// The hooks to verify [default: all]
    #[arg(hide_possible_values = true, value_parser = PossibleValuesParser::new(checkrein_marketplace::hooks().map(|hook| hook.name)))]
    hooks: Vec<String>,
    /// claude-code, codex or copilot
    #[arg(long, default_value = "claude-code")]
    host: Dialect,
    /// The host's program [default: claude, codex or copilot, on the PATH]
    #[arg(long, alias = "claude", value_name = "FILE")]
    program: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Proof {
    hook: &'static str,
    plugin: &'static str,
    fired: bool,
    took_effect: bool,
    effect: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let host = arguments.host;
    Program::of(host)?;
    let name = host.host().layout().programs[0];
    let program = match &arguments.program {
        Some(file) => {
            which::which(file).with_context(|| format!("cannot run {}", text::path(file)))?
        }
        None => match which::which(name) {
            Ok(file) => file,
            Err(_) => {
                let line = format!(
                    "Skipped: {name} is not on the PATH, so nothing was verified. Name it with --program."
                );
                return Ok(Report::new(
                    true,
                    json!({"skipped": true, "hooks": []}),
                    vec![line],
                ));
            }
        },
    };
    let is_chosen = |hook: &&Hook| {
        arguments.hooks.is_empty() || arguments.hooks.iter().any(|name| name == hook.name)
    };
    let program = std::path::absolute(program)?;
    let is_shipped = |hook: &&Hook| !checkrein_hosts::registrations(host.host(), hook).is_empty();
    let cache = checkrein_base::scratch::Scratch::new("verify")?;
    let proofs: Vec<_> = checkrein_marketplace::hooks()
        .filter(is_chosen)
        .filter(is_shipped)
        .map(|hook| prove(hook, host, &program, cache.path()))
        .collect();

    ensure!(
        !proofs.is_empty(),
        "{} runs none of those hooks",
        host.title()
    );

    let yes = |is_so: bool| {
        if is_so {
            style::good("yes")
        } else {
            style::bad("NO")
        }
    };
    let mut rows = vec![
        ["Hook", "Fired", "Took effect", "Effect"]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(proofs.iter().map(|proof| {
        vec![
            proof.hook.into(),
            yes(proof.fired),
            yes(proof.took_effect),
            proof.effect.into(),
        ]
    }));
    let mut lines = style::columns(&rows);
    lines.extend(proofs.iter().filter_map(|proof| {
        Some(format!(
            "{}: {}",
            proof.hook,
            text::one_line(proof.problem.as_ref()?)
        ))
    }));
    let is_well = proofs.iter().all(|proof| proof.fired && proof.took_effect);
    Ok(Report::new(
        is_well,
        json!({"skipped": false, "hooks": proofs}),
        lines,
    ))
}

fn prove(hook: &'static Hook, host: Dialect, program: &Path, cache: &Path) -> Proof {
    let mut proof = Proof {
        hook: hook.name,
        plugin: hook.plugin,
        fired: false,
        took_effect: false,
        effect: "",
        problem: None,
    };
    let mut attempt = || {
        let scenario = SCENARIOS
            .iter()
            .find(|scenario| scenario.hook == hook.name)
            .context("it has no scenario")?;
        proof.effect = scenario.effect;
        let scene = Scene::new(hook, host, program, cache)?;
        let took_effect = (scenario.play)(&scene);
        (proof.fired, proof.took_effect) = (scene.has_fired(), matches!(took_effect, Ok(true)));
        ensure!(
            took_effect?,
            "its effect did not show. {}",
            scene.complaints()
        );
        Ok(())
    };
    proof.problem = attempt().err().map(|error| format!("{error:#}"));
    proof
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_hook_is_left_out() {
        let covered: std::collections::BTreeSet<_> = super::SCENARIOS
            .iter()
            .map(|scenario| scenario.hook)
            .collect();
        let declared: std::collections::BTreeSet<_> = checkrein_marketplace::hooks()
            .map(|hook| hook.name)
            .collect();
        assert_eq!(covered, declared);
    }
}
