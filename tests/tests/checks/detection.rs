//! Which of a project's definitions is chosen for a file.

use checkrein_tests::{assert_has, json};

use crate::project::{NOTHING, Project};

#[test]
fn composer_then_npm_then_pre_commit_each_for_its_language() {
    let project = Project::detecting("composer npm pre-commit");
    let composer = json!({"scripts": {"format": "pint", "cs-fix": "php-cs-fixer fix"}});
    project.write("composer.json", composer.to_string());
    project.scripts(json!({"lint": "eslint", "format": "prettier --write"}));
    project.write(".pre-commit-config.yaml", "repos: []\n");
    assert_eq!(
        project.calls_for("src.php"),
        ["composer run cs-fix -- src.php"]
    );
    assert_eq!(project.calls_for("app.ts"), ["npm run format -- app.ts"]);
    assert_eq!(
        project.calls_for("a/b.py"),
        ["pre-commit run --files a/b.py"]
    );
}

#[test]
fn a_makefile_is_never_detected() {
    let project = Project::detecting("make");
    project.write("Makefile", "fmt:\n\ttouch ran\n");
    assert_eq!(project.calls_for("a.c"), NOTHING);
}

#[test]
fn the_projects_own_package_manager_runs_the_script() {
    for (file, expected) in [
        ("pnpm-lock.yaml", "pnpm run format a.ts"),
        ("yarn.lock", "yarn run format a.ts"),
        ("bun.lock", "bun run format a.ts"),
        ("package-lock.json", "npm run format -- a.ts"),
    ] {
        let project = Project::detecting("npm pnpm yarn bun");
        project
            .scripts(json!({"format": "prettier -w"}))
            .write(file, "");
        assert_eq!(project.calls_for("a.ts"), [expected]);
        let declared = json!({"packageManager": "yarn@4.1.0", "scripts": {"fmt": "xo"}});
        project.write("package.json", declared.to_string());
        assert_eq!(project.calls_for("a.ts"), ["yarn run fmt a.ts"]);
    }
}

#[test]
fn the_nearest_package_with_a_script_is_used() {
    let project = Project::detecting("pnpm");
    project.scripts(json!({"format": "prettier --write"}));
    project.write("pnpm-lock.yaml", "");
    project.write(
        "apps/web/package.json",
        r#"{"scripts": {"lint": "eslint"}}"#,
    );
    project.write("apps/bare/package.json", "{}");
    assert_eq!(
        project.calls_for("apps/web/src/a.ts"),
        ["pnpm run lint src/a.ts (in web)"]
    );
    assert_eq!(
        project.calls_for("apps/bare/a.ts"),
        ["pnpm run format apps/bare/a.ts"]
    );
}

#[test]
fn a_script_that_does_not_suit_the_language_is_passed_over() {
    let project = Project::detecting("npm gofmt");
    project.scripts(json!({"format": "stylelint --fix", "lint": "standard"}));
    project.write("go.mod", "");
    assert_eq!(project.calls_for("a.css"), ["npm run format -- a.css"]);
    assert_eq!(project.calls_for("a.js"), ["npm run lint -- a.js"]);
    assert_eq!(project.calls_for("a.go"), ["gofmt -w a.go"]);
    assert_eq!(project.calls_for("a.rb"), NOTHING);
}

#[test]
fn without_a_script_the_tools_that_have_settings_run() {
    let check = "ruff check --fix --force-exclude --no-cache --unfixable F401,F841 a.py";
    let format = "ruff format --force-exclude --no-cache a.py";
    let cases: &[(&str, &str, &str, &[&str])] = &[
        ("ruff.toml", "", "a.py", &[check, format]),
        (
            "pyproject.toml",
            "[tool.ruff.lint]",
            "a.py",
            &[check, format],
        ),
        (
            "pyproject.toml",
            "[tool.black]",
            "a.py",
            &["black --quiet a.py"],
        ),
        (
            "pyproject.toml",
            "[tool.ruff]\r\n[tool.black]\r\n",
            "a.py",
            &[check, "black --quiet a.py"],
        ),
        (
            "pyproject.toml",
            "# [tool.ruff]\n[tool.blacken]",
            "a.py",
            &[],
        ),
        (
            "Cargo.toml",
            "[package]\nedition = '2021'",
            "a.rs",
            &["rustfmt --edition 2021"],
        ),
        ("biome.json", "{}", "a.tsx", &["biome check --write a.tsx"]),
        (".prettierrc.yaml", "", "a.css", &["prettier --write a.css"]),
        ("eslint.config.mjs", "", "a.js", &["eslint --fix a.js"]),
        ("eslint.config.mjs", "", "a.css", &[]),
        (
            "package.json",
            r#"{"prettier": {}, "eslintConfig": {}}"#,
            "a.js",
            &["eslint --fix a.js", "prettier --write a.js"],
        ),
    ];
    for (settings, content, file, expected) in cases {
        let project = Project::detecting("ruff black rustfmt biome prettier eslint");
        assert_eq!(project.calls_for(file), NOTHING, "installed is not enough");
        project.write(settings, content);
        assert_eq!(project.calls_for(file), *expected, "{content}");
    }
}

#[test]
fn the_projects_copy_of_a_tool_beats_the_one_on_the_path() {
    let project = Project::detecting("");
    project.stub("prettier", "exit 1").write(".prettierrc", "");
    project.stub_at("node_modules/.bin/prettier", "");
    assert_eq!(project.calls_for("src/a.ts"), ["prettier --write src/a.ts"]);
}

