//! Systems, their parameters, and where they ask to be placed.

pub(crate) mod argument;
mod condition;
mod context;
mod events;
pub(crate) mod explicit;
mod for_each;
pub(crate) mod fused;
mod group;
mod host;
mod memory;
pub(crate) mod misuse;
mod name;
mod param;
mod params;
mod placement;
mod query_set;
mod resource;
mod rng;
mod row_param;
mod runner;
mod single;
mod traced;

use std::any::{TypeId, type_name};
use std::fmt;
use std::sync::{Arc, Mutex};

use crate::access::Access;
use crate::commands::PlaybackPoint;
use crate::error::{Error, Result};
use crate::lock::unshared;
use crate::tuples::for_each_tuple;

pub use condition::RunCondition;
pub(crate) use condition::runner as condition_runner;
pub(crate) use context::Update;
pub use context::{Context, Halt};
pub use for_each::for_each_system;
pub(crate) use group::GroupInfo;
pub use group::{FixedStep, Initialization, Presentation, Simulation, Startup, SystemGroup};
pub(crate) use host::lend;
pub use host::{Host, HostData};
pub use memory::ProbeLocal;
pub(crate) use memory::{LocalType, Progress, clone_local};
pub(crate) use name::Neighbour;
pub use name::SystemName;
pub use param::{Local, ReadOnlySystemParam, SystemParam};
pub use params::Params;
pub(crate) use params::QueryIndex;
pub use placement::Placement;
pub(crate) use placement::{Band, Side, Target};
pub use query_set::QuerySet;
pub use resource::{Res, ResMut};
pub(crate) use row_param::repeated_param;
pub use row_param::{ParamList, RowParam};
pub(crate) use runner::{Body, Plays, Runner, Seat};
pub use single::Single;

/// What tells one system from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SystemId {
    pub(crate) code: TypeId,
    pub(crate) name: Arc<str>,
}

/// The change of its owner at which a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Moment {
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
    pub(crate) access: Access,
    pub(crate) placement: Placement,
    pub(crate) hooks: Vec<(Moment, System)>,
    /// The mutex is never locked. It makes a system `Sync`, although its `Local`s need not be.
    pub(crate) runner: Mutex<Box<Runner>>,
}

impl System {
    /// `path` is the type name of `code`, which is a closure in the user's function or that function itself.
    pub(crate) fn new(code: TypeId, path: &'static str, params: Params, body: Body) -> Self {
        let name: Arc<str> = path.trim_end_matches("::{{closure}}").into();
        Self {
            access: params.access(),
            placement: Placement::default(),
            hooks: Vec::new(),
            runner: Mutex::new(Box::new(Runner::new(name.clone(), params, body))),
            id: SystemId { code, name },
        }
    }

    /// The function's path, such as `game::physics::integrate`.
    pub fn name(&self) -> &str {
        &self.id.name
    }

    /// What its parameters and run conditions read and write.
    pub fn access(&self) -> &Access {
        &self.access
    }

    #[doc(hidden)]
    pub fn __place(mut self, placement: Placement) -> Self {
        self.placement = placement;
        self
    }

    #[doc(hidden)]
    pub fn __main_thread(mut self) -> Self {
        unshared(&mut self.runner).params.pin_to_main_thread();
        self
    }

    #[doc(hidden)]
    pub fn __note_local(mut self, found: Option<(TypeId, crate::world::CloneLocal)>) -> Self {
        unshared(&mut self.runner).params.__note_local(found);
        self
    }

    fn placed(mut self, place: impl FnOnce(Placement) -> Placement) -> Self {
        self.placement = place(self.placement);
        self
    }
}

impl fmt::Debug for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("System").field("name", &self.name()).field("access", &self.access).finish_non_exhaustive()
    }
}

/// A [`System`], or the name of a `#[system]` function. Its methods say where and when the system runs.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[system] fn input() {}
/// #[system] fn steer() {}
/// #[system] fn draw() {}
///
/// let mut schedule = Schedule::new();
/// schedule.add((draw.in_group::<Presentation>(), steer.after(input), input));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    label = "not a system",
    note = "put `#[system]` on the function"
)]
pub trait IntoSystem: Sized + sealed::Sealed {
    /// The system itself.
    fn into_system(self) -> System;

    /// Gives it another name, and so makes it another system: one function can then be added several times.
    ///
    /// To order against it, give the same name again, as in `draw.after(relax.named("second pass"))`.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Resource)]
    /// struct Passes(u32);
    ///
    /// #[system]
    /// fn relax(mut passes: ResMut<Passes>) {
    ///     passes.0 += 1;
    /// }
    ///
    /// let mut world = World::new();
    /// world.insert_resource(Passes(0));
    /// Schedule::new().add((relax, relax.named("second pass"))).run(&mut world)?;
    /// assert_eq!(world.resource::<Passes>().unwrap().0, 2);
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    fn named(self, name: impl AsRef<str>) -> System {
        let mut system = self.into_system();
        system.id.name = name.as_ref().into();
        unshared(&mut system.runner).name = system.id.name.clone();
        system
    }

