use std::process::Command;

use checkrein_snapshots::Contents;
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    fn plain() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn repository() -> Self {
        let folder = Self::plain();
        folder.git("init -q");
        folder
    }

    fn git(&self, arguments: &str) {
        let mut git = Command::new("git");
        git.current_dir(&self.0)
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        let output = git.args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn commit(&self) {
        self.git("add -A");
        self.git("commit -qm work");
    }

    fn write(&self, path: &str, text: &str) {
        let file = self.0.path().join(path);
        fs_err::create_dir_all(file.parent().unwrap()).unwrap();
        fs_err::write(file, text).unwrap();
    }

    fn contents(&self) -> Contents {
        let stored = serde_json::to_string(&Contents::of(self.0.path()).unwrap());
        serde_json::from_str(&stored.unwrap()).unwrap()
    }

    fn changed_since(&self, earlier: &Contents) -> Vec<String> {
        let paths = self.contents().changed_since(earlier, self.0.path());
        paths
            .unwrap()
            .iter()
            .map(|path| path.strip_prefix(&self.0).unwrap().display().to_string())
            .collect()
    }
}

#[test]
fn staging_committing_and_the_harness_change_nothing() {
    let folder = Folder::repository();
    let empty = folder.contents();
    folder.write(".harness/plan.md", "plan");
    assert_eq!(folder.contents(), empty);
    folder.write("src/a.rs", "a");
    assert_eq!(folder.changed_since(&empty), ["src/a.rs"]);
    let before = folder.contents();
    assert_ne!(before.digest(), empty.digest());
    folder.git("add src");
    assert_eq!(folder.contents(), before);
    folder.write("src/.harness/notes.md", "notes");
    folder.write("app/.harness/notes.md", "notes");
    folder.commit();
    folder.write("src/a.rs", "a");
    assert_eq!(folder.contents(), before);
    assert_eq!(folder.contents().digest(), before.digest());
}

#[test]
fn changes_are_listed_even_when_committed() {
    let folder = Folder::repository();
    for name in ["edited", "removed", "dirty"] {
        folder.write(name, "old");
    }
    folder.commit();
    folder.write("dirty", "dirty before");
    folder.write("credentials.json", "{}");
    let before = folder.contents();
    folder.write("edited", "new");
    folder.git("rm -q removed");
    folder.commit();
    folder.write("added", "new");
    assert_eq!(
        folder.changed_since(&before),
        ["added", "edited", "removed"]
    );
}

#[test]
fn what_a_snapshot_skips_still_counts() {
    let folder = Folder::repository();
    folder.write("a", "a");
    folder.commit();
    folder.git("init -q inner");
    folder.git("worktree add -q other");
    for number in 0..2_001 {
        folder.write(&format!("flood/{number}"), "old");
    }
    let paths = [".env", "flood/7", "inner/a", "large"];
    let write = |size: usize| {
        for path in paths {
            let padding = if path == "large" { 11 << 20 } else { 0 };
            folder.write(path, &"x".repeat(size + padding));
        }
    };
    write(1);
    let before = folder.contents();
    folder.write("other/a", "another agent's work");
    assert_eq!(folder.contents(), before);
    write(2);
    assert_ne!(folder.contents().digest(), before.digest());
    assert_eq!(folder.changed_since(&before), paths);
}

#[test]
fn outside_git_the_files_are_walked() {
    let folder = Folder::plain();
    folder.write("src/a.py", "a");
    folder.write("src/b.py", "b");
    let before = folder.contents();
    for path in [".harness/x", "src/__pycache__/a", "target/CACHEDIR.TAG"] {
        folder.write(path, "x");
    }
    assert_eq!(folder.contents(), before);
    folder.write("src/a.py", "longer");
    assert_eq!(folder.changed_since(&before), ["src/a.py"]);
    assert!(!before.is_partial());
}
