//! Brings a repository to the facts that a plan wants. Every part can be done twice.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use checkrein_base::{os, text};
use checkrein_git::{Checkout, Git, records};

use super::repositories::RepositoryPlan;
use super::write::{self, draft_in};
use crate::git::copier::Copier;
use crate::git::facts::{self, Facts};
use crate::git::{self, checkout_at};
use crate::{Entry, Fact, Id, Kind, Timeline};

/// Where the commits that an undo takes off every branch stay within reach.
const KEPT: &str = "refs/undone";
const REASON: &str = "checkrein: undo";

impl RepositoryPlan {
    /// Fails if git would refuse halfway.
    pub(super) fn check_locks(&self) -> Result<()> {
        let Some(checkout) = checkout_at(&self.top.0) else {
            return Ok(());
        };
        let own = ["index", "HEAD"].map(|name| checkout.git_dir.join(name));
        let references = self.touched.iter().filter_map(|fact| match fact {
            Fact::Ref(name) => Some(checkout.common_dir.join(name)),
            _ => None,
        });
        for file in references
            .chain(own)
            .chain([checkout.common_dir.join("packed-refs")])
        {
            let lock = file.with_added_extension("lock");
            ensure!(
                !lock.exists(),
                "git is at work, or has left {} behind",
                text::path(&lock)
            );
        }
        Ok(())
    }
}

impl Timeline {
    /// Removes the repository that is there now, if the plan says so, once its mirror is whole.
    pub(super) fn remove_repository(&self, plan: &RepositoryPlan) -> Result<()> {
        let draft = draft_in(&plan.top.0, "git");
        if let Some(checkout) = checkout_at(&plan.top.0).filter(|_| plan.is_removed()) {
            let name = self.mirror_name(&checkout)?.to_string();
            // A submodule's or a worktree's goes with its `.git` file, and leaves its history be.
            if plan.now.get(&Fact::Repository) == Some(&name)
                && checkout.git_dir == checkout.root.join(".git")
            {
                let mirror = self.mirror(&name);
                let is_whole =
                    mirror.update(&checkout.git_dir, &checkout.common_dir, Copier::unlimited())?;
                ensure!(
                    is_whole,
                    "{} could not be copied",
                    text::path(&checkout.git_dir)
                );
                self.hold_keys(&checkout)?;
                fs_err::rename(&checkout.git_dir, &draft)?;
            }
        }
        if draft.exists() {
            fs_err::remove_dir_all(draft)?;
        }
        Ok(())
    }

    pub(super) fn rebuild_repository(&self, plan: &RepositoryPlan) -> Result<()> {
        let Some(name) = plan.rebuilt_from() else {
            return Ok(());
        };
        self.mirror(name)
            .bring_back(plan.now.contains_key(&Fact::Damaged))?;
        if let Some(checkout) = checkout_at(&plan.top.0) {
            self.set_alias(git::identity(&checkout), Id::parse(name)?)?;
        }
        Ok(())
    }

    pub(super) fn set_facts(&self, plan: &RepositoryPlan, step: i64) -> Result<()> {
        let Some(name) = plan.wanted.get(&Fact::Repository) else {
            return Ok(());
        };
        let top = &plan.top.0;
        let checkout =
            checkout_at(top).with_context(|| format!("{} is no repository", text::path(top)))?;
        let mut touched: Vec<_> = plan.touched.iter().collect();
        if checkout.is_linked_worktree() && plan.rebuilt_from().is_some() {
            let head = plan.wanted.get(&Fact::Head);
            touched.retain(|fact| matches!(fact, Fact::Ref(name) if Some(name) == head && checkout.resolve(name).is_none()));
        }
        if lacks_objects(&checkout, &touched, &plan.wanted)? {
            let objects = self.mirror(name).git().join("objects");
            Copier::unlimited().bring_back(
                &objects,
                &checkout.common_dir.join("objects"),
                false,
            )?;
        }
        let (mut keep, mut delete, mut update) = (String::new(), String::new(), String::new());
        for fact in &touched {
            let wanted = plan.wanted.get(fact);
            for (label, id) in leaving(fact, plan.now.get(fact), wanted) {
                writeln!(keep, "update {KEPT}/{step}/{label} {id}")?;
            }
            match (fact, wanted) {
                (Fact::Ref(_), Some(id)) if id == facts::ELSEWHERE => {}
                (Fact::Ref(name), Some(id)) => writeln!(update, "update {name} {id}")?,
                (Fact::Ref(name), None) => writeln!(delete, "delete {name}")?,
                (Fact::File(name), value) => self.set_file(&checkout, name, value)?,
                _ => {}
            }
        }
        if plan.rebuilt_from().is_some() {
            // What was there before is another repository, or none.
            keep.clear();
        }
        // Apart, since a branch `a/b` cannot be made while `a` is there.
        for commands in [keep, delete, update] {
            update_references(&checkout, commands)?;
        }
        if let Some(head) = plan
            .wanted
            .get(&Fact::Head)
            .filter(|_| touched.contains(&&Fact::Head))
        {
            let set = if head.starts_with("refs/") {
                ["symbolic-ref", "-q"]
            } else {
                ["update-ref", "--no-deref"]
            };
            run(checkout.git(set).args(["-m", REASON, "HEAD", head]))?;
        }
        if touched.contains(&&Fact::Stash) {
            set_stashes(&checkout, plan.wanted.get(&Fact::Stash))?;
        }
        set_index(&checkout, &plan.wanted)?;
        drop_needless_keeps(&checkout)
    }

