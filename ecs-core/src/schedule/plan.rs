//! The steps of a frame. They depend on the systems alone, so they are made once.

use std::any::TypeId;

use super::Warning;
use super::fusion::Grounds;
use super::hooks::{self, HookIndex, Owner};
use super::order::{Member, NodeIndex, Order};
use super::slot::{Gate, GateIndex, Slot, SlotIndex};
use crate::commands::{
    BeginFixedStep, BeginInitialization, BeginPresentation, BeginSimulation, EndFixedStep, EndInitialization,
    EndSimulation,
};
use crate::error::Result;
use crate::system::{FixedStep, Initialization, Plays, Presentation, Seat, Simulation};
use crate::world::Point;

pub(super) enum Step {
    /// Neighbours in the update order.
    Systems(Vec<SlotIndex>),
    /// Playback points in a row. Each list is played as one.
    Playback(Vec<Vec<Point>>),
    /// Steps that run only if a condition holds.
    Gated(GateIndex, Vec<Step>),
    /// Steps that run once for each fixed step.
    Fixed(Vec<Step>),
    /// The hooks of one system or group, and whether that runs when the frame comes here.
    Hooks { hooks: Vec<SlotIndex>, runs: bool },
}

pub(super) struct Plan {
    pub(super) startup: Vec<Step>,
    /// The systems of `startup`, until all of them have had their turn.
    pub(super) startup_systems: Vec<SlotIndex>,
    pub(super) steps: Vec<Step>,
    /// The named points that have a step. The others are played at the end of the frame.
    pub(super) placed: Vec<Point>,
    pub(super) warnings: Vec<Warning>,
    pub(super) fusion: Grounds,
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
    pub(super) fn get<'a>(cache: &'a mut Option<Self>, slots: &mut [Slot], gates: &mut [Gate]) -> Result<&'a mut Self> {
        match cache {
            Some(plan) => Ok(plan),
            None => Ok(cache.insert(Self::new(slots, gates)?)),
        }
    }

    #[cold]
    fn new(slots: &mut [Slot], gates: &mut [Gate]) -> Result<Self> {
        slots.iter_mut().try_for_each(|slot| slot.runner().check())?;
        gates.iter_mut().try_for_each(|gate| gate.condition().check())?;
        let mut order = Order::new(slots)?;
        slots.iter_mut().for_each(|slot| (slot.after, slot.fused) = Default::default());
        order.waits.iter().for_each(|&(later, earlier)| slots[later.get()].after.push(earlier));
        hooks::add_waits(slots);

        let hooks = HookIndex::new(slots);
        let [startup_group, frame_groups @ ..] = Order::ROOTS;
        let (mut startup, mut steps) = (Vec::new(), Vec::from_iter(hooks.step(&Owner::Removed, false)));
        add_steps(&mut startup, &order, &hooks, slots, gates, startup_group);
        frame_groups.into_iter().for_each(|group| add_steps(&mut steps, &order, &hooks, slots, gates, group));

        let built_in = BUILT_IN_POINTS.iter().flat_map(|&(_, begin, end)| [Some(begin), end]).flatten();
        let added = slots.iter_mut().filter(|slot| slot.is_enabled).filter_map(|slot| match slot.runner().seat {
            Seat::Playback(Plays::Named(point)) => Some(point),
            _ => None,
        });
        let placed: Vec<Point> = built_in.chain(added).map(Point::Named).collect();
        for runner in slots.iter_mut().map(Slot::runner) {
            let named = runner.params.recorders.iter().filter_map(|recorder| recorder.point);
            order.warnings.extend(named.filter(|(point, _)| !placed.contains(&Point::Named(*point))).map(|(_, point)| {
                let system = &runner.name;
                Warning::new(format!("the commands of `{system}` are played at the end of the frame; add `playback::<{point}>` to choose the place"))
            }));
        }
        let mut startup_systems = order.systems_in(startup_group);
        startup_systems.retain(|index| slots[index.get()].is_enabled);
        Ok(Self { startup, startup_systems, steps, placed, warnings: order.warnings, fusion: Grounds::default() })
    }

    pub(super) fn is_unplaced(&self, point: Point) -> bool {
        matches!(point, Point::Named(_)) && !self.placed.contains(&point)
    }
}

fn add_steps(steps: &mut Vec<Step>, order: &Order, hooks: &HookIndex, slots: &[Slot], gates: &[Gate], node: NodeIndex) {
    // A system joins the step before it, unless hooks or their conditions may come between.
    if let (Member::System(slot), Some(Step::Systems(earlier))) = (order.node(node).member, steps.last_mut())
        && slots[slot.get()].is_enabled
        && hooks.is_empty()
    {
        return earlier.push(slot);
    }
    let (owner, is_enabled) = match order.node(node).member {
        Member::System(slot) => (Owner::System(slots[slot.get()].id.clone()), slots[slot.get()].is_enabled),
        Member::Group(group) => (Owner::Group(group), true),
    };
    let mut inner = Vec::from_iter(hooks.step(&owner, is_enabled));
    if !is_enabled {
        return steps.extend(inner);
    }
    match order.node(node).member {
        Member::System(slot) => inner.push(Step::Systems(vec![slot])),
        Member::Group(group) => {
            let built_in = BUILT_IN_POINTS.iter().find(|(id, ..)| *id == group);
            inner.extend(built_in.map(|&(_, begin, _)| Step::Playback(vec![vec![Point::Named(begin)]])));
            order
                .node(node)
                .children
                .iter()
                .for_each(|&child| add_steps(&mut inner, order, hooks, slots, gates, child));
            let end = built_in.and_then(|&(.., end)| end).map(Point::Named);
            push(&mut inner, Step::Playback(vec![[Point::Group(group)].into_iter().chain(end).collect()]));
        }
    }

    for (index, _) in gates.iter().enumerate().rev().filter(|(_, gate)| gate.owner == owner) {
        inner = vec![Step::Gated(GateIndex::new(index), inner)];
    }
    if owner == Owner::Group(TypeId::of::<FixedStep>()) {
        inner = vec![Step::Fixed(inner)];
    }
    inner.into_iter().for_each(|step| push(steps, step));
}

/// Joins neighbouring steps of one kind, so that an idle frame has few to walk.
fn push(steps: &mut Vec<Step>, step: Step) {
    match (steps.last_mut(), step) {
        (Some(Step::Systems(earlier)), Step::Systems(later)) => earlier.extend(later),
        (Some(Step::Playback(earlier)), Step::Playback(later)) => earlier.extend(later),
        (_, step) => steps.push(step),
    }
}
