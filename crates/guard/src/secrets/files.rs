//! Which files hold secrets. A name is only a reason to look: an `.npmrc` without a token is no secret.

use std::collections::{BTreeMap, VecDeque};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use checkrein_base::classes::{self, ByProduct};
use checkrein_base::globs::{self, Glob};
use checkrein_base::{os, secrets, text};
use checkrein_git::Checkout;
use serde::{Deserialize, Serialize};

use super::values::Setting;
use super::{code, formats, xml};

/// Git too tells a binary file by this much of it.
const SNIFFED_BYTES: u64 = 8_000;
/// What is larger, or lies among more, is data and not settings.
pub(super) const LARGEST_SETTINGS: u64 = 32 << 10;
const MOST_IN_A_FOLDER: usize = 200;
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
    fn inside<'a>(&self, path: &'a Path) -> &'a Path {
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

    fn has_a_plain_name(&self, path: &Path) -> bool {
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
            settings_in(path, &text)
        } else {
            code::strings(&text)
        };
        settings
            .into_iter()
            .find(Setting::is_a_generated_credential)
    }

    /// By its name alone.
    pub(super) fn may_name_a_credential(&self, path: &Path) -> bool {
        classes::may_be_settings(self.inside(path))
            && !classes::is_example(path)
            && !self.is_declared_harmless(path)
            && !self.is_sample(path)
    }

    fn has_a_named_credential(&self, path: &Path) -> bool {
        !self.is_declared_harmless(path) && names_a_credential(path, self.inside(path))
    }

    /// The files with secrets that only their content, and git's ignoring or not yet having it, give away.
    pub fn private_settings(&self, survey: &mut Survey) -> Vec<PathBuf> {
        let folders = survey.folders.values_mut();
        let unlikely = Vec::from_iter(folders.flat_map(|seen| seen.unlikely.drain(..)));
        let ignored =
            Checkout::discover(&self.root).map(|checkout| checkout.with_an_ignore_rule(&unlikely));
        // If git cannot say, each is looked into.
        for path in ignored.map_or(Vec::new(), |ignored| ignored.unwrap_or(unlikely)) {
            if let Some(seen) = path
                .parent()
                .and_then(|folder| survey.folders.get_mut(folder))
            {
                seen.settings.push(path);
            }
        }
        let candidates = survey.folders.values().flat_map(|seen| &seen.settings);
        let has_one_typed_in = |path: &Path| {
            settings_of(path)
                .iter()
                .any(|setting| self.is_typed_in(path, setting))
        };
        candidates
            .filter(|path| self.has_a_named_credential(path))
            .filter(|path| super::is_ignored(path) || has_one_typed_in(path))
            .cloned()
            .collect()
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
            || globs::any(&["test_*", "*_test.*", "*.test.*", "*.spec.*"], &name)
    }

    /// The files in `folder` itself whose names are a reason to look.
    pub fn suspects_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.read_folder(folder, None, usize::MAX).suspects
    }

    /// The same at any depth, among the `limit` shallowest entries.
    pub fn suspects_below(&self, folder: &Path, limit: usize) -> Vec<PathBuf> {
        self.survey(folder, limit, &mut Survey::default())
    }

    /// The same, reading only the folders that have changed since `survey` was made, and renewing it.
    pub fn survey(&self, folder: &Path, limit: usize, survey: &mut Survey) -> Vec<PathBuf> {
        let settings = text::digest(format!("{self:?}"));
        let mut earlier = std::mem::replace(
            survey,
            Survey {
                settings,
                folders: BTreeMap::new(),
            },
        );
        if earlier.settings != survey.settings {
            earlier.folders.clear();
        }
        let (mut found, mut walked) = (Vec::new(), 0);
        let mut open = VecDeque::from([folder.to_owned()]);
        while let Some(folder) = open.pop_front().filter(|_| walked < limit) {
            let changed = folder.metadata().ok().as_ref().and_then(os::changed_at);
            let known = earlier
                .folders
                .remove(&folder)
                .filter(|known| changed.is_some() && known.changed == changed);
            let seen = known.unwrap_or_else(|| self.read_folder(&folder, changed, limit));
            walked += seen.entries;
            found.extend(seen.suspects.iter().cloned());
            open.extend(seen.folders.iter().cloned());
            if [&folder]
                .into_iter()
                .chain(&seen.suspects)
                .chain(&seen.settings)
                .chain(&seen.folders)
                .all(|path| path.to_str().is_some())
            {
                survey.folders.insert(folder, seen);
            }
        }
        found
    }

    fn read_folder(&self, folder: &Path, changed: Option<SystemTime>, limit: usize) -> Seen {
        // File times are coarse, so a folder that has only just changed could change again unseen.
        let is_settled = |time: &SystemTime| time.elapsed().is_ok_and(|age| age.as_secs() >= 2);
        let mut seen = Seen {
            changed: changed.filter(is_settled),
            ..Seen::default()
        };
        for entry in folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .take(limit)
        {
            seen.entries += 1;
            let name = entry.file_name();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let path = entry.path();
                if self.is_suspect(&path) || self.has_a_plain_name(&path) {
                    seen.suspects.push(path);
                } else if seen.settings.len() + seen.unlikely.len() < MOST_IN_A_FOLDER
                    && classes::may_be_settings(self.inside(&path))
                {
                    let inside = self.inside(&path);
                    if classes::is_near_the_top(inside) || classes::speaks_of_settings(inside) {
                        seen.settings.push(path);
                    } else if path.to_str().is_some() {
                        seen.unlikely.push(path);
                    }
                }
            } else if name != ".git" && classes::by_product(&name, true) == ByProduct::No {
                seen.folders.push(entry.path());
            } else if classes::is_build_folder(&name) {
                // People give such a name to a folder of source too.
                let variables = entry.path().join(".env");
                seen.suspects
                    .extend(variables.is_file().then_some(variables));
            }
        }
        seen
    }
}

/// What a search for secret files saw in each folder.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    settings: String,
    folders: BTreeMap<PathBuf, Seen>,
}

impl Survey {
    pub fn entries(&self) -> usize {
        self.folders.values().map(|seen| seen.entries).sum()
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
struct Seen {
    changed: Option<SystemTime>,
    entries: usize,
    suspects: Vec<PathBuf>,
    /// Those that only their content could give away.
    settings: Vec<PathBuf>,
    /// Deep files in the same formats. There may be very many, so only those that git ignores join `settings`.
    #[serde(skip)]
    unlikely: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

/// For settings of any name, at `inside` from the project's top. Generated files are full of hashes, so only a credential under its name counts.
pub(crate) fn names_a_credential(path: &Path, inside: &Path) -> bool {
    classes::may_be_settings(inside)
        && path
            .metadata()
            .is_ok_and(|file| file.len() <= LARGEST_SETTINGS)
        && settings_of(path).iter().any(Setting::is_a_named_credential)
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
    settings_in(path, &read_text(path).unwrap_or_default())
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
