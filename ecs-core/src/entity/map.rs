//! Finds the entity ids inside a value.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::BuildHasher;

use super::Entity;

/// A value that holds entity ids, which command playback, prefabs and saves must translate.
///
/// `#[derive(Component)]` and `#[derive(Resource)]` visit each field whose type implements this trait. Mark a field
/// `#[entities]` to insist on that, which a field of a generic type needs.
///
/// ```
/// use ecs_core::prelude::*;
///
/// struct Order { target: Entity, urgent: bool }
///
/// impl MapEntities for Order {
///     fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
///         self.target = map(self.target);
///     }
/// }
///
/// #[derive(Component)]
/// struct Orders(#[entities] Vec<Order>);
/// ```
#[diagnostic::on_unimplemented(
    message = "`#[entities]` cannot find the entities in `{Self}`",
    note = "implement `MapEntities` for the type that holds them"
)]
pub trait MapEntities {
    /// Replaces each id with what `map` gives for it.
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity);
}

impl MapEntities for Entity {
    #[inline]
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        *self = map(*self);
    }
}

impl MapEntities for () {
    #[inline]
    fn map_entities(&mut self, _: &mut dyn FnMut(Entity) -> Entity) {}
}

impl<T: MapEntities + ?Sized> MapEntities for Box<T> {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        (**self).map_entities(map);
    }
}

macro_rules! map_each_element {
    ($([$($generics:tt)*] $collection:ty),*) => {$(
        impl<T: MapEntities, $($generics)*> MapEntities for $collection {
            #[inline]
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                self.iter_mut().for_each(|element| element.map_entities(map));
            }
        }
    )*};
}
map_each_element!([] Option<T>, [] Vec<T>, [] VecDeque<T>, [] [T], [const N: usize] [T; N]);

/// Keys cannot change in place, so these collections are built again.
macro_rules! map_each_key {
    ($([$($generics:tt)*] $collection:ty: $entry:pat => $key:ident => $rebuilt:expr),*) => {$(
        impl<$($generics)*> MapEntities for $collection {
            // So that only a program which has such a collection pays for compiling it.
            #[inline]
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                *self = std::mem::take(self).into_iter().map(|$entry| { let $key = map($key); $rebuilt }).collect();
            }
        }
    )*};
}
map_each_key!(
    [] BTreeSet<Entity>: key => key => key,
    [S: BuildHasher + Default] HashSet<Entity, S>: key => key => key,
    [V] BTreeMap<Entity, V>: (key, value) => key => (key, value),
    [V, S: BuildHasher + Default] HashMap<Entity, V, S>: (key, value) => key => (key, value)
);
