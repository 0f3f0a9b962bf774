//! Whether programs that this machine cannot list may write in a folder.

use std::path::Path;

use checkrein_base::globs;

/// File systems that another machine serves, or the host of a virtual one.
const SERVED: &[&str] = &[
    "nfs*", "cifs", "smb*", "9p", "drvfs", "virtiofs", "vboxsf", "prl_fs", "fakeowner",
    "fuse.sshfs", "fuse.grpcfuse", "fuse.vmhgfs*",
];
/// The folders that services keep the same on several machines.
const SYNCED: &[&str] = &[
    "Dropbox", "OneDrive", "OneDrive - *", "Nextcloud", "Google Drive", "My Drive", "CloudStorage",
    "Mobile Documents",
];
/// Docker and Podman put these in each container.
const CONTAINER_MARKS: &[&str] = &["/.dockerenv", "/run/.containerenv"];

/// Where such programs would be, if there may be any.
pub(crate) fn other_side(folder: &Path) -> Option<&'static str> {
    let mounts = std::fs::read_to_string("/proc/self/mountinfo").unwrap_or_default();
    let is_container = CONTAINER_MARKS.iter().any(|mark| Path::new(mark).exists());
    other_side_by(folder, &mounts, is_container)
}

fn other_side_by(folder: &Path, mounts: &str, is_container: bool) -> Option<&'static str> {
    let mounts = mounts.lines().filter_map(Mount::parse);
    let mount = mounts
        .filter(|mount| folder.starts_with(&mount.place))
        .max_by_key(|mount| mount.place.len());
    let is_synced = |name: &std::ffi::OsStr| globs::any(SYNCED, &name.to_string_lossy());
    if is_container && mount.as_ref().is_some_and(Mount::is_a_hosts_folder) {
        Some("a program outside the container")
    } else if folder.iter().any(is_synced)
        || mount.is_some_and(|mount| globs::any(SERVED, mount.kind))
    {
        Some("another machine")
    } else {
        None
    }
}

struct Mount<'a> {
    /// The folder of its file system that it shows.
    source: &'a str,
    place: String,
    kind: &'a str,
}

impl<'a> Mount<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (own, shared) = line.split_once(" - ")?;
        let mut fields = own.split(' ').skip(3);
        Some(Self {
            source: fields.next()?,
            place: fields.next()?.replace(r"\040", " "),
            kind: shared.split(' ').next()?,
        })
    }

    /// A volume is the container's own, although it is a folder of the host too.
    fn is_a_hosts_folder(&self) -> bool {
        self.place != "/" && self.source != "/" && !self.source.contains("/volumes/")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_of_the_containers_host_or_of_another_machine_is_shared() {
        let mounts = r"1 0 0:50 / / rw - overlay overlay rw
2 1 8:1 /home/dev/my\040app /my\040app rw master:1 - ext4 /dev/sda1 rw
3 1 8:1 /var/lib/docker/volumes/work/_data /work rw - ext4 /dev/sda1 rw
4 1 0:60 / /net rw - nfs4 server:/export rw
5 4 0:61 / /net/scratch rw - tmpfs tmpfs rw";
        let (outside, machine) = ("a program outside the container", "another machine");
        for (folder, is_container, expected) in [
            ("/my app/src", true, Some(outside)),
            ("/my app/src", false, None),
            ("/work/app", true, None),
            ("/srv/app", true, None),
            ("/net/app", false, Some(machine)),
            ("/net/scratch/app", false, None),
            ("/home/dev/Dropbox/app", false, Some(machine)),
        ] {
            let found = other_side_by(Path::new(folder), mounts, is_container);
            assert_eq!(found, expected, "{folder}");
        }
    }
}
