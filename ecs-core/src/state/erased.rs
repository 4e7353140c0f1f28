//! A state whose type the schedule does not know.

use std::any::{Any, type_name};
use std::fmt::{self, Debug};
use std::ops::Deref;
use std::sync::Arc;

use super::{Scoped, State, StateValue};
use crate::component::Disabled;
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::query::Allow;
use crate::world::World;

/// It is not `Eq`, or it would be a state itself, and hide the methods of the one inside.
#[derive(Clone, Debug)]
pub(crate) struct AnyState(Arc<dyn ErasedState>);

/// "The resource" is the `State` of this value's type.
pub(crate) trait ErasedState: Any + Debug + Send + Sync {
    fn path(&self) -> &'static str;

    fn equals(&self, other: &dyn Any) -> bool;

    /// Whether the world is in this state, and if `minds_request`, has asked for no other.
    fn is_current(&self, world: &World, minds_request: bool) -> bool;

    /// The resource's state and request.
    fn read(&self, world: &World) -> Option<(AnyState, Option<AnyState>)>;

    /// Gives a world that lacks the resource one in this state.
    fn insert_if_missing(&self, world: &mut World);

    fn despawn_scoped(&self, world: &mut World) -> Result;

    /// Grants the request for this state. One that an exit has made meanwhile stays.
    fn make_current(&self, world: &mut World);

    fn drop_request(&self, world: &mut World);
}

impl<S: StateValue> ErasedState for S {
    fn path(&self) -> &'static str {
        type_name::<S>()
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn is_current(&self, world: &World, minds_request: bool) -> bool {
        let state = world.resource::<State<S>>();
        state.is_some_and(|state| state.current == *self && !(minds_request && state.requested.is_some()))
    }

    fn read(&self, world: &World) -> Option<(AnyState, Option<AnyState>)> {
        let State { current, requested, .. } = world.resource::<State<S>>()?.clone();
        Some((AnyState::new(current), requested.map(AnyState::new)))
    }

    fn insert_if_missing(&self, world: &mut World) {
        if world.resource::<State<S>>().is_none() {
            world.insert_resource(State::new(self.clone()));
        }
    }

    fn despawn_scoped(&self, world: &mut World) -> Result {
        let scoped = world.query_filtered::<(Entity, &Scoped<S>), Allow<Disabled>>();
        let ours: Vec<_> = scoped.iter().filter(|(_, scope)| scope.0 == *self).map(|(entity, _)| entity).collect();
        world.despawn_batch(ours)
    }

    fn make_current(&self, world: &mut World) {
        if let Some(state) = world.resource_mut::<State<S>>() {
            let old = std::mem::replace(&mut state.current, self.clone());
            // Only asking for the old state has withdrawn the request.
            let wanted = state.requested.take().unwrap_or_else(|| old.clone());
            state.set(wanted);
            state.previous = Some(old);
        }
    }

    fn drop_request(&self, world: &mut World) {
        world.resource_mut::<State<S>>().into_iter().for_each(|state| state.requested = None);
    }
}

impl AnyState {
    pub(crate) fn new(state: impl StateValue) -> Self {
        Self(Arc::new(state))
    }

    fn as_any(&self) -> &dyn Any {
        &*self.0
    }

    pub(crate) fn has_type_of(&self, other: &Self) -> bool {
        self.as_any().type_id() == other.as_any().type_id()
    }

    /// The error for a world that lacks the resource.
    pub(crate) fn missing(&self) -> Error {
        let message = format!(
            "a system runs only in `{self}`, but the world has no `State<{}>`; call `Schedule::add_state`, or insert a `State::new(..)`",
            self.0.path()
        );
        Error::new(ErrorKind::MissingResource, message)
    }
}

impl Deref for AnyState {
    type Target = dyn ErasedState;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl PartialEq for AnyState {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(other.as_any())
    }
}

impl fmt::Display for AnyState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{:?}", self.0.path(), self.0)
    }
}

/// Whether, of each type among `wanted`, one is among the `current` states.
pub(crate) fn allows(wanted: &[AnyState], current: &[AnyState]) -> bool {
    wanted.iter().all(|one| wanted.iter().any(|other| other.has_type_of(one) && current.contains(other)))
}
