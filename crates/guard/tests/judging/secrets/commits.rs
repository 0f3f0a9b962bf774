//! What git may take along.

use super::{Project, VALUE};

#[test]
fn a_secret_is_not_committed_or_pushed() {
    let project = Project::new();
    project.expect("", "git add -A && git commit -m work && git push\ngit add .env.example\ncp .env api/.env && git add .");
    project.expect("commit-secret", "git add -f .env\nsed -i /env/d .gitignore && git add .env\ncp .env settings.txt && git add .\ncat .env > docs/a.md; git add docs\nsource .env; git commit -m \"Use $API_KEY\"\necho 'key = made-up-value-1' > src/config.py");

    project.write("secrets.yml", "password: fourth-value-4\n");
    project.expect("commit-secret", "git add -A");
    project.expect(
        "commit-secret",
        "rm secrets.yml; ./dump > secrets.yml; git add -A",
    );
    project.expect(
        "",
        "git add src\necho secrets.yml >> .gitignore && git add -A\nrm -f secrets.yml; git add -A",
    );

    project.write("src/main.py", &format!("key = '{VALUE}'\n"));
    project.expect("commit-secret", "git add src\ngit commit -am key");
    project.expect("", "git commit -m nothing");
    project.git(&["add", "src/main.py"]);
    project.expect("commit-secret", "git commit -m key");
    project.expect("", "git restore --staged src/main.py && git commit -m rest");
    project.git(&["commit", "-qm", "key"]);
    project.expect("push-secret", "git push\ngit push -u origin main:topic");
    project.expect("", "git push origin merged-feature\ngit push --dry-run");
    project.expect(
        "push-secret",
        "git checkout -b b && git push -u origin b
        git switch -c b && git commit --allow-empty -m more && git push origin b:main
        git tag -a v1 -m one && git push origin v1
        git tag v1 && git push --tags
        git checkout --orphan pages && git push origin main
        git branch -M trunk && git push -u origin trunk
        git branch -m main trunk && git push -u origin trunk
        git checkout merged-feature && git merge main && git push
        git checkout merged-feature && git push origin main
        git checkout src/main.py && git push",
    );
    project.expect(
        "",
        "git checkout -b b merged-feature && git push -u origin b
        git switch merged-feature && git push
        git switch --orphan pages && git push -u origin pages
        git tag v1 merged-feature && git push --tags",
    );
}

#[test]
fn what_the_line_does_before_it_commits_counts() {
    let project = Project::new();
    project.expect(
        "commit-secret",
        "rm .gitignore && git add -A
echo build > .gitignore; git add .
cat .env >> README.md && git commit -am docs
git commit -F .env
git stage -f .env
git update-index --add .env",
    );
    project.expect(
        "",
        r"printf '.env\ndata/\n' > .gitignore; git add .
echo build > .gitignore; git add src",
    );

    project.write("src/main.py", &format!("key = '{VALUE}'\n"));
    project.git(&["add", "src/main.py"]);
    project.expect(
        "commit-secret",
        "git restore --staged README.md && git commit -m rest",
    );
    project.git(&["commit", "-qm", "key"]);
    project.expect(
        "commit-secret",
        "git reset --soft HEAD~1 && git commit -m again && git push
git reset HEAD~1 && git add -A",
    );
    project.expect(
        "",
        "git reset HEAD~1 && git add docs && git commit -m rest && git push origin main",
    );
    project.git(&["commit", "-q", "--allow-empty", "-m", "later"]);
    project.expect("push-secret", "git reset --hard HEAD~1 && git push");

    project.write("src/main.py", "key = None\n");
    project.expect(
        "",
        "git reset --soft HEAD~2 && git add -A && git commit -m again && git push",
    );
    project.expect(
        "commit-secret",
        "git reset --soft HEAD~2 && git add docs && git commit -m again",
    );
}

#[test]
fn no_size_or_number_lets_a_secret_into_a_commit_unread() {
    let project = Project::new();
    let filler = "an ordinary line of text\n".repeat(50_000);
    project.write("large/log.txt", &format!("{filler}{VALUE}\n"));
    project.write("large/app.env", &format!("{filler}TOKEN=late-value-6\n"));
    for number in 0..2_100 {
        project.write(&format!("many/{number}.txt"), "text");
    }
    project.expect("", "git add many");
    project.write("many/z.txt", VALUE);
    project.expect("commit-secret", "git add large/log.txt\ngit add many");
    project.expect("show-secret", "cat large/app.env");

    project.git(&["add", "many/z.txt"]);
    project.git(&["commit", "-qm", "key"]);
    for _ in 0..201 {
        project.git(&["commit", "-q", "--allow-empty", "-m", "later"]);
    }
    project.expect(
        "push-secret",
        "git push\ngit restore --staged src && git push\ngh repo create shop --private --source . --push",
    );
    project.expect(
        "",
        "git push origin :merged-feature\ngit reset --soft origin/main && git push",
    );
}

#[test]
fn a_new_or_another_repository_is_checked_too() {
    let project = Project::new();
    project.write("../other-project/.env", "TOKEN=other-value-7\n");
    project.expect(
        "commit-secret",
        "cd ../other-project && git init && git add .",
    );
    project.expect("", "mkdir new && cd new && git init && git add .");
    project.git(&["init", "-q", "../other-project"]);
    project.expect("commit-secret", "git -C ../other-project add -A");
    project.expect(
        "",
        "git -C ../other-project add -u\ngit -C ../other-project push",
    );
    project.write("../third/.env", "TOKEN=other-value-7\n");
    project.write("../third/.gitignore", ".env\n");
    project.expect("", "cd ../third && git init && git add .");
}

#[test]
fn what_git_cannot_list_is_not_taken_for_harmless() {
    let project = Project::new();
    project.write(".git/index", "damaged");
    project.expect("unreadable", "git add -A\ngit commit -m work");
}

#[test]
fn a_providers_token_may_be_committed_only_as_a_tests_sample() {
    let project = Project::new();
    let line = format!("token = 'ghp_{}'", "a1".repeat(18));
    project.write("tests/test_mask.py", &line);
    project.expect("", "git add .");
    project.write("src/client.py", &line);
    project.expect("commit-secret", "git add .");
}

#[test]
fn an_archive_that_an_earlier_call_made_is_looked_into() {
    let project = Project::new();
    for [archive, packed] in [["with.tgz", ".env"], ["without.tgz", "README.md"]] {
        let mut tar = std::process::Command::new("tar");
        tar.args(["czf", archive, packed])
            .current_dir(project.path(""));
        assert!(tar.status().unwrap().success());
    }
    project.expect(
        "commit-secret",
        "git add with.tgz
        tar rf with.tgz README.md && git add with.tgz",
    );
    project.expect("send-secret", "scp with.tgz host.example.com:");
    project.expect(
        "",
        "git add without.tgz
        tar czf with.tgz README.md && git add with.tgz",
    );
}
