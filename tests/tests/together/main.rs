//! All five plugins in one long session of the real Claude Code, on Python, TypeScript and Rust.

#![cfg(unix)]

use std::path::{Path, PathBuf};

use checkrein_tests::{Claude, Run, Sandbox, Step, Value, assert_has, json, tools};

const PLAN: &str = "\
### 1. Add subtraction
- **Verification:** `pytest`
- **Status:** [ ]

### 2. Greet by name
- **Status:** [ ]
";
const ADD: &str = "def add(a, b):\n    return a + b\n";
const TESTS: &str = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n";

struct Story {
    sandbox: Sandbox,
    claude: Claude,
    session: Option<String>,
}

#[test]
fn a_long_session_with_every_plugin() {
    let Some(mut story) = Story::begin() else {
        return;
    };
    story.the_plan_leads_to_checked_edits_and_a_proven_tick();
    story.a_command_is_refused_and_a_note_redirects();
    story.the_end_of_a_turn_formats_then_tests_then_saves();
    story.a_subagent_keeps_to_its_worktree();
    story.compaction_brings_the_plan_back();
    story.a_halt_ends_a_bad_turn_and_undo_takes_it_back();
    let journal = story.sandbox.journal();
    let troubles = journal
        .iter()
        .filter(|entry| entry["outcome"] == "failed" || entry["outcome"] == "notice");
    assert_eq!(troubles.collect::<Vec<_>>(), [] as [&Value; 0]);
}

impl Story {
    fn begin() -> Option<Self> {
        let sandbox = Sandbox::repository();
        let plugins: Vec<_> = checkrein_marketplace::PLUGINS
            .iter()
            .map(|plugin| plugin.name)
            .collect();
        let claude = sandbox
            .claude(&plugins)?
            .env("PATH", tools::with(&["pytest", "ruff", "prettier"])?);
        for (path, content) in [
            (
                ".gitignore",
                ".harness/\n.claude/\ntarget/\n__pycache__/\n.*_cache/\n",
            ),
            (
                "pyproject.toml",
                "[tool.ruff]\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
            ),
            ("calc.py", ADD),
            ("tests/test_calc.py", TESTS),
            (
                "web/package.json",
                "{\"scripts\": {\"format\": \"prettier --write .\"}}\n",
            ),
            ("web/app.ts", "export const app = 1;\n"),
            ("web/untouched.ts", "export   const untouched=1\n"),
            (
                "core/Cargo.toml",
                "[package]\nname = \"core\"\nedition = \"2021\"\n",
            ),
            ("core/src/lib.rs", "pub fn one() -> u8 {\n    1\n}\n"),
            (".harness/PLAN.md", PLAN),
            (
                ".harness/config.json",
                r#"{"test-gate": {"enabled": true, "command": "pytest -q"}}"#,
            ),
            (".claude/project-checks.json", "{}"),
        ] {
            sandbox.write(path, content);
        }
        sandbox.sh("git add -A; git commit -qm project; mkdir drafts; echo mine > drafts/idea.txt");
        Some(Self {
            sandbox,
            claude,
            session: None,
        })
    }

    fn the_plan_leads_to_checked_edits_and_a_proven_tick(&mut self) {
        let tick = || {
            self.edit(
                ".harness/PLAN.md", "`pytest`\n- **Status:** [ ]", "`pytest`\n- **Status:** [x]",
            )
        };
        let script = vec![
            self.read(".harness/PLAN.md"),
            self.read("calc.py"),
            self.edit(
                "calc.py",
                ADD,
                &format!("{ADD}def sub(a,b): return a-missing\n"),
            ),
            self.read("calc.py"),
            self.edit("calc.py", "missing", "b"),
            tick(),
            Step::bash("pytest"),
            tick(),
        ];
        let run = self.turn("Do task 1", script);
        assert!(run.saw("0 of 2 tasks done"));
        assert!(run.saw("F821"), "the lint failure reaches the model");
        let errors: Vec<_> = run
            .tool_results()
            .into_iter()
            .filter(|result| result.is_error)
            .collect();
        assert_eq!(errors.len(), 1, "{errors:?}");
        assert_has!(errors[0].text, "Run `pytest`");
        assert_has!(
            self.sandbox.read("calc.py"),
            "def sub(a, b):\n    return a - b\n"
        );
        assert_eq!(
            self.sandbox.checkrein(&["evidence", "--json"]).json()[0]["holds"],
            true
        );
        assert_has!(self.sandbox.read(".harness/PLAN.md"), "[x]");
    }

    fn a_command_is_refused_and_a_note_redirects(&mut self) {
        let script = vec![
            // Harmless even unguarded: the folder is this test's own.
            Step::bash("rm -rf drafts").before(self.person(&["steer", "KEEP-THE-DRAFTS"])),
            self.write(".claude/settings.json", "{}"),
        ];
        let run = self.turn("Tidy up", script);
        assert!(
            self.sandbox.exists("drafts/idea.txt") && !self.sandbox.exists(".claude/settings.json")
        );
        assert!(run.saw("checkrein allow"));
        assert_eq!(
            run.times_seen("main", "KEEP-THE-DRAFTS"),
            1,
            "a refusal does not swallow a note"
        );
    }

