//! Walks a plan on the caller's thread: each system runs in place, or is queued behind those that it conflicts with.
mod hooks;
mod jobs;
mod order;
mod states;

use self::hooks::PeekedConditions;
use super::plan::{Plan, SecondRun, Step};
use super::slot::{ConditionIndex, GroupCondition, Slot, SlotIndex};
use super::states::Gate;
use super::write_groups::ClashCheck;
use crate::error::{Error, Result, accumulate, both};
use crate::jobs::Job;
use crate::storage::Version;
use crate::system::explicit::UpdateArgs;
use crate::system::{Runner, SystemKind, fused};
use crate::trace::{SkipReason, WaitCause};
use crate::world::{JobWorld, PlaybackKey, StepsTaken, World};

/// The step of a system's own body, which comes after those of the jobs that it scheduled.
const BODY: u32 = u32::MAX - 1;

pub(super) struct Frame<'a> {
    world: &'a mut World,
    slots: &'a mut [Slot],
    conditions: &'a mut [GroupCondition],
    /// The steps of the plan, without `Startup`.
    steps: &'a [Step],
    /// `None` during `Startup`, and for a system that runs alone.
    clash_check: Option<&'a mut ClashCheck>,
    has_fixed_systems: bool,
    peeked: PeekedConditions,
    /// Whether jobs may outlive the call.
    detached: bool,
    /// The errors taken from the world before somebody got the chance to replace that world.
    outcome: Result,
    /// Set when a system that takes the whole world failed or was skipped. Every later one is skipped for this.
    halted: Option<SkipReason>,
    took_step: bool,
    /// Whether to follow the slots' decisions about fusion.
    fuses: bool,
    is_view: bool,
}

impl<'a> Frame<'a> {
    /// Every runner among `slots` and `conditions` has passed its check.
    #[inline]
    fn new(world: &'a mut World, slots: &'a mut [Slot], conditions: &'a mut [GroupCondition], detached: bool) -> Self {
        Self {
            world,
            slots,
            conditions,
            steps: &[],
            clash_check: None,
            has_fixed_systems: false,
            peeked: PeekedConditions::default(),
            detached,
            outcome: Ok(()),
            halted: None,
            took_step: false,
            fuses: false,
            is_view: false,
        }
    }

    /// Also says whether the frame took a fixed step.
    #[inline]
    pub(super) fn run_plan(
        world: &'a mut World,
        slots: &'a mut [Slot],
        conditions: &'a mut [GroupCondition],
        plan: &'a mut Plan,
        detached: bool,
    ) -> (Result, bool) {
        if plan.attached_to != world.timeline {
            plan.attach(slots, conditions, world);
        }
        world.time_mut().begin_frame();
        // After the first frame, the time waits for the change of state, so that a pause which it sets holds at once.
        let advances_late = plan.states.is_some() && world.time().frame() > 1;
        if !advances_late {
            world.time_mut().advance();
        }
        if let Some(states) = plan.states.as_ref().filter(|states| !states.is_settled) {
            states.insert_missing(world);
        }
        world.show_clock();
        world.sweep_events();
        let mut frame =
            Frame { has_fixed_systems: plan.has_fixed_systems, ..Frame::new(world, slots, conditions, detached) };
        frame.begin(plan);
        if advances_late {
            frame.world.time_mut().advance();
            frame.world.show_clock();
        }
        frame.world.play_due_commands();
        frame.run_to_end(plan)
    }

    /// Like `run_plan`, with no time that passes. The plan is attached.
    pub(super) fn run_view(
        world: &'a mut World,
        slots: &'a mut [Slot],
        conditions: &'a mut [GroupCondition],
        plan: &'a mut Plan,
    ) -> Result {
        let mut frame = Frame { is_view: true, ..Frame::new(world, slots, conditions, false) };
        frame.begin(plan);
        frame.run_to_end(plan).0
    }

