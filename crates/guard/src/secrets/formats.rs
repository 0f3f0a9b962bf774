//! Reads the keys and values out of a file of settings, in whatever format.

use checkrein_base::{globs, jsonc, secrets};
use serde_json::Value;

use super::mid_line::among_words;
use super::values::Setting;
use super::xml;

/// What stands after a key whose value is on the lines below.
const OPENERS: &[&str] = &["", "[", "(", "|", "|-", "|+", ">", ">-", ">+"];

/// Reads JSON and XML, and otherwise line by line: dotenv, shell, INI, TOML, YAML, `.netrc` and `.pgpass`.
pub fn settings(text: &str) -> Vec<Setting> {
    let mut found = in_json("", text)
        .or_else(|| xml::settings(text))
        .unwrap_or_else(|| in_lines(text));
    // As Kubernetes and ECS list a container's variables.
    for at in 1..found.len() {
        if found[at].name == "value" && globs::any(&["name", "key", "*.key"], &found[at - 1].name) {
            found[at].name = found[at - 1].value.clone();
            found[at - 1].name = "name".to_owned();
        }
    }
    let inner = Vec::from_iter(found.iter().flat_map(within));
    found.extend(inner.into_iter().filter(|inner| inner.secret().is_some()));
    found
}

/// The same for a script, whose other lines are commands.
pub fn in_script(text: &str) -> Vec<Setting> {
    let mut found = settings(text);
    let is_typed_out =
        |setting: &Setting| !setting.secret().unwrap_or(&setting.value).contains('$');
    found.retain(|setting| !setting.name.is_empty() && is_typed_out(setting));
    found
}

fn in_json(name: &str, text: &str) -> Option<Vec<Setting>> {
    let json @ (Value::Object(_) | Value::Array(_)) = jsonc::value_of(text)? else {
        return None;
    };
    let mut found = Vec::new();
    collect(name, &json, &mut found);
    Some(found)
}

/// The settings in a value that is a table or a list, as in `DB={"password": "…"}`.
fn within(Setting { name, value }: &Setting) -> Vec<Setting> {
    if !value.starts_with(['{', '[']) {
        return Vec::new();
    }
    in_json("", value)
        .unwrap_or_else(|| {
            let parts = value.split([',', '{', '}', '[', ']']).map(str::trim);
            parts.filter_map(setting_in).collect()
        })
        .into_iter()
        .filter_map(|inner| match &*inner.name {
            "" => Setting::member(name, &unquoted(&inner.value)),
            _ => Some(inner),
        })
        .collect()
}

/// The value on an indented `line`, if that belongs to `key` above it.
fn below(key: &Setting, line: &str) -> Option<Setting> {
    if line.starts_with(['#', ';']) || line.contains("-----BEGIN") {
        return None;
    }
    let item = line.strip_prefix("- ");
    let value = unquoted(item.unwrap_or(line));
    let has_own_key = setting_in(line).is_some_and(|own| !own.name.is_empty());
    if has_own_key || value.ends_with(':') {
        None
    } else if item.is_some() || key.value == "[" {
        Setting::member(&key.name, &value)
    } else {
        Some(Setting::new(&key.name, &value))
    }
}

/// What the lines so far say about the next one.
#[derive(Default)]
struct Place {
    /// The last key that had no value beside it, and its depth.
    open: Option<(Setting, usize)>,
    /// The document is a Kubernetes Secret.
    is_in_secret: bool,
    /// Terraform's, whose default follows.
    variable: Option<String>,
}

impl Place {
    fn read(&mut self, line: &str, depth: usize) -> Option<Setting> {
        self.open
            .take_if(|(_, own)| depth <= *own && !line.starts_with("- "));
        if depth == 0 {
            self.variable = line.strip_prefix("variable ").map(unquoted);
            if line == "---" || line.starts_with("kind: ") {
                self.is_in_secret = line == "kind: Secret";
            }
        }
        let continued = self.open.as_ref().and_then(|(key, _)| below(key, line));
        let setting = continued.or_else(|| setting_in(line));
        let setting = setting.and_then(|setting| self.name(setting));
        let bare_key = || Some(Setting::new(line.strip_suffix(':')?, ""));
        let key = setting.clone().or_else(bare_key);
        if let Some(key) = key.filter(|key| OPENERS.contains(&&*key.value)) {
            self.open = Some((key, depth));
        }
        setting
    }

