//! Schedules: the update order of systems, and running their frames.

mod edit;
mod frame;
mod fusion;
mod graph;
mod hooks;
mod memory;
mod nesting;
mod nodes;
mod order;
mod outside;
mod plan;
mod reach;
mod run_system;
mod skips;
mod slot;
mod states;
mod text;
mod view;
mod view_data;
mod with_commands;
mod write_groups;

use std::fmt;

use hashbrown::HashSet;

use crate::error::{Error, ErrorKind, Result};
use crate::jobs::{FrameCost, Sharing, SharingTrial};
use crate::system::{
    GroupInfo, HostData, IntoSystems, LentValue, RunCondition, System, SystemGroup, SystemId, SystemSink,
    condition_runner, lent_values,
};
use crate::util::index::UniqueId;
use crate::util::stopwatch::Stopwatch;
use crate::world::{Detail, StepCallback, Update, World};

use frame::Frame;
pub use graph::{Graph, NodeKind};
pub(crate) use memory::{HookId, RunnerKey, Visit};
pub use nodes::{GraphEdge, GraphNode};
use plan::Plan;
use skips::LatestFrame;
use slot::{GroupCondition, Owner, Slot};
use states::States;
use view::Purpose;
use view_data::ViewDataOwners;
pub use write_groups::Clash;

const ADD_ONCE: &str = "remove one `add`, or give one another name with `named`";

/// Systems in their update order. A frame gives the result of running them one after another in that order, while
/// those that do not conflict run at the same time.
///
/// ```
/// use ecs_core::prelude::*;
///
/// #[derive(Component)] struct Age(u32);
///
/// #[system(for_each)]
/// fn grow(age: &mut Age) {
///     age.0 += 1;
/// }
///
/// let mut world = World::new();
/// let tree = world.spawn(Age(0));
/// let mut schedule = Schedule::new();
/// schedule.add(grow);
/// schedule.run(&mut world)?;
/// assert_eq!(world.get::<Age>(tree).unwrap().0, 1);
/// # Ok::<(), ecs_core::Error>(())
/// ```
#[derive(Default)]
pub struct Schedule {
    /// In the order in which they were added.
    slots: Vec<Slot>,
    added: HashSet<SystemId>,
    /// The systems that could not be added as they were given. No frame runs until each is removed.
    refused: Vec<(SystemId, Error)>,
    conditions: Vec<GroupCondition>,
    states: States,
    /// The world that it has met last, and its timeline then.
    game: (UniqueId, UniqueId),
    /// `None` after a change.
    plan: Option<Plan>,
    latest: LatestFrame,
    cost: FrameCost,
    trial: SharingTrial,
    /// Set from a run as a view until the next frame.
    view_data: Option<ViewDataOwners>,
}

impl Schedule {
    /// An empty schedule.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a system, or a tuple of them. Where nothing else decides, systems run in the order of adding.
    ///
    /// Adding the very same one again does nothing, but leaves a warning in the [`Graph`]. If it has arguments, hooks,
    /// another place or other conditions, frames fail until it is removed: a second instance needs
    /// [`named`](crate::IntoSystem::named).
    pub fn add(&mut self, systems: impl IntoSystems) -> &mut Self {
        systems.push_systems(&mut SystemSink(&mut |system| self.add_one(system)));
        self
    }

    fn add_one(&mut self, mut system: System) {
        if system.cell.runner().is_flush() || self.added.insert(system.id.clone()) {
            let slot = self.unpack(system);
            self.slots.push(slot);
        } else {
            self.add_again(system);
        }
        self.plan = None;
    }

