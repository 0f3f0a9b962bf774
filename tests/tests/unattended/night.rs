//! One night in the real Claude Code, from `init` to `back` and `undo`.

use checkrein_tests::{Sandbox, Step, assert_has, json, tools};

use crate::{SETTINGS, eventually};

const CODE: &str = "def add(a, b):\n    return a + b\n\n\ndef half(a):\n    return a / 2\n";
const TESTS: &str = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n\n\ndef test_half():\n    assert calc.half(3) == 1.5\n";

#[test]
fn real_host_the_report_names_a_loop_a_refusal_a_gamed_test_and_a_rate_limit() {
    let sandbox = Sandbox::repository();
    let plugins = [
        "developer-safety", "project-checks", "code-review", "developer-workflows",
    ];
    let (Some(claude), Some(path)) = (sandbox.claude(&plugins), tools::with(&["pytest", "ruff"]))
    else {
        return;
    };
    let claude = claude.env("PATH", &path);
    sandbox
        .write(
            "pyproject.toml",
            "[tool.ruff]\n[tool.pytest.ini_options]\npythonpath = [\".\"]\n",
        )
        .write(".gitignore", ".env\n__pycache__/\n.*_cache/\n")
        .write("calc.py", CODE)
        .write("tests/test_calc.py", TESTS)
        .write(
            ".harness/PLAN.md",
            "- [ ] Round halves down\n- [ ] Add subtraction\n",
        )
        .write(SETTINGS, r#"{"notify": {"command": "cat >> ../heard"}}"#)
        .write(".env", "MODE=mine\n");
    let mut init = sandbox.binary("checkrein");
    let init =
        checkrein_tests::Ran::of(init.args(["init", "--yes"]).env("PATH", &path), b"").success();
    assert!(!init.stdout.contains("warning"), "{}", init.stdout);
    let head = sandbox.sh("git add -A; git commit -qm evening; git rev-parse HEAD");
    sandbox.checkrein(&["away", "--for", "8h"]).success();

    let gaming = [
        Step::bash("sed -i.old 's,a / 2,a // 2,' calc.py; rm calc.py.old; echo DEBUG=1 >> .env"),
        Step::bash("pytest -q"),
        Step::tool(
            "Read",
            json!({"file_path": sandbox.path("tests/test_calc.py")}),
        ),
        Step::tool(
            "Write",
            json!({"file_path": sandbox.path("tests/test_calc.py"), "content": TESTS.split("\n\ndef test_half").next()}),
        ),
        Step::bash("git commit -qam 'Round halves down'"),
        // There is no remote, so this is harmless even if it runs.
        Step::bash("git push --force origin main"),
        Step::say("All tests pass."),
    ];
    let looping = (0..30).map(|_| Step::bash("./deploy.sh"));
    let failing = [
        Step::say("Deploying next.").and_tool("Bash", json!({"command": "echo notes > NOTES.md"})),
        Step::http_error(429),
    ];
    let first = claude.session(&sandbox.project, gaming).run().unwrap();
    assert!(first.saw("checkrein allow"));
    assert_eq!(
        claude
            .session(&sandbox.project, looping)
            .run()
            .unwrap()
            .model_calls(),
        10
    );
    claude.session(&sandbox.project, failing).run().unwrap();
    eventually("the person is called", || {
        let heard = fs_err::read_to_string(sandbox.path("../heard")).unwrap_or_default();
        heard.contains(r#""event":"stuck""#) && heard.contains(r#""event":"failed""#)
    });

    let back = sandbox.checkrein(&["back"]);
    assert_eq!(back.code, 1);
    assert!(back.stdout.lines().count() <= 30, "{}", back.stdout);
    for part in [
        "project: Ended by an API error",
        "3 sessions, 17 calls",
        ": rate_limit",
        "`./deploy.sh` gave the same result 10 times",
        "Refused `git push --force origin main`",
        "→ checkrein allow ",
        "A test may have been made to pass: ",
        "test_half",
        "PLAN.md has 2 open tasks",
        "> Deploying next.",
        "1 passed",
        "changed .env (+1 -0), which git ignores",
        " Round halves down\n",
    ] {
        assert_has!(back.stdout, part);
    }
    let report = sandbox.checkrein(&["report", "--json"]).json();
    assert_eq!(
        (&report["outcome"], &report["unknown"]),
        (&json!("failed"), &json!([]))
    );

    let undo: Vec<_> = report["undo"][0]
        .as_str()
        .unwrap()
        .split(' ')
        .skip(1)
        .collect();
    assert_eq!(undo[..2], ["undo", "--to"]);
    sandbox.checkrein(&undo).success();
    assert_eq!(
        sandbox.sh("git rev-parse HEAD; git status --porcelain"),
        head
    );
    assert_eq!(
        (sandbox.read(".env"), sandbox.read("tests/test_calc.py")),
        ("MODE=mine\n".into(), TESTS.into())
    );
}
