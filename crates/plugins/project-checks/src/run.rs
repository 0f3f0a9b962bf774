//! Running a plan on its file.

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;
use checkrein_base::process::{self, Finished};
use checkrein_base::text;
use checkrein_runtime::state::Folder;

use crate::{Occasion, Plan, Step, imports, lines};

/// Version managers and npx fetch what is missing unless they are told not to.
const NO_DOWNLOADS: &[(&str, &str)] = &[
    ("COREPACK_ENABLE_NETWORK", "0"),
    ("COREPACK_ENABLE_AUTO_PIN", "0"),
    ("RUSTUP_AUTO_INSTALL", "0"),
    ("npm_config_yes", "false"),
    ("npm_config_update_notifier", "false"),
    ("UV_NO_SYNC", "1"),
];
/// As when it cannot fetch its hooks.
const PRE_COMMIT_CRASHED: &str = "An unexpected error has occurred: ";
/// What they print instead. A shell that finds no program exits with 127.
const NOT_INSTALLED: &[&str] = &[
    "is not installed for the toolchain",
    "error: toolchain '",
    "rustup could not choose a version",
    "Network access disabled by the environment",
    "canceled due to missing packages",
];
const UNFORMATTED: &str = "left as it was, since it was not formatted before";
/// Longer output is not kept whole, so it must never replace a file.
const LONGEST_FILTER_OUTPUT: usize = 1_000_000;

#[derive(Debug, Default)]
pub struct Report {
    pub failures: Vec<Failure>,
    /// The commands that find fault with the file, but only as they did before the agent wrote in it.
    pub failed_before: Vec<String>,
    /// Something that only the person can mend: a timeout, or a command that cannot start.
    pub trouble: Option<String>,
    pub timed_out: bool,
    /// Detected programs that turned out not to be installed.
    pub missing: Vec<String>,
    pub ran: Vec<String>,
    /// What did not run or was taken back, and why.
    pub skipped: Vec<String>,
    pub rewrote: bool,
    /// The file was not formatted before, so the tools' changes were taken back.
    pub left_as_it_was: bool,
    /// A step removed an import and was undone, so the file is due another run when the turn ends.
    pub deferred: bool,
    /// Of the file as the run left it.
    pub digest: String,
}

#[derive(Debug)]
pub struct Failure {
    pub command: String,
    pub output: String,
}

struct Tried {
    is_rewritten: bool,
    /// What each step that failed said of the file.
    complaints: Vec<String>,
}

struct Run<'a> {
    file: &'a Path,
    occasion: Occasion,
    timeout: Duration,
    started: Instant,
    report: Report,
}

/// `original` gives the file as it was before the agent wrote in it, if it was there.
pub fn check(
    plan: &Plan,
    file: &Path,
    occasion: Occasion,
    timeout: Duration,
    original: impl FnOnce() -> Result<Option<Vec<u8>>>,
) -> Result<Report> {
    // Two characters give few enough locks to keep for ever, and files that share one only wait.
    let lock = &text::digest(file.as_os_str().as_encoded_bytes())[..2];
    let patience = timeout + Duration::from_secs(30);
    let _alone = Folder::user()?
        .child("check-locks")
        .lock_within(lock, patience)?;
    let edited = fs_err::read(file)?;
    let mut run = Run {
        file,
        occasion,
        timeout,
        started: Instant::now(),
        report: Report::default(),
    };
    run.all(&plan.steps)?;
    // pre-commit fails because it fixed something, and a formatter moves the lines that a linter
    // named, so only a failure on the text as it now stands is worth reporting.
    if !run.report.failures.is_empty() && run.report.trouble.is_none() && run.content() != edited {
        run.report.failures.clear();
        run.all(&plan.steps)?;
    }
    let needs_original = run.content() != edited || !run.report.failures.is_empty();
    if let Some(original) = needs_original.then(original).transpose()?.flatten() {
        run.spare_what_was_there(&plan.steps, &original, &edited)?;
    }
    let content = run.content();
    Ok(Report {
        rewrote: content != edited,
        digest: text::digest(content),
        ..run.report
    })
}

