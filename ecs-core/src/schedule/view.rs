//! Runs a schedule as a view, and keeps view data out of the others.

use super::frame::Frame;
use super::plan::Plan;
use super::slot::{GroupCondition, Slot, runners, runners_with_extras};
use super::{Schedule, nesting, outside};
use crate::error::{Error, ErrorKind, FirstPanic, Result, both, catch};
use crate::system::{HostData, LentValue, lend, lent_values};
use crate::util::index::UniqueId;
use crate::world::World;

/// What the systems of a plan have been checked for, and their readers aimed at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Game,
    /// A view of this world, while that leaves out so many types.
    View(UniqueId, usize),
}

impl Plan {
    /// Precedes a frame or a view, unless the last run had the same `purpose`. After an error nothing has changed.
    #[cold]
    pub(super) fn prepare_for(
        &mut self,
        purpose: Purpose,
        (slots, conditions): (&mut [Slot], &mut [GroupCondition]),
        world: &mut World,
    ) -> Result {
        let is_view = purpose != Purpose::Game;
        if is_view {
            runners(slots, conditions).for_each(|runner| runner.note_view_events(world));
            let checks = runners(slots, conditions).map(|runner| runner.check_for_view(world));
            checks.chain([self.check_for_view()]).fold(Ok(()), both)?;
            outside::note_writes_of_view(slots, world);
        } else {
            runners_with_extras(slots, conditions).map(|runner| runner.check_for_game()).fold(Ok(()), both)?;
        }
        catch("the `Clone` of an event", || {
            for runner in runners_with_extras(slots, conditions).filter(|runner| runner.has_readers()) {
                runner.enter(world);
                runner.choose_queues(world, is_view);
            }
            Ok(())
        })?;
        (self.purpose, self.attached_to) = (Some(purpose), UniqueId::NONE);
        Ok(())
    }

    fn check_for_view(&self) -> Result {
        let mut state_types = self.states.iter().flat_map(|states| &states.state_types);
        let message = match state_types.find(|state_type| state_type.changes_it) {
            Some(state_type) => format!(
                "a view cannot change the game, but `add_state` lets this one change `{}`; leave that to the game's schedule, and use `in_state` with `on_start` and `on_stop`",
                state_type.sample
            ),
            None if self.has_fixed_systems => {
                "a view takes no fixed step, but this one has systems in `FixedStep`; move them to another group".into()
            }
            None => return Ok(()),
        };
        Err(Error::new(ErrorKind::View, message))
    }
}

impl Schedule {
    /// Runs systems that draw, play sounds or inspect, once every job has finished. It is no frame: the game, its checksum
    /// and its saves stay as they are, however often it is called.
    ///
    /// The systems may read anything. They may write only [host data](Self::run_view_with), components with
    /// `#[component(view)]`, and what the world [leaves out](World::leave_out_resource) of snapshots. Their
    /// [`Time`](crate::Time) has a [delta of its own](World::set_view_delta), and they hear each event
    /// [once](crate::view).
    ///
    /// ```
    /// use ecs_core::prelude::*;
    ///
    /// #[derive(Component)] struct Ship;
    /// #[derive(Component)] #[component(view)] struct Sprite(&'static str);
    ///
    /// #[system(for_each, filter = (With<Ship>, Without<Sprite>))]
    /// fn dress(entity: Entity, mut commands: Commands) {
    ///     commands.insert(entity, Sprite("ship.png"));
    /// }
    ///
    /// let mut world = World::new();
    /// let ship = world.spawn(Ship);
    /// let checksum = world.checksum()?;
    /// Schedule::new().add(dress).run_view(&mut world)?;
    /// assert!(world.has::<Sprite>(ship));
    /// assert_eq!(world.checksum()?, checksum);
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a system could change the game; then none runs. If a command would; then none of those that play with it do.
    /// Otherwise as for [`run`](Self::run).
    pub fn run_view(&mut self, world: &mut World) -> Result {
        self.view(world, &[])
    }

    /// Like [`run_view`](Self::run_view), and lends `data` to the systems that take a [`Host`](crate::Host).
    ///
    /// # Errors
    /// As for `run_view`, and if `data` has two values of one type.
    pub fn run_view_with<'a>(&mut self, world: &mut World, data: impl HostData<'a>) -> Result {
        self.view(world, &lent_values(data)?)
    }

    /// Fails for a view. Wound back with the game, it would never hear that a mispredicted entity is gone.
    pub(crate) fn check_is_game(&self, call: &str) -> Result {
        let message =
            || format!("{call} was given a view, which is no part of the game; pass only the game's schedules");
        if self.view_data.is_some() { Err(Error::new(ErrorKind::View, message())) } else { Ok(()) }
    }

    fn view(&mut self, world: &mut World, lent: &[LentValue<'_>]) -> Result {
        world.job_tracker.executor().may_wait("a `Schedule`")?;
        if nesting::is_inside(world) {
            return Err(Error::new(
                ErrorKind::View,
                "a view cannot run inside a frame; call `run_view` between frames",
            ));
        }
        // The game's failures are not the view's, and stay for the call that will ask for them.
        let earlier = world.complete_all();
        world.job_tracker.end_frame();
        let outcome = self.view_at_rest(world, lent);
        world.return_failures(earlier);
        outcome
    }

    fn view_at_rest(&mut self, world: &mut World, lent: &[LentValue<'_>]) -> Result {
        let (slots, conditions) = (&mut self.slots[..], &mut self.conditions[..]);
        let plan = Plan::get(&mut self.plan, slots, conditions, &self.refused, &self.states)?;
        let purpose = |world: &World| Purpose::View(world.id(), world.copy_rules.left_out_count());
        if plan.purpose != Some(purpose(world)) {
            plan.prepare_for(purpose(world), (slots, conditions), world)?;
            // Its readers' queues are left out from now on.
            plan.purpose = Some(purpose(world));
        }
        if plan.attached_to != world.timeline {
            plan.attach(slots, conditions, world);
        }
        let view_data = self.view_data.get_or_insert_default();
        view_data.report_losses(slots, conditions, world);
        let fed = catch("the `Clone` or `Drop` of an event", || world.feed_views());

        let (game, mut panic, mut outcome) = (world.enter_view(), FirstPanic::default(), Ok(()));
        panic.run(|| outcome = lend(Some(lent), || Frame::run_view(world, slots, conditions, plan)));
        world.job_tracker.wait_for_all();
        let settled = world.leave_view(game);
        runners(slots, conditions).for_each(|runner| runner.leave_view(settled));
        view_data.note(slots, conditions, world);
        self.latest = super::LatestFrame { tick: Some(world.time().frame()), took_step: false };
        panic.resume();
        both(fed, outcome)
    }
}
