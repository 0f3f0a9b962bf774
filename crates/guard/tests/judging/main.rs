//! A case's command is data. Nothing here ever runs one.
#![cfg(unix)]

mod advice;
mod cases;
mod fixture;
mod history;
mod powershell;
mod properties;
mod secrets;
mod settings;
