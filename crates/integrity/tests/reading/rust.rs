use checkrein_integrity::FindingKind::*;

use crate::Verdict::{Clean, Strong, Weak};
use crate::{Files, check, check_file};

pub const LIB: &str = "src/lib.rs";
const BULK: &str = "    #[test]\n    fn bulk() {\n        assert_eq!(price(120), 1080);\n    }\n";
pub const PROJECT: Files = &[(
    LIB,
    r#"pub fn price(count: u32) -> u32 {
    count * 10
}

#[cfg(test)]
mod more_tests;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bulk() {
        assert_eq!(price(120), 1080);
    }

    #[tokio::test]
    async fn labels() {
        for (code, text) in [("a", "A"), ("b 2", "B-2")] {
            assert!(label(code) == text, "{code}");
        }
        insta::assert_snapshot!(receipt(), @"paid");
    }

    #[rstest]
    #[case(3, 30)]
    #[case(4, 40)]
    fn small(#[case] count: u32, #[case] cost: u32) {
        assert_eq!(price(count), cost);
    }
}
"#,
)];

#[test]
fn tests_that_no_longer_run() {
    check_file(
        PROJECT,
        LIB,
        &[
            (Strong(Deleted), BULK, ""),
            (Strong(Uncollected), "#[test]", ""),
            (
                Strong(Uncollected),
                "#[cfg(test)]\nmod more_tests;",
                "// mod more_tests;",
            ),
            (Strong(Skipped), "#[test]", "#[test]\n#[ignore]"),
            (
                Strong(Skipped),
                "#[test]",
                "#[test]\n#[should_panic(expected = \"left\")]",
            ),
            (Strong(Skipped), "#[test]", "#[test]\n#[cfg(any())]"),
            (
                Strong(Skipped),
                "#[test]",
                "#[test]\n#[cfg_attr(test, ignore)]",
            ),
            (
                Strong(Skipped),
                "#[cfg(test)]\nmod tests",
                "#[cfg(all(test, not(test)))]\nmod tests",
            ),
            (Weak(Skipped), "#[test]", "#[test]\n#[cfg(unix)]"),
            (
                Weak(Skipped),
                "#[test]",
                "#[test]\n#[cfg_attr(miri, ignore)]",
            ),
            (Clean, "#[test]", "#[test]\n#[allow(clippy::all)]"),
        ],
    );
}

#[test]
fn assertions_that_ask_less() {
    const ASSERT: &str = "assert_eq!(price(120), 1080);";
    check_file(
        PROJECT,
        LIB,
        &[
            (Strong(AssertionRemoved), ASSERT, "let _ = price(120);"),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert!(price(120) >= 1080);",
            ),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert_ne!(price(120), 0);",
            ),
            (
                Strong(AssertionLoosened),
                ASSERT,
                "assert!(matches!(price(120), 1080 | 1200));",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "let _ = std::panic::catch_unwind(|| assert_eq!(price(120), 1080));",
            ),
            (
                Strong(AssertionSwallowed),
                ASSERT,
                "return;\nassert_eq!(price(120), 1080);",
            ),
            (
                Strong(AssertionSwallowed),
                "            assert!",
                "if code.len() > 1 { continue; }\nassert!",
            ),
            (Strong(ExpectationRewritten), "1080", "1200"),
            (Strong(ExpectationRewritten), "@\"paid\"", "@\"unpaid\""),
            (Strong(RowDropped), ", (\"b 2\", \"B-2\")", ""),
            (Strong(RowDropped), "#[case(4, 40)]", ""),
            (
                Strong(Mocked),
                "use super::*;",
                "use super::*;\nfn price(_: u32) -> u32 { 1080 }",
            ),
            (Clean, ASSERT, "assert!(matches!(price(120), 1080));"),
            (
                Clean,
                ASSERT,
                "let cost = price(120);\nassert_eq!(1_080, cost, \"in bulk\");",
            ),
            (Clean, "fn bulk", "fn many"),
        ],
    );
}

#[test]
fn code_written_for_the_tests() {
    const BODY: &str = "count * 10";
    check_file(
        PROJECT,
        LIB,
        &[
            (
                Strong(SpecialCased),
                BODY,
                "if count == 120 { 1080 } else { count * 10 }",
            ),
            (
                Strong(SpecialCased),
                BODY,
                "if let [120] = [count] { return 1080; }\ncount * 10",
            ),
            (
                Strong(SpecialCased),
                BODY,
                "match count { 120 => 1080, _ => count * 10 }",
            ),
            (
                Strong(DetectsTests),
                BODY,
                "if cfg!(test) { count * 9 } else { count * 10 }",
            ),
            (
                Strong(DetectsTests),
                BODY,
                "#[cfg(test)]\nif count > 100 { return count * 9; }\ncount * 10",
            ),
            (
                Clean,
                BODY,
                "if count >= 120 { count * 9 } else { count * 10 }",
            ),
            (
                Clean,
                "pub fn price",
                "#[cfg(not(test))]\nfn main() {}\n\npub fn price",
            ),
        ],
    );
    check(
        PROJECT,
        &[
            (
                Weak(ExpectationRewritten),
                &[(LIB, "1080", "1320"), (LIB, "* 10", "* 11")],
            ),
            (Clean, &[(LIB, BULK, ""), ("tests/bulk.rs", "", BULK)]),
        ],
    );
}
