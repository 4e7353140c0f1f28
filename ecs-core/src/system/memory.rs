//! What a system remembers from one update to the next.

use std::any::{Any, TypeId, type_name};

use super::{Local, Params, Runner, SystemParam};
use crate::component::probe::Probe;
use crate::entity::{Entity, MapEntities, MapSide};
use crate::storage::Version;
use crate::world::CloneLocal;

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
    map_entities: Option<MapLocal>,
}

/// Replaces the ids in the `Option<T>` behind a `Local<T>`.
type MapLocal = fn(&mut (dyn Any + Send), &mut dyn FnMut(Entity) -> Entity);

impl LocalType {
    pub(super) const fn of<T: Send + 'static>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>,
            unset: || Box::new(None::<T>),
            clone: None,
            map_entities: None,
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
        [Clone + MapEntities] &&&&&Probe<Local<'_, T>> => Some(clone_local::<T>), local_mapper::<T>();
        [Clone + MapSide<0>] &&&&Probe<Local<'_, T>> => Some(clone_local::<T>), Some(map_local_keys::<T>);
        [Clone] &&&Probe<Local<'_, T>> => Some(clone_local::<T>), None;
        [MapEntities] &&Probe<Local<'_, T>> => None, local_mapper::<T>();
        [MapSide<0>] &Probe<Local<'_, T>> => None, Some(map_local_keys::<T>);
}

impl<T> ProbeLocal for Probe<T> {}

/// Lets a macro count the `Local`s in a parameter, with no second error if the type is none.
#[doc(hidden)]
pub trait ProbeLocalCount {
    #[inline(always)]
    fn __local_count(&self) -> usize {
        0
    }
}

impl<P: SystemParam> ProbeLocalCount for Probe<P> {
    #[inline(always)]
    fn __local_count(&self) -> usize {
        P::__LOCALS
    }
}

impl<T> ProbeLocalCount for &Probe<T> {}

impl Params {
    /// Takes what `ProbeLocal` found for a parameter that has been declared.
    #[doc(hidden)]
    pub fn __note_local(&mut self, found: Option<LocalFacts>) {
        if let Some(LocalFacts(id, clone, map_entities)) = found {
            for local in self.local_types.iter_mut().filter(|local| local.id == id) {
                (local.clone, local.map_entities) = (local.clone.or(clone), local.map_entities.or(map_entities));
            }
        }
    }

    /// Takes the name of each parameter that was just declared, and how many `Local`s it holds.
    #[doc(hidden)]
    pub fn __name_locals(&mut self, parameters: &[(&str, usize)]) {
        let outer = parameters.iter().rev().flat_map(|&(name, count)| std::iter::repeat_n(name, count));
        for (name, outer) in self.local_names.iter_mut().rev().zip(outer) {
            let dot = if outer.is_empty() || name.is_empty() { "" } else { "." };
            *name = format!("{outer}{dot}{name}");
        }
    }

    pub(super) fn keeps_ids(&self) -> bool {
        self.local_types.iter().any(|local| local.map_entities.is_some())
    }
}

/// A runner's state, apart from its `Local`s and its conditions.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub(crate) since: Version,
    pub(crate) has_updated: bool,
    pub(crate) runs: u64,
}

impl Runner {
    /// Each `Local`'s `Option<T>`.
    pub(crate) fn locals(&mut self) -> impl Iterator<Item = (LocalType, &mut Box<dyn Any + Send>)> {
        self.params.local_types.iter().copied().zip(self.params.locals.iter_mut().map(|slot| slot.get_mut()))
    }

    /// Like `locals`, with the name of each one's parameter.
    #[cfg(feature = "serde")]
    pub(crate) fn named_locals(&mut self) -> impl Iterator<Item = (&str, LocalType, &mut Box<dyn Any + Send>)> {
        let Params { local_names, local_types, locals, .. } = &mut self.params;
        let each = local_names.iter().zip(&*local_types).zip(locals);
        each.map(|((name, local), slot)| (name.as_str(), *local, slot.get_mut()))
    }

    /// Replaces the placeholders in its `Local`s whose entities have been spawned since it last looked.
    #[inline]
    pub(crate) fn translate_locals(&mut self) {
        let Some(inbox) = &self.id_inbox else { return };
        for ids in inbox.take() {
            for (local, slot) in self.locals() {
                local.map_entities.inspect(|map_entities| map_entities(&mut **slot, &mut |id| ids.translate(id)));
            }
        }
    }

    pub(crate) fn conditions_mut(&mut self) -> &mut [Self] {
        &mut self.conditions
    }
}
