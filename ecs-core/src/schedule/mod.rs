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
mod plan;
mod reach;
mod slot;
mod text;
mod unwritten;

use std::any::TypeId;
use std::fmt;

use hashbrown::HashSet;

use crate::error::Result;
use crate::jobs::skipped;
use crate::system::{
    GroupInfo, HostData, IntoSystem, IntoSystems, Plays, RunCondition, Seat, System, SystemGroup, SystemId, SystemSink,
    condition_runner, lend,
};
use crate::world::World;

use frame::Frame;
pub use graph::{Graph, Warning};
use hooks::Owner;
pub(crate) use memory::{RunnerKey, Visit};
use nesting::Nesting;
pub use nodes::{GraphEdge, GraphNode, NodeKind};
use plan::Plan;
use slot::{Gate, Slot};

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
    repeats: Vec<Warning>,
    gates: Vec<Gate>,
    /// `None` after a change.
    plan: Option<Plan>,
}

impl Schedule {
    /// An empty schedule.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a system, or a tuple of them. Where nothing else decides, systems run in the order of adding.
    ///
    /// Adding one again does nothing, but leaves a warning in the [`Graph`].
    pub fn add(&mut self, systems: impl IntoSystems) -> &mut Self {
        systems.push_systems(&mut SystemSink(&mut |system| self.add_one(system)));
        self
    }

    fn add_one(&mut self, mut system: System) {
        if system.home.runner().seat == Seat::Playback(Plays::Plain) || self.added.insert(system.id.clone()) {
            let slot = self.unpack(system);
            self.slots.push(slot);
        } else {
            self.repeats.push(Warning::new(format!(
                "`{}` was added twice, and runs once; remove one `add`, or give one another name with `named`",
                system.id.name
            )));
        }
        self.plan = None;
    }

    /// Runs the group `G` only when `condition` is true. It is tested once, on the frame's thread, each time that
    /// the group's turn comes.
    pub fn run_group_if<G: SystemGroup, Marker>(&mut self, condition: impl RunCondition<Marker>) -> &mut Self {
        let group = GroupInfo::of::<G>();
        self.gates.push(Gate::new(Owner::Group(group.id), group, condition_runner(condition, group.name.into())));
        self.plan = None;
        self
    }

    /// Runs one frame, and returns when all its jobs have finished.
    ///
    /// # Errors
    /// If the order cannot hold or a system's parameters conflict; then nothing runs. Otherwise the earliest failure
    /// of a system: the systems that depend on it were skipped, and the world is still usable. Called by a command
    /// in a frame that has failed, it is skipped.
    #[inline]
    pub fn run(&mut self, world: &mut World) -> Result {
        self.frame(world, false)
    }

    /// Starts one frame, and returns once its last job is scheduled. The jobs go on beside the caller, and beside the
    /// next frame. Direct use of the world waits for those that it conflicts with.
    ///
    /// # Errors
    /// As for [`run`](Self::run). A failure that comes later is returned by the next `run`, `dispatch` or
    /// [`World::complete_all`].
    pub fn dispatch(&mut self, world: &mut World) -> Result {
        self.frame(world, true)
    }

    /// Like [`run`](Self::run), and lends `data` to the systems that take a [`Host`](crate::Host).
    ///
    /// # Errors
    /// As for `run`, and if `data` has two values of one type.
    pub fn run_with<'a>(&mut self, world: &mut World, data: impl HostData<'a>) -> Result {
        lend(data, || self.run(world))
    }

    /// Like [`dispatch`](Self::dispatch), and lends `data` to the systems that take a [`Host`](crate::Host). Those,
    /// and the jobs that they wait for, have finished when it returns.
    ///
    /// # Errors
    /// As for `dispatch`, and if `data` has two values of one type.
    pub fn dispatch_with<'a>(&mut self, world: &mut World, data: impl HostData<'a>) -> Result {
        lend(data, || self.dispatch(world))
    }

    /// Who waits for whom, given the tables that the world has now.
    ///
    /// # Errors
    /// If the order cannot hold, or a system's parameters conflict.
    pub fn graph(&mut self, world: &mut World) -> Result<Graph> {
        world.flight.executor().may_wait("`Schedule::graph`")?;
        let plan = Plan::get(&mut self.plan, &mut self.slots, &mut self.gates)?;
        let mut graph = Graph::new(plan, &mut self.slots, &mut self.gates, world, &self.repeats);
        graph.warnings.extend(unwritten::warnings(&graph.nodes[graph.startup_nodes..], &mut self.slots, world));
        Ok(graph)
    }

    fn frame(&mut self, world: &mut World, detached: bool) -> Result {
        world.flight.executor().may_wait("a `Schedule`")?;
        let plan = Plan::get(&mut self.plan, &mut self.slots, &mut self.gates)?;
        let _nesting = Nesting::enter(world).ok_or_else(skipped)?;
        let _span = world.flight.tracer().is_on().then(|| world.flight.tracer().frame(world.time().tick() + 1));
        let mut frame = Frame::new(world, &mut self.slots, &mut self.gates, detached);
        frame.run_plan(plan);
        frame.end()
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let systems: Vec<&str> = self.slots.iter().map(|slot| &*slot.id.name).collect();
        f.debug_struct("Schedule").field("systems", &systems).finish_non_exhaustive()
    }
}

impl World {
    /// Runs a system once, with fresh state, and plays its plain commands. Time does not advance.
    ///
    /// # Errors
    /// If its parameters conflict, or it fails. Called by a command in a frame that has failed, it is skipped.
    pub fn run_system(&mut self, system: impl IntoSystem) -> Result {
        struct RunSystem;
        self.flight.executor().may_wait("`World::run_system`")?;
        let mut slots = [Slot::new(system.into_system())];
        slots[0].runner().check()?;
        slots[0].runner().params.random.runs = self.seed.next_lone_run();
        slots[0].group = TypeId::of::<RunSystem>();

        // A dispatched frame's failure is not this system's, and stays for the call that will ask for it.
        let earlier = self.complete_all();
        let outcome = if let Some(_nesting) = Nesting::enter(self) {
            let mut frame = Frame::new(self, &mut slots, &mut [], false);
            frame.run_alone();
            frame.end()
        } else {
            Err(skipped().in_system(&slots[0].id.name))
        };
        earlier.unwrap_or_else(|error| self.keep_failure(error));
        outcome
    }
}
