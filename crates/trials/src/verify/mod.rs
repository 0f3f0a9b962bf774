//! Each hook alone in a real host, with a scratch home and a scripted model.

mod scenarios;
mod scene;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use checkrein_base::scratch::Scratch;
use checkrein_host_driver::Program;
use checkrein_hosts::Dialect;
use checkrein_runtime::Hook;
use serde::Serialize;

use self::scenarios::SCENARIOS;
use self::scene::Scene;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    pub hook: &'static str,
    pub plugin: &'static str,
    pub fired: bool,
    pub took_effect: bool,
    pub effect: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// Fails for a host that cannot be run against a scripted model.
pub fn check_host(host: Dialect) -> Result<()> {
    Program::of(host).map(drop)
}

/// Tries the hooks called `names`, or with none every hook that the host has.
pub fn prove_all(names: &[String], host: Dialect, program: &Path) -> Result<Vec<Proof>> {
    let is_chosen = |hook: &&Hook| names.is_empty() || names.iter().any(|name| name == hook.name);
    let is_shipped = |hook: &&Hook| !checkrein_hosts::registrations(host.host(), hook).is_empty();
    let (program, cache) = (std::path::absolute(program)?, Scratch::new("verify")?);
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
    Ok(proofs)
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
