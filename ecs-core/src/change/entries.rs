//! The entities of an index, by key.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::ops::RangeBounds;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::IndexKey;
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::util::impls::impl_debug;

/// From this length on, a list takes all its edits in one pass.
const LONG_LIST: usize = 64;

/// The entities that `Query<&K::Component>` matches, by their keys. Every answer is ordered by key, then by entity.
#[derive(Clone)]
pub struct IndexEntries<K> {
    /// Each list is sorted, and none is empty.
    lists: HashMap<K, SmallVec<[Entity; 2]>>,
    keys: BTreeSet<K>,
}

impl<K: IndexKey> IndexEntries<K> {
    /// The entities with this key.
    #[inline]
    pub fn get(&self, key: &K) -> &[Entity] {
        self.lists.get(key).map_or(&[], SmallVec::as_slice)
    }

    /// The one entity with this key, if any has it.
    ///
    /// # Errors
    /// If several have it. They all stay in the index.
    #[inline]
    pub fn unique(&self, key: &K) -> Result<Option<Entity>>
    where
        K: Debug,
    {
        match self.get(key) {
            [first, second, others @ ..] => Err(not_unique(key, [*first, *second], others.len())),
            one => Ok(one.first().copied()),
        }
    }

    /// Each key in `range` that some entity has, with its entities. A range that ends before it starts has none.
    pub fn range(&self, range: impl RangeBounds<K>) -> impl DoubleEndedIterator<Item = (&K, &[Entity])> {
        use std::ops::Bound::{Excluded, Included};
        let is_empty = match (range.start_bound(), range.end_bound()) {
            (Excluded(start), Excluded(end)) => start >= end,
            (Included(start) | Excluded(start), Included(end) | Excluded(end)) => start > end,
            _ => false,
        };
        (!is_empty).then(|| self.keys.range(range)).into_iter().flatten().map(|key| (key, self.get(key)))
    }

    /// Each key that some entity has, with its entities.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &[Entity])> {
        self.range(..)
    }

    /// Each edit says whether its entity gains the key or loses it. No two are about the same key and entity.
    pub(super) fn apply<'k>(&mut self, edits: impl Iterator<Item = (&'k K, Entity, bool)>) {
        // For each long list, what it loses and what it gains.
        let mut deferred: HashMap<&K, [Vec<Entity>; 2]> = HashMap::new();
        for (key, entity, gains) in edits {
            let Some(list) = self.lists.get_mut(key) else {
                self.lists.insert(key.clone(), SmallVec::from_slice(&[entity]));
                self.keys.insert(key.clone());
                continue;
            };
            if list.len() >= LONG_LIST {
                deferred.entry(key).or_default()[usize::from(gains)].push(entity);
                continue;
            }
            match list.binary_search(&entity) {
                Ok(place) => _ = list.remove(place),
                Err(place) => list.insert(place, entity),
            }
            if list.is_empty() {
                self.remove_key(key);
            }
        }
        for (key, [lost, gained]) in deferred {
            if self.lists.get_mut(key).is_some_and(|list| edit_long_list(list, lost, gained).is_empty()) {
                self.remove_key(key);
            }
        }
    }

    fn remove_key(&mut self, key: &K) {
        self.lists.remove(key);
        self.keys.remove(key);
    }
}

impl<K> Default for IndexEntries<K> {
    fn default() -> Self {
        Self { lists: HashMap::new(), keys: BTreeSet::new() }
    }
}

impl_debug!([K] IndexEntries<K>, |this| keys = this.keys.len());

/// It moves the stretches between the edits, and looks at no other entity.
fn edit_long_list(list: &mut SmallVec<[Entity; 2]>, mut lost: Vec<Entity>, mut gained: Vec<Entity>) -> &[Entity] {
    lost.sort_unstable();
    let places: Vec<usize> =
        lost.iter().filter_map(|entity| list.binary_search(entity).ok()).chain([list.len()]).collect();
    for (before, pair) in places.windows(2).enumerate() {
        list.copy_within(pair[0] + 1..pair[1], pair[0] - before);
    }
    let mut end = list.len() - (places.len() - 1);
    list.resize(end + gained.len(), Entity::DANGLING);
    gained.sort_unstable();
    for (before, &entity) in gained.iter().enumerate().rev() {
        let place = list[..end].partition_point(|&other| other < entity);
        list.copy_within(place..end, place + before + 1);
        (list[place + before], end) = (entity, place);
    }
    list
}

#[cold]
fn not_unique(key: &dyn Debug, [first, second]: [Entity; 2], others: usize) -> Error {
    let others = if others > 0 { format!(", and {others} more") } else { String::new() };
    let cure = "give each a key of its own, or look the key up with `get`";
    Error::new(
        ErrorKind::NotSingle,
        format!("the key {key:?} is not unique: entities {first} and {second} have it{others}; {cure}"),
    )
}
