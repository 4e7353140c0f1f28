//! Entities in an order, each with a value. Adding, finding, moving and removing one take constant time.

use smallvec::SmallVec;

use super::ring::{Ring, RingIter};
use crate::entity::Entity;

/// A list of up to this many is searched and shifted. A ring becomes such a list again at half as many.
const MOST_SHORT: usize = 32;

pub(super) struct LinkList<V> {
    /// Empty if there is a ring.
    short: SmallVec<[(Entity, V); 4]>,
    long: Option<Box<Ring<V>>>,
}

impl<V> LinkList<V> {
    #[inline]
    pub(super) fn new() -> Self {
        Self { short: SmallVec::new(), long: None }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.long.as_ref().map_or(self.short.len(), |ring| ring.len())
    }

    #[inline]
    fn position(&self, entity: Entity) -> Option<usize> {
        self.short.iter().position(|entry| entry.0 == entity)
    }

    #[inline]
    pub(super) fn get(&self, entity: Entity) -> Option<&V> {
        self.position(entity).map(|at| &self.short[at].1).or_else(|| self.long.as_ref()?.get(entity))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, entity: Entity) -> Option<&mut V> {
        self.position(entity).map(|at| &mut self.short[at].1).or_else(|| self.long.as_mut()?.get_mut(entity))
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
    #[inline(always)]
    pub(super) fn push(&mut self, entity: Entity, value: V) {
        debug_assert!(self.get(entity).is_none());
        if self.long.is_none() && self.short.len() < MOST_SHORT {
            self.short.push((entity, value));
        } else {
            self.ring().push(entity, value);
        }
    }

    #[inline(never)]
    fn ring(&mut self) -> &mut Ring<V> {
        self.long.get_or_insert_with(|| {
            let mut ring = Box::new(Ring::new());
            std::mem::take(&mut self.short).into_iter().for_each(|(entity, value)| ring.push(entity, value));
            ring
        })
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, entity: Entity) -> Option<V> {
        match self.position(entity) {
            Some(at) => Some(self.short.remove(at).1),
            None => self.remove_from_ring(entity),
        }
    }

    #[inline(never)]
    fn remove_from_ring(&mut self, entity: Entity) -> Option<V> {
        let removed = self.long.as_mut()?.remove(entity);
        if let Some(ring) = self.long.take_if(|ring| ring.len() <= MOST_SHORT / 2) {
            self.short = ring.into_entries().into();
        }
        removed
    }

    /// Moves `entity` before `next`, or to the end. Both are in the list.
    pub(super) fn move_before(&mut self, entity: Entity, next: Option<Entity>) {
        if let Some(ring) = &mut self.long {
            ring.move_before(entity, next);
        } else if let Some(at) = self.position(entity).filter(|_| next != Some(entity)) {
            let moved = self.short.remove(at);
            self.short.insert(next.and_then(|next| self.position(next)).unwrap_or(self.short.len()), moved);
        }
    }

    /// The entity after this one.
    pub(super) fn after(&self, entity: Entity) -> Option<Entity> {
        self.position(entity).map_or_else(|| self.long.as_ref()?.after(entity), |at| Some(self.short.get(at + 1)?.0))
    }

    #[inline]
    pub(super) fn iter(&self) -> Iter<'_, V> {
        Iter(self.short.iter(), self.long.as_ref().map_or_else(RingIter::default, |ring| ring.iter()))
    }

    pub(super) fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = (Entity, &mut V)> {
        let count = self.len();
        let long = self.long.as_mut().map_or_else(Vec::new, |ring| ring.entries_mut());
        let mut all = self.short.iter_mut().map(|(entity, value)| (*entity, value)).chain(long);
        (0..count).map(move |_| all.next().expect("the list has that many"))
    }

    /// Translates the entities. Of those that become one, the first stays.
    pub(super) fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        let mapped: SmallVec<[Entity; 8]> = self.iter().map(|(entity, _)| map(entity)).collect();
        if !self.iter().map(|(entity, _)| entity).eq(mapped.iter().copied()) {
            let Self { short, long } = std::mem::replace(self, Self::new());
            let old = short.into_iter().chain(long.into_iter().flat_map(|ring| ring.into_entries()));
            for (entity, (_, value)) in mapped.into_iter().zip(old) {
                if self.get(entity).is_none() {
                    self.push(entity, value);
                }
            }
        }
    }

    /// A clone, for a `V` that is not known to have `Clone`.
    pub(super) fn clone_with(&self, clone: fn(&V) -> V) -> Self {
        let short = self.short.iter().map(|(entity, value)| (*entity, clone(value))).collect();
        Self { short, long: self.long.as_ref().map(|ring| Box::new(ring.clone_with(clone))) }
    }
}

/// One of the two is empty.
pub(super) struct Iter<'a, V>(std::slice::Iter<'a, (Entity, V)>, RingIter<'a, V>);

impl<V> Default for Iter<'_, V> {
    #[inline]
    fn default() -> Self {
        Self([].iter(), RingIter::default())
    }
}

impl<'a, V> Iterator for Iter<'a, V> {
    type Item = (Entity, &'a V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(entity, value)| (*entity, value)).or_else(|| self.1.next())
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len() + self.1.len(), Some(self.0.len() + self.1.len()))
    }

    #[inline]
    fn fold<A, F: FnMut(A, Self::Item) -> A>(self, start: A, step: F) -> A {
        self.0.map(|(entity, value)| (*entity, value)).chain(self.1).fold(start, step)
    }
}

impl<V> DoubleEndedIterator for Iter<'_, V> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.next_back().map(|(entity, value)| (*entity, value)).or_else(|| self.1.next_back())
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
                assert!(list.iter_mut().map(|(entity, value)| (entity, *value)).eq(model.iter().copied()));
                assert_eq!(list.after(entity), place(&model, entity).and_then(|at| Some(model.get(at + 1)?.0)));
            }
        }
    }
}
