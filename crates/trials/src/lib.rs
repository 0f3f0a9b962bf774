//! Tries hooks out: ours in a real host, and any guard on a file of cases.

pub mod score;
pub mod verify;
