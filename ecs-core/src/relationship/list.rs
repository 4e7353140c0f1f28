//! Entities in an order, each with a value. Adding, finding, moving and removing one take constant time.

use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::entity::Entity;
use crate::util::index::{index_type, scramble};

/// A list of up to this many is searched from the front.
const MOST_UNHASHED: usize = 16;

index_type! {
    /// An entry's place in memory, which says nothing about its place in the order.
    EntryIndex
}

#[derive(Clone)]
struct Entry<V> {
    entity: Entity,
    /// The entries form a ring.
    previous: EntryIndex,
    next: EntryIndex,
    value: V,
}

#[derive(Clone)]
pub(super) struct LinkList<V> {
    entries: SmallVec<[Entry<V>; 2]>,
    first: EntryIndex,
    /// It is never iterated.
    places: Option<Box<HashTable<EntryIndex>>>,
}

#[inline]
fn hash(entity: Entity) -> u64 {
    scramble(entity.to_bits())
}

impl<V> LinkList<V> {
    #[inline]
    pub(super) fn new() -> Self {
        Self { entries: SmallVec::new(), first: EntryIndex::new(0), places: None }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    fn find(&self, entity: Entity) -> Option<EntryIndex> {
        match &self.places {
            Some(places) => self.find_hashed(places, entity),
            None => self.entries.iter().position(|entry| entry.entity == entity).map(EntryIndex::new),
        }
    }

    #[inline(never)]
    fn find_hashed(&self, places: &HashTable<EntryIndex>, entity: Entity) -> Option<EntryIndex> {
        places.find(hash(entity), |at| self.entries[at.get()].entity == entity).copied()
    }

    #[inline]
    pub(super) fn get(&self, entity: Entity) -> Option<&V> {
        self.find(entity).map(|at| &self.entries[at.get()].value)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, entity: Entity) -> Option<&mut V> {
        self.find(entity).map(|at| &mut self.entries[at.get()].value)
    }

    /// Adds the entity as the last. If it is in the list, it keeps its place, and its old value is returned.
    #[inline]
    pub(super) fn insert(&mut self, entity: Entity, value: V) -> Option<V> {
        if let Some(old) = self.get_mut(entity) {
            return Some(std::mem::replace(old, value));
        }
        self.push(entity, value);
        None
    }

    /// Adds an entity that is not in the list.
    #[inline]
    pub(super) fn push(&mut self, entity: Entity, value: V) {
        debug_assert!(self.find(entity).is_none());
        let new = EntryIndex::new(self.len());
        self.entries.push(Entry { entity, previous: new, next: new, value });
        if new.get() == 0 {
            self.first = new;
        } else {
            self.attach(new, self.first);
        }
        if self.places.is_some() || self.len() > MOST_UNHASHED {
            self.hash_new_entries();
        }
    }

    fn hash_new_entries(&mut self) {
        let (entries, places) = (&self.entries, self.places.get_or_insert_default());
        let hash_at = |at: &EntryIndex| hash(entries[at.get()].entity);
        for at in (places.len()..entries.len()).map(EntryIndex::new) {
            places.insert_unique(hash_at(&at), at, hash_at);
        }
    }

    /// Puts an entry that is in no ring before `next`.
    #[inline]
    fn attach(&mut self, at: EntryIndex, next: EntryIndex) {
        let entries = self.entries.as_mut_slice();
        let previous = std::mem::replace(&mut entries[next.get()].previous, at);
        entries[previous.get()].next = at;
        (entries[at.get()].previous, entries[at.get()].next) = (previous, next);
    }

    #[inline]
    fn detach(&mut self, at: EntryIndex) {
        let entries = self.entries.as_mut_slice();
        let (previous, next) = (entries[at.get()].previous, entries[at.get()].next);
        (entries[previous.get()].next, entries[next.get()].previous) = (next, previous);
        if self.first == at {
            self.first = next;
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, entity: Entity) -> Option<V> {
        let (at, last) = (self.find(entity)?, EntryIndex::new(self.len() - 1));
        self.detach(at);
        if let Some(places) = &mut self.places {
            places.find_entry(hash(entity), |&place| place == at).map(|entry| entry.remove().0).ok();
            places
                .find_mut(hash(self.entries[last.get()].entity), |&place| place == last)
                .into_iter()
                .for_each(|place| *place = at);
        }
        if at != last {
            let entries = self.entries.as_mut_slice();
            let (previous, next) = (entries[last.get()].previous, entries[last.get()].next);
            (entries[previous.get()].next, entries[next.get()].previous) = (at, at);
            if self.first == last {
                self.first = at;
            }
        }
        let removed = self.entries.swap_remove(at.get());
        if self.places.is_some() && self.len() < self.entries.capacity() / 8 {
            self.shrink();
        }
        Some(removed.value)
    }

    #[cold]
    fn shrink(&mut self) {
        self.entries.shrink_to_fit();
        self.places = None;
        if self.len() > MOST_UNHASHED {
            self.hash_new_entries();
        }
    }

    /// Moves `entity` before `next`, or to the end. Both are in the list.
    pub(super) fn move_before(&mut self, entity: Entity, next: Option<Entity>) {
        let (Some(at), next) = (self.find(entity), next.and_then(|next| self.find(next))) else { return };
        if self.len() > 1 && Some(at) != next {
            self.detach(at);
            self.attach(at, next.unwrap_or(self.first));
            if next == Some(self.first) {
                self.first = at;
            }
        }
    }

    /// The entity after this one.
    pub(super) fn after(&self, entity: Entity) -> Option<Entity> {
        let next = self.entries[self.find(entity)?.get()].next;
        (next != self.first).then(|| self.entries[next.get()].entity)
    }

    #[inline]
    pub(super) fn iter(&self) -> Iter<'_, V> {
        let back = self.entries.get(self.first.get()).map_or(self.first, |first| first.previous);
        Iter { entries: &self.entries, front: self.first, back, left: self.len() }
    }

    /// In order, which is what takes a list of references.
    pub(super) fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (Entity, &mut V)> {
        let (mut at, count) = (self.first, self.len());
        let mut entries: SmallVec<[_; 8]> = self.entries.iter_mut().map(Some).collect();
        (0..count).map(move |_| {
            let entry = entries[at.get()].take().expect("a ring has each entry once");
            at = entry.next;
            (entry.entity, &mut entry.value)
        })
    }

    /// Translates the entities. Of those that become one, the first stays.
    pub(super) fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        let mut has_changed = false;
        for entry in &mut self.entries {
            let new = map(entry.entity);
            has_changed |= std::mem::replace(&mut entry.entity, new) != new;
        }
        if has_changed {
            let Self { entries, first: mut at, .. } = std::mem::replace(self, Self::new());
            let mut entries: SmallVec<[_; 8]> = entries.into_iter().map(Some).collect();
            while let Some(entry) = entries[at.get()].take() {
                if self.find(entry.entity).is_none() {
                    self.insert(entry.entity, entry.value);
                }
                at = entry.next;
            }
        }
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.entries.iter_mut().map(|entry| &mut entry.value)
    }

