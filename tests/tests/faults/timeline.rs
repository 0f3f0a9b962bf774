//! The timeline under random work, kills, parallel sessions and a full disk.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use checkrein_tests::{Ran, Sandbox, Value, assert_has, binaries, json, skip};

use crate::random_trees::{edit, entries};

/// Each may fail, as an agent's commands do.
const GIT_COMMANDS: &[&str] = &[
    "git add work",
    "git add work && git commit -qm work$N",
    "git commit -qa --amend -m amended$N",
    "git switch -qc branch$N",
    "git switch -q main",
    "git checkout -q --detach",
    "git branch -D $(git branch --format='%(refname:short)' | grep branch | head -1)",
    "git merge -q $(git branch --format='%(refname:short)' | head -1)",
    "git rebase -q main",
    "git reset -q --hard HEAD~1",
    "git reset -q",
    "git stash -qu -- work",
    "git stash pop -q",
    "git tag tag$N",
    "git reflog expire --expire=now --all && git gc -q --prune=now",
    "rm -rf .git && git init -q && echo /mine > .git/info/exclude && git commit -q --allow-empty -m anew",
    "chmod 750 work",
];

#[test]
fn undoing_to_a_random_step_gives_the_exact_bytes_modes_and_refs() {
    let mut rng = crate::rng();
    for round in crate::rounds(12) {
        let sandbox = Sandbox::repository();
        sandbox
            .sh("mkdir work mine; echo /mine > .git/info/exclude; git config core.autocrlf true");
        let (work, mine) = (sandbox.path("work"), sandbox.path("mine"));
        // Outside edits keep to their own folder, so that what an undo must give is known exactly.
        let state = || {
            let all = sandbox.state();
            let agents = all
                .lines()
                .filter(|line| !line.contains("./mine") && !line.starts_with("\"g"));
            (entries(&work), Vec::from_iter(agents).join("\n"))
        };
        edit(&work, &mut rng, true);
        let (agent, mut log, mut before) = (sandbox.agent("one"), Vec::new(), Vec::new());
        agent.prompt("go");
        for number in 0..rng.usize(5..15) {
            if rng.u8(0..4) == 0 {
                edit(&mine, &mut rng, true);
            }
            if rng.u8(0..5) == 0 {
                agent.stop();
                agent.prompt("more");
            }
            before.push(state());
            let call = agent.announce(&format!("./step {number}"));
            if rng.bool() {
                fs_err::create_dir_all(&work).unwrap();
                edit(&work, &mut rng, true);
                log.push("edit");
            } else {
                let command = *rng.choice(GIT_COMMANDS).unwrap();
                sandbox.sh(&format!("N={number}; {command} || true"));
                log.push(command);
            }
            agent.fire("PostToolUse.Bash", call);
        }
        agent.stop();
        edit(&mine, &mut rng, true);
        let (at_end, persons) = (state(), entries(&mine));

        let steps = sandbox.timeline();
        let Some(step) = rng.choice(Vec::from_iter(
            steps.iter().filter(|step| step["by"] == "agent"),
        )) else {
            continue;
        };
        let call: usize = step["call"].as_str().unwrap()["./step ".len()..]
            .parse()
            .unwrap();
        let said = sandbox.checkrein(&["undo", "--to", &step["step"].to_string()]);
        let story = format!("round {round}, to before call {call} of {log:#?}: {said:#?}");
        assert_eq!(said.code, 0, "{story}");
        assert_eq!(state(), before[call], "{story}");
        assert_eq!(entries(&mine), persons, "{story}");
        sandbox.sh("git fsck --no-dangling");
        sandbox.checkrein(&["redo"]).success();
        assert_eq!(state(), at_end, "redoing {story}");
    }
}

/// Kills `command` and all that it started after `delay`. Returns its lifetime if it finished first.
pub fn run_and_kill(
    mut command: Command,
    input: &[u8],
    delay: Option<Duration>,
) -> Option<Duration> {
    command.process_group(0).stdin(Stdio::piped());
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let started = Instant::now();
    child.stdin.take().unwrap().write_all(input).unwrap();
    if let Some(delay) = delay {
        while started.elapsed() < delay && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(50));
        }
        if child.try_wait().unwrap().is_none() {
            // SAFETY: the group is the child's own, and the child has not been reaped.
            unsafe { libc::killpg(child.id() as i32, libc::SIGKILL) };
        }
    }
    let signal = std::os::unix::process::ExitStatusExt::signal(&child.wait().unwrap());
    assert!(
        matches!(signal, None | Some(libc::SIGKILL)),
        "{command:?} crashed"
    );
    signal.is_none().then(|| started.elapsed())
}

