//! What a path's name says about its place on a machine. `checkrein_base::classes` knows a project's files.

use std::path::Path;

use checkrein_base::globs;
use checkrein_shell::{hole, paths};

/// Below the home directory.
#[rustfmt::skip]
const CACHES: &[&str] = &[
    ".cache", ".npm", ".pnpm-store", ".local/share/pnpm/store", ".yarn/cache", ".bun/install/cache",
    ".cargo/registry", ".cargo/git", ".gradle/caches", ".m2/repository", ".ivy2/cache", ".nuget/packages",
    ".pub-cache", ".node-gyp", ".ccache", "go/pkg", "Library/Caches", "Library/Developer/Xcode/DerivedData",
    "AppData/Local/Temp", "AppData/Local/npm-cache", "AppData/Local/pip/cache",
];
const SYSTEM_CACHES: &[&str] = &["/var/cache", "/var/lib/apt/lists", "/root/.cache"];

/// Below the home directory: what a person's machine and accounts depend on.
#[rustfmt::skip]
const PERSONAL: &[&str] = &[
    ".ssh", ".gnupg", ".aws", ".kube", ".azure", ".docker/config.json", ".config/gcloud", ".config/gh",
    ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".password-store", "Library/Keychains",
    ".gitconfig", ".bashrc", ".bash_profile", ".bash_history", ".profile", ".zshrc", ".zprofile", ".zshenv",
    ".zsh_history",
];

#[rustfmt::skip]
const HOME_FOLDERS: &[&str] = &[
    "Documents", "Desktop", "Downloads", "Pictures", "Photos", "Movies", "Videos", "Music", "Library",
    ".config", ".local",
];

/// All that is below these is the system's.
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/etc", "/private/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/boot", "/usr/bin", "/usr/sbin",
    "/usr/lib", "/usr/lib64", "/System", "/proc/sysrq-trigger", "/var/lib", "/var/spool/cron",
];

/// These are the system's, though what is below them may be anyone's.
#[rustfmt::skip]
const SYSTEM_ROOTS: &[&str] = &[
    "/usr", "/usr/local", "/usr/share", "/var", "/opt", "/home", "/Users", "/root", "/srv", "/mnt", "/media",
    "/dev", "/proc", "/sys", "/run", "/Library", "/Applications", "/Volumes", "/private", "/private/var",
    ];

/// From the top of a Windows drive.
const WINDOWS_ROOTS: &[&str] = &[
    "", "Users", "Windows", "Windows/System32", "Program Files", "Program Files (x86)",
    "ProgramData",
];
const WINDOWS_TEMPORARY: &[&str] = &[
    "Users/*/AppData/Local/Temp/*", "Windows/Temp/*", "Temp/*", "tmp/*",
];

#[rustfmt::skip]
const DISKS: &[&str] = &[
    "/dev/sd*", "/dev/hd*", "/dev/vd*", "/dev/xvd*", "/dev/nvme*", "/dev/mmcblk*", "/dev/disk*", "/dev/rdisk*",
    "/dev/md*", "/dev/dm-*", "/dev/mapper/*", "/dev/mtd*", "/dev/ada*", "/dev/da0*", "/dev/vg*", "/dev/root",
    "/dev/mem", "/dev/kmem", "/dev/port", "*PhysicalDrive*",
];

const STREAMS: &[&str] = &[
    "/dev/null", "/dev/std*", "/dev/tty*", "/dev/fd/*", "/dev/tcp/*", "/dev/udp/*",
];

fn is_below(directories: &[&str], path: &Path) -> bool {
    directories
        .iter()
        .any(|directory| path.starts_with(directory))
}

pub fn is_cache(below_home: &Path) -> bool {
    is_below(CACHES, below_home)
}

pub fn is_system_cache(path: &Path) -> bool {
    is_below(SYSTEM_CACHES, path) || is_on_drive(WINDOWS_TEMPORARY, path)
}

/// A drive is `C:` on Windows, `/mnt/c` in WSL and `/c` in Git Bash.
fn is_on_drive(patterns: &[&str], path: &Path) -> bool {
    let word = paths::to_word(path);
    let from_drive = word
        .strip_prefix("/mnt/")
        .or(word.strip_prefix('/'))
        .unwrap_or(&word);
    let (drive, rest) = from_drive.split_once('/').unwrap_or((from_drive, ""));
    matches!(drive.as_bytes(), [letter] | [letter, b':'] if letter.is_ascii_alphabetic())
        && globs::any(patterns, rest)
}

pub fn is_personal(below_home: &Path) -> bool {
    is_below(PERSONAL, below_home)
}

pub fn is_home_folder(below_home: &Path) -> bool {
    globs::any(HOME_FOLDERS, &below_home.to_string_lossy())
}

pub fn is_system(path: &Path) -> bool {
    is_below(SYSTEM, path)
}

/// The root, a drive, or one of the directories that make up an operating system.
pub fn is_system_root(path: &Path) -> bool {
    let text = paths::to_word(path);
    path.parent().is_none()
        || is_on_drive(WINDOWS_ROOTS, text.trim_end_matches("/*").as_ref())
        || globs::any(SYSTEM_ROOTS, &text)
        || globs::any(SYSTEM, &text)
}

pub fn is_disk(path: &str) -> bool {
    globs::any(DISKS, path) || path.strip_prefix("/dev/").is_some_and(hole::is_all_unknown)
}

/// Writing to it changes no file.
pub fn is_stream(path: &str) -> bool {
    globs::any(STREAMS, path) && !path.contains("..")
}
