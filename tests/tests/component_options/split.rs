//! Split components in loops, and the ways to reach them by value.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ecs_core::ErrorKind;
use ecs_core::hierarchy::Propagate;
use ecs_core::inspect::{LoopVersion, Report};
use ecs_core::relationship::Target;
use ecs_tests::{assert_error, forced_world};

use super::*;

#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(split)]
struct Pair(u32, u32);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(split)]
struct Step(u32);

#[derive(Component, Clone)]
struct Tag;

fn pairs(world: &World) -> Vec<Pair> {
    world.query::<Copied<Pair>>().iter().map(|pair| *pair).collect()
}

#[system(for_each)]
fn advance(pair: &mut Pair, step: &Step) {
    pair.0 += step.0;
}

#[system(for_each)]
fn mirror(pair: &mut Pair) {
    pair.1 = pair.0 * 2;
}

#[test]
fn each_version_of_a_loop_visits_each_row_once_whatever_the_length() {
    // The long tables are fused, and neither ends where a chunk does.
    for lengths in [[1, 0], [127, 1], [128, 129], [300, 7], [4200, 1001]] {
        for mut world in [World::with_threads(1), forced_world(3)] {
            world.spawn_batch((0..lengths[0]).map(|row| (Pair(0, 0), Step(row))));
            world.spawn_batch((lengths[0]..lengths[0] + lengths[1]).map(|row| (Pair(0, 0), Step(row), Tag)));
            let mut schedule = Schedule::new();
            schedule.add((advance, mirror));
            (0..24).for_each(|_| schedule.run(&mut world).unwrap());
            assert_eq!(pairs(&world), Vec::from_iter((0..lengths[0] + lengths[1]).map(|row| Pair(24 * row, 48 * row))));
        }
    }
}

#[test]
fn rows_that_are_switched_off_keep_their_words() {
    #[derive(Component)]
    #[component(enableable)]
    struct Awake;

    // Single rows go by masks, and long runs begin and end inside chunks.
    for (run, threads) in [(1, 1), (1, 3), (50, 1), (50, 3), (200, 3)] {
        let mut world = forced_world(threads);
        let is_on = |row: u32| row / run % 2 == 1;
        for (row, entity) in (0..).zip(world.spawn_batch((0..1000).map(|row| (Pair(row, 0), Awake)))) {
            world.set_enabled::<Awake>(entity, is_on(row)).unwrap();
        }
        #[system(for_each, filter = With<Awake>)]
        fn count(pair: &mut Pair) {
            pair.1 += 1;
        }
        let mut schedule = Schedule::new();
        schedule.add(count);
        (0..20).for_each(|_| schedule.run(&mut world).unwrap());
        assert_eq!(pairs(&world), Vec::from_iter((0..1000).map(|row| Pair(row, 20 * u32::from(is_on(row))))));
    }
}

#[test]
fn what_a_body_wrote_before_it_panicked_stays_in_each_version() {
    #[derive(Component, Clone, Copy)]
    struct Ordinary(u32);

    #[system(for_each)]
    fn stumble(pair: &mut Pair, ordinary: &mut Ordinary) {
        (pair.1, ordinary.0) = (pair.1 + 1, ordinary.0 + 1);
        assert_ne!(pair.0, 130, "stumbled");
    }

    #[system(for_each)]
    fn stumble_alone(ordinary: &mut Ordinary, tag: Option<&Tag>) {
        ordinary.0 += 1;
        assert!(tag.is_none(), "stumbled");
    }

    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    let entities = world.spawn_batch((0..200).map(|row| (Pair(row, 0), Ordinary(0))));
    let last = world.spawn((Ordinary(0), Tag));
    schedule.add(stumble);
    for _ in 0..24 {
        assert!(schedule.run(&mut world).unwrap_err().to_string().contains(&entities[130].to_string()));
    }
    let expected = |row: u32| if row <= 130 { 24 } else { 0 };
    assert_eq!(pairs(&world), Vec::from_iter((0..200).map(|row| Pair(row, expected(row)))));
    assert!(world.query::<&Ordinary>().iter().map(|one| one.0).take(200).eq((0..200).map(expected)));

    let mut schedule = Schedule::new();
    schedule.add(stumble_alone);
    (0..24).for_each(|_| assert!(schedule.run(&mut world).is_err()));
    assert_eq!(world.read::<Ordinary>(last).unwrap().0, 24);
}

#[test]
fn a_copy_goes_back_when_it_is_dropped_also_by_a_panic() {
    let mut world = World::new();
    let [first, second] = [1, 2].map(|number| world.spawn(Pair(number, 0)));
    let mut query = world.query_mut::<CopiedMut<Pair>>();
    query.get_mut(first).unwrap().1 = 5;
    let [mut left, mut right] = query.get_disjoint_mut([first, second]).unwrap();
    std::mem::swap(&mut left.0, &mut right.0);
    drop((left, right));
    let write_and_panic = AssertUnwindSafe(|| {
        query.for_each(|mut pair| {
            pair.1 += 1;
            panic!("stumbled");
        });
    });
    assert!(catch_unwind(write_and_panic).is_err());
    assert_eq!(pairs(&world), [Pair(2, 6), Pair(1, 0)]);
}

#[test]
fn parallel_loops_write_copies_of_their_own_rows() {
    let mut world = forced_world(3);
    world.spawn_batch((0..1000).map(|row| Pair(row, 0)));
    world.query_mut::<CopiedMut<Pair>>().par_for_each(|mut pair| pair.1 = pair.0 + 1);
    assert_eq!(pairs(&world), Vec::from_iter((0..1000).map(|row| Pair(row, row + 1))));
}

