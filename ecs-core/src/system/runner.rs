//! Owns a system's code and state, and runs it.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::ptr::NonNull;
use std::sync::Arc;

use super::context::Reach;
use super::explicit::History;
use super::for_each::ForEach;
use super::params::Exclusive;
use super::{Context, Halt, Params, Progress, SystemParam, Update};
use crate::access::Footprint;
use crate::error::{FirstPanic, Result, catch};
use crate::index::UniqueId;
use crate::jobs::{JobCost, JobKind, Rank};
use crate::storage::{Revision, Version};
use crate::world::{Point, World};

/// A body together with the fetching of its parameters. It must be given a context for the `Params` made with it.
pub struct Call(Box<dyn FnMut(&Context<'_>) -> Result<(), Halt> + Send>);

pub(super) fn bind<P: SystemParam>(
    mut body: impl for<'w> FnMut(P::Item<'w>) -> Result<(), Halt> + Send + 'static,
) -> (Params, Call) {
    let mut params = Params::default();
    let state = P::declare(&mut params);
    // SAFETY: a runner keeps the two together, and calls this once for each context.
    (params, Call(Box::new(move |context| body(unsafe { P::fetch(&state, context) }?))))
}

/// The commands that a playback step plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plays {
    Plain,
    Named(TypeId),
}

impl Plays {
    pub(crate) fn includes(self, point: Point) -> bool {
        match self {
            Self::Plain => matches!(point, Point::Group(_)),
            Self::Named(id) => point == Point::Named(id),
        }
    }
}

pub(crate) enum Body {
    Whole(Call),
    ForEach(ForEach),
    Playback(Plays),
}

/// Where a system's update takes place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seat {
    /// In a job, beside other jobs.
    Job,
    /// On the frame's thread, once every job has finished.
    World,
    /// On the frame's thread, from where it schedules jobs.
    SystemState,
    Playback(Plays),
}

#[repr(C)] // What a routine run reads lies together, from the end of `params` to the start of `body`.
pub(crate) struct Runner {
    pub(crate) name: Arc<str>,
    pub(super) conditions: Vec<Runner>,
    /// Empty unless it takes `&mut SystemState`.
    pub(crate) history: History,
    pub(crate) seat: Seat,
    /// The world that `since` is from. `NONE` until the parameters have passed their check.
    world: UniqueId,
    /// That world's timeline at the time.
    timeline: UniqueId,
    revision: Revision,
    pub(crate) params: Params,
    /// The same as `revision` if its update is no more than a call of its body, else `NONE`.
    routine_at: Revision,
    /// The version of its last run.
    pub(super) since: Version,
    pub(crate) cost: JobCost,
    /// Whether it has had its turn, be it only to find a condition false.
    pub(crate) has_updated: bool,
    pub(super) body: Body,
}

impl Runner {
    pub(super) fn new(name: Arc<str>, params: Params, body: Body) -> Self {
        let seat = match (&body, params.exclusives.first()) {
            (Body::Playback(plays), _) => Seat::Playback(*plays),
            (_, Some(Exclusive::World)) => Seat::World,
            (_, Some(Exclusive::SystemState)) => Seat::SystemState,
            (_, None) => Seat::Job,
        };
        Self {
            name,
            params,
            body,
            conditions: Vec::new(),
            seat,
            since: Version::NEVER,
            has_updated: false,
            cost: JobCost::default(),
            history: History::default(),
            world: UniqueId::NONE,
            timeline: UniqueId::NONE,
            revision: Revision::NONE,
            routine_at: Revision::NONE,
        }
    }

    pub(super) fn add_condition(&mut self, condition: Self) {
        self.params.main_thread |= condition.params.main_thread;
        self.conditions.push(condition);
    }

    pub(crate) fn take_conditions(&mut self) -> Vec<Self> {
        std::mem::take(&mut self.conditions)
    }