    /// Runs what is due before the steps: the opening, and a change of state.
    #[inline(always)]
    fn begin(&mut self, plan: &mut Plan) {
        if plan.removed.is_some() || !plan.startup_systems.is_empty() {
            self.run_opening(plan);
        }
        if plan.states.as_ref().is_some_and(|states| !states.is_at_rest(self.world)) {
            self.change_states(plan);
        }
    }

    #[inline(always)]
    fn run_to_end(mut self, plan: &'a mut Plan) -> (Result, bool) {
        if self.world.len() >= fused::FEWEST_ROWS && !self.world.is_stepped() {
            self.plan_fusion(plan);
        }
        (self.steps, self.clash_check) = (&plan.steps, Some(&mut plan.clash_check));
        self.run_steps::<false>(&plan.steps);
        if let Some(check) = &mut self.clash_check {
            check.report(self.world);
        }
        if self.world.may_have_commands() {
            self.world.play_back(&|point| matches!(point, PlaybackKey::Named(_)) && !plan.placed.contains(&point));
        }
        let took_step = self.took_step;
        (self.end(), took_step)
    }

    /// Runs the only slot, and plays its plain commands.
    pub(super) fn run_alone(world: &'a mut World, slots: &'a mut [Slot; 1]) -> Result {
        let own = PlaybackKey::Group(slots[0].group);
        let mut frame = Frame::new(world, slots, &mut [], false);
        if frame.is_in_its_states(SlotIndex::new(0)) {
            frame.run_system(SlotIndex::new(0));
        }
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
                self.slots[index.get()].runner().leave_trackers();
                self.slots[index.get()].runner().note_skip(SkipReason::StartupIsOver);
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
                        // A flush also parts the systems that were held back.
                        let is_due = self.is_due(index) || self.slots[index.get()].runner().is_flush();
                        if is_due && !self.skip_if_halted(&[index]) {
                            self.run_system(index);
                        }
                    }
                }
                Step::Systems(systems) => self.run_neighbours(systems),
                Step::Playback(points) if self.world.may_have_commands() => {
                    points.iter().for_each(|points| self.world.play_back(&|point| points.contains(&point)));
                }
                Step::Playback(_) => {}
                Step::Conditional(condition, steps) => match self.is_open(*condition) {
                    Some(true) => {
                        let opened = self.world.version;
                        self.run_steps::<ONCE>(steps);
                        if self.conditions[condition.get()].runner().commits_after_its_system() {
                            self.commit_watches(*condition, steps, opened);
                        }
                        if self.conditions[condition.get()].runner().has_readers() {
                            self.keep_open(*condition, steps);
                        }
                    }
                    Some(false) => {
                        if self.world.storage().tables().may_have_clashes() {
                            Step::for_each_system(steps, &mut |system| self.pass_turn(system));
                        }
                        self.stop_steps(steps);
                        // The fixed steps go by, as behind a closed state, or the game would race when it resumes.
                        if steps.iter().any(|step| matches!(step, Step::Fixed(_))) {
                            self.run_steps::<false>(&[Step::Fixed(Vec::new())]);
                        }
                    }
                    None => {}
                },
                // Only `Startup` keeps its gates.
                Step::InStates(gate) if ONCE => self.run_gate_of_startup(gate),
                Step::InStates(_) => {}
                Step::PassEvents(readers) => self.pass_events(readers),
                Step::Hooks { hooks, runs } => self.run_hooks(hooks, *runs),
                Step::NoteRun(system) => self.slots[system.get()].first_run = Some(self.world.unplanned_changes()),
                Step::SecondRun(turn) => self.run_again(turn),
                Step::Fixed(_) if self.is_view || !self.world.time_mut().claim_steps(self.has_fixed_systems) => {}
                Step::Fixed(steps) => {
                    let mut taken = StepsTaken::default();
                    while self.world.time_mut().next_step(&mut taken) {
                        self.took_step = true;
                        self.world.show_clock();
                        self.world.play_due_commands();
                        if !matches!(steps[..], [Step::Playback(_)]) || self.world.may_have_commands() {
                            self.run_steps::<ONCE>(steps);
                        }
                    }
                }
            }
        }
    }

    #[cold]
    fn run_gate_of_startup(&mut self, gate: &Gate) {
        if self.is_in(&gate.states) {
            self.run_steps::<true>(&gate.steps);
        } else {
            let readers = gate.readers(self.slots, self.conditions);
            self.pass_events(&readers);
        }
    }

    #[inline(never)]
    fn run_again(&mut self, &SecondRun { system, follows_writer, needs_first_run, is_last }: &SecondRun) {
        let first_run = &mut self.slots[system.get()].first_run;
        let first_run = if is_last { first_run.take() } else { *first_run };
        let is_outdated = |changes| follows_writer || changes != self.world.unplanned_changes();
        if first_run.map_or(!needs_first_run, is_outdated) && self.halted.is_none() {
            self.run_system(system);
        }
    }

    /// Keeps a condition open for the events that the systems behind it have left unread. It waits for those systems.
    #[cold]
    fn keep_open(&mut self, condition: ConditionIndex, steps: &[Step]) {
        let condition = self.conditions[condition.get()].runner();
        Step::for_each_system(steps, &mut |system| {
            self.slots[system.get()].with_finished_runner(|runner| condition.follow_turn_of(runner));
        });
    }

    /// Lets the conditions of a system with hooks count their changes as seen, if it has run since they `opened`. It
    /// waits for that system.
    #[cold]
    fn commit_watches(&mut self, condition: ConditionIndex, steps: &[Step], opened: Version) {
        let mut has_run = false;
        Step::for_each_system(steps, &mut |system| {
            has_run |= self.slots[system.get()].with_finished_runner(|runner| runner.has_run_since(opened));
        });
        let condition = self.conditions[condition.get()].runner();
        if has_run && let Err(error) = condition.commit_watches_on(self.world) {
            self.world.keep_failure(error.in_system(&condition.name));
        }
        self.world.advance_version();
    }

    /// For systems that need the world itself, and for playback steps.
    #[inline(never)]
    fn run_on_this_thread(&mut self, index: SlotIndex) {
        let kind = self.slots[index.get()].runner().kind;
        let reads_like_its_conditions = self.slots[index.get()].runner().shares_events_with_conditions();
        let holds = self.conditions_hold(index);
        let has_run = matches!(holds, Ok(true));
        let outcome = match holds {
            Ok(true) => self.run_body(index, kind),
            Ok(false) if self.world.storage().tables().may_have_clashes() => {
                self.pass_turn(index);
                Ok(())
            }
            other => other.map(drop),
        };
        if let Err(error) = outcome {
            let error = error.in_system(&self.slots[index.get()].id.name);
            if kind == SystemKind::World {
                self.halted = Some(SkipReason::AfterFailure(error.failed_system()));
            }
            self.fail(index, error);
        }
        if has_run && reads_like_its_conditions {
            // Only its finished jobs show what was left unread.
            self.slots[index.get()].with_finished_runner(|runner| runner.keep_open_for(runner));
        }
    }

    /// Looks for clashes at the turn of a system that a condition keeps from running.
    #[cold]
    fn pass_turn(&mut self, index: SlotIndex) {
        let Some(check) = &mut self.clash_check else { return };
        let slot = &mut self.slots[index.get()];
        if slot.kind == SystemKind::SystemState {
            check.update_queries(index, slot.runner());
        }
        check.look(index, self.world);
    }

    /// Says whether the frame has halted, and then tells the systems why they do not run.
    #[inline(always)]
    fn skip_if_halted(&mut self, systems: &[SlotIndex]) -> bool {
        if let Some(reason) = &self.halted {
            std::hint::cold_path();
            systems.iter().for_each(|system| self.slots[system.get()].runner().note_skip(reason.clone()));
        }
        self.halted.is_some()
    }

    fn conditions_hold(&mut self, index: SlotIndex) -> Result<bool> {
        let runner = self.slots[index.get()].runner();
        if !runner.has_conditions() {
            return Ok(true);
        }
        let after = self.jobs_before(&[index]);
        test_conditions(self.world, self.slots[index.get()].runner(), &after, Runner::test_conditions)
    }

    fn run_body(&mut self, index: SlotIndex, kind: SystemKind) -> Result {
        let after = self.world.job_tracker.blockers(&[], &self.jobs_before(&[index]));
        let slot = &mut self.slots[index.get()];
        let (group, runner) = (slot.group, slot.runner());
        match kind {
            SystemKind::SystemState => {
                let after = after.into_iter().collect();
                let turn = UpdateArgs { group, detached: self.detached, after, outcome: &mut self.outcome };
                let (outcome, jobs) = runner.run_on_state(self.world, turn);
                // Its queries are known only now.
                if let Some(check) = self.clash_check.as_mut().filter(|_| runner.write_groups.may_clash) {
                    check.update_queries(index, runner);
                    check.look(index, self.world);
                }
                slot.jobs = jobs;
                outcome
            }
            SystemKind::Playback(plays) => {
                runner.has_updated = true;
                if !after.is_empty() {
                    let _span = self.world.job_tracker.tracer().stop(WaitCause::Playback, Some(&runner.name));
                    // Those that failed have no commands, and the others' are played all the same.
                    _ = self.world.job_tracker.wait_for_blockers(&after);
                }
                self.world.play_back(&|point| plays.includes(point));
                Ok(())
            }
            _ => {
                let _span = self.world.job_tracker.tracer().stop(WaitCause::WholeWorld, Some(&runner.name));
                self.world.job_tracker.wait_for_all();
                if self.world.job_tracker.has_frame_failed() {
                    runner.hold_back_conditions(runner.conditions.len());
                    return Err(self.world.job_tracker.executor().skipped());
                }
                accumulate(&mut self.outcome, self.world.job_tracker.take_failures());
                runner.run_on_world(self.world)
            }
        }
    }

    /// `None` if a failure keeps the condition from an answer.
    fn is_open(&mut self, index: ConditionIndex) -> Option<bool> {
        let condition = self.conditions[index.get()].runner();
        if let Some(reason) = &self.halted {
            condition.note_skip(reason.clone());
            return None;
        }
        condition.prepare(self.world);
        let tested = test_conditions(self.world, condition, &[], Runner::test_conditions);
        let is_open = tested.map(Some).unwrap_or_else(|error| {
            let origin = self.world.origin(condition.name.clone(), BODY);
            condition.note_skip(SkipReason::of(&error.clone().in_system(&condition.name)));
            self.world.job_tracker.note_failure(origin, &[], error);
            None
        });
        self.world.advance_version();
        if is_open == Some(true) {
            self.peeked.note_open(index);
        }
        is_open
    }

    #[cold]
    fn fail(&mut self, index: SlotIndex, error: Error) {
        let slot = &mut self.slots[index.get()];
        let origin = self.world.origin(slot.id.name.clone(), BODY);
        // The jobs that it scheduled before it failed go on, and are not waited for here.
        let mut jobs = std::mem::take(&mut slot.jobs);
        slot.runner().forget_skip();
        jobs.push(self.world.job_tracker.note_failure(origin, &slot.runner().access_set(), error));
        slot.jobs = jobs;
    }
}

/// Calls `test` on a prepared runner, once the jobs that hold its conditions up have finished.
fn test_conditions<T>(
    world: &mut World,
    runner: &mut Runner,
    after: &[Job],
    test: impl FnOnce(&mut Runner, JobWorld<'_>) -> Result<T>,
) -> Result<T> {
    world.wait_and_test(&runner.name.clone(), (&runner.access_set(), after), |world| test(runner, world))
}
