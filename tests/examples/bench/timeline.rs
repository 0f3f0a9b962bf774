//! What turns and calls cost with the timeline, and what it takes of the disk.

use std::time::Duration;

use checkrein_runtime::ToolKind;
use checkrein_tests::{Sandbox, Value, json, numbered_file};

use crate::events::{self, Cost};
use crate::timing::{Subject, median, medians};
use crate::{Report, checkrein, settle};

type Call = fn(&Sandbox, usize) -> Cost;

const SCRIPT: &str = "python3 scripts/migrate.py";
const ROUNDS: usize = 21;
const CONSTANT: f64 = 1.5;

pub fn measure(report: &mut Report) {
    let sandbox = repository_of(20_000);
    turns(report, &sandbox, "20,000 files", true);
    doover(report, &sandbox);
    events::prompt(&sandbox);
    let all = events::shell(&sandbox, SCRIPT, || change(&sandbox, 0..5_000, "dirty"));
    events::stop(&sandbox);
    report.figure(
        "Recording a script that changes 5,000 of them",
        &format!("{:.0} ms of processor time", all.processor * 1e3),
    );
    turns(report, &sandbox, "20,000 files, 5,000 of them dirty", false);
    disk(report);
    history(report);
}

pub fn measure_at_scale(report: &mut Report) {
    let (small, large) = (repository_of(200), repository_of(200_000));
    let first = events::prompt(&large).waited;
    report.figure(
        "The first prompt, 200,000 files",
        &format!("{:.0} ms", first * 1e3),
    );
    settle(&large);
    turns(report, &large, "200,000 files", false);
    events::prompt(&small);
    let edit = |sandbox: &Sandbox, round: usize| {
        let input = json!({"file_path": sandbox.path(numbered_file(1)), "content": "x"});
        events::call(sandbox, "Write", ToolKind::Write, input, || {
            change(sandbox, 1..2, round)
        })
    };
    let read = |sandbox: &Sandbox, round: usize| {
        events::shell(sandbox, &format!("git log -n {round} | head"), || {})
    };
    let calls: [(&str, Call); 2] = [("an edit", edit), ("a read-only command", read)];
    for (what, call) in calls {
        let samples: Vec<_> = (0..2 * ROUNDS)
            .map(|round| [&small, &large].map(|sandbox| call(sandbox, round).waited))
            .collect();
        let [small, large] =
            [0, 1].map(|side| median(samples.iter().map(|pair| pair[side]).collect()));
        let what = format!("The wait around {what}, 200,000 files against 200");
        report.timed(&what, large, small, Some(CONSTANT), "×");
    }
    ignored_data(report);
}

fn count_steps(sandbox: &Sandbox) -> usize {
    let listed = checkrein(sandbox)
        .args(["timeline", "--json"])
        .output()
        .unwrap();
    serde_json::from_slice::<Vec<Value>>(&listed.stdout)
        .unwrap()
        .len()
}

fn repository_of(files: usize) -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.commit_files(files);
    sandbox.sh("sync");
    sandbox
}

fn change(sandbox: &Sandbox, files: std::ops::Range<usize>, mark: impl std::fmt::Display) {
    for number in files {
        sandbox.write(numbered_file(number), format!("{number} {mark}\n"));
    }
}

/// Turns of one script that changes three files.
fn turns(report: &mut Report, sandbox: &Sandbox, size: &str, has_budget: bool) {
    let mut samples = Vec::new();
    for round in 0..ROUNDS + 2 {
        let start = events::prompt(sandbox);
        let script = events::shell(sandbox, &format!("{SCRIPT} {round}"), || {
            change(sandbox, 1..4, round);
            // A real script takes at least this long to end, by when file times have moved on.
            std::thread::sleep(Duration::from_millis(30));
        });
        samples.push([
            start + events::stop(sandbox),
            script,
            events::git_status(sandbox),
        ]);
    }
    let snapshots = sandbox
        .sh("git for-each-ref refs/auto-save")
        .lines()
        .count();
    let steps = count_steps(sandbox);
    assert!(
        snapshots >= ROUNDS && steps >= ROUNDS,
        "{snapshots} snapshots and {steps} steps"
    );
    let of = |part: usize, measure: fn(Cost) -> f64| {
        median(
            samples[2..]
                .iter()
                .map(|round| measure(round[part]))
                .collect(),
        )
    };
    let (waited, processor) = (|cost: Cost| cost.waited, |cost: Cost| cost.processor);
    let what = format!("A turn's start and end, processor time, {size}");
    report.timed(
        &what,
        of(0, processor),
        of(2, processor),
        has_budget.then_some(4.0),
        "× `git status`",
    );
    let what = format!("The wait around a script, {size}");
    report.timed(
        &what,
        of(1, waited),
        of(2, waited),
        has_budget.then_some(1.5),
        "× `git status`",
    );
}

