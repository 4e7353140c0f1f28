//! The [probes](super::probe) by which a derive translates the ids in a field, or makes sure that it misses none.

use std::any::{Any, type_name};
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::probe::Probe;
use crate::entity::{Entity, MapEntities, MapSide, missed};

type Map<'a> = &'a mut dyn FnMut(Entity) -> Entity;

/// Called on `&&&&Probe`, so that the impl with the most references comes first.
#[doc(hidden)]
pub trait ProbeEntities<T> {
    /// The part of the field that it does not translate.
    type Rest;

    /// Gives `Some` if somebody wants to know of the ids that may be left. Then `__show_ids` is to follow.
    fn __map_field(&self, field: &mut T, map: Map<'_>) -> Option<Probe<Self::Rest>>;
}

impl<T: MapEntities> ProbeEntities<T> for &&&Probe<T> {
    type Rest = ();

    #[inline(always)]
    fn __map_field(&self, field: &mut T, map: Map<'_>) -> Option<Probe<()>> {
        field.map_entities(map);
        None
    }
}

impl<T: MapSide<0>> ProbeEntities<T> for &&Probe<T> {
    type Rest = T::Rest;

    #[inline(always)]
    fn __map_field(&self, field: &mut T, map: Map<'_>) -> Option<Probe<T::Rest>> {
        missed::map_half::<T>(map, |map| field.map_side(map)).then_some(Probe::NEW)
    }
}

impl<T: MapSide<1>> ProbeEntities<T> for &Probe<T> {
    type Rest = T::Rest;

    #[inline(always)]
    fn __map_field(&self, field: &mut T, map: Map<'_>) -> Option<Probe<T::Rest>> {
        missed::map_half::<T>(map, |map| field.map_side(map)).then_some(Probe::NEW)
    }
}

/// A field of a generic type shows no traits, but may turn out to be one of the usual holders of ids.
impl<T: 'static> ProbeEntities<T> for Probe<T> {
    type Rest = T;

    #[inline(always)]
    fn __map_field(&self, field: &mut T, map: Map<'_>) -> Option<Self> {
        #[inline(always)]
        fn map_as<As: MapEntities + 'static>(field: &mut dyn Any, map: Map<'_>) -> bool {
            field.downcast_mut::<As>().map(|field| field.map_entities(map)).is_some()
        }
        let is_mapped =
            map_as::<Entity>(field, map) || map_as::<Option<Entity>>(field, map) || map_as::<Vec<Entity>>(field, map);
        if !is_mapped && missed::is_watched::<T>() { Some(Self::NEW) } else { None }
    }
}

/// Notes a field in which an id is left that `map` would change. Called on `&&&Probe`.
#[doc(hidden)]
pub trait ProbeMissed<T> {
    /// What it cannot search of `Rest`.
    type Unsearched<Rest>;

    fn __show_ids<Rest>(&self, field: &T, rest: Probe<Rest>, map: Map<'_>) -> Probe<Self::Unsearched<Rest>>;
}

impl<T: Debug> ProbeMissed<T> for &&Probe<T> {
    type Unsearched<Rest> = ();

    #[inline(always)]
    fn __show_ids<Rest>(&self, field: &T, _: Probe<Rest>, map: Map<'_>) -> Probe<()> {
        missed::check_debug(field, type_name::<T>(), map);
        Probe::NEW
    }
}

impl<T: Hash> ProbeMissed<T> for &Probe<T> {
    type Unsearched<Rest> = ();

    #[inline(always)]
    fn __show_ids<Rest>(&self, field: &T, _: Probe<Rest>, map: Map<'_>) -> Probe<()> {
        missed::check_hash(&|mut hasher| field.hash(&mut hasher), type_name::<T>(), map);
        Probe::NEW
    }
}

impl<T> ProbeMissed<T> for Probe<T> {
    type Unsearched<Rest> = Rest;

    #[inline(always)]
    fn __show_ids<Rest>(&self, _: &T, rest: Probe<Rest>, _: Map<'_>) -> Probe<Rest> {
        rest
    }
}

/// Passes a type that is neither translated nor searched, unless it is known to hold ids. Called on `&&&Probe`.
#[doc(hidden)]
pub trait ProbeNoIds {
    #[inline(always)]
    fn __refuse_ids(&self) {}
}

impl<T: UnwindSafe> ProbeNoIds for &&Probe<T> {}

/// A trait object or a generic type tells nothing.
impl<T> ProbeNoIds for Probe<T> {}

/// Fails the build for one that has the auto traits of an `Entity`.
#[doc(hidden)]
pub trait ProbeHiddenIds<T> {
    #[inline(always)]
    fn __refuse_ids(&self)
    where
        T: MapEntities,
    {
    }
}

impl<T: RefUnwindSafe> ProbeHiddenIds<T> for &Probe<T> {}
