//! A package's script is kept to the one file.

use checkrein_tests::{Value, assert_has, json};

use crate::project::{NOTHING, Project};

fn project(scripts: Value) -> Project {
    let project = Project::detecting("npm npx prettier eslint biome");
    project.scripts(scripts).write(".gitignore", "");
    project
}

#[test]
fn a_known_tool_gets_the_file_in_place_of_its_targets() {
    let prettier = "prettier --write src/a.ts";
    let cases: &[(&str, &[&str])] = &[
        ("prettier --write .", &[prettier]),
        ("prettier . --write", &[prettier]),
        ("prettier --write ./src/ test", &[prettier]),
        ("prettier --write \"**/*.{js,ts}\"", &[prettier]),
        ("npx -y prettier@3 --write .", &[prettier]),
        ("cross-env A=1 yarn prettier --write .", &[prettier]),
        ("prettier --write '**/*.+(js|ts)'", &[prettier]),
        ("prettier --write '(lib|src)/*.(js|ts)'", &[prettier]),
        ("prettier --write '**/*.@(css|md)'", &[]),
        ("prettier --write 'src/!(*.min).ts'", &[prettier]),
        ("prettier --write 'src/!(a|b).ts'", &[]),
        ("prettier --write lib", &[]),
        ("prettier --write '**/*.css'", &[]),
        ("prettier --write . '!src/**'", &[]),
        (
            "prettier --ignore-path .gitignore --tab-width 4 -w .",
            &["prettier --ignore-path .gitignore --tab-width 4 -w src/a.ts"],
        ),
        (
            "eslint --cache src --ext .ts --max-warnings 0",
            &["eslint --ext .ts --max-warnings 0 src/a.ts"],
        ),
        ("eslint . --unheard-of", &["eslint src/a.ts --unheard-of"]),
        ("biome check --write .", &["biome check --write src/a.ts"]),
        (
            "eslint --fix&&prettier --write .",
            &["eslint --fix src/a.ts", prettier],
        ),
        ("npm run base -- --write", &[prettier]),
    ];
    for (script, expected) in cases {
        let project = project(json!({"format": script, "base": "prettier ."}));
        assert_eq!(project.calls_for("src/a.ts"), *expected, "{script}");
    }
}

#[test]
fn a_script_that_formats_comes_before_one_that_only_checks() {
    let project = project(json!({"format": "prettier --check .", "format:fix": "prettier -w ."}));
    assert_eq!(project.calls_for("src/a.ts"), ["prettier -w src/a.ts"]);
}

#[test]
fn a_script_that_may_reach_other_files_is_skipped_and_named_once() {
    for script in [
        "turbo run format",
        "next lint",
        "pnpm -r format",
        "npm run base --workspaces",
        "npm run format",
        "npm run loop",
        "standard --fix src",
        "dprint fmt '**/*.ts'",
        "node everything.js",
        "./everything.js",
        "sh -c 'prettier --write .'",
        "cd src && prettier --write .",
        "prettier --write $(git ls-files)",
        "git ls-files | xargs prettier --write",
    ] {
        let scripts = json!({"format": script, "base": "prettier .", "loop": "npm run format"});
        let project = project(scripts);
        project.write("everything.js", "formatAll()");
        let told = project.edit("src/a.ts", "").success().for_user();
        assert!(
            told.contains("format script of package.json is skipped"),
            "{script}"
        );
        assert_eq!(project.calls_for("src/a.ts"), NOTHING, "{script}");
    }
}

#[test]
fn the_projects_own_program_gets_the_file_if_it_reads_arguments() {
    let project = project(json!({"format": "node format.js"}));
    project.write("format.js", "format(process.argv.slice(2))");
    assert_eq!(project.calls_for("a.ts"), ["npm run format -- a.ts"]);
}

#[test]
fn scripts_before_and_after_it_do_not_run() {
    let project = project(json!({"format": "prettier -w", "postformat": "eslint --fix ."}));
    assert_eq!(project.calls_for("a.ts"), ["prettier -w a.ts"]);
}

#[test]
fn the_usable_part_of_a_script_still_runs() {
    let project = project(json!({"lint": "tsc --noEmit && eslint ."}));
    assert_has!(
        project.edit("a.ts", "").for_user(),
        "part of the lint script"
    );
    assert_eq!(project.calls(), ["eslint a.ts"]);
}

#[test]
fn a_skipped_script_gives_way_to_the_tools_settings() {
    let project = project(json!({"format": "turbo run format"}));
    project.write(".prettierrc", "");
    project.edit("a.ts", "").success();
    assert_eq!(project.calls(), ["prettier --write a.ts"]);
}

#[test]
fn a_composer_script_is_narrowed_too() {
    let project = Project::detecting("composer");
    project.stub_at("vendor/bin/php-cs-fixer", "");
    let scripts = json!({"cs-fix": ["@fixer"], "fixer": "@php vendor/bin/php-cs-fixer fix src"});
    project.write("composer.json", json!({"scripts": scripts}).to_string());
    assert_eq!(
        project.calls_for("src/a.php"),
        ["php-cs-fixer fix src/a.php"]
    );
}

#[test]
fn a_tools_settings_do_not_widen_its_script() {
    let project = project(json!({"format": "prettier --write src"}));
    project.write(".prettierrc", "");
    assert_eq!(project.calls_for("fixtures/a.ts"), NOTHING);
}

#[test]
fn a_script_cannot_have_npx_fetch_its_tool() {
    let project = project(json!({"format": "npx -y prettier --write"}));
    assert_eq!(project.calls_for("a.ts"), ["prettier --write a.ts"]);
    project.scripts(json!({"format": "bunx standard --fix"}));
    assert_eq!(project.calls_for("a.ts"), NOTHING);
    assert_has!(project.last_entry(), "not installed: standard");
    project.stub("standard", "");
    assert_eq!(project.calls_for("a.ts"), ["standard --fix a.ts"]);
}
