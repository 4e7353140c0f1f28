//! The steps of a frame. They depend on the systems alone, so they are made once.

use std::any::TypeId;

use hashbrown::HashMap;

use super::fusion::FusionKey;
use super::order::{Member, Order, OrderIndex};
use super::skips::groups_around;
use super::slot::{ConditionIndex, GroupCondition, Owner, Slot, SlotIndex, runners_with_extras};
use super::states::{self, Gate, IdleReaders, StatePlan, States};
use super::view::Purpose;
use super::write_groups::ClashCheck;
use super::{ADD_ONCE, Warning, hooks};
use crate::commands::{
    BeginFixedStep, BeginInitialization, BeginPresentation, BeginSimulation, EndFixedStep, EndInitialization,
    EndSimulation,
};
use crate::error::{Error, Result};
use crate::state::AnyState;
use crate::system::{
    FixedStep, GroupInfo, Initialization, PlaybackScope, Presentation, RunMode, Simulation, SystemId, SystemKind,
};
use crate::trace::SkipReason;
use crate::util::index::UniqueId;
use crate::world::{PlaybackKey, World};

#[derive(Clone)]
pub(super) enum Step {
    /// Neighbours in the update order.
    Systems(Vec<SlotIndex>),
    /// Playback points in a row. Each list is played as one.
    Playback(Vec<Vec<PlaybackKey>>),
    /// Steps that run only if a condition holds.
    Conditional(ConditionIndex, Vec<Step>),
    /// Steps that run only in some states. They are resolved before a frame walks them.
    InStates(Box<Gate>),
    /// The turn of readers that are outside their states.
    PassEvents(Box<IdleReaders>),
    /// Steps that run once for each fixed step.
    Fixed(Vec<Step>),
    /// The hooks of one system or group, and whether that runs when the frame comes here.
    Hooks { hooks: Vec<SlotIndex>, runs: bool },
    /// Follows the first turn of a system that may get a second.
    NoteRun(SlotIndex),
    /// The second turn of a system, at the start of `Presentation`.
    SecondRun(SecondRun),
}

#[derive(Clone)]
pub(super) struct SecondRun {
    pub(super) system: SlotIndex,
    /// Whether a system between its two turns may write what it uses.
    pub(super) follows_writer: bool,
    /// Whether the system makes this run only after the first, because it or a group around it may be closed.
    pub(super) needs_first_run: bool,
    /// False for one more before the hooks of `Presentation`.
    pub(super) is_last: bool,
}

impl Step {
    /// The steps within it.
    fn inner(&self) -> &[Self] {
        match self {
            Self::Conditional(_, steps) | Self::Fixed(steps) => steps,
            Self::InStates(gate) => &gate.steps,
            _ => &[],
        }
    }

    /// Visits each step, and then those within it.
    pub(super) fn visit_all(steps: &[Self], visit: &mut dyn FnMut(&Self)) {
        for step in steps {
            visit(step);
            Self::visit_all(step.inner(), visit);
        }
    }

    /// Visits the systems that have their turn in `steps`, in update order.
    pub(super) fn for_each_system(steps: &[Self], visit: &mut dyn FnMut(SlotIndex)) {
        Self::visit_all(steps, &mut |step| {
            if let Self::Systems(systems) = step {
                systems.iter().copied().for_each(&mut *visit);
            }
        });
    }

    pub(super) fn has_hooks(&self) -> bool {
        matches!(self, Self::Hooks { .. }) || self.inner().iter().any(Self::has_hooks)
    }
}

pub(super) struct Plan {
    pub(super) id: UniqueId,
    /// The timeline of the world that all runners are attached to.
    pub(super) attached_to: UniqueId,
    /// `None` until it first runs.
    pub(super) purpose: Option<Purpose>,
    /// The revision of the world's outside data that the systems have been checked against.
    pub(super) checked_outside: UniqueId,
    /// The stop hooks of the systems that were removed.
    pub(super) removed: Option<Step>,
    pub(super) startup: Vec<Step>,
    /// The systems of `startup` that are still due in that world.
    pub(super) startup_systems: Vec<SlotIndex>,
    pub(super) has_fixed_systems: bool,
    /// Those of the current states.
    pub(super) steps: Vec<Step>,
    pub(super) states: Option<Box<StatePlan>>,
    /// The named points that have a step. The others are played at the end of the frame.
    pub(super) placed: Vec<PlaybackKey>,
    pub(super) warnings: Vec<Warning>,
    pub(super) fusion: FusionKey,
    pub(super) clash_check: ClashCheck,
}

