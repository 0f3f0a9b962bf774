//! What people put at the start of a line: a label, a box or a number.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Label {
    Status,
    Verification,
    Evidence,
    Other,
}

impl Label {
    pub(crate) fn named(name: &str) -> Self {
        let known = [
            ("status", Self::Status),
            ("verification", Self::Verification),
            ("evidence", Self::Evidence),
        ];
        let found = known.iter().find(|it| name.eq_ignore_ascii_case(it.0));
        found.map_or(Self::Other, |it| it.1)
    }
}

/// `**Name:** value`, `**Name**: value` or `Name: value`.
pub(crate) fn label(line: &str) -> Option<(Label, &str)> {
    let inner = line.trim_start_matches(['*', '_']);
    let emphasis = &line[..line.len() - inner.len()];
    if let Some((name, value)) = inner.split_once("**").filter(|_| emphasis == "**")
        && Label::named(name) != Label::Other
        && !value.trim_start().starts_with(char::is_alphabetic)
    {
        return Some((
            Label::named(name),
            value.trim_start_matches([' ', ':', '–', '—']).trim(),
        ));
    }
    let (name, value) = inner.split_once(':')?;
    let (name, value) = match name.trim_end().strip_suffix(emphasis) {
        Some(name) => (name, value),
        None => (name, value.strip_prefix(emphasis).unwrap_or(value)),
    };
    Some((Label::named(name.trim()), value.trim()))
}

/// A leading `[ ]` or `[x]`, and what follows it.
pub(crate) fn tick(text: &str) -> (Option<bool>, &str) {
    let boxed = text.strip_prefix('[').and_then(|it| it.split_once(']'));
    match boxed.map(|(mark, rest)| (mark.trim_matches([' ', '\\']), rest.trim_start())) {
        Some(("x" | "X" | "✓" | "✔", rest)) => (Some(true), rest),
        Some(("" | "~" | "-" | "/", rest)) => (Some(false), rest),
        _ => (None, text),
    }
}

/// A box at the end, and what comes before it.
pub(crate) fn trailing_tick(text: &str) -> (Option<bool>, &str) {
    let at = text.rfind(" [").unwrap_or(text.len());
    match tick(text[at..].trim_start()) {
        (Some(done), "") if !text.ends_with("[]") => (Some(done), text[..at].trim_end()),
        _ => (None, text),
    }
}

/// A leading `4.`, `4)` or `Task 4:`, and what follows it.
pub(crate) fn number(text: &str) -> (Option<&str>, &str) {
    let bare = text.strip_prefix("Task ").unwrap_or(text);
    let rest = bare.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
    let digits = &bare[..bare.len() - rest.len()];
    let title = rest.trim_start_matches([')', ':']);
    let is_marked = digits.contains('.') || title != rest || bare != text;
    if digits.starts_with(|it: char| it.is_ascii_digit()) && is_marked {
        let title = title.trim_start_matches([' ', '\t', '-', '–', '—']);
        (Some(digits.trim_end_matches('.')), title)
    } else {
        (None, text)
    }
}
