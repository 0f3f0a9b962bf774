//! `npx checkrein install`, from the packed files, which a registry on loopback serves.

use std::path::{Path, PathBuf};

use checkrein_host_driver::isolated;
use checkrein_runtime::VERSION;
use checkrein_tests::{Ran, Sandbox, Step, Value, assert_has, binaries, json, repository};

use crate::install::{as_user, prepare_release, put_claude_on_the_path};
use crate::servers::Server;

/// Runs `scripts/dist` on the binaries under test, and returns the folder that it wrote.
fn pack(sandbox: &Sandbox) -> PathBuf {
    let source = prepare_release(sandbox);
    // The command finds the plugins by its own place, so it is there itself.
    let script = r#"cd "$1"; cp -R ./*.md LICENSE docs schemas "$2"
        mkdir -p "$2/crates/installer"; cp -R crates/installer/npm "$2/crates/installer"
        cd "$2"; echo '#!/bin/sh' > scripts/build
        strip -o checkrein "$3"
        for command in plugins/*/libexec/*/checkrein; do ln -f checkrein "$command"; done
        scripts/dist"#;
    let mut shell = sandbox.command("sh");
    shell
        .env("PATH", checkrein_tests::tools::path())
        .args(["-ec", script, "sh"]);
    Ran::of(
        shell.args([repository(), &source, &binaries().join("checkrein")]),
        b"",
    )
    .success();
    source.join("target/dist")
}

/// Lists each package in `dist` in the folder `registry`, as npm's own would at `url`.
fn publish(sandbox: &Sandbox, dist: &Path, registry: &Path, url: &str) {
    let packages = format!("{}/*.tgz", glob::Pattern::escape(dist.to_str().unwrap()));
    for file in glob::glob(&packages).unwrap().flatten() {
        let mut tar = sandbox.command("tar");
        let manifest = Ran::of(tar.arg("-xzOf").arg(&file).arg("package/package.json"), b"");
        let mut manifest: Value = manifest.success().json();
        let (name, packed) = (manifest["name"].clone(), file.file_name().unwrap());
        manifest["dist"] = json!({"tarball": format!("{url}/{}", packed.display())});
        let listing = json!({"name": name, "dist-tags": {"latest": VERSION}, "versions": {VERSION: manifest}});
        sandbox.write(
            registry.join(name.as_str().unwrap().replace('/', "%2f")),
            listing.to_string(),
        );
        sandbox.write(registry.join(packed), fs_err::read(&file).unwrap());
    }
}

/// Runs `npx checkrein` with each list of arguments, and then deletes all that npm has stored.
fn run_with_npx(sandbox: &Sandbox, dist: &Path, commands: &[&[&str]]) {
    put_claude_on_the_path(sandbox);
    for program in ["node", "npx"] {
        let link = sandbox.home.join(".local/bin").join(program);
        checkrein_base::os::link(&which::which(program).unwrap(), &link).unwrap();
    }
    let registry = sandbox.home.join("registry");
    isolated(|| {
        let server = Server::files(registry.clone(), false);
        publish(sandbox, dist, &registry, &server.url);
        for arguments in commands {
            let mut npx = as_user(sandbox, "npx");
            npx.env("npm_config_registry", &server.url);
            Ran::of(npx.args(["--yes", "checkrein"]).args(*arguments), b"").success();
        }
    });
    sandbox.sh("rm -r ~/.npm ~/registry ~/.local/bin/node ~/.local/bin/npx");
}

#[test]
fn npx_is_the_whole_set_up_and_its_cache_may_go() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    run_with_npx(
        &sandbox,
        &pack(&sandbox),
        &[&["install"], &["statusline", "--install"]],
    );
    fs_err::remove_dir_all(sandbox.unbuilt_marketplace()).unwrap();
    let typed = |line: &str| {
        let mut shell = as_user(&sandbox, "sh");
        isolated(|| Ran::of(shell.args(["-c", line]), b""))
            .success()
            .stdout
    };
    let session = |command: &str| {
        claude
            .session(&sandbox.project, [Step::bash(command)])
            .run()
            .unwrap()
    };

    typed("checkrein doctor && checkrein steer 'A NOTE'");
    assert!(session("echo theirs > README.md").saw("A NOTE"));
    assert_eq!(typed("cat README.md"), "theirs\n");
    assert_eq!(
        typed("checkrein undo >/dev/null && cat README.md"),
        "readme\n"
    );
    typed("checkrein stop && checkrein install");
    session("touch worked");
    assert!(!sandbox.exists("worked"));
    let settings: Value =
        serde_json::from_str(&sandbox.read("../../.claude/settings.json")).unwrap();
    assert_has!(
        typed(settings["statusLine"]["command"].as_str().unwrap()),
        "HALTED"
    );

    typed("checkrein uninstall");
    session("touch worked");
    assert!(sandbox.exists("worked") && !sandbox.exists("../../.local/share/checkrein"));
}