    /// Runs it before `later`, which waits for it.
    fn before<Marker>(self, later: impl SystemName<Marker>) -> System {
        self.into_system().placed(|placement| placement.beside(Side::Before, later.neighbour().0))
    }

    /// Runs it after `earlier`, and waits for that.
    fn after<Marker>(self, earlier: impl SystemName<Marker>) -> System {
        self.into_system().placed(|placement| placement.beside(Side::After, earlier.neighbour().0))
    }

    /// Puts it in the group `G`, whatever its attribute says.
    fn in_group<G: SystemGroup>(self) -> System {
        self.into_system().placed(Placement::in_group::<G>)
    }

    /// Runs it before the systems of `G`, which wait for it.
    fn before_group<G: SystemGroup>(self) -> System {
        self.into_system().placed(Placement::before_group::<G>)
    }

    /// Runs it after the systems of `G`, and waits for them.
    fn after_group<G: SystemGroup>(self) -> System {
        self.into_system().placed(Placement::after_group::<G>)
    }

    /// Runs it only when `condition`, a function of read-only system parameters, is true. Several must all be.
    fn run_if<Marker>(self, condition: impl RunCondition<Marker>) -> System {
        let mut system = self.into_system();
        let condition = condition_runner(condition, system.id.name.clone());
        condition.params.declare(&mut system.access);
        unshared(&mut system.runner).add_condition(condition);
        system
    }

    /// Has a schedule run `hook`, which is a system of any kind, before its first run and each run after a pause.
    ///
    /// A system pauses while it is switched off, or a condition on it or on a group around it is false. The hook's
    /// plain commands are played at once. The conditions of a system with hooks are tested on the frame's thread.
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Menu;
    ///
    /// #[system] fn open(mut commands: Commands) { commands.spawn(Menu); }
    /// #[system] fn close(mut commands: Commands) { commands.despawn_matching::<With<Menu>>(); }
    /// #[system] fn browse(menus: Query<&Menu>) { assert_eq!(menus.count(), 1); }
    ///
    /// let (mut world, mut schedule) = (World::new(), Schedule::new());
    /// schedule.add(browse.run_if(|time: Time| time.tick() == 1).on_start(open).on_stop(close));
    /// schedule.run(&mut world)?;
    /// assert_eq!(world.len(), 1);
    /// schedule.run(&mut world)?;
    /// assert_eq!(world.len(), 0);
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    fn on_start(self, hook: impl IntoSystem) -> System {
        let mut system = self.into_system();
        system.hooks.push((Moment::Start, hook.into_system()));
        system
    }

    /// Has a schedule run `hook` at the first turn that this system misses. See [`on_start`](Self::on_start).
    fn on_stop(self, hook: impl IntoSystem) -> System {
        let mut system = self.into_system();
        system.hooks.push((Moment::Stop, hook.into_system()));
        system
    }
}

mod sealed {
    #[diagnostic::on_unimplemented(message = "`{Self}` is not a system", note = "put `#[system]` on the function")]
    pub trait Sealed {}
    impl Sealed for super::System {}
    impl<F: FnOnce() -> super::System> Sealed for F {}
}

impl IntoSystem for System {
    fn into_system(self) -> System {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<F: FnOnce() -> System> IntoSystem for F {
    fn into_system(self) -> System {
        self()
    }
}

/// What [`Schedule::add`](crate::Schedule::add) takes: a system, or a tuple of such.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    label = "not a system",
    note = "put `#[system]` on the function"
)]
pub trait IntoSystems {
    #[doc(hidden)]
    fn push_systems(self, systems: &mut Vec<System>);
}

#[diagnostic::do_not_recommend]
impl<S: IntoSystem> IntoSystems for S {
    fn push_systems(self, systems: &mut Vec<System>) {
        systems.push(self.into_system());
    }
}

macro_rules! systems_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: IntoSystems),*> IntoSystems for ($($T,)*) {
            fn push_systems(self, systems: &mut Vec<System>) {
                $(self.$i.push_systems(systems);)*
            }
        }
    };
}
for_each_tuple!(systems_tuple);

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
    let (params, call) = runner::bind::<P>(move |item| Ok(body(item).into_result()?));
    System::new(TypeId::of::<F>(), type_name::<F>(), params, Body::Whole(call))
}

/// The place in a schedule where `Commands<P>` are played. It is added and ordered like a system.
pub fn playback<P: PlaybackPoint>() -> System {
    let body = Body::Playback(Plays::Named(TypeId::of::<P>()));
    System::new(TypeId::of::<P>(), type_name::<P>(), Params::default(), body)
}

/// A place in a schedule where all plain `Commands` recorded so far are played, so that the next system sees them.
///
/// It is added and ordered like a system, any number of times.
pub fn flush() -> System {
    System::new(TypeId::of::<Plays>(), "flush", Params::default(), Body::Playback(Plays::Plain))
}