    /// Gives `setting` the name that it has here.
    fn name(&self, setting: Setting) -> Option<Setting> {
        let section = self.open.as_ref().map(|(key, _)| key.name.as_str());
        Some(match (section, &self.variable) {
            // A SealedSecret is there to be committed.
            (Some("encryptedData"), _) => return None,
            (Some("data" | "stringData"), _) if self.is_in_secret => setting.in_a_secret(),
            (_, Some(name)) if setting.name == "default" => Setting::new(name, &setting.value),
            (Some(section), _) => setting.in_section(section),
            (None, _) => setting,
        })
    }
}

fn in_lines(text: &str) -> Vec<Setting> {
    let mut found = Vec::new();
    let mut place = Place::default();
    let mut lines = text.split(['\n', '\r']);
    while let Some(indented) = lines.next() {
        let line = indented.trim();
        if line.is_empty() {
            continue;
        }
        let mut setting = place.read(line, indented.len() - indented.trim_start().len());
        if line.contains("-----BEGIN") && !line.contains("-----END") {
            let body: Vec<_> = lines
                .by_ref()
                .map(str::trim)
                .take_while(|line| !line.contains("-----END"))
                .collect();
            let name = setting.map(|setting| setting.name).unwrap_or_default();
            let value = if line.contains("PRIVATE KEY") {
                format!("PRIVATE KEY\n{}", body.join("\n"))
            } else {
                String::new()
            };
            setting = Some(Setting { name, value });
        }
        let remarks = in_comment(line, setting.as_ref());
        let start = found.len();
        found.extend(setting.into_iter().chain(remarks));
        let mut others = among_words(line);
        others.retain(|other| {
            found[start..]
                .iter()
                .all(|own| own.secret() != other.secret())
        });
        found.extend(others);
    }
    // A file with one word in it is there to hold that word.
    if let [only] = &mut found[..]
        && only.name.is_empty()
        && only.value == text.trim()
    {
        only.name = "secret".to_owned();
    }
    found
}

/// The credentials that people note in a comment, as in `# old: abc123` beside a key. `own` is the line's setting.
fn in_comment(line: &str, own: Option<&Setting>) -> Vec<Setting> {
    let comment = line
        .strip_prefix(['#', ';'])
        .or_else(|| Some(line.split_once(" #")?.1));
    let is_beside_a_secret = own.is_some_and(Setting::has_secret_name);
    let (mut found, mut is_announced) = (Vec::new(), is_beside_a_secret);
    for word in comment.unwrap_or_default().split_whitespace() {
        let word = word.trim_matches(['"', '\'', '`', ',', '(', ')']);
        let setting = match word.split_once('=') {
            Some((name, value)) if !name.contains("://") && !value.trim_matches('=').is_empty() => {
                Setting::new(name, &unquoted(value))
            }
            _ => Setting::new(if is_announced { "secret" } else { "comment" }, word),
        };
        is_announced |= secrets::is_secret_name(word.trim_end_matches(':'));
        // Comments are full of plain words and examples.
        let is_unusual = |secret: &str| {
            secret.len() >= 8
                && secret.contains(char::is_numeric)
                && secret.contains(char::is_alphabetic)
                && (secrets::is_random(secret)
                    || secret.chars().filter(char::is_ascii_uppercase).count() > 1
                        && secret.contains(char::is_lowercase))
        };
        if setting.secret().is_some_and(is_unusual)
            && setting.secret() != own.and_then(Setting::secret)
        {
            found.push(setting);
        }
    }
    found
}

