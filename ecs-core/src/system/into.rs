//! What can be added to a schedule, and the methods that place it there.

use std::any::type_name;

use super::{HookEvent, OrderTarget, Placement, RunCondition, Side, System, SystemGroup, Target, condition_runner};
use crate::state::StateValue;
use crate::util::tuples::for_each_tuple;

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
    note = "put `#[system]` on the function, and pass its name; if it has `#[arg]`s, call it with their values",
    note = "only `Schedule::add` takes a tuple; place or run each of its systems alone"
)]
pub trait IntoSystem: Sized + sealed::MakesSystem {
    /// The system itself.
    fn into_system(self) -> System;

    /// Gives it another name, and so makes it another system: one function can then be added several times.
    ///
    /// An order against the bare function holds for each instance. To order against one, give its name again, as in
    /// `draw.after(relax.named("second pass"))`.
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
        system.cell.runner().name = system.id.name.clone();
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

    /// Gives it a second turn at the start of [`Presentation`](super::Presentation), in frames in which a structural
    /// change or a later system may have outdated its work. It is for a system that derives what is drawn, and that
    /// skips what has not changed, as [`Propagate`](crate::hierarchy::Propagate) does. A turn with nothing to do must change
    /// nothing, for peers may differ in whether it comes.
    fn repeat_before_presentation(self) -> System {
        System { repeats_before_presentation: true, ..self.into_system() }
    }

    /// Runs it only when `condition`, a function of read-only system parameters, is true. Several must all be.
    #[track_caller]
    fn run_if<Marker>(self, condition: impl RunCondition<Marker>) -> System {
        let mut system = self.into_system();
        let condition = condition_runner(condition, system.id.name.clone());
        system.cell.add_condition(condition);
        system
    }

    /// Runs it only in this [state](crate::state). Several of one type are alternatives, and each type must fit.
    ///
    /// Outside its states it lets events pass, and is paused as behind a false condition.
    fn in_state(self, state: impl StateValue) -> System {
        self.into_system().placed(|placement| placement.in_state(state))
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
        system.hooks.push((HookEvent::Start, hook.into_system()));
        system
    }

    /// Has a schedule run `hook` at the first turn that this system misses. See [`on_start`](Self::on_start).
    fn on_stop(self, hook: impl IntoSystem) -> System {
        let mut system = self.into_system();
        system.hooks.push((HookEvent::Stop, hook.into_system()));
        system
    }
}

mod sealed {
    use super::System;

    // The compiler shows this text for a method, as in `function.after(other)`.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a system",
        label = "not a system",
        note = "put `#[system]` on the function, and pass its name; if it has `#[arg]`s, call it with their values",
        note = "only `Schedule::add` takes a tuple; place or run each of its systems alone"
    )]
    pub trait MakesSystem {
        fn __make(this: Self) -> System;
    }

    impl MakesSystem for System {
        fn __make(this: Self) -> System {
            this
        }
    }

    #[diagnostic::do_not_recommend]
    impl<F: FnOnce() -> System> MakesSystem for F {
        fn __make(this: Self) -> System {
            this()
        }
    }

    trait Unimplemented {}

    // This impl never applies. Without a second candidate, the compiler would tell a function that lacks `#[system]` to
    // take no arguments, and leave our text out.
    #[diagnostic::do_not_recommend]
    impl<F> MakesSystem for F
    where
        Option<F>: Unimplemented,
    {
        fn __make(_: Self) -> System {
            unreachable!("no type meets the bound")
        }
    }
}

#[diagnostic::do_not_recommend]
impl<S: sealed::MakesSystem> IntoSystem for S {
    fn into_system(self) -> System {
        S::__make(self)
    }
}

/// What [`Schedule::add`](crate::Schedule::add) takes: a system, or a tuple of such.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system, or a tuple of up to 16 systems",
    label = "not a system",
    note = "put `#[system]` on the function, and pass its name; if it has `#[arg]`s, call it with their values",
    note = "nest a longer tuple, as in `((a, b), c)`"
)]
pub trait IntoSystems {
    #[doc(hidden)]
    fn push_systems(self, systems: &mut SystemSink<'_>);
}

/// Users cannot name it, which seals [`IntoSystems`].
pub struct SystemSink<'a>(pub(crate) &'a mut dyn FnMut(System));

#[diagnostic::do_not_recommend]
impl<S: IntoSystem> IntoSystems for S {
    fn push_systems(self, systems: &mut SystemSink<'_>) {
        systems.0(self.into_system());
    }
}

macro_rules! systems_tuple {
    ($($T:ident $t:ident $i:tt),*) => {
        impl<$($T: IntoSystems),*> IntoSystems for ($($T,)*) {
            fn push_systems(self, systems: &mut SystemSink<'_>) {
                $(self.$i.push_systems(systems);)*
            }
        }
    };
}
for_each_tuple!(systems_tuple);

/// What `before` and `after` take: a system, or the bare name of one that has `#[arg]`s.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[system] fn spawn(#[arg] count: u32) {}
/// #[system] fn tally() {}
///
/// Schedule::new().add((tally.after(spawn), spawn(10)));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    label = "not a system",
    note = "put `#[system]` on the function, and name one system at a time; to order against a group, call `before_group` or `after_group` on the system as you add it"
)]
pub trait SystemName<Marker> {
    #[doc(hidden)]
    fn neighbour(self) -> OrderTarget;
}

#[diagnostic::do_not_recommend]
impl<S: IntoSystem> SystemName<()> for S {
    fn neighbour(self) -> OrderTarget {
        OrderTarget(Target::System(self.into_system().id))
    }
}

macro_rules! function_with_arguments {
    ($($T:ident $t:ident $i:tt),*) => {
        #[diagnostic::do_not_recommend]
        impl<F: FnOnce($($T),*) -> System, $($T),*> SystemName<fn($($T),*)> for F {
            fn neighbour(self) -> OrderTarget {
                OrderTarget(Target::Path(type_name::<F>()))
            }
        }
    };
}
for_each_tuple!(function_with_arguments);