    #[cold]
    fn add_again(&mut self, mut system: System) {
        let (owner, name) = (Owner::System(system.id.clone()), system.id.name.clone());
        let has_hooks =
            !system.hooks.is_empty() || self.slots.iter().flat_map(|slot| &slot.hook).any(|hook| hook.owner == owner);
        let first =
            self.slots.iter_mut().find(|slot| slot.hook.is_none() && slot.id == system.id).expect("it was added");
        let differences = [
            (first.has_arguments, "arguments"),
            (first.placement.group.id != system.placement.group.id, "another group"),
            (!first.placement.has_same_order(&system.placement), "another order"),
            (first.placement.states != system.placement.states, "other states"),
            (has_hooks, "hooks"),
            (first.repeats_before_presentation != system.repeats_before_presentation, "a second turn for only one"),
            (!first.runner().has_same_conditions(system.cell.runner()), "other conditions"),
        ];
        match differences.into_iter().find(|(differs, _)| *differs) {
            Some((_, what)) => self.refuse(&system.id, format!("`{name}` was added twice, with {what}; {ADD_ONCE}")),
            None => first.was_added_twice = true,
        }
    }

    fn refuse(&mut self, system: &SystemId, message: String) {
        if self.refused.iter().all(|(known, _)| known != system) {
            self.refused.push((system.clone(), Error::new(ErrorKind::Order, message)));
        }
    }

    /// Runs the group `G` only when `condition` is true. It is tested on the frame's thread, each time that the group's
    /// turn comes.
    #[track_caller]
    pub fn run_group_if<G: SystemGroup, Marker>(&mut self, condition: impl RunCondition<Marker>) -> &mut Self {
        let group = GroupInfo::of::<G>();
        let owner = Owner::Group(group.id);
        let index = self.conditions.iter().position(|condition| condition.owner == owner).unwrap_or_else(|| {
            self.conditions.push(GroupCondition::new(owner, group, group.name.into()));
            self.conditions.len() - 1
        });
        self.conditions[index].runner().add_condition(condition_runner(condition, group.name.into()));
        self.plan = None;
        self
    }

    /// Runs one frame, and returns when all its jobs have finished.
    ///
    /// # Errors
    /// If the order cannot hold, or a system's parameters conflict or name view data; then nothing runs. Otherwise the earliest failure
    /// of a system, with the [`others`](Error::others): the systems that depend on it were skipped, and the world is
    /// still usable. Called by a command in a frame that has failed, it is skipped.
    #[inline]
    pub fn run(&mut self, world: &mut World) -> Result {
        self.frame(world, false, None)
    }

    /// Starts one frame, and returns once its last job is scheduled. The jobs go on beside the caller, and beside the
    /// next frame. Direct use of the world waits for those that it conflicts with.
    ///
    /// On a thread of the pool that the world shares, as inside `par_iter`, it waits as `run` does. A job that was left
    /// running there could end up below the very call that has to wait for it.
    ///
    /// # Errors
    /// As for [`run`](Self::run). A failure that comes later is returned by the next `run`, `dispatch` or
    /// [`World::complete_all`].
    pub fn dispatch(&mut self, world: &mut World) -> Result {
        self.frame(world, true, None)
    }

