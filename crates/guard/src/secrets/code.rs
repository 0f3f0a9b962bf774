//! Reads the strings out of settings that are written as code.

use checkrein_base::secrets;

use super::formats::unquoted;
use super::values::Setting;

const SETTING_CALLS: &[&str] = &["define", "setdefault", "set", "setenv"];
/// These only give a string another type.
const CONVERSIONS: &[&str] = &[
    "[]byte", "Encoding.UTF8.GetBytes", "Encoding.ASCII.GetBytes", "Buffer.from", "String::from",
    "SecretStr",
];
const QUOTES: [char; 2] = ['"', '\''];

/// Each string that code gives to a name, also as the fallback for a variable. Code such as
/// `KEY = os.environ["KEY"]` only says where a value is kept.
pub fn strings(text: &str) -> Vec<Setting> {
    let mut found = Vec::new();
    for line in unwrapped(text) {
        let mut rest = &*line;
        // The name of the list, or of the string in pieces, that is being read.
        let mut group = None;
        while let Some(at) = rest.find(QUOTES) {
            let before = &line[..line.len() - rest.len() + at];
            let literal = &rest[at..];
            let value = unquoted(literal);
            let is_next_member = rest[..at].trim_matches([' ', ',', '+']).is_empty();
            match group.filter(|_| is_next_member) {
                Some(name) => found.extend(Setting::member(name, &value)),
                None => {
                    let (before, bracket) = without_bracket(before);
                    let name = name_for(&line, before);
                    group = bracket.and(name);
                    found.extend(name.and_then(|name| match bracket {
                        Some('[') => Setting::member(name, &value),
                        _ => Some(Setting::new(name, &value)),
                    }));
                }
            }
            rest = literal[1..]
                .split_once(&literal[..1])
                .map_or("", |(_, after)| after);
        }
    }
    found
}

/// The lines of `text`, with each value that a formatter has wrapped back beside its name.
fn unwrapped(text: &str) -> Vec<String> {
    const GOES_ON: &[&str] = &[
        "default=", "||", "??", "or ", "+", "process.env", "os.environ.get(", "os.getenv(",
    ];
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        let line = line.trim().trim_end_matches('\\');
        let is_a_value = line.strip_prefix(QUOTES).is_some_and(|rest| {
            let after = rest.split_once(&line[..1]).unwrap_or_default().1;
            !after.trim_start().starts_with([':', '='])
        });
        let goes_on = is_a_value || GOES_ON.iter().any(|start| line.starts_with(start));
        match lines.last_mut() {
            Some(last) if goes_on || last.ends_with('=') => {
                last.push(' ');
                last.push_str(line);
            }
            _ => lines.push(line.to_owned()),
        }
    }
    lines
}

/// The code before a string, without the string's prefix and the bracket that it stands in.
fn without_bracket(before: &str) -> (&str, Option<char>) {
    let before = before
        .strip_suffix(['b', 'r', 'u'])
        .filter(|before| before.ends_with(is_no_letter))
        .unwrap_or(before)
        .trim_end();
    match before.strip_suffix(['(', '[']) {
        Some(shorter) => {
            let mut conversions = CONVERSIONS.iter();
            let bare = conversions.find_map(|call| shorter.strip_suffix(call));
            (
                bare.unwrap_or(shorter).trim_end(),
                before.chars().next_back(),
            )
        }
        None => (before, None),
    }
}

