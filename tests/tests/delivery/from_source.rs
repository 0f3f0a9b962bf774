//! The routes that compile, and the release that `scripts/dist` packs. They are one test, so that their builds do not compete.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use checkrein_host_driver::isolated;
use checkrein_tests::{Claude, Ran, Sandbox, Step, assert_has, json, repository, say_skipped};

use crate::npm;
use crate::servers::{Server, archive_name, publish_source};

/// What cargo needs to build offline in a scratch home. Dependencies stay built between runs.
fn toolchain() -> Vec<(&'static str, PathBuf)> {
    let home = |variable, default| {
        std::env::var_os(variable).map_or_else(
            || std::env::home_dir().unwrap().join(default),
            PathBuf::from,
        )
    };
    vec![
        ("CARGO_HOME", home("CARGO_HOME", ".cargo")),
        ("RUSTUP_HOME", home("RUSTUP_HOME", ".rustup")),
        ("CARGO_TARGET_DIR", repository().join("target/from-source")),
        ("CARGO_NET_OFFLINE", "true".into()),
    ]
}

#[test]
fn a_git_url_builds_on_first_use_and_its_release_works_without_rust() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    let mut fetch = Command::new(env!("CARGO"));
    Ran::of(
        fetch.args(["fetch", "--locked"]).current_dir(repository()),
        b"",
    )
    .success();
    publish_source(&sandbox);
    let claude = toolchain()
        .into_iter()
        .fold(claude, |claude, (name, value)| claude.env(name, value));
    let claude = claude.timeout(Duration::from_secs(1_500));
    isolated(|| {
        let git = Server::git(sandbox.home.join("git"));
        claude
            .install(
                &format!("{}/checkrein.git", git.url),
                &["developer-safety@checkrein"],
            )
            .unwrap();
    });
    assert_eq!(
        sandbox.sh("find ~/.claude -name libexec"),
        "",
        "nothing is prebuilt"
    );
    assert_halts_steers_and_saves(&sandbox, &claude);

    let clone = sandbox.home.join(".claude/plugins/marketplaces/checkrein");
    let packed = Ran::of(
        sandbox
            .command(clone.join("scripts/dist"))
            .envs(toolchain()),
        b"",
    )
    .success();
    if packed.stderr.contains("larger than they need be") {
        say_skipped("musl is not installed, so the size of a hook is not checked");
    } else {
        let size = sandbox.sh(&format!(
            "cat '{}'/plugins/*/libexec/*/kill-switch | wc -c",
            clone.display()
        ));
        assert!(size.trim().parse::<u32>().unwrap() <= 1_500_000, "{size}");
    }
    let command = clone.join("plugins/developer-safety/bin/checkrein");
    assert_has!(
        Ran::of(
            sandbox
                .command(command)
                .arg("--version")
                .env("HOME", "/nowhere"),
            b""
        )
        .stdout,
        "checkrein"
    );
    let dist = clone.join("target/dist");
    assert!(dist.join(archive_name()).metadata().unwrap().len() <= 25_000_000);
    assert_release_works(&dist);
    npm::assert_npx_is_the_whole_set_up(&dist);
}

fn assert_release_works(dist: &Path) {
    let sandbox = Sandbox::repository();
    let (dist, archive) = (dist.display(), archive_name());
    sandbox.sh(&format!(
        "cd '{dist}'; sha256sum -c {archive}.sha256 || shasum -a 256 -c {archive}.sha256
         mkdir ~/'any where'; tar -xJf {archive} -C ~/'any where' --strip-components 1"
    ));
    let release = sandbox.home.join("any where");
    let claude = sandbox.bare_claude().unwrap();
    let plugins = checkrein_marketplace::PLUGINS
        .iter()
        .filter(|plugin| !plugin.hooks.is_empty());
    let plugins: Vec<_> = plugins
        .map(|plugin| format!("{}@checkrein", plugin.name))
        .collect();
    claude
        .install(
            release.to_str().unwrap(),
            &plugins.iter().map(String::as_str).collect::<Vec<_>>(),
        )
        .unwrap();
    assert_halts_steers_and_saves(&sandbox, &claude);

    let plugin = release.join("plugins/developer-safety");
    let ran =
        sandbox.fire_in_antigravity_plugin(&plugin, "kill-switch", "PreInvocation", json!({}));
    assert_has!(ran.stdout, "from the binary");
    assert_has!(
        sandbox.sh("~/'any where'/plugins/developer-safety/bin/checkrein status"),
        "HALTED"
    );
    assert!(
        !sandbox.home.join(".local/share/checkrein").exists(),
        "nothing was fetched or built"
    );
}

fn assert_halts_steers_and_saves(sandbox: &Sandbox, claude: &Claude) {
    sandbox.checkrein(&["steer", "THE-NOTE"]).success();
    let run = claude
        .session(&sandbox.project, [Step::bash("echo work > work.txt")])
        .run()
        .unwrap();
    assert!(run.saw("THE-NOTE"), "{:?}", run.events);
    assert_eq!(
        sandbox.sh(&format!("git show {}:work.txt", sandbox.snapshots()[0])),
        "work"
    );

    // The launcher's own fallback does not read the reason, so seeing it proves the binary ran.
    sandbox.write(".harness/STOP", "from the binary");
    let session = claude.session(&sandbox.project, [Step::bash("touch halted")]);
    assert!(
        session
            .prompts(&["go", "why?"])
            .run()
            .unwrap()
            .saw("from the binary")
    );
    assert!(!sandbox.exists("halted"));
}
