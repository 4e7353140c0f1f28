//! A random schedule: which systems it has, and where each stands.

use ecs_core::prelude::*;
use proptest::prelude::*;

use crate::systems::data::{Mode, Total};
use crate::systems::{BASIC, menu, mix};

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    system: usize,
    group: u8,
    has_condition: bool,
    follows_previous: bool,
    state: Option<InState>,
}

#[derive(Clone, Copy, Debug)]
enum InState {
    During(Mode),
    OnEnter(Mode),
    OnExit(Mode),
}

fn entry(systems: usize, state: impl Strategy<Value = Option<InState>>) -> impl Strategy<Value = Entry> {
    let rarely = || proptest::bool::weighted(0.12);
    (0..systems, 0..12u8, rarely(), rarely(), state).prop_map(
        |(system, group, has_condition, follows_previous, state)| Entry {
            system,
            group,
            has_condition,
            follows_previous,
            state,
        },
    )
}

pub fn basic_entry() -> impl Strategy<Value = Entry> {
    entry(BASIC.len(), Just(None))
}

pub fn any_entry() -> impl Strategy<Value = Entry> {
    let mode = || prop_oneof![Just(Mode::Day), Just(Mode::Night)];
    let state = prop_oneof![
        4 => mode().prop_map(InState::During),
        1 => mode().prop_map(InState::OnEnter),
        1 => mode().prop_map(InState::OnExit),
    ];
    entry(menu().len(), proptest::option::weighted(0.25, state))
}

#[derive(SystemGroup)]
struct Gated;

pub fn schedule(entries: &[Entry]) -> Schedule {
    let menu = menu();
    let make = |index: usize| menu[entries[index].system]().named(format!("system {index}"));
    let can_be_followed = |entry: Entry| entry.group > 3 && matches!(entry.state, None | Some(InState::During(_)));
    let mut schedule = Schedule::new();
    for (index, entry) in entries.iter().enumerate() {
        let mut system = match entry.group {
            0 => make(index).in_group::<Initialization>(),
            1 => make(index).in_group::<FixedStep>(),
            2 => make(index).in_group::<Gated>(),
            3 => make(index).in_group::<Presentation>(),
            _ if entry.follows_previous && index > 0 && can_be_followed(entries[index - 1]) => {
                make(index).after(make(index - 1))
            }
            _ => make(index),
        };
        if entry.has_condition {
            system = system.run_if(|total: Res<Total<1>>, time: Time| !mix(total.0, time.tick()).is_multiple_of(3));
        }
        match entry.state {
            None => schedule.add(system),
            Some(InState::During(mode)) => schedule.add(system.in_state(mode)),
            Some(InState::OnEnter(mode)) => schedule.on_enter(mode, system),
            Some(InState::OnExit(mode)) => schedule.on_exit(mode, system),
        };
    }
    schedule.run_group_if::<Gated, _>(|total: Res<Total<0>>, time: Time| !mix(total.0, time.tick()).is_multiple_of(3));
    schedule
}
