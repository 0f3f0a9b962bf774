//! What all the plugins together add to one Bash call.

use checkrein_hosts::claude_code::ClaudeCode;
use checkrein_marketplace::PLUGINS;
use checkrein_runtime::{Mode, ToolKind};
use checkrein_tests::{Claude, Sandbox, Step, repository};

use crate::Report;
use crate::timing::median;

const SESSIONS: usize = 5;
const CALLS: usize = 30;

pub fn count_processes(report: &mut Report) {
    let awaited = |event: &str| {
        let registered = checkrein_marketplace::hooks()
            .flat_map(|hook| checkrein_hosts::registrations(&ClaudeCode, hook));
        let of_event = registered.filter(|(at, on)| at.name == event && on.covers(ToolKind::Shell));
        of_event
            .filter(|(_, on)| on.mode != Mode::Background)
            .count()
    };
    let processes = awaited("PreToolUse")
        + awaited("PostToolUse").max(awaited("PostToolUseFailure"))
        + awaited("PostToolBatch");
    report.budget(
        "The hooks that one Bash call waits for, all plugins installed",
        processes as f64,
        11.0,
        "processes",
    );
}

pub fn measure(report: &mut Report) {
    let what = "One Bash call in Claude Code, all plugins against none";
    let sandboxes = [Sandbox::repository(), Sandbox::repository()];
    let [Some(bare), Some(loaded)] = sandboxes.each_ref().map(Sandbox::bare_claude) else {
        return report.figure(what, "not measured: needs npm");
    };
    let plugins: Vec<_> = PLUGINS
        .iter()
        .map(|plugin| format!("{}@checkrein", plugin.name))
        .collect();
    let plugins: Vec<_> = plugins.iter().map(String::as_str).collect();
    loaded
        .install(repository().to_str().unwrap(), &plugins)
        .unwrap();
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..SESSIONS {
        samples[0].extend(call_times(&bare, &sandboxes[0], false));
        samples[1].extend(call_times(&loaded, &sandboxes[1], true));
    }
    let [bare, loaded] = samples.map(median);
    report.timed(what, loaded, bare, None, "×");
}

/// Seconds from each model call to the next.
fn call_times(claude: &Claude, sandbox: &Sandbox, has_hooks: bool) -> Vec<f64> {
    let script = (0..CALLS).map(|number| Step::bash(&format!("echo {number}")));
    let run = claude.session(&sandbox.project, script).run().unwrap();
    assert!(run.tool_results().iter().all(|result| !result.is_error));
    assert_eq!(
        run.events
            .iter()
            .any(|event| event["hook_event"] == "PreToolUse"),
        has_hooks
    );
    let times: Vec<_> = run
        .requests_on("main")
        .map(|request| request.time)
        .collect();
    times
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).as_secs_f64())
        .collect()
}
