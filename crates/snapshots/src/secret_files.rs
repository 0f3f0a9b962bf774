//! Files that look as if they hold credentials, by their name or by how they begin.

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use checkrein_runtime::text::listed;
use checkrein_runtime::{secrets, text};
use glob::Pattern;

const NAMES: &str = "\
    .env .env.* .env-* .env_* *.env *.env.local env.local .envrc .envrc.* .dev.vars .dev.vars.* \
    .netrc _netrc .npmrc .pypirc .pgpass .my.cnf \
    .htpasswd .git-credentials .dockercfg .s3cfg .boto .vault-token .vault_pass* kubeconfig *.kubeconfig \
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.ovpn \
    *.tfstate *.tfstate.* *.tfvars *.tfvars.json *.secret *.secrets .secret .secrets auth.json \
    settings.local.json local.settings.json token.pickle wp-config.php";
const FOLDERS: &str = ".ssh .aws .gnupg .kube .azure .secrets";
/// These mark a data file alone. `secrets.py` is source code.
const WORDS: &str = "secret credential password service-account service_account serviceaccount \
                     apikey api_key api-key";
const STEMS: &str = "token .token";
const DATA_EXTENSIONS: &str = "json yml yaml toml ini cfg conf txt csv xml properties";
/// A script that exports a token is settings by another name.
const SHELL_EXTENSIONS: &str = "sh bash zsh fish ps1 bat cmd";
/// Parts of a name that mark a file as safe to share.
const SHAREABLE: &str = "example sample template dist pub";
/// What editors, merges and people add to the name of a copy.
const COPY_EXTENSIONS: &str = "bak backup old orig save tmp swp swo";
/// How much of a file is looked at: for a key's header, and in a data file for a token.
const KEY_HEAD: u64 = 1 << 10;
const DATA_HEAD: u64 = 16 << 10;

/// Whether the file at `path` below `root` is one.
pub(crate) fn is_one(root: &Path, path: &Path) -> bool {
    has_secret_name(path) || has_secret_content(&root.join(path))
}

fn has_secret_name(path: &Path) -> bool {
    static PATTERNS: LazyLock<Vec<Pattern>> =
        LazyLock::new(|| NAMES.split_whitespace().flat_map(Pattern::new).collect());
    let name = original_name(path);
    if name.split('.').skip(1).any(|part| listed(SHAREABLE, part)) {
        return false;
    }
    let is_in = |names| {
        let mut folders = path.iter().rev().skip(1);
        folders.any(|folder| listed(names, &folder.to_string_lossy()))
    };
    let is_marked = |stem: &str| {
        WORDS.split_whitespace().any(|word| stem.contains(word))
            || listed(STEMS, stem)
            || is_in("secrets")
    };
    PATTERNS.iter().any(|pattern| pattern.matches(&name))
        || is_in(FOLDERS)
        || path.ends_with(".docker/config.json")
        || data_stem(&name).is_some_and(is_marked)
}

/// A key file, a cloud account's JSON, or settings with a provider's token. Source code that only
/// mentions one does not count, since leaving it out would lose work.
fn has_secret_content(file: &Path) -> bool {
    let name = original_name(file);
    let extension = name.rsplit('.').next().unwrap_or_default();
    let is_data = data_stem(&name).is_some() || listed(SHELL_EXTENSIONS, extension);
    let length = if is_data { DATA_HEAD } else { KEY_HEAD };
    let mut head = Vec::new();
    let _ = std::fs::File::open(file).and_then(|file| file.take(length).read_to_end(&mut head));
    let head = text::decode(&head);
    let starts_key = |line: &str| {
        (line.starts_with("-----BEGIN") || line.contains("\"private_key\""))
            && line.contains("PRIVATE KEY")
    };
    head.lines().any(starts_key) || is_data && secrets::has_token(&head)
}

/// The file's name in lower case or, for a backup or an editor's copy, that of its original.
fn original_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let name = name.trim_matches(['#', '~']);
    let original = match name.rsplit_once('.') {
        // Vim hides its copy behind a dot. On `.env.swp` that dot is the original's own.
        Some((hidden, "swp" | "swo"))
            if hidden.matches('.').count() > 1 && !hidden.starts_with(".env") =>
        {
            hidden.strip_prefix('.').unwrap_or(hidden)
        }
        Some((original, extension)) if listed(COPY_EXTENSIONS, extension) => original,
        _ => name,
    };
    original.to_owned()
}

/// `name` less its extension, if that is a data file's or there is none.
fn data_stem(name: &str) -> Option<&str> {
    match name.rsplit_once('.') {
        None | Some(("", _)) => Some(name),
        Some((stem, extension)) => listed(DATA_EXTENSIONS, extension).then_some(stem),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_makes_a_secret_of_a_script_but_not_of_source_code() {
        let folder = tempfile::tempdir().unwrap();
        let line = format!("export KEY=sk-{}", "a1".repeat(12));
        for (name, expected) in [("env.sh", true), ("mask_test.py", false)] {
            fs_err::write(folder.path().join(name), &line).unwrap();
            assert_eq!(is_one(folder.path(), Path::new(name)), expected);
        }
    }

    #[test]
    fn secrets_are_told_from_source_code_and_examples() {
        let secret = ".env .ENV.local prod.env a/id_rsa tls.key .aws/config credentials.json \
                      client_secret_1.json secrets/db.txt terraform.tfstate.backup \
                      env.local .docker/config.json";
        let copies = ".env~ #.env# .env.swp ..env.swp .env.local.swp .npmrc.swp .auth.json.swp \
                      credentials.json.bak tls.key.old prod.env.orig";
        let plain = ".env.example id_rsa.pub src/secrets.py secrets/mod.rs environment.yml \
                     tokens.json docs/passwords.md keyboard.ts secrets.py.bak .docker/Dockerfile";
        for (names, expected) in [(secret, true), (copies, true), (plain, false)] {
            for name in names.split_whitespace() {
                assert_eq!(has_secret_name(Path::new(name)), expected, "{name}");
            }
        }
    }
}
