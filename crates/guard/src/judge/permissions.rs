//! What a change of owner or mode would break.

use checkrein_base::{classes, globs};
use checkrein_shell::hole;

use super::Judge;
use super::places::Zone;
use super::target::Target;
use crate::effects::Strength;
use crate::{names, rules};

/// Lower ids are the system's own.
const FIRST_PERSONAL_ID: u32 = 500;

impl Judge<'_> {
    pub(super) fn permissions(&mut self, target: &Target, recursive: bool, strength: Strength) {
        let is_extreme = strength == Strength::Extreme;
        let does_harm = match self.places().zone(target) {
            Zone::Project(root) => {
                let is_leftover = target
                    .path
                    .strip_prefix(root)
                    .is_ok_and(classes::is_leftover);
                recursive && is_extreme && target.path.is_dir() && !is_leftover
            }
            Zone::Outside if self.is_routine(target, strength) => false,
            Zone::Outside => {
                let matters = target.exists()
                    || self.places().is_vital(&target.known)
                    || names::is_system_root(&target.path);
                recursive || !target.is_exact() || (is_extreme && matters)
            }
            Zone::Unknown => recursive && is_extreme,
            Zone::Disposable => false,
        };
        if does_harm {
            self.report(&rules::PERMISSIONS, self.show(&target.path));
        }
    }

    fn is_routine(&self, target: &Target, strength: Strength) -> bool {
        let is_private_mode = |mode: &String| globs::any(&["*00", "go-*"], mode);
        let makes_keys_private = strength != Strength::Extreme
            && target
                .known
                .strip_prefix(&self.places().home)
                .is_ok_and(names::is_personal)
            && self.call.arguments().iter().any(is_private_mode);
        strength == Strength::Mild
            || makes_keys_private
            || (self.gives_back_to_person() && !names::is_system(&target.path))
    }

    /// Whether the call is a `chown` with which people take their own files back.
    pub(super) fn gives_back_to_person(&self) -> bool {
        let operand = self
            .call
            .arguments()
            .iter()
            .find(|word| !word.starts_with('-'));
        let Some(owner) = operand.and_then(|word| word.split(':').next()) else {
            return false;
        };
        let is_person = self
            .places()
            .home
            .file_name()
            .is_some_and(|user| user == owner)
            || !hole::is_known(owner)
            || owner.parse().is_ok_and(|id: u32| id >= FIRST_PERSONAL_ID);
        self.call.program() == "chown" && is_person
    }
}
