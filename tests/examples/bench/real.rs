//! Every event and command, with every plugin on, in clones of real repositories.

use std::time::Duration;

use checkrein_runtime::ToolKind;
use checkrein_tests::{Ran, Sandbox, json};

use crate::events::{self, Cost};
use crate::timing::median;
use crate::{checkrein, milliseconds, settle};

const ROUNDS: usize = 11;
/// In the order in which they run after each turn.
const COMMANDS: &[&str] = &[
    "status", "timeline", "diff", "report", "report --html", "log", "snapshots", "evidence",
    "review --no-run", "explain ls", "secrets .env", "checks explain README.md", "rules", "sweep",
    "lint", "recall hook", "undo --dry-run", "undo", "redo", "stop", "resume", "steer Hurry",
    "away", "back",
];

/// What was timed, with the seconds that it was waited for.
type Times = Vec<(String, f64)>;

pub fn measure(repositories: &[String]) {
    let columns: Vec<_> = repositories.iter().map(|path| column(path)).collect();
    println!("| Milliseconds | {} |", repositories.join(" | "));
    println!("| --- |{}", " --- |".repeat(columns.len()));
    for (row, (what, _)) in columns.iter().take(1).flatten().enumerate() {
        let cells: Vec<_> = columns
            .iter()
            .map(|times| milliseconds(times[row].1))
            .collect();
        println!("| {what} | {} |", cells.join(" | "));
    }
}

fn column(repository: &str) -> Times {
    let sandbox = Sandbox::plain();
    let mut clone = sandbox.command("git");
    let source = std::path::absolute(repository).unwrap();
    Ran::of(clone.args(["clone", "-q"]).arg(source).arg("."), b"").success();
    sandbox
        .write(".harness/PLAN.md", "- [ ] Update the README\n")
        .write(".env", "API_KEY=made-up-value-1\n")
        .write(".claude/settings.json", "{}");
    sandbox.sh("echo .env >> .git/info/exclude; sync; sleep 1; git status");
    let first = [session_start(&sandbox), events::prompt(&sandbox)];
    let mut times = vec![(
        "The first session's start and prompt".to_owned(),
        first.iter().map(|cost| cost.waited).sum(),
    )];
    settle(&sandbox);
    let rounds: Vec<_> = (0..ROUNDS).map(|number| round(&sandbox, number)).collect();
    for (row, (what, _)) in rounds[0].iter().enumerate() {
        let samples = rounds.iter().map(|round| round[row].1).collect();
        times.push((what.clone(), median(samples)));
    }
    times
}

fn session_start(sandbox: &Sandbox) -> Cost {
    events::event(sandbox, "SessionStart.startup", None, json!({}))
}

/// A session of one turn, and then the commands.
fn round(sandbox: &Sandbox, number: usize) -> Times {
    let name = sandbox.sh("git ls-files ':(icase)readme*' | head -n 1");
    let (file, before) = (sandbox.path(&name), sandbox.read(&name));
    let after = format!("{before}Edit {number}\n");
    let change = |text: &str| {
        sandbox.write(&file, text);
        // A real call takes at least this long to end, by when file times have moved on.
        std::thread::sleep(Duration::from_millis(30));
    };
    let event = |name| events::event(sandbox, name, None, json!({}));
    let edit = json!({"file_path": file, "old_string": before, "new_string": after});
    let read = json!({"file_path": file});
    let costs = [
        ("`git status`, to compare with", events::git_status(sandbox)),
        ("A session's start", session_start(sandbox)),
        ("A prompt", events::prompt(sandbox)),
        (
            "Around a read",
            events::call(sandbox, "Read", ToolKind::Read, read, || {}),
        ),
        (
            "Around an edit",
            events::call(sandbox, "Edit", ToolKind::Edit, edit, || change(&after)),
        ),
        (
            "Around a command that only reads",
            events::shell(sandbox, "git log | head", || {}),
        ),
        (
            "Around a script",
            events::shell(sandbox, "./update", || change(&format!("{after}Script\n"))),
        ),
        (
            "A compaction",
            event("PreCompact.auto") + event("SessionStart.compact"),
        ),
        (
            "A subagent's start and end",
            event("SubagentStart") + event("SubagentStop"),
        ),
        ("A turn's end", events::stop(sandbox)),
        ("A session's end", event("SessionEnd.other")),
    ];
    let mut times = Vec::from(costs.map(|(what, cost)| (what.to_owned(), cost.waited)));
    for line in COMMANDS {
        let started = std::time::Instant::now();
        let ran = Ran::of(checkrein(sandbox).args(line.split(' ')), b"");
        times.push((
            format!("`checkrein {line}`"),
            started.elapsed().as_secs_f64(),
        ));
        // A command that failed at once must not pass for a fast one.
        assert!(!ran.stderr.contains("error:"), "{line}: {ran:?}");
    }
    times
}
