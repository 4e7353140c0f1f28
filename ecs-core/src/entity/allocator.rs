//! Hands out entity ids, and knows where each living entity is.

use super::{Entity, PLACEHOLDER_BIT};
use crate::util::index::index_type;

index_type! {
    /// A table's place in the order of creation.
    pub TableId
}
index_type! {
    /// An entity's place in its table.
    pub Row
}

const LAST_GENERATION: u32 = PLACEHOLDER_BIT - 1;
const RETIRED: u32 = LAST_GENERATION + 1;
/// Placeholders use the top bit of the index too.
const MAX_SLOTS: usize = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(crate) table: TableId,
    pub(crate) row: Row,
}

/// A vacant slot has generation 0, which no id has, so one comparison says whether an entity is alive. Its location
/// then holds other numbers: see `Slot::vacant`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Slot {
    location: Location,
    generation: u32,
}

impl Slot {
    /// `generation` is that of the id that it gives next, and `next` the index of the vacant slot after it.
    #[inline(always)]
    fn vacant(generation: u32, next: Row) -> Self {
        Self { generation: 0, location: Location { table: TableId::new(generation as usize), row: next } }
    }

    /// What `vacant` was given.
    #[inline(always)]
    fn vacancy(self) -> (u32, Row) {
        (self.location.table.get() as u32, self.location.row)
    }
}

pub(crate) struct Allocator {
    slots: Vec<Slot>,
    /// The slot freed last, which is reused first.
    vacant: Row,
    alive: usize,
}

/// Finds entities, for a loop that wants the slots' address in a register.
#[derive(Clone, Copy)]
pub(crate) struct Locator<'a>(&'a [Slot]);

impl Locator<'_> {
    /// `None` unless it is alive.
    #[inline(always)]
    pub(crate) fn locate(self, entity: Entity) -> Option<Location> {
        // The helpers of slices and options would be four calls in a debug build.
        let index = entity.index() as usize;
        if index < self.0.len() && self.0[index].generation == entity.generation() {
            Some(self.0[index].location)
        } else {
            None
        }
    }

    /// Where the entity's slot lies or would lie, to prefetch it.
    #[inline(always)]
    pub(crate) fn address(self, entity: Entity) -> *const u8 {
        self.0.as_ptr().wrapping_add(entity.index() as usize).cast()
    }
}

impl Allocator {
    pub(crate) const fn new() -> Self {
        Self { slots: Vec::new(), vacant: Row::NONE, alive: 0 }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.alive
    }

    #[inline(always)]
    pub(crate) fn locate(&self, entity: Entity) -> Option<Location> {
        self.locator().locate(entity)
    }

    #[inline(always)]
    pub(crate) fn locator(&self) -> Locator<'_> {
        Locator(&self.slots)
    }

    #[inline]
    pub(crate) fn relocate(&mut self, entity: Entity, location: Location) {
        self.slots[entity.index() as usize].location = location;
    }

    #[inline]
    pub(crate) fn allocate(&mut self, location: Location) -> Entity {
        let index = self.vacant.get();
        let entity = if let Some(slot) = self.slots.get_mut(index) {
            let generation;
            (generation, self.vacant) = slot.vacancy();
            *slot = Slot { generation, location };
            Entity::new(index as u32, generation)
        } else {
            self.assert_room(1);
            self.slots.push(Slot { generation: 1, location });
            Entity::new(self.slots.len() as u32 - 1, 1)
        };
        self.alive += 1;
        entity
    }

    /// Allocates ids for `count` more rows of `table`, exactly as `allocate` would one by one.
    #[inline(always)]
    pub(crate) fn allocate_rows(&mut self, table: TableId, rows: &mut Vec<Entity>, count: usize) {
        let end = rows.len() + count;
        while self.vacant != Row::NONE && rows.len() < end {
            rows.push(self.allocate(Location { table, row: Row::new(rows.len()) }));
        }
        let (first_slot, fresh) = (self.slots.len(), end - rows.len());
        self.assert_room(fresh);
        let slot = |row: usize| Slot { generation: 1, location: Location { table, row: Row::new(row) } };
        self.slots.extend((rows.len()..end).map(slot));
        rows.extend((first_slot..first_slot + fresh).map(|index| Entity::new(index as u32, 1)));
        self.alive += fresh;
    }

    /// Frees the id of a living entity. A slot whose generations have run out is never used again.
    #[inline]
    pub(crate) fn free(&mut self, entity: Entity) {
        self.slots[entity.index() as usize] = Slot::vacant(entity.generation() + 1, self.vacant);
        if entity.generation() < LAST_GENERATION {
            self.vacant = Row::new(entity.index() as usize);
        }
        self.alive -= 1;
    }

    /// How many slots have ever been used.
    pub(crate) fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// The ids that the vacant slots will give, in that order.
    pub(crate) fn vacant_ids(&self) -> impl Iterator<Item = Entity> {
        let mut next = self.vacant;
        std::iter::from_fn(move || {
            let (generation, after) = self.slots.get(next.get())?.vacancy();
            Some(Entity::new(std::mem::replace(&mut next, after).get() as u32, generation))
        })
    }

    pub(crate) fn reserve(&mut self, additional: usize) {
        self.slots.reserve(additional.saturating_sub(self.slots.len() - self.alive));
    }

    /// Vacant slots stay: their generations keep old ids dead.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.slots.shrink_to_fit();
    }

    #[inline]
    fn assert_room(&self, additional: usize) {
        assert!(additional <= MAX_SLOTS - self.slots.len(), "a world has at most {MAX_SLOTS} entity slots");
    }
}

