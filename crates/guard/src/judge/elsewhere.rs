//! Changes on another machine or in a container. Its files cannot be looked at, so only what is
//! plain from the path counts.

use std::path::{Path, PathBuf};

use checkrein_base::{classes, globs};
use checkrein_shell::{Place, hole, paths};

use super::Judge;
use crate::effects::Change;
use crate::{names, rules};

#[rustfmt::skip]
const SERVER_DATA: &[&str] = &[
    "/var/lib/*", "/var/www*", "/var/backups*", "/data*", "/backup*", "/srv/*", "/opt/*", "/home/*", "/mnt/*", "/etc/*",
];

impl Judge<'_> {
    pub(super) fn file_elsewhere(&mut self, word: &str, change: &Change) {
        let path = paths::normalize(&self.call.directory.clone().unwrap_or_default().join(word));
        let whole = if path.ends_with("*") {
            path.parent().unwrap_or(&path)
        } else {
            &path
        };
        let deletes_tree = matches!(change, Change::DeleteTree);
        if let Place::Container(mounts) = self.call.place.clone() {
            self.through_mounts(&mounts, &path, change);
            let is_volume =
                |(inside, here): &(String, Option<PathBuf>)| here.is_none() && whole == inside;
            if deletes_tree && mounts.iter().any(is_volume) && !classes::is_leftover(&path) {
                self.report(&rules::DELETE_REMOTE, word);
            }
        } else if matches!(change, Change::Replace(_)) && names::is_disk(word) {
            self.report(&rules::WRITE_DISK, word);
        } else if deletes_tree && self.matters_on_a_server(whole) {
            self.report(&rules::DELETE_REMOTE, word);
        }
    }

    /// A path in a mounted directory is one on this machine.
    fn through_mounts(
        &mut self,
        mounts: &[(String, Option<PathBuf>)],
        path: &Path,
        change: &Change,
    ) {
        for (inside, here) in mounts {
            if let (Ok(rest), Some(here)) = (path.strip_prefix(inside), here) {
                self.file(
                    &paths::to_word(&here.join(rest)).replace('*', &hole::unknown()),
                    change,
                );
            }
        }
    }

    fn matters_on_a_server(&self, path: &Path) -> bool {
        let is_home =
            path == self.situation.shell.home || path.parent() == Some(Path::new("/home"));
        let is_disposable = classes::is_leftover(path) || names::is_system_cache(path);
        (path.has_root() && (is_home || names::is_system_root(path)))
            || (globs::any(SERVER_DATA, &paths::to_word(path)) && !is_disposable)
    }
}
