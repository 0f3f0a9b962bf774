use std::collections::BTreeSet;
use std::io::Write;
use std::process::ExitCode;

use anstream::{print, println};
use anyhow::Result;
use checkrein_base::text;
use checkrein_developer_safety::{WATCHDOG, absence};
use checkrein_git::{Checkout, Project};
use checkrein_runtime::trust;
use checkrein_setup::{Item, Standing, team};
use clap::Args;

use crate::style;

const MOST_LINES: usize = 6;

#[derive(Args)]
pub struct Arguments {
    /// Turn on everything that was detected, without asking. It never trusts a clone's own settings
    #[arg(short, long)]
    yes: bool,
    /// Also have Claude Code offer the plugins to everyone who clones this project, from a git URL
    /// or OWNER/REPO [default: where you added them from]
    #[arg(long, value_name = "SOURCE")]
    team: Option<Option<String>>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    absence::only_for_the_person("init")?;
    let project = Project::here()?;
    let root = project.own_root();
    let short = |file: &std::path::Path| text::path(file.strip_prefix(root).unwrap_or(file));
    let mut items = checkrein_setup::detect(&project)?;
    let shared = arguments
        .team
        .as_ref()
        .map(|source| team::share(&project, source.as_deref()))
        .transpose()?;
    let mut answers = Answers {
        is_yes: arguments.yes,
        have_run_out: false,
    };
    println!("{}\n", text::path(root));

    let waiting = checkrein_doctor::awaiting_trust(&project);
    if !waiting.is_empty() {
        let files = text::list(waiting.iter().map(|file| short(file)), 5);
        row(
            "Settings",
            &format!("{files} may have come with a clone, so cannot run commands or loosen a hook"),
        );
        if !arguments.yes
            && answers.ask("Have you read that, and do you trust this project?", false)?
        {
            trust::grant(root)?;
            row("", &style::good("trusted"));
            items = checkrein_setup::detect(&project)?;
        } else {
            row(
                "",
                &style::warning("not trusted: read that, then run `checkrein trust`"),
            );
        }
    }
    let mut plugins = vec![WATCHDOG.plugin];
    let mut written = BTreeSet::new();
    for Item {
        title,
        found,
        standing,
        plugin,
    } in items
    {
        let mut title = title;
        for line in found.iter().take(MOST_LINES) {
            row(std::mem::take(&mut title), &text::one_line(line));
        }
        if found.len() > MOST_LINES {
            row("", &format!("and {} more", found.len() - MOST_LINES));
        }
        let (is_on, said) = match standing {
            Standing::On => (true, "already on".to_owned()),
            Standing::Off(why) => (false, format!("off: {}", text::one_line(&why))),
            Standing::Offer(question, action) if answers.ask(question, true)? => {
                let file = action.take(&project)?;
                written.extend(file.starts_with(root).then(|| short(&file)));
                (true, format!("turned on in {}", short(&file)))
            }
            Standing::Offer(..) => (false, "left off".to_owned()),
        };
        row(
            title,
            &if is_on {
                style::good(said)
            } else {
                style::dim(said)
            },
        );
        plugins.extend(plugin.filter(|plugin| is_on && !plugins.contains(plugin)));
    }
    if let Some(file) = shared {
        row(
            "Team",
            &style::good(format!(
                "commit {}, and Claude Code tells everyone how to get the plugins",
                short(&file)
            )),
        );
    }
    println!();
    let is_seen_by_git = |file: &String| {
        let check = |checkout: &Checkout| !checkout.ignores(file.as_ref()).unwrap_or(false);
        project.checkout.as_ref().is_some_and(check)
    };
    written.retain(is_seen_by_git);
    if !written.is_empty() {
        println!(
            "Commit these settings, or have git ignore them: {}",
            text::list(written, 3)
        );
    }
    warn_of_missing(&project, &plugins);
    if answers.have_run_out {
        println!("Nobody answered. `checkrein init --yes` turns on all that was detected.");
    } else {
        println!("Before you leave an agent alone: checkrein away --for 8h");
    }
    Ok(ExitCode::SUCCESS)
}

fn row(title: &str, said: &str) {
    println!("{title:<13}{said}");
}

fn warn_of_missing(project: &Project, plugins: &[&str]) {
    let protections = checkrein_doctor::protections(project);
    for plugin in plugins {
        if let Some(why) = checkrein_doctor::why_off(&protections, |hook| hook.plugin == *plugin) {
            println!(
                "{} {plugin} does nothing here yet: {}",
                style::warning("warning:"),
                text::one_line(why)
            );
        }
    }
}

struct Answers {
    is_yes: bool,
    have_run_out: bool,
}

impl Answers {
    /// The end of the input is a no.
    fn ask(&mut self, question: &str, default: bool) -> Result<bool> {
        while !self.is_yes && !self.have_run_out {
            print!(
                "{:13}{question} {} ",
                "",
                if default { "[Y/n]" } else { "[y/N]" }
            );
            anstream::stdout().flush()?;
            let mut answer = String::new();
            self.have_run_out = std::io::stdin().read_line(&mut answer)? == 0;
            if self.have_run_out || !std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                println!();
            }
            match answer.trim().to_lowercase().as_str() {
                "" => return Ok(default && !self.have_run_out),
                "y" | "yes" => return Ok(true),
                "n" | "no" => return Ok(false),
                _ => {}
            }
        }
        Ok(self.is_yes)
    }
}
