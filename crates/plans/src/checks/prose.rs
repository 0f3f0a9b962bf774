//! What the words around a backticked span say about it.

/// A sentence that starts with one of these asks for what it names.
const ASKING: &[&str] = &[
    "run", "rerun", "re-run", "execute", "verify", "confirm", "ensure", "check", "validate",
    "test", "tests",
];
const LEADING: &[&str] = &["and", "then", "finally", "also", "p", "make", "sure"];
pub(super) const PASSING: &[&str] = &["passes", "pass", "succeeds", "succeed", "exits"];
const FORBIDDING: &[&str] = &[
    "do not", "don't", "dont", "never", "not run", "not use", "without", "no need to",
    "instead of", "rather than", "skip", "avoid",
];

pub(super) struct Span<'a> {
    pub text: &'a str,
    /// The text between the previous span and this one.
    pub before: &'a str,
    /// The text between this span and the next.
    pub after: &'a str,
    /// The sentence up to this span, with earlier spans in it.
    pub sentence: &'a str,
}

impl<'a> Span<'a> {
    pub fn of(text: &'a str, after: &'a str) -> Self {
        Self {
            text,
            before: "",
            after,
            sentence: "",
        }
    }

    pub fn word_before(&self) -> String {
        let line = self.before.rsplit('\n').next().unwrap_or_default();
        words(line).next_back().unwrap_or_default()
    }

    pub fn word_after(&self) -> String {
        let line = self.after.lines().next().unwrap_or_default();
        words(line).next().unwrap_or_default()
    }
}

pub(super) fn spans(text: &str) -> Vec<Span<'_>> {
    const LONGEST_SENTENCE: usize = 400;
    let (mut spans, mut at, mut sentence_start) = (Vec::<Span>::new(), 0, 0);
    while let Some(opening) = text[at..].find('`').map(|offset| at + offset) {
        let inside = text[opening..].trim_start_matches('`');
        let fence = &text[opening..text.len() - inside.len()];
        let Some(length) = inside.find(fence) else {
            break;
        };
        let before = &text[at..opening];
        let ends = [". ", "; ", "\n"].map(|end| before.rfind(end).map(|place| place + end.len()));
        if let Some(end) = ends.into_iter().flatten().max() {
            sentence_start = at + end;
        }
        if let Some(previous) = spans.last_mut() {
            previous.after = before;
        }
        at = opening + 2 * fence.len() + length;
        let start =
            text.ceil_char_boundary(sentence_start.max(opening.saturating_sub(LONGEST_SENTENCE)));
        spans.push(Span {
            text: &inside[..length],
            before,
            after: &text[at..],
            sentence: &text[start..opening],
        });
    }
    spans
}

/// In lower case, without punctuation.
pub(super) fn words(text: &str) -> impl DoubleEndedIterator<Item = String> {
    let marks = |letter: char| ":,.;()[]*_\"!—–".contains(letter);
    let words = text
        .split_whitespace()
        .map(move |word| word.trim_matches(marks));
    words
        .filter(|word| !word.is_empty())
        .map(|word| word.to_lowercase().replace('’', "'"))
}

/// What is said of a span, up to the next mark, in lower case.
pub(super) fn clause(after: &str) -> String {
    let end = after.find([',', ';', '.', '\n']).unwrap_or(after.len());
    after[..end].trim_end().to_lowercase()
}

/// Whether `between` only joins two items of a list.
pub(super) fn only_joins(between: &str) -> bool {
    !between.contains(['\n', '.', ';'])
        && words(between).all(|word| ["and", "then", "or", "+", "&"].contains(&&*word))
}

