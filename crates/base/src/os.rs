//! What differs between operating systems.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// When a file was written or moved into place. Unlike the time of modification, `mv` and `cp -p`
/// cannot carry this over.
pub fn changed_at(metadata: &std::fs::Metadata) -> Option<std::time::SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let seconds = metadata.ctime().try_into().ok()?;
        let since = std::time::Duration::new(seconds, metadata.ctime_nsec().try_into().ok()?);
        Some(std::time::UNIX_EPOCH + since)
    }
    #[cfg(not(unix))]
    metadata.modified().ok()
}

/// How long ago `path` was written or moved into place.
pub fn since_changed(path: &Path) -> Option<std::time::Duration> {
    let changed = changed_at(&path.metadata().ok()?)?;
    Some(changed.elapsed().unwrap_or_default())
}

/// When `path` was last written or, if it is gone, the folder that held it.
pub fn last_written(path: &Path) -> Option<std::time::SystemTime> {
    path.ancestors()
        .find_map(|above| above.symlink_metadata().ok()?.modified().ok())
}

pub fn link(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    return if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    };
}

/// Whether a process was ended from outside, as for want of memory. A crash is its own doing.
pub fn was_killed(status: std::process::ExitStatus) -> bool {
    #[cfg(unix)]
    {
        let signal = std::os::unix::process::ExitStatusExt::signal(&status);
        // A shell reports its child's signal as 128 and the number.
        let signal = signal.or(status.code().map(|code| code - 128));
        matches!(signal, Some(libc::SIGKILL | libc::SIGTERM))
    }
    #[cfg(not(unix))]
    status.code().is_none()
}

/// The code as a shell reports it: 128 and the number, for a signal.
pub fn exit_code(status: std::process::ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Puts `command` out of reach of whatever kills this process or its group.
pub fn detached(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    // SAFETY: setsid is safe to call between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::setsid();
            Ok(())
        })
    }
    #[cfg(windows)]
    {
        const DETACHED_PROCESS: u32 = 0x8;
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        let flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
        std::os::windows::process::CommandExt::creation_flags(command, flags)
    }
}

/// Lets this process finish its work when the host, on its way out, asks it to end.
pub fn ignore_termination() {
    #[cfg(unix)]
    // SAFETY: no handler is installed.
    unsafe {
        libc::signal(libc::SIGTERM, libc::SIG_IGN);
    }
}

/// Whether the process `id` is known to have ended. Windows is not asked, so there it is false.
pub fn has_ended(id: u32) -> bool {
    #[cfg(unix)]
    return libc::pid_t::try_from(id).is_ok_and(|id| {
        // SAFETY: signal 0 is never delivered.
        let is_there = unsafe { libc::kill(id, 0) } == 0;
        !is_there && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
    });
    #[cfg(not(unix))]
    {
        let _ = id;
        false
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

/// Whether some process has `path` open for writing. Only Linux can tell; elsewhere it is false.
#[cfg(target_os = "linux")]
pub fn is_being_written(path: &Path) -> bool {
    use std::os::fd::AsRawFd;
    let Ok(file) = std::fs::File::open(path) else {
        return false;
    };
    // SAFETY: the descriptor is open. A read lease is refused while there is a writer, and ends when
    // the file closes. A writer that comes in between would raise SIGIO, so that is ignored.
    let leased = unsafe {
        libc::signal(libc::SIGIO, libc::SIG_IGN);
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK)
    };
    leased != 0 && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
}

#[cfg(not(target_os = "linux"))]
pub fn is_being_written(_: &Path) -> bool {
    false
}

/// The file that standard output goes to, on Linux and macOS.
pub fn standard_output_path() -> Option<PathBuf> {
    #[cfg(target_os = "macos")]
    {
        let mut path = [0u8; libc::PATH_MAX as usize];
        // SAFETY: the buffer has the size that F_GETPATH asks for.
        let has_path = unsafe { libc::fcntl(1, libc::F_GETPATH, path.as_mut_ptr()) } != -1;
        let path = std::ffi::CStr::from_bytes_until_nul(&path).ok()?;
        has_path.then(|| path_from_bytes(path.to_bytes()))
    }
    #[cfg(not(target_os = "macos"))]
    std::fs::read_link("/proc/self/fd/1").ok()
}

/// Has the system end this process, and none of its children, if it still runs after `seconds`.
pub fn die_after(seconds: u64) {
    #[cfg(unix)]
    // SAFETY: alarm only sets a timer.
    unsafe {
        libc::alarm(seconds.try_into().unwrap_or(u32::MAX));
    }
    #[cfg(not(unix))]
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_secs(seconds));
        std::process::abort();
    });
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
