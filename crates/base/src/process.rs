//! Running a project's own command within a time limit, and leaving none of its processes behind.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use process_wrap::std::CommandWrap;

use crate::text;

/// How much is kept from each end of a command's output.
const KEPT_BYTES: u64 = 512 << 10;

#[derive(Debug)]
pub struct Finished {
    /// `None` when the time ran out, and its whole process group was killed.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    /// Empty after [`run`], which puts everything in `stdout`.
    pub stderr: String,
    pub duration: Duration,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs `command` with no input, and with both of its outputs in the order that it wrote them. The
/// error is the reason that it could not start.
pub fn run(mut command: Command, limit: Duration) -> io::Result<Finished> {
    let output = tempfile::tempfile()?;
    command.stdin(Stdio::null());
    let started = Instant::now();
    Ok(Finished {
        status: wait(command, &output, &output, limit)?,
        duration: started.elapsed(),
        stdout: both_ends(output)?,
        stderr: String::new(),
    })
}

/// Runs `command` on `input`, and keeps its two outputs apart.
pub fn run_on(mut command: Command, input: &[u8], limit: Duration) -> io::Result<Finished> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin);
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let started = Instant::now();
    Ok(Finished {
        status: wait(command, &stdout, &stderr, limit)?,
        duration: started.elapsed(),
        stdout: both_ends(stdout)?,
        stderr: both_ends(stderr)?,
    })
}

/// Runs one of checkrein's own commands, and keeps all that it prints. `None` when the time ran out.
pub fn output_within(mut command: Command, limit: Duration) -> io::Result<Option<Output>> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null());
    let Some(status) = wait(command, &stdout, &stderr, limit)? else {
        return Ok(None);
    };
    let whole = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    Ok(Some(Output {
        status,
        stdout: whole(stdout)?,
        stderr: whole(stderr)?,
    }))
}

/// The outputs are files, because a daemon that the command starts would hold a pipe open for ever.
fn wait(
    mut command: Command,
    stdout: &File,
    stderr: &File,
    limit: Duration,
) -> io::Result<Option<ExitStatus>> {
    command
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?);
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);
    let started = Instant::now();
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        if started.elapsed() >= limit {
            return child.kill().map(|()| None);
        }
        let pause = started.elapsed() / 20;
        std::thread::sleep(pause.clamp(Duration::from_micros(100), Duration::from_millis(20)));
    }
}

fn both_ends(mut file: File) -> io::Result<String> {
    let length = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.rewind()?;
    (&file).take(KEPT_BYTES).read_to_end(&mut bytes)?;
    if length > 2 * KEPT_BYTES {
        bytes.extend("\n[…]\n".as_bytes());
        file.seek(SeekFrom::Start(length - KEPT_BYTES))?;
    }
    file.take(KEPT_BYTES).read_to_end(&mut bytes)?;
    Ok(text::decode(&bytes).into_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn outputs_are_kept_in_order_or_apart() {
        let (script, limit) = ("cat; echo a; echo b >&2; echo c", Duration::from_secs(60));
        assert_eq!(run(shell(script), limit).unwrap().stdout, "a\nb\nc\n");
        let apart = run_on(shell(script), b"in\n", limit).unwrap();
        assert_eq!((&*apart.stdout, &*apart.stderr), ("in\na\nc\n", "b\n"));
    }

    #[test]
    fn a_time_limit_is_reported_with_the_output_so_far() {
        let finished = run(shell("echo begun; sleep 600"), Duration::from_secs(1)).unwrap();
        assert_eq!((finished.status, &*finished.stdout), (None, "begun\n"));
    }
}