fn doover(report: &mut Report, sandbox: &Sandbox) {
    let what = "doover 0.2.3, the same script";
    let Some(program) = std::env::var_os("CHECKREIN_PEER_UNDO") else {
        return report.figure(what, "not measured: it could not be built");
    };
    let samples = (0..3).map(|round| {
        let fields =
            json!({"tool_use_id": format!("call-{round}"), "tool_input": {"command": SCRIPT}});
        let hook = |phase, payload| {
            let mut command = sandbox.command(&program);
            command
                .args(["hook", phase])
                .stderr(std::process::Stdio::null());
            events::together(vec![command], &sandbox.payload(payload, fields.clone()))
        };
        let before = hook("pre", "PreToolUse.Bash");
        change(sandbox, 1..4, format!("doover {round}"));
        [
            (before + hook("post", "PostToolUse.Bash")).waited,
            events::git_status(sandbox).waited,
        ]
    });
    let samples: Vec<_> = samples.collect();
    let [peer, status] = [0, 1].map(|side| median(samples.iter().map(|pair| pair[side]).collect()));
    report.timed(what, peer, status, None, "× `git status`");
}

fn ignored_data(report: &mut Report) {
    let sandbox = repository_of(2_000);
    sandbox.sh("echo data > .git/info/exclude; mkdir data; head -c 100M /dev/urandom > data/0
        for n in $(seq 39); do tr '\\0-\\377' '\\1-\\377\\0' < data/$((n - 1)) > data/$n; done; sync");
    let first = events::prompt(&sandbox).waited;
    let script = events::shell(&sandbox, SCRIPT, || {}).waited;
    let figure = format!("{:.0} ms, {:.0} ms", first * 1e3, script * 1e3);
    report.figure(
        "The first prompt and the first script, beside 4 GB of ignored data",
        &figure,
    );
    settle(&sandbox);
    report.budget(
        "The disk that this takes",
        megabytes(&sandbox),
        2_048.0,
        "MB",
    );
}

fn megabytes(sandbox: &Sandbox) -> f64 {
    // With `.git` counted first, what is only linked from there is not counted again.
    let size = sandbox.sh("du -sk .git ~/.local/state/checkrein/timeline | tail -1 | cut -f1");
    size.parse::<f64>().unwrap() / 1_024.0
}

fn with_steps(steps: usize) -> Sandbox {
    let sandbox = repository_of(200);
    for step in 0..steps {
        if step % 10 == 0 {
            events::stop(&sandbox);
            // A report is of the last session, which is as long in both.
            events::event(&sandbox, "SessionEnd.other", None, json!({}));
            events::prompt(&sandbox);
        }
        let text = format!("// A line of source, with {step} in it\n").repeat(50);
        events::shell(&sandbox, &format!("{SCRIPT} {step}"), || {
            sandbox.write(numbered_file(step % 200), text);
        });
    }
    events::stop(&sandbox);
    assert_eq!(count_steps(&sandbox), steps);
    sandbox
}

fn disk(report: &mut Report) {
    let sandbox = Sandbox::repository();
    sandbox.sh("head -c 8000000 /dev/urandom > growing.csv");
    events::prompt(&sandbox);
    for number in 0..10 {
        let append = format!("echo {number} >> growing.csv");
        events::shell(&sandbox, &append, || drop(sandbox.sh(&append)));
    }
    report.budget(
        "Disk, 10 appends to an 8 MB file",
        megabytes(&sandbox),
        10.0,
        "MB",
    );
}

fn history(report: &mut Report) {
    let sandboxes = [100, 1_000].map(with_steps);
    report.budget(
        "Disk, 1,000 small steps",
        megabytes(&sandboxes[1]),
        5.0,
        "MB",
    );
    for (sandbox, days) in sandboxes.iter().zip([36, 365]) {
        sandbox.journal_of(days);
    }
    for command in ["timeline", "log", "status", "report"] {
        let subjects = sandboxes.each_ref().map(|sandbox| {
            let mut checkrein = checkrein(sandbox);
            checkrein.arg(command);
            Subject::new(checkrein, &Value::Null)
        });
        let [small, large] = medians(subjects, 30, |_| {});
        let what = format!("`checkrein {command}`, at ten times the history");
        report.timed(&what, large, small, Some(CONSTANT), "×");
    }
}
