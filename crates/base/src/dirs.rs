//! Where checkrein keeps things for the user. The launcher names the same places.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::env;

pub const NAME: &str = "checkrein";

/// The user's own settings.
pub fn config() -> Result<PathBuf> {
    ours(env::XDG_CONFIG_HOME, ".config")
}

/// The journal, trust, and what hooks remember.
pub fn state() -> Result<PathBuf> {
    ours(env::XDG_STATE_HOME, ".local/state")
}

/// The installed plugins, and binaries that the launcher built or fetched.
pub fn data() -> Result<PathBuf> {
    ours(env::XDG_DATA_HOME, ".local/share")
}

/// Where `checkrein install` puts the plugins.
pub fn marketplace() -> Result<PathBuf> {
    Ok(data()?.join("marketplace"))
}

fn ours(variable: env::Variable, below_home: &str) -> Result<PathBuf> {
    let chosen = variable.get().map(PathBuf::from);
    let base = chosen
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(below_home)).filter(|path| path.is_absolute()))
        .with_context(|| format!("neither HOME nor {variable} names a directory"))?;
    Ok(base.join(NAME))
}
