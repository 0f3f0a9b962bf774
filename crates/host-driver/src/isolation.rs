//! A network with nothing but loopback.

use std::cell::Cell;

thread_local! {
    static INSIDE: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Runs `work` where it, its threads and its child processes can reach only each other. That takes
/// Linux and the right to make a network namespace; without them `work` runs on the usual network.
/// Calls may nest, so a test can start a server of its own beside the host.
pub fn isolated<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if INSIDE.get().is_some() {
        return work();
    }
    // A namespace belongs to a thread, so the caller's own stays as it is.
    let result = std::thread::scope(|scope| {
        let inside = scope.spawn(|| {
            INSIDE.set(Some(enter_namespace()));
            work()
        });
        inside.join()
    });
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Whether this thread is inside [`isolated`], and that really cut it off.
pub fn is_isolated() -> bool {
    INSIDE.get() == Some(true)
}

#[cfg(target_os = "linux")]
fn enter_namespace() -> bool {
    // SAFETY: plain system calls, on a request that is zeroed and outlives them.
    unsafe {
        if libc::unshare(libc::CLONE_NEWNET) != 0 {
            return false;
        }
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0);
        libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request);
        libc::close(socket);
    }
    true
}

#[cfg(not(target_os = "linux"))]
fn enter_namespace() -> bool {
    false
}
