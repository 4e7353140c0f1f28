//! [`Local`], and what the macros find out about its type.

use std::any::{Any, TypeId, type_name};
use std::cell::UnsafeCell;
use std::fmt::Debug;

use super::Params;
use crate::component::probe::Probe;
use crate::entity::{Entity, MapEntities, MapSide, missed};
use crate::util::impls::impl_deref;
use crate::world::CloneLocal;

/// A value that one system keeps from run to run. It starts as the default.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[system]
/// fn every_tenth_frame(mut frames: Local<u32>) {
///     *frames += 1;
///     if frames.is_multiple_of(10) {
///         println!("ten more");
///     }
/// }
/// ```
#[derive(Debug)]
pub struct Local<'w, T>(pub(super) &'w mut T);

impl<'w, T> Local<'w, T> {
    /// Wraps a value, to call a system's body in a test.
    pub fn new(value: &'w mut T) -> Self {
        Self(value)
    }
}

impl_deref!(mut [T] Local<'_, T> => T, 0);

/// One `Local` of a system.
pub(crate) struct LocalSlot {
    pub(crate) ty: LocalType,
    /// Of its parameter, as in `timers.wave`. It is empty where no macro has seen one.
    pub(crate) name: String,
    /// An `Option<T>`, which is filled on the first run.
    pub(crate) value: UnsafeCell<Box<dyn Any + Send>>,
}

/// The type of one `Local`.
#[derive(Clone, Copy)]
pub(crate) struct LocalType {
    pub(crate) id: TypeId,
    pub(crate) name: fn() -> &'static str,
    /// Makes the `Option<T>` of a system that has not run.
    pub(crate) unset: fn() -> Box<dyn Any + Send>,
    /// Known only where a macro saw the type.
    pub(crate) clone: Option<CloneLocal>,
    /// Likewise, and only if it can hold ids.
    pub(crate) map_entities: Option<MapLocal>,
}

/// Replaces the ids in the `Option<T>` behind a `Local<T>`.
type MapLocal = fn(&mut (dyn Any + Send), &mut dyn FnMut(Entity) -> Entity);

impl LocalType {
    pub(super) fn of<T: Send + 'static>() -> Self {
        // A generic system or an alias hides the type from the macros, but it may turn out to be a usual holder of ids.
        fn mapper_if<T: 'static, As: MapEntities + 'static>() -> Option<MapLocal> {
            (TypeId::of::<T>() == TypeId::of::<As>()).then_some(map_local::<As>)
        }
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>,
            unset: || Box::new(None::<T>),
            clone: None,
            map_entities: mapper_if::<T, Option<Entity>>().or(mapper_if::<T, Vec<Entity>>()),
        }
    }
}

pub(crate) fn clone_local<T: Clone + Send + 'static>(slot: &(dyn Any + Send)) -> Box<dyn Any + Send> {
    Box::new(slot.downcast_ref::<Option<T>>().expect("a slot keeps its type").clone())
}

fn map_local<T: MapEntities + 'static>(slot: &mut (dyn Any + Send), map: &mut dyn FnMut(Entity) -> Entity) {
    slot.downcast_mut::<Option<T>>().expect("a slot keeps its type").map_entities(map);
}

/// `None` if it holds no ids, which spares its system the care for them.
fn local_mapper<T: MapEntities + 'static>() -> Option<MapLocal> {
    T::__may_hold_ids().then_some(map_local::<T>)
}

fn map_local_keys<T: MapSide<0> + 'static>(slot: &mut (dyn Any + Send), map: &mut dyn FnMut(Entity) -> Entity) {
    slot.downcast_mut::<Option<T>>().expect("a slot keeps its type").map_side(map);
}

/// For a type that cannot translate its ids, and gives them away when it is printed.
fn check_local<T: Debug + 'static>(slot: &mut (dyn Any + Send), map: &mut dyn FnMut(Entity) -> Entity) {
    missed::check_debug(slot.downcast_ref::<Option<T>>().expect("a slot keeps its type"), type_name::<T>(), map);
}

fn local_checker<T: Debug + 'static>() -> Option<MapLocal> {
    missed::may_hold_ids::<T>().then_some(check_local::<T>)
}

/// What a macro can find out about the type in a `Local`, and generic code cannot.
#[doc(hidden)]
pub struct LocalFacts(TypeId, Option<CloneLocal>, Option<MapLocal>);

/// Lets a macro find the facts about a parameter, if that is a `Local`.
#[doc(hidden)]
pub trait ProbeLocal {
    #[inline(always)]
    fn __local_facts(&self) -> Option<LocalFacts> {
        None
    }
}

macro_rules! probe_local {
    ($([$($bound:tt)*] $probe:ty => $clone:expr, $map:expr;)*) => {$(
        impl<T: $($bound)* + Send + 'static> ProbeLocal for $probe {
            #[inline(always)]
            fn __local_facts(&self) -> Option<LocalFacts> {
                Some(LocalFacts(TypeId::of::<T>(), $clone, $map))
            }
        }
    )*};
}

probe_local! {
    [Clone + MapEntities] &&&&&&&Probe<Local<'_, T>> => Some(clone_local::<T>), local_mapper::<T>();
    [Clone + MapSide<0>] &&&&&&Probe<Local<'_, T>> => Some(clone_local::<T>), Some(map_local_keys::<T>);
    [Clone + Debug] &&&&&Probe<Local<'_, T>> => Some(clone_local::<T>), local_checker::<T>();
    [Clone] &&&&Probe<Local<'_, T>> => Some(clone_local::<T>), None;
    [MapEntities] &&&Probe<Local<'_, T>> => None, local_mapper::<T>();
    [MapSide<0>] &&Probe<Local<'_, T>> => None, Some(map_local_keys::<T>);
    [Debug] &Probe<Local<'_, T>> => None, local_checker::<T>();
}

impl<T> ProbeLocal for Probe<T> {}

impl Params {
    /// Takes what `ProbeLocal` found for a parameter that has been declared.
    #[doc(hidden)]
    pub fn __note_local(&mut self, found: Option<LocalFacts>) {
        if let Some(LocalFacts(id, clone, map_entities)) = found {
            for local in self.locals.iter_mut().map(|slot| &mut slot.ty).filter(|local| local.id == id) {
                (local.clone, local.map_entities) = (local.clone.or(clone), local.map_entities.or(map_entities));
            }
        }
    }

    /// Takes the name of each parameter that was just declared, and how many `Local`s it holds.
    #[doc(hidden)]
    pub fn __name_locals(&mut self, parameters: &[(&str, usize)]) {
        let outer = parameters.iter().rev().flat_map(|&(name, count)| std::iter::repeat_n(name, count));
        for (LocalSlot { name, .. }, outer) in self.locals.iter_mut().rev().zip(outer) {
            let dot = if outer.is_empty() || name.is_empty() { "" } else { "." };
            *name = format!("{outer}{dot}{name}");
        }
    }

    pub(crate) fn keeps_ids(&self) -> bool {
        self.locals.iter().any(|slot| slot.ty.map_entities.is_some())
    }
}
