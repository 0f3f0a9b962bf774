//! What the agent did not touch stays as it was, and so does what the project excludes.

use checkrein_tests::{assert_has, json};

use crate::project::{NOTHING, Project};

fn with_ruff(source: &str) -> Option<Project> {
    let project = Project::with(json!({}));
    project
        .write("ruff.toml", "[lint]\nselect = []\n")
        .write("a.py", source);
    project.sh("git add -A; git commit -qm code");
    project.prompt();
    project.install("ruff").then_some(project)
}

#[test]
fn a_small_edit_to_an_unformatted_file_stays_small() {
    let Some(project) = with_ruff("a=1\nb=2\nc=3\n") else {
        return;
    };
    project.edit("a.py", "a=1\nb=20\nc=3\n").assert_silent();
    insta::assert_snapshot!(project.last_entry(), @"skipped a.py: ruff check --fix --force-exclude --no-cache --unfixable F401,F841 a.py; ruff format --force-exclude --no-cache a.py; left as it was, since it was not formatted before");
    project.bash("echo d=4 >>a.py").assert_silent();
    project
        .bash("git mv a.py b.py && echo e=5 >>b.py")
        .assert_silent();
    project.stop().assert_silent();
    assert_eq!(project.read("b.py"), "a=1\nb=20\nc=3\nd=4\ne=5\n");
    assert_eq!(project.sh("git ls-files --others"), "");
}

#[test]
fn in_a_formatted_file_whatever_follows_from_the_edit_is_done() {
    let Some(project) = with_ruff("x = [\n    1,\n    2,\n]\n") else {
        return;
    };
    assert_has!(
        project
            .edit("a.py", "x = [\n    1,\n    2\n]\n")
            .for_model(),
        "rewrote a.py"
    );
    assert_eq!(project.read("a.py"), "x = [1, 2]\n");
}

#[test]
fn a_new_file_is_formatted_whole_even_after_it_failed_to_parse() {
    let Some(project) = with_ruff("") else { return };
    assert_eq!(project.edit("new.py", "a=1\nb=(\n").code, 2);
    project.edit("new.py", "a=1\nb=(2)\n");
    assert_eq!(project.read("new.py"), "a = 1\nb = 2\n");
}

#[test]
fn a_script_that_is_narrowed_still_heeds_ruffs_exclusions() {
    let Some(project) = with_ruff("") else { return };
    project.write("ruff.toml", "extend-exclude = ['generated']");
    project.scripts(json!({"format": "ruff format ."}));
    for (file, after) in [("generated/a.py", "a=1\n"), ("own.py", "a = 1\n")] {
        project.edit(file, "a=1\n").success();
        assert_eq!(project.read(file), after);
    }
}

#[test]
fn black_is_given_every_pattern_that_excludes() {
    let project = Project::detecting("black");
    project.write(
        "pyproject.toml",
        "[tool.black]\nextend-exclude = 'migrations/'\nforce-exclude = '_pb2'",
    );
    assert_eq!(
        project.calls_for("a.py"),
        ["black --quiet --force-exclude=(?:migrations/)|(?:_pb2) a.py"]
    );
}

#[test]
fn what_cargo_fmt_and_go_fmt_pass_over_is_left() {
    let project = Project::detecting("rustfmt gofmt");
    project.write("Cargo.toml", "[package]").write("go.mod", "");
    project
        .write("src/lib.rs", "#[rustfmt::skip]\npub mod tables;\nmod own;")
        .write("src/tables/mod.rs", "mod big;");
    project.write("tests/all.rs", "mod common;");
    for file in [
        "src/tables/big.rs", "tests/ui/bad.rs", "a/testdata/bad.go", "_old/a.go",
    ] {
        assert_eq!(project.calls_for(file), NOTHING, "{file}");
    }
    for file in [
        "src/own.rs", "src/new.rs", "tests/common/mod.rs", "tests/one.rs", "a/a.go",
    ] {
        assert_eq!(project.calls_for(file).len(), 1, "{file}");
    }
}

#[test]
fn oxfmt_runs_and_a_file_that_the_tools_ignore_neither_fails_nor_passes() {
    let project = Project::detecting("oxfmt oxlint");
    project.scripts(json!({"format": "oxfmt . && oxlint ."}));
    assert_eq!(project.calls_for("a.ts"), ["oxfmt a.ts", "oxlint a.ts"]);
    project.stub(
        "oxlint",
        "echo 'No files found to lint. Please check your paths and ignore patterns.'; exit 1",
    );
    project.stub("oxfmt", "echo 'Expected at least one target file.'; exit 2");
    project.calls_for("gen/a.ts");
    insta::assert_snapshot!(project.last_entry(), @"skipped gen/a.ts: oxfmt ignores it; oxlint ignores it");
}

#[test]
fn a_check_with_a_part_left_out_is_not_logged_as_passed() {
    let project = Project::detecting("eslint");
    project.scripts(json!({"format": "dprint fmt && eslint ."}));
    project.edit("a.ts", "text").success();
    assert!(
        project
            .journal()
            .iter()
            .all(|entry| entry["outcome"] != "passed")
    );
    assert_eq!(project.calls(), ["eslint a.ts"]);
}

#[test]
fn biome_displaces_prettier_only_where_it_formats() {
    let project = Project::detecting("biome prettier");
    project
        .write(".prettierrc", "{}")
        .write(".biome.json", "{}");
    assert_eq!(project.calls_for("a.ts"), ["biome check --write a.ts"]);
    project.write(".biome.json", r#"{"formatter": {"enabled": false}}"#);
    assert_eq!(
        project.calls_for("b.ts"),
        ["biome check --write b.ts", "prettier --write b.ts"]
    );
}

#[test]
fn a_fault_that_the_file_already_had_is_not_put_on_the_agent() {
    let old = "print(lost)\na = 1\nb = 2\nc = 3\n";
    let Some(project) = with_ruff(old) else {
        return;
    };
    project.write("ruff.toml", "[lint]\nselect = ['F821']\n");
    let edited = project.edit("a.py", &format!("{old}d = 4\n"));
    assert_eq!(edited.code, 0);
    assert_has!(edited.stdout, "already failed before the agent's edit");
    project.stop().assert_silent();
    for fault in ["print(lost)", "print(other)"] {
        assert_eq!(project.edit("a.py", &format!("{old}{fault}\n")).code, 2);
    }
}
