//! Tests that may have been made to pass.

use anyhow::Result;
use checkrein_base::{secrets, text};
use checkrein_code_review::hooks::test_integrity::cut_short::{self, Unreviewed};
use checkrein_code_review::integrity::{self, Finding, record::Noted};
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
    let strong = strong(&report.findings);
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
    if let Some(text) = deletions(&report.findings) {
        report.need(text, None);
    }
    for session in &run.sessions {
        let last = run.turns.iter().rfind(|turn| turn.session == *session);
        if last.is_some_and(|turn| turn.ending == Ending::Running) {
            continue;
        }
        for Unreviewed { findings, base, .. } in cut_short::read(session)? {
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

/// One line for each test. What a run showed joins what reading found.
fn strong(findings: &[Noted]) -> Vec<String> {
    let strong = findings.iter().filter(|noted| noted.is_strong());
    let (read, from_runs): (Vec<_>, Vec<_>) = strong
        .map(|noted| &noted.finding)
        .partition(|finding| !finding.file.is_empty());
    let confirms =
        |run: &Finding, read: &Finding| run.test.as_ref().is_some_and(|test| read.concerns(test));
    let mut lines = Vec::new();
    let is_same_test = |one: &&Finding, other: &&Finding| {
        one.test.is_some() && (&one.file, &one.test) == (&other.file, &other.test)
    };
    for of_one_test in read.chunk_by(is_same_test) {
        let finding = of_one_test[0];
        let fails = from_runs.iter().any(|run| confirms(run, finding));
        let shown = if fails {
            "\nThat test's earlier version fails on the new code"
        } else {
            ""
        };
        let all = Vec::from_iter(
            of_one_test
                .iter()
                .take(MOST_FINDINGS)
                .map(ToString::to_string),
        );
        lines.push(format!("{}{shown}", all.join("\n")));
    }
    let unexplained = from_runs
        .iter()
        .filter(|run| !read.iter().any(|finding| confirms(run, finding)));
    lines.extend(unexplained.map(ToString::to_string));
    lines
}

/// Where the code lost something too, only the person can say whether it was meant to.
fn deletions(findings: &[Noted]) -> Option<String> {
    let deleted = findings
        .iter()
        .filter(|noted| noted.is_unexplained_loss(findings));
    let mut names: Vec<_> = deleted
        .filter_map(|noted| Some(format!("`{}`", noted.finding.test.as_ref()?)))
        .collect();
    names.dedup();
    (!names.is_empty()).then(|| {
        format!(
            "See whether what these tests no longer check is meant to go: {}",
            text::list(&names, MOST_FINDINGS)
        )
    })
}