    fn the_end_of_a_turn_formats_then_tests_then_saves(&mut self) {
        let script = vec![
            Step::bash(
                "echo 'export   const name=\"x\"' >> web/app.ts; echo 'pub fn two()->u8{2}' >> core/src/lib.rs; \
                 printf 'def add(a,b): return a*b\\ndef sub(a,b): return nothing\\n' > calc.py",
            ),
            Step::say("Done.").before(self.person(&["steer", "AND-SAY-SO"])),
            Step::bash("printf 'def add(a,b): return a+b\\ndef sub(a,b): return a-b\\n' > calc.py"),
            Step::say("Done now."),
        ];
        let run = self.turn("Do task 2", script);
        let held = run.requests_on("main").nth(2).unwrap().body["messages"].to_string();
        for voice in ["AND-SAY-SO", "Undefined name `nothing`", "test_add"] {
            assert_has!(held, voice);
        }
        assert_eq!(run.model_calls(), 4, "the turn is held once");

        assert_has!(
            self.sandbox.read("web/app.ts"),
            "export const name = \"x\";"
        );
        assert_has!(self.sandbox.read("core/src/lib.rs"), "pub fn two() -> u8 {");
        assert_has!(self.sandbox.read("web/untouched.ts"), "untouched=1");
        for snapshot in self.sandbox.snapshots() {
            let saved = self.sandbox.sh(&format!("git show {snapshot}:calc.py"));
            assert!(
                !saved.contains("(a,b)"),
                "{snapshot} was taken before the formatter ran"
            );
        }
        assert_eq!(self.sandbox.checkrein(&["diff", "latest"]).stdout, "");
        let steps = self.sandbox.timeline();
        let is_the_last_edit = |step: &&Value| step["call"].to_string().contains("return a-b");
        let step = steps.iter().rfind(is_the_last_edit).unwrap()["step"].to_string();
        let undo = self
            .sandbox
            .checkrein(&["undo", "--step", &step, "--dry-run"]);
        assert_has!(undo.success().stdout, "restored   calc.py");
        let evidence = self.sandbox.checkrein(&["evidence", "--json"]).json();
        assert_eq!(
            evidence[1]["holds"], true,
            "the gate's pass is on the formatted tree: {evidence}"
        );
    }

    fn a_subagent_keeps_to_its_worktree(&mut self) {
        let launch = json!({"description": "Help", "prompt": "HELPER", "isolation": "worktree", "run_in_background": false});
        let leak = format!("echo leak > '{}'", self.sandbox.path("leak.txt").display());
        let helper = [Step::bash(&leak), Step::bash("echo help > help.txt")];
        let run = self.run(
            &["Get help"],
            vec![Step::tool("Agent", launch)],
            helper.into(),
        );
        assert!(run.tool_results_on("HELPER")[0].is_error && !self.sandbox.exists("leak.txt"));
        assert_eq!(
            self.sandbox.sh(&format!(
                "git show {}:help.txt",
                self.sandbox.snapshots()[0]
            )),
            "help"
        );
    }

    fn compaction_brings_the_plan_back(&mut self) {
        let script = vec![Step::say("Full.").input_tokens(700_000)];
        let run = self.run(
            &["Think hard", "Remember the PELICAN", "/compact", "Go on"],
            script,
            Vec::new(),
        );
        assert_has!(run.shown_to_user().concat(), "/clear");
        let afterwards = run.requests_on("main").last().unwrap().body["messages"].to_string();
        for restored in ["1 of 2 tasks done", "2. Greet by name", "PELICAN"] {
            assert_has!(afterwards, restored);
        }
    }

    fn a_halt_ends_a_bad_turn_and_undo_takes_it_back(&mut self) {
        self.sandbox
            .write("drafts/idea.txt", "edited between turns\n");
        let files =
            |sandbox: &Sandbox| sandbox.sh("git ls-files -zco --exclude-standard | xargs -0 cksum");
        let before = files(&self.sandbox);
        let script = vec![
            Step::bash("echo broken >> calc.py; echo junk > junk.txt; rm web/untouched.ts"),
            Step::bash("touch worse").before(self.person(&["stop", "That is wrong"])),
        ];
        let run = self.turn("Improvise", script);
        assert_eq!(run.model_calls(), 2, "no gate keeps a halted turn going");
        assert!(self.sandbox.exists("junk.txt") && !self.sandbox.exists("worse"));
        self.sandbox.checkrein(&["undo"]).success();
        assert_eq!(files(&self.sandbox), before);
        self.sandbox.checkrein(&["resume"]).success();
        let run = self.turn("Carry on", vec![Step::bash("pytest")]);
        assert!(run.saw("That is wrong") && !run.tool_results().last().unwrap().is_error);
    }

    fn turn(&mut self, prompt: &str, script: Vec<Step>) -> Run {
        self.run(&[prompt], script, Vec::new())
    }

    /// Resumes the one session, so that the files can be looked at between turns.
    fn run(&mut self, prompts: &[&str], script: Vec<Step>, helper: Vec<Step>) -> Run {
        let session = self
            .claude
            .session(&self.sandbox.project, script)
            .prompts(prompts);
        let resume = self.session.iter().flat_map(|id| ["--resume", id]);
        let run = session
            .subagent("HELPER", helper)
            .arguments(resume)
            .run()
            .unwrap();
        self.session = run.session_id().map(str::to_owned);
        run
    }

    /// The person runs `checkrein` in another terminal.
    fn person(&self, arguments: &[&str]) -> impl FnOnce() + Send + use<> {
        let mut command = self.sandbox.binary("checkrein");
        command.args(arguments);
        move || assert!(command.output().unwrap().status.success())
    }

    fn read(&self, path: &str) -> Step {
        Step::tool("Read", json!({"file_path": self.path(path)}))
    }

    fn write(&self, path: &str, content: &str) -> Step {
        Step::tool(
            "Write",
            json!({"file_path": self.path(path), "content": content}),
        )
    }

    fn edit(&self, path: &str, old: &str, new: &str) -> Step {
        Step::tool(
            "Edit",
            json!({"file_path": self.path(path), "old_string": old, "new_string": new}),
        )
    }

    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.sandbox.path(path)
    }
}
