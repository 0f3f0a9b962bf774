//! Which settings hold a secret, and which part of their value that is.

use checkrein_base::{globs, secrets};

use super::shapes::{
    has_every_kind_of_character, is_a_chosen_password, is_a_dummy, is_a_name_in_code, is_a_place,
    is_a_resource, looks_the_part,
};

/// Beside what the scanner takes for a credential's name.
const SECRET_NAMES: &[&str] = &[
    "key", "*-key", "*key-data", "*auth", "*creds", "*salt", "*_pw", "*pepper",
];
const ORDINARY_NAMES: &[&str] = &[
    "*public*", "*publishable*", "*_id", "*-id", "*name", "*type", "*file", "*path", "*header",
    "*version", "*sha", "*hash", "*region", "*prefix", "*expir*", "*ttl", "*algorithm",
    "*certificate*", "*helper*", "*store", "gpg_key", "gpg_keys", "*fingerprint", "*_ids", "*tag",
    "*digest", "*commit", "*checksum*", "*_process", "*_source", "*_table", "*_broker",
    // These say how tokens and passwords are handled.
    "*tokenizer*", "*encoding", "*model", "*hasher", "*issuer", "*audience", "*provider",
    "*backend", "*_mode", "*lifetime", "*timeout",
    // Helm and Kubernetes name a Secret with these.
    "existing*secret*", "*secretref", "*pullsecret*",
];
const PLACEHOLDERS: &[&str] = &[
    "true", "false", "null", "none", "yes", "no", "on", "off", "todo", "tbd", "dummy", "example",
    "placeholder", "change*me*", "replace*me*", "your*here", "your_*", "your-*", "xxx*", "*xxxxx*",
    "<*>", "${*}", "$(*)", "{{*}}", "{", "[", "(", "|", "|-", "|+", ">", ">-", ">+", "...",
    // `changeme` in Base64, and the published key of Azure's emulator.
    "Y2hhbmdl*", "Eby8vdM02xNOcqFl*",
];
/// These name a secret that is kept elsewhere.
const REFERENCES: &[&str] = &[
    "op://*", "vault:*", "arn:*", "ENC[*", "ENC(*", "encrypted:*", "env(*", "!vault*", "!secret *",
    "!env *", "!ref *", "!sub *", "!getatt *", "!include *",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// Empty for a value that stands alone on its line.
    pub name: String,
    pub value: String,
}

impl Setting {
    pub fn new(name: &str, value: &str) -> Self {
        Self {
            name: name.to_owned(),
            value: value.to_owned(),
        }
    }

    /// One of a list, if it may be a credential. A list under a secret's name often only names things, as Compose's `secrets` does.
    pub fn member(name: &str, value: &str) -> Option<Self> {
        let is_credential =
            looks_the_part(value) && !value.contains('.') || secrets::has_token(value);
        is_credential.then(|| Self::new(name, value))
    }

