//! Refuses to remove a component that another on the same entity requires.

use super::World;
use crate::component::{ComponentInfo, ComponentSet, Traits};
use crate::entity::Location;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::Selection;

impl World {
    /// Fails if the entity would keep a component that requires one of `set`.
    #[inline(always)]
    pub(super) fn check_removal(&self, at: Location, set: &impl ComponentSet) -> Result {
        if self.storage().any_has(Selection::Row(at), Traits::REQUIRES) {
            self.check_requirers(at, set)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn check_requirers(&self, at: Location, set: &impl ComponentSet) -> Result {
        for kept in self.storage().components_at(at) {
            for required in kept.requirements.iter().filter(|required| set.any(|gone| gone.id == required.id)) {
                // What is left of a despawned entity has lost most of its components anyway.
                if !set.any(|gone| gone == kept) && !self.holds_despawned(at.table) {
                    return Err(self.still_required(at, required.info(), kept));
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn still_required(&self, at: Location, part: &ComponentInfo, by: &ComponentInfo) -> Error {
        let entity = self.storage().tables()[at.table].label(at.row.get());
        let message =
            format!("cannot remove `{part}` from entity {entity}, whose `{by}` requires it; remove both together");
        Error::new(ErrorKind::Required, message)
    }
}
