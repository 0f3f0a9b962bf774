//! Masks what looks like a credential, before text is stored.

use std::sync::LazyLock;

use regex_lite::Regex;

pub const MASK: &str = "[masked]";

const SECRET_NAME: &str = r"(?:secret|token|passw(?:or)?d|passphrase|pass\b|pwd|credential|(?:api|access|private|auth)[_-]?key|_key\b)";
const VALUE: &str = r#"(?:"[^"]*"?|'[^']*'?|[^\s"'&;,]+)"#;
/// How the tokens of well-known providers begin.
const TOKEN_PREFIXES: &str = "sk-|sk_live_|sk_test_|rk_live_|rk_test_|ghp_|gho_|ghu_|ghs_|ghr_|github_pat_|\
                              glpat-|xoxa-|xoxb-|xoxp-|xoxr-|xoxs-|npm_|hf_|pypi-|AIza";

/// In each, the first group is context that stays.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)",
        r"(?i)(\b[a-z][a-z0-9+.-]*://[^\s:/@]*:)[^\s/]+(@)",
        r#"(?i)(\b(?:authorization|cookie)["']?\s*[:=]\s*["']?)[^\n"']+"#,
        r"(?i)(\bbearer\s+)[\w.~+/=-]{8,}",
        &format!(r#"(?i)({SECRET_NAME}[\w-]*["']?\s*[=:]\s*){VALUE}"#),
        &format!(r"(?i)(\s--?[\w-]*{SECRET_NAME}\s+){VALUE}"),
        &format!(r"(?i)(\b(?:password|passphrase|api key) is\s+){VALUE}"),
        &format!(r#"(\s(?:-u|--user)[ =]?["']?[^\s:]+:){VALUE}"#),
        &format!(r"(\b(?:mysql\w*|mariadb\S*)\s(?:[^\n|;&]*\s)?-p){VALUE}"),
        &format!(r"(\b(?:sshpass|docker login|redis-cli)\s(?:[^\n|;&]*\s)?-[pa]\s*){VALUE}"),
        &format!(r"(?i)(\bset\s+\S*[_.:-]\S*{SECRET_NAME}\s+){VALUE}"),
        &format!(r"(\bsecret set\s[^\n|;&]*(?:-b|--body)[ =]){VALUE}"),
        r"(\b(?:echo|printf)\s+)[^\n|;&]+?(\s*\|[^\n|;&]*(?:--password-stdin|--with-token|sudo -S|secret set))",
        &format!(r"()\b(?:{TOKEN_PREFIXES}|xox[a-z]-)[\w-]{{16,}}"),
        r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    ]
    .iter()
    .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
    .collect()
});

pub fn mask(text: &str) -> String {
    let replacement = format!("${{1}}{MASK}${{2}}");
    PATTERNS.iter().fold(text.to_owned(), |text, pattern| {
        pattern.replace_all(&text, &replacement).into_owned()
    })
}

/// Whether `text` has a provider's token. Unlike [`mask`], it passes a name such as
/// `npm_config_user_agent` and a placeholder, which have no long run of mixed letters and digits.
pub fn has_token(text: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 16 && run.contains(char::is_numeric) && run.contains(char::is_alphabetic)
    };
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '-');
    words.filter(|word| word.len() >= 20).any(|word| {
        let mut prefixes = TOKEN_PREFIXES.split('|').chain(["AKIA", "ASIA"]);
        prefixes.any(|prefix| word.starts_with(prefix)) && word.split(['_', '-']).any(is_random)
    })
}

/// Whether a field with this name would hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!("(?i){SECRET_NAME}|authorization|cookie")).expect("it is valid")
    });
    NAME.is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_and_their_context_stays() {
        let key = format!("ghp_{}", "a".repeat(36));
        for (text, masked) in [
            ("API_TOKEN=abc123 make", "API_TOKEN=[masked] make"),
            ("export DB_PASSWORD='a b'", "export DB_PASSWORD=[masked]"),
            (r#"{"api_key": "abc"}"#, r#"{"api_key": [masked]}"#),
            (
                "psql postgres://me:p@ss@db/x",
                "psql postgres://me:[masked]@db/x",
            ),
            (
                "curl -H 'Authorization: Basic eDp5' u",
                "curl -H 'Authorization: [masked]' u",
            ),
            ("curl -u me:hunter2 u", "curl -u me:[masked] u"),
            (
                "login --password hunter2 -v",
                "login --password [masked] -v",
            ),
            (
                "aws configure set aws_secret_access_key abc",
                "aws configure set aws_secret_access_key [masked]",
            ),
            (
                "gh secret set X --body abc",
                "gh secret set X --body [masked]",
            ),
            (
                "echo abc | docker login --password-stdin",
                "echo [masked] | docker login --password-stdin",
            ),
            (
                "npm config set //r/:_authToken abc",
                "npm config set //r/:_authToken [masked]",
            ),
            ("set password policy", "set password policy"),
            ("mysql -u root -phunter2 db", "mysql -u root -p[masked] db"),
            (&format!("use {key} now"), "use [masked] now"),
            ("-----BEGIN RSA PRIVATE KEY-----\nMII", "[masked]"),
            (
                "mkdir -p src/tokens && git push",
                "mkdir -p src/tokens && git push",
            ),
        ] {
            assert_eq!(mask(text), masked);
        }
    }
}
