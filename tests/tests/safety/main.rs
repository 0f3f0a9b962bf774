mod antigravity;
mod command_line;
mod kill_switch;
mod real_host;
mod restore;
mod snapshot;
mod snapshot_repositories;
mod steer;
