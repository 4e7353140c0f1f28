//! A load into a game whose states have gained entries and exits.

use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_core::state::State;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Screen {
    Menu,
    Shop,
    Level,
}

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Calls(u32);

#[system]
fn note_call(mut calls: ResMut<Calls>) {
    calls.0 += 1;
}

/// Saves in `Level` with hooks on the `old` states, loads with hooks on the `new` ones, and counts the next frame's calls.
fn hook_calls_after_a_load(add: fn(&mut Schedule, Screen), old: &[Screen], new: &[Screen]) -> u32 {
    let types = SaveTypes::new().resource::<State<Screen>>("screen").resource::<Calls>("calls");
    let game = |states: &[Screen]| {
        let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
        world.insert_resource(Calls(0));
        schedule.add_state(Screen::Level);
        states.iter().for_each(|&state| add(&mut schedule, state));
        (world, schedule)
    };
    let (mut world, mut schedule) = game(old);
    (0..3).for_each(|_| schedule.run(&mut world).unwrap());
    let save = world.save(&mut schedule, &types, Format::Binary).unwrap();

    let (mut world, mut schedule) = game(new);
    world.load(&mut schedule, &types, &save).unwrap();
    world.insert_resource(Calls(0));
    schedule.run(&mut world).unwrap();
    world.resource::<Calls>().unwrap().0
}

#[test]
fn load_runs_no_exit_when_a_new_state_shares_the_function() {
    use Screen::*;
    let add: fn(&mut Schedule, Screen) = |schedule, state| _ = schedule.on_exit(state, note_call);
    assert_eq!(hook_calls_after_a_load(add, &[Menu, Level], &[Menu, Level]), 0);
    assert_eq!(hook_calls_after_a_load(add, &[Menu, Level], &[Menu, Shop, Level]), 0);
    assert_eq!(hook_calls_after_a_load(add, &[Level], &[Shop]), 0);
}

#[test]
fn load_runs_no_entry_when_a_new_state_shares_the_function() {
    use Screen::*;
    let add: fn(&mut Schedule, Screen) = |schedule, state| _ = schedule.on_enter(state, note_call);
    assert_eq!(hook_calls_after_a_load(add, &[Level, Menu], &[Level, Menu]), 0);
    assert_eq!(hook_calls_after_a_load(add, &[Level, Menu], &[Shop, Level, Menu]), 0);
    assert_eq!(hook_calls_after_a_load(add, &[Shop], &[Level]), 0);
}
