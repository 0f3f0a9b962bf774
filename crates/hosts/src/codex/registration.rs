//! Codex copies each plugin, and runs none of its hooks until the person approves them.

use crate::installs::Marketplace;
use crate::registration::Step;

pub(crate) const APPROVAL: &str =
    "NO HOOK RUNS until you start codex and approve them, after each update too.";

pub(crate) fn install(marketplace: Marketplace, root: &str) -> Vec<Step> {
    let source = [
        // It refuses a second source for the same name.
        remove(marketplace),
        Step::run(&["plugin", "marketplace", "add", root]),
    ];
    let plugins = marketplace
        .ids()
        .map(|id| Step::run(&["plugin", "add", &id]));
    source.into_iter().chain(plugins).collect()
}

pub(crate) fn uninstall(marketplace: Marketplace) -> Vec<Step> {
    let plugins = marketplace
        .ids()
        .map(|id| Step::attempt(&["plugin", "remove", &id]));
    plugins.chain([remove(marketplace)]).collect()
}

fn remove(marketplace: Marketplace) -> Step {
    Step::attempt(&["plugin", "marketplace", "remove", marketplace.name])
}
