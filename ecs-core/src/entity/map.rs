//! Finds the entity ids inside a value.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

use smallvec::SmallVec;

use super::Entity;
use crate::util::tuples::for_each_tuple;

/// A value whose entity ids can be translated, as command playback, prefabs and saves must.
///
/// A component, a resource or an event needs no impl: its derive visits each field. Derive this trait for a struct or
/// an enum inside such a field, or inside a `Local`. Tuples, collections, numbers and strings have it.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(MapEntities)]
/// enum Order { Attack(Entity), Wait { seconds: f32 } }
///
/// #[derive(Component)]
/// struct Orders(Vec<(Order, u8)>);
/// ```
#[diagnostic::on_unimplemented(
    message = "cannot find the entities in `{Self}`",
    note = "add `#[derive(MapEntities)]` to each of your types in it",
    note = "a tuple holds up to 16; nest a longer one, as in `((a, b), c)`"
)]
pub trait MapEntities {
    /// Replaces each id with what `map` gives for it.
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity);

    /// False lets a collection of this type go unvisited.
    #[doc(hidden)]
    #[inline(always)]
    fn __may_hold_ids() -> bool
    where
        Self: Sized,
    {
        true
    }
}

/// Translates one side of pairs whose other side has no `MapEntities`: 0 is the first, or a map's keys.
#[doc(hidden)]
pub trait MapSide<const SIDE: usize> {
    /// The other side.
    type Rest;

    fn map_side(&mut self, map: &mut dyn FnMut(Entity) -> Entity);
}

impl MapEntities for Entity {
    #[inline]
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        *self = map(*self);
    }
}

macro_rules! holds_no_ids {
    ($($type:ty),*) => {$(
        impl MapEntities for $type {
            #[inline(always)]
            fn map_entities(&mut self, _: &mut dyn FnMut(Entity) -> Entity) {}

            #[inline(always)]
            fn __may_hold_ids() -> bool {
                false
            }
        }
    )*};
}
holds_no_ids!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
holds_no_ids!((), bool, char, String, &str, std::path::PathBuf, std::time::Duration);
#[cfg(feature = "transform")]
holds_no_ids!(
    glam::Vec2,
    glam::Vec3,
    glam::Vec3A,
    glam::Vec4,
    glam::Quat,
    glam::Mat3,
    glam::Mat3A,
    glam::Mat4,
    glam::Affine3A,
    glam::IVec2,
    glam::IVec3,
    glam::UVec2,
    glam::UVec3,
    glam::DVec2,
    glam::DVec3
);

impl<T: MapEntities + ?Sized> MapEntities for Box<T> {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        (**self).map_entities(map);
    }
}

impl<T: MapSide<SIDE> + ?Sized, const SIDE: usize> MapSide<SIDE> for Box<T> {
    type Rest = T::Rest;

    fn map_side(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        (**self).map_side(map);
    }
}

impl<T: MapEntities, E: MapEntities> MapEntities for Result<T, E> {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        match self {
            Ok(value) => value.map_entities(map),
            Err(error) => error.map_entities(map),
        }
    }
}

impl<T: MapEntities + Ord + Clone> MapEntities for BinaryHeap<T> {
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        if !changed_keys(self.iter(), map).is_empty() {
            let mut items = std::mem::take(self).into_vec();
            items.map_entities(map);
            *self = items.into();
        }
    }
}

impl<T: MapEntities> MapEntities for [T] {
    #[inline]
    fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        map_each(self.iter_mut(), map);
    }
}

#[inline]
fn map_each<'a, T: MapEntities + 'a>(items: impl Iterator<Item = &'a mut T>, map: &mut dyn FnMut(Entity) -> Entity) {
    if T::__may_hold_ids() {
        items.for_each(|item| item.map_entities(map));
    }
}

