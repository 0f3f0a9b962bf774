//! What a name says about a file, where git cannot say it.

use std::path::Path;

use checkrein_base::classes;
pub use checkrein_base::classes::{is_irreplaceable, is_leftover};

use crate::pattern;

/// Below the home directory.
const CACHES: &str = ".cache .npm .pnpm-store .local/share/pnpm/store .yarn/cache .bun/install/cache .cargo/registry .cargo/git \
    .gradle/caches .m2/repository .ivy2/cache .nuget/packages .pub-cache .node-gyp .ccache go/pkg Library/Caches \
    Library/Developer/Xcode/DerivedData AppData/Local/Temp";

/// Below the home directory: what a person's machine and accounts depend on.
const PERSONAL: &str = ".ssh .gnupg .aws .kube .azure .docker/config.json .config/gcloud .config/gh .netrc .npmrc .pypirc .pgpass \
    .git-credentials .gitconfig .bashrc .bash_profile .bash_history .profile .zshrc .zprofile .zshenv .zsh_history .claude.json \
    .password-store Library/Keychains";

const HOME_FOLDERS: &str =
    "Documents Desktop Downloads Pictures Photos Movies Videos Music Library .config .local";

const SYSTEM: &str = "/etc /private/etc /bin /sbin /lib /lib32 /lib64 /boot /usr/bin /usr/sbin /usr/lib /usr/lib64 /System \
    /proc/sysrq-trigger /var/lib /var/spool/cron";

fn is_below(list: &str, path: &Path) -> bool {
    list.split_ascii_whitespace()
        .any(|directory| path.starts_with(directory))
}

pub fn is_generated(path: &Path) -> bool {
    classes::is_in_by_product(path, false)
}

pub fn is_cache(below_home: &Path) -> bool {
    is_below(CACHES, below_home)
}

pub fn is_system_cache(path: &Path) -> bool {
    is_below("/var/cache /var/lib/apt/lists /root/.cache", path)
}

pub fn is_personal(below_home: &Path) -> bool {
    is_below(PERSONAL, below_home)
}

pub fn is_home_folder(below_home: &Path) -> bool {
    pattern::any(HOME_FOLDERS, &below_home.to_string_lossy())
}

pub fn is_system(path: &Path) -> bool {
    is_below(SYSTEM, path)
}

/// The root, a drive, or one of the directories that make up an operating system.
pub fn is_system_root(path: &Path) -> bool {
    const ROOTS: &str = "/usr /usr/local /usr/share /var /opt /home /Users /root /srv /mnt /media /dev /proc /sys /run /Library \
        /Applications /Volumes /private /private/var /c /mnt/c /mnt/c/Users /mnt/c/Windows ?:/Windows ?:/Users";
    let text = checkrein_shell::paths::to_word(path);
    let text = if text.get(1..2) == Some(":") {
        format!("?{}", &text[1..])
    } else {
        text
    };
    path.parent().is_none() || pattern::any(ROOTS, &text) || pattern::any(SYSTEM, &text)
}

pub fn is_disk(path: &str) -> bool {
    const DISKS: &str = "/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk* /dev/rdisk* /dev/md* /dev/dm-* \
        /dev/mapper/* /dev/mtd* /dev/ada* /dev/da0* /dev/vg* /dev/root /dev/mem /dev/kmem /dev/port *PhysicalDrive*";
    pattern::any(DISKS, path)
        || path
            .strip_prefix("/dev/")
            .is_some_and(checkrein_shell::hole::is_all_unknown)
}
