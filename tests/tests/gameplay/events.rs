use std::sync::Arc;
use std::time::Duration;

use ecs_core::ErrorKind;
use ecs_tests::Rendezvous;

use super::*;

#[derive(Event, Clone, Debug, PartialEq)]
struct Ping(u64);

#[system]
fn count_up(mut pings: EventWriter<Ping>, mut next: Local<u64>) {
    pings.send(Ping(*next));
    *next += 1;
}

#[system]
fn listen(mut pings: EventReader<Ping>, mut log: ResMut<Log>) {
    log.0.extend(pings.read().map(|ping| ping.0));
}

fn all_pings(world: &World) -> Vec<u64> {
    world.events(&mut EventCursor::<Ping>::new()).read().map(|ping| ping.0).collect()
}

#[test]
fn a_later_reader_gets_an_event_in_the_same_frame_and_an_earlier_one_in_the_next() {
    let mut world = logging(World::new());
    run(Schedule::new().add((count_up, listen)), &mut world, 3);
    assert_eq!(log(&world), [0, 1, 2]);

    let mut world = logging(World::new());
    run(Schedule::new().add((listen, count_up)), &mut world, 3);
    assert_eq!(log(&world), [0, 1]);
}

#[test]
fn every_reader_gets_every_event() {
    #[system]
    fn listen_twice(mut first: EventReader<Ping>, mut second: EventReader<Ping>, mut log: ResMut<Log>) {
        log.0.extend(first.read().chain(second.read()).map(|ping| ping.0 + 10));
    }
    let mut world = logging(World::new());
    run(Schedule::new().add((count_up, listen, listen_twice)), &mut world, 2);
    assert_eq!(log(&world), [0, 10, 10, 1, 11, 11]);
}

#[test]
fn a_reader_that_runs_three_times_a_frame_gets_each_event_once() {
    let mut world = logging(World::new());
    world.time_mut().set_delta(Duration::from_millis(30));
    world.time_mut().set_fixed_delta(Duration::from_millis(10));
    run(Schedule::new().add((count_up.in_group::<Initialization>(), listen.in_group::<FixedStep>())), &mut world, 5);
    assert_eq!(log(&world), [0, 1, 2, 3, 4]);
}

#[test]
fn a_reader_that_runs_every_tenth_frame_gets_each_event_once_under_any_load() {
    #[system]
    fn flood(mut pings: EventWriter<Ping>, mut next: Local<u64>) {
        pings.send_batch((*next..*next + 3000).map(Ping));
        *next += 3000;
    }
    let every_tenth = |mut frames: Local<u32>| {
        *frames += 1;
        frames.is_multiple_of(10)
    };
    let mut world = logging(World::new());
    run(Schedule::new().add((flood, listen.run_if(every_tenth))), &mut world, 100);
    assert!(log(&world).iter().copied().eq(0..300_000));
}

#[test]
fn rare_events_wait_for_many_frames() {
    let mut world = World::new();
    run(Schedule::new().add(count_up), &mut world, 1000);
    assert!(all_pings(&world).into_iter().eq(0..1000));
}

#[test]
fn a_reader_that_falls_behind_is_told_once_how_many_it_lost() {
    let (mut world, mut cursor) = (World::new(), EventCursor::<Ping>::new());
    world.keep_events::<Ping>(2, 5);
    run(Schedule::new().add(count_up), &mut world, 100);

    let lost = world.events(&mut cursor).lost();
    assert!((90..=95).contains(&lost), "{lost}");
    let mut reader = world.events(&mut cursor);
    assert!(reader.read().map(|ping| ping.0).eq(lost..100));
    assert_eq!(reader.lost(), lost);
    assert_eq!(world.events(&mut cursor).lost(), 0);
}

#[test]
fn events_that_nobody_reads_are_dropped() {
    #[derive(Event)]
    struct Counted(Arc<()>);

    let (mut world, mut schedule, alive) = (World::new(), Schedule::new(), Arc::new(()));
    for _ in 0..500 {
        world.send_event_batch((0..100).map(|_| Counted(alive.clone())));
        schedule.run(&mut world).unwrap();
        assert!(Arc::strong_count(&alive) <= 2 * 17 * 100 + 1);
    }
    drop(world);
    assert_eq!(Arc::strong_count(&alive), 1);
}

