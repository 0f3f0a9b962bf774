//! Reads the keys and values out of a file of settings, in whatever format.

use checkrein_base::secrets;
use serde_json::Value;

use super::values::Setting;

/// Reads JSON, and otherwise line by line: dotenv, shell, INI, TOML, YAML, `.netrc` and `.pgpass`.
pub fn settings(text: &str) -> Vec<Setting> {
    let mut found = Vec::new();
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        collect("", &json, &mut found);
        return found;
    }
    let mut lines = text.split(['\n', '\r']).map(str::trim);
    while let Some(line) = lines.next() {
        let mut setting = setting_in(line);
        if line.contains("-----BEGIN") && !line.contains("-----END") {
            let body: Vec<_> = lines
                .by_ref()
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
        found.extend(setting.into_iter().chain(remarks));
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

/// Each string that code gives to a name, also as the fallback for a variable. Code such as
/// `KEY = os.environ["KEY"]` only says where a value is kept.
pub fn strings_in_code(text: &str) -> Vec<Setting> {
    let is_no_letter = |letter: char| !letter.is_alphanumeric() && letter != '_';
    let mut found = Vec::new();
    for line in text.lines() {
        let is_a_name = |word: &&str| {
            !["", "const", "let", "var", "export", "exports", "module"].contains(word)
        };
        let first_word = line.split(is_no_letter).find(is_a_name);
        let reads_a_variable = ["env", "config("].iter().any(|word| line.contains(word));
        let mut rest = line;
        while let Some(at) = rest.find(['"', '\'']) {
            let before = &line[..line.len() - rest.len() + at];
            let before = before
                .strip_suffix(['b', 'r', 'u'])
                .filter(|before| before.ends_with(is_no_letter))
                .unwrap_or(before)
                .trim_end();
            let name = match before
                .strip_suffix(['=', ':'])
                .or(before.strip_suffix("=>"))
                .map(|name| name.trim_end().trim_end_matches(['"', '\'', ']']))
            {
                Some(name)
                    if name.ends_with("default")
                        || name.contains(": ") && !name.contains(['(', '{', '"', '\'']) =>
                {
                    first_word
                }
                Some(name) => name.rsplit(is_no_letter).next(),
                None => first_word.filter(|_| {
                    reads_a_variable
                        && [",", " or", "||", "??"]
                            .iter()
                            .any(|mark| before.ends_with(mark))
                }),
            };
            let literal = &rest[at..];
            found.extend(
                name.filter(|name| !name.is_empty())
                    .map(|name| Setting::new(name, &unquoted(literal))),
            );
            rest = literal[1..]
                .split_once(&literal[..1])
                .map_or("", |(_, after)| after);
        }
    }
    found
}

fn collect(name: &str, json: &Value, found: &mut Vec<Setting>) {
    match json {
        Value::Object(members) => members
            .iter()
            .for_each(|(name, json)| collect(name, json, found)),
        Value::Array(items) => items.iter().for_each(|json| collect(name, json, found)),
        Value::String(value) => found.push(Setting::new(name, value)),
        other => found.push(Setting::new(name, &other.to_string())),
    }
}

fn setting_in(line: &str) -> Option<Setting> {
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
        let name = name.trim().trim_matches(['"', '\'']);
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
    if let Some(at) = words.iter().position(|word| *word == "password")
        && at % 2 == 0
        && words.len() % 2 == 0
    {
        return Some(Setting::new("password", words[at + 1]));
    }
    if let Some(arguments) = line.strip_prefix("define(") {
        let (name, value) = arguments.split_once(',')?;
        return Some(Setting::new(&unquoted(name), &unquoted(value)));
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
fn unquoted(value: &str) -> String {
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
            "define('DB_PASSWORD', 's3cret');",
            "s3cret\n",
            "PORT=1\rAPI_KEY=s3cret\r",
            "API_KEY=`s3cret`",
            "API_KEY=s3cret\t# the old one",
        ] {
            assert_eq!(secrets_in(text), ["s3cret"], "{text}");
        }
    }

    #[test]
    fn a_credential_is_found_however_code_gives_it_to_its_name() {
        for (code, is_there) in [
            ("MAIL_PASSWORD: str = \"s3cret\"", true),
            ("SECRET_KEY = b's3cret'", true),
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
            ("SECRET_KEY = os.environ['KEY']", false),
            ("SECRET_KEY = read('keys', 'app')", false),
        ] {
            let settings = strings_in_code(code);
            let found: Vec<_> = settings.iter().filter_map(Setting::secret).collect();
            assert_eq!(
                found,
                Vec::from_iter(is_there.then_some("s3cret")),
                "{code}"
            );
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