#[test]
fn reads_and_writes_by_value_work_for_each_kind_of_storage() {
    #[derive(Component, Clone, Copy, Debug, PartialEq)]
    #[component(sparse)]
    struct Rare(u32);

    let mut world = World::new();
    let [_, entity] = [1, 2].map(|number| world.spawn((Pair(number, 0), Rare(number))));
    world.write(entity, Pair(7, 8)).unwrap();
    world.write(entity, Rare(9)).unwrap();
    world.query_mut::<CopiedMut<Rare>>().get_mut(entity).unwrap().0 += 1;
    assert_eq!(
        (world.read(entity), world.read(entity), world.read::<Step>(entity)),
        (Some(Pair(7, 8)), Some(Rare(10)), None)
    );
    assert!(world.query::<Has<Pair>>().iter_slices().all(|has| has.get()));

    assert_error(world.write(entity, Step(1)), ErrorKind::MissingComponent, &["Step", "`World::has`"]);
    world.despawn(entity).unwrap();
    assert_error(world.write(entity, Pair(0, 0)), ErrorKind::DeadEntity, &["Pair"]);
}

#[test]
fn a_job_reads_and_writes_through_a_look_up() {
    #[system]
    fn swap(state: &mut SystemState, #[arg] entity: Entity) -> ecs_core::Result {
        let lookup = state.write_lookup::<Pair>();
        state.schedule(lookup, state.dependency(), move |mut pairs| {
            let Pair(left, right) = pairs.read(entity).unwrap();
            assert!(pairs.write(entity, Pair(right, left)) && !pairs.write(Entity::DANGLING, Pair(0, 0)));
        })?;
        Ok(())
    }
    let mut world = World::new();
    let entity = world.spawn_batch((0..200).map(|row| Pair(row, 1)))[150];
    world.run_system(swap(entity)).unwrap();
    assert_eq!(world.read(entity), Some(Pair(1, 150)));
}

#[test]
fn targets_and_walks_read_copies() {
    #[derive(Component)]
    struct Total(u32);

    #[system]
    fn add_up(mut walk: Propagate<Copied<Step>, Total>) {
        walk.run(|parent, step| Total(parent.map_or(0, |parent| parent.0) + step.0));
    }

    #[system(for_each)]
    fn inherit(pair: &mut Pair, parent: Target<Parent, Copied<Step>>) {
        pair.0 = parent.get().unwrap().0;
    }

    let mut world = World::new();
    let root = world.spawn((Step(3), Total(0)));
    let child = world.spawn((Step(4), Total(0), Pair(0, 0), Parent(root)));
    Schedule::new().add((add_up, inherit)).run(&mut world).unwrap();
    assert_eq!((world.get::<Total>(child).unwrap().0, world.read(child)), (7, Some(Pair(3, 0))));
}

#[test]
fn a_component_that_is_left_out_keeps_its_values_across_a_restore() {
    let mut world = World::new();
    world.leave_out_component(Pair::default);
    let entities = world.spawn_batch((0..200).map(|row| Pair(row, 1)));
    let snapshot = world.snapshot(()).unwrap();
    world.despawn(entities[0]).unwrap();
    world.write(entities[150], Pair(9, 9)).unwrap();
    world.restore((), &snapshot).unwrap();
    let expected = (0..200).map(|row| match row {
        0 => Pair(0, 0),
        150 => Pair(9, 9),
        _ => Pair(row, 1),
    });
    assert_eq!(pairs(&world), Vec::from_iter(expected));
}

#[test]
fn a_sparse_tag_does_not_keep_the_rows_of_a_split_chunk_apart() {
    #[derive(Component)]
    #[component(sparse)]
    struct Chosen;

    #[system(for_each, filter = With<Chosen>)]
    fn copy(_: &mut Pair, _: Query<Copied<Pair>, Without<Chosen>>) {}

    assert_error(World::new().run_system(copy), ErrorKind::Conflict, &["Pair", "not sparse", "is split"]);
}

#[test]
fn generic_empty_and_large_components_can_be_split() {
    #[derive(Component, Clone, Copy, Debug, PartialEq)]
    #[component(split)]
    struct Any<T>(T);

    #[system(for_each)]
    fn fill(large: &mut Any<[u16; 200]>, _: &mut Any<()>, step: &Step) {
        large.0[199] = step.0 as u16;
    }

    let mut world = World::new();
    let entities = world.spawn_batch((0..130).map(|row| (Any([1_u16; 200]), Any(()), Step(row))));
    world.run_system(fill).unwrap();
    world.despawn(entities[0]).unwrap();
    let large = world.remove::<Any<[u16; 200]>>(entities[129]).unwrap().0;
    assert_eq!((large[0], large[199], world.read(entities[129])), (1, 129, Some(Any(()))));
}

#[test]
fn the_report_says_which_version_of_each_loop_ran() {
    let (mut world, mut schedule) = (World::with_threads(1), Schedule::new());
    world.spawn_batch((0..500).map(|row| (Pair(0, 0), Step(row))));
    schedule.add(advance);
    world.start_trace(30);
    (0..30).for_each(|_| schedule.run(&mut world).unwrap());
    let report = Report::new(&mut schedule, &mut world).unwrap();
    let [summary] = report.loops() else { panic!("there is one loop") };
    assert!(summary.system().ends_with("advance") && summary.rows() == 500);
    assert!([LoopVersion::Baseline, LoopVersion::Split, LoopVersion::WideSplit].contains(&summary.version()));
    assert!(report.to_string().contains(&format!("advance`: {}, 500 rows", summary.version())));
    assert!(report.to_html().contains(&format!(r#""version":"{}""#, summary.version())));
}