/// "Do not run `make deploy`".
pub(super) fn is_forbidden(span: &Span) -> bool {
    // Only what follows the last pause or new verb counts: "don't guess, run `make test`".
    let outside: Vec<_> = span.sentence.split('`').step_by(2).collect();
    let lead = outside
        .iter()
        .rfind(|part| !only_joins(part))
        .unwrap_or(&"");
    let clause = lead.rsplit([',', '—', '–', ':']).next().unwrap_or_default();
    let said = format!(" {} ", words(clause).collect::<Vec<_>>().join(" "));
    let said = [" and ", " but ", " then "]
        .iter()
        .fold(said.as_str(), |said, joint| {
            said.rfind(joint)
                .map_or(said, |at| &said[at + joint.len() - 1..])
        });
    let insists = [
        "forget", "until", "before", "not skip", "don't skip", "never skip",
    ];
    let forbids = FORBIDDING
        .iter()
        .any(|phrase| said.contains(&format!(" {phrase} ")))
        || said.ends_with(" not ");
    forbids && !insists.iter().any(|phrase| said.contains(phrase))
}

/// Whether `clause` starts with a word such as "run" or "verify".
pub(super) fn asks(clause: &str) -> bool {
    let is_tag =
        |word: &String| LEADING.contains(&word.as_str()) || word.contains(char::is_numeric);
    let verb = words(clause).find(|word| !is_tag(word));
    verb.is_some_and(|verb| ASKING.contains(&&*verb)) || clause.to_lowercase().contains("make sure")
}

/// Whether text under no label tells the reader to run this span.
pub(super) fn is_asked_for(span: &Span) -> bool {
    let last_clause = span
        .before
        .rsplit([',', ':', '\n'])
        .next()
        .unwrap_or_default();
    let last_clause = last_clause.rsplit(" and ").next().unwrap_or_default();
    let is_the_means = ["with", "via", "using"].contains(&&*span.word_before())
        || span.before.trim_end().ends_with([':', '(']);
    let is_run = ["run", "rerun", "re-run", "execute"].contains(&&*span.word_before())
        || is_the_means && super::commands::names_a_program(span.text);
    let is_checked = super::commands::is_a_check(span.text)
        && (asks(span.sentence) || asks(last_clause) || PASSING.contains(&&*span.word_after()));
    is_checked || is_run && (asks(span.sentence) || asks(last_clause))
}

/// Why the span may not have to be run, if the sentence leaves that open.
pub(super) fn doubt(span: &Span) -> Option<&'static str> {
    let first = words(span.sentence).next().unwrap_or_default();
    if span.word_before() == "or" {
        Some("it is given as an alternative")
    } else if ["if", "optionally", "optional"].contains(&&*first) {
        Some("it is to be run only in some cases")
    } else {
        None
    }
}

/// The folder in "`go vet` in `api/`" or "from `api/`, run `go vet`", for the command at `position`.
pub(super) fn directory<'a>(spans: &[Span<'a>], position: usize) -> Option<&'a str> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-./".contains(letter);
    let is_a_place = |span: &&Span| {
        let is_a_folder =
            span.text.ends_with('/') || ["directory", "folder"].contains(&&*span.word_after());
        let mut before = words(span.before).rev().filter(|word| word != "the");
        is_a_folder
            && span.text.chars().all(is_plain)
            && before
                .next()
                .is_some_and(|word| ["in", "from", "inside"].contains(&&*word))
    };
    let is_near =
        |between: &str| !between.contains(['\n', ';', '.']) && words(between).count() <= 3;
    let command = &spans[position];
    let after = spans
        .get(position + 1)
        .filter(|_| is_near(command.after) && !command.after.contains(','));
    let before = spans[..position]
        .last()
        .filter(|span| is_near(command.before) && span.word_before() == "from");
    let unmarked = || {
        let rest = [" in ", " from "]
            .iter()
            .find_map(|word| command.after.strip_prefix(word))?;
        let name = rest.split(|letter| !is_plain(letter)).next()?;
        Some(name.trim_end_matches('.')).filter(|name| name.ends_with('/'))
    };
    let marked = after.filter(is_a_place).or(before.filter(is_a_place));
    let folder = marked.map(|span| span.text).or_else(unmarked)?;
    (!command.text.starts_with("cd ")).then(|| folder.trim_end_matches('/'))
}