#[test]
fn events_that_an_iterator_did_not_reach_stay_unread() {
    let (mut world, mut cursor) = (World::new(), EventCursor::<Ping>::new());
    world.send_event_batch((0..3).map(Ping));
    assert_eq!(world.events(&mut cursor).read().next(), Some(&Ping(0)));
    assert_eq!(world.events(&mut cursor).len(), 2);
    assert_eq!(world.events(&mut cursor).read_all(), [Ping(1), Ping(2)]);
}

#[test]
fn rows_send_in_row_order_and_systems_in_update_order() {
    #[system(for_each)]
    fn rows(number: &Number, mut pings: EventWriter<Ping>) {
        pings.send_batch((0..number.0 % 3).map(|_| Ping(number.0.into())));
    }
    let seen = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 1000);
        run(Schedule::new().add((rows, count_up, listen)), &mut world, 2);
        log(&world).to_vec()
    });
    let rows = (0..1000).flat_map(|number| (0..number % 3).map(move |_| number));
    assert!(seen.into_iter().eq(rows.clone().chain([0]).chain(rows).chain([1])));
}

#[test]
fn neighbouring_for_each_writers_do_not_interleave() {
    #[system(for_each)]
    fn low(number: &mut Number, mut pings: EventWriter<Ping>) {
        pings.send(Ping(number.0.into()));
        number.0 += 50_000;
    }
    #[system(for_each)]
    fn high(number: &mut Number, mut pings: EventWriter<Ping>) {
        pings.send(Ping(number.0.into()));
        number.0 += 50_000;
    }
    let seen = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 50_000);
        run(Schedule::new().add((low, high, listen)), &mut world, 3);
        log(&world).to_vec()
    });
    assert!(seen.into_iter().eq(0..300_000));
}

#[test]
fn what_a_slow_reader_loses_does_not_depend_on_the_split() {
    #[system(for_each)]
    fn rows(number: &Number, mut pings: EventWriter<Ping>) {
        pings.send(Ping(number.0.into()));
    }
    let lost = same_at_any_split(|mut world| {
        spawn_numbers(&mut world, 100);
        world.keep_events::<Ping>(0, 150);
        run(Schedule::new().add(rows), &mut world, 10);
        world.events(&mut EventCursor::<Ping>::new()).lost()
    });
    assert!((700..=850).contains(&lost), "{lost}");
}

#[test]
fn rows_send_from_several_threads_at_once() {
    #[system(for_each)]
    fn rows(number: &Number, meeting: Res<Rendezvous>, mut pings: EventWriter<Ping>) {
        meeting.meet();
        pings.send(Ping(number.0.into()));
    }
    let mut world = World::with_threads(3);
    world.insert_resource(Rendezvous::new(3));
    spawn_numbers(&mut world, 300);
    world.run_system(rows).unwrap();
    assert!(all_pings(&world).into_iter().eq(0..300));
}

#[test]
fn the_events_of_a_failed_system_are_dropped() {
    #[system]
    fn whole(mut pings: EventWriter<Ping>, mut runs: Local<u64>) -> Result<(), &'static str> {
        *runs += 1;
        pings.send(Ping(*runs));
        if *runs == 1 { Err("jammed") } else { Ok(()) }
    }
    #[system(for_each)]
    fn rows(number: &Number, mut pings: EventWriter<Ping>) {
        pings.send(Ping(7));
        assert_ne!(number.0, 50);
    }
    let seen = same_at_any_split(|mut world| {
        let entities = spawn_numbers(&mut world, 100);
        let (mut first, mut second) = (Schedule::new(), Schedule::new());
        assert!(first.add(whole).run(&mut world).is_err());
        assert!(second.add(rows).run(&mut world).is_err());
        entities[1..].iter().for_each(|&entity| world.despawn(entity).unwrap());
        first.run(&mut world).and(second.run(&mut world)).unwrap();
        all_pings(&world)
    });
    assert_eq!(seen, [2, 7]);
}

