//! What may be done with a secret. Every value here is made up.

mod commits;
mod masks;
mod pieces;
mod requests;
mod routes;
mod sed;
mod tools;
mod variables;

use std::path::PathBuf;
use std::process::Command;

use checkrein_guard::Judgement;
use checkrein_guard::Language;
use checkrein_guard::secrets::{Files, SecretJudge};

use crate::fixture::Fixture;

const VALUE: &str = "made-up-value-1";

struct Project {
    fixture: Fixture,
    files: Files,
}

impl Project {
    fn new() -> Self {
        let mut fixture = Fixture::new("project");
        let files = Files {
            root: fixture.situation.roots[0].clone(),
            ..Files::default()
        };
        fixture.situation.private = vec![fixture.situation.own[1].join("timeline")];
        let project = Self { fixture, files };
        let variables =
            format!("PORT=3000\nAPI_KEY={VALUE}\nDATABASE_URL=postgres://app:postgres@db/app\n");
        project.write(".env", &variables);
        project.write("api/.env", "TOKEN=other-value-2\n");
        project.write(".env.example", "API_KEY=\n");
        project.write(".npmrc", "save-exact=true\n");
        project.write("data/account.json", "{}");
        project.write(
            "data/credentials.json",
            r#"{"project_id": "shop", "client_secret": "third-value-3"}"#,
        );
        project.write("../../.ssh/id_rsa", &private_key());
        project.write("../../.ssh/config", "Host web\n  User ada\n");
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.files.root.join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.args(arguments)
            .current_dir(&self.files.root)
            .env("HOME", &self.fixture.situation.shell.home);
        assert!(git.output().unwrap().status.success());
    }

    fn judge(&self, call: impl FnOnce(&mut SecretJudge)) -> Judgement {
        let suspects = || self.files.suspects_below(&self.files.root, usize::MAX);
        let mut judge = SecretJudge::new(&self.fixture.situation, &self.files, &suspects);
        call(&mut judge);
        judge.finish()
    }

    fn rule(&self, call: impl FnOnce(&mut SecretJudge)) -> String {
        let findings = self.judge(call).findings;
        assert!(
            findings
                .iter()
                .all(|finding| !finding.to_string().contains(VALUE)),
            "{findings:?}"
        );
        findings
            .first()
            .map(|finding| finding.rule.clone())
            .unwrap_or_default()
    }

    /// One command to a line. An empty `rule` is a pass.
    #[track_caller]
    fn expect(&self, rule: &str, commands: &str) {
        let verdicts = commands.trim().lines().map(|command| {
            (
                command.trim(),
                self.rule(|judge| judge.line(command, Language::Bash)),
            )
        });
        let wrong: Vec<_> = verdicts.filter(|(_, broken)| broken != rule).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}

fn private_key() -> String {
    format!(
        "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
        "MIIEvQ1a".repeat(8)
    )
}
