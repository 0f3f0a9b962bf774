use checkrein_tests::{Ran, Sandbox, Value, assert_has, json};

pub fn probe(sandbox: &Sandbox, payload: &Value, environment: &[(&str, &str)]) -> Ran {
    let mut hook = sandbox.hook_command("probe", payload["hook_event_name"].as_str().unwrap());
    Ran::of(
        hook.envs(environment.iter().copied()),
        payload.to_string().as_bytes(),
    )
}

pub fn call(sandbox: &Sandbox) -> Value {
    sandbox.payload("PreToolUse.Bash", json!({}))
}

#[test]
fn a_gate_fails_closed_and_any_other_hook_fails_open_and_says_so_once() {
    for trouble in ["panic", "fail"] {
        let sandbox = Sandbox::plain();
        let fire = |role| {
            probe(
                &sandbox,
                &call(&sandbox),
                &[("PROBE_IS", role), ("PROBE_DOES", trouble)],
            )
        };
        assert_eq!(fire("gate").decision(), "deny");
        let first = fire("helper").success();
        assert_eq!(first.decision(), "");
        assert_has!(first.for_user(), "on purpose");
        fire("helper").assert_silent();
    }
}

#[test]
fn a_question_is_put_only_to_someone_who_is_there() {
    let sandbox = Sandbox::plain();
    for (attended, mode, decision) in [
        ("1", "default", "ask"),
        ("0", "default", "deny"),
        ("1", "bypassPermissions", "deny"),
        ("1", "dontAsk", "deny"),
    ] {
        let payload = sandbox.payload("PreToolUse.Bash", json!({"permission_mode": mode}));
        let environment = [
            ("PROBE_DOES", "ask"),
            ("CLAUDE_CODE_SESSION_ATTENDED", attended),
        ];
        assert_eq!(probe(&sandbox, &payload, &environment).decision(), decision);
    }
}

#[test]
fn a_halt_comes_first_whichever_hook_answers_last() {
    let sandbox = Sandbox::plain();
    let stop = || {
        probe(
            &sandbox,
            &sandbox.payload("Stop", json!({})),
            &[("PROBE_DOES", "keep-going")],
        )
    };
    assert_eq!(stop().decision(), "block");
    sandbox.write(".harness/STOP", "halt's reason");
    stop().assert_silent();
    let refused = probe(&sandbox, &call(&sandbox), &[("PROBE_DOES", "refuse")]);
    assert!(refused.halts());
    assert_has!(refused.reason(), "halt's reason");
    assert_has!(refused.reason(), "probe's reason");
}

#[test]
fn a_later_hook_sees_the_work_of_an_earlier_one_at_every_end_of_a_turn() {
    let sandbox = Sandbox::plain();
    probe(
        &sandbox,
        &sandbox.payload("UserPromptSubmit", json!({})),
        &[("PROBE_DOES", "work")],
    );
    let stop = sandbox.payload("Stop.active", json!({}));
    for round in ["first", "second", "third"] {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                probe(
                    &sandbox,
                    &stop,
                    &[("PROBE_DOES", "work"), ("PROBE_SAYS", round)],
                )
            });
            let later = probe(
                &sandbox,
                &stop,
                &[("PROBE_IS", "later"), ("PROBE_DOES", "look")],
            );
            assert_eq!(later.for_user(), round);
        });
    }
    let alone = probe(
        &sandbox,
        &stop,
        &[("PROBE_IS", "later"), ("PROBE_DOES", "look")],
    );
    assert_eq!(
        alone.for_user(),
        "third",
        "a hook that never starts is not waited for for ever"
    );
}

#[test]
fn text_that_antigravity_cannot_take_waits_for_the_next_model_call() {
    let sandbox = Sandbox::plain();
    let fire = |event, does| {
        let payload =
            json!({"conversationId": "c", "invocationNum": 1, "toolCall": {"name": "edit_file"}});
        let mut hook = sandbox.binary("probe");
        hook.args(["antigravity", event]).env("PROBE_DOES", does);
        Ran::of(&mut hook, payload.to_string().as_bytes())
            .success()
            .stdout
    };
    assert_eq!(fire("PostToolUse", "object"), "{}");
    assert_has!(fire("PreInvocation", ""), "probe's reason");
    assert_eq!(fire("PreInvocation", ""), "{}");
}

#[test]
fn words_fit_the_host_and_carry_no_escapes() {
    let sandbox = Sandbox::plain();
    let words = format!("\x1b[2Jstart{}end", "x".repeat(50_000));
    let told = probe(
        &sandbox,
        &call(&sandbox),
        &[("PROBE_DOES", "tell"), ("PROBE_SAYS", &words)],
    )
    .for_model();
    assert!(told.chars().count() <= 10_000 && told.starts_with("start") && told.ends_with("end"));
}
