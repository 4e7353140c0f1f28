use ecs_core::ErrorKind;
use ecs_tests::assert_error;

use super::*;

#[system]
fn bump(mut number: Single<&mut Number>) {
    number.0 += 1;
}

#[test]
fn a_system_is_skipped_without_a_match_and_fails_with_several() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    run(schedule.add(bump), &mut world, 1);
    let first = world.spawn(Number(0));
    run(&mut schedule, &mut world, 1);
    let same_table = world.spawn(Number(0));
    assert_error(schedule.run(&mut world), ErrorKind::NotSingle, &["bump", "Number", "2 entities", "filter"]);
    world.insert(same_table, Marked).unwrap();
    assert_error(schedule.run(&mut world), ErrorKind::NotSingle, &["2 entities"]);
    assert_eq!(world.get::<Number>(first), Some(&Number(1)));
}

#[test]
fn an_optional_single_lets_the_system_run() {
    #[system]
    fn look(number: Option<Single<&Number>>, mut log: ResMut<Log>) {
        log.0.push(number.map_or(0, |number| number.0.into()));
    }
    let mut world = logging(World::new());
    for _ in 0..2 {
        world.run_system(look).unwrap();
        world.spawn(Number(5));
    }
    assert_error(world.run_system(look), ErrorKind::NotSingle, &["look"]);
    assert_eq!(log(&world), [0, 5]);
}

#[test]
fn a_skipped_system_keeps_its_events_and_holds_nobody_up() {
    #[derive(Event)]
    struct Knock;
    #[system]
    fn answer(mut knocks: EventReader<Knock>, _host: Single<&Marked>, mut log: ResMut<Log>) {
        log.0.push(knocks.read().count() as u64);
    }
    #[system(after = answer)]
    fn later(mut log: ResMut<Log>) {
        log.0.push(9);
    }
    let (mut world, mut schedule) = (logging(World::new()), Schedule::new());
    world.send_event(Knock);
    run(schedule.add((answer, later)), &mut world, 1);
    world.spawn(Marked);
    run(&mut schedule, &mut world, 1);
    assert_eq!(log(&world), [9, 1, 9]);
}

#[test]
fn a_for_each_system_reads_a_single_or_is_skipped() {
    #[system(for_each, filter = Without<Marked>)]
    fn follow(number: &mut Number, leader: Single<&Number, With<Marked>>) {
        number.0 += leader.0;
    }
    #[system(for_each, filter = Without<Marked>)]
    fn double(number: &mut Number) {
        number.0 *= 2;
    }
    let numbers = same_at_any_split(|mut world| {
        let mut schedule = Schedule::new();
        world.spawn_batch([Number(1); 20_000]);
        run(schedule.add((follow, double)), &mut world, 2);
        world.spawn((Number(3), Marked));
        run(&mut schedule, &mut world, 1);
        world.query_filtered::<&Number, Without<Marked>>().iter().copied().collect::<Vec<_>>()
    });
    assert!(numbers == [Number(14); 20_000]);
}

#[test]
fn a_single_in_a_run_condition_is_false_without_its_entity() {
    #[system(run_if = |number: Single<&Number>| number.0 > 0)]
    fn note(mut log: ResMut<Log>) {
        log.0.push(1);
    }
    let mut world = logging(World::new());
    world.run_system(note).unwrap();
    world.spawn(Number(1));
    world.run_system(note).unwrap();
    assert_eq!(log(&world), [1]);
}

#[test]
fn a_single_conflicts_as_its_query_would() {
    type All<'w> = Query<'w, &'static Number>;
    #[system]
    fn clash(_one: Single<&mut Number>, _all: All) {}

    assert_eq!(World::new().run_system(clash).unwrap_err().kind(), ErrorKind::Conflict);
}

/// Runs `system` beside one that it can be fused with, until they have been measured.
fn skipped_for_a_while(world: &mut World, system: System) -> Schedule {
    #[system(for_each)]
    fn glance(_number: &Number) {}

    let mut schedule = Schedule::new();
    world.spawn_batch([Number(1); 20_000]);
    run(schedule.add((system, glance)), world, 3);
    schedule
}

#[test]
fn a_skipped_for_each_system_marks_nothing_as_changed() {
    #[system(for_each)]
    fn idle(_number: &mut Number, _leader: Single<&Marked>) {}

    let changed = same_at_any_split(|mut world| {
        let mut schedule = skipped_for_a_while(&mut world, idle());
        let before = world.mark_version();
        run(&mut schedule, &mut world, 1);
        world.query_filtered::<(), ChunkChanged<Number>>().changed_since(before).count()
    });
    assert_eq!(changed, 0);
}

#[test]
fn a_for_each_system_sees_the_changes_from_while_it_was_skipped() {
    #[derive(Component)]
    struct Order;
    #[system(for_each)]
    fn obey(number: &mut Number, orders: Query<(), ChunkChanged<Order>>, _leader: Single<&Marked>) {
        number.0 += orders.count() as u32;
    }
    let total = same_at_any_split(|mut world| {
        let mut schedule = skipped_for_a_while(&mut world, obey());
        world.spawn(Order);
        run(&mut schedule, &mut world, 1);
        world.spawn(Marked);
        run(&mut schedule, &mut world, 2);
        world.query::<&Number>().iter().map(|number| number.0).sum::<u32>()
    });
    assert_eq!(total, 40_000);
}
