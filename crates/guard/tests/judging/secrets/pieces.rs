//! Values as real programs print them while someone is debugging.

use std::process::Command;

use checkrein_guard::secrets::Known;

use super::Project;

const RANDOM: &[&str] = &[
    "4be91c07d2a85f36e1b09c7d5a3f82e6",
    "q8Zr4mVx71LpTn5KwB2yHc9DfJ6sGa3E",
    "k#9$Lm!2x@Qw&7<é>?~z%R4/u",
];
const WORDS: &str = "purple-monkey-dishwasher-42";

fn with_known(value: &str, check: impl FnOnce(&Known)) {
    let project = Project::new();
    project.write(".env", &format!("API_KEY='{value}'\n"));
    let home = &project.fixture.situation.shell.home;
    check(&Known::gather(&project.files, &[], home, []));
}

/// What `line` prints, given `input` on standard input and as `$V`.
fn printed(line: &str, input: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("printf %s \"$V\" | {line}")]);
    let output = command.env("V", input).env("LC_ALL", "C").output().unwrap();
    assert!(output.status.success(), "{line}");
    String::from_utf8_lossy(&output.stdout).into()
}

fn python(expression: &str) -> String {
    format!(
        "python3 -X utf8 -c \"import base64, html, json, os, urllib.parse as url; v = os.environ['V']; b = v.encode(); print({expression})\""
    )
}

/// With some of the value's letters changed, the masked output must be the same, or it would tell the two apart.
fn assert_hidden(lines: &[String], value: &str, before: &str) {
    let other = format!("{}wyv{}vyw{}", &value[..5], &value[8..20], &value[23..]);
    let masked = |value: &str| {
        let mut outputs = Vec::new();
        with_known(value, |known| {
            let input = format!("{before}{value}");
            outputs.extend(
                lines
                    .iter()
                    .map(|line| known.mask(&printed(line, &input)).into_owned()),
            );
        });
        outputs
    };
    for ((line, one), other) in lines.iter().zip(masked(value)).zip(masked(&other)) {
        assert!(one.contains("[masked:API_KEY]"), "{line}: {one}");
        assert_eq!(one, other, "{line}");
    }
}

#[test]
fn dumps_and_wrapped_lines_are_masked() {
    let mut lines = Vec::from(
        [
            "od -An -tx1", "od -tx1z", "od -c", "od -b", "od -x", "od", "fold -w 7",
            "fold -w 20 | sed 's/^/E   /'", "base64 | fold -w 30",
        ]
        .map(String::from),
    );
    lines.push("iconv -f UTF-8 -t UTF-16LE | od -tx1z".into());
    for value in [RANDOM[0], RANDOM[1], WORDS] {
        for before in ["", "x", "ab", "key"] {
            assert_hidden(&lines, value, before);
        }
    }
}

#[test]
fn escapes_and_encodings_are_masked() {
    let lines = [
        "repr(b)",
        "ascii(v)",
        "json.dumps(v)",
        "json.dumps(json.dumps(v))",
        "url.quote_plus(v)",
        "url.quote(v)",
        "html.escape(v)",
        "b.hex()",
        "b[::-1]",
        "b.hex(':').upper()",
        "list(b)",
        "list(v)",
        "[hex(byte) for byte in b]",
        "base64.urlsafe_b64encode(b)",
        "v.encode('utf-16')",
        "base64.b64encode(v.encode('utf-16-le'))",
        "v.encode('utf-16-be').decode('latin-1')",
    ]
    .map(python);
    // Only ASCII has the same letters in every encoding.
    assert_hidden(&lines[..13], RANDOM[2], "");
    assert_hidden(&lines, WORDS, "");
}

#[test]
fn a_slice_of_a_random_value_is_masked() {
    for value in RANDOM {
        with_known(value, |known| {
            for slice in [&value[..8], &value[3..13], &value[value.len() - 8..]] {
                assert_eq!(
                    known.mask(&format!("got {slice} ***")),
                    "got [masked:API_KEY] ***"
                );
            }
        });
    }
}

#[test]
fn ordinary_text_that_shares_words_with_a_value_stays() {
    for (value, text) in [
        (
            WORDS,
            "a purple monkey dishwasher 42 in purple-monkey-dishwasher-app",
        ),
        ("postgres123", "user postgres\nport 5123, cG9zdGdyZXMK"),
        (
            "django-insecure-k#9$Lm!2x@Qw",
            "it starts with django-insecure-...",
        ),
        (
            "MyProjectDatabasePassword2024",
            "class MyProjectDatabase, 2024",
        ),
        ("demo_1234567890abcdef", "0123456789 1234567890 abcdef"),
        (RANDOM[0], "commit 4be91c0, which ends in 82e6"),
    ] {
        with_known(value, |known| assert_eq!(known.mask(text), text));
    }
}
