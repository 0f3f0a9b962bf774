//! Which untracked files stay out of a snapshot.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use checkrein_runtime::project::HARNESS;
use checkrein_runtime::text;
use glob::Pattern;

use crate::Options;

const FLOOD_FILES: u64 = 2_000;
const FLOOD_BYTES: u64 = 200 << 20;

const SECRET_NAMES: &str = "\
    .env .env.* .env-* .env_* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf \
    .htpasswd .git-credentials .dockercfg .s3cfg .boto .vault-token .vault_pass* kubeconfig *.kubeconfig \
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.ovpn \
    *.tfstate *.tfstate.* *.tfvars *.tfvars.json *.secret *.secrets .secret .secrets auth.json \
    settings.local.json local.settings.json";
/// These words mark a data file. `secrets.py` is source code.
const SECRET_WORDS: &[&str] = &[
    "secret",
    "credential",
    "password",
    "service-account",
    "service_account",
    "serviceaccount",
    "apikey",
    "api_key",
    "api-key",
];
const SECRET_STEMS: &[&str] = &["token", ".token"];
const DATA_EXTENSIONS: &[&str] = &[
    "",
    "json",
    "yml",
    "yaml",
    "toml",
    "ini",
    "cfg",
    "conf",
    "txt",
    "csv",
    "xml",
    "properties",
];
const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube", ".azure", ".secrets"];
/// Names that mark a file as safe to share.
const SHAREABLE: &[&str] = &["example", "sample", "template", "dist", "pub"];
pub(crate) const DEPENDENCY_FOLDERS: &[&str] = &["node_modules", ".venv", "site-packages"];

/// Something in the work tree that a snapshot does not hold as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    /// A file or a folder. Empty for the untracked files of the whole work tree.
    pub path: PathBuf,
    pub kind: GapKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapKind {
    Secret,
    Large,
    Flood,
    NestedRepository,
    Unreadable,
    /// Held, but only as its clean filter gives it.
    Filtered,
}

/// Splits untracked files into those to store and those to leave out.
pub(crate) fn screen(
    root: &Path,
    files: Vec<PathBuf>,
    options: &Options,
) -> (Vec<PathBuf>, Vec<Gap>) {
    let (mut sized, mut gaps) = (Vec::new(), Vec::new());
    for path in files {
        if let Some(folder) = dependency_folder(&path) {
            if gaps.last().is_none_or(|last: &Gap| last.path != folder) {
                gaps.push(Gap::new(folder, GapKind::Flood));
            }
        } else if let Ok(metadata) = root.join(&path).symlink_metadata() {
            let size = metadata.len();
            sized.push((
                path,
                if size > options.max_file_bytes {
                    0
                } else {
                    size
                },
            ));
        }
    }
    let flood_bytes = FLOOD_BYTES.max(options.max_file_bytes.saturating_mul(2));
    for by_size in [false, true] {
        let limit = if by_size { flood_bytes } else { FLOOD_FILES };
        let weight = |size| if by_size { size } else { 1 };
        while sized.iter().map(|(_, size)| weight(*size)).sum::<u64>() > limit {
            let weighed = sized
                .iter()
                .map(|(path, size)| (path.as_path(), weight(*size)));
            let (folder, whole) = heaviest_folder(weighed.collect());
            sized.retain(|(path, _)| match whole {
                true => !path.starts_with(&folder),
                false => path.parent() != Some(&folder),
            });
            gaps.push(Gap::new(folder, GapKind::Flood));
        }
    }
    let mut kept = Vec::new();
    for (path, _) in sized {
        match reason_to_skip(root, &path, options) {
            Some(kind) => gaps.push(Gap::new(path, kind)),
            None => kept.push(path),
        }
    }
    (kept, gaps)
}

/// Why a snapshot would leave out this one untracked file, at `path` below `root`.
pub fn reason_to_skip(root: &Path, path: &Path, options: &Options) -> Option<GapKind> {
    let file = root.join(path);
    let metadata = file.symlink_metadata().ok().filter(|it| it.is_file())?;
    if metadata.len() > options.max_file_bytes {
        Some(GapKind::Large)
    } else {
        (has_secret_name(path) || holds_private_key(&file)).then_some(GapKind::Secret)
    }
}

/// The halt switch and steering notes are orders, not work: a restore must not repeat or lift them.
pub fn is_control_file(path: &Path) -> bool {
    let mut below = path.iter().skip_while(|part| *part != HARNESS).skip(1);
    (below.next().and_then(|name| name.to_str()))
        .is_some_and(|name| name == "STOP" || name.starts_with("STEER."))
}

