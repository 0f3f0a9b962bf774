//! Which files hold secrets. A name is only a reason to look: an `.npmrc` without a token is no secret.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use checkrein_base::classes;
use checkrein_base::globs::{self, Glob};
use checkrein_base::{secrets, text};
use checkrein_git::Checkout;

use super::values::Setting;
use super::{code, formats, xml};

/// Git too tells a binary file by this much of it.
const SNIFFED_BYTES: u64 = 8_000;
/// What is larger is data, and not settings.
pub(super) const LARGEST_SETTINGS: u64 = 32 << 10;
/// These lie among secrets, and their keys are public.
const PUBLIC_FILES: &[&str] = &[
    "known_hosts*", "authorized_keys*", "*.crt", "*.cer", "*.md", "*.lock",
];
/// These list an agent's MCP servers, often with their keys.
const SERVER_LISTS: &[&str] = &[
    "*mcp.json", "mcp*config.json", "mcp*settings.json", "*_desktop_config.json",
];
const SAMPLE_FOLDERS: &[&str] = &[
    "test", "tests", "testdata", "__tests__", "spec", "*fixtures*", "examples", "docs",
];
const TRANSLATION_FOLDERS: &[&str] = &["locale", "locales", "i18n", "lang", "translations"];
/// A file that cannot be looked at is taken for a secret only by such a name.
const SURE_NAMES: &[&str] = &[
    "*/.env", "*/.env.*", "*/id_*", "*.key", "*/*credentials*", "*/.netrc", "*/.pgpass",
    "*/auth.json", "*/.kube/config", "*/.docker/config.json", "*/gh/hosts.yml", "*/.vault-token",
    "*/.gnupg/*",
];
const SYSTEM_SECRETS: &[&str] = &[
    "/etc/shadow", "/proc/*/environ", "/run/secrets/*", "/var/run/secrets/*/token",
];

/// What the person has said about a project's files.
#[derive(Debug, Default)]
pub struct Files {
    pub root: PathBuf,
    pub secret: Vec<Glob>,
    pub not_secret: Vec<Glob>,
    /// How the paths of the hosts' logins end.
    pub host_accounts: Vec<&'static str>,
    pub copies: Copies,
}

/// Where the agent has moved or copied secret files, each with its [`marks`].
pub type Copies = BTreeMap<PathBuf, String>;

/// Digests of `text` and of each credential in it, with spaces between. An edited copy still has some of them.
pub(super) fn marks(text: &str) -> String {
    let settings = formats::settings(text);
    let named = settings
        .iter()
        .filter(|setting| setting.is_a_named_credential());
    let parts = named.filter_map(Setting::secret).chain([text]);
    Vec::from_iter(parts.map(text::digest)).join(" ")
}

impl Files {
    pub(super) fn inside<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    fn is_listed(&self, list: &[Glob], path: &Path) -> bool {
        list.iter().any(|glob| glob.covers(self.inside(path)))
    }

    pub(super) fn is_declared_harmless(&self, path: &Path) -> bool {
        self.is_listed(&self.not_secret, path)
    }

    /// Whether its name is a reason to look into it.
    pub(super) fn is_suspect(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let by_name = (classes::has_secret_name(self.inside(path))
            || globs::any(SERVER_LISTS, &name)
            || classes::is_cloud_key(path)
            || self
                .host_accounts
                .iter()
                .any(|ending| path.ends_with(ending)))
            && !globs::any(PUBLIC_FILES, &name)
            && !is_in(TRANSLATION_FOLDERS, self.inside(path));
        (by_name || self.is_listed(&self.secret, path) || self.is_a_copy(path))
            && !self.is_declared_harmless(path)
    }

    pub(super) fn has_a_plain_name(&self, path: &Path) -> bool {
        classes::is_plain_settings(self.inside(path)) && !self.is_declared_harmless(path)
    }

    /// Whether `setting` has been typed into shared settings since they were last committed.
    pub(super) fn is_typed_in(&self, path: &Path, setting: &Setting) -> bool {
        let is_new = |secret| committed_text(path).is_none_or(|text| !text.contains(secret));
        setting.is_a_generated_credential()
            && self.may_name_a_credential(path)
            && setting.secret().is_some_and(is_new)
    }

    /// The first in `text`, which is being added to settings or to source code in any language.
    pub(super) fn generated_credential(&self, path: &Path, text: &str) -> Option<Setting> {
        // A longer line is a bundle's, or data.
        const LONGEST_LINE: usize = 500;
        if classes::is_example(path) {
            return None;
        }
        let lines = text.lines().filter(|line| line.len() <= LONGEST_LINE);
        // A notebook has each line of code as a string of JSON.
        let text = if path.extension().is_some_and(|ending| ending == "ipynb") {
            Vec::from_iter(lines.map(formats::unquoted)).join("\n")
        } else {
            Vec::from_iter(lines).join("\n")
        };
        let settings = if self.may_name_a_credential(path) {
            let mut settings = settings_in(path, &text);
            // A value's key may be on a line that is not new.
            let whole = is_small(path)
                .then(|| settings_of(path))
                .into_iter()
                .flatten();
            settings
                .extend(whole.filter(|setting| {
                    setting.secret().is_some_and(|secret| text.contains(secret))
                }));
            settings
        } else {
            code::strings(&text)
        };
        // An address or a connection string says by itself what its password is, wherever it stands.
        let strings = text.split(['"', '\'', '`', '\n']);
        let addresses =
            strings.filter(|string| string.contains(['@', ';']) && string.contains([':', '=']));
        settings
            .into_iter()
            .chain(
                addresses
                    .map(|address| Setting::new("a connection string", address))
                    .filter(Setting::is_an_address),
            )
            .find(Setting::is_a_generated_credential)
    }

