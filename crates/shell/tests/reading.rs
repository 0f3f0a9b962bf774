#![cfg(unix)]

use std::process::{Command, Stdio};

use assert_fs::TempDir;
use assert_fs::prelude::*;
use checkrein_shell::{Cause, Context, MAX_COMMAND_BYTES, Place, Reading, hole, read};

fn reading(command: &str) -> Reading {
    read(command, &Context::new("/no/such/project", "/home/ada"))
}

/// The invocations of `probe`, each as its arguments joined by `|`.
fn probes(reading: &Reading) -> Vec<String> {
    let probes = reading
        .invocations
        .iter()
        .filter(|call| call.program() == "probe");
    probes
        .map(|call| hole::show(&call.arguments().join("|")))
        .collect()
}

#[track_caller]
fn check(cases: &[(&str, &[&str])]) {
    for (command, expected) in cases {
        let reading = reading(command);
        assert_eq!(reading.gaps, [], "{command}");
        assert_eq!(probes(&reading), *expected, "{command}");
    }
}

#[test]
fn words_expand_as_in_bash() {
    check(&[
        (
            r#"\probe a\ b "c\"d\$" 'e f' $'\x67' "" h\*"#,
            &[r#"a b|c"d$|e f|g||h*"#],
        ),
        (
            "x='a b'; probe $x \"$x\" ${x% *} ${y:-z} ${x/a/c}",
            &["a|b|a b|a|z|c|b"],
        ),
        (
            "probe ~ ~/a '~' of=~/b $HOME",
            &["/home/ada|/home/ada/a|~|of=/home/ada/b|/home/ada"],
        ),
        (
            "probe {a,b{c,d}}/{1..2} {} '{x,y}'",
            &["a/1|a/2|bc/1|bc/2|bd/1|bd/2|{}|{x,y}"],
        ),
        (
            "a=(x 'y z'); a+=(w); probe \"${a[@]}\" ${a[0]}",
            &["x|y z|w|x"],
        ),
        (
            "probe $MISSING /tmp/$$ $(date)",
            &["<unknown>|/tmp/<unknown>|<unknown>"],
        ),
        ("probe${IFS}a", &["a"]),
        (
            "probe \"$(mktemp -d)\" $(dirname /a/b) `basename /a/b.c .c`",
            &["/tmp/tmp.XXXXXXXXXX|/a|b"],
        ),
        ("x=a; if test -f y; then x=b; fi; probe $x", &["a", "b"]),
    ]);
}

#[test]
fn commands_are_found_wherever_the_shell_runs_them() {
    let forms = [
        "echo $(probe a)",
        "echo \"`probe a`\"",
        "echo `echo \\`probe a\\``",
        "cat <(probe a)",
        "x=$(probe a)",
        "echo ${x:-$(probe a)}",
        "echo $(( $(probe a) + 1 ))",
        "(( $(probe a) ))",
        "[[ -n $(probe a) ]]",
        "echo ${x[$(probe a)]}",
        "cat <<E\n$(probe a)\nE",
        "cat <<-E\n\t`probe a`\n\tE",
        "echo > $(probe a)",
        "case $(probe a) in *) ;; esac",
        "for ((i = $(probe a); ; )); do :; done",
        "export x=$(probe a)",
        "echo $(($(($(($(($(($(( $(probe a) ))))))))))))",
        "f() { probe $1; }; f a",
        "trap 'probe a' EXIT",
        "for x in a; do probe $x; done",
        "echo a | while read x; do probe $x; done",
        "time probe a",
        "coproc probe a",
        "eval 'probe a'",
        "sh -ec 'probe $1' sh a",
        "echo probe a | bash",
        "bash <<< 'probe a'",
        "source <(echo probe a)",
        "echo cHJvYmUgYQ== | base64 -d | sh",
        "echo 'a eborp' | rev | sh",
        "printf '\\x70robe %s' a | sh",
        "echo 'probe a' > s.sh; sh s.sh",
        "alias p=probe; p a",
        "echo a | xargs probe",
        "echo a | xargs -I% sh -c 'probe %'",
        "sudo -u root env A=1 nice -n 5 timeout -s KILL 5 probe a",
        "su - root -c 'probe a'",
        "flock f -c 'probe a'",
        "npx -y probe@latest a",
        "uv run --with x probe a",
        "pnpm probe a",
        "watch -n 1 probe a",
        "parallel probe ::: a",
        "ssh -p 22 host probe a",
        "docker compose -f x exec -T db probe a",
        "kubectl exec -n x pod -- probe a",
    ];
    for form in forms {
        check(&[(form, &["a"])]);
    }
}

#[test]
fn text_is_not_a_command() {
    let forms = [
        "echo 'probe a' \"probe; probe\"",
        "# probe a",
        "cat <<'E'\n$(probe a)\nE",
        "echo \"\\$(probe a) \\`probe\\`\"",
        "git commit -m \"$(cat <<'E'\n1) probe a's\nE\n)\"",
        "command -v probe",
        "bash -n -c 'probe a'",
        "f() { probe a; }",
    ];
    for form in forms {
        check(&[(form, &[])]);
    }
}

#[test]
fn success_of_the_line_implies_success_only_when_nothing_hides_it() {
    let implied = [
        "probe",
        "cd x && probe",
        "probe && echo ok",
        "echo; probe",
        "probe 2>&1",
        "echo | probe",
        "(probe)",
        "A=1 timeout 5 probe",
        "bash -c 'probe'",
        "set -o pipefail; probe | tail",
        "set -e; probe; echo",
        "probe || exit 1",
        "a || b && probe",
        "f() { probe; }; f",
        "bash -eo pipefail -c 'probe | tail; echo'",
        "uv run probe",
    ];
    let hidden = [
        "probe | tail",
        "probe || true",
        "probe &",
        "probe; echo",
        "! probe",
        "true || probe",
        "echo $(probe)",
        "if probe; then :; fi",
        "probe && a || b",
        "exit 0; probe",
        "bash -c 'probe; echo'",
        "set -e; probe && a; echo",
        "trap 'exit 0' EXIT; probe",
        "for x in a; do probe; done",
        "setsid probe",
        "(set -e; probe; echo) || true",
        "set -e; set +e; probe; echo",
        "probe || exit 0",
        "test -f x && exit 0; probe",
        "exec true; probe",
    ];
    for (commands, expected) in [(&implied[..], true), (&hidden[..], false)] {
        for command in commands {
            let reading = reading(command);
            let probe = reading
                .invocations
                .iter()
                .find(|call| call.program() == "probe")
                .expect(command);
            assert_eq!(probe.implied_by_success, expected, "{command}");
        }
    }
}

#[test]
fn an_invocation_knows_its_surroundings() {
    let reading = reading("export A=1; (cd /x); cd sub && echo hi | B=2 sudo probe > out");
    let [.., sudo, probe] = &reading.invocations[..] else {
        panic!("{reading:?}")
    };
    assert_eq!(
        probe.directory.as_deref(),
        Some("/no/such/project/sub".as_ref())
    );
    assert_eq!(
        (probe.variable("A"), probe.variable("B")),
        (Some("1"), Some("2"))
    );
    assert_eq!(probe.input.as_ref().unwrap().text(), "hi\n");
    assert_eq!(
        (&probe.via[..], &probe.place),
        (&["sudo".to_owned()][..], &Place::Here)
    );
    assert_eq!(sudo.to_string(), "sudo probe > out");
}

#[test]
fn a_failing_cd_counts_unless_the_line_stops_at_it() {
    let stays = |command| {
        reading(command)
            .invocations
            .last()
            .unwrap()
            .directory_if_cd_fails
            .is_some()
    };
    assert!(stays("cd missing; probe"));
    assert!(stays("cd missing && ls\nprobe"));
    for command in [
        "cd missing && probe", "cd missing || exit 1; probe", "set -e; cd missing; probe",
        "mkdir new; cd new; probe",
    ] {
        assert!(!stays(command), "{command}");
    }
}

#[test]
fn patterns_searches_and_scripts_use_the_real_files() {
    let project = TempDir::new().unwrap();
    for file in ["a.py", "b.txt", ".hidden", "sub/c.py", "skip/d.py"] {
        project.child(file).write_str("text").unwrap();
    }
    project
        .child("run.sh")
        .write_str("#!/bin/sh\ncase $1 in x) probe x;; *) probe other;; esac\n")
        .unwrap();
    project
        .child("package.json")
        .write_str(r#"{"scripts": {"clean": "probe dist", "stop": "probe dist"}}"#)
        .unwrap();
    for (command, expected) in [
        (
            "probe *.py */*.py '*.py' *.none",
            "a.py|skip/d.py|sub/c.py|*.py|*.none",
        ),
        (
            "find . -name skip -prune -o -name '*.py' -exec probe {} +",
            "./a.py|./sub/c.py",
        ),
        ("find sub -type f -print0 | xargs -0 probe", "sub/c.py"),
        (
            "find /elsewhere -name '*.log' -exec probe {} \\;",
            "/elsewhere/**/<unknown>.log",
        ),
        ("ls | grep txt | xargs probe", "b.txt"),
        ("./run.sh x", "x"),
        ("npm run clean", "dist"),
        ("npm stop", "dist"),
    ] {
        assert_eq!(
            probes(&read(command, &Context::new(project.path(), "/home/ada"))),
            [expected],
            "{command}"
        );
    }
}

#[test]
fn what_cannot_be_read_is_a_gap() {
    let cause = |command: &str| reading(command).gaps.first().map(|gap| gap.cause.clone());
    assert!(matches!(cause("echo 'open"), Some(Cause::Syntax(_))));
    assert_eq!(
        cause(&"x".repeat(MAX_COMMAND_BYTES + 1)),
        Some(Cause::TooLong)
    );
    assert_eq!(
        cause(&format!(
            "echo {}$(probe){}",
            "${x:-".repeat(9),
            "}".repeat(9)
        )),
        Some(Cause::TooDeep)
    );
    assert_eq!(
        cause(&format!("{}probe", "eval ".repeat(100))),
        Some(Cause::TooDeep)
    );
    assert_eq!(
        cause(&format!("x=aaaaaaaa; {}", "x=$x$x; ".repeat(60))),
        Some(Cause::TooMuchWork)
    );
    for (unit, expected) in [
        ("time ", Cause::TooDeep),
        ("{", Cause::TooDeep),
        ("$(a) ", Cause::TooMuchWork),
        ("a ", Cause::TooMuchWork),
    ] {
        assert_eq!(cause(&unit.repeat(60_000)), Some(expected), "{unit}");
    }
    assert_eq!(cause(":(){ :|:& };:"), Some(Cause::ForkBomb));
    assert_eq!(
        cause(&format!(
            "cat > f <<E\n{}E",
            "a line of $text\n".repeat(70_000)
        )),
        None
    );
    assert_eq!(
        cause("for i in {1..100000}; do for j in $(seq 9); do echo $i; done; done"),
        None
    );
}

#[test]
fn bash_agrees_on_what_is_valid() {
    let samples = [
        "a | b && c || d &",
        "if a; then b; elif c; then d; else e; fi",
        "case a in b|c) d;; *) ;; esac",
        "a <<E; b\nc\nE",
        "a=(b c) d",
        "f() ( a )",
        "while a; do b; done < c",
        "echo $((1 + (2)))",
        "a &>> b 2>&1",
        "[[ a =~ ^(b|c)$ ]]",
        "echo \"a",
        "if a; then b",
        "a |",
        "(a",
        "a )",
        "for a in b; do c",
        "echo $(a",
        "a && && b",
        "case a in",
        "echo $(a; if)",
        "cat <(a |)",
    ];
    for sample in samples {
        let status = Command::new("bash")
            .args(["-n", "-c", sample])
            .stderr(Stdio::null())
            .status()
            .unwrap();
        assert_eq!(
            reading(sample).gaps.is_empty(),
            status.success(),
            "{sample}"
        );
    }
}

#[test]
fn each_program_knows_where_its_input_and_output_lead() {
    use checkrein_shell::Channel::{Captured, File, Inherited, Pipe};
    let line = "{ a < in | b; } > out; c $(d)";
    let calls = checkrein_shell::read(line, &checkrein_shell::Context::new("/", "/")).invocations;
    let channels = |name: &str| {
        let call = calls.iter().find(|call| call.program() == name).unwrap();
        (call.input_from.clone(), call.output.clone())
    };
    let (input, pipe) = channels("a");
    assert!(input == File("in".into()) && matches!(pipe, Pipe(_)));
    assert_eq!(channels("b"), (pipe, File("out".into())));
    assert_eq!(channels("c"), (Inherited, Inherited));
    assert_eq!(channels("d"), (Inherited, Captured));
}
