//! A long list of links: a ring of entries, found by hashing.

use hashbrown::HashTable;

use crate::entity::Entity;
use crate::util::index::{index_type, scramble};

index_type! {
    /// An entry's place in memory, which says nothing about its place in the order.
    EntryIndex
}

struct Entry<V> {
    entity: Entity,
    previous: EntryIndex,
    next: EntryIndex,
    value: V,
}

pub(super) struct Ring<V> {
    entries: Vec<Entry<V>>,
    first: EntryIndex,
    /// It is never iterated.
    places: HashTable<EntryIndex>,
}

#[inline]
fn hash(entity: Entity) -> u64 {
    scramble(entity.to_bits())
}

impl<V> Ring<V> {
    pub(super) fn new() -> Self {
        Self { entries: Vec::new(), first: EntryIndex::new(0), places: HashTable::new() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(never)]
    fn find(&self, entity: Entity) -> Option<EntryIndex> {
        self.places.find(hash(entity), |at| self.entries[at.get()].entity == entity).copied()
    }

    pub(super) fn get(&self, entity: Entity) -> Option<&V> {
        self.find(entity).map(|at| &self.entries[at.get()].value)
    }

    pub(super) fn get_mut(&mut self, entity: Entity) -> Option<&mut V> {
        self.find(entity).map(|at| &mut self.entries[at.get()].value)
    }

    /// Adds an entity that is not in the ring, as the last.
    #[inline(never)]
    pub(super) fn push(&mut self, entity: Entity, value: V) {
        let new = EntryIndex::new(self.len());
        self.entries.push(Entry { entity, previous: new, next: new, value });
        self.attach(new, self.first);
        self.places.insert_unique(hash(entity), new, |at| hash(self.entries[at.get()].entity));
    }

    /// Puts an entry that is in no ring before `next`.
    fn attach(&mut self, at: EntryIndex, next: EntryIndex) {
        let previous = std::mem::replace(&mut self.entries[next.get()].previous, at);
        self.entries[previous.get()].next = at;
        (self.entries[at.get()].previous, self.entries[at.get()].next) = (previous, next);
    }

    fn detach(&mut self, at: EntryIndex) {
        let Entry { previous, next, .. } = self.entries[at.get()];
        (self.entries[previous.get()].next, self.entries[next.get()].previous) = (next, previous);
        if self.first == at {
            self.first = next;
        }
    }

    /// The ring has other entries too, as for `move_before`.
    #[inline(never)]
    pub(super) fn remove(&mut self, entity: Entity) -> Option<V> {
        let (at, _) = self.places.find_entry(hash(entity), |at| self.entries[at.get()].entity == entity).ok()?.remove();
        self.detach(at);
        let last = EntryIndex::new(self.len() - 1);
        if at != last {
            let Entry { entity: moved, previous, next, .. } = self.entries[last.get()];
            *self.places.find_mut(hash(moved), |&place| place == last).expect("each entry has a place") = at;
            (self.entries[previous.get()].next, self.entries[next.get()].previous) = (at, at);
            if self.first == last {
                self.first = at;
            }
        }
        let removed = self.entries.swap_remove(at.get());
        if self.len() < self.entries.capacity() / 8 {
            self.entries.shrink_to_fit();
            self.places.shrink_to_fit(|at| hash(self.entries[at.get()].entity));
        }
        Some(removed.value)
    }

    pub(super) fn move_before(&mut self, entity: Entity, next: Option<Entity>) {
        let (Some(at), next) = (self.find(entity), next.and_then(|next| self.find(next))) else { return };
        if Some(at) != next {
            self.detach(at);
            self.attach(at, next.unwrap_or(self.first));
            if next == Some(self.first) {
                self.first = at;
            }
        }
    }

    pub(super) fn after(&self, entity: Entity) -> Option<Entity> {
        let next = self.entries[self.find(entity)?.get()].next;
        (next != self.first).then(|| self.entries[next.get()].entity)
    }

    #[inline]
    pub(super) fn iter(&self) -> RingIter<'_, V> {
        let back = self.entries[self.first.get()].previous;
        RingIter { entries: &self.entries, front: self.first, back, left: self.len() }
    }

    /// In order, which is what takes a list of references.
    pub(super) fn entries_mut(&mut self) -> Vec<(Entity, &mut V)> {
        in_order(self.first, self.entries.iter_mut().map(|entry| (entry.next, (entry.entity, &mut entry.value))))
    }

    pub(super) fn into_entries(self) -> Vec<(Entity, V)> {
        in_order(self.first, self.entries.into_iter().map(|entry| (entry.next, (entry.entity, entry.value))))
    }

    pub(super) fn clone_with(&self, clone: fn(&V) -> V) -> Self {
        let entries = self.entries.iter().map(|entry| Entry { value: clone(&entry.value), ..*entry });
        Self { entries: entries.collect(), first: self.first, places: self.places.clone() }
    }
}

fn in_order<T>(mut at: EntryIndex, entries: impl Iterator<Item = (EntryIndex, T)>) -> Vec<T> {
    let mut entries: Vec<_> = entries.map(Some).collect();
    std::iter::from_fn(|| entries[at.get()].take().inspect(|(next, _)| at = *next)).map(|(_, item)| item).collect()
}

pub(super) struct RingIter<'a, V> {
    entries: &'a [Entry<V>],
    front: EntryIndex,
    back: EntryIndex,
    left: usize,
}

impl<V> Default for RingIter<'_, V> {
    #[inline]
    fn default() -> Self {
        Self { entries: &[], front: EntryIndex::NONE, back: EntryIndex::NONE, left: 0 }
    }
}

impl<'a, V> Iterator for RingIter<'a, V> {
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

impl<V> DoubleEndedIterator for RingIter<'_, V> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let entry = &self.entries[self.back.get()];
        self.back = entry.previous;
        Some((entry.entity, &entry.value))
    }
}

impl<V> ExactSizeIterator for RingIter<'_, V> {}
