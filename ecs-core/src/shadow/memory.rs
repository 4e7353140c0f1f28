//! A shadow in a snapshot or a save.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::{Comparable, Departed, MarkIndex, RowSet, Shadow, Whole};
use crate::component::{Component, ComponentInfo};
use crate::entity::Entity;
use crate::storage::{BoxedResource, Grant, RawVec, Version};

/// How much of what a reader knows is written down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// What the world no longer shows.
    Difference,
    /// All of it, for a save in which somebody may edit the world.
    Whole,
}

/// What a reader knows.
pub(crate) enum Baseline {
    Rows {
        extent: Extent,
        /// The entities that have the component, and that it does not know.
        unseen: Vec<Entity>,
        /// The entities whose known `values` are given. No entity is listed twice.
        departed: Vec<Entity>,
        values: RawVec,
    },
    /// The resource as it knows it, which may be not at all.
    Resource(Option<BoxedResource>),
}

/// The filters of one shadow share one. The mutex makes it `Sync`.
pub(crate) type SharedBaseline = Arc<Mutex<Baseline>>;

/// The version up to which no write is to come, between frames.
fn before(grant: Grant<'_>) -> Version {
    Version(grant.now.0 - 1)
}

impl<T: Component + Comparable> Shadow<Whole<T>> {
    /// The grant may read the component everywhere, here and below.
    pub(crate) fn capture(&mut self, grant: Grant<'_>, extent: Extent) -> SharedBaseline {
        self.align(grant, before(grant), None);
        let (mut listed, mut known) = (Vec::new(), RowSet::default());
        for Departed { entity, value, .. } in &self.departed {
            let at = self.find(grant.storage, *entity).inspect(|&at| known.insert(at));
            match at.map(|at| self.value(at)).filter(|now| !super::differs(value, now, T::hash_fields)) {
                None => listed.push((*entity, value)),
                Some(same) => listed.extend((extent == Extent::Whole).then_some((*entity, same))),
            }
        }
        if extent == Extent::Whole {
            listed.extend(
                self.all_rows()
                    .iter()
                    .filter(|&at| !self.unseen.contains(at))
                    .map(|at| (self.entity(at), self.value(at))),
            );
        }
        // The order of `departed` depends on when the shadow was aligned, which a save must not show.
        listed.sort_by_key(|(entity, _)| *entity);
        let (departed, mut values) =
            (listed.iter().map(|(entity, _)| *entity).collect(), RawVec::new(ComponentInfo::of::<T>()));
        listed.into_iter().for_each(|(_, value)| values.push(value.clone()));
        let unseen = self.arrivals(grant.storage).filter(|&at| !known.contains(at)).map(|at| self.entity(at)).collect();
        Arc::new(Mutex::new(Baseline::Rows { extent, unseen, departed, values }))
    }

    /// The entities in one set of marks, in order. It follows `capture`.
    pub(crate) fn marked(&self, set: MarkIndex) -> Vec<Entity> {
        let seen = self.marks[set.get()].iter().filter(|&at| !self.unseen.contains(at)).map(|at| self.entity(at));
        let departed = self.departed.iter().filter(|gone| gone.marks.contains(&set)).map(|gone| gone.entity);
        let mut marked: Vec<_> = seen.chain(departed).collect();
        marked.sort_unstable();
        marked
    }

    /// Makes the shadow the world's, but for `baseline`, and clears its marks.
    pub(crate) fn install(&mut self, grant: Grant<'_>, baseline: &Baseline) {
        self.align(grant, before(grant), None);
        self.settle(grant.storage);
        self.marks.iter_mut().for_each(RowSet::clear);
        let Baseline::Rows { extent, unseen, departed, values } = baseline else { return };
        if *extent == Extent::Whole {
            self.unseen = self.all_rows();
        }
        for (&entity, value) in departed.iter().zip(values.view().downcast::<T>()) {
            self.departed.push(Departed { entity, value: value.clone(), marks: Default::default() });
        }
        for &entity in unseen.iter().chain(departed) {
            self.find(grant.storage, entity).into_iter().for_each(|at| self.unseen.insert(at));
        }
    }

    /// Puts the entities that the reader knows in a set of marks. It follows `install`.
    pub(crate) fn mark(&mut self, grant: Grant<'_>, set: MarkIndex, entities: &[Entity]) {
        let departed: HashMap<Entity, usize> = self.departed.iter().map(|gone| gone.entity).zip(0..).collect();
        for entity in entities {
            match (departed.get(entity), self.find(grant.storage, *entity)) {
                (Some(&index), _) => self.departed[index].marks.push(set),
                (None, Some(at)) if !self.unseen.contains(at) => self.marks[set.get()].insert(at),
                _ => {}
            }
        }
    }
}
