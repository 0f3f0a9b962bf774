//! The one table of what a file is by its name: a by-product, a secret, or data.
//!
//! Git knows better than a name does, so a caller never takes a tracked file for a by-product.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use crate::{globs, secrets, text};

/// The standard mark of a cache. A folder that holds it is a by-product, whatever its name.
pub const CACHE_MARK: &str = "CACHEDIR.TAG";

/// Whether a tool made it, and would make it again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ByProduct {
    Always,
    /// People give the name to their own work too, so it counts only where git ignores it.
    WhereIgnored,
    No,
}

/// For one entry of a directory. It allocates nothing, so a walk can ask about every entry.
pub fn by_product(name: &OsStr, is_folder: bool) -> ByProduct {
    let Some(name) = name.to_str() else {
        return ByProduct::No;
    };
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if is_folder {
        folder_by_product(name, extension)
    } else {
        file_by_product(name, extension)
    }
}

/// Whether a folder of this name holds other people's code.
pub fn is_dependency_folder(name: &OsStr) -> bool {
    matches!(
        name.to_str(),
        Some("node_modules" | ".venv" | "site-packages" | "bower_components" | "__pypackages__")
    )
}

/// Whether a folder of this name, where git ignores it, holds what a build made of the project's code.
pub fn is_build_folder(name: &OsStr) -> bool {
    matches!(
        name.to_str(),
        Some(
            "build"
                | "dist"
                | "out"
                | "target"
                | "obj"
                | "_build"
                | ".build"
                | "_site"
                | ".output"
                | ".next"
                | ".nuxt"
        )
    )
}

/// Whether only compilers, bundlers and packers write such a file.
pub fn is_compiled(file: &Path) -> bool {
    const ENDINGS: &[&str] = &[
        "map", "wasm", "o", "obj", "a", "so", "dylib", "d", "rlib", "rmeta", "class", "jar", "war",
        "dex", "apk", "dll", "exe", "pdb", "bin", "beam", "whl", "gz", "tgz",
    ];
    has_ending(file, ENDINGS)
}

