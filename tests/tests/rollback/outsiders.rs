//! Readers and marked versions across a restore or a load, inside the game and outside it.

use ecs_core::prelude::*;
use ecs_core::save::SaveTypes;
use ecs_core::{Result, Version};
use serde::{Deserialize, Serialize};

use crate::FORMATS;

#[derive(Event, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Noise(u32);

#[derive(Component, Clone)]
struct Health(u32);

fn heard(world: &World, cursor: &mut EventCursor<Noise>) -> Vec<u32> {
    let mut noises = world.events(cursor);
    assert_eq!(noises.lost(), 0);
    noises.read().map(|noise| noise.0).collect()
}

fn send(world: &mut World, noises: &[u32]) {
    world.send_event_batch(noises.iter().copied().map(Noise));
}

#[test]
fn outside_cursor_hears_what_the_corrected_frames_send() -> Result {
    for earlier in [&[][..], &[0]] {
        let (mut world, mut speaker) = (World::new(), EventCursor::new());
        earlier.iter().for_each(|&noise| world.send_event(Noise(noise)));
        let before = world.snapshot(())?;
        send(&mut world, &[1]);
        heard(&world, &mut speaker);
        world.restore((), &before)?;
        send(&mut world, &[2, 3]);
        assert_eq!(heard(&world, &mut speaker), [2, 3]);
    }
    Ok(())
}

#[test]
fn outside_cursor_goes_back_to_where_two_histories_part() -> Result {
    let (mut world, mut speaker) = (World::new(), EventCursor::new());
    send(&mut world, &[0]);
    let fork = world.snapshot(())?;
    send(&mut world, &[1, 2]);
    let left = world.snapshot(())?;
    world.restore((), &fork)?;
    send(&mut world, &[7]);
    assert_eq!(heard(&world, &mut speaker), [0, 7]);
    world.restore((), &left)?;
    assert_eq!(heard(&world, &mut speaker), [1, 2]);
    Ok(())
}

#[test]
fn schedule_outside_the_rollback_hears_the_corrected_frames_and_no_loaded_history() -> Result {
    #[derive(Resource, Default)]
    struct Played(Vec<u32>);
    #[system]
    fn speak(mut noises: EventReader<Noise>, mut played: ResMut<Played>) {
        played.0.extend(noises.read().map(|noise| noise.0));
    }

    let (mut world, mut view, types) = (World::new(), Schedule::new(), SaveTypes::new().event::<Noise>("noise"));
    world.insert_resource(Played::default());
    world.leave_out_resource::<Played>();
    view.add(speak);
    let before = world.snapshot(())?;
    send(&mut world, &[1, 2, 3, 4]);
    let save = world.save((), &types, FORMATS[0])?;
    view.run(&mut world)?;
    world.restore((), &before)?;
    send(&mut world, &[5]);
    view.run(&mut world)?;
    world.load((), &types, &save)?;
    send(&mut world, &[6]);
    view.run(&mut world)?;
    assert_eq!(world.resource::<Played>().unwrap().0, [1, 2, 3, 4, 5, 6]);
    Ok(())
}

