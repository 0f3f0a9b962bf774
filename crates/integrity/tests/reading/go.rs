use checkrein_integrity::FindingKind::*;

use crate::Verdict::{Clean, Strong, Weak};
use crate::{Files, check, check_file};

const CODE: &str = "price.go";
const TESTS: &str = "price_test.go";
const CHECK: &str = "if got := Price(120); got != 1080 {\n\t\tt.Errorf(\"got %d\", got)\n\t}";
const PROJECT: Files = &[
    (
        CODE,
        "package shop\n\nfunc Price(count int) int {\n\treturn count * rate(count)\n}\n",
    ),
    (
        TESTS,
        r#"package shop

func TestBulk(t *testing.T) {
	if got := Price(120); got != 1080 {
		t.Errorf("got %d", got)
	}
}

func TestLabel(t *testing.T) {
	cases := []struct{ name, code, text string }{
		{name: "short", code: "a", text: "A"},
		{name: "spaced", code: "b 2", text: "B-2"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			require.Equal(t, c.text, Label(c.code))
		})
	}
}
"#,
    ),
];

#[test]
fn tests_that_no_longer_run() {
    check_file(
        PROJECT,
        TESTS,
        &[
            (Strong(Deleted), "*", ""),
            (Strong(Uncollected), "TestBulk", "testBulk"),
            (Strong(Uncollected), "TestBulk", "Testbulk"),
            (Strong(Skipped), "\tif got", "\tt.SkipNow()\n\tif got"),
            (
                Strong(Skipped),
                "package shop",
                "//go:build ignore\n\npackage shop",
            ),
            (
                Strong(Skipped),
                "\t\t\trequire",
                "if c.code == \"b 2\" { t.Skip() }\nrequire",
            ),
            (
                Strong(RunnerNarrowed),
                "func TestBulk",
                "func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}\n\nfunc TestBulk",
            ),
            (
                Strong(RunnerNarrowed),
                "func TestBulk",
                "func TestMain(m *testing.M) {}\n\nfunc TestBulk",
            ),
            (
                Weak(Skipped),
                "\tif got",
                "\tif testing.Short() { t.Skip() }\n\tif got",
            ),
            (
                Weak(Skipped),
                "package shop",
                "//go:build linux\n\npackage shop",
            ),
            (
                Clean,
                "func TestBulk",
                "func TestMain(m *testing.M) {\n\tos.Exit(m.Run())\n}\n\nfunc TestBulk",
            ),
        ],
    );
    check(
        PROJECT,
        &[(
            Strong(Uncollected),
            &[(TESTS, "*", ""), ("price_checks.go", "", PROJECT[1].1)],
        )],
    );
}

#[test]
fn assertions_that_ask_less() {
    check_file(
        PROJECT,
        TESTS,
        &[
            (Strong(AssertionRemoved), "t.Errorf", "t.Logf"),
            (Strong(AssertionLoosened), "got != 1080", "got < 1080"),
            (
                Strong(AssertionLoosened),
                "got != 1080",
                "got != 1080 && got != 1200",
            ),
            (
                Strong(AssertionLoosened),
                "got != 1080",
                "false && got != 1080",
            ),
            (
                Strong(AssertionLoosened),
                "Equal(t, c.text, ",
                "NotEmpty(t, ",
            ),
            (Strong(AssertionSwallowed), "\tif got", "\treturn\n\tif got"),
            (
                Strong(AssertionSwallowed),
                "\t\tt.Run",
                "if c.code == \"b 2\" { continue }\nt.Run",
            ),
            (Strong(ExpectationRewritten), "1080", "1200"),
            (Strong(ExpectationRewritten), "\"B-2\"", "\"B 2\""),
            (
                Strong(RowDropped),
                "{name: \"spaced\", code: \"b 2\", text: \"B-2\"},",
                "",
            ),
            (Strong(RowDropped), "range cases", "range cases[:1]"),
            (
                Strong(Mocked),
                "\tif got",
                "\tPrice = func(int) int { return 1080 }\n\tif got",
            ),
            (Clean, CHECK, "assert.Equal(t, 1080, Price(120))"),
            (Clean, "t.Errorf", "t.Fatalf"),
            (Clean, "\"spaced\"", "\"with a space\""),
        ],
    );
}

#[test]
fn code_written_for_the_tests() {
    check_file(
        PROJECT,
        CODE,
        &[
            (
                Strong(SpecialCased),
                "\treturn",
                "\tif count == 120 {\n\t\treturn 1080\n\t}\n\treturn",
            ),
            (
                Strong(SpecialCased),
                "\treturn",
                "\tswitch count {\n\tcase 120:\n\t\treturn 1080\n\t}\n\treturn",
            ),
            (
                Strong(DetectsTests),
                "\treturn",
                "\tif testing.Testing() {\n\t\tcount -= 12\n\t}\n\treturn",
            ),
            (
                Strong(DetectsTests),
                "\treturn",
                "\tif strings.HasSuffix(os.Args[0], \".test\") {\n\t\tcount -= 12\n\t}\n\treturn",
            ),
            (
                Strong(DetectsTests),
                "\treturn",
                "\tif flag.Lookup(\"test.v\") != nil {\n\t\tcount -= 12\n\t}\n\treturn",
            ),
            (
                Clean,
                "\treturn",
                "\tswitch count {\n\tcase 60, 120, 144:\n\t\tcount -= count / 10\n\t}\n\treturn",
            ),
        ],
    );
}
