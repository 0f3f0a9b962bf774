use std::path::PathBuf;

use anyhow::{Context, Result};
use checkrein_base::text;
use checkrein_hosts::Dialect;
use checkrein_trials::verify;
use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::json;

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

pub fn run(arguments: &Arguments) -> Result<Report> {
    let host = arguments.host;
    verify::check_host(host)?;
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
    let proofs = verify::prove_all(&arguments.hooks, host, &program)?;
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
