//! What a closed condition must not change for the systems around it.

use ecs_core::prelude::*;

#[derive(Resource, Clone)]
struct Calls(u64);

#[derive(Resource, Clone)]
struct Open(bool);

fn is_open(open: Res<Open>) -> bool {
    open.0
}

#[derive(Component)]
struct Enemy;

#[system]
fn note_call(mut calls: ResMut<Calls>) {
    calls.0 += 1;
}

#[system]
fn spawn_enemy(mut commands: Commands) {
    commands.spawn(Enemy);
}

#[system]
fn idle() {}

fn game() -> (World, Schedule) {
    let mut world = World::with_threads(1);
    world.insert_resource(Calls(0));
    world.insert_resource(Open(false));
    (world, Schedule::new())
}

fn run(schedule: &mut Schedule, world: &mut World, frames: usize) {
    (0..frames).for_each(|_| schedule.run(world).unwrap());
}

fn calls(world: &World) -> u64 {
    world.resource::<Calls>().unwrap().0
}

#[test]
fn fixed_steps_do_not_pile_up_behind_a_condition_on_simulation() {
    let (mut world, mut schedule) = game();
    schedule.add(note_call.in_group::<FixedStep>()).run_group_if::<Simulation, _>(is_open);
    run(&mut schedule, &mut world, 60);
    world.insert_resource(Open(true));
    run(&mut schedule, &mut world, 1);
    assert_eq!(calls(&world), 1);
}

#[test]
fn flush_in_startup_also_parts_systems_that_were_held_back() {
    #[system]
    fn count_enemies(enemies: Query<&Enemy>, mut seen: ResMut<Calls>) {
        seen.0 = enemies.count() as u64;
    }
    let (mut world, mut schedule) = game();
    schedule.add((
        spawn_enemy.in_group::<Startup>().run_if(is_open),
        flush.in_group::<Startup>(),
        count_enemies.in_group::<Startup>().run_if(is_open),
    ));
    run(&mut schedule, &mut world, 1);
    world.insert_resource(Open(true));
    run(&mut schedule, &mut world, 1);
    assert_eq!(calls(&world), 1);
}

#[test]
fn start_of_another_system_does_not_stop_one_whose_entities_commands_are_about_to_spawn() {
    fn has_enemies(enemies: Query<&Enemy>) -> bool {
        enemies.count() > 0
    }
    #[system(group = Initialization, run_if = |time: Time| time.tick() == 3)]
    fn chime() {}
    #[system]
    fn fight(mut commands: Commands) {
        commands.despawn_matching::<With<Enemy>>();
    }
    let (mut world, mut schedule) = game();
    schedule.add((
        chime.on_start(idle),
        spawn_enemy.in_group::<Initialization>(),
        fight.run_if(has_enemies).on_stop(note_call),
    ));
    run(&mut schedule, &mut world, 5);
    assert_eq!(calls(&world), 0);
}

#[test]
fn restore_does_not_start_a_system_again_when_another_with_the_same_hook_was_removed() {
    let (mut world, mut schedule) = game();
    schedule.add((idle.named("paused").run_if(is_open).on_start(note_call), idle.named("running").on_start(note_call)));
    run(&mut schedule, &mut world, 2);
    let before = world.snapshot(&mut schedule).unwrap();
    schedule.remove(idle.named("paused")).unwrap();
    world.restore(&mut schedule, &before).unwrap();
    run(&mut schedule, &mut world, 1);
    assert_eq!(calls(&world), 1);
}
