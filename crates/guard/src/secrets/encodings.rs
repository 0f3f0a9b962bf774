//! The other forms in which programs print a credential: in a URL, in JSON, in a `Basic` header, in a manifest.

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
    let mut forms = if credential.contains("PRIVATE KEY") {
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
    let json = serde_json::Value::from(credential).to_string();
    let mut forms = vec![
        credential.to_owned(),
        json[1..json.len() - 1].to_owned(),
        utf8_percent_encode(credential, ESCAPED).to_string(),
        utf8_percent_encode(credential, ESCAPED_BY_JAVASCRIPT).to_string(),
        percent_decode_str(credential).decode_utf8_lossy().into(),
    ];
    // Base64 spells it in one of three ways, by where it stands in what is encoded. The letters at
    // either end depend on its neighbours too.
    for (before, shared) in [("", 0), (" ", 2), ("  ", 3)] {
        let text = format!("{before}{credential}");
        let letters = STANDARD_NO_PAD.encode(&text);
        forms.push(letters[shared..text.len() * 4 / 3].to_owned());
    }
    forms
}
