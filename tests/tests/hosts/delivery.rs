//! `doctor` on Codex and Copilot.

use checkrein_host_driver::isolated;
use checkrein_hosts::Dialect;
use checkrein_tests::{Driver, Ran, Sandbox, Step, Value, assert_has, binaries};

crate::on_hosts!(codex: Codex, copilot: Copilot => [
    a_full_install_is_well_until_its_hooks_are_switched_off,
    with_no_binaries_the_agent_can_work_and_a_halt_holds,
]);

mod cannot_start {
    use super::a_launcher_that_cannot_start_is_never_silent;

    crate::on_hosts!(claude_code: ClaudeCode, codex: Codex, copilot: Copilot => [
        a_launcher_that_cannot_start_is_never_silent,
    ]);
}

fn checkrein(sandbox: &Sandbox, host: &Driver, arguments: &[&str]) -> Ran {
    let mut command = sandbox.beside(host, binaries().join("checkrein"));
    isolated(|| Ran::of(command.args(arguments), b""))
}

fn findings(sandbox: &Sandbox, host: &Driver) -> Vec<Value> {
    let report = checkrein(sandbox, host, &["doctor", "--json"]).json();
    report["findings"].as_array().unwrap().clone()
}

fn a_full_install_is_well_until_its_hooks_are_switched_off(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let plugins: Vec<_> = checkrein_marketplace::PLUGINS
        .iter()
        .map(|plugin| plugin.name)
        .collect();
    let Some(host) = sandbox.host(dialect, &plugins) else {
        return;
    };
    assert_eq!(findings(&sandbox, &host), [""; 0]);
    let run = host
        .session(&sandbox.project, [Step::bash("touch ran")])
        .run()
        .unwrap();
    assert!(sandbox.exists("ran"));
    let said = (run.stdout + &run.stderr).to_lowercase();
    assert!(
        !said.contains("failed") && !said.contains("timeout"),
        "{said}"
    );

    sandbox.sh(match dialect {
        Dialect::Codex => {
            r"perl -pi -e 's/^\[features\]/[features]\nhooks = false/' ~/.codex/config.toml"
        }
        _ => "perl -pi -e 's/true/false/' ~/.copilot/settings.json",
    });
    assert_has!(
        findings(&sandbox, &host)[0]["code"].to_string(),
        "_DISABLED"
    );
    let status = checkrein(&sandbox, &host, &["status"]).stdout;
    assert!(!status.contains("  on\n"), "{status}");
    sandbox.write(".harness/STOP", "");
    host.session(&sandbox.project, [Step::bash("touch unhalted")])
        .run()
        .unwrap();
    assert!(sandbox.exists("unhalted"), "the finding is true");
}

fn with_no_binaries_the_agent_can_work_and_a_halt_holds(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.bare_host(dialect) else {
        return;
    };
    let source = sandbox.unbuilt_marketplace();
    host.install(source.to_str().unwrap(), &["developer-safety@checkrein"])
        .unwrap();
    host.approve_hooks().unwrap();
    let script = |file: &str| [Step::bash(&format!("touch {file}"))];
    let run = host.session(&sandbox.project, script("ran")).run().unwrap();
    // `codex exec` prints no hook's message.
    assert!(
        dialect == Dialect::Codex || run.stdout.contains("hooks are OFF"),
        "{}",
        run.stdout
    );
    sandbox.write(".harness/STOP", "");
    let run = host
        .session(&sandbox.project, script("halted"))
        .run()
        .unwrap();
    assert!(sandbox.exists("ran") && !sandbox.exists("halted") && run.saw("Halted by the user"));
}

fn a_launcher_that_cannot_start_is_never_silent(dialect: Dialect) {
    let sandbox = Sandbox::repository();
    let Some(host) = sandbox.host(dialect, &["developer-safety"]) else {
        return;
    };
    sandbox.sh("find ~ -path '*/scripts/launch' -exec chmod -x {} +");
    host.approve_hooks().unwrap();
    let run = host
        .session(&sandbox.project, [Step::bash("touch ran")])
        .run()
        .unwrap();
    let said = format!("{:?} {} {}", run.events, run.stdout, run.stderr);
    let (complaint, is_refused) = match dialect {
        Dialect::Codex => ("hook: PreToolUse Failed", false),
        Dialect::Copilot => ("hook errored", true),
        _ => ("Permission denied", false),
    };
    assert_has!(said, complaint);
    assert_eq!(sandbox.exists("ran"), !is_refused);
    let status = checkrein(&sandbox, &host, &["status"]).stdout;
    assert!(
        status.contains("broken") && !status.contains("  on\n"),
        "{status}"
    );
    assert_has!(
        checkrein(&sandbox, &host, &["away"]).stdout,
        "its files are missing"
    );
    assert_has!(
        findings(&sandbox, &host)[0].to_string(),
        "lacks scripts/launch"
    );
}

#[test]
fn hooks_that_codex_does_not_trust_are_reported_and_never_approved() {
    let sandbox = Sandbox::repository();
    let Some(codex) = sandbox.host(Dialect::Codex, &["developer-safety"]) else {
        return;
    };
    sandbox.write(".harness/STOP", "");
    sandbox.sh(
        "for copy in ~/.codex/plugins/cache/checkrein/*/*; do echo new > $copy/README.md; done",
    );
    let settings = sandbox.read("../../.codex/config.toml");
    checkrein(&sandbox, &codex, &["doctor", "--fix"]);
    assert_eq!(sandbox.read("../../.codex/config.toml"), settings);
    let found = findings(&sandbox, &codex);
    assert_eq!(
        (found.len(), &found[0]["code"]),
        (1, &"HOOKS_UNTRUSTED".into())
    );
    assert_has!(
        checkrein(&sandbox, &codex, &["status"]).stdout,
        "off: start `codex` and approve"
    );
    codex
        .session(&sandbox.project, [Step::bash("touch ran")])
        .run()
        .unwrap();
    assert!(sandbox.exists("ran"), "the finding is true");
    codex.approve_hooks().unwrap();
    assert_eq!(findings(&sandbox, &codex), [""; 0]);
}
