//! Copilot runs a directory marketplace's plugins in place.

use crate::installs::Marketplace;
use crate::registration::Step;

pub(crate) fn install(marketplace: Marketplace, root: &str) -> Vec<Step> {
    // It refuses a second source for the same name.
    let mut steps = uninstall(marketplace);
    steps.push(Step::run(&["plugin", "marketplace", "add", root]));
    steps.extend(
        marketplace
            .ids()
            .map(|id| Step::run(&["plugin", "install", &id])),
    );
    steps
}

pub(crate) fn uninstall(marketplace: Marketplace) -> Vec<Step> {
    vec![Step::attempt(&[
        "plugin", "marketplace", "remove", "--force", marketplace.name,
    ])]
}
