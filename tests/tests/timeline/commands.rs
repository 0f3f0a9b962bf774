//! What the commands show, and which steps they pick.

use checkrein_tests::{Sandbox, assert_has, json};

use crate::{refused, undo};

/// Steps 1 and 2 are the first turn's, 3 is the person's and 4 the second turn's.
fn two_turns() -> Sandbox {
    let sandbox = Sandbox::repository();
    let agent = sandbox.agent("75e67b37-3e9d");
    agent.prompt("Add the notes\nand more");
    agent
        .write("docs/notes.md", "notes\n")
        .run("echo two > src/main.txt; rm README.md")
        .stop();
    sandbox.write("mine.txt", "mine\n");
    agent.turn(&["echo three > src/main.txt; git tag v1 # and that is all"]);
    sandbox
}

fn files(sandbox: &Sandbox) -> String {
    sandbox
        .sh("ls | xargs; cat src/main.txt")
        .replace('\n', " | ")
}

#[test]
fn the_timeline_lists_steps_by_turn() {
    let sandbox = two_turns();
    sandbox.checkrein(&["undo"]).success();
    let tidy = r"sed -E 's/[0-9]{2}:[0-9]{2}:[0-9]{2}/12:00:00/; s/[0-9]+ (s|min) ago/now/; s/at [0-9a-f]{8}/at COMMIT/'";
    let listed = sandbox.sh(&format!(
        "{}/checkrein timeline | {tidy}",
        checkrein_tests::binaries().display()
    ));
    insta::assert_snapshot!(listed, @r"
    Step  Time      Call                                          Changed

    Turn 1, now, session 75e67b37: Add the notes
       1  12:00:00  Write docs/notes.md                           added docs/notes.md
       2  12:00:00  echo two > src/main.txt; rm README.md         changed src/main.txt; removed README.md
       3  12:00:00  outside                                       added mine.txt

    Turn 2, now, session 75e67b37: go
       4  12:00:00  echo three > src/main.txt; git tag v1 # and…  changed src/main.txt; made tag v1 at COMMIT (undone)
       5  12:00:00  undo of turn 2                                changed src/main.txt; deleted tag v1
    ");
    let step = &sandbox.timeline()[1];
    assert_eq!(
        [
            &step["step"], &step["by"], &step["session"], &step["call"], &step["files"]
        ],
        [
            &json!(2),
            &json!("agent"),
            &json!("75e67b37-3e9d"),
            &json!("echo two > src/main.txt; rm README.md"),
            &json!(["README.md", "src/main.txt"])
        ]
    );
    assert_eq!(sandbox.timeline()[2]["call"], json!(null));
    let of_path = sandbox
        .checkrein_in("src", &["timeline", "--json", "main.txt"])
        .json();
    assert_eq!(
        Vec::from_iter(of_path.as_array().unwrap().iter().map(|step| &step["step"])),
        [2, 4, 5]
    );
}

#[test]
fn each_undo_goes_a_turn_further_back_and_each_redo_one_forward() {
    let sandbox = two_turns();
    let mut seen = Vec::new();
    for command in ["undo", "undo", "redo", "redo", "undo"] {
        sandbox.checkrein(&[command]).success();
        seen.push(files(&sandbox));
    }
    let [first, second, third] = [
        "README.md mine.txt src | one", "docs mine.txt src | two", "docs mine.txt src | three",
    ];
    assert_eq!(seen, [second, first, second, third, second]);
    undo(&sandbox);
    assert_has!(refused(&sandbox, &["undo"]), "nothing to undo");
}

#[test]
fn an_undo_goes_to_a_step_or_takes_one_alone() {
    for (arguments, left) in [
        (
            &["undo", "--to", "2"][..],
            "README.md docs mine.txt src | one",
        ),
        (&["undo", "--step", "1"], "mine.txt src | three"),
        (&["undo", "--step", "3"], "docs src | three"),
        (&["undo", "--dry-run"], "docs mine.txt src | three"),
        (
            &["restore", "2", "README.md"],
            "README.md docs mine.txt src | three",
        ),
        (&["restore", "2"], "README.md docs src | one"),
    ] {
        let sandbox = two_turns();
        sandbox.checkrein(arguments).success();
        assert_eq!(files(&sandbox), left, "{arguments:?}");
    }
}

#[test]
fn going_back_past_an_undo_takes_that_back_too() {
    let sandbox = two_turns();
    undo(&sandbox);
    sandbox
        .agent("75e67b37-3e9d")
        .turn(&["echo four > src/main.txt"]);
    sandbox.checkrein(&["undo", "--to", "5"]).success();
    assert_eq!(sandbox.read("src/main.txt"), "three\n");
    undo(&sandbox);
    assert_eq!(sandbox.read("src/main.txt"), "two\n");
}

#[test]
fn an_undo_says_what_it_did() {
    let sandbox = two_turns();
    insta::assert_snapshot!(sandbox.checkrein(&["undo", "--to", "1"]).success().stdout, @r"
    Undo to before step 1
    restored   README.md
    restored   src/main.txt
    removed    docs/notes.md
    git        deleted tag v1
    To take that back: checkrein redo
    ");
}

#[test]
fn a_diff_is_of_a_turn_a_step_a_range_or_a_path() {
    let sandbox = two_turns();
    for (arguments, changed) in [
        (&[][..], "src/main.txt"),
        (&["2"], "README.md mine.txt src/main.txt"),
        (&["--step", "2"], "README.md src/main.txt"),
        (&["1", "2"], "README.md docs/notes.md src/main.txt"),
        (&["1", "docs", "README.md"], "README.md docs/notes.md"),
        (&["HEAD", "--", "src"], "src/main.txt"),
    ] {
        let ran = sandbox
            .checkrein(&[&["diff", "--stat"], arguments].concat())
            .success();
        let names = ran
            .stdout
            .lines()
            .filter_map(|line| Some(line.split_once(" |")?.0.trim()));
        assert_eq!(Vec::from_iter(names).join(" "), changed, "{arguments:?}");
    }
}

#[test]
fn a_diff_is_a_patch_that_git_applies() {
    let sandbox = Sandbox::repository();
    let call = "printf 'no end' > 'a b'; : > empty; rm README.md; chmod +x src/main.txt; ln -s src link; echo x > 'q\"\ttab'";
    sandbox.agent("one").turn(&[call]);
    let after = sandbox.state();
    sandbox.write(
        "../change.patch",
        sandbox.checkrein(&["diff"]).success().stdout,
    );
    undo(&sandbox);
    sandbox.sh("git apply ../change.patch");
    assert_eq!(sandbox.state(), after);
}

#[test]
fn a_diff_masks_a_secret_file_under_another_name() {
    for command in ["cp .env saved.txt", "mv .env saved.txt"] {
        let sandbox = Sandbox::repository();
        sandbox.write(".env", "DATABASE=plain-words\n");
        sandbox
            .agent("one")
            .turn(&[command, "echo MORE=x >> saved.txt"]);
        let diff = sandbox.checkrein(&["diff"]).success().stdout;
        assert!(
            diff.contains("+DATABASE=") && !diff.contains("plain-words"),
            "{diff}"
        );
    }
}

#[test]
fn no_command_prints_the_value_of_a_secret() {
    let sandbox = Sandbox::repository();
    let token = format!("ghp_{}", "a1".repeat(18));
    sandbox.sh("echo local.yml > .gitignore; seq 9 | sed 's/.*/KEY&=hunter2/' > .env; cp .env prod.env; git add prod.env; git commit -qm env");
    sandbox.write("../script", format!("sed -i s/9=hunter2/9=hunter3/ .env prod.env; echo 'password: hunter4' > local.yml
        echo 'key = \"{token}\"' > app.py; printf -- '-----BEGIN RSA PRIVATE KEY-----\\nhunter5==\\n' > deploy"));
    let agent = sandbox.agent("one");
    agent.prompt("the password is hunter6");
    agent.run("API_TOKEN=hunter7 sh ../script").stop();
    assert_has!(
        sandbox.checkrein(&["diff"]).stdout,
        "-KEY9=[masked]\n+KEY9=[masked]\n"
    );
    for arguments in [
        &["diff"][..],
        &["diff", "HEAD"],
        &["timeline"],
        &["timeline", "--json"],
        &["undo"],
    ] {
        let said = sandbox.checkrein(arguments).success().stdout;
        assert!(!said.contains("hunter") && !said.contains(&token), "{said}");
    }
}

#[test]
fn mistakes_are_named() {
    let sandbox = two_turns();
    for (arguments, cause) in [
        (&["undo", "--to", "99"][..], "there is no step 99"),
        (&["undo", "--session", "other"], "no session other"),
        (&["redo"], "there is no undo to take back"),
        (&["forget", ".evn"], "the timeline knows no .evn"),
        (&["restore", "1", "typo.txt"], "holds no"),
        (&["diff", "nonsense"], "no snapshot is called nonsense"),
        (&["diff", "1", "HEAD"], "two steps or two snapshots"),
    ] {
        assert_has!(refused(&sandbox, arguments), cause);
    }
    let unused = Sandbox::plain();
    assert_has!(
        refused(&unused, &["undo"]),
        "no agent's work has been recorded"
    );
    assert!(unused.timeline().is_empty());
}

#[test]
fn a_turn_that_only_a_snapshot_knows_is_undone_until_the_timeline_has_a_later_one() {
    let sandbox = Sandbox::repository();
    crate::settings(&sandbox, r#"{"enabled": false}"#);
    sandbox
        .fire("commit-on-stop", "UserPromptSubmit", json!({}))
        .success();
    sandbox.write("README.md", "an earlier turn");
    crate::settings(&sandbox, "{}");
    sandbox.agent("one").turn(&["ls"]);
    undo(&sandbox);
    assert_eq!(sandbox.read("README.md"), "readme\n");
    sandbox.checkrein(&["redo"]).success();
    sandbox.agent("one").turn(&["touch later"]);
    undo(&sandbox);
    assert_has!(refused(&sandbox, &["undo"]), "nothing to undo");
    assert_eq!(sandbox.read("README.md"), "an earlier turn");
}

#[test]
fn a_bare_secret_in_a_prompt_or_a_call_is_not_printed() {
    let sandbox = Sandbox::repository();
    sandbox.write(".env", "SMTP_PASSWORD=Hu77tyPlo912x\n");
    let agent = sandbox.agent("one");
    agent.prompt("Mail login fails with Hu77tyPlo912x");
    agent.run("echo Hu77tyPlo912x | wc -c > length.txt").stop();
    for command in [&["timeline"][..], &["timeline", "--json"], &["undo"]] {
        let said = sandbox.checkrein(command).success().stdout;
        assert_has!(said, "[masked:SMTP_PASSWORD]");
        assert!(!said.contains("Hu77ty"), "{said}");
    }
}

#[test]
fn an_undo_that_finds_all_undone_does_not_use_up_the_redo() {
    let sandbox = Sandbox::repository();
    sandbox.agent("one").turn(&["echo agent > README.md"]);
    undo(&sandbox);
    sandbox.checkrein(&["undo", "--to", "1"]).success();
    sandbox.checkrein(&["redo"]).success();
    assert_eq!(sandbox.read("README.md"), "agent\n");
}

#[test]
fn a_secret_that_has_been_replaced_is_not_printed() {
    let sandbox = Sandbox::repository();
    sandbox.write(".env", "SESSION_SECRET=made7up7first\n");
    sandbox.agent("one").turn(&[
        "echo made7up7first > note",
        "sed -i s/made7up7first/made7up7second/ .env",
    ]);
    for command in [
        &["timeline"][..],
        &["diff"],
        &["undo"],
        &["timeline", "--json"],
    ] {
        let said = sandbox.checkrein(command).success().stdout;
        assert!(!said.contains("made7up"), "{said}");
    }
}
