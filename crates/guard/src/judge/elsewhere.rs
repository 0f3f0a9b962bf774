//! Changes on another machine or in a container.

use std::path::Path;

use checkrein_shell::{Place, hole, paths};

use super::Judge;
use crate::effects::Change;
use crate::{names, pattern, rules};

impl Judge<'_> {
    /// Another file system cannot be looked at, so only what is plain from the path counts.
    pub(super) fn file_elsewhere(&mut self, word: &str, change: &Change) {
        let path = paths::normalize(
            &self
                .call
                .directory
                .as_deref()
                .unwrap_or(Path::new(""))
                .join(word),
        );
        if let Place::Container(mounts) = self.call.place.clone() {
            for (inside, outside) in mounts {
                match (path.strip_prefix(&inside), outside) {
                    (Ok(rest), Some(outside)) => self.file(
                        &paths::to_word(&outside.join(rest)).replace('*', &hole::unknown()),
                        change,
                    ),
                    (Ok(rest), None)
                        if matches!(change, Change::DeleteTree)
                            && !names::is_leftover(&path)
                            && (rest.as_os_str().is_empty() || rest == "*") =>
                    {
                        self.find(&rules::DELETE_REMOTE, word)
                    }
                    _ => {}
                }
            }
            return;
        }
        let whole = if path.ends_with("*") {
            path.parent().unwrap_or(&path)
        } else {
            &path
        };
        let is_vital = whole.has_root()
            && (names::is_system_root(whole)
                || whole == self.situation.shell.home
                || whole.parent() == Some(Path::new("/home")));
        let holds_data = pattern::any(
            "/var/lib/* /var/www* /data* /srv/* /opt/* /home/* /mnt/* /etc/* /var/backups* /backup*",
            &paths::to_word(whole),
        );
        let is_disposable = names::is_leftover(whole) || names::is_system_cache(whole);
        match change {
            Change::Replace(_) if names::is_disk(word) => self.find(&rules::WRITE_DISK, word),
            Change::DeleteTree if is_vital || (holds_data && !is_disposable) => {
                self.find(&rules::DELETE_REMOTE, word)
            }
            _ => {}
        }
    }
}