#[test]
fn looks_that_are_killed_lose_no_version() {
    let (sandbox, mut rng) = (Sandbox::repository(), crate::rng());
    let agent = sandbox.agent("session");
    agent.prompt("go");
    let (before, mut lifetime) = (sandbox.state(), None::<Duration>);
    for number in crate::rounds(100) {
        let call = agent.announce("make");
        sandbox.write(
            format!("made/{}", number % 7),
            rng.u64(..).to_string().repeat(rng.usize(1..40_000)),
        );
        let payload = sandbox.payload("PostToolUse.Bash", call).to_string();
        let hook = sandbox.hook_command("timeline", "PostToolUse");
        let delay = lifetime.map(|lifetime| lifetime.mul_f64(1.2 * rng.f64()));
        lifetime = run_and_kill(hook, payload.as_bytes(), delay).or(lifetime);
    }
    agent.stop();
    let after = sandbox.state();
    sandbox.checkrein(&["undo"]).success();
    assert_eq!(sandbox.state(), before);
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(sandbox.state(), after);
}

#[test]
fn an_undo_that_is_killed_halfway_is_finished_by_the_next() {
    let (sandbox, mut rng) = (Sandbox::repository(), crate::rng());
    sandbox.sh("mkdir kept gone; for n in $(seq 60); do echo $n | tee kept/$n > gone/$n; done; echo a > swapped; git stash -qu; git stash apply -q");
    let before = sandbox.state();
    let work = "for n in $(seq 60); do echo agent > kept/$n; done; rm -r gone swapped; mkdir swapped; touch swapped/x
        git stash clear; git switch -qc agent; git add -A; git commit -qm work";
    sandbox.agent("one").turn(&[work]);
    let (after, mut lifetime, mut resumed) = (sandbox.state(), None::<Duration>, 0);
    let mut rounds = crate::rounds(15);
    while rounds.next().is_some() || resumed == 0 {
        let mut undo = sandbox.binary("checkrein");
        undo.arg("undo");
        let delay = lifetime.map(|lifetime| lifetime.mul_f64(rng.f64()));
        lifetime = run_and_kill(undo, b"", delay).or(lifetime);
        // A git that it started goes on to its end.
        checkrein_tests::eventually("git ends", || {
            sandbox
                .sh("find .git -name '*.lock' || echo busy")
                .is_empty()
        });
        std::thread::sleep(Duration::from_millis(100));
        let second = sandbox.checkrein(&["undo"]);
        assert!(
            second.code == 0 || second.stderr.contains("nothing to undo"),
            "{second:?}"
        );
        resumed += usize::from(second.stdout.contains("cut short"));
        assert_eq!(sandbox.state(), before, "{second:?}");
        sandbox.checkrein(&["redo"]).success();
        assert_eq!(sandbox.state(), after, "redoing {second:?}");
    }
}

#[test]
fn sessions_at_work_together_each_get_their_own_steps() {
    const SESSIONS: usize = 6;
    let sandbox = Sandbox::repository();
    let rounds = crate::rounds(8);
    std::thread::scope(|scope| {
        for session in 0..SESSIONS {
            let (sandbox, rounds) = (&sandbox, rounds.clone());
            scope.spawn(move || {
                let agent = sandbox.agent(&format!("session-{session}"));
                agent.prompt("go");
                for round in rounds {
                    agent.write(&format!("written-{session}-{round}"), "x");
                    agent.run(&format!("echo {round} >> appended-{session}"));
                }
                agent.stop();
            });
        }
    });
    for step in sandbox.timeline() {
        let number = &step["session"].as_str().unwrap()["session".len()..];
        let is_own = |file: &Value| {
            file.as_str()
                .unwrap()
                .split_once('-')
                .is_some_and(|(_, rest)| rest.starts_with(&number[1..]))
        };
        assert!(
            step["files"].as_array().unwrap().iter().all(is_own),
            "{step}"
        );
    }
    for session in 0..SESSIONS {
        assert_eq!(
            sandbox.sh(&format!("ls *ed-{session} written-{session}-* | wc -l")),
            (rounds.end + 1).to_string()
        );
        sandbox
            .checkrein(&["undo", "--session", &format!("session-{session}")])
            .success();
    }
    assert_eq!(sandbox.sh("git status -s"), "");
}