    /// A clone, for a `V` that is not known to have `Clone`.
    pub(super) fn clone_with(&self, clone: fn(&V) -> V) -> Self {
        let entries = self.entries.iter().map(|entry| Entry { value: clone(&entry.value), ..*entry });
        Self { entries: entries.collect(), first: self.first, places: self.places.clone() }
    }
}

pub(super) struct Iter<'a, V> {
    entries: &'a [Entry<V>],
    front: EntryIndex,
    back: EntryIndex,
    left: usize,
}

impl<V> Default for Iter<'_, V> {
    #[inline]
    fn default() -> Self {
        Self { entries: &[], front: EntryIndex::NONE, back: EntryIndex::NONE, left: 0 }
    }
}

impl<'a, V> Iterator for Iter<'a, V> {
    type Item = (Entity, &'a V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let entry = &self.entries[self.front.get()];
        self.front = entry.next;
        Some((entry.entity, &entry.value))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<V> DoubleEndedIterator for Iter<'_, V> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let entry = &self.entries[self.back.get()];
        self.back = entry.previous;
        Some((entry.entity, &entry.value))
    }
}

impl<V> ExactSizeIterator for Iter<'_, V> {}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn agrees_with_a_vec(steps in proptest::collection::vec((0..8u8, 0..90u32, 0..90u32), 0..600), drains: bool) {
            let (mut list, mut model) = (LinkList::new(), Vec::<(Entity, u32)>::new());
            let draining = (0..90).map(|slot| (5, slot, 0)).filter(|_| drains);
            for (step, slot, other) in steps.into_iter().chain(draining) {
                let (entity, next) = (Entity::new(slot, 1), Entity::new(other, 1));
                let place = |model: &[(Entity, u32)], wanted| model.iter().position(|entry| entry.0 == wanted);
                match (step, place(&model, entity)) {
                    (0..5, Some(at)) => assert_eq!(list.insert(entity, other), Some(std::mem::replace(&mut model[at].1, other))),
                    (0..5, None) => {
                        assert_eq!(list.insert(entity, other), None);
                        model.push((entity, other));
                    }
                    (5..7, at) => assert_eq!(list.remove(entity), at.map(|at| model.remove(at).1)),
                    (_, Some(at)) if next != entity => {
                        let moved = model.remove(at);
                        let before = place(&model, next);
                        list.move_before(entity, before.map(|_| next));
                        model.insert(before.unwrap_or(model.len()), moved);
                    }
                    _ => {}
                }
                assert!(list.iter().map(|(entity, value)| (entity, *value)).eq(model.iter().copied()));
                assert!(list.iter().rev().map(|entry| entry.0).eq(model.iter().rev().map(|entry| entry.0)));
            }
        }
    }
}