fn has_secret_name(path: &Path) -> bool {
    static NAMES: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
        SECRET_NAMES
            .split_whitespace()
            .flat_map(Pattern::new)
            .collect()
    });
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if name
        .split('.')
        .skip(1)
        .any(|part| SHAREABLE.contains(&part))
    {
        return false;
    }
    let (stem, extension) = (name.rsplit_once('.'))
        .filter(|(stem, _)| !stem.is_empty())
        .unwrap_or((&name, ""));
    let in_folder = |names: &[&str]| {
        (path.iter().rev().skip(1)).any(|part| names.iter().any(|name| part == *name))
    };
    let is_marked = SECRET_WORDS.iter().any(|word| stem.contains(word))
        || SECRET_STEMS.contains(&stem)
        || in_folder(&["secrets"]);
    NAMES.iter().any(|pattern| pattern.matches(&name))
        || in_folder(SECRET_FOLDERS)
        || is_marked && DATA_EXTENSIONS.contains(&extension)
}

/// A key file, or a cloud account's JSON. Source code that only mentions the header does not count.
fn holds_private_key(file: &Path) -> bool {
    let mut head = Vec::new();
    let _ = std::fs::File::open(file).and_then(|file| file.take(1_024).read_to_end(&mut head));
    text::decode(&head).lines().any(|line| {
        (line.starts_with("-----BEGIN") || line.contains("\"private_key\""))
            && line.contains("PRIVATE KEY")
    })
}

fn dependency_folder(path: &Path) -> Option<&Path> {
    let is_one = |folder: &&Path| DEPENDENCY_FOLDERS.iter().any(|name| folder.ends_with(name));
    path.ancestors().skip(1).filter(is_one).last()
}

/// The narrowest folder that accounts for a flood, and whether that means all below it or only the
/// files directly in it. It follows the heaviest branch for as long as one outweighs the rest.
fn heaviest_folder(mut files: Vec<(&Path, u64)>) -> (PathBuf, bool) {
    let mut folder = PathBuf::new();
    loop {
        let depth = folder.iter().count();
        let mut children = BTreeMap::new();
        for (path, weight) in &files {
            let child = path.parent().and_then(|parent| parent.iter().nth(depth));
            *children.entry(child).or_insert(0) += weight;
        }
        let total: u64 = children.values().sum();
        match children.into_iter().max_by_key(|(_, weight)| *weight) {
            Some((_, weight)) if depth > 0 && weight * 2 <= total => return (folder, true),
            Some((Some(child), _)) => folder.push(child),
            _ => return (folder, false),
        }
        files.retain(|(path, _)| path.starts_with(&folder));
    }
}

impl Gap {
    pub(crate) fn new(path: impl Into<PathBuf>, kind: GapKind) -> Self {
        let path = path.into();
        Self { path, kind }
    }

    /// One line per kind of gap, with the first few paths of each.
    pub fn describe<'a>(gaps: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let mut by_kind: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for gap in gaps {
            let path = Some(text::path(&gap.path)).filter(|path| !path.is_empty());
            (by_kind.entry(gap.kind).or_default()).push(path.unwrap_or_else(|| "./".into()));
        }
        let line = |(kind, paths)| format!("{kind}: {}", text::list(paths, 10));
        by_kind.into_iter().map(line).collect()
    }
}

impl fmt::Display for GapKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Secret => "not saved, as they look like secrets",
            Self::Large => "not saved, as they are very large",
            Self::Flood => "not saved, as they hold a flood of untracked files (add them to .gitignore, or git add what matters)",
            Self::NestedRepository => "not saved, as they are repositories or worktrees of their own",
            Self::Unreadable => "not saved, as git could not read or filter them",
            Self::Filtered => "saved only as their git filter leaves them",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_source_code_and_examples() {
        let secret = ".env .ENV.local prod.env a/id_rsa tls.key .aws/config credentials.json \
                      client_secret_1.json secrets/db.txt terraform.tfstate.backup";
        let plain = ".env.example id_rsa.pub src/secrets.py secrets/mod.rs environment.yml \
                     tokens.json docs/passwords.md keyboard.ts";
        for (names, expected) in [(secret, true), (plain, false)] {
            for name in names.split_whitespace() {
                assert_eq!(has_secret_name(Path::new(name)), expected, "{name}");
            }
        }
    }

    #[test]
    fn a_flood_is_blamed_on_the_narrowest_folder() {
        let blame = |files: &[(&'static str, u64)]| {
            let (folder, whole) = heaviest_folder(
                files
                    .iter()
                    .map(|(path, weight)| (Path::new(*path), *weight))
                    .collect(),
            );
            (folder.display().to_string(), whole)
        };
        let spread = [("app/main.c", 1), ("app/out/a/x", 5), ("app/out/b/x", 5)];
        assert_eq!(blame(&spread), ("app/out".into(), true));
        assert_eq!(
            blame(&[("x", 5), ("y", 5), ("src/a", 1)]),
            (String::new(), false)
        );
    }
}