#[test]
fn a_system_reads_its_own_events_in_its_next_run() {
    #[system]
    fn echo(mut heard: EventReader<Ping>, mut pings: EventWriter<Ping>) {
        pings.send_batch(heard.read().map(|ping| Ping(ping.0 + 1)));
    }
    let mut world = World::new();
    world.send_event(Ping(0));
    run(Schedule::new().add(echo), &mut world, 3);
    assert_eq!(all_pings(&world), [0, 1, 2, 3]);
}

#[test]
fn readers_wait_for_writers_and_not_for_each_other() {
    #[system]
    fn peek(_pings: EventReader<Ping>) {}

    let graph = Schedule::new().add((count_up, listen, peek)).graph(&mut World::new()).unwrap();
    assert!(graph.waits_for(listen, count_up) && graph.waits_for(peek, count_up) && !graph.waits_for(peek, listen));
    assert!(graph.explain(peek, count_up).unwrap().to_string().contains("Ping"));
}

#[test]
fn the_world_reads_and_sends_in_order_with_a_dispatched_frame() {
    let seen = same_at_any_split(|mut world| {
        let mut schedule = Schedule::new();
        schedule.add(count_up);
        for _ in 0..3 {
            world.send_event(Ping(9));
            schedule.dispatch(&mut world).unwrap();
        }
        all_pings(&world)
    });
    assert_eq!(seen, [9, 0, 9, 1, 9, 2]);
}

#[test]
fn a_run_condition_has_a_cursor_of_its_own() {
    #[system(run_if = |mut pings: EventReader<Ping>| !pings.read_all().is_empty())]
    fn react(mut pings: EventReader<Ping>, mut log: ResMut<Log>) {
        log.0.push(pings.read().count() as u64);
    }
    let (mut world, mut schedule) = (logging(World::new()), Schedule::new());
    run(schedule.add(react), &mut world, 2);
    world.send_event_batch([Ping(0), Ping(0)]);
    run(&mut schedule, &mut world, 2);
    assert_eq!(log(&world), [2]);
}

#[test]
fn readers_start_afresh_in_another_world() {
    let (mut schedule, mut cursor) = (Schedule::new(), EventCursor::<Ping>::new());
    schedule.add(listen);
    for number in [4, 5] {
        let mut world = logging(World::new());
        world.send_event(Ping(number));
        schedule.run(&mut world).unwrap();
        assert_eq!(log(&world), [number]);
        assert_eq!(world.events(&mut cursor).read_all(), [Ping(number)]);
    }
}

#[test]
fn a_writer_finds_a_queue_in_a_world_that_was_replaced_mid_frame() {
    #[system]
    fn restart(world: &mut World) {
        *world = World::new();
    }
    let mut world = World::new();
    run(Schedule::new().add((restart, count_up)), &mut world, 2);
    assert_eq!(all_pings(&world), [1]);
}

#[test]
fn a_writer_cannot_stand_beside_the_whole_world() {
    type Whole<'w> = &'w mut World;
    #[system]
    fn greedy(_world: Whole, _pings: EventWriter<Ping>) {}

    assert_eq!(World::new().run_system(greedy).unwrap_err().kind(), ErrorKind::Conflict);
}

#[test]
fn a_panic_in_the_drop_of_an_old_event_is_an_error_and_loses_no_new_one() {
    #[derive(Event)]
    struct Fragile(u32);
    impl Drop for Fragile {
        fn drop(&mut self) {
            assert_ne!(self.0, 0);
        }
    }
    #[system]
    fn send(mut events: EventWriter<Fragile>, mut next: Local<u32>) {
        events.send(Fragile(*next));
        *next += 1;
    }
    let (mut world, mut schedule, mut cursor) = (World::new(), Schedule::new(), EventCursor::<Fragile>::new());
    world.keep_events::<Fragile>(0, 0);
    run(schedule.add(send), &mut world, 1);
    assert_eq!(schedule.run(&mut world).unwrap_err().kind(), ErrorKind::Panic);
    let mut reader = world.events(&mut cursor);
    assert_eq!((reader.lost(), reader.read_all()[0].0), (1, 1));
}
