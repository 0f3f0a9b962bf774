//! A terminal of a test's own.

use std::fs::File;
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};

/// The person's end, which is the screen and the keyboard, and the program's end.
pub fn open_terminal() -> (File, File) {
    let (mut person, mut program) = (0, 0);
    // SAFETY: openpty fills both descriptors, and nothing else owns them.
    unsafe {
        assert_eq!(
            libc::openpty(&mut person, &mut program, null_mut(), null(), null()),
            0
        );
        (File::from_raw_fd(person), File::from_raw_fd(program))
    }
}
