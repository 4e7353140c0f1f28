//! Systems that check each kind of watch against a comparison of whole maps.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::marker::PhantomData;

use ecs_core::change::{Change, Changes, Index, IndexEntries, IndexKey};
use ecs_core::prelude::*;
use ecs_tests::Log;
use serde::{Deserialize, Serialize};

/// A component that holds one number.
pub trait Watched: Component + Clone + Ord + Hash {
    const KIND: usize;

    fn new(number: u32) -> Self;

    fn number(&self) -> u32;
}

/// A number for each entity.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Known(BTreeMap<Entity, u32>);

/// For each entity with one component, hidden or not: its number, and the looks that found it added and changed.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub struct History {
    looks: u32,
    entities: BTreeMap<Entity, (u32, [u32; 2])>,
}

/// One for each kind. A schedule's filters share their looks at the world, and so do their checks.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub struct Histories([History; 4]);

type Everywhere<T> = (Present<T>, Allow<Disabled>, Allow<Prefab>);

impl History {
    fn look<T: Watched>(&mut self, all: &Query<(Entity, &T), Everywhere<T>>) {
        self.looks += 1;
        let entry = |entity, new| match self.entities.get(&entity) {
            Some(&(old, looks)) if old == new => (new, looks),
            Some(&(_, [added, _])) => (new, [added, self.looks]),
            None => (new, [self.looks; 2]),
        };
        self.entities = all.iter().map(|(entity, value)| (entity, entry(entity, value.number()))).collect();
    }
}

#[system]
pub fn look<T: Watched>(all: Query<(Entity, &T), Everywhere<T>>, mut histories: ResMut<Histories>) {
    histories.0[T::KIND].look(&all);
}

#[derive(SystemParam)]
pub struct Filters<'w, T: Watched> {
    added: Query<'w, Entity, Added<T>>,
    changed: Query<'w, Entity, Changed<T>>,
    visible: Query<'w, Entity, With<T>>,
    /// The look at which it last saw each entity.
    seen: Local<'w, Known>,
}

impl<T: Watched> Filters<'_, T> {
    fn check(&mut self, history: &History) -> [Vec<Entity>; 2] {
        let mut expected = [Vec::new(), Vec::new()];
        for entity in &self.visible {
            let seen = self.seen.0.insert(entity, history.looks).unwrap_or(0);
            let lists = expected.iter_mut().zip(history.entities[&entity].1);
            lists.filter(|(_, look)| *look > seen).for_each(|(list, _)| list.push(entity));
        }
        assert_eq!([self.added.iter().collect::<Vec<_>>(), self.changed.iter().collect()], expected);
        expected
    }
}

#[system]
pub fn check_filters<T: Watched>(mut filters: Filters<T>, histories: Res<Histories>, log: Res<Log>) {
    log.push(format!("filters{}{:?}", T::KIND, filters.check(&histories.0[T::KIND])));
}

/// For a schedule that has no other filter.
#[system]
pub fn check_lone_filters<T: Watched>(
    mut filters: Filters<T>,
    all: Query<(Entity, &T), Everywhere<T>>,
    mut history: Local<History>,
) {
    history.look(&all);
    filters.check(&history);
}

#[system]
pub fn check_changes<T: Watched>(
    changes: Changes<T>,
    all: Query<(Entity, &T)>,
    mut known: Local<Known>,
    log: Res<Log>,
) {
    let now: Vec<_> = all.iter().map(|(entity, value)| (entity, value.number())).collect();
    let mut before = std::mem::replace(&mut known.0, now.iter().copied().collect());
    let present = now.iter().map(|&(entity, new)| (entity, before.remove(&entity), Some(new)));
    let present: Vec<_> = present.filter(|(_, old, new)| old != new).collect();
    let expected: Vec<_> = before.into_iter().map(|(entity, old)| (entity, Some(old), None)).chain(present).collect();
    let told = changes.read().map(|change| match change {
        Change::Added { entity, new } => (entity, None, Some(new.number())),
        Change::Changed { entity, old, new } => (entity, Some(old.number()), Some(new.number())),
        Change::Removed { entity, old } => (entity, Some(old.number()), None),
    });
    assert_eq!(told.collect::<Vec<_>>(), expected);
    log.push(format!("changes{}{expected:?}", T::KIND));
}

/// Half the number, so that some changes keep the key, and so few keys that lists get long.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Half<T>(u32, PhantomData<T>);

impl<T: Watched> IndexKey for Half<T> {
    type Component = T;

    fn key(value: &T) -> Self {
        Self(value.number() / 2, PhantomData)
    }
}

pub fn assert_index<T: Watched>(index: &IndexEntries<Half<T>>, all: &Query<(Entity, &T)>) {
    let mut expected: Vec<_> = all.iter().map(|(entity, value)| (value.number() / 2, entity)).collect();
    expected.sort_unstable();
    let listed = index.iter().flat_map(|(key, entities)| entities.iter().map(|&entity| (key.0, entity)));
    assert_eq!(listed.collect::<Vec<_>>(), expected);
    assert!(index.iter().all(|(_, entities)| !entities.is_empty()));
}

#[system]
pub fn check_index<T: Watched>(index: Index<Half<T>>, all: Query<(Entity, &T)>) {
    assert_index(&index, &all);
}