pub fn has_ending(file: &Path, endings: &[&str]) -> bool {
    file.extension()
        .is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

/// Whether a file that git ignores is likely a build's, though not so surely that it needs no copy. `path` starts
/// from the project's top.
pub fn may_be_built(path: &Path) -> bool {
    const FOLDERS: &[&str] = &[
        "lib", "bin", "site", "public", "es", "esm", "cjs", "gen", "generated",
    ];
    const GENERATED: &[&str] = &[
        "*.css", "*.js", "*.mjs", "*.cjs", "*.d.ts", "*.html", "*.pdf", "*.aux", "*.toc", "*.bbl",
        "*.mo", "*.pb.go", "*_pb2.py",
    ];
    let is_among_output = path
        .parent()
        .is_some_and(|folder| any_name(FOLDERS, folder));
    let is_generated = any_name(GENERATED, path) && !speaks_of_settings(path);
    (is_compiled(path) || is_among_output || is_generated) && !is_irreplaceable(path)
}

fn folder_by_product(name: &str, extension: &str) -> ByProduct {
    match name {
        _ if is_dependency_folder(name.as_ref()) || extension == "egg-info" => ByProduct::Always,
        "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".tox" | ".nox"
        | ".hypothesis" | ".next" | ".nuxt" | ".svelte-kit" | ".turbo" | ".parcel-cache"
        | ".vite" | ".angular" | ".expo" | ".docusaurus" | ".dart_tool" | ".nyc_output"
        | "htmlcov" | "lcov-report" | ".phpunit.cache" | ".gradle" | "CMakeFiles"
        | "DerivedData" | ".zig-cache" | ".stack-work" | ".sass-cache" | ".pnpm-store" => {
            ByProduct::Always
        }
        _ if is_build_folder(name.as_ref()) => ByProduct::WhereIgnored,
        "coverage"
        | "venv"
        | "vendor"
        | "Pods"
        | ".cache"
        | ".terraform"
        | "logs"
        | "test-results"
        | "playwright-report"
        | "storybook-static"
        | "zig-out"
        | "dist-newstyle"
        | "cmake-build-debug"
        | "cmake-build-release" => ByProduct::WhereIgnored,
        _ => ByProduct::No,
    }
}

fn file_by_product(name: &str, extension: &str) -> ByProduct {
    const ALWAYS: &[&str] = &[
        ".DS_Store", "Thumbs.db", ".eslintcache", ".coverage", "coverage.xml", "coverage.out",
        "coverage-final.json", "lcov.info", "clover.xml", "junit.xml", ".phpunit.result.cache",
        ".rspec_status", "CMakeCache.txt",
    ];
    match extension {
        "pyc" | "pyo" | "tsbuildinfo" | "profraw" => ByProduct::Always,
        _ if ALWAYS.contains(&name) => ByProduct::Always,
        "log" | "o" | "class" | "pid" | "prof" => ByProduct::WhereIgnored,
        _ => ByProduct::No,
    }
}

/// Whether an untracked path is a by-product or lies in one. `path` starts from the project's top,
/// and its last name may be a file's or a folder's.
pub fn is_in_by_product(path: &Path, is_ignored: bool) -> bool {
    let counts = |name, is_folder| match by_product(name, is_folder) {
        ByProduct::Always => true,
        ByProduct::WhereIgnored => is_ignored,
        ByProduct::No => false,
    };
    path.iter().any(|name| counts(name, true))
        || path.file_name().is_some_and(|name| counts(name, false))
}

/// Whether people delete such an untracked path without a thought. Beside by-products these are
/// scratch files and editors' copies, which may have been written by hand.
pub fn is_leftover(path: &Path) -> bool {
    const SCRATCH: &[&str] = &[
        "tmp", "temp", "*.tmp", "*.bak", "*.orig", "*.rej", "*.swp", "*.swo", "*~", "*.out",
        ".ipynb_checkpoints",
    ];
    is_in_by_product(path, true) || any_name(SCRATCH, path)
}

/// Whether it is a database or a folder of records, or lies in one.
pub fn is_data(path: &Path) -> bool {
    const DATA: &[&str] = &[
        "*.db", "*.sqlite", "*.sqlite3", "*.duckdb", "*.dump", "*.rdb", "data", "*-data", "*_data",
        "datasets", "pgdata", "uploads", "media", "backup", "backups",
    ];
    any_name(DATA, path)
}

/// Whether it is data, or in a format in which a small server may keep its own.
pub fn may_hold_records(path: &Path) -> bool {
    const FORMATS: &[&str] = &["*.json", "*.jsonl", "*.ndjson", "*.csv", "*.tsv"];
    const SETTINGS: &[&str] = &["package*.json", "composer.json", "*config*.json", ".*.json"];
    is_data(path) || any_name(FORMATS, path) && !any_name(SETTINGS, path)
}

/// Whether git would ignore it for being private or large, and not because it can be made again.
/// `path` starts from the project's top.
pub fn is_irreplaceable(path: &Path) -> bool {
    let is_throwaway = |word: &str| globs::any(&["test*", "*cache*", "pytest", "vitest"], word);
    let text = path.to_string_lossy();
    let mut words = text.split(|character: char| !character.is_alphanumeric());
    let is_private = has_secret_name(path)
        || is_plain_settings(path)
        || any_name(&["secrets", "credentials"], path);
    (is_data(path) || is_private) && !is_leftover(path) && !words.any(is_throwaway)
}

fn any_name(patterns: &[&str], path: &Path) -> bool {
    path.iter()
        .any(|name| globs::any(patterns, &name.to_string_lossy()))
}

#[rustfmt::skip]
const SECRET_FILES: &[&str] = &[
    // Variables.
    ".env", ".env.*", ".env-*", ".env_*", "*.env", "*.env.local", "env.local", ".envrc", ".envrc.*",
    ".dev.vars", ".dev.vars.*", ".flaskenv", ".Renviron", "env.list", "env.txt",
    // Logins.
    ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials",
    ".dockercfg", ".s3cfg", ".boto", ".vault-token", ".vault_pass*", ".terraformrc", ".databrickscfg",
    "kubeconfig", "*.kubeconfig", "kubeconfig.y*ml", "auth.json", "token.pickle", "rclone.conf",
    // Keys.
    "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p8", "*.p12", "*.pfx",
    "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.ovpn",
    // Settings that hold them.
    "*.tfstate", "*.tfstate.*", "*.tfvars", "*.tfvars.json", "*.secret", "*.secrets",
    "settings.local.json", "local.settings.json", "wp-config.php",
    // As Firebase names an account's key.
    "*firebase-adminsdk*.json",
];
const SECRET_PATHS: &[&str] = &[
    ".docker/config.json", ".config/gh/hosts.yml", ".gradle/gradle.properties", ".m2/settings.xml",
    "NuGet/NuGet.Config", ".kaggle/kaggle.json", ".bundle/config",
];
const SECRET_FOLDERS: &[&str] = &[
    ".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets", ".auth", ".envs", ".env.d",
];
/// Where frameworks have one machine's own settings, which as a rule are not committed.
const LOCAL_SETTINGS: &[&str] = &[
    "local_settings.py", "settings_local.py", "*.local.json", "*.local.y*ml", "*.local.toml",
    "*compose*.override.y*ml", "local.properties", "application-local.*",
];
/// The same for names that mean that only in such a folder.
const LOCAL_SETTINGS_IN: &[(&str, &[&str])] = &[
    ("instance*", &["*config*.py", "settings.py", "*.cfg"]),
    ("settings", &["local.py"]),
    ("config", &["local.json", "local.y*ml", "local.toml"]),
];
/// These mark a file of settings alone. `secrets.py` is source code.
const SECRET_STEMS: &[&str] = &[
    "*secret*", "*credential*", "*password*", "*service*account*", "*api*key*", "*access*keys",
    "token", ".token",
];
const SETTINGS_EXTENSIONS: &[&str] = &[
    "json", "yml", "yaml", "toml", "ini", "cfg", "conf", "txt", "csv", "xml", "properties",
];
/// A script that exports a token is settings by another name.
const SHELL_EXTENSIONS: &[&str] = &["sh", "bash", "zsh", "fish", "ps1", "bat", "cmd"];
/// Parts of a name that mark a file as safe to share.
const SHAREABLE: &[&str] = &["example", "sample", "template", "tpl", "dist", "pub"];
/// What editors, merges and people add to the name of a copy.
const COPY_EXTENSIONS: &[&str] = &["bak", "backup", "old", "orig", "save", "tmp", "swp", "swo"];

/// Whether the file at `path` below `root` looks as if it holds credentials, by its name or by how
/// it begins.
pub fn is_secret_file(root: &Path, path: &Path) -> bool {
    has_secret_name(path) || has_secret_content(&root.join(path))
}

/// Whether its name marks it as safe to share, as `.env.example` does.
pub fn is_example(path: &Path) -> bool {
    let name = original_name(path);
    name.split('.')
        .skip(1)
        .any(|part| SHAREABLE.contains(&part))
}

pub fn has_secret_name(path: &Path) -> bool {
    let name = original_name(path);
    if is_example(path) || globs::any(&["*public.pem", "*public*key.pem", "*pubkey.pem"], &name) {
        return false;
    }
    let folder = path.parent().unwrap_or(path);
    let is_marked = |stem| globs::any(SECRET_STEMS, stem) || any_name(&["secrets"], folder);
    globs::any(SECRET_FILES, &name)
        || are_local_settings(&name, folder)
        || any_name(SECRET_FOLDERS, folder)
        || SECRET_PATHS.iter().any(|ending| path.ends_with(ending))
        || settings_stem(&name).is_some_and(is_marked)
}

/// Whether it is settings under a plain name, in the top two levels. Most such files are shared, and one that git
/// ignores is as a rule private. `path` starts from the project's top.
pub fn is_plain_settings(path: &Path) -> bool {
    const STEMS: &[&str] = &["config", "settings", "database"];
    const EXTENSIONS: &[&str] = &["json", "yml", "yaml", "toml", "ini", "cfg", "py"];
    let is =
        |part: Option<&OsStr>, list: &[&str]| list.iter().any(|one| part == Some(one.as_ref()));
    is(path.file_stem(), STEMS) && is(path.extension(), EXTENSIONS) && is_near_the_top(path)
}

/// Whether it may be settings. Every tool has a name of its own for such a file, so the format is enough. The path
/// of code must speak of settings. `path` starts from the project's top.
pub fn may_be_settings(path: &Path) -> bool {
    const FORMATS: &[&str] = &[
        "*.json", "*.y*ml", "*.toml", "*.ini", "*.cfg", "*.conf", "*.properties", ".*rc",
        "*.xcconfig", "*.xml", "*.plist", "*.http", "*.mk", "*.local", "*.tf", "*.hcl",
        "*.service", "Dockerfile*", "Containerfile", "hosts", "inventory", "*.sql", "Makefile",
        "justfile", "*.gradle", "*.gradle.kts", "Jenkinsfile",
    ];
    const ANSIBLE_FOLDERS: &[&str] = &["inventory", "inventories", "group_vars", "host_vars"];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (globs::any(FORMATS, &name)
        || is_shell_script(path)
        || is_code(path) && speaks_of_settings(path)
        || path.extension().is_none() && any_name(ANSIBLE_FOLDERS, path))
        && is_in_the_project(path)
        && !is_in_by_product(path, true)
}

/// Whether it is where one of the person's programs keeps its settings, or a shell its history. `path` is absolute.
pub fn is_a_programs_own(path: &Path) -> bool {
    const FOLDERS: &[&str] = &[".config", "Application Support", "AppData"];
    let name = Path::new(path.file_name().unwrap_or_default());
    // As in `~/.app/config`.
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    let is_there = any_name(FOLDERS, path) || folder.as_encoded_bytes().starts_with(b".");
    is_there && (may_be_settings(name) || name == Path::new("config")) || is_a_history(path)
}

pub fn is_a_history(path: &Path) -> bool {
    globs::any(
        &[".*_history", "fish_history", "ConsoleHost_history.txt"],
        &original_name(path),
    )
}

/// Whether its name, or its folder's, does.
pub fn speaks_of_settings(path: &Path) -> bool {
    const WORDS: &[&str] = &[
        "*config*", "*settings*", "*secret*", "*credential*", "*creds*", "*passw*", "*keys.*",
        "*env*", "application*", "workflows",
    ];
    let mut nearest = path.iter().rev().take(2);
    nearest.any(|name| globs::any(WORDS, &name.to_string_lossy()))
}

pub fn is_shell_script(path: &Path) -> bool {
    let name = original_name(path);
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| SHELL_EXTENSIONS.contains(&extension))
}

