//! `.claude/project-checks.json`.

use checkrein_tests::{assert_has, json};

use crate::project::{NOTHING, Project, SETTINGS};

#[test]
fn a_command_wins_over_detection() {
    let project = Project::with(json!({"command": "make fmt-file FILE={file}"}));
    project.stub("make", "").stub("npm", "");
    project.scripts(json!({"format": "prettier --write"}));
    assert_eq!(
        project.calls_for("src/a.ts"),
        ["make fmt-file FILE=src/a.ts"]
    );
    project.edited_from("src", "src/a.ts").assert_silent();
    assert_eq!(project.calls(), ["make fmt-file FILE=src/a.ts"]);
}

#[test]
fn without_the_file_nothing_runs_and_nothing_is_written() {
    let project = Project::not_opted_in();
    project
        .stub("npm", "")
        .scripts(json!({"format": "prettier -w"}));
    fs_err::remove_file(project.bin().join("git")).unwrap();
    project.stub("git", "");
    project.prompt().assert_silent();
    project.edit("a.ts", "").assert_silent();
    project.stop().assert_silent();
    assert_eq!(project.calls(), NOTHING);
    assert!(!project.home.join(".local").exists());
}

#[test]
fn either_settings_file_switches_it_off() {
    for (file, content) in [
        (SETTINGS, r#"{"command": "tool", "enabled": false}"#),
        ("src/.claude/project-checks.json", r#"{"enabled": false}"#),
        (
            ".harness/config.json",
            r#"{"project-checks": {"enabled": false}}"#,
        ),
    ] {
        let project = Project::with_tool("");
        project.write(file, content);
        assert_eq!(project.calls_for("src/a.ts"), NOTHING);
    }
}

#[test]
fn a_mistake_is_reported_with_its_file_line_and_cause() {
    for (line, cause) in [
        (r#""command": "tool" "timeout": 5"#, "comma"),
        (r#""comand": "tool""#, "unknown field `comand`"),
        (r#""timeout": "60""#, "timeout: invalid type"),
        (r#""timeout": 60000"#, "expected seconds"),
        (r#""timeout": -1"#, "expected seconds"),
        (r#""command": " ""#, "no program"),
        (r#""command": "tool 'a""#, "quote is never closed"),
        (r#""command": "tool {file} | cat""#, "sh -c"),
        (r#""command": "tool\u00a0{file}""#, "type a plain space"),
        (r#""command": "{file}""#, "cannot be the program"),
        (
            r#""checks": [{"glob": "*.py"}]"#,
            "checks[0]: missing field `command`",
        ),
        (
            r#""checks": [{"glob": "*.{a", "command": "x"}]"#,
            "checks[0].glob: a { is never closed",
        ),
    ] {
        let project = Project::with_tool("");
        project.write(SETTINGS, format!("{{\n{line}\n}}"));
        let ran = project.edit("a.py", "");
        let said = format!("{}{}", ran.stdout, ran.stderr);
        assert_has!(said, "project-checks.json:2: ");
        assert_has!(said, cause);
        assert_eq!(project.calls(), NOTHING);
    }
}

#[test]
fn a_mistake_costs_only_its_own_key_or_entry() {
    let sound = json!({"glob": "*.py", "command": "tool {file}"});
    for settings in [
        json!({"command": "tool {file}", "colour": true}),
        json!({"command": "tool {file}", "timeout": "60"}),
        json!({"checks": [{"glob": "*.js"}, sound]}),
    ] {
        let project = Project::with(settings);
        project.stub("tool", "");
        assert_has!(project.edit("a.py", "").for_user(), "(ignored)");
        assert_eq!(project.calls(), ["tool a.py"]);
    }
}

#[test]
fn a_mistaken_command_is_not_replaced_by_a_detected_one() {
    let project = Project::with(json!({"command": "tool 'a"}));
    project.stub("npm", "").stub("prettier", "");
    project.scripts(json!({"format": "prettier --write"}));
    assert_has!(project.edit("a.ts", "").for_user(), "quote is never closed");
    assert_eq!(project.calls(), NOTHING);
}

#[test]
fn the_file_works_as_people_save_it() {
    let text =
        "\u{feff}{\r\n  // ours\r\n  \"$schema\": \"x\",\r\n  \"command\": \"tool {file}\",\r\n}";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), utf16] {
        let project = Project::with_tool("");
        project.write(SETTINGS, bytes);
        assert_eq!(project.calls_for("a.py"), ["tool a.py"]);
    }
}

#[test]
fn the_first_matching_check_wins() {
    let project = Project::with(json!({
        "checks": [
            {"glob": "api/**/*.py", "command": "tool api {file} && A=1 tool again {file}"},
            {"glob": "*.{py,md}", "command": "tool any {file}"},
            {"glob": "web/", "command": "tool web {file}"},
        ],
        "command": "tool other {file}",
    }));
    project.stub("tool", "");
    assert_eq!(
        project.calls_for("api/a.py"),
        ["tool api api/a.py", "tool again api/a.py"]
    );
    assert_eq!(project.calls_for("web/api/a.py"), ["tool any web/api/a.py"]);
    assert_eq!(project.calls_for("web/x/a.ts"), ["tool web web/x/a.ts"]);
    assert_eq!(project.calls_for("a.go"), ["tool other a.go"]);
    assert_eq!(project.calls_for("a.md"), ["tool any a.md"]);
    assert_eq!(project.calls_for("web/a.json"), NOTHING);
    project.stub("tool", "exit 1");
    assert_eq!(project.edited("api/a.py").code, 2);
    assert_eq!(project.calls(), ["tool api api/a.py"]);
}

#[test]
fn documents_gone_files_and_files_outside_the_project_are_skipped() {
    let settings = json!({"command": "tool {file}", "skipExtensions": [".sql", "SNAP", "*.d.ts"]});
    let project = Project::with(settings.clone());
    project.stub("tool", "");
    project.write("../other/.claude/project-checks.json", settings.to_string());
    project.sh("git init -q ../other; touch ../outside.py; ln -s ../outside.py link.py");
    let skipped = "README.md A.MD a.json a.sql a.snap a.d.ts node_modules/a/a.js .harness/a.sh \
                   ../outside.py ../other/a.py link.py";
    for path in skipped.split_whitespace() {
        assert_eq!(project.calls_for(path), NOTHING, "{path}");
    }
    project.edited("gone.py").assert_silent();
    project.edit("a.out", "\x7fELF\0").assert_silent();
    project
        .edit("large.py", &"x".repeat(11 << 20))
        .assert_silent();
    assert_eq!(project.calls_for("a.ts"), ["tool a.ts"]);
}