fn collect(name: &str, json: &Value, found: &mut Vec<Setting>) {
    match json {
        Value::Object(members) => {
            for (key, json) in members {
                collect(&Setting::new(key, "").in_section(name).name, json, found);
            }
        }
        Value::Array(items) => items.iter().for_each(|json| collect(name, json, found)),
        Value::String(value) => {
            found.push(Setting::new(name, value));
            // A command line, such as a host's rule `Bash(PGPASSWORD=… psql:*)`.
            if value.contains(' ') {
                found.extend(among_words(&value.replace(['(', ')'], " ")));
            }
        }
        other => found.push(Setting::new(name, &other.to_string())),
    }
}

pub(super) fn setting_in(line: &str) -> Option<Setting> {
    // An old key that is commented out is often still valid.
    let is_comment = line.starts_with(['#', ';']);
    let line = line.trim_start_matches(['#', ';', ' ']);
    let line = ["export ", "set ", "- "]
        .iter()
        .find_map(|word| line.strip_prefix(word))
        .unwrap_or(line);
    let words: Vec<_> = line.split_whitespace().collect();
    let split = |separator| {
        let (name, value) = line.split_once(separator)?;
        // Make has `:=` and `?=`.
        let name = name
            .trim_end_matches([':', '?'])
            .trim()
            .trim_matches(['"', '\'']);
        let is_padding = !value.is_empty() && value.trim_matches('=').is_empty();
        let is_name =
            !name.is_empty() && !name.contains([' ', '\t']) && !name.contains("://") && !is_padding;
        is_name.then(|| Setting::new(name, &unquoted(value)))
    };
    if let Some(setting) = split("=") {
        return Some(setting);
    }
    if is_comment {
        return None;
    }
    // What is left of fish's `set -gx NAME value`.
    if let [options, name, value] = words[..]
        && options.starts_with('-')
        && options.contains('x')
    {
        return Some(Setting::new(name, &unquoted(value)));
    }
    if let Some(at) = words.iter().position(|word| *word == "password")
        && at % 2 == 0
        && words.len() % 2 == 0
    {
        return Some(Setting::new("password", words[at + 1]));
    }
    if let Some((name, rest)) = line.strip_prefix('<').and_then(|tag| tag.split_once('>'))
        && let Some(value) = rest.strip_suffix(&format!("</{name}>"))
    {
        return Some(Setting::new(name, value));
    }
    match (&words[..], line.splitn(5, ':').nth(4)) {
        ([_], Some(password)) if !line.contains("://") => Some(Setting::new("password", password)),
        ([word], _) if !word.ends_with(':') && !word.starts_with('[') => {
            Some(Setting::new("", word))
        }
        _ => split(": "),
    }
}

