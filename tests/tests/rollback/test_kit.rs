use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use ecs_core::prelude::*;
use ecs_core::testing::{Harness, assert_deterministic, find_divergence};
use ecs_core::{CommandKind, ErrorKind};

use crate::assert_error;
use crate::game::{Blue, Game, Hit, Position, Red, Shield};

const SECOND: Duration = Duration::from_secs(1);

#[system(for_each)]
fn advance(entity: Entity, position: &mut Position, time: Time, mut hits: EventWriter<Hit>) {
    position.0 += time.delta_secs();
    hits.send(Hit(entity));
}

#[test]
fn harness_shows_each_kind_of_command_once_and_in_order() {
    #[system]
    fn record(red: Single<Entity, With<Red>>, mut now: Commands, mut later: Commands<BeginSimulation>) {
        now.insert(*red, (Blue, Shield(1)));
        now.set_enabled::<Shield>(*red, false);
        now.edit(*red, |shield: &mut Shield| shield.0 += 1);
        now.remove::<Blue>(*red);
        now.instantiate(*red);
        now.queue(|_| {});
        later.spawn(Blue);
        later.despawn(*red);
    }

    let mut test = Harness::new(record);
    let red = test.world_mut().spawn(Red);
    test.run(1, SECOND).unwrap();
    let commands = test.take_commands();
    let seen: Vec<_> =
        commands.iter().map(|command| (command.kind(), command.entity(), command.has::<Blue>())).collect();
    let expected = [
        (CommandKind::Insert, Some(red), true),
        (CommandKind::Disable, Some(red), false),
        (CommandKind::Edit, Some(red), false),
        (CommandKind::Remove, Some(red), true),
        (CommandKind::Instantiate, Some(red), false),
        (CommandKind::Other, None, false),
        (CommandKind::Spawn, None, true),
        (CommandKind::Despawn, Some(red), false),
    ];
    assert_eq!(seen, expected);
    assert!(commands[0].system().ends_with("record") && test.take_commands().is_empty());
}

#[test]
fn harness_shows_the_events_since_the_last_look() {
    let mut test = Harness::new(advance);
    let entity = test.world_mut().spawn(Position(0.0, 0.0));
    for frames in [5000, 2, 5000] {
        test.run(frames, SECOND).unwrap();
        assert_eq!(test.take_events::<Hit>(), vec![Hit(entity); frames as usize]);
    }
}

#[test]
#[should_panic(expected = "were dropped unread")]
fn harness_does_not_hide_lost_events() {
    #[derive(Event, Clone)]
    struct Spark;
    #[system]
    fn flood(mut sparks: EventWriter<Spark>) {
        sparks.send_batch(vec![Spark; 50_000]);
    }
    let mut test = Harness::new(flood);
    test.run(60, SECOND).unwrap();
    test.take_events::<Spark>();
}

#[test]
fn harness_runs_one_group_with_the_groups_within_it() {
    #[derive(SystemGroup)]
    struct Outer;

    #[derive(SystemGroup)]
    #[system_group(group = Outer)]
    struct Inner;

    let schedule = || {
        let mut schedule = Schedule::new();
        schedule.add((advance, advance.named("outer").in_group::<Outer>(), advance.named("inner").in_group::<Inner>()));
        schedule
    };
    let mut test = Harness::for_group::<Outer>(schedule()).unwrap();
    let entity = test.world_mut().spawn(Position(0.0, 0.0));
    test.run(5, 2 * SECOND).unwrap();
    assert_eq!(test.world().get(entity), Some(&Position(20.0, 0.0)));
    assert_error(Harness::for_group::<Presentation>(schedule()), ErrorKind::MissingSystem, &["Presentation"]);
}

#[test]
fn game_that_uses_everything_is_deterministic() {
    let setup = |world: &mut World, schedule: &mut Schedule| {
        let game = Game::new(7, 1);
        *schedule = game.schedule;
        world.set_seed(7);
        world.insert_resource(crate::game::Input(0));
        world.insert_resource(crate::game::Witness(0));
    };
    assert_deterministic(setup, 20);
}

/// From frame 3 on it numbers the entities in the order in which their rows happen to run.
#[system(for_each)]
fn draw_tickets(#[arg] counter: Arc<AtomicU32>, shield: &mut Shield, time: Time) {
    if time.tick() >= 3 {
        shield.0 = counter.fetch_add(1, Relaxed) as u8;
    }
}

#[system(for_each)]
fn spread(position: &mut Position, shield: &Shield) {
    position.1 = shield.0.into();
}

fn racy(world: &mut World, schedule: &mut Schedule) {
    world.spawn_batch((0..200).map(|_| (Position(0.0, 0.0), Shield(0))));
    schedule.add((advance, draw_tickets(Arc::default()), spread));
}

#[test]
fn divergence_names_the_cause_and_not_what_follows_from_it() {
    let found = find_divergence(racy, 10, 1).unwrap().unwrap();
    assert_eq!((found.frame(), found.system()), (3, Some("rollback::test_kit::draw_tickets")));
    assert_eq!(found.difference().component(), Some(ComponentInfo::of::<Shield>()));
    assert!(found.difference().entity().is_some());
}

#[test]
#[should_panic(
    expected = "frame 3, at the system `rollback::test_kit::draw_tickets`: `rollback::game::Shield` of entity"
)]
fn racy_game_fails_the_assertion() {
    assert_deterministic(racy, 10);
}

#[test]
fn setup_that_differs_is_frame_zero() {
    let calls = AtomicU32::new(0);
    let setup = |world: &mut World, _: &mut Schedule| _ = world.spawn(Shield(calls.fetch_add(1, Relaxed) as u8));
    let found = find_divergence(setup, 10, 0).unwrap().unwrap();
    assert_eq!((found.frame(), found.system()), (0, None));
}

#[test]
fn run_steps_takes_one_step_a_frame_at_any_scale() {
    #[derive(Resource)]
    struct Steps(u32);

    #[system(group = FixedStep)]
    fn step(mut steps: ResMut<Steps>) {
        steps.0 += 1;
    }

    let taken = [0.5_f32, 2.0].map(|scale| {
        let mut test = ecs_core::testing::Harness::new(step);
        test.world_mut().insert_resource(Steps(0));
        test.world_mut().time_mut().set_scale(scale);
        test.run_steps(10).unwrap();
        test.world().resource::<Steps>().unwrap().0
    });
    assert_eq!(taken, [10, 10]);
}

#[test]
fn harness_drops_no_step_in_the_frame_that_ends_a_pause() {
    #[system]
    fn pause(#[arg] is_paused: bool, world: &mut World) {
        world.time_mut().set_paused(is_paused);
    }
    #[system(group = FixedStep)]
    fn step(mut commands: Commands) {
        commands.spawn(());
    }

    let mut test = ecs_core::testing::Harness::new(step);
    test.app_mut().schedule.add_state(true).on_enter(true, pause(true)).on_exit(true, pause(false));
    test.run_steps(2).unwrap();
    test.world_mut().clear();
    test.world_mut().resource_mut::<ecs_core::state::State<bool>>().unwrap().set(false);
    test.run(1, std::time::Duration::from_secs(1)).unwrap();
    assert_eq!(test.world().len(), 60);
}
