//! The other forms in which programs print a credential: in a URL, in JSON, in a `Basic` header, in a dump.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// What Python and Go escape in a URL, and what JavaScript does.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
const ESCAPED_BY_JAVASCRIPT: &AsciiSet = &ESCAPED
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');
/// A shorter text could be anyone's.
const SHORTEST: usize = 8;
/// How the first line of every OpenSSH key begins.
const OPENSSH_HEADER: &str = "b3BlbnNzaC1rZXk";

/// Each text that gives the credential away, the longest first.
pub fn forms(credential: &str) -> Vec<String> {
    let mut forms = if is_private_key(credential) {
        lines_of_key(credential)
    } else {
        encoded(credential)
    };
    forms.retain(|form| form.len() >= SHORTEST);
    forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
    forms.dedup();
    forms
}

/// A search or a log shows them apart, and without the heading by which a whole key is recognised.
fn lines_of_key(key: &str) -> Vec<String> {
    let key = key.replace("\\n", "\n");
    let lines = key.split_whitespace();
    let lines = lines.filter(|line| line.len() >= 24 && !line.starts_with(OPENSSH_HEADER));
    lines.map(str::to_owned).collect()
}

fn encoded(credential: &str) -> Vec<String> {
    let mut forms = vec![
        credential.to_owned(),
        in_json(credential),
        utf8_percent_encode(credential, ESCAPED).to_string(),
        utf8_percent_encode(credential, ESCAPED_BY_JAVASCRIPT).to_string(),
        percent_decode_str(credential).decode_utf8_lossy().into(),
    ];
    forms.extend(in_base64(credential.as_bytes()));
    forms
}

/// The spellings that are still text, for a search that sees through layout and escapes.
pub fn as_text(credential: &str) -> Vec<String> {
    // A key has parts in common with its certificate. Its own lines are among its forms.
    if is_private_key(credential) {
        return Vec::new();
    }
    let mut spellings = vec![credential.to_owned(), credential.chars().rev().collect()];
    if credential.contains('\\') {
        spellings.push(in_json(credential));
    }
    spellings
}

/// The spellings of its bytes, in Base64 and in the dumps of `xxd`, `hexdump`, `od` and programming languages.
pub fn as_bytes(credential: &str) -> Vec<String> {
    let bytes = credential.as_bytes();
    let mut spellings = Vec::from(in_base64(bytes));
    if is_private_key(credential) {
        return spellings;
    }
    let for_urls = in_base64(bytes).map(|letters| letters.replace('+', "-").replace('/', "_"));
    spellings.extend(for_urls);
    let mut wide: Vec<_> = credential
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    spellings.extend(in_base64(&wide));
    // Without its last byte, UTF-16 in Latin letters is the same in either byte order.
    wide.pop();
    for bytes in [bytes, &wide] {
        let hex = in_digits(bytes.iter().copied().map(u16::from), 16, 2);
        spellings.extend([hex.to_uppercase(), hex]);
    }
    // `hexdump` and `od` show pairs of bytes as one number, and the value may start in the middle of one.
    for bytes in [bytes, &bytes[1..]] {
        let pairs = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
        spellings.extend([in_digits(pairs.clone(), 16, 4), in_digits(pairs, 8, 6)]);
    }
    spellings.push(in_digits(bytes.iter().copied().map(u16::from), 8, 3));
    spellings.push(bytes.iter().map(u8::to_string).collect());
    // The last column of a dump of UTF-16.
    spellings.push(
        credential
            .chars()
            .flat_map(|letter| ['.', letter])
            .skip(1)
            .collect(),
    );
    spellings.sort();
    spellings.dedup();
    spellings
}

fn is_private_key(credential: &str) -> bool {
    credential.contains("PRIVATE KEY")
}

fn in_json(credential: &str) -> String {
    let json = serde_json::Value::from(credential).to_string();
    json[1..json.len() - 1].to_owned()
}

/// Base64 spells it in one of three ways, by where it stands in what is encoded. The letters at
/// either end depend on its neighbours too.
fn in_base64(bytes: &[u8]) -> [String; 3] {
    [("", 0), (" ", 2), ("  ", 3)].map(|(before, shared)| {
        let bytes = [before.as_bytes(), bytes].concat();
        STANDARD_NO_PAD.encode(&bytes)[shared..bytes.len() * 4 / 3].to_owned()
    })
}

fn in_digits(numbers: impl Iterator<Item = u16>, base: u32, width: u32) -> String {
    let digits = |number: u16| {
        let digit = move |place| char::from_digit(u32::from(number) / base.pow(place) % base, base);
        (0..width).rev().filter_map(digit)
    };
    numbers.flat_map(digits).collect()
}
