//! Every shipped rule, where it fires and where it does not.

use std::time::Duration;

use checkrein_tests::{Ran, Sandbox, assert_has, json};

use crate::{Events, configure, with_rules};

const CONTEXT: &str = ".planning/phases/03-uploads/03-CONTEXT.md";
const SUMMARY: &str = ".planning/phases/03-uploads/03-01-SUMMARY.md";
const STATE: &str = ".planning/STATE.md";
const MARKER: &str = ".planning/.deferred-reviewed";
const HOUR: Duration = Duration::from_secs(3_600);

fn gsd() -> Sandbox {
    let sandbox = with_rules(json!({"packs": ["gsd"]}));
    sandbox.write(
        STATE,
        "---\nstatus: executing\n---\nPhase: 3 of 5 (uploads)\n",
    );
    sandbox
}

fn skill(sandbox: &Sandbox, when: &str, name: &str) -> Ran {
    sandbox.call(&format!("{when}ToolUse.Skill"), json!({"skill": name}))
}

#[test]
fn each_pack_is_valid_as_a_persons_own_settings_and_is_off_by_default() {
    for name in ["gsd", "post-push-verify", "main-branch"] {
        let sandbox = Sandbox::repository();
        sandbox.prompt("/gsd:plan-phase 1").assert_silent();
        let pack = sandbox
            .checkrein(&["rules", "--pack", name])
            .success()
            .json();
        configure(&sandbox, "workflow-rules", pack.clone());
        let listed = sandbox.checkrein(&["rules", "--json"]).success().json();
        let count = |listed: &serde_json::Value| listed["rules"].as_array().unwrap().len();
        assert_eq!(count(&listed), count(&pack));
    }
}

#[test]
fn routing() {
    for (verb, value) in [
        ("discuss-phase", "insteadOfDiscussPhase"),
        ("verify-work", "insteadOfVerifyWork"),
        ("plan-phase", "beforePlanPhase"),
        ("execute-phase", "beforeExecutePhase"),
        ("new-milestone", "beforeNewMilestone"),
        ("new-project", "beforeNewProject"),
        ("audit-milestone", "beforeAuditMilestone"),
        ("ui-phase", "beforeUiPhase"),
        ("ui-review", "beforeUiReview"),
    ] {
        gsd().prompt(&format!("/gsd:{verb} 3")).assert_silent();
        let sandbox = with_rules(json!({"packs": ["gsd"], "values": {value: "/team:go"}}));
        for separator in [':', '-'] {
            let said = sandbox
                .prompt(&format!("/gsd{separator}{verb} 3 --auto"))
                .for_model();
            assert_has!(said, "`/team:go 3 --auto`");
            assert_has!(said, format!("[rule gsd/route-{verb}]"));
        }
        sandbox
            .prompt(&format!("what does /gsd:{verb} do?"))
            .assert_silent();
        sandbox.prompt(&format!("/gsd:{verb}s")).assert_silent();
    }
}

#[test]
fn assessed_guard() {
    let sandbox = gsd();
    assert_has!(
        sandbox.before_write(CONTEXT, "- A [assessed]").reason(),
        "gsd/assessed-guard"
    );
    sandbox.write(CONTEXT, "- A [assessed]\n- B\n");
    sandbox
        .before_write(CONTEXT, "- A [assessed: no]\n- B [captured]\n")
        .assert_silent();
    sandbox
        .before_write("notes/CONTEXT.md", "[assessed]")
        .assert_silent();
    let assess = || sandbox.before_edit(CONTEXT, "- B", "- B [assessed: too rare]");
    assert_eq!(assess().decision(), "deny");
    sandbox.write(MARKER, "");
    assess().assert_silent();
    sandbox.backdate(MARKER, 2 * HOUR);
    assert_eq!(assess().decision(), "deny");
}

#[test]
fn context_gate() {
    let sandbox = gsd();
    let write = |content: &str| sandbox.write(CONTEXT, content).after_write(CONTEXT);
    write("# A draft\n").assert_silent();
    let objection = write("<decisions>\n- Use S3\n</decisions>\n<specifics>\n").stderr;
    assert_eq!(objection.matches("\n- ").count(), 4, "{objection}");
    let with_refs = |refs: &str| {
        write(&format!(
            "<decisions>\n- **D-01:** Use S3\n</decisions>\n<canonical_refs>\n## Refs\n\n{refs}\n</canonical_refs>\n\
             <code_context>\n- `src/a.rs`\n</code_context>\n<specifics>\n</specifics>\n<deferred>\n</deferred>\n"
        ))
    };
    with_refs("- `docs/s3.md` has the limits").assert_silent();
    with_refs("No external specs.").assert_silent();
    assert_has!(with_refs("- see the docs").stderr, "<canonical_refs>");
}

