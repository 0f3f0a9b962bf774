//! The quick way through a folder in which nothing has happened, as in nearly all of them. Its own
//! time shows that no entry came or went, so it is not read, and each known entry is only asked
//! for its times.

use std::path::Path;

use super::listing::StoredListing;

/// Whether the folder and all in it are as `listing` has them.
#[cfg(unix)]
pub(super) fn is_as_listed(folder: &Path, listing: &StoredListing) -> bool {
    use rustix::fs::{AtFlags, Mode, OFlags, Stat};

    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types differ between systems"
    )]
    fn stamp(stat: Stat) -> u64 {
        let time = |seconds: i64, nanoseconds: u64| {
            (seconds as u64)
                .wrapping_mul(1_000_000_000)
                .wrapping_add(nanoseconds)
        };
        crate::entry::mix([
            stat.st_size as u64,
            time(stat.st_mtime as i64, stat.st_mtime_nsec as u64),
            time(stat.st_ctime as i64, stat.st_ctime_nsec as u64),
            stat.st_ino as u64,
        ])
    }

    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let Ok(folder) = rustix::fs::open(folder, flags, Mode::empty()) else {
        return false;
    };
    rustix::fs::fstat(&folder).map(stamp) == Ok(listing.stamp)
        && listing.nodes.iter().all(|(name, node)| {
            rustix::fs::statat(&folder, *name, AtFlags::SYMLINK_NOFOLLOW).map(stamp)
                == Ok(node.stamp)
        })
}

/// Reading a folder gives its entries' times for nothing there.
#[cfg(not(unix))]
pub(super) fn is_as_listed(_: &Path, _: &StoredListing) -> bool {
    false
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::look::PROJECT;
    use crate::{Limits, Store};

    #[test]
    fn only_a_folder_in_which_nothing_happened_is_passed_over() {
        let scratch = assert_fs::TempDir::new().unwrap();
        let root = checkrein_base::paths::real(&scratch).join("project");
        let folder = root.join("src");
        fs_err::create_dir_all(&folder).unwrap();
        let timeline = Store::new(scratch.join("store"), Limits::default())
            .open(&root)
            .unwrap();
        for (name, content) in [("a", "one"), ("a", "two"), ("b", "new")] {
            let is_passed_over = || {
                let listings = timeline.listings(PROJECT, &folder).unwrap();
                let listing = listings.get(&folder);
                listing.is_some_and(|stored| {
                    is_as_listed(&folder, &postcard::from_bytes(stored).unwrap())
                })
            };
            fs_err::write(folder.join(name), content).unwrap();
            assert!(!is_passed_over(), "{name}: {content}");
            std::thread::sleep(Duration::from_millis(50));
            timeline.look().unwrap();
            assert!(is_passed_over(), "{name}: {content}");
        }
    }
}
