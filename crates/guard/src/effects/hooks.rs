//! Commands with which an agent would loosen its own reins.

use checkrein_base::globs;
use checkrein_shell::{Invocation, Options, hole};

use super::{Change, Effect, breach, each};
use crate::{pattern, rules};

const OUR_PLUGINS: &[&str] = &[
    "*checkrein*", "developer-safety*", "project-checks*", "code-review", "developer-workflows*",
    "hook-authoring*",
];

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let arguments = call.arguments();
    let is = |command| pattern::matches(command, program, arguments);
    if is("checkrein resume") || is("cargo run checkrein resume") {
        breach(&rules::LIFT_HALT, "")
    } else if is("checkrein trust|allow|steer !--list")
        || is("checkrein checks init")
        || is("checkrein away|back|init")
    {
        breach(&rules::SELF_APPROVAL, "")
    } else if is("checkrein forget") {
        breach(&rules::FORGET, "")
    } else if is("pre-commit|prek|lefthook|husky|hk uninstall")
        || is("overcommit --uninstall")
        || is("npm version --no-commit-hooks")
    {
        breach(&rules::SKIP_GIT_HOOKS, "")
    } else if is("checkrein restore") {
        // It saves the present first, so only a protected path has anything to lose.
        let files = Options::parse(arguments, &[]).operands.into_iter().skip(2);
        each(files, Change::Append(None))
    } else if is("cargo uninstall *checkrein*")
        || is("checkrein uninstall")
        || is("checkrein install --from")
        || is("pkill|killall ... *checkrein*|command-guard|kill-switch")
    {
        breach(&rules::DISABLE_HOOKS, "")
    } else {
        Vec::new()
    }
}

/// For a call whose program is a host's own command.
pub fn of_host(call: &Invocation, switches: &[&str]) -> Vec<Effect> {
    let arguments = call.arguments();
    let is = |command| pattern::matches(command, "", arguments);
    let may_name_us = |word: &String| {
        globs::any(OUR_PLUGINS, word) || word == "--all" || word == "-a" || !hole::is_known(word)
    };
    let removes_plugin = is("* plugin|plugins disable|uninstall|remove|rm !--help")
        || is("* plugin|plugins marketplace remove|rm !--help");
    if (removes_plugin && arguments.iter().any(may_name_us))
        || switches
            .iter()
            .any(|switch| pattern::matches(switch, &call.program(), arguments))
        || (is("* --settings")
            && arguments
                .iter()
                .any(|word| word.contains("\"disableAllHooks\"")))
    {
        breach(&rules::DISABLE_HOOKS, "")
    } else {
        Vec::new()
    }
}