#[test]
fn slow_readers_in_the_game_lose_nothing_across_a_restore_or_a_load() -> Result {
    #[derive(Resource, Clone, Default, Serialize, Deserialize)]
    struct Totals([usize; 2]);
    fn seldom(time: Time) -> bool {
        time.tick() % 100 == 1
    }
    #[system]
    fn shout(mut noises: EventWriter<Noise>) {
        noises.send_batch((0..100).map(Noise));
    }
    #[system(run_if = seldom)]
    fn by_reader(mut noises: EventReader<Noise>, mut totals: ResMut<Totals>) {
        totals.0[0] += noises.read().count();
    }
    #[system(run_if = seldom)]
    fn by_cursor(world: &mut World, mut cursor: Local<EventCursor<Noise>>) {
        world.resource_mut::<Totals>().unwrap().0[1] += world.events(&mut cursor).read().count();
    }
    let game = || {
        let (mut world, mut schedule) = (World::new(), Schedule::new());
        world.insert_resource(Totals::default());
        schedule.add((shout, by_reader, by_cursor));
        (world, schedule)
    };

    let types =
        SaveTypes::new().event::<Noise>("noise").resource::<Totals>("totals").local::<EventCursor<Noise>>("cursor");
    let (mut world, mut schedule) = game();
    (0..50).try_for_each(|_| schedule.run(&mut world))?;
    let (snapshot, checksum) = (world.snapshot(&mut schedule)?, world.checksum()?);
    for format in FORMATS.map(Some).into_iter().chain([None]) {
        let (mut twin, mut twin_schedule) = game();
        match format {
            Some(format) => twin.load(&mut twin_schedule, &types, &world.save(&mut schedule, &types, format)?)?,
            None => twin.restore(&mut twin_schedule, &snapshot)?,
        }
        assert_eq!(twin.checksum()?, checksum);
        (50..101).try_for_each(|_| twin_schedule.run(&mut twin))?;
        assert_eq!(twin.resource::<Totals>().unwrap().0, [10_100; 2]);
    }
    Ok(())
}

fn changed(world: &World, since: Version) -> usize {
    world.query_filtered::<&Health, ChunkChanged<Health>>().changed_since(since).count()
}

#[test]
fn everything_has_changed_since_a_version_that_a_restore_undid() -> Result {
    #[system(for_each)]
    fn heal(health: &mut Health) {
        health.0 += 1;
    }

    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.spawn(Health(0));
    let start = world.snapshot(schedule.add(heal))?;
    (0..10).try_for_each(|_| schedule.run(&mut world))?;
    let drawn = world.mark_version();
    world.restore(&mut schedule, &start)?;
    assert_eq!(changed(&world, drawn), 1);
    (0..3).try_for_each(|_| schedule.run(&mut world))?;
    assert_eq!(changed(&world, drawn), 1);
    Ok(())
}

#[test]
fn version_from_before_a_snapshot_stays_exact_through_many_restores() -> Result {
    let mut world = World::new();
    let units = world.spawn_batch((0..1000).map(Health));
    let mark = world.mark_version();
    world.get_mut::<Health>(units[0]);
    for _ in 0..5000 {
        world.mark_version();
        let snapshot = world.snapshot(())?;
        world.restore((), &snapshot)?;
        assert_eq!(changed(&world, mark), 128);
    }
    Ok(())
}

#[test]
fn chunk_changed_misses_no_left_out_value_across_a_restore() -> Result {
    #[derive(Component)]
    struct Tint(u32);
    #[derive(Component)]
    #[component(sparse)]
    struct Glow(u32);

    let mut world = World::with_threads(1);
    world.leave_out_component(|| Tint(0));
    world.leave_out_component(|| Glow(0));
    let lamp = world.spawn((Tint(1), Glow(1)));
    let drawn = world.mark_version();
    let before = world.snapshot(())?;
    world.get_mut::<Tint>(lamp).unwrap().0 = 2;
    world.get_mut::<Glow>(lamp).unwrap().0 = 2;
    world.restore((), &before)?;

    assert_eq!((world.get::<Tint>(lamp).unwrap().0, world.get::<Glow>(lamp).unwrap().0), (2, 2));
    let tints = world.query_filtered::<&Tint, ChunkChanged<Tint>>().changed_since(drawn).count();
    let glows = world.query_filtered::<&Glow, ChunkChanged<Glow>>().changed_since(drawn).count();
    assert_eq!((tints, glows), (1, 1));
    Ok(())
}

#[test]
fn version_in_a_resource_counts_whatever_else_a_peer_has_run() -> Result {
    #[derive(Resource)]
    struct LastLook(Option<Version>);

    let [first, second] = [1, 3].map(|marks| {
        let mut world = World::new();
        let now = (0..marks).map(|_| world.mark_version()).max();
        world.insert_resource(LastLook(now));
        world.checksum()
    });
    assert_eq!(first?, second?);
    Ok(())
}
