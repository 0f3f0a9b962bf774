mod from_source;
mod install;
mod launcher;
mod npm;
mod other_hosts;
mod servers;
mod teams;
mod upgrade;
