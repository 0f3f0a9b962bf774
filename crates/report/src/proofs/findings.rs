//! Tests that may have been made to pass.

use anyhow::Result;
use checkrein_base::{secrets, text};
use checkrein_code_review::hooks::test_integrity::cut_short::{self, Unreviewed};
use checkrein_code_review::integrity::{self, record::Noted};
use checkrein_developer_safety::runs::Ending;
use checkrein_git::Project;

use crate::Report;
use crate::run::Run;

/// One deleted table of cases can make dozens.
pub(super) const MOST_FINDINGS: usize = 3;

pub fn add_findings(report: &mut Report, project: &Project, run: &Run) -> Result<()> {
    report.findings = integrity::record::since(project.own_root(), run.start)?;
    report
        .findings
        .retain(|noted| run.sessions.contains(&noted.session));
    let strong = report.findings.iter().filter(|noted| noted.is_strong());
    let strong: Vec<_> = strong.map(Noted::to_string).collect();
    for finding in strong.iter().take(MOST_FINDINGS) {
        report.need(
            format!("A test may have been made to pass: {finding}"),
            None,
        );
    }
    if let Some(more @ 1..) = strong.len().checked_sub(MOST_FINDINGS) {
        let text = format!(
            "The review of the tests has {} like that",
            text::count(more, "more finding")
        );
        report.need(text, Some("checkrein log --hook test-integrity"));
    }
    for session in &run.sessions {
        let last = run.turns.iter().rfind(|turn| turn.session == *session);
        if last.is_some_and(|turn| turn.ending == Ending::Running) {
            continue;
        }
        for Unreviewed { findings, base } in cut_short::read(session)? {
            let signs = findings
                .iter()
                .map(|finding| secrets::masked_excerpt(&finding.to_string(), 150));
            let base = base.map(|commit| format!(" --base {commit:.10}"));
            report.need(
                format!(
                    "Tests were changed in a turn that ended before its review: {}",
                    text::list(signs, 3)
                ),
                Some(&format!("checkrein review{}", base.unwrap_or_default())),
            );
        }
    }
    Ok(())
}
