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

/// Keys cannot change in place, so those that change are taken out, and put back once all are out.
macro_rules! map_each_key {
    ($([$($generics:tt)*] $collection:ty: $keys:ident, |$from:ident, $old:ident, $new:ident| $renamed:expr),*) => {$(
        impl<$($generics)*> MapEntities for $collection {
            // So that only a program which has such a collection pays for compiling it.
            #[inline]
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                let changes: Vec<_> = self.$keys().map(|&old| (old, map(old))).filter(|(old, new)| old != new).collect();
                let $from = &mut *self;
                let entries: Vec<_> = changes.into_iter().filter_map(|($old, $new)| $renamed).collect();
                self.extend(entries);
            }
        }
    )*};
}

map_each_key!(
    [] BTreeSet<Entity>: iter, |set, old, new| set.remove(&old).then_some(new),
    [S: BuildHasher] HashSet<Entity, S>: iter, |set, old, new| set.remove(&old).then_some(new),
    [V] BTreeMap<Entity, V>: keys, |map, old, new| map.remove(&old).map(|value| (new, value)),
    [V, S: BuildHasher] HashMap<Entity, V, S>: keys, |map, old, new| map.remove(&old).map(|value| (new, value))
);
