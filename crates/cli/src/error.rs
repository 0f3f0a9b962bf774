//! The one place where an error is shown.

use std::io::{Error as IoError, ErrorKind};
use std::process::ExitCode;

use anstream::eprintln;
use checkrein_base::failure::{Failure, Kind};
use checkrein_base::text;

use crate::style;

/// Shows `error`, and returns `code`. A reader that has closed the pipe is no failure.
pub fn exit_with(error: &anyhow::Error, code: u8) -> ExitCode {
    let cause = error.root_cause().downcast_ref::<IoError>();
    if cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    show(error);
    ExitCode::from(code)
}

pub fn show(error: &anyhow::Error) {
    eprintln!(
        "{} {}",
        style::bad("error:"),
        text::printable(&format!("{error:#}"))
    );
    let Some(failure) = error.downcast_ref::<Failure>() else {
        return;
    };
    let usual = match failure.kind {
        Kind::Request => None,
        Kind::Settings => Some("`checkrein status` shows what the settings do here"),
    };
    if let Some(hint) = failure.hint.as_deref().or(usual) {
        eprintln!("{} {}", style::warning("hint:"), text::printable(hint));
    }
}
