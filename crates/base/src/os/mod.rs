//! What differs between operating systems.

mod open_files;
mod other_processes;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use self::open_files::writers_of;
pub use self::other_processes::*;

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

/// Whether the file time `changed` is too near `time` to tell which came first. File times tick every few
/// milliseconds or, on file systems that keep no fractions, every two seconds.
pub fn is_within_a_tick(changed: std::time::SystemTime, time: std::time::SystemTime) -> bool {
    let since = changed.duration_since(std::time::UNIX_EPOCH);
    let has_fractions = since.is_ok_and(|since| since.subsec_nanos() > 0);
    let apart = changed
        .duration_since(time)
        .unwrap_or_else(|before| before.duration());
    apart.as_millis() < if has_fractions { 20 } else { 2_000 }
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

/// Whether its owner may run `path`. `None` where files have no such right.
pub fn is_executable(path: &Path) -> Option<bool> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o100 != 0);
    #[cfg(not(unix))]
    {
        let _ = path;
        None
    }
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
