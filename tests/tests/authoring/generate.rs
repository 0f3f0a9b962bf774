use checkrein_hook_authoring::recipes::RECIPES;
use checkrein_tests::{Sandbox, Step, assert_has, eventually, json};

use crate::{SETTINGS, report, script};

#[test]
fn the_project_type_chooses_the_recipes_and_the_block_passes_lint_and_test() {
    let sandbox = Sandbox::repository();
    for (marker, kind, recipes) in [
        ("README.md", "generic", 5),
        ("setup.py", "python", 6),
        ("package.json", "node", 8),
        ("next.config.mjs", "nextjs", 10),
    ] {
        let generated = report(sandbox.write(marker, "{}"), &["generate"]);
        assert_eq!(
            (
                &generated["projectType"],
                generated["recipes"].as_array().unwrap().len()
            ),
            (&json!(kind), recipes)
        );
        assert!(!sandbox.exists(SETTINGS));
        sandbox.write(SETTINGS, sandbox.checkrein(&["generate"]).success().stdout);
        sandbox.checkrein(&["lint"]).success();
        sandbox
            .checkrein(&["test", "--settings", SETTINGS])
            .success();
        sandbox.sh("rm -r .claude");
    }
    assert_eq!(
        report(&sandbox, &["generate", "--project-type", "python"])["projectType"],
        "python"
    );
}

#[test]
fn each_recipe_registers_its_hook_and_shared_handlers_stand_once() {
    let sandbox = Sandbox::plain();
    for recipe in RECIPES {
        let hooks = &report(&sandbox, &["generate", "--recipes", recipe.name])["hooks"];
        assert_has!(hooks.to_string(), format!("/{}\"", recipe.hook));
        assert!(
            recipe.events.iter().all(|event| hooks[event].is_array()),
            "{}",
            recipe.name
        );
    }
    let merged = report(
        &sandbox,
        &[
            "generate",
            "--recipes=pre-compact-flush,session-end-log,task-gate",
        ],
    );
    let groups = merged["hooks"]["UserPromptSubmit"].as_array().unwrap();
    assert_eq!(
        (groups.len(), groups[0]["hooks"].as_array().unwrap().len()),
        (1, 2)
    );
}

#[test]
fn the_recipes_take_effect_in_the_real_host() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let generated = report(&sandbox, &["generate", "--project-type", "nextjs"]);
    sandbox.write(SETTINGS, json!({"hooks": generated["hooks"]}).to_string());
    for (file, content) in generated["needs"].as_object().unwrap() {
        sandbox.write(file, content.to_string());
    }
    sandbox
        .write(".harness/PLAN.md", "- [ ] Retry uploads\n")
        .write("README.md", "uncommitted");
    sandbox.sh("git init -q --bare ~/remote && git remote add origin ~/remote");
    script(&sandbox, "../bin/curl", "echo \"probed $*\"; exit 22");
    let claude = claude.env("PROD_URL", "the-site").env(
        "PATH",
        format!("{}:/usr/bin:/bin", sandbox.path("../bin").display()),
    );
    let steps = [
        Step::bash("git reset --hard"),
        Step::bash("git push origin main"),
    ];
    let run = claude.session(&sandbox.project, steps).run().unwrap();
    assert!(run.saw("Retry uploads") && run.saw("probed -fsS -o /dev/null the-site"));
    assert_eq!(sandbox.read("README.md"), "uncommitted");
    for outcome in ["tool-call", "summary"] {
        eventually(outcome, || {
            sandbox
                .journal()
                .iter()
                .any(|entry| entry["outcome"] == outcome)
        });
    }
}
