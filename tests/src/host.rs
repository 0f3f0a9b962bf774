use std::path::PathBuf;

use checkrein_runtime::VERSION;

use crate::{Claude, Ran, Sandbox, binaries, repository, skip};

impl Sandbox {
    /// A directory marketplace with nothing built, at a path with a space.
    pub fn unbuilt_marketplace(&self) -> PathBuf {
        let folder = self.home.join("Application Support/market place");
        if !folder.exists() {
            let copy = r#"mkdir -p "$2" && cd "$1" &&
                tar -cf - --exclude=libexec .claude-plugin plugins | tar -xf - -C "$2""#;
            let mut command = self.command("sh");
            Ran::of(
                command
                    .args(["-c", copy, "sh"])
                    .args([repository(), &folder]),
                b"",
            )
            .success();
        }
        folder
    }

    /// The same, with the binaries under test.
    pub fn marketplace(&self) -> PathBuf {
        let folder = self.unbuilt_marketplace();
        for plugin in fs_err::read_dir(folder.join("plugins")).unwrap() {
            let libexec = plugin.unwrap().path().join("libexec");
            if fs_err::create_dir(&libexec).is_ok() {
                let mut link = self.command("ln");
                Ran::of(
                    link.arg("-s").args([binaries(), &libexec.join(VERSION)]),
                    b"",
                )
                .success();
            }
        }
        folder
    }

    /// The real Claude Code with no plugin, or `None` if the test must be skipped.
    pub fn bare_claude(&self) -> Option<Claude> {
        let Some(binary) = std::env::var_os("CHECKREIN_CLAUDE") else {
            skip("Claude Code is not fetched; scripts/test does that, with npm");
            return None;
        };
        Some(Claude::new(binary.as_ref(), &self.home).unwrap())
    }

    /// The real Claude Code with `plugins` installed from [`Self::marketplace`].
    pub fn claude(&self, plugins: &[&str]) -> Option<Claude> {
        let claude = self.bare_claude()?;
        let plugins: Vec<_> = plugins
            .iter()
            .map(|name| format!("{name}@checkrein"))
            .collect();
        let plugins: Vec<_> = plugins.iter().map(String::as_str).collect();
        claude
            .install(self.marketplace().to_str().unwrap(), &plugins)
            .unwrap();
        Some(claude)
    }
}
