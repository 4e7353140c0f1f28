//! A state whose type the schedule does not know.

use std::any::{Any, type_name};
use std::fmt::{self, Debug};
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use super::{Scoped, State, StateValue};
use crate::access::ResourceType;
use crate::component::Disabled;
use crate::entity::Entity;
use crate::error::{Error, ErrorKind, Result};
use crate::query::Allow;
use crate::world::World;

/// How often the states may change in one step, and how often the scoped entities of one may have to go.
pub(crate) const MOST_ROUNDS: usize = 64;

/// A state that holds data can end with ever new values. After this many, those are forgotten that no late command can name.
const ENDED_PER_SWEEP: usize = 64;

/// It is not `Eq`, or it would be a state itself, and hide the methods of the one inside.
#[derive(Clone, Debug)]
pub(crate) struct AnyState(Arc<dyn ErasedState>);

/// "The resource" is the `State` of this value's type.
pub(crate) trait ErasedState: Any + Debug + Send + Sync {
    fn path(&self) -> &'static str;

    fn resource(&self) -> ResourceType;

    fn equals(&self, other: &dyn Any) -> bool;

    /// Whether the world is in this state, and if `minds_request`, has asked for no other.
    fn is_current(&self, world: &World, minds_request: bool) -> bool;

    /// The resource's state, and the one that it is being left for.
    fn read(&self, world: &World) -> Option<(AnyState, Option<AnyState>)>;

    /// Gives a world that lacks the resource one in this state.
    fn insert_if_missing(&self, world: &mut World);

    fn despawn_scoped(&self, world: &mut World) -> Result;

    /// For the state of the frame before. Fails if a new resource has taken its place, and left its scoped entities.
    fn check_not_replaced(&self, world: &World) -> Result;

    /// Takes the resource's request, and says whether there was one. If it `is_granted`, the state is then being left.
    fn take_request(&self, world: &mut World, is_granted: bool) -> bool;

    /// Whether the resource is in a state that it has left in this frame, and stays there.
    fn has_come_back(&self, world: &World) -> bool;

    /// Ends the leaving of the resource's state.
    fn arrive(&self, world: &mut World);
}

impl<S: StateValue> ErasedState for S {
    fn path(&self) -> &'static str {
        type_name::<S>()
    }

    fn resource(&self) -> ResourceType {
        ResourceType::of::<State<S>>()
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn is_current(&self, world: &World, minds_request: bool) -> bool {
        let state = world.resource::<State<S>>();
        state.is_some_and(|state| state.current == *self && !(minds_request && state.requested().is_some()))
    }

    fn read(&self, world: &World) -> Option<(AnyState, Option<AnyState>)> {
        let State { current, destination, .. } = world.resource::<State<S>>()?;
        Some((AnyState::new(current.clone()), destination.clone().map(AnyState::new)))
    }

    fn insert_if_missing(&self, world: &mut World) {
        if world.resource::<State<S>>().is_none() {
            world.insert_resource(State::new(self.clone()));
        }
    }

    fn despawn_scoped(&self, world: &mut World) -> Result {
        // A hook of one that goes may spawn another.
        for _ in 0..MOST_ROUNDS {
            let ours = scoped_to(self, world);
            if ours.is_empty() {
                return Ok(());
            }
            world.despawn_batch(ours).unwrap_or_else(|error| world.keep_failure(error));
        }
        let message =
            format!("hooks keep spawning entities with `Scoped({self:?})` as that state ends; let one of them stop");
        Err(Error::new(ErrorKind::HookLoop, message))
    }

    fn check_not_replaced(&self, world: &World) -> Result {
        let is_new = |state: &State<S>| state.current != *self && state.ended.is_empty();
        if !world.resource::<State<S>>().is_some_and(is_new) || scoped_to(self, world).is_empty() {
            return Ok(());
        }
        let message = format!(
            "the `State<{}>` was replaced, so the entities with `Scoped({self:?})` have stayed; call `State::set` to change it",
            self.path()
        );
        Err(Error::new(ErrorKind::Order, message))
    }

    fn take_request(&self, world: &mut World, is_granted: bool) -> bool {
        let has_request = world.resource::<State<S>>().is_some_and(|state| state.requested.is_some());
        if has_request && let Some(state) = world.resource_mut::<State<S>>() {
            state.destination = state.requested.take().filter(|_| is_granted);
        }
        has_request
    }

    fn has_come_back(&self, world: &World) -> bool {
        world.resource::<State<S>>().is_some_and(|State { current, destination, ended, .. }| {
            destination.is_none() && ended.iter().any(|(old, frame)| old == current && *frame == world.time().frame())
        })
    }

    fn arrive(&self, world: &mut World) {
        let frame = world.time().frame();
        let is_long = |state: &State<S>| state.ended.len() % ENDED_PER_SWEEP == ENDED_PER_SWEEP - 1;
        let is_swept = world.resource::<State<S>>().is_some_and(is_long);
        let oldest = if is_swept { world.oldest_frame_with_commands().unwrap_or(frame) } else { 0 };
        if let Some(state) = world.resource_mut::<State<S>>()
            && let Some(destination) = state.destination.take()
        {
            let old = std::mem::replace(&mut state.current, destination);
            state.ended.retain(|(ended, frame)| *ended != old && *frame > oldest);
            state.ended.push((old, frame));
        }
    }
}

fn scoped_to<S: StateValue>(state: &S, world: &World) -> Vec<Entity> {
    let scoped = world.query_filtered::<(Entity, &Scoped<S>), Allow<Disabled>>();
    scoped.iter().filter(|(_, scope)| scope.0 == *state).map(|(entity, _)| entity).collect()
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
            "a system runs only in `{self}`, but the world has no `State<{}>`; call `Schedule::add_state` on the game's schedule, and run a frame of that first",
            self.0.path()
        );
        Error::new(ErrorKind::MissingResource, message)
    }

    /// The error for a request that nobody grants.
    pub(crate) fn unowned(&self) -> Error {
        let message = format!(
            "another `{}` was asked for, but no schedule changes that state; call `Schedule::add_state`",
            self.0.path()
        );
        Error::new(ErrorKind::Order, message)
    }
}

// The value is only compared and cloned, so a panic cannot leave it half changed.
impl UnwindSafe for AnyState {}
impl RefUnwindSafe for AnyState {}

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
