//! Where a project keeps its programs, and what installs them.

use std::path::{Path, PathBuf};

use crate::manifest;

const PACKAGE_PROGRAMS: &[&str] = &["node_modules/.bin", "vendor/bin"];
/// Each with its interpreter.
const VIRTUALENV_PROGRAMS: &[(&str, &str)] = &[
    (".venv/bin", "python"),
    ("venv/bin", "python"),
    (".venv/Scripts", "python.exe"),
    ("venv/Scripts", "python.exe"),
];
const LOCK_FILES: &[(&str, &str)] = &[
    ("pnpm", "pnpm-lock.yaml"),
    ("yarn", "yarn.lock"),
    ("bun", "bun.lock"),
    ("bun", "bun.lockb"),
    ("npm", "package-lock.json"),
    ("pnpm", "pnpm-workspace.yaml"),
];

/// `directory` and each one above it, as far as `top`.
pub fn upward<'a>(directory: &'a Path, top: &'a Path) -> impl Iterator<Item = &'a Path> {
    directory
        .ancestors()
        .take_while(move |above| above.starts_with(top))
}

/// The folders of programs that are installed in `directory` itself.
pub fn program_folders(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let virtualenvs = VIRTUALENV_PROGRAMS.iter().map(|(folder, _)| folder);
    let names = PACKAGE_PROGRAMS.iter().chain(virtualenvs);
    names
        .map(|name| directory.join(name))
        .filter(|path| path.is_dir())
}

/// The interpreter of the virtual environment in `directory` itself.
pub fn virtualenv_python(directory: &Path) -> Option<PathBuf> {
    VIRTUALENV_PROGRAMS
        .iter()
        .map(|(folder, python)| directory.join(folder).join(python))
        .find(|python| python.exists())
}

/// npm, pnpm, yarn or bun, by the nearest `packageManager` or lock file.
pub fn package_manager(directory: &Path, top: &Path) -> &'static str {
    let in_use = |folder: &Path| {
        let package = manifest::package(folder);
        let declared = package["packageManager"].as_str();
        let declared = declared.and_then(|declared| declared.split('@').next());
        let named = LOCK_FILES.iter().find(|(name, _)| Some(*name) == declared);
        named.or_else(|| {
            LOCK_FILES
                .iter()
                .find(|(_, file)| folder.join(file).exists())
        })
    };
    let found = upward(directory, top).find_map(in_use);
    found.map_or("npm", |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use assert_fs::TempDir;
    use assert_fs::prelude::*;

    use super::*;

    #[test]
    fn the_nearest_sign_of_a_package_manager_wins() {
        let top = TempDir::new().unwrap();
        let member = top.child("packages/web");
        member.child("package.json").write_str("{}").unwrap();
        assert_eq!(package_manager(&member, &top), "npm");
        let declared = r#"{"packageManager": "yarn@4.1.0"}"#;
        top.child("package.json").write_str(declared).unwrap();
        top.child("pnpm-lock.yaml").touch().unwrap();
        assert_eq!(package_manager(&member, &top), "yarn");
        member.child("package-lock.json").touch().unwrap();
        assert_eq!(package_manager(&member, &top), "npm");
    }
}
