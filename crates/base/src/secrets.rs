//! The one scanner for credentials in text.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

pub const MASK: &str = "[masked]";

const SECRET_NAME: &str = r"(?:secret|token|passw(?:or)?d|passphrase|mnemonic|pass\b|pwd|credential|(?:api|access|private|auth)[_-]?key|_key\b)";
const VALUE: &str = r#"(?:"[^"]*"?|'[^']*'?|[^\s"'&;,]+)"#;
/// How the tokens of well-known providers begin.
#[rustfmt::skip]
const TOKEN_PREFIXES: &[&str] = &[
    // Models.
    "sk-", "hf_", "gsk_", "xai-", "pplx-", "r8_", "nvapi-", "lsv2_", "pcsk_", "tvly-", "fw_",
    // Code and packages.
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "gldt-", "glrt-", "glptt-", "npm_",
    "pypi-", "rubygems_", "dckr_pat_", "ATATT", "ATBB", "bkua_", "CCIPAT_", "sqp_", "squ_",
    // Clouds.
    "AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-", "dop_v1_", "doo_v1_", "dor_v1_", "hvs.", "hvb.", "dapi",
    "sbp_", "sb_secret_", "nfp_", "fo1_", "rnd_", "HRKU-", "pscale_", "napi_", "pul-", "tskey-",
    "dp.pt.", "dp.st.", "ops_", "AGE-SECRET-KEY-", "glsa_", "glc_", "NRAK-", "sntrys_", "sntryu_",
    // Payments and shops.
    "sk_", "rk_live_", "rk_test_", "whsec_", "sq0atp-", "sq0csp-", "shpat_", "shpss_", "shpca_", "shppa_",
    // Messages and work.
    "xoxa-", "xoxb-", "xoxc-", "xoxd-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "SG.", "re_",
    "xkeysib-", "lin_api_", "ntn_", "figd_", "PMAK-", "phx_",
];
/// Whoever has the rest of such an address can post to it.
const WEBHOOKS: &[&str] = &[
    "hooks.slack.com/",
    "discord.com/api/webhooks/",
    "discordapp.com/api/webhooks/",
    "webhook.office.com/",
    "outlook.office.com/webhook/",
    "api.telegram.org/bot",
    "hooks.zapier.com/",
    "maker.ifttt.com/",
    "open.feishu.cn/open-apis/bot/",
    "api.netlify.com/build_hooks/",
    "api.vercel.com/v1/integrations/deploy/",
    "hc-ping.com/",
];

/// In each, the first group is context that stays.
static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    [
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$)",
        r"(?i)(\b[a-z][a-z0-9+.-]*://[^\s:/@]*:)(?:[^\s/]+|\d*[^\s/@\d][^\s@]*)(@)",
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
        r"(?i)(\bhttps?://)[\w-]{20,}(@)",
        r#"(?i)([?&](?:key|sig|auth|jwt|appid|[\w-]*signature)=)[^\s"'&#]{8,}"#,
        r#"(?i)(/(?:web)?hooks?/(?:[\w-]+/){0,3})[a-z0-9]{20,}"#,
        r"(?i)(\b(?:password|passphrase|secret|token|key)(?: [\w.'-]+){0,5}(?: is| was|:)\s+)\S{3,}\d\S*",
        r"()\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    ]
    .iter()
    .map(|pattern| Regex::new(pattern).expect("the patterns are valid"))
    .collect()
});

/// For text that is to be stored. In doubt it masks, so it also takes any word that looks random.
pub fn mask(text: &str) -> String {
    let text = replace(text, &candidates(text, has_long_run), MASK);
    let replacement = format!("${{1}}{MASK}${{2}}");
    let text = PATTERNS.iter().fold(text, |text, pattern| {
        pattern.replace_all(&text, &replacement).into_owned()
    });
    replace(&text, &random_words(&text), MASK)
}

/// Where `text` has a provider's token or a webhook's key. Unlike [`mask`], it passes a
/// placeholder such as `sk-xxxxxxxxxxxxxxxxxxxx`.
pub fn tokens(text: &str) -> Vec<Range<usize>> {
    candidates(text, |rest| is_random(rest) && !rest.contains("EXAMPLE"))
}

