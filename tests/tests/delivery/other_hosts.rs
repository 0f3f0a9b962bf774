//! Each way of installing, on Codex and Copilot.

use checkrein_host_driver::isolated;
use checkrein_hosts::Dialect;
use checkrein_tests::{Driver, Ran, Sandbox, Step, assert_has, binaries};

use crate::install::prepare_release;
use crate::servers::{Server, publish_source};

const HOSTS: [Dialect; 2] = [Dialect::Codex, Dialect::Copilot];

/// Whether a hook's own binary handed over a note. The launcher alone cannot.
fn is_steered(sandbox: &Sandbox, host: &Driver) -> bool {
    sandbox.write(".harness/STEER.md", "A NOTE");
    let run = host.session(&sandbox.project, [Step::bash("true")]).run();
    run.unwrap().saw("A NOTE")
}

#[test]
fn the_script_installs_and_uninstalls_and_approves_nothing() {
    for dialect in HOSTS {
        let sandbox = Sandbox::repository();
        let Some(host) = sandbox.bare_host(dialect) else {
            return;
        };
        let script = prepare_release(&sandbox).join("scripts/install");
        let install = |arguments: &[&str]| {
            let mut command = sandbox.beside(&host, &script);
            isolated(|| Ran::of(command.args(arguments), b""))
                .success()
                .stdout
        };
        install(&[]);
        assert_has!(install(&[]), &format!("{}: installed", dialect.title()));
        if dialect == Dialect::Codex {
            assert!(!is_steered(&sandbox, &host));
            host.approve_hooks().unwrap();
        }
        assert!(is_steered(&sandbox, &host));
        install(&["--uninstall"]);
        install(&["--uninstall"]);
        assert!(!is_steered(&sandbox, &host));
    }
}

#[test]
fn from_a_git_url_the_launcher_finds_the_hosts_clone_and_builds_from_it() {
    for dialect in HOSTS {
        let sandbox = Sandbox::repository();
        let Some(host) = sandbox.bare_host(dialect) else {
            return;
        };
        // A real build takes minutes, and `from_source` makes one.
        let source = publish_source(&sandbox);
        let build = format!(
            "#!/bin/sh\nmkdir \"$2\"\nfor name in checkrein $(ls \"${{0%/*/*}}/plugins/developer-safety/hooks\"); do\n\
             printf '#!/bin/sh\\nexec \"%s\" \"$@\"\\n' '{}'/$name >\"$2/$name\"\ndone\nchmod +x \"$2\"/*\n",
            binaries().display()
        );
        sandbox.write(source.join("scripts/build"), build);
        sandbox.sh(&format!("git -C '{}' commit -qam quick", source.display()));
        isolated(|| {
            let git = Server::git(sandbox.home.join("git"));
            let url = format!("{}/checkrein.git", git.url);
            host.install(&url, &["developer-safety@checkrein"]).unwrap();
            host.approve_hooks().unwrap();
            for _ in ["the build", "the next session"] {
                assert!(
                    is_steered(&sandbox, &host),
                    "{}",
                    sandbox.sh("cat ~/.local/share/checkrein/*.log")
                );
            }
            let mut doctor = sandbox.beside(&host, binaries().join("checkrein"));
            let report = Ran::of(doctor.arg("doctor"), b"");
            assert_eq!(report.code, 0, "{}", report.stdout);
        });
    }
}
