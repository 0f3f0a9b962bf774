use checkrein_tests::{Ran, Sandbox, Value, assert_has, binaries};

use crate::{checked, script};

fn verify(sandbox: &Sandbox, checkrein: &std::path::Path) -> Option<Vec<Value>> {
    sandbox.bare_claude()?;
    let mut command = sandbox.command(checkrein);
    command.env("CLAUDE_CONFIG_DIR", sandbox.home.join(".claude"));
    command
        .args(["verify", "--json", "--claude"])
        .arg(std::env::var_os("CHECKREIN_CLAUDE")?);
    let proofs = checked(&Ran::of(&mut command, b""))["hooks"]
        .as_array()?
        .clone();
    let declared = checkrein_marketplace::hooks().map(|hook| hook.name);
    assert!(
        proofs
            .iter()
            .map(|proof| proof["hook"].as_str().unwrap())
            .eq(declared)
    );
    Some(proofs)
}

#[test]
fn every_hook_fires_and_takes_effect_and_the_users_own_state_is_untouched() {
    let sandbox = Sandbox::repository();
    sandbox.write("README.md", "uncommitted");
    let Some(proofs) = verify(&sandbox, &binaries().join("checkrein")) else {
        return;
    };
    let failed: Vec<_> = proofs
        .iter()
        .filter(|proof| proof["fired"] != true || proof["tookEffect"] != true)
        .collect();
    assert!(failed.is_empty(), "{failed:#?}");
    assert!(sandbox.journal().is_empty() && sandbox.snapshots().is_empty());
    assert_eq!(sandbox.sh("ls -A ~/.claude"), "");
}

#[test]
fn a_hook_that_does_nothing_fails() {
    let sandbox = Sandbox::plain();
    for hook in checkrein_marketplace::hooks() {
        script(&sandbox, &format!("inert/{}", hook.name), "cat > /dev/null");
    }
    sandbox.sh(&format!("cp '{}/checkrein' inert/", binaries().display()));
    let Some(proofs) = verify(&sandbox, &sandbox.path("inert/checkrein")) else {
        return;
    };
    for proof in proofs {
        assert!(
            proof["fired"] == true && proof["tookEffect"] == false,
            "{proof}"
        );
        assert_has!(proof["problem"].to_string(), "its effect did not show");
    }
}

#[test]
fn with_no_host_it_says_that_it_skipped() {
    let sandbox = Sandbox::plain();
    let ran = Ran::of(
        sandbox.binary("checkrein").env("PATH", "").arg("verify"),
        b"",
    );
    assert_has!(ran.success().stdout, "nothing was verified");
}
