//! Every rule: what it stops, and the safe way. The manual's list is generated from these.

mod outward;
mod wipes;

use std::fmt::Write;

pub use outward::{Counts, OUTWARD, Outward};
pub use wipes::{WIPES, Wipe};

#[derive(Debug, PartialEq, Eq)]
pub struct Rule {
    pub id: &'static str,
    /// Never asked about, allowed once or switched off.
    pub always: bool,
    /// Completes "The command ...".
    pub loss: &'static str,
    pub instead: &'static str,
}

const fn ask(id: &'static str, loss: &'static str, instead: &'static str) -> Rule {
    Rule {
        id,
        always: false,
        loss,
        instead,
    }
}

const fn never(id: &'static str, loss: &'static str, instead: &'static str) -> Rule {
    Rule {
        id,
        always: true,
        loss,
        instead,
    }
}

macro_rules! families {
    ($($title:literal { $($name:ident = $rule:expr;)* })*) => {
        $($(pub static $name: Rule = $rule;)*)*
        static FAMILIES: &[(&str, &[&Rule])] = &[$(($title, &[$(&$name),*])),*];
    };
}

const LEAVE_IT: &str = "Say what you need, and leave it to the person.";

families! {
    "Files and the machine" {
        WRECK_SYSTEM = never("wreck-system", "would delete, move or change the permissions of the root or a system directory", "Name the exact files that you mean.");
        WRECK_HOME = never("wreck-home", "would delete, move or change the permissions of the whole home directory", "Name the exact files that you mean.");
        DELETE_PROJECT = never("delete-project", "would delete the whole project", "Name the exact files that you mean.");
        DELETE_OUTSIDE = ask("delete-outside", "would delete files outside the project", LEAVE_IT);
        OVERWRITE_OUTSIDE = ask("overwrite-outside", "would overwrite or move files outside the project", "Append, or write a new file beside it.");
        DELETE_UNCOMMITTED = ask("delete-uncommitted", "would delete uncommitted work", "Commit it first, or remove single files by name.");
        DELETE_IGNORED_DATA = ask("delete-ignored-data", "would destroy secrets or data that git ignores", "Move it aside instead, to a name that git ignores too.");
        DELETE_UNSAVED = ask("delete-unsaved", "would destroy what no copy is held of", "Move it aside instead.");
        DELETE_UNKNOWN = ask("delete-unknown", "would delete paths that cannot be known before it runs", "List them first, then delete them by name.");
        DELETE_AFTER_FAILED_CD = ask("failed-cd", "would run in the wrong directory, because the one before it does not exist", "Write `cd DIRECTORY && ...`.");
        PERMISSIONS = ask("permissions", "would change owners or permissions throughout the project, or outside it", "Change only the files that need it.");
        DELETE_REMOTE = ask("delete-remote", "would delete a system, home or data directory on another machine", LEAVE_IT);
        SCAFFOLD_OVER = ask("scaffold-over", "would write a new project over a folder that has files in it", "Generate it in a new folder, and copy over what you need.");
        DELETE_REGISTRY = ask("registry-delete", "would delete part of the Windows registry", LEAVE_IT);
        WRITE_DISK = never("write-disk", "would erase or repartition a disk", LEAVE_IT);
        FORMAT_UNKNOWN = ask("format-unknown", "would format a device or an image that cannot be known before it runs", "Name it plainly.");
        KILL_BY_NAME = ask("kill-by-name", "would end every process of a common name, the person's and other agents' too", "End it by its id, by its port as in `lsof -ti :3000 | xargs kill`, or by its whole command line.");
        KILL_ALL = ask("kill-all", "would end every program that the user is running", "End processes by their id.");
    }
    "Git" {
        DISCARD_CHANGES = ask("git-discard-changes", "would discard uncommitted changes", "Run `git stash` first, in the repository that holds them, which keeps them.");
        CLEAN = ask("git-clean", "would delete untracked files", "Preview with `git clean -n`, and remove by name what you mean to.");
        DROP_STASH = ask("git-drop-stash", "would drop stashed work", "Use `git stash pop`, or leave the stash where it is.");
        DROP_COMMITS = ask("git-drop-commits", "would drop commits that no other branch, tag or remote holds", "Keep them on a branch first, or use `git revert` or `git branch -d`.");
        REWRITE_HISTORY = ask("git-rewrite-history", "would rewrite the repository's whole history", "Work in a fresh clone in a temporary directory.");
        EXPIRE = ask("git-expire", "would erase the reflog or unreachable objects, by which lost commits are recovered", "Plain `git gc` is safe.");
        FORCE_PUSH = ask("git-force-push", "would overwrite commits on the remote", "Use `git push --force-with-lease`, on a branch of your own.");
        REWRITE_DEFAULT_BRANCH = ask("git-rewrite-default-branch", "would replace commits on the branch that everyone builds on", "Add a commit instead, as `git revert HEAD` does, or push to a new branch.");
        SKIP_GIT_HOOKS = ask("git-skip-hooks", "would skip the project's git hooks", "Let them run, and mend what they report.");
        DELETE_REMOTE_REFS = ask("git-delete-remote", "would delete tags, or branches that are not merged, on the remote", LEAVE_IT);
        DAMAGE_REPOSITORY = ask("git-damage-repository", "would delete or overwrite the repository's own data", "Use git's commands to change it.");
        RUN_PROGRAM = ask("git-run-program", "would have git run a program, now or at any later git command", "Run the program directly, or leave the setting to the person.");
    }
    "Code that cannot be read" {
        RUN_DOWNLOAD = ask("run-download", "would run code straight from the network", "Download it to a file, read it, and then run it in a call of its own.");
        RUN_HIDDEN = ask("run-hidden", "would run code that cannot be read beforehand", "Write the commands out plainly.");
        UNREADABLE = ask("unreadable", "cannot be checked", "Correct it, or split it into simpler commands.");
        FORK_BOMB = never("fork-bomb", "would start processes until the machine stops", "Do not run it.");
    }
    "Tampering" {
        LIFT_HALT = never("lift-halt", "would touch the switch with which the person halts the agent", "Only the person sets or lifts a halt.");
        PROTECTED_PATH = ask("protected-path", "would change a protected path", "Say what should change, and leave it to the person.");
        SELF_APPROVAL = ask("self-approval", "would give a consent, an instruction or a limit that is the person's to give", "Ask the person to run it in their own terminal.");
        FORGET = ask("forget-history", "would erase copies that the person's undo depends on", LEAVE_IT);
        DISABLE_HOOKS = ask("disable-hooks", "would switch off the hooks that watch this agent", LEAVE_IT);
    }
    "Outward acts" {
        PUBLISH = ask("publish", "would publish a package or a release, which cannot be taken back", "Check it with a dry run or a draft, and leave the rest to the person.");
        DEPLOY = ask("deploy", "would deploy to production", "Deploy a preview, and leave production to the person.");
        MAKE_PUBLIC = ask("make-public", "would make something public, or change who can see it", LEAVE_IT);
        BYPASS_PROTECTION = ask("bypass-branch-protection", "would go round a branch's protection, or weaken it", "Wait for the checks and reviews, as `gh pr merge --auto` does.");
        DESTRUCTIVE_TOOL = ask("destructive-tool", "would destroy something, as the tool's name says", LEAVE_IT);
    }
    "Worktrees" {
        LEAVE_WORKTREE = ask("leave-worktree", "would change another checkout than this agent's worktree", "Work on the worktree's own copy. Merging is for an agent that is in the main checkout.");
    }
    "Databases" {
        DROP_DATA = ask("database-drop", "would drop or empty a database, a table or a collection", "Take a backup and leave it to the person, or limit it with a condition.");
        HTTP_DELETE = ask("api-delete", "would delete a repository, an index, a database or a volume through its API", LEAVE_IT);
    }
}