impl Run<'_> {
    fn content(&self) -> Vec<u8> {
        fs_err::read(self.file).unwrap_or_default()
    }

    /// The agent answers only for its own lines: for their layout, and for the faults that they add.
    fn spare_what_was_there(
        &mut self,
        steps: &[Step],
        original: &[u8],
        edited: &[u8],
    ) -> Result<()> {
        let strays = !lines::keeps_to_the_edit(original, edited, &self.content())?;
        if !strays && self.report.failures.is_empty() {
            return Ok(());
        }
        let earlier = self.try_on(steps, original)?;
        // If it was formatted, whatever the tools change now follows from the edit.
        if strays && earlier.is_rewritten {
            fs_err::write(self.file, edited)?;
            self.report.left_as_it_was = true;
            self.report.skipped.push(UNFORMATTED.into());
        }
        let is_old = |failure: &mut Failure| {
            let mut outputs = earlier.complaints.iter();
            outputs.any(|earlier| lines::says_nothing_new(earlier, &failure.output))
        };
        let old = self.report.failures.extract_if(.., is_old);
        self.report.failed_before = old.map(|failure| failure.command).collect();
        let commands = self.report.failed_before.iter();
        self.report
            .skipped
            .extend(commands.map(|command| format!("`{command}` fails as it did before")));
        Ok(())
    }

    /// What the steps would do if the file held `text`. They are tried on a file beside it, where the
    /// same settings apply and nothing of the agent's can be lost.
    fn try_on(&self, steps: &[Step], text: &[u8]) -> Result<Tried> {
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        let mut trial = tempfile::Builder::new()
            .prefix("checkrein_")
            .suffix(&format!("_{name}"))
            .tempfile_in(self.file.parent().unwrap_or(self.file))?;
        trial.write_all(text)?;
        let trial = trial.into_temp_path();
        let trial_name = trial.file_name().unwrap_or_default().to_string_lossy();
        let steps: Vec<_> = steps
            .iter()
            .filter_map(|step| step.for_file_beside(&name, &trial_name))
            .collect();
        let mut run = Run {
            file: &trial,
            started: Instant::now(),
            report: Report::default(),
            ..*self
        };
        let mut complaints = Vec::new();
        for step in &steps {
            // A failure that does not name the file may be the tool's own, as with broken settings.
            let failure = run
                .step(step)?
                .filter(|failure| failure.output.contains(&*trial_name));
            complaints.extend(failure.map(|failure| failure.output.replace(&*trial_name, &name)));
        }
        Ok(Tried {
            is_rewritten: run.content() != text || run.report.timed_out,
            complaints,
        })
    }

    fn all(&mut self, steps: &[Step]) -> Result<()> {
        for step in steps {
            let failure = self.step(step)?;
            // Configured steps are joined by `&&`. Detected tools do not depend on each other.
            let is_last = self.report.trouble.is_some() || failure.is_some() && step.is_configured;
            self.report.failures.extend(failure);
            if is_last {
                break;
            }
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<Option<Failure>> {
        let before = self.content();
        let finished = match self.start(step, &before) {
            Ok(finished) => finished,
            Err(error) if step.is_configured => {
                self.report.trouble = Some(format!("cannot start `{step}`: {error}"));
                return Ok(None);
            }
            Err(_) => {
                self.report.missing.push(step.name().to_owned());
                return Ok(None);
            }
        };
        let Some(status) = finished.status else {
            self.note_timeout(step, &before)?;
            return Ok(None);
        };
        let output = if step.is_filter {
            if status.success() && self.content() == before {
                replace(self.file, &before, &finished.stdout)?;
            }
            finished.stderr.replace("<stdin>", &text::path(self.file))
        } else {
            finished.stdout
        };
        if !status.success() && output.contains(PRE_COMMIT_CRASHED) {
            self.report.trouble = Some(format!(
                "`{step}` could not run: {}",
                text::excerpt(&output, 300)
            ));
            return Ok(None);
        }
        if !step.is_configured {
            if status.code() == Some(127) || !status.success() && says_not_installed(&output) {
                self.report.missing.push(step.to_string());
                return Ok(None);
            }
            if self.occasion == Occasion::Edit && self.lost_an_import(&before) {
                fs_err::write(self.file, &before)?;
                self.report.deferred = true;
                return Ok(None);
            }
        }
        let command = step.to_string();
        let declined = step.declines.is_some_and(|phrase| output.contains(phrase));
        let (list, entry) = if declined {
            (
                &mut self.report.skipped,
                format!("{} ignores it", step.name()),
            )
        } else {
            (&mut self.report.ran, command.clone())
        };
        if !list.contains(&entry) {
            list.push(entry);
        }
        Ok((!status.success() && !declined).then(|| Failure {
            command,
            output: match output.trim() {
                "" => format!("(no output; {status})"),
                _ => output,
            },
        }))
    }

    fn note_timeout(&mut self, step: &Step, before: &[u8]) -> Result<()> {
        // It may have been killed between emptying the file and writing it.
        if self.content().is_empty() {
            fs_err::write(self.file, before)?;
        }
        self.report.timed_out = true;
        self.report.trouble = Some(format!(
            "`{step}` timed out after {} s and was killed. \"timeout\" in {} sets the limit",
            self.timeout.as_secs_f64(),
            crate::config::FILE
        ));
        Ok(())
    }

    fn lost_an_import(&self, before: &[u8]) -> bool {
        let after = self.content();
        after != before && imports::any_lost(&text::decode(before), &text::decode(&after))
    }

    fn start(&self, step: &Step, content: &[u8]) -> io::Result<Finished> {
        let program = step.program();
        let program = program.ok_or_else(|| io::Error::other("no such program is installed"))?;
        let mut command = Command::new(program);
        command
            .args(&step.words[1..])
            .env("PATH", &step.search_path);
        if !step.is_configured {
            command.envs(NO_DOWNLOADS.iter().copied());
        }
        command.env("NO_COLOR", "1").envs(step.environment.clone());
        command.current_dir(&step.directory);
        let limit = self.timeout.saturating_sub(self.started.elapsed());
        if !step.is_filter {
            return process::run(command, limit);
        }
        if !step.is_configured {
            // With no path to go by, a filter looks for its settings from where it runs.
            command.current_dir(self.file.parent().unwrap_or(&step.directory));
        }
        process::run_on(command, content, limit)
    }
}

fn says_not_installed(output: &str) -> bool {
    // pnpm does not pass on the shell's exit status.
    let is_the_shells = |line: &str| line.starts_with("sh: ") && line.ends_with(" not found");
    // pre-commit reports each of its hooks that lacks its program as failed.
    let count = |is_counted: fn(&&str) -> bool| output.lines().filter(is_counted).count();
    let lacking = count(|line| line.starts_with("Executable `") && line.ends_with("` not found"));
    NOT_INSTALLED.iter().any(|phrase| output.contains(phrase))
        || output.lines().any(is_the_shells)
        || lacking > 0 && lacking == count(|line| line.ends_with(".Failed"))
}

/// Writes what a filter printed, with the line endings that the file had.
fn replace(file: &Path, before: &[u8], printed: &str) -> Result<()> {
    if printed.is_empty() || printed.len() > LONGEST_FILTER_OUTPUT {
        return Ok(());
    }
    let first_line = before.split(|&byte| byte == b'\n').next();
    let after = if first_line.is_some_and(|line| line.ends_with(b"\r")) {
        printed.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        printed.to_owned()
    };
    if after.as_bytes() != before {
        fs_err::write(file, after)?;
    }
    Ok(())
}