    /// Like [`run`](Self::run), and lends `data` to the systems that take a [`Host`](crate::Host).
    ///
    /// # Errors
    /// As for `run`, and if `data` has two values of one type.
    pub fn run_with<'a>(&mut self, world: &mut World, data: impl HostData<'a>) -> Result {
        self.frame(world, false, Some(&lent_values(data)?))
    }

    /// Like [`dispatch`](Self::dispatch), and lends `data` to the systems that take a [`Host`](crate::Host). Those,
    /// and the jobs that they wait for, have finished when it returns.
    ///
    /// # Errors
    /// As for `dispatch`, and if `data` has two values of one type.
    pub fn dispatch_with<'a>(&mut self, world: &mut World, data: impl HostData<'a>) -> Result {
        self.frame(world, true, Some(&lent_values(data)?))
    }

    /// Like [`run`](Self::run), and shows `look` the world after each [update](Update), in update order. The frame ends as
    /// a whole one does.
    ///
    /// Reading the world waits for the jobs concerned, so a `look` that reads nothing leaves them to run side by side.
    ///
    /// ```
    /// use ecs_core::{inspect::Detail, prelude::*};
    ///
    /// #[system] fn spawn_one(mut commands: Commands) { commands.spawn(()); }
    ///
    /// let mut seen = Vec::new();
    /// Schedule::new().add(spawn_one).run_stepped(&mut World::new(), Detail::Updates, |update, world| {
    ///     seen.extend(update.is_of("spawn_one").then(|| world.len()));
    /// })?;
    /// // After its turn, and after its commands.
    /// assert_eq!(seen, [0, 1]);
    /// # Ok::<(), ecs_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for `run`.
    pub fn run_stepped(&mut self, world: &mut World, detail: Detail, mut look: impl FnMut(&Update, &World)) -> Result {
        self.stepped(world, (detail, &mut look), None)
    }

    pub(crate) fn stepped(
        &mut self,
        world: &mut World,
        (detail, look): (Detail, &mut StepCallback<'_>),
        lent: Option<&[LentValue<'_>]>,
    ) -> Result {
        world.stepped(detail, look, |world| self.frame(world, false, lent))
    }

    /// Who waits for whom, given the tables that the world has now. It has the systems of all states.
    ///
    /// # Errors
    /// If the order cannot hold, or a system's parameters conflict.
    pub fn graph(&mut self, world: &mut World) -> Result<Graph> {
        world.job_tracker.executor().may_wait("`Schedule::graph`")?;
        let plan = Plan::get(&mut self.plan, &mut self.slots, &mut self.conditions, &self.refused, &self.states)?;
        plan.select_all(&mut self.slots, &mut self.conditions);
        let mut graph = fusion::graph(plan, &mut self.slots, &mut self.conditions, world);
        write_groups::describe(&mut graph, plan, &mut self.slots, world, self.latest.tick.is_some());
        Ok(graph)
    }

    fn frame(&mut self, world: &mut World, detached: bool, lent: Option<&[LentValue<'_>]>) -> Result {
        world.job_tracker.executor().may_wait("a `Schedule`")?;
        self.follow_game(world);
        let plan = Plan::get(&mut self.plan, &mut self.slots, &mut self.conditions, &self.refused, &self.states)?;
        if plan.purpose != Some(Purpose::Game) {
            plan.prepare_for(Purpose::Game, (&mut self.slots, &mut self.conditions), world)?;
            self.view_data = None;
        }
        if plan.checked_outside != world.outside.revision {
            outside::follow_outside_data((&mut self.slots, &mut self.conditions), world, World::note_outside_read)?;
            outside::check_states(plan, world)?;
            plan.checked_outside = world.outside.revision;
        }
        let detached = detached && !world.job_tracker.executor().is_on_shared_pool();
        nesting::frame(world, lent, |world| {
            let (tick, plan) = (world.time().frame() + 1, self.plan.as_mut().expect("it was just made"));
            let span = world.job_tracker.tracer().is_on().then(|| world.job_tracker.tracer().frame(tick));
            let stopwatch = (!detached && world.job_tracker.executor().has_pool()).then(Stopwatch::start);
            let sharing = if detached { Sharing::Eager } else { self.trial.sharing() };
            let outer = std::mem::replace(&mut world.options_mut().sharing, sharing);
            let (outcome, took_step) = Frame::run_plan(world, &mut self.slots, &mut self.conditions, plan, detached);
            world.options_mut().sharing = outer;
            if let Some(nanos) = stopwatch.map(Stopwatch::nanos)
                && self.cost.has_jumped(nanos) | self.trial.record(nanos, world.job_tracker.executor().width())
            {
                self.slots.iter_mut().for_each(|slot| slot.runner().sample_next_run());
            }
            self.latest = LatestFrame { tick: Some(tick), took_step };
            if span.is_some() {
                self.trace_skips(world.job_tracker.tracer());
            }
            outcome
        })
        .unwrap_or_else(|| Err(world.job_tracker.executor().skipped()))
    }
}

/// Something about a schedule that is probably a mistake, but does not stop it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(String);

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let systems: Vec<&str> = self.slots.iter().map(|slot| &*slot.id.name).collect();
        f.debug_struct("Schedule").field("systems", &systems).finish_non_exhaustive()
    }
}
