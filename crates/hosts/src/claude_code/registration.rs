//! Claude Code runs a directory marketplace's plugins in place.

use super::LAYOUT;
use crate::installs::Marketplace;
use crate::registration::Step;

pub(crate) fn install(marketplace: Marketplace, root: &str) -> Vec<Step> {
    let mut steps = vec![Step::run(&["plugin", "marketplace", "add", root])];
    for id in marketplace.ids() {
        steps.push(Step::run(&["plugin", "install", &id]));
        steps.push(Step::run(&["plugin", "update", &id]));
    }
    steps
}

pub(crate) fn uninstall(marketplace: Marketplace) -> Vec<Step> {
    // This takes the marketplace's plugins with it, but leaves its copies of them.
    let remove = Step::attempt(&["plugin", "marketplace", "remove", marketplace.name]);
    let copies = LAYOUT
        .own_folder()
        .map(|folder| folder.join("plugins/cache").join(marketplace.name));
    [remove]
        .into_iter()
        .chain(copies.map(Step::Remove))
        .collect()
}
