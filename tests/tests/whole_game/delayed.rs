use std::sync::Arc;

use ecs_core::ErrorKind;
use ecs_core::prelude::*;
use ecs_core::save::{Format, SaveTypes};
use ecs_tests::{Log, assert_error, each_world, play};
use serde::{Deserialize, Serialize};

use crate::{Number, ms, numbers, run};

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(enableable)]
struct Follows(Entity);

fn of_10_ms(mut world: World) -> (World, Schedule) {
    world.time_mut().set_delta(ms(10));
    (world, Schedule::new())
}

#[test]
fn they_play_by_their_time_and_then_in_the_order_of_the_rows() {
    #[system(for_each, group = Startup)]
    fn echo(entity: Entity, number: &Number, mut commands: Commands) {
        commands.despawn(entity);
        commands.after(ms(u64::from(20 - number.0 % 3 * 5))).spawn(*number);
    }
    for (mut world, mut schedule) in each_world().map(of_10_ms) {
        world.spawn_batch((0..300).map(Number));
        run(schedule.add(echo), &mut world, 1);
        assert!(world.is_empty());
        run(&mut schedule, &mut world, 1);
        assert!(numbers(&world).into_iter().eq((2..300).step_by(3)));
        run(&mut schedule, &mut world, 1);
        assert!(numbers(&world).into_iter().eq([2, 1, 0].into_iter().flat_map(|first| (first..300).step_by(3))));
    }
}

#[test]
fn each_kind_plays_and_placeholders_become_ids() {
    let (mut world, mut schedule) = of_10_ms(World::new());
    let prefab = world.spawn((Number(7), Prefab));
    play(&mut world, move |commands| {
        let (leader, follower) = (commands.spawn(Number(1)), commands.spawn(Number(2)));
        commands.after(ms(10)).insert(follower, Follows(leader.placeholder()));
        let mut later = commands.after(ms(20));
        later.set_enabled::<Follows>(follower, false);
        later.remove::<Number>(follower);
        later.instantiate_with(prefab, Follows(follower.placeholder()));
        later.despawn(leader);
    })
    .unwrap();
    run(&mut schedule, &mut world, 1);
    let (follower, &Follows(leader)) = world.query::<(Entity, &Follows)>().single().unwrap();
    assert_eq!(world.get(leader), Some(&Number(1)));
    run(&mut schedule, &mut world, 1);
    assert_eq!((numbers(&world), world.query::<&Follows>().single().unwrap()), (vec![7], &Follows(follower)));
}

#[test]
fn they_wait_while_the_time_is_paused() {
    let (mut world, mut schedule) = of_10_ms(World::new());
    play(&mut world, |commands| commands.after(ms(20)).spawn(Number(1))).unwrap();
    world.time_mut().set_paused(true);
    run(&mut schedule, &mut world, 50);
    assert!(world.is_empty());
    world.time_mut().set_paused(false);
    world.time_mut().set_scale(2.0);
    run(&mut schedule, &mut world, 1);
    assert_eq!(world.len(), 1);
}

#[test]
fn those_of_a_fixed_system_play_in_the_same_step_at_any_frame_rate() {
    #[system(group = FixedStep)]
    fn watch(time: Time, all: Query<&Number>, log: Res<Log>, mut commands: Commands) {
        if time.tick() == 2 {
            commands.after(ms(25)).spawn(Number(0));
        }
        log.push(all.count());
    }
    for frame in [2, 10, 60] {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        let log = Log::of(&mut world);
        world.time_mut().set_fixed_delta(ms(10));
        world.time_mut().set_delta(ms(frame));
        run(schedule.add(watch), &mut world, 60 / frame as usize);
        assert_eq!(log.take(), "0 0 0 0 1 1");
    }
}

#[test]
fn what_has_died_meanwhile_is_no_error() {
    let (mut world, mut schedule) = of_10_ms(World::new());
    let [target, prefab] = [world.spawn(()), world.spawn(Prefab)];
    play(&mut world, move |commands| {
        commands.after(ms(500)).insert(target, Number(1));
        commands.after(ms(500)).instantiate_with(prefab, ());
        commands.after(ms(500)).spawn((Number(2), Parent(target)));
    })
    .unwrap();
    world.despawn_batch([target, prefab]).unwrap();
    run(&mut schedule, &mut world, 50);
    assert!(world.is_empty());
    assert!(matches!(Vec::from_iter(world.skipped_commands())[..], [(system, 2)] if system.ends_with("recorder")));
}

