//! Keeps a secret that a slow command prints from the model, on a host that shows no hook such output.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use checkrein_git::Project;
use checkrein_guard::Situation;
use checkrein_guard::secrets::{Files, Known};
use checkrein_hosts::{END_OF_OUTPUT, SlowOutput};
use checkrein_runtime::{Call, Context, Deed, Outcome, Result, Tool};
use checkrein_shell::{Channel, Invocation};

use crate::{guard_situation, left_running};

/// These print nothing of a file's or a program's.
const SILENT: &[&str] = &[
    "", "cd", "sleep", "true", "false", ":", "exit", "set", "export", "source", ".", "echo",
    "printf", "test", "[", "[[", "mkdir", "touch", "cp", "mv", "rm", "ln", "chmod", "kill", "wait",
    "seq", "pwd", "ls", "date", "which", "wc", "stat",
];
/// These are over before any host stops waiting.
const QUICK: &[&str] = &[
    "cat", "head", "tail", "sed", "awk", "nl", "grep", "rg", "find", "fd", "tree", "sort", "uniq",
    "get-content", "cut", "tr", "jq", "diff", "file", "tee", "xargs", "git", "apply_patch",
];
/// How long output is held, so that a value which is printed in parts is seen whole.
const LINES_HELD: Duration = Duration::from_millis(100);
const UNFINISHED_LINE_HELD: Duration = Duration::from_secs(1);

pub(crate) fn before_call(
    context: &Context,
    call: &Call,
    files: &Files,
    situation: &Situation,
) -> Result<Outcome> {
    if let Some(refusal) = left_running::refusal(context) {
        return Ok(refusal);
    }
    let mut route = &context.event.slow_output;
    if matches!(route, SlowOutput::Heard | SlowOutput::Attends)
        || context.is_rehearsal()
        || checkrein_masking::known(files, &context.project).is_empty()
    {
        return Ok(Outcome::silent());
    }
    let filtered;
    if let SlowOutput::Filterable { filter } = route {
        let masker = std::env::current_exe()?.with_file_name("checkrein");
        let root = files.root.to_string_lossy();
        filtered = filter(&context.event, &masker, &["mask-stream", &root]);
        match &filtered {
            Ok(then) => route = then,
            Err(error) => context.notify_once(format!(
                "secret-guard cannot mask what a command prints while it is still running: {error:#}."
            )),
        }
    }
    Ok(match route {
        SlowOutput::Awaitable => Outcome {
            awaits_end: true,
            ..Outcome::silent()
        },
        SlowOutput::Unheard { advice } if prints_while_running(call, &situation.shell) => {
            Outcome::refuse(format!(
                "checkrein refused this call. There are secrets here, and none could be masked in what \
                 this command prints once it is left running. {advice}"
            ))
            // The agent can put that right by itself, so it is no matter for the person.
            .record(Deed::ToldModel, advice.to_string())
        }
        _ => Outcome::silent(),
    })
}

/// For a command that has outlasted the longest wait that the host allows.
pub(crate) fn after_call(context: &Context, call: &Call, known: &Known) -> Result<Outcome> {
    match &context.event.slow_output {
        SlowOutput::Over => left_running::forget(context)?,
        SlowOutput::Unheard { advice }
            if !known.is_empty()
                && prints_while_running(call, &guard_situation::of(&context.project)?.shell) =>
        {
            return left_running::note(context, advice);
        }
        _ => {}
    }
    Ok(Outcome::silent())
}

fn prints_while_running(call: &Call, start: &checkrein_shell::Context) -> bool {
    let Tool::Shell {
        command,
        language,
        background,
        ..
    } = &call.tool
    else {
        return false;
    };
    let runs = checkrein_shell::read_as(*language, command, start).invocations;
    let is = |programs: &[&str], run: &Invocation| programs.contains(&run.program().as_str());
    let follows = |run: &Invocation| {
        let is_option = |word: &String| word.starts_with('-') && word.contains(['f', 'F']);
        run.program() == "tail" && run.arguments().iter().any(is_option)
    };
    let is_slow = |run: &Invocation| {
        !is(SILENT, run) && !is(QUICK, run) || is(&["sleep", "wait"], run) || follows(run)
    };
    // The reading does not say where errors go.
    let sends_errors_away = ["2>", "&>", "*>"].iter().any(|mark| command.contains(mark));
    let prints = |run: &Invocation| {
        !is(SILENT, run)
            && (run.output == Channel::Inherited || !sends_errors_away && !is(QUICK, run))
    };
    if *background {
        return runs.iter().any(prints);
    }
    let Some(last_slow) = runs.iter().rposition(is_slow) else {
        return false;
    };
    // What follows it prints as the line ends, and that is heard.
    let may_overlap = command
        .split_whitespace()
        .any(|word| ["do", "&"].contains(&word));
    let is_set_aside = matches!(runs[last_slow].output, Channel::File(_)) && !may_overlap;
    let end = if is_set_aside {
        last_slow + 1
    } else {
        runs.len()
    };
    runs[..end].iter().any(prints)
}

/// Copies standard input to standard output as it comes, masked, until the command that writes it is over.
pub fn mask_stream(root: &Path) -> Result<()> {
    let project = Project::locate(&[root.to_owned()]);
    let chunks = chunks_of_input();
    let (mut held, mut since) = (Vec::new(), Instant::now());
    loop {
        let mut is_over = false;
        match chunks.recv_timeout(LINES_HELD) {
            Ok(chunk) => {
                if held.is_empty() {
                    since = Instant::now();
                }
                let unread = held.len().saturating_sub(END_OF_OUTPUT.len());
                held.extend(chunk);
                let mut windows = held[unread..].windows(END_OF_OUTPUT.len());
                if let Some(end) = windows.position(|bytes| bytes == END_OF_OUTPUT.as_bytes()) {
                    held.truncate(unread + end);
                    is_over = true;
                }
            }
            Err(error) => is_over = error == RecvTimeoutError::Disconnected,
        }
        if is_over {
            return print_masked(&project, &held);
        }
        let due = due(&held, since.elapsed());
        if due > 0 {
            print_masked(&project, held.drain(..due).as_slice())?;
            since = Instant::now();
        }
    }
}

/// How many of the bytes go out now.
fn due(held: &[u8], waited: Duration) -> usize {
    if waited < LINES_HELD {
        return 0;
    }
    match held.iter().rposition(|byte| b"\n\r".contains(byte)) {
        Some(end) => end + 1,
        // A question, or a row of dots.
        None if waited >= UNFINISHED_LINE_HELD => held.len(),
        None => 0,
    }
}

fn chunks_of_input() -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = io::stdin().read(&mut buffer)
            && sender.send(buffer[..length].to_vec()).is_ok()
        {}
    });
    receiver
}

fn print_masked(project: &Project, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let text = String::from_utf8_lossy(bytes);
    let masked = checkrein_masking::mask(project, &text)?;
    let mut output = io::stdout();
    output.write_all(if masked == text {
        bytes
    } else {
        masked.as_bytes()
    })?;
    Ok(output.flush()?)
}
