//! Judging hook files without running anything.

mod command;
mod script;

use checkrein_hosts::authoring::Linter;

use self::command::Commands;
use crate::Finding;
use crate::hooks_file::Found;

/// Everything wrong with the files, in the order of files and lines.
pub fn lint(found: &Found) -> Vec<Finding> {
    let mut findings = found.findings.clone();
    for file in &found.files {
        let (mut linter, commands) = (Linter::new(file), Commands { file });
        for handler in file.handlers() {
            if linter.handler(&handler) {
                for finding in commands.check(&handler) {
                    linter.report_key(&handler.at, handler.command_key(), finding);
                }
            }
        }
        findings.extend(linter.findings);
    }
    findings.sort_by_key(|finding| finding.place.as_ref().map(|at| (at.file.clone(), at.line)));
    findings.dedup();
    findings
}
