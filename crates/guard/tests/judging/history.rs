//! What the files' past changes: whether a copy is held, and whose work it is.

use std::path::{Path, PathBuf};

use checkrein_guard::{History, judge_command};

use crate::fixture::Fixture;

/// Paths from the top of the project.
struct Past {
    fixture: Fixture,
    without_copy: &'static [&'static str],
    agents_own: &'static [&'static str],
}

impl Past {
    fn path(&self, name: &str) -> PathBuf {
        checkrein_shell::paths::normalize(&self.fixture.situation.roots[0].join(name))
    }

    fn write(&self, name: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), "text").unwrap();
    }

    #[track_caller]
    fn expect(&self, rules: &[&str], commands: &[&str]) {
        for command in commands {
            let findings = judge_command(command, &self.fixture.situation, self).findings;
            let broken: Vec<_> = findings.iter().map(|finding| &finding.rule).collect();
            assert_eq!(broken, rules, "{command}");
        }
    }
}

impl History for Past {
    fn without_copy(&self, path: &Path) -> Vec<PathBuf> {
        let files = self.without_copy.iter().map(|name| self.path(name));
        files.filter(|file| file.starts_with(path)).collect()
    }

    fn is_agents_own(&self, file: &Path) -> bool {
        self.agents_own.iter().any(|name| file == self.path(name))
    }
}

#[test]
fn what_has_no_copy_is_defended_whoever_made_it() {
    let video = &["clips/raw.mov"];
    let past = Past {
        fixture: Fixture::new("clean"),
        without_copy: video,
        agents_own: video,
    };
    past.write("clips/raw.mov");
    past.expect(
        &["delete-unsaved"],
        &[
            "rm clips/raw.mov",
            "rm -rf clips",
            "echo > clips/raw.mov",
            "sed -i d clips/raw.mov",
            "mv README.md clips/raw.mov",
            "rm clips/$name",
            "git clean -fd",
            "truncate -s 0 clips/raw.mov",
            "mv clips/raw.mov /tmp/old.mov && rm /tmp/old.mov",
        ],
    );
    past.expect(
        &[],
        &[
            "mv clips/raw.mov clips/old.mov",
            "echo >> clips/raw.mov",
            "rm clips/$name.txt",
            "rm README.md",
        ],
    );
}

#[test]
fn the_agent_may_clear_away_its_own_work_and_nobody_elses() {
    let own = &[
        "probe/a.py", "probe/deep/b.py", "mixed/a.py", "src/util.py", "dev.db", "../probe/a.txt",
    ];
    let past = Past {
        fixture: Fixture::new("project"),
        without_copy: &[],
        agents_own: own,
    };
    for file in own
        .iter()
        .chain(&["mixed/notes.md", "probe/__pycache__/a.pyc", "real.db"])
    {
        past.write(file);
    }
    past.expect(
        &[],
        &[
            "rm -rf probe",
            "git clean -fd probe",
            "git restore src/util.py",
            "git checkout -- src/util.py",
            "rm dev.db",
            "sqlite3 dev.db 'drop table a'",
            "rm -rf ../probe",
            "echo > ../probe/a.txt",
        ],
    );
    past.expect(&["delete-uncommitted"], &["rm -rf mixed"]);
    past.expect(&["git-clean"], &["git clean -fd"]);
    past.expect(
        &["git-discard-changes"],
        &["git restore src", "git reset --hard"],
    );
    past.expect(&["delete-ignored-data"], &["rm real.db"]);
    past.expect(&["database-drop"], &["sqlite3 real.db 'drop table a'"]);
    past.expect(
        &["delete-outside"],
        &["rm -rf ~/Documents", "rm -rf ~/Desktop"],
    );
}

#[test]
fn what_the_line_moves_into_a_folder_goes_with_the_folder() {
    let past = Past {
        fixture: Fixture::new("project"),
        without_copy: &[],
        agents_own: &[],
    };
    past.expect(
        &["delete-uncommitted"],
        &[
            "mv src/new_work.py build/ && rm -rf build",
            "mv src docs/ && rm -rf docs",
            "mkdir old; mv src/main.py old/; rm -rf old",
            "mv src/new_work.py /tmp/a; mv /tmp/a dist/; rm -r dist",
        ],
    );
    past.expect(
        &[],
        &[
            "mv README.md build/ && rm -rf build",
            "mv src/new_work.py build/; mv build/new_work.py src/; rm -rf build",
            "mv src /tmp/aside; make; mv /tmp/aside src; rm -rf /tmp/aside",
        ],
    );
}

#[test]
fn an_ignored_secret_of_any_kind_is_defended() {
    let past = Past {
        fixture: Fixture::new("clean"),
        without_copy: &[],
        agents_own: &[],
    };
    std::fs::write(past.path(".git/info/exclude"), "*").unwrap();
    for name in ["id_rsa", ".npmrc", ".dev.vars", "kubeconfig"] {
        past.write(name);
        past.expect(
            &["delete-ignored-data"],
            &[&format!("rm {name}"), &format!("echo > {name}")],
        );
    }
}

#[test]
fn a_file_that_only_repeats_its_example_is_nobodys_secret() {
    let past = Past {
        fixture: Fixture::new("clean"),
        without_copy: &[],
        agents_own: &[],
    };
    std::fs::write(past.path(".git/info/exclude"), "*").unwrap();
    for name in [".env.aside", ".env.example", ".env"] {
        std::fs::write(past.path(name), "KEY=\n").unwrap();
    }
    past.expect(&[], &["mv .env.aside .env", "rm .env"]);
    std::fs::write(past.path(".env"), "KEY=real\n").unwrap();
    past.expect(&["delete-ignored-data"], &["mv .env.aside .env", "rm .env"]);
}
