mod from_source;
mod install;
mod launcher;
mod other_hosts;
mod servers;
