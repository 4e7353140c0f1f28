//! A load or a restore runs no entry or exit, whichever schedules it is given, and whatever they have gained.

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

#[derive(Component, Clone, Serialize, Deserialize)]
struct Hero(u32);

#[system]
fn build(mut commands: Commands) {
    commands.spawn(Hero(1));
}

fn types() -> SaveTypes {
    SaveTypes::new().resource::<State<Screen>>("screen").component::<Hero>("hero")
}

fn run(schedule: &mut Schedule, world: &mut World, frames: usize) {
    (0..frames).for_each(|_| schedule.run(world).unwrap());
}

fn game_with_a_menu() -> (World, Schedule) {
    let mut schedule = Schedule::new();
    schedule.add_state(Screen::Menu).on_enter(Screen::Level, build);
    (World::with_threads(1), schedule)
}

fn save_in_the_level() -> Vec<u8> {
    let (mut world, mut schedule) = game_with_a_menu();
    run(&mut schedule, &mut world, 1);
    world.resource_mut::<State<Screen>>().unwrap().set(Screen::Level);
    run(&mut schedule, &mut world, 2);
    assert_eq!(world.len(), 1);
    world.save(&mut schedule, &types(), Format::Binary).unwrap()
}

#[test]
fn load_by_a_system_of_the_menu_runs_no_entry() {
    #[system(in_state = Screen::Menu)]
    fn continue_game(#[arg] ref save: Vec<u8>, world: &mut World) -> ecs_core::Result {
        world.load((), &types(), save)
    }

    let (mut world, mut schedule) = game_with_a_menu();
    schedule.add(continue_game(save_in_the_level()));
    run(&mut schedule, &mut world, 3);
    assert_eq!(*world.resource::<State<Screen>>().unwrap().get(), Screen::Level);
    assert_eq!(world.len(), 1);
}

#[test]
fn load_without_the_running_schedule_runs_no_entry() {
    let (mut world, mut schedule) = game_with_a_menu();
    run(&mut schedule, &mut world, 1);
    world.load((), &types(), &save_in_the_level()).unwrap();
    run(&mut schedule, &mut world, 1);
    assert_eq!(world.len(), 1);

    // Later changes of state run their entries as ever.
    for screen in [Screen::Menu, Screen::Level] {
        world.resource_mut::<State<Screen>>().unwrap().set(screen);
        run(&mut schedule, &mut world, 1);
    }
    assert_eq!(world.len(), 2);
}

#[test]
fn schedule_that_a_load_was_not_given_repeats_no_entry_that_two_states_share() {
    let game = || {
        let mut schedule = Schedule::new();
        schedule.add_state(Screen::Level).on_enter(Screen::Level, build).on_enter(Screen::Shop, build);
        schedule
    };
    let (mut world, mut first) = (World::with_threads(1), game());
    run(&mut first, &mut world, 2);
    let save = world.save(&mut first, &types(), Format::Binary).unwrap();

    let mut later = World::with_threads(1);
    later.load((), &types(), &save).unwrap();
    run(&mut game(), &mut later, 1);
    assert_eq!(later.len(), 1);
}

#[test]
fn restore_runs_no_exit_that_was_added_since_and_shares_its_function() {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    schedule.add_state(Screen::Level).on_exit(Screen::Level, build);
    run(&mut schedule, &mut world, 1);
    let before = world.snapshot(&mut schedule).unwrap();

    schedule.on_exit(Screen::Shop, build);
    world.restore(&mut schedule, &before).unwrap();
    run(&mut schedule, &mut world, 1);
    assert_eq!(world.len(), 0);
}

#[system]
fn idle() {}

#[test]
fn entry_that_loads_a_level_saved_before_any_frame_runs_once() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    static LOADS: AtomicU32 = AtomicU32::new(0);

    fn types() -> SaveTypes {
        SaveTypes::new().component::<Hero>("hero")
    }
    #[system]
    fn load_level(#[arg] ref save: Vec<u8>, world: &mut World) -> ecs_core::Result {
        LOADS.fetch_add(1, Relaxed);
        world.load((), &types(), save)
    }

    let mut editor = World::with_threads(1);
    editor.spawn(Hero(1));
    let level = editor.save((), &types(), Format::Binary).unwrap();

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    schedule.add_state(Screen::Level).on_enter(Screen::Level, load_level(level));
    run(&mut schedule, &mut world, 5);
    assert_eq!(LOADS.load(Relaxed), 1);
}

#[test]
fn snapshot_from_a_schedule_with_fewer_entries_runs_no_entry_again() {
    let (mut server, mut game) = (World::with_threads(1), Schedule::new());
    game.add_state(Screen::Level).on_enter(Screen::Level, build);
    run(&mut game, &mut server, 2);
    let snapshot = server.snapshot(&mut game).unwrap();

    let (mut client, mut game) = (World::with_threads(1), Schedule::new());
    game.add_state(Screen::Level).on_enter(Screen::Menu, idle).on_enter(Screen::Level, build);
    client.restore(&mut game, &snapshot).unwrap();
    run(&mut game, &mut client, 1);
    assert_eq!(client.len(), 1);
}

#[test]
fn load_by_a_startup_system_runs_no_entry() {
    #[system(group = Startup)]
    fn resume(#[arg] ref save: Vec<u8>, world: &mut World) -> ecs_core::Result {
        world.load((), &types(), save)
    }

    let (mut world, mut schedule) = game_with_a_menu();
    run(schedule.add(resume(save_in_the_level())), &mut world, 3);
    assert_eq!(world.len(), 1);
}

#[test]
fn restore_to_before_the_first_frame_runs_no_exit() {
    #[derive(Resource, Clone)]
    struct Exits(u32);
    #[system]
    fn leave_level(mut exits: ResMut<Exits>) {
        exits.0 += 1;
    }

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.insert_resource(Exits(0));
    schedule.add_state(Screen::Menu).on_exit(Screen::Level, leave_level);
    let new_game = world.snapshot(()).unwrap();
    schedule.run(&mut world).unwrap();
    world.resource_mut::<State<Screen>>().unwrap().set(Screen::Level);
    schedule.run(&mut world).unwrap();

    world.restore((), &new_game).unwrap();
    schedule.run(&mut world).unwrap();
    assert_eq!(world.resource::<Exits>().unwrap().0, 0);
}
