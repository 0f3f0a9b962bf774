//! The projects that the case tables assume.

use std::path::PathBuf;

use checkrein_base::paths::real;
use checkrein_guard::{Context, Situation};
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
        let situation = Situation {
            own: [".config", ".local/state", ".local/share"]
                .map(|base| home.join(base).join("checkrein"))
                .into(),
            temporary: ["/tmp", "/var/tmp", "/private/tmp"]
                .map(PathBuf::from)
                .into(),
            shell: Context::new(&project, home),
            roots: vec![project],
            ..Situation::default()
        };
        Self {
            situation,
            _folder: folder,
        }
    }
}
