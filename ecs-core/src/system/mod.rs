//! Systems, their parameters, and where they ask to be placed.

pub(crate) mod argument;
pub(crate) mod explicit;
mod for_each;
mod into;
pub(crate) mod misuse;
mod params;
mod placement;
mod row_failure;
mod runner;

use std::any::{TypeId, type_name};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::access::Access;
use crate::commands::PlaybackPoint;
use crate::error::{Error, Result};
use crate::util::impls::impl_debug;

pub use for_each::for_each_system;
pub(crate) use into::SystemSink;
pub use into::{IntoSystem, IntoSystems, SystemName};
pub use params::*;
pub use placement::{FixedStep, Initialization, Placement, Presentation, Simulation, Startup, SystemGroup};
pub(crate) use placement::{GroupInfo, OrderTarget, Priority, Side, Target};
pub use runner::*;

/// What tells one system from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SystemId {
    pub(crate) code: TypeId,
    pub(crate) name: Arc<str>,
    /// The function's path, which is the name unless `named` gave another.
    pub(crate) path: &'static str,
}

impl SystemId {
    pub(crate) fn is_renamed(&self) -> bool {
        *self.name != *self.path
    }
}

// Few systems share a name, so that is enough to hash.
impl Hash for SystemId {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.name.as_bytes());
    }
}

/// The change of its owner at which a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HookEvent {
    Start,
    Stop,
}

/// A function that `#[system]` has prepared for a [`Schedule`](crate::Schedule), with its own state.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[system]
/// fn count(mut frames: Local<u32>) {
///     *frames += 1;
/// }
///
/// assert!(count().name().ends_with("count"));
/// ```
#[must_use = "a system does nothing until it is added to a schedule, or run"]
pub struct System {
    pub(crate) id: SystemId,
    pub(crate) placement: Placement,
    pub(crate) hooks: Vec<(HookEvent, System)>,
    pub(crate) cell: RunnerCell,
    pub(crate) has_arguments: bool,
    pub(crate) repeats_before_presentation: bool,
}

impl System {
    /// `path` is the type name of `code`, which is a closure in the user's function or that function itself.
    pub(crate) fn new(code: TypeId, mut path: &'static str, params: Params, body: Body) -> Self {
        while let Some(outer) = path.strip_suffix("::{{closure}}") {
            path = outer;
        }
        let name: Arc<str> = path.into();
        let runner = Box::new(Runner::new(name.clone(), params, body));
        Self {
            placement: Placement::default(),
            hooks: Vec::new(),
            cell: RunnerCell::new(runner),
            id: SystemId { code, name, path },
            has_arguments: false,
            repeats_before_presentation: false,
        }
    }

    /// The system for the closure `F`, which holds nothing but the `#[arg]`s.
    fn of_closure<F: 'static>(params: Params, body: Body) -> Self {
        Self { has_arguments: size_of::<F>() > 0, ..Self::new(TypeId::of::<F>(), type_name::<F>(), params, body) }
    }

    /// The function's path, such as `game::physics::integrate`.
    pub fn name(&self) -> &str {
        &self.id.name
    }

    /// What its parameters and run conditions read and write.
    pub fn access(&self) -> &Access {
        self.cell.access()
    }

    #[doc(hidden)]
    pub fn __place(mut self, placement: Placement) -> Self {
        self.placement = placement;
        self
    }

    #[doc(hidden)]
    pub fn __main_thread(mut self) -> Self {
        self.cell.runner().params.main_thread = true;
        self
    }

    #[doc(hidden)]
    pub fn __note_local(mut self, found: Option<LocalFacts>) -> Self {
        self.cell.runner().params.__note_local(found);
        self
    }

    #[doc(hidden)]
    pub fn __name_locals(mut self, parameters: &[(&str, usize)]) -> Self {
        self.cell.runner().params.__name_locals(parameters);
        self
    }

    fn placed(mut self, place: impl FnOnce(Placement) -> Placement) -> Self {
        self.placement = place(self.placement);
        self
    }
}

impl_debug!([] System, |this| name = this.name(), access = this.access());

/// What a system may return: `()`, or a `Result` whose error converts to a boxed error.
#[diagnostic::on_unimplemented(
    message = "a system cannot return `{Self}`",
    note = "return `()`, or a `Result<(), E>` whose error converts to `Box<dyn Error + Send + Sync>`"
)]
#[doc(hidden)]
pub trait SystemOutput: 'static {
    const FALLIBLE: bool;

    fn into_result(self) -> Result;
}

impl SystemOutput for () {
    const FALLIBLE: bool = false;

    #[inline(always)]
    fn into_result(self) -> Result {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<Box<dyn std::error::Error + Send + Sync>> + 'static> SystemOutput for Result<(), E> {
    const FALLIBLE: bool = true;

    #[inline(always)]
    fn into_result(self) -> Result {
        self.map_err(Error::other)
    }
}

/// What `#[system]` expands to.
pub fn whole_system<P: SystemParam, R: SystemOutput, F>(_: impl misuse::CheckedList<Types = P>, mut body: F) -> System
where
    F: for<'w> FnMut(P::Item<'w>) -> R + Send + 'static,
{
    let (params, call) = bind::<P>(move |item| body(item).into_result().map_err(Abort::Fail));
    System::of_closure::<F>(params, Body::Whole(call))
}

/// The place in a schedule where `Commands<P>` are played. It is added and ordered like a system.
pub fn playback<P: PlaybackPoint>() -> System {
    let body = Body::Playback(PlaybackScope::Named(TypeId::of::<P>()));
    System::new(TypeId::of::<P>(), type_name::<P>(), Params::default(), body)
}

/// A place in a schedule where all plain `Commands` recorded so far are played, so that the next system sees them.
///
/// It is added and ordered like a system, any number of times.
pub fn flush() -> System {
    System::new(TypeId::of::<PlaybackScope>(), "flush", Params::default(), Body::Playback(PlaybackScope::Plain))
}
