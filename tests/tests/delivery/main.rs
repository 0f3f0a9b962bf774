mod from_source;
mod install;
mod launcher;
mod servers;
