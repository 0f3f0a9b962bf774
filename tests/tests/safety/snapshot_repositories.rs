//! Every kind of repository gives its work back.

use checkrein_tests::{Sandbox, has_program};

use crate::snapshot::{held, saved, stop};

#[test]
fn work_comes_back_in_every_kind_of_repository() {
    let commit =
        "mkdir src other; echo one > src/a; echo two > other/b; git add -A; git commit -qm first";
    let conflict = "git checkout -qb side; echo x > src/a; git commit -qam x; git checkout -q main; \
                    echo y > src/a; git commit -qam y; git merge side || true";
    for (init, then) in [
        ("", "git checkout -q --detach"),
        ("", "git checkout -q --orphan unborn"),
        ("", conflict),
        ("", "git sparse-checkout set src"),
        ("", "git sparse-checkout set --sparse-index src"),
        ("", "git update-index --split-index"),
        (
            "",
            "git config feature.manyFiles true; git update-index --index-version 4",
        ),
        (
            "",
            "git config uploadpack.allowFilter true; mv .git ../origin.git; rm -r *; git clone -q --filter=blob:none --sparse file://$HOME/code/origin.git .; git sparse-checkout set src",
        ),
        ("--object-format=sha256", "true"),
        ("--ref-format=reftable", "true"),
    ] {
        let sandbox = Sandbox::plain();
        // Older gits lack the newest formats.
        if sandbox.sh(&format!("git init -q {init} || echo unsupported")) == "unsupported" {
            continue;
        }
        sandbox.sh(&format!(
            "{commit}; {then}; echo work > src/a; echo new > src/new"
        ));
        let state = || sandbox.sh("git --no-optional-locks status; cksum .git/index; ls");
        let before = state();
        stop(&sandbox).assert_silent();
        assert_eq!(state(), before);
        assert_eq!(held(&sandbox), "other/b src/a src/new", "{init} {then}");
        sandbox.sh("rm src/a src/new");
        sandbox.checkrein(&["restore", "latest"]).success();
        assert_eq!(sandbox.sh("cat src/a src/new"), "work\nnew");
        assert_eq!(state(), before);
    }
}

#[test]
fn a_repository_with_no_commit_and_no_index_is_saved() {
    let sandbox = Sandbox::plain();
    sandbox.sh("git init -q; echo x > first.txt");
    stop(&sandbox).assert_silent();
    assert_eq!(held(&sandbox), "first.txt");
}

#[test]
fn lfs_stores_a_pointer_and_restores_the_file() {
    if !has_program("git-lfs") {
        return;
    }
    let sandbox = Sandbox::repository();
    sandbox.sh("git lfs install --local; git lfs track '*.bin'; echo payload > a.bin");
    stop(&sandbox).assert_silent();
    assert!(saved(&sandbox, "a.bin").starts_with("version https://git-lfs"));
    sandbox.sh("rm a.bin");
    sandbox.checkrein(&["restore", "latest", "a.bin"]).success();
    assert_eq!(sandbox.read("a.bin"), "payload\n");
}

#[test]
fn git_crypt_files_are_never_stored_in_the_clear() {
    if !has_program("git-crypt") {
        return;
    }
    let sandbox = Sandbox::repository();
    sandbox.sh(
        "git-crypt init; echo 'vault filter=git-crypt' > .gitattributes; echo cleartext > vault",
    );
    stop(&sandbox).assert_silent();
    assert!(
        !sandbox
            .sh("git cat-file --batch-all-objects --batch")
            .contains("cleartext")
    );
    sandbox.sh("echo lost > vault");
    sandbox.checkrein(&["restore", "latest"]).success();
    assert_eq!(sandbox.read("vault"), "cleartext\n");
}
