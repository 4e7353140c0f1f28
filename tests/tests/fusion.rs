//! Fusion of neighbouring `for_each` systems, and the choice of loop shape: neither changes a bit.

use std::sync::Mutex;

use ecs_core::prelude::*;
use ecs_core::{ErrorKind, Result};

/// Far more than one tile, and not a multiple of any block.
const ROWS: usize = 20_003;

#[derive(Component)]
struct Position([f32; 3]);
#[derive(Component)]
struct Velocity([f32; 3]);
#[derive(Component)]
struct Age(u32);
#[derive(Component)]
#[component(enableable)]
struct Asleep;

#[system(for_each, filter = Without<Asleep>)]
fn fall(velocity: &mut Velocity, mut rng: Rng) {
    velocity.0[1] -= rng.f32();
}

#[system(for_each)]
fn integrate(position: &mut Position, velocity: &Velocity, time: Time) {
    let ([x, y, z], [dx, dy, dz], dt) = (position.0, velocity.0, time.delta_secs());
    position.0 = [x + dx * dt, y + dy * dt, z + dz * dt];
}

#[system(for_each)]
fn bounce(position: &Position, velocity: &mut Velocity) {
    velocity.0[1] *= if position.0[1] < 0.0 { -0.7 } else { 0.99 };
}

#[system(for_each)]
fn grow(age: &mut Age) {
    age.0 += 1;
}

fn populated(threads: usize) -> World {
    let mut world = World::with_threads(threads);
    let body = |index: usize| (Position([index as f32, 1.5, 0.1]), Velocity([0.3, 0.0, index as f32]));
    world.spawn_batch((0..ROWS).map(|index| (body(index), Age(0))));
    for entity in world.spawn_batch((0..500).map(|index| (body(index), Asleep))).into_iter().step_by(3) {
        world.set_enabled::<Asleep>(entity, false).unwrap();
    }
    world.spawn_batch((0..77).map(|_| Age(5)));
    world
}

/// Runs frames until the bodies have been measured as light, which a busy machine can delay.
fn settled_graph(schedule: &mut Schedule, world: &mut World, is_settled: impl Fn(&Graph) -> bool) -> Graph {
    for _ in 0..200 {
        schedule.run(world).unwrap();
        let graph = schedule.graph(world).unwrap();
        if is_settled(&graph) {
            return graph;
        }
    }
    panic!("the schedule never settled");
}

#[test]
fn neither_fusion_nor_the_loop_shape_changes_a_bit() -> Result {
    let play = |threads, fusion, tuned_loop| -> Result<_> {
        let (mut world, mut schedule) = (populated(threads), Schedule::new());
        (world.options_mut().fusion, world.options_mut().tuned_loop) = (fusion, tuned_loop);
        world.options_mut().force_parallel = true;
        schedule.add((fall, integrate, bounce, grow));
        let (mut changed, mut was_fused) = (Vec::new(), false);
        for _ in 0..30 {
            let before = world.mark_version();
            was_fused |= schedule.graph(&mut world)?.fusion_obstacle(integrate, bounce).is_none();
            schedule.run(&mut world)?;
            changed.push(world.query_filtered::<Entity, ChunkChanged<Velocity>>().changed_since(before).count());
        }
        assert_eq!(was_fused, fusion);
        let bits = |(position, velocity, age): (&Position, &Velocity, Option<&Age>)| {
            (position.0.map(f32::to_bits), velocity.0.map(f32::to_bits), age.map(|age| age.0))
        };
        Ok((
            world.query::<(&Position, &Velocity, Option<&Age>)>().iter().map(bits).collect::<Vec<_>>(),
            changed,
            world.mark_version(),
        ))
    };
    let plain = play(1, false, false)?;
    for (threads, fusion, tuned_loop) in
        [(1, true, false), (1, false, true), (1, true, true), (2, true, true), (8, true, true)]
    {
        assert!(
            play(threads, fusion, tuned_loop)? == plain,
            "{threads} threads, fusion {fusion}, tuned loop {tuned_loop}"
        );
    }
    Ok(())
}

#[test]
#[cfg_attr(debug_assertions, ignore = "only release builds have the streaming loop")]
fn streaming_a_huge_column_changes_no_bit() -> Result {
    #[derive(Component, Clone, PartialEq)]
    struct Wide([u32; 32]);
    #[system(for_each)]
    fn overwrite(wide: &mut Wide, age: &Age) {
        wide.0 = std::array::from_fn(|lane| age.0 ^ lane as u32);
    }
    #[system(for_each)]
    fn touch_up(wide: &mut Wide, age: &mut Age) {
        wide.0[age.0 as usize % 32] += 1;
        age.0 = age.0.wrapping_mul(3).wrapping_add(wide.0[5]);
    }

    let play = |threads, fusion, tuned_loop| -> Result<Vec<Wide>> {
        let (mut world, mut schedule) = (World::with_threads(threads), Schedule::new());
        (world.options_mut().fusion, world.options_mut().tuned_loop) = (fusion, tuned_loop);
        world.spawn_batch((0..400_003).map(|index| (Wide([0; 32]), Age(index))));
        schedule.add((overwrite, touch_up));
        // Each shape has had its turn by then.
        (0..17).try_for_each(|_| schedule.run(&mut world))?;
        Ok(world.query::<&Wide>().iter().cloned().collect())
    };
    let plain = play(1, false, false)?;
    for (threads, fusion) in [(1, false), (2, false), (2, true)] {
        assert!(play(threads, fusion, true)? == plain, "{threads} threads, fusion {fusion}");
    }
    Ok(())
}