/// A built-in group, and the points at its beginning and end.
const BUILT_IN_POINTS: [(TypeId, TypeId, Option<TypeId>); 4] = [
    (TypeId::of::<Initialization>(), TypeId::of::<BeginInitialization>(), Some(TypeId::of::<EndInitialization>())),
    (TypeId::of::<Simulation>(), TypeId::of::<BeginSimulation>(), Some(TypeId::of::<EndSimulation>())),
    (TypeId::of::<FixedStep>(), TypeId::of::<BeginFixedStep>(), Some(TypeId::of::<EndFixedStep>())),
    (TypeId::of::<Presentation>(), TypeId::of::<BeginPresentation>(), None),
];

impl Plan {
    #[inline]
    pub(super) fn get<'a>(
        cache: &'a mut Option<Self>,
        slots: &mut [Slot],
        conditions: &mut [GroupCondition],
        refused: &[(SystemId, Error)],
        states: &States,
    ) -> Result<&'a mut Self> {
        match cache {
            Some(plan) => Ok(plan),
            None => Ok(cache.insert(Self::new(slots, conditions, refused, states)?)),
        }
    }

    /// Lets the world keep events for every reader, and finds the startup systems that are due in it.
    #[cold]
    pub(super) fn attach(&mut self, slots: &mut [Slot], conditions: &mut [GroupCondition], world: &World) {
        self.startup_systems.clear();
        for (index, slot) in slots.iter_mut().enumerate() {
            slot.runner().attach(world);
            if slot.is_enabled && slot.runner().run_mode == RunMode::Startup {
                self.startup_systems.push(SlotIndex::new(index));
            }
        }
        conditions.iter_mut().for_each(|condition| condition.runner().attach(world));
        super::memory::share_trackers(slots, conditions);
        self.states.iter_mut().for_each(|states| states.is_settled = false);
        self.attached_to = world.timeline;
    }

    /// Takes the steps behind the gates that are open.
    pub(super) fn select(
        &mut self,
        is_open: &dyn Fn(&Gate) -> bool,
        slots: &mut [Slot],
        conditions: &mut [GroupCondition],
    ) {
        let Some(states) = &self.states else { return };
        self.steps = Vec::from_iter(states.passing_step(slots));
        self.steps.extend(states::select(&states.all_steps, is_open, slots, conditions));
        (self.clash_check, self.fusion) = (ClashCheck::new(&self.steps, slots), FusionKey::default());
        slots.iter_mut().for_each(|slot| slot.fused.clear());
    }

    /// Takes the steps of all states, until the next frame.
    pub(super) fn select_all(&mut self, slots: &mut [Slot], conditions: &mut [GroupCondition]) {
        self.select(&|_| true, slots, conditions);
        self.states.iter_mut().for_each(|states| (states.is_selected, states.is_settled) = (false, false));
    }

    #[cold]
    fn new(
        slots: &mut [Slot],
        conditions: &mut [GroupCondition],
        refused: &[(SystemId, Error)],
        states: &States,
    ) -> Result<Self> {
        refused.iter().map(|(_, error)| error.clone()).reduce(Error::and).map_or(Ok(()), Err)?;
        slots.iter_mut().try_for_each(Slot::check)?;
        conditions.iter_mut().try_for_each(|condition| condition.runner().check())?;
        let order = Order::new(slots)?;
        let owners = OwnerIndex::new(slots, conditions, [&order.group_states[..], &states.of_groups].concat());
        let [startup_group, frame_groups @ ..] = Order::ROOTS;
        let (mut startup, mut steps) = (Vec::new(), Vec::new());
        add_steps(&mut startup, &order, &owners, slots, startup_group);
        frame_groups.into_iter().for_each(|group| add_steps(&mut steps, &order, &owners, slots, group));
        let has_fixed_systems = !order.systems_in_group(TypeId::of::<FixedStep>()).is_empty()
            || steps.iter().any(|step| matches!(step, Step::Fixed(_)) && step.has_hooks());
        let (in_startup, Order { waits, mut warnings, .. }) = (order.systems_in(startup_group), order);

        in_startup.iter().for_each(|index| slots[index.get()].runner().run_mode = RunMode::Startup);
        slots.iter_mut().for_each(|slot| (slot.after, slot.fused) = Default::default());
        waits.iter().for_each(|&(later, earlier)| slots[later.get()].after.push(earlier));
        hooks::add_waits(slots);
        hooks::number_instances(slots);
        // The reason outlasts the switch, until the system has a turn again.
        slots.iter_mut().filter(|slot| !slot.is_enabled).for_each(|slot| slot.runner().note_skip(SkipReason::Disabled));

        let built_in = BUILT_IN_POINTS.iter().flat_map(|&(_, begin, end)| [Some(begin), end]).flatten();
        let added = slots.iter().filter(|slot| slot.is_enabled).filter_map(|slot| match slot.kind {
            SystemKind::Playback(PlaybackScope::Named(point)) => Some(point),
            _ => None,
        });
        let placed: Vec<PlaybackKey> = built_in.chain(added).map(PlaybackKey::Named).collect();
        for runner in runners_with_extras(slots, &mut []) {
            let named = runner.params.recorders.iter().filter_map(|recorder| recorder.point);
            warnings.extend(named.filter(|(point, _)| !placed.contains(&PlaybackKey::Named(*point))).map(|(_, point)| {
                let system = &runner.name;
                Warning(format!("the commands of `{system}` are played at the end of the frame; add `playback::<{point}>` to choose the place"))
            }));
        }
        let repeated = slots.iter().filter(|slot| slot.was_added_twice).map(|slot| &slot.id.name);
        warnings.extend(repeated.map(|name| Warning(format!("`{name}` was added twice, and runs once; {ADD_ONCE}"))));
        Ok(Self {
            attached_to: UniqueId::NONE,
            id: UniqueId::new(),
            purpose: None,
            checked_outside: UniqueId::NONE,
            removed: owners.step(&Owner::Removed, false),
            startup,
            startup_systems: Vec::new(),
            has_fixed_systems,
            clash_check: ClashCheck::new(&steps, slots),
            states: StatePlan::new(states, slots, &steps)?,
            steps,
            placed,
            warnings,
            fusion: FusionKey::default(),
        })
    }
}

