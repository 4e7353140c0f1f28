//! Finds the entities that lack their view data after a restore or a load, or in another world. Their ids may live on, so
//! readers of changes would not notice, and a view that dresses what is `Added` would leave them bare.

use super::slot::{GroupCondition, Slot, runners};
use crate::component::ComponentInfo;
use crate::entity::Entity;
use crate::util::index::UniqueId;
use crate::world::World;

/// Who had view data after a view's latest run. It is kept only for a view that reads changes.
#[derive(Default)]
pub(super) struct ViewDataOwners {
    /// The world's timeline.
    seen_in: Option<UniqueId>,
    /// Each component, with how many of `entities` are its owners.
    counts: Vec<(&'static ComponentInfo, usize)>,
    entities: Vec<Entity>,
}

impl ViewDataOwners {
    /// Precedes a run of the view, and lets its readers take those entities for new ones.
    pub(super) fn report_losses(&self, slots: &mut [Slot], conditions: &mut [GroupCondition], world: &World) {
        if self.seen_in.is_some_and(|timeline| timeline != world.timeline) {
            let storage = world.storage();
            let infos = self.counts.iter().flat_map(|&(info, count)| std::iter::repeat_n(info, count));
            let has_lost = |&(&entity, info): &(&Entity, _)| {
                storage.locate(entity).is_some_and(|at| storage.cell(entity, at, info).is_none())
            };
            let lost: Vec<_> = self.entities.iter().zip(infos).filter(has_lost).map(|(&entity, _)| entity).collect();
            runners(slots, conditions).for_each(|runner| runner.renew_in_watches(&lost, storage));
        }
    }

    /// Follows a run of the view.
    pub(super) fn note(&mut self, slots: &mut [Slot], conditions: &mut [GroupCondition], world: &World) {
        self.counts.clear();
        self.entities.clear();
        self.seen_in = Some(world.timeline);
        if runners(slots, conditions).any(|runner| runner.compares_with_last_run()) {
            for set in world.storage().sparse_sets().filter(|set| set.info().is_view()) {
                self.counts.push((set.info(), set.entities().len()));
                self.entities.extend_from_slice(set.entities());
            }
        }
    }
}
