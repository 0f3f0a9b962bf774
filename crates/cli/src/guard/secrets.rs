use std::path::PathBuf;

use anstream::println;
use anyhow::{Result, bail};
use checkrein_base::text;
use checkrein_guard::secrets::{read_text, settings_of};
use clap::Args;

#[derive(Args)]
pub struct Arguments {
    /// Such as .env, or a file of credentials in JSON, YAML, TOML or INI
    #[arg(default_value = ".env")]
    file: PathBuf,
}

pub fn run(Arguments { file }: &Arguments) -> Result<()> {
    fs_err::metadata(file)?;
    if read_text(file).is_none() {
        bail!("{} is not a text file that can be read", text::path(file));
    }
    let settings = settings_of(file);
    if settings.is_empty() {
        println!("{} has no keys.", text::path(file));
    }
    for setting in settings {
        println!("{}", text::one_line(&setting.masked()));
    }
    Ok(())
}
