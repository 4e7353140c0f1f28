//! Which events wait for which readers, and for how long.

use std::sync::Arc;

use ecs_core::{ErrorKind, Result};
use ecs_tests::{assert_error, each_world};

use super::*;

#[derive(Event, Clone)]
struct Coin;

#[derive(Event)]
struct Counted(#[allow(dead_code, reason = "it counts the events that are alive")] Arc<()>);

#[system]
fn mint(#[arg] count: usize, mut coins: EventWriter<Coin>) {
    coins.send_batch(vec![Coin; count]);
}

#[system]
fn bank(mut coins: EventReader<Coin>, mut log: ResMut<Log>) {
    log.0.push(coins.read_all().len() as u64);
}

#[system]
fn watch(mut events: EventReader<Counted>) {
    events.read_all();
}

fn each_second(time: Time) -> bool {
    time.tick().is_multiple_of(60)
}

/// Sends 1,000 events in each of 200 frames, and says how many the world still keeps.
fn kept_after_many(world: &mut World, schedule: &mut Schedule) -> usize {
    let alive = Arc::new(());
    for _ in 0..200 {
        world.send_event_batch((0..1000).map(|_| Counted(alive.clone())));
        schedule.run(world).unwrap();
    }
    Arc::strong_count(&alive) - 1
}

#[test]
fn a_reader_that_runs_once_a_second_gets_every_event() {
    let seen = same_at_any_split(|mut world| {
        run(Schedule::new().add((mint(100), bank.run_if(each_second))), &mut world, 600);
        log(&world).to_vec()
    });
    assert_eq!(seen, [6000; 10]);
}

#[test]
fn events_wait_for_a_reader_that_is_switched_off_or_in_a_paused_group() -> Result {
    #[derive(SystemGroup)]
    struct Vault;

    let (mut world, mut schedule) = (logging(World::new()), Schedule::new());
    schedule.add((mint(100), bank, bank.named("vault").in_group::<Vault>())).run_group_if::<Vault, _>(each_second);
    schedule.set_enabled(bank, false)?;
    run(&mut schedule, &mut world, 99);
    schedule.set_enabled(bank, true)?;
    run(&mut schedule, &mut world, 1);
    assert_eq!(log(&world), [6000, 10_000]);
    Ok(())
}

#[test]
fn events_wait_for_a_cursor_that_was_used() {
    let (mut world, mut cursor) = (World::new(), EventCursor::<Coin>::new());
    assert!(world.events(&mut cursor).is_empty());
    run(Schedule::new().add(mint(100)), &mut world, 200);
    assert_eq!(world.events(&mut cursor.clone()).len(), 20_000);
    assert_eq!(world.events(&mut cursor).len(), 20_000);
}

#[test]
fn a_reader_that_is_millions_behind_fails_once_unless_it_asks() {
    #[system]
    fn shrug(mut coins: EventReader<Coin>, mut log: ResMut<Log>) {
        log.0.push(coins.read_all().len() as u64 + coins.lost());
    }

    let (mut world, mut schedule) = (logging(World::new()), Schedule::new());
    schedule.add((mint(50_000), shrug.run_if(each_second), bank.run_if(|time: Time| time.tick() >= 60)));
    run(&mut schedule, &mut world, 59);
    assert_error(schedule.run(&mut world), ErrorKind::LostEvents, &["bank", "Coin", "lost()", "keep_events"]);
    run(&mut schedule, &mut world, 1);
    let [all, rest, next] = log(&world) else { panic!("{:?}", log(&world)) };
    assert!((*all, *next) == (3_000_000, 50_000) && (1 << 20..3_000_000).contains(rest), "{:?}", log(&world));
}

#[test]
fn a_cursor_that_is_millions_behind_fails_the_frame_unless_it_asks() {
    #[system(run_if = |time: Time| time.tick() % 60 == 1)]
    fn audit(#[arg] asks: bool, world: &mut World, mut cursor: Local<EventCursor<Coin>>) {
        let mut coins = world.events(&mut cursor);
        coins.read_all();
        asks.then(|| coins.lost());
    }

    let outcomes = [true, false].map(|asks| {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        run(schedule.add((mint(50_000), audit(asks))), &mut world, 60);
        schedule.run(&mut world).map_err(|error| error.kind())
    });
    assert_eq!(outcomes, [Ok(()), Err(ErrorKind::LostEvents)]);
}

#[test]
fn no_number_of_events_is_lost_within_sixteen_frames() {
    let mut world = logging(World::new());
    run(Schedule::new().add((mint(1 << 20), bank.run_if(|time: Time| time.tick() == 16))), &mut world, 16);
    assert_eq!(log(&world), [16 << 20]);
}

#[test]
fn no_event_waits_for_a_reader_that_will_not_run_again() -> Result {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    let mut dropped = Schedule::new();
    dropped.add(watch).run(&mut world)?;
    drop(dropped);
    schedule.add((watch, watch.named("setup").in_group::<Startup>())).run(&mut world)?;
    schedule.remove(watch)?;
    world.run_system(watch)?;
    world.events(&mut EventCursor::<Counted>::new());
    let kept = kept_after_many(&mut world, &mut schedule);
    assert!(kept <= 2 * 17 * 1000, "{kept}");
    Ok(())
}

#[test]
fn events_that_were_read_are_dropped_in_a_world_with_no_schedule() {
    let (mut world, mut cursor, alive) = (World::new(), EventCursor::<Counted>::new(), Arc::new(()));
    for _ in 0..200_000 {
        world.send_event(Counted(alive.clone()));
        assert_eq!(world.events(&mut cursor).read_all().len(), 1);
        assert!(Arc::strong_count(&alive) < 50_000);
    }
}

#[test]
fn a_world_with_no_schedule_and_no_reader_keeps_a_bounded_number() {
    let mut world = World::new();
    (0..100).for_each(|_| world.send_event_batch(vec![Coin; 100_000]));
    let kept = world.events(&mut EventCursor::<Coin>::new()).len();
    assert!((1 << 20..3 << 20).contains(&kept), "{kept}");
}

#[test]
fn the_first_frame_gets_all_that_was_sent_before_it() {
    let mut world = logging(World::new());
    (0..100_000).for_each(|_| world.send_event(Coin));
    run(Schedule::new().add(bank), &mut world, 1);
    assert_eq!(log(&world), [100_000]);
}

#[test]
fn a_new_reader_begins_with_what_was_sent_since_the_last_frame() -> Result {
    for mut world in each_world().map(logging) {
        let mut schedule = Schedule::new();
        schedule.add(mint(10));
        (0..5).try_for_each(|_| schedule.dispatch(&mut world))?;
        world.send_event(Coin);
        world.run_system(bank)?;
        schedule.add(bank).run(&mut world)?;
        assert_eq!(log(&world), [1, 11]);
        assert_eq!(world.events(&mut EventCursor::<Coin>::new()).len(), 61);
    }
    Ok(())
}

#[test]
fn a_replaced_reader_keeps_its_place() -> Result {
    let (mut world, mut schedule) = (logging(World::new()), Schedule::new());
    run(schedule.add((bank, mint(10))), &mut world, 2);
    schedule.replace(bank, bank.named("reloaded"))?;
    run(&mut schedule, &mut world, 1);
    assert_eq!(log(&world), [0, 10, 10]);
    Ok(())
}

#[test]
fn run_system_reads_each_event_once() -> Result {
    let mut world = logging(World::new());
    world.send_event(Coin);
    (0..2).try_for_each(|_| world.run_system(bank))?;
    run(Schedule::new().add(mint(100)), &mut world, 60);
    world.run_system(bank)?;
    assert_eq!(log(&world), [1, 0, 6000]);
    Ok(())
}

#[test]
fn a_schedule_that_serves_two_worlds_keeps_its_place_in_each() {
    let (mut worlds, mut schedule) = ([(); 2].map(|()| logging(World::new())), Schedule::new());
    schedule.add((bank, mint(10)));
    for _ in 0..3 {
        worlds.iter_mut().for_each(|world| run(&mut schedule, world, 1));
    }
    assert!(worlds.iter().all(|world| log(world) == [0, 10, 10]));
}

#[test]
fn a_slow_reader_does_not_change_the_checksum() -> Result {
    let (mut worlds, mut cursor) = ([World::new(), World::new()], EventCursor::<Coin>::new());
    worlds[0].events(&mut cursor);
    worlds.iter_mut().for_each(|world| run(Schedule::new().add(mint(100)), world, 100));
    assert_eq!(worlds[0].checksum()?, worlds[1].checksum()?);
    Ok(())
}
