//! `checkrein install`, through `scripts/install`, in a scratch home, on a marketplace that comes built.

use std::ffi::OsStr;
use std::process::Command;

use checkrein_host_driver::isolated;
use checkrein_tests::{Ran, Sandbox, Step, assert_has, json, repository};

/// An unpacked release, whose programs run the binaries under test.
pub fn prepare_release(sandbox: &Sandbox) -> std::path::PathBuf {
    let marketplace = sandbox.unbuilt_marketplace();
    sandbox.sh(&format!(
        "mkdir -p ~/.local/bin; cd '{}'; cp -R '{}/scripts' .
         for plugin in plugins/*; do
             libexec=$plugin/libexec/$(sed -n s/^build=//p $plugin/scripts/launch); mkdir -p $libexec
             for name in checkrein $(ls $plugin/hooks | grep -v json); do
                 printf '#!/bin/sh\\nexec \"%s\" \"$@\"\\n' '{}'/$name > $libexec/$name; chmod +x $libexec/$name
             done
         done",
        marketplace.display(),
        repository().display(),
        checkrein_tests::binaries().display(),
    ));
    marketplace
}

/// The only programs besides the system's are those that a test puts in `~/.local/bin`.
pub fn as_user(sandbox: &Sandbox, program: impl AsRef<OsStr>) -> Command {
    let mut command = sandbox.command(program);
    command.env(
        "PATH",
        format!("{}/.local/bin:/usr/bin:/bin", sandbox.home.display()),
    );
    command.env("CLAUDE_CONFIG_DIR", sandbox.home.join(".claude"));
    command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    command
}

fn script(sandbox: &Sandbox) -> Command {
    as_user(sandbox, prepare_release(sandbox).join("scripts/install"))
}

fn install(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let mut command = script(sandbox);
    isolated(|| Ran::of(command.args(arguments), b""))
        .success()
        .stdout
}

pub fn put_claude_on_the_path(sandbox: &Sandbox) {
    let claude = std::env::var("CHECKREIN_CLAUDE").unwrap();
    sandbox.sh(&format!(
        "mkdir -p ~/.local/bin; ln -s '{claude}' ~/.local/bin/claude"
    ));
}

#[test]
fn the_marketplace_passes_the_hosts_strict_validation() {
    let sandbox = Sandbox::plain();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    for folder in checkrein_marketplace::PLUGINS
        .iter()
        .map(|plugin| format!("plugins/{}", plugin.name))
        .chain([".".into()])
    {
        let folder = sandbox.unbuilt_marketplace().join(folder);
        let validated = claude
            .subcommand(&["plugin", "validate", "--strict", folder.to_str().unwrap()])
            .unwrap();
        assert!(validated.succeeded(), "{}", validated.stdout);
    }
}

#[test]
fn with_no_host_it_shows_a_hook_firing_and_says_what_is_next() {
    let sandbox = Sandbox::plain();
    let said = install(&sandbox, &[]);
    assert_has!(said, "\n    Halted by the user");
    assert_has!(said, "\n    No tool runs until");
    assert_has!(said, "Found none");
    assert_eq!(install(&sandbox, &[]).lines().count(), said.lines().count());
    assert_has!(sandbox.sh("~/.local/bin/checkrein status"), "not halted");
    assert!(
        sandbox.journal().is_empty(),
        "the demonstration leaves no trace"
    );
    sandbox.sh("PATH=~/.local/bin:$PATH checkrein statusline --install");
    install(&sandbox, &["--uninstall"]);
    assert!(!sandbox.exists("../../.local/bin/checkrein"));
    assert!(!sandbox.exists("../../.local/share/checkrein"));
    assert!(
        !sandbox
            .read("../../.claude/settings.json")
            .contains("statusLine")
    );
}

#[test]
fn a_source_that_lacks_a_hook_changes_nothing() {
    let sandbox = Sandbox::plain();
    let mut install = script(&sandbox);
    sandbox.sh("rm ~/Application*/market*/plugins/code-review/libexec/*/test-gate");
    let ran = Ran::of(&mut install, b"");
    assert_eq!(ran.code, 1);
    assert_has!(ran.stderr, "/test-gate\nhint: run scripts/install");
    assert_eq!(sandbox.sh("find ~/.local -name marketplace -o -type l"), "");
}

#[test]
fn a_host_that_fails_is_named_and_the_others_get_the_plugins() {
    let sandbox = Sandbox::plain();
    sandbox.write(
        "../../.local/bin/claude",
        "#!/bin/sh\necho 'not today' >&2; exit 1\n",
    );
    sandbox.sh("chmod +x ~/.local/bin/claude; mkdir -p ~/.gemini/config");
    let ran = Ran::of(&mut script(&sandbox), b"");
    assert_eq!(ran.code, 1);
    assert_has!(ran.stderr, "Claude Code: `claude plugin marketplace add ");
    assert_has!(ran.stderr, "failed: not today");
    assert_has!(ran.stdout, "Antigravity: installed developer-safety");
}

#[test]
fn an_uninstall_keeps_what_was_stored_beside_the_binaries() {
    let sandbox = Sandbox::repository();
    let shared = sandbox.home.join("everything");
    let run = |mut command: Command, arguments: &[&str]| {
        command.envs([("XDG_DATA_HOME", &shared), ("XDG_STATE_HOME", &shared)]);
        Ran::of(command.args(arguments), b"").success().stdout
    };
    run(script(&sandbox), &[]);
    run(sandbox.binary("checkrein"), &["trust"]);
    run(script(&sandbox), &["--uninstall"]);
    assert!(!shared.join("checkrein/marketplace").exists());
    assert_has!(
        run(sandbox.binary("checkrein"), &["trust", "--list"]),
        "code/project"
    );
}

#[test]
fn another_program_of_the_same_name_is_left_alone() {
    let sandbox = Sandbox::plain();
    sandbox.write("../../.local/bin/checkrein", "theirs");
    install(&sandbox, &[]);
    install(&sandbox, &["--uninstall"]);
    assert_eq!(sandbox.read("../../.local/bin/checkrein"), "theirs");
}

#[test]
fn claude_code_is_halted_after_an_install_and_free_after_an_uninstall() {
    let sandbox = Sandbox::repository();
    let Some(claude) = sandbox.bare_claude() else {
        return;
    };
    put_claude_on_the_path(&sandbox);
    sandbox.write(".harness/STOP", "");
    let can_work = || {
        claude
            .session(&sandbox.project, [Step::bash("touch worked")])
            .run()
            .unwrap();
        sandbox.exists("worked")
    };
    install(&sandbox, &[]);
    install(&sandbox, &[]);
    fs_err::remove_dir_all(sandbox.unbuilt_marketplace()).unwrap();
    assert!(!can_work(), "what it was installed from need not stay");
    assert_eq!(
        Ran::of(
            script(&sandbox).arg("--uninstall").env("CLAUDECODE", "1"),
            b""
        )
        .code,
        1
    );
    let without_claude = Ran::of(
        script(&sandbox)
            .arg("--uninstall")
            .env("PATH", "/usr/bin:/bin"),
        b"",
    );
    assert_has!(without_claude.stderr, "put claude on the PATH");
    assert!(!can_work(), "neither of those removed anything");
    install(&sandbox, &["--uninstall"]);
    install(&sandbox, &["--uninstall"]);
    assert!(can_work());
}

#[test]
fn antigravity_gets_a_folder_that_stands_alone() {
    let sandbox = Sandbox::plain();
    sandbox.sh("mkdir -p ~/.gemini/config");
    install(&sandbox, &[]);
    install(&sandbox, &[]);
    assert_eq!(
        sandbox.sh("find ~/.gemini -type l -o -name .claude-plugin"),
        ""
    );
    fs_err::remove_dir_all(sandbox.unbuilt_marketplace()).unwrap();
    sandbox.write(".harness/STOP", "reason");
    let plugin = sandbox.home.join(".gemini/config/plugins/developer-safety");
    let call = json!({"toolCall": {"name": "run_command", "args": {"CommandLine": "ls"}}});
    assert_has!(
        sandbox
            .fire_in_antigravity_plugin(&plugin, "kill-switch", "PreToolUse", call)
            .reason(),
        "Reason: reason"
    );
    install(&sandbox, &["--uninstall"]);
    assert!(!plugin.exists());
}
