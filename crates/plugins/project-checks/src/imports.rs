//! Noticing that a tool removed an import, whatever the tool and the language.

use std::collections::BTreeSet;

const OPENERS: &[&str] = &["import", "from", "use", "pub use", "using", "#include"];

/// Sorting, merging and rewrapping imports loses no name.
pub(crate) fn any_lost(before: &str, after: &str) -> bool {
    !names(before).is_subset(&names(after))
}

/// Every word of every import statement.
fn names(source: &str) -> BTreeSet<&str> {
    let (mut names, mut depth, mut is_open) = (BTreeSet::new(), 0, false);
    for line in source.lines() {
        // A notebook holds each line in quotes.
        let line = line.trim().trim_start_matches('"');
        let line = line.strip_prefix("<?php ").unwrap_or(line);
        let opens = |opener: &&str| {
            line.strip_prefix(opener)
                .is_some_and(|rest| rest.starts_with([' ', '{', '(', '*']))
        };
        if !(is_open || OPENERS.iter().any(opens) || line.contains("require(")) {
            continue;
        }
        // Code after the statement on the same line may be wrapped onto lines of its own.
        let mut statements = line.split(';');
        let first = statements.next().into_iter();
        for statement in first.chain(statements.filter(|statement| statement.contains("import"))) {
            let words =
                statement.split(|character: char| !character.is_alphanumeric() && character != '_');
            names.extend(words.filter(|word| !word.is_empty()));
            depth += statement.matches(['(', '{']).count();
            depth = depth.saturating_sub(statement.matches([')', '}']).count());
        }
        is_open = depth > 0 || line.ends_with('\\');
    }
    names
}

#[cfg(test)]
mod tests {
    use super::any_lost;

    #[test]
    fn a_removed_name_is_told_from_a_rearranged_one() {
        let lost = [
            ("import os\n# os\n", "# os\n"),
            ("from a import (\n  b,\n  c,\n)\n", "from a import b\n"),
            ("import {a,b} from 'x'\n", "import { a } from \"x\";\n"),
            ("import (\n\t\"fmt\"\n\t\"os\"\n)\n", "import \"fmt\"\n"),
            ("<?php\nuse App\\User;\n", "<?php\n"),
            ("const fs = require('fs')\n", ""),
        ];
        let kept = [
            ("import re, os\n", "import os\nimport re\n"),
            (
                "import{b,a} from 'x';let c",
                "import {\n  a,\n  b,\n} from 'x';\nlet c;\n",
            ),
            ("use a::b;\nuse a::c;\nlet x;", "use a::{b, c};\n"),
        ];
        for (cases, expected) in [(&lost[..], true), (&kept[..], false)] {
            for (before, after) in cases {
                assert_eq!(any_lost(before, after), expected, "{before}");
            }
        }
    }
}
