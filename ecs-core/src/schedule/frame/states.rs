//! The frame's part in states: the step that changes them, and the events that pass a system outside its own.

use std::sync::{Arc, LazyLock};

use super::{BODY, Frame};
use crate::access::AccessSet;
use crate::error::{Error, ErrorKind, Result};
use crate::schedule::plan::{Plan, Step};
use crate::schedule::slot::{Slot, SlotIndex};
use crate::schedule::states::{IdleReaders, StatePlan};
use crate::state::{AnyState, MOST_ROUNDS, allows};
use crate::system::RunnerCell;
use crate::trace::WaitCause;
use crate::world::{JobBatch, JobDesc, JobWorld, UpdateKind, Work};

impl Frame<'_> {
    /// Runs the hooks that are due, grants the requests, and gives the plan the steps of the states that result.
    #[cold]
    pub(super) fn change_states(&mut self, plan: &mut Plan) {
        let Some(states) = plan.states.as_deref_mut() else { return };
        self.check_use_of_states(states);
        // A startup system has loaded a game: see `Schedule::follow_game`.
        if plan.attached_to != self.world.timeline && self.world.time().frame() > 0 {
            for (_, hook) in &states.hooks {
                let runner = self.slots[hook.get()].runner();
                runner.has_updated |= runner.is_in(self.world);
            }
        }
        let mut entered = Vec::new();
        for round in 0.. {
            if !self.settle(states, &mut entered) {
                break;
            }
            let ours = states.state_types.iter().filter(|state_type| state_type.changes_it);
            if ours.filter(|state_type| state_type.sample.take_request(self.world, round < MOST_ROUNDS)).count() == 0 {
                break;
            }
            if round == MOST_ROUNDS {
                self.world.keep_failure(self.endless_chain(&entered[entered.len() / 2..], states));
                break;
            }
        }
        self.peeked = Default::default();

        let current = self.current_states(states);
        let missing = states
            .state_types
            .iter()
            .filter(|state_type| !current.iter().any(|one| one.has_type_of(&state_type.sample)));
        missing.for_each(|state_type| self.world.keep_failure(state_type.sample.missing()));
        // A hook that a failure has held back gets its turn in the next frame.
        states.is_settled = current.len() == states.state_types.len()
            && !self.has_failed()
            && states.state_types.iter().all(|state_type| !state_type.has_unowned_request);
        if !std::mem::replace(&mut states.is_selected, true) || states.current != current {
            states.current.clone_from(&current);
            plan.select(&|gate| allows(&gate.states, &current), self.slots, self.conditions);
        }
    }

    /// Finds a `State` that was replaced, and a request that no schedule grants.
    fn check_use_of_states(&mut self, states: &mut StatePlan) {
        let world = &mut *self.world;
        let is_same_game = std::mem::replace(&mut states.timeline, world.timeline) == world.timeline;
        for state_type in &mut states.state_types {
            let (path, before) = (state_type.sample.path(), states.current.iter().filter(|_| is_same_game));
            if state_type.changes_it {
                world.owned_states.insert(path);
                for old in before.filter(|old| old.has_type_of(&state_type.sample)) {
                    old.check_not_replaced(world).unwrap_or_else(|error| world.keep_failure(error));
                }
                continue;
            }
            state_type.minds_requests = !world.owned_states.contains(path) && !self.is_view;
            let has_request = state_type.minds_requests
                && state_type.sample.read(world).is_some_and(|(current, _)| !current.is_current(world, true));
            // The first time, the schedule that grants it may have yet to run.
            if std::mem::replace(&mut state_type.has_unowned_request, has_request) && has_request && is_same_game {
                world.keep_failure(state_type.sample.unowned());
            }
        }
    }

    /// Ends the states that are being left, and runs all hooks that are due. Says whether nothing failed. Otherwise the
    /// next frame goes on from there.
    fn settle(&mut self, states: &StatePlan, entered: &mut Vec<AnyState>) -> bool {
        states.insert_missing(self.world);
        let (mut next, mut ending) = (Vec::new(), Vec::new());
        for state_type in &states.state_types {
            match state_type.sample.read(self.world) {
                Some((old, Some(new))) if state_type.changes_it => {
                    ending.push(old);
                    entered.push(new.clone());
                    next.push(new);
                }
                found => next.extend(found.map(|(current, _)| current)),
            }
        }
        self.leave_all_but(&next, states);
        if !ending.is_empty() {
            if !self.hooks_succeed() {
                return false;
            }
            let begun = self.world.begin_update(UpdateKind::StateChange, None);
            for old in &ending {
                old.despawn_scoped(self.world).unwrap_or_else(|error| self.world.keep_failure(error));
            }
            // The commands of a state that has begun again in this frame must stay newer than its end.
            if !next.iter().any(|state| state.has_come_back(self.world)) {
                self.world.backdate_commands();
            }
            ending.iter().for_each(|old| old.arrive(self.world));
            self.world.end_update(begun);
        }
        for (_, hook) in states.hooks.iter().filter(|(state, _)| next.contains(state)) {
            self.run_hooks(&[*hook], true);
        }
        self.hooks_succeed()
    }

    fn hooks_succeed(&mut self) -> bool {
        self.world.job_tracker.wait_for_all_because(WaitCause::StateChange);
        !self.has_failed()
    }

    fn has_failed(&self) -> bool {
        self.halted.is_some() || self.world.job_tracker.has_frame_failed()
    }

    fn current_states(&mut self, states: &StatePlan) -> Vec<AnyState> {
        states.insert_missing(self.world);
        states.state_types.iter().filter_map(|state_type| Some(state_type.sample.read(self.world)?.0)).collect()
    }

    /// Runs the exits of all other states, and the stop hooks of the systems that these states shut out, where due.
    fn leave_all_but(&mut self, kept: &[AnyState], states: &StatePlan) {
        for (_, hook) in states.hooks.iter().filter(|(state, _)| !kept.contains(state)) {
            self.run_hooks(&[*hook], false);
        }
        Step::visit_all(&states.all_steps, &mut |step| match step {
            Step::InStates(gate) if !allows(&gate.states, kept) => self.stop_steps(&gate.steps),
            _ => {}
        });
    }

    #[cold]
    fn endless_chain(&self, entered: &[AnyState], states: &StatePlan) -> Error {
        let mut links: Vec<String> = Vec::new();
        for state in entered {
            let hooks = states.hooks.iter().filter(|(owner, _)| owner == state);
            let hooks = Vec::from_iter(hooks.map(|(_, hook)| &*self.slots[hook.get()].id.name)).join("`, `");
            let link = if hooks.is_empty() { format!("`{state}`") } else { format!("`{state}` (with `{hooks}`)") };
            links.extend((!links.contains(&link)).then_some(link));
        }
        let message = format!(
            "the state changed {MOST_ROUNDS} times in one frame, by way of {}; let one of these entries or exits stop asking, or ask from a system that runs `in_state`",
            links.join(", ")
        );
        Error::new(ErrorKind::HookLoop, message)
    }

    /// Whether the world is in these states now. It is for what runs outside the plan's selected steps.
    pub(super) fn is_in(&self, states: &[AnyState]) -> bool {
        let read = |state: &AnyState| {
            let found = state.read(self.world);
            if found.is_none() {
                self.world.keep_failure(state.missing());
            }
            Some(found?.0)
        };
        allows(states, &Vec::from_iter(states.iter().filter_map(read)))
    }

    pub(super) fn is_in_its_states(&self, system: SlotIndex) -> bool {
        let states = &self.slots[system.get()].placement.states;
        states.is_empty() || self.is_in(states)
    }

    /// Moves each reader behind the events that the systems before it have sent.
    #[inline(never)]
    pub(super) fn pass_events(&mut self, IdleReaders { systems, conditions }: &IdleReaders) {
        let mut batch = JobBatch::default();
        for system in systems {
            batch.flush();
            if self.slots[system.get()].runner().is_in(self.world) {
                let Slot { cell, jobs, .. } = &mut self.slots[system.get()];
                jobs.extend(self.world.submit(&mut batch, PassEvents(cell), &[], true));
                self.world.advance_version();
            }
        }
        batch.flush();
        for condition in conditions {
            let runner = self.conditions[condition.get()].runner();
            let (name, queues) = (runner.name.clone(), runner.queues_read());
            if runner.is_in(self.world) {
                // If a sender has failed, the frame reports that.
                _ = self.world.wait_and_test(&name, (&queues, &[]), |world| {
                    runner.pass_events(world.grant);
                    Ok(())
                });
            }
        }
    }
}

/// It is a job, so that the frame's thread need not wait for the senders.
struct PassEvents<'a>(&'a mut RunnerCell);

impl Work for PassEvents<'_> {
    fn access_set(&mut self) -> AccessSet {
        self.0.runner().queues_read()
    }

    fn describe(&mut self) -> JobDesc {
        static NAME: LazyLock<Arc<str>> = LazyLock::new(|| "passing events".into());
        JobDesc::internal(&NAME, BODY)
    }

    fn run_in_place(&mut self, world: JobWorld<'_>) -> Result {
        self.0.runner().pass_events(world.grant);
        Ok(())
    }

    fn into_queued(self) -> impl FnOnce(JobWorld<'_>) -> Result + Send + 'static {
        let mut guard = self.0.lend();
        move |world| {
            guard.runner().pass_events(world.grant);
            Ok(())
        }
    }
}