#[test]
fn a_placeholder_that_is_not_an_id_when_the_delay_starts_is_an_error() {
    #[system]
    fn hasty(mut now: Commands, mut next_frame: Commands<BeginSimulation>) {
        now.after(ms(100)).spawn(Follows(next_frame.spawn(()).placeholder()));
    }
    assert_error(World::new().run_system(hasty), ErrorKind::DeadEntity, &["hasty", "delay", "placeholder"]);
}

#[test]
fn their_values_are_dropped_once_when_they_are_cancelled_or_the_world_goes() {
    #[derive(Component)]
    struct Holds(#[allow(dead_code)] Arc<()>);
    let (shared, (mut world, mut schedule)) = (Arc::new(()), of_10_ms(World::new()));
    let delay = |world: &mut World| {
        world
            .with_commands(|_, mut commands: Commands| commands.after(ms(10)).spawn((Number(1), Holds(shared.clone()))))
            .unwrap();
    };
    delay(&mut world);
    world.cancel_delayed_commands();
    run(&mut schedule, &mut world, 2);
    assert!(world.is_empty() && Arc::strong_count(&shared) == 1);
    delay(&mut world);
    assert_error(world.snapshot(()), ErrorKind::NotCopyable, &["Holds"]);
    assert_eq!(Arc::strong_count(&shared), 2);
    drop(world);
    assert_eq!(Arc::strong_count(&shared), 1);
}

#[test]
fn a_checksum_tells_two_delays_apart_and_a_damaged_save_is_refused() {
    let worlds = [10, 11].map(|delay| {
        let mut world = World::new();
        play(&mut world, move |commands| commands.after(ms(delay)).spawn(Number(1))).unwrap();
        world
    });
    assert!(worlds[0].diff(&worlds[1]).unwrap().unwrap().to_string().contains("commands that wait"));
    let ([mut world, _], types) = (worlds, SaveTypes::new().component::<Number>("number"));
    let json = String::from_utf8(world.save((), &types, Format::Json).unwrap()).unwrap();
    assert_error(
        world.load((), &types, json.replace("10000000", "null").as_bytes()),
        ErrorKind::InvalidSave,
        &["`due_ns`"],
    );
}

#[test]
fn a_cancellation_takes_the_delays_that_were_recorded_before_it() {
    #[system(group = Startup)]
    fn end_level(mut commands: Commands) {
        commands.after(ms(20)).spawn(Number(1));
        commands.queue(World::cancel_delayed_commands);
        commands.after(ms(20)).spawn(Number(2));
    }

    let (mut world, mut schedule) = of_10_ms(World::new());
    schedule.add(end_level);
    (0..5).try_for_each(|_| schedule.run(&mut world)).unwrap();
    assert_eq!(numbers(&world), [2]);
}

#[test]
fn delay_of_a_fixed_system_ends_in_the_same_step_at_any_frame_rate() {
    #[system(group = FixedStep)]
    fn watch(time: Time, arrived: Query<&Number>, mut steps: Host<Vec<u64>>, mut commands: Commands) {
        if time.tick() == 1 {
            commands.after(ms(1000)).spawn(Number(0));
        }
        steps.extend(arrived.iter().map(|_| time.tick()));
    }

    // At two frames a second, steps are dropped.
    for rate in [60.0, 30.0, 120.0, 2.0] {
        let (mut world, mut schedule, mut steps) = (World::new(), Schedule::new(), Vec::<u64>::new());
        world.time_mut().set_delta(std::time::Duration::from_secs_f64(1.0 / rate));
        schedule.add(watch);
        let types = SaveTypes::new().component::<Number>("number");
        for frame in 0..150 {
            schedule.run_with(&mut world, &mut steps).unwrap();
            if frame == 2 {
                let save = world.save(&mut schedule, &types, Format::Binary).unwrap();
                world.load(&mut schedule, &types, &save).unwrap();
            }
        }
        assert_eq!(steps[0], 61, "at {rate} frames a second");
    }
}