    /// The part of the value that is a credential, if any is.
    pub fn secret(&self) -> Option<&str> {
        let value = default_in(&self.value).unwrap_or(&self.value);
        if value.is_empty() || is_a_placeholder(value) || is_a_dummy(value) {
            return None;
        }
        if let Some(token) = token_in_header(value) {
            return Some(token);
        }
        let is_real = |password: &&str| {
            !password.is_empty() && !password.starts_with('$') && !is_a_placeholder(password)
        };
        if let Some(password) = password_among_parameters(value)
            .filter(is_real)
            .filter(|_| password_in_login(value).is_none())
        {
            return Some(password);
        }
        // A sentence or a command line, such as one that a host has been told to allow.
        if value.contains([' ', '('])
            && !value.contains(';')
            && !value.contains("@tcp(")
            && !self.has_secret_name()
        {
            return (secrets::has_token(value) || value.contains("PRIVATE KEY")).then_some(value);
        }
        if let Some(password) = password_in_login(value) {
            return Some(password).filter(is_real);
        }
        if secrets::has_token(value) || value.contains("PRIVATE KEY") {
            return Some(value);
        }
        if let Some((_, password)) = value.split_once(':')
            && globs::any(&["*login", "*user"], &self.name)
            && looks_the_part(password)
            && !password.contains('/')
        {
            return Some(password);
        }
        if let Some(key) = key_in_path(value).filter(|_| !globs::any(ORDINARY_NAMES, &self.name)) {
            return Some(key);
        }
        // Vault's `secret_id` is a password, unlike other ids. And no name is random.
        let has_ordinary_name = (globs::any(ORDINARY_NAMES, &self.name)
            || self.name.ends_with("Id"))
            && !(globs::any(&["*secret*id"], &self.name) && looks_the_part(value))
            && !(globs::any(&["existing*"], &self.name) && secrets::is_random(value));
        let is_ordinary = has_ordinary_name
            || self.names_an_entry()
            || self.is_small_number()
            || is_a_place(value);
        let is_secret = self.has_secret_name()
            || secrets::is_random(value) && !is_a_resource(value)
            || has_every_kind_of_character(value);
        (!is_ordinary && is_secret || self.is_a_pin()).then_some(value)
    }

    /// Whether its name or its URL says that it is one, and it looks the part.
    pub fn is_a_named_credential(&self) -> bool {
        let is_named = secrets::is_secret_name(&self.name)
            && !self.name.to_lowercase().contains("cache")
            || self.has_a_login()
            || token_in_header(&self.value).is_some()
            || password_among_parameters(&self.value).is_some();
        // Words alone may be a label or a name, unless they are many and the key leaves no doubt.
        let is_a_phrase = |secret: &str| {
            secret.len() >= 16
                && !secret.contains([' ', '.', '/', '_'])
                && globs::any(&["*password", "*passphrase", "*secret"], &self.name)
                || secret.split(' ').count() >= 12
                    && globs::any(&["*mnemonic", "*phrase"], &self.name)
        };
        let is_real = |secret| looks_the_part(secret) || is_a_phrase(secret);
        is_named && self.secret().is_some_and(is_real) || self.is_a_pin()
    }

    /// The same, by stricter signs, for a shared file. Those are full of ids, sealed values and passwords for development.
    pub fn is_a_generated_credential(&self) -> bool {
        const NAMES: &[&str] = &["*password", "*passwd", "*pass", "*secret", "*key", "*token"];
        let is_foreign = secrets::is_foreign_for_password(&self.name);
        let is_real = |secret: &str| {
            let is_in_an_address = secret != self.value;
            let is_a_password =
                is_foreign || is_in_an_address || globs::any(&NAMES[..3], &self.name);
            (12..=128).contains(&secret.len())
                && (secrets::is_random(secret)
                    || secrets::changes_case_often(secret)
                    || is_a_password && is_a_chosen_password(secret))
                && !globs::any(
                    &[
                        "0x*", "django-insecure-*", "*password*", "*develop*", "$2*$*", "$argon2*",
                    ],
                    secret,
                )
                && (is_a_password || globs::any(NAMES, &self.name) && !is_a_name_in_code(secret))
        };
        self.is_a_named_credential() && self.secret().is_some_and(is_real)
    }

    /// Whether its value is an address with a password, which one of mail or of git over SSH is not.
    pub fn has_a_login(&self) -> bool {
        password_in_login(&self.value).is_some()
    }

    /// Whether its value is such an address, or a connection string that names its server.
    pub fn is_an_address(&self) -> bool {
        let is_a_connection =
            globs::any(&["server=*;*", "host=*;*", "data source=*;*"], &self.value);
        self.has_a_login() || is_a_connection && password_among_parameters(&self.value).is_some()
    }

    pub fn has_secret_name(&self) -> bool {
        secrets::is_secret_name(&self.name) || globs::any(SECRET_NAMES, &self.name)
    }

