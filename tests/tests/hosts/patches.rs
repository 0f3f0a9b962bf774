//! One patch changes many files, and every hook must see each of them.

use checkrein_hosts::Dialect;
use checkrein_tests::{Sandbox, Step, assert_has, json};

crate::on_hosts!(codex: Codex, copilot: Copilot => [
    the_guard_judges_every_file,
    the_persons_edit_after_a_failed_patch_is_theirs,
    a_secret_file_stays_one_when_it_is_renamed_and_edited,
    every_file_is_checked_ruled_and_undone,
]);

fn patch(body: &str) -> Step {
    Step::tool(
        "apply_patch",
        format!("*** Begin Patch\n{body}*** End Patch\n").into(),
    )
}

fn the_guard_judges_every_file(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety"]) else {
        return;
    };
    sandbox.write(".harness/config.json", "{}\n");
    let script = [
        "*** Delete File: .harness/config.json\n",
        "*** Update File: .harness/config.json\n*** Move to: moved.json\n@@\n-{}\n+{ }\n",
        "*** Update File: README.md\n*** Move to: .claude/settings.json\n@@\n-readme\n+{}\n",
    ]
    .map(|last| patch(&format!("*** Add File: harmless.txt\n+x\n{last}")));
    let run = host.session(&sandbox.project, script).run().unwrap();
    assert_eq!(
        sandbox.sh("git status --porcelain -uall"),
        "?? .harness/config.json"
    );
    assert_eq!(run.tool_results().len(), 3);
    for result in run.tool_results() {
        assert_has!(result.text, "checkrein");
    }
}

fn every_file_is_checked_ruled_and_undone(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let plugins = ["developer-safety", "project-checks", "developer-workflows"];
    let Some(host) = sandbox.host(dialect, &plugins) else {
        return;
    };
    let rule = json!({"name": "docs", "match": {"event": "after-tool", "path": "*.rst"}, "action": "remind", "message": "Index {{path}}."});
    sandbox
        .write(
            ".harness/config.json",
            json!({"workflow-rules": {"rules": [rule]}}).to_string(),
        )
        .write(
            "lint.sh",
            r#"! grep -q bad "$1" || { echo "E1 in ${1##*/}"; exit 1; }"#,
        )
        .write(
            ".claude/project-checks.json",
            r#"{"command": "sh lint.sh {file}"}"#,
        )
        .sh("git add -A; git commit -qm checks");
    let script = [patch(
        "*** Add File: a.py\n+bad\n*** Delete File: README.md\n*** Add File: guide.rst\n+text\n\
         *** Update File: src/main.txt\n*** Move to: src/b.py\n@@\n-one\n+bad\n",
    )];
    let run = host.session(&sandbox.project, script).run().unwrap();
    let after_the_patch = run.requests_on("main").nth(1).unwrap().body.to_string();
    for said in ["E1 in a.py", "E1 in b.py", "Index guide.rst."] {
        assert_has!(after_the_patch, said);
    }
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.sh("git status --porcelain"), "");
}

fn a_secret_file_stays_one_when_it_is_renamed_and_edited(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety"]) else {
        return;
    };
    sandbox.write(".env", "PORT=3000\nAPI_KEY=made-up-value-1\n");
    let script = [
        patch("*** Update File: .env\n*** Move to: conf.txt\n@@\n-PORT=3000\n+PORT=3001\n"),
        Step::bash("cat conf.txt"),
    ];
    let run = host.session(&sandbox.project, script).run().unwrap();
    assert_eq!(
        sandbox.read("conf.txt"),
        "PORT=3001\nAPI_KEY=made-up-value-1\n"
    );
    assert!(run.saw("show-secret") && !run.saw("made-up-value-1"));
}

fn the_persons_edit_after_a_failed_patch_is_theirs(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety"]) else {
        return;
    };
    let script = [
        patch("*** Add File: new.txt\n+x\n"),
        patch("*** Update File: README.md\n@@\n-not there\n+x\n"),
        Step::say("Done.").before(crate::scenarios::after_a_while(&sandbox, "README.md")),
    ];
    host.session(&sandbox.project, script).run().unwrap();
    sandbox.checkrein(&["undo"]).success();
    assert!(!sandbox.exists("new.txt"));
    assert_eq!(sandbox.read("README.md"), "the person's");
}