/// Whether it is in one of the languages in which projects write their settings.
pub fn is_code(path: &Path) -> bool {
    const CODE: &[&str] = &[
        "*.py", "*.js", "*.cjs", "*.mjs", "*.ts", "*.php", "*.rb", "*.h", "*.exs", "*.swift",
        "*.dart", "*.kt", "*.config",
    ];
    globs::any(CODE, &original_name(path))
}

pub fn is_near_the_top(path: &Path) -> bool {
    path.iter().count() <= 2 && is_in_the_project(path)
}

/// Our own settings name secrets, and hold none.
fn is_in_the_project(path: &Path) -> bool {
    path.is_relative() && !path.starts_with(".harness")
}

/// Whether it holds one machine's own settings. Some projects commit those.
pub fn is_local_settings(path: &Path) -> bool {
    are_local_settings(&original_name(path), path.parent().unwrap_or(path))
}

fn are_local_settings(name: &str, folder: &Path) -> bool {
    let folder = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_there =
        |(place, names): &(&str, &[&str])| globs::any(&[place], &folder) && globs::any(names, name);
    globs::any(LOCAL_SETTINGS, name) || LOCAL_SETTINGS_IN.iter().any(is_there)
}

/// Google Cloud names an account's key after the project and the key's id, as in `shop-4f2a91c07b3e.json`.
/// Build tools name their output alike, so only the content tells.
pub fn is_cloud_key(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let parts = name
        .strip_suffix(".json")
        .and_then(|stem| stem.rsplit_once('-'));
    parts.is_some_and(|(_, id)| id.len() == 12 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
        && has_secret_content(path)
}

/// A key file, a cloud account's JSON, or settings with a provider's token. Source code that only
/// mentions one does not count, since it is someone's work.
fn has_secret_content(file: &Path) -> bool {
    let name = original_name(file);
    let is_settings = settings_stem(&name).is_some() || is_shell_script(file);
    let length = if is_settings { 16 << 10 } else { 1 << 10 };
    let mut head = Vec::new();
    // Opening anything else, such as a named pipe, could block.
    if file.is_file() {
        let _ = fs_err::File::open(file).and_then(|file| file.take(length).read_to_end(&mut head));
    }
    let head = text::decode(&head);
    let starts_key = |line: &str| {
        (line.starts_with("-----BEGIN") || line.contains("\"private_key\""))
            && line.contains("PRIVATE KEY")
    };
    head.lines().any(starts_key) || is_settings && secrets::has_token(&head)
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
        Some((original, extension)) if COPY_EXTENSIONS.contains(&extension) => original,
        _ => name,
    };
    original.to_owned()
}