/// A value without its quotes, or without the comment after it.
pub(super) fn unquoted(value: &str) -> String {
    if value.starts_with([' ', '\t']) && value.trim_start().starts_with('#') {
        return String::new();
    }
    let value = value.trim();
    // Between double quotes, all these formats escape much as JSON does.
    let escaped = serde_json::Deserializer::from_str(value).into_iter().next();
    let plain = match (escaped, value.chars().next()) {
        (Some(Ok(unescaped)), _) => return unescaped,
        (_, Some(quote @ ('"' | '\'' | '`'))) => value[1..].split(quote).next(),
        _ => value
            .split(" #")
            .next()
            .and_then(|value| value.split("\t#").next())
            .map(str::trim_end),
    };
    plain.unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets_in(text: &str) -> Vec<String> {
        let settings = settings(text);
        settings
            .iter()
            .filter_map(Setting::secret)
            .map(str::to_owned)
            .collect()
    }

    #[test]
    fn a_credential_is_found_in_every_usual_format() {
        for text in [
            "PORT=3000\nAPI_KEY=s3cret",
            "export DB_PASSWORD=\"s3cret\" # the old one\r\n",
            "# OLD_TOKEN='s3cret'",
            "DATABASE_URL=postgres://app:s3cret@db/app",
            "DB=Server=db;Password=s3cret;Port=1",
            "DB=\"sqlserver://localhost:1433;user=sa;password=s3cret;encrypt=true\"",
            "DB=jdbc:postgresql://localhost/app?user=app&password=s3cret",
            "DB=libsql://db.example.com?authToken=s3cret",
            "DB=\"host=db user=app password=s3cret dbname=app\"",
            "command: redis-server --save 60 --requirepass s3cret --port 1",
            "DB=app:s3cret@tcp(db:3306)/app",
            "[default]\naws_secret_access_key = s3cret",
            "db:\n  password: s3cret",
            r#"{"db": [{"client_secret": "s3cret", "port": 1}]}"#,
            "//registry.example.com/:_authToken=s3cret",
            "machine example.com login ada password s3cret",
            "db:5432:app:ada:s3cret",
            "https://ada:s3cret@example.com",
            "<server>\n  <password>s3cret</password>\n</server>",
            "API_TOKEN := s3cret",
            "// Mine\n{\"runs\":[{\"env\":{\"API_TOKEN\":\"s3cret\"}},]}",
            "@token = s3cret\n\nGET https://example.com/",
            "set -gx API_TOKEN 's3cret'",
            "s3cret\n",
            "PORT=1\rAPI_KEY=s3cret\r",
            "API_KEY=`s3cret`",
            "DB=postgres://app:s3cret@db/app?owner=ada@example.com",
            "db:\n  password: >-\n    s3cret\n  user: app",
            "password:\n  's3cret'\nuser: app",
            r#"GOOGLE='{"web":{"client_id":"app","client_secret":"s3cret"}}'"#,
            r#"{"db": "{\"password\": \"s3cret\"}"}"#,
            "db = { user = \"app\", password = \"s3cret\" }",
            "db: {user: app, password: s3cret}",
            "API_KEY=s3cret\t# the old one",
        ] {
            assert_eq!(secrets_in(text), ["s3cret"], "{text}");
        }
    }

    #[test]
    fn a_password_in_an_address_may_have_a_slash() {
        let text = "A=postgres://app:Sl54/kW+Z@db/app\nB=redis://:54/kW@db\nC=http://localhost:3000/@vite/client\nD=https://example.com/a:b@c";
        assert_eq!(secrets_in(text), ["Sl54/kW+Z", "54/kW"]);
    }

    #[test]
    fn a_list_under_a_secrets_name_may_hold_credentials_or_only_name_them() {
        for text in [
            "tokens:\n- first1key\n- second2key\nhosts:\n- third3host",
            "tokens = [\n  \"first1key\",\n  \"second2key\",\n]",
        ] {
            assert_eq!(secrets_in(text), ["first1key", "second2key"], "{text}");
        }
        let names = "secrets:\n  - db_password\ncredentials:\n  staging:\n    user: app";
        assert_eq!(secrets_in(names), [""; 0]);
    }

    #[test]
    fn a_script_has_credentials_beside_its_commands() {
        let script = "export TOKEN=$OTHER_TOKEN\nexport DB_PASSWORD='first1key'\nPORT=80 API_KEY=second2key ./serve\n$env:SECRET = \"third3key\"\nalias db='PGPASSWORD=fourth4key psql'";
        let settings = in_script(script);
        let found: Vec<_> = settings.iter().filter_map(Setting::secret).collect();
        assert_eq!(
            found,
            ["first1key", "second2key", "third3key", "fourth4key"]
        );
    }

    #[test]
    fn a_generated_password_is_secret_whatever_it_starts_with() {
        for start in ('!'..='~').filter(|start| *start != '\'') {
            for rest in ["UT36R7Syv2l1HLmgE/N56wt7P15AMVc0OnqL2Z", "Qz7#wS2!x9"] {
                let text = format!("DB_PASSWORD='{start}{rest}'");
                assert!(
                    secrets_in(&text).contains(&format!("{start}{rest}")),
                    "{text}"
                );
            }
        }
        let id = "0f8fad5b-d9cb-469f-a165-70867728950e";
        let text = format!(
            "VAULT_SECRET_ID={id}\nCLIENT_ID={id}\nSSH_KEY=/Users/ada/keys/deploy1\npassword: !secret db"
        );
        assert_eq!(secrets_in(&text), [id]);
    }

    #[test]
    fn a_credential_is_found_in_a_command_that_a_host_may_run() {
        let text = r#"{"allow": ["Bash(PGPASSWORD=made7up7value psql:*)", "Bash(CI=1 make)"]}"#;
        assert_eq!(secrets_in(text), ["made7up7value"]);
    }

    #[test]
    fn a_variables_default_and_a_headers_token_are_credentials() {
        for text in [
            "password: ${DB_PASSWORD:made7up7value}",
            "export API_KEY=\"${API_KEY:-made7up7value}\"",
            "API_KEY=${API_KEY-made7up7value}",
            "password: <%= ENV.fetch(\"DB_PASSWORD\") { \"made7up7value\" } %>",
            "password: <%= ENV['DB_PASSWORD'] || 'made7up7value' %>",
            "DB=${DB:-postgres://app:made7up7value@db/app}",
            "Authorization: Bearer made7up7value",
            "AUTH_HEADER=\"Basic made7up7value\"",
            "MCP_HEADERS=\"Authorization: Bearer made7up7value\"",
            "OTLP_HEADERS=\"Authorization=Bearer made7up7value,team=a\"",
            "port 6379\nrequirepass made7up7value",
            "server {\n proxy_set_header Authorization \"Bearer made7up7value\";\n}",
            "ORACLE=scott/made7up7value@db:1521/app",
        ] {
            assert_eq!(secrets_in(text), ["made7up7value"], "{text}");
        }
        let plain = "A_KEY=${A_KEY:-postgres}\nB_KEY=${B_KEY:?set it in 2 places}\nC_KEY=${C_KEY:-${OTHER_KEY_2}}";
        assert_eq!(secrets_in(plain), [""; 0]);
    }

    #[test]
    fn a_credential_is_found_under_a_key_that_does_not_say_password() {
        for (text, secret) in [
            ("DB_SENHA=girassol", "girassol"),
            ("SIGNING_KEY=tall_sunflower", "tall_sunflower"),
            ("contraseña: girasol", "girasol"),
            ("CARD_PIN=4821\nLED_PIN=13\nNODE_PIN=20.1", "4821"),
            (
                "ADMIN=Tr0ub4dor&3\nMODEL=Qwen2-7B-Instruct\nCOLOR=#Ff00aa99",
                "Tr0ub4dor&3",
            ),
            ("ENV DB_PASSWORD made7up7value", "made7up7value"),
            (
                "BUNDLE_GEMS__EXAMPLE__COM: \"671ef67c:2c84025b\"",
                "671ef67c:2c84025b",
            ),
            (
                "- name: DB_PASSWORD\n  value: sunflower\n- name: HOST\n  value: db",
                "sunflower",
            ),
            (
                r#"[{"name": "API_TOKEN", "value": "sunflower"}]"#,
                "sunflower",
            ),
            ("curl -u ada:made7up7value host", "made7up7value"),
            ("EXISTING_API_KEY=made7up7value", "made7up7value"),
            (
                "EXISTING_SECRET=Zq8vK2mXr7Lp4Tn9Wb3c",
                "Zq8vK2mXr7Lp4Tn9Wb3c",
            ),
            (
                "curl -H \"Authorization: Bearer made7up7value\" host",
                "made7up7value",
            ),
            (
                "docker login -u ada -p made7up7value\nmkdir -p made7up7path",
                "made7up7value",
            ),
            (
                "CREATE ROLE app LOGIN PASSWORD 'made7up7value';",
                "made7up7value",
            ),
            (
                "create user 'app'@'%' identified by 'made7up7value';",
                "made7up7value",
            ),
            (
                "kind: Secret\nstringData:\n  username: app\n  db: sunflower\n---\nkind: ConfigMap\ndata:\n  db: main",
                "sunflower",
            ),
        ] {
            assert_eq!(secrets_in(text), [secret], "{text}");
        }
    }

    #[test]
    fn what_is_sealed_or_public_is_no_secret() {
        for text in [
            "kind: SealedSecret\nspec:\n  encryptedData:\n    password: AgB4x9Qm2Lk7Zr5Tn8Wc3",
            "kind: Secret\ndata:\n  password: Y2hhbmdlbWU=\n  host: db.default.svc",
            "ENV GPG_KEY=7169605F62C751356D054A26A821E680E5FA6305",
            "clave_primaria: IdUsuario_v2x",
            "ami = \"ami-0c55b159cbfafe1f0\"\nsubnet_ids = [\"subnet-07d3e9a41bc58f262\"]",
            "image_tag = \"02a2eb6f98bff1d917d7e6c0f78119e46dbe0140\"",
            "[default]\ncredential_process = vault exec dev\ncredential_source = Ec2InstanceMetadata",
            r#"{"AzureAd": {"TenantId": "72f988bf-86f1-41af-91ab-2d7cd011db47"}}"#,
            "AUTH_PASSWORD_RESET_TOKEN_TABLE=password_reset_tokens",
            r#"[{"key": "assets/v2/index.html"}, {"key": "Environment"}]"#,
            "existingSecret: orders-db-secret",
            "TOKENIZER=cl100k_base\nTOKEN_ENCODING=p50k_base\nTOKEN_ISSUER=shop-api-2",
            "SORT_KEY=created_at\nVITE_AUTH_STORAGE_KEY=access_token\nSESSION_KEY=connect.sid",
            "secret: ENC(Zq8vK2mXr7Lp4Tn9Wb3c)",
        ] {
            assert_eq!(secrets_in(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_dummy_is_no_secret() {
        let text = "A_SECRET=test-secret\nB_SECRET=devsecretkey\nC_SECRET=dev-secret-change-me\nD_SECRET=test-Xk29fQ";
        assert_eq!(secrets_in(text), ["test-Xk29fQ"]);
    }

    #[test]
    fn a_key_is_found_at_the_end_of_an_address() {
        let text = "RPC=https://example.com/v2/Ab12cD34eF56gH78iJ90kL\nISSUER=https://example.com/0f8fad5b-d9cb-469f-a165-70867728950e";
        assert_eq!(secrets_in(text), ["Ab12cD34eF56gH78iJ90kL"]);
    }

    #[test]
    fn a_credential_is_found_in_a_comment() {
        for text in [
            "# old: JWT_SECRET=Ab12cD34eF56",
            "SMTP_PASS= # prod: Ab12cD34eF56",
            "# staging: postgres://app:Ab12cD34eF56@db.example.com/app",
            "; the admin password is Ab12cD34eF56",
            "# OLD_TOKEN=Ab12cD34eF56",
        ] {
            assert_eq!(secrets_in(text), ["Ab12cD34eF56"], "{text}");
        }
        let prose = "# The token, in base64url, for OAuth2 as in postgres://user:password1@db.example.com\nKEY= # sha256sum";
        assert_eq!(secrets_in(prose), [""; 0]);
    }

    #[test]
    fn an_escaped_quote_does_not_end_a_value() {
        assert_eq!(secrets_in(r#"PASSWORD="s3\"cret" # "old""#), ["s3\"cret"]);
    }

    #[test]
    fn ordinary_values_and_placeholders_are_none() {
        let text = "PORT=3000\nMAX_TOKENS=4096\nTOKEN_URL=https://example.com/token\nAPI_KEY=\nSECRET=changeme\n\
                    KEY_FILE=./a.pem\nNEXT_PUBLIC_KEY=pk_1\nTOKEN=${OTHER}\n# Set the password below\nregistry=https://example.com/\n\
                    allow=Bash(psql postgres://a:b@localhost/test2 02a2eb6f98bff1d917d7)";
        assert_eq!(secrets_in(text), [""; 0]);
    }

    #[test]
    fn a_listing_shows_no_value_that_could_be_secret() {
        let text = "PORT=3000\nEMPTY=\nPIN_PASSWORD=1234\nNOTE=hello\nKEY=\"-----BEGIN PRIVATE KEY-----\nMIIEvQ==\n-----END PRIVATE KEY-----\"";
        let lines: Vec<_> = settings(text).iter().map(Setting::masked).collect();
        let expected = [
            "PORT=3000",
            "EMPTY=",
            "PIN_PASSWORD=[masked: 4 characters]",
            "NOTE=[masked: 5 characters]",
            "KEY=[masked: 20 characters]",
        ];
        assert_eq!(lines, expected);
    }
}
