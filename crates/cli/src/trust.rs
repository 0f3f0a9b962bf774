use std::path::PathBuf;

use anstream::println;
use anyhow::{Result, ensure};
use checkrein_base::text;
use checkrein_runtime::trust;
use clap::Args;

#[derive(Args)]
pub struct Arguments {
    /// A repository, which includes its worktrees, or a directory and everything below it
    #[arg(default_value = ".", value_name = "DIR")]
    directory: PathBuf,
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
    /// List the trusted directories
    #[arg(long, conflicts_with_all = ["revoke", "directory"])]
    list: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let directory = &arguments.directory;
    if arguments.list {
        trust::directories()
            .iter()
            .for_each(|directory| println!("{}", text::path(directory)));
    } else if arguments.revoke {
        let had_any = trust::revoke(directory)?;
        match trust::covering(directory) {
            Some(above) => println!("Still trusted, as part of {}", text::path(&above)),
            None if had_any => println!("No longer trusted."),
            None => println!("It was not trusted."),
        }
    } else {
        ensure!(
            directory.is_dir(),
            "{} is not a directory",
            text::path(directory)
        );
        println!("Trusted {}", text::path(&trust::grant(directory)?));
        println!(
            "Its settings may now run commands and loosen hooks. To take that back: checkrein trust --revoke"
        );
    }
    Ok(())
}
