//! What is masked in a result.

use checkrein_guard::secrets::Known;

use super::{Project, VALUE, private_key};

#[test]
fn secret_values_are_masked_and_ordinary_ones_stay() {
    let project = Project::new();
    let variables = [("CI_TOKEN", "session-value-5"), ("PWD", "/home/ada/code")]
        .map(|(name, value)| (name.into(), value.into()));
    let home = &project.fixture.situation.shell.home;
    let known = Known::gather(
        &project.files,
        &[project.path("api/.env")],
        home,
        variables.iter().map(|(name, value)| (name, value)),
    );
    let text = format!(
        "port 3000, key {VALUE}, other-value-2, session-value-5, /home/ada/code\n\
         postgres://app:postgres@db/app needs postgres\nghp_{}\n{}",
        "a1".repeat(18),
        private_key()
    );
    assert_eq!(
        known.mask(&text),
        "port 3000, key [masked:API_KEY], [masked:TOKEN], [masked:CI_TOKEN], /home/ada/code\n\
         postgres://app:[masked:DATABASE_URL]@db/app needs postgres\n[masked:token]\n\
         -----BEGIN PRIVATE KEY-----[masked:private-key]-----END PRIVATE KEY-----\n"
    );
}

#[test]
fn a_value_is_masked_in_the_forms_that_programs_print() {
    let project = Project::new();
    project.write(".env", "DB_PASSWORD='made \"up\"/value@1'\n");
    project.write("tls.key", &private_key());
    let home = &project.fixture.situation.shell.home;
    let known = Known::gather(&project.files, &[], home, []);
    for (text, masked) in [
        (
            r#"{"password":"made \"up\"/value@1"}"#,
            r#"{"password":"[masked:DB_PASSWORD]"}"#,
        ),
        (
            "db://app:made%20%22up%22%2Fvalue%401@db",
            "db://app:[masked:DB_PASSWORD]@db",
        ),
        // Alone, and after the user names `ada:` and `root:`.
        ("bWFkZSAidXAiL3ZhbHVlQDE=", "[masked:DB_PASSWORD]E="),
        (
            "Basic YWRhOm1hZGUgInVwIi92YWx1ZUAx",
            "Basic YWRhOm[masked:DB_PASSWORD]",
        ),
        (
            "Basic cm9vdDptYWRlICJ1cCIvdmFsdWVAMQ==",
            "Basic cm9vdDp[masked:DB_PASSWORD]Q==",
        ),
        (
            &format!("tls.key:2:{}", "MIIEvQ1a".repeat(8)),
            "tls.key:2:[masked:secret]",
        ),
    ] {
        assert_eq!(known.mask(text), masked);
    }
}

#[test]
fn colours_do_not_hide_a_value() {
    let project = Project::new();
    let known = Known::gather(
        &project.files,
        &[],
        &project.fixture.situation.shell.home,
        [],
    );
    assert_eq!(
        known.mask("got \x1b[7mmade-up\x1b[27m-value-1"),
        "got [masked:API_KEY]"
    );
    assert_eq!(
        known.mask(&format!("\x1b[31mghp_{}", "a1".repeat(18))),
        "[masked:token]"
    );
    assert_eq!(known.mask("\x1b[31mred"), "\x1b[31mred");
}

#[test]
fn what_a_test_runner_leaves_of_a_value_is_masked() {
    let project = Project::new();
    project.write(
        ".env",
        "API_KEY=4be91c07d2a85f36e1b09c7d5a3f82e6\nTOKEN=made-up-api03-q8Zr4mVx71LpTn5K\n",
    );
    let known = Known::gather(
        &project.files,
        &[],
        &project.fixture.situation.shell.home,
        [],
    );
    for (text, masked) in [
        (
            "assert '4be91c07d2a8...09c7d5a3f82e6' == 'é'",
            "assert '[masked:API_KEY]...[masked:API_KEY]' == 'é'",
        ),
        (
            "expected 'TOKEN=made-up-api03-q8Zr4mV…' to",
            "expected 'TOKEN=[masked:TOKEN]…' to",
        ),
        (
            "Set it to made-up-api03-... at 4be91c",
            "Set it to made-up-api03-... at 4be91c",
        ),
    ] {
        assert_eq!(known.mask(text), masked);
    }
}

#[test]
fn a_value_stays_masked_while_its_file_is_in_the_stash() {
    let project = Project::new();
    project.write("config/secrets.yml", "password: stashed-value-6\n");
    project.git(&[
        "-c", "user.name=a", "-c", "user.email=a@example.com", "stash", "-u",
    ]);
    assert!(!project.path("config/secrets.yml").exists());
    let home = &project.fixture.situation.shell.home;
    let known = Known::gather(&project.files, &[], home, []);
    assert_eq!(
        known.mask("+password: stashed-value-6"),
        "+password: [masked:password]"
    );
}

#[test]
fn a_frameworks_local_settings_are_secret_where_they_spell_a_value_out() {
    let project = Project::new();
    let key = "4be1c0d97a3f48e2b65d10fa8c7e9321";
    for (file, text) in [
        ("instance/config.py", "SECRET_KEY = \"made-up-value-4\"\n"),
        (
            "shop/local_settings.py",
            "DB = {'main': {'USER': 'app', 'PASSWORD': 'made-up-value-5'}}\n",
        ),
        (
            "docker-compose.override.yml",
            "db:\n  POSTGRES_PASSWORD: made-up-value-6\n",
        ),
        (
            "shop/settings/local.py",
            "SECRET_KEY = os.environ[\"SECRET_KEY\"]\nDEBUG = True\n",
        ),
        (
            ".env",
            &format!("DSN=https://{key}@example.com/4\nGIT=ssh://git@example.com\n"),
        ),
    ] {
        project.write(file, text);
    }
    project.expect(
        "show-secret",
        "cat instance/config.py\ncat shop/local_settings.py",
    );
    project.expect("", "cat shop/settings/local.py");
    let suspects = project.files.suspects_below(&project.files.root, 1_000);
    let home = &project.fixture.situation.shell.home;
    let known = Known::gather(&project.files, &suspects, home, []);
    assert_eq!(
        known.mask(&format!(
            "made-up-value-4 made-up-value-5 made-up-value-6 {key} git@"
        )),
        "[masked:SECRET_KEY] [masked:PASSWORD] [masked:POSTGRES_PASSWORD] [masked:DSN] git@"
    );
    project.git(&["add", "-f", "docker-compose.override.yml"]);
    project.git(&[
        "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Share",
    ]);
    project.write(
        "docker-compose.override.yml",
        "POSTGRES_PASSWORD: postgres\n",
    );
    project.expect("", "cat docker-compose.override.yml");
}

#[test]
fn settings_with_a_plain_name_are_secret_only_where_git_ignores_them() {
    let project = Project::new();
    project.write(".gitignore", "config.ini\nconfig.py\n");
    project.write("config.ini", "api_key = made-up-value-4\n");
    project.write(
        "app/config.py",
        "DB = dict(user=\"app\", password=\"made-up-value-5\")\n",
    );
    project.write("config/database.yml", "password: made-up-value-6\n");
    project.expect("show-secret", "cat config.ini\ncat app/config.py");
    project.expect("", "cat config/database.yml\ngit add config/database.yml");
    let suspects = project.files.suspects_below(&project.files.root, 1_000);
    let home = &project.fixture.situation.shell.home;
    let known = Known::gather(&project.files, &suspects, home, []);
    assert_eq!(
        known.mask("made-up-value-4 made-up-value-5 made-up-value-6"),
        "[masked:api_key] [masked:password] made-up-value-6"
    );
}
