//! The parameters of a system whose body is one job.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use super::params::{Exclusive, LocalIndex, QueryIndex, RecorderIndex};
use super::{Abort, Context, Params};
use crate::commands::{Commands, PlaybackPoint};
use crate::parallel::Threads;
use crate::query::{Description, Query, QueryData, QueryFilter, ReadOnlyQueryData};
use crate::util::tuples::for_each_tuple;
use crate::world::{Time, World};

/// What a `#[system]` function can take. Its type alone says what the system reads and writes.
///
/// # Safety
/// Not for implementing by hand. `fetch` may touch only what `declare` has declared.
#[diagnostic::on_unimplemented(
    message = "a system cannot take `{Self}`",
    label = "not a system parameter",
    note = "take components through `Query<&T>`, or as `&T` under `#[system(for_each)]`; take a type with `#[derive(Resource)]` as `Res<R>` or `ResMut<R>`",
    note = "take the whole world as `&mut World`; mark a value that is given when the system is made with `#[arg]`"
)]
pub unsafe trait SystemParam {
    /// The same type, for the length of one run.
    #[doc(hidden)]
    type Item<'w>;

    /// What it needs to find its share of the `Params` again.
    #[doc(hidden)]
    type State: Send + Sync + 'static;

    /// How many `Local`s it declares.
    #[doc(hidden)]
    const __LOCALS: usize = 0;

    #[doc(hidden)]
    fn declare(params: &mut Params) -> Self::State;

    /// # Safety
    /// `state` is what `declare` gave for the context's `Params`, and is fetched once in this run.
    #[doc(hidden)]
    unsafe fn fetch<'w>(state: &'w Self::State, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort>;
}

/// A parameter that changes nothing in the world, so that a run condition may take it.
///
/// # Safety
/// Not for implementing by hand. It may declare only reads and `Local`s.
#[diagnostic::on_unimplemented(
    message = "a run condition cannot take `{Self}`",
    note = "a condition only reads: use `Res`, a read-only `Query`, `Time` or `Local`"
)]
pub unsafe trait ReadOnlySystemParam: SystemParam {
    /// The derive defines this, so that its `unsafe impl` fits no other trait that is given this name, such as `Sync`.
    #[doc(hidden)]
    const IS_READ_ONLY_PARAM: () = ();
}

// SAFETY: it declares the query that it makes.
unsafe impl<D: QueryData + 'static, F: QueryFilter + 'static> SystemParam for Query<'_, D, F> {
    type Item<'w> = Query<'w, D, F>;
    type State = QueryIndex;

    fn declare(params: &mut Params) -> QueryIndex {
        params.add_query(Description::of::<D, F>(), true)
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w QueryIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the runner has checked and refreshed this state, and has its access for the run.
        Ok(unsafe { Query::new(&context.params.queries[index.get()], context.scope()) })
    }
}
// SAFETY: its data only reads.
unsafe impl<D: ReadOnlyQueryData + 'static, F: QueryFilter + 'static> ReadOnlySystemParam for Query<'_, D, F> {}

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

impl<T> Deref for Local<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Local<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

// SAFETY: it touches only its own slot.
unsafe impl<T: Default + Send + 'static> SystemParam for Local<'_, T> {
    type Item<'w> = Local<'w, T>;
    type State = LocalIndex;
    const __LOCALS: usize = 1;

    fn declare(params: &mut Params) -> LocalIndex {
        params.add_local::<T>()
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w LocalIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the slot is this parameter's alone, and is fetched once.
        let slot = unsafe { &mut *context.params.locals[index.get()].get() };
        Ok(Local(slot.downcast_mut::<Option<T>>().expect("a slot keeps its type").get_or_insert_default()))
    }
}
// SAFETY: a `Local` is not in the world.
unsafe impl<T: Default + Send + 'static> ReadOnlySystemParam for Local<'_, T> {}

// SAFETY: it is a copy.
unsafe impl SystemParam for Time {
    type Item<'w> = Self;
    type State = ();

    fn declare(params: &mut Params) {
        params.takes_time = true;
    }

    #[inline]
    unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        Ok(*context.time)
    }
}
// SAFETY: it declares nothing.
unsafe impl ReadOnlySystemParam for Time {}

// SAFETY: it touches no data.
unsafe impl SystemParam for Threads<'_> {
    type Item<'w> = Threads<'w>;
    type State = ();

    fn declare(params: &mut Params) {
        params.takes_threads = true;
    }

    #[inline]
    unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        Ok(Threads(context.scope().workers))
    }
}
// SAFETY: it touches no data.
unsafe impl ReadOnlySystemParam for Threads<'_> {}

// SAFETY: it touches only its own buffer.
unsafe impl<P: PlaybackPoint> SystemParam for Commands<'_, P> {
    type Item<'w> = Commands<'w, P>;
    type State = RecorderIndex;

    fn declare(params: &mut Params) -> RecorderIndex {
        params.add_recorder::<P>()
    }

    #[inline]
    unsafe fn fetch<'w>(index: &'w RecorderIndex, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the buffer is this parameter's alone, and is fetched once.
        let buffer = unsafe { &mut *context.params.recorders[index.get()].buffer.get() };
        Ok(Commands::new(buffer, context.tag(*index)))
    }
}

// SAFETY: it declares the whole world.
unsafe impl SystemParam for &mut World {
    type Item<'w> = &'w mut World;
    type State = ();

    fn declare(params: &mut Params) {
        params.exclusives.push(Exclusive::World);
    }

    unsafe fn fetch<'w>((): &'w (), context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        // SAFETY: the runner lends the world to the one parameter that declared it.
        Ok(unsafe { context.exclusive().as_mut() })
    }
}

macro_rules! param_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        // SAFETY: each member declares what it fetches.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<$($T: SystemParam),*> SystemParam for ($($T,)*) {
            type Item<'w> = ($($T::Item<'w>,)*);
            type State = ($($T::State,)*);
            const __LOCALS: usize = 0 $(+ $T::__LOCALS)*;

            fn declare(params: &mut Params) -> Self::State {
                ($($T::declare(params),)*)
            }

            #[inline]
            unsafe fn fetch<'w>(state: &'w Self::State, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
                // SAFETY: each member gets its own state, once.
                Ok(unsafe { ($($T::fetch(&state.$i, context)?,)*) })
            }
        }
        // SAFETY: every member only reads.
        unsafe impl<$($T: ReadOnlySystemParam),*> ReadOnlySystemParam for ($($T,)*) {}
    };
}
param_tuple!();
for_each_tuple!(param_tuple);