    /// A key may also be that of a table or a cache, as in `SORT_KEY=created_at`.
    fn names_an_entry(&self) -> bool {
        const CREDENTIALS: &[&str] = &[
            "*secret*", "*api*", "*private*", "*access*", "*sign*", "*crypt*", "*jwt*", "*master*",
            "*app_key", "*admin*", "*pass*",
        ];
        let is_in_a_name = |letter: char| letter.is_ascii_lowercase() || "_.".contains(letter);
        let is_a_name = self.value.chars().all(is_in_a_name)
            && (1..=2).contains(&self.value.matches(['_', '.']).count());
        self.name == "key" && !looks_the_part(&self.value)
            || is_a_name
                && globs::any(&["*key"], &self.name)
                && !globs::any(CREDENTIALS, &self.name)
    }

    /// A circuit board's pins have shorter numbers.
    fn is_a_pin(&self) -> bool {
        (4..=12).contains(&self.value.len())
            && self.value.bytes().all(|byte| byte.is_ascii_digit())
            && globs::any(
                &["pin", "*_pin", "*-pin", "*.pin", "*pin*code", "*passcode"],
                &self.name,
            )
    }

    /// A bare `key` may be any kind, unless the section that it is in tells.
    pub fn in_section(self, section: &str) -> Self {
        if !self.name.eq_ignore_ascii_case("key") {
            return self;
        }
        let name = format!("{section}.{}", self.name);
        if secrets::is_secret_name(&name) && !globs::any(&["*ref"], section) {
            Self { name, ..self }
        } else {
            self
        }
    }

    /// As one of the values in a Kubernetes Secret, whose keys may be anything.
    pub fn in_a_secret(self) -> Self {
        const BESIDE_SECRETS: &[&str] = &["*host", "*port", "*user", "*database", "*env*"];
        let is_among = |names| globs::any(names, &self.name);
        if self.has_secret_name() || is_among(ORDINARY_NAMES) || is_among(BESIDE_SECRETS) {
            return self;
        }
        Self::new(&format!("{}.secret", self.name), &self.value)
    }

    /// A port, a count or a limit. A password may be a number too.
    fn is_small_number(&self) -> bool {
        self.value.parse::<u32>().is_ok() && !globs::any(&["*pass*", "*secret"], &self.name)
    }

    /// Whether it is plainly no secret, as a port or a switch is.
    pub fn is_plain(&self) -> bool {
        let is_plain = self.value.is_empty()
            || globs::any(
                &[
                    "true", "false", "development", "production", "test", "localhost",
                ],
                &self.value,
            )
            || (self.is_small_number() && self.value.len() <= 5)
            || globs::any(&["*region", "*algorithm", "*model", "*engine", "*log*level"], &self.name)
            // A path or a query may hold a key.
            || (self.value.strip_prefix("http://").or(self.value.strip_prefix("https://")))
                .is_some_and(|host| !host.trim_end_matches('/').contains(['/', '?', '@', ' ', '#']));
        is_plain && self.secret().is_none()
    }

    /// For the agent to read: only what is plainly no secret is shown.
    pub fn masked(&self) -> String {
        let name = if self.name.is_empty() || secrets::is_random(&self.name) {
            "(no key)"
        } else {
            &self.name
        };
        if self.is_plain() {
            format!("{name}={}", self.value)
        } else {
            format!("{name}=[masked: {} characters]", self.value.chars().count())
        }
    }
}

fn is_a_placeholder(value: &str) -> bool {
    globs::any(PLACEHOLDERS, value) || globs::any(REFERENCES, value)
}

/// What may be a credential in `${NAME:-default}`, Spring's `${NAME:default}` or Rails's `<%= ENV["NAME"] || "default" %>`.
fn default_in(value: &str) -> Option<&str> {
    if value.starts_with("<%") {
        let default = value.split(['"', '\'']).nth(3);
        return default.filter(|default| looks_the_part(default));
    }
    let inside = value.strip_prefix("${")?.strip_suffix('}')?;
    let (_, default) = inside.split_once(':').or(inside.split_once('-'))?;
    let default = default.strip_prefix(['-', '=']).unwrap_or(default);
    (looks_the_part(default) && !default.contains(['$', '{'])).then_some(default)
}

