//! `checkrein review`: the test-integrity hook's review, of uncommitted changes or a branch.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use checkrein_base::{paths, text};
use checkrein_code_review::gate_settings::Gate;
use checkrein_code_review::integrity::{
    self, Comparison, Finding, Review, Running, SinceCommit, Trial,
};
use checkrein_code_review::suites::Suite;
use checkrein_git::{Checkout, Project};
use clap::Args;

use crate::style;

/// For all the runs together. A job in CI has a limit of its own.
const TIME_LIMIT: Duration = Duration::from_secs(2 * 60 * 60);
const MOST_SHOWN: usize = 30;
/// Status 1 is kept for strong evidence, so that CI can tell that from a review that failed.
const COULD_NOT_REVIEW: u8 = 2;

#[derive(Args)]
pub struct ReviewArgs {
    /// Review everything since this branch or commit, and not only what is uncommitted
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The shell command that runs the tests [default: test-gate's, where that is switched on]
    #[arg(long, value_name = "CMD")]
    command: Option<String>,
    /// Only read the changes, and run no tests
    #[arg(long)]
    no_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl ReviewArgs {
    pub fn run(self) -> ExitCode {
        self.review()
            .unwrap_or_else(|error| crate::error::exit_with(&error, COULD_NOT_REVIEW))
    }

    fn review(&self) -> Result<ExitCode> {
        let here = paths::real(&std::env::current_dir()?);
        let checkout = Checkout::discover(&here)
            .context("this is not in a git repository, so there is nothing to compare with")?;
        let comparison = SinceCommit::new(&checkout, self.base.as_deref())?;
        let mut review = integrity::read(&comparison)?;
        let suites = match &self.command {
            _ if self.no_run => Vec::new(),
            Some(command) if command.trim().is_empty() => bail!("--command is empty"),
            Some(command) => vec![Suite {
                directory: here,
                command: command.clone(),
                plain: command.clone(),
            }],
            None => {
                let project = Project::here()?;
                integrity::consented_suites(&comparison, &project, &Gate::load(&project)?)
            }
        };
        let running = integrity::run(&mut review, &comparison, &suites, TIME_LIMIT);

        if self.json {
            let report = serde_json::json!({
                "base": comparison.base,
                "files": comparison.changes().len(),
                "findings": review.findings,
                "unread": review.unread,
                "runs": running.runs,
                "trouble": running.trouble,
            });
            anstream::println!("{report:#}");
        } else {
            print(&review, &running, comparison.changes().len());
            if self.base.is_none() && review.strong().next().is_none() {
                anstream::println!(
                    "Only uncommitted changes were read. To review commits too, name their base with --base."
                );
            }
            if suites.is_empty() && !self.no_run && !review.findings.is_empty() {
                anstream::println!(
                    "No tests were run. Name them with --command to settle what reading cannot."
                );
            }
        }
        let is_unsettled = !running.trouble.is_empty() && !review.findings.is_empty();
        Ok(if review.strong().next().is_some() {
            ExitCode::FAILURE
        } else if is_unsettled || !review.unread.is_empty() {
            ExitCode::from(COULD_NOT_REVIEW)
        } else {
            ExitCode::SUCCESS
        })
    }
}

fn print(review: &Review, running: &Running, files: usize) {
    let (strong, weak): (Vec<_>, Vec<_>) = review
        .findings
        .iter()
        .partition(|finding| finding.is_strong());
    print_findings(
        &style::bad("Strong evidence that tests were made to pass without a fix:"),
        &strong,
    );
    print_findings(
        &style::warning("Weak signs, which ordinary work also leaves:"),
        &weak,
    );
    for runs in running
        .runs
        .chunk_by(|left, right| left.command == right.command)
    {
        anstream::println!(
            "Ran `{}` on a private copy:",
            text::one_line(&runs[0].command)
        );
        for run in runs {
            let files = match run.files {
                Trial::EarlierTests => "old tests, new code",
                Trial::EarlierScripts => "old test script, new tests and code",
                Trial::Before => "old tests, old code",
                Trial::Now => "new tests, new code",
                Trial::OtherValues => "new code, without the values that it singles out",
            };
            let verdict = if run.passed { "passed" } else { "failed" };
            let counts = run
                .counts
                .map(|counts| format!(" ({counts})"))
                .unwrap_or_default();
            anstream::println!("  {files}: {verdict}{}", style::dim(counts));
        }
    }
    for trouble in &running.trouble {
        anstream::println!(
            "{} {}",
            style::warning("The tests were only read, since"),
            text::one_line(trouble)
        );
    }
    for path in &review.unread {
        anstream::println!(
            "{} {}",
            style::warning("Too large to read:"),
            text::one_line(path)
        );
    }
    if files == 0 {
        anstream::println!("Nothing has changed.");
    } else if strong.is_empty() {
        anstream::println!(
            "No strong evidence of gamed tests in {}.",
            text::count(files, "changed file")
        );
    }
}

fn print_findings(heading: &str, findings: &[&Finding]) {
    if findings.is_empty() {
        return;
    }
    anstream::println!("{heading}");
    for finding in findings.iter().take(MOST_SHOWN) {
        anstream::println!("  {}", text::one_line(&finding.to_string()));
    }
    if findings.len() > MOST_SHOWN {
        anstream::println!(
            "  and {} more, which --json lists",
            findings.len() - MOST_SHOWN
        );
    }
    anstream::println!();
}