    /// By its name alone.
    pub(super) fn may_name_a_credential(&self, path: &Path) -> bool {
        classes::may_be_settings(self.inside(path))
            && !classes::is_example(path)
            && !self.is_declared_harmless(path)
            && !self.is_sample(path)
    }

    pub fn has_a_named_credential(&self, path: &Path) -> bool {
        !self.is_declared_harmless(path) && names_a_credential(path, self.inside(path))
    }

    fn is_a_copy(&self, path: &Path) -> bool {
        let has_one = |then: &String| {
            read_text(path)
                .is_some_and(|text| marks(&text).split(' ').any(|mark| then.contains(mark)))
        };
        self.copies.get(path).is_some_and(has_one)
    }

    /// For a file that cannot be looked at.
    pub(super) fn is_secret_by_name(&self, path: &Path) -> bool {
        let word = format!(
            "/{}",
            checkrein_shell::paths::to_word(path).trim_start_matches('/')
        );
        (self.is_suspect(path) && (globs::any(SURE_NAMES, &word) || word.ends_with("/.ssh/*")))
            || globs::any(SYSTEM_SECRETS, &word)
    }

    /// Whether it holds a secret, or is of a kind that may be given one.
    pub fn may_become_secret(&self, path: &Path) -> bool {
        path.is_file()
            && (self.is_suspect(path)
                || self.has_a_plain_name(path) && super::is_ignored(path)
                || self.is_secret(path))
    }

    pub(super) fn is_secret(&self, path: &Path) -> bool {
        if !path.starts_with(&self.root) && self.is_a_programs_secret(path) {
            return true;
        }
        let is_private = || {
            (self.has_a_plain_name(path) || self.has_a_named_credential(path))
                && super::is_ignored(path)
        };
        if !(self.is_suspect(path) || is_private()) || !path.is_file() {
            return false;
        }
        let Some(text) = read_text(path) else {
            return true;
        };
        self.is_listed(&self.secret, path)
            || (settings_in(path, &text)
                .iter()
                .any(|setting| setting.secret().is_some())
                && !self.is_shared(path, &text))
    }

    /// For a file outside the project.
    fn is_a_programs_secret(&self, path: &Path) -> bool {
        classes::is_a_programs_own(path)
            && !classes::is_example(path)
            && !self.is_declared_harmless(path)
            && (classes::is_a_history(path) || is_small(path))
            && settings_of(path).iter().any(Setting::is_a_named_credential)
            && committed_text(path).is_none()
    }

    /// Whoever has the repository has a committed file, so it counts only if it holds a real key.
    fn is_shared(&self, path: &Path, text: &str) -> bool {
        let has_real_key =
            (secrets::has_token(text) || text.contains("PRIVATE KEY")) && !self.is_sample(path);
        // A project that commits its local settings edits them like any other file.
        let is_known = |committed: String| {
            classes::is_local_settings(path) || committed.lines().eq(text.lines())
        };
        !has_real_key && committed_text(path).is_some_and(is_known)
    }

    pub(super) fn is_sample(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        is_in(SAMPLE_FOLDERS, self.inside(path))
            || globs::any(
                &[
                    "test_*", "*_test.*", "*.test.*", "*.spec.*", "tests.py", "conftest.py",
                    "jest.setup.*", "vitest.setup.*", "setupTests.*",
                ],
                &name,
            )
    }
}

/// For settings of any name, at `inside` from the project's top. Generated files are full of hashes, so only a credential under its name counts.
pub(crate) fn names_a_credential(path: &Path, inside: &Path) -> bool {
    classes::may_be_settings(inside)
        && is_small(path)
        && settings_of(path).iter().any(Setting::is_a_named_credential)
}

fn is_small(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.len() <= LARGEST_SETTINGS)
}

fn is_in(folders: &[&str], path: &Path) -> bool {
    path.iter()
        .rev()
        .skip(1)
        .any(|name| globs::any(folders, &name.to_string_lossy()))
}

pub(super) fn committed_text(path: &Path) -> Option<String> {
    let checkout = Checkout::discover(path)?;
    let repository = checkout.repository().ok()?;
    let tree = repository.head().ok()?.peel_to_tree().ok()?;
    let entry = tree
        .get_path(path.strip_prefix(&checkout.root).ok()?)
        .ok()?;
    Some(text::decode(repository.find_blob(entry.id()).ok()?.content()).into_owned())
}

/// `None` if it is no ordinary file, cannot be read, or is not text.
pub fn read_text(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    // Opening anything else, such as a named pipe, could block.
    let mut file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    let sniffed = (&mut file)
        .take(SNIFFED_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    if text::decode(&bytes).contains('\0') {
        return None;
    }
    if sniffed as u64 == SNIFFED_BYTES {
        file.read_to_end(&mut bytes).ok()?;
    }
    Some(text::decode(&bytes).into_owned())
}

pub fn settings_of(path: &Path) -> Vec<Setting> {
    read_text(path).map_or(Vec::new(), |text| settings_in(path, &text))
}

pub(super) fn settings_in(path: &Path, text: &str) -> Vec<Setting> {
    if classes::is_code(path) {
        // A `.config` file may be either.
        xml::settings(text).unwrap_or_else(|| code::strings(text))
    } else if classes::is_shell_script(path) {
        formats::in_script(text)
    } else {
        formats::settings(text)
    }
}

/// Whether the file at `path` has lost nothing but values such as a port, as it went from `before` to `after`.
pub fn keeps_its_values(path: &Path, before: &str, after: &str) -> bool {
    let (before, after) = (settings_in(path, before), settings_in(path, after));
    // What cannot be read as settings may be anything.
    !before.is_empty()
        && before
            .iter()
            .all(|old| old.is_plain() || after.contains(old))
}