pub fn has_token(text: &str) -> bool {
    !tokens(text).is_empty()
}

/// `text` with `mask` in place of the `ranges`, which are in order, and apart.
pub fn replace(text: &str, ranges: &[Range<usize>], mask: &str) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for range in ranges {
        masked += &text[done..range.start];
        masked += mask;
        done = range.end;
    }
    masked + &text[done..]
}

/// What begins as a token or a webhook does, where `counts` accepts the rest of it.
fn candidates(text: &str, counts: fn(&str) -> bool) -> Vec<Range<usize>> {
    const SHORTEST: usize = 16;
    const LONGEST: usize = 1_000;
    let bytes = text.as_bytes();
    let end_of = |start: usize, also: &[u8]| {
        let belongs = |byte: &&u8| byte.is_ascii_alphanumeric() || also.contains(byte);
        start
            + bytes[start..]
                .iter()
                .take(LONGEST)
                .take_while(belongs)
                .count()
    };
    let mut found: Vec<Range<usize>> = Vec::new();
    for start in 0..bytes.len() {
        let is_word_start = bytes[start].is_ascii_alphabetic()
            && (start == 0 || !bytes[start - 1].is_ascii_alphanumeric())
            && found.last().is_none_or(|last| last.end <= start);
        let is_long = || {
            bytes
                .get(start..start + SHORTEST)
                .is_some_and(|word| !word.contains(&b' '))
        };
        if !is_word_start || !is_long() {
            continue;
        }
        let begins = |prefix: &&&str| {
            prefix.as_bytes()[0] == bytes[start] && text[start..].starts_with(**prefix)
        };
        if let Some(prefix) = TOKEN_PREFIXES.iter().find(begins) {
            let rest = start + prefix.len();
            let end = end_of(rest, if prefix.ends_with('.') { b"_-." } else { b"_-" });
            if counts(&text[rest..end]) {
                found.push(start..end);
            }
        } else if let Some(address) = WEBHOOKS.iter().find(begins) {
            let rest = start + address.len();
            let end = end_of(rest, b"_-/:@");
            if counts(&text[rest..end]) {
                found.push(rest..end);
            }
        }
    }
    found
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric())
}

fn has_long_run(text: &str) -> bool {
    runs(text).any(|run| run.len() >= 16) || is_random(text)
}

/// Whether a machine drew it. Names are short words, and placeholders repeat one letter.
pub fn is_random(text: &str) -> bool {
    let is_mixed = |run: &str| run.contains(char::is_numeric) && run.contains(char::is_alphabetic);
    runs(text).any(|run| run.len() >= 16 && is_mixed(run))
        || runs(text).filter(|run| is_mixed(run)).count() >= 4
        || (text.len() >= 20 && changes_case_often(text))
}

/// In random text a letter's case, or its being a digit, changes at about every other character.
pub fn changes_case_often(text: &str) -> bool {
    let kind = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs = text.as_bytes().windows(2);
    let changes = pairs.filter(|pair| kind(pair[0]) != kind(pair[1])).count();
    text.contains(char::is_uppercase)
        && text.contains(char::is_lowercase)
        && changes * 2 >= text.len()
}

/// The keys of providers that give them no prefix. A hash is in one case, and so stays.
fn random_words(text: &str) -> Vec<Range<usize>> {
    let is_boundary =
        |character: char| !character.is_alphanumeric() && !"_-/+.".contains(character);
    let (mut found, mut start) = (Vec::new(), 0);
    for piece in text.split_inclusive(is_boundary) {
        let word = piece.trim_end_matches(is_boundary).trim_end_matches('.');
        if word.len() >= 24 && !word.contains(['_', '.']) && changes_case_often(word) {
            found.push(start..start + word.len());
        }
        start += piece.len();
    }
    found
}

