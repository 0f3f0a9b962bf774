use std::path::PathBuf;

use checkrein_marketplace::{PLUGINS, build};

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
        for plugin in PLUGINS {
            let libexec = folder.join("plugins").join(plugin.name).join("libexec");
            if fs_err::create_dir(&libexec).is_ok() {
                let mut link = self.command("ln");
                Ran::of(
                    link.arg("-s")
                        .args([binaries(), &libexec.join(build(plugin))]),
                    b"",
                )
                .success();
            }
        }
        folder
    }

    /// The real Claude Code with no plugin, or `None` if the test must be skipped.
    pub fn bare_claude(&self) -> Option<Claude> {
        self.claude_named_by("CHECKREIN_CLAUDE")
    }

    /// The oldest supported Claude Code, with developer-safety installed.
    pub fn oldest_claude(&self) -> Option<Claude> {
        let claude = self.claude_named_by("CHECKREIN_OLDEST_CLAUDE")?;
        let source = self.marketplace();
        let plugins = ["developer-safety@checkrein"];
        claude.install(source.to_str().unwrap(), &plugins).unwrap();
        Some(claude)
    }

    fn claude_named_by(&self, variable: &str) -> Option<Claude> {
        let Some(binary) = std::env::var_os(variable) else {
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