#[test]
fn deferred_check() {
    let settled = "- A [captured]\n- B [tracked: #4]\n- C [existing: yes]\n- D [assessed]\n  - detail\n- None\n";
    let tagged =
        |items: &str| format!("<deferred>\n## Deferred Ideas\n{items}</deferred>\n- After\n");
    let open = tagged(&format!("{settled}- None of it works offline\n"));
    for (state, content, is_held) in [
        ("Phase: 3 of 5", open.as_str(), true),
        ("**Current Phase:** 04", &open, true),
        (
            "current_phase: \"3.1\"",
            "## Deferred\n- None of it works offline\n## Next\n- After\n",
            true,
        ),
        (
            "Phase:\u{a0}3",
            &open.replace('\n', "\r").replace(' ', "\u{a0}"),
            true,
        ),
        ("Phase: 5 of 5", &open, false),
        ("Phase: 3 of 5", &tagged(settled), false),
    ] {
        let sandbox = gsd();
        let stop = sandbox.write(STATE, state).write(CONTEXT, content).stop();
        assert_eq!(
            stop.reason().contains("(1):\n- None of it works offline\n"),
            is_held,
            "{stop:?}"
        );
        assert_eq!(stop.stdout.is_empty(), !is_held);
        sandbox.stop().assert_silent();
    }
    gsd()
        .write(CONTEXT, open)
        .write(MARKER, "")
        .stop()
        .assert_silent();
}

#[test]
fn execute_checkpoint() {
    let sandbox = gsd();
    assert_eq!(sandbox.after_subagent("gsd-planner"), "");
    assert_has!(
        sandbox.after_subagent("gsd-executor"),
        "gsd/execute-checkpoint"
    );
    assert_eq!(sandbox.after_subagent("gsd-executor"), "");
    sandbox.write(STATE, "Phase: 3.1 of 5");
    assert_has!(
        sandbox.after_subagent("gsd:gsd-executor"),
        "gsd/execute-checkpoint"
    );
}

#[test]
fn execute_review_and_audit_checkpoint() {
    let sandbox = gsd();
    sandbox.write(SUMMARY, "").backdate(SUMMARY, HOUR);
    let said = sandbox.after_subagent("gsd-verifier");
    assert!(
        said.contains("gsd/audit-checkpoint") && !said.contains("gsd/execute-review"),
        "{said}"
    );
    sandbox.write(SUMMARY, "done");
    assert_eq!(sandbox.after_subagent("gsd-planner"), "");
    assert_has!(
        sandbox.after_subagent("gsd-verifier"),
        "Phase 3 has been executed"
    );
}

#[test]
fn execute_stop_review() {
    let (sandbox, verification) = (gsd(), ".planning/phases/03-uploads/03-VERIFICATION.md");
    sandbox
        .write(SUMMARY, "")
        .write(verification, "")
        .stop()
        .assert_silent();
    sandbox.after_subagent("gsd-executor");
    sandbox
        .event(
            "Stop",
            json!({"last_assistant_message": "## Fidelity review"}),
        )
        .assert_silent();
    sandbox
        .backdate(verification, HOUR / 3)
        .stop()
        .assert_silent();
    assert_has!(
        sandbox.write(verification, "passed").stop().reason(),
        "gsd/execute-stop-review"
    );
    sandbox.stop().assert_silent();
}

#[test]
fn merge_reminder() {
    let sandbox = gsd();
    skill(&sandbox, "Post", "gsd-complete-milestone").assert_silent();
    sandbox.sh("git switch -qc v2");
    assert_has!(
        skill(&sandbox, "Post", "gsd-complete-milestone").for_model(),
        "is on v2"
    );
    assert_has!(
        sandbox.prompt("/gsd:audit-milestone").for_model(),
        "is on v2"
    );
    skill(&sandbox, "Post", "gsd-progress").assert_silent();
}

