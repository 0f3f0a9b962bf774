//! Commands with which an agent would loosen its own reins.

use checkrein_shell::{Invocation, Options, hole};

use super::{Change, Effect, breach, each};
use crate::{pattern, rules};

const OUR_PLUGINS: &str = "*checkrein* developer-safety* project-checks* code-review developer-workflows* hook-authoring*";

pub fn effects(program: &str, call: &Invocation) -> Vec<Effect> {
    let arguments = call.arguments();
    let is = |command| pattern::matches(command, program, arguments);
    let names_us = || {
        arguments.iter().any(|word| {
            pattern::any(OUR_PLUGINS, word)
                || word == "--all"
                || word == "-a"
                || !hole::is_known(word)
        })
    };
    let removes_plugin = is("claude|claude-code|agy plugin|plugins disable|uninstall|remove|rm")
        || is("claude|claude-code plugin|plugins marketplace remove|rm");
    if is("checkrein resume") || is("cargo run checkrein resume") {
        breach(&rules::LIFT_HALT, "")
    } else if is("checkrein trust|allow|steer !--list") || is("checkrein checks init") {
        breach(&rules::SELF_APPROVAL, "")
    } else if is("checkrein restore") {
        // It saves the present first, so only a protected path has anything to lose.
        each(
            Options::parse(arguments, &[]).operands.into_iter().skip(2),
            Change::Append(None),
        )
    } else if (removes_plugin && names_us())
        || is("cargo uninstall *checkrein*")
        || is("pkill|killall ... *checkrein*|command-guard|kill-switch")
        || is("claude|claude-code config set|add|remove|rm ... *hooks*|enabledPlugins*")
        || (is("claude|claude-code --settings")
            && arguments
                .iter()
                .any(|word| word.contains("\"disableAllHooks\"")))
    {
        breach(&rules::DISABLE_HOOKS, "")
    } else {
        Vec::new()
    }
}
