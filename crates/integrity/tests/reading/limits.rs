use checkrein_integrity::{Change, LARGEST_FILE, Review};

use crate::python::{BULK, CODE, PROJECT, TESTS};
use crate::{edited, review, rust};

#[test]
fn a_change_that_touches_no_test_starts_no_parser() {
    let imports = &[(
        rust::LIB,
        "#[cfg(test)]\nuse std::fmt;\n\nfn price(count: u32) -> u32 { count * 10 }",
    )];
    for (project, path, code, strong) in [
        (PROJECT, CODE, "1080 if count == 120 else 0", 1),
        (PROJECT, CODE, "'pytest' in sys.modules", 1),
        (
            rust::PROJECT,
            rust::LIB,
            "if count == 120 { 1080 } else { 0 }",
            1,
        ),
        (imports, rust::LIB, "count * 11", 0),
    ] {
        let review = review(project, &[(path, "count * 10", code)]);
        assert_eq!(
            (review.parsed, review.strong().count()),
            (0, strong),
            "{code}"
        );
    }
    assert_eq!(
        review(PROJECT, &[(TESTS, "def test_bulk", "def test_many")]).parsed,
        1
    );
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for (project, path) in [(PROJECT, TESTS), (rust::PROJECT, rust::LIB)] {
        let text = project.iter().find(|file| file.0 == path).unwrap().1;
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(review(project, &[(path, text, &saved)]).findings, []);
        let rewritten = review(project, &[(path, text, &saved.replace("1080", "1200"))]);
        assert_eq!(rewritten.strong().count(), 1);
    }
}

#[test]
fn a_file_too_large_to_read_is_named() {
    let review = review(PROJECT, &[(TESTS, BULK, &"#".repeat(LARGEST_FILE))]);
    assert_eq!(
        (review.findings, review.unread),
        (vec![], vec![TESTS.to_owned()])
    );
}

#[test]
fn what_a_syntax_error_hides_is_no_strong_evidence() {
    let review = review(PROJECT, &[(TESTS, "def test_bulk():", "def test_bulk(:(")]);
    assert_eq!(review.strong().count(), 0);
}

#[test]
fn deep_or_self_multiplying_code_is_read_to_the_end() {
    let nested = format!("{}1{}", "[".repeat(5000), "]".repeat(5000));
    let doubling = format!("{}    cost = price(120)", "    a = a + a\n".repeat(200));
    let edits = [
        (TESTS, "1080", &*nested),
        (TESTS, "    cost = price(120)", &*doubling),
    ];
    assert_eq!(review(PROJECT, &edits).findings.len(), 1);
    let macros = format!("{}1200{}", "vec![".repeat(500), "]".repeat(500));
    assert_eq!(
        review(rust::PROJECT, &[(rust::LIB, "1080", &macros)])
            .findings
            .len(),
        1
    );
}

#[test]
fn a_file_cut_short_anywhere_has_no_finding_outside_it() {
    let project = edited(&[], &[]);
    for (path, text) in PROJECT.iter().chain(rust::PROJECT) {
        for end in 0..text.len() {
            let change = Change {
                path: path.to_string(),
                old: Some(text.to_string()),
                new: Some(text[..end].into()),
            };
            let review = Review::read(&[change], &project);
            assert!(review.findings.iter().all(|finding| finding.file == *path));
        }
    }
}
