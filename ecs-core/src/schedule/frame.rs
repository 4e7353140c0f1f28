//! Walks a plan on the caller's thread: each system runs in place, or is queued behind those that it conflicts with.
#![allow(unsafe_code)]

mod fused;
mod hooks;
mod neighbours;

use std::any::TypeId;

use self::hooks::Lookahead;
use super::plan::{Duplicate, Plan, Step};
use super::slot::{GateIndex, GroupCondition, Slot, SlotIndex};
use crate::access::DataAccess;
use crate::error::{Error, Result, accumulate, both};
use crate::jobs::{Affinity, Blockers, Job, Jobs, WaitCause};
use crate::system::explicit::UpdateArgs;
use crate::system::{Runner, SystemKind, Update};
use crate::world::{JobBatch, JobDesc, Point, World};

/// The step of a system's own body, which comes after those of the jobs that it scheduled.
const BODY: u32 = u32::MAX - 1;

pub(super) struct Frame<'a> {
    world: &'a mut World,
    slots: &'a mut [Slot],
    gates: &'a mut [GroupCondition],
    /// Those of the plan, without `Startup`.
    steps: &'a [Step],
    has_fixed_systems: bool,
    lookahead: Lookahead,
    /// Whether jobs may outlive the call.
    detached: bool,
    /// The errors taken from the world before somebody got the chance to replace that world.
    outcome: Result,
    /// Set when a system that takes the whole world failed or was skipped. Every later one depends on it.
    halted: bool,
    /// Whether to follow the slots' decisions about fusion.
    fuses: bool,
}

impl<'a> Frame<'a> {
    /// Every runner among `slots` and `gates` has passed its check.
    #[inline]
    fn new(world: &'a mut World, slots: &'a mut [Slot], gates: &'a mut [GroupCondition], detached: bool) -> Self {
        let (steps, has_fixed_systems, lookahead) = Default::default();
        Self {
            world,
            slots,
            gates,
            steps,
            has_fixed_systems,
            lookahead,
            detached,
            outcome: Ok(()),
            halted: false,
            fuses: false,
        }
    }

    #[inline]
    pub(super) fn run_plan(
        world: &'a mut World,
        slots: &'a mut [Slot],
        gates: &'a mut [GroupCondition],
        plan: &'a mut Plan,
        detached: bool,
    ) -> Result {
        if plan.attached_to != world.timeline {
            plan.attach(slots, gates, world);
        }
        world.time_mut().begin_frame();
        let mut frame =
            Frame { has_fixed_systems: plan.has_fixed_systems, ..Frame::new(world, slots, gates, detached) };
        if plan.removed.is_some() || !plan.startup_systems.is_empty() {
            frame.run_opening(plan);
        }
        if Runner::is_enough_to_fuse(frame.world.len()) {
            frame.plan_fusion(plan);
        }
        frame.steps = &plan.steps;
        frame.run_steps::<false>(&plan.steps);
        if frame.world.may_have_commands() {
            frame.world.play_back(&|point| plan.is_unplaced(point));
        }
        frame.end()
    }

    /// Runs the only slot, and plays its plain commands.
    pub(super) fn run_alone(world: &'a mut World, slots: &'a mut [Slot; 1]) -> Result {
        let own = Point::Group(slots[0].group);
        let mut frame = Frame::new(world, slots, &mut [], false);
        frame.run_system(SlotIndex::new(0));
        frame.world.play_back(&|point| point == own);
        frame.end()
    }

    #[inline(always)]
    fn end(self) -> Result {
        if !self.detached {
            self.world.job_tracker.wait_for_all_because(WaitCause::EndOfFrame);
        }
        self.world.job_tracker.end_frame();
        self.world.check_cursors();
        both(self.outcome, self.world.job_tracker.take_failures())
    }

    /// Stops the systems that were removed, and runs the startup systems that are due. One that does not get to run,
    /// for whatever reason, stays due.
    #[cold]
    fn run_opening(&mut self, plan: &mut Plan) {
        self.run_steps::<false>(plan.removed.as_slice());
        plan.startup_systems.retain(|&index| {
            let is_due = self.is_due(index);
            if !is_due {
                self.slots[index.get()].runner().take_positions();
            }
            is_due
        });
        if !plan.startup_systems.is_empty() {
            self.run_steps::<true>(&plan.startup);
        }
    }

    /// Whether a startup system or a hook has yet to run in the world, which a system may just have replaced.
    fn is_due(&mut self, index: SlotIndex) -> bool {
        let runner = self.slots[index.get()].runner();
        if !runner.is_in(self.world) {
            runner.attach(self.world);
        }
        !runner.has_updated
    }

