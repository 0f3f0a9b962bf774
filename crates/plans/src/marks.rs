//! What people put at the start of a line: a label, a box, a status or a number.

const DONE_MARKS: [char; 4] = ['✅', '✓', '✔', '☑'];
const OPEN_MARKS: [char; 8] = ['⬜', '☐', '⏳', '🚧', '❌', '🔄', '🔲', '⏸'];
const DONE_WORDS: &[&str] = &[
    "done", "complete", "completed", "finished", "implemented", "closed", "merged", "shipped",
    "resolved",
];
const OPEN_WORDS: &[&str] = &[
    "open", "todo", "to", "not", "in", "in-progress", "pending", "planned", "blocked", "doing",
    "wip", "started",
];
const CHECK_LABELS: &[&str] = &[
    "verify", "verify with", "verify by", "verified by", "to verify", "how to verify", "validate",
    "validation", "how to test", "to test", "test command", "test commands", "check", "checks",
    "done when", "proof",
];
const NUMBERED_WORDS: &[&str] = &["task", "step", "phase", "stage", "milestone", "unit"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Label {
    Status,
    Verification,
    /// `Run:`, which may name a check or something to do.
    Run,
    Expected,
    Evidence,
    Other,
}

/// The start of a title, such as `4.`, `T007` or `Step 2:`.
#[derive(Clone, Copy)]
pub(crate) struct Number<'a> {
    pub value: &'a str,
    /// One of [`NUMBERED_WORDS`], or empty.
    pub word: &'static str,
}

impl Label {
    pub(crate) fn named(name: &str) -> Self {
        if name.len() > 40 {
            return Self::Other;
        }
        let name = name.to_ascii_lowercase();
        let name = name.split(" (").next().unwrap_or_default();
        let is_short = name.split(' ').count() <= 3 && !name.contains('`');
        match name {
            "status" => Self::Status,
            "evidence" => Self::Evidence,
            "run" | "command" | "commands" => Self::Run,
            _ if CHECK_LABELS.contains(&name) => Self::Verification,
            _ if is_short && name.split(' ').any(|word| word == "verification") => {
                Self::Verification
            }
            _ if is_short && name.starts_with("expect") => Self::Expected,
            _ => Self::Other,
        }
    }
}

/// `**Name:** value`, `**Name**: value` or `Name: value`.
pub(crate) fn label(line: &str) -> Option<(Label, &str)> {
    let inner = line.trim_start_matches(['*', '_']);
    let emphasis = &line[..line.len() - inner.len()];
    if let Some((name, value)) = inner.split_once("**").filter(|_| emphasis == "**")
        && !name.contains(':')
        && Label::named(name) != Label::Other
        && !value.trim_start().starts_with(char::is_alphabetic)
    {
        let value = value.trim_start_matches([' ', ':', '–', '—']);
        return Some((Label::named(name), value.trim()));
    }
    let (name, value) = inner.split_once([':', '：'])?;
    let (name, value) = match name.trim_end().strip_suffix(emphasis) {
        Some(name) => (name, value),
        None => (name, value.strip_prefix(emphasis).unwrap_or(value)),
    };
    Some((Label::named(name.trim()), value.trim()))
}

/// A leading `[ ]` or `[x]`, and what follows it.
pub(crate) fn tick(text: &str) -> (Option<bool>, &str) {
    let boxed = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let Some((mark, rest)) = boxed else {
        return (None, text);
    };
    let mark = mark.trim_matches([' ', '\\', '\u{fe0f}']);
    if matches!(mark, "x" | "X") || mark.strip_prefix(DONE_MARKS) == Some("") {
        (Some(true), rest.trim_start())
    } else if matches!(mark.trim_matches(OPEN_MARKS), "" | "~" | "-" | "/") {
        (Some(false), rest.trim_start())
    } else {
        (None, text)
    }
}

/// A box or a check mark at the end, and what comes before it.
pub(crate) fn trailing_tick(text: &str) -> (Option<bool>, &str) {
    if let Some(before) = text.trim_end_matches('\u{fe0f}').strip_suffix(DONE_MARKS) {
        return (Some(true), before.trim_end());
    }
    let at = text.rfind(" [").unwrap_or(text.len());
    match tick(text[at..].trim_start()) {
        (Some(done), "") if !text.ends_with("[]") => (Some(done), text[..at].trim_end()),
        _ => (None, text),
    }
}

/// A status without the marks around it.
pub(crate) fn bare_status(value: &str) -> &str {
    value.trim_start_matches(['`', '*', '_', '\\'])
}

/// The first word of a status, in lower case.
pub(crate) fn status_word(value: &str) -> String {
    let is_end = |letter: char| letter.is_whitespace() || "`*_.,;".contains(letter);
    let word = bare_status(value).split(is_end).next();
    word.unwrap_or_default().to_lowercase()
}

/// Whether a status means done. `None` if it is no status of a task.
pub(crate) fn says_done(value: &str) -> Option<bool> {
    let word = status_word(value);
    if let (Some(done), _) = tick(bare_status(value)) {
        Some(done)
    } else if DONE_WORDS.contains(&word.as_str()) || word.starts_with(DONE_MARKS) {
        Some(true)
    } else {
        (OPEN_WORDS.contains(&word.as_str()) || word.starts_with(OPEN_MARKS)).then_some(false)
    }
}

/// A leading `4.`, `4)`, `2.1`, `2b.`, `U1.`, `T007` or `Task 4:`, and what follows it.
pub(crate) fn number(text: &str) -> (Option<Number<'_>>, &str) {
    let plain = text.trim_start_matches('*');
    let after = |word: &&'static str| {
        let (start, rest) = plain.split_at_checked(word.len())?;
        Some((*word, rest.strip_prefix(' ')?)).filter(|_| start.eq_ignore_ascii_case(word))
    };
    let (word, bare) = NUMBERED_WORDS.iter().find_map(after).unwrap_or(("", plain));
    let is_part = |letter: char| letter.is_ascii_alphanumeric() || letter == '.';
    let (written, rest) = bare.split_at(bare.find(|letter| !is_part(letter)).unwrap_or(bare.len()));
    let value = written.trim_end_matches('.');
    let digits = value.trim_start_matches(|letter: char| letter.is_ascii_uppercase());
    let letters = value.len() - digits.len();
    let suffix = digits.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let is_a_number = letters <= 2
        && digits.starts_with(|letter: char| letter.is_ascii_digit())
        && suffix.len() <= 1;
    // `S3 uploads` and `3 ways` start with no number, but spec-kit's `T007` does.
    let is_marked = written.contains('.')
        || rest.starts_with([')', ':'])
        || !word.is_empty()
        || letters == 1 && digits.len() - suffix.len() >= 3;
    if !is_a_number || !is_marked {
        return (None, text);
    }
    let title = rest.trim_start_matches([')', ':', '*', ' ', '\t', '-', '–', '—']);
    (Some(Number { value, word }), title)
}