fn add_steps(steps: &mut Vec<Step>, order: &Order, owners: &OwnerIndex, slots: &[Slot], node: OrderIndex) {
    // A system joins the step before it, unless hooks or their conditions may come between, or its turn is to be noted.
    if let (Member::System(slot), Some(Step::Systems(earlier))) = (order.node(node).member, steps.last_mut())
        && slots[slot.get()].is_enabled
        && !slots[slot.get()].repeats_before_presentation
        && slots[slot.get()].placement.states.is_empty()
        && owners.hooks.is_empty()
    {
        return earlier.push(slot);
    }
    let (owner, is_enabled) = match order.node(node).member {
        Member::System(slot) => (Owner::System(slots[slot.get()].id.clone()), slots[slot.get()].is_enabled),
        Member::Group(group) => (Owner::Group(group), true),
    };
    let mut inner = Vec::from_iter(owners.step(&owner, is_enabled));
    let states = match order.node(node).member {
        Member::System(slot) => slots[slot.get()].placement.states.clone(),
        Member::Group(group) => owners.states_of(group),
    };
    let gated = |steps| match states.is_empty() {
        true => steps,
        false => vec![Step::InStates(Box::new(Gate { states, systems: order.systems_in(node), steps }))],
    };
    if !is_enabled {
        return steps.extend(gated(inner));
    }
    match order.node(node).member {
        Member::System(slot) => {
            inner.push(Step::Systems(vec![slot]));
            inner.extend(slots[slot.get()].repeats_before_presentation.then_some(Step::NoteRun(slot)));
        }
        Member::Group(group) => {
            let built_in = BUILT_IN_POINTS.iter().find(|(id, ..)| *id == group);
            let repeats =
                group == TypeId::of::<Presentation>() && slots.iter().any(|slot| slot.repeats_before_presentation);
            if repeats && !inner.is_empty() {
                inner.splice(..0, second_runs(order, owners, slots, false));
            }
            inner.extend(built_in.map(|&(_, begin, _)| Step::Playback(vec![vec![PlaybackKey::Named(begin)]])));
            if repeats {
                inner.extend(second_runs(order, owners, slots, true));
            }
            order.node(node).children.iter().for_each(|&child| add_steps(&mut inner, order, owners, slots, child));
            let end = built_in.and_then(|&(.., end)| end).map(PlaybackKey::Named);
            push(&mut inner, Step::Playback(vec![[PlaybackKey::Group(group)].into_iter().chain(end).collect()]));
        }
    }

    if let Some(&condition) = owners.conditions.get(&owner) {
        inner = vec![Step::Conditional(condition, inner)];
    }
    if owner == Owner::Group(TypeId::of::<FixedStep>()) {
        inner = vec![Step::Fixed(inner)];
    }
    gated(inner).into_iter().for_each(|step| push(steps, step));
}

