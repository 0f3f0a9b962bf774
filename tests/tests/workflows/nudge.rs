//! compact-nudge-resume.

use std::io::Write;

use checkrein_tests::{Ran, Sandbox, Value, assert_has, json};

use crate::{PLAN, configure};

const HOOK: &str = "compact-nudge-resume";

struct Session {
    sandbox: Sandbox,
    replies: usize,
}

impl Session {
    fn new(window: Option<u64>) -> Self {
        let session = Self {
            sandbox: Sandbox::repository(),
            replies: 0,
        };
        if let Some(size) = window {
            let reported = json!({"context_window": {"context_window_size": size}});
            session.sandbox.fire(HOOK, "Stop", reported).assert_silent();
        }
        session
    }

    fn append(&mut self, text: impl std::fmt::Display) -> &mut Self {
        let mut options = fs_err::OpenOptions::new();
        let file = options
            .create(true)
            .append(true)
            .open(self.sandbox.home.join("t.jsonl"));
        file.unwrap()
            .write_all(format!("{text}\n").as_bytes())
            .unwrap();
        self
    }

    /// Each reply has two lines, as one with two blocks does.
    fn replies(&mut self, count: usize, tokens: u64) -> &mut Self {
        for _ in 0..count {
            self.replies += 1;
            let usage = json!({"input_tokens": 7, "cache_creation_input_tokens": 93,
                               "cache_read_input_tokens": tokens - 100, "output_tokens": 5_000});
            let line = json!({"type": "assistant", "message": {"id": format!("m{}", self.replies), "usage": usage}});
            self.append(&line).append(&line);
        }
        self
    }

    fn compact(&mut self) -> &mut Self {
        self.append(json!({"type": "system", "subtype": "compact_boundary",
                           "uuid": format!("c{}", self.replies), "compactMetadata": {"postTokens": 9_000}}))
    }

    fn payload(&self) -> Value {
        let transcript = json!({"transcript_path": self.sandbox.home.join("t.jsonl")});
        self.sandbox.payload("UserPromptSubmit", transcript)
    }

    fn prompt(&self) -> Ran {
        self.prompt_with_override("")
    }

    fn prompt_with_override(&self, percent: &str) -> Ran {
        let mut hook = self.sandbox.hook_command(HOOK, "UserPromptSubmit");
        hook.env("CLAUDE_CONTEXT_USAGE_PERCENTAGE", percent);
        Ran::of(&mut hook, self.payload().to_string().as_bytes())
    }
}

#[test]
fn it_speaks_once_at_sixty_percent_to_both() {
    let mut session = Session::new(Some(200_000));
    session.prompt().assert_silent();
    session.replies(1, 119_999).prompt().assert_silent();
    let nudge = session.replies(1, 120_000).prompt();
    for said in [nudge.for_user(), nudge.for_model()] {
        assert!(
            ["60% full", "/clear", "/compact"]
                .iter()
                .all(|phrase| said.contains(phrase)),
            "{said}"
        );
    }
    session.replies(1, 150_000).prompt().assert_silent();
}

#[test]
fn it_claims_a_plan_only_when_there_is_one() {
    let nudge = Session::new(Some(200_000)).replies(10, 190_000).prompt();
    assert_has!(nudge.for_user(), "95% full");
    assert_has!(nudge.for_user(), "no plan is on disk");
    let mut session = Session::new(Some(200_000));
    session.sandbox.write(".harness/PLAN.md", PLAN);
    assert_has!(
        session.replies(1, 190_000).prompt().for_user(),
        "picks up from"
    );
}

#[test]
fn a_compaction_starts_both_thresholds_afresh() {
    let mut session = Session::new(Some(200_000));
    session
        .replies(402, 190_000)
        .compact()
        .prompt()
        .assert_silent();
    assert_has!(session.replies(1, 130_000).prompt().for_user(), "65%");
    assert_has!(
        session.compact().replies(1, 140_000).prompt().for_user(),
        "70%"
    );
    session.prompt().assert_silent();
}

#[test]
fn turns_are_replies_not_lines_and_add_up_across_prompts() {
    let mut session = Session::new(Some(200_000));
    session.replies(250, 1_000).prompt().assert_silent();
    session.replies(150, 1_000).prompt().assert_silent();
    assert_has!(
        session.replies(1, 1_000).prompt().for_user(),
        "past 400 turns"
    );
    session.replies(1, 1_000).prompt().assert_silent();
    let second = session.replies(1, 130_000).prompt().for_user();
    assert!(
        second.contains("65%") && !second.contains("turns"),
        "{second}"
    );
}

#[test]
fn a_large_window_is_not_taken_for_a_small_one() {
    Session::new(Some(1_000_000))
        .replies(1, 126_000)
        .prompt()
        .assert_silent();
    Session::new(Some(1_000_000))
        .replies(1, 590_000)
        .prompt()
        .assert_silent();
}

#[test]
fn with_no_size_or_a_wrong_one_it_claims_no_percentage() {
    Session::new(None)
        .replies(1, 126_000)
        .prompt()
        .assert_silent();
    for window in [None, Some(200_000)] {
        let nudge = Session::new(window).replies(1, 250_000).prompt();
        assert_has!(nudge.for_user(), "250k tokens");
        assert!(!nudge.stdout.contains('%'), "{nudge:?}");
    }
}

#[test]
fn the_size_can_come_from_the_settings_or_the_status_line() {
    let mut session = Session::new(Some(200_000));
    configure(&session.sandbox, HOOK, json!({"windowTokens": 1_000_000}));
    session.replies(1, 250_000).prompt().assert_silent();

    let mut session = Session::new(None);
    let input = session.sandbox.payload("statusLine", json!({})).to_string();
    Ran::of(
        session.sandbox.binary("checkrein").arg("statusline"),
        input.as_bytes(),
    )
    .success();
    assert_has!(session.replies(1, 700_000).prompt().for_user(), "70%");
}

#[test]
fn the_variable_overrides_but_not_on_a_fresh_session() {
    let mut session = Session::new(Some(200_000));
    session.prompt_with_override("90").assert_silent();
    session
        .replies(1, 190_000)
        .prompt_with_override("59.9")
        .assert_silent();
    assert_has!(
        session
            .replies(1, 1_000)
            .prompt_with_override(" 75% ")
            .for_user(),
        "75% full"
    );
    assert_has!(
        session.prompt_with_override("lots").for_user(),
        "not a number"
    );
}

#[test]
fn errors_subagents_long_lines_and_half_lines_are_passed_over() {
    let mut session = Session::new(Some(200_000));
    let little = json!({"input_tokens": 0});
    session
        .replies(1, 130_000)
        .append(json!({"type": "user", "message": {"content": "x".repeat(300_000)}}))
        .append(json!({"type": "assistant", "isSidechain": true, "message": {"usage": little}}))
        .append(json!({"type": "assistant", "message": {"model": "<synthetic>", "usage": little}}))
        .append(r#"{"type": "assistant", "mess"#);
    assert_has!(session.prompt().for_user(), "65%");
}