/// `name` less its extension, if settings have that extension or there is none.
fn settings_stem(name: &str) -> Option<&str> {
    match name.rsplit_once('.') {
        None | Some(("", _)) => Some(name),
        Some((stem, extension)) => SETTINGS_EXTENSIONS.contains(&extension).then_some(stem),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(test: fn(&Path) -> bool, expected: bool, paths: &str) {
        for path in paths.split_whitespace() {
            assert_eq!(test(Path::new(path)), expected, "{path}");
        }
    }

    #[test]
    fn what_a_person_might_have_written_is_no_by_product() {
        for (name, is_folder, expected) in [
            ("node_modules", true, ByProduct::Always),
            ("a.pyc", false, ByProduct::Always),
            ("build", true, ByProduct::WhereIgnored),
            ("app.log", false, ByProduct::WhereIgnored),
            ("build", false, ByProduct::No),
            ("tmp", true, ByProduct::No),
            ("notes.md.bak", false, ByProduct::No),
        ] {
            assert_eq!(by_product(name.as_ref(), is_folder), expected, "{name}");
        }
    }

    #[test]
    fn every_secret_is_irreplaceable_and_so_is_data() {
        let kept = "id_rsa .npmrc .dev.vars kubeconfig .env data/a.csv latest.sqlite secrets local_settings.py config.ini";
        assert_all(is_irreplaceable, true, kept);
        let others = "test.db node_modules/a/.npmrc tmp/a.db cache.sqlite .env.example notes.md";
        assert_all(is_irreplaceable, false, others);
    }

    #[test]
    fn a_token_makes_a_secret_of_a_script_but_not_of_source_code() {
        let folder = tempfile::tempdir().unwrap();
        let line = format!("export KEY=sk-{}", "a1".repeat(12));
        for (name, expected) in [("env.sh", true), ("mask_test.py", false)] {
            fs_err::write(folder.path().join(name), &line).unwrap();
            assert_eq!(is_secret_file(folder.path(), Path::new(name)), expected);
        }
    }

    #[test]
    fn secrets_are_told_from_source_code_and_examples() {
        let secret = ".env .ENV.local prod.env a/id_rsa tls.key .aws/config credentials.json \
                      client_secret_1.json secrets/db.txt terraform.tfstate.backup \
                      env.local .docker/config.json config/local.json instance/config.py";
        let copies = ".env~ #.env# .env.swp ..env.swp .env.local.swp .npmrc.swp .auth.json.swp \
                      credentials.json.bak tls.key.old prod.env.orig config/local.json.bak";
        let plain = ".env.example id_rsa.pub src/secrets.py secrets/mod.rs environment.yml \
                     tokens.json jwt_public_key.pem docs/passwords.md keyboard.ts src/config.py local.json secrets.py.bak .docker/Dockerfile";
        assert_all(has_secret_name, true, secret);
        assert_all(has_secret_name, true, copies);
        assert_all(has_secret_name, false, plain);
    }
}
