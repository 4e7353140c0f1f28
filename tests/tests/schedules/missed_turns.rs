//! An event that starts a system is not lost, and hooks stay in pairs, whatever keeps a system from its turn.

use ecs_core::prelude::*;
use ecs_core::state::State;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Screen {
    Menu,
    Level,
}

#[derive(Event)]
struct Click;
#[derive(Component)]
struct Hud;
#[derive(Resource)]
struct Calls(u32);
#[derive(SystemGroup)]
struct Loading;

fn clicked(clicks: EventReader<Click>) -> bool {
    !clicks.is_empty()
}

#[system]
fn idle() {}

#[system]
fn note_call(mut calls: ResMut<Calls>) {
    calls.0 += 1;
}

#[system]
fn fail_in_first_frame(time: Time) -> Result<(), &'static str> {
    if time.frame() == 1 { Err("no") } else { Ok(()) }
}

/// A game in which a click waits for the first frame.
fn game() -> (World, Schedule) {
    let mut world = World::with_threads(1);
    world.insert_resource(Calls(0));
    world.send_event(Click);
    (world, Schedule::new())
}

fn run(schedule: &mut Schedule, world: &mut World, frames: usize) {
    (0..frames).for_each(|_| schedule.run(world).unwrap());
}

fn calls(world: &World) -> u32 {
    world.resource::<Calls>().unwrap().0
}

#[test]
fn event_still_starts_a_system_on_the_whole_world_that_a_failure_skipped() {
    #[system(run_if = clicked)]
    fn new_game(world: &mut World) {
        world.resource_mut::<Calls>().unwrap().0 += 1;
    }
    let (mut world, mut schedule) = game();
    schedule.add((fail_in_first_frame, new_game));
    assert!(schedule.run(&mut world).is_err());
    assert_eq!(calls(&world), 0);
    run(&mut schedule, &mut world, 3);
    assert_eq!(calls(&world), 1);
}

#[test]
fn event_still_starts_a_system_with_hooks_that_had_to_wait_for_its_single() {
    #[system(run_if = clicked)]
    fn answer(_hud: Single<&Hud>, mut calls: ResMut<Calls>) {
        calls.0 += 1;
    }
    let (mut world, mut schedule) = game();
    schedule.add(answer.on_start(idle));
    run(&mut schedule, &mut world, 1);
    world.spawn(Hud);
    run(&mut schedule, &mut world, 3);
    assert_eq!(calls(&world), 1);
}

#[test]
fn event_still_starts_a_system_whose_start_hook_failed() {
    let (mut world, mut schedule) = game();
    schedule.add(note_call.run_if(clicked).on_start(fail_in_first_frame));
    assert!(schedule.run(&mut world).is_err());
    assert_eq!(calls(&world), 0);
    run(&mut schedule, &mut world, 3);
    assert_eq!(calls(&world), 1);
}

#[test]
fn failure_behind_a_condition_on_events_skips_what_is_ordered_after_it() {
    let (mut world, mut schedule) = game();
    schedule.add((fail_in_first_frame.in_group::<Loading>(), note_call.after(fail_in_first_frame)));
    schedule.run_group_if::<Loading, _>(clicked);
    assert!(schedule.run(&mut world).is_err());
    assert_eq!(calls(&world), 0);
}

#[test]
fn system_that_started_in_a_world_that_was_just_put_in_place_stops_there() {
    #[system(in_state = Screen::Level)]
    fn quit(world: &mut World, time: Time) {
        if time.frame() == 2 {
            *world = World::with_threads(1);
        }
    }
    #[system]
    fn show(mut commands: Commands) {
        commands.spawn(Hud);
    }
    #[system]
    fn hide(mut commands: Commands) {
        commands.despawn_matching::<With<Hud>>();
    }
    let (mut world, mut schedule) = game();
    world.insert_resource(State::new(Screen::Level));
    schedule.add_state(Screen::Menu).add((quit, idle.in_state(Screen::Level).on_start(show).on_stop(hide)));
    run(&mut schedule, &mut world, 4);
    assert_eq!(world.resource::<State<Screen>>().unwrap().get(), &Screen::Menu);
    assert_eq!(world.query::<&Hud>().count(), 0);
}

#[test]
fn events_pass_the_condition_of_a_system_with_hooks_that_is_switched_off() {
    let (mut world, mut schedule) = game();
    schedule.add_state(Screen::Menu).add(note_call.in_state(Screen::Level).run_if(clicked).on_start(idle));
    schedule.set_enabled(note_call, false).unwrap();
    run(&mut schedule, &mut world, 3);
    schedule.set_enabled(note_call, true).unwrap();
    world.resource_mut::<State<Screen>>().unwrap().set(Screen::Level);
    run(&mut schedule, &mut world, 2);
    assert_eq!(calls(&world), 0);
}
