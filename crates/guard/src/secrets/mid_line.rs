//! Finds credentials among the words of a command or a statement.

use checkrein_base::globs;

use super::formats::{setting_in, unquoted};
use super::values::Setting;

/// The credentials in the middle of a line, as in `PORT=80 API_KEY=… ./serve` or Ansible's `host password=…`.
pub(super) fn among_words(line: &str) -> Vec<Setting> {
    let alias = line
        .strip_prefix("alias ")
        .and_then(|alias| alias.split_once('='));
    let line = alias.map_or(line, |(_, command)| command.trim_matches(['"', '\'']));
    // A Dockerfile's `ENV NAME value`.
    let line = line.strip_prefix("ENV ").unwrap_or(line);
    let is_mysql = line.starts_with("mysql") || line.starts_with("mariadb");
    let setting = |word: &str| match word.strip_prefix("-p").filter(|_| is_mysql) {
        Some(password) => Some(Setting::new("password", &unquoted(password))),
        None => setting_in(word).filter(|_| word.contains('=') && !word.contains('$')),
    };
    // Servers such as Redis and nginx have only a space after a key.
    let spaced = match Vec::from_iter(line.trim_end_matches(';').split_whitespace())[..] {
        ["masterauth", value] => Some(Setting::new("password", &unquoted(value))),
        [name, value]
            if name
                .chars()
                .all(|letter| letter.is_alphanumeric() || "_-".contains(letter)) =>
        {
            Some(Setting::new(name, &unquoted(value)))
        }
        _ => None,
    };
    let spaced = spaced.filter(|setting| !setting.value.contains(['=', '$']));
    let settings = line.split_whitespace().filter_map(setting).chain(spaced);
    let settings = settings.chain(in_sql(line)).chain(among_options(line));
    settings.filter(Setting::is_a_named_credential).collect()
}

/// As in `curl -u name:password`, `curl -H 'Authorization: Bearer token'` and `docker login -p password`.
fn among_options(line: &str) -> impl Iterator<Item = Setting> {
    let words = line
        .split(' ')
        .map(|word| word.trim_matches(['"', '\'', ';', ',']));
    let option = |(name, value): (&str, &str)| match name {
        _ if value.contains('$') => None,
        "-u" | "--user" => Some(Setting::new("password", value.split_once(':')?.1)),
        "-p" if line.contains("login ") || line.contains("sshpass ") => {
            Some(Setting::new("password", value))
        }
        "Bearer" | "Basic" | "Token" | "ApiKey" if line.contains("Authorization") => {
            Some(Setting::new("token", value))
        }
        "--password" | "--token" | "--api-key" => Some(Setting::new(&name[2..], value)),
        _ => None,
    };
    words.clone().zip(words.skip(1)).filter_map(option)
}

/// In `CREATE USER app PASSWORD '…'` or `IDENTIFIED BY '…'`.
fn in_sql(line: &str) -> Option<Setting> {
    let parts = Vec::from_iter(line.split('\''));
    let pair = parts.windows(2).find(|pair| {
        globs::any(&["* password ", "* identified *by "], pair[0])
            && globs::any(&["*create *", "*alter *", "*grant *"], line)
    })?;
    Some(Setting::new("password", pair[1]))
}
