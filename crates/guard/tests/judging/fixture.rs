//! The projects that the case tables assume.

use std::path::PathBuf;

use checkrein_base::paths::real;
use checkrein_guard::{AllCopied, Context, Judgement, Situation};
use checkrein_hosts::layout;
use tempfile::TempDir;

pub struct Fixture {
    pub situation: Situation,
    _folder: TempDir,
}

impl Fixture {
    pub fn new(name: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let home = real(folder.path()).join("ada");
        let project = checkrein_guard::cases::build_fixture(name, &home).unwrap();
        let mut host_settings = layout::user_settings(&home, &|_| None);
        host_settings.extend(layout::project_settings().map(PathBuf::from));
        let host_notes = layout::notes(&home, &|_| None);
        let situation = Situation {
            own: [".config", ".local/state", ".local/share"]
                .map(|base| home.join(base).join("checkrein"))
                .into(),
            temporary: ["/tmp", "/var/tmp", "/private/tmp"]
                .map(PathBuf::from)
                .into(),
            shell: Context::new(&project, home),
            roots: vec![project],
            host_programs: layout::programs().collect(),
            host_switches: layout::hooks_off().collect(),
            host_accounts: layout::account_files().collect(),
            host_settings,
            host_notes,
            ..Situation::default()
        };
        Self {
            situation,
            _folder: folder,
        }
    }
}

pub fn judge_command(command: &str, situation: &Situation) -> Judgement {
    checkrein_guard::judge_command(command, situation, &AllCopied)
}
