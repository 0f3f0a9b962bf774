//! Makes a host exit, where no answer of a hook can end the turn.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::{host, process};
#[cfg(windows)]
pub(crate) use windows::{host, process};
