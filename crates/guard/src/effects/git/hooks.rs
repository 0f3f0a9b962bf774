//! Ways to keep the project's git hooks from running.

use checkrein_base::globs;
use checkrein_shell::{Options, listed};

use super::{Action, Command};
use crate::rules;

const VERBS_WITH_HOOKS: &[&str] = &[
    "commit", "push", "merge", "pull", "rebase", "am", "cherry-pick", "revert",
];
/// The switches of husky, pre-commit, lefthook, overcommit and their like.
const SWITCHES: &[&str] = &[
    "HUSKY=0", "HUSKY_SKIP_HOOKS=1", "HUSKY_SKIP_HOOKS=true", "SKIP=*", "PREK_SKIP=*",
    "LEFTHOOK=0", "LEFTHOOK=false", "LEFTHOOK_EXCLUDE=*", "OVERCOMMIT_DISABLE=1",
    "SKIP_SIMPLE_GIT_HOOKS=1", "HK=0", "HK_SKIP_*=*",
];

pub(super) fn read(command: &mut Command) {
    // What follows `-u` or `-S` in one word is its value, as in `-uno`.
    let has_value = |word: &&String| word.starts_with("-u") || word.starts_with("-S");
    let arguments: Vec<_> = command
        .arguments
        .iter()
        .filter(|word| !has_value(word))
        .cloned()
        .collect();
    let options = Options::parse(
        &arguments,
        &[
            "-m", "-F", "-C", "-c", "-o", "-t", "--message", "--file", "--author", "--date",
        ],
    );
    let is_switch = |(name, value): &(String, String)| {
        !value.is_empty() && globs::any(SWITCHES, &format!("{name}={value}"))
    };
    if listed(VERBS_WITH_HOOKS, command.verb) {
        // Git takes an option that is cut short. For `push`, `-n` is a dry run.
        let is_no_verify =
            |name: &str| name.starts_with("--no-veri") && "--no-verify".starts_with(name);
        let says_so = options.flags.iter().any(|(name, _)| is_no_verify(name))
            || (listed(&["commit", "am"], command.verb) && options.has(&["-n"]));
        let is_dry =
            options.has(&["--dry-run"]) || (command.verb == "push" && options.has(&["-n"]));
        let hides_them = command.call.arguments().iter().any(|word| {
            word.trim_end_matches("/dev/null")
                .eq_ignore_ascii_case("core.hooksPath=")
        });
        if !is_dry && (says_so || hides_them || command.call.environment.iter().any(is_switch)) {
            command.act(Action::Breach(&rules::SKIP_GIT_HOOKS));
        }
    } else if command.verb == "config"
        && (options.has(&["--unset", "--unset-all"]) || options.operands.first() == Some(&"unset"))
        && options
            .operands
            .iter()
            .any(|key| key.eq_ignore_ascii_case("core.hooksPath"))
    {
        command.act(Action::UnsetHooksPath);
    }
}
