//! Turns the systems between two other steps into jobs: one for each, or one for several that are fused.

use std::any::TypeId;

use super::order::Joined;
use super::{BODY, Frame};
use crate::access::AccessSet;
use crate::error::{Error, Result};
use crate::jobs::{Affinity, Origin, Sharing};
use crate::schedule::fusion;
use crate::schedule::plan::Plan;
use crate::schedule::slot::{Slot, SlotIndex};
use crate::system::fused::{self, Members};
use crate::system::{Runner, RunnerCell, RunnerGuard, SystemKind};
use crate::trace::SkipReason;
use crate::world::{JobBatch, JobDesc, JobWorld, UpdateKind, Work, World};

impl Frame<'_> {
    #[inline(always)]
    pub(super) fn run_neighbours(&mut self, mut rest: &[SlotIndex]) {
        if self.world.is_stepped() {
            return self.step_neighbours(rest);
        }
        let (mut batch, mut joined) = (JobBatch::default(), None);
        while !self.skip_if_halted(rest) {
            rest = &rest[self.run_routine_systems(rest)..];
            let Some(&first) = rest.first() else { return };
            let count = if self.fuses { self.slots[first.get()].fused.len().max(1) } else { 1 };
            if count == 1 {
                self.submit_system(&mut batch, &mut joined, first)
            } else {
                self.submit_fused(&mut batch, &rest[..count])
            }
            rest = &rest[count..];
        }
    }

    #[cold]
    fn step_neighbours(&mut self, systems: &[SlotIndex]) {
        for &index in systems {
            if !self.skip_if_halted(&[index]) {
                self.run_system(index);
            }
        }
    }

    /// Runs systems from the front in place for as long as there is nothing to decide about them, and says how many it
    /// ran. They share the set-up that would otherwise cost a tiny system more than its work.
    #[inline(always)]
    fn run_routine_systems(&mut self, systems: &[SlotIndex]) -> usize {
        let (world, slots, fuses) = (&mut *self.world, &mut *self.slots, self.fuses);
        let (has_pool, rows_epoch) = (world.job_tracker.executor().has_pool(), world.storage().rows_epoch());
        if has_pool && (self.detached || world.options().is_forced()) {
            return 0;
        }
        let mut done = 0;
        let outcome = world.run_if_idle(
            #[inline(always)]
            |mut world| {
                for index in systems {
                    let slot = &mut slots[index.get()];
                    let is_fused = fuses && !slot.fused.is_empty();
                    let Some(runner) = slot.idle_runner() else { break };
                    if is_fused || !runner.take_routine_run(rows_epoch, has_pool) {
                        break;
                    }
                    runner.call(world)?;
                    world.grant.now.0 += 1;
                    done += 1;
                }
                Ok(())
            },
        );
        self.world.version.0 += done as u64;
        if let Err(error) = outcome {
            self.fail(systems[done], error);
            self.world.advance_version();
            done += 1;
        }
        done
    }

    pub(super) fn run_system(&mut self, index: SlotIndex) {
        let slot = &self.slots[index.get()];
        // Of a playback step, each system's commands are an update of their own.
        let is_playback = matches!(slot.kind, SystemKind::Playback(_));
        let begun = if is_playback { None } else { self.world.begin_update(UpdateKind::System, Some(&slot.id.name)) };
        self.submit_system(&mut JobBatch::default(), &mut None, index);
        self.world.end_update(begun);
    }

    fn submit_system(&mut self, batch: &mut JobBatch, joined: &mut Option<Joined>, index: SlotIndex) {
        let slot = &mut self.slots[index.get()];
        let needs_no_wait = |slot: &mut Slot| {
            slot.is_finished()
                && slot.runner().kind == SystemKind::Job
                && slot.runner().prepare_without_waiting(self.world)
        };
        if !batch.is_empty() && !needs_no_wait(slot) {
            batch.flush();
        }
        let runner = slot.runner();
        runner.prepare(self.world);
        runner.forget_skip();
        if runner.kind == SystemKind::Job {
            let in_place = prefers_in_place(self.world, runner, self.detached);
            if runner.write_groups.may_clash {
                self.look_for_clashes(batch, index);
            }
            let after = self.joined_jobs_before(batch, joined, index);
            let Slot { cell, group, jobs, .. } = &mut self.slots[index.get()];
            let work = SystemWork { cell, group: *group, is_forced: self.world.options().is_forced() };
            if let Some(job) = self.world.submit(batch, work, &after, in_place) {
                jobs.push(job);
            }
        } else {
            batch.flush();
            self.run_on_this_thread(index);
        }
        self.world.advance_version();
    }

    #[cold]
    fn look_for_clashes(&mut self, batch: &mut JobBatch, index: SlotIndex) {
        if let Some(check) = &mut self.clash_check {
            // The check may wait.
            batch.flush();
            check.look(index, self.world);
        }
    }

    pub(super) fn plan_fusion(&mut self, plan: &mut Plan) {
        // After `dispatch`, a direct read would wait for members that it has nothing to do with.
        let overlaps =
            self.world.job_tracker.executor().has_pool() && (self.detached || !self.world.job_tracker.is_clear());
        self.fuses = self.world.options().fusion && !overlaps;
        if self.fuses && plan.fusion.refresh(self.slots, self.conditions, self.world) {
            let graph = fusion::graph(plan, self.slots, self.conditions, self.world);
            self.slots.iter_mut().zip(graph.fusion).for_each(|(slot, fusion)| slot.fused = fusion.needs);
        }
    }

    fn submit_fused(&mut self, batch: &mut JobBatch, members: &[SlotIndex]) {
        batch.flush();
        let (mut in_place, mut has_conflict) = (true, false);
        for member in members {
            let runner = self.slots[member.get()].runner();
            runner.prepare(self.world);
            runner.forget_skip();
            in_place &= prefers_in_place(self.world, runner, self.detached);
            has_conflict |= runner.write_groups.conflict.is_some();
        }
        // After a failure, only some of the members may have to be skipped.
        if has_conflict || self.world.job_tracker.has_frame_failed() {
            return members.iter().for_each(|&member| self.run_system(member));
        }
        for &member in members {
            if self.slots[member.get()].runner().write_groups.may_clash {
                self.look_for_clashes(batch, member);
            }
        }
        let (first, after) = (&self.slots[members[0].get()], self.jobs_before(members));
        let (needs, origin) = (first.fused.clone(), self.world.origin(first.id.name.clone(), BODY));
        let guards = members.iter().map(|member| self.slots[member.get()].cell.lend()).collect();
        let job = self.world.submit(batch, FusedWork { guards, needs, origin }, &after, in_place);
        for member in members {
            self.slots[member.get()].jobs.extend(job.clone());
            self.world.advance_version();
        }
    }
}