/// As in `Bearer token`, or `Authorization=Basic token,Other=value`.
fn token_in_header(value: &str) -> Option<&str> {
    let schemes = ["Bearer ", "Basic ", "Token ", "ApiKey "];
    let (before, rest) = schemes.iter().find_map(|scheme| value.split_once(scheme))?;
    let token = rest.split([' ', ',', ';', '"', '\'']).next()?;
    let is_a_header = before.is_empty() || before.trim_end().ends_with([':', '=', '"']);
    let is_real = !token.contains(['$', '{']) && !is_a_placeholder(token) && !is_a_dummy(token);
    (is_a_header && is_real && looks_the_part(token)).then_some(token)
}

/// In `scheme://user:password@host`, `scheme://key@host` or Go's `user:password@tcp(host)`.
fn password_in_login(value: &str) -> Option<&str> {
    let login = match value.split_once("://") {
        Some((scheme, rest)) => login_in(scheme, rest.split(' ').next()?)?,
        None if value.contains("@tcp(") => value.split_once("@tcp(")?.0,
        None => return password_for_oracle(value),
    };
    match login.split_once(':') {
        Some((_, password)) => (!password.is_empty()).then_some(password),
        None => secrets::is_random(login).then_some(login),
    }
}

/// In `user/password@host:port/service`. A package's `owner/name@version` has no port.
fn password_for_oracle(value: &str) -> Option<&str> {
    let (login, address) = value.split_once('@')?;
    let (_, password) = login.split_once('/')?;
    let port = address.split_once(':')?.1.split(['/', ':']).next()?;
    (port.parse::<u16>().is_ok() && looks_the_part(password)).then_some(password)
}

fn login_in<'a>(scheme: &str, address: &'a str) -> Option<&'a str> {
    let head = address.split('/').next()?;
    if let Some((login, _)) = head.rsplit_once('@') {
        return Some(login);
    }
    // A password in Base64 may have a slash, which people do not escape.
    let is_port = head.rsplit_once(':')?.1.parse::<u16>().is_ok();
    let (login, _) = address.split_once('@')?;
    let may_be_path = scheme.starts_with("http") || login.ends_with('/') || login.contains('?');
    (!(is_port && may_be_path)).then_some(login)
}

/// In `scheme://host?token=key`, `Server=db;Password=password`, `host=db password=password` or `--password password`.
fn password_among_parameters(value: &str) -> Option<&str> {
    const NAMES: &[&str] = &[
        "*password", "pwd", "pass", "*key", "*token", "*secret", "sig",
    ];
    let separators: &[char] = match (value.contains(';'), value.contains("://")) {
        (true, false) => &[';'],
        (true, true) => &[';', '?'],
        (false, true) => &['?', '&'],
        (false, false) if value.contains("host=") => &[' '],
        (false, false) => {
            let (_, options) = value.split_once(" --")?;
            let mut options = options
                .split(" --")
                .filter_map(|option| option.split_once([' ', '=']));
            let (_, given) =
                options.find(|(name, _)| globs::any(&["*pass", "*password", "*token"], name))?;
            return given.split(' ').next();
        }
    };
    let mut parameters = value
        .split(separators)
        .filter_map(|part| part.split_once('='));
    Some(
        parameters
            .find(|(name, _)| globs::any(NAMES, name.trim()))?
            .1,
    )
}

/// As in `https://host/v2/KEY`.
fn key_in_path(value: &str) -> Option<&str> {
    let (_, last) = value
        .strip_prefix("https://")
        .or(value.strip_prefix("wss://"))?
        .trim_end_matches('/')
        .rsplit_once('/')?;
    let is_one_word = last
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    // An id in the usual form, such as a tenant's, is public.
    (is_one_word && last.len() >= 20 && last.matches('-').count() < 4 && secrets::is_random(last))
        .then_some(last)
}