    pub(crate) fn has_conditions(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// Fails if its parameters conflict. A runner must have passed this before `prepare`.
    pub(crate) fn check(&self) -> Result {
        self.conditions.iter().try_for_each(Self::check)?;
        self.params.check().map_err(|error| error.in_system(&self.name))
    }

    /// Catches up with the world's tables. It must precede each update, with no structural change in between.
    #[inline(always)]
    pub(crate) fn prepare(&mut self, world: &mut World) {
        if self.revision != world.storage().revision() {
            self.params.events.open_queues(world);
            self.catch_up(world);
        }
    }

    /// Like `prepare`, unless it would have to wait for the jobs in flight. Says whether it is prepared.
    pub(crate) fn prepare_without_waiting(&mut self, world: &World) -> bool {
        let is_prepared = self.revision == world.storage().revision();
        let can_catch_up = !is_prepared && self.params.events.has_open_queues(world);
        if can_catch_up {
            self.catch_up(world);
        }
        is_prepared || can_catch_up
    }

    fn catch_up(&mut self, world: &World) {
        if self.timeline != world.timeline {
            if self.world != UniqueId::NONE && self.world != world.id() {
                self.params.rewind_readers();
            }
            (self.world, self.timeline, self.since) = (world.id(), world.timeline, Version::NEVER);
        }
        self.params.random.refresh(world.seed(), &self.name);
        self.revision = world.storage().revision();
        let hands_in = !self.params.recorders.is_empty() || self.params.events.has_writers();
        let is_plain = self.seat == Seat::Job && !self.has_conditions() && !hands_in;
        self.routine_at = if is_plain { self.revision } else { Revision::NONE };
        self.params.queries.iter_mut().for_each(|query| query.refresh(world.storage().tables()));
        self.conditions.iter_mut().for_each(|condition| condition.catch_up(world));
    }

    pub(crate) fn progress(&self, world: &World) -> Progress {
        let since = if self.timeline == world.timeline { self.since } else { Version::NEVER };
        Progress { since, has_updated: self.has_updated, runs: self.params.random.runs }
    }

    pub(crate) fn set_progress(&mut self, progress: Progress, world: &World) {
        Progress { since: self.since, has_updated: self.has_updated, runs: self.params.random.runs } = progress;
        (self.world, self.timeline, self.revision) = (world.id(), world.timeline, Revision::NONE);
        self.routine_at = Revision::NONE;
    }

    /// What it and its conditions touch, as of `prepare`.
    pub(crate) fn footprint(&self) -> Footprint {
        let mut footprint = Footprint::new();
        self.conditions.iter().for_each(|condition| condition.params.add_footprint(&mut footprint));
        self.params.add_footprint(&mut footprint);
        footprint
    }

    /// The points that will play what it records.
    pub(crate) fn points(&self, group: TypeId) -> Vec<Point> {
        self.params.recorders.iter().map(|recorder| recorder.point_in(group)).collect()
    }

    /// Runs the conditions and the body of a system whose seat is a job. Commands are sent only if all went well.
    ///
    /// # Safety
    /// It is prepared for the update's world, and has the access of its footprint until this returns.
    #[inline]
    pub(crate) unsafe fn update(&mut self, update: Update<'_>) -> Result {
        let is_traced = update.scope.workers.executor.tracer.is_on();
        // SAFETY: as the caller promises.
        unsafe { if is_traced { self.update_traced(update) } else { self.update_untraced(update) } }
    }

    /// # Safety
    /// As for `update`.
    pub(super) unsafe fn update_untraced(&mut self, update: Update<'_>) -> Result {
        let stopwatch = self.cost.start(update.scope.workers.executor.has_pool());
        // SAFETY: as the caller promises.
        let mut outcome =
            catch("it", || unsafe { if self.conditions_hold(update)? { self.call(update).map(drop) } else { Ok(()) } });
        self.cost.finish(stopwatch);
        if self.params.events.has_writers() {
            // SAFETY: as the caller promises.
            outcome = unsafe { self.params.events.hand_in(update, outcome) };
        }
        if !self.params.recorders.is_empty() {
            self.hand_in_commands(update, outcome.is_ok());
        }
        outcome
    }

    /// # Safety
    /// As for `update`.
    #[inline]
    pub(crate) unsafe fn conditions_hold(&mut self, update: Update<'_>) -> Result<bool> {
        self.has_updated = true;
        for condition in &mut self.conditions {
            // SAFETY: a condition is prepared with its system, whose footprint covers it.
            if !unsafe { condition.test(update) }? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Evaluates a condition. Whatever it says, it has now seen the changes so far.
    ///
    /// # Safety
    /// As for `update`.
    pub(crate) unsafe fn test(&mut self, update: Update<'_>) -> Result<bool> {
        // SAFETY: as the caller promises.
        let holds = unsafe { self.call(update) }?;
        self.since = update.scope.now;
        Ok(holds)
    }

    /// Whether `call` alone, in place, is all that its next update takes: it is prepared, has no condition and nothing
    /// to hand in, and is cheap and not due to be timed. A yes counts as that update's turn.
    #[inline(always)]
    pub(crate) fn take_routine_turn(&mut self, revision: Revision, has_pool: bool) -> bool {
        self.routine_at == revision && (!has_pool || self.cost.take_untimed_cheap_run())
    }

    /// Runs the body, and says whether it did not ask to be skipped. It may unwind.
    ///
    /// # Safety
    /// As for `update`.
    #[inline(always)]
    pub(crate) unsafe fn call(&mut self, update: Update<'_>) -> Result<bool> {
        self.begin_run();
        let context = Context::declared(&self.params, update, self.since);
        let ran = finished(match &mut self.body {
            Body::Whole(call) => call.0(&context),
            Body::ForEach(for_each) => for_each.run(&context),
            Body::Playback(_) => Ok(()),
        })?;
        if ran {
            self.since = update.scope.now;
        }
        Ok(ran)
    }

    /// Runs the body of a system that takes `&mut World`.
    pub(crate) fn run_on_world(&mut self, world: &mut World) -> Result {
        assert_eq!(self.seat, Seat::World);
        // SAFETY: the pointer is to a `World` that we have borrowed mutably.
        self.holding(world, |runner, world| unsafe { runner.call_exclusive(world.time(), NonNull::from(world).cast()) })
    }

    /// Lets the world's own queries see changes as this system does, while `run` has the world.
    pub(super) fn holding(&mut self, world: &mut World, run: impl FnOnce(&mut Self, &mut World) -> Result) -> Result {
        let _span = world.flight.tracer().job(&self.name, JobKind::Body);
        let outer = std::mem::replace(&mut world.since, self.since);
        let outcome = run(self, world);
        let is_same_world = world.timeline == self.timeline;
        world.since = if is_same_world { outer } else { Version::NEVER };
        if outcome.is_ok() && is_same_world {
            self.since = world.version;
        }
        outcome
    }

    /// # Safety
    /// `target` is a unique pointer to what its exclusive parameter takes.
    pub(super) unsafe fn call_exclusive(&mut self, time: crate::world::Time, target: NonNull<()>) -> Result {
        self.begin_run();
        let context = Context { params: &self.params, time: &time, reach: Reach::Exclusive(target) };
        let Body::Whole(call) = &mut self.body else { return Ok(()) };
        catch("it", || finished(call.0(&context)).map(drop))
    }

    /// Precedes each run of the body.
    #[inline(always)]
    pub(super) fn begin_run(&mut self) {
        self.has_updated = true;
        self.params.random.runs += 1;
    }

    fn hand_in_commands(&mut self, update: Update<'_>, succeeded: bool) {
        for (step, recorder) in (0..).zip(&mut self.params.recorders) {
            let point = recorder.point_in(update.group);
            let buffer = recorder.buffer.get_mut();
            recorder.pieces.drain().for_each(|piece| buffer.append(piece));
            if !succeeded {
                // The system's own error comes first, and a `Drop` must not leave the next buffer full.
                FirstPanic::default().run(|| buffer.clear());
            } else if !buffer.is_empty() {
                buffer.send(update.outbox, point, Rank { update: update.scope.now.0, step }, &self.name);
            }
        }
    }
}

/// Says whether the body ran.
#[inline]
fn finished(outcome: Result<(), Halt>) -> Result<bool> {
    match outcome {
        Ok(()) => Ok(true),
        Err(Halt::Skip) => Ok(false),
        Err(Halt::Fail(error)) => Err(error),
    }
}
