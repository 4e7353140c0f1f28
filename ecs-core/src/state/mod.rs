//! States, such as a menu and a level: which systems run, what runs on the way in and out, and which entities go.
//!
//! ```
//! use ecs_core::prelude::*;
//! use ecs_core::state::{Scoped, State};
//!
//! #[derive(Clone, Debug, PartialEq, Eq)] enum Screen { Menu, Level }
//!
//! #[system] fn build_menu(mut commands: Commands) { commands.spawn(Scoped(Screen::Menu)); }
//! #[system(in_state = Screen::Menu)] fn start(mut screen: ResMut<State<Screen>>) { screen.set(Screen::Level); }
//!
//! let (mut world, mut schedule) = (World::new(), Schedule::new());
//! schedule.add_state(Screen::Menu).on_enter(Screen::Menu, build_menu).add(start);
//! schedule.run(&mut world)?;
//! assert_eq!(world.len(), 1);
//! schedule.run(&mut world)?;
//! assert!(world.is_empty());
//! # Ok::<(), ecs_core::Error>(())
//! ```

mod erased;

use std::fmt::Debug;

use ecs_macros::{Component, Resource};

use crate::component::Prefab;
use crate::world::Hook;

pub(crate) use erased::{AnyState, MOST_ROUNDS, allows};

/// A type whose values are states. Any type with these traits is one, and usually it is an enum.
///
/// Ids in a state are not translated, so it cannot hold a placeholder.
pub trait StateValue: Clone + Eq + Debug + Send + Sync + 'static {}

impl<S: Clone + Eq + Debug + Send + Sync + 'static> StateValue for S {}

/// The resource that holds the state of one type, and the request for another. See the [module](self) for an example.
///
/// [`Schedule::add_state`](crate::Schedule::add_state) gives it to each world that lacks it.
#[derive(Resource, Clone, Debug, PartialEq, Eq)]
#[resource(clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct State<S: StateValue> {
    current: S,
    /// The request that is being granted. It outlasts a frame only if an exit has failed.
    destination: Option<S>,
    requested: Option<S>,
    /// The states that have been left, each with the latest frame in which it was. The most recent comes last.
    ended: Vec<(S, u64)>,
}

impl<S: StateValue> State<S> {
    /// To insert before the first frame, so that a world begins in another state than the schedule says. In a game
    /// that has begun, call [`set`](Self::set).
    pub fn new(initial: S) -> Self {
        Self { current: initial, destination: None, requested: None, ended: Vec::new() }
    }

    /// The state. For an exit it is still the old one.
    #[inline]
    pub fn get(&self) -> &S {
        &self.current
    }

    /// Asks for a state, from the start of the next frame. It replaces any earlier request, so to ask for the current
    /// state leaves that as it is.
    pub fn set(&mut self, state: S) {
        self.requested = (state != *self.destination.as_ref().unwrap_or(&self.current)).then_some(state);
    }

    /// The state that has been asked for. It tells an exit where the game is going.
    pub fn requested(&self) -> Option<&S> {
        self.requested.as_ref().or(self.destination.as_ref())
    }

    /// The state before this one. It tells an entry where the game comes from.
    pub fn previous(&self) -> Option<&S> {
        self.ended.last().map(|(state, _)| state)
    }
}

/// Despawns its entity when the state is left, also if it is disabled. A prefab stays, and its copies go.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(clone, on_add = despawn_if_late::<S>)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Scoped<S: StateValue>(pub S);

/// A command from an earlier frame may play after the state has ended. Its entity goes as if it had come in time.
fn despawn_if_late<S: StateValue>(mut hook: Hook<'_>) {
    let (world, entity) = (hook.world(), hook.entity());
    if let Some(recorded_in) = world.playing_commands_of.filter(|&frame| frame < world.time().frame())
        && let Some((Scoped(scope), state)) = world.get::<Scoped<S>>(entity).zip(world.resource::<State<S>>())
        && state.ended.iter().any(|(ended, frame)| ended == scope && *frame > recorded_in)
        && !world.has::<Prefab>(entity)
    {
        hook.queue(move |world| {
            if world.contains(entity) {
                world.despawn_out_of_line(entity).unwrap_or_else(|error| world.keep_failure(error));
            }
        });
    }
}