#[test]
fn milestone_promote_reminder() {
    let sandbox = gsd();
    let brief = |name: &str, target: &str| {
        sandbox.write(
            format!(".planning/backlog/{name}.md"),
            format!("---\ntarget_milestone: {target}\n---\n"),
        );
        skill(&sandbox, "Post", "gsd-new-milestone")
    };
    brief("a", "v9").assert_silent();
    assert_has!(
        brief("b", "next+2").for_model(),
        "0 for this new milestone (next), and 1 for"
    );
    brief("c", "\"next\"");
    assert_has!(
        brief("d", "next").for_model(),
        "2 for this new milestone (next), and 1 for"
    );
}

#[test]
fn milestone_close_rules() {
    let table = "## Milestone Close\n| Brief | Why |\n|---|---|\n";
    for (rule, file, open, settled) in [
        (
            "backlog",
            "BACKLOG.md",
            &*format!("{table}| Docs | stale |\n"),
            &*format!("{table}## Later\n| X | y |\n"),
        ),
        (
            "backlog",
            "BACKLOG.md",
            "## Milestone Close\n- [ ] Docs\n",
            "## Milestone Close\n- [x] Docs\n",
        ),
        (
            "todos", "todos/pending/a.md", "urgency: milestone-close\n", "urgency: low\n",
        ),
    ] {
        let (sandbox, file) = (gsd(), format!(".planning/{file}"));
        let close = || skill(&sandbox, "Pre", "gsd-complete-milestone");
        for (state, content) in [("executing", open), ("verifying", settled)] {
            sandbox
                .write(STATE, format!("status: {state}\n"))
                .write(&file, content);
            close().assert_silent();
            sandbox.stop().assert_silent();
        }
        sandbox.write(&file, open);
        assert_has!(
            close().reason(),
            format!("[rule gsd/milestone-close-{rule}]")
        );
        assert_has!(sandbox.prompt("/gsd:complete-milestone").reason(), "(1):");
        assert_has!(
            sandbox.stop().reason(),
            format!("[rule gsd/milestone-close-{rule}-notice]")
        );
        sandbox.stop().assert_silent();
    }
}

#[test]
fn ui_vision_guard() {
    let sandbox = gsd();
    let start = |kind: &str| sandbox.event("SubagentStart", json!({"agent_type": kind}));
    sandbox.write("docs/design/DESIGN-VISION.md", "Perhaps #1a2b3c\n");
    start("gsd-ui-checker").assert_silent();
    sandbox.write("docs/design/DESIGN-VISION.md", "| Primary | `#1a2b3c` |\n");
    assert_has!(
        start("gsd-ui-researcher").for_model(),
        "Read docs/design/DESIGN-VISION.md first"
    );
    start("gsd-planner").assert_silent();
}

#[test]
fn post_push_verify() {
    let check = "echo >> runs; test -e healthy || { echo 502 from prod; exit 1; }";
    let sandbox =
        with_rules(json!({"packs": ["post-push-verify"], "values": {"deployCheck": check}}));
    for command in [
        "git status", "git push --dry-run", "git commit -m 'git push'", "git stash push",
        "git push origin :old",
    ] {
        sandbox.after_bash(command).assert_silent();
    }
    sandbox
        .call("PostToolUseFailure.Bash", json!({"command": "git push"}))
        .assert_silent();
    assert!(!sandbox.exists("runs"));
    let objection = sandbox.after_bash("git commit -n -m x && git -C . push origin main");
    assert!(
        objection.code == 2 && objection.stderr.contains("\n502 from prod"),
        "{objection:?}"
    );
    sandbox
        .write("healthy", "")
        .after_bash("git push --dry-run && git push")
        .assert_silent();
    assert_eq!(sandbox.read("runs"), "\n\n");

    let unset = with_rules(json!({"packs": ["post-push-verify"]}));
    assert_has!(
        unset.after_bash("git push").for_user(),
        "set workflow-rules.values.deployCheck"
    );
}

#[test]
fn main_branch() {
    let sandbox = with_rules(json!({"packs": ["main-branch"]}));
    sandbox.sh("git switch -qc maintenance");
    sandbox.prompt("hi").assert_silent();
    sandbox.sh("git switch -q main");
    assert_has!(sandbox.prompt("hi").for_model(), "You are on main");
    sandbox.prompt("hi").assert_silent();
}
