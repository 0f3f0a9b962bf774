//! What a command does that no undo reaches. It cannot be observed, so it goes by the command's words.

use checkrein_base::classes;
use checkrein_shell::{Invocation, Options};
use checkrein_timeline::undo::MADE_A_WORKTREE;

pub const PUSHED: &str = "pushed to a remote";

/// Those that people put before the verb.
const OPTIONS_WITH_VALUES: &[&str] = &[
    "-C", "-c", "-F", "-R", "-n", "--config", "--context", "--cwd", "--dir", "--directory",
    "--filter", "--kube-context", "--kubeconfig", "--namespace", "--prefix", "--project", "--repo",
    "--scope", "--workspace",
];

/// Programs, the words that make them do it, and what they then did that no undo reaches.
const BEYOND: &[(&[&str], &[&str], &str)] = &[
    (&["git"], &["push"], PUSHED),
    (
        &[
            "npm", "pnpm", "yarn", "bun", "pip", "pip3", "pipx", "uv", "poetry", "conda", "gem",
            "bundle", "composer", "apt", "apt-get", "dnf", "yum", "apk", "brew",
        ],
        &[
            "install", "i", "ci", "add", "sync", "require", "update", "upgrade", "uninstall",
            "remove",
        ],
        "installed or removed packages",
    ),
    (
        &["cargo", "go"],
        &["install", "uninstall"],
        "installed or removed packages",
    ),
    (
        &[
            "npm", "pnpm", "yarn", "bun", "cargo", "poetry", "uv", "twine", "gem", "docker",
            "podman",
        ],
        &["publish", "upload", "push"],
        "published something",
    ),
    (
        &["gh", "glab"],
        &[
            "create", "merge", "close", "comment", "edit", "delete", "upload",
        ],
        "changed something on a code host",
    ),
    (
        &[
            "kubectl", "helm", "terraform", "tofu", "pulumi", "vercel", "netlify", "fly", "flyctl",
            "wrangler", "firebase",
        ],
        &[
            "apply", "delete", "destroy", "deploy", "install", "upgrade", "up",
        ],
        "changed a deployment",
    ),
];

pub(crate) fn deed_of(call: &Invocation) -> Option<&'static str> {
    let program = call.program();
    if ["rm", "mv"].contains(&program.as_str())
        && call.arguments().iter().any(|word| is_a_package(word))
    {
        return Some("removed or moved installed packages");
    }
    let options = Options::parse(call.arguments(), OPTIONS_WITH_VALUES);
    if program == "git" && options.operands.starts_with(&["worktree", "add"]) {
        return Some(MADE_A_WORKTREE);
    }
    // `python -m pip install`, `uv pip install` and `gh pr create` have their verb second.
    let depth = if ["gh", "glab", "uv"].contains(&program.as_str()) || program.starts_with("python")
    {
        2
    } else {
        1
    };
    let verbs = &options.operands[..options.operands.len().min(depth)];
    let program = if program.starts_with("python") {
        verbs.first()?
    } else {
        program.as_str()
    };
    let verbs = match (program, verbs) {
        ("vercel", []) if !options.has(&["--version", "-v", "-h"]) => &["deploy"],
        _ => verbs,
    };
    let does = |(programs, words, _): &&(&[&str], &[&str], &str)| {
        programs.contains(&program) && verbs.iter().any(|verb| words.contains(verb))
    };
    let is_rehearsal = options.has(&["--dry-run", "--help"]);
    BEYOND
        .iter()
        .find(does)
        .filter(|_| !is_rehearsal)
        .map(|(.., deed)| *deed)
}

/// Whether `path` lies in a folder of packages, and is no cache. The timeline sees a whole folder go by itself.
fn is_a_package(path: &str) -> bool {
    let names = path
        .split('/')
        .skip_while(|name| !classes::is_dependency_folder(name.as_ref()));
    let inside: Vec<_> = names.skip(1).filter(|name| !name.is_empty()).collect();
    !inside.is_empty()
        && !inside
            .iter()
            .any(|name| name.starts_with('.') || *name == "__pycache__")
}
