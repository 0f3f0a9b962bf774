use std::path::Path;
use std::process::Command;
use std::time::Duration;

use assert_fs::TempDir;
use checkrein_base::paths::real;
use checkrein_git::{Checkout, status};

fn repository(script: &str) -> (TempDir, Checkout) {
    let folder = TempDir::new().unwrap();
    let start = "git init -q -b main work; cd work; git config user.name A; git config user.email a@example.com
        mkdir src; for f in same edited gone staged torn src/deep; do echo 1 > $f; done
        echo 'cache/' > .gitignore; git add .; git commit -qm start";
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{start}\n{script}")]);
    shell.env("GIT_CONFIG_GLOBAL", "/dev/null");
    assert!(shell.current_dir(&folder).status().unwrap().success());
    let checkout = Checkout::discover(&real(&folder.join("work"))).unwrap();
    (folder, checkout)
}

#[test]
fn every_kind_of_change_is_told_apart_whatever_the_settings_hide() {
    let (_folder, checkout) = repository(
        "git switch -qc other; echo 2 > torn; git commit -qam other; git switch -q main
        echo 3 > torn; git commit -qam main; git merge -q other >/dev/null || true
        echo 2 > edited; rm gone; echo 2 > staged; git add staged
        echo > announced; git add -N announced; echo > 'new\n one'; git init -q nested
        mkdir cache; echo > cache/a; git config status.showUntrackedFiles no",
    );
    let status = status::read(&checkout).unwrap();
    let line = |change: &status::Change| {
        let staged = change.staged.as_ref().map_or("", |_| ", staged");
        format!("{:?}: {:?}{staged}\n", change.path, change.file)
    };
    insta::assert_snapshot!(status.changes.iter().map(line).collect::<String>(), @r#"
    "announced": Announced
    "edited": Modified
    "gone": Deleted
    "staged": Same, staged
    "torn": Conflicted
    "nested": Nested
    "new\n one": Untracked
    "#);
    assert_eq!(status.ignored, [Path::new("cache")]);
}

#[test]
fn pathspecs_are_read_in_the_directory_and_answered_from_the_root() {
    let (_folder, checkout) = repository("echo 2 > edited; echo 2 > src/deep");
    let status = status::read_within(&checkout, &checkout.root.join("src"), &[".".into()]).unwrap();
    let paths: Vec<_> = status.changes.iter().map(|change| &change.path).collect();
    assert_eq!(paths, [Path::new("src/deep")]);
}

#[test]
fn a_glance_has_the_distance_from_upstream() {
    let (_folder, checkout) =
        repository("git branch old; git branch -qu old; git commit -qm more --allow-empty");
    let status = status::glance(&checkout, Duration::from_secs(600)).unwrap();
    assert_eq!(status.unwrap().distance, (1, 0));
}

#[test]
fn worktrees_are_listed_with_their_locks_even_when_gone() {
    let (_folder, checkout) = repository(
        "git worktree add -q ../b; git worktree add -q ../a --lock --reason mine; rm -r ../b",
    );
    let [a, b] = &checkout.worktrees()[..] else {
        panic!("{:?}", checkout.worktrees());
    };
    assert_eq!(a.root, checkout.root.with_file_name("a"));
    assert_eq!((a.lock.as_deref(), &b.lock), (Some("mine\n"), &None));
}