#[test]
fn a_tool_that_is_not_installed_is_journalled_and_never_fetched() {
    let project = Project::detecting("npx uvx");
    project.write(".prettierrc", "");
    assert_eq!(project.calls_for("a.ts"), NOTHING);
    assert_eq!(
        project.last_entry(),
        "skipped a.ts: not installed: prettier"
    );

    project.scripts(json!({"format": "prettier --write"}));
    let offline = r#"[ "$npm_config_yes$COREPACK_ENABLE_NETWORK" = false0 ] && exit 127; exit 1"#;
    project.stub("npm", offline);
    assert_eq!(project.calls_for("a.ts"), ["npm run format -- a.ts"]);
    assert_has!(project.last_entry(), "not installed: npm run format");

    project.write("pnpm-lock.yaml", "");
    project.stub("pnpm", "echo 'sh: 1: prettier: not found'; exit 1");
    assert_eq!(project.calls_for("a.ts"), ["pnpm run format a.ts"]);

    project.write("Cargo.toml", "");
    let rustup = "echo \"error: 'rustfmt' is not installed for the toolchain\" >&2; exit 1";
    assert_eq!(
        project.stub("rustfmt", rustup).calls_for("a.rs"),
        ["rustfmt"]
    );
}

#[test]
fn a_runner_that_is_not_installed_gives_way_to_the_next() {
    let project = Project::detecting("black");
    project.write(".pre-commit-config.yaml", "");
    project.write("pyproject.toml", "[tool.black]");
    assert_eq!(project.calls_for("a.py"), ["black --quiet a.py"]);
}

#[test]
fn without_pre_commit_its_settings_still_say_which_formatter_is_used() {
    let project = Project::detecting("black ruff");
    project.write(
        ".pre-commit-config.yaml",
        "repos:\n- repo: psf\n  hooks: [{id: black}]\n",
    );
    project.write("pyproject.toml", "[tool.ruff]");
    assert_eq!(project.calls_for("a.py")[1..], ["black --quiet a.py"]);
}

#[test]
fn pre_commit_skips_the_hooks_that_ignore_the_file() {
    let project = Project::detecting("");
    project.stub("pre-commit", r#"printf %s "$SKIP" >skipped"#);
    let settings = "repos:\n- repo: local\n  hooks:\n  - id: one\n    entry: ruff format\n  \
        - name: all\n    pass_filenames: FALSE # slow\r    args:\n    - --fix\n    id: 'everything'\n  \
        - {id: dot, entry: black .}\n  - id: no-commit-to-branch\n";
    project.write(".pre-commit-config.yml", settings);
    assert_has!(project.edit("a.py", "").for_user(), "everything, dot");
    assert_eq!(
        project.read("skipped"),
        "everything,dot,no-commit-to-branch"
    );
    assert_eq!(
        project.calls(),
        ["pre-commit run --config .pre-commit-config.yml --files a.py"]
    );
}

#[test]
fn a_broken_manifest_is_named_once() {
    let project = Project::detecting("npm");
    project.write("package.json", "{\n\"scripts\": ");
    assert_has!(project.edit("a.ts", "").for_user(), "package.json:2");
    assert_eq!(project.calls_for("a.ts"), NOTHING);
}

#[test]
fn a_pre_commit_hook_that_roams_is_known_in_any_style_of_yaml() {
    let project = Project::detecting("");
    project.stub("pre-commit", r#"printf %s "$SKIP" >skipped"#);
    let settings = "repos:
- repo: local
  hooks: [{id: inline, pass_filenames: no}, {id: fine, entry: black}]
- repo: local
  hooks:
  - &whole
    id: folded
    entry: >-
      prettier --write
      .
  - <<: *whole
    id: merged
";
    project.write(".pre-commit-config.yaml", settings);
    project.edit("a.py", "").success();
    assert_eq!(project.read("skipped"), "inline,folded,merged");
}

#[test]
fn a_crates_own_edition_wins_over_its_workspaces() {
    let project = Project::detecting("rustfmt");
    let manifest = "[workspace.package]\nedition = '2024'\n[package]\nedition = '2018'";
    project.write("Cargo.toml", manifest);
    assert_eq!(project.calls_for("a.rs"), ["rustfmt --edition 2018"]);
}

#[test]
fn ruff_only_lints_where_another_tool_formats() {
    let project = Project::detecting("ruff yapf");
    project.write("pyproject.toml", "[tool.ruff.lint]\n[tool.yapf]");
    let calls = project.calls_for("a.py");
    assert!(calls[0].starts_with("ruff check"));
    assert_eq!(calls[1..], ["yapf --in-place a.py"]);
}

#[test]
fn vendored_code_is_left_alone() {
    let project = Project::detecting("gofmt");
    project.write("go.mod", "");
    assert_eq!(project.calls_for("vendor/v/v.go"), NOTHING);
    assert_eq!(project.calls_for("v.go"), ["gofmt -w v.go"]);
}

#[test]
fn a_pre_commit_hook_that_lacks_its_program_is_no_failure() {
    const LACKING: &str = "echo lint....Failed; echo 'Executable `lint` not found'; exit 1";
    for (before, fails) in [("", false), ("echo types....Failed; ", true)] {
        let project = Project::detecting("");
        project.stub("pre-commit", &format!("{before}{LACKING}"));
        project.write(".pre-commit-config.yaml", "repos: []\n");
        assert_eq!(project.edit("a.py", "").code == 2, fails);
    }
}

#[test]
fn yarn_starts_the_tool_where_there_is_no_node_modules() {
    let project = Project::detecting("yarn");
    let package =
        json!({"scripts": {"format": "prettier -w ."}, "devDependencies": {"prettier": "3"}});
    project.write("package.json", package.to_string());
    project.write(".pnp.cjs", "");
    assert_eq!(
        project.calls_for("a.ts"),
        ["yarn run --binaries-only prettier -w a.ts"]
    );
}
