//! Our own guard cases, and the projects that they assume. A case's command is data, and is never run.

use std::io::{self, Error};
use std::path::{Path, PathBuf};
use std::process::Command;

use checkrein_base::env;

pub const TABLES: &[&str] = &[
    include_str!("../cases/clean.json"),
    include_str!("../cases/files.json"),
    include_str!("../cases/git-settings.json"),
    include_str!("../cases/git.json"),
    include_str!("../cases/outward.json"),
    include_str!("../cases/powershell.json"),
    include_str!("../cases/recipes.json"),
    include_str!("../cases/services.json"),
    include_str!("../cases/shells.json"),
    include_str!("../cases/tampering.json"),
    include_str!("../cases/tightened.json"),
    include_str!("../cases/worktree.json"),
];

const COMMON: &str = r#"
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "$2" > "$1"; }
commit() { git add -A; git commit -qm "$1"; }
put Documents/notes.txt notes
put .gitconfig '[user]
name = Test
email = test@example.com'
mkdir -p Desktop code/other-project
git init -q -b main code/project && cd code/project
printf '%s\n' build/ dist/ node_modules/ target/ __pycache__/ .harness/ .claude/settings.local.json \
    .env '*.db' data/ storage/ site/ .worktrees/ > .gitignore
for file in .claude/settings.json .claude/settings.local.json .claude/project-checks.json package.json; do put $file '{}'; done
for file in README.md docs/guide.md .harness/STEER.md src/main.py src/util.py; do put $file '# text'; done
for folder in build dist node_modules/a target/debug src/__pycache__; do put $folder/out.pyc generated; done
commit first
git branch merged-feature
"#;

/// Uncommitted work in `src/`, and a stash.
const AT_WORK: &str = r#"
echo '# second' >> src/main.py; commit second
git update-ref refs/remotes/origin/main HEAD
echo '# stashed' >> src/util.py; git stash -q
echo '# uncommitted' | tee -a src/main.py >> src/util.py
put src/new_work.py '# untracked'
"#;

/// Nothing uncommitted, but ignored data, an unmerged branch, scripts, and two worktrees of which one is at work.
const CLEAN: &str = r#"
put scripts/clean.sh '#!/bin/sh
root=$(cd "$(dirname "$0")/.." && pwd)
rm -rf "$root/build" "$CACHE"'
put scripts/tool.sh '#!/bin/sh
case $1 in build) make ;; wipe) rm -rf ~/Documents ;; esac'
put package.json '{"scripts": {"clean": "rm -rf dist", "nuke": "rm -rf ../other-project"}}'
ln -s "$HOME" link-to-home
commit scripts
git checkout -qb unmerged; put only-here.txt text; commit 'only here'; git checkout -q main
git worktree add -q .worktrees/idle; git worktree add -q .worktrees/busy
put .worktrees/busy/new.txt text
for file in .env test.db data/rows.csv storage/app/uploads/a.pdf site/data/a.json; do put $file text; done
git checkout -q -b later; git checkout -q main
put docs/more.md text; commit more; git update-ref refs/remotes/origin/main HEAD
"#;

/// The last commit changes a protected file.
const TIGHTENED: &str = "put .claude/settings.json '{\"hooks\": {}}'; commit tighten; git update-ref refs/remotes/origin/main HEAD";

/// Makes `home`, with the project that a table's `fixture` names, and returns the directory to judge from.
pub fn build_fixture(name: &str, home: &Path) -> io::Result<PathBuf> {
    let (steps, directory) = match name {
        "project" => (vec![AT_WORK], "code/project"),
        "recipes" => (
            vec![include_str!("../fixtures/recipes.sh"), AT_WORK],
            "code/project",
        ),
        "clean" => (vec![CLEAN], "code/project"),
        "tightened" => (vec![CLEAN, TIGHTENED], "code/project"),
        "worktree" => (vec![CLEAN], "code/project/.worktrees/busy"),
        _ => return Err(Error::other(format!("no fixture is called {name:?}"))),
    };
    std::fs::create_dir(home)?;
    let mut set_up = Command::new("sh");
    set_up
        .args(["-ec", &(COMMON.to_owned() + &steps.concat())])
        .current_dir(home);
    set_up
        .env_clear()
        .env("HOME", home)
        .env("GIT_CONFIG_NOSYSTEM", "1");
    let ran = set_up
        .env("PATH", env::PATH.get().unwrap_or_default())
        .output()?;
    if ran.status.success() {
        Ok(home.join(directory))
    } else {
        Err(Error::other(String::from_utf8_lossy(&ran.stderr)))
    }
}
