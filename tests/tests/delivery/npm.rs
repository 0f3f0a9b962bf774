//! `npx checkrein install`, from the packed files, which a registry on loopback serves.

use std::path::Path;

use checkrein_host_driver::isolated;
use checkrein_runtime::VERSION;
use checkrein_tests::{Ran, Sandbox, Step, Value, assert_has, json};

use crate::install::{as_user, put_claude_on_the_path};
use crate::servers::Server;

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

/// `dist` has the files that `scripts/dist` wrote.
pub fn assert_npx_is_the_whole_set_up(dist: &Path) {
    let sandbox = Sandbox::repository();
    let claude = sandbox.bare_claude().unwrap();
    put_claude_on_the_path(&sandbox);
    run_with_npx(
        &sandbox,
        dist,
        &[&["install"], &["statusline", "--install"]],
    );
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

    run_with_npx(&sandbox, dist, &[&["uninstall"]]);
    session("touch worked");
    assert!(sandbox.exists("worked"));
    assert!(!sandbox.exists("../../.local/share/checkrein"));
    assert!(!sandbox.exists("../../.local/bin/checkrein"));
}