#[inline(always)]
fn prefers_in_place(world: &World, runner: &Runner, detached: bool) -> bool {
    let workers = world.workers();
    !workers.executor.has_pool()
        || (runner.cost.is_cheap(workers.options.sharing)
            && !workers.options.is_forced()
            && (!detached || runner.params.main_thread))
}

/// One update of a prepared system.
struct SystemWork<'a> {
    cell: &'a mut RunnerCell,
    group: TypeId,
    is_forced: bool,
}

impl Work for SystemWork<'_> {
    fn access_set(&mut self) -> AccessSet {
        self.cell.runner().access_set()
    }

    fn describe(&mut self) -> JobDesc {
        let runner = self.cell.runner();
        let affinity = match runner.params.main_thread {
            true => Affinity::this_thread(),
            false if runner.cost.is_cheap(Sharing::Eager) && !self.is_forced => Affinity::Cheap,
            false => Affinity::Pool,
        };
        let (system, points) = (runner.name.clone(), runner.points(self.group));
        JobDesc { system, job: None, step: BODY, affinity, points, is_fused: false }
    }

    fn run_in_place(&mut self, world: JobWorld<'_>) -> Result {
        self.cell.runner().update(world, self.group)
    }

    fn into_queued(self) -> impl FnOnce(JobWorld<'_>) -> Result + Send + 'static {
        let (mut guard, group) = (self.cell.lend(), self.group);
        move |world| guard.runner().update(world, group)
    }
}

/// One update of prepared systems that were found fit to fuse.
struct FusedWork {
    guards: Vec<RunnerGuard>,
    needs: Vec<Members>,
    origin: Origin,
}

impl Work for FusedWork {
    fn access_set(&mut self) -> AccessSet {
        self.guards.iter_mut().flat_map(|guard| guard.runner().access_set()).collect()
    }

    fn describe(&mut self) -> JobDesc {
        let system = self.origin.system.clone();
        JobDesc { system, job: None, step: BODY, affinity: Affinity::Pool, points: Vec::new(), is_fused: true }
    }

    /// A member's failure is reported under that member's name. The job itself then counts as skipped.
    fn run_in_place(&mut self, world: JobWorld<'_>) -> Result {
        let mut runners: Vec<&mut Runner> = self.guards.iter_mut().map(RunnerGuard::runner).collect();
        let failures = fused::update(&mut runners, &self.needs, world);
        let outcome =
            failures.first().map_or(Ok(()), |(first, _)| Err(Error::skipped(Some(runners[*first].name.clone()))));
        for (position, error) in failures {
            let error = error.in_system(&runners[position].name);
            runners[position].note_skip(SkipReason::of(&error));
            world.grant.workers.executor.report(&self.origin, error);
        }
        outcome
    }

    fn into_queued(mut self) -> impl FnOnce(JobWorld<'_>) -> Result + Send + 'static {
        move |world| self.run_in_place(world)
    }
}