fn second_runs(order: &Order, owners: &OwnerIndex, slots: &[Slot], is_last: bool) -> Vec<Step> {
    let [_, initialization, simulation, _] = Order::ROOTS;
    let earlier = [order.systems_in(initialization), order.systems_in(simulation)].concat();
    let again = |(position, &system): (usize, &SlotIndex)| {
        let slot = &slots[system.get()];
        let may_write = |later: &SlotIndex| {
            let later = &slots[later.get()];
            later.is_enabled && (later.kind == SystemKind::SystemState || later.access().writes_data_of(slot.access()))
        };
        let is_gated = |group: GroupInfo| {
            let has_condition = owners.conditions.contains_key(&Owner::Group(group.id));
            group.id != TypeId::of::<Simulation>() && (has_condition || !owners.states_of(group.id).is_empty())
        };
        (slot.repeats_before_presentation && slot.is_enabled).then(|| {
            let needs_first_run = !slot.placement.states.is_empty()
                || owners.conditions.contains_key(&Owner::System(slot.id.clone()))
                || groups_around(slot.placement.group).into_iter().any(is_gated);
            Step::SecondRun(SecondRun {
                system,
                follows_writer: earlier[position + 1..].iter().any(may_write),
                needs_first_run,
                is_last,
            })
        })
    };
    earlier.iter().enumerate().filter_map(again).collect()
}

/// Joins neighbouring steps of one kind, so that an idle frame has few to walk.
pub(super) fn push(steps: &mut Vec<Step>, step: Step) {
    match (steps.last_mut(), step) {
        (Some(Step::Systems(earlier)), Step::Systems(later)) => earlier.extend(later),
        (Some(Step::Playback(earlier)), Step::Playback(later)) => earlier.extend(later),
        (_, step) => steps.push(step),
    }
}

/// The hooks, the condition and the states of each owner that has any.
struct OwnerIndex {
    hooks: HashMap<Owner, Vec<SlotIndex>>,
    conditions: HashMap<Owner, ConditionIndex>,
    group_states: Vec<(TypeId, AnyState)>,
}

impl OwnerIndex {
    fn new(slots: &[Slot], conditions: &[GroupCondition], group_states: Vec<(TypeId, AnyState)>) -> Self {
        let mut hooks: HashMap<Owner, Vec<SlotIndex>> = HashMap::new();
        for (index, slot) in slots.iter().enumerate() {
            slot.hook.iter().for_each(|hook| hooks.entry(hook.owner.clone()).or_default().push(SlotIndex::new(index)));
        }
        let owners = conditions.iter().enumerate().rev();
        let conditions = owners.map(|(index, one)| (one.owner.clone(), ConditionIndex::new(index))).collect();
        Self { hooks, conditions, group_states }
    }

    fn states_of(&self, group: TypeId) -> Vec<AnyState> {
        self.group_states.iter().filter(|(owner, _)| *owner == group).map(|(_, state)| state.clone()).collect()
    }

    /// The step that tells the hooks of `owner` whether it runs, if it has any.
    fn step(&self, owner: &Owner, runs: bool) -> Option<Step> {
        self.hooks.get(owner).map(|hooks| Step::Hooks { hooks: hooks.clone(), runs })
    }
}
