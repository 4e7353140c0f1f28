//! [`Propagate`], the system parameter that walks from parents to children.

use std::panic::Location;

use super::Parent;
use super::kernel::Walker;
use crate::component::{Acyclic, Component, ComponentInfo, ToOne};
use crate::query::ReadOnlyQueryData;
use crate::system::{WalkCall, derived_param};
use crate::util::impls::impl_debug;

/// Computes the component `W` of each entity from its own data `D` and its parent's `W`, parents first, on as many
/// threads as pay off. The result is the same on any number. An entity's parent is the target of its `R`, which may be any
/// acyclic to-one relationship.
///
/// - It writes the entities that have a `W` and match `D`, in a hierarchy or not.
/// - A member of `W`'s write group takes an entity over, unless `D` names that member.
/// - An ancestor that matches `D` but has no `W`, or is disabled, is computed for its children and not written.
/// - Children follow any other `W` as it stands. An ancestor with neither `D` nor `W` is passed over.
/// - Subtrees in which nothing has changed since the system last ran are skipped, chunk by chunk, if it walked then.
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
pub struct Propagate<'w, D: ReadOnlyQueryData, W: Component, R: ToOne = Parent>(Walker<'w, D, W, R>);

impl<'w, D: ReadOnlyQueryData, W: Component, R: ToOne> Propagate<'w, D, W, R> {
    /// Sets each `W` that is out of date to `compute(the parent's W, the entity's D)`.
    ///
    /// What a closure captures may have changed too, so for one that captures anything it skips nothing. To skip all the
    /// same, call [`run_changed`](Self::run_changed). Nor does it skip if the latest walk was called from another place.
    #[track_caller]
    pub fn run(&mut self, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync)
    where
        R: Acyclic,
    {
        let call = WalkCall::at(Location::caller());
        self.0.run(call, size_of_val(&compute) == 0 && [call, WalkCall::UNKNOWN].contains(&self.0.latest), compute);
    }

    /// Like [`run`](Self::run), for a run in which all that `compute` has captured is as it was in the last.
    pub fn run_changed(&mut self, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync)
    where
        R: Acyclic,
    {
        self.0.run(WalkCall::EXPLICIT, self.0.latest != WalkCall::NONE, compute);
    }

    /// Like [`run`](Self::run), but skips nothing.
    pub fn run_all(&mut self, compute: impl Fn(Option<&W>, D::Item<'w>) -> W + Sync)
    where
        R: Acyclic,
    {
        self.0.run(WalkCall::EXPLICIT, false, compute);
    }
}

impl_debug!([D: ReadOnlyQueryData, W: Component, R: ToOne] Propagate<'_, D, W, R>, |_this| output = ComponentInfo::of::<W>());

derived_param!([D: ReadOnlyQueryData + 'static, W: Component, R: ToOne] Propagate<'_, D, W, R> => Propagate<'w, D, W, R>,
    |walker: Walker<'static, D, W, R>| Ok(Propagate(walker)));