macro_rules! map_each_element {
    ($([$($generics:tt)*] $collection:ty),*) => {$(
        impl<T: MapEntities, $($generics)*> MapEntities for $collection {
            #[inline]
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                map_each(self.iter_mut(), map);
            }

            #[inline(always)]
            fn __may_hold_ids() -> bool {
                T::__may_hold_ids()
            }
        }

        impl<T: MapSide<SIDE>, const SIDE: usize, $($generics)*> MapSide<SIDE> for $collection {
            type Rest = T::Rest;

            #[inline]
            fn map_side(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                self.iter_mut().for_each(|element| element.map_side(map));
            }
        }
    )*};
}
map_each_element!([] Option<T>, [] Vec<T>, [] VecDeque<T>, [const N: usize] [T; N], [A: smallvec::Array<Item = T>] SmallVec<A>);

macro_rules! map_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: MapEntities),*> MapEntities for ($($T,)*) {
            #[inline]
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                $(self.$i.map_entities(map);)*
            }

            #[inline(always)]
            fn __may_hold_ids() -> bool {
                $($T::__may_hold_ids())||*
            }
        }
    };
}
for_each_tuple!(map_tuple);

impl<A: MapEntities, B> MapSide<0> for (A, B) {
    type Rest = B;

    #[inline]
    fn map_side(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.0.map_entities(map);
    }
}

impl<A, B: MapEntities> MapSide<1> for (A, B) {
    type Rest = A;

    #[inline]
    fn map_side(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
        self.1.map_entities(map);
    }
}

/// The keys that `map` changes, each with what it becomes. Keys cannot change in place, so the caller takes these out,
/// and puts them back once all are out.
#[inline]
fn changed_keys<'a, K: MapEntities + Clone + 'a>(
    keys: impl Iterator<Item = &'a K>,
    map: &mut dyn FnMut(Entity) -> Entity,
) -> Vec<(K, K)> {
    if !K::__may_hold_ids() {
        return Vec::new();
    }
    let change = |old: &K| {
        // The key's own `==` may ignore its ids.
        let (mut new, mut differs) = (old.clone(), false);
        new.map_entities(&mut |id| {
            let mapped = map(id);
            differs |= mapped != id;
            mapped
        });
        differs.then(|| (old.clone(), new))
    };
    keys.filter_map(change).collect()
}

macro_rules! map_keyed {
    ($([$($key:tt)*] [$($generics:tt)*] $set:ty, $map:ty;)*) => {$(
        impl<K: MapEntities + Clone + $($key)*, $($generics)*> MapEntities for $set {
            #[inline]
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                let changes = changed_keys(self.iter(), map);
                changes.iter().for_each(|(old, _)| _ = self.remove(old));
                self.extend(changes.into_iter().map(|(_, new)| new));
            }

            #[inline(always)]
            fn __may_hold_ids() -> bool {
                K::__may_hold_ids()
            }
        }

        impl<K: MapEntities + Clone + $($key)*, V, $($generics)*> MapSide<0> for $map {
            type Rest = V;

            #[inline]
            fn map_side(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                let changes = changed_keys(self.keys(), map).into_iter();
                let entries: Vec<_> = changes.filter_map(|(old, new)| Some((new, self.remove(&old)?))).collect();
                self.extend(entries);
            }
        }

        impl<K, V: MapEntities, $($generics)*> MapSide<1> for $map {
            type Rest = K;

            #[inline]
            fn map_side(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                map_each(self.values_mut(), map);
            }
        }

        impl<K: MapEntities + Clone + $($key)*, V: MapEntities, $($generics)*> MapEntities for $map {
            #[inline]
            fn map_entities(&mut self, map: &mut dyn FnMut(Entity) -> Entity) {
                MapSide::<0>::map_side(self, map);
                MapSide::<1>::map_side(self, map);
            }

            #[inline(always)]
            fn __may_hold_ids() -> bool {
                <(K, V)>::__may_hold_ids()
            }
        }
    )*};
}

map_keyed! {
    [Ord] [] BTreeSet<K>, BTreeMap<K, V>;
    [Eq + Hash] [S: BuildHasher] HashSet<K, S>, HashMap<K, V, S>;
}