#[test]
fn each_shape_visits_each_row_once_whatever_is_left_after_the_blocks() -> Result {
    for rows in 0..=17 {
        let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
        world.spawn_batch((0..rows).map(Age));
        schedule.add(grow);
        (0..12).try_for_each(|_| schedule.run(&mut world))?;
        assert!(world.query::<&Age>().iter().map(|age| age.0).eq(12..rows + 12), "{rows} rows");
    }
    Ok(())
}

#[test]
fn fused_systems_take_turns_tile_by_tile() {
    static VISITS: Mutex<Vec<(&str, u32)>> = Mutex::new(Vec::new());
    fn note(system: &'static str, age: &Age) {
        if age.0 != 0 {
            VISITS.lock().unwrap().push((system, age.0));
        }
    }
    #[system(for_each)]
    fn first(age: &Age) {
        note("first", age);
    }
    #[system(for_each)]
    fn second(age: &Age) {
        note("second", age);
    }
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.spawn_batch([1].into_iter().chain([0; ROWS]).chain([2]).map(Age));
    settled_graph(schedule.add((first, second)), &mut world, |graph| graph.fusion_obstacle(first, second).is_none());
    VISITS.lock().unwrap().clear();
    schedule.run(&mut world).unwrap();
    assert_eq!(*VISITS.lock().unwrap(), [("first", 1), ("second", 1), ("first", 2), ("second", 2)]);
}

#[test]
fn what_forbids_fusion_is_named() {
    #[system(for_each)]
    fn fallible(_: &Position) -> Result {
        Ok(())
    }
    #[system(for_each)]
    fn look_around(_: &Age, _: Query<&Position>) {}
    #[system(for_each)]
    fn record(_: &Position, _: Commands) {}
    #[system(for_each, filter = ChunkChanged<Position>)]
    fn watch(_: &Position) {}
    #[system(for_each, after = integrate)]
    fn ordered(_: &Position) {}
    let cases: [(fn() -> System, &str); 5] = [
        (fallible, "Result"),
        (look_around, "other entities"),
        (record, "commands"),
        (watch, "changes"),
        (ordered, "explicit order"),
    ];
    for (later, words) in cases {
        let graph = Schedule::new().add((integrate, later)).graph(&mut populated(1)).unwrap();
        assert!(graph.fusion_obstacle(integrate, later).unwrap().contains(words), "{words}");
    }
}

#[test]
fn fusion_adds_no_wait_for_a_third_system() {
    #[system]
    fn read_ages(_: Query<&Age>) {}
    let (mut world, mut schedule) = (populated(2), Schedule::new());
    schedule.add((integrate, bounce, grow, read_ages));
    let graph = settled_graph(&mut schedule, &mut world, |graph| {
        graph.fusion_obstacle(bounce, grow).is_none_or(|why| !why.contains("measured"))
    });
    assert!(graph.fusion_obstacle(bounce, grow).unwrap().contains("third system"));
    assert_eq!(graph.fusion_obstacle(integrate, bounce), None);
}

#[test]
fn panic_in_a_fused_job_names_its_system_and_spares_independent_members() {
    #[derive(Resource)]
    struct Armed(bool);
    #[system(for_each)]
    fn explode(_: &mut Position, armed: Res<Armed>) {
        if armed.0 {
            // Without the hook, whose backtraces take long.
            std::panic::resume_unwind(Box::new("boom"));
        }
    }
    for threads in [1, 3] {
        let (mut world, mut schedule) = (populated(threads), Schedule::new());
        world.insert_resource(Armed(false));
        schedule.add((bounce, explode, integrate, grow));
        settled_graph(&mut schedule, &mut world, |graph| {
            [
                graph.fusion_obstacle(bounce, explode),
                graph.fusion_obstacle(explode, integrate),
                graph.fusion_obstacle(integrate, grow),
            ] == [None; 3]
        });
        let state = |world: &World| {
            world.query::<(&Position, &Age)>().iter().last().map(|(position, age)| (position.0, age.0)).unwrap()
        };
        let (position, age) = state(&world);
        world.resource_mut::<Armed>().unwrap().0 = true;
        let error = schedule.run(&mut world).unwrap_err();
        assert_eq!((error.kind(), error.system()), (ErrorKind::Panic, Some(explode().name())));
        assert_eq!(state(&world), (position, age + 1));
        world.resource_mut::<Armed>().unwrap().0 = false;
        schedule.run(&mut world).unwrap();
    }
}
