//! The values of sparse components. They lie outside the tables, in an order that no result depends on.

use std::any::TypeId;
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;

use hashbrown::HashMap;

use super::{RawSlice, RawVec, ReadView};
use crate::component::ComponentInfo;
use crate::entity::{Entity, SlotMap};
use crate::error::FirstPanic;
use crate::util::index::index_type;

index_type! {
    /// A set's place among those of one storage.
    pub(super) SparseId
}
index_type! {
    /// A value's place in its set.
    ValueIndex
}

/// All values of one component. Each entity that it is given is alive.
pub(crate) struct SparseSet {
    places: SlotMap<ValueIndex>,
    /// The owner of each value.
    entities: Vec<Entity>,
    values: RawVec,
}

impl SparseSet {
    fn new(info: &'static ComponentInfo) -> Self {
        Self { places: SlotMap::new(ValueIndex::NONE), entities: Vec::new(), values: RawVec::new(info) }
    }

    pub(crate) fn info(&self) -> &'static ComponentInfo {
        self.values.info()
    }

    pub(crate) fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// The values in the order of `entities`. The view proves that nobody is writing them.
    pub(super) fn values<'a>(&'a self, _: ReadView<'a>) -> RawSlice<'a> {
        self.values.view()
    }

    /// The entity's place among the values.
    #[inline(always)]
    pub(crate) fn place(&self, entity: Entity) -> Option<usize> {
        Some(self.places.get(entity)).filter(|&place| place != ValueIndex::NONE).map(ValueIndex::get)
    }

    /// Where the entity's value lies, which has `size` bytes. Whoever follows the pointer must have the right to it.
    #[inline(always)]
    pub(crate) fn value(&self, entity: Entity, size: usize) -> Option<NonNull<u8>> {
        debug_assert_eq!(size, self.info().layout.size());
        NonNull::new(self.values.start().wrapping_add(self.place(entity)? * size))
    }

    /// Gives the entity's place, which is new if it had none. The caller must `put` a value there.
    #[inline(always)]
    pub(super) fn entry(&mut self, entity: Entity) -> (&mut RawVec, usize) {
        (&mut self.values, place_for(&mut self.places, &mut self.entities, entity))
    }

    /// Gives each of `entities` the next of `values`.
    pub(super) fn extend(&mut self, entities: impl IntoIterator<Item = Entity>, values: RawVec) {
        let places = entities.into_iter().map(|entity| place_for(&mut self.places, &mut self.entities, entity));
        self.values.put_each(values, places);
    }

    /// Forgets the entity, and gives its place, whose value the caller must replace with the last. Panics if it has none.
    #[inline(always)]
    pub(super) fn vacate(&mut self, entity: Entity) -> (&mut RawVec, usize) {
        let place = std::mem::replace(self.places.known_mut(entity), ValueIndex::NONE);
        let last = self.entities.pop().expect("the entity has a value");
        if let Some(hole) = self.entities.get_mut(place.get()) {
            (*hole, *self.places.known_mut(last)) = (last, place);
        }
        (&mut self.values, place.get())
    }

    /// Drops the entity's value.
    #[inline(always)]
    pub(super) fn remove(&mut self, entity: Entity, panic: &mut FirstPanic) {
        let (values, place) = self.vacate(entity);
        values.swap_remove(place, panic);
    }

    /// Exchanges `values[index]` with the entity's value, if it has one. The entity may be dead.
    pub(super) fn swap_value(&mut self, entity: Entity, values: &mut RawVec, index: usize) {
        if let Some(place) = self.place(entity).filter(|&place| self.entities[place] == entity) {
            values.swap(index, &mut self.values, place);
        }
    }

    /// Replaces the ids in the entity's value.
    pub(super) fn map_entities(&mut self, entity: Entity, map: &mut dyn FnMut(Entity) -> Entity) {
        if let Some(place) = self.place(entity) {
            self.values.map_entities_in(place..place + 1, map);
        }
    }

    fn clear(&mut self) {
        self.entities.drain(..).for_each(|entity| *self.places.get_mut(entity) = ValueIndex::NONE);
        self.values.clear();
    }

    fn shrink_to_fit(&mut self) {
        self.places = SlotMap::new(ValueIndex::NONE);
        (0..).zip(&self.entities).for_each(|(place, &entity)| *self.places.get_mut(entity) = ValueIndex::new(place));
        self.entities.shrink_to_fit();
        self.values.shrink_to_fit();
    }
}

#[inline(always)]
fn place_for(places: &mut SlotMap<ValueIndex>, owners: &mut Vec<Entity>, entity: Entity) -> usize {
    let place = places.get_mut(entity);
    let mut index = place.get();
    if *place == ValueIndex::NONE {
        index = owners.len();
        *place = ValueIndex::new(index);
        owners.push(entity);
    }
    index
}

/// A set for each sparse component that the storage has ever had.
#[derive(Default)]
pub(crate) struct SparseSets {
    list: Vec<SparseSet>,
    ids: HashMap<TypeId, SparseId>,
}

impl SparseSets {
    pub(super) fn id_for(&mut self, info: &'static ComponentInfo) -> SparseId {
        *self.ids.entry(info.id).or_insert_with(|| {
            self.list.push(SparseSet::new(info));
            SparseId::new(self.list.len() - 1)
        })
    }

    /// The sets that have values.
    pub(crate) fn filled(&self) -> impl Iterator<Item = &SparseSet> {
        self.list.iter().filter(|set| !set.entities.is_empty())
    }

    /// Drops every value. The tables' masks are the caller's business.
    pub(super) fn clear(&mut self, panic: &mut FirstPanic) {
        self.list.iter_mut().for_each(|set| panic.run(|| set.clear()));
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.list.iter_mut().for_each(SparseSet::shrink_to_fit);
    }
}

impl Index<SparseId> for SparseSets {
    type Output = SparseSet;

    #[inline(always)]
    fn index(&self, id: SparseId) -> &SparseSet {
        &self.list[id.get()]
    }
}

impl IndexMut<SparseId> for SparseSets {
    #[inline(always)]
    fn index_mut(&mut self, id: SparseId) -> &mut SparseSet {
        &mut self.list[id.get()]
    }
}

impl Drop for SparseSets {
    fn drop(&mut self) {
        let mut panic = FirstPanic::default();
        self.list.iter_mut().for_each(|set| panic.run(|| set.values.clear()));
        panic.resume();
    }
}
