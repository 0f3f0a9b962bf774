//! What each system tells of another process.

use std::path::{Path, PathBuf};
use std::process::Command;

/// Whether the process `id` is known to have ended. Windows is not asked, so there it is false.
pub fn has_ended(id: u32) -> bool {
    #[cfg(unix)]
    return libc::pid_t::try_from(id).is_ok_and(|id| {
        // SAFETY: signal 0 is never delivered.
        let is_there = unsafe { libc::kill(id, 0) } == 0;
        !is_there && std::io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
    });
    #[cfg(not(unix))]
    {
        let _ = id;
        false
    }
}

/// Does to the process `id` alone what Ctrl-C does.
#[cfg(unix)]
pub fn interrupt(id: u32) {
    signal(id, libc::SIGINT);
}

/// Ends the process `id` at once.
#[cfg(unix)]
pub fn kill(id: u32) {
    signal(id, libc::SIGKILL);
}

#[cfg(unix)]
fn signal(id: u32, signal: libc::c_int) {
    if let Ok(id @ 2..) = libc::pid_t::try_from(id) {
        // SAFETY: it only sends a signal, and a positive id names one process.
        unsafe { libc::kill(id, signal) };
    }
}

/// Whether some process works in `directory` or below it. Where that cannot be told, it may.
pub fn is_worked_in(directory: &Path) -> bool {
    if !Path::new("/proc/self/cwd").exists() {
        return lsof_lists(directory).unwrap_or(true);
    }
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut places = processes.filter_map(|process| process.path().join("cwd").read_link().ok());
    places.any(|place| place.starts_with(directory))
}

/// The terminal that the process `id` reads from. Windows has none that can be asked about.
pub fn terminal_of(id: u32) -> Option<PathBuf> {
    let device = if cfg!(target_os = "linux") {
        std::fs::read_link(format!("/proc/{id}/fd/0")).ok()?
    } else if cfg!(unix) {
        let mut ps = Command::new("ps");
        ps.args(["-o", "tty=", "-p", &id.to_string()]);
        let listed = crate::process::run(ps, std::time::Duration::from_secs(5)).ok()?;
        Path::new("/dev").join(listed.stdout.trim())
    } else {
        return None;
    };
    let name = device.to_str()?;
    // `/dev/tty` itself only stands for another.
    let is_terminal =
        name.starts_with("/dev/pts/") || name.starts_with("/dev/tty") && name != "/dev/tty";
    is_terminal.then_some(device)
}

/// macOS has no `/proc`, and comes with lsof.
fn lsof_lists(directory: &Path) -> Option<bool> {
    let mut lsof = std::process::Command::new("lsof");
    lsof.args(["-w", "-d", "cwd", "-Fn"]);
    let listed = crate::process::run(lsof, std::time::Duration::from_secs(20)).ok()?;
    let places = listed
        .stdout
        .lines()
        .filter_map(|line| line.strip_prefix('n'));
    let places: Vec<_> = places.map(Path::new).collect();
    // It escapes unusual characters, so such a name would never be found.
    let is_complete = listed.succeeded() && !places.is_empty() && directory.to_str()?.is_ascii();
    is_complete.then(|| places.iter().any(|place| place.starts_with(directory)))
}

/// The process group of `id`. Where there are none, each process is its own.
pub fn group_of(id: u32) -> u32 {
    #[cfg(unix)]
    // SAFETY: getpgid only reads.
    let group = libc::pid_t::try_from(id).map_or(-1, |id| unsafe { libc::getpgid(id) });
    #[cfg(not(unix))]
    let group = -1;
    u32::try_from(group).unwrap_or(id)
}

/// How many bytes the ended children of the process `id` have sent to a disk. Only Linux counts them.
pub fn written_by_children(id: u32) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{id}/task"))
        .into_iter()
        .flatten()
        .flatten();
    // Read first, so that what a thread writes meanwhile is not taken for a child's.
    let all = written(&id.to_string()).unwrap_or_default();
    let own = threads
        .filter_map(|thread| written(&format!("{id}/task/{}", thread.file_name().display())));
    all.saturating_sub(own.sum())
}

/// This process's parent, and the bytes that will be added to that one's children when this ends.
pub fn own_writes() -> Option<(u32, u64)> {
    #[cfg(unix)]
    return Some((std::os::unix::process::parent_id(), written("self")?));
    #[cfg(not(unix))]
    None
}

/// How often the one-threaded process `id` has itself read from anything.
pub fn reads_of(id: u32) -> Option<u64> {
    counter(&format!("{id}/task/{id}"), "syscr: ")
}

fn written(process: &str) -> Option<u64> {
    counter(process, "write_bytes: ")
}

fn counter(process: &str, label: &str) -> Option<u64> {
    let counters = std::fs::read_to_string(format!("/proc/{process}/io")).ok()?;
    let mut lines = counters.lines();
    lines.find_map(|line| line.strip_prefix(label)?.parse().ok())
}

/// Whether that count covers the files in `folder`. It misses memory, ZFS and some shared folders.
#[cfg(target_os = "linux")]
pub fn counts_writes_of_commands(folder: &Path) -> bool {
    /// ext4, XFS, Btrfs, F2FS and overlayfs.
    const COUNTED: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x794c_7630];
    let Ok(folder) = std::fs::File::open(folder) else {
        return false;
    };
    // SAFETY: the descriptor is open, and all zeros are a valid `statfs`.
    let kind = unsafe {
        let mut facts: libc::statfs = std::mem::zeroed();
        libc::fstatfs(std::os::fd::AsRawFd::as_raw_fd(&folder), &mut facts);
        facts.f_type
    };
    COUNTED.contains(&(kind as u32)) && written("self").is_some()
}

#[cfg(not(target_os = "linux"))]
pub fn counts_writes_of_commands(_: &Path) -> bool {
    false
}

/// Whether `id` has asked to hear of changes to files. Only Linux tells.
pub fn watches_files(id: u32) -> bool {
    let is_watching = |descriptor: &Path| {
        let details = descriptor.to_string_lossy().replace("/fd/", "/fdinfo/");
        std::fs::read_to_string(details).is_ok_and(|details| details.contains("inotify wd:"))
    };
    descriptors(id).any(|(descriptor, target)| {
        target == Path::new("anon_inode:inotify") && is_watching(&descriptor)
    })
}

/// The files that `id` has open for writing. Only Linux tells.
pub fn open_for_writing(id: u32) -> Vec<PathBuf> {
    // The link to each has the rights that it was opened with.
    let may_write = |link: &Path| {
        link.symlink_metadata()
            .is_ok_and(|link| !link.permissions().readonly())
    };
    let written = descriptors(id).filter(|(link, target)| target.is_absolute() && may_write(link));
    written.map(|(_, target)| target).collect()
}

/// Each as its link in `/proc`, and what that leads to.
fn descriptors(id: u32) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let links = std::fs::read_dir(format!("/proc/{id}/fd"))
        .into_iter()
        .flatten()
        .flatten();
    links.filter_map(|link| Some((link.path(), link.path().read_link().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lsof_finds_a_process_where_there_is_no_proc() {
        let here = std::env::current_dir().unwrap();
        let (worked_in, idle) = (lsof_lists(&here), lsof_lists(&here.join("src")));
        // Without lsof, nothing is known.
        assert!(matches!(
            (worked_in, idle),
            (Some(true), Some(false)) | (None, None)
        ));
    }
}
