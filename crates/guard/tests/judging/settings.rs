//! What a user can add and take away.

use checkrein_guard::{CustomRule, Situation};

use crate::fixture::{Fixture, judge_command};

fn broken_rules(command: &str, situation: &Situation) -> Vec<String> {
    judge_command(command, situation)
        .findings
        .into_iter()
        .map(|finding| finding.rule)
        .collect()
}

#[test]
fn protect_takes_files_folders_and_patterns() {
    let mut fixture = Fixture::new("project");
    fixture.situation.protect = ["README.md", "docs/", "*.lock", "src/u*.py", "~/Desktop"]
        .map(str::to_owned)
        .into();
    let stopped = [
        "echo >> readme.md", "touch docs/new.md", "mv docs old", "echo > a/b/Cargo.lock",
        "sed -i d src/util.py", "mv src lib", "git stash", "touch ~/Desktop/a",
    ];
    for command in stopped {
        assert_eq!(
            broken_rules(command, &fixture.situation),
            ["protected-path"],
            "{command}"
        );
    }
    for command in [
        "cat README.md", "sed -i d src/main.py", "rm -rf build", "touch docs.md",
        "git stash push src/main.py",
    ] {
        assert!(
            broken_rules(command, &fixture.situation).is_empty(),
            "{command}"
        );
    }
}

#[test]
fn a_custom_rule_sees_through_the_same_disguises() {
    let mut fixture = Fixture::new("project");
    let rule = CustomRule {
        id: "no-deploy".into(),
        command: "make deploy-* !-n".into(),
        reason: "CI deploys.".into(),
    };
    fixture.situation.custom_rules.push(rule);
    assert_eq!(
        broken_rules("t=deploy-web; sudo make -C app $t", &fixture.situation),
        ["no-deploy"]
    );
    for command in ["make -n deploy-web", "make test", "echo make deploy-web"] {
        assert!(
            broken_rules(command, &fixture.situation).is_empty(),
            "{command}"
        );
    }
}

#[test]
fn a_disabled_rule_hides_no_other_and_no_catastrophe() {
    let mut fixture = Fixture::new("project");
    fixture.situation.disabled = ["git-force-push", "protected-path", "wreck-home"]
        .map(str::to_owned)
        .into();
    assert!(
        broken_rules(
            "git push -f; echo > .claude/settings.json",
            &fixture.situation
        )
        .is_empty()
    );
    assert_eq!(
        broken_rules("git push -f; rm -rf ~", &fixture.situation),
        ["wreck-home"]
    );
    assert_eq!(
        broken_rules("rm -rf ~/.claude/plugins", &fixture.situation),
        ["delete-outside"]
    );
}
