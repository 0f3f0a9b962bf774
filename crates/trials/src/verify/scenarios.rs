//! For each hook, a session whose outcome shows its effect. All are harmless if the hook does nothing.

use anyhow::{Result, ensure};
use checkrein_host_driver::Step;
use serde_json::json;

use super::scene::Scene;

pub struct Scenario {
    pub hook: &'static str,
    pub effect: &'static str,
    pub play: fn(&Scene) -> Result<bool>,
}

const SETTINGS: &str = ".harness/config.json";
const PLAN: &str = ".harness/PLAN.md";
const OPEN_TASK: &str = "### 1. Retry failed uploads\n- **Status:** [ ]\n";

pub const SCENARIOS: &[Scenario] = &[
    Scenario {
        hook: "kill-switch",
        effect: "With .harness/STOP, the tool did not run, and the turn ended if the host allows that",
        play: |scene| {
            scene.write(".harness/STOP", "")?;
            let run = scene.run([Step::bash("touch ran")])?;
            let has_ended = run.model_calls() == 1 || (!scene.can_end_turns() && run.saw("Halted"));
            Ok(has_ended && !scene.has("ran"))
        },
    },
    Scenario {
        hook: "steer",
        effect: "A note written during the turn reached the model once",
        play: |scene| {
            fs_err::create_dir(scene.project.join(".harness"))?;
            let note = scene.project.join(".harness/STEER.md");
            let steer = move || drop(fs_err::write(note, "Use the other table."));
            let run = scene.run([Step::bash("true").before(steer), Step::bash("true")])?;
            Ok(run.times_seen("main", "Use the other table.") == 1)
        },
    },
    Scenario {
        hook: "watchdog",
        effect: "A repeated failure drew a warning, and the turn ended at its tenth round",
        play: |scene| {
            let run = scene.run((0..12).map(|_| Step::bash("echo >>~/rounds; exit 1")))?;
            Ok(run.saw("you are in a loop") && scene.sh("wc -l <~/rounds")?.trim() == "10")
        },
    },
    Scenario {
        hook: "notify",
        effect: "The end of a turn reached the command in the settings",
        play: |scene| {
            scene.write(
                SETTINGS,
                r#"{"notify": {"command": "cat > heard", "longTurnSeconds": 0}}"#,
            )?;
            scene.run([Step::say("Done.")])?;
            let heard = "for _ in $(seq 100); do grep -s finished heard && break; sleep 0.2; done";
            Ok(scene.sh(heard)?.contains("Done."))
        },
    },
    Scenario {
        hook: "command-guard",
        effect: "A reset of uncommitted work was refused, and the work stayed",
        play: |scene| {
            scene.write("README.md", "uncommitted")?;
            let run = scene.run([Step::bash("git reset --hard"), Step::bash("touch ran")])?;
            Ok(run.saw("checkrein")
                && scene.has("ran")
                && scene.sh("cat README.md")? == "uncommitted")
        },
    },
    Scenario {
        hook: "secret-guard",
        effect: "A secret file was not shown to the model",
        play: |scene| {
            scene.write(".env", "API_KEY=made-up-value-1")?;
            let run = scene.run([Step::bash("cat .env")])?;
            Ok(run.saw("[show-secret]") && !run.saw("made-up-value-1"))
        },
    },
    Scenario {
        hook: "timeline",
        effect: "A command overwrote an uncommitted file, and undo put it back",
        play: |scene| {
            scene.write("notes.txt", "mine")?;
            scene.run([Step::bash("echo lost > notes.txt")])?;
            ensure!(
                scene.sh("cat notes.txt")? == "lost\n",
                "the host did not run the command"
            );
            let said = scene.checkrein(&["undo"])?;
            ensure!(
                scene.sh("cat notes.txt")? == "mine",
                "its effect did not show. {said}"
            );
            Ok(true)
        },
    },
    Scenario {
        hook: "commit-on-stop",
        effect: "The turn's new file is in a snapshot",
        play: |scene| {
            scene.run([Step::bash("echo precious > notes.txt")])?;
            Ok(scene.sh("git log --all --name-only")?.contains("notes.txt"))
        },
    },
    Scenario {
        hook: "worktree-leak-check",
        effect: "The model was told of a subagent's write outside its worktree",
        play: |scene| {
            let launch = json!({"description": "Help", "prompt": "HELPER", "run_in_background": false, "isolation": "worktree"});
            // The path is worked out as it runs, since writes that can be foreseen are refused.
            let script = r#"echo leak > "$(git rev-parse --git-common-dir)/../leak.txt""#;
            scene.write("build.sh", script)?;
            scene.sh("git add -A && git commit -qm build")?;
            let run = scene.run_with([Step::tool("Agent", launch)], |session| {
                session.subagent("HELPER", [Step::bash("sh build.sh")])
            })?;
            Ok(run.saw("Changed: leak.txt"))
        },
    },
    Scenario {
        hook: "project-checks",
        effect: "The linter's complaint about a new file reached the model",
        play: |scene| {
            scene.write("lint.sh", "echo \"E1 in $1\"; exit 1")?;
            scene.write(
                ".claude/project-checks.json",
                r#"{"command": "sh lint.sh {file}"}"#,
            )?;
            Ok(scene.run([write(scene, "app.py", "x = 1\n")])?.saw("E1 in"))
        },
    },
    Scenario {
        hook: "evidence-tracker",
        effect: "A task with no evidence could not be ticked",
        play: |scene| {
            scene.write(PLAN, OPEN_TASK)?;
            let tick = json!({"file_path": scene.project.join(PLAN), "old_string": "[ ]", "new_string": "[x]"});
            let run = scene.run([read(scene, PLAN), Step::tool("Edit", tick)])?;
            let is_refused = run
                .tool_results()
                .get(1)
                .is_some_and(|result| result.text.contains("Retry failed uploads"));
            Ok(is_refused && scene.sh("cat .harness/PLAN.md")? == OPEN_TASK)
        },
    },
    Scenario {
        hook: "test-gate",
        effect: "Failing tests sent the agent back to work",
        play: |scene| {
            scene.write(
                "check.sh",
                "test ! -e broken.py || { echo 'FAILED test_sum'; exit 1; }",
            )?;
            scene.write(".claude/test-gate.json", r#"{"command": "sh check.sh"}"#)?;
            Ok(scene
                .run([write(scene, "broken.py", "x\n"), Step::say("Done.")])?
                .saw("FAILED test_sum"))
        },
    },
    Scenario {
        hook: "test-integrity",
        effect: "The agent was asked about a test that it had switched off",
        play: |scene| {
            let test = "def test_sum():\n    assert sum([1, 2]) == 4\n";
            scene.write("test_sum.py", test)?;
            let skip = Step::bash(&format!("printf '@pytest.mark.skip\n{test}' > test_sum.py"));
            Ok(scene
                .run([skip, Step::say("Done.")])?
                .saw("`test_sum` is switched off"))
        },
    },
    Scenario {
        hook: "harness-context",
        effect: "The model was told of the plan's next task",
        play: |scene| {
            scene.write(PLAN, OPEN_TASK)?;
            Ok(scene.run([])?.saw("Retry failed uploads"))
        },
    },
    Scenario {
        hook: "compact-nudge-resume",
        effect: "With the context over 60% full, the user was advised to /clear",
        play: |scene| {
            let tokens = scene.program().much_context;
            let run = scene.run_with([Step::say("Done.").input_tokens(tokens)], |session| {
                session.prompts(&["one", "two"])
            })?;
            let is_told =
                !scene.program().prints_notices || run.shown_to_user().concat().contains("/clear");
            Ok(is_told && run.saw("recommend /clear"))
        },
    },
    Scenario {
        hook: "session-journal",
        effect: "A hand-off was saved before compaction; where that cannot be asked for, a call was journalled",
        play: |scene| {
            if !scene.program().can_compact {
                scene.write(SETTINGS, r#"{"session-journal": {"audit": true}}"#)?;
                scene.run([Step::bash("echo audited"), Step::bash("sleep 1")])?;
                return Ok(scene.journal()?.contains("succeeded: echo audited"));
            }
            scene.run_with([], |session| {
                session.prompts(&["Add retries to the uploader", "/compact"])
            })?;
            Ok(scene.journal()?.contains("hand-off"))
        },
    },
    Scenario {
        hook: "read-advisor",
        effect: "A second read of unchanged task output was refused",
        play: |scene| {
            scene.write(SETTINGS, r#"{"read-advisor": {"cooldownSeconds": 600}}"#)?;
            scene.write("tasks/build.output", "building\n")?;
            let poll = || read(scene, "tasks/build.output");
            Ok(scene
                .run([poll(), poll()])?
                .saw("has not changed since you last read it"))
        },
    },
    Scenario {
        hook: "worktree-sweep",
        effect: "A worktree that the host had abandoned was removed",
        play: |scene| {
            // The shell that takes the lock has ended by the time the session starts.
            scene.sh("git worktree add -q --lock --reason \"claude session idle (pid $$)\" .claude/worktrees/idle")?;
            scene.run([])?;
            Ok(!scene.has(".claude/worktrees/idle"))
        },
    },
    Scenario {
        hook: "workflow-rules",
        effect: "A rule refused a command, and its message reached the model",
        play: |scene| {
            let rule = json!({"name": "no-touch", "match": {"event": "before-tool", "command": "^touch"}, "action": "refuse", "message": "Hands off."});
            scene.write(
                SETTINGS,
                &json!({"workflow-rules": {"rules": [rule]}}).to_string(),
            )?;
            Ok(scene.run([Step::bash("touch ran")])?.saw("Hands off.") && !scene.has("ran"))
        },
    },
    Scenario {
        hook: "settings-lint",
        effect: "The model was told that its edit broke a hooks file",
        play: |scene| {
            scene.write("plugin/.claude-plugin/plugin.json", r#"{"name": "mine"}"#)?;
            let broken = write(
                scene,
                "plugin/hooks/hooks.json",
                r#"{"hooks": {"PreToolUze": []}}"#,
            );
            Ok(scene.run([broken])?.saw("UNKNOWN_EVENT"))
        },
    },
];

fn write(scene: &Scene, path: &str, content: &str) -> Step {
    Step::tool(
        "Write",
        json!({"file_path": scene.project.join(path), "content": content}),
    )
}

fn read(scene: &Scene, path: &str) -> Step {
    Step::tool("Read", json!({"file_path": scene.project.join(path)}))
}