    fn set_file(&self, checkout: &Checkout, name: &str, value: Option<&String>) -> Result<()> {
        let path = facts::file_path(checkout, name);
        let folder = path.parent().unwrap_or(&path);
        let Some((mode, id)) = value.and_then(|value| value.split_once(' ')) else {
            write::remove(&path)?;
            // Git takes a folder such as `rebase-merge` for an operation that is under way.
            if Path::new(name).starts_with("rebase-merge")
                || name.starts_with("rebase-apply")
                || name.starts_with("sequencer")
            {
                let _ = fs_err::remove_dir(folder);
            }
            return Ok(());
        };
        let entry = Entry {
            kind: Kind::File,
            mode: u32::from_str_radix(mode, 8)?,
            size: 0,
            id: Id::parse(id)?,
        };
        fs_err::create_dir_all(folder)?;
        let draft = draft_in(folder, "file");
        write::write_entry(self, &entry, &draft)?;
        Ok(fs_err::rename(draft, path)?)
    }
}

/// The commits that a fact names now and will not, each with a name to keep it under.
fn leaving(fact: &Fact, now: Option<&String>, wanted: Option<&String>) -> Vec<(String, String)> {
    let Some(now) = now.filter(|&now| Some(now) != wanted) else {
        return Vec::new();
    };
    match fact {
        Fact::Ref(name) => vec![(name.trim_start_matches("refs/").to_owned(), now.clone())],
        Fact::Head if !now.starts_with("refs/") => vec![("detached".into(), now.clone())],
        Fact::Stash => {
            let dropped = now
                .lines()
                .filter(|stash| !wanted.is_some_and(|wanted| wanted.contains(stash)));
            let ids = dropped.filter_map(|stash| stash.split(' ').next());
            ids.map(|id| (format!("stash-{id:.8}"), id.to_owned()))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Whether `git gc` has taken something that the wanted facts name.
fn lacks_objects(checkout: &Checkout, touched: &[&Fact], wanted: &Facts) -> Result<bool> {
    let is_id = |word: &&str| {
        word.len() >= 40
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && word.contains(|digit| digit != '0')
    };
    let facts = touched.iter().filter(|fact| {
        matches!(
            fact,
            Fact::Head | Fact::Ref(_) | Fact::Stash | Fact::Staged(_)
        )
    });
    let words = facts
        .filter_map(|fact| wanted.get(fact))
        .flat_map(|value| value.split_whitespace());
    let ids: String = words.filter(is_id).flat_map(|id| [id, "\n"]).collect();
    let check = checkout
        .git(["cat-file", "--batch-check"])
        .env("GIT_NO_LAZY_FETCH", "1");
    Ok(check.input(ids).text()?.contains(" missing"))
}

fn set_stashes(checkout: &Checkout, stashes: Option<&String>) -> Result<()> {
    run(checkout.git(["update-ref", "-d", "refs/stash"]))?;
    for stash in stashes.into_iter().flat_map(|list| list.lines()) {
        let (id, message) = stash.split_once(' ').unwrap_or((stash, REASON));
        run(checkout.git([
            "update-ref", "--create-reflog", "-m", message, "refs/stash", id,
        ]))?;
    }
    Ok(())
}

/// Makes the index HEAD's tree with the wanted entries staged, and touches no other entry.
fn set_index(checkout: &Checkout, wanted: &Facts) -> Result<()> {
    let tree = facts::tree_of(checkout, checkout.head().map(|id| id.to_string()))?;
    let differences = facts::index_against(checkout, &tree)?;
    let mut entries: BTreeMap<_, _> = differences
        .iter()
        .map(|(path, in_tree, _)| (path, in_tree))
        .collect();
    for (fact, value) in wanted {
        if let Fact::Staged(path) = fact {
            entries.insert(path, value);
        }
    }
    for (path, _, in_index) in &differences {
        if entries.get(path) == Some(&in_index) {
            entries.remove(path);
        }
    }
    let (mut input, mut intended) = (Vec::new(), Vec::new());
    for (path, lines) in &entries {
        let mut lines = lines.as_str();
        if let Some(removal) = lines.strip_suffix(facts::INTENDED) {
            lines = removal;
            // Git takes that mark only for a file that is there.
            if checkout
                .root
                .join(os::path_from_bytes(path))
                .symlink_metadata()
                .is_ok()
            {
                intended.extend([path, &b"\0"[..]].concat());
            }
        }
        for line in lines.lines() {
            input.extend([line.as_bytes(), b"\t", path, b"\0"].concat());
        }
    }
    if !input.is_empty() {
        run(checkout
            .git(["update-index", "-z", "--replace", "--index-info"])
            .input(input))?;
    }
    if !intended.is_empty() {
        let add = ["--literal-pathspecs", "add", "-N", "-f"];
        let paths = ["--pathspec-from-file=-", "--pathspec-file-nul"];
        run(checkout.git(add).args(paths).input(intended))?;
    }
    if facts::is_sparse(checkout) {
        let _ = run(checkout.git(["sparse-checkout", "reapply"]));
    } else {
        set_overlooked(checkout, wanted)?;
    }
    // This only brings git's view of the files up to date.
    let _ = run(checkout.git(["update-index", "-q", "--unmerged", "--refresh"]));
    Ok(())
}

fn set_overlooked(checkout: &Checkout, wanted: &Facts) -> Result<()> {
    let now = facts::overlooked(checkout)?;
    // The commit that the undo has gone back to may lack a file that was marked since.
    let is_new = |fact: &Fact| matches!(fact, Fact::Overlooked(_)) && !now.contains_key(fact);
    let listed = if wanted.keys().any(is_new) {
        checkout.git(["ls-files", "-z"]).bytes()?
    } else {
        Vec::new()
    };
    let is_tracked = |path: &[u8]| records(&listed).any(|name| name == path);
    // The marks that must go come first.
    for (marks, others, prefix) in [(&now, wanted, "--no-"), (wanted, &now, "--")] {
        let mut paths = BTreeMap::<_, Vec<u8>>::new();
        for (fact, option) in marks {
            if let Fact::Overlooked(path) = fact
                && others.get(fact) != Some(option)
                && (now.contains_key(fact) || is_tracked(path))
            {
                paths
                    .entry(option)
                    .or_default()
                    .extend([path, &b"\0"[..]].concat());
            }
        }
        for (option, input) in paths {
            let option = format!("{prefix}{option}");
            run(checkout
                .git(["update-index", &option, "-z", "--stdin"])
                .input(input))?;
        }
    }
    Ok(())
}

/// A commit that a branch, a tag or a stash reaches needs no keeping, as after a redo.
fn drop_needless_keeps(checkout: &Checkout) -> Result<()> {
    let format =
        "--format=%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end) %(refname)";
    let list = checkout.git(["for-each-ref", format, KEPT]).text()?;
    let kept: Vec<_> = list
        .lines()
        .filter_map(|line| line.split_once(' '))
        .collect();
    if kept.is_empty() {
        return Ok(());
    }
    let tips: String = kept.iter().flat_map(|(id, _)| [id, "\n"]).collect();
    let others = ["--not", "--branches", "--tags", "--glob=refs/stas[h]"];
    let alone = checkout
        .git(["rev-list", "--stdin"])
        .args(others)
        .input(tips)
        .text()?;
    let alone: HashSet<_> = alone.lines().collect();
    let needless = kept.iter().filter(|(id, _)| !alone.contains(id));
    update_references(
        checkout,
        needless
            .map(|(_, name)| format!("delete {name}\n"))
            .collect(),
    )
}

fn update_references(checkout: &Checkout, commands: String) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    run(checkout
        .git(["update-ref", "--no-deref", "-m", REASON, "--stdin"])
        .input(commands))
}

/// A git that was killed along with the undo would leave its lock in the repository.
fn run(mut git: Git) -> Result<()> {
    os::detached(&mut git.command);
    git.bytes().map(drop)
}
