//! Real formatters and linters, not stubs.

use checkrein_tests::{assert_has, json};

use crate::project::{Project, SETTINGS};

fn with(tools: &str) -> Option<Project> {
    Some(Project::detecting("")).filter(|project| project.install(tools))
}

#[test]
fn prettier_formats_the_one_file_whatever_its_name() {
    let Some(project) = with("node npm prettier") else {
        return;
    };
    project.write("other.ts", "let  a");
    for (script, runs) in [
        ("prettier --write", "npm run format"),
        ("prettier --write .", "prettier"),
    ] {
        project.scripts(json!({"format": script}));
        for name in ["-a $(touch pwned).ts", "[other].ts"] {
            assert_has!(project.edit(name, "let  a").for_model(), "rewrote");
            assert_eq!(project.read(name), "let a;\n");
        }
        assert_has!(project.last_entry(), format!(": {runs} --"));
        let broken = project.edit("a.ts", "let (");
        assert_eq!(broken.code, 2);
        assert_has!(broken.stderr, "SyntaxError");
        project
            .edit("needs-a-plugin.svelte", "<p/>")
            .assert_silent();
    }
    assert_eq!(project.read("other.ts"), "let  a");
    assert!(!project.exists("pwned"));
}

#[test]
fn ruff_keeps_a_new_import_until_the_turn_ends() {
    let Some(project) = with("ruff") else { return };
    project.write(
        "pyproject.toml",
        "[tool.ruff]\nlint.select = ['F', 'RUF100']\n",
    );
    project.prompt().assert_silent();
    let imports = "import os\nimport re\nimport sys  # noqa: F401\n";
    assert_has!(project.edit("a.py", imports).stderr, "until your next edit");
    assert_eq!(project.read("a.py"), imports);
    project.edit("a.py", &format!("{imports}print( os.sep )\n"));
    assert_eq!(project.stop().decision(), "");
    assert_eq!(
        project.read("a.py"),
        "import os\nimport sys  # noqa: F401\n\nprint(os.sep)\n"
    );
}

#[test]
fn ruff_names_the_line_as_it_is_after_formatting() {
    let Some(project) = with("ruff") else { return };
    project.write("ruff.toml", "extend-exclude = ['generated']\n");
    let ran = project.edit("a.py", "\n\n\n\nprint( missing )\n");
    assert_eq!(ran.code, 2);
    assert_has!(ran.stderr, "F821");
    assert_has!(ran.stderr, "a.py:1:7");
    project
        .edit("generated/a.py", "print( missing )")
        .assert_silent();
}

#[test]
fn rustfmt_does_not_follow_modules() {
    let Some(project) = with("rustfmt") else {
        return;
    };
    project.write("Cargo.toml", "[workspace.package]\nedition = \"2021\"\n");
    project.write("rustfmt.toml", "tab_spaces = 2\n");
    project.write("app/Cargo.toml", "[package]\nedition.workspace = true\n");
    project.write("app/src/other.rs", "fn  untouched( ){}");
    for settings in ["{}", r#"{"command": "rustfmt --edition 2021 {file}"}"#] {
        project.write(SETTINGS, settings);
        for end in ["\n", "\r\n"] {
            let messy = "mod  other;\nasync fn f(){g();}\n".replace('\n', end);
            assert_has!(
                project.edit("app/src/lib.rs", &messy).for_model(),
                "rewrote"
            );
            let tidy = "mod other;\nasync fn f() {\n  g();\n}\n".replace('\n', end);
            assert_eq!(project.read("app/src/lib.rs"), tidy);
        }
        let broken = project.edit("app/src/lib.rs", "fn (");
        assert_eq!(broken.code, 2);
        assert_has!(broken.stderr, "app/src/lib.rs:1:");
        assert_eq!(project.read("app/src/lib.rs"), "fn (");
    }
    assert_eq!(project.read("app/src/other.rs"), "fn  untouched( ){}");
}
