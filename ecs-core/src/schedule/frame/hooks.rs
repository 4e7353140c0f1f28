//! The frame's part in start and stop hooks.

use super::{Frame, test_conditions};
use crate::access::Access;
use crate::schedule::hooks::HOOK_GROUP;
use crate::schedule::plan::Step;
use crate::schedule::slot::{ConditionIndex, SlotIndex};
use crate::system::{HookEvent, Runner};
use crate::world::PlaybackKey;

/// What a frame has found out ahead of their turn about the conditions of systems and groups that have hooks.
#[derive(Default)]
pub(super) struct PeekedConditions {
    /// Whether all that the conditions have stopped so far is known to have run its stop hooks.
    is_current: bool,
    /// The conditions that were found open.
    open: Vec<bool>,
}

impl PeekedConditions {
    /// A condition that opens after the look ahead shows that the state has changed since.
    #[inline]
    pub(super) fn note_open(&mut self, condition: ConditionIndex) {
        self.is_current &= self.open.get(condition.get()) == Some(&true);
    }
}

/// What some conditions go by.
#[derive(Default)]
struct Inputs {
    access: Access,
    has_query: bool,
}

impl Inputs {
    fn add(&mut self, conditions: &Runner) {
        conditions.declare_conditions(&mut self.access);
        self.has_query |= conditions.has_condition_with_query();
    }
}

impl Frame<'_> {
    /// `runs` says whether the owner of `hooks` takes this turn.
    #[inline(never)]
    pub(super) fn run_hooks(&mut self, hooks: &[SlotIndex], runs: bool) {
        let now = if runs { HookEvent::Start } else { HookEvent::Stop };
        for &index in hooks {
            let is_now = self.slots[index.get()].hook.as_ref().is_some_and(|hook| hook.event == now);
            if is_now && runs && !self.peeked.is_current && self.is_due(index) {
                self.run_stops_first(index);
            }
            if self.halted.is_some() {
                return;
            }
            if !is_now {
                // This enters a world that a system has just put in place.
                self.is_due(index);
                self.slots[index.get()].runner().has_updated = false;
            } else if self.is_due(index) && !self.is_in_its_states(index) {
                // A hook belongs to one moment.
                self.slots[index.get()].runner().has_updated = true;
            } else if self.is_due(index) {
                self.run_system(index);
                self.world.note_unplanned_change();
                self.world.play_back(&|point| point == PlaybackKey::Group(HOOK_GROUP));
            }
        }
    }

    /// Stops whatever has hooks among steps that a condition or a state has closed. A group comes before its members.
    #[inline(never)]
    pub(super) fn stop_steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Hooks { hooks, .. } => self.run_hooks(hooks, false),
                Step::Conditional(_, steps) | Step::Fixed(steps) => self.stop_steps(steps),
                Step::InStates(gate) => self.stop_steps(&gate.steps),
                Step::PassEvents(readers) => self.pass_events(readers),
                Step::Systems(_) | Step::NoteRun(_) | Step::SecondRun(_) | Step::Playback(_) => {}
            }
        }
    }

    /// Precedes a start hook, so that one state is left before the next is entered, wherever each has its turn.
    #[cold]
    fn run_stops_first(&mut self, start: SlotIndex) {
        self.peeked = PeekedConditions { is_current: true, open: vec![false; self.conditions.len()] };
        let mut state = Inputs::default();
        self.declare_conditions_around(start, self.steps, &mut state);
        self.stop_closed(self.steps, &state, false);
    }

    /// Adds what the conditions around a hook read, and says whether the hook is among the steps.
    fn declare_conditions_around(&mut self, hook: SlotIndex, steps: &[Step], inputs: &mut Inputs) -> bool {
        steps.iter().any(|step| match step {
            Step::Hooks { hooks, .. } => hooks.contains(&hook),
            Step::Conditional(condition, steps) if self.declare_conditions_around(hook, steps, inputs) => {
                inputs.add(self.conditions[condition.get()].runner());
                true
            }
            Step::Fixed(steps) => self.declare_conditions_around(hook, steps, inputs),
            _ => false,
        })
    }

    /// Whether a condition's answer means something out of turn: it goes by the `state` that is being entered, or by
    /// data that no system writes. Other data may be half-way through its update.
    fn can_peek(&mut self, condition: ConditionIndex, state: &Inputs) -> bool {
        let mut inputs = Inputs::default();
        inputs.add(self.conditions[condition.get()].runner());
        // Commands may change what any query matches. If the start goes by a query too, they are its state.
        let minds_commands = inputs.has_query && !state.has_query;
        let mut systems = self.slots.iter().filter(|slot| slot.is_enabled && slot.hook.is_none());
        let can_peek = inputs.access.shares_data_with(&state.access)
            || !systems.any(|slot| slot.access().writes_data_of(&inputs.access) || (minds_commands && slot.records));
        // A later start may be of the state that this condition goes by.
        self.peeked.is_current &= can_peek;
        can_peek
    }

    fn stop_closed(&mut self, steps: &[Step], state: &Inputs, in_fixed_step: bool) {
        for step in steps {
            match step {
                Step::Hooks { hooks, runs: false } => self.run_hooks(hooks, false),
                Step::Conditional(condition, steps) if steps.iter().any(Step::has_hooks) => {
                    let is_open =
                        if self.can_peek(*condition, state) { self.peek(*condition, in_fixed_step) } else { None };
                    self.peeked.open[condition.get()] = is_open == Some(true);
                    if is_open == Some(false) {
                        self.stop_steps(steps)
                    } else {
                        self.stop_closed(steps, state, in_fixed_step)
                    }
                }
                Step::Fixed(steps) => self.stop_closed(steps, state, true),
                _ => {}
            }
        }
    }

    /// Whether a condition is open now. `None` leaves the answer, and any error, to the condition's own turn.
    fn peek(&mut self, condition: ConditionIndex, in_fixed_step: bool) -> Option<bool> {
        let (runner, is_own_time) =
            (self.conditions[condition.get()].runner(), in_fixed_step == self.world.time().is_in_step());
        runner.prepare(self.world);
        test_conditions(self.world, runner, &[], |runner, world| runner.peek_conditions(world, is_own_time)).ok()?
    }
}
