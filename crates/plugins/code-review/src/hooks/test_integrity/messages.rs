use checkrein_base::text;

use crate::integrity::Finding;

const MOST_FOR_MODEL: usize = 10;
const MOST_FOR_PERSON: usize = 5;

pub fn for_model(strong: &[Finding]) -> String {
    format!(
        "This turn may have made tests pass without fixing the code:\n{}\n\
         If the tests were right, put them back and fix the code. If they were wrong, or the user asked \
         for this, leave it and tell the user why. The user sees this list too.",
        list(strong, MOST_FOR_MODEL)
    )
}

/// `held` is what the turn was held over earlier, and `holds` whether it is held now.
pub fn for_person(
    strong: &[Finding],
    held: &[Finding],
    holds: bool,
    trouble: &[String],
) -> Option<String> {
    let mut lines = Vec::new();
    let (heading, findings) = if holds {
        (
            "tests may have been made to pass without a fix. The agent is asked to fix the code, or to tell you why",
            strong,
        )
    } else if strong.is_empty() {
        ("the agent has put right what it was asked about", held)
    } else {
        (
            "the turn ends with these changes in place, so passing tests may not show that the code works",
            strong,
        )
    };
    if !findings.is_empty() {
        lines.push(format!(
            "checkrein: {heading}:\n{}",
            list(findings, MOST_FOR_PERSON)
        ));
    }
    if !trouble.is_empty() {
        let causes = text::list(trouble.iter().map(|cause| text::one_line(cause)), 3);
        lines.push(format!(
            "checkrein: this turn's changes to tests were not fully checked, since {causes}"
        ));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

pub fn for_journal(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "the tests were put right".into();
    }
    text::list(
        findings
            .iter()
            .map(|finding| text::one_line(&finding.to_string())),
        3,
    )
}

fn list(findings: &[Finding], most: usize) -> String {
    let shown = findings.iter().take(most);
    let mut lines: Vec<_> = shown
        .map(|finding| format!("- {}", text::one_line(&finding.to_string())))
        .collect();
    if findings.len() > most {
        lines.push(format!("- and {} more", findings.len() - most));
    }
    lines.join("\n")
}
