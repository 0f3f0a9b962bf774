//! The project-checks plugin.

#![cfg(unix)]

mod command_line;
mod consent;
mod detection;
mod project;
mod real_host;
mod real_tools;
mod running;
mod scripts;
mod settings;
mod turn;
mod untouched;