/// For snapshots and restores. A *vacant list* is `vacant_ids` in reverse, so that it changes only at its end.
impl Allocator {
    /// Brings an earlier vacant list up to date, and says how many of its ids it kept.
    pub(crate) fn update_vacant_list(&self, list: &mut Vec<Entity>) -> usize {
        // An id leaves the list only by coming to life, and after all that follow it.
        let is_vacant = |id: &Entity| {
            let slot = self.slots[id.index() as usize];
            slot.generation == 0 && slot.vacancy().0 == id.generation()
        };
        while list.pop_if(|id| !is_vacant(id)).is_some() {}
        let (kept, last) = (list.len(), list.last().copied());
        list.extend(self.vacant_ids().take_while(|&id| Some(id) != last));
        list[kept..].reverse();
        kept
    }

    /// Takes a vacant list, whose ids before `first_new` are linked already.
    pub(crate) fn set_vacant_list(&mut self, list: &[Entity], first_new: usize) {
        self.vacant = list[..first_new].last().map_or(Row::NONE, |id| Row::new(id.index() as usize));
        for id in &list[first_new..] {
            self.slots[id.index() as usize] = Slot::vacant(id.generation(), self.vacant);
            self.vacant = Row::new(id.index() as usize);
        }
    }

    /// Makes the slot of an id neither alive nor vacant.
    #[inline]
    pub(crate) fn retire(&mut self, id: Entity) {
        self.slots[id.index() as usize] = Slot::vacant(RETIRED, Row::NONE);
    }

    /// Sets the counts. New slots are retired.
    pub(crate) fn resize(&mut self, slots: usize, alive: usize) {
        assert!(slots <= MAX_SLOTS);
        self.slots.resize(slots, Slot::vacant(RETIRED, Row::NONE));
        self.alive = alive;
    }

    /// Brings an id to life whose slot is retired, and does not count it.
    #[inline]
    pub(crate) fn place(&mut self, id: Entity, location: Location) {
        let slot = &mut self.slots[id.index() as usize];
        assert!(slot.generation == 0 && slot.vacancy().0 == RETIRED && !id.is_placeholder());
        *slot = Slot { generation: id.generation(), location };
    }
}

#[cfg(feature = "serde")]
impl Allocator {
    /// That many slots, all retired except those that will give the ids in `free`, which have different slots.
    pub(crate) fn retired_but(slots: usize, free: &[Entity]) -> Self {
        let mut allocator = Self::new();
        allocator.resize(slots, 0);
        allocator.set_vacant_list(&Vec::from_iter(free.iter().rev().copied()), 0);
        allocator
    }

    /// Brings an id to life, whose slot `retired_but` has retired.
    pub(crate) fn adopt(&mut self, id: Entity, location: Location) {
        self.place(id, location);
        self.alive += 1;
    }

    /// The ids that `allocate` will give, unless one is freed meanwhile.
    pub(crate) fn upcoming_ids(&self) -> impl Iterator<Item = Entity> {
        self.vacant_ids().chain((self.slots.len()..MAX_SLOTS).map(|index| Entity::new(index as u32, 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOMEWHERE: Location = Location { table: TableId::new(0), row: Row::new(0) };

    #[test]
    fn slot_is_retired_after_its_last_generation() {
        let mut allocator = Allocator::new();
        let first = allocator.allocate(SOMEWHERE);
        allocator.free(first);
        allocator.slots[0] = Slot::vacant(LAST_GENERATION, Row::NONE);
        let last = allocator.allocate(SOMEWHERE);
        assert_eq!((last.index(), last.is_placeholder()), (0, false));
        allocator.free(last);
        assert_eq!(allocator.allocate(SOMEWHERE).index(), 1);
        assert_eq!((allocator.locate(first), allocator.locate(last)), (None, None));
    }

    #[test]
    fn id_that_a_vacant_slot_will_give_is_dead_until_then() {
        let mut allocator = Allocator::new();
        let first = allocator.allocate(SOMEWHERE);
        allocator.free(first);
        assert_eq!(allocator.locate(Entity::new(0, 2)), None);
    }

    #[test]
    #[should_panic(expected = "entity slots")]
    fn running_out_of_slots_panics_before_an_index_repeats() {
        Allocator::new().allocate_rows(TableId::new(0), &mut Vec::new(), MAX_SLOTS + 1);
    }
}