/// The name that `line` gives to the string that follows `before`.
fn name_for<'a>(line: &'a str, before: &'a str) -> Option<&'a str> {
    const KEYWORDS: &[&str] = &[
        "", "const", "let", "var", "export", "exports", "module", "pub", "static", "val",
    ];
    let first_word = || {
        line.split(is_no_letter)
            .find(|word| !KEYWORDS.contains(word))
    };
    if let Some(name) = before.strip_prefix("#define ") {
        return Some(name.trim());
    }
    // As in `define('NAME', 'value')` and `os.environ.setdefault("NAME", "value")`.
    if let Some((call, name)) = before
        .strip_suffix(',')
        .and_then(|call| call.rsplit_once('('))
        && SETTING_CALLS
            .iter()
            .any(|ending| call.trim_end().ends_with(ending))
    {
        return Some(name.trim_matches([' ', '"', '\'']));
    }
    let Some(target) = before
        .strip_suffix(['=', ':'])
        .or(before.strip_suffix("=>"))
        .or(before.strip_suffix("<-"))
    else {
        let is_fallback = [",", " or", "||", "??", ") {"]
            .iter()
            .any(|mark| before.ends_with(mark))
            && ["env", "ENV", "Env", "config("]
                .iter()
                .any(|word| line.contains(word));
        if !is_fallback {
            return None;
        }
        // One line may hold several settings.
        let mut words = before.rsplit(is_no_letter);
        let variable = words.find(|word| !["", "or"].contains(word));
        let variable = variable.filter(|name| secrets::is_secret_name(name));
        return variable.or_else(first_word);
    };
    // Go has `:=`, and a type after the name.
    let target = target
        .trim_end_matches(':')
        .trim_end()
        .trim_end_matches(" string")
        .trim_end_matches(['"', '\'', ']']);
    let has_a_type = target.contains(": ") && !target.contains(['(', '{', '"', '\'']);
    if has_a_type || target.ends_with("default") {
        return first_word();
    }
    target
        .rsplit(is_no_letter)
        .next()
        .filter(|name| !name.is_empty())
}

fn is_no_letter(letter: char) -> bool {
    !letter.is_alphanumeric() && letter != '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_found_however_code_gives_it_to_its_name() {
        for (code, is_there) in [
            ("MAIL_PASSWORD: str = \"s3cret\"", true),
            ("SECRET_KEY = b's3cret'", true),
            ("PASSWORD = ENV.fetch(\"DB_PASSWORD\") { \"s3cret\" }", true),
            ("<?php define( 'DB_PASSWORD', 's3cret' );", true),
            ("define('DB_PASSWORD', getenv('DB_PASSWORD'));", false),
            ("os.environ.setdefault('API_KEY', 's3cret')", true),
            ("#define WIFI_PASSWORD \"s3cret\"", true),
            ("module.exports = { user: 'app', password: 's3cret' }", true),
            (
                "export const apiKey: string = process.env.KEY ?? 's3cret';",
                true,
            ),
            ("    'password' => 's3cret',", true),
            (
                "SECRET_KEY = os.environ.get(\"SECRET_KEY\", \"s3cret\")",
                true,
            ),
            ("SECRET_KEY = os.getenv('KEY') or 's3cret'", true),
            ("SECRET_KEY = env('KEY', default='s3cret')", true),
            ("app.config['SECRET_KEY'] = 's3cret'", true),
            ("DB = {'USER': 'app', 'PASSWORD': 's3cret'}", true),
            ("SECRET_KEY = (\n    \"s3cret\"\n)", true),
            ("SECRET_KEY = \\\n    's3cret'", true),
            ("SECRET_KEY = os.getenv(\n    'KEY', 's3cret'\n)", true),
            ("SECRET_KEY = env(\n  'KEY',\n  default='s3cret',\n)", true),
            ("x = {\n  apiKey:\n    's3cret',\n  user: 'app',\n}", true),
            (
                "x = {\n  apiKey:\n    process.env.KEY ||\n    's3cret',\n}",
                true,
            ),
            ("const apiKey =\n  process.env.KEY\n  ?? 's3cret'", true),
            ("class Config:\n    SECRET_KEY = 's3cret'", true),
            ("DB = {\n  'PASSWORD': 's3cret',\n  'USER': 'app',\n}", true),
            ("class Secret:\n    \"\"\"Holds one.\"\"\"", false),
            (
                "PASSWORD_HASHERS = [\n  'hashers.MD5PasswordHasher',\n]",
                false,
            ),
            ("SECRET_KEY = os.environ['KEY']", false),
            ("SECRET_KEY = read('keys', 'app')", false),
        ] {
            let settings = strings(code);
            let found: Vec<_> = settings.iter().filter_map(Setting::secret).collect();
            assert_eq!(
                found,
                Vec::from_iter(is_there.then_some("s3cret")),
                "{code}"
            );
        }
    }

    #[test]
    fn each_credential_in_a_list_is_found() {
        let settings =
            strings("API_KEYS = [\n  'first1key',\n  'second2key',\n]\nHOSTS = ['third3host']");
        let found: Vec<_> = settings.iter().filter_map(Setting::secret).collect();
        assert_eq!(found, ["first1key", "second2key"]);
    }
}
