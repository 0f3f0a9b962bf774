use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use checkrein_tests::{Sandbox, Value};

/// The unit of a time that is compared with [`Subject::baseline`].
pub const TRUE: &str = "× `true`";

pub struct Subject {
    command: Command,
    input: std::fs::File,
}

impl Subject {
    pub fn new(mut command: Command, payload: &Value) -> Self {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(payload.to_string().as_bytes()).unwrap();
        command
            .stdin(input.try_clone().unwrap())
            .stdout(Stdio::null());
        Self { command, input }
    }

    pub fn baseline(sandbox: &Sandbox) -> Self {
        Self::new(sandbox.command(which::which("true").unwrap()), &Value::Null)
    }

    /// A release binary, started directly.
    pub fn hook(sandbox: &Sandbox, hook: &str, payload: &Value) -> Self {
        Self::new(
            hook_command(sandbox, sandbox.command(crate::built(hook)), payload),
            payload,
        )
    }

    /// The same hook as its manifest starts it.
    pub fn launched(sandbox: &Sandbox, hook: &str, payload: &Value) -> Self {
        let mut launcher = sandbox.command(crate::plugin_of(hook).join("scripts/launch"));
        launcher.arg(hook);
        Self::new(hook_command(sandbox, launcher, payload), payload)
    }

    fn seconds(&mut self) -> f64 {
        self.input.rewind().unwrap();
        let started = Instant::now();
        let status = self.command.status().unwrap();
        let seconds = started.elapsed().as_secs_f64();
        assert!(status.success(), "{:?} failed", self.command.get_program());
        seconds
    }
}

pub fn hook_command(sandbox: &Sandbox, mut command: Command, payload: &Value) -> Command {
    command.args(["claude-code", payload["hook_event_name"].as_str().unwrap()]);
    command.env("CLAUDE_PROJECT_DIR", &sandbox.project);
    command
}

/// Median wall times in seconds. The subjects take turns, so that drift in the machine hits all alike.
pub fn medians<const N: usize>(
    mut subjects: [Subject; N],
    rounds: usize,
    mut before_round: impl FnMut(usize),
) -> [f64; N] {
    const WARM_UP: usize = 3;
    let mut samples = [(); N].map(|()| Vec::new());
    for round in 0..WARM_UP + rounds {
        before_round(round);
        for (subject, samples) in subjects.iter_mut().zip(&mut samples) {
            samples.push(subject.seconds());
        }
    }
    samples.map(|samples| median(samples[WARM_UP..].to_vec()))
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// A hook's peak resident memory, from GNU time. A child's own figure would include this process's.
pub fn peak_megabytes(sandbox: &Sandbox, hook: &str, payload: &Value) -> Option<f64> {
    let mut time = sandbox.command(which::which("time").ok()?);
    time.args(["-f", "%M"]).arg(crate::built(hook));
    let input = payload.to_string();
    let ran = checkrein_tests::Ran::of(&mut hook_command(sandbox, time, payload), input.as_bytes());
    Some(ran.stderr.lines().last()?.parse::<f64>().ok()? / 1024.0)
}