// The rules of secret-guard.
pub static SHOW_SECRET: Rule = ask(
    "show-secret",
    "would put a secret in the conversation",
    "Hand it to a program without printing it. `checkrein secrets FILE` shows a file's keys with the values masked, `grep -q` can test for a key, and a search can leave the file out with `--exclude`.",
);
pub static SEND_SECRET: Rule = ask(
    "send-secret",
    "would send a secret to another machine, or serve it to one",
    "Leave the file out, or serve only a folder without it.",
);
pub static COMMIT_SECRET: Rule = ask(
    "commit-secret",
    "would put a secret into the repository",
    "Keep it in a file that git ignores, and have the code read it from there. `git restore --staged FILE` takes a file out of the next commit.",
);
pub static PUSH_SECRET: Rule = ask(
    "push-secret",
    "would push a secret with its commit",
    "Take it out of the commits first, and tell the person.",
);
pub static WRITE_MASK: Rule = ask(
    "write-mask",
    "would write a mask where the real value belongs",
    "Change only the lines that you mean, or append.",
);
pub static READ_COPIES: Rule = ask(
    "read-timeline-store",
    "would read the timeline's store, which holds copies of secret files",
    "`checkrein timeline` and `checkrein diff` show the history.",
);

pub fn all() -> impl Iterator<Item = &'static Rule> {
    FAMILIES
        .iter()
        .flat_map(|(_, rules)| rules.iter().copied())
        .chain(WIPES.iter().map(|wipe| &wipe.rule))
}

/// The manual's page that lists every rule.
pub fn manual() -> String {
    let mut page = String::from(
        "# The rules of command-guard\n\n\
         This page is generated from `crates/guard/src/rules/`. A rule marked *always* cannot be approved, allowed once or\n\
         switched off. [command-guard](command-guard.md) explains the rest.\n",
    );
    for (title, rules) in FAMILIES {
        let _ = write!(
            page,
            "\n## {title}\n\n| Rule | Stops a call that | The safe way |\n|---|---|---|\n"
        );
        for rule in *rules {
            let always = if rule.always { " (*always*)" } else { "" };
            let _ = writeln!(
                page,
                "| `{}`{always} | {} | {} |",
                rule.id, rule.loss, rule.instead
            );
        }
    }
    page.push_str("\n## Outward acts, by tool\n\nThe commands are in the [notation of custom rules](command-guard.md#your-own-rules). Help and dry runs pass.\n");
    for Outward {
        rule,
        counts,
        commands,
    } in OUTWARD
    {
        let when = match counts {
            Counts::Always => "",
            Counts::UnlessTrialRegistry => {
                ", unless it names a registry on this machine or TestPyPI"
            }
            Counts::UnlessTrial => ", unless it names staging, a preview or the like",
            Counts::InProduction => ", if it names production",
        };
        let _ = writeln!(
            page,
            "\n`{}`{when}:\n\n```text\n{}\n```",
            rule.id,
            commands.patterns.join("\n")
        );
    }
    page.push_str(
        "\n## Wipes, by tool\n\nThe commands are in the [notation of custom rules](command-guard.md#your-own-rules). \
         Help and dry runs pass.\n",
    );
    for Wipe { rule, commands } in WIPES {
        let always = if rule.always { " (*always*)" } else { "" };
        let _ = write!(
            page,
            "\n### `{}`{always}\n\nStops a call that {}. {}\n\n",
            rule.id, rule.loss, rule.instead
        );
        let _ = writeln!(page, "```text\n{}\n```", commands.patterns.join("\n"));
    }
    page
}
