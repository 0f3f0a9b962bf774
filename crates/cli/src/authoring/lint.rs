use std::path::PathBuf;

use anyhow::Result;
use checkrein_base::text::count;
use checkrein_hook_authoring::{Dialect, hooks_file, lint};
use clap::Args;
use serde_json::json;

use super::{Report, show};

#[derive(Args)]
pub struct Arguments {
    /// A settings or hooks file, or the directory of a project, a plugin or a marketplace
    #[arg(default_value = ".")]
    path: PathBuf,
    /// claude-code, codex, copilot or antigravity [default: by each file's place]
    #[arg(long)]
    host: Option<Dialect>,
}

pub fn run(arguments: &Arguments) -> Result<Report> {
    let found = hooks_file::find(&arguments.path, arguments.host)?;
    let findings = lint::lint(&found);
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let warnings = findings.len() - errors;
    let hooks = found.files.iter().map(|file| file.handlers().len()).sum();
    let mut lines: Vec<_> = findings.iter().map(show).collect();
    lines.push(format!(
        "{}, {} ({} in {})",
        count(errors, "error"),
        count(warnings, "warning"),
        count(hooks, "hook"),
        count(found.files.len(), "file")
    ));
    let files: Vec<_> = found
        .files
        .iter()
        .map(|file| file.place(&[]).file)
        .collect();
    let json = json!({"errors": errors, "warnings": warnings, "hooks": hooks, "files": files, "findings": findings});
    Ok(Report::new(findings.is_empty(), json, lines))
}
