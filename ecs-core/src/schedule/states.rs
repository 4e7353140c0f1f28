//! What a schedule knows about states, and the steps that it takes in each.
//!
//! A frame walks only the steps of the current states, so having states costs it one look at each `State`.

use std::any::TypeId;

use super::Schedule;
use super::plan::{Step, push};
use super::slot::{ConditionIndex, GroupCondition, Hooked, Owner, Slot, SlotIndex, StateIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::state::{AnyState, StateValue};
use crate::system::{HookEvent, IntoSystems, SystemGroup, SystemSink};
use crate::util::index::UniqueId;
use crate::world::World;

/// What the schedule was told.
#[derive(Default)]
pub(super) struct States {
    initial: Vec<AnyState>,
    /// By their `StateIndex`.
    pub(super) with_hooks: Vec<AnyState>,
    pub(super) of_groups: Vec<(TypeId, AnyState)>,
}

impl Schedule {
    /// Lets this schedule change the [`State`](crate::state::State) of this type, at the start of each frame. A world that
    /// has none begins in `initial`.
    pub fn add_state(&mut self, initial: impl StateValue) -> &mut Self {
        self.states.initial.push(AnyState::new(initial));
        self.plan = None;
        self
    }

    /// Runs a system, or a tuple of them, each time that `state` is entered. Each one's plain commands are played
    /// straight after it.
    pub fn on_enter(&mut self, state: impl StateValue, systems: impl IntoSystems) -> &mut Self {
        self.add_state_hooks(AnyState::new(state), HookEvent::Start, systems)
    }

    /// Like [`on_enter`](Self::on_enter), each time that `state` is left, before its scoped entities go.
    pub fn on_exit(&mut self, state: impl StateValue, systems: impl IntoSystems) -> &mut Self {
        self.add_state_hooks(AnyState::new(state), HookEvent::Stop, systems)
    }

    /// Tells the world which states it changes, for a request may come by a restore or a load, before its first frame there.
    pub(crate) fn own_states_in(&self, world: &mut World) {
        world.owned_states.extend(self.states.initial.iter().map(|state| state.path()));
    }

    /// A system cannot pass its own schedule to a load or a restore. That must run no entry or exit all the same.
    #[inline]
    pub(super) fn follow_game(&mut self, world: &World) {
        if self.game.1 != world.timeline
            && std::mem::replace(&mut self.game, (world.id(), world.timeline)).0 == world.id()
        {
            let is_of_state =
                |slot: &&mut Slot| slot.hook.as_ref().is_some_and(|hook| matches!(hook.owner, Owner::State(_)));
            // The next frame makes those due that wait for a change of the loaded states.
            for runner in self.slots.iter_mut().filter(is_of_state).map(Slot::runner) {
                runner.has_updated |= world.time().frame() > 0 || runner.run_mode.starts_as_done();
            }
        }
    }

    fn add_state_hooks(&mut self, state: AnyState, event: HookEvent, systems: impl IntoSystems) -> &mut Self {
        let owner = self.states.owner(state);
        systems.push_systems(&mut SystemSink(&mut |hook| self.add_hook(owner.clone(), None, event, hook)));
        self
    }

    /// Runs the group `G` only in `state`, as [`in_state`](crate::IntoSystem::in_state) does a system.
    pub fn run_group_in<G: SystemGroup>(&mut self, state: impl StateValue) -> &mut Self {
        self.states.of_groups.push((TypeId::of::<G>(), AnyState::new(state)));
        self.plan = None;
        self
    }
}

impl States {
    fn owner(&mut self, state: AnyState) -> Owner {
        let place = self.with_hooks.iter().position(|known| *known == state).unwrap_or_else(|| {
            self.with_hooks.push(state);
            self.with_hooks.len() - 1
        });
        Owner::State(StateIndex::new(place))
    }
}

/// The steps of a system or a group that runs only in some states.
#[derive(Clone)]
pub(super) struct Gate {
    pub(super) states: Vec<AnyState>,
    /// Disabled ones too.
    pub(super) systems: Vec<SlotIndex>,
    pub(super) steps: Vec<Step>,
}

/// The runners behind a closed gate that read events.
#[derive(Clone, Default)]
pub(super) struct IdleReaders {
    pub(super) systems: Vec<SlotIndex>,
    pub(super) conditions: Vec<ConditionIndex>,
}

impl Gate {
    pub(super) fn readers(&self, slots: &mut [Slot], conditions: &mut [GroupCondition]) -> IdleReaders {
        let mut readers = IdleReaders { systems: self.systems.clone(), conditions: Vec::new() };
        readers.systems.retain(|system| slots[system.get()].runner().has_readers());
        Step::visit_all(&self.steps, &mut |step| match step {
            Step::Conditional(condition, _) if conditions[condition.get()].runner().has_readers() => {
                readers.conditions.push(*condition);
            }
            _ => {}
        });
        // The condition of a disabled system with hooks has no step.
        for slot in self.systems.iter().map(|system| &slots[system.get()]).filter(|slot| !slot.is_enabled) {
            let own = conditions.iter().position(|one| matches!(&one.owner, Owner::System(id) if *id == slot.id));
            readers
                .conditions
                .extend(own.filter(|&own| conditions[own].runner().has_readers()).map(ConditionIndex::new));
        }
        readers
    }
}

/// One type of state that the schedule goes by.
pub(super) struct StateType {
    /// Any value of the type, and the initial one if the schedule `changes_it`.
    pub(super) sample: AnyState,
    pub(super) changes_it: bool,
    /// Whether a request needs a look: to grant it, or to find that nobody does.
    pub(super) minds_requests: bool,
    /// Whether the latest frame began with a request, and no schedule to grant it.
    pub(super) has_unowned_request: bool,
}

impl StateType {
    fn new(sample: &AnyState, changes_it: bool) -> Self {
        Self { sample: sample.clone(), changes_it, minds_requests: true, has_unowned_request: false }
    }
}

pub(super) struct StatePlan {
    pub(super) state_types: Vec<StateType>,
    /// The entries and exits, in the order of adding.
    pub(super) hooks: Vec<(AnyState, SlotIndex)>,
    /// The steps of the plan, with their gates.
    pub(super) all_steps: Vec<Step>,
    /// What the latest frame was in.
    pub(super) current: Vec<AnyState>,
    /// The timeline of that frame.
    pub(super) timeline: UniqueId,
    /// Whether the plan's steps are those of `current`.
    pub(super) is_selected: bool,
    /// Whether, in addition, `current` has a state for each machine, and no hook is still due for those.
    pub(super) is_settled: bool,
}

impl StatePlan {
    /// `None` if the schedule has nothing to do with states.
    pub(super) fn new(states: &States, slots: &[Slot], steps: &[Step]) -> Result<Option<Box<Self>>> {
        let mut state_types: Vec<StateType> = Vec::new();
        let find = |state_types: &[StateType], state| {
            state_types.iter().position(|state_type| state_type.sample.has_type_of(state))
        };
        for initial in &states.initial {
            match find(&state_types, initial).map(|place| &state_types[place].sample) {
                None => state_types.push(StateType::new(initial, true)),
                Some(first) if first == initial => {}
                Some(first) => {
                    let message = format!("`add_state` was given both `{first}` and `{initial}` to begin in; keep one");
                    return Err(Error::new(ErrorKind::Order, message));
                }
            }
        }
        if let Some(state) = states.with_hooks.iter().find(|state| find(&state_types, state).is_none()) {
            let cure = "call `add_state`, or if another schedule changes the state, use `in_state` with `on_start` and `on_stop`";
            let message = format!("`{state}` has an entry or an exit, but this schedule lacks its type; {cure}");
            return Err(Error::new(ErrorKind::Order, message));
        }
        Step::visit_all(steps, &mut |step| {
            let Step::InStates(gate) = step else { return };
            for state in &gate.states {
                if state_types.iter().all(|state_type| !state_type.sample.has_type_of(state)) {
                    state_types.push(StateType::new(state, false));
                }
            }
        });
        let hooks = slots.iter().enumerate().filter_map(|(index, slot)| match slot.hook.as_deref()? {
            Hooked { owner: Owner::State(state), .. } => {
                Some((states.with_hooks[state.get()].clone(), SlotIndex::new(index)))
            }
            _ => None,
        });
        Ok((!state_types.is_empty()).then(|| {
            let (hooks, all_steps) = (hooks.collect(), steps.to_vec());
            Box::new(Self {
                state_types,
                hooks,
                all_steps,
                current: Vec::new(),
                timeline: UniqueId::NONE,
                is_selected: false,
                is_settled: false,
            })
        }))
    }

    /// Whether a frame has nothing to do about states.
    #[inline]
    pub(super) fn is_at_rest(&self, world: &World) -> bool {
        let mut states = self.current.iter().zip(&self.state_types);
        self.is_settled && states.all(|(state, state_type)| state.is_current(world, state_type.minds_requests))
    }

    /// Entries and exits let events pass in each frame, once they have had their turn.
    pub(super) fn passing_step(&self, slots: &mut [Slot]) -> Option<Step> {
        let hooks = self.hooks.iter().map(|(_, hook)| *hook);
        let systems = Vec::from_iter(hooks.filter(|hook| slots[hook.get()].runner().has_readers()));
        (!systems.is_empty()).then(|| Step::PassEvents(Box::new(IdleReaders { systems, conditions: Vec::new() })))
    }

    pub(super) fn insert_missing(&self, world: &mut World) {
        let ours = self.state_types.iter().filter(|state_type| state_type.changes_it);
        ours.for_each(|state_type| state_type.sample.insert_if_missing(world));
    }
}

/// The steps without their gates. Of a gate that is not open, only the passing of events and of time is left.
pub(super) fn select(
    steps: &[Step],
    is_open: &dyn Fn(&Gate) -> bool,
    slots: &mut [Slot],
    conditions: &mut [GroupCondition],
) -> Vec<Step> {
    let mut selected = Vec::new();
    for step in steps {
        match step {
            Step::InStates(gate) if is_open(gate) => {
                select(&gate.steps, is_open, slots, conditions).into_iter().for_each(|step| push(&mut selected, step));
            }
            Step::InStates(gate) => {
                let readers = gate.readers(slots, conditions);
                if !(readers.systems.is_empty() && readers.conditions.is_empty()) {
                    selected.push(Step::PassEvents(Box::new(readers)));
                }
                // The fixed steps go by, or the game would race to catch up when it resumes.
                Step::visit_all(&gate.steps, &mut |step| {
                    selected.extend(matches!(step, Step::Fixed(_)).then(|| Step::Fixed(Vec::new())));
                });
            }
            Step::Conditional(condition, steps) => {
                selected.push(Step::Conditional(*condition, select(steps, is_open, slots, conditions)));
            }
            Step::Fixed(steps) => {
                let steps = select(steps, is_open, slots, conditions);
                // Events pass in a frame without a step too.
                Step::visit_all(&steps, &mut |step| {
                    selected.extend(matches!(step, Step::PassEvents(_)).then(|| step.clone()));
                });
                selected.push(Step::Fixed(steps));
            }
            _ => push(&mut selected, step.clone()),
        }
    }
    selected
}
