//! [`Propagate`], the system parameter that walks from parents to children.
#![allow(unsafe_code)]

use std::fmt;
use std::marker::PhantomData;
use std::sync::Mutex;

use super::view::HiddenToo;
use super::walk::{Memory, Queries, walk};
use super::{Links, Parent};
use crate::component::{Component, ComponentInfo};
use crate::query::{Description, Present, QueryState, ReadOnlyQueryData, Scope};
use crate::storage::Version;
use crate::system::{Abort, Context, Params, QueryIndex, SystemParam};
use crate::util::lock::lock;

/// Computes the component `W` of each entity from its own data `D` and its parent's `W`, parents first, on as many
/// threads as pay off. The result is the same on any number.
///
/// - It writes the entities that have a `W` and match `D`, in a hierarchy or not.
/// - A member of `W`'s write group takes an entity over, unless `D` names that member.
/// - An ancestor that matches `D` but has no `W`, or is disabled, is computed for its children and not written.
/// - Children follow any other `W` as it stands. An ancestor with neither `D` nor `W` is passed over.
/// - Subtrees in which nothing has changed since the system last ran are skipped, chunk by chunk.
///
/// ```
/// use ecs_core::hierarchy::Propagate;
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Opacity(f32);
/// #[derive(Component)] struct FinalOpacity(f32);
///
/// #[system]
/// fn fade(mut walk: Propagate<&Opacity, FinalOpacity>) {
///     walk.run(|parent, own| FinalOpacity(parent.map_or(1.0, |parent| parent.0) * own.0));
/// }
///
/// let mut world = World::new();
/// let window = world.spawn((Opacity(0.5), FinalOpacity(1.0)));
/// let button = world.spawn((Opacity(0.5), FinalOpacity(1.0), Parent(window)));
/// world.run_system(fade)?;
/// assert_eq!(world.get::<FinalOpacity>(button).unwrap().0, 0.25);
/// # Ok::<(), ecs_core::Error>(())
/// ```
pub struct Propagate<'w, D: ReadOnlyQueryData, W: Component> {
    queries: Queries<'w>,
    scope: Scope<'w>,
    memory: &'w Mutex<Memory>,
    /// Invariant, for a supertype of `W` is another component, which the system has not declared.
    types: PhantomData<fn(D, W) -> (D, W)>,
}

impl<'w, D: ReadOnlyQueryData, W: Component> Propagate<'w, D, W> {
    /// Sets each `W` that is out of date to `compute(the parent's W, the entity's D)`.
    ///
    /// What a closure captures may have changed too, so for one that captures anything it skips nothing. To skip all the
    /// same, call [`run_changed`](Self::run_changed).
    pub fn run(&mut self, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync) {
        if size_of_val(&compute) == 0 { self.run_changed(compute) } else { self.run_all(compute) }
    }

    /// Like [`run`](Self::run), for a run in which all that `compute` has captured is as it was in the last.
    pub fn run_changed(&mut self, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync) {
        self.run_since(self.scope.since, compute);
    }

    /// Like [`run`](Self::run), but skips nothing.
    pub fn run_all(&mut self, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync) {
        self.run_since(Version::NEVER, compute);
    }

    fn run_since(&mut self, since: Version, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync) {
        // Taken out, so that no lock is held across `compute`. A panic costs only the cache.
        let mut memory = std::mem::take(&mut *lock(self.memory));
        // SAFETY: the queries are those that `declare` made for `D` and `W`, and we have their access for `'w`.
        unsafe { walk::<D, W>(self.queries, Scope { since, ..self.scope }, &mut memory, &compute) };
        *lock(self.memory) = memory;
    }
}

impl<D: ReadOnlyQueryData, W: Component> fmt::Debug for Propagate<'_, D, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Propagate").field("output", &ComponentInfo::of::<W>()).finish_non_exhaustive()
    }
}

/// The memory is no `Local`, for it is only a cache, which a snapshot need not hold.
pub struct PropagateState([QueryIndex; 4], Mutex<Memory>);

// SAFETY: a walk touches only what its four queries declare.
unsafe impl<D: ReadOnlyQueryData + 'static, W: Component> SystemParam for Propagate<'_, D, W> {
    type Item<'w> = Propagate<'w, D, W>;
    type State = PropagateState;

    fn declare(params: &mut Params) -> PropagateState {
        let inputs = Description::of::<D, HiddenToo>();
        let owned = Description::not_overridden(ComponentInfo::of::<W>(), &inputs);
        let outputs = Description::of::<&mut W, (Present<W>, HiddenToo)>();
        let links = Description::of::<(&Links, Option<&Parent>), HiddenToo>();
        PropagateState([inputs, outputs, owned, links].map(|query| params.add_query(query, true)), Mutex::default())
    }

    unsafe fn fetch<'w>(state: &'w PropagateState, context: &'w Context<'w>) -> Result<Self::Item<'w>, Abort> {
        let [inputs, outputs, owned, links]: [&QueryState; 4] =
            state.0.map(|index| &context.params.queries[index.get()]);
        let queries = Queries { inputs, outputs, owned, links };
        Ok(Propagate { queries, scope: context.scope(), memory: &state.1, types: PhantomData })
    }
}