    fn run_steps<const ONCE: bool>(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Systems(systems) if ONCE => {
                    for &index in systems {
                        if !self.halted && self.is_due(index) {
                            self.run_system(index);
                        }
                    }
                }
                Step::Systems(systems) => self.run_neighbours(systems),
                Step::Playback(points) if self.world.may_have_commands() => {
                    points.iter().for_each(|points| self.world.play_back(&|point| points.contains(&point)));
                }
                Step::Playback(_) => {}
                Step::Gated(gate, steps) => match self.is_open(*gate) {
                    Some(true) => {
                        self.run_steps::<ONCE>(steps);
                        if self.gates[gate.get()].runner().has_readers() {
                            self.keep_open(*gate, steps);
                        }
                    }
                    Some(false) => self.stop_steps(steps),
                    None => {}
                },
                Step::Hooks { hooks, runs } => self.run_hooks(hooks, *runs),
                Step::NoteTurn(system) => self.slots[system.get()].first_turn = Some(self.world.unplanned_changes()),
                Step::Again(turn) => self.run_again(turn),
                Step::Fixed(_) if !self.world.time_mut().claim_steps(self.has_fixed_systems) => {}
                Step::Fixed(steps) => {
                    let mut covered = 0;
                    while self.world.time_mut().next_step(&mut covered) {
                        if !matches!(steps[..], [Step::Playback(_)]) || self.world.may_have_commands() {
                            self.run_steps::<ONCE>(steps);
                        }
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn run_again(&mut self, &Duplicate { system, follows_writer, needs_first_turn, is_last }: &Duplicate) {
        let first_turn = &mut self.slots[system.get()].first_turn;
        let first_turn = if is_last { first_turn.take() } else { *first_turn };
        let is_outdated = |changes| follows_writer || changes != self.world.unplanned_changes();
        if first_turn.map_or(!needs_first_turn, is_outdated) && !self.halted {
            self.run_system(system);
        }
    }

    /// Keeps a gate open for the events that the systems behind it have left unread. It waits for those systems.
    #[cold]
    fn keep_open(&mut self, gate: GateIndex, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Systems(systems) => {
                    for system in systems {
                        self.gates[gate.get()].runner().keep_open_for(self.slots[system.get()].runner());
                    }
                }
                Step::Gated(_, steps) | Step::Fixed(steps) => self.keep_open(gate, steps),
                Step::Playback(_) | Step::Hooks { .. } | Step::NoteTurn(_) | Step::Again(_) => {}
            }
        }
    }

    fn run_system(&mut self, index: SlotIndex) {
        let slot = &mut self.slots[index.get()];
        let is_free = slot.after.is_empty() && self.world.job_tracker.is_clear();
        let (group, runner) = (slot.group, slot.runner());
        runner.prepare(self.world);
        if runner.kind != SystemKind::Job {
            self.run_on_this_thread(index);
        } else if is_free && prefers_in_place(self.world, runner, self.detached) {
            // SAFETY: the runner is prepared, and no job is in flight that touches anything.
            if let Err(error) = unsafe { update_in_place(self.world, runner, group) } {
                self.fail(index, Some(error));
            }
        } else {
            self.run_as_job(index);
        }
        self.world.advance_version();
    }

    #[inline(never)]
    fn run_as_job(&mut self, index: SlotIndex) {
        let access_set = self.slots[index.get()].runner().access_set();
        let blockers = self.blockers(index, &access_set);
        let slot = &mut self.slots[index.get()];
        let (group, runner) = (slot.group, slot.runner());
        if blockers.is_empty() && prefers_in_place(self.world, runner, self.detached) {
            // SAFETY: the runner is prepared, and every job that conflicts with it has finished.
            if let Err(error) = unsafe { update_in_place(self.world, runner, group) } {
                self.fail(index, Some(error));
            }
        } else {
            let mut batch = self.world.batch(1);
            self.queue(&mut batch, index, &access_set, blockers);
        }
    }

    /// The runner is prepared, and `access_set` and `blockers` are its own.
    fn queue(&mut self, batch: &mut JobBatch, index: SlotIndex, access_set: &[DataAccess], blockers: Blockers) {
        let slot = &mut self.slots[index.get()];
        let (group, runner) = (slot.group, slot.runner());
        let affinity = match runner.params.main_thread {
            true => Affinity::this_thread(),
            false if runner.cost.is_cheap() && !self.world.options().is_forced() => Affinity::Cheap,
            false => Affinity::Pool,
        };
        let (origin, points) = (self.world.origin(&runner.name, BODY), runner.points(group));
        let desc = JobDesc { origin, affinity, access_set, blockers, records_for: &points, is_fused: false };
        let mut loan = slot.lend();
        // SAFETY: the runner is prepared, a structural change waits for the job, and the job has this footprint.
        let job = self.world.launch_with(batch, desc, move |job_world| unsafe {
            loan.runner().update(Update::queued(job_world, group))
        });
        slot.jobs.push(job);
    }

    /// For systems that need the world itself, and for playback steps.
    #[inline(never)]
    fn run_on_this_thread(&mut self, index: SlotIndex) {
        let kind = self.slots[index.get()].runner().kind;
        let outcome = match self.conditions_hold(index) {
            Ok(true) => self.run_body(index, kind),
            other => other.map(drop),
        };
        if let Err(error) = outcome {
            self.halted |= kind == SystemKind::World;
            self.fail(index, error);
        }
    }

    /// `Err(None)`, here and below, says that something it depends on failed.
    fn conditions_hold(&mut self, index: SlotIndex) -> Result<bool, Option<Error>> {
        let runner = self.slots[index.get()].runner();
        if !runner.has_conditions() {
            return Ok(true);
        }
        let access_set = runner.access_set();
        let blockers = self.blockers(index, &access_set);
        let slot = &mut self.slots[index.get()];
        let (group, runner) = (slot.group, slot.runner());
        let _span = (!blockers.is_empty()).then(|| runner.stop_for_condition(self.world));
        // SAFETY: the runner is prepared, and `test_in_place` waits for the jobs that conflict with it.
        test_in_place(self.world, &blockers, group, |update| unsafe { runner.test_conditions(update) })
    }

    fn run_body(&mut self, index: SlotIndex, kind: SystemKind) -> Result<(), Option<Error>> {
        let after = self.blockers(index, &[]);
        let slot = &mut self.slots[index.get()];
        let (group, runner) = (slot.group, slot.runner());
        match kind {
            SystemKind::SystemState => {
                let after = after.into_iter().collect();
                let turn = UpdateArgs { group, detached: self.detached, after, outcome: &mut self.outcome };
                let (outcome, jobs) = runner.run_on_state(self.world, turn);
                slot.jobs = jobs;
                outcome.map_err(Some)
            }
            SystemKind::Playback(plays) => {
                runner.has_updated = true;
                if !after.is_empty() {
                    let _span = self.world.job_tracker.tracer().stop(WaitCause::Playback, Some(&runner.name));
                    self.world.job_tracker.wait_for_blockers(&after);
                }
                self.world.play_back(&|point| plays.includes(point));
                Ok(())
            }
            _ => {
                let _span = self.world.job_tracker.tracer().stop(WaitCause::WholeWorld, Some(&runner.name));
                self.world.job_tracker.wait_for_all();
                if self.world.job_tracker.has_frame_failed() {
                    return Err(None);
                }
                accumulate(&mut self.outcome, self.world.job_tracker.take_failures());
                runner.run_on_world(self.world).map_err(Some)
            }
        }
    }

    /// `None` if a failure keeps the condition from an answer.
    fn is_open(&mut self, index: GateIndex) -> Option<bool> {
        if self.halted {
            return None;
        }
        let gate = &mut self.gates[index.get()];
        let (group, condition) = (gate.group.id, gate.runner());
        condition.prepare(self.world);
        let blockers = self.world.job_tracker.blockers(&condition.access_set(), &[]);
        let _span = (!blockers.is_empty()).then(|| condition.stop_for_condition(self.world));
        // SAFETY: the condition is prepared, and `test_in_place` waits for the jobs that conflict with it.
        let tested = test_in_place(self.world, &blockers, group, |update| unsafe { condition.test_conditions(update) });
        let is_open = tested.map(Some).unwrap_or_else(|error| {
            let origin = self.world.origin(&condition.name, BODY);
            self.world.job_tracker.note_failure(origin, &[], error);
            None
        });
        self.world.advance_version();
        if is_open == Some(true) {
            self.lookahead.note_open(index);
        }
        is_open
    }

    /// The jobs that hold up this footprint, and those of the systems that the slot is ordered after.
    fn blockers(&self, index: SlotIndex, access_set: &[DataAccess]) -> Blockers {
        let mut after = Jobs::new();
        for earlier in &self.slots[index.get()].after {
            self.slots[earlier.get()].jobs.iter().for_each(|job| after.push(job.clone()));
        }
        self.world.job_tracker.blockers(access_set, &after)
    }

    /// With no error, the system was skipped.
    #[cold]
    fn fail(&mut self, index: SlotIndex, error: Option<Error>) {
        let slot = &mut self.slots[index.get()];
        let origin = self.world.origin(&slot.id.name, BODY);
        // The jobs that it scheduled before it failed go on, and are not waited for here.
        let mut jobs = std::mem::take(&mut slot.jobs);
        jobs.push(self.world.job_tracker.note_failure(origin, &slot.runner().access_set(), error));
        slot.jobs = jobs;
    }
}

#[inline(always)]
fn prefers_in_place(world: &World, runner: &Runner, detached: bool) -> bool {
    let workers = world.workers();
    !workers.executor.has_pool()
        || (runner.cost.is_cheap() && !workers.options.is_forced() && (!detached || runner.params.main_thread))
}

/// # Safety
/// The runner is prepared for this world, and no job that conflicts with it is unfinished.
#[inline(always)]
unsafe fn update_in_place(world: &World, runner: &mut Runner, group: TypeId) -> Result {
    // SAFETY: as the caller promises; no job is launched meanwhile.
    world.job_tracker.executor().run_in_place(|| unsafe { runner.update(Update::in_place(world, group)) })
}

fn test_in_place<T>(
    world: &World,
    blockers: &[Job],
    group: TypeId,
    test: impl FnOnce(Update<'_>) -> Result<T>,
) -> Result<T, Option<Error>> {
    if !world.job_tracker.wait_for_blockers(blockers) {
        return Err(None);
    }
    world.job_tracker.executor().run_in_place(|| test(Update::in_place(world, group))).map_err(Some)
}
