//! JUnit's XML report, which most runners can write, and which Maven and Gradle always do.

use roxmltree::Document;

use super::{Counts, Outcome, Reader};

pub(super) fn read(reader: &mut Reader, text: &str) -> bool {
    let text = text.trim_start_matches(['\u{feff}', ' ', '\n']);
    if !text.starts_with("<?xml") && !text.starts_with("<testsuite") {
        return false;
    }
    let Ok(document) = Document::parse(text) else {
        return false;
    };
    let mut counts = Counts::default();
    for case in document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
    {
        let child = |tag| case.children().find(|node| node.has_tag_name(tag));
        let failure = child("failure").or(child("error"));
        let (outcome, count) = if failure.is_some() {
            (Outcome::Failed, &mut counts.failed)
        } else if child("skipped").and_then(|node| node.attribute("type")) == Some("pytest.xfail") {
            (Outcome::Skipped, &mut counts.xfailed)
        } else if child("skipped").is_some() {
            (Outcome::Skipped, &mut counts.skipped)
        } else {
            (Outcome::Passed, &mut counts.passed)
        };
        *count += 1;
        let parts = ["classname", "name"].map(|name| case.attribute(name).unwrap_or_default());
        reader.test(parts.join(".").trim_start_matches('.'), outcome);
        let why = failure.and_then(|node| node.attribute("message").or(node.text()));
        why.unwrap_or_default()
            .lines()
            .for_each(|line| reader.detail(line));
    }
    reader.summary(counts)
}
