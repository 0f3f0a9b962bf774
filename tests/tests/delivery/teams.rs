//! A teammate's first sessions, in a clone of a project that was set up for a team.

use checkrein_tests::{Sandbox, Step};

const FILES: &[(&str, &str)] = &[
    (
        ".claude/project-checks.json",
        r#"{"command": "touch formatted"}"#,
    ),
    (
        ".harness/config.json",
        r#"{"test-gate": {"enabled": true, "command": "touch tested"}, "timeline": {"enabled": false},
            "command-guard": {"protect": ["LICENSE"]}}"#,
    ),
];

#[test]
fn one_message_names_everything_that_waits_for_trust() {
    let sandbox = Sandbox::repository();
    let plugins = [
        "developer-safety", "project-checks", "code-review", "developer-workflows",
    ];
    let Some(claude) = sandbox.claude(&plugins) else {
        return;
    };
    for (file, content) in FILES {
        sandbox.write(file, content);
    }
    sandbox.commit_as_cloned();
    let on_path = claude.env("PATH", checkrein_tests::tools::path());
    let about_trust = |file: &str| -> Vec<String> {
        let script = [
            Step::bash(&format!("echo 'x = 1' > {file}")),
            Step::say("Done."),
        ];
        let run = on_path.session(&sandbox.project, script).run().unwrap();
        let shown = run.shown_to_user().into_iter();
        let shown = shown.filter(|message| message.contains("checkrein trust"));
        shown
            .map(|message| message.replace(sandbox.home.to_str().unwrap(), "~"))
            .collect()
    };
    insta::assert_snapshot!(about_trust("a.py").join("\n"), @"");
    assert!(!sandbox.exists("formatted") && !sandbox.exists("tested"));
    sandbox.checkrein(&["trust"]).success();
    assert_eq!(about_trust("b.py"), [""; 0]);
    assert!(sandbox.exists("formatted") && sandbox.exists("tested"));
}
