//! What a system remembers from one update to the next.

use std::any::{Any, TypeId, type_name};

use super::{Local, Params, Runner};
use crate::component::probe::Probe;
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
    /// The queue, if it is an event reader's cursor.
    pub(crate) reads: Option<TypeId>,
}

impl LocalType {
    pub(super) const fn of<T: Send + 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>, unset: || Box::new(None::<T>), clone: None, reads: None }
    }
}

pub(crate) fn clone_local<T: Clone + Send + 'static>(slot: &(dyn Any + Send)) -> Box<dyn Any + Send> {
    Box::new(slot.downcast_ref::<Option<T>>().expect("a slot keeps its type").clone())
}

/// Lets a macro tell snapshots how to clone a parameter that is a `Local`.
#[doc(hidden)]
pub trait ProbeLocal {
    #[inline(always)]
    fn local_cloner(&self) -> Option<(TypeId, CloneLocal)> {
        None
    }
}

impl<T: Clone + Send + 'static> ProbeLocal for Probe<Local<'_, T>> {
    #[inline(always)]
    fn local_cloner(&self) -> Option<(TypeId, CloneLocal)> {
        Some((TypeId::of::<T>(), clone_local::<T>))
    }
}

impl<T> ProbeLocal for &Probe<T> {}

impl Params {
    /// Takes what `ProbeLocal` found for a parameter that has been declared.
    #[doc(hidden)]
    pub fn __note_local(&mut self, found: Option<(TypeId, CloneLocal)>) {
        if let Some((id, clone)) = found {
            self.local_types.iter_mut().filter(|local| local.id == id).for_each(|local| local.clone = Some(clone));
        }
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

    pub(crate) fn conditions_mut(&mut self) -> &mut [Self] {
        &mut self.conditions
    }
}