fn on_a_small_disk(sandbox: &Sandbox, folder: &str, script: &str) -> Option<String> {
    on_a_disk(4, sandbox, folder, script)
}

/// Runs `script` with a disk of `megabytes` at `folder`, and with `fire EVENT` to call the hook.
fn on_a_disk(megabytes: u32, sandbox: &Sandbox, folder: &str, script: &str) -> Option<String> {
    if Ran::of(sandbox.command("unshare").args(["-rm", "true"]), b"").code != 0 {
        skip("a mount namespace cannot be made");
        return None;
    }
    for event in [
        "UserPromptSubmit", "PreToolUse.Bash", "PostToolUse.Bash", "Stop",
    ] {
        let payload = sandbox.payload(
            event,
            json!({"prompt_id": "PROMPT", "tool_input": {"command": "make"}}),
        );
        sandbox.write(sandbox.home.join(event), payload.to_string());
    }
    let script = format!(
        r#"mkdir -p {folder}; mount -t tmpfs -o size={megabytes}m small {folder}; cd "$PWD"; PATH='{}':$PATH
        fire() {{ sed "s/PROMPT/$prompt/" ~/$1 | timeline claude-code ${{1%.*}}; }}
        fill() {{ cat /dev/zero > {folder}/.DS_Store 2>/dev/null || true; }}
        {script}"#,
        binaries().display()
    );
    let ran = Ran::of(
        sandbox
            .command("unshare")
            .args(["-rm", "sh", "-ec", &script]),
        b"",
    );
    Some(ran.success().stdout)
}

#[test]
fn an_undo_that_meets_a_full_disk_changes_nothing() {
    let script = "seq 100000 > big; echo mine > a; fire UserPromptSubmit; fire PreToolUse.Bash
        rm big; echo agent > a; fire PostToolUse.Bash; fire Stop
        fill; checkrein undo 2>&1 || echo failed; ls -A | xargs; cat a
        rm .DS_Store; checkrein undo > /dev/null; ls -A | xargs; cat a";
    let Some(said) = on_a_small_disk(&Sandbox::plain(), "\"$PWD\"", script) else {
        return;
    };
    assert_has!(said, "error: nothing was changed: cannot write");
    assert_has!(said, "failed\n.DS_Store a\nagent\na big\nmine\n");
}

#[test]
fn a_full_store_is_reported_and_the_turn_before_is_not_taken_back_with_the_next() {
    let script = "prompt=1; fire UserPromptSubmit; fire PreToolUse.Bash; touch first; fire PostToolUse.Bash; fire Stop
        prompt=2; fill; fire UserPromptSubmit; rm ~/.local/state/.DS_Store
        fire PreToolUse.Bash; touch second; fire PostToolUse.Bash; fire Stop
        checkrein undo > /dev/null; echo; ls | xargs";
    let Some(said) = on_a_small_disk(&Sandbox::repository(), "~/.local/state", script) else {
        return;
    };
    assert_has!(said, "what the agent changes now cannot be undone");
    assert_has!(said, "\nREADME.md first src\n");
}

#[test]
fn a_repository_comes_back_from_a_store_on_another_file_system() {
    let script = "fire UserPromptSubmit; fire PreToolUse.Bash; rm -rf .git src; fire PostToolUse.Bash; fire Stop
        checkrein undo > /dev/null; git fsck; git status -s; git log --format=%s";
    if let Some(said) = on_a_small_disk(&Sandbox::repository(), "~/.local/state", script) {
        assert_eq!(said, "first\n");
    }
}

#[test]
fn a_small_file_comes_back_from_a_disk_that_is_nearly_full() {
    let script = "head -c 192M /dev/zero > ~/.local/state/other; echo mine > a
        fire UserPromptSubmit; fire PreToolUse.Bash; rm a; fire PostToolUse.Bash; fire Stop
        checkrein undo > /dev/null; cat a";
    if let Some(said) = on_a_disk(200, &Sandbox::plain(), "~/.local/state", script) {
        assert_eq!(said, "mine\n");
    }
}