/// Whether a field with this name would hold a credential.
pub fn is_secret_name(name: &str) -> bool {
    const NAMES: &[&str] = &[
        "*secret*", "*token*", "*passwd*", "*password*", "*passphrase*", "*pass", "*pwd*",
        "*credential*", "*authorization*", "*cookie*", "*_key", "*api*key*", "*access*key*",
        "*private*key*", "*auth*key*", "*mnemonic", "*seed*phrase", "*recovery*phrase", "*jwt*key",
        "*signing*key", "*encryption*key", "*openai*key",
        // Bundler names a login after its server.
        "bundle_*__com", "bundle_*__io",
    ];
    crate::globs::any(NAMES, name) || is_foreign_for_password(name)
}

/// Whether `name` has another language's word for a password.
pub fn is_foreign_for_password(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "senha", "contrasena", "contraseña", "passwort", "kennwort", "passe", "motdepasse", "mdp",
        "wachtwoord", "haslo", "heslo", "parola", "parol", "sifre", "losenord", "passord",
        "adgangskode", "salasana", "jelszo", "segredo", "geheimnis", "пароль", "密码", "密碼",
        "密钥", "パスワード", "비밀번호",
    ];
    let is = |word: &str, known: &str| {
        word.len() == known.len() && word.chars().flat_map(char::to_lowercase).eq(known.chars())
    };
    name.split(['_', '-', '.'])
        .any(|word| WORDS.iter().any(|known| is(word, known)))
}

/// Where `text` has the body of a private key.
pub fn private_keys(text: &str) -> Vec<Range<usize>> {
    const MARK: &str = "PRIVATE KEY-----";
    let body = |(at, _): (usize, &str)| {
        let start = at + MARK.len();
        let is_opening = text[..at].rsplit("-----").next()?.starts_with("BEGIN");
        let is_in_key = |character: char| {
            character.is_ascii_alphanumeric() || "+/=\\\n\r\t ".contains(character)
        };
        let length = text[start..]
            .find(|character| !is_in_key(character))
            .unwrap_or(text.len() - start);
        (is_opening && runs(&text[start..start + length]).any(|run| run.len() >= 24))
            .then_some(start..start + length)
    };
    text.match_indices(MARK).filter_map(body).collect()
}

/// An [excerpt](crate::text::excerpt) without secrets. They are masked before the cut, which could
/// part one from its label.
pub fn masked_excerpt(said: &str, limit: usize) -> String {
    let head: String = said.chars().take(8 * limit).collect();
    crate::text::excerpt(&mask(&crate::text::printable(&head)), limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn webhooks_queries_prose_and_unknown_providers_are_masked() {
        let key = "0123456789abcdef01234567";
        for (text, masked) in [
            (
                "to https://hooks.slack.com/services/T0/B0/KEY now",
                "to https://hooks.slack.com/[masked] now",
            ),
            (
                "https://api.telegram.org/bot12:KEY/getMe",
                "https://api.telegram.org/bot[masked]",
            ),
            (
                "https://chat.example.com/hooks/KEY",
                "https://chat.example.com/hooks/[masked]",
            ),
            (
                "https://example.com/v1?key=KEY&page=2",
                "https://example.com/v1?key=[masked]&page=2",
            ),
            (
                "https://KEY@example.com/1",
                "https://[masked]@example.com/1",
            ),
            ("use SG.KEY.KEY and whsec_KEY", "use [masked] and [masked]"),
            (
                "the password for staging is KEY",
                "the password for staging is [masked]",
            ),
            (
                "try wJalrXUtnFEMI7K7MdENG/bPxRfiCYx3AmPl3kEy.",
                "try [masked].",
            ),
        ] {
            assert_eq!(mask(&text.replace("KEY", key)), masked);
        }
    }

    #[test]
    fn names_and_hashes_stay() {
        for text in [
            "git show 02a2eb6f98bff1d917d7e6c0f78119e46dbe0140",
            "npm_config_user_agent re_compile_all_the_patterns sk-learn",
            "the password field is required",
            "AbstractSingletonProxyFactoryBean2",
        ] {
            assert_eq!(mask(text), text);
            assert!(!has_token(text), "{text}");
        }
    }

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
            ("redis://me:p/s+s@db/1", "redis://me:[masked]@db/1"),
            ("http://localhost:80/@vite", "http://localhost:80/@vite"),
            ("curl -u me:hunter2 u", "curl -u me:[masked] u"),
            (
                "login --password hunter2 -v", "login --password [masked] -v",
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
