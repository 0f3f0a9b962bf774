use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use checkrein_tests::{Sandbox, json};
use fastrand::Rng;

/// Few enough that a name is often a file in one state and a folder or a link in the next.
const NAMES: &[&str] = &["a", "b c", "-d", "日本", "*", ":e", "f\n\"g"];

#[derive(Debug, PartialEq)]
pub enum Entry {
    File { bytes: Vec<u8>, mode: u32 },
    Link(PathBuf),
}

#[test]
fn restoring_gives_back_the_same_bytes_and_modes() {
    let mut rng = crate::rng();
    for round in crate::rounds(30) {
        let sandbox = Sandbox::repository();
        if rng.bool() {
            sandbox.sh("echo '* text=auto' > .git/info/attributes");
        }
        edit(&sandbox.project, &mut rng, false);
        sandbox.sh("git add -A; git commit -q --allow-empty -m base");
        let change = |rng: &mut Rng| {
            edit(&sandbox.project, rng, true);
            if rng.bool() {
                sandbox.sh("git add -A");
                edit(&sandbox.project, rng, true);
            }
            entries(&sandbox.project)
        };
        let at_start = change(&mut rng);
        sandbox
            .fire("commit-on-stop", "UserPromptSubmit", json!({}))
            .assert_silent();
        let at_end = change(&mut rng);

        let said = sandbox.checkrein(&["undo"]).success().stdout;
        assert_eq!(entries(&sandbox.project), at_start, "round {round}: {said}");
        if let Some((_, name)) = said.trim_end().rsplit_once("checkrein restore ") {
            sandbox.checkrein(&["restore", name]).success();
        }
        assert_eq!(
            entries(&sandbox.project),
            at_end,
            "round {round}, undoing the undo"
        );
    }
}

pub fn edit(folder: &Path, rng: &mut Rng, with_crlf: bool) {
    for _ in 0..rng.usize(1..12) {
        let mut path = folder.to_owned();
        for _ in 0..rng.usize(0..3) {
            path.push(rng.choice(NAMES).unwrap());
            if !path
                .symlink_metadata()
                .is_ok_and(|metadata| metadata.is_dir())
            {
                let _ = fs_err::remove_file(&path);
                fs_err::create_dir(&path).unwrap();
            }
        }
        path.push(rng.choice(NAMES).unwrap());
        let _ = fs_err::remove_file(&path).or_else(|_| fs_err::remove_dir_all(&path));
        let pieces: &[&[u8]] = &[b"x", b"y", b"\n", b"\xff", b"\0", b"\r\n"];
        let pieces = &pieces[..pieces.len() - usize::from(!with_crlf)];
        match rng.u8(0..6) {
            0 => {}
            1 => symlink(rng.choice(NAMES).unwrap(), &path).unwrap(),
            _ => {
                let bytes: Vec<_> = (0..rng.usize(0..5))
                    .map(|_| *rng.choice(pieces).unwrap())
                    .collect();
                fs_err::write(&path, bytes.concat()).unwrap();
                let access = path.metadata().unwrap().permissions().mode();
                let execute = if rng.bool() { (access & 0o444) >> 2 } else { 0 };
                fs_err::set_permissions(&path, PermissionsExt::from_mode(access | execute))
                    .unwrap();
            }
        }
    }
}

pub fn entries(folder: &Path) -> BTreeMap<PathBuf, Entry> {
    let mut found = BTreeMap::new();
    for path in fs_err::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
    {
        let metadata = path.symlink_metadata().unwrap();
        if metadata.is_symlink() {
            found.insert(path.clone(), Entry::Link(path.read_link().unwrap()));
        } else if metadata.is_file() {
            let (bytes, mode) = (fs_err::read(&path).unwrap(), metadata.permissions().mode());
            found.insert(path, Entry::File { bytes, mode });
        } else if !path.ends_with(".git") {
            found.extend(entries(&path));
        }
    }
    found
}
