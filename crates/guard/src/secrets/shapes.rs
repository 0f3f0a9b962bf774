//! What a value looks like, whatever its key.

use checkrein_base::globs;

/// A path or an address. A key in Base64 may begin with a slash too, but has far more capitals.
pub(super) fn is_a_place(value: &str) -> bool {
    let is_in_base64 = |letter: char| letter.is_ascii_alphanumeric() || "+/=".contains(letter);
    let capitals = value.matches(char::is_uppercase).count();
    let is_a_key =
        value.len() >= 16 && value.chars().all(is_in_base64) && capitals * 8 > value.len();
    let is_a_files = value.contains('/')
        && value.rsplit_once('.').is_some_and(|(_, ending)| {
            (2..=8).contains(&ending.len()) && ending.bytes().all(|byte| byte.is_ascii_lowercase())
        })
        && value
            .chars()
            .all(|letter| letter.is_alphanumeric() || "/._-".contains(letter));
    value.contains("://")
        || is_a_files
        || globs::any(&["./*", "../*", "~/*", "/*/*"], value) && !is_a_key
}

pub(super) fn looks_the_part(secret: &str) -> bool {
    secret.len() >= 8
        && secret.contains(char::is_numeric)
        && secret.contains(char::is_alphabetic)
        && !secret.contains(' ')
}

/// As the rules for a password demand. No setting's ordinary value is like that.
pub(super) fn has_every_kind_of_character(value: &str) -> bool {
    looks_the_part(value)
        && has_both_cases(value)
        && value.contains(['!', '@', '#', '%', '&', '*'])
        && !value.contains(['.', '/', ',', ':', '=', '$', '(', '[', '{', '<'])
        && !value.starts_with(['#', '&', '*', '!', '@'])
}

/// One that a person made up to keep, and not for a database on their own machine.
pub(super) fn is_a_chosen_password(secret: &str) -> bool {
    const STOCK: &[&str] = &[
        "*pass*", "*p@ss*", "*p4ss*", "*pwd*", "*secret*", "*s3cr*", "*test*", "*dev*", "*local*",
        "*admin*", "*example*", "*demo*", "*sample*", "*dummy*", "*fake*", "*strong*", "*change*",
        "*your*", "*root*", "*postgres*", "*sql*", "*mongo*", "*redis*", "*user*", "*123*",
    ];
    looks_the_part(secret)
        && has_both_cases(secret)
        && !secret.contains(['.', '/', '(', '{', '$'])
        && !globs::any(STOCK, secret)
}

/// As AWS names one: `subnet-07d3e9a41bc58f262`.
pub(super) fn is_a_resource(value: &str) -> bool {
    value.rsplit_once('-').is_some_and(|(kind, id)| {
        id.len() == 17
            && id.bytes().all(|byte| byte.is_ascii_hexdigit())
            && !kind.contains(char::is_numeric)
    })
}

/// Such as `oauth2ClientSecret`. Half of it is in words, which is rare by chance.
pub(super) fn is_a_name_in_code(value: &str) -> bool {
    let words = value.split(|letter: char| !letter.is_lowercase());
    let in_words: usize = words.map(str::len).filter(|length| *length >= 4).sum();
    has_both_cases(value)
        && value.matches(char::is_numeric).count() <= 2
        && value.chars().all(char::is_alphanumeric)
        && in_words * 2 >= value.len()
}

fn has_both_cases(text: &str) -> bool {
    text.contains(char::is_uppercase) && text.contains(char::is_lowercase)
}

/// Such as `test-secret` or `dev_key_123`, which tests and examples have too.
pub(super) fn is_a_dummy(value: &str) -> bool {
    const MARKS: &[&str] = &[
        "testing", "test", "development", "dev", "dummy", "fake", "local", "example", "insecure",
        "change",
    ];
    const WORDS: &[&str] = &[
        "secret", "key", "password", "token", "jwt", "api", "only", "not", "for", "me", "in",
        "production", "prod", "123", "-", "_", ".",
    ];
    let value = value.to_ascii_lowercase();
    let mut rest = &*value;
    while let Some(shorter) = MARKS
        .iter()
        .chain(WORDS)
        .find_map(|word| rest.strip_prefix(word))
    {
        rest = shorter;
    }
    rest.is_empty() && MARKS.iter().any(|mark| value.contains(mark))
}
