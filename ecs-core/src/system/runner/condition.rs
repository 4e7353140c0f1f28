//! Run conditions.
//!
//! A condition has seen the changes and the events so far only once its system runs. Until then they wait for it.

use std::any::TypeId;
use std::sync::Arc;

use crate::access::Access;
use crate::error::Result;
use crate::system::{Abort, Body, Params, ReadOnlySystemParam, RunMode, Runner, SystemFn, bind};
use crate::trace::SkipReason;
use crate::util::tuples::for_each_tuple;
use crate::world::JobWorld;

/// A function or closure that takes read-only system parameters and returns `bool`.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Resource)] struct Paused(bool);
///
/// fn playing(paused: Res<Paused>) -> bool {
///     !paused.0
/// }
///
/// #[system(run_if = playing, run_if = |time: Time| time.tick() > 60)]
/// fn spawn_wave() {}
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a run condition",
    note = "a condition is a plain function or closure that takes up to 16 of `Res`, read-only `Query`s, `Time` or `Local`, and returns `bool`",
    note = "`Res` is for a type with `#[derive(Resource)]`; `Time` needs no `Res`: write `time: Time`",
    note = "to be watched for changes, a type must be `Clone + PartialEq`; `ChunkChanged` needs neither"
)]
pub trait RunCondition<Marker>: Send + 'static {
    #[doc(hidden)]
    fn bind(self) -> (Params, SystemFn);
}

/// A condition is run like a system whose body says `Skip` for false.
#[track_caller]
pub(crate) fn runner<Marker, C: RunCondition<Marker>>(condition: C, name: Arc<str>) -> Runner {
    let (params, call) = condition.bind();
    Runner {
        code: Some(TypeId::of::<C>()).filter(|_| size_of::<C>() == 0),
        function: std::any::type_name::<C>(),
        location: std::panic::Location::caller(),
        ..Runner::new(name, params, Body::Whole(call))
    }
}

/// A runner with no body, to hold the conditions that the frame's thread tests for a group or a system.
pub(crate) fn condition_holder(name: Arc<str>, guards_one_system: bool) -> Runner {
    Runner { guards_one_system, ..Runner::new(name, Params::default(), Body::Empty) }
}

impl Runner {
    /// Tests the system's conditions in order, up to the first that is false.
    #[inline]
    pub(super) fn conditions_hold(&mut self, world: JobWorld<'_>) -> Result<bool> {
        for index in 0..self.conditions.len() {
            let condition = &mut self.conditions[index];
            condition.note_positions();
            if !condition.call_checked(world, true)? {
                let Self { function, location, .. } = *condition;
                self.note_skip(SkipReason::Condition { function, location, group: None });
                self.hold_back_conditions(index);
                // A hook belongs to one moment, so a false condition is its answer for that moment.
                self.has_updated |= matches!(self.run_mode, RunMode::Hook(_));
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Lets the first `count` conditions, which were true in vain, be true again. One with a `Local` may have noted what
    /// it read, and must not get it twice.
    pub(crate) fn hold_back_conditions(&mut self, count: usize) {
        let forgetful = self.conditions[..count].iter_mut().filter(|condition| condition.params.locals.is_empty());
        forgetful.for_each(Self::unread_events);
    }

    /// Follows the turn of a system behind these conditions. If they are its own and it could not run, they stay true for it.
    pub(crate) fn follow_turn_of(&mut self, guarded: &Self) {
        let was_skipped = matches!(guarded.skip_reason(), Some(SkipReason::NoSingle(_) | SkipReason::AfterFailure(_)));
        if self.guards_one_system && was_skipped {
            self.hold_back_conditions(self.conditions.len());
        }
        self.keep_open_for(guarded);
    }

    /// Notes that its conditions have seen all changes and events so far.
    pub(super) fn use_up_conditions(&mut self, world: JobWorld<'_>) {
        for condition in &mut self.conditions {
            condition.since = world.grant.now;
            condition.skip_events(world.grant);
        }
    }

    /// Tests the conditions of something that is sure to run if they hold.
    pub(crate) fn test_conditions(&mut self, world: JobWorld<'_>) -> Result<bool> {
        let holds = self.conditions_hold(world)?;
        if holds {
            self.forget_skip();
            self.commit_tested_watches(world.grant);
            self.use_up_conditions(world);
        }
        Ok(holds)
    }

    /// Whether the conditions hold right now, or `None` if they cannot be asked out of turn: because one remembers
    /// something from test to test, or goes by the time and `is_own_time` is false.
    pub(crate) fn peek_conditions(&mut self, world: JobWorld<'_>, is_own_time: bool) -> Result<Option<bool>> {
        let mut answer = Some(true);
        for condition in &mut self.conditions {
            let Params { locals, events, queries, takes_time, .. } = &condition.params;
            let remembers = !locals.is_empty()
                || condition.has_watches()
                || !events.readers.is_empty()
                || queries.iter().any(|query| query.description().has_moving_rows());
            if remembers || (*takes_time && !is_own_time) {
                answer = None;
            } else if !condition.call_checked(world, true)? {
                return Ok(Some(false));
            }
        }
        Ok(answer)
    }

    pub(crate) fn declare_conditions(&self, access: &mut Access) {
        self.conditions.iter().for_each(|condition| condition.params.declare(access));
    }

    pub(crate) fn has_condition_with_query(&self) -> bool {
        self.conditions.iter().any(|condition| !condition.params.queries.is_empty())
    }

    /// Whether both are known to have the same conditions.
    pub(crate) fn has_same_conditions(&self, other: &Self) -> bool {
        let codes =
            |runner: &Self| runner.conditions.iter().map(|condition| condition.code).collect::<Option<Vec<_>>>();
        codes(self).is_some_and(|ours| Some(ours) == codes(other))
    }
}

macro_rules! condition_function {
    ($($T:ident $t:ident $i:tt),*) => {
        // The first bound lets the compiler infer the parameters. The second lets us call it for any lifetime.
        impl<F, $($T: ReadOnlySystemParam + 'static),*> RunCondition<fn($($T),*)> for F
        where
            F: Send + 'static,
            for<'a, 'w> &'a mut F: FnMut($($T),*) -> bool + FnMut($($T::Item<'w>),*) -> bool,
        {
            fn bind(mut self) -> (Params, SystemFn) {
                #[allow(clippy::too_many_arguments, reason = "one for each of the user's parameters")]
                fn call<$($T),*>(mut condition: impl FnMut($($T),*) -> bool, $($t: $T),*) -> bool {
                    condition($($t),*)
                }
                bind::<($($T,)*)>(move |($($t,)*)| if call(&mut self, $($t),*) { Ok(()) } else { Err(Abort::Skip(None)) })
            }
        }
    };
}
condition_function!();
for_each_tuple!(condition_function);
